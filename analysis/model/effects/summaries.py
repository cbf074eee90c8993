"""The regions that a function reads and writes, over its parameters, and what they are at a call.

For `row(A, i)`, which stores `A[i, j]` for each `j < 8`, the region is `{ e0 = i and 0 <= e1 < 8 }`. A call
puts its own terms in place of the parameters, and its own view in place of `A`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

import islpy as isl

from ...presburger import sets
from ...presburger.conditions import Condition, InSet, IsZero, Substitution, all_of, conjuncts, within
from ...presburger.terms import Atom, Role, Term, Unknown, Variable, is_parametric
from ..memory.accesses import AccessFunction
from ..memory.buffers import Buffer, delinearize
from ..model import Model
from ..scopes import Scope
from ..slicing import without_data_tests

#: A region of more convex pieces is replaced by a hull, which keeps the work of each call small.
MAX_PIECES = 32


class Elements(NamedTuple):
    """The subscripts of some elements of an allocation, for all values of the `symbols`.

    Those are parameters, and products of parameters, which may turn out to be affine at a call.
    """

    points: isl.Set
    symbols: frozenset[Atom]
    is_exact: bool

    def union(self, other: Elements) -> Elements:
        points, is_exact = (self.points | other.points).coalesce(), self.is_exact and other.is_exact
        if points.n_basic_set() > MAX_PIECES:
            points, is_exact = isl.Set.from_basic_set(points.simple_hull()), False
        return Elements(points, self.symbols | other.symbols, is_exact)


def elements_of(model: Model, scope: Scope, touched: AccessFunction, is_certain: bool) -> Elements:
    """All that the executions of an op touch. Subscripts that are not known are taken to be in bounds."""
    shape, converter = touched.buffer.allocation.shape or (), model.converter
    touched, index = touched.placed()
    if touched.buffer.is_flat:
        index = tuple(delinearize(index[0], shape))
    about = touched.active.leaves.union(*(term.leaves for term in index))
    wider = without_data_tests(scope, about)
    points, assumed, leaves = converter.domain(wider)
    leaves |= about
    is_certain &= wider is scope
    hidden = [leaf for leaf in leaves if leaf.is_unknown and not is_parametric(leaf)]
    is_exact = is_certain and not (hidden or scope.unknown_guards) and assumed is sets.UNIVERSE
    names = _names(len(index))
    parts = [points, converter.condition(touched.active), converter.facts(hidden)]
    parts += map(converter.equation, names, index)
    if hidden and prod(part.n_basic_set() for part in parts) > 2 * MAX_PIECES:
        guards = [outer.own_condition() for outer in scope.bases()]
        return _whatever_the_data(model, [*guards, touched.active], index, shape)
    points = sets.both(*parts)
    if hidden:
        inside = all_of(within(term, size) for term, size in zip(index, shape, strict=True))
        points, leaves = points & converter.condition(inside), leaves | inside.leaves
    symbols = frozenset(filter(is_parametric, leaves))
    return Elements(sets.only(points, {*names, *(leaf.name for leaf in symbols)}), symbols, is_exact)


def _whatever_the_data(
    model: Model, conditions: Sequence[Condition], index: Sequence[Term], shape: Sequence[Term]
) -> Elements:
    """More elements in fewer pieces: a subscript that comes from data is taken to be anywhere on its axis."""
    lanes = [Variable(Role.LOCAL, name=name) for name in _names(len(index))]
    places = (IsZero([lane.term - term]) for lane, term in zip(lanes, index, strict=True))
    inside = (within(lane.term, size) for lane, size in zip(lanes, shape, strict=True))
    parts = conjuncts((*conditions, *places, *inside))
    known = all_of(part for part in parts if not any(isinstance(leaf, Unknown) for leaf in part.leaves))
    symbols = frozenset(filter(is_parametric, known.leaves))
    kept = {atom.name for atom in (*lanes, *symbols)}
    return Elements(sets.only(model.converter.condition(known), kept).coalesce(), symbols, False)


def at_call(elements: Elements, buffer: Buffer, arguments: Mapping[Atom, Term]) -> AccessFunction:
    """The same elements of the caller's `buffer`, where the callee's parameters are these `arguments`."""
    lanes = tuple(Variable(Role.LOCAL) for _ in buffer.shape or ())
    index, substitution = tuple(lane.term for lane in lanes), Substitution(arguments)
    coordinates = dict(zip(_names(len(index)), index, strict=True))
    for symbol in sorted(elements.symbols, key=lambda symbol: symbol.serial):
        if sets.involves(elements.points, symbol.name):
            coordinates[symbol.name] = substitution.term(symbol.term)
    points = sets.only(elements.points, coordinates)
    return AccessFunction(buffer, index, lanes, InSet(points, coordinates))


def _names(rank: int) -> Sequence[str]:
    return [f"element'{k}" for k in range(rank)]
