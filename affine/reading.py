"""The ways in: text or a file, to a module."""

from __future__ import annotations

import os

from .mlir import read_mlir
from .source import Source
from .tree import Module


def parse(text: str, path: str = "<string>", *, strict: bool = True) -> Module:
    """Read MLIR text. `path` is what positions call it.

    Raises ParseError at the first error. With `strict=False` the parts that cannot be read are left
    out instead, and listed in the module's `errors`.
    """
    return _checked(read_mlir(Source(text, path)), strict)


def parse_file(path: str | os.PathLike[str], *, strict: bool = True) -> Module:
    """Read an MLIR file, as `parse` reads text. Raises OSError if it cannot be opened."""
    return _checked(read_mlir(Source.read(path)), strict)


def _checked(module: Module, strict: bool) -> Module:
    if strict and module.errors:
        raise module.errors[0]
    return module
