"""Times for the statements of a static control part, from isl's variant of the Pluto algorithm."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import islpy as isl

from ..dependences.dependence import DependenceKind
from ..dependences.reductions import accumulations_of
from ..model.schedule import IN, OUT
from ..presburger import boxes
from .bands import padded
from .legality import is_between_updates
from .scop import Edge, Scop, Statement
from .writer import isl_options

#: Bands as deep as can be, for tiling. Larger coefficients would only fold one loop into another.
_OPTIONS = {
    "schedule_maximize_band_depth": 1,
    "schedule_outer_coincidence": 0,
    "schedule_max_coefficient": 4,
    "schedule_max_constant_term": 20,
}


def binding_edges(scop: Scop, reassociate: bool) -> list[Edge]:
    """The edges that a schedule must keep in order, among the executions that happen."""
    found, homes = [], scop.homes()
    update = accumulations_of(scop.model).update
    for edge in scop.edges():
        cause = edge.cause
        if reassociate and cause and is_between_updates(scop.analysis, cause):
            are_whole = all(
                len({homes.get(n) for n in update(end)}) == 1 for end in (cause.source, cause.sink)
            )
            if are_whole:
                continue
        pairs = edge.pairs.intersect_domain(edge.source.domain).intersect_range(edge.sink.domain)
        if edge.source is edge.sink:
            pairs -= isl.Map.identity(pairs.get_space())
        if not pairs.is_empty():
            found.append(edge._replace(pairs=pairs))
    return found


def find_times(scop: Scop, edges: Sequence[Edge]) -> dict[Statement, isl.Map]:
    """They keep `edges` in order and as short as can be, and have one length.

    isl is far faster with only the nearest pairs of each edge, from which the others nearly always follow,
    and without the ends of the loops. An edge that is not kept in this way is given in full.
    """
    given = list(map(_nearest, edges))
    while True:
        try:
            times = _solve(scop, list(map(_unbounded, given)))
        except isl.Error:
            times = _solve(scop, given)
        broken = [k for k, edge in enumerate(edges) if given[k] is not edge and not _is_kept(edge, times)]
        if not broken:
            return times
        for k in broken:
            given[k] = edges[k]


def _unbounded(edge: Edge) -> Edge:
    """More pairs: as if no loop had an end, other than where an outer variable sets it."""
    sources, sinks = (boxes.up_to_greatest(end.domain) for end in (edge.source, edge.sink))
    return edge._replace(pairs=edge.pairs.gist_domain(sources).gist_range(sinks))


def _nearest(edge: Edge) -> Edge:
    """The next write after each read, or the last write before each access."""
    if edge.cause is None or not edge.cause.exact:
        return edge
    if edge.cause.kind is DependenceKind.ANTI:
        return edge._replace(pairs=edge.pairs.lexmin())
    return edge._replace(pairs=edge.pairs.reverse().lexmax().reverse())


def _is_kept(edge: Edge, times: Mapping[Statement, isl.Map]) -> bool:
    return bool(edge.pairs <= times[edge.source].lex_lt_map(times[edge.sink]))


def _solve(scop: Scop, edges: Sequence[Edge]) -> dict[Statement, isl.Map]:
    names = {statement: f"S{number}" for number, statement in enumerate(scop.statements)}
    domain, order, near = isl.UnionSet("{ }"), isl.UnionMap("{ }"), isl.UnionMap("{ }")
    for statement, name in names.items():
        domain = domain.union(statement.domain.set_tuple_name(name))
    for source, sink, pairs, _ in edges:
        named = pairs.set_tuple_name(IN, names[source]).set_tuple_name(OUT, names[sink])
        order = order.union(named)
        # Without the ends of the loops, the distance from one execution to many has no bound.
        if pairs.is_bijective():
            near = near.union(named)
    order = order.coalesce()
    constraints = isl.ScheduleConstraints.on_domain(domain).set_validity(order).set_proximity(near.coalesce())
    with isl_options(**_OPTIONS):
        schedule = constraints.set_coincidence(order).compute_schedule()
    maps: list[isl.Map] = []
    schedule.get_map().foreach_map(maps.append)
    found = {time.get_tuple_name(IN): time.reset_tuple_id(IN).drop_unused_params() for time in maps}
    length = max((time.dim(OUT) for time in maps), default=0)
    return {
        statement: padded(found.get(name, statement.time([])), length) for statement, name in names.items()
    }
