"""Two iterations of a parallel loop that touch one element, and the arguments with which they do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import islpy as isl

from polyregion.affine import Loop

from ..model.effect import Effect
from ..model.model import Model
from ..model.scopes import Scope
from ..presburger import sets
from ..presburger.covers import Case, cover, union
from ..presburger.sampling import Sampler
from .conflicts import Conflicts
from .dependence import Conflict


class Collision(NamedTuple):
    """A conflict that the parallel `loop` carries."""

    loop: Loop
    source: Effect
    sink: Effect
    conflict: Conflict


class Example(NamedTuple):
    parameters: dict[str, int]
    source_iteration: list[int]
    sink_iteration: list[int]


def example(model: Model, collision: Collision) -> Example | None:
    """The parameters nearest to 0, and then the first iterations. None if isl cannot tell."""
    sources, sinks = collision.source.node.loops, collision.sink.node.loops
    signs = {f"step'{k}": model.schedule.axis(loop, loop).sign for k, loop in enumerate((*sources, *sinks))}
    points = _as_parameters(collision.conflict.pairs, list(signs))
    sampler = Sampler(model.converter, points)
    try:
        with sets.budget():
            involved = [name for name in model.variables if sets.involves(points, name)]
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
    loop, source, sink, _ = collisions[0]
    happens = union(collision.conflict.pairs.wrap().params() for collision in collisions)
    band = model.schedule.band(loop)
    assert band is not None
    conflicts, ends = Conflicts(model, [band]), (_unconditional(source), _unconditional(sink))
    runs = union(each.pairs.wrap().params() for pair in (ends, ends[::-1]) for each in conflicts.solve(*pair))
    converter, asserted = model.converter, model.asserted_preconditions
    leaves = {model.variables[name] for name in sets.names_of(happens)} | asserted.leaves
    context = runs & converter.facts(leaves) & converter.condition(asserted) & converter.assumed()
    return [] if context <= happens else cover(happens, context)


def _unconditional(effect: Effect) -> Effect:
    """An effect in the same loops that has no guard, and conflicts with any other."""
    scope = Scope()
    for level in effect.scope.levels:
        scope = Scope(scope, level)
    return Effect(effect.node, scope, True, True, ())
