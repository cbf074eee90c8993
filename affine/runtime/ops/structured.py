"""The structured ops of linalg, one iteration at a time, in the order of their loops."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ...algebra.maps import AffineMap
from ...tree import Node, OperandAccess, Value, ValueMap
from ...tree.payloads import payload_of
from ...tree.structured import Formula, LoopIndex, Relayout, Softmax, Structured
from ...tree.types import INDEX, ShapedType, TensorType
from .. import geometry
from ..codegen import Env, Step, evaluator
from ..geometry import Point
from ..machine import Machine, bind, runs, values
from ..numbers import Unsupported, narrowing, scalar_type
from ..tensors import duplicate, size_of, sizes_agree
from .accesses import Toucher
from .transfers import copy_elements, fill


class _Side(NamedTuple):
    """One access in one execution of the op. `index` takes an iteration to an element."""

    access: OperandAccess
    toucher: Toucher
    index: Callable[[Point], Point]  # type: ignore[assignment]

    def leaves(self, point: Point) -> bool:
        """Whether it is out of bounds in that iteration."""
        buffer, index = self.toucher.buffer, self.index(point)
        return not geometry.contains(buffer.sizes, index) or buffer.locate(index)[1] is not None


def _indexer(map: AffineMap | None, symbols: Point) -> Callable[[Point], Point]:
    if map is None or map.is_identity:
        return lambda point: point
    names = tuple(Value("", INDEX) for _ in map.variables)
    evaluate = evaluator(ValueMap(map, names))
    return lambda point: evaluate(dict(zip(names, point + symbols, strict=True)))


def _structured(run: Callable[[Env, list[_Side], Point], None], machine: Machine, op: Structured) -> Step:
    """The step that copies the outputs which are tensors, compares the sizes, and then calls `run`."""
    tensors = [k for k in range(op.num_inputs, len(op.maps)) if isinstance(op.operands[k].type, TensorType)]

    def step(env: Env) -> None:
        copies = {k: duplicate(machine, op, op.operands[k], env) for k in tensors}
        sides = []
        for access in op.accesses:
            toucher = Toucher.of(machine, access, env)
            toucher.buffer = copies.get(access.position, toucher.buffer)
            sides.append(_Side(access, toucher, _indexer(access.indexing_map, values(env, op.symbols))))
        bind(env, op.results, list(copies.values()))
        if sizes_agree(machine, op, env):
            run(env, sides, tuple(size_of(extent, env) for extent in op.extents()))

    return step


@runs(Structured)
def _with_payload(machine: Machine, op: Structured) -> Step:
    payload = payload_of(op)
    if payload is None:
        raise Unsupported
    body, pairs = machine.region(op, payload.region), list(zip(payload.arguments, op.operands, strict=False))
    scalars = [pair for pair in pairs if not isinstance(pair[1].type, ShapedType)]
    is_fill = op.formula is not None and op.formula[:2] == Formula()[:2] and bool(scalars)

    def run(env: Env, sides: list[_Side], sizes: Point) -> None:
        env.update(dict.fromkeys(payload.arguments, 0))
        env.update({argument: env[operand] for argument, operand in scalars})
        reads = [side for side in sides if not side.access.is_write]
        writes = sides[len(reads) :]
        if all(side.toucher.is_clear for side in sides):
            if is_fill:
                return fill(machine, op, writes[0].toucher, *body(env))
            if _is_plain_copy(op):
                return copy_elements(machine, op, reads[0].toucher, writes[0].toucher)
        for point in machine.points(op, sizes, [side.leaves for side in sides]):
            env[op] = point
            for access, toucher, index in reads:
                env[payload.arguments[access.position]] = toucher.load(index(point))
            for (_, toucher, index), element in zip(writes, body(env), strict=True):
                toucher.store(index(point), element)
        return None

    return _structured(run, machine, op)


def _is_plain_copy(op: Structured) -> bool:
    if op.formula != Formula() or not all(map and map.is_identity for map in op.maps):
        return False
    return len({operand.memref_type.element for operand in op.operands}) == 1


@runs(LoopIndex)
def _index(machine: Machine, op: LoopIndex) -> Step:
    holder: Node | None = next((outer for outer in op.ancestors() if isinstance(outer, Structured)), None)
    if holder is None:
        raise Unsupported("no structured op is around it")
    return lambda env: bind(env, op.results, [env[holder][op.loop]])


@runs(Softmax)
def _softmax(machine: Machine, op: Softmax) -> Step:
    (along,), narrow = op.reductions, narrowing(scalar_type(op.outputs[0].memref_type.element))

    def run(env: Env, sides: list[_Side], sizes: Point) -> None:
        source, target = (side.toucher for side in sides)
        for start in geometry.points((*sizes[:along], min(sizes[along], 1), *sizes[along + 1 :])):
            machine.spend(sizes[along], op)
            line = [(*start[:along], k, *start[along + 1 :]) for k in range(sizes[along])]
            numbers = list(map(source.load, line))
            greatest = max(numbers)
            powers = [math.exp(number - greatest) for number in numbers]
            total = sum(powers)
            for index, power in zip(line, powers, strict=True):
                target.store(index, narrow(power / total))

    return _structured(run, machine, op)


@runs(Relayout)
def _relayout(machine: Machine, op: Relayout) -> Step:
    def run(env: Env, sides: list[_Side], sizes: Point) -> None:
        source, target = sides
        place = partial(_unpacked, op, values(env, op.tiling.tiles)) if op.packs else source.index
        for point in machine.points(op, sizes, [target.leaves]):
            machine.spend(1, op)
            index = place(point)
            is_padding = op.padding and not geometry.contains(source.toucher.buffer.sizes, index)
            element: Any = env[op.padding] if is_padding else source.toucher.load(index)
            target.toucher.store(point, element)

    return _structured(run, machine, op)


def _unpacked(op: Relayout, tiles: Point, packed: Point) -> Point:
    order, tiled, _ = op.tiling
    index = dict(zip(order, packed, strict=False))
    for k, tile, inner in zip(tiled, tiles, packed[len(order) :], strict=True):
        index[k] = index[k] * tile + inner
    return tuple(index[k] for k in range(len(order)))
