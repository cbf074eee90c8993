"""Whether a function's file has been edited since it was imported, so that its text is of other code."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType


def is_stale(function: FunctionType, text: str) -> bool:
    """False also where that cannot be told: IPython and import hooks, as pytest's, rewrite what they load."""
    code, loader = function.__code__, function.__globals__.get("__loader__")
    if type(loader) is not SourceFileLoader or loader.path != code.co_filename:
        return False
    return (code.co_firstlineno, _meaning(code)) not in _meanings(text)


def _meaning(code: CodeType) -> tuple[object, ...]:
    """All but the positions of its instructions, which a comment may move."""
    return code.co_qualname, code.co_code, code.co_names, code.co_varnames, *map(_constant, code.co_consts)


def _constant(value: object) -> object:
    if isinstance(value, CodeType):
        return _meaning(value)
    # As text, a NaN equals itself and 1 differs from 1.0. But the order of a set is not fixed.
    return value if isinstance(value, frozenset | int) else repr(value)


@lru_cache(maxsize=16)
def _meanings(text: str) -> frozenset[tuple[int, object]]:
    """Of each function in the text, with its first line."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = compile(text, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return frozenset()
    return frozenset((code.co_firstlineno, _meaning(code)) for code in _within(module))


def _within(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _within(constant)
