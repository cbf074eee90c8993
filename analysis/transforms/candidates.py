"""Interchange, tiling, reversal, distribution and fusion, each as a candidate schedule.

| Change | Time of iteration (i, j) |
|---|---|
| interchange | [j, i] |
| tiling | [i, j], if that is permutable, after the origin of the tile |
| reversal | [-i] |
| distribution | [the part of the body, i, j] |
| fusion | [before, in or after the nests, i, j, the nest] |

Each function raises IllegalTransformation for what forbids the change whatever the dependences are.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import islpy as isl

from polyregion.affine.tree import Exit, Loop, LoopOp, Node

from ..dependences.analysis import Analysis
from ..dependences.def_use import def_use_sources
from ..model.effects.callees import may_be_barrier
from ..model.model import Model
from ..model.scopes import Induction
from ..model.wording import describe
from .legality import Candidate, dependences_within, parts, refused, time_map
from .nests import (
    band_obstacle,
    frees,
    ops_of,
    order_obstacle,
    passes_carried_through,
    perfect_nest,
    stop_obstacle,
)


class Plan(NamedTuple):
    """A candidate, and what is needed to apply it."""

    candidate: Candidate
    #: The loops that are written anew.
    loops: Sequence[LoopOp]
    #: The ops that move ahead of all others, as they are.
    hoisted: Sequence[Node] = ()


def _variable(loop: Loop) -> str:
    """A loop's variable in the text of a time, signed so that it grows."""
    return f"{'-' if loop.descending else ''}i{loop.depth - 1}"


def _timed(coordinates: Callable[[Node], Sequence[object]]) -> Callable[[Node], isl.Map]:
    return lambda node: time_map(len(node.loops), tuple(coordinates(node)))


def _of_band(analysis: Analysis, band: Sequence[Loop], time: Sequence[str], reassociate: bool) -> Plan:
    if obstacle := band_obstacle(analysis, band, reassociate):
        raise refused(obstacle)
    candidate = Candidate(analysis, [band[0].op], band[0].depth - 1, _timed(lambda _: time), reassociate)
    return Plan(candidate, ops_of(band))


def interchange(analysis: Analysis, band: Sequence[Loop], reassociate: bool) -> Plan:
    order = (band[-1], *band[1:-1], band[0])
    return _of_band(analysis, band, list(map(_variable, order)), reassociate)


def tiling(analysis: Analysis, band: Sequence[Loop], reassociate: bool) -> Plan:
    """For tiles of any size."""
    if len(band) == 1:
        return _strip_mining(analysis, band[0])
    plan = _of_band(analysis, band, list(map(_variable, band)), reassociate)
    return plan._replace(candidate=replace(plan.candidate, is_permutable=True))


def _strip_mining(analysis: Analysis, loop: Loop) -> Plan:
    """The iterations keep their order, so they may hand any values on."""
    handed_on = loop.op.carried if passes_carried_through([loop.op]) else ()
    if obstacle := order_obstacle([loop], handed_on):
        raise refused(obstacle)
    time = _timed(lambda _: [_variable(loop)])
    return Plan(Candidate(analysis, [loop.op], loop.depth - 1, time, keeps_order=True), [loop.op])


def tiled(plan: Plan, band: Sequence[Loop], sizes: dict[Loop, int]) -> Plan:
    """A `tiling` with so many iterations in a tile."""
    origins = []
    for loop in filter(sizes.__contains__, band):
        level = level_of(plan.candidate.analysis.model, loop)
        start, width = _start_of_tiles(level, band[0]), sizes[loop] * level.step
        origins.append(f"{start} + {width} * floor(({_variable(loop)} - ({start})) / {width})")
    time = _timed(lambda _: [*origins, *map(_variable, band)])
    return plan._replace(candidate=replace(plan.candidate, time=time, is_permutable=False))


def _start_of_tiles(level: Induction, outermost: Loop) -> str:
    """Where the loop starts, if only constants and the loops around the band say that. Otherwise 0."""
    first = level.first * level.sign
    summands = [str(first.constant)]
    for atom, weight in first.parts:
        if not (isinstance(atom, Induction) and atom.loop in outermost.op.loops):
            return "0"
        summands.append(f"{weight} * i{atom.loop.depth - 1}")
    return " + ".join(summands)


def reversal(analysis: Analysis, loop: Loop, reassociate: bool) -> Plan:
    """A loop between constants keeps its range."""
    level = level_of(analysis.model, loop)
    is_constant = not any(bound.parts for bound in (*level.lowers, *level.uppers))
    mirror = (level.low + level.high) * level.sign if is_constant else 0
    return _of_band(analysis, [loop], [f"{mirror} - ({_variable(loop)})"], reassociate)


