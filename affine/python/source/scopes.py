"""Which statement binds each name, and what a name outside a kernel stands for."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from .text import Text

FunctionSyntax: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef

#: What these names mean where nothing binds them, as in one cell of a notebook or after `import *`.
_CUSTOMARY = {"np": "numpy", "numpy": "numpy", "nb": "numba", "numba": "numba", "math": "math"} | {
    name: f"numba.{name}" for name in ("njit", "jit", "guvectorize", "prange")
}
_CUSTOMARY |= {
    name: f"numba.{name}"
    for stem in ("int", "uint")
    for name in (*(f"{stem}{width}" for width in (8, 16, 32, 64, "c", "p")), "float32", "float64", "boolean")
}
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_WITHOUT_BLOCKS = frozenset((*_SCOPES, ast.Assign, ast.AugAssign, ast.Expr, ast.Assert, ast.Return))


@dataclass(frozen=True)
class Reference:
    """A module or one of its members, by its full name, such as `numpy.zeros`."""

    path: str

    @property
    def is_library(self) -> bool:
        """Whether it is part of Python, NumPy or Numba, rather than possibly the user's data."""
        package = self.path.partition(".")[0]
        return package in ("numpy", "numba") or package in sys.stdlib_module_names


@dataclass(frozen=True)
class Definition:
    """A `def`, with the scope around it."""

    node: FunctionSyntax
    scope: Scope
    #: Whether it is known to have been given to Numba, whatever its decorators say.
    is_compiled: bool = False
    #: The keywords that it was compiled with, if a running program shows them.
    options: Mapping[str, object] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Assigned:
    """A name that is bound once, to this expression."""

    node: ast.expr
    scope: Scope


@dataclass(frozen=True)
class Live:
    """An object in a running program."""

    value: object


@dataclass(frozen=True)
class Unresolved:
    """A name whose value the source does not fix. A volatile one may change while a kernel runs."""

    is_volatile: bool = False


Binding: TypeAlias = Reference | Definition | Assigned | Live | Unresolved


def statements(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """Every statement of one scope, in source order."""
    stack = list(body)[::-1]
    while stack:
        statement = stack.pop()
        yield statement
        if type(statement) not in _WITHOUT_BLOCKS:
            stack += [inner for block in blocks(statement) for inner in block][::-1]


def blocks(statement: ast.stmt) -> list[list[ast.stmt]]:
    """The lists of statements directly in a compound statement."""
    if type(statement) is ast.For or type(statement) is ast.If:
        return [statement.body, statement.orelse]
    clauses = getattr(statement, "handlers", None) or getattr(statement, "cases", ())
    found = [getattr(statement, "body", None), *(clause.body for clause in clauses)]
    found += [getattr(statement, "orelse", None), getattr(statement, "finalbody", None)]
    return [block for block in found if block]


def target_names(target: ast.AST | None) -> list[str]:
    """The variables that an assignment to `target` binds."""
    if isinstance(target, ast.Name):
        return [target.id]
    if isinstance(target, ast.Tuple | ast.List):
        return [name for element in target.elts for name in target_names(element)]
    return target_names(target.value) if isinstance(target, ast.Starred) else []


def walrus_names(node: ast.AST) -> list[str]:
    return [inner.target.id for inner in ast.walk(node) if isinstance(inner, ast.NamedExpr)]


def mentioned_names(node: ast.AST) -> list[str]:
    return list(dict.fromkeys(inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)))


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    every = (
        *arguments.posonlyargs,
        *arguments.args,
        arguments.vararg,
        *arguments.kwonlyargs,
        arguments.kwarg,
    )
    return [argument for argument in every if argument]


