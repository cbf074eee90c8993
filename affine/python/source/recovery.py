"""Reading on after a syntax error: the function that holds it is left out, and the others are kept."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from ...text.source import ParseError
from .newer_syntax import Version, as_newer, respell

_HEADER = re.compile(r"([ \t]*)(?:async\s+)?def\b\s*([^\W\d]\w*)?")
_GLOBALS = re.compile(r"\bglobal\s+([^\W\d]\w*(?:[ \t]*,[ \t]*[^\W\d]\w*)*)")
_TRIPLE_QUOTE = re.compile(r"\"\"\"|'''")
#: Each costs one more parse.
_MAX_ERRORS = 50


def parse_around_errors(
    parse: Callable[[list[str]], ast.Module], lines: list[str], before: int = 0
) -> tuple[ast.Module, list[ParseError]]:
    """The syntax of `lines`, which follow `before` others. An error outside every function leaves none."""
    errors: list[ParseError] = []
    while True:
        try:
            return parse(lines), errors
        except ParseError as error:
            if needed := _respell_if_newer(parse, lines, error):
                errors.append(as_newer(error, needed))
                continue
            errors.append(error)
            position = error.location.line - before - 1
            if error.message.startswith("expected an indented block"):
                position = _last_code_line(lines, position)
            if len(errors) >= _MAX_ERRORS or not _leave_out_function(lines, position):
                return ast.Module([], []), errors


def _respell_if_newer(
    parse: Callable[[list[str]], ast.Module], lines: list[str], error: ParseError
) -> Version | None:
    """If respelling `lines` mends the error, do so, and return the version of Python that they needed."""
    respelled = respell("\n".join(lines))
    if respelled is None:
        return None
    text, needed = respelled
    try:
        parse(text.split("\n"))
    except ParseError as remaining:
        if remaining.location <= error.location:
            return None
    lines[:] = text.split("\n")
    return needed


def _last_code_line(lines: list[str], end: int) -> int:
    """The header that lacks a block is that before `end`, unless it ends the text."""
    if end >= len(lines) or (lines[end].rstrip().endswith(":") and not any(map(_is_code, lines[end + 1 :]))):
        end += 1
    return next((k for k in reversed(range(min(end, len(lines)))) if _is_code(lines[k])), end)


def _is_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _continues(line: str, indent: str) -> bool:
    """Whether a line belongs to a statement that starts above it at `indent`."""
    depth = len(line) - len(line.lstrip())
    return not _is_code(line) or depth > len(indent) or line.lstrip().startswith((")", "]", "}"))


def _extent(lines: list[str], header: int, indent: str) -> range:
    """The lines of a function, with its decorators, as far as indentation tells."""
    start, end = header, header + 1
    for k in reversed(range(header)):
        if lines[k].startswith(f"{indent}@"):
            start = k
        elif not _continues(lines[k], indent):
            break
    is_in_string = False
    while end < len(lines) and (_continues(lines[end], indent) or (is_in_string and _is_text(lines[end]))):
        for _ in _TRIPLE_QUOTE.findall(lines[end]):
            is_in_string = not is_in_string
        end += 1
    return range(start, end)


def _is_text(line: str) -> bool:
    """A string that is never closed ends where the next function seems to start."""
    return not (line.lstrip().startswith("@") or _HEADER.match(line))


def _leave_out_function(lines: list[str], position: int) -> bool:
    """Put an unknown value in place of the outermost function around a line, and of the globals it names."""
    for k, line in enumerate(lines):
        header = _HEADER.match(line)
        if header is None or position not in (extent := _extent(lines, k, header[1])):
            continue
        declared = _GLOBALS.findall("\n".join(lines[k : extent.stop]))
        names = [header[2] or "_", *re.findall(r"\w+", " ".join(declared)), "_"]
        lines[extent.start : extent.stop] = [header[1] + " = ".join(names), *[""] * (len(extent) - 1)]
        return True
    return False
