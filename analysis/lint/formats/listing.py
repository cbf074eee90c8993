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
    remarks: list[Remark] = [*report.errors]
    for finding in (*report.findings, *report.unchecked):
        remarks += [finding.remark, *(note for note in finding.notes if not finding.other_file(note))]
    if not remarks:
        return {}
    num_lines = source.text.rstrip("\n").count("\n") + 1
    if num_lines <= _WHOLE_LINES or remarks[0].place.cell:
        numbers = {line_key(_place(source, number)): number for number in range(1, num_lines + 1)}
    else:
        near = (range(r.place.line - _LINES_BEFORE, r.place.line + _LINES_AFTER + 1) for r in remarks)
        numbers = {(0, number): number for lines in near for number in lines if 1 <= number <= num_lines}
    return {key: highlight_line(source, number, _MAX_WIDTH) for key, number in numbers.items()}


def _place(source: Source, line: int) -> Place:
    start = source.offset(line)
    return Place.of(source, start, start)
