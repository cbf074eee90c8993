"""Memrefs that a loop carries and that all come from before it, as when it swaps two buffers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from polyregion.affine.passes.linear import is_undefined
from polyregion.affine.tree import Exit, Node, Value
from polyregion.affine.tree.flow import carried_by, incoming, inits_of
from polyregion.affine.tree.types import MemRefType

from ...presburger.conditions import equal
from ...presburger.terms import Term, Unknown, mod
from ..builder import ModelBuilder
from ..scopes import Induction
from ..values.choices import bind_one_of
from ..values.counters import iterations_done, trip_count
from ..wording import origin

Phis = Mapping[Value, Sequence[Value]]


def bind_carried_memrefs(builder: ModelBuilder, loop: Node, induction: Induction | None = None) -> None:
    """Bind those with no buffer yet, and its results. `induction` counts its iterations, if anything does."""
    values = (*carried_by(loop), *loop.results)
    unbound = [v for v in values if isinstance(v.type, MemRefType) and v not in builder.buffers]
    if not unbound:
        return
    phis, inits = incoming(builder.function), dict(zip(carried_by(loop), inits_of(loop), strict=False))
    runs_to_its_end = not any(isinstance(op, Exit) and op.target is loop for op in loop.walk())
    finals = dict(zip(loop.results, inits, strict=False)) if induction and runs_to_its_end else {}
    written = builder.lowering.as_written
    for value in unbound:
        if value in inits:
            cycle, count = _rotation(value, inits, phis), iterations_done(induction) if induction else None
        elif induction and value in finals:
            cycle, count = _rotation(finals[value], inits, phis), trip_count(induction)
        else:
            cycle, count = [], None
        _bind(builder, loop, value, [inits[member] for member in cycle], count)
        if value in cycle and value in builder.buffers:
            rotation = {written(member): written(inits[member]) for member in cycle}
            builder.buffers[value].allocation.rotation = rotation


def _bind(
    builder: ModelBuilder, loop: Node, value: Value, in_turn: Sequence[Value], count: Term | None
) -> None:
    """After `count` iterations it is the next of `in_turn`. Failing that, it is any of its sources."""
    sources = in_turn or _sources(value, loop, incoming(builder.function))
    if not sources:
        return
    if in_turn and count:
        which = mod(count, len(sources))
    else:
        which = Unknown(str(value), origin(value), builder.levels_of(value), 0, len(sources) - 1).term
    bind_one_of(builder, value, [equal(which, k) for k in range(len(sources))], sources)


def _rotation(value: Value, carried: Mapping[Value, Value], phis: Phis) -> list[Value]:
    """If each iteration hands carried values round in a cycle: `value`, what it next becomes, and so on."""
    cycle = [value]
    while len(phis.get(cycle[-1], ())) == 2:
        following, seen = phis[cycle[-1]][1], set()
        while following not in carried and len(phis.get(following, ())) == 1 and following not in seen:
            seen.add(following)
            (following,) = phis[following]
        if following is value:
            return cycle
        if following not in carried or following in cycle:
            break
        cycle.append(following)
    return []


def _sources(value: Value, loop: Node, phis: Phis) -> list[Value]:
    """The values from before the loop that it may be, or none if it may be one that the loop makes."""
    found, reached = [], [value]
    for each in reached:
        owner = each.owner
        if owner is None or (owner is not loop and loop not in owner.ancestors()):
            found.append(each)
        elif each in phis:
            reached += [source for source in dict.fromkeys(phis[each]) if source not in reached]
        elif not is_undefined(each):
            return []
    return [source for source in found if not is_undefined(source)]
