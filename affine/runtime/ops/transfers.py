"""Ops that move many elements: `memref.copy`, fills, and DMAs, which finish at once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...tree import Access, Node, Transfer
from .. import geometry
from ..buffers import Buffer
from ..codegen import Env, Step, evaluator
from ..descriptor import copy
from ..geometry import Point
from ..machine import Machine, runs
from ..tensors import ELEMENTS_PER_STEP
from .accesses import Toucher, shifted


def copy_elements(machine: Machine, op: Node, source: Toucher, target: Toucher) -> None:
    """Copy between two buffers of one shape."""
    sizes, sides = source.buffer.sizes, (source.buffer, target.buffer)
    if source.is_clear and target.is_clear:
        if all(side.allocation.is_blank for side in sides):
            return
        first, second = (side.descriptor() for side in sides)
        if first and second:
            machine.spend(geometry.count(sizes) // ELEMENTS_PER_STEP, op)
            copy(first, second)
            return
    machine.spend(2 * geometry.count(sizes), op)
    loaded = [source.load(index) for index in geometry.points(sizes)]
    for index, value in zip(geometry.points(sizes), loaded, strict=True):
        target.store(index, value)


def fill(machine: Machine, op: Node, target: Toucher, value: Any) -> None:
    buffer = target.buffer
    count = geometry.count(buffer.sizes)
    if count and target.is_clear:
        if buffer.allocation.is_blank and np.all(value == 0):
            return
        if cells := buffer.descriptor():
            machine.spend(count // ELEMENTS_PER_STEP, op)
            target.store((0,) * len(buffer.sizes), value)
            cells.to_array()[...] = cells.storage[cells.offset]
            return
    machine.spend(count, op)
    for index in geometry.points(buffer.sizes):
        target.store(index, value)


@runs(Transfer)
def _transfer(machine: Machine, op: Transfer) -> Step:
    return _copy(machine, op) if op.is_copy else _dma(machine, op)


def _copy(machine: Machine, op: Transfer) -> Step:
    def step(env: Env) -> None:
        source, target = (Toucher.of(machine, access, env) for access in op.accesses)
        shapes = source.buffer.sizes, target.buffer.sizes
        env.update(dict.fromkeys(op.results))
        if shapes[0] == shapes[1]:
            copy_elements(machine, op, source, target)
            return
        sides = [f"{side.memref}, of shape {list(side.buffer.sizes)}" for side in (source, target)]
        message = f"copy from {sides[0]}, to {sides[1]}"
        machine.fault("out-of-bounds", message, op, env, *_first_unmatched(source, target))

    return step


def _first_unmatched(source: Toucher, target: Toucher) -> tuple[Any, tuple[Point | None, Point | None]]:
    """The side that lacks an element of the other, the first such element, and that side's shape."""
    for large, small in ((source, target), (target, source)):
        lengths, limits = large.buffer.sizes, small.buffer.sizes
        rank = len(lengths)
        if rank == len(limits) and geometry.count(lengths):
            index = geometry.first_outside_box((0,) * rank, (1,) * rank, lengths, limits)
            if index is not None:
                return small.memref, (index, limits)
    return target.memref, (None, target.buffer.sizes)


def _burst(machine: Machine, access: Access, start: Point, env: Env) -> Iterator[Point]:
    burst, buffer = access.burst, env[access.memref]
    assert burst is not None and isinstance(buffer, Buffer)
    count = max(env[burst.length], 0)
    stride, run = (env[burst.stride], env[burst.per_stride]) if burst.stride else (0, count)
    if count and run <= 0:
        machine.fault("invalid", f"{access.name} moves {run} elements per stride", access.op, env)
        stride, run = 0, count
    if count > 1 and not buffer.sizes:
        message = f"{access.name} moves {count} elements, but {access.memref} has one"
        machine.fault("out-of-bounds", message, access.op, env, access.memref, ((), ()))
    for k in range(count):
        machine.spend(1, access.op)
        yield shifted(start, k // run * stride + k % run, buffer.sizes)


def _dma(machine: Machine, op: Transfer) -> Step:
    subscripts = [evaluator(access.indices) for access in op.accesses if access.indices]

    def step(env: Env) -> None:
        *sides, tag = (Toucher.of(machine, access, env) for access in op.accesses)
        starts = [start(env) for start in subscripts]
        if sides:
            loaded = [sides[0].load(index) for index in _burst(machine, op.accesses[0], starts[0], env)]
            for index, value in zip(_burst(machine, op.accesses[1], starts[1], env), loaded, strict=True):
                sides[1].store(index, value)
        tag.touch(starts[-1])

    return step
