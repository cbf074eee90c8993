"""The part of a scope that bears on some values.

Each test of data around an op may double the pieces of its domain, though few say anything of its subscripts.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from typing import NamedTuple

from ..presburger.conditions import Choice, Condition, InSet, Not, all_of, conjuncts
from ..presburger.terms import Atom, Minimum, NonAffine, Unknown
from .scopes import Induction, Scope

#: So many splits into cases are cheap enough to keep, which keeps the answer exact.
_MAX_SPLITS = 2
#: And so many in tests of data that also speak of the values in question.
_MAX_MIXED_SPLITS = 8


class Slice(NamedTuple):
    """`scope` holds more executions than the real one, as it lacks all that is said of `dropped`."""

    scope: Scope
    dropped: list[Unknown]


def slice_of(scope: Scope, about: Set[Atom]) -> Slice | None:
    """Without the conditions that have no tie to these leaves. None if that may lose an exact answer.

    Only where data has a say is anything dropped, since a failure is then seldom certain anyway.
    """
    is_in_doubt = bool(scope.unknown_guards) or any(isinstance(leaf, Unknown) for leaf in about)
    if not (is_in_doubt or any(isinstance(leaf, Unknown) for leaf in scope.leaves)):
        return None
    parts = list(conjuncts(scope.conditions_so_far))
    data = _data(scope, parts)
    near = tied_to(about & data, [part.leaves & data for part in parts])
    far = [part for part in parts if (part.leaves & data) - near]
    # `not (i >= n and t)` and `not (i >= n and not t)` bound i between them, whatever t is.
    beside = {leaf for part in far if not part.leaves.isdisjoint(about) for leaf in part.leaves & data}
    mixed = [part for part in far if part.leaves & data <= beside]
    if _has_few_splits(mixed, _MAX_MIXED_SPLITS):
        far = [part for part in far if part not in mixed]
    if not is_in_doubt and _has_few_splits(far, _MAX_SPLITS):
        return None
    kept = _connected([part for part in parts if part not in far], about)
    if len(kept) == len(parts):
        return None
    guards = set(far).difference(conjuncts(scope.local_assumptions))
    dropped = {leaf for part in guards for leaf in part.leaves if isinstance(leaf, Unknown)}
    return Slice(Scope().where(all_of(kept)), sorted(dropped, key=lambda leaf: leaf.serial))


def without_data_tests(scope: Scope, about: Set[Atom]) -> Scope:
    """The same loops, without the tests of data that have no tie to them or to these leaves.

    It is `scope` itself if those are few.
    """
    parts = list(conjuncts(part for outer in reversed([*scope.bases()]) for part in outer.conditions))
    data = _data(scope, parts)
    loops = set(scope.inductions) - data
    kept = {leaf for part in parts if not loops.isdisjoint(part.leaves) for leaf in part.leaves}
    near = tied_to((about | kept) & data, [part.leaves & data for part in parts])
    far = [part for part in parts if (part.leaves & data) - near]
    if _has_few_splits(far, _MAX_SPLITS):
        return scope
    wider = Scope()
    for level in scope.levels:
        wider = Scope(wider, level)
    return wider.where(all_of([*(part for part in parts if part not in far), *scope.local_assumptions]))


def _connected(parts: list[Condition], about: Set[Atom]) -> list[Condition]:
    """Those that a chain of shared leaves joins to these."""
    reached = tied_to(about, [part.leaves for part in parts])
    return [part for part in parts if part.leaves <= reached]


def tied_to(start: Set[Atom], groups: list[frozenset[Atom]]) -> set[Atom]:
    """The leaves that a chain of groups leads to."""
    reached = set(start)
    while joined := [group for group in groups if not reached.isdisjoint(group) and not group <= reached]:
        reached.update(*joined)
    return reached


def _data(scope: Scope, parts: list[Condition]) -> set[Atom]:
    """The unknowns, and the variables of the loops that those bound."""
    data: set[Atom] = {leaf for part in parts for leaf in part.leaves if isinstance(leaf, Unknown)}
    for level in scope.levels:
        if isinstance(level, Induction) and not data.isdisjoint(level.bounds().leaves):
            data.add(level)
    return data


def _has_few_splits(conditions: Sequence[Condition], most: int) -> bool:
    """Whether they split into cases about so often at most, and have no product."""
    pending: list[Condition | Atom] = [*conditions]
    seen, count = set(pending), 0
    for item in pending:
        if isinstance(item, NonAffine):
            return False
        if isinstance(item, Not | InSet | Choice | Minimum):
            count += 1
        if count > most:
            return False
        terms = item.terms if isinstance(item, Condition) else item.operands
        inner: list[Condition | Atom] = [atom for term in terms for atom, _ in term.parts]
        inner += item.parts if isinstance(item, Condition) else ()
        inner += [item.condition] if isinstance(item, Choice) else ()
        pending += [each for each in inner if each not in seen]
        seen.update(inner)
    return True
