"""Statements with regions and branches."""

from mlir_integers import binary, condition, expression, overflow_flags
from mlir_memory import access
from mlir_programs import WIDTHS, statement


def body(p, *integers, repeats=False):
    if repeats:
        p.emit_run("func.call @tick() : () -> ()")
    for name, type in p.rng.sample(integers, len(integers)):
        p.offer(name, type)
    p.statements(p.rng.randint(0, 3))
    access(p)


def loop_bounds(p, type):
    """Mostly a few iterations, which may lie at the very end of the type."""
    start = p.number(type) if p.chance(0.4) else 0
    step = p.rng.choice((1, 1, 1, 2, 3, 1 << WIDTHS[type] - 3))
    stop = p.constant(p.rng.choice((start + step * p.rng.randint(0, 9) - 1, p.number(type))), type)
    return (
        p.integer(type) if p.chance(0.15) else p.constant(start, type),
        p.integer(type) if p.chance(0.35) else stop,
        p.clamped(1, 5, type) if p.chance(0.1) else p.constant(step, type),
    )


def advanced(p, counter, type, may_vary=True):
    """The next value of something that a loop carries. Unless it `may_vary`, its step is a constant."""
    if p.chance(0.15):
        return p.integer(type)
    op = p.rng.choice(("addi", "addi", "addi", "subi", "muli"))
    step = p.integer(type) if may_vary and p.chance(0.15) else p.constant(p.number(type), type)
    moved = binary(p, op, counter, step, type, overflow_flags(p))
    return p.value(f"arith.select {condition(p)}, {moved}, {counter} : {type}") if p.chance(0.3) else moved


@statement(7, nests=True)
def scf_for(p):
    type, carried = p.main_type, p.type()
    lower, upper, step = loop_bounds(p, type)
    result, iv, counter, init = p.fresh(), p.fresh(), p.fresh(), p.operand(carried)
    sign = "unsigned " if p.chance(0.2) else ""
    carries = f"iter_args({counter} = {init}) -> ({carried})"
    p.emit(f"{result} = scf.for {sign}{iv} = {lower} to {upper} step {step} {carries} : {type} {{")
    with p.scope():
        body(p, (iv, type), (counter, carried), repeats=True)
        p.emit(f"scf.yield {advanced(p, counter, carried)} : {carried}\n}}")
    p.offer(result, carried)


@statement(4, nests=True)
def index_loop(p):
    iv, start, step = p.fresh(), p.rng.randint(-1, 2), p.rng.randint(1, 3)
    stop = p.integer("index") if p.chance(0.5) else p.small(0, 12)
    headers = (
        f"affine.for {iv} = {start} to {stop} step {step}",
        f"affine.for {iv} = {start} to min affine_map<()[s0] -> ({expression(p, ('s0',))}, 9)>()[{stop}]",
        f"affine.parallel ({iv}) = ({start}) to (symbol({stop})) step ({step})",
        f"scf.parallel ({iv}) = ({p.constant(start)}) to ({stop}) step ({p.constant(step)})",
        f"scf.forall ({iv}) = ({start}) to ({stop}) step ({step})",
    )
    p.emit(f"{p.rng.choice(headers)} {{")
    with p.scope():
        body(p, (iv, "index"), repeats=True)
    p.emit("}")


def goes_on(p, counter, stop, type):
    if p.chance(0.2):
        counter = binary(p, "addi", counter, p.constant(p.number(type), type), type)
    predicate = p.rng.choice(("slt", "slt", "slt", "sle", "ult", "ule", "ne", "sgt", "sge"))
    test = p.value(f"arith.cmpi {predicate}, {counter}, {stop} : {type}")
    return p.value(f"arith.andi {test}, {condition(p)} : i1") if p.chance(0.2) else test


def stepped(p, counter, step, type):
    if p.chance(0.2):
        return advanced(p, counter, type, may_vary=False)  # By a premise, a step in a value is positive.
    return binary(p, p.rng.choice(("addi", "addi", "addi", "subi")), counter, step, type)


@statement(4, nests=True)
def scf_while(p):
    type, result, counter, passed = p.main_type, p.fresh(), p.fresh(), p.fresh()
    start, stop, step = loop_bounds(p, type)
    p.emit(f"{result} = scf.while ({counter} = {start}) : ({type}) -> {type} {{")
    with p.scope():
        p.offer(counter, type)
        p.statements(p.rng.choice((0, 0, 0, 2)))
        p.emit(f"scf.condition({goes_on(p, counter, stop, type)}) {counter} : {type}")
    p.emit(f"}} do {{\n^bb0({passed}: {type}):")
    with p.scope():
        body(p, (passed, type), repeats=True)
        p.emit(f"scf.yield {stepped(p, passed, step, type)} : {type}\n}}")
    p.offer(result, type)


