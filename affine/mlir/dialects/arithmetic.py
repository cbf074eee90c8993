"""`arith` and `math`, and the `index` ops, which become their `arith` twins."""

from __future__ import annotations

import re

from ...tree import Forward, Node
from ...tree.arithmetic import BINARY, CASTS, FLOAT_PREDICATES, INTEGER_PREDICATES, UNARY
from ...tree.types import BOOL, INDEX, ScalarType, Type, VectorType
from ..parser import Parser
from ..printer import CLAUSES, Printer, prints
from ..registry import RENAMED, custom, enumerator, formerly, generic, returning
from ..validity import is_well_typed

formerly(
    "arith",
    *("constant", "addi", "subi", "muli", "addf", "subf", "mulf", "divf", "remf", "negf", "cmpi", "cmpf"),
    *("select", "index_cast", "sitofp", "uitofp", "fptosi", "fptoui", "trunci", "maxsi", "minsi"),
    **{"and": "andi", "or": "ori", "xor": "xori", "sexti": "extsi", "zexti": "extui", "fpext": "extf"},
    **{"divi_signed": "divsi", "divi_unsigned": "divui", "remi_signed": "remsi", "remi_unsigned": "remui"},
    **{"divis": "divsi", "diviu": "divui", "remis": "remsi", "remiu": "remui", "fptrunc": "truncf"},
    **{"floordivi_signed": "floordivsi", "ceildivi_signed": "ceildivsi", "shift_left": "shli"},
    **{"shift_right_signed": "shrsi", "shift_right_unsigned": "shrui", "shlis": "shli"},
)
formerly("math", "absf", "exp", "log", "sqrt", "rsqrt", "sin", "cos", "tanh", "powf", ceilf="ceil")
formerly("math", "copysign", "log2", "log10", "log1p", "exp2", "atan", "atan2", floorf="floor", pow="powf")
formerly("arith", "maxui", "minui", "bitcast", maxf="maximumf", minf="minimumf")
RENAMED.update({"arith.maxf": "arith.maximumf", "arith.minf": "arith.minimumf", "math.abs": "math.absf"})
_INDEX_TWINS = {
    **{f"index.{name}": f"arith.{name}i" for name in ("add", "sub", "mul", "shl", "and", "or", "xor")},
    **{f"index.{name}{sign}": f"arith.{name}{sign}i" for sign in "su" for name in ("div", "rem", "shr")},
    **{f"index.{name}{sign}": f"arith.{name}{sign}i" for sign in "su" for name in ("max", "min", "ceildiv")},
    "index.floordivs": "arith.floordivsi",
}
RENAMED.update({"index.casts": "arith.index_cast", "index.castu": "arith.index_castui"})
_FLAGS = re.compile(r"(?:fastmath|overflow)\s*<[^>]*>|(?:exact|nneg|to_nearest_\w+|(?:up|down|to)ward\w*)\b")


def overflow_flags(text: str) -> frozenset[str]:
    """The flags in the likes of `overflow<nsw, nuw>`."""
    return frozenset(flag for flag in ("nsw", "nuw") if flag in text)


def _note_overflow(node: Node, written: object) -> None:
    if flags := overflow_flags(str(written)):
        node.attributes = {**node.attributes, "overflow": flags}


def _operands(p: Parser, node: Node, count: int) -> Type:
    """Read `%a, %b flags {attributes} : type`, and return the type."""
    node.operands = tuple(p.separated(p.value))
    if len(node.operands) != count:
        raise ValueError(f"{node.name} takes {count} operands, not {len(node.operands)}")
    clauses, overflow = "", ""
    while flag := p.match(_FLAGS):
        if flag[0].startswith("overflow"):
            overflow = flag[0]
        else:
            clauses += f" {flag[0]}"
    p.colon(node)
    if "overflow" in node.attributes:  # An attribute of that name promises nothing.
        node.attributes = {key: value for key, value in node.attributes.items() if key != "overflow"}
    _note_overflow(node, overflow or node.attributes.get("overflowFlags", ""))
    if clauses:
        node.attributes = {**node.attributes, CLAUSES: clauses}
    start, type = p.skip(), p.type()
    if node.name != "arith.select":
        for operand in node.operands:
            p.annotate(operand, type, start)
    return type


def _print_operands(p: Printer, op: Node) -> str:
    text = p.values(op.operands) + p.clauses(op)
    if flags := op.attributes.get("overflow"):
        text += f" overflow<{', '.join(sorted(flags))}>"
    return text + p.attributes(op, without=["overflowFlags"])


