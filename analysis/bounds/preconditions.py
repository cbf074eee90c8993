"""A function's weakest precondition: the parameter values with which none of its checks fails.

It is kept as the cases in which something fails. Their complement, as one set, can have exponentially
many pieces, so that is only built when it is asked for or known to be small.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

import islpy as isl

from polyregion.affine import Function

from ..model.assumptions import as_assumptions
from ..model.model import Model
from ..model.unchecked import may_overflow_unseen
from ..presburger import sets
from ..presburger.covers import cover, merged, size, union
from .checker import Checker
from .checks import Check
from .condition_text import ConditionText
from .outcomes import Verdict
from .parameter_space import ParameterSpace

_MAX_CLAUSES_TO_INVERT = 6


class Precondition:
    """`set` holds the parameter values with which no check fails; `text` says so in the source's names.

    If it `is_exact`, meeting it is both needed and enough. If not, some check is `unknown` or rests on
    something that is, or some op is unchecked, and the function may fail even then.
    """

    def __init__(self, model: Model, checks: Sequence[Check]) -> None:
        self.is_exact = all(check.verdict is Verdict.SAFE or check.outcome.is_certain for check in checks)
        self.is_exact = self.is_exact and not may_overflow_unseen(model)
        failing = (check.outcome.failing for check in checks if check.outcome.can_fail)
        self._failing = list({str(points): points for points in failing if points is not None}.values())
        self._model = model

    @cached_property
    def set(self) -> isl.Set:
        """Raises ValueError if it has too many pieces to build."""
        try:
            with sets.budget(5):
                return ParameterSpace(self._model).complement(
                    union(self._failing).coalesce(), self._asserted()
                )
        except sets.TooHard as error:
            raise ValueError(f"the precondition is too large as a set, since {error}; see its text") from None

    @cached_property
    def text(self) -> str:
        """The shorter of two readings: clauses that each rule out some failures, or cases that are safe."""
        words = ConditionText(self._model)
        try:
            with sets.budget(5):
                failures = [case for points in self._failing for case in cover(points, self._context(points))]
        except sets.TooHard:
            return "its arguments meet a condition that is too involved to state"
        with suppress(sets.TooHard), sets.budget():
            context = self._context(union(self._failing))
            failures = merged(failures, context)
            if not failures or context <= union(case.points for case in failures):
                return "false" if failures else "true"
            if len(failures) <= _MAX_CLAUSES_TO_INVERT and size(failures) > 1:
                cases = cover(context - union(case.points for case in failures), context)
                if size(cases) < size(failures):
                    return words.any_of(cases)
        return words.none_of(failures)

    def _asserted(self) -> isl.Set:
        return self._model.converter.condition(self._model.asserted_preconditions)

    def _context(self, points: isl.Set) -> isl.Set:
        """What goes without saying about the parameters of `points`."""
        model = self._model
        leaves = {
            *(model.variables[name] for name in sets.names_of(points)),
            *model.asserted_preconditions.leaves,
        }
        return ParameterSpace(model).context(leaves) & self._asserted()

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<precondition {self.text}>"


def precondition(function: Function, *, assume: str | Iterable[str] = ()) -> Precondition:
    """The weakest precondition for staying in bounds, given the function's assumptions and asserts.

    It is exact unless a check is in doubt or an op is unchecked, and `is_exact` tells which.
    """
    checker = Checker(as_assumptions(assume, [function]))
    return Precondition(checker.model(function), checker.checks(function))
