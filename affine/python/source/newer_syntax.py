"""Syntax of Pythons after 3.11, respelled so that an older one can tell whether a file has kernels.

The respelling keeps the line and the UTF-8 column of all other code, and binds the same names.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from ...text.source import ParseError

Version: TypeAlias = tuple[int, int]

_NAME = r"[^\W\d]\w*+"
_STRING_START = r"(?P<prefix>\b[a-zA-Z]{1,2})?(?P<quote>\"\"\"|\'\'\'|\"|\')"
_TOKEN = re.compile(
    rf"#.*|{_STRING_START}"
    rf"|\b(?:def|class)[ \t]++{_NAME}[ \t]*+(?P<parameters>\[)"
    rf"|\b(?P<type>type)[ \t]++(?P<alias>{_NAME})[ \t]*+(?=\[|=[^=])"
    rf"|^[ \t]*+except\*?[ \t]++(?P<exceptions>[\w.]++(?:[ \t]*,[ \t]*[\w.]++)++)[ \t]*:"
    r"|^[ \t]*+(?P<lazy>lazy[ \t]++(?P<keyword>import|from))\b",
    re.M,
)
_IN_CODE = re.compile(rf"#.*|{_STRING_START}|[()\[\]{{}}:]")
_IN_STRING = re.compile(r"\\[^{}]|[{}\n\"\']")
#: No name of a type alias follows these: `x if type else[0]`.
_KEYWORDS = ("and", "else", "if", "in", "is", "not", "or")


class NewerSyntax(ParseError):
    """It is an error only in a file that has something to check."""


class _Use(NamedTuple):
    start: int
    end: int
    respelled: str
    version: Version


class _Unclosed(Exception):
    pass


def respell(text: str) -> tuple[str, Version] | None:
    """The text as this Python can read it, and the version that it needs. None if it has nothing newer."""
    try:
        uses = [use for use in _uses(text) if use.version > sys.version_info[:2]]
    except (_Unclosed, RecursionError):
        return None
    if not uses:
        return None
    pieces, done = [], 0
    for use in uses:
        pieces += [text[done : use.start], use.respelled]
        done = use.end
    return "".join([*pieces, text[done:]]), max(use.version for use in uses)


def as_newer(error: ParseError, needed: Version) -> NewerSyntax:
    wanted, running = ("{}.{}".format(*version) for version in (needed, sys.version_info))
    message = (
        f"this file has syntax of Python {wanted}; run polyregion under {wanted} or later, not {running}"
    )
    return NewerSyntax(message, error.location, error.excerpt)


def _uses(text: str) -> Iterator[_Use]:
    position = 0
    while token := _TOKEN.search(text, position):
        position = token.end()
        if token["quote"]:
            position, version = _string_end(text, token)
            if version:
                yield _Use(
                    token.start(), position, f"f'{_blank(text[token.start() + 2 : position - 1])}'", version
                )
        elif token["parameters"]:
            start, position = token.start("parameters"), _code_end(text, position, "]")
            yield _Use(start, position, _blank(text[start:position]), _generics_version(text[start:position]))
        elif token["type"] and token["alias"] not in _KEYWORDS:
            if text[position] == "[":
                position = _code_end(text, position + 1, "]")
            rest = text[token.start() : token.start("alias")] + text[token.end("alias") : position]
            yield _Use(token.start(), position, token["alias"] + _blank(rest), _generics_version(rest))
        elif token["exceptions"]:
            yield _Use(*token.span("exceptions"), token["exceptions"].replace(",", "|"), (3, 14))
        elif token["lazy"]:
            yield _Use(*token.span("lazy"), token["keyword"].ljust(len(token["lazy"])), (3, 15))


def _generics_version(parameters: str) -> Version:
    """Defaults came a release after type parameters."""
    return (3, 13) if "=" in parameters else (3, 12)


def _blank(text: str) -> str:
    """Spaces for its bytes, on lines that continue each other."""
    return "\\\n".join(" " * len(line.encode(errors="replace")) for line in text.split("\n"))


def _string_end(text: str, opening: re.Match[str]) -> tuple[int, Version | None]:
    """Where a string ends, and the version that it needs if that is after 3.11."""
    prefix, quote = (opening["prefix"] or "").lower(), opening["quote"]
    is_template = prefix in ("t", "rt", "tr")
    has_fields = is_template or prefix in ("f", "rf", "fr")
    version = (3, 14) if is_template else None
    position = opening.end()
    while (found := _IN_STRING.search(text, position)) and not (found[0] == "\n" and len(quote) == 1):
        position = found.end()
        if text.startswith(quote, found.start()):
            return found.start() + len(quote), version
        if has_fields and text.startswith("{{", found.start()):
            position += 1
        elif has_fields and found[0] == "{":
            position = _code_end(text, position, "}:")
            if _is_free_field(text[found.end() : position], quote):
                version = version or (3, 12)
    raise _Unclosed


def _is_free_field(code: str, quote: str) -> bool:
    """Whether a field of an f-string has what only 3.12 allows there."""
    has_line_end = "\n" in code and len(quote) == 1
    has_comment = any(
        token[0].startswith("#") for token in _IN_CODE.finditer(re.sub(r"'.*?'|\".*?\"", "", code))
    )
    return quote in code or "\\" in code or has_line_end or has_comment


def _code_end(text: str, position: int, closers: str) -> int:
    """The offset after the first of `closers` that is outside strings, comments and further brackets."""
    depth = 0
    while token := _IN_CODE.search(text, position):
        position = token.end()
        if token["quote"]:
            position, _ = _string_end(text, token)
        elif depth == 0 and token[0] in closers:
            return position
        elif token[0] in "([{":
            depth += 1
        elif token[0] in ")]}":
            depth -= 1
    raise _Unclosed
