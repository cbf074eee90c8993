"""The structured ops of linalg. Each becomes the same node: operands, indexing maps and iterator types."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from ...algebra.expressions import dim
from ...algebra.maps import AffineMap
from ...tree import Node, Value
from ...tree.arithmetic import in_dialect
from ...tree.structured import Formula, LoopIndex, Softmax, Structured
from ...tree.types import INDEX, ShapedType, TensorType, Type
from ..registry import SEGMENT_SIZES, enumerator, integers, segments
from ..transcripts import Transcript, converts, transcribes
from . import linalg_named as named

_ITERATORS = ("parallel", "reduction", "window")
_ELEMENTWISE_KINDS = tuple(named.FUNCTIONS)
#: A clause such as `permutation = [1, 0]`, which the generic form has as an attribute.
_CLAUSE = re.compile(r"(indexing_maps|kind|permutation|dimensions)\s*=")
#: The payload in short, as in `linalg.reduce { arith.addf }`.
_SHORT_PAYLOAD = re.compile(r"\{\s*(\w+\.[\w.]+)\s*(?=[{}])")
_PAYLOAD = "<payload>"


def _names(*groups: Iterable[str]) -> list[str]:
    return [f"linalg.{name}" for group in groups for name in group]


_WITH_ARGUMENTS = in_dialect("linalg", "map reduce")
_WITHOUT_RESULT_TYPES = (*_WITH_ARGUMENTS, *in_dialect("linalg", "transpose broadcast"))
_BY_KIND = in_dialect("linalg", "elementwise elemwise_unary elemwise_binary")


def _clauses(t: Transcript) -> None:
    while True:
        if clause := t.p.match(_CLAUSE):
            t.attributes[clause[1]] = t.p.attribute()
        elif t.p.peek("{") and not t.p.peek("{-#"):
            t.optional_attributes()
        else:
            return


def _arrow(t: Transcript) -> list[Type]:
    if not t.p.accept("->"):
        return []
    return t.p.result_types() if t.p.peek("(") else t.p.separated(t.p.type)


@transcribes("linalg.generic")
def _read_generic(t: Transcript) -> Node:
    trait = t.p.attribute()
    if not isinstance(trait, dict):
        raise ValueError("linalg.generic needs its indexing maps")
    t.attributes.update(trait)
    inputs, outputs = t.group("ins"), t.group("outs")
    if t.p.keyword("attrs"):
        t.p.expect("=")
        t.optional_attributes()
    if not outputs:
        raise ValueError("linalg.generic needs outs")
    t.region()
    return t.op([inputs, outputs], _arrow(t))


@transcribes(*_names(named.ELEMENTWISE, named.CONTRACTIONS, named.WINDOWED), *_BY_KIND, "linalg.contract")
def _read_named(t: Transcript) -> Node:
    if t.p.peek("("):
        return _read_positional(t)
    _clauses(t)
    inputs, outputs = t.group("ins"), t.group("outs")
    _clauses(t)
    return t.op([inputs, outputs], _arrow(t))


def _read_positional(t: Transcript) -> Node:
    """`linalg.copy(%a, %b) : types`, as until 2022. The operands of `fill` have come in either order."""
    operands = t.values("(")
    t.colon()
    t.p.typed(operands)
    *inputs, output = sorted(operands, key=lambda operand: isinstance(operand.type, ShapedType))
    if any(key.endswith("Permutation") for key in t.attributes):
        raise ValueError("a copy with permutations is not understood")
    return t.op([inputs, [output]], _arrow(t))


@transcribes(*_WITHOUT_RESULT_TYPES)
def _read_without_result_types(t: Transcript) -> Node:
    if short := t.p.match(_SHORT_PAYLOAD):
        t.attributes[_PAYLOAD] = short[1]
        t.optional_attributes()
        t.p.expect("}")
    _clauses(t)
    inputs, outputs = t.group("ins"), t.group("outs")
    _clauses(t)
    if t.name in _WITH_ARGUMENTS and not short:
        t.p.bracketed("(", t.argument)
        t.region()
    return t.op([inputs, outputs], [value.type for value in outputs if isinstance(value.type, TensorType)])


@transcribes("linalg.softmax")
def _read_softmax(t: Transcript) -> Node:
    t.optional_attributes()
    t.p.expect("dimension")
    (t.attributes["dimension"],) = t.p.bracketed("(", t.p.integer)
    return t.op([t.group("ins"), t.group("outs")], _arrow(t))


@transcribes("linalg.index")
def _read_index(t: Transcript) -> Node:
    t.attributes["dim"] = t.p.integer()
    t.colon()
    return t.op([], [t.p.type()])


@converts("linalg.index")
def _index(op: Node) -> Node:
    assert [result.type for result in op.results] == [INDEX] and op.attributes["dim"] >= 0
    return LoopIndex(op.name, int(op.attributes["dim"]))


def _rank(operand: Value) -> int:
    """A scalar has none."""
    if not isinstance(operand.type, ShapedType):
        assert not str(operand.type).startswith(("tensor", "!"))
        return 0
    assert operand.type.rank is not None
    return operand.type.rank


@lru_cache(maxsize=1024)
def _projection(num_loops: int, loops: Sequence[int]) -> AffineMap:
    return AffineMap(num_loops, 0, tuple(map(dim, loops)))


def _identities(op: Node) -> list[AffineMap]:
    rank = _rank(op.operands[-1])
    return [_projection(rank, range(rank if _rank(operand) else 0)) for operand in op.operands]


def _without(rank: int, left_out: Collection[int]) -> AffineMap:
    return _projection(rank, tuple(k for k in range(rank) if k not in left_out))


def structured(
    op: Node,
    maps: Sequence[AffineMap],
    formula: Formula | None,
    reductions: Collection[int] | None = None,
    num_outputs: int = 1,
    kind: type[Structured] = Structured,
) -> Structured:
    """By default, the loops that reduce are those that the last output does not depend on."""
    inputs, outputs = op.operands[:-num_outputs], op.operands[-num_outputs:]
    if not SEGMENT_SIZES.isdisjoint(op.attributes):
        assert segments(op) == [inputs, outputs]
    for operand, map in zip(op.operands, maps, strict=True):
        assert (map.num_dims, map.num_symbols, len(map.results)) == (maps[0].num_dims, 0, _rank(operand))
    assert all(isinstance(output.type, ShapedType) for output in outputs)
    tensors = [_rank(output) for output in outputs if isinstance(output.type, TensorType)]
    assert [result.memref_type.rank for result in op.results] == tensors
    if reductions is None:
        reductions = set(range(maps[0].num_dims)).difference(maps[-1].used_dims)
    node = kind(op.name, inputs, outputs, maps, reductions)
    node.extents()
    if formula and "unsigned" in str(op.attributes.get("cast")):
        formula = formula._replace(is_unsigned=True)
    node.formula = formula
    node.touch(_read_operands(op, node))
    return node


def _read_operands(op: Node, node: Structured) -> list[int]:
    """An output is read if the payload uses it. A pooling's window only gives its shape."""
    inputs, outputs = range(node.num_inputs), range(node.num_inputs, len(node.maps))
    formula = node.formula
    if formula and formula.function == "first" and node.num_inputs == 2:
        inputs = range(1)
    if not op.regions:
        return [*inputs, *outputs] if formula and formula.accumulator else list(inputs)
    (region,) = op.regions
    arguments = [piece for piece in op.syntax if isinstance(piece, Value)] or region.entry.arguments
    assert len(region.blocks) == 1 and len(arguments) in (node.num_inputs, len(node.maps))
    used = {value for inner in op.walk() for value in inner.operands}
    return [*inputs, *(k for k in outputs if not used.isdisjoint(arguments[k : k + 1]))]


