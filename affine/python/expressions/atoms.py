"""Names, literals and displays, and the rule for every expression that has none of its own."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from ...tree import Alloc, Constant, GetGlobal, Value
from ..numpy.displays import list_of
from ..numpy.lists import as_it_is_now
from ..numpy.views import flat_view
from ..source.scopes import Assigned, Binding, Definition, Live, Reference, Unresolved
from ..translation.context import Context, translates
from ..translation.conversions import exposed, inspected, no_value, unknown, why_unverified
from ..translation.integers import MAX_BITS, bounded
from ..translation.objects import describe
from ..translation.values import (
    NUMBER,
    UNRANKED,
    Array,
    Flag,
    Group,
    Item,
    Kind,
    Lazy,
    Linear,
    Opaque,
    force,
    is_small,
)
from .captures import free_variable, member


@translates(ast.Constant)
def _constant(cx: Context, node: ast.Constant) -> Item:
    value = node.value
    if isinstance(value, int):
        if isinstance(value, bool):
            return Flag(value)
        return Linear({}, value) if value.bit_length() <= MAX_BITS else bounded(cx, Linear({}, value))
    if isinstance(value, float):
        return Opaque(cx.result(Constant(value), NUMBER), Kind.NUMBER)
    if value is None:
        return no_value(cx)
    if isinstance(value, complex):
        return unknown(cx, "python.constant", (), Kind.NUMBER)
    return unknown(cx, "python.constant", (), Kind.TEXT if isinstance(value, str | bytes) else Kind.OTHER)


@translates(ast.Name)
def _name(cx: Context, node: ast.Name) -> Item:
    name = node.id
    if (entry := cx.variables.get(name)) is not None and name not in cx.volatile:
        if isinstance(entry, Reference) and not entry.is_library:  # The function imports it.
            return _outside(cx, entry.path.lstrip("."), cx.scope.follow(entry))
        item = force(entry) if isinstance(entry, Lazy) else entry
        return as_it_is_now(cx, node, item) if name in cx.own_lists else item
    if name in cx.outside:
        return cx.outside[name]
    binding = cx.scope.resolve(name)
    if name in cx.locals or name in cx.volatile or binding == Unresolved(is_volatile=True):
        return _changing(cx, name)
    return _outside(cx, name, binding)


def is_outside(cx: Context, node: ast.expr) -> bool:
    """Whether it is a name, or an attribute of one, that is no variable of the function but for an import."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name) and (
        node.id not in cx.variables or isinstance(cx.variables[node.id], Reference)
    )


def module_member(cx: Context, node: ast.expr) -> Item | None:
    """The value of `module.name`, if that module is one of the project's."""
    if not (isinstance(node, ast.Attribute) and is_outside(cx, node)):
        return None
    owner = cx.scope.reference(node.value)
    if owner is None or owner.module is None:
        return None
    binding = cx.scope.lookup(node)
    if binding == Unresolved(is_volatile=True) or cx.scope.assigns_attribute(node.attr):
        return unknown(cx, "python.variable")
    return _outside(cx, ast.unparse(node), binding)


@translates(ast.Attribute)
def _attribute(cx: Context, node: ast.Attribute) -> Item:
    if found := module_member(cx, node):
        return found
    item = cx.evaluate(node.value)
    if node.attr in ("pi", "tau", "e", "inf", "nan") and item in (Reference("numpy"), Reference("math")):
        return unknown(cx, "python.constant", (), Kind.NUMBER)
    if isinstance(item, Reference):
        return Reference(f"{item.path}.{node.attr}")
    return member(cx, item, node.attr)


def evaluate_sequence(cx: Context, node: ast.expr) -> Item:
    """What is subscripted or run over at once, and so is kept in no variable."""
    if not (isinstance(node, ast.Attribute) and node.attr == "flat"):
        return cx.evaluate(node)
    with cx.at(node):
        if found := module_member(cx, node):
            return found
        owner = cx.evaluate(node.value)
        return flat_view(cx, owner) or member(cx, owner, node.attr)


def evaluate_callee(cx: Context, node: ast.expr) -> Item:
    """A function that an enclosing one has chosen is no argument."""
    if not isinstance(node, ast.Name):
        return cx.evaluate(node)
    before, cx.takes_captures = cx.takes_captures, cx.takes_captures and node.id in cx.variables
    item = cx.evaluate(node)
    cx.takes_captures = before
    return item


def outer_variable(cx: Context, name: str) -> Item:
    return _outside(cx, name, cx.scope.resolve(name))


def _outside(cx: Context, name: str, binding: Binding) -> Item:
    if name in cx.outside:
        return cx.outside[name]
    if isinstance(binding, Definition) or (isinstance(binding, Reference) and binding.is_library):
        item: Item = binding
    else:
        with cx.inside(cx.entry):
            item = _from_outside(cx, name, binding)
    cx.outside[name] = item
    return item


