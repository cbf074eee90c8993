"""Gives a GPU kernel loops over its blocks and threads, whose sizes are parameters or those of a launch."""

from __future__ import annotations

from collections.abc import Sequence

from ..tree import Block, Forward, Function, Global, Grid, Index, Node, Region, Value
from ..tree.control import Launch
from ..tree.coverage import launched_kernel
from ..tree.emitter import Emitter, locate
from ..tree.functions import KernelCall
from ..tree.grids import AXES, grid_ranges, id_name, resolve_queries
from ..tree.rewriting import clone, replace_op, replace_uses
from ..tree.types import INDEX
from ..tree.values import values_among
from .linear import constant_of


def has_open_sizes(function: Function) -> bool:
    return any(isinstance(size, Value) for size in function.launch_sizes)


def add_grids(kernel: Function, sizes: Sequence[Index | None]) -> None:
    """Add a loop for each of the six `sizes` that is a value. The reader has made those for constants."""
    if not values_among(sizes):
        return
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
        holder = _nest_in(holder, Grid(name, grid_ranges([*ivs.values()], [*ranges.values()])))
    resolve_queries(kernel, ids, sizes)


def _nest_in(holder: Node, grid: Grid) -> Grid:
    """Make the body of `holder` that of `grid`, and `grid` all that is in `holder`."""
    (body,) = holder.regions
    outer = Block(body.entry.arguments, [locate(grid, holder)])
    body.entry.arguments = [loop.iv for loop in grid.dimensions]
    grid.adopt(body)
    holder.adopt(Region([outer], body.start, body.end))
    return grid


def constant_arguments(op: KernelCall) -> tuple[tuple[int, int], ...]:
    """The position and value of each integer constant that it passes."""
    numbers = enumerate(map(constant_of, op.arguments))
    return tuple((position, number) for position, number in numbers if number is not None)


def fix_arguments(constants: Sequence[tuple[int, int]], kernel: Function) -> None:
    """Use constants in place of some arguments, which stay."""
    emitter, fixed = Emitter(kernel), {}
    for position, number in constants:
        argument = kernel.arguments[position]
        fixed[argument] = emitter.constant(number, argument.type or INDEX, argument.name)
    replace_uses(kernel, fixed)
    holder: Node = kernel
    while (ops := holder.regions[0].entry.ops) and type(ops[-1]) is Grid:
        holder = ops[-1]
    ops[:0] = emitter.take()
    holder.adopt(*holder.regions)


def inline_launches(function: Function) -> None:
    """Put a `Launch` of a copy of its kernel in place of each `KernelCall`, as before outlining."""
    for op in list(function.walk()):
        if isinstance(op, KernelCall) and (kernel := launched_kernel(op)):
            replace_op(op, [_inlined(op, kernel)])


def _inlined(op: KernelCall, kernel: Function) -> Launch:
    copy = clone(kernel, {inner: inner for inner in kernel.walk() if isinstance(inner, Function | Global)})
    add_grids(copy, op.sizes)
    launch = locate(Launch(op.name, []), op)
    launch.adopt(Region([Block((), [locate(Forward(op.arguments, copy.arguments), op), *copy.body.ops])]))
    launch.define(*op.results)
    return launch
