"""Findings as SARIF 2.1.0, with all that GitHub's code scanning requires."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..report import FileReport, Finding, Place, Remark
from ..rules import SEVERITIES, TOPICS, Rule
from .line_hashes import line_hashes
from .positions import file_span, repository_path
from .text import unchecked_lines

MAX_RESULTS = 25_000


def _message(text: str) -> dict[str, str]:
    """In SARIF, braces mark placeholders and `[text](target)` is a link, so users' text must form neither."""
    text = text.replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = re.sub(r"([\\\[\]])", r"\\\1", text)
    return {"text": text}


def _location(path: str, place: Place) -> dict[str, Any]:
    region = dict(zip(("startLine", "startColumn", "endLine", "endColumn"), file_span(place), strict=True))
    return {"physicalLocation": {"artifactLocation": {"uri": quote(os.fsencode(path))}, "region": region}}


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.meaning},
        "help": {"text": rule.remedy},
        "defaultConfiguration": {"level": rule.severity},
    }


def _related(number: int, path: str, finding: Finding, note: Remark) -> dict[str, Any]:
    if other := finding.other_file(note):
        path = repository_path(other)
    return {"id": number, **_location(path, note.place), "message": _message(note.message)}


def _line_hashes(path: str, findings: Sequence[Finding]) -> dict[int, str]:
    """There are none for a stream, which cannot be read again."""
    if not (findings and os.path.isfile(path)):
        return {}
    return line_hashes(Path(path).read_bytes(), {file_span(finding.remark.place)[0] for finding in findings})


def _fingerprints(path: str, finding: Finding, hashes: dict[int, str], seen: Counter[str]) -> dict[str, str]:
    """GitHub reads the first. The second also survives changes to the lines that follow."""
    identity = json.dumps([path, finding.function, finding.rule, finding.identity])
    digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
    seen[digest] += 1
    own = f"{digest}:{seen[digest]}"
    line = file_span(finding.remark.place)[0]
    return {"primaryLocationLineHash": hashes.get(line, own), "polyregion/v1": own}


def _result(path: str, finding: Finding, fingerprints: dict[str, str]) -> dict[str, Any]:
    related = [_related(k, path, finding, note) for k, note in enumerate(finding.notes, 1)]
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(TOPICS).index(finding.rule),
        "level": finding.severity,
        "message": _message(finding.full_text()),
        "locations": [_location(path, finding.remark.place)],
        "relatedLocations": related,
        "partialFingerprints": fingerprints,
    }


def render_sarif(reports: Sequence[FileReport], shows_notes: bool, strict: bool, version: str) -> str:
    results, notices, seen = [], [], Counter[str]()
    for report in reports:
        path = repository_path(report.path)
        shown = report.shown(shows_notes, strict)
        hashes = _line_hashes(report.path, shown)
        results += [_result(path, finding, _fingerprints(path, finding, hashes, seen)) for finding in shown]
        notices += [
            {
                "level": "error",
                "message": _message(error.message),
                "locations": [_location(path, error.place)],
            }
            for error in report.errors
        ]
    is_successful = not notices
    if is_successful:
        totals = sum((report.totals() for report in reports), Counter[str]())
        notices += [{"level": "warning", "message": _message(line)} for line in unchecked_lines(totals)]
    if len(results) > MAX_RESULTS:
        dropped = (
            f"{len(results) - MAX_RESULTS} of the least severe results are left out, to fit GitHub's limit"
        )
        notices.append({"level": "warning", "message": _message(dropped)})
        results = sorted(results, key=lambda result: -SEVERITIES.index(result["level"]))[:MAX_RESULTS]
    run = {
        "tool": {
            "driver": {"name": "polyregion", "version": version, "rules": list(map(_rule, TOPICS.values()))}
        },
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": is_successful, "toolExecutionNotifications": notices}],
        "results": results,
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log) + "\n"
