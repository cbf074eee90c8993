"""Decorators that are not known to compile a function, and not known to leave it alone either."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from ..source.binders import FunctionSyntax
from ..source.memos import once_for_each_definition
from ..source.scopes import Assigned, Binding, Class, Definition, Reference, Scope, choices_of
from ..source.syntax import children, walk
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
    if _leads_to_numba(node, scope):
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
    return may_compile(function, scope) if is_named_so else _leads_to_numba(function, scope)


def _is_out_of_view(binding: Binding | Class, depth: int) -> bool:
    if isinstance(binding, Reference):
        return not (binding.is_library or _HARMLESS.fullmatch(binding.path.partition(".")[0]))
    if isinstance(binding, Assigned):
        return depth < 4 and may_compile(binding.node, binding.scope, depth + 1)
    return not isinstance(binding, Definition | Class)


def _leads_to_numba(start: ast.AST, scope: Scope) -> bool:
    """Whether it names one of Numba's decorators, through any functions and classes of the project."""
    pending = [_mentions(start, scope)]
    seen = set()
    for mentions in pending:
        if mentions.has_numba:
            return True
        for node, other in mentions.others.items():
            if node not in seen:
                seen.add(node)
                pending.append(_mentions_in(other))
    for mentions in pending:
        mentions.others.clear()  # All of them are now known to lead nowhere.
    return False


class _Mentions(NamedTuple):
    """What some code names: one of Numba's decorators, or else `others` of the project."""

    has_numba: bool
    others: dict[ast.AST, Assigned | Class | Definition]


@once_for_each_definition
def _mentions_in(definition: Assigned | Class | Definition) -> _Mentions:
    return _mentions(definition.node, definition.scope)


def _mentions(start: ast.AST, scope: Scope) -> _Mentions:
    pending, others = [(start, scope)], dict[ast.AST, Assigned | Class | Definition]()
    for node, scope in pending:
        if isinstance(node, FunctionSyntax):
            inner = scope.inside(node)
            pending += [(statement, inner) for statement in node.body]
            continue
        if not isinstance(node, ast.Name | ast.Constant):
            pending += [(child, scope) for child in children(node)]
        for choice in choices_of(scope.lookup(node)) if isinstance(node, ast.Name | ast.Attribute) else ():
            if isinstance(choice, Reference) and numba_role(choice.path):
                return _Mentions(True, {})
            if isinstance(choice, Assigned | Definition | Class):
                others.setdefault(choice.node, choice)
    return _Mentions(False, others)


def has_subscripts(node: FunctionSyntax) -> bool:
    """A function without any has nothing that could be out of bounds."""
    return any(isinstance(inner, ast.Subscript) for statement in node.body for inner in walk(statement))
