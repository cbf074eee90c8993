"""The grammar of affine expressions, maps and sets.

sum     := product (("+" | "-") product)*
product := unary (("*" | "floordiv" | "ceildiv" | "mod") unary)*
unary   := "-"* (integer | variable | "(" sum ")")
"""

from __future__ import annotations

import re
from collections.abc import Callable

import sympy

from ..text.limits import MAX_BRACKET_DEPTH
from ..text.scanner import Scanner
from .expressions import CeilDiv, Expr, FloorDiv, Mod, add, dim, scale, subtract, symbol

_DIVISIONS = {kind.keyword: kind for kind in (FloorDiv, CeilDiv, Mod)}
_MINUS = re.compile(r"-(?!>)")
_RELATION = re.compile(r">\s*=|<\s*=|=\s*=")


class ExpressionReader:
    """Reads expressions. `variable` consumes one variable and returns its `dim` or `symbol`."""

    def __init__(self, scanner: Scanner, variable: Callable[[], Expr]) -> None:
        self.scanner = scanner
        self.variable = variable

    def sum(self) -> Expr:
        terms = [self._product()]
        while True:
            if self.scanner.accept("+"):
                terms.append(self._product())
            elif self.scanner.match(_MINUS):
                terms.append(scale(self._product(), -1))
            else:
                return add(*terms)

    def constraint(self) -> tuple[Expr, bool]:
        """An expression that is to be non-negative, or, where the flag is set, zero."""
        left = self.sum()
        relation = self.scanner.need(_RELATION, "'>=', '<=' or '=='")[0][0]
        right = self.sum()
        if relation == "<":
            return subtract(right, left), False
        return subtract(left, right), relation == "="

    def _product(self) -> Expr:
        scanner, left = self.scanner, self._unary()
        for _ in range(MAX_BRACKET_DEPTH):
            operation = "*" if scanner.accept("*") else scanner.keyword(*_DIVISIONS)
            if operation is None:
                return left
            start, right = scanner.skip(), self._unary()
            if _has_dims(right) and (operation != "*" or _has_dims(left)):
                raise scanner.error(f"not affine: this operand of '{operation}' must be a symbol", start)
            if operation != "*" and right == 0:
                raise scanner.error(f"the divisor of '{operation}' is 0", start)
            left = _multiply(left, right) if operation == "*" else _DIVISIONS[operation](left, right)
        raise scanner.error(f"operators are chained over the limit of {MAX_BRACKET_DEPTH}")

    def _unary(self) -> Expr:
        scanner, sign = self.scanner, 1
        while scanner.match(_MINUS):
            sign = -sign
        if (literal := scanner.optional_integer()) is not None:
            return sympy.Integer(sign * literal)
        if scanner.accept("("):
            operand = scanner.nested(self.sum)
            scanner.expect(")")
        else:
            operand = self.variable()
        return scale(operand, sign)


def _multiply(left: Expr, right: Expr) -> Expr:
    return scale(left, right) if right.is_Integer else left * right


def _has_dims(expr: Expr) -> bool:
    return any(variable.name[0] == "d" for variable in expr.free_symbols)


def read_variables(scanner: Scanner) -> tuple[int, int, ExpressionReader]:
    """Read `(i, j)[n]`: the counts of dimensions and symbols, and a reader of expressions over them."""
    declared: dict[str, Expr] = {}

    def declare(opener: str, make: Callable[[int], Expr]) -> int:
        start = scanner.skip()
        names = scanner.bracketed(opener, scanner.word)
        for position, name in enumerate(names):
            if name in declared:
                raise scanner.error(f"'{name}' is declared twice", start)
            declared[name] = make(position)
        return len(names)

    def variable() -> Expr:
        name = scanner.word("an affine expression")
        if name not in declared:
            raise scanner.error(f"'{name}' is not a dimension or symbol here", scanner.pos - len(name))
        return declared[name]

    dims = declare("(", dim)
    symbols = declare("[", symbol) if scanner.peek("[") else 0
    return dims, symbols, ExpressionReader(scanner, variable)
