"""May loops be reordered? They may if every dependence still runs from earlier to later.

A yes is a proof. A no is exact if the dependence that it names is.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from polyregion.affine import Loop, Node
from polyregion.affine.tree import Exit, accesses_of

from ..dependences.analysis import Analysis, analysis_of
from ..dependences.def_use import def_use_sources
from ..dependences.dependence import Dependence
from ..displayed import Displayed
from ..model.schedule import Axis, goes_backwards
from .nests import band_obstacle, band_spanning, order_obstacle, perfect_nest, unknown_obstacle


@dataclass(frozen=True)
class Legality(Displayed):
    """True if a transformation is proved to keep the results. If not, `dependence` or `reason` says why."""

    is_legal: bool
    dependence: Dependence | None = None
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.is_legal

    def __str__(self) -> str:
        return "legal" if self.is_legal else f"not legal: {self.reason}"


def verdict(forbidding: Iterable[Dependence], reordered: Iterable[Node] = ()) -> Legality:
    """Legal if there is no such dependence, and all that the `reordered` ops do is known.

    Of several dependences, it names an exact one.
    """
    if worst := min(forbidding, key=lambda dependence: not dependence.exact, default=None):
        return Legality(False, worst, str(worst))
    obstacle = unknown_obstacle(reordered)
    return refusal(obstacle) if obstacle else Legality(True)


def refusal(reason: str) -> Legality:
    return Legality(False, None, reason)


def _carried_by(analysis: Analysis, band: Sequence[Loop]) -> Iterator[Dependence]:
    return (dependence for loop, dependence in analysis.carried() if loop in band)


def _axes(analysis: Analysis, loops: Iterable[Loop]) -> list[Axis]:
    return [analysis.model.schedule.axis(loop, loop) for loop in loops]


def _is_reversed(dependence: Dependence, axes: Sequence[Axis]) -> bool:
    """Whether a sink comes before its source, when time within one run of what is around is these axes."""
    pairs = dependence._conflict.pairs_in_one_run
    return pairs is not None and goes_backwards(pairs, axes)


def can_interchange(
    first: Loop, second: Loop, *, may_alias: bool = False, assume: str | Iterable[str] = ()
) -> Legality:
    """May two loops of a perfect nest swap places? Yes is a proof."""
    band = band_spanning([first, second])
    analysis = analysis_of(first.op.function, may_alias, assume)
    if obstacle := band_obstacle(analysis, band):
        return refusal(obstacle)
    axes = _axes(analysis, (band[-1], *band[1:-1], band[0]))
    return verdict((d for d in _carried_by(analysis, band) if _is_reversed(d, axes)), band[0].op.walk())


def can_tile(loops: Sequence[Loop], *, may_alias: bool = False, assume: str | Iterable[str] = ()) -> Legality:
    """May a perfect band be cut into rectangular tiles of any size? Yes is a proof."""
    band = band_spanning(loops)
    analysis = analysis_of(band[0].op.function, may_alias, assume)
    if obstacle := band_obstacle(analysis, band):
        return refusal(obstacle)
    axes = _axes(analysis, band)
    backwards = (d for d in _carried_by(analysis, band) if any(_is_reversed(d, [axis]) for axis in axes))
    return verdict(backwards, band[0].op.walk())


def can_reverse(loop: Loop, *, may_alias: bool = False, assume: str | Iterable[str] = ()) -> Legality:
    """May a loop run backwards? Yes is a proof. A reduction may not, since rounding would differ."""
    if obstacle := order_obstacle([loop]):
        return refusal(obstacle)
    return verdict(_carried_by(analysis_of(loop.op.function, may_alias, assume), [loop]), loop.op.walk())


def can_distribute(
    loop: Loop, at: Node | Loop | None = None, *, may_alias: bool = False, assume: str | Iterable[str] = ()
) -> Legality:
    """May a loop become one loop for each statement in it, or two that part just before `at`?

    A statement is a store or inner loop together with the loads that feed it. The loops that are
    perfectly nested in it are distributed with it. Yes is a proof.
    """
    analysis = analysis_of(loop.op.function, may_alias, assume)
    band = perfect_nest(analysis, loop)
    if obstacle := order_obstacle(band):
        return refusal(obstacle)
    op = band[-1].op
    places = _places_in(op)
    occupied = sorted({places[node] for node in analysis.names if node in places})
    cuts = _cuts(analysis, places, occupied)
    if at is not None:
        target = at.op if isinstance(at, Loop) else at
        if target not in places:
            raise ValueError(f"{at!r} is not inside {loop!r}")
        wanted = min((place for place in occupied if place >= places[target]), default=None)
        cuts = [cut for cut in cuts if cut == wanted]
    if not cuts or len(op.regions[0].blocks) > 1:
        return refusal("that would not part two whole statements")
    carried = _carried_by(analysis, band)
    backwards = (d for d in carried if any(places[d.sink] < cut <= places[d.source] for cut in cuts))
    return verdict(backwards, op.walk())


def _places_in(op: Node) -> dict[Node, int]:
    """For each op and access in `op`, the position of the child of `op` that it is part of."""
    return {node: place for place, child in enumerate(op.children()) for node in _parts(child)}


def _parts(op: Node) -> Iterator[Node]:
    """An op, all that is in it, and their accesses."""
    for inner in (op, *op.walk()):
        yield inner
        yield from accesses_of(inner)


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


def can_fuse(
    first: Loop,
    second: Loop,
    depth: int | None = None,
    *,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Legality:
    """May two sibling nests share their outer `depth` loops, matched by the induction variables' values?

    By default that is as many as both have perfectly nested. Yes is a proof.
    """
    block = _shared_block(first, second)
    analysis = analysis_of(first.op.function, may_alias, assume)
    first, second = sorted((first, second), key=lambda loop: analysis.model.schedule.rank(loop.op))
    nests = perfect_nest(analysis, first), perfect_nest(analysis, second)
    limit = min(map(len, nests))
    if depth is not None and not 1 <= depth <= limit:
        raise ValueError(f"depth is {depth}, but the nests are perfect to depth {limit}")
    fused = list(zip(*nests, strict=False))[:depth]
    if obstacle := order_obstacle(loop for pair in fused for loop in pair):
        return refusal(obstacle)
    if any(a.descending != b.descending for a, b in fused):
        return refusal("the loops run in opposite directions")
    return _fusion(analysis, fused, block[block.index(first.op) + 1 : block.index(second.op)])


def _shared_block(first: Loop, second: Loop) -> list[Node]:
    are_outermost = all(loop.op.dimensions[0] is loop for loop in (first, second))
    parent = first.op.parent
    if parent and are_outermost and first is not second:
        for block in (block for region in parent.regions for block in region.blocks):
            if first.op in block.ops and second.op in block.ops:
                return block.ops
    raise ValueError("the loops must be the outermost of two nests in one block")


def _fusion(analysis: Analysis, fused: list[tuple[Loop, Loop]], between: list[Node]) -> Legality:
    first, second = fused[0]
    earlier, later = set(_parts(first.op)), set(_parts(second.op))
    middle = {node for op in between for node in _parts(op)}
    if any(isinstance(op, Exit) for op in middle):
        return refusal("control may leave between the loops")
    sources = def_use_sources(analysis)
    used = {source for node in later for source in sources.get(node, ())}
    if used & earlier:
        return refusal("the second nest uses a result of the first")
    local = [
        d
        for d in analysis.dependences()
        if d.depth == first.depth and d._conflict.pairs_in_one_run is not None
    ]

    def leading(start: set[Node], end: set[Node]) -> list[Dependence]:
        return [d for d in local if d.source in start and d.sink in end]

    axes = [analysis.model.schedule.axis(a, b) for a, b in fused]
    reordered = (inner for op in (first.op, *between, second.op) for inner in (op, *op.walk()))
    answer = verdict((d for d in leading(earlier, later) if _is_reversed(d, axes)), reordered)
    if not answer:
        return answer
    # What lies between the nests must move as a whole: either after both, or before both.
    if not (leading(middle, later) or used & middle):
        return Legality(True)
    if any(not earlier.isdisjoint(sources.get(node, ())) for node in middle):
        return refusal("what lies between the nests uses a result of the first, and must precede the second")
    return verdict(leading(earlier, middle))
