"""What may order two threads in ways that are not followed: an op that is not known, or a spin lock."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from polyregion.affine.tree import Access, Node
from polyregion.affine.tree.semantics import Barrier, semantics

from ..model.effects.callees import may_be_barrier
from ..model.scopes import Induction
from .ordering import Clock


class Locks:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._team = clock, clock.team

    def between(self, first: Node, second: Node) -> Node | None:
        """To order two accesses, a thread must signal after one of them and another wait before one."""
        ends = first, second
        if not any(self._may_precede(op, end) for op in self._waits for end in ends):
            return None
        return next((op for op in self._signals for end in ends if self._may_precede(end, op)), None)

    def _may_precede(self, first: Node, second: Node) -> bool:
        rank = self._clock.schedule.rank
        if self._clock.common_loops(first, second) or second in first.ancestors():
            return True
        return rank(first) <= rank(second)

    @cached_property
    def _unknown(self) -> Sequence[Node]:
        return [op for op in self._team.ops if semantics(op).barrier is Barrier.MAYBE and may_be_barrier(op)]

    @cached_property
    def _fences(self) -> Sequence[Node]:
        return [op for op in self._team.ops if semantics(op).barrier is Barrier.FENCE]

    @cached_property
    def _signals(self) -> Sequence[Node]:
        atomics = (op for op in self._team.ops if isinstance(op, Access) and op.atomic)
        return [*self._unknown, *self._fences, *atomics]

    @cached_property
    def _waits(self) -> Sequence[Node]:
        return [*self._unknown, *filter(self._may_spin, self._team.ops)]

    def _may_spin(self, op: Node) -> bool:
        """Whether it reads what others may signal, in a loop that runs until it sees something."""
        if not (isinstance(op, Access) and op.is_read and (op.atomic or self._fences)):
            return False
        is_looked_at = any(result in user.operands for result in op.results for user in self._team.ops)
        return is_looked_at and any(not isinstance(level, Induction) for level in self._team.loops_around(op))
