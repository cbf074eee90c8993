"""Does a schedule, written for isl, keep every dependence in order?"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product, takewhile
from typing import TypeAlias

import islpy as isl

from polyregion.affine import Node
from polyregion.affine.targets import Target, as_function

from ..dependences.analysis import Analysis, analysis_of
from ..dependences.def_use import def_use_sources
from ..dependences.dependence import Dependence
from ..model.schedule import IN, OUT, is_written_band
from ..presburger import sets
from .bands import padded
from .legality import Candidate, Legality, refusal, verdict
from .nests import order_obstacle, passing_obstacle

ScheduleLike: TypeAlias = isl.Schedule | isl.UnionMap | isl.Map | str


def respects_dependences(
    function: Target,
    schedule: ScheduleLike,
    *,
    reassociate: bool = False,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Legality:
    """Does `schedule`, a map from the graph's `S0[i, j]`, ... to times, keep the results? Yes is a proof.

    Executions of one iteration may share a time, and then keep their order. Raises ValueError unless
    every execution has exactly one time.
    """
    function = as_function(function)
    return Proposal(analysis_of(function, may_alias, assume), schedule, reassociate).legality()


class Proposal:
    """A new time for each execution of the whole function, to be compared with the original one."""

    def __init__(self, analysis: Analysis, schedule: ScheduleLike, reassociate: bool) -> None:
        self._analysis, self._schedule = analysis, analysis.model.schedule
        maps = _maps_of(schedule)
        length = max([1, *(part.dim(OUT) for part in maps)])
        #: The names of those that the schedule uses.
        self.parameters = {name for part in maps for name in sets.names_of(part.drop_unused_params())}
        #: From the iterations of each node, which have no name here.
        self.times = {
            node: _time_map(analysis.domain(node), maps, length).reset_tuple_id(IN) for node in analysis.names
        }
        self._old = {
            node: analysis.times[node].reset_tuple_id(IN).intersect_domain(new.domain())
            for node, new in self.times.items()
        }
        self._candidate = Candidate(analysis, (), 0, self.times.__getitem__, reassociate)

    def legality(self) -> Legality:
        answer = verdict(filter(self._breaks, self._analysis.dependences()))
        if answer and (obstacle := self._broken_use() or self._passed_stop() or self._reordered_loop()):
            return refusal(obstacle)
        return answer

    def _breaks(self, dependence: Dependence) -> bool:
        """Only executions of one iteration may share a time."""
        pairs = dependence._conflict.pairs
        if dependence._conflict.is_carried:
            tied = self.times[dependence.source].apply_range(self.times[dependence.sink].reverse())
            if not (pairs & tied).is_empty():
                return True
        return self._candidate.reverses(dependence, pairs)

    def _broken_use(self) -> str | None:
        sources, nodes = def_use_sources(self._analysis), self._analysis.names
        for sink in nodes:
            for source in sorted(sources[sink] & nodes.keys(), key=self._schedule.rank):
                if self._breaks_use(source, sink):
                    return f"line {sink.location.line} uses what line {source.location.line} reads"
        return None

    def _breaks_use(self, source: Node, sink: Node) -> bool:
        """Whether `sink` may come before the execution of `source` whose result it needs."""
        common = self._schedule.common(source, sink)
        loops = list(filter(is_written_band, common))
        if len(loops) == len(common) or self._schedule.rank(source) < self._schedule.rank(sink):
            return self.reorders(source, sink, len(loops))
        # The result comes from an earlier run of a `while`, which the original times do not tell apart.
        outside = list(takewhile(is_written_band, common))
        return not self._late(source, sink, len(outside)).is_empty()

    def _passed_stop(self) -> str | None:
        model = self._analysis.model
        for op in model.scopes:
            if (obstacle := passing_obstacle(model, [op])) and self.passes(op):
                return obstacle
        return None

    def passes(self, op: Node) -> bool:
        """Whether an execution may get to the other side of one of `op`, which need have no time."""
        nodes = list(self._analysis.names)
        if op in nodes:
            return any(self.swaps(op, other) for other in nodes)
        rank = self._schedule.rank

        def may_part(first: Node, second: Node) -> bool:
            in_its_loop = any(self._schedule.common(op, end) for end in (first, second))
            return in_its_loop or rank(first) < rank(op) < rank(second)

        return any(may_part(a, b) and self._reorders_around(op, a, b) for a, b in product(nodes, repeat=2))

    def _reorders_around(self, op: Node, first: Node, second: Node) -> bool:
        """Two executions that are on one side of `op`, in one iteration of its loops, may swap."""
        swapped = self._late(first, second, 0) & self._old[first].lex_lt_map(self._old[second])
        rank, loops = self._schedule.rank, op.loops
        is_on_one_side = (rank(first) < rank(op)) == (rank(second) < rank(op))
        if is_on_one_side and first.loops[: len(loops)] == loops == second.loops[: len(loops)]:
            return not swapped <= self._late(first, second, len(loops))
        return not swapped.is_empty()

    def _reordered_loop(self) -> str | None:
        for loop in self._analysis.model.function.loops:
            if obstacle := order_obstacle([loop]):
                inside = [node for node in self._analysis.names if loop in node.loops]
                if any(self.reorders(a, b, loop.depth - 1) for a, b in product(inside, repeat=2)):
                    return obstacle
        return None

    def reorders(self, first: Node, second: Node, shared_loops: int) -> bool:
        """Whether `second` gets ahead of `first` within one iteration of so many outer loops."""
        in_order = self._old[first].lex_lt_map(self._old[second])
        return not (self._late(first, second, shared_loops) & in_order).is_empty()

    def swaps(self, first: Node, second: Node) -> bool:
        """Whether any two of their executions change places."""
        return self.reorders(first, second, 0) or self.reorders(second, first, 0)

    def _late(self, first: Node, second: Node, shared_loops: int) -> isl.Map:
        """The pairs in one iteration of so many outer loops in which `first` is now the later."""
        pairs = self.times[first].lex_gt_map(self.times[second])
        for loop in first.loops[:shared_loops]:
            pairs = self._schedule.axis(loop, loop).same(pairs)
        return pairs


def _maps_of(schedule: ScheduleLike) -> list[isl.Map]:
    if isinstance(schedule, isl.Map):
        schedule = isl.UnionMap.from_map(schedule)
    elif isinstance(schedule, isl.Schedule):
        schedule = schedule.get_map()
    elif isinstance(schedule, str):
        try:
            schedule = isl.UnionMap(schedule)
        except isl.Error:
            raise ValueError("the schedule is not a map in isl's syntax") from None
    elif not isinstance(schedule, isl.UnionMap):
        raise TypeError(f"expected an isl map or schedule, or the text of a map, not {schedule!r}")
    maps: list[isl.Map] = []
    schedule.foreach_map(maps.append)
    return maps


def _time_map(domain: isl.Set, parts: Iterable[isl.Map], length: int) -> isl.Map:
    """What `parts` give to one node's iterations, padded with zeros to `length`."""
    time = isl.Map.from_domain(domain).add_dims(OUT, length).subtract_domain(domain)
    for part in parts:
        if (part.get_tuple_name(IN), part.dim(IN)) == (domain.get_tuple_name(), domain.dim(isl.dim_type.set)):
            time |= padded(part.flatten_range().reset_tuple_id(OUT), length).intersect_domain(domain)
    if not (domain <= time.domain() and time.is_single_valued()):
        raise ValueError(f"the schedule must give exactly one time to each of {domain}")
    return time
