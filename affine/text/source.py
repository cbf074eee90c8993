"""Source text, positions in it, and the error that points at one."""

from __future__ import annotations

import math
import os
import re
import unicodedata
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import BinaryIO, Literal, NamedTuple

from .limits import MAX_FILE_BYTES

Language = Literal["mlir", "python"]

_EXCERPT_WIDTH = 160
#: UTF-16 and UTF-32 are read with a byte order mark, and UTF-16 also without one.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "latin_1"]
#: CR CR LF is what converting a file twice leaves. Python counts it as two line ends, and MLIR as one.
_LINE_ENDS = {"mlir": re.compile(r"\r+\n|\r"), "python": re.compile(r"\r\n?")}


class Location(NamedTuple):
    """A position in a file. Lines and columns count characters, from 1."""

    path: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{printable(self.path)}:{self.line}:{self.column}"


class Source:
    """The text of one input, with `\\n` line ends. Nodes refer to it by character offsets."""

    def __init__(self, text: str, path: str = "<string>", language: Language = "mlir") -> None:
        text = text.removeprefix("\ufeff")
        if "\r" in text:
            is_python = language == "python" or path.lower().endswith(".py")
            text = _LINE_ENDS["python" if is_python else "mlir"].sub("\n", text)
        self.text = text
        self.path = path
        self.language = language

    @classmethod
    def read(cls, path: str | os.PathLike[str], language: Language = "mlir") -> Source:
        """Read a file in any encoding that editors and shells produce."""
        with open(path, "rb") as stream:
            return cls.from_stream(stream, os.fspath(path), language)

    @classmethod
    def from_stream(cls, stream: BinaryIO, path: str, language: Language = "mlir") -> Source:
        """Read a binary stream to its end, or to the size limit."""
        data = stream.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise cls("", path).error(0, f"the input is over the limit of {MAX_FILE_BYTES >> 20} MiB")
        if data.startswith(b"ML\xefR"):
            advice = "turn it into text with `mlir-opt FILE -o FILE.txt.mlir`"
            raise cls("", path).error(0, f"this is MLIR bytecode; {advice}")
        return cls(_decode(data), path, language)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))][:-1]

    def location(self, offset: int) -> Location:
        """The line and column of a character offset."""
        line = bisect_right(self._line_starts, offset)
        return Location(self.path, line, offset - self._line_starts[line - 1] + 1)

    def offset(self, line: int, column: int = 1) -> int:
        """The character offset of a line and column."""
        return self._line_starts[min(line, len(self._line_starts)) - 1] + column - 1

    def line(self, number: int) -> str:
        """The text of one line."""
        start = self.offset(number)
        end = self.text.find("\n", start)
        return self.text[start:] if end < 0 else self.text[start:end]

    def excerpt(self, start: int, end: int) -> str:
        """The line that holds `start`, with carets under `start:end`, safe to print to a terminal."""
        _, number, column = self.location(start)
        line, first = self.line(number), column - 1
        marked = line[first : first + max(end - start, 1)][:_EXCERPT_WIDTH]
        before, after = line[:first], line[first + len(marked) :]
        if len(before) > _EXCERPT_WIDTH:
            before = "..." + before[-_EXCERPT_WIDTH // 2 :]
        if len(after) > _EXCERPT_WIDTH:
            after = after[: _EXCERPT_WIDTH // 2] + "..."
        before, marked, after = (printable(part.replace("\t", "  ")) for part in (before, marked, after))
        gutter = f"{number:5}"
        carets = " " * _width(before) + "^" * max(_width(marked), 1)
        return f"{gutter} | {before}{marked}{after}\n{' ' * len(gutter)} | {carets}"

    def error(self, offset: int, message: str) -> ParseError:
        """An error at a character offset, for the caller to raise."""
        return ParseError(message, self.location(offset), self.excerpt(offset, offset) if self.text else "")


class ParseError(ValueError):
    """Input that cannot be read. `str()` gives `file:line:column`, the message and a caret."""

    def __init__(self, message: str, location: Location, excerpt: str = "") -> None:
        super().__init__(message, location, excerpt)
        self.message = message
        self.location = location
        self.excerpt = excerpt

    def __str__(self) -> str:
        return f"{printable(f'{self.location}: error: {self.message}')}\n{self.excerpt}".rstrip()


def printable(text: str) -> str:
    """One line of users' text, with whatever a terminal would act on spelled as an escape."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(bool(unicodedata.combining(char)) for char in text)


def _decode(data: bytes) -> str:
    """There is always an answer: no reading is rejected as too odd, and any bytes are Latin-1."""
    if data.isascii() and b"\0" not in data:
        return data.decode("ascii")
    from charset_normalizer import from_bytes  # It takes a while to import, and most files are ASCII.

    return str(
        from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False).best()
    )
