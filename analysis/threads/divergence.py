"""Barriers that some threads of a team reach and others do not."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from polyregion.affine.tree import Exit, Node
from polyregion.affine.tree.flow import is_failure
from polyregion.affine.tree.semantics import Barrier, Control, semantics
from polyregion.affine.tree.teams import BranchToReturn, is_parallel

from ..model.schedule import BarrierNode
from ..presburger.conditions import FALSE, TRUE, Condition, all_of, negation, truth
from .ordering import Bounds, Clock, Moment, either
from .questions import Answer, Demand, Question, Solver


class Divergence(NamedTuple):
    """The first thread of the `answer` reaches `barrier`, and the second does not."""

    barrier: Node
    answer: Answer
    #: If each thread that misses it has ended, an op at which one may have.
    ending: Node | None = None


_MAY_HAVE_ENDED = "the threads that miss it may all have returned"


class Divergences:
    def __init__(self, clock: Clock, solver: Solver) -> None:
        self._clock, self._solver, self._team = clock, solver, clock.team
        self._converges: dict[BarrierNode, bool] = {}

    def converges(self, node: BarrierNode) -> bool:
        """Whether all threads reach it together, but for those that have ended. True is a proof."""
        if node not in self._converges:
            self._converges[node] = self._doubt(node.op) is None and self._is_missed_only_by_ended(node)
        return self._converges[node]

    def found(self) -> list[Divergence]:
        barriers = (node for node in self._clock.barriers if node.kind in (Barrier.ALWAYS, Barrier.GRID))
        return [found for node in barriers if (found := self._of(node))]

    def _of(self, node: BarrierNode) -> Divergence | None:
        if doubt := self._doubt(node.op):
            return Divergence(node.op, Answer(None, "", (), [doubt]))
        question = self._missed(node)
        if question is None or self._solver.is_refuted(question):
            return None
        endings = self._endings_before(question.ends[1])
        if self.converges(node):
            returns = (op for op in endings if not is_failure(op))
            first = next((op for op in returns if endings[op].possibly is not FALSE), None)
            return Divergence(node.op, self._solver.real_case(question, []), first) if first else None
        has_ended = either(list(endings.values())).possibly
        is_alive = Demand(negation(has_ended), _MAY_HAVE_ENDED, is_about_unknowns=True)
        return Divergence(node.op, self._solver.real_case(question, [is_alive]))

    def _doubt(self, barrier: Node) -> str | None:
        """A guard of it that may differ among the threads, and that no condition states."""
        for scope in self._team.scopes_around(barrier):
            if scope.unknown_guard and not (scope.level and self._team.uniformity.runs_alike(scope.level.op)):
                return f"{scope.unknown_guard} in all threads alike"
        return None

    def _missed(self, node: BarrierNode) -> Question | None:
        """None if it has no guard."""
        team = self._team
        domain, other = team.domain(node.op), team.other(team.loops_around(node.op))
        guards = [other.condition(guard) for guard in domain.guards]
        differing = [theirs for theirs, ours in zip(guards, domain.guards, strict=True) if theirs is not ours]
        if not differing:
            return None
        conditions = [domain.whole, other.condition(domain.given), negation(all_of(differing))]
        conditions.append(team.are_distinct(other))
        if node.kind is Barrier.WARP:
            conditions.append(self._clock.same_warp(team.first, other))
        return Question(team, (Moment(node.op, team.first), Moment(node.op, other)), tuple(conditions))

    def _is_missed_only_by_ended(self, node: BarrierNode) -> bool:
        question = self._missed(node)
        if question is None:
            return True
        ended = either(list(self._endings_before(question.ends[1]).values()))
        return self._solver.is_refuted(question.where(negation(ended.surely)))

    def _endings_before(self, late: Moment) -> dict[Node, Bounds]:
        """For each op that can end a thread, when it has done so by a time that the thread may not reach."""
        return {op: self._clock.has_run(op, condition, late) for op, condition in self._endings.items()}

    @cached_property
    def _endings(self) -> dict[Node, Condition]:
        """The ops that end a thread, and where they do if they run."""
        found: dict[Node, Condition] = {}
        model = self._team.model
        for op in self._team.ops:
            if isinstance(op, BranchToReturn) or (
                isinstance(op, Exit) and (op.target is None or is_parallel(op.target))
            ):
                found[op] = TRUE
            elif semantics(op).control is Control.ASSERT:
                found[op] = self._team.own.condition(negation(truth(model.term(op.operands[0]))))
        return found
