"""What signatures, layouts and annotations together declare about a kernel's arguments."""

from __future__ import annotations

import ast
import re

from ...tree.types import INDEX, Type
from ..source.binders import parameters_of
from ..source.scopes import Assigned, Definition, Scope
from ..translation.integer_types import UNSURE, IntegerType
from ..translation.values import OBJECT
from .compilations import decorators
from .decorators import Decorator, Role
from .leading_checks import narrow_types
from .types import Declared, Form, read_type, unquoted


def _signatures(node: ast.expr, scope: Scope) -> list[list[Declared]]:
    node, scope = unquoted(node, scope)
    if isinstance(node, ast.List):
        return [signature for element in node.elts for signature in _signatures(element, scope) or [[]]]
    if isinstance(node, ast.Call):
        return [[read_type(part, scope) for part in node.args]]
    if isinstance(node, ast.Tuple):
        return [[read_type(part, scope) for part in node.elts]]
    return []


def _agreed(choices: tuple[Declared, ...]) -> Declared:
    """What all the signatures say about one argument."""
    first = choices[0]
    if len({(choice.form, choice.rank, choice.items) for choice in choices}) > 1:
        return Declared()
    elements = {choice.element for choice in choices}
    if len(elements) == 1:
        return first
    types = [type for element in elements if (type := IntegerType.of(element))]
    if len(types) < len(elements) or first.form is not Form.SCALAR:
        return first._replace(element=OBJECT)
    return first._replace(element=INDEX if all(type.is_signed for type in types) else UNSURE)


def _layouts(decorator: Decorator) -> list[tuple[str, ...]]:
    """The names of the sizes of each argument, from a layout such as `(n),()->(n)`."""
    bindings = (decorator.scope.lookup(node) for node in decorator.arguments)
    nodes = [*decorator.arguments, *(each.node for each in bindings if isinstance(each, Assigned))]
    strings = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    layout = next((text for text in strings if re.fullmatch(r"(?:\s*\([\w\s,]*\)\s*(?:,|->)?)+", text)), "")
    return [tuple(re.findall(r"\w+", group)) for group in re.findall(r"\(([^)]*)\)", layout)]


def _with_signatures(definition: Definition) -> list[Decorator]:
    """Its decorators, or else what a running program shows of the call that compiled it."""
    written = [way for way in decorators(definition) if way and way.role not in (Role.CLASS, Role.STENCIL)]
    text = (definition.options or {}).get("signatures")
    if isinstance(text, str) and not written:
        return [Decorator(Role.COMPILED, [ast.Constant(text)], definition.scope)]
    return written


def declared_types(definition: Definition, inner: Scope) -> dict[str, Declared]:
    """The declared type of each parameter. A Numba signature, which is enforced, overrides annotations.

    `inner` is the function's own scope.
    """
    scope, arguments = definition.scope, definition.node.args
    found = {argument.arg: read_type(argument.annotation, scope) for argument in parameters_of(arguments)}
    if arguments.vararg:
        found[arguments.vararg.arg] = Declared(Form.LIST)
    if arguments.kwarg:
        found[arguments.kwarg.arg] = Declared(Form.MAPPING)
    for decorator in _with_signatures(definition):
        _apply_signatures(decorator, found)
        if decorator.role is Role.GUFUNC:
            _apply_layouts(_layouts(decorator), found)
    narrow_types(inner, found)
    return found


def has_signature(definition: Definition) -> bool:
    """Whether Numba casts the arguments, instead of compiling the function for their types."""
    return any(decorator.arguments for decorator in _with_signatures(definition))


def declared_result(definition: Definition) -> Type | None:
    """The scalar type to which a signature casts what a function returns."""
    for decorator in _with_signatures(definition):
        results = tuple(_results(decorator.arguments[0], decorator.scope)) if decorator.arguments else ()
        if results:
            agreed = _agreed(results)
            return agreed.element if agreed.form is Form.SCALAR else OBJECT
    return None


def _results(node: ast.expr, scope: Scope) -> list[Declared]:
    node, scope = unquoted(node, scope)
    if isinstance(node, ast.List):
        return [result for element in node.elts for result in _results(element, scope)]
    return [read_type(node.func, scope)] if isinstance(node, ast.Call) else []


def _apply_signatures(decorator: Decorator, found: dict[str, Declared]) -> None:
    signatures = _signatures(decorator.arguments[0], decorator.scope) if decorator.arguments else []
    if not signatures or any(len(signature) != len(found) for signature in signatures):
        return
    for name, choices in zip(found, zip(*signatures, strict=True), strict=True):
        agreed = _agreed(choices)
        if agreed.form is not Form.UNKNOWN or agreed.items:
            found[name] = agreed


def _apply_layouts(layouts: list[tuple[str, ...]], found: dict[str, Declared]) -> None:
    if len(layouts) != len(found):
        return
    for name, layout in zip(found, layouts, strict=True):
        if layout:
            found[name] = found[name]._replace(form=Form.ARRAY, rank=len(layout), layout=layout)
        else:  # A scalar, or an array of one element.
            found[name] = found[name]._replace(rank=1, shape=(1,), layout=layout)
