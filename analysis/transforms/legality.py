"""May loops be reordered? They may if every dependence still runs from earlier to later.

A yes is a proof. A no is exact if the dependence that it names is.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from polyregion.affine import Loop, Node
from polyregion.affine.tree import Exit, LoopOp

from ..dependences.analysis import Analysis, analysis_of
from ..dependences.conflicts import IN, OUT
from ..dependences.def_use import feeders
from ..dependences.dependence import Dependence
from ..dependences.kinds import order_reason


@dataclass(frozen=True)
class Legality:
    """True if a transformation is proved to keep the results. If not, `dependence` or `reason` says why."""

    is_legal: bool
    dependence: Dependence | None = None
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.is_legal

    def __str__(self) -> str:
        return "legal" if self.is_legal else f"not legal: {self.reason}"

    def _repr_html_(self) -> str:
        from ..notebook.display import legality_html  # It is built on this module.

        return legality_html(self)


def verdict(forbidding: Iterable[Dependence]) -> Legality:
    worst = min(forbidding, key=lambda dependence: not dependence.exact, default=None)
    return Legality(False, worst, str(worst)) if worst else Legality(True)


def _refusal(loops: Iterable[Loop]) -> Legality | None:
    reasons = ((loop, order_reason(loop.op)) for loop in loops)
    return next((Legality(False, None, f"loop {loop.iv}: {why}") for loop, why in reasons if why), None)


def _goes_back(dependence: Dependence, steps: Sequence[tuple[int, int, bool]]) -> bool:
    """Whether a sink comes before its source, when time is these (source, sink, descending) dimensions."""
    pairs = dependence._conflict.pairs
    for source, sink, descending in steps:
        if not (pairs.order_lt if descending else pairs.order_gt)(IN, source, OUT, sink).is_empty():
            return True
        pairs = pairs.equate(IN, source, OUT, sink)
    return False


def _carried_by(analysis: Analysis, band: Sequence[Loop]) -> Iterator[Dependence]:
    return (dependence for loop, dependence in analysis.carried() if loop in band)


def _band(loops: Sequence[Loop]) -> tuple[Loop, ...]:
    """All loops from the outermost of these to the innermost."""
    if not loops:
        raise ValueError("expected at least one loop")
    innermost = max(loops, key=lambda loop: loop.depth)
    nest = (*innermost.op.loops, *innermost.op.dimensions)[: innermost.depth]
    if len(set(loops)) < len(loops) or not set(loops) <= set(nest):
        raise ValueError("the loops must be different, and nested in one another")
    return nest[min(loop.depth for loop in loops) - 1 :]


def _band_refusal(analysis: Analysis, band: Sequence[Loop]) -> Legality | None:
    for node in analysis.names:
        if band[0] in node.loops and band[-1] not in node.loops:
            return Legality(
                False, None, f"the nest is not perfect: line {node.location.line} is outside {band[-1].iv}"
            )
    between = [op for op in band[-1].op.ancestors() if band[0] in op.loops]
    inside = analysis.model.inner_levels[band[-1].op]
    if repeating := [
        level.op for level in inside if level.op in between and not isinstance(level.op, LoopOp)
    ]:
        return Legality(False, None, f"the nest is not perfect: {repeating[0].name} lies between its loops")
    allocations = (e.allocation for e in analysis.effects if e.allocation and band[-1] in e.node.loops)
    for allocation in allocations:
        owner = allocation.value.owner
        if allocation.levels and owner and band[0] in owner.loops and band[-1] not in owner.loops:
            return Legality(
                False, None, f"the nest is not perfect: {allocation.label} is made between its loops"
            )
    return _refusal(band)


def can_interchange(
    first: Loop, second: Loop, *, may_alias: bool = False, assume: str | Iterable[str] = ()
) -> Legality:
    """May two loops of a perfect nest swap places? Yes is a proof."""
    band, analysis = _band([first, second]), analysis_of(first.op.function, may_alias, assume)
    refusal = _band_refusal(analysis, band)
    if refusal is not None:
        return refusal
    order = [(loop.depth - 1, loop.depth - 1, loop.descending) for loop in (band[-1], *band[1:-1], band[0])]
    return verdict(d for d in _carried_by(analysis, band) if _goes_back(d, order))


def can_tile(loops: Sequence[Loop], *, may_alias: bool = False, assume: str | Iterable[str] = ()) -> Legality:
    """May a perfect band be cut into rectangular tiles of any size? Yes is a proof."""
    band = _band(loops)
    analysis = analysis_of(band[0].op.function, may_alias, assume)
    refusal = _band_refusal(analysis, band)
    if refusal is not None:
        return refusal
    steps = [(loop.depth - 1, loop.depth - 1, loop.descending) for loop in band]
    return verdict(d for d in _carried_by(analysis, band) if any(_goes_back(d, [step]) for step in steps))


def can_reverse(loop: Loop, *, may_alias: bool = False, assume: str | Iterable[str] = ()) -> Legality:
    """May a loop run backwards? Yes is a proof. A reduction may not, since rounding would differ."""
    refusal = _refusal([loop])
    return (
        verdict(_carried_by(analysis_of(loop.op.function, may_alias, assume), [loop]))
        if refusal is None
        else refusal
    )


def _child_of(op: Node, node: Node) -> Node:
    return next(inner for inner in (node, *node.ancestors()) if inner.parent is op)


def can_distribute(
    loop: Loop, at: Node | Loop | None = None, *, may_alias: bool = False, assume: str | Iterable[str] = ()
) -> Legality:
    """May a loop become one loop for each statement in it, or two that part just before `at`?

    A statement is a store or inner loop together with the loads that feed it. The loops that are
    perfectly nested in it are distributed with it. Yes is a proof.
    """
    analysis = analysis_of(loop.op.function, may_alias, assume)
    band = _perfect_nest(analysis, loop)
    op, refusal = band[-1].op, _refusal(band)
    if refusal is not None:
        return refusal
    places = {child: position for position, child in enumerate(op.children())}
    inside = {node: places[_child_of(op, node)] for node in op.walk()}
    inside |= {node: places[_child_of(op, node)] for node in analysis.names if loop in node.loops}
    spans = {
        (inside[source], inside[user])
        for user, sources in feeders(analysis).items()
        for source in sources
        if user in inside and source in inside
    }
    occupied = sorted({inside[node] for node in analysis.names if node in inside})
    cuts = [after for _, after in pairwise(occupied) if not any(start < after <= end for start, end in spans)]
    if at is not None:
        target = at.op if isinstance(at, Loop) else at
        if target not in inside:
            raise ValueError(f"{at!r} is not inside {loop!r}")
        cuts = [cut for cut in cuts if cut == min((k for k in occupied if k >= inside[target]), default=None)]
    if not cuts or len(op.regions[0].blocks) > 1:
        return Legality(False, None, "that would not part two whole statements")
    carried = _carried_by(analysis, band)
    return verdict(d for d in carried if any(inside[d.sink] < cut <= inside[d.source] for cut in cuts))


def _perfect_nest(analysis: Analysis, loop: Loop) -> list[Loop]:
    """`loop`, and each loop in it that holds all of its effects."""
    nests = [node.loops[loop.depth - 1 :] for node in analysis.names if loop in node.loops] or [(loop,)]
    nest = [column[0] for column in zip(*nests, strict=False) if len(set(column)) == 1]
    while len(nest) > 1 and _band_refusal(analysis, nest) is not None:
        nest.pop()
    return nest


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
    first, second = sorted((first, second), key=lambda loop: loop.op.start)
    parent = first.op.parent
    blocks = [block.ops for region in (parent.regions if parent else ()) for block in region.blocks]
    block = next((ops for ops in blocks if first.op in ops and second.op in ops), None)
    if (
        block is None
        or first.op is second.op
        or any(loop.op.dimensions[0] is not loop for loop in (first, second))
    ):
        raise ValueError("the loops must be the outermost of two nests in one block")
    analysis = analysis_of(first.op.function, may_alias, assume)
    nests = _perfect_nest(analysis, first), _perfect_nest(analysis, second)
    limit = min(map(len, nests))
    if depth is not None and not 1 <= depth <= limit:
        raise ValueError(f"depth is {depth}, but the nests are perfect to depth {limit}")
    fused = list(zip(*nests, strict=False))[:depth]
    refusal = _refusal(loop for pair in fused for loop in pair)
    if refusal is not None:
        return refusal
    if any(a.descending != b.descending for a, b in fused):
        return Legality(False, None, "the loops run in opposite directions")
    start, end = block.index(first.op), block.index(second.op)
    return _fusion(analysis, fused, block[start + 1 : end])


def _fusion(analysis: Analysis, fused: list[tuple[Loop, Loop]], between: list[Node]) -> Legality:
    (first, second), fed = fused[0], feeders(analysis)
    middle = {inner for op in between for inner in (op, *op.walk())}
    if any(isinstance(op, Exit) for op in middle):
        return Legality(False, None, "control may leave between the loops")
    used = {source for op in (second.op, *second.op.walk()) for source in fed.get(op, ())}
    if any(first in source.loops for source in used):
        return Legality(False, None, "the second nest uses a result of the first")
    local = [d for d in analysis.dependences() if d.depth == first.depth]

    def is_between(node: Node) -> bool:
        return node in middle or node.parent in middle

    steps = [(a.depth - 1, b.depth - 1, a.descending) for a, b in fused]
    crossing = (d for d in local if first in d.source.loops and second in d.sink.loops)
    forbidding = [d for d in crossing if _goes_back(d, steps)]
    # What lies between the nests must move as a whole: either before both, or after both.
    behind = [d for d in local if first in d.source.loops and is_between(d.sink)]
    ahead = [d for d in local if is_between(d.source) and second in d.sink.loops]
    return verdict(forbidding or (behind if ahead or used & middle else ()))
