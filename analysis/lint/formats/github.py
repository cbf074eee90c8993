"""Findings as the workflow commands that GitHub Actions shows beside the code."""

from __future__ import annotations

from collections.abc import Iterable

from polyregion.affine.text.source import printable

from ..report import FileReport, Finding, Place
from ..rules import Severity
from .positions import file_span, repository_path

_LEVELS = {Severity.NOTE: "notice", Severity.WARNING: "warning", Severity.ERROR: "error"}


def _escaped(text: str) -> str:
    text = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return printable(text)


def _command(level: str, path: str, place: Place, title: str, message: str) -> str:
    line, column, end_line, end_column = file_span(place)
    properties = {"file": repository_path(path), "line": line, "col": column, "endLine": end_line}
    if line == end_line:
        properties["endColumn"] = end_column
    properties["title"] = title
    listed = (
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{level} {','.join(listed)}::{_escaped(message)}\n"


def render_annotations(report: FileReport, shown: Iterable[Finding]) -> str:
    text = "".join(_command("error", report.path, e.place, "polyregion", e.message) for e in report.errors)
    for finding in shown:
        level = _LEVELS[finding.severity]
        text += _command(level, report.path, finding.remark.place, finding.rule, finding.full_text())
    return text
