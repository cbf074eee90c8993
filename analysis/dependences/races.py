"""Dependences that are carried by a loop which the source claims to be parallel."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import islpy as isl

from polyregion.affine import Access, Function, Loop, Node
from polyregion.affine.tree import Grid, LoopOp

from ..model import model_of
from ..model.assumptions import Assumption
from ..model.effects import Effect
from ..model.model import Model
from ..presburger import sets
from ..presburger.sampling import Sampler
from .analysis import Analysis, analysis_under
from .dependence import Dependence, DependenceKind


class Race(NamedTuple):
    """`write` is the end of `dependence` to blame. If that is exact, the rest shows it happen."""

    loop: Loop
    write: Node
    dependence: Dependence
    parameters: dict[str, int]
    source_iteration: list[int]
    sink_iteration: list[int]


def find_races(
    function: Function, may_alias: bool = False, assumptions: Sequence[Assumption] = ()
) -> list[Race]:
    """At most one for each write, exact if any is."""
    if not any(map(_is_claimed_parallel, model_of(function, assumptions).inner_levels)):
        return []
    analysis = analysis_under(function, may_alias, assumptions)
    blamed: dict[Node, Dependence] = {}
    for nest in _parallel_nests(analysis):
        for dependence in filter(_is_race, analysis.find(nest)):
            write = dependence.sink if dependence.kind is DependenceKind.ANTI else dependence.source
            if write not in blamed or (dependence.exact and not blamed[write].exact):
                blamed[write] = dependence
    return [_with_collision(analysis.model, write, dependence) for write, dependence in blamed.items()]


def _is_claimed_parallel(op: Node) -> bool:
    """Threads of a GPU are left out: barriers order them in ways that the model does not see."""
    return isinstance(op, LoopOp) and op.is_parallel and not isinstance(op, Grid)


def _parallel_nests(analysis: Analysis) -> Iterable[list[Effect]]:
    """The effects in each outermost parallel loop."""
    nests: dict[Node, list[Effect]] = {}
    for effect in analysis.effects:
        around = (node.level.op for node in analysis.model.schedule.path(effect.node))
        if outermost := next(filter(_is_claimed_parallel, around), None):
            nests.setdefault(outermost, []).append(effect)
    return nests.values()


def _is_race(dependence: Dependence) -> bool:
    loop = dependence.loop
    if loop is None or not _is_claimed_parallel(loop.op):
        return False
    return not all(isinstance(end, Access) and end.atomic for end in (dependence.source, dependence.sink))


def _with_collision(model: Model, write: Node, dependence: Dependence) -> Race:
    assert dependence.loop is not None
    race = Race(dependence.loop, write, dependence, {}, [], [])
    if not dependence.exact:
        return race
    loops = (*dependence.source.loops, *dependence.sink.loops)
    signs = {f"step'{k}": model.schedule.axis(loop, loop).sign for k, loop in enumerate(loops)}
    points = _as_parameters(dependence._conflict.pairs, list(signs))
    sampler = Sampler(model.converter, points)
    try:
        with sets.budget():
            parameters = {
                name: sampler.nearest(name) for name in model.variables if sets.involves(points, name)
            }
            steps = [sampler.first(name, sign) for name, sign in signs.items()]
    except sets.TooHard:
        return race
    middle = len(dependence.source.loops)
    return race._replace(
        parameters=parameters, source_iteration=steps[:middle], sink_iteration=steps[middle:]
    )


def _as_parameters(pairs: isl.Map, names: Sequence[str]) -> isl.Set:
    """The same pairs, with a named variable for each dimension of the source and then of the sink."""
    points = pairs.wrap().flatten()
    for k, name in enumerate(names):
        points = points.set_dim_name(sets.SET, k, name)
    return points.move_dims(sets.PARAM, points.dim(sets.PARAM), sets.SET, 0, len(names)).params()
