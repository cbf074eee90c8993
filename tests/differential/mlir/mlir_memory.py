"""Statements that make, view and touch memory."""

from mlir_integers import binary, condition, expression
from mlir_programs import MAX_BUFFERS, Memref, statement, strided

CALLEES = f"""
memref.global @table : memref<6xi32> = uninitialized
func.func @poke(%M: {strided(1)}, %i: index) {{
  %one = arith.constant 1 : i32
  memref.store %one, %M[%i] : {strided(1)}
  return
}}
"""


def subscript(p, memref, k):
    """Often brought into range, or nearly so, so that many verdicts are close calls."""
    index, size, choice = p.integer("index"), memref.shape[k], p.rng.random()
    if choice < 0.5:
        return index
    if size is None:
        last = binary(p, "subi", p.dim(memref, k), p.small(0, 2), "index")
    else:
        last = p.constant(size - p.rng.choice((0, 1, 1, 1)))
    if choice < 0.7 or size is None:
        return binary(p, p.rng.choice(("minsi", "minui")), index, last, "index")
    modulus = p.constant(max(size + p.rng.choice((0, 0, 0, 1)), 1))
    return binary(p, p.rng.choice(("remsi", "remsi", "remui")), index, modulus, "index")


def touch(p, memref, indices, text, *, result=None, is_scalar=True):
    """Emit an access. The run leaves it out only if it would land beyond the guard zones."""
    is_line = memref.is_whole and memref.rank == 1
    probe = p.probe(must_touch=is_line, is_observed=(is_scalar or is_line) and not memref.may_be_longer)
    flag = p.run_value(f"arith.constant {str(is_scalar).lower()}")
    types = ", ".join(["i64", strided(memref.rank), *["index"] * memref.rank, "i1"])
    arguments = ", ".join([probe, p.erased(memref), *indices, flag])
    near = p.run_value(f"func.call @near{memref.rank}({arguments}) : ({types}) -> i1")
    if result is None:
        p.emit(text, f"scf.if {near} {{\n{text}\nfunc.call @sweep({probe}) : (i64) -> ()\n}}")
        return None
    name = p.fresh()
    p.emit(f"{name} = {text}", f"{name} = scf.if {near} -> i32 {{")
    read = p.run_value(text)
    if result != "i32":
        read = p.run_value(f"vector.reduction <maxsi>, {read} : {result} into i32")
    plain = p.run_value(f"func.call @inspect({probe}, {read}) : (i64, i32) -> i32")
    p.emit_run(f"scf.yield {plain} : i32\n}} else {{")
    p.emit_run(f"scf.yield {p.run_value('arith.constant 0 : i32')} : i32\n}}")
    return name


@statement(12)
def access(p):
    if p.is_full:
        return
    memref = p.rng.choice(p.memrefs) if p.chance(0.4) else p.memref()
    indices = [subscript(p, memref, k) for k in range(memref.rank)]
    dialect, written = "memref", indices
    if p.chance(0.2):
        dialect, written = "affine", [expression(p, (index,), 1) for index in indices]
        maps = (
            f"affine_map<(d0) -> ({w.replace(i, 'd0')})>({i})" for w, i in zip(written, indices, strict=True)
        )
        indices = [p.run_value(f"affine.apply {each}") for each in maps]
    place, choice = f"{memref.name}[{', '.join(written)}]", p.rng.random()
    if choice < 0.3:
        p.offer(touch(p, memref, indices, f"{dialect}.load {place} : {memref.type}", result="i32"), "i32")
    elif choice < 0.4 and dialect == "memref":
        text = f"memref.atomic_rmw assign {p.small(0, 9, 'i32')}, {place} : (i32, {memref.type}) -> i32"
        touch(p, memref, indices, text)
    else:
        touch(p, memref, indices, f"{dialect}.store {p.small(0, 9, 'i32')}, {place} : {memref.type}")


@statement(3, nests=True)
def guarded_access(p):
    """The test and the subscript are alike, but may differ in type, sign or a small constant."""
    if p.is_full:
        return
    memref, type = p.memref(lambda memref: memref.rank == 1), p.main_type
    tested, size = p.integer(type), p.dim(memref, 0)
    index = tested
    if type != "index":
        index = p.value(f"arith.{p.rng.choice(('index_cast', 'index_castui'))} {tested} : {type} to index")
        size = p.value(f"arith.index_cast {size} : index to {type}")
    if p.chance(0.3):
        tested = binary(p, "addi", tested, p.small(-1, 2, type), type)
    holds = p.value(f"arith.cmpi {p.rng.choice(('ult', 'slt'))}, {tested}, {size} : {type}")
    value = p.small(0, 9, "i32")
    p.emit(f"scf.if {holds} {{")
    touch(p, memref, [index], f"memref.store {value}, {memref.name}[{index}] : {memref.type}")
    p.emit("}")