def _bound_by(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.For() | ast.AugAssign() | ast.AsyncFor() | ast.AnnAssign(value=ast.expr()):
            return target_names(statement.target)
        case ast.If() | ast.Expr() | ast.Assert() | ast.Return():
            return []
        case ast.Assign() | ast.Delete():
            return [name for target in statement.targets for name in target_names(target)]
        case ast.With() | ast.AsyncWith():
            return [name for item in statement.items for name in target_names(item.optional_vars)]
        case ast.Import() | ast.ImportFrom():
            return list(imported(statement))
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [statement.name]
        case ast.Try() | ast.TryStar():
            return [handler.name for handler in statement.handlers if handler.name]
        case ast.Match():
            patterns = (inner for case in statement.cases for inner in ast.walk(case.pattern))
            return [name for p in patterns if (name := getattr(p, "name", None) or getattr(p, "rest", None))]
    return target_names(getattr(statement, "name", None))


def _bindings(
    statement: ast.stmt, known: dict[ast.stmt, list[tuple[str, ast.stmt]]]
) -> list[tuple[str, ast.stmt]]:
    """Each name that it or a statement within it binds. Each loop around it asks again."""
    if statement not in known:
        found = known[statement] = [(name, statement) for name in _bound_by(statement)]
        for block in () if type(statement) in _WITHOUT_BLOCKS else blocks(statement):
            for inner in block:
                found += _bindings(inner, known)
    return known[statement]


def binders(body: list[ast.stmt], text: Text) -> dict[str, list[ast.stmt | None]]:
    """For each name, the statements that bind it. None stands for a `:=`."""
    found: dict[str, list[ast.stmt | None]] = {}
    for statement in body:
        for name, binder in _bindings(statement, text.bindings):
            found.setdefault(name, []).append(binder)
    for statement in body if text.has_walrus else ():
        for name in walrus_names(statement):
            found.setdefault(name, []).append(None)
    return found


def imported(statement: ast.Import | ast.ImportFrom) -> dict[str, Reference]:
    """The names that an import binds."""
    if isinstance(statement, ast.ImportFrom):
        module = "." * statement.level + (statement.module or "")
        return {alias.asname or alias.name: Reference(f"{module}.{alias.name}") for alias in statement.names}
    paths = (
        (alias, alias.name if alias.asname else alias.name.partition(".")[0]) for alias in statement.names
    )
    return {alias.asname or path: Reference(path) for alias, path in paths}


class Scope:
    """The names of a module or function."""

    def __init__(self, node: ast.Module | FunctionSyntax, text: Text, outer: Scope | None = None) -> None:
        self.node = node
        self.text = text
        self.outer = outer

    @cached_property
    def binders(self) -> dict[str, list[ast.stmt | None]]:
        """As the function `binders`, with None for a parameter too."""
        found = binders(self.node.body, self.text)
        for argument in () if isinstance(self.node, ast.Module) else parameters_of(self.node.args):
            found.setdefault(argument.arg, []).append(None)
        return found

    @cached_property
    def volatile(self) -> frozenset[str]:
        """The names that are declared `global` or `nonlocal` and assigned, here or in a function within."""
        text = self.text.source.text if isinstance(self.node, ast.Module) else self.text.segment(self.node)
        if "global" not in text and "nonlocal" not in text:
            return frozenset()
        found: set[str] = set()
        for inner in ast.walk(self.node):
            if isinstance(inner, _SCOPES):
                lists = (s.names for s in statements(inner.body) if isinstance(s, ast.Global | ast.Nonlocal))
                if declared := {name for names in lists for name in names}:
                    found |= declared & binders(inner.body, self.text).keys()
        return frozenset(found)

    @cached_property
    def _declared_global(self) -> frozenset[str]:
        found = (s.names for s in statements(self.node.body) if isinstance(s, ast.Global))
        return frozenset(name for names in found for name in names)

    def __eq__(self, other: object) -> bool:
        return type(other) is Scope and other.node is self.node

    def __hash__(self) -> int:
        return hash(self.node)

    def resolve(self, name: str) -> Binding:
        """What `name` stands for in a function that is defined in this scope."""
        if name in self.volatile:
            return Unresolved(is_volatile=True)
        if name in self.binders:
            return self._only_binding(name)
        if self.outer is None:
            return self._unbound(name)
        scope = self.outer
        while scope.outer is not None and name in self._declared_global:
            scope = scope.outer
        return scope.resolve(name)

    def _only_binding(self, name: str) -> Binding:
        found = self.binders[name]
        if len(found) > 1:
            found = [statement for statement in found if statement not in self._fallbacks] or found
            if not all(isinstance(statement, ast.Import | ast.ImportFrom) for statement in found):
                return Unresolved()
        meanings = {self._meaning(name, statement) for statement in found}
        # After `import *`, only a later binding that is sure to run tells what a name is.
        first = found[0].lineno if "*" in self.binders and found[0] and found[0] in self.node.body else 0
        is_overridden = any(star and star.lineno > first for star in self.binders.get("*", ()))
        meaning = meanings.pop()
        return Unresolved() if meanings or (is_overridden and not isinstance(meaning, Reference)) else meaning

    @cached_property
    def _fallbacks(self) -> set[ast.stmt]:
        """The statements that stand in for Numba where it is not installed."""
        found: set[ast.stmt] = set()
        for statement in statements(self.node.body):
            if isinstance(statement, ast.Try):
                imports = (s for s in statement.body if isinstance(s, ast.Import | ast.ImportFrom))
                if any(r.path.partition(".")[0] == "numba" for s in imports for r in imported(s).values()):
                    found.update(s for handler in statement.handlers for s in statements(handler.body))
        return found

    def _meaning(self, name: str, statement: ast.stmt | None) -> Binding:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            return imported(statement)[name]
        if isinstance(statement, FunctionSyntax):
            return Definition(statement, self)
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            for target in targets:
                if value := paired(name, target, statement.value):
                    return Assigned(value, self)
        return Unresolved()

    def _unbound(self, name: str) -> Binding:
        stars = [imported(s)["*"].path for s in self.binders.get("*", ()) if isinstance(s, ast.ImportFrom)]
        if name in ("min", "max") and set(stars) - {"numba.*", "math.*"}:
            return Unresolved()  # NumPy's take an axis second.
        if hasattr(builtins, name):
            return Reference(f"builtins.{name}")
        if name in _CUSTOMARY:
            return Reference(_CUSTOMARY[name])
        return Unresolved()

    def path(self, node: ast.expr, depth: int = 0) -> str:
        """The full name of the module member that an expression names, or an empty string."""
        if isinstance(node, ast.Attribute):
            base = self.path(node.value, depth)
            return base and f"{base}.{node.attr}"
        binding = self.resolve(node.id) if isinstance(node, ast.Name) else None
        if isinstance(binding, Assigned) and depth < 8:
            return binding.scope.path(binding.node, depth + 1)
        return binding.path if isinstance(binding, Reference) else ""

    def definitions(self) -> Iterator[Definition]:
        """Every `def` in it, at any depth, in source order."""
        pending = list(statements(self.node.body))[::-1]
        while pending:
            statement = pending.pop()
            if isinstance(statement, ast.ClassDef):
                pending += list(statements(statement.body))[::-1]
            elif isinstance(statement, FunctionSyntax):
                yield Definition(statement, self)
                if self.text.segment(statement).count("def") > 1:
                    yield from Scope(statement, self.text, self).definitions()


def paired(name: str, target: ast.expr, value: ast.expr) -> ast.expr | None:
    """The part of `value` that goes to `name`, as in `H, W = 4, 5`."""
    if isinstance(target, ast.Name):
        return value if target.id == name else None
    if not (isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)):
        return None
    if any(isinstance(element, ast.Starred) for element in target.elts + value.elts):
        return None
    return next(filter(None, map(paired, [name] * len(target.elts), target.elts, value.elts)), None)