@statement(2, nests=True)
def two_cursors(p):
    """They close in on each other, and which of them moves is up to a test."""
    type, result = p.rng.choice(("index", "i32", p.main_type)), p.fresh()
    low, high, left, right = (p.fresh() for _ in range(4))
    start, stop, one = p.small(-1, 1, type), p.clamped(0, 9, type), p.constant(1, type)
    pair = f"{type}, {type}"
    p.emit(f"{result}:2 = scf.while ({low} = {start}, {high} = {stop}) : ({pair}) -> ({pair}) {{")
    is_open = p.value(f"arith.cmpi {p.rng.choice(('slt', 'sle'))}, {low}, {high} : {type}")
    p.emit(
        f"scf.condition({is_open}) {low}, {high} : {pair}\n}} do {{\n^bb0({left}: {type}, {right}: {type}):"
    )
    with p.scope():
        body(p, (left, type), (right, type), repeats=True)
        test, up, down = condition(p), binary(p, "addi", left, one, type), binary(p, "subi", right, one, type)
        moved = [p.value(f"arith.select {test}, {a}, {b} : {type}") for a, b in ((up, left), (right, down))]
        p.emit(f"scf.yield {', '.join(moved)} : {pair}\n}}")
    p.offer(f"{result}#{p.rng.randint(0, 1)}", type)


@statement(2, nests=True)
def loop_of_branches(p):
    type, result, counter = p.main_type, p.fresh(), p.fresh()
    start, stop, step = loop_bounds(p, type)
    p.emit(
        f"{result} = scf.execute_region -> {type} {{\ncf.br ^head({start} : {type})\n^head({counter}: {type}):"
    )
    with p.scope():
        p.emit(f"cf.cond_br {goes_on(p, counter, stop, type)}, ^body, ^done\n^body:")
        body(p, (counter, type), repeats=True)
        p.emit(f"cf.br ^head({stepped(p, counter, step, type)} : {type})")
    p.emit(f"^done:\nscf.yield {counter} : {type}\n}}")
    p.offer(result, type)


@statement(1, nests=True)
def switch(p):
    type = p.rng.choice(("i8", "i32", "i64"))
    p.emit("scf.execute_region {")
    with p.scope():
        tested = p.integer(type)
        p.emit(f"cf.switch {tested} : {type}, [default: ^other, {p.rng.randint(-2, 4)}: ^case]")
        for label in ("case", "other"):
            p.emit(f"^{label}:")
            with p.scope():
                body(p, (tested, type))
                p.emit("cf.br ^done")
    p.emit("^done:\nscf.yield\n}")


@statement(5, nests=True)
def branch(p):
    type, result = p.type(), p.fresh()
    if p.chance(0.3):
        constraint = f"{expression(p, ('d0',))} {p.rng.choice(('>=', '>=', '=='))} 0"
        header, end = f"affine.if affine_set<(d0) : ({constraint})>({p.integer('index')})", "affine.yield"
    else:
        header, end = f"scf.if {condition(p)}", "scf.yield"
    p.emit(f"{result} = {header} -> ({type}) {{")
    for closing in ("} else {", "}"):
        with p.scope():
            if p.chance(0.6):
                body(p)
            elif p.chance(0.4):
                assertion(p)
            p.emit(f"{end} {p.operand(type)} : {type}\n{closing}")
    p.offer(result, type)


@statement(1, nests=True)
def region_that_runs_once(p):
    type, result = p.type(), p.fresh()
    p.emit(f"{result} = scf.execute_region -> {type} {{")
    with p.scope():
        body(p)
        p.emit(f"scf.yield {p.integer(type)} : {type}\n}}")
    p.offer(result, type)


@statement(2)
def assertion(p):
    holds = p.value("arith.constant false") if p.depth and p.chance(0.1) else condition(p)
    p.emit(f'cf.assert {holds}, "stop"', f"func.call @require({holds}) : (i1) -> ()")


@statement(1)
def alloca_scope(p):
    """MLIR lowers it only if its region stays one block and its result is no `index`."""
    type, result = p.rng.choice(("i8", "i32", "i64")), p.fresh()
    p.emit(f"{result} = memref.alloca_scope -> ({type}) {{")
    inner = binary(p, "addi", p.integer(type), p.operand(type), type)
    p.emit(f"memref.alloca_scope.return {inner} : {type}\n}}")
    p.offer(result, type)
