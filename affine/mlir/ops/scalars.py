"""Constants, arithmetic, and the affine ops that compute an index."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...algebra.maps import AffineMap
from ...tree import Apply, Constant, Index, Linearize, Node, Value, ValueMap, Verbatim
from ...tree.arithmetic import BINARY, CASTS, FLOAT_PREDICATES, INTEGER_PREDICATES, UNARY
from ...tree.scalars import number
from ...tree.types import BOOL, INDEX, ScalarType, Type, VectorType
from ..attributes import NUMBER
from ..foreign import read_foreign
from ..registry import RENAMED, custom, enumerator, formerly, generic, mixed, returning, segments

if TYPE_CHECKING:
    from ..parser import Parser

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

_LITERAL = re.compile(rf"true\b|false\b|{NUMBER}")
_FLAGS = re.compile(r"(?:fastmath|overflow)\s*<[^>]*>|(?:exact|nneg|to_nearest_\w+|(?:up|down|to)ward\w*)\b")


@custom("arith.constant", "index.constant", "index.bool.constant")
def _constant(p: Parser, name: str) -> Node:
    if p.peek("@"):
        return read_foreign(p, "func.constant", 1)
    node = Constant(0)
    p.optional_attributes(node)
    start, literal = p.skip(), p.match(_LITERAL)
    if literal is None:
        p.untyped_attribute()
    text = p.text[start : p.pos]
    if text in p.alias_texts:
        text, _, written = p.alias_texts[text].rpartition(":")
        type = p.types.get(written.strip())
    elif name == "index.constant":
        type = INDEX
    elif p.accept(":"):
        type = p.type()
    else:
        type = BOOL if text in ("true", "false") else ScalarType("f64" if "." in text else "i64")
    p.optional_attributes(node)
    node.value = _value(text.strip(), type)
    return returning(node, type)


def _value(text: str, type: Type | None) -> int | float | Verbatim:
    if not (isinstance(type, ScalarType) and _LITERAL.fullmatch(text)):
        return Verbatim(text)
    if len(text) > 100 or (type.is_integer and "." in text):
        raise ValueError(f"{text[:100]} is not a value of {type}")
    try:
        return number(text, type)
    except (ValueError, OverflowError):
        return Verbatim(text)


@generic("arith.constant", "index.constant", "index.bool.constant")
def _generic_constant(p: Parser, op: Node) -> Node:
    value, (result,) = op.attributes["value"], op.results
    if isinstance(value, int) and isinstance(result.type, ScalarType):
        # An integer given for a float is its bit pattern.
        return Constant(_value(hex(value), result.type))
    return Constant(value) if isinstance(value, float | Verbatim) else op


def _operands(p: Parser, node: Node, count: int) -> Type:
    """Read `%a, %b flags {attributes} : type`, and return the type."""
    node.operands = tuple(p.separated(p.value))
    if len(node.operands) != count:
        raise ValueError(f"{node.name} takes {count} operands, not {len(node.operands)}")
    while p.match(_FLAGS):
        pass
    p.colon(node)
    start, type = p.skip(), p.type()
    if node.name != "arith.select":
        for operand in node.operands:
            p.annotate(operand, type, start)
    return type


@custom(*UNARY, *BINARY)
def _arithmetic(p: Parser, name: str) -> Node:
    node = Node(name)
    return returning(node, _operands(p, node, 1 if name in UNARY else 2))


@custom(*CASTS)
def _cast(p: Parser, name: str) -> Node:
    node = Node(name)
    _operands(p, node, 1)
    p.expect("to")
    return returning(node, p.type())


@custom("arith.select")
def _select(p: Parser, name: str) -> Node:
    node = Node(name)
    type = _operands(p, node, 3)
    if p.accept(","):
        type = p.type()
    for operand in node.operands[1:]:
        p.annotate(operand, type, p.pos)
    return returning(node, type)


def _comparison(name: str, predicate: object) -> Node:
    node = Node(name)
    words = FLOAT_PREDICATES if name == "arith.cmpf" else INTEGER_PREDICATES
    node.attributes = {"predicate": enumerator(predicate, words)}
    return node


@custom("arith.cmpi", "arith.cmpf")
def _compare(p: Parser, name: str) -> Node:
    node = _comparison(name, p.optional_string() or p.word("a predicate"))
    p.expect(",")
    type = _operands(p, node, 2)
    if isinstance(type, VectorType):
        return returning(node, VectorType(type.shape, BOOL, type.scalable))
    return returning(node, BOOL if isinstance(type, ScalarType) else None)


@custom("index.cmp", *_INDEX_TWINS)
def _index_op(p: Parser, name: str) -> Node:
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


@generic(*UNARY, *BINARY, *CASTS, *_INDEX_TWINS, "arith.select", "arith.cmpi", "arith.cmpf", "index.cmp")
def _generic_arithmetic(p: Parser, op: Node) -> Node:
    name = _INDEX_TWINS.get(op.name, op.name)
    if name == "index.cmp":
        node = _comparison("arith.cmpi", op.attributes["pred"])
    else:
        node = _comparison(name, op.attributes["predicate"]) if ".cmp" in name else Node(name)
    arity = 3 if name == "arith.select" else 1 if name in UNARY or name in CASTS else 2
    assert len(op.operands) == arity and len(op.results) == 1
    node.operands = op.operands
    return node


def _new_apply(name: str, expressions: ValueMap) -> Apply:
    count = len(expressions.map.results)
    if count == 0 or (count > 1 and name == "affine.apply"):
        raise ValueError(f"the map of {name} cannot have {count} results")
    return Apply(name, expressions)


@custom("affine.apply", "affine.min", "affine.max")
def _apply(p: Parser, name: str) -> Node:
    node = _new_apply(name, p.applied_map())
    p.optional_attributes(node)
    return returning(node, INDEX)


def applied(map: object, operands: tuple[Value, ...]) -> ValueMap:
    """A generic op's map attribute with its operands."""
    assert isinstance(map, AffineMap) and len(map.variables) == len(operands)
    return ValueMap(map, operands)


