"""Conditions on the parameters, in the source's names and in the order in which those are declared."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations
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
from ..presburger.terms import Division, Term, floordiv
from ..presburger.text import TermText

_MAX_ENDS = 64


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

    def none_of(self, cases: Sequence[Case], with_ranges: bool = False) -> str:
        """Baselines know a condition by its wording without ranges."""
        groups = [self._comparisons(case, negated=True) for case in cases]
        if with_ranges:
            groups = self._with_ranges(cases, groups)
        groups.sort(key=lambda group: (len(group), group))
        clauses = list(dict.fromkeys(" or ".join(part.text for part in group) or "false" for group in groups))
        if len(clauses) > 1:
            clauses = [f"({text})" if " or " in text else text for text in clauses]
        return " and ".join(clauses)

    def _with_ranges(self, cases: Sequence[Case], groups: list[list[_Comparison]]) -> list[list[_Comparison]]:
        """Two clauses that are the ends of one range become one: `-n <= k < n`, `0 <= k < n` or `k == n`."""
        sides = {}
        for position, case in enumerate(cases):
            if len(case.constraints) == 1 and not case.constraints[0].is_equality():
                sides[position] = -self._side(case.constraints[0]) - 1
        if len(sides) > _MAX_ENDS:
            return groups
        joined: list[list[_Comparison]] = [list(group) for group in groups]
        for lower, upper in permutations(sides, 2):
            is_free = joined[lower] == groups[lower] and joined[upper] == groups[upper]
            if is_free and (text := self._range(sides[lower], sides[upper], groups[upper][0].text)):
                joined[lower], joined[upper] = [], [groups[upper][0]._replace(text=text)]
        return [group for group, was in zip(joined, groups, strict=True) if group or not was]

    def _range(self, lower: Term, upper: Term, upper_text: str) -> str | None:
        """The two are at least 0."""
        if not (lower.parts and upper.parts) or lower.leaves.isdisjoint(upper.leaves):
            return None
        words = TermText(label, self._notation)
        if lower == -upper:
            return words.comparison(upper, "==")
        if lower.atom and upper_text.startswith(f"{words.sum(lower)} <"):
            return f"0 <= {upper_text}"
        size = floordiv(lower + upper + 1, 2)
        is_size = size.atom and not size.depth and size.low >= 0 and size * 2 == lower + upper + 1
        if is_size and any(weight > 0 for _, weight in (lower - size).parts):
            return f"-{words.sum(size)} <= {words.sum(lower - size)} < {words.sum(size)}"
        return None

    def _side(self, written: isl.Constraint) -> Term:
        atoms = {**self._model.variables, **self._model.converter.products}
        return to_conditions.constraint(written, {name: atom.term for name, atom in atoms.items()}).terms[0]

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
        side = self._side(written)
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
