"""The expressions of isl's AST, as affine maps over values, and as ops where no map can hold them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from typing import Any

import islpy as isl
import sympy

from polyregion.affine.algebra.expressions import Expr, FloorDiv, Mod, add, dim, scale, subtract, symbol
from polyregion.affine.algebra.maps import AffineMap, Constraint, IntegerSet
from polyregion.affine.tree import Index, Value, ValueMap
from polyregion.affine.tree.emitter import Emitter

Op: Any = isl.ast_expr_op_type
_AND, _OR = (Op.and_, Op.and_then), (Op.or_, Op.or_else)
_ARITHMETIC: dict[object, Callable[..., Expr]] = {
    Op.add: add,
    Op.sub: subtract,
    Op.minus: lambda operand: scale(operand, -1),
    Op.mul: lambda left, right: scale(right, left) if left.is_Integer else scale(left, right),
    **dict.fromkeys((Op.div, Op.fdiv_q, Op.pdiv_q), FloorDiv),
    # isl only ever compares the second kind of remainder with 0.
    **dict.fromkeys((Op.pdiv_r, Op.zdiv_r), Mod),
}
_PREDICATES = {Op.eq: "eq", Op.le: "sle", Op.lt: "slt", Op.ge: "sge", Op.gt: "sgt"}


def kind_of(part: isl.AstExpr | isl.AstNode) -> object:
    """An enum, though islpy's stubs say that it is an integer."""
    return part.get_type()


def operator_of(expr: isl.AstExpr) -> object:
    return expr.get_op_type() if kind_of(expr) == isl.ast_expr_type.op else None


def operands_of(expr: isl.AstExpr) -> list[isl.AstExpr]:
    return [expr.get_op_arg(k) for k in range(expr.get_op_n_arg())]


