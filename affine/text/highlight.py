"""Source text as HTML.

Meaning is carried by tags and characters, and colour only adds to it, since GitHub strips styles. The
colours are JupyterLab's own for the theme in use, and elsewhere read on both white and black.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice

from .source import Language, Source, printable

#: Longer output is cut, so that showing a large input cannot hang the browser.
MAX_LINES = 300
_BLOCK_STYLE = "margin:0.3em 0;line-height:1.35;white-space:pre;overflow-x:auto"
_CODE_STYLE = "font-family:var(--jp-code-font-family,monospace);white-space:pre;padding:0;background:none"


class _Token(StrEnum):
    """What is coloured, by JupyterLab's names."""

    COMMENT = "comment"
    STRING = "string"
    NAME = "def"
    KEYWORD = "keyword"
    NUMBER = "number"


_COLOURS = {
    _Token.COMMENT: "#808080",
    _Token.STRING: "#c0563c",
    _Token.NAME: "#2b7fd0",
    _Token.KEYWORD: "#1d9150",
    _Token.NUMBER: "#b06f00",
}
# Pygments has no lexer for MLIR.
_MLIR_TOKEN = re.compile(
    r'(?P<comment>//.*)|(?P<string>"[^"]*")|(?P<def>[%@#^][\w$.]+)|'
    r"(?P<keyword>\b(?:[a-z]\w*\.[\w.]+|to|step|min|max|else|return|iter_args|floordiv|ceildiv|mod)\b)|"
    r"(?P<number>(?<![\w.])\d+(?:\.\d*)?(?!\w))"
)


def escape(text: object) -> str:
    """One line of users' text, as HTML that shows just that."""
    return html.escape(printable(str(text)))


def highlight(line: str, language: Language) -> str:
    """One line of source, with its keywords in bold."""
    tokens = _python_tokens(line) if language == "python" else _mlir_tokens(line)
    parts, position = [], 0
    for kind, start, end in tokens:
        tag = "b" if kind is _Token.KEYWORD else "span"
        colour = f"var(--jp-mirror-editor-{kind}-color,{_COLOURS[kind]})"
        parts.append(escape(line[position:start]))
        parts.append(f'<{tag} style="color:{colour}">{escape(line[start:end])}</{tag}>')
        position = end
    return "".join(parts) + escape(line[position:])


def highlight_line(source: Source, number: int, max_width: int) -> str:
    """A line of a source by its number, cut at `max_width` characters."""
    line = source.line(number).replace("\t", "  ")
    if len(line) > max_width:
        line = line[:max_width] + "..."
    return highlight(line, source.language)


def _mlir_tokens(line: str) -> Iterator[tuple[_Token, int, int]]:
    for match in _MLIR_TOKEN.finditer(line):
        yield _Token(match.lastgroup or ""), match.start(), match.end()


def _python_tokens(line: str) -> Iterator[tuple[_Token, int, int]]:
    # The command line shows no HTML, and so never pays for these imports.
    from pygments.lexers.python import PythonLexer
    from pygments.token import Comment, Keyword, Number, Operator, String

    families = {
        Comment: _Token.COMMENT,
        String: _Token.STRING,
        Keyword: _Token.KEYWORD,
        Operator.Word: _Token.KEYWORD,
        Number: _Token.NUMBER,
    }
    for start, token, text in PythonLexer().get_tokens_unprocessed(line):
        for family, kind in families.items():
            if token in family:
                yield kind, start, start + len(text)


def faint(text: str) -> str:
    return f'<span style="color:#888">{escape(text)}</span>'


def listing(lines: Iterator[str]) -> str:
    """Lines of HTML as one block, cut at `MAX_LINES`."""
    shown = list(islice(lines, MAX_LINES))
    if next(lines, None) is not None:
        shown.append(faint(f"... cut after {MAX_LINES} lines"))
    code = "\n".join(shown)
    return f'<pre style="{_BLOCK_STYLE}"><code style="{_CODE_STYLE}">{code}</code></pre>'
