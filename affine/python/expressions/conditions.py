"""Comparisons, and the operators that evaluate their right side only sometimes."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from ...tree.types import BOOL
from ..numpy.broadcasting import elementwise
from ..translation.branches import choose
from ..translation.context import Context, tests, translates
from ..translation.conversions import inspected, rounded, truth, typed_integer, unknown, unknown_flag
from ..translation.integers import all_of, any_of, negate
from ..translation.machine import MIRRORED, compare_values
from ..translation.truncation import compare_float
from ..translation.values import Array, Flag, Group, Item, Linear, NoValue, Opaque, Rounding, is_scalar
from .optionals import tested_for_none
from .ratios import whole_number
from .tuples import need_length

PREDICATES: dict[type[ast.AST], str] = {
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "slt"},
    **{ast.LtE: "sle", ast.Gt: "sgt", ast.GtE: "sge"},
}
#: How a real number on the right of an integer can be rounded without changing the answer.
ROUNDING = {
    **{"slt": Rounding.UP, "sge": Rounding.UP_NAN_HIGH},
    **{"sle": Rounding.DOWN, "sgt": Rounding.DOWN_NAN_HIGH},
    **dict.fromkeys(("eq", "ne"), Rounding.NONE),
}


def _equal_tuples(cx: Context, left: Group, right: Group) -> Flag:
    need_length(cx, left, len(right.items))
    need_length(cx, right, len(left.items))
    if len(left.items) != len(right.items):
        return unknown_flag(cx, left, right)
    return all_of(cx, *(_holds(cx, ast.Eq(), *pair) for pair in zip(left.items, right.items, strict=True)))


def _note_limit(cx: Context, number: Item, limit: Item) -> None:
    if isinstance(number, Linear) and number.terms and isinstance(limit, Opaque) and limit.shifted:
        cx.limits.add(limit.shifted[0])


def _holds(cx: Context, operator: ast.cmpop, left: Item, right: Item) -> Flag:
    """The truth of one comparison."""
    if isinstance(operator, ast.NotIn) or (isinstance(operator, ast.NotEq) and isinstance(left, Group)):
        return negate(cx, _holds(cx, ast.In() if isinstance(operator, ast.NotIn) else ast.Eq(), left, right))
    if isinstance(operator, ast.Is | ast.IsNot) and isinstance(right, NoValue):
        is_none = tested_for_none(cx, left)
        return is_none if isinstance(operator, ast.Is) else negate(cx, is_none)
    if isinstance(right, Group):
        if isinstance(operator, ast.Eq) and isinstance(left, Group):
            return _equal_tuples(cx, left, right)
        if isinstance(operator, ast.In) and right.has_exact_length:
            return any_of(cx, *(_holds(cx, ast.Eq(), left, item) for item in right.items))
    if isinstance(operator, ast.In) and isinstance(left, Linear) and isinstance(right, Opaque) and right.ends:
        start, stop = right.ends
        return all_of(cx, _holds(cx, ast.LtE(), start, left), _holds(cx, ast.Lt(), left, stop))
    if predicate := PREDICATES.get(type(operator)):
        _note_limit(cx, left, right)
        _note_limit(cx, right, left)
        if isinstance(left, Linear | Flag) and (other := rounded(cx, right, ROUNDING[predicate])):
            return compare_values(cx, predicate, typed_integer(cx, left), other)
        if isinstance(right, Linear | Flag) and (other := rounded(cx, left, ROUNDING[MIRRORED[predicate]])):
            return compare_values(cx, predicate, other, typed_integer(cx, right))
        for number, end, test in ((left, right, predicate), (right, left, MIRRORED[predicate])):
            limit = whole_number(end) if isinstance(number, Opaque) and number.truncated else None
            if limit and isinstance(number, Opaque) and (flag := compare_float(cx, test, number, limit)):
                return flag
    return unknown_flag(cx, *(() if isinstance(operator, ast.Is | ast.IsNot) else (left, right)))


def _chain(cx: Context, left: Item, links: Sequence[tuple[ast.cmpop, ast.expr]]) -> Flag:
    (operator, node), *rest = links
    right = _container(cx, node) if isinstance(operator, ast.In | ast.NotIn) else cx.evaluate(node)
    _note_key_test(cx, operator, right)
    flag = _holds(cx, operator, left, right)
    return _both(cx, flag, lambda: _chain(cx, right, rest)) if rest else flag


def _container(cx: Context, node: ast.expr) -> Item:
    """A list or a set that is written out after `in` may as well be a tuple."""
    if isinstance(node, ast.List | ast.Set) and not any(isinstance(part, ast.Starred) for part in node.elts):
        return Group(tuple(map(cx.evaluate, node.elts)))
    return cx.evaluate(node)


def _note_key_test(cx: Context, operator: ast.cmpop, container: Item) -> None:
    """`k in d` says that a `d` of unknown type is as likely a dict as an array."""
    is_untyped = isinstance(container, Opaque) or (
        isinstance(container, Array) and not container.has_exact_rank
    )
    if isinstance(operator, ast.In | ast.NotIn) and is_untyped and isinstance(container, Array | Opaque):
        # A row that nothing subscripts has no bearing on the array that it lies in.
        own = [origin for origin in container.origins[:1] if not origin.depth or cx.facts.rank(origin)]
        own = [origin for origin in own if origin.depth < 2]  # So far down, it is a row of an array.
        cx.facts.distrust(own, f"may be a dict, since line {cx.here.lineno} looks for a key in it")


def _both(cx: Context, first: Flag, second: Callable[[], Flag]) -> Flag:
    return truth(cx, choose(cx, first, second, lambda: Flag(False)))


@tests(ast.Compare)
def _test_comparison(cx: Context, node: ast.Compare) -> Flag:
    return _chain(cx, cx.evaluate(node.left), list(zip(node.ops, node.comparators, strict=True)))


@translates(ast.Compare)
def _comparison(cx: Context, node: ast.Compare) -> Item:
    if len(node.ops) > 1 or type(node.ops[0]) not in PREDICATES:
        return cx.test(node)
    sides = cx.evaluate(node.left), cx.evaluate(node.comparators[0])
    if any(isinstance(side, Array) for side in sides):
        return elementwise(cx, sides, BOOL)
    if all(is_scalar(side) or isinstance(side, Group) for side in sides):
        return _holds(cx, node.ops[0], *sides)
    return unknown(cx, "python.compare", inspected(cx, sides))


@tests(ast.BoolOp)
def _test_boolean(cx: Context, node: ast.BoolOp) -> Flag:
    def test(position: int) -> Flag:
        flag = cx.test(node.values[position])
        if position + 1 == len(node.values):
            return flag
        if isinstance(node.op, ast.And):
            return _both(cx, flag, lambda: test(position + 1))
        return truth(cx, choose(cx, flag, lambda: Flag(True), lambda: test(position + 1)))

    return test(0)


@translates(ast.BoolOp)
def _boolean(cx: Context, node: ast.BoolOp) -> Item:
    def evaluate(position: int) -> Item:
        item = cx.evaluate(node.values[position])
        if position + 1 == len(node.values):
            return item
        arms = (lambda: evaluate(position + 1), lambda: item)
        return choose(cx, truth(cx, item), *(arms if isinstance(node.op, ast.And) else arms[::-1]))

    return evaluate(0)


@translates(ast.IfExp)
def _conditional(cx: Context, node: ast.IfExp) -> Item:
    return choose(cx, cx.test(node.test), lambda: cx.evaluate(node.body), lambda: cx.evaluate(node.orelse))


@tests(ast.expr)
def _test_value(cx: Context, node: ast.expr) -> Flag:
    return truth(cx, cx.evaluate(node))
