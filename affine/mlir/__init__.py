"""MLIR text to loop tree, and back. Importing the dialects here fills the parser's and printer's tables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest

from ..text.limits import building_trees
from ..text.source import ParseError, Source
from ..tree import Function, Module, Node
from . import dialects
from . import shortcuts as shortcuts
from .foreign import read_foreign
from .other_languages import other_language
from .parser import Parser
from .recovery import RecoveringParser
from .repeats import Repeats
from .symbols import link
from .transcripts import read_transcribed

__all__: list[str] = []

_SPLIT = re.compile(
    r"//[ ]?(?:-----[ \t]*$|(?:-----//|\*\*\*) IR Dump (.*?)[ \t]*(?://-----.*|\*\*\*.*)?$|-----//.*$)", re.M
)
#: What a pass reports lands among the dumps, with a copy of the op that it is about.
_DIAGNOSTIC = re.compile(r'^(?!\s)(?:(?!//)[^\n"%])+?:\d+(?::\d+)?: (error|warning|remark|note): (.*)', re.M)


def read_mlir(source: Source, skipped: Mapping[int, int] | None = None, repeats: bool = True) -> Module:
    """Read each `// -----` part on its own. A function or part that cannot be read gives one of `errors`.

    Without `repeats`, a dump is passed over if it has the text of an earlier one, with no change between.
    """
    parser, parts, errors = Parser(source, _read_unknown, skipped), [], list[ParseError]()
    dumped, num_repeats = Repeats(), 0
    with building_trees():
        spans = list(split_parts(source.text))
        for (start, end, dump), after in zip_longest(spans, spans[1:]):
            if after and after[2]:
                end = _before_diagnostics(source, start, end, errors)
            text = source.text[start:end].strip() if dump and not repeats else None
            if text is not None and text in dumped:
                num_repeats += 1
                continue
            if part := _read_part(parser, start, end, errors):
                part.dump = dump
                parts.append(part)
            if text is not None:
                dumped.note(text, part)
    module = Module(source, parts, errors)
    module.num_repeats = num_repeats
    if errors and not module.functions and (error := other_language(source)):
        return Module(source, [], [error])
    return module


def _before_diagnostics(source: Source, start: int, end: int, errors: list[ParseError]) -> int:
    """Where the IR of a dump ends. That a pass failed is an error, since the later ones are missing."""
    text = source.text
    if all(text.find(f": {word}: ", start, end) < 0 for word in ("error", "warning", "remark")):
        return end
    found = list(_DIAGNOSTIC.finditer(text, start, end))
    for diagnostic in found:
        if diagnostic[1] == "error":
            errors.append(source.error(diagnostic.start(), f"a pass failed: {diagnostic[2]}"))
    return found[0].start() if found else end


def _read_part(parser: Parser, start: int, end: int, errors: list[ParseError]) -> Function | None:
    try:
        return _linked_part(parser, start, end)
    except ParseError as error:
        first = error
    recovering = RecoveringParser(parser.source, _read_unknown, parser.skipped)
    recovering.share_aliases(parser)
    try:
        part = _linked_part(recovering, start, end)
    except ParseError as error:
        errors += [*recovering.errors, error] if recovering.errors else [first]
        return None
    errors += sorted(recovering.errors or [first], key=lambda error: error.location)
    return part


def _linked_part(parser: Parser, start: int, end: int) -> Function:
    part = parser.part(start, end)
    link(parser.symbolic, parser.mentioned)
    return part


def _read_unknown(parser: Parser, name: str, num_results: int) -> Node:
    if transcribed := read_transcribed(parser, name, num_results):
        return transcribed
    function = None if num_results else dialects.functions.read_function_like(parser, name)
    return function or read_foreign(parser, name, num_results)


def split_parts(text: str) -> Iterator[tuple[int, int, str | None]]:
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
