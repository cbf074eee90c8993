"""Vector ops that touch no memory. The reader keeps them as text, so their attributes are found in it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...tree import Node, Value
from ...tree.scalars import Extract
from ...tree.values import values_among
from ..arithmetic import combiner, neutral
from ..codegen import Env, Step
from ..descriptor import Array
from ..geometry import Point, contains, points
from ..machine import Machine, bind, computing, runs, values
from ..numbers import VSCALE, Unsupported, scalar_type, spread, vector_shape
from .accesses import mask_of, results_of


def written(op: Node) -> str:
    """The text of an unknown op after its name, with a bare `%` for each value."""
    return "".join(part if isinstance(part, str) else "%" for part in op.syntax[1:])


def _bracketed(op: Node, *attributes: str) -> list[int | None]:
    """The integers in an op's square brackets or in one of `attributes`. None stands for a value."""
    for name in attributes:
        if name in op.attributes:
            return [None if item == -(2**63) else item for item in op.attributes[name]]
    found = re.match(r"[^:\[]*\[([^\]]*)\]", written(op))
    items = [item.partition(":")[0].strip() for item in found[1].split(",")] if found else []
    return [None if item == "%" else int(item) for item in items if item]


@runs("vector.broadcast", "vector.splat", "std.splat")
def _broadcast(machine: Machine, op: Node) -> Step:
    shape = vector_shape(op.results[0].type)
    return computing(op, lambda value: spread(value, shape))


@runs("vector.shape_cast")
def _shape_cast(machine: Machine, op: Node) -> Step:
    shape = vector_shape(op.results[0].type)
    return computing(op, lambda vector: np.reshape(vector, shape))


@runs("vector.transpose")
def _transpose(machine: Machine, op: Node) -> Step:
    order: Any = _bracketed(op, "permutation", "transp")
    return computing(op, lambda vector: np.transpose(vector, order))


@runs("vector.vscale")
def _vscale(machine: Machine, op: Node) -> Step:
    return computing(op, lambda: VSCALE)


@runs("vector.step")
def _step(machine: Machine, op: Node) -> Step:
    (count,) = vector_shape(op.results[0].type)
    return computing(op, lambda: np.arange(count).astype(object))


@runs("vector.create_mask", "vector.constant_mask")
def _mask(machine: Machine, op: Node) -> Step:
    shape, constant = vector_shape(op.results[0].type), _bracketed(op, "mask_dim_sizes")

    def mask(*counts: Any) -> Array:
        lanes = spread(0, shape or (1,))
        lanes[tuple(slice(max(count, 0)) for count in counts)] = 1
        return lanes.reshape(shape)

    return computing(op, mask if op.name == "vector.create_mask" else lambda: mask(*constant))


@runs("vector.mask")
def _masked(machine: Machine, op: Node) -> Step:
    """The op in its region looks the mask up. Its yield may be left out."""
    (region,), (mask, *passed) = op.regions, op.operands
    body, ops = machine.region(op, region), region.entry.ops

    def step(env: Env) -> None:
        results = list(body(env)) or [env[result] for inner in ops[-1:] for result in results_of(inner)]
        if passed:
            results[0] = np.where(env[mask].astype(bool), results[0], env[passed[0]])
        bind(env, op.results, results)

    return step


@runs("vector.reduction", "vector.multi_reduction")
def _reduction(machine: Machine, op: Node) -> Step:
    kind = re.search(r'[<"](\w+)[>"]|^(\w+)$', str(op.attributes.get("kind", written(op))))
    if kind is None:
        raise Unsupported("its operator is missing")
    (vector, *start), (result,) = op.operands, results_of(op)
    type, shape = scalar_type(vector.type), vector_shape(vector.type)
    combine = combiner(kind[1] or kind[2], type)
    axes = [0] if op.name == "vector.reduction" else _bracketed(op, "reduction_dims")
    kept = [k for k in range(len(shape)) if k not in axes]

    def step(env: Env) -> None:
        mask, totals = (
            mask_of(op, env),
            spread(env[start[0]] if start else None, tuple(shape[k] for k in kept)),
        )
        machine.spend(env[vector].size, op)
        for lane in points(shape):
            if mask is None or mask[lane]:
                place, element = tuple(lane[k] for k in kept), env[vector][lane]
                totals[place] = element if totals[place] is None else combine(totals[place], element)
        total = totals if kept else totals[()]
        env[result] = neutral(kind[1] or kind[2], type) if total is None else total

    return step


@runs("vector.extract", "vector.insert", "vector.extractelement", "vector.insertelement")
def _lane(machine: Machine, op: Node) -> Step:
    inserts = op.name.startswith("vector.insert")
    # An insertion's first operand is the value to insert.
    vector, *dynamic = op.operands[1:] if inserts else op.operands
    static: Sequence[int | None]
    if isinstance(op, Extract):
        dynamic = list(values_among(op.position))
        static = [item if isinstance(item, int) else None for item in op.position]
    elif op.name.endswith("element"):
        static = [None] * len(dynamic)
    else:
        static = _bracketed(op, "static_position", "position")
    position: list[int | Value] = [dynamic.pop(0) if item is None else item for item in static]

    def step(env: Env) -> None:
        lanes, index = np.array(env[vector], object), values(env, position)
        shape: Point = lanes.shape[: len(index)]
        if not contains(shape, index):
            machine.fault("invalid", f"{vector} has no such lane", op, env, outside=(index, shape))
            index = (0,) * len(index)
        if inserts:
            lanes[index] = env[op.operands[0]]
        env[op.results[0]] = lanes if inserts else lanes[index]

    return step
