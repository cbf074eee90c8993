"""What was not looked at, as entries of a report."""

from __future__ import annotations

from collections.abc import Iterable

from polyregion.affine.tree.spans import Span, header_span

from ..model.unchecked import Unchecked
from .messages import identity_text
from .report import Place, Remark, UncheckedEntry
from .rules import UNCHECKED
from .suppression import Suppressions


def unchecked_entries(found: Iterable[Unchecked], suppressions: Suppressions) -> list[UncheckedEntry]:
    """In source order, without those that a comment hides."""
    ordered = sorted(found, key=lambda each: each.start)
    return [_entry(each) for each in ordered if not _is_hidden(each, suppressions)]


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
