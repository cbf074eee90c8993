"""What a user has, to a tree. Each public function that takes a module or a function goes through here."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from textwrap import dedent
from types import FunctionType, MethodType
from typing import TypeAlias

from .reading import is_python, parse, parse_file
from .text.source import printable
from .tree import Function, Module
from .user_ops import Declarations

#: A tree, a path, MLIR or Python text, a Python function or a Numba dispatcher.
Target: TypeAlias = Module | Function | str | os.PathLike[str] | Callable[..., object]

_EXPECTED = "a path, MLIR or Python text, a module, a function, a Python function or a Numba dispatcher"
_PYTHON_DEFINITION = re.compile(r"^[ \t]*def +\w+ *[(\[]", re.M)
_MAX_NAMES = 20


class NotOneFunction(TypeError, ValueError):
    """One function is needed, and there are several or none. It is also the wrong kind of argument."""


def load(
    target: Target, ops: Declarations | None = None, kernel_decorators: Sequence[str] = ()
) -> Module | Function:
    """The tree of a target. `ops` and `kernel_decorators` are for one that is yet to be read.

    A string is a path if that exists, or else if it has neither a brace nor a second line.
    """
    if isinstance(target, Module | Function):
        if ops:
            raise ValueError("this target has been read already; give `ops` to the function that reads it")
        return target
    if isinstance(target, str) and _is_text(target):
        return _read_text(target, ops, kernel_decorators)
    if isinstance(target, str | os.PathLike):
        return parse_file(target, ops=ops, kernel_decorators=kernel_decorators)
    if not callable(target) or isinstance(target, type):
        raise TypeError(f"expected {_EXPECTED}, not {_kind_of(target)}")
    return _read_callable(target, ops, kernel_decorators)


def as_tree(target: Target) -> Module | Function:
    """As `load`, but a path or text with nothing to analyse is an error, so that it cannot pass for safe."""
    tree = load(target)
    if (
        tree is not target
        and isinstance(tree, Module)
        and not (tree.functions or tree.hosts or tree.omissions)
    ):
        raise NotOneFunction(_lacking(tree))
    return tree


def as_function(target: Target) -> Function:
    """The one function of a target. If it has several, the error lists their names."""
    tree = load(target)
    if isinstance(tree, Function):
        return tree
    if not tree.functions:
        raise NotOneFunction(_lacking(tree))
    if len(tree.functions) > 1:
        raise NotOneFunction(_too_many(tree, _spelling(target)))
    return tree.functions[0]


def _is_text(string: str) -> bool:
    looks_like_text = "{" in string or "\n" in string or _PYTHON_DEFINITION.match(string)
    return bool(looks_like_text) and not os.path.exists(string)


def _read_text(text: str, ops: Declarations | None, kernel_decorators: Sequence[str]) -> Module:
    """Of Python text that marks no kernel, every function is meant."""
    if not _PYTHON_DEFINITION.search(text):
        return parse(text, ops=ops)
    from .python import parse_python

    text = dedent(text)
    module = parse_python(text, ops=ops, kernel_decorators=kernel_decorators)
    if module.functions or module.omissions:
        return module
    return parse_python(text, all_functions=True, ops=ops)


def _read_callable(
    target: Callable[..., object], ops: Declarations | None, kernel_decorators: Sequence[str]
) -> Function:
    """A method is its function. A decorator's wrapper that touches no element stands for what it wraps."""
    from .python import parse_python

    if isinstance(target, MethodType):
        target = target.__func__
    function = parse_python(target, ops=ops, kernel_decorators=kernel_decorators)
    is_interpreted = isinstance(target, FunctionType) and not hasattr(target, "py_func")
    if is_interpreted and not function.all_accesses and (inner := getattr(target, "__wrapped__", None)):
        return _read_callable(inner, ops, kernel_decorators)
    return function


def _kind_of(value: object) -> str:
    if isinstance(value, type):
        return f"the class {value.__name__}"
    return type(value).__name__


def _lacking(module: Module) -> str:
    path = printable(module.source.path)
    if module.errors:
        return f"{path} has no function that could be read: {module.errors[0].message}"
    if module.omissions:
        return f"{path} has no function that is read: {printable(module.omissions[0].message)}"
    if is_python(module.source.path):
        return f"{path} has no kernel; mark one with @kernel, or use parse_file(path, all_functions=True)"
    return f"{path} has no function with a body"


def _spelling(target: Target) -> str:
    """How the caller gets at the module of a target."""
    if isinstance(target, Module):
        return "module"
    if not (isinstance(target, str) and _is_text(target)):
        return "parse_file(path)"
    if _PYTHON_DEFINITION.search(target):
        return "parse_python(text, all_functions=True)"
    return "parse(text)"


def _too_many(module: Module, spelling: str) -> str:
    functions = module.functions
    names = ", ".join(function.label for function in functions[:_MAX_NAMES])
    if len(functions) > _MAX_NAMES:
        names += f" and {len(functions) - _MAX_NAMES} more"
    symbols = [function.name for function in functions]
    unique = next((name for name in symbols if name and symbols.count(name) == 1), None)
    choice = f"[{unique!r}]" if unique else ".functions[0]"
    found = f"{module.source.path} has {len(functions)}: {names}"
    return printable(f"expected a function, but {found}; choose one, as in {spelling}{choice}")
