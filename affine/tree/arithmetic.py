"""The names of the arithmetic ops that the tree holds as plain nodes, grouped by their syntax."""


def in_dialect(dialect: str, names: str) -> tuple[str, ...]:
    return tuple(f"{dialect}.{name}" for name in names.split())


UNARY = frozenset(
    ("arith.negf",)
    + in_dialect("math", "absf absi ceil floor round roundeven trunc sqrt rsqrt cbrt exp exp2 expm1 erf erfc")
    + in_dialect("math", "log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh")
    + in_dialect("math", "ctlz cttz ctpop")
)
BINARY = frozenset(
    in_dialect(
        "arith", "addi subi muli divsi divui remsi remui floordivsi ceildivsi ceildivui shli shrsi shrui"
    )
    + in_dialect("arith", "andi ori xori minsi maxsi minui maxui")
    + in_dialect("arith", "addf subf mulf divf remf minimumf maximumf minnumf maxnumf")
    + in_dialect("math", "powf ipowi atan2 copysign")
)
CASTS = frozenset(
    in_dialect("arith", "index_cast index_castui extsi extui trunci extf truncf bitcast")
    + in_dialect("arith", "sitofp uitofp fptosi fptoui")
)

#: In the order of their numbers in the generic form.
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)
