"""Scopes as zones. What no difference bound can say is left out, so a zone may hold more than what runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import inf
from typing import NamedTuple

from ..presburger.conditions import All, Condition, IsZero, NonNegative
from ..presburger.terms import Atom, Minimum, Role, Term, Variable
from ..presburger.zones import EVERYWHERE, Difference, Zone
from .domains import DomainConverter
from .scopes import UNBOUNDED_ABOVE, UNBOUNDED_BELOW, Induction, Scope


def sides_of(condition: Condition) -> Iterator[Term | None]:
    """Terms that are all at least 0 exactly where it holds, with None for a part that has no such form."""
    if isinstance(condition, NonNegative):
        yield from without_minima(condition.terms[0])
    elif isinstance(condition, All):
        for part in condition.parts:
            yield from sides_of(part)
    elif isinstance(condition, IsZero):
        yield from (condition.terms[0], -condition.terms[0])
    else:
        yield None


def without_minima(side: Term) -> list[Term]:
    """`min(a, b) - i >= 0` is `a - i >= 0` and `b - i >= 0`."""
    for atom, weight in side.parts:
        if weight > 0 and isinstance(atom, Minimum):
            if side.atom:
                return list(atom.operands)
            rest = side - atom.term * weight
            return [rest + operand * weight for operand in atom.operands]
    return [side]


def is_plain(atom: Atom | None) -> bool:
    """Whether all that is known of it is in the zone of a scope, as for a parameter or a loop's variable."""
    return atom is None or (isinstance(atom, Variable) and atom.role is not Role.LOCAL)


class ZoneDomain(NamedTuple):
    """`zone` is None where nothing runs. If it `is_exact`, only the steps of loops have been left out."""

    zone: Zone | None
    is_exact: bool
    #: Those whose own facts the zone has.
    atoms: frozenset[Atom]
    #: What the conditions of the scope speak of, as opposed to the bounds of its loops.
    guarded: frozenset[Atom]


class ZoneDomains:
    """The zones of one function's scopes."""

    def __init__(
        self, converter: DomainConverter, assumed: Condition, parameters: Iterable[Atom] = ()
    ) -> None:
        self._parameters = parameters
        self._converter = converter
        self._facts: dict[Atom, list[Difference | None]] = {}
        #: What the user assumes of the parameters.
        self.assumed = self.narrowed(
            ZoneDomain(EVERYWHERE, True, frozenset(), frozenset()), sides_of(assumed)
        )
        self._domains: dict[Scope | None, ZoneDomain] = {None: self.assumed}

    @cached_property
    def parameters(self) -> ZoneDomain:
        """All that is known of the parameters before the function starts."""
        return self.knowing(self.assumed, self._parameters)

    def __getitem__(self, scope: Scope) -> ZoneDomain:
        for inner in scope.bases_outside(self._domains):
            self._domains[inner] = self._entered(self._domains[inner.base], inner)
        return self._domains[scope]

    def _entered(self, domain: ZoneDomain, scope: Scope) -> ZoneDomain:
        if isinstance(scope.level, Induction):
            domain = self.narrowed(domain, _loop_sides(scope.level))
        conditions = scope.conditions
        if scope.local_assumption:
            conditions += (scope.local_assumption.condition,)
        for condition in conditions:
            domain = self.narrowed(domain, sides_of(condition))
            if domain.is_exact:
                domain = domain._replace(guarded=domain.guarded | condition.leaves)
        return domain._replace(is_exact=False) if scope.unknown_guard else domain

    def narrowed(self, domain: ZoneDomain, sides: Iterable[Term | None]) -> ZoneDomain:
        """The part in which these are at least 0."""
        return self.bounded(domain, _differences(sides))

    def bounded(
        self, domain: ZoneDomain, bounds: Sequence[Difference | None], others: Iterable[Atom | None] = ()
    ) -> ZoneDomain:
        """The part in which these hold, `knowing` their atoms and the `others`."""
        atoms = [atom for bound in bounds if bound for atom in bound[:2]]
        return self._with(domain, list(bounds), (*atoms, *others))

    def knowing(self, domain: ZoneDomain, atoms: Iterable[Atom | None]) -> ZoneDomain:
        """With what is known of these whatever runs, such as that a size is not negative."""
        return self._with(domain, [], atoms)

    def _with(
        self, domain: ZoneDomain, bounds: list[Difference | None], atoms: Iterable[Atom | None]
    ) -> ZoneDomain:
        zone, is_exact, known, guarded = domain
        new = [atom for atom in atoms if atom and atom not in known]
        for atom in dict.fromkeys(new):
            is_exact &= is_plain(atom)
            if atom not in self._facts:
                self._facts[atom] = self._find_facts(atom)
            bounds += self._facts[atom]
        if bounds and zone:
            zone = zone.where(filter(None, bounds))
        return ZoneDomain(zone, is_exact and all(bounds), known.union(new), guarded)

    def _find_facts(self, atom: Atom) -> list[Difference | None]:
        if isinstance(atom, Induction):
            return []  # Its bounds come with its scope.
        if isinstance(atom, Variable) and not self._converter.is_known_by_interval(atom):
            return _differences(sides_of(self._converter.fact(atom)))
        facts: list[Difference | None] = []
        if atom.high < inf:
            facts.append(Difference(atom, None, atom.high))
        if atom.low > -inf:
            facts.append(Difference(None, atom, -atom.low))
        return facts


def _differences(sides: Iterable[Term | None]) -> list[Difference | None]:
    return [None if side is None else Difference.of(side) for side in sides]


def _loop_sides(loop: Induction) -> Iterator[Term | None]:
    for lower in loop.lowers:
        yield from (None,) if lower is UNBOUNDED_BELOW else without_minima(loop.term - lower)
    after = loop.term + 1
    for upper in loop.uppers:
        if upper is UNBOUNDED_ABOVE:
            yield None
        else:
            yield from (end - after for end in without_minima(upper))
