"""Findings as one HTML page that needs no other file, and that runs no script and fetches nothing."""

from __future__ import annotations

import base64
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from polyregion.affine.text.highlight import escape

from ..options import MAX_PICTURES
from ..report import FileReport, Finding, Remark
from ..rules import TOPICS, Severity
from .listing import line_key, shown_lines
from .text import VERDICTS, counted, summary

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; --error: #c62828; --warning: #9a5b00; --note: #2069b0; --rule: #8884 }
@media (prefers-color-scheme: dark) { :root { --error: #ff8a80; --warning: #ffc266; --note: #82baff } }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 68rem; margin: 1.5rem auto; padding: 0 1rem }
h1, h3, p, li, dd, .said { overflow-wrap: anywhere }
h2 { border-bottom: 1px solid var(--rule); margin-top: 2rem }
h3 { font-size: 1em; margin: 0 0 0.3em; font-weight: normal }
#source h3 { margin-top: 1.2em } nav { margin-top: 0.8em } nav a { margin-right: 1em }
p { margin: 0.3em 0 } a { color: inherit } dt { font-weight: bold }
.error { --severity: var(--error) } .warning { --severity: var(--warning) } .note { --severity: var(--note) }
.level { color: var(--severity); font-weight: bold }
article { border-left: 4px solid var(--severity); padding: 0.1rem 0 0.1rem 0.8rem; margin: 1.2rem 0 }
pre, .source { font: 13px/1.4 ui-monospace, monospace; background: #8881; margin: 0.4em 0; overflow-x: auto }
pre { padding: 0.4em }
img { max-width: 100%; background: white; border-radius: 4px }
.source > div { white-space: pre; padding-right: 0.5em }
.source .number { display: inline-block; width: 6ch; margin-right: 2ch; text-align: right; color: #888 }
.source .marked { background: color-mix(in srgb, var(--severity) 14%, transparent) }
.source .said { white-space: normal; padding-left: 8ch; color: var(--severity) }
.source .gap { padding-left: 8ch; color: #888 }
.number { user-select: none } :target { outline: 2px solid var(--note); scroll-margin: 30vh }
table { border-collapse: collapse } td, th { padding: 0.15em 0.7em; text-align: right }
td:first-child, th:first-child { text-align: left; padding-left: 0 }
td:first-child { overflow-wrap: anywhere; min-width: 24ch }
tr { border-bottom: 1px solid var(--rule) } .wide { overflow-x: auto }
"""


class _Item(NamedTuple):
    """A finding, or with none an error in the input. `file` and `number` make its anchors."""

    report: FileReport
    file: int
    number: int
    remark: Remark
    finding: Finding | None

    @property
    def severity(self) -> Severity:
        return self.finding.severity if self.finding else Severity.ERROR

    @property
    def anchor(self) -> str:
        return f"finding-{self.file}-{self.number}"


def render_page(reports: Sequence[FileReport], outcome: str, can_draw: bool, version: str) -> str:
    """`outcome` says whether the run passed."""
    items = [_items(file, report) for file, report in enumerate(reports)]
    undecided = {finding for report in reports for finding in report.undecided()}
    found, open_questions = list[_Item](), list[_Item]()
    for item in sorted((item for each in items for item in each), key=lambda item: -item.severity.rank):
        is_open = item.finding is None or (item.finding in undecided and item.severity is Severity.NOTE)
        (open_questions if is_open else found).append(item)
    totals = sum((report.totals() for report in reports), Counter[str]())
    sections = {
        "findings": ("Findings", [*_cards(found), *_missing_pictures(reports, can_draw)]),
        "unchecked": ("What was not looked at or not decided", _cards(open_questions)),
        "files": ("Files", [_table(reports)]),
        "source": ("Source", [_source(each) for each in items if each and each[0].report.listing]),
        "rules": ("Rules", _rules([*found, *open_questions])),
    }
    sections = {name: section for name, section in sections.items() if section[1]}
    body = [
        f"<h1>polyregion: {escape(outcome)}</h1>",
        *(f"<p>{escape(line)}</p>" for line in summary(totals, is_verbose=True).splitlines()),
        "<nav>",
        *(f'<a href="#{name}">{title}</a>' for name, (title, _) in sections.items()),
        "</nav>",
    ]
    for name, (title, parts) in sections.items():
        body += [f'<section id="{name}"><h2>{title}</h2>', *parts, "</section>"]
    page = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>polyregion: {escape(outcome)}</title><style>{_STYLE}</style></head><body>",
        *body,
        f"<p><small>Made by polyregion {escape(version)}</small></p></body></html>\n",
    ]
    # Standard output may have any encoding.
    return "\n".join(page).encode("ascii", "xmlcharrefreplace").decode()


def _items(file: int, report: FileReport) -> list[_Item]:
    said: list[tuple[Remark, Finding | None]] = [(error, None) for error in report.errors]
    said += [(finding.remark, finding) for finding in report.shown(shows_notes=True, strict=True)]
    return [_Item(report, file, number, *each) for number, each in enumerate(said)]


def _cards(items: Sequence[_Item]) -> list[str]:
    return ["\n".join(_card(item)) for item in items] or ["<p>Nothing to list.</p>"]


def _card(item: _Item) -> Iterator[str]:
    finding = item.finding
    rule = f' <a href="#rule-{finding.rule}">[{finding.rule}]</a>' if finding else ""
    yield f'<article id="{item.anchor}" class="{item.severity}">'
    yield f'<h3>{_position(item, item.remark)} <span class="level">{item.severity}:</span>'
    yield f"<b>{escape(item.remark.message)}</b>{rule}</h3>"
    yield from _evidence(item.remark)
    if finding:
        for note in finding.notes + finding.details:
            other = finding.other_file(note)
            position = escape(f"{other}:{note.place}:") if other else _position(item, note)
            yield f"<p>{position} note: {escape(note.message)}</p>"
            yield from _evidence(note)
        if finding.picture and finding in item.report.overflows()[:MAX_PICTURES]:
            yield _image(finding.picture, f"A picture of the cells: {finding.message}")
    yield "</article>"


def _position(item: _Item, remark: Remark) -> str:
    text = escape(f"{item.report.path}:{remark.place}")
    key = line_key(remark.place)
    if key not in item.report.listing:
        return f"{text}:"
    return f'<a href="#{_line_anchor(item.file, key)}">{text}</a>:'


def _line_anchor(file: int, key: tuple[int, int]) -> str:
    return f"line-{file}-{key[0]}-{key[1]}"


def _evidence(remark: Remark) -> Iterator[str]:
    if remark.excerpt:
        yield "<pre>" + "\n".join(map(escape, remark.excerpt.split("\n"))) + "</pre>"
    yield from (f"<p>{escape(line)}</p>" for line in remark.lines)


def _image(png: bytes, description: str) -> str:
    (width,) = struct.unpack_from(">I", png, 16)
    data = base64.b64encode(png).decode()
    return f'<img width="{width // 2}" alt="{escape(description)}" src="data:image/png;base64,{data}">'


def _missing_pictures(reports: Sequence[FileReport], can_draw: bool) -> list[str]:
    most = max((len(report.overflows()) for report in reports), default=0)
    if most and not can_draw:
        return ["<p>With the notebook extra installed, each overflow has a picture.</p>"]
    if most > MAX_PICTURES:
        return [f"<p>Only the first {MAX_PICTURES} overflows of a file have a picture.</p>"]
    return []


def _table(reports: Sequence[FileReport]) -> str:
    verdicts = (word.replace("-", " ").capitalize() for word in VERDICTS)
    headings = ["File", "Errors", "Warnings", "Functions", *verdicts, "Unchecked", "Unreadable"]
    rows = ["".join(f"<th>{heading}</th>" for heading in headings)]
    idle = 0
    for file, report in enumerate(reports):
        severities = Counter(finding.severity for finding in report.findings)
        numbers = [severities[Severity.ERROR], severities[Severity.WARNING]]
        numbers += [report.counts[key] for key in ("functions", *VERDICTS)]
        numbers += [len(report.unchecked), len(report.errors)]
        if not (any(numbers) or report.findings):
            idle += 1
            continue
        name = escape(report.path)
        if report.listing and (report.errors or report.findings or report.unchecked):
            name = f'<a href="#file-{file}">{name}</a>'
        rows.append("".join(f"<td>{cell}</td>" for cell in (name, *numbers)))
    table = '<div class="wide"><table>' + "\n".join(f"<tr>{row}</tr>" for row in rows) + "</table></div>"
    return f"{table}<p>{counted(idle, 'file')} had no function or kernel.</p>" if idle else table


def _source(items: Sequence[_Item]) -> str:
    """The lines of one file, with each message under the line that it is about."""
    report, file = items[0].report, items[0].file
    at_line = defaultdict[tuple[int, int], list[_Item]](list)
    for item in items:
        at_line[line_key(item.remark.place)].append(item)
    rows, previous = [], (0, 0)
    for key, code in shown_lines(report):
        cell, line = key
        if cell != previous[0]:
            rows.append(f'<div class="gap">cell {cell}</div>')
        elif line != previous[1] + 1:
            rows.append('<div class="gap">...</div>')
        previous = key
        here = sorted(at_line[key], key=lambda item: -item.severity.rank)
        marking = f' class="marked {here[0].severity}"' if here else ""
        rows.append(
            f'<div id="{_line_anchor(file, key)}"{marking}><span class="number">{line}</span>{code}</div>'
        )
        for item in here:
            link = f'<a href="#{item.anchor}">{item.severity}</a>'
            rows.append(f'<div class="said {item.severity}">{link}: {escape(item.remark.message)}</div>')
    return "\n".join(
        [f'<h3 id="file-{file}"><b>{escape(report.path)}</b></h3><div class="source">', *rows, "</div>"]
    )


def _rules(items: Sequence[_Item]) -> list[str]:
    entries = []
    for name in dict.fromkeys(item.finding.rule for item in items if item.finding):
        words = escape(f"{TOPICS[name].summary} {TOPICS[name].remedy}")
        words = re.sub(r"`(.*?)`", r"<code>\1</code>", words)
        entries.append(f'<dl><dt id="rule-{name}">{name}</dt><dd>{words}</dd></dl>')
    return entries
