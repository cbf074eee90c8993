"""Watching threads: which touches which element between which barriers, and replaying a race."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..tree import Function, Node
from . import geometry
from .codegen import Env
from .fibers import Wait
from .geometry import Point
from .outcomes import Event, Fault, LimitError, where
from .stand_ins import OnZeros
from .teams import Clocks, Member, Team

_RECORDED_STEPS = 2_000_000


class Touch(NamedTuple):
    """An `event` of one `thread`, and the barriers that this has passed by then."""

    event: Event
    thread: Member
    clocks: Clocks

    def is_unordered_with(self, other: Touch) -> bool:
        """Whether the two are of different threads of one launch, and no barrier of both lies between."""
        common = self.clocks.keys() & other.clocks.keys()
        is_concurrent = bool(common) and all(self.clocks[key] == other.clocks[key] for key in common)
        return is_concurrent and self.thread != other.thread

    def races_with(self, other: Touch) -> bool:
        ours, theirs = self.event, other.event
        if ours.allocation is not theirs.allocation or not (ours.is_write or theirs.is_write):
            return False
        overlaps = ours.address < theirs.address + theirs.size and theirs.address < ours.address + ours.size
        return (
            overlaps and not (ours.access.atomic and theirs.access.atomic) and self.is_unordered_with(other)
        )


def is_copy(op: Node, written: Node) -> bool:
    """An analysis may point at a copy of an op, which has its position."""
    return op.start == written.start and op.source is written.source


class Watcher(OnZeros):
    """A run on zeros that gives each access of a thread to `on_touch`.

    Only the threads whose ids start with one of `only` run. The `launch`, or the kernel that is run, gets
    `sizes`.
    """

    def __init__(
        self,
        on_touch: Callable[[Touch], object],
        max_steps: int,
        sizes: Point,
        launch: Node | None,
        only: Sequence[Point],
    ) -> None:
        super().__init__(max_steps, self._note, lambda fault: None)
        self._on_touch, self._sizes, self._launch, self._only = on_touch, sizes, launch, only

    def _note(self, event: Event) -> None:
        if self.thread and not event.is_fault:
            self._on_touch(Touch(event, self.thread, self.thread.clocks()))

    def watch(self, function: Function, parameters: Mapping[str, int]) -> None:
        self.run(function, parameters, self._sizes if function.launch_sizes else ())

    def launch_sizes(self, op: Node, sizes: Point) -> Point:
        return self._sizes if self._launch and self._sizes and is_copy(self._launch, op) else sizes

    def members(self, team: Team, ranges: Sequence[range]) -> Iterable[Point]:
        outer = self.thread.ids if self.thread else ()
        end = len(outer) + len(ranges)
        wanted = [ids for ids in self._only if ids[: len(outer)] == outer and len(ids) >= end]
        if not wanted:
            return super().members(team, ranges)
        points = sorted({ids[len(outer) : end] for ids in wanted})
        return [point for point in points if all(i in span for i, span in zip(point, ranges, strict=True))]


class Recorder(Watcher):
    """Keeps what some `blocks` do. It stops early, and keeps that much, if they go on for long."""

    def __init__(self, sizes: Point, launch: Node | None, blocks: Sequence[Point]) -> None:
        self.touches: list[Touch] = []
        self.started: list[Member] = []
        self.is_cut_short = False
        #: Those that each team has passed, in order.
        self.barriers: dict[Team, list[Node]] = {}
        super().__init__(self.touches.append, _RECORDED_STEPS, sizes, launch, blocks)

    def record(self, function: Function, parameters: Mapping[str, int]) -> None:
        try:
            self.watch(function, parameters)
        except LimitError as error:
            if error.limit != "steps":
                raise
            self.is_cut_short = True

    def start(self, member: Member) -> None:
        super().start(member)
        self.started.append(member)

    def members(self, team: Team, ranges: Sequence[range]) -> Iterable[Point]:
        return super().members(team, ranges) if team.sizes else geometry.iterations(ranges)

    def met(self, op: Node, env: Env, company: Sequence[Wait]) -> None:
        if company[0].member == self.thread:
            self.barriers.setdefault(company[0].team, []).append(op)


class _Race:
    """Looks for the two touches of the witness of a race."""

    def __init__(self, hazard: Any) -> None:
        self._ends = list(
            zip(hazard.witness.threads, (effect.writes for effect in hazard.effects), strict=True)
        )
        #: For each end, its last touch of each element.
        self._seen: list[dict[object, Touch]] = [{}, {}]

    def stop_at(self, touch: Touch) -> None:
        if rival := self.rival_of(touch):
            raise _fault(touch, rival)

    def rival_of(self, touch: Touch) -> Touch | None:
        """The first of the two, if this is the second."""
        event = touch.event
        for side, (thread, writes) in enumerate(self._ends):
            is_own = touch.thread.ids == thread.block + thread.thread and is_copy(thread.node, event.access)
            if not is_own or event.is_write != writes:
                continue
            is_literal = not (event.access.lanes or min(event.index, default=0) < 0)
            if is_literal and thread.index not in (None, event.index):
                continue
            if rival := next(filter(touch.races_with, self._seen[1 - side].values()), None):
                return rival
            self._seen[side][event.allocation, event.address] = touch
        return None


def witness_among(hazard: Any, touches: Iterable[Touch]) -> Sequence[Touch]:
    """The two that show a race, or none."""
    race = _Race(hazard)
    return next(((rival, touch) for touch in touches if (rival := race.rival_of(touch))), ())


def _fault(touch: Touch, rival: Touch) -> Fault:
    event, other = touch.event, rival.event
    verb, past = "writes" if event.is_write else "reads", "written" if other.is_write else "read"
    element = f"{event.access.memref}{list(event.index)}"
    message = f"{touch.thread} {verb} {element}, which {rival.thread} has {past} with no barrier between"
    note = " ".join(filter(None, (past, where(other.access, other.iteration, with_ids=False))))
    related = [(other.access, f"{note},")] if note != past else [(other.access, past)]
    return Fault(
        "race", message, event.access, event.iteration, (), event.access.memref, event.index, None, related
    )


class _Divergence(Watcher):
    """Raises a `Fault` when a barrier opens for one thread of a witness, and the other is not there."""

    def __init__(self, hazard: Any, max_steps: int) -> None:
        super().__init__(lambda touch: None, max_steps, *_setting(hazard))
        self._threads = hazard.witness.threads

    def met(self, op: Node, env: Env, company: Sequence[Wait]) -> None:
        first, second = self._threads
        there = {wait.member.ids for wait in company if wait.op is op}
        if is_copy(first.node, op) and first.block + first.thread in there and len(there) == 1:
            message = f"{first.label} waits at this barrier, and {second.label} does not come"
            raise Fault("divergent-barrier", message, op, self.iteration(op, env))


def _setting(hazard: Any) -> tuple[Point, Node | None, list[Point]]:
    witness = hazard.witness
    return witness.grid + witness.block, hazard.launch, [each.block + each.thread for each in witness.threads]


def replay_hazard(hazard: Any, max_steps: int) -> Fault:
    """Only the two threads of the witness run, since it rests on nothing that the others compute."""
    witness = hazard.witness
    if hazard.is_race:
        machine = Watcher(_Race(hazard).stop_at, max_steps, *_setting(hazard))
    else:
        machine = _Divergence(hazard, max_steps)
    try:
        machine.watch(hazard.function, witness.parameters)
    except Fault as fault:
        return fault.with_traceback(None)
    raise machine.failure(hazard.node, ())