@generic("affine.apply", "affine.min", "affine.max")
def _generic_apply(p: Parser, op: Node) -> Node:
    assert len(op.results) == 1
    return _new_apply(op.name, applied(op.attributes["map"], op.operands))


def _new_linearize(name: str, indices: list[Value], basis: Sequence[Index], rank: int) -> Linearize:
    if rank == 0 or rank - len(basis) not in (0, 1):
        raise ValueError(f"a basis of {len(basis)} sizes does not fit {rank} indices")
    if any(isinstance(size, int) and size <= 0 for size in basis):
        raise ValueError(f"the basis of {name} must be positive")
    return Linearize(name, indices, basis)


@custom("affine.delinearize_index")
def _delinearize(p: Parser, name: str) -> Node:
    index, holder = p.value(), Node(name)
    p.expect("into")
    basis = p.bracketed("(", p.index)
    p.colon(holder)
    types = p.separated(p.type)
    return returning(_new_linearize(name, [index], basis, len(types)), *types)


@custom("affine.linearize_index")
def _linearize(p: Parser, name: str) -> Node:
    is_disjoint, indices = p.keyword("disjoint"), p.values("[")
    p.expect("by")
    node = _new_linearize(name, indices, p.bracketed("(", p.index), len(indices))
    node.is_disjoint = bool(is_disjoint)
    p.colon(node)
    return returning(node, p.type())


@generic("affine.delinearize_index", "affine.linearize_index")
def _generic_linearize(p: Parser, op: Node) -> Node:
    splits = op.name == "affine.delinearize_index"
    indices, dynamic = ((op.operands[0],), op.operands[1:]) if splits else segments(op, 2)
    basis = mixed(op.attributes["static_basis"], dynamic) if "static_basis" in op.attributes else [*dynamic]
    assert splits or len(op.results) == 1
    node = _new_linearize(op.name, list(indices), basis, len(op.results if splits else indices))
    node.is_disjoint = "disjoint" in op.attributes
    return node
