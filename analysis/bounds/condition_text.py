"""Conditions on the parameters, in the source's names and in the order in which those are declared."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import islpy as isl
import sympy

from polyregion.affine.algebra.expressions import Mod, add, scale
from polyregion.affine.algebra.maps import Constraint
from polyregion.affine.algebra.simplify import simplify

from ..model.model import Model
from ..model.wording import label
from ..presburger import to_conditions
from ..presburger.covers import Case
from ..presburger.from_isl import constraint_text, sides, to_sympy
from ..presburger.terms import Division
from ..presburger.text import TermText


class _Comparison(NamedTuple):
    """They sort with products first, then by their variables, and then a lower limit before an upper one."""

    is_affine: bool
    variables: list[int]
    is_upper_limit: bool
    text: str


class ConditionText:
    def __init__(self, model: Model) -> None:
        self._names = {sympy.Symbol(p.name): str(p) for p in model.parameters}
        self._order = {variable: position for position, variable in enumerate(self._names)}
        self._sizes = {sympy.Symbol(p.name) for p in model.parameters if p.dimension is not None}
        self._notation = model.function.notation
        self._model = model

    def any_of(self, cases: Sequence[Case]) -> str:
        groups = [self._comparisons(case, negated=False) for case in cases]
        groups.sort(key=lambda group: (-len(group), group))
        return ", or if ".join(" and ".join(part.text for part in group) for group in groups)

    def none_of(self, cases: Sequence[Case]) -> str:
        groups = [self._comparisons(case, negated=True) for case in cases]
        groups.sort(key=lambda group: (len(group), group))
        clauses = list(dict.fromkeys(" or ".join(part.text for part in group) or "false" for group in groups))
        if len(clauses) > 1:
            clauses = [f"({text})" if " or " in text else text for text in clauses]
        return " and ".join(clauses)

    def _comparisons(self, case: Case, negated: bool) -> list[_Comparison]:
        return sorted(self._comparison(constraint, negated) for constraint in case.constraints)

    def _comparison(self, written: isl.Constraint, negated: bool) -> _Comparison:
        expr, is_equality = simplify(to_sympy(written.get_aff())), written.is_equality()
        if not expr.free_symbols <= self._names.keys():
            return self._polynomial_comparison(written, negated)
        if negated and is_equality and {expr, scale(expr, -1)} & self._sizes:
            # A size that is not 0 is at least 1.
            expr, is_equality = add(next(iter(expr.free_symbols)), -1), False
        elif negated and not is_equality:
            expr = add(scale(expr, -1), -1)
        is_inequation = is_equality and negated
        opposite = scale(expr, -1)
        is_zero = opposite in self._sizes or isinstance(opposite, Mod)
        constraint = Constraint(opposite, True) if is_zero else Constraint(expr, is_equality)
        text = constraint_text(constraint, self._names, self._notation)
        if is_inequation:
            text = text.replace("==", "!=")
        variables = sorted(self._order[variable] for variable in expr.free_symbols)
        return _Comparison(True, variables, "<" in sides(constraint)[1], text)

    def _polynomial_comparison(self, written: isl.Constraint, negated: bool) -> _Comparison:
        atoms = {**self._model.variables, **self._model.converter.products}
        [side] = to_conditions.constraint(written, {name: atom.term for name, atom in atoms.items()}).terms
        relation = ">="
        if written.is_equality():
            relation = "!=" if negated else "=="
        elif negated:
            side = -side - 1
        if (
            isinstance(remainder := (-side).atom, Division)
            and remainder.operator == "mod"
            and relation == ">="
        ):
            # The divisor's sign is stated beside it.
            side, relation = -side, "=="
        text = TermText(label, self._notation).comparison(side, relation)
        variables = [k for k, atom in enumerate(self._model.variables.values()) if atom in side.leaves]
        return _Comparison(False, variables, "<" in text, text)
