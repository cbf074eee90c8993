"""Vector ops that touch no memory. The reader keeps them as text, so their attributes are found in it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...tree import Node, Value
from ..arithmetic import combiner
from ..codegen import Env, Step
from ..descriptor import Array
from ..geometry import Point, contains
from ..machine import Machine, computing, runs, values
from ..numbers import VSCALE, Unsupported, scalar_type, spread, vector_shape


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


@runs("vector.reduction")
def _reduction(machine: Machine, op: Node) -> Step:
    kind = re.search(r'[<"](\w+)[>"]|^(\w+)$', str(op.attributes.get("kind", written(op))))
    if kind is None:
        raise Unsupported("its operator is missing")
    combine = combiner(kind[1] or kind[2], scalar_type(op.operands[0].type))
    return computing(op, lambda vector, *start: reduce(combine, vector.flat, *start))


@runs("vector.extract", "vector.insert", "vector.extractelement", "vector.insertelement")
def _lane(machine: Machine, op: Node) -> Step:
    inserts = op.name.startswith("vector.insert")
    # An insertion's first operand is the value to insert.
    vector, *dynamic = op.operands[1:] if inserts else op.operands
    static: Sequence[int | None]
    if op.name.endswith("element"):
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
