"""The conditions of ops that fail in some zones: mostly a few limits, such as `n <= len(a)`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import islpy as isl

from ...model.zones import ZoneDomains
from ...presburger import sets
from ...presburger.conditions import TRUE, Condition, NonNegative
from ...presburger.covers import union
from ...presburger.nonlinear.projection import Projection
from ...presburger.zones import Difference, Zone
from ..condition_text import ConditionText
from ..failing import Failing
from ..questions import Question

#: Past so many, telling which limits follow from the others is left to isl.
_MAX_LIMITS = 64


class ZoneFailing(Failing):
    """An op runs with the parameters that meet all of `runs`, and fails if they also meet one of `_cases`."""

    def __init__(
        self,
        question: Question,
        domains: ZoneDomains,
        runs: list[Difference],
        running: Zone,
        fails: Iterable[list[Difference]],
    ) -> None:
        def by_isl() -> Projection:
            points = question.space.project(question.failing_points)
            return Projection(points, points)

        super().__init__(question.space, question.scope, by_isl)
        self.domains = domains
        self.runs = runs
        #: A zone of `runs`, which may also have what is known whatever runs.
        self.running = running
        self._cases = [_essential(running, case) for case in fails]
        self.is_always = running.is_covered_by(self._cases) if len(self._cases) > 1 else not self._cases[0]
        #: What it needs where it runs, if that is a conjunction that can be met.
        self.limits: list[Difference] | None = None
        if not self.is_always and all(len(case) == 1 for case in self._cases):
            self.limits = [bound.negation for [bound] in self._cases]

    @cached_property
    def avoided(self) -> list[list[Condition]] | None:
        if self.limits is None:
            return super().avoided
        return [[NonNegative([bound.side])] for [bound] in self._cases]

    @cached_property
    def _alone(self) -> Limits | None:
        return Limits.of([self])

    @cached_property
    def safe_if(self) -> str | None:
        return self._alone.text if self._alone else super().safe_if

    @cached_property
    def safe_when(self) -> isl.Set | None:
        return self._alone.safe_when(self) if self._alone else super().safe_when

    @property
    def safe_when_exact(self) -> bool:
        return self.limits is not None or super().safe_when_exact


def _essential(context: Zone, bounds: list[Difference]) -> list[Difference]:
    """Without each that follows from the context and from those that are left."""
    if len(bounds) == 1:
        return [] if context.implies(bounds[0]) else bounds
    kept = list(dict.fromkeys(bounds))
    for bound in kept.copy():
        others = [other for other in kept if other != bound]
        zone = context.where(others)
        if zone is None or zone.implies(bound):
            kept = others
    return kept


def _tightest(bounds: list[Difference]) -> list[Difference]:
    """Of the bounds on each difference, the one that implies the others."""
    least = {bound[:2]: bound for bound in sorted(bounds, key=lambda bound: -bound.limit)}
    return [bound for bound in dict.fromkeys(bounds) if least[bound[:2]] == bound]


def _distinct_runs(failing: Iterable[ZoneFailing]) -> Iterable[list[Difference]]:
    """The ops of one box share theirs."""
    return {id(each.runs): each.runs for each in failing}.values()


class Limits:
    """Bounds on the parameters under which some ops can all still run, and are safe."""

    def __init__(self, failing: Sequence[ZoneFailing], context: Zone, bounds: list[Difference]) -> None:
        self._failing = failing
        self._model = failing[0].space.model
        self._context = context
        self._bounds = bounds

    @classmethod
    def of(cls, failing: Sequence[Failing]) -> Limits | None:
        """None unless zones can state them."""
        zoned = [
            each
            for each in failing
            if isinstance(each, ZoneFailing) and each.limits and not each.find_stricter
        ]
        needed = _tightest([limit for each in zoned for limit in each.limits or ()])
        if len(zoned) < len(failing) or not 0 < len(needed) <= _MAX_LIMITS:
            return None
        context = zoned[0].domains.parameters.zone
        if context is None or not all(context.where([*runs, *needed]) for runs in _distinct_runs(zoned)):
            return None
        return cls(zoned, context, _essential(context, needed))

    @cached_property
    def text(self) -> str:
        return ConditionText(self._model).all_of([bound.side for bound in self._bounds])

    @property
    def leaves_out_empty_cases(self) -> bool | None:
        """Whether some values break a limit and are safe, as nothing runs. None if that is not known."""
        if self._model.asserted_preconditions is not TRUE:
            return None
        failures = [[limit.negation, *each.runs] for each in self._failing for limit in each.limits or ()]
        # The widest cases go first, since they leave the least for the others to cover.
        failures.sort(key=lambda case: -case[0].limit)
        broken = filter(None, (self._context.where((bound.negation,)) for bound in self._bounds))
        try:
            return not all(zone.is_covered_by(failures) for zone in broken)
        except sets.TooHard:
            return None

    def safe_when(self, only: ZoneFailing) -> isl.Set:
        """For one op: where it meets the limits, or does not run."""
        idle = []
        for bound in _essential(self._context, only.runs):
            zone = self._context.where((bound.negation,))
            if zone and not all(map(zone.implies, self._bounds)):
                idle.append(bound.negation)
        atoms = {atom for bound in (*self._bounds, *idle) for atom in bound[:2]}
        names = [name for name, atom in self._model.variables.items() if atom in atoms]
        pieces = [self._bounds, *([bound] for bound in idle)]
        return union(sets.polyhedron(names, [_row(bound) for bound in piece]) for piece in pieces)


def _row(bound: Difference) -> tuple[int, dict[str, int]]:
    ends = ((bound.left, -1), (bound.right, 1))
    return bound.limit, {atom.name: weight for atom, weight in ends if atom}
