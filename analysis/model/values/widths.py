"""Terms as machine integers: what is left of them in a width, and their bits read with the other sign."""

from __future__ import annotations

from polyregion.affine.tree import Value

from ...presburger.conditions import FALSE, Condition, at_least, less, select
from ...presburger.terms import Term, maximum
from ..builder import ModelBuilder, integer_range
from .overflow import Poison, lies_in, signed_range, unsigned_range, wrapped


def wrap(builder: ModelBuilder, term: Term, bits: int) -> Term:
    """As `wrapped`, and the model then heeds the limits of that width."""
    if not lies_in(term, signed_range(bits)):
        builder.heed_limits(bits)
    return wrapped(term, bits)


def fitted(builder: ModelBuilder, term: Term, bits: int) -> Term:
    """The value of a sum or product, which wraps unless only an extreme input makes it overflow."""
    return wrap(builder, term, bits) if builder.ordinary.can_overflow(term, bits) else term


def unsigned(builder: ModelBuilder, term: Term, bits: int) -> Term:
    """The same bits, read as an unsigned number."""
    if term.low >= 0:
        return term
    builder.heed_limits(bits)
    return select(at_least(term, 0), term, maximum([term + (1 << bits), Term(1 << bits - 1)]))


def signed(term: Term, bits: int) -> Term:
    """The inverse of `unsigned`."""
    if bits == 1 or lies_in(term, unsigned_range(bits - 1)):
        return term
    return select(less(term, 1 << bits - 1), term, term - (1 << bits))


def sign_extended(term: Term, bits: int) -> Term:
    return -term if bits == 1 else term


def poisoned(builder: ModelBuilder, value: Value, term: Term, when: Condition, why: str) -> Term:
    """`term`, except `when` the program gives `value` no meaning."""
    if when is FALSE:
        return term
    builder.has_undefined_values = True
    builder.heed_limits(getattr(value.type, "bits", 64))
    poison = Poison(str(value), why, builder.levels_of(value), *integer_range(value.type))
    poison.when = when
    return select(when, poison.term, term)
