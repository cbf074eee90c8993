"""Which statements cannot raise. A bad subscript raises nothing in compiled code, so `try` is no guard."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from itertools import takewhile

from ..numpy.broadcasting import is_taken_for_number
from ..source.syntax import walk
from ..translation.context import Context
from ..translation.values import Array

_TOTAL_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.BitAnd, ast.BitOr, ast.BitXor)
_DIVISIONS = (ast.Div, ast.FloorDiv, ast.Mod)
_TOTAL_FUNCTIONS = frozenset(f"builtins.{name}" for name in ("min", "max", "abs", "float"))


def quiet_start(cx: Context, node: ast.Try) -> list[ast.stmt]:
    """The first statements of a `try`, as far as they would do the same before it."""
    leaves = (ast.Break, ast.Continue, ast.Return)
    skips_finally = node.finalbody and any(isinstance(part, leaves) for part in walk(node))
    if not cx.has_unchecked_subscripts or skips_finally:
        return []
    return list(takewhile(_Quiet(cx).statement, node.body))


class _Quiet:
    """Recognises arithmetic on numbers and on single elements of arrays, and nothing else."""

    def __init__(self, cx: Context) -> None:
        self.cx = cx
        #: The variables that the statements so far have assigned.
        self.numbers: set[str] = set()

    def statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Assign(targets, value):
                return self.number(value) and all(map(self._target, targets))
            case ast.AugAssign(target, operator, value):
                return self.number(ast.BinOp(target, operator, value))
            case ast.If(test, body, orelse):
                return self.number(test) and self._block(body) and self._block(orelse)
            case ast.For(ast.Name(name), ast.Call(function, [_] | [_, _] as ends, []), body, []):
                is_range = self.cx.scope.path(function) == "builtins.range" and all(map(self.number, ends))
                return is_range and self._block(body, name)
            case ast.Return(value):
                return value is None or self.number(value)
        return isinstance(node, ast.Pass | ast.Break | ast.Continue)

    def _block(self, body: Sequence[ast.stmt], *numbers: str) -> bool:
        """It may not run, so what it assigns is forgotten after it."""
        before, self.numbers = self.numbers, self.numbers.union(numbers)
        is_quiet = all(map(self.statement, body))
        self.numbers = before
        return is_quiet

    def _target(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Name):
            self.numbers.add(node.id)
        return self.number(node)

    def number(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant(value):
                return isinstance(value, int | float)
            case ast.Name(name):
                return name in self.numbers or is_taken_for_number(self.cx, self.cx.evaluate(node))
            case ast.BinOp(left, operator, right):
                return self._is_total(operator, right) and self.number(left) and self.number(right)
            case ast.UnaryOp(_, operand):
                return self.number(operand)
            case ast.BoolOp(_, values):
                return all(map(self.number, values))
            case ast.Compare(left, _, others):
                return all(map(self.number, [left, *others]))
            case ast.IfExp(test, body, orelse):
                return all(map(self.number, [test, body, orelse]))
            case ast.Call(function, [argument], []) if self.cx.scope.path(function) == "builtins.len":
                return self._array(argument) is not None
            case ast.Call(function, arguments, []):
                return self.cx.scope.path(function) in _TOTAL_FUNCTIONS and all(map(self.number, arguments))
            case ast.Subscript(ast.Attribute(owner, "shape"), ast.Constant()) | ast.Attribute(owner, "size"):
                return self._array(owner) is not None
            case ast.Subscript():
                return self._is_element(node)
        return False

    def _is_total(self, operator: ast.operator, right: ast.expr) -> bool:
        if isinstance(operator, _DIVISIONS) and isinstance(right, ast.Constant):
            return bool(right.value)
        return isinstance(operator, _TOTAL_OPERATORS)

    def _is_element(self, node: ast.expr) -> bool:
        subscripts = list[ast.expr]()
        while isinstance(node, ast.Subscript):
            subscripts += node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            node = node.value
        base = self._array(node)
        return base is not None and base.rank == len(subscripts) and all(map(self.number, subscripts))

    def _array(self, node: ast.expr) -> Array | None:
        """Lists and dicts do raise, and what an unknown call gives may be either."""
        if not isinstance(node, ast.Name) or node.id in self.numbers:
            return None
        item = self.cx.evaluate(node)
        return item if isinstance(item, Array) and item.keeps_shape and not item.may_be_ragged else None
