"""Does a schedule, written for isl, keep every dependence in order?"""

from __future__ import annotations

from collections.abc import Iterable

import islpy as isl

from polyregion.affine import Function, Node

from ..dependences.analysis import Analysis, analysis_of
from ..dependences.conflicts import IN, OUT
from ..dependences.def_use import feeders
from ..dependences.kinds import order_reason
from ..dependences.schedule import domain, original_schedule
from .legality import Legality, verdict


def respects_dependences(
    function: Function,
    schedule: isl.Schedule | isl.UnionMap | isl.Map | str,
    *,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Legality:
    """Does `schedule`, a map from the graph's `S0[i, j]`, ... to times, keep the results? Yes is a proof.

    Executions of one iteration may share a time, and then keep their order. Raises ValueError unless
    every execution has exactly one time.
    """
    analysis = analysis_of(function, may_alias, assume)
    times = _times(analysis, schedule)

    def is_broken(source: Node, sink: Node, pairs: isl.Map, may_tie: bool) -> bool:
        late = times[source].lex_gt_map(times[sink]) if may_tie else times[source].lex_ge_map(times[sink])
        return not (late & pairs).is_empty()

    answer = verdict(
        d
        for d in analysis.dependences()
        if is_broken(d.source, d.sink, d.relation, not d._conflict.is_carried)
    )
    if not answer:
        return answer
    original = original_schedule(analysis)
    before = {
        node: original[name].intersect_domain(times[node].domain()) for node, name in analysis.names.items()
    }

    def in_sequence(source: Node, sink: Node, agreeing: int) -> isl.Map:
        pairs = before[source].lex_lt_map(before[sink])
        for k in range(agreeing):
            pairs = pairs.equate(IN, k, OUT, k)
        return pairs

    fed = feeders(analysis)
    for sink in analysis.names:
        for source in fed.get(sink, frozenset()) & analysis.names.keys():
            common = len(set(source.loops) & set(sink.loops))
            if is_broken(source, sink, in_sequence(source, sink, common), True):
                lines = f"line {sink.location.line} uses what line {source.location.line} reads"
                return Legality(False, None, lines)
    for loop in function.loops:
        inside = [node for node in analysis.names if loop in node.loops] if order_reason(loop.op) else []
        if any(is_broken(a, b, in_sequence(a, b, loop.depth - 1), True) for a in inside for b in inside):
            return Legality(False, None, f"loop {loop.iv}: {order_reason(loop.op)}")
    return answer


def _times(analysis: Analysis, schedule: isl.Schedule | isl.UnionMap | isl.Map | str) -> dict[Node, isl.Map]:
    """Each node's map to time, with all of them padded to one length."""
    if isinstance(schedule, str):
        try:
            schedule = isl.UnionMap(schedule)
        except isl.Error:
            raise ValueError("the schedule is not a map in isl's syntax") from None
    if isinstance(schedule, isl.Schedule):
        schedule = schedule.get_map()
    maps: list[isl.Map] = []
    (isl.UnionMap.from_map(schedule) if isinstance(schedule, isl.Map) else schedule).foreach_map(maps.append)
    length = max((part.dim(OUT) for part in maps), default=0) or 1
    times = {}
    for effect in analysis.effects:
        runs = domain(analysis, effect)
        time = isl.Map.from_domain(runs).add_dims(OUT, length).subtract_domain(runs)
        for part in maps:
            if (part.get_tuple_name(IN), part.dim(IN)) == (runs.get_tuple_name(), runs.dim(isl.dim_type.set)):
                padded = part.flatten_range().reset_tuple_id(OUT).add_dims(OUT, length - part.dim(OUT))
                for k in range(part.dim(OUT), length):
                    padded = padded.fix_val(OUT, k, isl.Val(0))
                time |= padded.intersect_domain(runs)
        if not (runs <= time.domain() and time.is_single_valued()):
            raise ValueError(f"the schedule must give exactly one time to each of {runs}")
        times[effect.node] = time
    return times
