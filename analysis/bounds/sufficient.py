"""Sufficient conditions: those under which ops are safe, and still run.

"`n <= 0`, or `n * m <= len(a)`" keeps a flat access safe, but only its second half is of any use.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from typing import NamedTuple

import islpy as isl

from polyregion.affine.tree import Value

from ..model.executions import Executions, has_products
from ..model.scopes import Scope
from ..model.values.overflow import ORDINARY, inside
from ..model.wording import label
from ..presburger import sets
from ..presburger.conditions import all_of, negation
from ..presburger.covers import Case, merged
from ..presburger.terms import Atom, Role, Term, Variable
from ..presburger.text import TermText
from .condition_text import ConditionText
from .parameter_space import MAX_CASES_TO_PRUNE, ParameterSpace

_USUAL_SIZES = ORDINARY[64]._replace(low=1)


class ElementBound(NamedTuple):
    """That `side` is at least 0 with each element of the argument `array` in place of `element`."""

    array: Value
    element: Atom
    side: Term


def element_of(array: Value) -> Variable:
    """A variable that conditions show as any element of an argument."""
    return Variable(Role.PARAMETER, label=f"{array}[:]")


class Needs(NamedTuple):
    """Cases of the parameters to avoid, and bounds on the elements of arguments."""

    cases: list[Case]
    bounds: list[ElementBound]


def needs_text(space: ParameterSpace, needs: Sequence[tuple[Scope, Needs | None]]) -> str | None:
    """All that the ops of some scopes need. None if that is nothing, or is not known or cannot be met."""
    known = [(scope, each) for scope, each in needs if each is not None]
    if len(known) < len(needs):
        return None
    parts = _bounds_text(space, [bound for _, each in known for bound in each.bounds])
    if any(each.cases for _, each in known):
        plain = _avoiding(space, [(scope, each.cases) for scope, each in known])
        if plain is None:
            return None
        is_one_clause = " or " in plain and " and " not in plain
        parts.append(f"({plain})" if parts and is_one_clause else plain)
    return " and ".join(parts) or None


def _bounds_text(space: ParameterSpace, bounds: Sequence[ElementBound]) -> list[str]:
    comparison, parts = TermText(label, space.model.function.notation).comparison, []
    for array in dict.fromkeys(bound.array for bound in bounds):
        own = [bound for bound in bounds if bound.array is array]
        others = [bound.side for bound in own if bound.side != bound.element.term]
        elements, texts = label(own[0].element), list(dict.fromkeys(map(comparison, others)))
        if len(others) < len(own):
            upper = next((text for text in texts if text.startswith(f"{elements} <")), elements)
            texts = [f"0 <= {upper}", *(text for text in texts if text != upper)]
        parts += texts
    return parts


def usual(space: ParameterSpace, runs: Executions, about: Set[Atom]) -> Executions:
    """Those in which none of these leaves is the size of an empty or huge array, if there are any.

    That an array is empty may keep an op safe, but is no advice.
    """
    sizes = sorted(space.model.sizes & about, key=lambda size: size.serial)
    narrowed = runs.where(*(inside(size.term, _USUAL_SIZES) for size in sizes))
    return runs if is_none(space, narrowed, []) else narrowed


def sufficient_clauses(
    space: ParameterSpace, runs: Executions, failures: Sequence[Case]
) -> list[Case] | None:
    """The failing cases, each without those of its constraints that hold in all of these executions."""
    wider = []
    for case in failures:
        avoidable = [c for c in case.constraints if not is_none(space, runs, [Case.of([c]).points])]
        if not avoidable:
            return None
        wider.append(Case.of(avoidable))
    return wider


def _avoiding(space: ParameterSpace, needs: Sequence[tuple[Scope, list[Case]]]) -> str | None:
    """That none of the cases holds, if the ops of each scope can run even so."""
    scopes = {id(case): scope for scope, clauses in needs for case in clauses}
    cases = [case for _, clauses in needs for case in clauses]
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
    return ConditionText(space.model).none_of(cases, with_ranges=True)


def is_none(space: ParameterSpace, runs: Executions, avoided: Sequence[isl.Set]) -> bool:
    """Whether none of the executions is proved to lie outside these sets of parameter values."""
    outside = all_of(negation(space.membership(other)) for other in avoided)
    if has_products(runs.leaves) or any(map(space.has_products, avoided)):
        return runs.assuming(outside).is_refuted
    return runs.where(outside).is_empty_to_isl()
