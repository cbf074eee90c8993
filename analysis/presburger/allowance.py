"""A budget for all the questions about one function. Work is counted, so no answer depends on the clock."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from . import sets
from .nonlinear.systems import Fuel

#: The isl operations that each question gets for nothing, so that a long function is not starved.
FREE_OPERATIONS = 30_000
#: What the questions of one function may take beyond that, all together.
RESERVE = 2_000_000
#: A step of the prover takes about as long as so many operations.
_OPERATIONS_PER_STEP = 40


class Allowance:
    """Once the reserve is spent, easy questions are still answered and hard ones are not."""

    def __init__(self) -> None:
        self._reserve = RESERVE

    @property
    def is_spent(self) -> bool:
        return self._reserve <= 0

    @contextmanager
    def budget(self, factor: int = 1) -> Iterator[None]:
        """As `sets.budget`, but with no more than is left."""
        if sets.is_limited():
            yield
            return
        usual, left = sets.OPERATION_BUDGET * factor, FREE_OPERATIONS + max(self._reserve, 0)
        steps = Fuel.spent
        try:
            with sets.limit(min(usual, left)):
                yield
        except sets.TooHard:
            if left < usual and sets.has_spent(left):
                raise sets.TooHard("the function has used up its budget of operations") from None
            raise
        finally:
            self._reserve -= _spent_beyond(FREE_OPERATIONS, left)
            self._reserve -= max((Fuel.spent - steps) * _OPERATIONS_PER_STEP - FREE_OPERATIONS, 0)


def _spent_beyond(free: int, most: int) -> int:
    """isl does not tell its count, but only whether it is past a limit. This rounds it down."""
    spent = 0
    while spent < most and sets.has_spent(free + max(2 * spent, free)):
        spent = max(2 * spent, free)
    return spent
