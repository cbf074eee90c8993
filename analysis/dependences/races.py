"""Dependences that are carried by a loop which the source claims to be parallel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from polyregion.affine import Access, Function, Loop, Node
from polyregion.affine.tree import LoopOp

from ..bounds.witness import Point
from ..model import model_of
from ..model.assumptions import Assumption
from ..model.effects import Effect
from ..presburger import sets
from .analysis import Analysis, analysis_under
from .conflicts import IN, OUT
from .dependence import Dependence


class Race(NamedTuple):
    """`write` is the end of `dependence` to blame. If that is exact, the rest shows it happen."""

    loop: Loop
    write: Node
    dependence: Dependence
    parameters: dict[str, int]
    source_iteration: list[int]
    sink_iteration: list[int]


def _is_claimed_parallel(op: Node) -> bool:
    """Threads of a GPU are left out: barriers order them in ways that the model does not see."""
    return isinstance(op, LoopOp) and op.is_parallel and not op.name.startswith("gpu.")


def find_races(
    function: Function, may_alias: bool = False, assumptions: Sequence[Assumption] = ()
) -> list[Race]:
    """At most one for each write, exact if any is."""
    if not any(map(_is_claimed_parallel, model_of(function, assumptions).inner_levels)):
        return []
    analysis = analysis_under(function, may_alias, assumptions)
    nests: dict[Node, list[Effect]] = {}
    for effect in analysis.effects:
        if outermost := next(
            (level.op for level in effect.scope.levels if _is_claimed_parallel(level.op)), None
        ):
            nests.setdefault(outermost, []).append(effect)
    blamed: dict[Node, Dependence] = {}
    for dependence in (found for nest in nests.values() for found in analysis.find(nest)):
        ends, loop = (dependence.source, dependence.sink), dependence.loop
        if (
            loop
            and _is_claimed_parallel(loop.op)
            and not all(isinstance(e, Access) and e.atomic for e in ends)
        ):
            write = dependence.sink if dependence.kind == "anti" else dependence.source
            if write not in blamed or (dependence.exact and not blamed[write].exact):
                blamed[write] = dependence
    return [_with_collision(analysis, write, dependence) for write, dependence in blamed.items()]


def _with_collision(analysis: Analysis, write: Node, dependence: Dependence) -> Race:
    assert dependence.loop is not None
    model, pairs = analysis.model, dependence._conflict.pairs
    race = Race(dependence.loop, write, dependence, {}, [], [])
    if not dependence.exact:
        return race
    names = [f"step'{k}" for k in range(pairs.dim(IN) + pairs.dim(OUT))]
    points = pairs.wrap().flatten()
    for k, name in enumerate(names):
        points = points.set_dim_name(sets.SET, k, name)
    points = points.move_dims(sets.PARAM, points.dim(sets.PARAM), sets.SET, 0, len(names)).params()
    point, loops = Point(model, points), (*dependence.source.loops, *dependence.sink.loops)
    try:
        with sets.budget():
            parameters = {
                name: point.nearest(name) for name in model.variables if sets.involves(points, name)
            }
            steps = [
                point.first(name, -1 if loop.descending else 1)
                for name, loop in zip(names, loops, strict=True)
            ]
    except sets.TooHard:
        return race
    return race._replace(
        parameters=parameters, source_iteration=steps[: pairs.dim(IN)], sink_iteration=steps[pairs.dim(IN) :]
    )
