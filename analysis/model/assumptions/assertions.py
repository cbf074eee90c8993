"""Assertions in regions, of which the model cannot tell exactly when they stop the function.

They prove nothing about the ops after their region. But a witness for such an op must get past them, so
they become requirements: an op that fails only where one of them would have stopped it is `unknown`.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from ...presburger.conditions import FALSE, TRUE, Condition, Substitution, all_of, exists, negation
from ...presburger.terms import Term, Unknown
from ..scopes import Induction, Requirement, Scope, is_fixed_by


class Assertion(NamedTuple):
    scope: Scope
    condition: Condition
    line: int


def after_assertions(scope: Scope, assertions: Sequence[Assertion]) -> Scope:
    """The scope after an op in `scope`, whose regions hold these assertions."""
    found = [need for assertion in assertions if (need := _requirement(scope, assertion))]
    if not found:
        return scope
    after = Scope(scope)
    after.requirements += tuple(found)
    return after


def _without_inner_facts(outside: Scope, assertion: Assertion) -> Substitution:
    """What is known of a value in a loop is in terms of its variable, which means nothing after it."""
    leaves = sorted(assertion.scope.leaves | assertion.condition.leaves, key=lambda leaf: leaf.serial)
    inner = [leaf for leaf in leaves if isinstance(leaf, Unknown) and not is_fixed_by(leaf, outside.levels)]
    return Substitution({leaf: _without_fact(leaf) for leaf in inner if leaf.fact})


def _without_fact(value: Unknown) -> Term:
    return Unknown(value.label, value.why, value.levels, value.low, value.high).term


def _requirement(outside: Scope, assertion: Assertion) -> Requirement | None:
    """That it fails in no iteration, even if all unknown guards around it hold."""
    forget = _without_inner_facts(outside, assertion)
    stops, is_exact = forget.condition(negation(assertion.condition)), assertion.condition is not FALSE
    for scope in takewhile(lambda scope: scope is not outside, assertion.scope.chain()):
        stops = all_of((forget.condition(scope.own_condition()), stops))
        if isinstance(scope.level, Induction):
            stops = exists(scope.level, stops)
        is_exact = is_exact and not scope.unknown_guard
    if is_exact and not any(leaf.is_unknown for leaf in stops.leaves):
        return None  # It is an early exit.
    if stops is FALSE or (stops is TRUE and assertion.condition is FALSE):
        return None
    why = f"it fails only where the assertion at line {assertion.line} may have stopped the function"
    return Requirement(outside, negation(stops), why, is_binding=False)