class Expressions:
    """Gives sympy expressions whose variables stand for values. `symbol` gives that of an isl parameter."""

    def __init__(self, emitter: Emitter, symbol: Callable[[str], Value]) -> None:
        self.emitter = emitter
        self._symbol = symbol
        self._values: dict[Expr, Value] = {}

    def bind(self, name: str, value: Value) -> Expr:
        variable = sympy.Symbol(name)
        self._values[variable] = value
        return variable

    def variable(self, value: Value) -> Expr:
        for variable, bound in self._values.items():
            if bound is value:
                return variable
        return self.bind(f"v'{len(self._values):06}", value)

    def affine(self, expr: isl.AstExpr) -> Expr:
        """An integer expression. A least, greatest or chosen value in it is computed here."""
        if kind_of(expr) == isl.ast_expr_type.int:
            return sympy.Integer(expr.get_val().to_str())
        if kind_of(expr) == isl.ast_expr_type.id:
            return sympy.Symbol(expr.get_id().get_name())
        operator, operands = operator_of(expr), operands_of(expr)
        if operator in _ARITHMETIC:
            return _ARITHMETIC[operator](*map(self.affine, operands))
        if operator in (Op.min, Op.max):
            combiner = "affine.min" if operator == Op.min else "affine.max"
            return self.variable(self.emitter.apply(self.map(self.extremes(expr, operator)), combiner))
        test, *choices = operands
        then, otherwise = (self.value(self.affine(choice)) for choice in choices)
        return self.variable(self.emitter.select(self.test(test), then, otherwise))

    def extremes(self, expr: isl.AstExpr, operator: object) -> list[Expr]:
        """Expressions of which it is the least, or the greatest, as `operator` says."""
        if operator_of(expr) != operator:
            return [self.affine(expr)]
        return [part for operand in operands_of(expr) for part in self.extremes(operand, operator)]

    def constraints(self, expr: isl.AstExpr) -> list[Constraint] | None:
        """A condition as a conjunction, if it is one."""
        if not _is_conjunction(expr):
            return None
        operator, (left, right) = operator_of(expr), operands_of(expr)
        if operator in _AND:
            return [*(self.constraints(left) or ()), *(self.constraints(right) or ())]
        if operator == Op.eq:
            return [Constraint(subtract(self.affine(left), self.affine(right)), True)]
        if operator in (Op.ge, Op.gt):
            left, right = right, left
        gap = 1 if operator in (Op.lt, Op.gt) else 0
        sides = product(self.extremes(left, Op.max), self.extremes(right, Op.min))
        return [Constraint(add(subtract(high, low), -gap)) for low, high in sides]

    def test(self, expr: isl.AstExpr) -> Value:
        """Any condition, as an `i1`."""
        operator, emitter = operator_of(expr), self.emitter
        if operator in (*_AND, *_OR):
            name = "arith.andi" if operator in _AND else "arith.ori"
            return reduce(lambda a, b: emitter.binary(name, a, b, "guard"), map(self.test, operands_of(expr)))
        if operator in _PREDICATES:
            left, right = (self.value(self.affine(side)) for side in operands_of(expr))
            return emitter.compare(_PREDICATES[operator], left, right, name="guard")
        return emitter.compare("ne", self.value(self.affine(expr)), emitter.constant(0), name="guard")

    def results(self, applied: ValueMap) -> list[Expr]:
        """The inverse of `map`."""
        table = dict(zip(applied.map.variables, map(self.variable, applied.operands), strict=True))
        return [result.xreplace(table) for result in applied.map.results]

    def map(self, results: Sequence[Expr]) -> ValueMap:
        """Raises OverflowError if a number in them does not fit in an index."""
        if any(abs(number) >= 1 << 63 for result in results for number in result.atoms(sympy.Integer)):
            raise OverflowError
        variables = sorted({variable for result in results for variable in result.free_symbols}, key=str)
        for variable in variables:
            if variable not in self._values:
                self._values[variable] = self._symbol(variable.name)
        if twins := self._twins(variables):
            return self.map([result.xreplace(twins) for result in results])
        symbols = [variable for variable in variables if _is_defined_at_top(self._values[variable])]
        dims = [variable for variable in variables if variable not in symbols]
        table = {old: dim(k) for k, old in enumerate(dims)} | {
            old: symbol(k) for k, old in enumerate(symbols)
        }
        renamed = AffineMap(len(dims), len(symbols), tuple(result.xreplace(table) for result in results))
        return ValueMap(renamed, tuple(self._values[variable] for variable in (*dims, *symbols)))

    def _twins(self, variables: Sequence[Expr]) -> dict[Expr, Expr]:
        """For each variable that stands for the same value as an earlier one, that one."""
        first = {self._values[variable]: variable for variable in reversed(variables)}
        return {each: first[self._values[each]] for each in variables if first[self._values[each]] != each}

    def integer_set(self, constraints: Sequence[Constraint]) -> tuple[IntegerSet, Sequence[Value]]:
        sides, operands = self.map([constraint.expr for constraint in constraints])
        renamed = (old._replace(expr=new) for old, new in zip(constraints, sides.results, strict=True))
        return IntegerSet(sides.num_dims, sides.num_symbols, tuple(renamed)), operands

    def index(self, expr: Expr, name: str | None = None) -> Index:
        return int(expr) if expr.is_Integer else self.value(expr, name)

    def value(self, expr: Expr, name: str | None = None) -> Value:
        if expr.is_Integer:
            return self.emitter.constant(int(expr), name=name)
        applied = self.map([expr])
        return applied.operands[0] if expr.is_Symbol else self.emitter.apply(applied, name=name)


def _is_conjunction(expr: isl.AstExpr) -> bool:
    operator = operator_of(expr)
    return all(map(_is_conjunction, operands_of(expr))) if operator in _AND else operator in _PREDICATES


def _is_defined_at_top(value: Value) -> bool:
    owner = value.owner
    holder = owner.parent if owner and value in owner.results else owner
    return holder is not None and holder.is_function
