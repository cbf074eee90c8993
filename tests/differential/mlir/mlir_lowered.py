"""Statements in the shapes that lowering leaves behind."""

from mlir_control import body, goes_on, loop_bounds, stepped
from mlir_integers import condition
from mlir_memory import any_strides, mask, subscript, touch
from mlir_programs import statement


@statement(2, nests=True)
def loop_tested_at_its_end(p):
    type, result, counter = p.main_type, p.fresh(), p.fresh()
    start, stop, step = loop_bounds(p, type)
    p.emit(
        f"{result} = scf.execute_region -> {type} {{\ncf.br ^body({start} : {type})\n^body({counter}: {type}):"
    )
    with p.scope():
        body(p, (counter, type), repeats=True)
        if p.chance(0.3):
            p.emit(f"cf.cond_br {condition(p)}, ^done({p.integer(type)} : {type}), ^latch\n^latch:")
        following, last = stepped(p, counter, step, type), p.fresh()
        either = (counter, following)
        test = goes_on(p, p.rng.choice(either), stop, type)
        p.emit(f"cf.cond_br {test}, ^body({following} : {type}), ^done({p.rng.choice(either)} : {type})")
    p.emit(f"^done({last}: {type}):\nscf.yield {last} : {type}\n}}")
    p.offer(result, type)


@statement(1, nests=True)
def index_switch(p):
    # The lowering keeps only 32 bits of the selector, which is a premise.
    type, result = p.type(), p.fresh()
    tested = p.value(f"arith.index_cast {p.integer('i32')} : i32 to index")
    p.emit(f"{result} = scf.index_switch {tested} -> {type}")
    for label in (*(f"case {case}" for case in p.rng.sample(range(6), 2)), "default"):
        p.emit(f"{label} {{")
        with p.scope():
            if p.chance(0.6):
                body(p, (tested, "index"))
            p.emit(f"scf.yield {p.operand(type)} : {type}\n}}")
    p.offer(result, type)


@statement(3, nests=True)
def stack_slot(p):
    """The statements in between may load it and change it, in their regions too."""
    type = p.main_type
    slot = p.value(f"memref.alloca() : memref<{type}>")
    p.emit(f"memref.store {p.operand(type)}, {slot}[] : memref<{type}>")
    p.slots.append(slot)
    with p.scope():
        p.statements(p.rng.randint(1, 4))
    p.slots.pop()
    with p.scope():
        body(p, (p.value(f"memref.load {slot}[] : memref<{type}>"), type))


@statement(8)
def slot_update(p):
    if not p.slots:
        return
    type, slot = p.main_type, p.rng.choice(p.slots)
    old = p.offer(p.value(f"memref.load {slot}[] : memref<{type}>"), type)
    if p.chance(0.7):
        new = (
            p.value(f"arith.addi {old}, {p.small(-1, 3, type)} : {type}")
            if p.chance(0.7)
            else p.operand(type)
        )
        p.emit(f"memref.store {new}, {slot}[] : memref<{type}>")


@statement(2)
def spilled_mask(p):
    """A mask of two axes goes into a slot, and one row of it comes out."""
    if p.is_full:
        return
    whole, row, data = "vector<3x8xi1>", "vector<8xi1>", "vector<8xi32>"
    slot = p.value(f"memref.alloca() : memref<{whole}>")
    bits = p.value(f"vector.create_mask {p.small(0, 3)}, {p.integer('index')} : {whole}")
    p.emit(f"memref.store {bits}, {slot}[] : memref<{whole}>")
    rows = p.value(f"vector.type_cast {slot} : memref<{whole}> to memref<3x{row}>")
    bits = p.value(f"memref.load {rows}[{p.clamped(0, 2)}] : memref<3x{row}>")
    if p.chance(0.3):
        bits = p.value(f"arith.andi {bits}, {mask(p, 8)} : {row}")
    memref, ones = p.memref(lambda memref: memref.is_packed), p.value(f"arith.constant dense<1> : {data}")
    indices = [subscript(p, memref, k) for k in range(memref.rank)]
    text = f"vector.maskedstore {memref.name}[{', '.join(indices)}], {bits}, {ones} : {memref.type}, {row}, {data}"
    touch(p, memref, indices, text, is_scalar=False)


@statement(2, nests=True)
def swapped_buffers(p):
    sources = p.rng.choices([memref for memref in p.memrefs if memref.rank == 1], k=3)
    may_be_longer = any(memref.may_be_longer for memref in sources)
    *carried, result = (any_strides(p, 1)._replace(may_be_longer=may_be_longer) for _ in range(4))
    type, iv = result.type, p.fresh()
    inits = [p.value(f"memref.cast {memref.name} : {memref.type} to {type}") for memref in sources]
    listed = ", ".join(f"{memref.name} = {init}" for memref, init in zip(carried, inits, strict=True))
    bounds = f"{p.small(0, 1)} to {p.size()} step {p.small(1, 2)}"
    types = ", ".join([type] * 3)
    p.emit(f"{result.name}:3 = scf.for {iv} = {bounds} iter_args({listed}) -> ({types}) {{")
    with p.scope():
        p.memrefs += carried
        body(p, (iv, "index"), repeats=True)
        following = p.rng.sample(carried, 3) if p.chance(0.7) else p.rng.choices(carried, k=3)
        p.emit(f"scf.yield {', '.join(memref.name for memref in following)} : {types}\n}}")
    p.memrefs.append(result._replace(name=f"{result.name}#{p.rng.randrange(3)}"))
