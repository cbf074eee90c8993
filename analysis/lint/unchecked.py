"""What was not looked at, as entries of a report."""

from __future__ import annotations

from collections.abc import Iterable

from polyregion.affine.tree.spans import Span, header_span

from ..model.unchecked import Unchecked
from .messages import identity_text
from .report import FileReport, Place, Remark, UncheckedEntry
from .rules import UNCHECKED
from .suppression import Suppressions


def list_unchecked(report: FileReport, found: Iterable[Unchecked], suppressions: Suppressions) -> None:
    """Enter them in source order. Those that a comment hides are counted instead."""
    for each in sorted(found, key=lambda each: each.start):
        if _is_hidden(each, suppressions):
            report.counts["ignored"] += 1
            report.ignored_entries.add((each.start, each.kind.value))
        else:
            report.unchecked.append(_entry(each))


def _is_hidden(unchecked: Unchecked, suppressions: Suppressions) -> bool:
    if unchecked.node:
        return suppressions.hides(UNCHECKED.name, unchecked.node)
    return suppressions.hides_line(UNCHECKED.name, unchecked.location.line)


def _entry(unchecked: Unchecked) -> UncheckedEntry:
    span, source = _span(unchecked), unchecked.source
    return UncheckedEntry(
        UNCHECKED.name,
        Remark(Place.of(source, *span), unchecked.message),
        unchecked.function,
        identity_text(source, span),
        kind=unchecked.kind.value,
        is_slip=bool(unchecked.node and unchecked.node.near_miss),
    )


def _span(unchecked: Unchecked) -> Span:
    if unchecked.node:
        return header_span(unchecked.node)
    return unchecked.start, unchecked.end
