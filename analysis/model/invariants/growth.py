"""Integers that feed on themselves, as in `h = 31 * h + c`. They soon wrap, with no extreme input."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence, Set
from functools import partial
from math import inf

from polyregion.affine.passes.counters import Interval
from polyregion.affine.tree import Access, Value
from polyregion.affine.tree.flow import backward_slice, incoming

from ...presburger.conditions import Condition, all_of, any_of, negation
from ...presburger.terms import Atom, Division, Monomial, Quotient, Remainder, Term, Unknown
from ..model import Model
from ..scopes import Scope
from ..values.overflow import inside, signed_range, wrapped

#: A sum that wraps only because some other value lies outside this has an extreme input.
_NOT_EXTREME = Interval(-(1 << 40), 1 << 40)


def wrapping(
    model: Model, scope: Scope, values: Mapping[Atom, Term], sources: Mapping[Atom, Collection[Value]]
) -> tuple[dict[Atom, Term], Condition] | None:
    """The same `values` where one that grows geometrically has wrapped, and when that is. None if none grows.

    `sources` has the values that stand for the earlier state of each variable.
    """
    growing: dict[Atom, Term] = {}
    fed: set[Atom] = set()
    for variable, earlier in sources.items():
        term = values[variable]
        own = {leaf for leaf in term.leaves if _comes_from(model, leaf, earlier)}
        if _gain(term, own) > 1:
            growing[variable] = term
            fed |= own
    if not growing:
        return None
    wraps = any_of(negation(inside(term, signed_range(64))) for term in growing.values())
    unknowns = {leaf for leaf in scope.leaves | wraps.leaves if isinstance(leaf, Unknown)}
    parameters = (model.variables[parameter.name] for parameter in model.parameters)
    inputs = [*parameters, *sorted(unknowns - fed, key=lambda leaf: leaf.serial)]
    condition = all_of((wraps, *(inside(leaf.term, _NOT_EXTREME) for leaf in inputs)))
    return {**values, **{variable: wrapped(term, 64) for variable, term in growing.items()}}, condition


def _comes_from(model: Model, leaf: Atom, sources: Collection[Value]) -> bool:
    """Whether it is computed from one of these, also around loops and through the function's own arrays."""
    if not isinstance(leaf, Unknown) or leaf not in model.value_of:
        return False
    return any(value in sources for value in backward_slice([model.value_of[leaf]], partial(_inputs, model)))


def _inputs(model: Model, value: Value) -> Sequence[Value]:
    op = value.owner
    if ways := incoming(model.function).get(value):
        return ways
    if op is None or value not in op.results:
        return ()
    if not isinstance(op, Access):
        return op.operands
    allocation = model.buffer(op.memref).allocation
    stores = (each for each in model.checked if isinstance(each, Access)) if allocation.is_fresh else ()
    return [
        each.stored for each in stores if each.stored and model.buffer(each.memref).allocation == allocation
    ]


def _gain(term: Term, leaves: Set[Atom]) -> float:
    """At most how many times as large as the largest of these leaves it is, but for a summand."""
    return sum(abs(weight) * _gain_of_atom(atom, leaves) for atom, weight in term.parts)


def _gain_of_atom(atom: Atom, leaves: Set[Atom]) -> float:
    if not atom.operands:
        return 1 if atom in leaves else 0
    if isinstance(atom, Remainder) or leaves.isdisjoint(atom.leaves):
        return 0
    if isinstance(atom, Quotient):
        return _gain(atom.operands[0], leaves) / atom.divisor
    if isinstance(atom, Division):
        return _gain(atom.operands[1 if atom.operator == "mod" else 0], leaves)
    if isinstance(atom, Monomial):
        return inf
    return max(_gain(operand, leaves) for operand in atom.operands)
