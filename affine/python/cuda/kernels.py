"""How a kernel and its device functions get what a launch gives.

A device function has no launch of its own, so each id or size that it uses is a further argument.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from math import inf
from typing import TypeVar, cast

from ...tree import Function, GridQuery, Value
from ...tree.grids import AXES, launch_sizes
from ...tree.types import INDEX
from ..translation.context import Context, Implicit
from ..translation.values import Item, Linear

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


def further_integer(
    cx: Context, name: str, limits: tuple[int, float], supply: Callable[[Context], Item] | None
) -> Linear:
    """A new argument, whose least and greatest values are `limits`."""
    value = Value(name, INDEX)
    cx.implicit.append(Implicit(value, supply, limits))
    return Linear.of(value)


def query(cx: Context, triple: str, axis: str) -> Linear:
    """An id or a size, such as `threadIdx.x`."""
    name = f"{triple}.{axis}"

    def make() -> Linear:
        op = GridQuery(QUERIES[triple])
        is_of_a_block = triple in ("threadIdx", "blockDim")
        most = MAX_BLOCK_SIZES[AXES.index(axis)] if is_of_a_block else inf
        if not cx.is_launched:
            limits = (1, most) if op.is_size else (0, most - 1)
            return further_integer(cx, name, limits, partial(query, triple=triple, axis=axis))
        op.attributes = {"dimension": axis, **({"upper_bound": most} if is_of_a_block else {})}
        return Linear.of(cx.result(op, INDEX, name))

    return provided(cx, name, make)