def level_of(model: Model, loop: Loop) -> Induction:
    for level in model.inner_levels.get(loop.op, ()):
        if isinstance(level, Induction) and level.loop is loop:
            return level
    raise refused(f"{describe(loop.op)} is not followed")


def distribution(analysis: Analysis, loop: Loop, at: Node | Loop | None, reassociate: bool) -> Plan:
    band = perfect_nest(analysis, loop)
    if obstacle := order_obstacle(band):
        raise refused(obstacle)
    op = band[-1].op
    places = {node: place for place, child in enumerate(op.children()) for node in parts(child)}
    occupied = sorted({places[node] for node in analysis.names if node in places})
    cuts = _cuts(analysis, places, occupied)
    if at is not None:
        target = at.op if isinstance(at, Loop) else at
        if target not in places:
            raise ValueError(f"{at!r} is not inside {loop!r}")
        wanted = min((place for place in occupied if place >= places[target]), default=None)
        cuts = [cut for cut in cuts if cut == wanted]
    if not cuts or len(op.regions[0].blocks) > 1:
        raise refused("that would not part two whole statements")
    time = _timed(lambda node: [bisect_right(cuts, places[node]), *map(_variable, band)])
    return Plan(Candidate(analysis, [loop.op], loop.depth - 1, time, reassociate), ops_of(band))


def _cuts(analysis: Analysis, places: dict[Node, int], occupied: list[int]) -> list[int]:
    """The `occupied` places just before which no value is on its way from one effect to another."""
    sources = def_use_sources(analysis)
    spans = {
        (places[source], place)
        for user, place in places.items()
        for source in sources.get(user, ())
        if source in places
    }
    return [cut for cut in occupied[1:] if not any(start < cut <= end for start, end in spans)]


def fusion(analysis: Analysis, first: Loop, second: Loop, depth: int | None, reassociate: bool) -> Plan:
    block = _shared_block(first, second)
    first, second = sorted((first, second), key=lambda loop: block.index(loop.op))
    nests = perfect_nest(analysis, first), perfect_nest(analysis, second)
    limit = min(map(len, nests))
    if depth is not None and not 1 <= depth <= limit:
        raise ValueError(f"depth is {depth}, but the nests are perfect to depth {limit}")
    fused = list(zip(*nests, strict=False))[:depth]
    if obstacle := order_obstacle(loop for pair in fused for loop in pair):
        raise refused(obstacle)
    if any(a.descending != b.descending for a, b in fused):
        raise refused("the loops run in opposite directions")
    ops = block[block.index(first.op) : block.index(second.op) + 1]
    goes_first = _middle_goes_first(analysis, ops)
    shared = [_variable(loop) for loop, _ in fused]
    times = dict.fromkeys(parts(first.op), (1, *shared, 0)) | dict.fromkeys(parts(second.op), (1, *shared, 1))
    middle = (0 if goes_first else 2, *[0] * len(fused), 0)
    time = _timed(lambda node: times.get(node, middle))
    candidate = Candidate(analysis, ops, first.depth - 1, time, reassociate)
    return Plan(candidate, ops_of(loop for pair in fused for loop in pair), ops[1:-1] if goes_first else ())


def _shared_block(first: Loop, second: Loop) -> list[Node]:
    are_outermost = all(loop.op.dimensions[0] is loop for loop in (first, second))
    parent = first.op.parent
    if parent and are_outermost and first is not second:
        for block in (block for region in parent.regions for block in region.blocks):
            if first.op in block.ops and second.op in block.ops:
                return block.ops
    raise ValueError("the loops must be the outermost of two nests in one block")


def _middle_goes_first(analysis: Analysis, ops: Sequence[Node]) -> bool:
    """What lies between two nests moves as a whole: after both if it can, and otherwise before both."""
    first, *between, second = ops
    earlier, later = set(parts(first)), set(parts(second))
    middle = dict.fromkeys(node for op in between for node in parts(op))
    if any(isinstance(op, Exit) for op in middle):
        raise refused("control may leave between the loops")
    for op in middle:
        if may_be_barrier(op) and not stop_obstacle(analysis.model, [op]):
            raise refused(f"{describe(op)} waits for other threads between the loops")
    sources = def_use_sources(analysis)
    used = {source for node in later for source in sources.get(node, ())}
    if used & earlier:
        raise refused("the second nest uses a result of the first")
    local = dependences_within(analysis, ops, len(first.loops))
    if used.isdisjoint(middle) and not any(d.source in middle and d.sink in later for d, _ in local):
        return False
    if any(not earlier.isdisjoint(sources.get(node, ())) for node in middle):
        raise refused("what lies between the nests uses a result of the first, and must precede the second")
    for op in filter(frees, middle):
        raise refused(f"{describe(op)} frees memory between the loops, and must precede the second")
    return True
