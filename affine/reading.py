"""The ways in: text or a file, to a module."""

from __future__ import annotations

import os
from collections.abc import Sequence

from .mlir import read_mlir
from .options import Reading as Reading
from .options import validated_decorators
from .text.source import Source
from .tree import Module
from .user_ops import Declarations, apply_declarations

PYTHON_SUFFIXES = (".py", ".ipynb")


def parse(
    text: str, path: str = "<string>", *, strict: bool = True, ops: Declarations | None = None
) -> Module:
    """Read MLIR text. `path` is what positions call it. Known ops are kept exactly, others as they stand.

    Raises ParseError at the first error. With `strict=False` the functions that cannot be read
    are left out instead, and listed in the module's `errors`.

    `ops` says what other ops and functions do, as `[tool.polyregion.ops]` does: `{"my.load": "load"}`.
    """
    return _checked(apply_declarations(read_mlir(Source(text, path)), ops), strict)


def parse_file(
    path: str | os.PathLike[str],
    *,
    strict: bool = True,
    all_functions: bool = False,
    ops: Declarations | None = None,
    kernel_decorators: Sequence[str] = (),
) -> Module:
    """Read an MLIR file as `parse` reads text, or a `.py` or `.ipynb` file as `parse_python` does.

    It is as exact as they are, and follows imports into the project's other Python files.
    Raises OSError if it cannot be opened.
    """
    how = Reading(all_functions, ops, kernel_decorators=validated_decorators(kernel_decorators))
    return _checked(read(Source.read(path), how), strict)


def is_python(path: str) -> bool:
    return path.lower().endswith(PYTHON_SUFFIXES)


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def read(source: Source, how: Reading) -> Module:
    """Read a source in the language that its path's ending names. MLIR is the default."""
    return apply_declarations(_translate(source, how), how.ops)


def _translate(source: Source, how: Reading) -> Module:
    if not is_python(source.path):
        return read_mlir(source, repeats=how.repeats)
    from . import python  # Only those who check Python pay for importing its front end.

    if is_notebook(source.path):
        return python.read_notebook(source, how)
    return python.read_python(source, how)


def _checked(module: Module, strict: bool) -> Module:
    if strict and module.errors:
        raise module.errors[0]
    return module
