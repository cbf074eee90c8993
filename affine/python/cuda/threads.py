"""The position of a thread, and the ways in which threads wait for and talk to each other."""

from __future__ import annotations

from functools import partial

from ...tree import Forward, Node, Value
from ...tree.grids import AXES
from ...tree.types import INDEX
from ..numpy.contents import within
from ..translation.context import MEMBERS, Context
from ..translation.conversions import inspected, integer, unknown, unknown_integer
from ..translation.integers import as_value, compare, divide, multiply, select
from ..translation.library import Arguments, models
from ..translation.values import ONE, ZERO, Group, Interval, Item, Kind, Linear, Opaque
from .kernels import MAX_BLOCK_SIZES, QUERIES, WARP_SIZE, further_integer, provided, query

_ALL_LANES = (1 << WARP_SIZE) - 1


def _lane(cx: Context) -> Linear:
    def make() -> Linear:
        if not cx.is_launched:
            return further_integer(cx, "laneid", (0, WARP_SIZE - 1), _lane)
        value = Value("laneid", INDEX)
        cx.later.append(partial(_define_lane, cx, value))
        return Linear.of(value)

    return divide(cx, "%", provided(cx, "laneid", make), Linear.of(WARP_SIZE))


def _define_lane(cx: Context, value: Value) -> None:
    """Warps are cut from a block whose threads are counted along x first.

    A kernel that has asked for no other id is meant for flat blocks, so it is not given one here.
    """
    is_flat = not any(f"threadIdx.{axis}" in cx.provided for axis in AXES[1:])
    with cx.inside(cx.entry):
        position = query(cx, "threadIdx", "x")
        if is_flat:
            rows = query(cx, "blockDim", "y") + query(cx, "blockDim", "z") - 1
            elsewhere = unknown_integer(cx, "gpu.lane_id", label="laneid")
            position = select(cx, compare(cx, "eq", rows, ONE), position, elsewhere)
        else:
            row = query(cx, "threadIdx", "y")
            row += multiply(cx, query(cx, "threadIdx", "z"), query(cx, "blockDim", "y"))
            position += multiply(cx, row, query(cx, "blockDim", "x"))
        cx.emit(Forward([as_value(cx, position)], [value]))


for _triple in QUERIES:
    MEMBERS.update(
        {f"numba.cuda.{_triple}.{axis}": partial(query, triple=_triple, axis=axis) for axis in AXES}
    )
MEMBERS["numba.cuda.laneid"] = _lane
MEMBERS["numba.cuda.warpsize"] = lambda cx: Linear.of(WARP_SIZE)


def _position(cx: Context, axis: str) -> Linear:
    first = multiply(cx, query(cx, "blockIdx", axis), query(cx, "blockDim", axis))
    return first + query(cx, "threadIdx", axis)


def _extent(cx: Context, axis: str) -> Linear:
    return multiply(cx, query(cx, "gridDim", axis), query(cx, "blockDim", axis))


@models(numba="cuda.grid cuda.gridsize")
def _grid(cx: Context, call: Arguments) -> Item | None:
    rank = call.get(0, "ndim")
    if not isinstance(rank, Linear) or rank.fixed not in (1, 2, 3):
        return None
    along = _extent if call.name.endswith("size") else _position
    parts = tuple(along(cx, axis) for axis in AXES[: rank.fixed])
    return Group(parts) if len(parts) > 1 else parts[0]


@models(numba="cuda.syncthreads")
def _barrier(cx: Context, call: Arguments) -> Item:
    cx.emit(Node("gpu.barrier"))
    return Group(())


@models(numba="cuda.syncthreads_and cuda.syncthreads_or cuda.syncthreads_count")
def _voting_barrier(cx: Context, call: Arguments) -> Item:
    most = MAX_BLOCK_SIZES[0] if call.name.endswith("count") else 1
    return _up_to(cx, most, "gpu.barrier", call)


def _up_to(cx: Context, most: int, op_name: str, call: Arguments) -> Linear:
    """The result of an op, of which only the range is known."""
    return within(
        cx, unknown_integer(cx, op_name, inspected(cx, call.every)), Interval(ZERO, Linear.of(most))
    )


@models(numba="cuda.syncwarp")
def _warp_barrier(cx: Context, call: Arguments) -> Item:
    masks = [integer(cx, mask) for mask in call.every]
    partial_masks = [mask for mask in masks if mask.fixed not in (_ALL_LANES, -1)]
    cx.emit(Node("nvvm.bar.warp.sync", tuple(as_value(cx, mask) for mask in partial_masks)))
    return Group(())


@models(numba="cuda.shfl_sync cuda.shfl_up_sync cuda.shfl_down_sync cuda.shfl_xor_sync")
def _shuffle(cx: Context, call: Arguments) -> Item:
    return unknown(cx, "nvvm.shfl.sync", inspected(cx, call.every), Kind.NUMBER)


@models(numba="cuda.all_sync cuda.any_sync cuda.eq_sync cuda.ballot_sync")
def _vote(cx: Context, call: Arguments) -> Item:
    return _up_to(cx, _ALL_LANES if "ballot" in call.name else 1, "nvvm.vote.sync", call)


@models(numba="cuda.match_any_sync cuda.match_all_sync")
def _match(cx: Context, call: Arguments) -> Item:
    lanes = _up_to(cx, _ALL_LANES, "nvvm.match.sync", call)
    return lanes if "any" in call.name else Group((lanes, _up_to(cx, 1, "nvvm.vote.sync", call)))


@models(numba="cuda.activemask cuda.lanemask_lt")
def _lanes(cx: Context, call: Arguments) -> Item:
    return _up_to(cx, _ALL_LANES, "nvvm.vote.sync", call)


@models(numba="cuda.threadfence cuda.threadfence_block cuda.threadfence_system")
def _fence(cx: Context, call: Arguments) -> Item:
    cx.emit(Node("nvvm.memory.barrier"))
    return Group(())


@models(numba="cuda.cg.this_grid")
def _grid_group(cx: Context, call: Arguments) -> Item:
    return unknown(cx, "python.object", (), Kind.OTHER)


@models(methods="sync")
def _grid_barrier(cx: Context, call: Arguments) -> Item | None:
    """On the GPU, nothing but a grid group has this method. A device function may be handed one."""
    if not (cx.is_on_gpu and isinstance(call.only, Opaque)):
        return None
    cx.emit(Node("polyregion.grid_barrier"))
    return Group(())
