"""The names of the arithmetic ops that the tree holds as plain nodes, grouped by their syntax."""


def _names(dialect: str, names: str) -> tuple[str, ...]:
    return tuple(f"{dialect}.{name}" for name in names.split())


UNARY = frozenset(
    ("arith.negf",)
    + _names("math", "absf absi ceil floor round roundeven trunc sqrt rsqrt cbrt exp exp2 expm1 erf erfc")
    + _names("math", "log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh")
    + _names("math", "ctlz cttz ctpop")
)
BINARY = frozenset(
    _names("arith", "addi subi muli divsi divui remsi remui floordivsi ceildivsi ceildivui shli shrsi shrui")
    + _names("arith", "andi ori xori minsi maxsi minui maxui")
    + _names("arith", "addf subf mulf divf remf minimumf maximumf minnumf maxnumf")
    + _names("math", "powf ipowi atan2 copysign")
)
CASTS = frozenset(
    _names("arith", "index_cast index_castui extsi extui trunci extf truncf bitcast")
    + _names("arith", "sitofp uitofp fptosi fptoui")
)

#: In the order of their numbers in the generic form.
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)
