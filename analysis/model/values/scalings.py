"""Terms for the values that a loop halves or doubles: exact if it has few rounds, and otherwise bounds."""

from __future__ import annotations

from polyregion.affine.passes.counters import Counter
from polyregion.affine.passes.scaled_loops import scaled_tests
from polyregion.affine.passes.scalings import MAX_ROUNDS, Scaling, scaling_of
from polyregion.affine.tree import Value
from polyregion.affine.tree.flow import incoming

from ...presburger.terms import ZERO, Term, combination, floordiv
from ..builder import ModelBuilder, width
from ..scopes import Induction
from .overflow import lies_in, signed_range
from .tables import table


def _scaling(builder: ModelBuilder, counter: Counter) -> Scaling | None:
    scaling = scaling_of(counter.carried, incoming(builder.function))
    return scaling if scaling and builder.term(counter.init).low >= 0 else None


def scaled_after(builder: ModelBuilder, counter: Counter, rounds: Term) -> Term | None:
    """Its exact value after so many iterations, if it is scaled and they are few."""
    scaling = _scaling(builder, counter) if rounds.high <= MAX_ROUNDS else None
    if scaling is None:
        return None
    first, steps = builder.term(counter.init), map(scaling.repeated, range(max(rounds.high, 0) + 1))
    entries = [floordiv(first * step.factor + step.offset, step.divisor) for step in steps]
    if scaling.grows and not lies_in(entries[-1], signed_range(width(counter.carried) or 64)):
        return None
    return tabulate(builder, rounds, entries)


def tabulate(builder: ModelBuilder, index: Term, entries: list[Term], first: int = 0) -> Term:
    """A table whose products with other terms will be tables too."""
    for leaf in sorted(index.leaves, key=lambda leaf: leaf.serial):
        if isinstance(leaf, Induction) and leaf.high - leaf.low <= MAX_ROUNDS:
            builder.tabulated[leaf] = None
    return table(index, entries, first)


def scaled_bounds(builder: ModelBuilder, counter: Counter) -> tuple[Term, Term | None] | None:
    """What it lies between after any number of iterations, if it is scaled."""
    scaling, first = _scaling(builder, counter), builder.term(counter.init)
    if scaling is None:
        return None
    if not scaling.grows:
        return ZERO, first
    return (first, None) if _stops_in_time(builder, counter.carried) else None


def _stops_in_time(builder: ModelBuilder, carried: Value) -> bool:
    """Whether the test of its loop fails before a value that grows can overflow."""
    bits = width(carried) or 64
    for loop in scaled_tests(carried.owner) if carried.owner else ():
        limit, compared = loop.limit, loop.compares
        is_at_hand = all(value in builder.terms for value in limit.weights)
        if loop.carried is not carried or not is_at_hand or compared.is_inequation or compared.is_unsigned:
            continue
        parts = ((builder.term(value), weight) for value, weight in limit.weights.items())
        last = combination(limit.constant, parts) * loop.scaling.factor
        if last.high <= signed_range(bits).high:
            return True
        if not (loop.scaling.is_shift or builder.ordinary.can_overflow(last, bits)):
            return True
    return False
