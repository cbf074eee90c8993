"""Findings as the workflow commands that GitHub Actions shows beside the code."""

from __future__ import annotations

import os
from pathlib import Path

from polyregion.affine.text.source import printable

from ...cli.files import STDIN
from ..report import FileReport, Place


def repository_path(path: str) -> str:
    """The path from the top of the repository that holds the current folder, or else from that folder."""
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    return "stdin" if path == STDIN else Path(os.path.relpath(path, root)).as_posix()


def file_span(place: Place) -> tuple[int, int, int, int]:
    """The first line and column and the last, in the file itself. A notebook's are only known by line."""
    if place.file_line:
        return place.file_line, 1, place.file_line, 2
    is_empty = (place.end_line, place.end_column) <= (place.line, place.column)
    return place.line, place.column, place.end_line, place.column + 1 if is_empty else place.end_column


def _escaped(text: str) -> str:
    text = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return printable(text)


def _command(level: str, path: str, place: Place, title: str, message: str) -> str:
    line, column, end_line, end_column = file_span(place)
    properties = {"file": repository_path(path), "line": line, "col": column, "endLine": end_line}
    properties |= {"endColumn": end_column} if line == end_line else {}
    properties["title"] = title
    listed = (
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{level} {','.join(listed)}::{_escaped(message)}\n"


def render_annotations(report: FileReport, shows_notes: bool) -> str:
    text = "".join(_command("error", report.path, e.place, "polyregion", e.message) for e in report.errors)
    for finding in report.findings:
        if shows_notes or finding.severity != "note":
            level = finding.severity.replace("note", "notice")
            text += _command(level, report.path, finding.remark.place, finding.rule, finding.full_text())
    return text
