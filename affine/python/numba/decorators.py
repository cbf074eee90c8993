"""Which functions are kernels."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from ..source.scopes import Assigned, Definition, Scope

_DECORATOR = re.compile(
    r"numba\.(?:(?:core\.|np\.ufunc\.)?decorators\.)?(njit|jit|guvectorize)|polyregion\.affine\.(?:python\.)?(kernel)"
)
_MAX_ALIASES = 8


class Decorator(NamedTuple):
    """`njit`, `jit`, `guvectorize` or `kernel`, with the arguments that it is given."""

    name: str
    arguments: list[ast.expr]
    scope: Scope
    #: Each with the scope that it is written in. A later one overrides an earlier one.
    keywords: tuple[tuple[ast.keyword, Scope], ...] = ()


def _decorator(node: ast.expr, scope: Scope, depth: int = 0) -> Decorator | None:
    if isinstance(node, ast.Call):
        return _called(node, scope, depth)
    if known := _DECORATOR.fullmatch(scope.path(node)):
        return Decorator(known[1] or known[2], [], scope)
    binding = scope.resolve(node.id) if isinstance(node, ast.Name) else None
    if isinstance(binding, Assigned) and depth < _MAX_ALIASES:
        return _decorator(binding.node, binding.scope, depth + 1)
    return None


def _called(node: ast.Call, scope: Scope, depth: int) -> Decorator | None:
    """`njit(...)`, or `partial(njit, ...)`."""
    function, arguments = node.func, node.args
    if arguments and scope.path(function) == "functools.partial":
        function, *arguments = arguments
    inner = _decorator(function, scope, depth)
    if inner is None:
        return None
    named = [word.value for word in node.keywords if word.arg in ("signature_or_function", "signature")]
    keywords = (*inner.keywords, *((word, scope) for word in node.keywords))
    return Decorator(inner.name, [*inner.arguments, *arguments, *named], scope, keywords)


def decorators(definition: Definition) -> list[Decorator | None]:
    """For each decorator, what it is if it marks a kernel."""
    return [_decorator(node, definition.scope) for node in definition.node.decorator_list]
