"""Races in words."""

from __future__ import annotations

from collections.abc import Sequence

from polyregion.affine.tree import LoopOp, Node, Unreduced
from polyregion.affine.tree.spans import header_span
from polyregion.affine.tree.types import MemRefType

from ..bounds.condition_text import ConditionText
from ..dependences.collisions import Example, example, needed_arguments
from ..dependences.races import Harm, Race, surely_races
from ..model.model import Model
from ..model.wording import describe
from ..presburger import sets
from ..presburger.covers import size
from .messages import assignments, parameter_text, subject
from .remarks import Explanation, remark_at
from .report import Execution

#: A longer condition with products says less than the example does.
_MAX_COMPARISONS = 3
_MAY_BE_SERIAL = "the source does not show whether the loop runs in threads"


def explain_unreduced(loop: LoopOp, marker: Unreduced) -> Explanation:
    value = marker.results[0]
    verb = "races" if surely_races(loop, marker) else "may race"
    message = f"assignment to {value} {verb} in parallel loop {loop.dimensions[0].iv}"
    lines = [f"the loop carries {value} but does not only reduce it, so each thread has a copy of its own"]
    if isinstance(value.type, MemRefType) and value.type.shape:
        lines.append(f"an array is reduced only in place, as by `{value} += ...`")
    if not marker.is_sure_to_be_read:
        lines.append("that does no harm if every iteration that reads it has assigned it first")
    if loop.may_be_serial:
        lines.append(_MAY_BE_SERIAL)
    return Explanation(remark_at(marker, message, header_span(marker), lines))


def explain_race(model: Model, race: Race) -> Explanation:
    op, other, collision = race.write, race.rival, race.collision
    rival = (
        "itself"
        if other is op
        else f"the {subject(other).removeprefix('the ')} at line {other.location.line}"
    )
    verb = "races" if race.harm is Harm.CERTAIN else "may race"
    message = f"{subject(op)} {verb} with {rival} in parallel loop {collision.loop.iv}"
    lines = []
    if race.harm is Harm.BENIGN:
        message += ", but only to store the same value"
    elif collision.conflict.exact:
        message += _condition_text(model, race)
    found = example(model, collision) if collision.conflict.exact else None
    if found:
        lines.append(_example_text(model, race, found))
    if race.barrier:
        lines.append(f"{describe(race.barrier)} may be a barrier or a lock that orders them")
    if collision.loop.op.may_be_serial:
        lines.append(_MAY_BE_SERIAL)
    if len(race.covers) > 1:
        lines.append(f"this stands for all {len(race.covers)} ops in the loop whose elements are not known")
    remark = remark_at(op, message, header_span(op), lines)
    if found:
        remark.execution = Execution(_execution_of_write(race, found))
    return Explanation(remark)


def _condition_text(model: Model, race: Race) -> str:
    try:
        with sets.budget(5):
            cases = needed_arguments(model, race.alike)
            if race.collision.whole and size(cases) > _MAX_COMPARISONS:
                return ""
            return f", only if {ConditionText(model).any_of(cases, is_compact=True)}" if cases else ""
    except sets.TooHard:
        return ""


def _example_text(model: Model, race: Race, found: Example) -> str:
    first = _iteration_text(race.collision.source.node, found.source_iteration)
    second = _iteration_text(race.collision.sink.node, found.sink_iteration)
    line = f"iterations ({first}) and ({second}) touch the same element"
    if given := parameter_text(model.function, found.parameters, found.parameters):
        line = f"with {given}, {line}"
    return line


def _execution_of_write(race: Race, found: Example) -> dict[str, int]:
    write, steps = race.collision.sink, found.sink_iteration
    if race.write is race.collision.source.node:
        write, steps = race.collision.source, found.source_iteration
    # The loops inside a linalg op come last, and the example has none of them.
    names = (level.name for level in write.scope.written_inductions)
    return found.parameters | dict(zip(names, steps, strict=False))


def _iteration_text(op: Node, values: Sequence[int]) -> str:
    return assignments((loop.iv for loop in op.loops), values)
