"""A function's weakest precondition: the parameter values with which none of its checks fails.

It is kept as the cases in which something fails. Their complement, as one set, can have exponentially
many pieces, so that is only built when it is asked for or known to be small.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from typing import NamedTuple

import islpy as isl
import sympy

from polyregion.affine import Function, Mod
from polyregion.affine.algebra.maps import Constraint
from polyregion.affine.algebra.simplify import simplify

from ..model.assumptions import as_assumptions
from ..model.model import Model
from ..presburger import sets
from ..presburger.conditions import all_of
from ..presburger.from_isl import constraint_text, sides, to_sympy
from . import Checker
from .checks import Check, Verdict
from .solver import BoundsSolver

_MAX_CLAUSES_TO_INVERT = 6


class Precondition:
    """`set` holds the parameter values with which no check fails; `text` says so in the source's names.

    If it `is_exact`, meeting it is both needed and enough. If not, some check is `unknown` or rests on
    something that is, and the function may fail even then.
    """

    def __init__(self, model: Model, checks: Sequence[Check]) -> None:
        self.is_exact = all(check.verdict is Verdict.SAFE or check.outcome.is_certain for check in checks)
        failing = (check.outcome.failing for check in checks if check.witness)
        self._failing = list({str(points): points for points in failing if points is not None}.values())
        self._model = model

    @cached_property
    def set(self) -> isl.Set:
        """Raises ValueError if it has too many pieces to build."""
        try:
            with sets.budget(5):
                return BoundsSolver(self._model).complement(_union(self._failing).coalesce(), self._demanded())
        except sets.TooHard as error:
            raise ValueError(f"the precondition is too large as a set, since {error}; see its text") from None

    @cached_property
    def text(self) -> str:
        """The shorter of two readings: clauses that each rule out some failures, or cases that are safe."""
        words = _Words(self._model)
        try:
            with sets.budget(5):
                failures = [
                    case for points in self._failing for case in _cover(points, self._context(points))
                ]
        except sets.TooHard:
            return "its arguments meet a condition that is too involved to state"
        with suppress(sets.TooHard), sets.budget():
            context = self._context(_union(self._failing))
            failures = _merged(failures, context)
            if not failures or context <= _union(case.points for case in failures):
                return "false" if failures else "true"
            if len(failures) <= _MAX_CLAUSES_TO_INVERT and _size(failures) > 1:
                cases = _cover(context - _union(case.points for case in failures), context)
                if _size(cases) < _size(failures):
                    return words.any_of(cases)
        return words.none_of(failures)

    def _demanded(self) -> isl.Set:
        return self._model.converter.condition(all_of(self._model.demanded))

    def _context(self, points: isl.Set) -> isl.Set:
        """What goes without saying about the parameters of `points`."""
        model = self._model
        leaves = {*(model.variables[name] for name in sets.names_of(points)), *all_of(model.demanded).leaves}
        return BoundsSolver(model).context(leaves) & self._demanded()

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<precondition {self.text}>"


def precondition(function: Function, *, assume: str | Iterable[str] = ()) -> Precondition:
    """The weakest precondition for staying in bounds, given the function's assumptions and asserts.

    It is exact unless a check is in doubt, and `is_exact` tells which.
    """
    checker = Checker(as_assumptions(assume, [function]))
    return Precondition(checker.model(function), checker.checks(function))


class _Case(NamedTuple):
    """A conjunction, and the set where it holds."""

    constraints: list[isl.Constraint]
    points: isl.Set

    @classmethod
    def of(cls, constraints: list[isl.Constraint]) -> _Case:
        pairs = ((isl.PwAff.from_aff(c.get_aff()), c.is_equality()) for c in constraints)
        parts = (side.zero_set() if is_equality else side.nonneg_set() for side, is_equality in pairs)
        return cls(constraints, sets.both(sets.UNIVERSE, *parts).drop_unused_params())

    def widened(self, inside: isl.Set, context: isl.Set) -> _Case:
        """Without each constraint that it does not need in order to stay `inside`."""
        case = self
        # Small constants go first: those mostly only say that a loop runs at all.
        for constraint in sorted(self.constraints, key=lambda c: abs(sets.number(c.get_constant_val()) or 0)):
            wider = _Case.of([other for other in case.constraints if other is not constraint])
            case = wider if wider.points & context <= inside else case
        return case


def _union(parts: Iterable[isl.Set]) -> isl.Set:
    return reduce(isl.Set.union, parts, sets.EMPTY)


def _size(cases: Sequence[_Case]) -> int:
    return sum(len(case.constraints) for case in cases)


def _cover(points: isl.Set, context: isl.Set) -> list[_Case]:
    """Few cases, each of few constraints, whose union is `points` as far as `context` goes."""
    pieces = (points & context).coalesce().compute_divs().get_basic_sets()
    return _pruned(
        [_Case.of(list(piece.get_constraints())).widened(points, context) for piece in pieces], context
    )


def _neighbours(case: _Case, cases: Sequence[_Case]) -> isl.Set:
    """The other cases that have a parameter in common with this one, or with one that has."""
    others = [(other.points, set(sets.names_of(other.points))) for other in cases if other is not case]
    own = set(sets.names_of(case.points))
    near = own.union(*(names for _, names in others if names & own))
    return _union(points for points, names in others if names & near)


def _pruned(cases: list[_Case], context: isl.Set) -> list[_Case]:
    for case in sorted(cases, key=lambda case: -len(case.constraints)):
        if case.points & context <= _neighbours(case, cases):
            cases = [other for other in cases if other is not case]
    return cases


def _merged(cases: list[_Case], context: isl.Set) -> list[_Case]:
    """The same union, with what one case makes needless in another left out."""
    cases = _pruned(cases, context)
    wider = [
        c.widened(c.points | _neighbours(c, cases), context) if len(c.constraints) > 1 else c for c in cases
    ]
    return cases if _size(wider) == _size(cases) else _pruned(wider, context)


class _Words:
    """Spells cases in the source's names, in the order in which those are declared."""

    def __init__(self, model: Model) -> None:
        self.names = {sympy.Symbol(p.name): str(p) for p in model.parameters}
        self.order = {variable: position for position, variable in enumerate(self.names)}
        self.sizes = {sympy.Symbol(p.name) for p in model.parameters if p.dimension is not None}
        self.is_python = model.function.source.language == "python"

    def any_of(self, cases: Sequence[_Case]) -> str:
        groups = sorted(
            (self._spelled(case, False) for case in cases), key=lambda group: (-len(group), group)
        )
        return ", or if ".join(" and ".join(text for *_, text in group) for group in groups)

    def none_of(self, cases: Sequence[_Case]) -> str:
        groups = sorted((self._spelled(case, True) for case in cases), key=lambda group: (len(group), group))
        clauses = dict.fromkeys(" or ".join(text for *_, text in group) or "false" for group in groups)
        return " and ".join(f"({text})" if " or " in text and len(clauses) > 1 else text for text in clauses)

    def _spelled(self, case: _Case, negated: bool) -> list[tuple[list[int], bool, str]]:
        """Each constraint's text, after what to sort it by: a lower limit comes before an upper one."""
        found = []
        for written in case.constraints:
            expr, is_equality = simplify(to_sympy(written.get_aff())), written.is_equality()
            if is_equality and negated and {expr, -expr} & self.sizes:
                expr, is_equality = -next(iter(expr.free_symbols)), False
            is_inequation = is_equality and negated
            expr = -expr - 1 if negated and not is_equality else expr
            is_zero = -expr in self.sizes or isinstance(-expr, Mod)
            constraint = Constraint(-expr, True) if is_zero else Constraint(expr, is_equality)
            text = constraint_text(constraint, self.names, self.is_python).replace(
                "==", "!=" if is_inequation else "=="
            )
            found.append(
                (sorted(map(self.order.__getitem__, expr.free_symbols)), "<" in sides(constraint)[1], text)
            )
        return sorted(found)
