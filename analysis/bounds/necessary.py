"""Necessary conditions: that the parameters avoid all the values with which something is known to fail.

One is kept as the cases in which something fails. Their complement, as one set, can have exponentially
many pieces, so that is only built when it is asked for or known to be small.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

import islpy as isl

from ..model.model import Model
from ..presburger import sets
from ..presburger.conditions import TRUE, All, Condition, all_of
from ..presburger.covers import Case, cover, size, union
from .condition_text import ConditionText
from .parameter_space import ParameterSpace

_MAX_CLAUSES_TO_INVERT = 6
_TOO_INVOLVED = "its arguments meet a condition that is too involved to state"


class NecessaryCondition:
    """What the function asserts goes without saying, unless something fails before the assertion.

    With `trusts_late_asserts` it does even then. That loses clauses, and is how baselines may have it.
    """

    def __init__(self, model: Model, failing: Iterable[isl.Set], trusts_late_asserts: bool = False) -> None:
        self._model = model
        self._space = ParameterSpace(model)
        self._failing = list({str(points): points for points in failing}.values())
        self._trusts_late_asserts = trusts_late_asserts

    def as_set(self) -> isl.Set:
        """Raises TooHard."""
        with sets.budget(5):
            asserted = self._model.converter.condition(self._asserted(self._failing))
            return self._space.complement(union(self._failing).coalesce(), asserted)

    @cached_property
    def text(self) -> str:
        reading = self._reading
        return reading if isinstance(reading, str) else ConditionText(self._model).none_of(reading)

    @property
    def text_with_ranges(self) -> str:
        reading = self._reading
        if isinstance(reading, str) or len(reading) < 2:
            return self.text
        return ConditionText(self._model).none_of(reading, with_ranges=True)

    @property
    def unmerged_text(self) -> str:
        """What `text` is where merging the clauses runs out of budget."""
        failures = self._failures
        return _TOO_INVOLVED if failures is None else ConditionText(self._model).none_of(failures)

    @cached_property
    def _failures(self) -> list[Case] | None:
        try:
            with sets.budget(5):
                return [case for points in self._failing for case in cover(points, self._context([points]))]
        except sets.TooHard:
            return None

    @cached_property
    def _reading(self) -> str | list[Case]:
        """The shorter of two: failing cases for clauses to rule out, or the words for cases that are safe."""
        failures = self._failures
        if failures is None:
            return _TOO_INVOLVED
        with suppress(sets.TooHard), sets.budget():
            context = self._context(self._failing)
            failures = self._space.merged(failures, context)
            fails = union(case.points for case in failures)
            if not failures or self._space.is_subset(context, fails):
                return "false" if failures else "true"
            is_invertible = len(failures) <= _MAX_CLAUSES_TO_INVERT and not self._space.has_products(fails)
            if is_invertible and size(failures) > 1:
                cases = cover(context - fails, context)
                if size(cases) < size(failures):
                    return ConditionText(self._model).any_of(cases)
        return failures

    def _asserted(self, failing: Sequence[isl.Set]) -> Condition:
        """The assertions that hold wherever these fail."""
        asserted = self._model.asserted_preconditions
        if asserted is TRUE or self._trusts_late_asserts:
            return asserted
        parts = asserted.parts if isinstance(asserted, All) else (asserted,)
        return all_of(part for part in parts if all(self._holds(part, points) for points in failing))

    def _holds(self, asserted: Condition, points: isl.Set) -> bool:
        inside = self._model.converter.condition(asserted)
        return self._space.is_subset(points & self._space.context_of(inside), inside)

    def _context(self, failing: Sequence[isl.Set]) -> isl.Set:
        """What goes without saying about the parameters of these sets."""
        asserted = self._model.converter.condition(self._asserted(failing))
        return self._space.context_of(union(failing), asserted) & asserted
