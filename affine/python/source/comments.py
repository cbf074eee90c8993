"""Which function a `polyregion:` comment is about."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterable

from ...text.directives import directives
from .text import Text


def comments_of(text: Text, functions: Iterable[ast.FunctionDef | ast.AsyncFunctionDef]) -> frozenset[int]:
    """The offsets of the directives in these functions, and in the comments directly above them."""
    starts = [directive.start for directive in directives(text.source)]
    found: set[int] = set()
    for function in functions if starts else ():
        start, end = text.source.offset(_first_line(text, function)), text.block_end(function.body[-1])
        found.update(starts[bisect_left(starts, start) : bisect_left(starts, end)])
    return frozenset(found)


def _first_line(text: Text, function: ast.FunctionDef | ast.AsyncFunctionDef) -> int:
    """A comment that is indented further still belongs to the code above."""
    line = min(node.lineno for node in (function, *function.decorator_list))
    while line > 1:
        above = text.source.line(line - 1)
        is_leading = above.lstrip().startswith("#") and above.index("#") <= function.col_offset
        if above.strip() and not is_leading:
            break
        line -= 1
    return line
