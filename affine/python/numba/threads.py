"""Which `prange` loops Numba runs in threads.

It needs `parallel=True`, a step of 1 and a body that can be left only by its end. Such a loop is a *parfor*,
and of several nested ones only the outermost gets threads.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Sequence

from ..source.scopes import Assigned, Definition, Live, Scope, blocks, mentioned_names
from ..translation.values import Certainty
from .decorators import Decorator, decorators

_MAX_ALIASES = 8
_LOOPS = (ast.For, ast.While)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
#: Each gives the loops around it one more way out.
_EXITS = (ast.Return, ast.Raise, ast.Assert, ast.Try, ast.TryStar)


def parallel_option(definition: Definition) -> Certainty:
    """Whether a function is compiled so that its `prange` loops can be parfors."""
    if definition.options is not None:
        options = definition.options
        found = _switch(options.get("parallel"))
        is_inlined = options.get("inline", "never") != "never"
    else:
        known = (each for each in decorators(definition) if each and each.name != "kernel")
        decorator = next(known, None)
        if decorator is None:
            return Certainty.MAYBE
        found = _switch(_option(decorator, "parallel"))
        is_inlined = _option(decorator, "inline") not in (None, "never")
    # The body of an inlined function is compiled with the options of its caller.
    return max(found, Certainty.MAYBE) if is_inlined else found


class _Unseen:
    """The value of an option that the source does not fix."""


def _switch(option: object) -> Certainty:
    if isinstance(option, dict):
        return _switch(option.get("prange", True))
    if option is None or isinstance(option, int):
        return Certainty.of(option)
    return _switch(getattr(option, "prange", None)) if hasattr(option, "prange") else Certainty.MAYBE


def _option(decorator: Decorator, name: str) -> object:
    """The value of a keyword, None if it is not given, or else `_Unseen`."""
    found = None
    for keyword, scope in decorator.keywords:
        if keyword.arg == name:
            found = _value(keyword.value, scope)
        elif keyword.arg is None:
            spread = _value(keyword.value, scope)
            found = spread.get(name, found) if isinstance(spread, dict) else _Unseen
    return found


def _value(node: ast.expr, scope: Scope, depth: int = 0) -> object:
    """Constants and dictionaries of them, through names that are bound once."""
    match node:
        case ast.Constant():
            return node.value
        case ast.Dict() if all(isinstance(key, ast.Constant) for key in node.keys):
            pairs = zip(node.keys, node.values, strict=True)
            return {_value(key, scope): _value(value, scope, depth) for key, value in pairs if key}
        case ast.Call(args=[]) if scope.path(node.func) == "builtins.dict":
            if all(keyword.arg for keyword in node.keywords):
                return {keyword.arg: _value(keyword.value, scope, depth) for keyword in node.keywords}
        case ast.Name() if depth < _MAX_ALIASES:
            return _named_value(node.id, scope, depth)
    return _Unseen


def _named_value(name: str, scope: Scope, depth: int) -> object:
    binding = scope.resolve(name)
    if isinstance(binding, Live):
        return binding.value
    if not isinstance(binding, Assigned):
        return _Unseen
    value = _value(binding.node, binding.scope, depth + 1)
    return _Unseen if isinstance(value, dict) and _may_be_updated(name, binding.scope) else value


def _may_be_updated(name: str, scope: Scope) -> bool:
    """Whether there is anything like `name[key] = ...` or `name.update(...)`."""
    owners = (node.value for node in ast.walk(scope.node) if isinstance(node, ast.Subscript | ast.Attribute))
    return any(isinstance(owner, ast.Name) and owner.id == name for owner in owners)


def has_one_exit(body: Sequence[ast.stmt], variables: Collection[str]) -> Certainty:
    """Whether a loop with this body always runs to its end, as far as Numba's compiler can see."""
    return max(_exits(body, variables, is_own_body=True), default=Certainty.NO).opposite


def _exits(body: Sequence[ast.stmt], variables: Collection[str], is_own_body: bool) -> Iterator[Certainty]:
    """For each way out, whether it is still there when dead branches have been pruned."""
    for statement in body:
        if isinstance(statement, _DEFINITIONS):
            continue
        found = []
        if isinstance(statement, _EXITS) or (is_own_body and isinstance(statement, ast.Break)):
            found.append(Certainty.YES)
        for block in blocks(statement):
            is_inner_body = isinstance(statement, _LOOPS) and block is statement.body
            found += _exits(block, variables, is_own_body and not is_inner_body)
        if isinstance(statement, ast.If | ast.Assert) and _may_be_pruned(statement.test, variables):
            found = [Certainty.MAYBE for _ in found]
        yield from found


def _may_be_pruned(test: ast.expr, variables: Collection[str]) -> bool:
    """Numba settles tests of globals, and comparisons with None, before it looks for loops."""
    if any(isinstance(node, ast.Constant) and node.value is None for node in ast.walk(test)):
        return True
    return not any(name in variables for name in mentioned_names(test))
