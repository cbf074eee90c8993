"""Statements that bind names and store into arrays."""

from __future__ import annotations

import ast

from ...tree import Forward, Function, LoopOp, Value
from ...tree.types import BOOL, OpaqueType, Type
from ..expressions.captures import unpacked
from ..expressions.operators import binary
from ..expressions.subscripts import home_of, locate, read_for_update, write
from ..numpy.arrays import note_reshaping, note_resizing
from ..numpy.broadcasting import check_update, is_taken_for_number, unknown_target
from ..numpy.lists import start_length
from ..numpy.selections import Selection, check_update_of
from ..numpy.updates import check_operands, overwrite
from ..source.scopes import imported
from ..translation.branches import choose
from ..translation.context import Context, translates
from ..translation.conversions import (
    array,
    cast,
    exposed,
    inspected,
    release,
    truth,
    unknown,
    unknown_flag,
    whole,
)
from ..translation.integer_types import IntegerType
from ..translation.integers import value_map
from ..translation.truncation import is_truncated, with_truncation
from ..translation.values import (
    Array,
    Certainty,
    Group,
    Item,
    Kind,
    Linear,
    Opaque,
    force,
    is_scalar,
    lookup,
    own_value,
)

#: The updates of a whole array that Numba turns into reductions.
_REDUCTIONS: dict[type[ast.AST], str] = {ast.Add: "addf", ast.Sub: "addf", ast.Mult: "mulf", ast.Div: "mulf"}
_OF_THE_SHAPE = ("shape", "dtype", "strides", "data")


def _as_declared(cx: Context, item: Item, declared: Type) -> Item:
    """What is left of a value in a variable that `locals=` gives a type."""
    if type := IntegerType.of(declared):
        if isinstance(item, Opaque) and item.kind is Kind.ANY:
            cx.facts.need_integer(item)
        return cast(cx, item, type)
    if declared == BOOL:
        return truth(cx, item)
    if isinstance(item, Opaque) and item.shifted is None and item.truncated is None:
        return item
    return unknown(cx, "python.float", inspected(cx, [item]), Kind.NUMBER)


def _as_local(cx: Context, name: str, item: Item) -> Item:
    """Numba compiles the body of a loop with threads again, and then without `locals=`."""
    threads = max((frame.has_threads for frame in cx.frames), default=Certainty.NO)
    if threads is Certainty.YES or not cx.is_compiled:
        return item
    narrowed = _as_declared(cx, item, cx.local_types[name])
    if threads is Certainty.NO:
        return narrowed
    return choose(cx, unknown_flag(cx), lambda: item, lambda: narrowed)


def bind(cx: Context, name: str, item: Item) -> None:
    """Give a variable a value, and the value the variable's name if it has none."""
    if name in cx.local_types:
        item = _as_local(cx, name, item)
    value = own_value(item)
    if value is not None and value in cx.anonymous:
        cx.anonymous.remove(value)
        value.name = name
    elif isinstance(item, Linear) and cx.text.has_assumptions and not _is_named(cx, value, name):
        cx.apply(value_map([item]), name=name)  # For comments to refer to.
    elif isinstance(item, Array) and cx.text.has_assumptions and item.value.name != name:
        cx.emit(Forward([item.value], [Value(name, item.value.type)]))
    if is_truncated(cx, name):
        item = with_truncation(cx, item, name)
    if name in cx.volatile:
        unknown(cx, "python.setglobal", exposed(cx, [item]), Kind.OTHER)
    elif name in cx.captured and isinstance(item, Array | Group):
        unknown(cx, "python.function", exposed(cx, [item]), Kind.OTHER)
    cx.variables[name] = item
    start_length(cx, name, item)


def _is_named(cx: Context, value: Value | None, name: str) -> bool:
    """After `n = int(n)`, the variable is no longer the argument, which may be a float."""
    return value is not None and value.name == name and value not in cx.rounding


def assign(cx: Context, target: ast.expr, item: Item) -> None:
    if isinstance(target, ast.Name):
        bind(cx, target.id, item)
        return
    with cx.at(target):
        if isinstance(target, ast.Subscript):
            write(cx, locate(cx, target), item)
        elif isinstance(target, ast.Tuple | ast.List):
            starred = next(
                (k for k, element in enumerate(target.elts) if isinstance(element, ast.Starred)), None
            )
            parts = unpacked(cx, item, len(target.elts), starred)
            for element, part in zip(target.elts, parts, strict=True):
                assign(cx, element.value if isinstance(element, ast.Starred) else element, part)
        elif isinstance(target, ast.Attribute):
            _set_attribute(cx, cx.evaluate(target.value), target.attr, item)


def _set_attribute(cx: Context, owner: Item, name: str, item: Item) -> None:
    if name in _OF_THE_SHAPE and (name != "data" or isinstance(owner, Array)):
        note_reshaping(cx, f"the assignment to .{name}")
    if cx.takes_captures:
        cx.facts.note_field_store()
    unknown(cx, "python.setattr", exposed(cx, [owner, item]) + home_of(owner), Kind.OTHER)


