"""Races and divergent barriers as HTML, in the lint's words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from polyregion.affine.text.highlight import escape, listing

from ..lint.rules import RULES
from ..lint.thread_remarks import explain_hazard
from ..threads.hazards import Hazard


def hazards_html(hazards: Sequence[Hazard]) -> str:
    if not hazards:
        return "<p>No race among threads, and no divergent barrier.</p>"
    return listing(line for hazard in hazards for line in _lines(hazard))


def _lines(hazard: Hazard) -> Iterator[str]:
    remark, notes, _ = explain_hazard(hazard)
    yield f"<b>{RULES[hazard.rule].severity}: {escape(remark.message)}</b> [{hazard.rule}]"
    yield from map(escape, remark.excerpt.splitlines())
    yield from (escape(f"  {line}") for line in remark.lines)
    for note in notes if hazard.site is not hazard.node else ():
        yield escape(f"{note.path}:{note.place}: {note.message}")
        yield from map(escape, note.excerpt.splitlines())
