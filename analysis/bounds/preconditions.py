"""A function's weakest precondition: the parameter values with which none of its checks fails."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import islpy as isl

from polyregion.affine.targets import Target, as_function

from ..isl_limit import without_callers_limit
from ..model.assumptions.syntax import as_assumptions
from ..model.model import Model
from ..model.unchecked import may_overflow_unseen
from ..presburger import sets
from .checker import Checker
from .checks import Check
from .failing import Failing
from .necessary import NecessaryCondition
from .outcomes import Verdict
from .parameter_space import ParameterSpace
from .sufficient import needs_text
from .zones.conditions import Limits


class Precondition:
    """`set` holds the parameter values with which no check fails; `text` says so in the source's names.

    If it `is_exact`, meeting it is both needed and enough. If not, some check is `unknown` or rests on
    something that is, or some op is unchecked, and the function may fail even then. Or else the condition
    has a product such as `n * m`: `text` can say that, and `set` then holds only some of the safe values.
    """

    def __init__(self, model: Model, checks: Sequence[Check]) -> None:
        self._model = model
        self._unsafe = [check for check in checks if check.verdict is not Verdict.SAFE]
        self._failing: list[Failing] | None = failing_of(
            check for check in self._unsafe if check.outcome.can_fail
        )

    @cached_property
    @without_callers_limit
    def is_exact(self) -> bool:
        """Whether `set` is both needed and enough."""
        is_certain = all(check.outcome.is_certain and check.safe_when_exact for check in self._unsafe)
        return is_certain and not may_overflow_unseen(self._model)

    @cached_property
    @without_callers_limit
    def set(self) -> isl.Set:
        """Raises ValueError if it has too many pieces to build."""
        if self._failing is None:
            raise ValueError("the precondition is too large as a set; see its text")
        try:
            return NecessaryCondition(self._model, (failing.most for failing in self._failing)).as_set()
        except sets.TooHard as error:
            raise ValueError(f"the precondition is too large as a set, since {error}; see its text") from None

    @cached_property
    @without_callers_limit
    def text(self) -> str:
        """A condition that is needed."""
        return NecessaryCondition(self._model, (failing.least for failing in self._failing or ())).text

    @cached_property
    @without_callers_limit
    def safe_if(self) -> str | None:
        """A condition under which every op still runs and is safe. None if none is needed or found."""
        if not self._unsafe:
            return None
        if not all(check.outcome.failing for check in self._unsafe) or may_overflow_unseen(self._model):
            return None
        if limits := Limits.of(failing_of(self._unsafe)):
            return limits.text
        needs = [(failing.scope, failing.needs) for failing in failing_of(self._unsafe)]
        return needs_text(ParameterSpace(self._model), needs)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the answers, and no model."""
        state = {"is_exact": self.is_exact, "text": self.text, "safe_if": self.safe_if}
        with suppress(ValueError):
            return {**state, "set": self.set}
        return {**state, "_failing": None}

    def __str__(self) -> str:
        return self.text

    @without_callers_limit
    def __repr__(self) -> str:
        return f"<precondition {self.text}>"


def failing_of(checks: Iterable[Check]) -> list[Failing]:
    found = (check.outcome.failing for check in checks)
    return list(dict.fromkeys(failing for failing in found if isinstance(failing, Failing)))


def precondition(function: Target, *, assume: str | Iterable[str] = ()) -> Precondition:
    """The weakest precondition for staying in bounds, given the function's assumptions and asserts.

    It is exact unless a check is in doubt or an op is unchecked, and `is_exact` tells which.
    """
    function = as_function(function)
    checker = Checker(as_assumptions(assume, [function]))
    return Precondition(checker.model(function), checker.checks(function))