@translates(ast.Assign)
def _assign(cx: Context, node: ast.Assign) -> None:
    item = cx.evaluate(node.value)
    for target in node.targets:
        assign(cx, target, item)


@translates(ast.AnnAssign)
def _annotated(cx: Context, node: ast.AnnAssign) -> None:
    if node.value:
        assign(cx, node.target, cx.evaluate(node.value))


@translates(ast.NamedExpr)
def _walrus(cx: Context, node: ast.NamedExpr) -> Item:
    item = cx.evaluate(node.value)
    bind(cx, node.target.id, item)
    return force(cx.variables[node.target.id])


@translates(ast.AugAssign)
def _update(cx: Context, node: ast.AugAssign) -> None:
    target = node.target
    if isinstance(target, ast.Subscript):
        cx.here = target
        place = locate(cx, target)
        old = read_for_update(cx, place)
        cx.here = node
        operand = cx.evaluate(node.value)
        if isinstance(place, Selection) and not isinstance(old, Array):
            with cx.at(target):
                check_update_of(cx, place, operand)
        new = _updated(cx, node, old, operand)
        cx.here = target
        write(cx, place, new)
    elif isinstance(target, ast.Attribute):
        owner = cx.evaluate(target.value)
        _set_attribute(cx, owner, target.attr, cx.evaluate(node.value))
    else:
        bind(cx, target.id, _updated(cx, node, cx.evaluate(target), cx.evaluate(node.value)))


def _updated(cx: Context, node: ast.AugAssign, old: Item, operand: Item) -> Item:
    """`old` after an operator that works in place if it can."""
    if isinstance(old, Opaque) and isinstance(operand, Array) and not operand.is_list:
        if isinstance(old.value.owner, Function):
            old = array(cx, old, operand.rank)
        elif old.kind is Kind.ANY:
            check_update(cx, unknown_target(cx, old.value.name), operand)
    elif isinstance(old, Opaque) and isinstance(old.value.owner, Function):
        is_taken_for_number(cx, old)  # Which is a premise.
    if isinstance(old, Array) and (old.is_list or isinstance(node.value, ast.List)):
        note_resizing(cx, old, "an update in place", shrinks=isinstance(node.op, ast.Mult))
    if isinstance(old, Array):
        _update_array(cx, node, old, operand)
        return old
    if isinstance(operand, Array) and isinstance(node.target, ast.Subscript) and not operand.is_list:
        operand = Opaque(whole(cx, operand).results[0], Kind.NUMBER)
    if isinstance(old, Opaque) and old.kind is Kind.ANY and not isinstance(old.value.type, OpaqueType):
        unknown(cx, "python.fill" if is_scalar(operand) else "python.update", (old.value,), Kind.OTHER)
    return binary(cx, node.op, old, operand)


def _update_array(cx: Context, node: ast.AugAssign, target: Array, operand: Item) -> None:
    release(cx, operand if target.is_list else None)
    if not (target.is_list or isinstance(node.value, ast.List) or isinstance(node.op, ast.MatMult)):
        check_operands(cx, target, [operand])
    operands = inspected(cx, [operand])
    is_reduction = type(node.op) in _REDUCTIONS and _is_shared(cx, node.target)
    with cx.at(node.target):
        old = () if is_reduction else whole(cx, target).results
        op = overwrite(cx, target, old + operands)
    if is_reduction:
        op.atomic = _REDUCTIONS[type(node.op)]


def _is_shared(cx: Context, target: ast.expr) -> bool:
    """Whether it is a variable from outside a `prange`, of which Numba gives each thread a copy."""
    loops = (frame for frame in cx.frames if isinstance(frame.op, LoopOp) and frame.op.is_parallel)
    outermost = next(loops, None)
    return outermost is not None and isinstance(target, ast.Name) and not outermost.rebinds(target.id)


@translates(ast.Delete)
def _delete(cx: Context, node: ast.Delete) -> None:
    pending = list(node.targets)
    for target in pending:
        if isinstance(target, ast.Name):
            release(cx, lookup(cx.variables, target.id))
            cx.variables[target.id] = unknown(cx, "python.unbound", root=target)
        elif isinstance(target, ast.Tuple | ast.List):
            pending += target.elts
        elif isinstance(target, ast.Subscript):
            container = cx.evaluate(target.value)
            note_resizing(cx, container, "del", shrinks=True)
            unknown(cx, "python.delitem", exposed(cx, [container, cx.evaluate(target.slice)]), Kind.OTHER)
        elif isinstance(target, ast.Attribute):
            _set_attribute(cx, cx.evaluate(target.value), target.attr, Group(()))


@translates(ast.Import, ast.ImportFrom)
def _import(cx: Context, node: ast.Import | ast.ImportFrom) -> None:
    cx.variables.update(imported(node))
