"""Subscripts that NumPy accepts but that are likely slips: those that pass from negative to non-negative."""

from __future__ import annotations

from collections.abc import Set
from typing import NamedTuple

import islpy as isl

from polyregion.affine.tree import Access, Node, Subview

from ..model.executions import has_products
from ..model.model import Model
from ..model.scopes import Scope
from ..model.values.overflow import ORDINARY, inside
from ..model.wording import label
from ..presburger import sets
from ..presburger.conditions import Condition, NonNegative, all_of, negation
from ..presburger.sampling import Sampler
from ..presburger.terms import Atom, Term, Unknown
from .checks import Check
from .intervals import is_nonnegative
from .outcomes import Verdict
from .parameter_space import ParameterSpace


class Wrap(NamedTuple):
    """The subscript of `dimension` is first negative, as `subscript`, in this iteration."""

    dimension: int
    parameters: dict[str, int]
    iteration: dict[str, int]
    subscript: int
    #: What the source calls each variable of `iteration`.
    iteration_labels: tuple[str, ...]


def find_wrap(model: Model, check: Check) -> Wrap | None:
    """A subscript that takes both signs in one execution. Unless the access is safe, it must always do so."""
    scope = model.scopes[check.node]
    for dimension, term in _subscripts(model, check.node):
        if term.high < 0 or is_nonnegative(term) or any(isinstance(leaf, Unknown) for leaf in term.leaves):
            continue
        try:
            with sets.budget():
                instances = _wrapping_instances(model, scope, term, check.verdict is Verdict.SAFE)
                if instances is None:
                    continue
                sampler = Sampler(model.converter, instances)
                parameters = {name: sampler.nearest(name) for name in model.variables}
                iteration = {level.name: sampler.first(level.name, level.sign) for level in scope.inductions}
                labels = tuple(map(label, scope.inductions))
                return Wrap(dimension, parameters, iteration, sampler.value(term), labels)
        except sets.TooHard:
            continue
    return None


def _wrapping_instances(model: Model, scope: Scope, term: Term, is_safe: bool) -> isl.Set | None:
    """Where `term` is negative, with parameters for which it also is not."""
    converter = model.converter
    if ParameterSpace(model).executions(scope).where(NonNegative([-term - 1])).is_empty_to_isl():
        return None
    domain, assumed, leaves = converter.domain(scope)
    unknowns = (leaf for leaf in leaves if isinstance(leaf, Unknown))
    is_unbounded = term.low < ORDINARY[32].low  # As when a loop starts at a loaded `int32`.
    if is_unbounded and any(sets.involves(domain, leaf.name) for leaf in unknowns):
        return None
    if has_products(leaves | term.leaves | model.assumed.leaves):
        return _among_products(ParameterSpace(model), scope, term, is_safe)
    runs = domain & assumed & ParameterSpace(model).context(leaves | term.leaves)
    below = runs & converter.condition(NonNegative([term]), False)
    above = runs & converter.condition(NonNegative([term]))
    ordinary = converter.condition(_are_ordinary(model, leaves | term.leaves))
    below &= ordinary
    negative, reached = sets.only(below, model.variables), sets.only(above, model.variables)
    if (negative & reached).is_empty():
        return None
    return below & reached if is_safe or reached & ordinary <= negative else None


def _are_ordinary(model: Model, leaves: Set[Atom]) -> Condition:
    """Of the parameters among these. That an `int32` wraps in an array of 2^31 elements is no slip."""
    return all_of(inside(leaf.term, ORDINARY[64]) for leaf in model.variables.values() if leaf in leaves)


def _among_products(space: ParameterSpace, scope: Scope, term: Term, is_safe: bool) -> isl.Set | None:
    """The same, but only one slice of it, so that every product has its real value."""
    runs = space.executions(scope)
    below, above = runs.where(NonNegative([-term - 1])), runs.where(NonNegative([term]))
    if any(isinstance(leaf, Unknown) for leaf in below.leaves) or below.is_refuted or above.is_refuted:
        return None
    if not is_safe:
        negative = space.membership(below.projection(space.model.variables).least)
        if not above.where(negation(negative)).is_refuted:
            return None
    found = below.where(space.membership(above.projection(space.model.variables).least)).sample
    return found.points if found else None


def _subscripts(model: Model, op: Node) -> list[tuple[int, Term]]:
    if isinstance(op, Access) and not op.unmodelled:
        return [(k, model.subscripts[op][k]) for k in op.wrapping]
    if isinstance(op, Subview):
        return [(k, model.term(op.offsets[k])) for k in op.wrapping]
    return []
