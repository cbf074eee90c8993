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
from .legality import Legality, refusal, verdict
from .nests import order_obstacle, unknown_obstacle

ScheduleLike: TypeAlias = isl.Schedule | isl.UnionMap | isl.Map | str


def respects_dependences(
    function: Target,
    schedule: ScheduleLike,
    *,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Legality:
    """Does `schedule`, a map from the graph's `S0[i, j]`, ... to times, keep the results? Yes is a proof.

    Executions of one iteration may share a time, and then keep their order. Raises ValueError unless
    every execution has exactly one time.
    """
    function = as_function(function)
    analysis = analysis_of(function, may_alias, assume)
    proposal = _Proposal(analysis, schedule)
    answer = verdict(filter(proposal.breaks, analysis.dependences()))
    if not answer:
        return answer
    sources = def_use_sources(analysis)
    for sink in analysis.names:
        for source in sorted(sources[sink] & analysis.names.keys(), key=analysis.model.schedule.rank):
            if proposal.breaks_use(source, sink):
                return refusal(f"line {sink.location.line} uses what line {source.location.line} reads")
    for node in analysis.names:
        obstacle = unknown_obstacle([node])
        if obstacle and any(proposal.swaps(node, other) for other in analysis.names):
            return refusal(obstacle)
    for loop in function.loops:
        if obstacle := order_obstacle([loop]):
            inside = [node for node in analysis.names if loop in node.loops]
            if any(proposal.reorders(a, b, loop.depth - 1) for a, b in product(inside, repeat=2)):
                return refusal(obstacle)
    return answer


class _Proposal:
    """A new time for each execution, to be compared with the original one."""

    def __init__(self, analysis: Analysis, schedule: ScheduleLike) -> None:
        self._schedule = analysis.model.schedule
        parts = _maps_of(schedule)
        length = max([1, *(part.dim(OUT) for part in parts)])
        self._new = {node: _time_map(analysis.domain(node), parts, length) for node in analysis.names}
        self._old = {
            node: analysis.times[node].intersect_domain(new.domain()) for node, new in self._new.items()
        }

    def breaks(self, dependence: Dependence) -> bool:
        """Only executions of one iteration may share a time."""
        source, sink = self._new[dependence.source], self._new[dependence.sink]
        too_late = source.lex_ge_map(sink) if dependence._conflict.is_carried else source.lex_gt_map(sink)
        return not (too_late & dependence.relation).is_empty()

    def breaks_use(self, source: Node, sink: Node) -> bool:
        """Whether `sink` may come before the execution of `source` whose result it needs."""
        common = self._schedule.common(source, sink)
        loops = list(filter(is_written_band, common))
        if len(loops) == len(common) or self._schedule.rank(source) < self._schedule.rank(sink):
            return self.reorders(source, sink, len(loops))
        # The result comes from an earlier run of a `while`, which the original times do not tell apart.
        outside = list(takewhile(is_written_band, common))
        return not self._late(source, sink, len(outside)).is_empty()

    def reorders(self, first: Node, second: Node, shared_loops: int) -> bool:
        """Whether `second` gets ahead of `first` within one iteration of so many outer loops."""
        in_order = self._old[first].lex_lt_map(self._old[second])
        return not (self._late(first, second, shared_loops) & in_order).is_empty()

    def swaps(self, first: Node, second: Node) -> bool:
        """Whether any two of their executions change places."""
        return self.reorders(first, second, 0) or self.reorders(second, first, 0)

    def _late(self, first: Node, second: Node, shared_loops: int) -> isl.Map:
        """The pairs in one iteration of so many outer loops in which `first` is now the later."""
        pairs = self._new[first].lex_gt_map(self._new[second])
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
    maps: list[isl.Map] = []
    schedule.foreach_map(maps.append)
    return maps


def _time_map(domain: isl.Set, parts: Iterable[isl.Map], length: int) -> isl.Map:
    """What `parts` give to one node's iterations, padded with zeros to `length`."""
    time = isl.Map.from_domain(domain).add_dims(OUT, length).subtract_domain(domain)
    for part in parts:
        if (part.get_tuple_name(IN), part.dim(IN)) == (domain.get_tuple_name(), domain.dim(isl.dim_type.set)):
            padded = part.flatten_range().reset_tuple_id(OUT).add_dims(OUT, length - part.dim(OUT))
            for k in range(part.dim(OUT), length):
                padded = padded.fix_val(OUT, k, isl.Val(0))
            time |= padded.intersect_domain(domain)
    if not (domain <= time.domain() and time.is_single_valued()):
        raise ValueError(f"the schedule must give exactly one time to each of {domain}")
    return time
