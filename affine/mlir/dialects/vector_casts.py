"""What `convert-vector-to-scf` takes vectors apart with: `vector.type_cast` and `vector.extract`."""

from __future__ import annotations

from ...tree import Node
from ...tree.scalars import Extract
from ...tree.types import MemRefType, VectorType
from ...tree.views import TypeCast, lanes_shape
from ..registry import mixed
from ..transcripts import Transcript, converts, transcribes


@transcribes("vector.type_cast")
def _read_type_cast(t: Transcript) -> Node:
    base = t.value()
    return t.op([[base]], [t.conversion(base, "to")])


@converts("vector.type_cast")
def _type_cast(op: Node) -> Node:
    (base,), (result,) = op.operands, op.results
    assert isinstance(base.type, MemRefType) and isinstance(result.type, MemRefType)
    shape = lanes_shape(base.type)
    assert shape is not None and shape == lanes_shape(result.type)
    return TypeCast(op.name, base)


@transcribes("vector.extract")
def _read_extract(t: Transcript) -> Node:
    vector, position = t.value(), t.mixed("static_position")
    t.colon()
    result = t.p.type()
    t.p.expect("from")
    t.p.typed([vector])
    return t.op([[vector], position], [result])


@converts("vector.extract")
def _extract(op: Node) -> Node:
    vector, *dynamic = op.operands
    assert isinstance(vector.type, VectorType) and len(op.results) == 1
    return Extract(vector, mixed(op.attributes["static_position"], tuple(dynamic)))
