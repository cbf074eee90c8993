"""The ops between tensors and memrefs. `materialize_in_destination` is a copy, as those of linalg are."""

from __future__ import annotations

from ...tree import Node
from ...tree.tensors import Clone, Conversion, NewTensor
from ...tree.types import MemRefType, ShapedType, TensorType
from ..registry import segments
from ..transcripts import Transcript, converts, transcribes
from .allocations import ranked_tensor
from .tensors import result_shape, result_sizes

_TO_BUFFER = ("bufferization.to_buffer", "bufferization.to_memref")
_CONVERSIONS = (*_TO_BUFFER, "bufferization.to_tensor", "bufferization.clone")


def _flags(t: Transcript) -> None:
    while flag := t.p.keyword("restrict", "writable", "read_only"):
        t.attributes[flag] = True


def _tensor_like(type: MemRefType) -> TensorType:
    text = str(MemRefType(type.shape, type.element)).replace("memref", "tensor", 1)
    return TensorType(text, type.shape, type.element)


@transcribes(*_CONVERSIONS)
def _read_conversion(t: Transcript) -> Node:
    """Until 2024, only the type of the memref was written."""
    p, source = t.p, t.value()
    _flags(t)
    t.colon()
    at, first = p.skip(), p.type()
    if p.keyword("to"):
        types = first, p.type()
    elif not isinstance(first, MemRefType):
        raise ValueError(f"{t.name} needs the type of a memref")
    elif t.name in _TO_BUFFER:
        types = _tensor_like(first), first
    else:
        types = first, _tensor_like(first)
    p.annotate(source, types[0], at)
    return t.op([[source]], types[1:])


@converts(*_CONVERSIONS)
def _conversion(op: Node) -> Node:
    (source,), (result,) = op.operands, op.results
    assert isinstance(source.type, ShapedType) and isinstance(result.type, ShapedType)
    assert source.type.shape == result.type.shape and not op.regions
    if op.name == "bufferization.clone":
        return Clone(op.name, [source])
    return Conversion(op.name, [source], may_write="writable" in op.attributes)


@transcribes("bufferization.alloc_tensor")
def _read_alloc_tensor(t: Transcript) -> Node:
    sizes, copied, hint = t.values("("), [], []
    if t.p.keyword("copy"):
        copied = t.values("(")
    if t.p.keyword("size_hint"):
        t.p.expect("=")
        hint = [t.value()]
    t.colon()
    start, type = t.p.skip(), t.p.type()
    for value in copied:
        t.p.annotate(value, type, start)
    return t.op([sizes, copied, hint], [type])


@converts("bufferization.alloc_tensor")
def _alloc_tensor(op: Node) -> Node:
    sizes, copied, *_ = segments(op)
    if copied:
        assert ranked_tensor(op.operands[0]) == result_shape(op)
        return Conversion(op.name, op.operands)
    node = NewTensor(op.name, result_sizes(op, sizes))
    node.operands += op.operands[len(sizes) :]
    return node


@transcribes("bufferization.materialize_in_destination")
def _read_materialize(t: Transcript) -> Node:
    source = t.value()
    t.p.expect("in")
    _flags(t)
    target = t.value()
    return t.op([[source], [target]], t.signature([source, target]))
