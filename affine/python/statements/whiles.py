"""`while` loops. One that counts is a `for` over a range; any other is a region that repeats."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ...tree import Node
from ...tree.emitter import InsertionPoint
from ..expressions.conditions import MIRRORED, PREDICATES, ROUNDING
from ..source.scopes import binders, statements, walrus_names
from ..translation.branches import branch, leave_loop
from ..translation.context import Context, translates
from ..translation.conversions import rounded, unknown_integer
from ..translation.integers import maximum, minimum, negate, trip_count
from ..translation.values import ZERO, Linear, Rounding, lookup
from .carried import Binders, Repetition
from .iteration import Span
from .loops import loop_op, run_else

_PLAIN = (ast.Name, ast.Constant, ast.BinOp, ast.UnaryOp, ast.Attribute, ast.Subscript, ast.Call)


class Counter(NamedTuple):
    """The variable of a counting loop, its range, and what else the loop's test asks."""

    name: str
    span: Span
    rest: list[ast.expr]


def _invariant(cx: Context, node: ast.expr, assigned: Binders, way: Rounding | None = None) -> Linear | None:
    """The value of an integer expression that is the same before each iteration, and has no effect."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.expr) and not isinstance(inner, _PLAIN):
            return None
        if isinstance(inner, ast.Name) and inner.id in assigned:
            return None
    trial = InsertionPoint(cx.point)
    with cx.inside(trial):
        item = cx.evaluate(node)
    ops = trial.flattened()
    if not all(op.name.startswith(("arith.", "affine.")) for op in ops):
        return None
    cx.point.ops += ops
    return item if isinstance(item, Linear) else rounded(cx, item, way) if way else None


def _step(cx: Context, node: ast.While, name: str, assigned: Binders) -> int | None:
    """The constant by which every iteration changes a variable, in its one assignment to it."""
    update, *others = assigned[name]
    if others or update not in node.body:
        return None
    if any(isinstance(s, ast.Continue) for s in statements(node.body[: node.body.index(update)])):
        return None
    match update:
        case ast.AugAssign(ast.Name(), ast.Add() | ast.Sub() as operator, amount):
            pass
        case ast.Assign(
            [ast.Name()], ast.BinOp(ast.Name(left), ast.Add() | ast.Sub() as operator, amount)
        ) if left == name:
            pass
        case _:
            return None
    number = _invariant(cx, amount, assigned)
    return number.fixed and number.fixed * (1 if isinstance(operator, ast.Add) else -1) if number else None


def _counter(cx: Context, node: ast.While, assigned: Binders) -> Counter | None:
    is_conjunction = isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.And)
    first, *rest = node.test.values if is_conjunction and isinstance(node.test, ast.BoolOp) else [node.test]
    if not isinstance(first, ast.Compare) or len(first.ops) > 1 or type(first.ops[0]) not in PREDICATES:
        return None
    predicate, sides = PREDICATES[type(first.ops[0])], (first.left, first.comparators[0])
    for (moving, limit), relation in ((sides, predicate), (sides[::-1], MIRRORED[predicate])):
        names = [n.id for n in ast.walk(moving) if isinstance(n, ast.Name) and n.id in assigned]
        if len(names) != 1 or names[0] in cx.volatile or not _is_shift(moving, names[0]):
            continue
        name, step = names[0], _step(cx, node, names[0], assigned)
        if not step or relation not in (("slt", "sle") if step > 0 else ("sgt", "sge")):
            continue
        start = lookup(cx.variables, name)
        tested = _invariant(cx, moving, {key: by for key, by in assigned.items() if key != name})
        bound = _invariant(cx, limit, assigned, ROUNDING[relation]) if isinstance(start, Linear) else None
        if isinstance(start, Linear) and tested and bound:
            stop = bound - (tested - start) + {"sle": 1, "sge": -1}.get(relation, 0)
            return Counter(name, Span(start, stop, Linear.of(step)), rest)
    return None


def _is_shift(node: ast.expr, name: str) -> bool:
    """Whether an expression is the variable plus or minus other terms."""
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        node = node.left
    return isinstance(node, ast.Name) and node.id == name


def _count(cx: Context, node: ast.While, counter: Counter, assigned: Binders) -> Repetition:
    name, (start, stop, step), rest = counter
    op, body = loop_op(cx, [counter.span], [name]), cx.body(node.body, node.test)
    body.arguments.append(op.dimensions[0].iv)
    repetition = Repetition(cx, op, body, assigned)
    repetition.span = start, stop, step.constant

    def translate() -> None:
        cx.variables[name] = Linear.of(op.dimensions[0].iv)
        for test in rest:
            branch(cx, negate(cx, cx.test(test)), lambda: leave_loop(cx, is_break=True), lambda: None)
        cx.run(node.body)

    repetition.run(translate)
    steps = trip_count(cx, start, stop, step.constant)
    if repetition.frame.has_break:
        some = unknown_integer(cx, "python.while", label=f"the number of steps of {name}")
        steps = maximum(cx, ZERO, minimum(cx, some, steps))
    cx.variables[name] = start + steps * step.constant
    return repetition


@translates(ast.While)
def _while(cx: Context, node: ast.While) -> None:
    assigned = binders(node.body, cx.text)
    for name in walrus_names(node.test) if cx.text.has_walrus else ():
        assigned.setdefault(name, []).append(None)
    if counter := _counter(cx, node, assigned):
        run_else(cx, _count(cx, node, counter, assigned), node.orelse)
        return

    def translate() -> None:
        branch(cx, negate(cx, cx.test(node.test)), lambda: leave_loop(cx, is_break=True), lambda: None)
        cx.run(node.body)

    repetition = Repetition(cx, Node("python.while"), cx.body(node.body, node.test), assigned)
    repetition.run(translate)
    run_else(cx, repetition, node.orelse)
