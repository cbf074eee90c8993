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
    remark = explain_hazard(hazard).remark
    yield f"<b>{RULES[hazard.rule].severity}: {escape(remark.message)}</b> [{hazard.rule}]"
    yield from map(escape, remark.excerpt.splitlines())
    yield from (escape(f"  {line}") for line in remark.lines)
