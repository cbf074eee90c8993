"""Two iterations of a parallel loop that touch one element, and the arguments with which they do."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import islpy as isl

from polyregion.affine import Loop

from ..model.effects.effect import Effect
from ..model.model import Model
from ..model.scopes import Scope
from ..presburger import sets
from ..presburger.covers import Case, cover, union
from ..presburger.sampling import Sampler, preferring
from .conflicts import Conflicts
from .dependence import Conflict
from .products import ExecutionPairs


class Collision(NamedTuple):
    """A conflict that the parallel `loop` carries."""

    loop: Loop
    source: Effect
    sink: Effect
    conflict: Conflict
    #: If `conflict` has only some of the pairs, because of products of variables, all of them.
    whole: ExecutionPairs | None = None


def made_real(conflicts: Conflicts, collision: Collision) -> Collision:
    """With an exact conflict in place of an inexact one, if a part of that is found to be real."""
    loop, source, sink, conflict, _ = collision
    band = conflicts.model.schedule.band(loop)
    if conflict.exact or band is None:
        return collision
    with suppress(sets.TooHard), conflicts.budget(5):
        whole = conflicts.execution_pairs(source, sink, band)
        if whole and (pairs := whole.real()) is not None:
            return collision._replace(conflict=conflict._replace(pairs=pairs, exact=True), whole=whole)
    return collision


class Example(NamedTuple):
    parameters: dict[str, int]
    source_iteration: list[int]
    sink_iteration: list[int]


def example(model: Model, collision: Collision) -> Example | None:
    """The parameters nearest to 0 that leave no array empty, then the first iterations. None if too hard."""
    sources, sinks = collision.source.node.loops, collision.sink.node.loops
    signs = {f"step'{k}": model.schedule.axis(loop, loop).sign for k, loop in enumerate((*sources, *sinks))}
    points = _as_parameters(collision.conflict.pairs, list(signs))
    try:
        with sets.budget():
            involved = [name for name in model.variables if sets.involves(points, name)]
            sizes = [size.name for size in model.parameters if size.dimension is not None]
            non_empty = (sets.linear(-1, {name: 1}).nonneg_set() for name in sizes if name in involved)
            sampler = Sampler(model.converter, preferring(points, non_empty))
            parameters = {name: sampler.nearest(name) for name in involved}
            steps = [sampler.first(name, sign) for name, sign in signs.items()]
    except sets.TooHard:
        return None
    return Example(parameters, steps[: len(sources)], steps[len(sources) :])


def _as_parameters(pairs: isl.Map, names: Sequence[str]) -> isl.Set:
    """The same pairs, with a named variable for each dimension of the source and then of the sink."""
    points = pairs.wrap().flatten()
    for k, name in enumerate(names):
        points = points.set_dim_name(sets.SET, k, name)
    return points.move_dims(sets.PARAM, points.dim(sets.PARAM), sets.SET, 0, len(names)).params()


def needed_arguments(model: Model, collisions: Sequence[Collision]) -> list[Case]:
    """The cases in which any of the collisions of two ops in one loop happens, or none if it always does.

    That the loops run at all goes without saying, as do the function's assumptions. Raises TooHard.
    """
    loop, source, sink, *_ = collisions[0]
    happens = union(_arguments(model, collision) for collision in collisions)
    band = model.schedule.band(loop)
    assert band is not None
    conflicts, ends = Conflicts(model, [band]), (_unconditional(source), _unconditional(sink))
    runs = union(each.pairs.wrap().params() for pair in (ends, ends[::-1]) for each in conflicts.solve(*pair))
    converter, asserted = model.converter, model.asserted_preconditions
    leaves = {
        model.variables[name] for name in sets.names_of(happens) if name in model.variables
    } | asserted.leaves
    context = runs & converter.facts(leaves) & converter.condition(asserted) & converter.assumed()
    return [] if context <= happens else cover(happens, context)


def _arguments(model: Model, collision: Collision) -> isl.Set:
    """Parameter values that include all with which it happens."""
    if collision.whole:
        return collision.whole.executions.projection(model.variables).most
    return collision.conflict.pairs.wrap().params()


def _unconditional(effect: Effect) -> Effect:
    """An effect in the same loops that has no guard, and conflicts with any other."""
    scope = Scope()
    for level in effect.scope.levels:
        scope = Scope(scope, level)
    return Effect(effect.node, scope, True, True, ())
