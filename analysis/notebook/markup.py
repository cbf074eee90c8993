"""The pieces of HTML that displays share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from polyregion.affine.text.highlight import MAX_LINES, escape

GOOD, BAD, WARY, NEUTRAL = "#1d9150", "#e03c31", "#b87400", "#808080"


def strong(text: object, colour: str) -> str:
    return f'<b style="color:{colour}">{escape(text)}</b>'


def code(text: object) -> str:
    """Jupyter typesets `$...$` everywhere but in code."""
    return f'<code style="white-space:pre">{escape(text)}</code>'


def wrapping(html: str, indent: int = 0) -> str:
    """The rest of a line of a listing, from column `indent`. It wraps in a narrow window, unlike code."""
    box = f"display:inline-block;vertical-align:top;max-width:calc(100% - {indent + 1}ch)"
    return f'<span style="{box};white-space:pre-wrap;word-break:normal;overflow-wrap:anywhere">{html}</span>'


def table(headings: Sequence[str], rows: Iterator[Sequence[str]]) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{cell}</{tag}>' for cell in cells) + "</tr>"

    body = "\n".join(row("td", cells) for cells in islice(rows, MAX_LINES))
    more = "" if next(rows, None) is None else f"<p>Cut after {MAX_LINES} rows.</p>"
    return f"<table><thead>{row('th', headings)}</thead><tbody>\n{body}\n</tbody></table>{more}"