@statement(1)
def call(p):
    if p.is_full:
        return
    memref = p.memref(lambda memref: memref.rank == 1)
    erased, index = (
        p.value(f"memref.cast {memref.name} : {memref.type} to {strided(1)}"),
        subscript(p, memref, 0),
    )
    touch(p, memref, [index], f"func.call @poke({erased}, {index}) : ({strided(1)}, index) -> ()")


def mask(p, lanes):
    type, choice = f"vector<{lanes}xi1>", p.rng.random()
    if choice < 0.6:
        return p.value(f"vector.create_mask {p.integer('index')} : {type}")
    if choice < 0.7:
        return p.value(f"vector.broadcast {condition(p)} : i1 to {type}")
    if choice < 0.85:
        return p.value(f"vector.constant_mask [{p.rng.randint(0, lanes)}] : {type}")
    bits = ", ".join(p.rng.choice(("true", "false")) for _ in range(lanes))
    return p.value(f"arith.constant dense<[{bits}]> : {type}")


@statement(5)
def vector_access(p):
    if p.is_full:
        return
    memref, lanes = p.memref(lambda memref: memref.is_packed), p.rng.choice((2, 3, 4, 8))
    indices = [subscript(p, memref, k) for k in range(memref.rank)]
    place, type, flags = f"{memref.name}[{', '.join(indices)}]", f"vector<{lanes}xi32>", f"vector<{lanes}xi1>"
    data, padding, bits = p.value(f"arith.constant dense<1> : {type}"), p.constant(0, "i32"), mask(p, lanes)
    masked, claim = p.rng.choice(("", f", {bits}")), p.rng.choice(("", "", " {in_bounds = [true]}"))
    types = f"{memref.type}, {flags}, {type}"
    transfer = f"vector.transfer_write {data}, {place}{claim} : {type}, {memref.type}"
    reads = (
        f"vector.load {place} : {memref.type}, {type}",
        f"affine.vector_load {place} : {memref.type}, {type}",
        f"vector.maskedload {place}, {bits}, {data} : {types} into {type}",
        f"vector.expandload {place}, {bits}, {data} : {types} into {type}",
        *[f"vector.transfer_read {place}, {padding}{masked}{claim} : {memref.type}, {type}"] * 2,
    )
    writes = (
        f"vector.store {data}, {place} : {memref.type}, {type}",
        f"affine.vector_store {data}, {place} : {memref.type}, {type}",
        f"vector.maskedstore {place}, {bits}, {data} : {types}",
        f"vector.mask {bits} {{ {transfer} }} : {flags}",
        f"vector.compressstore {place}, {bits}, {data} : {types}",
        *[f"vector.transfer_write {data}, {place}{masked}{claim} : {type}, {memref.type}"] * 2,
    )
    if p.chance(0.5):
        touch(p, memref, indices, p.rng.choice(reads), result=type, is_scalar=False)
    else:
        touch(p, memref, indices, p.rng.choice(writes), is_scalar=False)


@statement(2)
def allocation(p):
    if p.buffers == MAX_BUFFERS:
        return
    shape = tuple(p.rng.choice((None, p.rng.randint(0, 6))) for _ in range(p.rng.randint(1, 2)))
    memref, sizes = Memref.dense(p.fresh(), shape), [p.size() for size in shape if size is None]
    p.emit(
        f"{memref.name} = memref.{p.rng.choice(('alloc', 'alloca'))}({', '.join(sizes)}) : {memref.type}", ""
    )
    p.lay_out(memref, sizes)
    p.memrefs.append(memref)


@statement(1)
def global_or_reallocation(p):
    if p.buffers == MAX_BUFFERS:
        return
    if p.chance(0.5):
        memref, sizes = Memref.dense(p.fresh(), (6,)), []
        text = f"memref.get_global @table : {memref.type}"
    else:
        memref, sizes = Memref.dense(p.fresh(), (None,)), [p.size()]
        text = f"memref.realloc %A({sizes[0]}) : {memref.type} to {memref.type}"
    p.emit(f"{memref.name} = {text}", "")
    p.lay_out(memref, sizes)
    p.memrefs.append(memref)


