"""Python text to a syntax tree, and the tree's positions back to character offsets."""

from __future__ import annotations

import ast
import codecs
import re
import warnings
from bisect import bisect_left
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ...text.source import ParseError, Source

Syntax: TypeAlias = ast.expr | ast.stmt | ast.arg | ast.excepthandler

_COOKIE = re.compile(r"(?:[ \t\f]*(?:#.*)?\n)??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")
_RESHAPING = re.compile(r"\.(?:shape\s*=(?!=)|(?<!\bnp\.)resize\s*\()")
_SHORTENING = re.compile(r"\.(?:pop|remove|clear)\s*\(|\bdel\s+\w+\s*\[")
_DECLARES_OUTER = re.compile(r"(?:global|nonlocal)[\s\\]+\w+[ \t]*(?:$|[,;#\\])", re.M)
_QUOTE_WIDTH = 48


class SourceSpan(NamedTuple):
    source: Source
    start: int
    end: int


class Text:
    """A source, addressed by the lines and UTF-8 columns that `ast` counts in."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._lines = source.text.split("\n")
        self._starts = [0, 0, *accumulate(len(line) + 1 for line in self._lines)]
        #: The lines in which columns are not counts of characters.
        self._wide = {number for number, line in enumerate(self._lines, 1) if not line.isascii()}
        #: A cache of the names that each statement binds.
        self.bindings: dict[ast.stmt, list[tuple[str, ast.stmt]]] = {}
        self._lambdas: dict[ast.Lambda, ast.FunctionDef] = {}
        self._matches: dict[re.Pattern[str], list[int]] = {}
        self.has_walrus = ":=" in source.text
        self.has_assumptions = re.search(r"polyregion:\s*assume", source.text) is not None

    def span(self, node: Syntax) -> tuple[int, int]:
        first, last = node.col_offset, node.end_col_offset or 0
        end_line = node.end_lineno or node.lineno
        if node.lineno in self._wide or end_line in self._wide:
            first, last = self._column(node.lineno, first), self._column(end_line, last)
        return self._starts[node.lineno] + first, self._starts[end_line] + last

    def position(self, node: Syntax) -> SourceSpan:
        return SourceSpan(self.source, *self.span(node))

    def _column(self, line: int, offset: int) -> int:
        text = self._lines[line - 1]
        return offset if text.isascii() else len(text.encode()[:offset].decode(errors="ignore"))

    def block_end(self, last: Syntax) -> int:
        """The end of a block whose last statement is `last`, with the comments that follow at its depth."""
        if not isinstance(last, ast.stmt):
            return self.span(last)[1]
        line = last.end_lineno or last.lineno
        while line < len(self._lines) and self._lines[line].lstrip().startswith("#"):
            if self._lines[line].index("#") < last.col_offset:
                break
            line += 1
        return self._starts[line + 1] - 1

    def segment(self, node: Syntax) -> str:
        start, end = self.span(node)
        return self.source.text[start:end]

    def as_def(self, node: ast.Lambda) -> ast.FunctionDef:
        """A `def` that does the same, and has the name `lambda`."""
        if node not in self._lambdas:
            function = ast.parse("def _(): pass").body[0]
            assert isinstance(function, ast.FunctionDef)
            function.name, function.args = "lambda", node.args
            function.body = [ast.copy_location(ast.Return(node.body), node.body)]
            self._lambdas[node] = ast.copy_location(function, node)
        return self._lambdas[node]

    def reshapes(self, start: int, end: int) -> bool:
        """Whether a span has text that may change the shape of an array in place."""
        return self._has(_RESHAPING, start, end)

    def shortens(self, start: int, end: int) -> bool:
        """Whether a span has text that may shorten a list."""
        return self._has(_SHORTENING, start, end)

    def declares_outer(self, start: int, end: int) -> bool:
        """Whether a span has text that may be a `global` or `nonlocal` statement."""
        return self._has(_DECLARES_OUTER, start, end)

    def _has(self, pattern: re.Pattern[str], start: int, end: int) -> bool:
        """Whether a match starts in the span. The file is searched once."""
        if pattern not in self._matches:
            self._matches[pattern] = [found.start() for found in pattern.finditer(self.source.text)]
        starts = self._matches[pattern]
        return bisect_left(starts, start) < bisect_left(starts, end)

    def quote(self, start: int, end: int) -> str:
        """A span as one short line, to name a value by."""
        text = self.source.text[start : min(end, start + _QUOTE_WIDTH)]
        if "\n" in text:
            text = " ".join(text.split())
        return text + "..." if end - start > _QUOTE_WIDTH else text


def parse_syntax(source: Source, start: int = 0, text: str | None = None) -> ast.Module:
    """The syntax tree of `source`, or of `text` standing at line `start + 1` of it. Raises ParseError."""
    text = source.text if text is None else text
    if bad := re.search("[\0\ud800-\udfff]", text):
        line, column = Source(text).location(bad.start())[1:]
        what = "a null byte" if bad[0] == "\0" else "a lone surrogate"
        raise source.error(source.offset(start + line, column), f"Python source cannot contain {what}")
    try:
        with warnings.catch_warnings(action="ignore"):
            # A name that is no file's, or Python would count columns in the file's text instead.
            return ast.parse("\n" * start + text, "<polyregion>")
    except SyntaxError as error:
        line = max(error.lineno or 1, start + 1)
        column = min(max(error.offset or 1, 1), len(source.line(line)) + 1)
        raise source.error(source.offset(line, column), error.msg) from None
    except (RecursionError, MemoryError):
        raise too_deep(source, source.offset(start + 1)) from None


def too_deep(source: Source, offset: int) -> ParseError:
    return source.error(offset, "the code is nested too deeply")


def as_python(source: Source) -> Source:
    """`source` marked as Python, and decoded again if it is a file that declares its encoding."""
    cookie = None if source.text.isascii() else _COOKIE.match(source.text)
    try:
        encoding, path = codecs.lookup(cookie[1]).name if cookie else "utf-8", Path(source.path)
        if encoding != "utf-8" and path.is_file() and Source.read(path).text == source.text:
            return Source(path.read_bytes().decode(encoding), source.path, "python")
    except (LookupError, OSError, ValueError):
        pass  # The text as it was first decoded is the best there is.
    return source if source.language == "python" else Source(source.text, source.path, "python")
