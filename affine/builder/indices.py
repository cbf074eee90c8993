"""Index expressions and conditions to ops: affine maps where MLIR allows them, and arithmetic elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

import sympy

from ..algebra.expressions import CeilDiv, Division, Expr, Mod, as_expression, dim, is_pure_affine, symbol
from ..algebra.maps import AffineMap, Constraint, IntegerSet
from ..tree import Index, Value, ValueMap
from ..tree.types import BOOL
from .blocks import Blocks, Role
from .sites import Site

_PREDICATES = {"==": "eq", "!=": "ne", "<": "slt", "<=": "sle", ">": "sgt", ">=": "sge"}
_REMAINDER = AffineMap(1, 1, (Mod(dim(0), symbol(0)),))


class Indices:
    """Turns the expressions of one call of the builder into ops."""

    def __init__(self, blocks: Blocks, site: Site) -> None:
        self.blocks, self.site = blocks.at(site), site

    @property
    def emitter(self) -> Blocks:
        return self.blocks.at(self.site)

    def _sympified(self, given: object) -> Expr:
        try:
            expr = None if isinstance(given, bool) else sympy.sympify(given, strict=True)
        except sympy.SympifyError:
            expr = None
        if not isinstance(expr, sympy.Expr):
            raise self.site.error(f"expected an integer or an index expression, not {given!r}")
        return expr

    def expression(self, given: object) -> Expr:
        """In affine form, with a variable for each `Min` and `Max`."""
        expr = self._sympified(given)
        expr = expr.replace(lambda part: isinstance(part, sympy.Min | sympy.Max), self._extreme)
        try:
            expr = as_expression(expr)
        except ValueError as error:
            raise self.site.error(f"{error}; divide with `//`") from None
        if any(division.args[1] == 0 for division in expr.atoms(Division)):
            raise self.site.error("division by zero")
        return expr

    def _extreme(self, expr: Expr) -> Expr:
        which = "min" if isinstance(expr, sympy.Min) else "max"
        parts = list(map(self.expression, expr.args))
        if applied := self.affine(parts):
            return self.blocks.wrap(self.emitter.apply(applied, f"affine.{which}")).expr
        return self.blocks.wrap(self.extreme(which, parts)).expr

    def bound(self, given: object, combiner: type[Expr]) -> list[Expr]:
        """The expressions of which a loop's bound is the `Max` or the `Min`."""
        expr = self._sympified(given)
        return list(map(self.expression, expr.args if isinstance(expr, combiner) else [expr]))

    def affine(self, exprs: Sequence[Expr]) -> ValueMap | None:
        """The map with these results, or None if an affine op would not take it."""
        variables = sorted({v for expr in exprs for v in expr.free_symbols}, key=sympy.default_sort_key)
        values = {variable: self.blocks.value_of(self.site, variable) for variable in variables}
        roles = {value: self.blocks.role(value) for value in values.values()}
        if Role.DATA in roles.values() or not all(map(is_pure_affine, exprs)):
            return None
        if any(division.args[1] < 0 for expr in exprs for division in expr.atoms(Division)):
            return None
        dims, symbols = ([v for v in roles if roles[v] == role] for role in (Role.DIMENSION, Role.SYMBOL))
        places = {v: dim(k) for k, v in enumerate(dims)} | {v: symbol(k) for k, v in enumerate(symbols)}
        table = {variable: places[value] for variable, value in values.items()}
        results = tuple(expr.xreplace(table) for expr in exprs)
        return ValueMap(AffineMap(len(dims), len(symbols), results), (*dims, *symbols))

    def index(self, expr: Expr) -> Index:
        return int(expr) if expr.is_Integer else self.value(expr)

    def value(self, expr: Expr) -> Value:
        if expr.is_Integer:
            return self.emitter.constant(int(expr))
        if expr.is_Symbol:
            return self.blocks.value_of(self.site, expr)
        if applied := self.affine([expr]):
            return self.emitter.apply(applied)
        if expr.is_Pow:
            return self._folded("arith.muli", [self.value(expr.base)] * int(expr.exp))
        parts = list(map(self.value, expr.args))
        if not isinstance(expr, Division):
            return self._folded("arith.addi" if expr.is_Add else "arith.muli", parts)
        if isinstance(expr, Mod) and expr.args[1].is_Symbol and self.blocks.role(parts[1]) is Role.SYMBOL:
            return self.emitter.apply(ValueMap(_REMAINDER, tuple(parts)))
        quotient = self._folded("arith.ceildivsi" if isinstance(expr, CeilDiv) else "arith.floordivsi", parts)
        if not isinstance(expr, Mod):
            return quotient
        return self._folded("arith.subi", [parts[0], self._folded("arith.muli", [quotient, parts[1]])])

    def extreme(self, which: str, exprs: Sequence[Expr]) -> Value:
        return self._folded(f"arith.{which}si", list(map(self.value, exprs)))

    def _folded(self, name: str, values: Sequence[Value]) -> Value:
        return reduce(partial(self.emitter.binary, name), values)

    def affine_set(self, condition: sympy.Basic) -> tuple[IntegerSet, tuple[Value, ...]] | None:
        """The set of a conjunction of comparisons, or None if `affine.if` would not take it."""
        sides, equalities = [], []
        for part in sympy.And.make_args(condition):
            if not part.is_Relational or part.rel_op == "!=":
                return None
            difference = self.expression(part.lhs) - self.expression(part.rhs)
            if part.rel_op in ("<", "<="):
                difference = -difference
            if part.rel_op in ("<", ">"):
                difference -= 1
            sides.append(difference)
            equalities.append(part.rel_op == "==")
        applied = self.affine(sides)
        if applied is None:
            return None
        constraints = tuple(map(Constraint, applied.map.results, equalities))
        return IntegerSet(applied.map.num_dims, applied.map.num_symbols, constraints), applied.operands

    def test(self, condition: sympy.Basic) -> Value:
        """A condition as an `i1`."""
        if condition in (sympy.true, sympy.false):
            return self.emitter.constant(int(bool(condition)), BOOL)
        if condition.is_Relational:
            left, right = (self.value(self.expression(side)) for side in condition.args)
            return self.emitter.compare(_PREDICATES[condition.rel_op], left, right, name="test")
        if isinstance(condition, sympy.And):
            return self._folded("arith.andi", list(map(self.test, condition.args)))
        if isinstance(condition, sympy.Or):
            return self._folded("arith.ori", list(map(self.test, condition.args)))
        if isinstance(condition, sympy.Not):
            test = self.test(condition.args[0])
            return self.emitter.negate(test)
        raise self.site.error(f"{condition} is not a comparison, or `&`, `|` or `~` of comparisons")

    def conjunction(self, formula: sympy.Basic, tests: Sequence[Value]) -> Value:
        """Whether a condition on indices holds, and each of these `i1`s too."""
        if not tests or formula is not sympy.true:
            tests = [self.test(formula), *tests]
        return self._folded("arith.andi", tests)
