"""Function objects: their source, and the names that they see in the running program."""

from __future__ import annotations

import ast
import inspect
import sys
from functools import lru_cache
from types import FunctionType, ModuleType

from ...text.source import Source
from .binders import FunctionSyntax
from .ipython import parse_cell
from .scopes import Binding, Definition, Live, Reference, Scope, Unresolved
from .staleness import is_stale
from .text import Text, parse_syntax

_LIBRARIES = (
    "builtins",
    "numpy",
    "numba",
    "numba.typed",
    "numba.cuda",
    "math",
    "functools",
    "polyregion.affine.python",
)


class LiveScope(Scope):
    """What surrounds a function object: its closure and its globals, as they are now."""

    def __init__(self, function: FunctionType, written: Scope) -> None:
        super().__init__(written.node, written.text, written.outer)
        self._function, self._written = function, written

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LiveScope) and other._function is self._function

    def __hash__(self) -> int:
        return hash(self._function)

    def resolve(self, name: str) -> Binding:
        function, written = self._function, self._written.resolve(name)
        if written == Unresolved(is_volatile=True):
            return written
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        try:
            if name in cells:
                value = cells[name].cell_contents
            elif self._written.outer and name in self._written.binders:
                return written  # A decorator's name, which the function itself does not capture.
            else:
                value = function.__globals__[name]
        except (KeyError, ValueError):
            return written
        return _named(value) or Live(value)


def _named(value: object) -> Reference | Definition | None:
    """The member of a known library that an object is, or else its definition."""
    if isinstance(value, ModuleType):
        return Reference(value.__name__)
    if not callable(value):
        return None
    for library in _LIBRARIES:
        members = getattr(sys.modules.get(library), "__dict__", {})
        preferred = getattr(value, "__name__", None)
        for name in (preferred, *members) if isinstance(preferred, str) else members:
            if members.get(name) is value:
                return Reference(f"{library}.{name}")
    try:
        return definition_of(value)
    except (TypeError, ValueError):
        return None


@lru_cache(maxsize=16)
def _definitions(path: str, text: str) -> list[Definition]:
    source = Source(text, path, "python")
    try:
        tree = parse_syntax(source)
    except ValueError:
        tree, _ = parse_cell(source, 0, source.text)
    return list(Scope(tree, Text(source)).definitions())


def _first_line(node: FunctionSyntax) -> int:
    return min(part.lineno for part in (node, *node.decorator_list) if isinstance(part, ast.expr | ast.stmt))


def _fixed(dispatcher: object) -> str | None:
    """Its signatures as text, if it was given some and so compiles for no others."""
    return None if getattr(dispatcher, "_can_compile", True) else repr(getattr(dispatcher, "signatures", []))


def definition_of(value: object) -> Definition:
    """The `def` of a function or of what Numba made of it. Raises TypeError or ValueError."""
    inner = getattr(getattr(value, "gufunc_builder", value), "py_func", value)
    if not isinstance(inner, FunctionType):
        raise TypeError(f"expected source text, a function or a Numba dispatcher, not {type(value).__name__}")
    code = inner.__code__
    try:
        lines, _ = inspect.findsource(code)
    except OSError:
        advice = "pass its text instead"
        if code.co_filename.startswith("<timed "):
            advice = "define it in a cell without %%time"
        raise ValueError(f"the source of {inner.__name__} is not available; {advice}") from None
    text = "".join(lines)
    if is_stale(inner, text):
        raise ValueError(
            f"{code.co_filename} has changed since {code.co_name} was imported; reload its module"
        )
    for found in _definitions(code.co_filename, text):
        if found.node.name == code.co_name and _first_line(found.node) == code.co_firstlineno:
            scope, options = LiveScope(inner, found.scope), getattr(value, "targetoptions", None)
            if options is not None:
                options = {**options, "locals": getattr(value, "locals", None), "signatures": _fixed(value)}
            if inner is not value and ".cuda." in type(value).__module__:
                # The simulator's kernels have no options but this one.
                options = {"device": getattr(value, "_device", False), **(options or {}), "target": "cuda"}
            return Definition(found.node, scope, is_compiled=inner is not value, options=options)
    raise ValueError(f"{code.co_filename} has no `def {code.co_name}` at line {code.co_firstlineno}")
