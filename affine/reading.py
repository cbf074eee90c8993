"""The ways in: text or a file, to a module."""

from __future__ import annotations

import os

from .mlir import read_mlir
from .text.source import Source
from .tree import Module

PYTHON_SUFFIXES = (".py", ".ipynb")


def parse(text: str, path: str = "<string>", *, strict: bool = True) -> Module:
    """Read MLIR text. `path` is what positions call it. Known ops are kept exactly, others as they stand.

    Raises ParseError at the first error. With `strict=False` the functions that cannot be read
    are left out instead, and listed in the module's `errors`.
    """
    return _checked(read_mlir(Source(text, path)), strict)


def parse_file(path: str | os.PathLike[str], *, strict: bool = True, all_functions: bool = False) -> Module:
    """Read an MLIR file as `parse` reads text, or a `.py` or `.ipynb` file as `parse_python` does.

    It is as exact as they are. Raises OSError if it cannot be opened.
    """
    return _checked(read(Source.read(path), all_functions), strict)


def is_python(path: str) -> bool:
    return path.lower().endswith(PYTHON_SUFFIXES)


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def read(source: Source, all_functions: bool = False) -> Module:
    """Read a source in the language that its path's ending names. MLIR is the default."""
    if not is_python(source.path):
        return read_mlir(source)
    from . import python  # Only those who check Python pay for importing its front end.

    return (
        python.read_notebook(source, all_functions)
        if is_notebook(source.path)
        else python.read_python(source, all_functions)
    )


def _checked(module: Module, strict: bool) -> Module:
    if strict and module.errors:
        raise module.errors[0]
    return module