@converts("linalg.generic")
def _generic(op: Node) -> Node:
    iterators = [enumerator(word, _ITERATORS) for word in op.attributes["iterator_types"]]
    reductions = [k for k, word in enumerate(iterators) if word != "parallel"]
    node = structured(op, op.attributes["indexing_maps"], None, reductions, len(segments(op)[1]))
    assert node.num_loops == len(iterators) and op.regions
    return node


@converts(*_names(named.ELEMENTWISE))
def _elementwise(op: Node) -> Node:
    function = named.ELEMENTWISE[op.name.removeprefix("linalg.")]
    assert len(op.operands) - 1 == {**named.FUNCTIONS, "first": 1, "random": 3}[function]
    return structured(op, _identities(op), Formula(function))


@converts(*_BY_KIND)
def _by_kind(op: Node) -> Node:
    """`linalg.elementwise`, and the two ops that came before it."""
    default = "exp" if len(op.operands) == 2 else "add"
    function = enumerator(op.attributes.get("kind", op.attributes.get("fun", default)), _ELEMENTWISE_KINDS)
    assert len(op.operands) - 1 == named.FUNCTIONS[function]
    return structured(op, op.attributes.get("indexing_maps") or _identities(op), Formula(function), ())


def _accumulating(op: Node, maps: Sequence[AffineMap]) -> Node:
    """The zero points of a quantized op stand before its output."""
    formula, (*factors, result) = named.accumulation(op.name.removeprefix("linalg.")), maps
    if formula.function == "quantized_mul":
        factors += [_projection(result.num_dims, ())] * 2
    assert len(maps) == 3
    return structured(op, [*factors, result], formula)


