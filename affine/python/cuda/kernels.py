"""How a kernel and its device functions get what a launch gives.

A device function has no launch of its own, so each id or size that it uses is a further argument.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import TypeVar, cast

from ...tree import Function, GridQuery, Node, Value
from ...tree.grids import launch_sizes
from ...tree.types import INDEX
from ..translation.context import Context, Implicit
from ..translation.integers import as_value, compare
from ..translation.values import Flag, Item, Linear

T = TypeVar("T", bound=Item)

#: The op for each of CUDA's triples.
QUERIES = {
    "threadIdx": "gpu.thread_id",
    "blockIdx": "gpu.block_id",
    "blockDim": "gpu.block_dim",
    "gridDim": "gpu.grid_dim",
}
MAX_BLOCK_SIZES = (1024, 1024, 64)
WARP_SIZE = 32


def declare_kernel(kernel: Function) -> None:
    """Give a finished function the sizes that it asks for, as further parameters."""
    kernel.launch_sizes = launch_sizes(kernel)
    kernel.max_block_sizes = MAX_BLOCK_SIZES


def provided(cx: Context, key: Hashable, make: Callable[[], T]) -> T:
    """What `key` stands for in this function. It is made at the top, when it is first asked for."""
    if key not in cx.provided:
        with cx.inside(cx.entry):
            cx.provided[key] = make()
    return cast(T, cx.provided[key])


def further_integer(cx: Context, name: str, least: int, supply: Callable[[Context], Item] | None) -> Linear:
    """A new argument, which is at least `least`."""
    value = Value(name, INDEX)
    cx.implicit.append(Implicit(value, supply))
    vouch_for(cx, compare(cx, "sge", Linear.of(value), Linear.of(least)))
    return Linear.of(value)


def vouch_for(cx: Context, test: Flag) -> None:
    """State what always holds of a further argument. No `try` around the present statement is involved."""
    cx.emit(Node("cf.assert", (as_value(cx, test),)))


def query(cx: Context, triple: str, axis: str) -> Linear:
    """An id or a size, such as `threadIdx.x`."""
    name = f"{triple}.{axis}"

    def make() -> Linear:
        op = GridQuery(QUERIES[triple])
        if not cx.is_launched:
            return further_integer(cx, name, 1 if op.is_size else 0, partial(query, triple=triple, axis=axis))
        op.attributes = {"dimension": axis}
        return Linear.of(cx.result(op, INDEX, name))

    return provided(cx, name, make)
