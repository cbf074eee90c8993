"""The JSON frame that `check`, `regions` and `deps` share."""

from __future__ import annotations

import json
from collections.abc import Iterable

from ..report import FileReport


def render_json(reports: Iterable[FileReport]) -> str:
    files = [
        {
            "path": report.path,
            "errors": [error.to_json() for error in report.errors],
            "findings": [finding.to_json() for finding in report.findings],
            "unchecked": [entry.to_json() for entry in report.unchecked],
            "functions": report.functions,
        }
        for report in reports
    ]
    return json.dumps({"version": 1, "files": files}) + "\n"
