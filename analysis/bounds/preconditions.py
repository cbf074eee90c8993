"""A function's weakest precondition: the parameter values with which none of its checks fails."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, reduce

import islpy as isl
import sympy

from polyregion.affine import Function, Mod
from polyregion.affine.expressions import to_text
from polyregion.affine.maps import Constraint
from polyregion.affine.simplify import simplify

from ..model import sets
from ..model.assumptions import as_assumptions
from ..model.conditions import all_of
from ..model.from_isl import constraint_text, sides, to_sympy
from ..model.function import Model
from . import Checker
from .checks import Check, Verdict
from .judge import Judge


@dataclass(frozen=True)
class Precondition:
    """`set` holds the parameter values with which no check fails; `str()` says so in the source's names.

    If it `is_exact`, meeting it is both needed and enough. If not, some check is `unknown` or rests on
    something that is, and the function may fail even then.
    """

    set: isl.Set
    text: str
    is_exact: bool

    def __str__(self) -> str:
        return self.text


def precondition(function: Function, *, assume: str | Iterable[str] = ()) -> Precondition:
    """The weakest precondition for staying in bounds, given the function's assumptions and asserts.

    It is exact unless a check is in doubt, and `is_exact` tells which.
    """
    checker = Checker(as_assumptions(assume, [function]))
    return precondition_of(checker.model(function), checker.checks(function))


def precondition_of(model: Model, checks: Sequence[Check]) -> Precondition:
    """What these checks need, together."""
    is_exact = all(check.verdict is Verdict.SAFE or check.outcome.is_certain for check in checks)
    distinct = {
        str(c.outcome.failing): c.outcome.failing
        for c in checks
        if c.witness and c.outcome.failing is not None
    }
    try:
        with sets.budget(5):
            failing = reduce(lambda a, b: (a | b).coalesce(), distinct.values(), sets.EMPTY)
            judge, demanded = Judge(model), all_of(model.demanded)
            known = judge.context(
                {*(model.variables[name] for name in sets.names_of(failing)), *demanded.leaves}
            )
            given = model.converter.condition(demanded)
            return Precondition(
                judge.complement(failing, given), _text(model, failing, known & given), is_exact
            )
    except sets.TooHard:
        return Precondition(
            sets.UNIVERSE, "its arguments meet a condition that is too involved to state", False
        )


def _text(model: Model, failing: isl.Set, context: isl.Set) -> str:
    """The shorter of two readings: cases that are all safe, or clauses that each rule out some failures."""
    names = {sympy.Symbol(p.name): str(p) for p in model.parameters}
    order = {symbol: position for position, symbol in enumerate(names)}
    is_python = model.function.source.language == "python"

    sizes = {sympy.Symbol(p.name) for p in model.parameters if p.dimension is not None}

    @cache
    def rank(constraint: Constraint) -> tuple[object, ...]:
        """By declaration, and a lower limit before an upper one."""
        variables = sorted(order[variable] for variable in constraint.expr.free_symbols)
        return variables, "<" in sides(constraint)[1], to_text(constraint.expr)

    def text(constraint: Constraint) -> str:
        is_zero = -constraint.expr in sizes or isinstance(-constraint.expr, Mod)
        return constraint_text(
            Constraint(-constraint.expr, True) if is_zero else constraint, names, is_python
        )

    safe, failing = context - failing, context & failing
    if safe.is_empty() or failing.is_empty():
        return "false" if safe.is_empty() else "true"
    cases, clauses = _cover(safe, failing), _cover(failing, safe)
    if sum(map(len, cases)) < sum(map(len, clauses)):
        cases.sort(key=lambda case: (-len(case), sorted(map(rank, case))))
        return ", or if ".join(" and ".join(map(text, sorted(case, key=rank))) for case in cases)
    clauses = [
        sorted((c if c.is_equality else Constraint(-c.expr - 1) for c in clause), key=rank)
        for clause in clauses
    ]
    clauses.sort(key=lambda clause: (len(clause), list(map(rank, clause))))
    parts = [
        " or ".join(text(c).replace("==", "!=" if c.is_equality else "==") for c in clause)
        for clause in clauses
    ]
    return " and ".join(f"({part})" if " or " in part and len(parts) > 1 else part for part in parts)


def _cover(inside: isl.Set, outside: isl.Set) -> list[list[Constraint]]:
    """Few conjunctions, each of few constraints, that together hold `inside` and none of `outside`."""
    cover: list[tuple[isl.Set, list[isl.Constraint]]] = []
    for piece in inside.coalesce().compute_divs().get_basic_sets():
        kept = list(piece.get_constraints())
        # Lower limits go first: they are mostly those that only say that a loop runs at all.
        for constraint in sorted(kept, key=lambda c: abs(sets.number(c.get_constant_val()) or 0)):
            others = [other for other in kept if other is not constraint]
            if (_conjunction(others) & outside).is_empty():
                kept = others
        cover.append((_conjunction(kept), kept))
    for entry in sorted(cover, key=lambda entry: -len(entry[1])):
        rest = [other for other in cover if other is not entry]
        if inside <= reduce(isl.Set.union, (points for points, _ in rest), sets.EMPTY):
            cover = rest
    return [[Constraint(simplify(to_sympy(c.get_aff())), c.is_equality()) for c in kept] for _, kept in cover]


def _conjunction(constraints: Iterable[isl.Constraint]) -> isl.Set:
    result = sets.UNIVERSE
    for constraint in constraints:
        side = isl.PwAff.from_aff(constraint.get_aff())
        result &= side.zero_set() if constraint.is_equality() else side.nonneg_set()
    return result
