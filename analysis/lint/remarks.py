"""Failures as remarks: a message at a place, with the source and the execution that shows it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from polyregion.affine.tree import Function, Node, View
from polyregion.affine.tree.spans import Span, header_span

from ..bounds.checks import Check
from ..bounds.slips.uses import Slip
from ..bounds.suspicions import Suspicion
from ..bounds.wrapping import Wrap
from .messages import assignments, culprit_span, describe_failure, shortened, subject, subscript_span
from .report import Execution, Place, Remark


class Explanation(NamedTuple):
    """The words of a finding. `details` are for `--verbose`."""

    remark: Remark
    notes: Sequence[Remark] = ()
    details: Sequence[Remark] = ()


def remark_at(op: Node, message: str, span: Span | None = None, lines: Sequence[str] = ()) -> Remark:
    """With a `span`, the source is shown with carets under it."""
    excerpt = op.source.excerpt(*span) if span else ""
    return Remark(Place.of(op.source, *header_span(op)), message, excerpt, list(lines), op.source.path)


def explain_unknown(check: Check) -> Explanation:
    op = check.node
    message = f"{subject(op)} is not proved to be in bounds: {check.reason}"
    lines = [f"safe if {shortened(check.safe_if)}"] if check.safe_if else []
    return Explanation(remark_at(op, message, header_span(op), lines))


def explain_failure(check: Check, is_reached: bool = False) -> Explanation:
    """This is what computes the check's witness."""
    headline, lines = describe_failure(check, is_reached)
    return Explanation(remark_at(check.node, headline, culprit_span(check), lines), _failure_notes(check))


def explain_suspect(check: Check, condition: str | None, why: Suspicion | Slip) -> Explanation:
    found = explain_failure(check)
    if isinstance(why, Slip):
        if condition:
            found.remark.lines.append(f"it stays in bounds only if {shortened(condition)}")
        found.remark.lines.append(why.why)
        return found
    needs = f"it stays in bounds only if {shortened(condition)}, which" if condition else "what it needs"
    found.remark.lines.append(f"{needs} {why}")
    return found


def explain_possible(check: Check) -> Explanation:
    found = explain_failure(check)
    found.remark.message += " for some data"
    if (detail := check.outcome.shown_detail) and detail.slip:
        found.remark.lines.append(detail.slip)
    return found


def _failure_notes(check: Check) -> list[Remark]:
    """For a call, what fails in the callee. Through a view, where the allocation is."""
    detail = check.outcome.shown_detail
    if detail is None:
        return []
    if detail.inner:
        inner = explain_failure(detail.inner, is_reached=True)
        inner.remark.message += f", in {detail.inner.node.function.label}"
        return [inner.remark, *inner.notes]
    allocation = detail.allocation
    if allocation is None or allocation.op is None:
        return []
    if allocation.value is detail.memref and not isinstance(check.node, View):
        return []
    what = allocation.label
    if isinstance(allocation.op, Function):
        what = f"the argument {what}"
    return [remark_at(allocation.op, f"the allocation is {what}", header_span(allocation.op))]


def explain_wrap(check: Check, wrap: Wrap) -> Explanation:
    op = check.node
    message = f"{subject(op)} wraps around in dimension {wrap.dimension}"
    when = assignments(wrap.iteration_labels, wrap.iteration.values())
    line = f"at {when} the subscript is {wrap.subscript}, which counts from the end"
    span = subscript_span(op, check.memref_value, wrap.dimension)
    remark = remark_at(op, message, span, [line])
    remark.execution = Execution(wrap.parameters | wrap.iteration)
    return Explanation(remark)
