"""Whether a barrier lies between what two threads do.

A thread's time is its round in each loop that holds a barrier, and then the rank of its op. A barrier lies
between two executions if one of its own has a time between theirs. That is exact where its guards are known.
Where they are not, there is one condition under which it surely does, and one under which it may.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, product, takewhile
from math import prod
from typing import NamedTuple

from polyregion.affine.tree import Exit, ExitKind, Grid, Node
from polyregion.affine.tree.grids import WARP_SIZE
from polyregion.affine.tree.semantics import Barrier, RegionFlow, semantics

from ..model.schedule import BarrierNode
from ..model.scopes import Induction, Level, Scope
from ..presburger.conditions import (
    FALSE,
    TRUE,
    Condition,
    Substitution,
    all_of,
    any_of,
    equal,
    exists,
    less,
)
from ..presburger.terms import ZERO, Atom, NonAffine, Role, Term, Unknown, Variable, floordiv
from .rounds import first_rounds
from .team import Rewriting, Team

#: The most lanes that a shuffle or a vote joins, on any hardware.
_WIDEST_WARP = 64
#: Of the combinations of rounds in which a barrier may run, no more are written out.
_MAX_ROUNDS = 16
_IN_ORDER = (
    RegionFlow.RUNS_ONCE,
    RegionFlow.ONE_OF,
    RegionFlow.COUNTED,
    RegionFlow.WHILE,
    RegionFlow.UNTIL_EXIT,
)


class Moment(NamedTuple):
    """One thread's execution of an op. `thread` gives its variables."""

    op: Node
    thread: Rewriting


class Bounds(NamedTuple):
    """Something holds if `surely` does, and only if `possibly` does."""

    surely: Condition
    possibly: Condition


def either(bounds: Sequence[Bounds]) -> Bounds:
    return Bounds(any_of(each.surely for each in bounds), any_of(each.possibly for each in bounds))


class Timing(NamedTuple):
    """One way in which two executions may lie in time: in one round of `together`, where `holds`."""

    together: tuple[Level, ...]
    #: From the variables of the first thread to those of the second.
    second: Rewriting
    holds: Condition
    #: For each barrier, when it lies between them.
    barriers: Sequence[tuple[Node, Bounds]]


