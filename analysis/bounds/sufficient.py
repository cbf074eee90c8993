"""Sufficient conditions: those under which ops are safe, and still run.

"`n <= 0`, or `n * m <= len(a)`" keeps a flat access safe, but only its second half is of any use.
"""

from __future__ import annotations

from collections.abc import Sequence

import islpy as isl

from ..model.executions import Executions, has_products
from ..model.scopes import Scope
from ..presburger import sets
from ..presburger.conditions import all_of, negation
from ..presburger.covers import Case, merged
from .condition_text import ConditionText
from .parameter_space import MAX_CASES_TO_PRUNE, ParameterSpace


def sufficient_clauses(space: ParameterSpace, scope: Scope, failures: Sequence[Case]) -> list[Case] | None:
    """The failing cases, each without those of its constraints that hold whenever the scope runs."""
    runs = space.executions(scope).where(*(need.condition for need in scope.requirements))
    wider = []
    for case in failures:
        avoidable = [c for c in case.constraints if not is_none(space, runs, [Case.of([c]).points])]
        if not avoidable:
            return None
        wider.append(Case.of(avoidable))
    return wider


def sufficient_text(space: ParameterSpace, needs: Sequence[tuple[Scope, list[Case] | None]]) -> str | None:
    """That none of the cases holds, if the ops of each scope can run even so. None if there is no case."""
    if any(clauses is None for _, clauses in needs):
        return None
    scopes = {id(case): scope for scope, clauses in needs for case in clauses or ()}
    cases = [case for _, clauses in needs for case in clauses or ()]
    if not cases:
        return None
    try:
        with sets.budget(5):
            for case in [case for case in cases if space.has_products(case.points)][:MAX_CASES_TO_PRUNE]:
                fails = space.executions(scopes[id(case)]).where(space.membership(case.points))
                others = [other for other in cases if other is not case]
                near = space.about_the_same(case, others)
                if near and is_none(space, fails, [other.points for other in near]):
                    cases = others
            cases = merged(cases, space.context_of(*(case.points for case in cases)))
            avoided = [case.points for case in cases]
            if any(
                is_none(space, space.executions(scope), avoided) for scope in dict.fromkeys(scopes.values())
            ):
                return None
    except sets.TooHard:
        return None
    return ConditionText(space.model).none_of(cases)


def is_none(space: ParameterSpace, runs: Executions, avoided: Sequence[isl.Set]) -> bool:
    """Whether none of the executions is proved to lie outside these sets of parameter values."""
    if not (has_products(runs.leaves) or any(map(space.has_products, avoided))):
        points = runs.relaxed
        for other in avoided:
            points -= other
        return points.is_empty()
    return runs.assuming(all_of(negation(space.membership(other)) for other in avoided)).is_refuted