@statement(1)
def copy(p):
    """Shapes that differ touch a guard only where the source is the longer."""
    if p.is_full:
        return
    lines = [memref for memref in p.memrefs if memref.is_whole and memref.rank == 1]
    type = "memref<?xi32>"
    source, target = (
        p.value(f"memref.cast {m.name} : {m.type} to {type}") for m in p.rng.choices(lines, k=2)
    )
    probe = p.probe(must_touch=True, is_observed=False)
    p.emit(f"memref.copy {source}, {target} : {type} to {type}")
    p.emit_run(f"func.call @sweep({probe}) : (i64) -> ()")


@statement(2)
def structured(p):
    """A linalg op that reads along a line, for as many steps as a whole buffer is long."""
    if p.is_full:
        return
    source, target = p.memref(lambda m: m.rank == 1), p.memref(lambda m: m.rank == 1 and m.is_whole)
    read = f"affine_map<(i) -> (i * {p.rng.choice((1, 2, -1))} + {p.rng.randint(1, 4)})>"
    x, y, i, one, count = p.fresh(), p.fresh(), p.fresh(), p.constant(1, "i32"), p.dim(target, 0)
    op = f"""linalg.generic {{indexing_maps = [{read}, affine_map<(i) -> (i)>], iterator_types = ["reduction"]}} \
ins({source.name} : {source.type}) outs({target.name} : {target.type}) {{
^bb0({x}: i32, {y}: i32):"""
    probe = p.probe(must_touch=source.is_whole, is_observed=not source.may_be_longer)
    erased, yes, so_far, near = p.erased(source), p.run_value("arith.constant true"), p.fresh(), p.fresh()
    p.emit_run(f"{near} = affine.for {i} = 0 to {count} iter_args({so_far} = {yes}) -> i1 {{")
    arguments = ", ".join([probe, erased, p.run_value(f"affine.apply {read}({i})"), yes])
    is_near = p.run_value(f"func.call @near1({arguments}) : (i64, {strided(1)}, index, i1) -> i1")
    p.emit_run(
        f"affine.yield {p.run_value(f'arith.andi {so_far}, {is_near} : i1')} : i1\n}}\nscf.if {near} {{"
    )
    p.emit(op)
    p.emit_run(f"func.call @inspect({probe}, {x}) : (i64, i32) -> i32")
    p.emit(f"linalg.yield {one} : i32\n}}")
    p.emit_run("}")


def define_view(p, view, text, *, is_judged, is_observed):
    """A view that `is_judged` is read whole, to see whether it leaves its buffer."""
    probe = p.probe(must_touch=True, is_observed=is_observed) if is_judged and not p.is_full else None
    p.emit(f"{view.name} = {text}")
    if probe:
        p.emit_run(
            f"func.call @survey{view.rank}({probe}, {p.erased(view)}) : (i64, {strided(view.rank)}) -> ()"
        )
    p.memrefs.append(view)


def start(p):
    return p.small(-1, 4) if p.chance(0.6) else p.clamped(-2, 9)


def stride(p):
    return p.constant(p.rng.choice((1, 1, 2, 3, -1))) if p.chance(0.85) else p.clamped(1, 3)


def any_strides(p, rank):
    return Memref(p.fresh(), strided(rank), (None,) * rank)


@statement(4)
def subview(p):
    base = p.memref()
    offsets, sizes, strides = ([make(p) for _ in base.shape] for make in (start, type(p).size, stride))
    view = any_strides(p, base.rank)
    if base.rank == 2 and p.chance(0.3):
        sizes[0], view = "1", any_strides(p, 1)
    elif base.rank == 1 and base.is_packed and p.chance(0.4):
        strides, view = ["1"], view._replace(type="memref<?xi32, strided<[1], offset: ?>>", is_packed=True)
    lists = " ".join(f"[{', '.join(each)}]" for each in (offsets, sizes, strides))
    text = f"memref.subview {base.name}{lists} : {base.type} to {view.type}"
    define_view(p, view, text, is_judged=base.is_whole, is_observed=base.rank == 1)


@statement(2)
def reinterpret_cast(p):
    base, view = p.memref(), any_strides(p, p.rng.randint(1, 2))
    sizes, strides = (", ".join(make(p) for _ in view.shape) for make in (type(p).size, stride))
    layout = f"offset: [{start(p)}], sizes: [{sizes}], strides: [{strides}]"
    text = f"memref.reinterpret_cast {base.name} to {layout} : {base.type} to {view.type}"
    define_view(p, view, text, is_judged=True, is_observed=True)


