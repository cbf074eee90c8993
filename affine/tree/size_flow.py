"""Where a size of a tensor comes from, through the ops that keep it and the loops that carry it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from .arithmetic import BINARY, CASTS, UNARY
from .control import LoopOp
from .flow import yielded
from .nodes import Node
from .scalars import Constant
from .semantics import semantics
from .sizes import ArrayOp, Extent, Size
from .types import TensorType
from .values import Value

_ELEMENTWISE = UNARY | BINARY | CASTS | {"arith.cmpi", "arith.cmpf", "arith.select", "math.fma", "math.fpowi"}


def size_origins(
    extent: Extent, phis: Mapping[Value, Sequence[Value]], is_known: Callable[[Value], bool]
) -> list[Size]:
    """Sizes of which `extent` is always one. The search stops at values that are known."""
    origins: list[Size] = []
    pending: list[Size] = [extent]
    seen = set(pending)
    for size in pending:
        sources: Sequence[Size] = ()
        if isinstance(size, Extent) and not is_known(size.array):
            sources = _of_extent(size, phis)
        elif isinstance(size, Value) and not is_known(size):
            sources = _of_integer(size)
        if not sources:
            origins.append(size)
        fresh = [source for source in dict.fromkeys(sources) if source not in seen]
        seen.update(fresh)
        pending += fresh
    return origins


def is_settled(size: Size, is_known: Callable[[Value], bool]) -> bool:
    """Whether it is a constant, a known integer, or a size of something known."""
    if isinstance(size, Extent):
        return is_known(size.array)
    return isinstance(size, int) or (isinstance(size, Value) and is_known(size))


def _of_extent(extent: Extent, phis: Mapping[Value, Sequence[Value]]) -> Sequence[Size]:
    tensor, k = extent.array, extent.dimension
    if not isinstance(tensor.type, TensorType) or tensor.type.shape is None:
        return ()
    if (static := tensor.type.shape[k]) is not None:
        return [static]
    op = tensor.owner
    if isinstance(op, ArrayOp) and tensor in op.results:
        sizes = op.sizes_of(tensor)
        return [sizes[k]] if sizes else ()
    alike = phis.get(tensor) or (_of_same_shape(op, tensor) if op else ())
    if any(getattr(source.type, "rank", None) != tensor.type.rank for source in alike):
        return ()
    return [Extent(source, k) for source in alike]


def _of_same_shape(op: Node, tensor: Value) -> Sequence[Value]:
    if isinstance(op, LoopOp) and op.shares_carried:
        triples = zip(op.inits, op.carried, op.results, strict=False)
        return [init for init, shared, result in triples if tensor in (shared, result)]
    if op.name in _ELEMENTWISE:
        return op.operands[-1:] if op.name == "arith.select" else op.operands[:1]
    if semantics(op).masks and op.regions and (block := op.regions[0].entry).ops:
        # The yield may be left out.
        pairs = zip(yielded(block) or block.ops[-1].results, op.results, strict=False)
        return [inner for inner, result in pairs if result is tensor]
    return ()


def _of_integer(value: Value) -> Sequence[Size]:
    op = value.owner
    if op is None or op.is_function or op.name != "tensor.dim":
        return [op.value] if isinstance(op, Constant) and isinstance(op.value, int) else ()
    tensor, position = op.operands
    rank, constant = getattr(tensor.type, "rank", None) or 0, position.owner
    if isinstance(constant, Constant) and isinstance(constant.value, int) and 0 <= constant.value < rank:
        return [Extent(tensor, constant.value)]
    return ()
