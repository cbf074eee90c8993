"""MLIR text to loop tree, and back. Importing the dialects here fills the parser's and printer's tables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ..text.limits import building_trees
from ..text.source import ParseError, Source
from ..tree import Module, Node
from . import dialects
from . import shortcuts as shortcuts
from .foreign import read_foreign
from .parser import Parser
from .symbols import link

__all__: list[str] = []

_SPLIT = re.compile(
    r"//[ ]?(?:-----[ \t]*$|(?:-----//|\*\*\*) IR Dump (.*?)[ \t]*(?://-----.*|\*\*\*.*)?$|-----//.*$)", re.M
)


def read_mlir(source: Source, skipped: Mapping[int, int] | None = None) -> Module:
    """Read each `// -----` part on its own. One that cannot be read becomes an entry of `errors`."""
    parser, parts, errors = Parser(source, _read_unknown, skipped), [], []
    with building_trees():
        for start, end, dump in _split(source.text):
            try:
                part = parser.part(start, end)
            except ParseError as error:
                errors.append(error)
                continue
            link(parser.symbolic, parser.mentioned)
            part.dump = dump
            parts.append(part)
    return Module(source, parts, errors)


def _read_unknown(parser: Parser, name: str, num_results: int) -> Node:
    function = None if num_results else dialects.functions.read_function_like(parser, name)
    return function or read_foreign(parser, name, num_results)


def _split(text: str) -> Iterator[tuple[int, int, str | None]]:
    """The span of each part, and what its header says if it is the dump of a pass."""
    start, dump = 0, None
    for marker in _SPLIT.finditer(text):
        at = marker.start()
        indent = text[text.rfind("\n", 0, at) + 1 : at]
        is_comment = indent and (indent.strip() or text.count("{", start, at) > text.count("}", start, at))
        if not is_comment:
            yield start, at, dump
            start, dump = marker.end(), marker[1]
    yield start, len(text), dump
