"""What the threads of a block do to one memref between two barriers, found by running them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

from polyregion.affine import Function, Module
from polyregion.affine.passes.lowering import with_gathered_threads
from polyregion.affine.runtime.races import Recorder, Touch, witness_among
from polyregion.affine.runtime.teams import Member, Members
from polyregion.affine.targets import Target, as_function, load
from polyregion.affine.tree import parameters
from polyregion.affine.tree.grids import AXES, is_workgroup_memory

from ..lint.messages import parameter_text
from ..lint.thread_remarks import shape_text
from ..threads.hazards import Hazard, find_hazards
from ..threads.shapes import example_block
from .values import given_values, labels_of

#: What a size or an integer is, where nothing says.
_LARGE_ENOUGH = 64
_NO_THREADS = "no GPU thread touches an element, nor does a parallel loop with a barrier"


@dataclass(frozen=True)
class Interval:
    """The `touches` of `memref` in a `run`, and among them those of a `witness`."""

    run: Recorder
    memref: str
    touches: Sequence[Touch]
    witness: Sequence[Touch]
    setting: str

    @cached_property
    def threads(self) -> Sequence[Member]:
        """All of the blocks that are shown, with x counted first."""
        teams = list(dict.fromkeys(touch.thread.team for touch in self.touches))
        members = (member for member in self.run.started if member.team in teams)
        return sorted(members, key=lambda member: (teams.index(member.team), member.point[::-1]))

    @cached_property
    def _is_one_team(self) -> bool:
        return self.threads[0].team is self.threads[-1].team

    @property
    def unit(self) -> str:
        if self.threads[0].team.members is Members.ITERATIONS:
            return "iteration"
        return "thread" if self._is_one_team else "block: thread"

    @cached_property
    def labels(self) -> Sequence[str]:
        if self._is_one_team:
            return [member.position for member in self.threads]
        return [": ".join(each.position for each in reversed([*m.chain()])) for m in self.threads]

    @property
    def racing(self) -> Iterator[Touch]:
        """One touch for each element on which two threads race."""
        by_address: dict[int, list[Touch]] = {}
        for touch in self.touches:
            by_address.setdefault(touch.event.address, []).append(touch)
        for touches in by_address.values():
            writes = (touch for touch in touches if touch.event.is_write)
            if any(write.races_with(other) for write in writes for other in touches):
                yield touches[0]

    @property
    def title(self) -> str:
        first = self.touches[0]
        barriers, passed = self.run.barriers.get(first.thread.team, []), _passed(first)
        if not self._is_one_team:
            return f"{self.memref} in two blocks, which no barrier orders"
        if not barriers:
            return f"{self.memref}, with no barrier"
        start = f"barrier {passed} (line {barriers[passed - 1].location.line})" if passed else "the start"
        if passed == len(barriers):
            return f"{self.memref} from {start} to the end"
        return f"{self.memref} from {start} to barrier {passed + 1} (line {barriers[passed].location.line})"

    @property
    def notes(self) -> list[str]:
        return [self.setting, "the run was cut short" if self.run.is_cut_short else ""]


def _passed(touch: Touch) -> int:
    return touch.clocks[touch.thread.team, None]


def find_interval(
    target: Hazard | Target,
    memref: str | None,
    barriers: int | None,
    block: int | Sequence[int] | None,
    at: Mapping[str, int] | None,
    keywords: Mapping[str, int],
) -> Interval:
    """The arguments are those of `plot_threads`."""
    if not (memref is None or isinstance(memref, str)):
        raise TypeError(f"memref must be a name, not {type(memref).__name__}")
    race, function = _subject(target)
    if not function.launch_sizes and with_gathered_threads(function) is None:
        raise ValueError(_NO_THREADS)
    witness = race and race.witness
    given = given_values(function, labels_of(function, ()), at, keywords)
    grid, usual = (witness.grid, witness.block) if witness else ((1, 1, 1), example_block(function))
    sizes = grid + (usual if block is None else _block(block))
    blocks = [thread.block for thread in witness.threads] if witness else [(0, 0, 0)]
    launch = race.launch if race else None

    def recorded(values: Mapping[str, int]) -> tuple[Recorder, Sequence[Touch], Mapping[str, int]]:
        run = Recorder(sizes, launch, blocks)
        run.record(function, {**values, **given})
        return run, witness_among(race, run.touches) if race else (), {**values, **given}

    # A witness has the smallest arguments, with which most threads may do nothing.
    least = witness.parameters if witness else {each.name: 1 for each in parameters(function)}
    large = max(_LARGE_ENOUGH, 2 * max(sizes, default=0))
    run, pair, values = recorded({name: large if 0 <= n < large else n for name, n in least.items()})
    if witness and not pair:
        run, pair, values = recorded(least)
    name, touches = _chosen(run, pair, memref, barriers)
    shown = (each.name for each in parameters(function) if each.argument in function.arguments)
    shape = touches[0].thread.team.sizes
    parts = shape and f"a block of {shape_text(shape)}", parameter_text(function, values, list(shown))
    kept = pair if all(touch in touches for touch in pair) else ()
    return Interval(run, name, touches, kept, ", ".join(part for part in parts if part))


def _subject(target: Hazard | Target) -> tuple[Hazard | None, Function]:
    """The race to show, if there is one, and the function to run."""
    if isinstance(target, Hazard):
        return (target if target.is_race and target.witness else None), target.function
    tree = load(target)
    races = (hazard for hazard in find_hazards(tree) if hazard.rule == "race" and hazard.witness)
    if race := next(races, None):
        return race, race.function
    kernels = [each for each in tree.functions if each.launch_sizes] if isinstance(tree, Module) else []
    return None, kernels[0] if len(kernels) == 1 else as_function(tree)


def _block(block: int | Sequence[int]) -> tuple[int, ...]:
    sizes = tuple(block) if isinstance(block, Sequence) else (block,)
    if not 0 < len(sizes) <= len(AXES) or not all(isinstance(n, Integral) and n > 0 for n in sizes):
        raise ValueError(f"block must be one to three positive integers, not {block!r}")
    return (*map(int, sizes), 1, 1)[: len(AXES)]


def _chosen(
    run: Recorder, pair: Sequence[Touch], name: str | None, barriers: int | None
) -> tuple[str, list[Touch]]:
    """The name of a memref, and its touches in one interval."""
    if not run.touches:
        raise ValueError(_NO_THREADS)
    if name is None:
        examples = [*pair] or sorted(run.touches, key=_interest, reverse=True)
    else:
        examples = [t for t in (*pair, *run.touches) if str(t.event.access.memref) in (name, f"%{name}")]
    if not examples:
        names = dict.fromkeys(str(touch.event.access.memref) for touch in run.touches)
        raise ValueError(f"the threads touch no memref called {name}; choose among {', '.join(names)}")
    first = examples[0]
    name = str(first.event.access.memref)
    touches = [touch for touch in run.touches if touch.event.allocation is first.event.allocation]
    ends = pair if first in pair else [first]
    times = {(end.thread.team, _passed(end) if barriers is None else barriers) for end in ends}
    if found := [touch for touch in touches if (touch.thread.team, _passed(touch)) in times]:
        return name, found
    choices = ", ".join(map(str, sorted(set(map(_passed, touches)))[:10]))
    raise ValueError(f"{name} is not touched after {barriers!r} barriers; choose among {choices}")


def _interest(touch: Touch) -> tuple[bool, bool]:
    return is_workgroup_memory(touch.event.access.memref), touch.event.is_write