@custom(*UNARY, *BINARY)
def _read_arithmetic(p: Parser, name: str) -> Node:
    node = Node(name)
    return returning(node, _operands(p, node, 1 if name in UNARY else 2))


@generic(*UNARY, *BINARY, *CASTS, *_INDEX_TWINS, "arith.select", spelled="overflowFlags")
def _generic_arithmetic(p: Parser, op: Node) -> Node:
    node = Node(_INDEX_TWINS.get(op.name, op.name), op.operands)
    arity = 2 if node.name in BINARY else 1
    if node.name == "arith.select":
        arity = 3
    assert len(op.operands) == arity and len(op.results) == 1
    _note_overflow(node, op.attributes.get("overflowFlags", ""))
    return node


@prints(*UNARY, *BINARY)
def _print_arithmetic(p: Printer, op: Node) -> str | None:
    if not is_well_typed(op):
        return None
    return f"{op.name} {_print_operands(p, op)} : {p.types(op.results)}"


@custom(*CASTS)
def _read_cast(p: Parser, name: str) -> Node:
    node = Node(name)
    _operands(p, node, 1)
    p.expect("to")
    return returning(node, p.type())


@prints(*CASTS)
def _print_cast(p: Printer, op: Node) -> str | None:
    if not is_well_typed(op):
        return None
    return f"{op.name} {_print_operands(p, op)} : {p.types(op.operands)} to {p.types(op.results)}"


@custom("arith.select")
def _read_select(p: Parser, name: str) -> Node:
    node = Node(name)
    type = _operands(p, node, 3)
    if p.accept(","):
        p.annotate(node.operands[0], type, p.pos)
        type = p.type()
    for operand in node.operands[1:]:
        p.annotate(operand, type, p.pos)
    return returning(node, type)


@prints("arith.select")
def _print_select(p: Printer, op: Node) -> str | None:
    if not is_well_typed(op):
        return None
    condition = op.operands[0]
    typed = op.results if condition.type in (BOOL, None) else (condition, *op.results)
    return f"arith.select {_print_operands(p, op)} : {p.types(typed)}"


def _comparison(name: str, predicate: object) -> Node:
    node = Node(name)
    words = FLOAT_PREDICATES if name == "arith.cmpf" else INTEGER_PREDICATES
    node.attributes = {"predicate": enumerator(predicate, words)}
    return node


@custom("arith.cmpi", "arith.cmpf")
def _read_compare(p: Parser, name: str) -> Node:
    node = _comparison(name, p.optional_string() or p.word("a predicate"))
    p.expect(",")
    type = _operands(p, node, 2)
    if isinstance(type, VectorType):
        return returning(node, VectorType(type.shape, BOOL, type.scalable))
    return returning(node, BOOL if isinstance(type, ScalarType) else None)


@generic("arith.cmpi", "arith.cmpf", "index.cmp", spelled="predicate pred")
def _generic_compare(p: Parser, op: Node) -> Node:
    assert len(op.operands) == 2 and len(op.results) == 1
    if op.name == "index.cmp":
        node = _comparison("arith.cmpi", op.attributes["pred"])
    else:
        node = _comparison(op.name, op.attributes["predicate"])
    node.operands = op.operands
    return node


@prints("arith.cmpi", "arith.cmpf")
def _print_compare(p: Printer, op: Node) -> str | None:
    if not is_well_typed(op):
        return None
    return f"{op.name} {op.attributes['predicate']}, {_print_operands(p, op)} : {p.types(op.operands[:1])}"


@custom("index.cmp", *_INDEX_TWINS)
def _read_index_op(p: Parser, name: str) -> Node:
    if name == "index.cmp":
        node = _comparison("arith.cmpi", p.word("a predicate"))
        node.operands = tuple(p.values("("))
    else:
        node = Node(_INDEX_TWINS[name], tuple(p.separated(p.value)))
    if len(node.operands) != 2:
        raise ValueError(f"{name} takes 2 operands, not {len(node.operands)}")
    for operand in node.operands:
        p.annotate(operand, INDEX, p.pos)
    p.optional_attributes(node)
    return returning(node, BOOL if name == "index.cmp" else INDEX)


@prints(Forward)
def _print_forward(p: Printer, op: Forward) -> str | None:
    """A cast to the same types is MLIR's way to give values other names."""
    if not op.operands:
        return None
    return f"builtin.unrealized_conversion_cast{p.typed(op.operands)} to {p.types(op.results)}"
