"""Baselines: findings that are known and accepted, so that only new ones are reported.

A finding is known by its file, function, rule and source text, never by its line. Every format
version that was ever written must stay readable.
"""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias, TypeVar

from polyregion.affine.text.source import Source

from .atomic_files import locked, replace
from .report import STDIN, FileReport, Finding
from .rules import ACCEPTED_WITH, UNCHECKED, UsageError

VERSION = 1
_FIELDS = ("path", "function", "rule", "text")
#: Marks a condition that takes in linalg, tensors and launches, as those of release 0.1.0 do not.
_COVERS = {"covers": "all"}
#: In place of the rule, in a second key for each condition without that mark.
_PARTIAL = "partial"
Key: TypeAlias = tuple[str, ...]
F = TypeVar("F", bound=Finding)


def _relative(baseline: Path, path: str) -> str:
    if path == STDIN:
        return path
    return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(baseline.parent))).as_posix()


def _key(relative_path: str, finding: Finding) -> Key:
    return relative_path, finding.function or "", finding.rule, finding.identity


def _accepting_keys(key: Key) -> list[Key]:
    path, function, rule, text = key
    return [(path, function, other, text) for other in ACCEPTED_WITH.get(rule, ())]


def _as_partial(key: Key) -> Key:
    path, function, _, text = key
    return path, function, _PARTIAL, text


def read(path: Path) -> Counter[Key]:
    if not path.exists():
        raise UsageError(f"the baseline {path} does not exist; make it with --write-baseline")
    known: Counter[Key] = Counter()
    try:
        data = json.loads(Source.read(path).text)
        if data["version"] != VERSION:
            raise UsageError(
                f"{path} is a baseline of version {data['version']}; this release reads {VERSION}"
            )
        for entry in data["findings"]:
            key = tuple(str(entry[name]) for name in _FIELDS)
            known[key] += int(entry["count"])
            if entry["rule"] == "conditional" and not _COVERS.items() <= entry.items():
                known[_as_partial(key)] += 1
    except OSError as error:
        raise UsageError(f"cannot read the baseline {path}: {error.strerror or error}") from None
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}:{error.colno}: not a baseline: {error.msg}") from None
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
        raise UsageError(f"{path} is not a polyregion baseline") from None
    return known


def apply(path: Path, known: Counter[Key], report: FileReport) -> None:
    """Remove the known findings from a report. Of more copies than were known, the last ones stay."""
    relative = _relative(path, report.path)
    partial = {(file, function) for file, function, rule, _ in known if rule == _PARTIAL}

    def take(key: Key) -> bool:
        if report.baselined[key] >= known[key]:
            return False
        report.baselined[key] += 1
        report.counts["baselined"] += 1
        return True

    def take_earlier(finding: Finding) -> bool:
        if finding.earlier_identities is None:
            return False
        *place, rule, _ = _key(relative, finding)

        def was_unknown(text: str) -> bool:
            return known[*place, "unknown", text] > 0

        texts = finding.earlier_identities(was_unknown, False)
        if texts and tuple(place) in partial:
            texts += finding.earlier_identities(was_unknown, True)
        if not texts:
            report.counts["baselined"] += 1
            return True
        return any(take((*place, rule, text)) for text in texts)

    def fresh(findings: list[F]) -> list[F]:
        kept = [finding for finding in findings if not take(_key(relative, finding))]
        kept = [finding for finding in kept if not any(map(take, _accepting_keys(_key(relative, finding))))]
        return [finding for finding in kept if not take_earlier(finding)]

    before, report.findings = report.findings, fresh(report.findings)
    known_suspects = set(_accepted_suspects(before, set(report.findings)))
    report.findings = [finding for finding in report.findings if finding not in known_suspects]
    report.counts["baselined"] += len(known_suspects)
    report.unchecked = fresh(report.unchecked)


def _accepted_suspects(findings: Sequence[Finding], kept: set[Finding]) -> Iterator[Finding]:
    """To accept a function's condition is to accept what is suspect about it, but not about its namesakes."""
    conditions = {found.function: found for found in reversed(findings) if found.rule == "conditional"}
    for found in findings:
        if found.rule == "conditional":
            conditions[found.function] = found
        elif found.rule == "suspect" and found in kept and conditions.get(found.function, found) not in kept:
            yield found


def write(path: Path, reports: Sequence[FileReport], rules: frozenset[str]) -> int:
    """Record the findings, atomically. Entries stay for files and rules that this run did not fully judge."""
    found: Counter[Key] = Counter()
    for report in reports:
        relative = _relative(path, report.path)
        found.update(_key(relative, finding) for finding in report.findings)
        if UNCHECKED.name in rules:
            found.update(_key(relative, entry) for entry in report.unchecked)
    try:
        with locked(path):
            known = found | _unjudged(path, reports, rules)
            entries = [_entry(key, known) for key in sorted(known) if key[2] != _PARTIAL]
            replace(path, json.dumps({"version": VERSION, "findings": entries}, indent=2) + "\n")
    except OSError as error:
        raise UsageError(f"cannot write the baseline {path}: {error.strerror or error}") from None
    return found.total()


def _entry(key: Key, known: Counter[Key]) -> dict[str, object]:
    entry: dict[str, object] = dict(zip(_FIELDS, key, strict=True), count=known[key])
    if entry["rule"] == "conditional" and not known[_as_partial(key)]:
        entry.update(_COVERS)
    return entry


def _unjudged(path: Path, reports: Sequence[FileReport], rules: frozenset[str]) -> Counter[Key]:
    """The present entries about which this run says nothing, and whose files are still there."""
    kept: Counter[Key] = Counter()
    if not path.exists() or path.stat().st_size == 0:
        return kept
    judged = {_relative(path, report.path) for report in reports if not report.errors}
    for key, count in read(path).items():
        file, _, rule, _ = key
        if file in judged and ("conditional" if rule == _PARTIAL else rule) in rules:
            continue
        if file == STDIN or (path.parent / file).exists():
            kept[key] = count
    return kept