class Clock:
    """The time of the threads of a team."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.schedule = team.model.schedule
        inside = set(team.ops)
        self.barriers = [node for node in self.schedule.barriers if node.op in inside and self._joins(node)]
        self._timed = {level for node in self.barriers for level in team.loops_around(node.op)}
        self.rounds = first_rounds(team)
        self._straight: dict[Scope, Sequence[tuple[int, int]]] = {}
        self._ranks = [self.schedule.rank(node.op) for node in self.barriers]

    def _joins(self, node: BarrierNode) -> bool:
        if node.kind in (Barrier.WARP, Barrier.WITHIN_WARP):
            return isinstance(self.team.op, Grid) and self.team.op.is_threads
        return self.team.op in node.team

    def stretch(self, node: Node) -> int:
        """How many barriers are written before it."""
        return bisect(self._ranks, self.schedule.rank(node))

    def common_loops(self, first: Node, second: Node) -> tuple[Level, ...]:
        pairs = zip(self.team.loops_around(first), self.team.loops_around(second), strict=False)
        return tuple(level for level, other in pairs if level is other)

    def is_timed(self, level: Level) -> bool:
        return level in self._timed

    def is_placed(self, op: Node) -> bool:
        """Whether all around it runs in the order of the schedule, under the guards that its scope has."""
        around = takewhile(lambda outer: outer is not self.team.op.parent, op.ancestors())
        for outer in around:
            if semantics(outer).regions not in _IN_ORDER or any(len(r.blocks) > 1 for r in outer.regions):
                return False
        return all(scope.level for scope in self.team.scopes_around(op) if scope.unknown_guard)

    def are_always_parted(self, first: Node, second: Node, converges: Callable[[BarrierNode], bool]) -> bool:
        """The fast path: in straight code, a barrier lies between two ops, and another outside them."""
        scopes = self.team.model.scopes
        if scopes[first] is not scopes[second]:
            return False
        ranks = self._straight_barriers(scopes[first], converges)
        low, high = sorted(bisect(ranks, self.schedule.rank(op)) for op in (first, second))
        is_repeated = bool(self.team.loops_around(first))
        return low < high and (not is_repeated or high - low < len(ranks))

    def _straight_barriers(
        self, scope: Scope, converges: Callable[[BarrierNode], bool]
    ) -> Sequence[tuple[int, int]]:
        """The ranks of those that all threads run together, whenever they run anything else of a scope."""
        if scope not in self._straight:
            own = (node for node in self.barriers if self.team.model.scopes[node.op] is scope and node.team)
            sure = (node for node in own if self.is_placed(node.op) and converges(node))
            self._straight[scope] = [self.schedule.rank(node.op) for node in sure]
        return self._straight[scope]

    def timings(
        self, first: Node, second: Node, converges: Callable[[BarrierNode], bool]
    ) -> Iterator[Timing]:
        """Together they cover all executions of two ops, except some that a barrier is sure to part."""
        loops = tuple(filter(self.is_timed, self.common_loops(first, second)))
        for depth in reversed(range(len(loops) + 1)):
            together = loops[:depth]
            other = self.team.other(together)
            ends = Moment(first, self.team.first), Moment(second, other)
            if depth == len(loops):
                early, late = sorted(ends, key=lambda end: self.schedule.rank(end.op))
                orders: list[tuple[Moment, Moment, Condition]] = [(early, late, TRUE)]
            else:
                orders = [
                    (a, b, self._is_in_earlier_round(a, b, loops[depth])) for a, b in (ends, ends[::-1])
                ]
            for early, late, holds in orders:
                between = self._barriers_between(early, late, depth, converges)
                if between is not None:
                    yield Timing(together, other, holds, between)

    def _is_in_earlier_round(self, early: Moment, late: Moment, level: Level) -> Condition:
        count = self.team.round(level).term
        is_earlier = less(early.thread.term(count), late.thread.term(count))
        return all_of((is_earlier, early.thread.condition(self._completes(level))))

    def _completes(self, level: Level) -> Condition:
        """What holds in a round after which some thread starts another."""
        op = level.op
        if not (op.regions and op.regions[-1].entry.ops and self.team.uniformity.runs_alike(op)):
            return TRUE
        last = op.regions[-1].entry.ops[-1]
        exits = (inner for inner in op.walk() if isinstance(inner, Exit) and inner is not last)
        if any(inner.kind is not ExitKind.BREAK for inner in exits) or not self.is_placed(last):
            return TRUE
        return self.team.domain(last).whole if self.team.loops_around(last)[-1:] == (level,) else TRUE

    def _barriers_between(
        self, early: Moment, late: Moment, depth: int, converges: Callable[[BarrierNode], bool]
    ) -> list[tuple[Node, Bounds]] | None:
        """None if one always lies there."""
        found = []
        together = self.team.loops_around(early.op)[:depth]
        # The next one after the earlier end is the likeliest to settle it.
        start = self.stretch(early.op)
        for node in chain(self.barriers[start:], self.barriers[:start]):
            if self.team.loops_around(node.op)[:depth] != together:
                continue
            guards = self.team.domain(node.op).guards
            views = [self._runs_between(node.op, guards, early, late, end, depth) for end in (early, late)]
            surely, possibly = either(views)
            if possibly is FALSE:
                continue
            # A thread that skips a barrier without ending is not held up by it.
            if surely is not FALSE and not converges(node):
                surely = all_of(view.surely for view in views)
            if node.kind is Barrier.WITHIN_WARP or (node.kind is Barrier.WARP and node.op.operands):
                surely, possibly = (
                    FALSE,
                    all_of((possibly, self.same_warp(early.thread, late.thread, _WIDEST_WARP))),
                )
            elif node.kind is Barrier.WARP:
                same = self.same_warp(early.thread, late.thread)
                surely, possibly = all_of((surely, same)), all_of((possibly, same))
            if surely is TRUE:
                return None
            found.append((node.op, Bounds(surely, possibly)))
        return found

    def same_warp(self, one: Rewriting, other: Rewriting, size: int = WARP_SIZE) -> Condition:
        """Warps are cut from a block whose threads are counted along x first."""
        position = ZERO
        for level in reversed(self.team.ids):
            if level.low < level.high:
                position = position * level.uppers[0] + level.term
        return equal(floordiv(one.term(position), size), floordiv(other.term(position), size))

    def has_run(self, op: Node, condition: Condition, late: Moment) -> Bounds:
        """When a thread has run `op` where `condition` holds, by a time that it may never reach."""
        return self._runs_between(op, [*self.team.domain(op).guards, condition], None, late, late, 0)

    def _runs_between(
        self,
        op: Node,
        guards: Sequence[Condition],
        early: Moment | None,
        late: Moment,
        anchor: Moment,
        depth: int,
    ) -> Bounds:
        """When the thread of `anchor` runs `op`, under `guards`, after `early` and before `late`.

        Those two are in the same round of `depth` loops, and no more if any other has a barrier.
        """
        if not self.is_placed(op) or not self._has_the_ids_of(anchor.op, op):
            return Bounds(FALSE, TRUE)
        deepest = len(self.common_loops(op, anchor.op))
        found = []
        for fixed in reversed(range(depth, deepest + 1)):
            # In a round of a loop that only the anchor is in, the order with the other end is settled.
            after = early if fixed == depth or anchor is early else None
            before = late if fixed == depth or anchor is late else None
            untested = guards
            if early and fixed == len(self.team.loops_around(op)):
                untested = [guard for guard in guards if guard not in self.team.domain(anchor.op).guards]
            found.append(self._runs_within(op, untested, after, before, anchor, fixed))
            if found[-1].surely is TRUE:
                return Bounds(TRUE, TRUE)
        widest = found[-1]
        return widest if widest.surely is widest.possibly else Bounds(either(found).surely, widest.possibly)

    def _has_the_ids_of(self, anchor: Node, op: Node) -> bool:
        levels = self.team.model.scopes[anchor].levels
        return all(level in levels for level in self.team.model.scopes[op].levels if self.team.is_id(level))

    def _runs_within(
        self,
        op: Node,
        guards: Sequence[Condition],
        after: Moment | None,
        before: Moment | None,
        anchor: Moment,
        fixed: int,
    ) -> Bounds:
        """The same, in the anchor's own round of the first `fixed` loops, and in any round of the others."""
        team = self.team
        free = team.loops_around(op)[fixed:]
        rounds = {level: Variable(Role.LOCAL, 0, team.round(level).high) for level in free}
        in_time = all_of(
            self._is_ordered(op, rounds, end, sign) for end, sign in ((after, 1), (before, -1)) if end
        )
        if in_time is FALSE:
            return Bounds(FALSE, FALSE)
        found = self._in_some_round(op, guards, anchor, rounds, in_time)
        followed = [level for level in reversed(free) if level in self.rounds]
        if found.surely is found.possibly or not followed:
            return found
        cases, is_complete = self._written_out(guards, followed)
        others = {level: count for level, count in rounds.items() if level not in followed}
        bounds = []
        for numbers, pinned in cases:
            pin = Substitution({rounds[level]: Term(number) for level, number in numbers.items()})
            bounds.append(self._in_some_round(op, pinned, anchor, others, pin.condition(in_time), followed))
        return either(bounds) if is_complete else Bounds(either(bounds).surely, found.possibly)

    def _written_out(
        self, guards: Sequence[Condition], loops: Sequence[Level]
    ) -> tuple[list[tuple[dict[Level, int], Sequence[Condition]]], bool]:
        """The guards in the first rounds of `loops`, innermost first, and whether there are no more."""
        counts = [len(self.rounds[level].first) for level in loops]
        is_complete = prod(counts) <= _MAX_ROUNDS and all(self.rounds[level].is_complete for level in loops)
        cases = []
        for numbers in product(*(range(count if is_complete else 1) for count in counts)):
            pinned = guards
            for level, number in zip(loops, numbers, strict=True):
                values, is_reached = self.rounds[level].first[number]
                pinned = [*map(Substitution(values).condition, pinned), is_reached]
            cases.append((dict(zip(loops, numbers, strict=True)), pinned))
        return cases, is_complete

    def _in_some_round(
        self,
        op: Node,
        guards: Sequence[Condition],
        anchor: Moment,
        rounds: dict[Level, Variable],
        in_time: Condition,
        pinned: Sequence[Level] = (),
    ) -> Bounds:
        """When the anchor's thread meets `guards` in some `rounds` that are `in_time`."""
        loops = [*rounds, *pinned]
        known = [guard for guard in guards if not any(self._varies_in(leaf, loops) for leaf in guard.leaves)]
        theirs = {
            anchor.thread.term(self.team.round(level).term).atom: rounds[level].term for level in rounds
        }
        runs = Substitution({atom: term for atom, term in theirs.items() if atom})
        condition = all_of((in_time, *(runs.condition(anchor.thread.condition(guard)) for guard in known)))
        for variable in rounds.values():
            condition = exists(variable, condition)
        is_exact = len(known) == len(guards) and all(self.is_counted(level, op) for level in rounds)
        return Bounds(condition if is_exact else FALSE, condition)

    def is_counted(self, level: Level, op: Node) -> bool:
        """Whether the conditions of an op's scope tell which rounds of a loop around it there are."""
        is_guarded = any(scope.unknown_guard for scope in self.team.scopes_around(op) if scope.level is level)
        return not is_guarded and self.team.step(level) is not None

    def _varies_in(self, leaf: Atom, loops: Collection[Level]) -> bool:
        """Whether it is one variable to isl, though it has another value in each round of some of `loops`."""
        if isinstance(leaf, Unknown):
            return any(level in loops for level in leaf.levels)
        if isinstance(leaf, NonAffine):
            return any(self.team.round(level) in leaf.leaves for level in loops)
        return isinstance(leaf, Induction) and leaf in loops

    def _is_ordered(self, op: Node, rounds: dict[Level, Variable], end: Moment, sign: int) -> Condition:
        """Whether `op` in these `rounds` is later than `end`, or earlier if `sign` is -1."""
        ranks = self.schedule.rank(op), self.schedule.rank(end.op)
        is_in_order = ranks[0] > ranks[1] if sign > 0 else ranks[0] < ranks[1]
        ordered: Condition = TRUE if is_in_order else FALSE
        for level in reversed(self.common_loops(op, end.op)):
            if level in rounds:
                lead = (rounds[level].term - end.thread.term(self.team.round(level).term)) * sign
                ordered = any_of((less(-lead, 0), all_of((equal(lead, 0), ordered))))
        return ordered
