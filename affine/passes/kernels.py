"""Gives a GPU kernel loops over its blocks and threads, whose sizes are parameters or those of a launch."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from ..tree import Block, Function, Grid, GridQuery, Index, Node, Region, Value
from ..tree.emitter import Emitter, locate
from ..tree.functions import KernelCall
from ..tree.grids import AXES, asked_by, grid_ranges, id_name, resolve_queries
from ..tree.rewriting import holders, replace_uses
from ..tree.types import INDEX
from ..tree.values import values_among
from .linear import constant_of, definition, is_wide


def has_open_sizes(function: Function) -> bool:
    """Whether it is a kernel with a size that is a parameter, and that no loop runs up to yet."""
    sizes = values_among(function.launch_sizes)
    return bool(sizes) and not any(sizes[0] in op.operands for op in holders(function) if type(op) is Grid)


def add_open_grids(function: Function) -> None:
    """A copy with gathered threads has its own already."""
    if has_open_sizes(function):
        add_grids(function, function.launch_sizes)


def add_grids(kernel: Function, sizes: Sequence[Index | None]) -> None:
    """Add a loop for each of the six `sizes` that is a value. The reader has made those for constants."""
    if not values_among(sizes):
        return
    outside = list(takewhile(_is_constant_of_the_module, kernel.body.ops))
    del kernel.body.ops[: len(outside)]
    ids: list[Index | None] = []
    holder: Node = kernel
    for start, name in ((0, "gpu.blocks"), (len(AXES), "gpu.threads")):
        positions = range(start, start + len(AXES))
        last = holder.regions[0].entry.ops[-1:]
        if last and type(last[0]) is Grid and last[0].name == name:
            holder = last[0]
        if isinstance(holder, Grid) and holder.name == name and holder.dimensions:
            ids += [loop.iv for loop in holder.dimensions]
            continue
        ranges = {k: size for k in positions if (size := sizes[k]) is not None}
        ivs = {k: Value(id_name(kernel, k), INDEX) for k in ranges}
        ids += map(ivs.get, positions)
        grid = Grid(name, grid_ranges([*ivs.values()], [*ranges.values()]))
        grid.axes = tuple(k - start for k in ranges)
        holder = _nest_in(holder, grid)
    resolve_queries(kernel, ids, sizes)
    kernel.body.ops[:0] = outside


def _is_constant_of_the_module(op: Node) -> bool:
    """Its value is not known, but all threads see the same."""
    return op.name == "python.global" and not op.operands


def _nest_in(holder: Node, grid: Grid) -> Grid:
    """Make the body of `holder` that of `grid`, and `grid` all that is in `holder`."""
    (body,) = holder.regions
    outer = Block(body.entry.arguments, [locate(grid, holder)])
    body.entry.arguments = [loop.iv for loop in grid.dimensions]
    grid.adopt(body)
    holder.adopt(Region([outer], body.start, body.end))
    return grid


class Constants(NamedTuple):
    """The position and value of each integer constant that a launch passes."""

    arguments: tuple[tuple[int, int], ...]
    #: Only those that are parameters of the kernel.
    sizes: tuple[tuple[int, int], ...]


def constants_of(op: KernelCall, kernel: Function) -> Constants:
    is_open = {position for position, size in enumerate(kernel.launch_sizes) if isinstance(size, Value)}
    sizes = tuple(
        (position, number) for position, number in _constants_among(op.sizes) if position in is_open
    )
    return Constants(_constants_among(op.arguments), sizes)


def _constants_among(values: Sequence[Value]) -> tuple[tuple[int, int], ...]:
    numbers = enumerate(map(_folded, values))
    return tuple((position, number) for position, number in numbers if number is not None)


def _folded(value: Value) -> int | None:
    """Mapping a loop to a grid leaves its extent as a difference of two constants."""
    form = definition(value) if is_wide(value) else None
    if form and not form.weights and 0 <= form.constant < 2**31:
        return form.constant
    return constant_of(value)


def _size_queries(kernel: Function) -> dict[Value, int]:
    """The result of each, with the position of the size that it asks for."""
    queries = (op for op in kernel.walk() if isinstance(op, GridQuery) and op.is_size and not op.resolved)
    return {op.results[0]: position for op in queries for _, position in asked_by(op)}


def fix_arguments(constants: Constants, kernel: Function) -> None:
    """Use constants in place of some arguments and sizes, which stay."""
    numbers = {kernel.arguments[position]: number for position, number in constants.arguments}
    kernel.given_sizes = sizes = dict(constants.sizes)
    numbers |= {
        value: sizes[position] for value, position in _size_queries(kernel).items() if position in sizes
    }
    emitter = Emitter(kernel)
    fixed = {
        value: emitter.constant(number, value.type or INDEX, value.name) for value, number in numbers.items()
    }
    replace_uses(kernel, fixed)
    holder: Node = kernel
    while (ops := holder.regions[0].entry.ops) and type(ops[-1]) is Grid:
        holder = ops[-1]
    ops[:0] = emitter.take()
    holder.adopt(*holder.regions)
