"""`linalg.pack` and `linalg.unpack`, which were in the tensor dialect until 2025."""

from __future__ import annotations

from ...tree import Node
from ...tree.structured import Relayout, Tiling
from ...tree.types import TensorType
from ..registry import DYNAMIC, integers, mixed
from ..transcripts import Transcript, converts, transcribes

_NAMES = ("linalg.pack", "linalg.unpack", "tensor.pack", "tensor.unpack")


@transcribes(*_NAMES)
def _read(t: Transcript) -> Node:
    p = t.p
    source, padding = t.value(), t.group("padding_value")
    while clause := p.keyword("outer_dims_perm", "inner_dims_pos"):
        p.expect("=")
        t.attributes[clause] = p.bracketed("[", p.integer)
    p.expect("inner_tiles")
    p.expect("=")
    tiles = t.mixed("static_inner_tiles")
    p.expect("into")
    target = t.value()
    t.colon()
    p.typed([source])
    p.expect("->")
    results = [type for type in p.typed([target]) if isinstance(type, TensorType)]
    return t.op([[source], [target], padding, tiles], results)


@converts(*_NAMES)
def _relayout(op: Node) -> Node:
    (source, target, *rest), packs = op.operands, op.name.endswith(".pack")
    static, tiled = integers(op.attributes["static_inner_tiles"]), integers(op.attributes["inner_dims_pos"])
    padding = rest.pop(0) if packs and len(rest) > static.count(DYNAMIC) else None
    tiles = mixed(static, tuple(rest))
    plain, packed = (source, target) if packs else (target, source)
    dimensions = list(range(len(plain.memref_type.shape or ())))
    order = integers(op.attributes.get("outer_dims_perm") or dimensions)
    assert sorted(order) == dimensions and len(set(tiled).intersection(dimensions)) == len(tiled) == len(
        tiles
    )
    assert (plain.memref_type.rank, packed.memref_type.rank) == (len(order), len(order) + len(tiles))
    assert all(tile > 0 for tile in tiles if isinstance(tile, int)) and not op.regions
    ranks = [target.type.rank] if isinstance(target.type, TensorType) else []
    assert [result.memref_type.rank for result in op.results] == ranks
    node = Relayout(op.name, source, target, Tiling(tuple(order), tuple(tiled), tuple(tiles)), packs)
    node.padding = padding
    return node
