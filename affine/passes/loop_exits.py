"""Gives a loop results for the values that leave it. A `break` passes one for each value that is carried."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..tree import Block, Exit, Forward, Node, Value
from ..tree.emitter import Body, Emitter
from ..tree.nodes import Undefined
from ..tree.rewriting import defined_by


class Break(NamedTuple):
    """A way out of a loop, to the block `target`."""

    op: Exit
    target: Block
    arguments: Sequence[Value]


def carry_out(
    emitter: Emitter,
    loop: Node,
    body: Body,
    breaks: Sequence[Exit],
    wanted: Sequence[tuple[Value, Mapping[Exit, Value]]],
) -> None:
    """Emit `loop`, and define each of `wanted` as what it is at the `break` that is taken.

    As far as can be, the first `break` passes on just what is carried, as the test of a counted loop does.
    """
    inside = _defined_in(body)
    slots: dict[Value, Mapping[Exit, Value]] = {}
    chosen = []
    for result, given in wanted:
        first = given.get(breaks[0])
        if first in body.arguments and slots.setdefault(first, given) == given:
            chosen.append(first)
            continue
        slot = Value(result.name, result.type)
        if first is None or first in inside:
            loop.operands += (emitter.result(Undefined(), result.type),)
            slots[slot] = given
        else:
            loop.operands += (first,)
            slots[slot] = {**given, breaks[0]: slot}
        body.arguments.append(slot)
        body.yielded.append(slot)
        chosen.append(slot)
    for leave in breaks:
        leave.target = loop
        leave.operands = tuple(slots.get(value, {}).get(leave, value) for value in body.arguments)
    finals = {value: Value(value.name, value.type) for value in body.arguments}
    emitter.emit(loop).define(*finals.values())
    loop.adopt(body.region_of(loop))
    if wanted:
        emitter.emit(Forward([finals[slot] for slot in chosen], [result for result, _ in wanted]))


def _defined_in(body: Body) -> set[Value]:
    ops = (inner for op in body.flattened() for inner in (op, *op.walk()))
    return {*body.arguments, *(value for op in ops for value in defined_by(op))}