def _changing(cx: Context, name: str) -> Item:
    """A variable that is unbound here, or that another function may assign: a new value at each read."""
    operands = exposed(cx, [force(cx.variables[name])]) if name in cx.variables else ()
    return unknown(cx, "python.variable", operands)


def _from_outside(cx: Context, name: str, binding: Binding) -> Item:
    found = None
    if isinstance(binding, Unresolved) and (compiled := _compiled_in_place(cx, binding)):
        return compiled
    if isinstance(binding, Assigned):
        found = cx.linker.constant(binding.node, binding.scope)
        home = binding.scope.text
        if (
            isinstance(found, Array | Group)
            and home is not cx.text
            and home.reshapes(0, len(home.source.text))
        ):
            found = None
    elif isinstance(binding, Live):
        found = describe(binding.value)
    return _imported(cx, name, found)


def _compiled_in_place(cx: Context, binding: Unresolved) -> Definition | None:
    """After `def f` and `f = njit(f)`, both meanings of `f` run the same body."""
    match binding.choices:
        case Definition() as plain, Assigned(ast.Call() as call, scope):
            return plain if cx.linker.compiled(call, scope) == plain else None
    return None


def _imported(cx: Context, name: str, found: Item | None) -> Item:
    """A constant, or a value of the kind of `found`, in this function."""
    if isinstance(found, Reference | Definition) or (isinstance(found, Linear) and not found.terms):
        return bounded(cx, found) if isinstance(found, Linear) else found
    if isinstance(found, Flag) and isinstance(found.value, bool):
        return found
    if isinstance(found, Group) and found.has_exact_length:
        return Group(tuple(_imported(cx, f"{name}[{k}]", item) for k, item in enumerate(found.items)))
    if isinstance(found, Array) and _is_table(cx, found):
        value = Value(name, found.value.type)
        cx.emit(cx.linker.storage(found.origins[0], value))
        return replace(found, value=value, unverified_shape=why_unverified(cx, found.origins), values=None)
    kind = found.kind if isinstance(found, Opaque) and found.kind is not Kind.OTHER else Kind.ANY
    if kind is Kind.ANY and (captured := free_variable(cx, name)):
        return captured
    item = unknown(cx, "python.global", (), kind, ("global", name), name)
    if isinstance(item, Opaque) and kind is Kind.MAPPING:
        item.value.type = UNRANKED
    return item


def _is_table(cx: Context, found: Array) -> bool:
    """Whether an array outside the function has its own memory, and keeps a shape that is known."""
    if found.value.owner is not None and not isinstance(found.value.owner, Alloc | GetGlobal):
        return False
    is_fixed = found.has_exact_rank and not found.is_list and not any(size.terms for size in found.sizes)
    return is_fixed and not found.unverified_shape and not cx.text.reshapes(0, len(cx.text.source.text))


def evaluate_all(cx: Context, nodes: Sequence[ast.expr]) -> tuple[list[Item], bool]:
    """The values of a list of expressions, and whether they are all there once `*` has been expanded."""
    items, is_complete = list[Item](), True
    for node in nodes:
        if not isinstance(node, ast.Starred):
            items.append(cx.evaluate(node))
        elif isinstance(item := cx.evaluate(node.value), Group) and item.has_exact_length:
            items += item.items
        else:
            items.append(item)
            is_complete = False
    return items, is_complete and len(items) <= len(nodes) + 256


@translates(ast.Tuple)
def _tuple(cx: Context, node: ast.Tuple) -> Item:
    items, is_complete = evaluate_all(cx, node.elts)
    if is_complete and is_small(items):
        return Group(tuple(items))
    return unknown(cx, "python.tuple", exposed(cx, items))


@translates(ast.List)
def _list(cx: Context, node: ast.List) -> Item:
    items, is_complete = evaluate_all(cx, node.elts)
    result = unknown(cx, "python.list", exposed(cx, items), Kind.OTHER if is_complete else Kind.ANY)
    return list_of(cx, items) if is_complete else result


@translates(ast.Dict, ast.Set)
def _dict(cx: Context, node: ast.Dict | ast.Set) -> Item:
    return unknown(cx, "python.dict", exposed(cx, _children(cx, node)), Kind.MAPPING)


@translates(ast.JoinedStr, ast.FormattedValue)
def _formatted(cx: Context, node: ast.expr) -> Item:
    return unknown(cx, "python.format", inspected(cx, _children(cx, node)), Kind.TEXT)


@translates(ast.Yield, ast.YieldFrom)
def _yield(cx: Context, node: ast.expr) -> Item:
    """Until it goes on, its caller may assign to the fields of its arguments."""
    if cx.takes_captures:
        cx.facts.note_field_store()
    return _other(cx, node)


@translates(ast.expr)
def _other(cx: Context, node: ast.expr) -> Item:
    return unknown(cx, f"python.{type(node).__name__.lower()}", exposed(cx, _children(cx, node)))


def _children(cx: Context, node: ast.expr) -> list[Item]:
    return [cx.evaluate(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
