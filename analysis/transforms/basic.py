"""The five basic transformations, and whether each is legal. `candidates` has their schedules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from polyregion.affine import Function, Loop, Node
from polyregion.affine.passes.derivation import Derivation

from ..dependences.analysis import Analysis, analysis_of
from ..model.wording import describe
from . import candidates
from .bands import tile_sizes
from .candidates import Plan
from .generation import Marking, generate, within_budget
from .legality import IllegalTransformation, Legality, refused, require
from .nests import band_spanning
from .scop import Scop


def can_interchange(
    first: Loop,
    second: Loop,
    *,
    reassociate: bool = False,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Legality:
    """May two loops of a perfect nest swap places? Yes is a proof."""
    band = band_spanning([first, second])
    return _judge(lambda: candidates.interchange(_analysis(first, may_alias, assume), band, reassociate))


def interchange(
    first: Loop,
    second: Loop,
    *,
    reassociate: bool = False,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Function:
    """A new function in which two loops of a perfect nest have swapped. Raises IllegalTransformation."""
    band = band_spanning([first, second])
    return _apply(candidates.interchange(_analysis(first, may_alias, assume), band, reassociate))


def can_tile(
    loops: Sequence[Loop],
    *,
    reassociate: bool = False,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Legality:
    """May a perfect band be cut into rectangular tiles of any size? Yes is a proof."""
    band = band_spanning(loops)
    return _judge(lambda: candidates.tiling(_analysis(band[0], may_alias, assume), band, reassociate))


def tile(
    loops: Sequence[Loop],
    sizes: int | Sequence[int],
    *,
    reassociate: bool = False,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Function:
    """A new function with a tile loop for each of `loops`, and then all the loops of their band.

    `sizes` has the iterations in a tile for each loop, or is one number for all.
    Raises IllegalTransformation.
    """
    band = band_spanning(loops)
    size_of = dict(zip(loops, tile_sizes("sizes", sizes, len(loops)), strict=True))
    plan = candidates.tiling(_analysis(band[0], may_alias, assume), band, reassociate)
    require(plan.candidate.legality())
    return _rewritten(candidates.tiled(plan, band, size_of))


def can_reverse(
    loop: Loop, *, reassociate: bool = False, may_alias: bool = False, assume: str | Iterable[str] = ()
) -> Legality:
    """May a loop run backwards? Yes is a proof. A reduction needs `reassociate`, since rounding differs."""
    return _judge(lambda: candidates.reversal(_analysis(loop, may_alias, assume), loop, reassociate))


def reverse(
    loop: Loop, *, reassociate: bool = False, may_alias: bool = False, assume: str | Iterable[str] = ()
) -> Function:
    """A new function in which a loop runs backwards. Raises IllegalTransformation."""
    return _apply(candidates.reversal(_analysis(loop, may_alias, assume), loop, reassociate))


def can_distribute(
    loop: Loop,
    at: Node | Loop | None = None,
    *,
    reassociate: bool = False,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Legality:
    """May a loop become one loop for each statement in it, or two that part just before `at`?

    A statement is a store or inner loop together with the loads that feed it. The loops that are
    perfectly nested in it are distributed with it. Yes is a proof.
    """
    return _judge(lambda: candidates.distribution(_analysis(loop, may_alias, assume), loop, at, reassociate))


def distribute(
    loop: Loop,
    at: Node | Loop | None = None,
    *,
    reassociate: bool = False,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Function:
    """A new function with the loops that `can_distribute` asks about. Raises IllegalTransformation."""
    return _apply(candidates.distribution(_analysis(loop, may_alias, assume), loop, at, reassociate))


def can_fuse(
    first: Loop,
    second: Loop,
    depth: int | None = None,
    *,
    reassociate: bool = False,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Legality:
    """May two sibling nests share their outer `depth` loops, matched by the induction variables' values?

    By default that is as many as both have perfectly nested. Yes is a proof.
    """
    analysis = _analysis(first, may_alias, assume)
    return _judge(lambda: candidates.fusion(analysis, first, _loop(second), depth, reassociate))


def fuse(
    first: Loop,
    second: Loop,
    depth: int | None = None,
    *,
    reassociate: bool = False,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Function:
    """A new function with the nest that `can_fuse` asks about. Raises IllegalTransformation."""
    analysis = _analysis(first, may_alias, assume)
    return _apply(candidates.fusion(analysis, first, _loop(second), depth, reassociate))


def _loop(loop: Loop) -> Loop:
    return band_spanning([loop])[0]


def _analysis(loop: Loop, may_alias: bool, assume: str | Iterable[str]) -> Analysis:
    return analysis_of(_loop(loop).op.function, may_alias, assume)


def _judge(planned: Callable[[], Plan]) -> Legality:
    try:
        return planned().candidate.legality()
    except IllegalTransformation as error:
        return error.legality


def _apply(plan: Plan) -> Function:
    require(plan.candidate.legality())
    return _rewritten(plan)


def _rewritten(plan: Plan) -> Function:
    candidate, derivation = plan.candidate, Derivation(plan.candidate.analysis.model.function)
    opened = {op for loop in plan.loops for op in (loop, *loop.ancestors())}
    innermost = [op for op in plan.loops if not any(op in other.ancestors() for other in plan.loops)]
    with within_budget(plan.loops[0]):
        scop = Scop(candidate.analysis, candidate.ops, opened, plan.hoisted)
        for op in (op for statement in scop.statements for op in statement.ops):
            if op.parent not in innermost and op not in candidate.ops:
                raise refused(f"the nest is not perfect: {describe(op)} lies between its loops")
        times = scop.timed({statement: candidate.time(statement.node) for statement in scop.statements})
        generate(derivation, scop, times, candidate.depth, Marking.AS_WRITTEN)
    return derivation.function
