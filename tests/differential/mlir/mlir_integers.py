"""Statements that compute integers."""

from mlir_programs import WIDTHS, statement

from polyregion.affine.tree.arithmetic import INTEGER_PREDICATES

DIVISIONS = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")


def condition(p):
    type, predicate = p.type(), p.rng.choice(INTEGER_PREDICATES)
    operands = f"{p.integer(type)}, {p.operand(type)}"
    if type == "index" and p.chance(0.3):
        return p.value(f"index.cmp {predicate}({operands})")
    return p.value(f"arith.cmpi {predicate}, {operands} : {type}")


def binary(p, op, a, b, type, flags=""):
    """Sometimes as its twin in the `index` dialect."""
    if type == "index" and not flags and p.chance(0.3):
        return p.value(f"index.{op.removesuffix('i')} {a}, {b}")
    return p.value(f"arith.{op} {a}, {b}{flags} : {type}")


def overflow_flags(p):
    return f" overflow<{p.rng.choice(('nsw', 'nsw', 'nuw', 'nsw, nuw'))}>" if p.chance(0.15) else ""


def expression(p, variables, depth=2):
    rng = p.rng
    if not depth or p.chance(0.2):
        return rng.choice(variables)
    inner = expression(p, variables, depth - 1)
    if p.chance(0.4):
        return f"({inner}) {rng.choice(('mod', 'floordiv', 'ceildiv'))} {rng.randint(1, 8)}"
    if p.chance(0.5):
        return f"({inner}) * {rng.choice((-2, -1, 2, 3, 4, 2**62 + 1))}"
    return f"{inner} + {rng.choice((*variables, rng.randint(-4, 4)))}"


@statement(10)
def ring(p):
    type, op = p.type(), p.rng.choice(("addi", "subi", "muli"))
    a, b = p.rng.sample([p.integer(type), p.operand(type)], 2)
    p.offer(binary(p, op, a, b, type, overflow_flags(p)), type)


@statement(5)
def bits_and_extremes(p):
    type, op = p.type(), p.rng.choice(("andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"))
    p.offer(binary(p, op, p.integer(type), p.operand(type), type), type)


@statement(5)
def division(p):
    """Never by 0 or by -1, which may trap."""
    type = p.main_type
    if p.chance(0.2):
        divisor = p.clamped(1, 6, type)
    else:
        divisor = p.constant(p.rng.choice((1, 2, 3, 4, 7, 10, -2, -3, 1 << WIDTHS[type] - 2)), type)
    p.offer(binary(p, p.rng.choice(DIVISIONS), p.integer(type), divisor, type), type)


@statement(5)
def shift(p):
    type, op = p.type(), p.rng.choice(("shli", "shrsi", "shrui"))
    most = WIDTHS[type] - 1
    amount = p.rng.choice((p.rng.randint(0, 3), most - p.rng.randint(0, 4)))
    by = p.clamped(0, most, type) if p.chance(0.1) and most else p.constant(min(max(amount, 0), most), type)
    p.offer(binary(p, op, p.integer(type), by, type, overflow_flags(p) if op == "shli" else ""), type)


@statement(2)
def unary(p):
    type, op = p.type(), p.rng.choice(("absi", "absi", "absi", "ctpop", "ctlz"))
    if type != "index":
        p.offer(p.value(f"math.{op} {p.integer(type)} : {type}"), type)


@statement(2)
def cast(p):
    type = p.rng.choice(list(WIDTHS))
    p.offer(p.integer(type), type)


@statement(1)
def cast_with_a_sign(p):
    """The run has the same bits in a signless type, since no lowering takes any other."""
    name, op, type = p.fresh(), p.rng.choice(("casts", "castu")), p.scalars["u"]
    p.emit(f"{name} = index.{op} %u : {type} to index", f"{name} = index.{op} %u : {type[1:]} to index")
    p.offer(name, "index")


@statement(3)
def select(p):
    type = p.type()
    p.offer(p.value(f"arith.select {condition(p)}, {p.integer(type)}, {p.operand(type)} : {type}"), type)


@statement(1)
def flag(p):
    op = p.rng.choice(("andi", "ori", "xori"))
    p.offer(p.value(f"arith.{op} {condition(p)}, {condition(p)} : i1"), "i1")


@statement(3)
def affine_map(p):
    op, count = p.rng.choice((("apply", 1), ("apply", 1), ("min", 2), ("max", 2)))
    results = ", ".join(expression(p, ("d0", "d1")) for _ in range(count))
    operands = f"{p.integer('index')}, {p.integer('index')}"
    p.offer(p.value(f"affine.{op} affine_map<(d0, d1) -> ({results})>({operands})"), "index")


@statement(1)
def linearize(p):
    basis, name = f"({p.rng.randint(1, 4)}, {p.rng.randint(1, 5)})", p.fresh()
    if p.chance(0.5):
        p.emit(
            f"{name} = affine.linearize_index [{p.integer('index')}, {p.integer('index')}] by {basis} : index"
        )
    else:
        p.emit(f"{name}:2 = affine.delinearize_index {p.integer('index')} into {basis} : index, index")
        # MLIR cannot read such a name twice in one subscript.
        name = p.value(f"arith.addi {name}#{p.rng.randint(0, 1)}, {p.constant(0)} : index")
    p.offer(name, "index")


@statement(2)
def dimension(p):
    memref = p.memref()
    p.offer(p.dim(memref, p.rng.randrange(memref.rank)), "index")


@statement(1)
def truncation_with_a_promise(p):
    type, flags = p.rng.choice(("i5", "i8", "i32")), p.rng.choice(("nsw", "nuw", "nsw, nuw"))
    p.offer(p.value(f"arith.trunci {p.integer('i64')} overflow<{flags}> : i64 to {type}"), type)


@statement(2)
def metadata(p):
    memref, name = p.memref(), p.fresh()
    count = 1 + 2 * memref.rank
    results = ", ".join(["memref<i32>", *["index"] * count])
    p.emit(f"{name}:{count + 1} = memref.extract_strided_metadata {memref.name} : {memref.type} -> {results}")
    rank = p.value(f"memref.rank {memref.name} : {memref.type}")
    p.offer(binary(p, "subi", f"{name}#{p.rng.randint(1, count)}", rank, "index"), "index")
