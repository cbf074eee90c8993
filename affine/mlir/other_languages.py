"""Source files that are taken for MLIR by mistake."""

from __future__ import annotations

import os
import re

from ..text.source import ParseError, Source

_C_ADVICE = "translate it to MLIR first, as Polygeist's cgeist does"
#: Each language, with the endings of its files, what gives its text away, and what to do about it.
_LANGUAGES = (
    ("CUDA", ".cu .cuh .hip", r"\b__global__\b", _C_ADVICE),
    ("C or C++", ".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .cl", r"^[ \t]*#[ \t]*include *[<\"]", _C_ADVICE),
    ("LLVM IR", ".ll", r"^define [^\n]*@[^\n]*\{$", "use `mlir-translate --import-llvm` first"),
    ("Fortran", ".f .f90 .f95 .f03 .f08", r"(?i)^[ \t]*end +subroutine\b", "translate it to MLIR first"),
)


def other_language(source: Source) -> ParseError | None:
    """For a source in which no MLIR was found, the error that says what it is instead, if that is plain."""
    ending = os.path.splitext(source.path)[1].lower()
    by_name = [language for language in _LANGUAGES if ending in language[1].split()]
    by_text = (language for language in _LANGUAGES if re.search(language[2], source.text, re.M))
    for name, _, _, advice in by_name or by_text:
        message = f"{name} is not read, only MLIR and Python; {advice}"
        return ParseError(message, source.location(0))
    return None
