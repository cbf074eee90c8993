"""Comments that speak to polyregion: `// polyregion: ...` in MLIR and `# polyregion: ...` in Python."""

from __future__ import annotations

import re
from typing import NamedTuple
from weakref import WeakKeyDictionary

from .scanner import STRING
from .source import Source

_PYTHON_STRING = (
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"""'
    r"|'''(?:[^'\\]++|\\[\s\S]|'(?!''))*+'''"
    rf"|{STRING}|'(?:[^'\\\n]++|\\.)*+'"
)
_COMMENTS = {"mlir": re.compile(rf"{STRING}|(//.*)"), "python": re.compile(rf"{_PYTHON_STRING}|(#.*)")}
_DIRECTIVES = {
    "mlir": re.compile(r"//\s*polyregion:\s*(\w*)((?:(?!//).)*)"),
    "python": re.compile(r"#\s*polyregion:\s*(\w*)([^#]*)"),
}
_GAPS = {"mlir": re.compile(r"(?:\s+|//.*)*+"), "python": re.compile(r"(?:\s+|[#@].*)*+")}
_found: WeakKeyDictionary[Source, list[Directive]] = WeakKeyDictionary()


class Directive(NamedTuple):
    """`polyregion: <word><text>`. The comment starts at the offset `start`, and `text` at `text_start`."""

    word: str
    text: str
    start: int
    text_start: int


def directives(source: Source) -> list[Directive]:
    """The directives of a source, in order. Text in string literals does not count."""
    if source not in _found:
        comments = _COMMENTS[source.language].finditer(source.text) if "polyregion:" in source.text else ()
        _found[source] = [
            Directive(found[1], found[2].rstrip(), found.start(), found.start(2))
            for comment in comments
            if comment[1]
            for found in _DIRECTIVES[source.language].finditer(source.text, *comment.span())
        ]
    return _found[source]


def next_code(source: Source, offset: int) -> int:
    """The offset of the first code from `offset` on, past blanks, comments and decorators."""
    gap = _GAPS[source.language].match(source.text, offset)
    return gap.end() if gap else offset
