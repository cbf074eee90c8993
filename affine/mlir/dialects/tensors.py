"""The ops that make tensors, reshape them and ask for their sizes."""

from __future__ import annotations

from collections.abc import Sequence

from ...tree import ExpandShape, Index, Node, Reshape, Value, View
from ...tree.tensors import Concat, Expand, Generate, NewTensor, Pad, Regroup
from ...tree.types import INDEX, TensorType
from ..parser import Parser
from ..registry import generic, mixed, segments
from ..transcripts import Transcript, converts, transcribes
from .allocations import ranked_tensor, with_sizes
from .reshapes import generic_groups, regrouping


def result_shape(op: Node) -> tuple[int | None, ...]:
    """That of its one result, which must be a ranked tensor."""
    (result,) = op.results
    return ranked_tensor(result)


def result_sizes(op: Node, dynamic: Sequence[Value]) -> list[Index]:
    result_shape(op)
    return with_sizes(op.results[0].memref_type, dynamic)


def _require_indices(op: Node) -> None:
    """Its region must take an index into its result."""
    (region,) = op.regions
    assert len(region.blocks) == 1 and len(region.entry.arguments) == len(result_shape(op))


@transcribes("tensor.dim", "tensor.rank")
def _read_query(t: Transcript) -> Node:
    t.optional_attributes()
    tensor, *position = t.p.separated(t.value)
    t.colon()
    t.p.typed([tensor])
    return t.op([[tensor], position], [INDEX])


@generic("tensor.dim", "tensor.rank")
def _query(p: Parser, op: Node) -> Node:
    assert len(op.operands) == (2 if op.name == "tensor.dim" else 1) and len(op.results) == 1
    return op


@transcribes("tensor.empty")
def _read_empty(t: Transcript) -> Node:
    sizes = t.values("(")
    t.colon()
    return t.op([sizes], [t.p.type()])


@transcribes("linalg.init_tensor")
def _read_old_empty(t: Transcript) -> Node:
    sizes = t.mixed("static_sizes")
    t.colon()
    return t.op([sizes], [t.p.type()])


@converts("tensor.empty", "linalg.init_tensor")
def _empty(op: Node) -> Node:
    return NewTensor(op.name, result_sizes(op, op.operands))


@transcribes("tensor.splat", "tensor.from_elements")
def _read_elements(t: Transcript) -> Node:
    elements = t.optional_values()
    sizes = t.values("[") if t.p.peek("[") else []
    t.colon()
    return t.op([elements, sizes], [t.p.type()])


@converts("tensor.splat")
def _splat(op: Node) -> Node:
    element, *sizes = op.operands
    return NewTensor(op.name, result_sizes(op, sizes), [element])


@converts("tensor.from_elements")
def _from_elements(op: Node) -> Node:
    assert op.results[0].memref_type.num_elements == len(op.operands)
    return NewTensor(op.name, result_sizes(op, ()), op.operands)


@transcribes("tensor.generate")
def _read_generate(t: Transcript) -> Node:
    sizes = t.optional_values()
    t.region()
    t.colon()
    return t.op([sizes], [t.p.type()])


@converts("tensor.generate")
def _generate(op: Node) -> Node:
    _require_indices(op)
    return Generate(op.name, result_sizes(op, op.operands))


@transcribes("tensor.pad", "linalg.pad_tensor")
def _read_pad(t: Transcript) -> Node:
    source, sides = t.value(), []
    t.p.keyword("nofold")
    for side in ("low", "high"):
        t.p.expect(side)
        sides.append(t.mixed(f"static_{side}"))
    t.region()
    return t.op([[source], *sides], [t.conversion(source, "to")])


@converts("tensor.pad", "linalg.pad_tensor")
def _pad(op: Node) -> Node:
    _require_indices(op)
    (source,), before, after = segments(op)
    low, high = mixed(op.attributes["static_low"], before), mixed(op.attributes["static_high"], after)
    assert len(low) == len(high) == len(ranked_tensor(source)) == len(result_shape(op))
    return Pad(op.name, source, low, high)


@transcribes("tensor.concat")
def _read_concat(t: Transcript) -> Node:
    t.p.expect("dim")
    (t.attributes["dim"],) = t.p.bracketed("(", t.p.integer)
    tensors = t.optional_values()
    return t.op([tensors], t.signature(tensors))


@converts("tensor.concat")
def _concat(op: Node) -> Node:
    rank, along = len(result_shape(op)), int(op.attributes["dim"])
    assert {len(ranked_tensor(tensor)) for tensor in op.operands} == {rank} and 0 <= along < rank
    return Concat(op.name, op.operands, along)


@transcribes("tensor.cast", "tensor.bitcast")
def _read_cast(t: Transcript) -> Node:
    source = t.value()
    return t.op([[source]], [t.conversion(source, "to")])


@converts("tensor.cast", "tensor.bitcast")
def _cast(op: Node) -> Node:
    (source,), (result,) = op.operands, op.results
    assert isinstance(source.type, TensorType) and isinstance(result.type, TensorType)
    if source.type.rank is None or result.type.rank is None:
        return View(op.name, source)
    assert source.type.rank == result.type.rank
    return Regroup(op.name, source, [[k] for k in range(source.type.rank)])


@transcribes("tensor.collapse_shape", "tensor.expand_shape")
def _read_regrouping(t: Transcript) -> Node:
    source = t.value()
    t.attributes["reassociation"] = t.p.bracketed("[", lambda: t.p.bracketed("[", t.p.integer))
    sizes = t.mixed("static_output_shape") if t.p.keyword("output_shape") else []
    return t.op([[source], sizes], [t.conversion(source, "into")])


@converts("tensor.collapse_shape", "tensor.expand_shape")
def _regrouping(op: Node) -> Node:
    source = op.operands[0]
    view = regrouping(op.name, source, *generic_groups(op), (ranked_tensor(source), result_shape(op)))
    if isinstance(view, ExpandShape):
        assert view.groups or set(result_shape(op)) <= {1}
        return Expand(op.name, source, view.groups, view.sizes)
    return Regroup(op.name, source, view.groups)


@transcribes("tensor.reshape")
def _read_reshape(t: Transcript) -> Node:
    operands = [t.value(), *t.values("(")]
    return t.op([operands], t.signature(operands))


@converts("tensor.reshape")
def _reshape(op: Node) -> Node:
    (source, shape), (result,) = op.operands, op.results
    assert isinstance(source.type, TensorType) and isinstance(result.type, TensorType)
    assert len(ranked_tensor(shape)) == 1
    return Reshape(source, shape)
