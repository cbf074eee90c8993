"""Conditions on the parameters, in the source's names and in the order in which those are declared."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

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
from ..presburger.terms import Atom, Division, Term, floordiv
from ..presburger.text import TermText

_MAX_ENDS = 64
#: How isl says that a parameter is even.
_NOT_ODD = re.compile(r"\((\S+) \+ 1\)( (?:%|mod) 2) != 0")


@dataclass(frozen=True, order=True)
class _Comparison:
    """They sort with products first, then by their variables, and then a lower limit before an upper one."""

    is_affine: bool
    variables: list[int]
    is_upper_limit: bool
    text: str
    #: What it says is at least 0, if it is an inequality and that is wanted.
    side: Term | None = field(default=None, compare=False)


class ConditionText:
    def __init__(self, model: Model) -> None:
        self._notation = model.function.notation
        self._words = TermText(label, self._notation)
        self._model = model
        self._positions: dict[Atom, int] = {atom: k for k, atom in enumerate(model.variables.values())}

    @cached_property
    def _names(self) -> dict[sympy.Expr, str]:
        return {sympy.Symbol(p.name): str(p) for p in self._model.parameters}

    @cached_property
    def _numbers(self) -> set[sympy.Expr]:
        """The parameters that stand for no test."""
        return {symbol for symbol, name in self._names.items() if not self._notation.truths(name)}

    @cached_property
    def _order(self) -> dict[sympy.Expr, int]:
        return {variable: position for position, variable in enumerate(self._names)}

    @cached_property
    def _sizes(self) -> set[sympy.Expr]:
        return {sympy.Symbol(p.name) for p in self._model.parameters if p.dimension is not None}

    def all_of(self, sides: Sequence[Term]) -> str:
        """That these sums of parameters are at least 0, with ranges."""
        groups = [[self._linear_comparison(side)] for side in sides]
        return _conjunction(self._with_ranges(dict(enumerate(sides)), groups))

    def any_of(self, cases: Sequence[Case], is_compact: bool = False) -> str:
        groups = [self._comparisons(case, False, is_compact) for case in cases]
        if is_compact:
            groups = self._with_equations(groups, -2, "!=")
        groups.sort(key=lambda group: (-len(group), group))
        return ", or if ".join(" and ".join(part.text for part in group) for group in groups)

    def none_of(self, cases: Sequence[Case], with_ranges: bool = False) -> str:
        """Baselines know a condition by its wording without ranges."""
        groups = [self._comparisons(case, True, with_ranges) for case in cases]
        if with_ranges:
            sides = {}
            for position, case in enumerate(cases):
                if len(case.constraints) == 1 and not case.constraints[0].is_equality():
                    sides[position] = -self._side(case.constraints[0]) - 1
            groups = self._with_equations(self._with_ranges(sides, groups), 0, "==")
        return _conjunction(groups)

    def _with_equations(
        self, groups: list[list[_Comparison]], total: int, relation: str
    ) -> list[list[_Comparison]]:
        """Two groups that differ only in two sides with this `total` become one.

        So `(a or k >= 0) and (a or k <= 0)` is `a or k == 0`, and `k >= 1, or if k <= -1` is `k != 0`.
        """
        for first, second in combinations(groups, 2) if len(groups) <= _MAX_ENDS else ():
            own, other = _only_in(first, second), _only_in(second, first)
            if len(own) != 1 or len(other) != 1 or own[0].side is None or other[0].side is None:
                continue
            if (own[0].side + other[0].side).value == total:
                text = self._words.comparison(own[0].side - total // 2, relation)
                joined = [replace(part, text=text, side=None) if part is own[0] else part for part in first]
                rest = [group for group in groups if group is not first and group is not second]
                return self._with_equations([*rest, joined], total, relation)
        return groups

    def _with_ranges(
        self, sides: Mapping[int, Term], groups: list[list[_Comparison]]
    ) -> list[list[_Comparison]]:
        """Two clauses that are the ends of one range become one: `-n <= k < n`, `0 <= k < n` or `k == n`.

        `sides` has what is at least 0 in each clause that is one inequality.
        """
        if len(sides) > _MAX_ENDS:
            return groups
        joined: list[list[_Comparison]] = [list(group) for group in groups]
        for lower, upper in _opposed(sides):
            is_free = joined[lower] == groups[lower] and joined[upper] == groups[upper]
            if is_free and (text := self._range(sides[lower], sides[upper], groups[upper][0].text)):
                joined[lower], joined[upper] = [], [replace(groups[upper][0], text=text, side=None)]
        return [group for group, was in zip(joined, groups, strict=True) if group or not was]

    def _range(self, lower: Term, upper: Term, upper_text: str) -> str | None:
        """The two are at least 0."""
        words = self._words
        width = lower + upper + 1
        if width.value == 1:
            return words.comparison(upper, "==")
        if lower.atom and upper_text.startswith(f"{words.sum(lower)} <"):
            return f"0 <= {upper_text}"
        if len(width.parts) != 1:
            return None
        size = floordiv(width, 2)
        is_size = size.atom and not size.depth and size.low >= 0 and size * 2 == width
        if is_size and any(weight > 0 for _, weight in (lower - size).parts):
            return f"-{words.sum(size)} <= {words.sum(lower - size)} < {words.sum(size)}"
        return None

    def _side(self, written: isl.Constraint) -> Term:
        atoms = {**self._model.variables, **self._model.converter.products}
        return to_conditions.constraint(written, {name: atom.term for name, atom in atoms.items()}).terms[0]

    def _comparisons(self, case: Case, negated: bool, with_sides: bool) -> list[_Comparison]:
        found = []
        for written in case.constraints:
            comparison = self._comparison(written, negated)
            if with_sides and not written.is_equality() and not written.dim(isl.dim_type.div):
                side = self._side(written)
                comparison = replace(comparison, side=-side - 1 if negated else side)
            elif with_sides and (odd := _NOT_ODD.fullmatch(comparison.text)):
                comparison = replace(comparison, text=f"{odd[1]}{odd[2]} == 0")
            found.append(comparison)
        return sorted(found)

    def _comparison(self, written: isl.Constraint, negated: bool) -> _Comparison:
        expr, is_equality = simplify(to_sympy(written.get_aff())), written.is_equality()
        if not expr.free_symbols <= self._numbers:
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

    def _linear_comparison(self, side: Term) -> _Comparison:
        atom = None if len(side.parts) > 1 else (-side).atom
        is_empty = atom is not None and sympy.Symbol(atom.name) in self._sizes
        return self._worded(side, "==" if is_empty else ">=", is_affine=True)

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
        return self._worded(side, relation, is_affine=False)

    def _worded(self, side: Term, relation: str, is_affine: bool) -> _Comparison:
        text, positions = self._words.comparison(side, relation), self._positions
        variables = sorted(
            {positions[leaf] for atom, _ in side.parts for leaf in atom.leaves if leaf in positions}
        )
        return _Comparison(is_affine, variables, "<" in text, text)


def _opposed(sides: Mapping[int, Term]) -> list[tuple[int, int]]:
    """The pairs of sides, in both orders, of which one rises with an atom and the other falls."""
    signed = [(atom, weight > 0, position) for position, side in sides.items() for atom, weight in side.parts]
    falling = [(atom, position) for atom, rises, position in signed if not rises]
    pairs = [
        (first, second)
        for atom, rises, first in signed
        if rises
        for other, second in falling
        if other is atom
    ]
    return sorted({*pairs, *((second, first) for first, second in pairs)})


def _only_in(group: list[_Comparison], other: list[_Comparison]) -> list[_Comparison]:
    texts = {part.text for part in other}
    return [part for part in group if part.text not in texts]


def _conjunction(groups: list[list[_Comparison]]) -> str:
    """Of clauses, in each of which one comparison holds."""
    groups.sort(key=lambda group: (len(group), group))
    clauses = list(dict.fromkeys(" or ".join(part.text for part in group) or "false" for group in groups))
    if len(clauses) > 1:
        clauses = [f"({text})" if " or " in text else text for text in clauses]
    return " and ".join(clauses)