@converts(*_names(named.CONTRACTIONS), "linalg.contract")
def _contraction(op: Node) -> Node:
    given = op.attributes.get("indexing_maps")
    return _accumulating(op, given or named.contraction_maps(op.name.removeprefix("linalg.")))


@converts(*_names(named.WINDOWED))
def _windowed(op: Node) -> Node:
    layouts = named.layouts_of(op.name.removeprefix("linalg."))

    def per_axis(attribute: str) -> tuple[int, ...]:
        """The plain convolutions, which have no layout in their names, ignore it."""
        numbers = [1] if layouts.input == layouts.spatial else integers(op.attributes.get(attribute, [1]))
        return tuple(numbers * len(layouts.spatial) if len(numbers) == 1 else numbers)

    return _accumulating(op, named.windowed_maps(layouts, per_axis("strides"), per_axis("dilations")))


@converts("linalg.map")
def _map(op: Node) -> Node:
    return structured(op, _identities(op), None if op.regions else Formula(op.attributes[_PAYLOAD]))


@converts("linalg.reduce")
def _reduce(op: Node) -> Node:
    count, rank, reduced = len(op.operands) // 2, _rank(op.operands[0]), integers(op.attributes["dimensions"])
    maps = [_without(rank, ())] * count + [_without(rank, reduced)] * count
    assert op.regions or count == 1
    formula = None if op.regions else Formula("first", op.attributes[_PAYLOAD])
    return structured(op, maps, formula, num_outputs=count)


@converts("linalg.transpose")
def _transpose(op: Node) -> Node:
    order = AffineMap.permutation(integers(op.attributes["permutation"]))
    return structured(op, [order.inverse_permutation(), _without(order.num_dims, ())], Formula())


@converts("linalg.broadcast")
def _broadcast(op: Node) -> Node:
    rank = _rank(op.operands[-1])
    return structured(
        op, [_without(rank, integers(op.attributes["dimensions"])), _without(rank, ())], Formula()
    )


@converts("linalg.softmax")
def _softmax(op: Node) -> Node:
    (source, _), along = op.operands, op.attributes["dimension"]
    assert 0 <= along < _rank(source) and not op.regions
    return structured(op, _identities(op), None, [along], kind=Softmax)


@converts("bufferization.materialize_in_destination")
def _materialize(op: Node) -> Node:
    assert len(op.operands) == 2
    return structured(op, _identities(op), Formula())
