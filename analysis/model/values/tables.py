"""Terms with a case for each value of a loop's variable, which keep `1 << k` and its products affine."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ...presburger.conditions import Substitution, less, select
from ...presburger.terms import Atom, Division, NonAffine, Term


def table(index: Term, entries: Sequence[Term], first: int = 0) -> Term:
    """`entries[index - first]`, for an index that is in range."""
    if len(entries) == 1:
        return entries[0]
    half = len(entries) // 2
    lower, upper = table(index, entries[:half], first), table(index, entries[half:], first + half)
    return select(less(index, first + half), lower, upper)


def by_cases(term: Term, variables: Collection[Atom]) -> Term:
    """The same value. A product becomes a table over one of `variables`, if that removes it.

    A quotient stays, since isl takes minutes over a table of ten remainders.
    """
    hard = _non_affine(term)
    if any(isinstance(atom, Division) for atom in hard):
        return term
    for variable in variables:
        if any(variable in atom.leaves for atom in hard):
            values = range(variable.low, variable.high + 1)
            entries = [Substitution({variable: Term(value)}).term(term) for value in values]
            if all(len(_non_affine(entry)) < len(hard) for entry in entries):
                return table(variable.term, entries, variable.low)
    return term


def _non_affine(term: Term) -> list[Atom]:
    return [leaf for leaf in term.leaves if isinstance(leaf, NonAffine)]