@statement(1)
def byte_view(p):
    if p.buffers == MAX_BUFFERS:
        return
    length, raw = p.rng.randint(1, 12), p.fresh()
    type, count = f"memref<{4 * length}xi8>", p.run_value(f"arith.constant {length} : index")
    p.emit(f"{raw} = memref.alloc() : {type}", f"{raw} = {p.guarded_view(count, [], type)}")
    view, shift = Memref.dense(p.fresh(), (None,), False), binary(p, "muli", start(p), p.constant(4), "index")
    text = f"memref.view {raw}[{shift}][{p.size()}] : {type} to {view.type}"
    define_view(p, view, text, is_judged=True, is_observed=True)


@statement(2)
def cast(p):
    """It may claim a size, stride or offset that its source lacks. The accesses through it are judged."""
    base = p.memref(lambda memref: memref.rank == 1)
    erased = p.value(f"memref.cast {base.name} : {base.type} to {strided(1)}")
    size, step, offset = (p.rng.choice(("?", "?", *choices)) for choices in (("4",), ("1", "2"), ("0", "2")))
    type = f"memref<{size}xi32, strided<[{step}], offset: {offset}>>"
    name = p.value(f"memref.cast {erased} : {strided(1)} to {type}")
    shape = (None if size == "?" else 4,)
    p.memrefs.append(Memref(name, type, shape, is_packed=step == "1", may_be_longer=True))


@statement(2)
def reshape(p):
    base = p.memref(lambda memref: memref.is_whole)
    if base.rank == 1:
        parts = p.rng.randint(1, 3)
        if base.shape[0] is None:
            rows = binary(p, "divui", p.dim(base, 0), p.constant(parts), "index")
            view = Memref.dense(p.fresh(), (None, parts), False)
            op = f"memref.expand_shape {base.name} [[0, 1]] output_shape [{rows}, {parts}]"
            define_view(p, view, f"{op} : {base.type} into {view.type}", is_judged=True, is_observed=True)
    elif p.chance(0.5) and 0 not in base.shape:
        size = None if None in base.shape else base.shape[0] * base.shape[1]
        view = Memref.dense(p.fresh(), (size,))
        text = f"memref.collapse_shape {base.name} [[0, 1]] : {base.type} into {view.type}"
        define_view(p, view, text, is_judged=True, is_observed=True)
    else:
        view, erased = any_strides(p, 2), p.value(f"memref.cast {base.name} : {base.type} to {strided(2)}")
        text = f"memref.transpose {erased} (i, j) -> (j, i) : {strided(2)} to {view.type}"
        define_view(p, view, text, is_judged=True, is_observed=True)


@statement(1)
def reshape_by_a_memref(p):
    base, sizes = p.memref(lambda memref: memref.is_whole), p.value("memref.alloca() : memref<2xindex>")
    view = Memref.dense(p.fresh(), (p.rng.randint(1, 3), p.rng.randint(1, 4)), False)
    text = f"memref.reshape {base.name}({sizes}) : ({base.type}, memref<2xindex>) -> {view.type}"
    define_view(p, view, text, is_judged=True, is_observed=True)


@statement(1)
def alignment(p):
    base = p.memref()
    p.memrefs.append(base._replace(name=p.value(f"memref.assume_alignment {base.name}, 4 : {base.type}")))


@statement(2)
def alias(p):
    """One of two memrefs, chosen or handed on by another op."""
    first = p.memref()
    second = p.rng.choice([memref for memref in p.memrefs if memref.rank == first.rank])
    view, holds = any_strides(p, first.rank), condition(p)
    view = view._replace(may_be_longer=first.may_be_longer or second.may_be_longer)
    type, lower, upper, one = view.type, p.constant(0), p.small(0, 2), p.constant(1)
    a, b = (p.value(f"memref.cast {each.name} : {each.type} to {type}") for each in (first, second))
    yields = f"{{\nscf.yield {a} : {type}\n}}"
    texts = (
        f"arith.select {holds}, {a}, {b} : {type}",
        f"scf.if {holds} -> ({type}) {yields} else {{\nscf.yield {b} : {type}\n}}",
        f"scf.execute_region -> {type} {yields}",
        f"scf.for {p.fresh()} = {lower} to {upper} step {one} iter_args({p.fresh()} = {b}) -> ({type}) {yields}",
    )
    p.emit(f"{view.name} = {p.rng.choice(texts)}")
    p.memrefs.append(view)
