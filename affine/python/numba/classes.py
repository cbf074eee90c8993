"""A `jitclass` method as a function, of which each field that it can rely on is one more argument."""

from __future__ import annotations

import ast
import copy

from ...tree.types import Type
from ..source.binders import FunctionSyntax, is_generator, parameters_of, statements
from ..source.scopes import Definition
from ..source.syntax import walk
from .compilations import compilations, place_of
from .types import Form, read_type, unquoted


def with_fields_as_arguments(method: Definition) -> FunctionSyntax:
    """`self.data` becomes an argument of that name, unless something other than the method may rebind it."""
    found, place = compilations(method.scope), place_of(method.node)
    owner, receiver = found.classes[place], _receiver(method.node)
    if receiver is None:
        return method.node
    types = _field_types(method, owner)
    own = {use.attr for use in _uses(method.node, receiver) if use.attr in types}
    methods = [inner for inner in statements(owner.body) if isinstance(inner, FunctionSyntax)]
    if is_generator(method.node):  # Whoever iterates over it may assign any field.
        return method.node
    if _lets_out(method.node, set(types)):
        known = {*types, *(inner.name for inner in methods)}
        if method.node.name == "__init__" or any(_lets_out(inner, known) for inner in methods):
            return method.node
        own -= {use.attr for inner in methods if inner.name != "__init__" for use in _stores(inner)}
    for use in _stores(method.node):
        is_own = getattr(use.value, "id", None) == receiver
        if use.attr in own and not (is_own and _is_like_a_variable(types[use.attr], method)):
            own.remove(use.attr)
    node: FunctionSyntax = _Fields(receiver, own).visit(copy.deepcopy(method.node))
    for name in (name for name in types if name in own and method.node.name != "__init__"):
        node.args.kwonlyargs.append(ast.copy_location(ast.arg(f"{receiver}.{name}", types[name]), node))
        node.args.kw_defaults.append(None)
    return node


def scalar_fields(method: Definition) -> dict[str, Type]:
    """The type to which a store casts a number, for each such variable as `self.count`."""
    owner = compilations(method.scope).classes.get(place_of(method.node))
    types = _field_types(method, owner) if owner else {}
    declared = {name: read_type(annotation, method.scope) for name, annotation in types.items()}
    scalars = {name: each.element for name, each in declared.items() if each.form is Form.SCALAR}
    return {f"{_receiver(method.node)}.{name}": type for name, type in scalars.items()}


def _receiver(node: FunctionSyntax) -> str | None:
    is_static = any(getattr(each, "id", None) == "staticmethod" for each in node.decorator_list)
    return None if is_static else next((argument.arg for argument in parameters_of(node.args)), None)


def _field_types(method: Definition, owner: ast.ClassDef) -> dict[str, ast.expr]:
    """From the class's annotations, and from the list or dict that `jitclass` is given."""
    types = {
        part.target.id: part.annotation
        for part in owner.body
        if isinstance(part, ast.AnnAssign) and isinstance(part.target, ast.Name)
    }
    [way] = compilations(method.scope).ways[place_of(method.node)]
    if not way.arguments:
        return types
    pairs: list[tuple[ast.expr | None, ast.expr]]
    match unquoted(way.arguments[0], way.scope)[0]:
        case ast.Dict(keys, values):
            pairs = list(zip(keys, values, strict=True))
        case ast.List(entries) | ast.Tuple(entries) | ast.Call(args=[ast.List(entries)]):
            pairs = [(e.elts[0], e.elts[1]) for e in entries if isinstance(e, ast.Tuple) and len(e.elts) == 2]
        case _:
            return {}  # It overrides the annotations.
    return types | {str(key.value): value for key, value in pairs if isinstance(key, ast.Constant)}


def _is_like_a_variable(annotation: ast.expr, method: Definition) -> bool:
    """Whether it is known what a store leaves in a field of this type."""
    return read_type(annotation, method.scope).form in (Form.SCALAR, Form.ARRAY)


def _uses(node: FunctionSyntax, receiver: str | None) -> list[ast.Attribute]:
    attributes = (inner for inner in walk(node) if isinstance(inner, ast.Attribute))
    return [use for use in attributes if isinstance(use.value, ast.Name) and use.value.id == receiver]


def _stores(node: FunctionSyntax) -> list[ast.Attribute]:
    attributes = (inner for inner in walk(node) if isinstance(inner, ast.Attribute))
    return [use for use in attributes if not isinstance(use.ctx, ast.Load)]


def _lets_out(node: FunctionSyntax, harmless: set[str]) -> bool:
    """Whether a method does anything with its instance but name `harmless` attributes of it."""
    receiver = _receiver(node)
    plain = {use.value for use in _uses(node, receiver) if use.attr in harmless}
    names = (inner for inner in walk(node) if isinstance(inner, ast.Name))
    return any(name.id == receiver and name not in plain for name in names)


class _Fields(ast.NodeTransformer):
    def __init__(self, receiver: str, fields: set[str]) -> None:
        self.receiver = receiver
        self.fields = fields

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if getattr(node.value, "id", None) == self.receiver and node.attr in self.fields:
            return ast.copy_location(ast.Name(f"{self.receiver}.{node.attr}", node.ctx), node)
        return self.generic_visit(node)
