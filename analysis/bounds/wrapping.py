"""Subscripts that NumPy accepts but that are likely slips: those that pass from negative to non-negative."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from polyregion.affine.tree import Access, Node, Subview

from ..model.accesses import unsliced, written_index
from ..model.model import Model
from ..presburger import sets
from ..presburger.conditions import NonNegative
from ..presburger.terms import Term
from .checks import Check, Verdict
from .intervals import is_nonnegative
from .solver import BoundsSolver
from .witness import Point


class Wrap(NamedTuple):
    """The subscript of `dimension` is first negative, as `subscript`, in this iteration."""

    dimension: int
    parameters: dict[str, int]
    iteration: dict[str, int]
    subscript: int


def find_wrap(model: Model, check: Check) -> Wrap | None:
    """A subscript that takes both signs in one execution. Unless the access is safe, it must always do so."""
    scope = model.scopes[check.node]
    for dimension, term in _subscripts(model, check.node):
        if term.high < 0 or is_nonnegative(term) or any(leaf.is_unknown for leaf in term.leaves):
            continue
        try:
            with sets.budget():
                domain, granted, leaves = model.converter.domain(scope)
                runs = domain & granted & BoundsSolver(model).context(leaves | term.leaves)
                unknowns = [leaf.name for leaf in leaves if leaf.is_unknown]
                below, above = (
                    runs & model.converter.condition(NonNegative([term]), holds) for holds in (False, True)
                )
                if any(sets.involves(domain, name) for name in unknowns) and term.low == -inf:
                    continue
                negative, reached = sets.only(below, model.variables), sets.only(above, model.variables)
                if (negative & reached).is_empty() or not (
                    check.verdict is Verdict.SAFE or reached <= negative
                ):
                    continue
                point = Point(model, below & reached)
                parameters = {name: point.nearest(name) for name in model.variables}
                return Wrap(dimension, parameters, point.iteration(scope.inductions), point.value(term))
        except sets.TooHard:
            continue
    return None


def _subscripts(model: Model, op: Node) -> list[tuple[int, Term]]:
    if isinstance(op, Access) and op.wraps and not op.unmodelled:
        written = written_index(model, op)
        return [(k, written[k]) for k in unsliced(op)]
    return (
        [(k, model.term(op.offsets[k])) for k in op.dropped] if isinstance(op, Subview) and op.wraps else []
    )
