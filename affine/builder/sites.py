"""The place in the user's Python code from which the builder was called."""

from __future__ import annotations

import ast
import inspect
import linecache
from functools import lru_cache
from itertools import islice
from types import SimpleNamespace
from typing import NamedTuple, cast

from ..python.source.binders import target_names
from ..python.source.text import Text, parse_syntax
from ..text.source import ParseError, Source

#: Frames of these packages lie between the user's code and the builder.
_LIBRARIES = (f"{__name__.rsplit('.', 2)[0]}.", "sympy.", "contextlib.")


class Site(NamedTuple):
    """An expression, and the variables that `=` or `as` gives its value to."""

    source: Source
    start: int
    end: int
    names: tuple[str, ...] = ()

    def error(self, message: str) -> ParseError:
        excerpt = self.source.excerpt(self.start, self.end) if self.source.text.strip() else ""
        return ParseError(message, self.source.location(self.start), excerpt)

    def name(self, default: str, position: int = 0) -> str:
        if position < len(self.names) and self.names[position] != "_":
            return self.names[position]
        return default


@lru_cache(maxsize=16)
def _read(path: str, content: str) -> tuple[Text, dict[tuple[int, int], tuple[str, ...]]]:
    """A file, and the variables that take the value of each span."""
    text, names = Text(Source(content, path, "python")), {}
    try:
        nodes = list(ast.walk(parse_syntax(text.source)))
    except ParseError:
        nodes = []
    for node in nodes:
        if isinstance(node, ast.Assign):
            names[text.span(node.value)] = tuple(target_names(node.targets[0]))
        elif isinstance(node, ast.withitem):
            names[text.span(node.context_expr)] = tuple(target_names(node.optional_vars))
    return text, names


def caller() -> Site:
    """What the nearest frame of the user's is evaluating. Where its text is lost, just the line is known."""
    frame = inspect.currentframe()
    assert frame is not None
    while frame.f_back and f"{frame.f_globals.get('__name__')}.".startswith(_LIBRARIES):
        frame = frame.f_back
    path, lines = frame.f_code.co_filename, linecache.getlines(frame.f_code.co_filename, frame.f_globals)
    first, last, column, end_column = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    if first is None or last is None or column is None or last > len(lines):
        line = frame.f_lineno or 1
        source = Source("".join(lines) + "\n" * line, path, "python")
        return Site(source, source.offset(line), source.offset(line))
    text, names = _read(path, "".join(lines))
    position = SimpleNamespace(lineno=first, end_lineno=last, col_offset=column, end_col_offset=end_column)
    span = text.span(cast(ast.expr, position))
    return Site(text.source, *span, names.get(span, ()))
