"""A cursor over MLIR text. There is no token list: each reader asks for what it expects next."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from .limits import MAX_BRACKET_DEPTH, MAX_LITERAL_DIGITS
from .source import ParseError, Source

T = TypeVar("T")

SPACE = r"\s*+(?://[^\n]*+\s*+)*+"
WORD = r"[A-Za-z_][\w$.]*+"
STRING = r'"(?:[^"\\\n]++|\\.)*+"'
SUFFIX = r"(?:\d++|[A-Za-z_$.\-][\w$.\-]*+)"

_SPACE = re.compile(SPACE)
_WORD = re.compile(WORD)
_NEXT_WORD = re.compile(f"{SPACE}({WORD})")
_STRING = re.compile(STRING)
_INTEGER = re.compile(r"(?:-\s*)?(?:0x[0-9a-fA-F]+|\d+)")
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)")
_BRACKET = re.compile(rf"{STRING}|//[^\n]*|->|[<>]=|[()\[\]{{}}<>]")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


class Scanner:
    """Reads `source.text[start:end]`. Space and comments are skipped before each token, not after."""

    def __init__(self, source: Source, start: int = 0, end: int | None = None) -> None:
        self.source = source
        self.text = source.text
        self.pos = start
        self.end = len(self.text) if end is None else end
        self.depth = 0

    def skip(self) -> int:
        """Move to the next token and return its offset."""
        self.pos = self._next()
        return self.pos

    def _next(self) -> int:
        """The offset of the next token."""
        space = _SPACE.match(self.text, self.pos, self.end)
        return space.end() if space else self.pos

    def error(self, message: str, offset: int | None = None) -> ParseError:
        """An error at `offset`, or else at the next token if that is on this line."""
        if offset is None:
            here = self.pos
            offset = self.skip()
            if offset >= self.end or "\n" in self.text[here:offset]:
                offset = here
        if offset >= self.end:
            offset = len(self.text[: self.end].rstrip())
        return self.source.error(offset, message)

    def peek(self, literal: str) -> bool:
        """Whether the next token starts with `literal`."""
        return self.text.startswith(literal, self._next(), self.end)

    def accept(self, literal: str) -> bool:
        """Consume punctuation if it is next."""
        start = self._next()
        if not self.text.startswith(literal, start, self.end):
            return False
        self.pos = start + len(literal)
        return True

    def expect(self, literal: str) -> None:
        """Consume punctuation or a keyword that must be next."""
        if not (self.keyword(literal) if literal[0].isalpha() else self.accept(literal)):
            raise self.error(f"expected '{literal}'")

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Consume `pattern` if it is next."""
        found = pattern.match(self.text, self._next(), self.end)
        if found:
            self.pos = found.end()
        return found

    def need(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        """Consume `pattern`, which must be next."""
        found = self.match(pattern)
        if found is None:
            raise self.error(f"expected {what}")
        return found

    def keyword(self, *words: str) -> str | None:
        """Consume one of `words` if it is the whole of the next word."""
        found = _NEXT_WORD.match(self.text, self.pos, self.end)
        if found is None or found[1] not in words:
            return None
        self.pos = found.end()
        return found[1]

    def word(self, what: str = "a name") -> str:
        """A bare identifier."""
        return self.need(_WORD, what)[0]

    def optional_string(self) -> str | None:
        """The contents of a string literal, if one is next."""
        found = self.match(_STRING)
        return None if found is None else unquote(found[0])

    def optional_integer(self) -> int | None:
        """A decimal or hexadecimal integer, if one is next."""
        found = self.match(_INTEGER)
        return None if found is None else self.to_integer(found[0])

    def integer(self) -> int:
        """A decimal or hexadecimal integer."""
        return self.to_integer(self.need(_INTEGER, "an integer")[0])

    def to_integer(self, digits: str) -> int:
        """The value of the literal that was just consumed."""
        if len(digits) > MAX_LITERAL_DIGITS:
            raise self.error(f"this integer has over {MAX_LITERAL_DIGITS} digits", self.pos - len(digits))
        return int(without_space(digits), 16 if "x" in digits else 10)

    def separated(self, item: Callable[[], T]) -> list[T]:
        """One or more items with commas between them."""
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def bracketed(self, opener: str, item: Callable[[], T]) -> list[T]:
        """A possibly empty list of items between `opener` and its closer."""
        self.expect(opener)
        if self.accept(_CLOSERS[opener]):
            return []
        items = self.nested(lambda: self.separated(item))
        self.expect(_CLOSERS[opener])
        return items

    def nested(self, read: Callable[[], T]) -> T:
        """Run a reader one level of brackets further in."""
        self.depth += 1
        if self.depth > MAX_BRACKET_DEPTH:
            raise self._too_deep(self.pos)
        result = read()
        self.depth -= 1
        return result

    def balanced(self) -> str:
        """Consume from the opening bracket that is next through its closer, and return that text."""
        start = self.skip()
        if self.text[start : start + 1] not in _CLOSERS:
            raise self.error("expected an opening bracket")
        wanted: list[str] = []
        for found in _BRACKET.finditer(self.text, start, self.end):
            token = ">" if found[0] == ">=" and wanted[-1:] == [">"] else found[0]
            if token in _CLOSERS:
                wanted.append(_CLOSERS[token])
                if len(wanted) > MAX_BRACKET_DEPTH:
                    raise self._too_deep(found.start())
            elif wanted and token in (")", "]", "}", ">"):
                if token == wanted[-1]:
                    wanted.pop()
                elif token != ">":
                    raise self.error(f"expected '{wanted[-1]}'", found.start())
                if not wanted:
                    self.pos = found.start() + 1
                    return self.text[start : self.pos]
        raise self.error(f"this '{self.text[start]}' is never closed", start)

    def finish(self) -> None:
        """Require that nothing is left."""
        if self.skip() < self.end:
            raise self.error("unexpected text")

    def _too_deep(self, offset: int) -> ParseError:
        return self.error(f"brackets are nested over the limit of {MAX_BRACKET_DEPTH}", offset)


def without_space(literal: str) -> str:
    """A sign is a token of its own, so `- 1` is a number."""
    return "".join(literal.split())


def unquote(literal: str) -> str:
    """The contents of an MLIR string literal."""

    def unescape(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code, 16)]) if len(code) == 2 else {b"n": b"\n", b"t": b"\t"}.get(code, code)

    body = literal[1:-1]
    if "\\" not in body:
        return body
    return _ESCAPE.sub(unescape, body.encode("utf-8", "replace")).decode("utf-8", "replace")


def quote(text: str) -> str:
    """`text` as an MLIR string literal."""
    data = text.encode("utf-8", "replace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data) + '"'
