"""Decorators that are not known to compile a function, and not known to leave it alone either."""

from __future__ import annotations

import ast
import re

from ..source.scopes import Assigned, Binding, Class, Definition, FunctionSyntax, Reference, Scope, choices_of
from .decorators import numba_role

#: Packages whose decorators cache, test, register or describe a function.
_HARMLESS = re.compile(
    "pytest|hypothesis|mock|nose|parameterized|flaky|click|typer|(cy)?toolz|joblib|cachetools|attrs?|pydantic"
    "|typing_extensions|typeguard|beartype|deprecated|deprecation|decorator|wrapt|multipledispatch|sklearn"
    "|scipy|pandas|xarray|dask|matplotlib|astropy|flask|fastapi|django|torch|jax|tensorflow|polyregion"
)
#: As in `@size.setter` and `@convert.register(int)`.
_OF_DESCRIPTORS = ("setter", "getter", "deleter", "register")


def may_compile(node: ast.expr, scope: Scope, depth: int = 0) -> bool:
    """Whether a decorator leads to one of Numba's in the project's code, or to code that is out of view."""
    if isinstance(node, ast.Call):
        parts = node.args[:1] if scope.path(node.func) == "functools.partial" else []
        return any(may_compile(part, scope, depth) for part in (node.func, *parts))
    if _leads_to_numba(node, scope, set()):
        return True
    if isinstance(node, ast.Attribute) and node.attr in _OF_DESCRIPTORS:
        return False
    if isinstance(node, ast.Attribute) and scope.reference(node.value) is None:
        return may_compile(node.value, scope, depth)
    if isinstance(node, ast.Lambda):
        return False
    return any(_is_out_of_view(choice, depth) for choice in choices_of(scope.lookup(node)))


def may_compile_its_argument(function: ast.expr, scope: Scope) -> bool:
    """The same for a call. Much that is out of view takes a callback, so there only a telling name counts."""
    is_named_so = isinstance(function, ast.Name) and "jit" in function.id.lower()
    return may_compile(function, scope) if is_named_so else _leads_to_numba(function, scope, set())


def _is_out_of_view(binding: Binding | Class, depth: int) -> bool:
    if isinstance(binding, Reference):
        return not (binding.is_library or _HARMLESS.fullmatch(binding.path.partition(".")[0]))
    if isinstance(binding, Assigned):
        return depth < 4 and may_compile(binding.node, binding.scope, depth + 1)
    return not isinstance(binding, Definition | Class)


def _leads_to_numba(start: ast.AST, scope: Scope, seen: set[ast.AST]) -> bool:
    """Whether it names one of Numba's decorators, through any functions and classes of the project."""
    pending = [(start, scope)]
    for node, scope in pending:
        if isinstance(node, FunctionSyntax):
            inner = Scope(node, scope.text, scope)
            pending += [(statement, inner) for statement in node.body]
            continue
        pending += [(child, scope) for child in ast.iter_child_nodes(node)]
        for choice in choices_of(scope.lookup(node)) if isinstance(node, ast.Name | ast.Attribute) else ():
            if isinstance(choice, Reference) and numba_role(choice.path):
                return True
            if isinstance(choice, Assigned | Definition | Class) and choice.node not in seen:
                seen.add(choice.node)
                pending.append((choice.node, choice.scope))
    return False


def has_subscripts(node: FunctionSyntax) -> bool:
    """A function without any has nothing that could be out of bounds."""
    return any(isinstance(inner, ast.Subscript) for statement in node.body for inner in ast.walk(statement))
