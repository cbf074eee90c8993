"""The witness of an op that fails in some zones, by the same rule as `counterexamples`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from ...model.scopes import Induction
from ...model.values.overflow import ORDINARY
from ...presburger.conditions import TRUE, Substitution
from ...presburger.terms import Atom, Term
from ...presburger.zones import Ranges, Zone
from ..counterexamples import Counterexamples
from ..divisors import divides_soundly
from ..outcomes import Witness
from ..questions import Question


class ZoneCounterexamples(Counterexamples):
    """`tiles` has the point loop of each tile loop. The details of an example still come from isl."""

    def __init__(
        self,
        question: Question,
        find_zones: Callable[[], Sequence[Zone]],
        tiles: Mapping[Induction, Induction],
    ) -> None:
        super().__init__(question, None, is_certain=True)
        self._find_zones = find_zones
        self._tiles = tiles

    @cached_property
    def witness(self) -> Witness | None:
        if divides_soundly(self.model, self.scope) is not TRUE:
            return super().witness
        sampler = _Sampler(self._find_zones())
        parameters = {name: sampler.nearest(atom) for name, atom in self.model.variables.items()}
        iteration = {loop.name: self._first(sampler, loop) for loop in self.scope.inductions}
        if any(abs(value) > ORDINARY[32].high for value in sampler.values.values()):
            return super().witness
        [need] = self.question.obligations
        index, shape = list(map(sampler.value, need.index)), list(map(sampler.value, need.shape))
        return Witness(parameters, iteration, index, shape, list(dict.fromkeys(self.model.hidden_asserts)))

    def _first(self, sampler: _Sampler, loop: Induction) -> int:
        if loop in self._tiles:
            start, point = sampler.value(loop.lowers[0]), sampler.least(self._tiles[loop])
            return sampler.fix(loop, point - (point - start) % loop.step)
        return sampler.fix(loop, sampler.least(loop) if loop.sign > 0 else sampler.greatest(loop))


class _Sampler:
    """A union of zones that shrinks to one point as its variables are given values."""

    def __init__(self, zones: Sequence[Zone]) -> None:
        self._zones = list(map(Ranges, zones))
        self.values: dict[Atom, int] = {}

    def fix(self, atom: Atom, value: int) -> int:
        if len(self._zones) > 1:
            self._zones = [zone for zone in self._zones if zone[atom][0] <= value <= zone[atom][1]]
        for zone in self._zones:
            zone.fix(atom, value)
        self.values[atom] = value
        return value

    def nearest(self, atom: Atom) -> int:
        """The value nearest to 0; of two, the positive one."""
        candidates = [max(low, min(0, high)) for low, high in (zone[atom] for zone in self._zones)]
        return self.fix(atom, min(sorted(candidates, reverse=True), key=abs))

    def least(self, atom: Atom) -> int:
        return int(min(zone[atom][0] for zone in self._zones))

    def greatest(self, atom: Atom) -> int:
        return int(max(zone[atom][1] for zone in self._zones))

    def value(self, term: Term) -> int:
        if all(atom in self.values for atom, _ in term.parts):
            return term.constant + sum(self.values[atom] * weight for atom, weight in term.parts)
        return Substitution({atom: Term(value) for atom, value in self.values.items()}).term(term).constant
