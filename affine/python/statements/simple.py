"""`if`, `assert`, the statements that leave, and the rule for those that have none of their own."""

from __future__ import annotations

import ast

from ...tree import ExitKind, Value
from ..translation.branches import branch, leave_function, leave_loop, require
from ..translation.context import Context, FrameKind, translates
from ..translation.conversions import cast, exposed, one_value, unknown
from ..translation.integers import as_value
from ..translation.machine import true_value
from ..translation.values import Array, Flag, Group, Item, Kind, Linear, Opaque


@translates(ast.If)
def _if(cx: Context, node: ast.If) -> None:
    test = cx.test(node.test)
    bodies = cx.body(node.body, node.test), cx.body(node.orelse)
    if node.orelse:
        bodies[1].span = bodies[0].span[1], bodies[1].span[1]
    branch(cx, test, lambda: cx.run(node.body), lambda: cx.run(node.orelse), bodies)


@translates(ast.Assert)
def _assert(cx: Context, node: ast.Assert) -> None:
    require(cx, cx.test(node.test), node.msg)


@translates(ast.Break)
def _break(cx: Context, node: ast.Break) -> None:
    if (loop := cx.innermost(FrameKind.LOOP)) and loop.break_flag:
        cx.variables[loop.break_flag] = Flag(True)
    leave_loop(cx, ExitKind.BREAK).has_break = True


@translates(ast.Continue)
def _continue(cx: Context, node: ast.Continue) -> None:
    leave_loop(cx, ExitKind.CONTINUE)


def _results(cx: Context, item: Item) -> list[Value]:
    """A value for each number and array that is returned."""
    if isinstance(item, Group):
        return [value for part in item.items for value in _results(cx, part)]
    if isinstance(item, Linear):
        return [as_value(cx, true_value(cx, item))]
    return [one_value(cx, item)] if isinstance(item, Flag | Array | Opaque) else []


@translates(ast.Return)
def _return(cx: Context, node: ast.Return) -> None:
    item = cx.evaluate(node.value) if node.value else Group(())
    if cx.innermost(FrameKind.FUNCTION):
        leave_function(cx, False, exposed(cx, [item]))
    else:
        if cx.result_type and isinstance(item, Linear):
            item = cast(cx, item, cx.result_type)
        cx.returned.append(item)
        leave_function(cx, False, tuple(_results(cx, item)))


@translates(ast.Raise)
def _raise(cx: Context, node: ast.Raise) -> None:
    for part in filter(None, (node.exc, node.cause)):
        cx.evaluate(part)
    leave_function(cx, is_raise=True)


@translates(ast.Expr)
def _expression(cx: Context, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Constant):
        cx.evaluate(node.value)
    if isinstance(node.value, ast.Call) and cx.scope.path(node.value.func) == "sys.exit":
        leave_function(cx, is_raise=True)


@translates(ast.stmt)
def _other(cx: Context, node: ast.stmt) -> None:
    """`pass`, `global`, `nonlocal` and `type`, none of which computes anything."""
    name = getattr(node, "name", None)
    if isinstance(name, ast.Name):
        cx.variables[name.id] = unknown(cx, "python.type", (), Kind.OTHER)
