"""The fast path to `unknown`: a few points show that the data decides whether an op fails.

isl would find the same from the whole sets, which have a piece for every way through the tests of data.
"""

from __future__ import annotations

from ..presburger.conditions import Condition, Substitution, all_of, conjuncts, negation
from ..presburger.points import Point
from ..presburger.terms import Atom, Role, Term, Variable
from .questions import Question


def is_plainly_unknown(question: Question) -> bool:
    """Whether it is seen to fail in one execution and not in another, and its failing not to be certain."""
    if not (question.is_guarded or question.unknowns):
        return False
    failure = question.fails_where_defined.relaxed_point
    if failure is None or not _is_seen_to_pass(question):
        return False
    return question.is_guarded or _is_avoided_by_data(question, failure)


def _is_seen_to_pass(question: Question) -> bool:
    point = question.runs.where(negation(question.breaks)).relaxed_point
    lanes = {lane for need in question.obligations for lane in need.lanes}
    if not lanes or point is None:
        return point is not None
    needs = (all_of((need.active, need.holds)) for need in question.obligations)
    point = question.runs.where(*needs).point or point
    others = (leaf for leaf in question.breaks.leaves - lanes if not leaf.operands)
    there = Substitution({leaf: Term(point.value(leaf.term)) for leaf in others})
    return question.space.model.converter.condition(there.condition(question.breaks)).is_empty()


def _is_avoided_by_data(question: Question, failure: Point) -> bool:
    """Whether other data keeps each iteration from failing, with the parameters of `failure`."""
    if question.scope.local_assumptions:
        return False
    needed = conjuncts((*question.scope.conditions_so_far, question.breaks))
    avoids = negation(all_of(filter(_is_same_in_each_iteration, needed)))
    parameters = {leaf for leaf in avoids.leaves if _has_role(leaf, Role.PARAMETER)}
    return question.space.model.converter.points.near(failure, [avoids], fixed=parameters) is not None


def _is_same_in_each_iteration(condition: Condition) -> bool:
    return not any(
        _has_role(leaf, Role.INDUCTION) or _has_role(leaf, Role.LOCAL) for leaf in condition.leaves
    )


def _has_role(leaf: Atom, role: Role) -> bool:
    return isinstance(leaf, Variable) and leaf.role is role
