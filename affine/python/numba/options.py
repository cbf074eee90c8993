"""The keywords that a function is compiled with."""

from __future__ import annotations

import ast

from ...tree.types import Type
from ..source.scopes import Assigned, Binding, Definition, Live, Reference, Scope, choices_of
from ..source.syntax import walk
from .compilations import decorators
from .decorators import Decorator, Role
from .types import ELEMENT_TYPES

_MAX_ALIASES = 8


class Unseen:
    """The value of an option that the source does not fix."""


def _compiler(definition: Definition) -> Decorator | None:
    return next((each for each in decorators(definition) if each and each.role is not Role.MARKED), None)


def is_compiled(definition: Definition) -> bool:
    """Whether it is known to be given to Numba."""
    return definition.options is not None or _compiler(definition) is not None


def has_machine_integers(definition: Definition) -> bool:
    """In object mode, they are Python's."""
    return (is_compiled(definition) or definition.is_compiled) and option(definition, "forceobj") is not True


def option(definition: Definition, name: str) -> object:
    """The value of a keyword, None if it is not given, or else `Unseen`."""
    if definition.options is not None:
        return definition.options.get(name)
    decorator = _compiler(definition)
    return _keyword(decorator, name) if decorator else None


def local_types(definition: Definition) -> dict[str, Type] | None:
    """The scalar types that `locals=` gives to variables, or None if it is there and cannot be read."""
    decorator, given = _compiler(definition), option(definition, "locals")
    if given is Unseen and decorator and all(word.arg != "locals" for word, _ in decorator.keywords):
        return {}  # Options that are shared among functions do not name the variables of one.
    if not isinstance(given, dict) or Unseen in given.values():
        return {} if given is None else None
    names = {name: getattr(type, "path", str(type)).rpartition(".")[2] for name, type in given.items()}
    return {name: ELEMENT_TYPES[type] for name, type in names.items() if type in ELEMENT_TYPES}


def _keyword(decorator: Decorator, name: str) -> object:
    found = None
    for keyword, scope in decorator.keywords:
        if keyword.arg == name:
            found = _value(keyword.value, scope)
        elif keyword.arg is None:
            spread = _value(keyword.value, scope)
            found = spread.get(name, found) if isinstance(spread, dict) else Unseen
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
        case ast.Name() | ast.Attribute() if scope.path(node):
            return Reference(scope.path(node))
        case ast.Subscript() if scope.path(node.value):
            return Reference(f"{scope.path(node.value)}[]")
        case ast.Call() if scope.path(node.func).startswith("numba."):
            return Reference(f"{scope.path(node.func)}()")
        case ast.Name() | ast.Attribute() if depth < _MAX_ALIASES:
            return _named_value(node, scope, depth)
    return Unseen


def _named_value(node: ast.Name | ast.Attribute, scope: Scope, depth: int) -> object:
    binding = scope.lookup(node)
    if isinstance(binding, Live):
        return binding.value
    if not isinstance(binding, Assigned):
        return _array_type(binding, depth)
    value = _value(binding.node, binding.scope, depth + 1)
    if not isinstance(value, dict):
        return value
    names = {_last_name(node), scope.imported_path(node).rpartition(".")[2]}
    return Unseen if _may_be_updated(names, binding.scope) or _may_be_updated(names, scope.module) else value


def _array_type(binding: Binding, depth: int) -> object:
    """Which one it is does not matter, if each of several assignments gives a type of array."""
    found = [
        _value(choice.node, choice.scope, depth + 1) if isinstance(choice, Assigned) else None
        for choice in choices_of(binding)
    ]
    are_arrays = all(isinstance(each, Reference) and each.path.endswith("[]") for each in found)
    return found[0] if are_arrays else Unseen


def _last_name(node: ast.expr) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _may_be_updated(names: set[str | None], scope: Scope) -> bool:
    """Whether there is anything like `name[key] = ...` or `name.update(...)`."""
    owners = (node.value for node in walk(scope.node) if isinstance(node, ast.Subscript | ast.Attribute))
    return any(_last_name(owner) in names for owner in owners)
