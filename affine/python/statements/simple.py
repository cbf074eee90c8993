"""`if`, `assert`, the statements that leave, and the rule for those that have none of their own."""

from __future__ import annotations

import ast

from ...tree import ExitKind
from ..translation.branches import branch, leave_function, leave_loop, require
from ..translation.context import Context, FrameKind, translates
from ..translation.conversions import exposed, inspected, unknown
from ..translation.values import Array, Group, Item, Kind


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
    leave_loop(cx, ExitKind.BREAK).has_break = True


@translates(ast.Continue)
def _continue(cx: Context, node: ast.Continue) -> None:
    leave_loop(cx, ExitKind.CONTINUE)


def _without_arrays(item: Item) -> list[Item]:
    if isinstance(item, Group):
        return [part for inner in item.items for part in _without_arrays(inner)]
    return [] if isinstance(item, Array) else [item]


@translates(ast.Return)
def _return(cx: Context, node: ast.Return) -> None:
    items = [cx.evaluate(node.value)] if node.value else []
    if cx.innermost(FrameKind.FUNCTION):
        leave_function(cx, False, exposed(cx, items))
    else:
        leave_function(cx, False, inspected(cx, _without_arrays(Group(tuple(items)))))


@translates(ast.Raise)
def _raise(cx: Context, node: ast.Raise) -> None:
    for part in filter(None, (node.exc, node.cause)):
        cx.evaluate(part)
    leave_function(cx, is_raise=True)


@translates(ast.Expr)
def _expression(cx: Context, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Constant):
        cx.evaluate(node.value)


@translates(ast.stmt)
def _other(cx: Context, node: ast.stmt) -> None:
    """`pass`, `global`, `nonlocal` and `type`, none of which computes anything."""
    name = getattr(node, "name", None)
    if isinstance(name, ast.Name):
        cx.variables[name.id] = unknown(cx, "python.type", (), Kind.OTHER)
