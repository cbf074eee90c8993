"""Which lines of a source the HTML report shows: all of a short one, or else those near its remarks."""

from __future__ import annotations

from polyregion.affine.text.highlight import highlight_line
from polyregion.affine.text.source import Source

from ..report import FileReport, Place, Remark

_WHOLE_LINES = 300
_LINES_BEFORE, _LINES_AFTER = 8, 4
_MAX_WIDTH = 400


def line_key(place: Place) -> tuple[int, int]:
    return place.cell or 0, place.line


def listing(source: Source, report: FileReport) -> dict[tuple[int, int], str]:
    """A file of which there is nothing to say is not shown."""
    places = _places(report)
    if not places:
        return {}
    lines = range(1, source.text.rstrip("\n").count("\n") + 2)
    if len(lines) <= _WHOLE_LINES or places[0].cell:
        numbers = {line_key(_place(source, number)): number for number in lines}
    else:
        numbers = {(0, number): number for number in _near(places) if number in lines}
    return {key: highlight_line(source, number, _MAX_WIDTH) for key, number in numbers.items()}


def shown_lines(report: FileReport) -> list[tuple[tuple[int, int], str]]:
    """In order. A process may have listed lines for a comment that another has since found a use for."""
    lines, near = sorted(report.listing.items()), _near(_places(report))
    cell, last = lines[-1][0]
    if cell or last == len(lines) <= _WHOLE_LINES:
        return lines
    return [(key, code) for key, code in lines if key[1] in near]


def _places(report: FileReport) -> list[Place]:
    remarks: list[Remark] = [*report.errors]
    for finding in (*report.findings, *report.unchecked):
        remarks += [finding.remark, *(note for note in finding.notes if not finding.other_file(note))]
    return [remark.place for remark in remarks]


def _near(places: list[Place]) -> set[int]:
    return {place.line + step for place in places for step in range(-_LINES_BEFORE, _LINES_AFTER + 1)}


def _place(source: Source, line: int) -> Place:
    start = source.offset(line)
    return Place.of(source, start, start)
