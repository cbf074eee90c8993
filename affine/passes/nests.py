"""Gives each structured op, `tensor.pad` and `tensor.generate` the loop nest that it stands for.

    linalg.generic ins(%A) outs(%B) {          linalg.generic ins(%A) outs(%B) {
    ^bb0(%a, %b):                              ^bb0(%a, %b):
      %i = linalg.index 0               ->       %n = memref.dim %A, 0
      ...                                        for %i = 0 to %n { ... }
    }                                          }

The op stays where it is, so that it is still one statement with one verdict. Its indexing maps then apply
to the variables of the nest, which is the last op of its region.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce

from ..tree import Block, Forward, Function, Index, LoopOp, Node, Range, Region, Value, ValueMap
from ..tree.emitter import Emitter, locate
from ..tree.rewriting import replace_op
from ..tree.sizes import Extent, Nest, Size, Sum
from ..tree.structured import LoopIndex
from ..tree.types import INDEX


def build_nests(function: Function) -> None:
    """Changes `function`."""
    for op in [op for op in function.walk() if isinstance(op, Nest)]:
        _build(op)


def nest_of(op: Nest) -> LoopOp:
    """The loops that `build_nests` has given an op."""
    nest = op.regions[0].entry.ops[-1]
    assert isinstance(nest, LoopOp)
    return nest


def _build(op: Nest) -> None:
    emitter = Emitter(op)
    stops = [_emit(emitter, size) for size in op.extents()]
    ivs = list(op.indices) or [Value(f"d{k}", INDEX) for k in range(len(stops))]
    for query in list(_own_queries(op)):
        if query.loop < len(ivs):
            ivs[query.loop].name = query.results[0].name
            replace_op(query, [locate(Forward([ivs[query.loop]], query.results), query)])

    payload = op.regions[0] if op.regions else Region([Block()])
    elements = [value for value in payload.entry.arguments if value not in ivs]
    ranges = [Range(iv, ValueMap.of(0), ValueMap.of(stop)) for iv, stop in zip(ivs, stops, strict=True)]
    nest = emitter.emit(LoopOp(op.name, ranges))
    payload.entry.arguments = ivs
    nest.adopt(payload)
    op.adopt(Region([Block(elements, emitter.take())], payload.start, payload.end))


def _own_queries(op: Node) -> Iterator[LoopIndex]:
    pending = list(op.children())
    for inner in pending:
        if isinstance(inner, LoopIndex):
            yield inner
        elif not isinstance(inner, Nest):
            pending += inner.children()


def _emit(emitter: Emitter, size: Size) -> Index:
    if isinstance(size, Sum):
        parts = [emitter.value(_emit(emitter, part)) for part in size.parts]
        return reduce(partial(emitter.binary, "arith.addi"), parts)
    if not isinstance(size, Extent):
        assert isinstance(size, int | Value)
        return size
    static = (size.array.memref_type.shape or ())[size.dimension]
    if static is not None:
        return static
    query = Node("memref.dim", (size.array,))
    query.attributes = {"index": size.dimension}
    return emitter.result(query, INDEX, str(size))
