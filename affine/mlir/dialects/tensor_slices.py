"""The ops that index a tensor: one element, a slice, or what a tensor of indices picks."""

from __future__ import annotations

from ...tree import Node, ValueMap
from ...tree.tensors import Slice, TensorAccess
from ..registry import mixed, segments
from ..transcripts import Transcript, converts, transcribes
from .accesses import checked
from .allocations import ranked_tensor
from .subviews import dropped_dimensions
from .tensors import result_shape

_INSERTS = ("tensor.insert_slice", "tensor.parallel_insert_slice")
_BOX = ("static_offsets", "static_sizes", "static_strides")


@transcribes("tensor.extract", "tensor.insert")
def _read_element(t: Transcript) -> Node:
    operands = [t.value()]
    if t.name == "tensor.insert":
        t.p.expect("into")
        operands.append(t.value())
    tensor, indices = operands[-1], t.values("[")
    t.colon()
    t.p.typed([tensor])
    ranked_tensor(tensor)
    return t.op(
        [operands, indices], [tensor.type if t.name == "tensor.insert" else tensor.memref_type.element]
    )


@converts("tensor.extract")
def _extract(op: Node) -> Node:
    (tensor, *indices), (_,) = op.operands, op.results
    return checked(TensorAccess(op.name, tensor, ValueMap.of(*indices), is_write=False))


@converts("tensor.insert")
def _insert(op: Node) -> Node:
    stored, tensor, *indices = op.operands
    assert len(result_shape(op)) == len(indices)
    node = TensorAccess(op.name, tensor, ValueMap.of(*indices), is_write=True)
    node.stored = stored
    return checked(node)


@transcribes("tensor.extract_slice")
def _read_extract_slice(t: Transcript) -> Node:
    tensor, box = t.value(), list(map(t.mixed, _BOX))
    return t.op([[tensor], *box], [t.conversion(tensor, "to")])


@transcribes(*_INSERTS)
def _read_insert_slice(t: Transcript) -> Node:
    stored = t.value()
    t.p.expect("into")
    tensor, box = t.value(), list(map(t.mixed, _BOX))
    t.colon()
    t.p.typed([stored])
    t.p.expect("into")
    types = t.p.typed([tensor])
    return t.op([[stored], [tensor], *box], types if t.name == "tensor.insert_slice" else [])


@converts("tensor.extract_slice", *_INSERTS)
def _slice(op: Node) -> Node:
    groups = segments(op)
    (stored,) = groups.pop(0) if op.name in _INSERTS else (None,)
    (tensor,), *dynamic = groups
    box = [
        mixed(op.attributes[key], values, key == _BOX[1]) for key, values in zip(_BOX, dynamic, strict=True)
    ]
    rank, small = len(ranked_tensor(tensor)), ranked_tensor(stored) if stored else result_shape(op)
    dropped = dropped_dimensions(box[1], small, [None] * rank, [None] * len(small))
    assert dropped is not None and all(len(part) == rank for part in box) and not op.regions
    node = Slice(op.name, tensor, box, dropped, stored)
    if op.name == "tensor.parallel_insert_slice":
        assert not op.results
        node.is_in_place = True
    elif stored:
        assert len(result_shape(op)) == rank
    return node


@transcribes("tensor.gather", "tensor.scatter")
def _read_scattered(t: Transcript) -> Node:
    operands = [t.value()]
    if t.p.keyword("into"):
        operands.append(t.value())
    operands += t.values("[")
    t.p.expect(f"{t.name.removeprefix('tensor.')}_dims")
    (t.attributes[f"{t.name.removeprefix('tensor.')}_dims"],) = t.p.bracketed("(", t.p.attribute)
    t.p.keyword("unique")
    return t.op([operands], t.signature(operands))


@converts("tensor.gather", "tensor.scatter")
def _scattered(op: Node) -> Node:
    *stored, tensor, indices = op.operands
    assert ranked_tensor(tensor) and (not stored or len(result_shape(op)) == len(ranked_tensor(tensor)))
    node = TensorAccess(op.name, tensor, None, is_write=bool(stored))
    node.operands += (indices, *stored)
    node.attributes = op.attributes
    node.unmodelled = f"{op.name} takes its subscripts from a tensor"
    return node
