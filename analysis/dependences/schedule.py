"""Domains and the original order of a function's effects, as isl objects named like the graph's nodes."""

from __future__ import annotations

import islpy as isl

from ..model.effects import Effect, Relation, relation
from ..presburger import sets
from .analysis import Analysis
from .conflicts import IN


def without_unknowns(found: Relation, name: str) -> isl.Map:
    """The map from iterations alone. It holds too much where an unknown matters."""
    count = len(found.unknowns)
    return found.known.project_out(IN, found.known.dim(IN) - count, count).set_tuple_name(IN, name)


def domain(analysis: Analysis, effect: Effect) -> isl.Set:
    """The iterations in which it may run."""
    name = analysis.names[effect.node]
    try:
        with sets.budget():
            return (
                without_unknowns(relation(analysis.model, effect.scope, None, ()), name).domain().coalesce()
            )
    except sets.TooHard:
        return isl.Set(f"{{ {name}[{', '.join(f'i{k}' for k in range(len(effect.scope.inductions)))}] }}")


def original_schedule(analysis: Analysis) -> dict[str, isl.Map]:
    """For each name, its time: positions in the source, alternating with induction variables."""
    positions = {op: position for position, op in enumerate(analysis.model.scopes)}
    length = 2 + 2 * max((len(effect.scope.inductions) for effect in analysis.effects), default=0)
    times = {}
    for effect in analysis.effects:
        name, loops = analysis.names[effect.node], effect.scope.inductions
        time = [part for k, loop in enumerate(loops) for part in (positions[loop.op], f"{loop.sign}i{k}")]
        padded = ", ".join(map(str, [*time, *effect.order, *[0] * length][:length]))
        times[name] = isl.Map(f"{{ {name}[{', '.join(f'i{k}' for k in range(len(loops)))}] -> [{padded}] }}")
    return times
