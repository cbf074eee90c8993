"""Python source to loop tree. The code is read, and never imported or run."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TypeVar, overload

from ..text.limits import building_trees
from ..text.source import ParseError, Source
from ..tree import Function, Module
from ..user_ops import Declarations, apply_declarations
from .program import EVERY, Program, read_tree
from .source.ipython import parse_cell
from .source.live import definition_of
from .source.notebooks import NotebookSource, join_cells
from .source.recovery import parse_around_errors
from .source.text import Text, as_python, parse_syntax

__all__ = ["kernel", "parse_python"]

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Mark a function to be checked, as Numba's decorators do. It is returned unchanged."""
    return function


@overload
def parse_python(
    text_or_function: str, *, all_functions: bool = False, ops: Declarations | None = None
) -> Module: ...
@overload
def parse_python(
    text_or_function: Callable[..., object], *, all_functions: bool = False, ops: Declarations | None = None
) -> Function: ...


def parse_python(
    text_or_function: object, *, all_functions: bool = False, ops: Declarations | None = None
) -> Module | Function:
    """The kernels in source text as a module, or one function object or Numba dispatcher as a function.

    Kernels are the functions under `njit`, `jit`, `guvectorize` or `kernel`, or with `all_functions`
    every one. The tree is exact where the code is affine, and marks the rest as unknown. A function
    object sees the present values of its globals and closure. Raises ParseError at a syntax error, and
    ValueError for a function whose source cannot be found. `ops` is as in `parse`.
    """
    if isinstance(text_or_function, str):
        module = read_python(Source(text_or_function, language="python"), all_functions)
    else:
        with building_trees():
            definition = definition_of(text_or_function)
            module = Program(all_functions).module(definition.scope.text, [definition])
    if apply_declarations(module, ops).errors:
        raise module.errors[0]
    return module if isinstance(text_or_function, str) else module.functions[0]


def read_python(source: Source, all_functions: bool = False, share: slice = EVERY) -> Module:
    """The kernels of a Python file. What cannot be read is listed in the module's `errors`."""
    source = as_python(source)
    with building_trees():
        lines = source.text.split("\n")
        tree, errors = parse_around_errors(lambda lines: parse_syntax(source, 0, "\n".join(lines)), lines)
        return read_tree(tree, Text(source), all_functions, errors, share)


def read_notebook(source: Source, all_functions: bool = False) -> Module:
    """The kernels of a notebook, from its JSON. A function or cell that cannot be read is left out.

    The module's source is a `NotebookSource`, unless the JSON itself is at fault.
    """
    try:
        code: NotebookSource = join_cells(source)
    except ParseError as error:
        return Module(source, [], [error])
    statements, errors = list[ast.stmt](), list[ParseError]()
    for before, text in code.cells:
        tree, found = parse_cell(code, before, text)
        statements += tree.body
        errors += found
    return read_tree(ast.Module(statements, []), Text(code), all_functions, errors)
