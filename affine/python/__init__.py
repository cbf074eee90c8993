"""Python source to loop tree. The code is read, and never imported or run."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import TypeVar, overload

from ..options import KERNELS, Reading, validated_decorators
from ..text.limits import building_trees
from ..text.source import ParseError, Source
from ..tree import Function, Module
from ..user_ops import Declarations, apply_declarations
from .program import EVERY, Program, read_scope
from .source.files import Project
from .source.ipython import parse_cell
from .source.live import definition_of
from .source.notebooks import NotebookSource, join_cells
from .source.text import as_python

__all__ = ["kernel", "parse_python"]

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Mark a function to be checked, as Numba's decorators do. It is returned unchanged."""
    return function


@overload
def parse_python(
    text_or_function: str,
    *,
    all_functions: bool = False,
    ops: Declarations | None = None,
    kernel_decorators: Sequence[str] = (),
) -> Module: ...
@overload
def parse_python(
    text_or_function: Callable[..., object],
    *,
    all_functions: bool = False,
    ops: Declarations | None = None,
    kernel_decorators: Sequence[str] = (),
) -> Function: ...


def parse_python(
    text_or_function: object,
    *,
    all_functions: bool = False,
    ops: Declarations | None = None,
    kernel_decorators: Sequence[str] = (),
) -> Module | Function:
    """The kernels in source text as a module, or one function object or Numba dispatcher as a function.

    Kernels are the functions that Numba compiles, and those under `kernel` or one of `kernel_decorators`,
    or with `all_functions` every one. The tree is exact where the code is affine, and marks the rest as
    unknown. A function object sees the present values of its globals and closure. Raises ParseError at a
    syntax error, and ValueError for a function whose source cannot be found. `ops` is as in `parse`.
    """
    how = Reading(all_functions, kernel_decorators=validated_decorators(kernel_decorators))
    if isinstance(text_or_function, str):
        module = read_python(Source(text_or_function, language="python"), how)
    else:
        with building_trees():
            definition = definition_of(text_or_function)
            module = Program(all_functions).module(definition.scope.text, [definition])
    if apply_declarations(module, ops).errors:
        raise module.errors[0]
    return module if isinstance(text_or_function, str) else module.functions[0]


def read_python(source: Source, how: Reading = KERNELS, share: slice = EVERY) -> Module:
    """The kernels of a Python file. What cannot be read is listed in the module's `errors`."""
    with building_trees():
        scope = Project.of(how.kernel_decorators, how.checked).enter(as_python(source))
        return read_scope(scope, how.all_functions, share)


def read_notebook(source: Source, how: Reading = KERNELS) -> Module:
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
    project = Project.of(how.kernel_decorators, how.checked)
    return read_scope(project.enter(code, (ast.Module(statements, []), errors)), how.all_functions)
