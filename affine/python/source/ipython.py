"""What IPython accepts in a cell beyond Python: prompts, indentation, magics and shell lines."""

from __future__ import annotations

import ast
import keyword
import re
import warnings

from ...text.source import ParseError, Source
from .binders import binders
from .recovery import parse_around_errors
from .text import Text, parse_syntax

#: The cell magics whose body is Python that runs in the notebook's own namespace.
_PYTHON_MAGICS = ("time", "timeit", "capture", "prun", "debug", "memit", "snakeviz", "pyinstrument")
#: These bind names that the notebook does not show.
_BIND_ANYTHING = frozenset(
    ("run", "load", "loadpy", "store", "pylab", "rerun", "edit", "paste", "cpaste", "cython", "pythran")
)
_CELL_MAGIC = re.compile(r"\s*%%(\w+)(.*)")
_ESCAPE = re.compile(
    r"(?P<indent>[ \t]*)(?:(?P<targets>[\w.,\[\]()*'\" \t]+=\s*)(?=[%!])|(?=[%!?/;,]|.*\?\s*$))"
    r"(?:%(?P<magic>\w+))?(?P<rest>.*)"
)
#: A magic or an alias needs no `%` in a cell of one line.
_AUTOMAGIC = re.compile(r"(?P<indent>[ \t]*)(?P<targets>)(?P<magic>\w+)(?P<rest>\s+[^=(\s].*)")
_PROMPTS = (re.compile(r"\s*(?:>>>|\.\.\.)(?: |$)"), re.compile(r"\s*(?:In \[\d+\]:|\.{3,}:)(?: |$)"))
_OUTPUT_OPTION = re.compile(r"(?:^|\s)(?:-[ov]|--out|--err|--output)[ =]([^\W\d]\w*)")
_MAX_OPTIONS = 8


def parse_cell(source: Source, before: int, text: str) -> tuple[ast.Module, list[ParseError]]:
    """The syntax of a cell that follows `before` lines of `source`, and the errors that cost parts of it."""
    written = text.split("\n")
    lines = _without_margin(written)
    margins = [len(old) - len(new) for old, new in zip(written, lines, strict=True)]
    if magic := _CELL_MAGIC.match("\n".join(lines)):
        first = magic[0].count("\n")
        arguments = f"-o {magic[2].split()[-1]}" if magic[1] == "capture" and magic[2].strip() else magic[2]
        lines[first] = _stand_in(magic[1], arguments)
        if magic[1] not in _PYTHON_MAGICS:
            del lines[first + 1 :]
    tree, errors = parse_around_errors(lambda lines: _parse(source, before, lines), lines, before)
    for node in ast.walk(tree) if any(margins) else ():
        _restore_margin(node, margins, before)
    return tree, [_moved(error, source, margins, before) for error in errors]


def _without_margin(lines: list[str]) -> list[str]:
    """Lines without the prompts of a pasted session, and without the indentation of the first."""
    code = [line for line in lines if line.strip()]
    for prompt in _PROMPTS:
        if any(prompt.match(line) and line.strip()[0] != "." for line in code[:2]):
            lines = [line[found.end() :] if (found := prompt.match(line)) else line for line in lines]
    first = next((line for line in lines if line.strip()), "")
    indent = first[: len(first) - len(first.lstrip())]
    return [line.removeprefix(indent) for line in lines]


def _restore_margin(node: ast.AST, margins: list[int], before: int) -> None:
    fields = vars(node)
    for line, column in (("lineno", "col_offset"), ("end_lineno", "end_col_offset")):
        if column in fields:
            fields[column] += margins[fields[line] - before - 1]


def _moved(error: ParseError, source: Source, margins: list[int], before: int) -> ParseError:
    _, line, column = error.location
    margin = sum(margins[line - before - 1 : line - before])
    if not margin:
        return error
    moved = source.error(source.offset(line, column + margin), error.message)
    return type(error)(moved.message, moved.location, moved.excerpt)


def _parse(source: Source, before: int, lines: list[str]) -> ast.Module:
    while True:
        try:
            return parse_syntax(source, before, "\n".join(lines))
        except ParseError as error:
            # Only a line at which Python gives up is an escape: `% n` may continue an expression.
            if not _replace_escape(lines, error.location.line - before - 1):
                raise


def _replace_escape(lines: list[str], position: int) -> bool:
    if position >= len(lines):
        return False
    end = position
    while lines[end].endswith("\\") and end + 1 < len(lines):
        end += 1
    whole = " ".join(line.removesuffix("\\") for line in lines[position : end + 1])
    escape = _ESCAPE.match(whole)
    if escape is None and not any(line.strip() for line in lines[:position] + lines[end + 1 :]):
        escape = _AUTOMAGIC.fullmatch(whole)
    if escape is None or keyword.iskeyword(escape["magic"] or ""):
        return False
    assignment = f"{escape['targets']}_; " if escape["targets"] else ""
    statement = _stand_in(escape["magic"], escape["rest"]) if escape["magic"] else "_"
    lines[position : end + 1] = [f"{escape['indent']}{assignment}{statement}", *[""] * (end - position)]
    return True


def _stand_in(magic: str, arguments: str) -> str:
    """A statement that binds what a magic may bind. The values are not known, so those are no constants."""
    if magic in _BIND_ANYTHING:
        return "from _ import *"
    names = [*_OUTPUT_OPTION.findall(arguments), *_bound_by_statement(arguments)]
    if "*" in names:
        return "from _ import *"
    return " = ".join([*(name for name in names if not keyword.iskeyword(name)), "_"])


def _bound_by_statement(arguments: str) -> list[str]:
    """The names that the statement after a magic's options binds, as in `%prun -s time K = f()`."""
    starts = [word.start() for word in re.finditer(r"\S+", arguments)]
    for start in starts[:_MAX_OPTIONS]:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(arguments[start:])
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        return list(binders(tree.body, Text(Source(arguments))))
    return []
