"""Failures as remarks: a message at a place, with the source and the execution that shows it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from polyregion.affine.tree import Function, Node, View

from ..bounds.checks import Check
from ..bounds.wrapping import Wrap
from .messages import culprit_span, describe_failure, header_end, iteration_text, parameter_text, subject
from .report import Place, Remark

if TYPE_CHECKING:
    from ..dependences.races import Race


def remark_at(
    op: Node, message: str, span: tuple[int, int] | None = None, lines: Sequence[str] = ()
) -> Remark:
    """With a `span`, the source is shown with carets under it."""
    excerpt = op.source.excerpt(*span) if span else ""
    return Remark(Place.of(op.source, op.start, header_end(op)), message, excerpt, list(lines))


def failure_remark(check: Check) -> Remark:
    detail = check.outcome.detail
    assert detail is not None
    dimension = detail.dimension if detail.kind == "shape" else None
    headline, lines = describe_failure(check)
    return remark_at(check.node, headline, culprit_span(check.node, detail.memref, dimension), lines)


def failure_notes(check: Check) -> list[Remark]:
    detail = check.outcome.detail
    assert detail is not None
    if detail.inner:
        remark = failure_remark(detail.inner)
        remark.message = (
            remark.message.replace(" can be ", " is ") + f", in {detail.inner.node.function.label}"
        )
        return [remark, *failure_notes(detail.inner)]
    allocation = detail.allocation
    is_through_view = allocation and (isinstance(check.node, View) or allocation.value is not detail.memref)
    if not (allocation and allocation.op and is_through_view):
        return []
    is_argument = isinstance(allocation.op, Function)
    message = f"the allocation is {'the argument ' * is_argument}{allocation.label}"
    return [remark_at(allocation.op, message, culprit_span(allocation.op))]


def wrap_remark(check: Check, wrap: Wrap) -> Remark:
    op = check.node
    when = iteration_text(op, wrap.iteration.values())
    line = f"at {when} the subscript is {wrap.subscript}, which counts from the end"
    span = culprit_span(op, check.memref_value, wrap.dimension)
    return remark_at(op, f"{subject(op)} wraps around in dimension {wrap.dimension}", span, [line])


def race_remark(race: Race) -> Remark:
    dependence, op = race.dependence, race.write
    other = dependence.sink if op is dependence.source else dependence.source
    rival = "itself" if other is op else f"the {subject(other)} at line {other.location.line}"
    verb, lines = "races" if dependence.exact else "may race", []
    if race.source_iteration:
        first = iteration_text(dependence.source, race.source_iteration)
        second = iteration_text(dependence.sink, race.sink_iteration)
        given = parameter_text(op.function, race.parameters, race.parameters)
        lines.append(
            f"with {given}, " * bool(given) + f"iterations ({first}) and ({second}) touch the same element"
        )
    return remark_at(
        op, f"{subject(op)} {verb} with {rival} in parallel loop {race.loop.iv}", culprit_span(op), lines
    )
