"""Rectangular nests, tiled or not, in which each loop has a range that no other loop bears on.

A subscript `i + c` then takes its least and greatest value whenever the nest runs. So it is enough to compare
those with the shape, in a zone over the parameters alone.
"""

from __future__ import annotations

from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

from polyregion.affine.tree import Access, Node

from ...model.scopes import Induction, Scope
from ...model.zones import ZoneDomains, without_minima
from ...presburger.conditions import TRUE
from ...presburger.sets import TooHard
from ...presburger.terms import Atom, Role, Term, Variable
from ...presburger.zones import Difference, Vertex, Zone
from ..intervals import is_ordinary
from ..obligations import Obligation, obligations
from ..outcomes import SAFE, Outcome, Verdict
from ..parameter_space import ParameterSpace
from ..questions import Question
from .conditions import ZoneFailing
from .witnesses import ZoneCounterexamples

#: A parameter, or None for 0, and a constant to add to it.
End: TypeAlias = tuple[Vertex, int]


class Box(NamedTuple):
    """The iterations of a scope."""

    #: The first value of each loop and the one past its last, as if it had a step of 1.
    ranges: dict[Atom, tuple[End, End]]
    #: The point loop of each tile loop. It has the range of both.
    tiles: dict[Induction, Induction]
    #: That no range is empty.
    runs: list[Difference]
    #: The parameter values that meet `runs`.
    running: Zone


class BoxSolver:
    """Decides for the loads and stores of one function."""

    def __init__(self, space: ParameterSpace, domains: ZoneDomains) -> None:
        self._space = space
        self._domains = domains
        self._boxes: dict[Scope, Box | None] = {}

    def outcome(self, op: Node) -> Outcome | None:
        """None unless it is one element, in a box, with subscripts and sizes of the form `x + c`."""
        model = self._space.model
        if type(op) is not Access or not is_ordinary(op, model) or model.has_undefined_values:
            return None
        scope = model.scopes[op]
        if scope not in self._boxes:
            self._boxes[scope] = self._box(scope)
        box = self._boxes[scope]
        if box is None or (op.is_write and op.stored in model.buffers):
            return None
        below, above = [], []
        for index, size in zip(model.subscripts[op], model.buffers[op.memref].shape or (), strict=True):
            span, limit = _span(box, index), _end(size)
            if span is None or limit is None or (op.wraps and index.low < 0):
                return None
            first, stop = span
            if index.low < 0 and not box.running.implies(need := _at_most((None, 0), first)):
                below.append((need, Difference(None, _vertex(index), index.constant)))
            may_exceed = stop != limit and index.high >= size.low
            if may_exceed and not box.running.implies(need := _at_most(stop, limit)):
                above.append((need, _at_most((_vertex(index), index.constant + 1), limit)))
        return self._failure(op, box, below + above) if below or above else SAFE

    def _failure(self, op: Access, box: Box, broken: list[tuple[Difference, Difference]]) -> Outcome | None:
        """Each bound is given as one on the parameters, and as one on the subscript."""
        question = _ElementQuestion(self._space, op)
        fails = [[need.negation] for need, _ in broken]
        try:
            failing = ZoneFailing(question, self._domains, box.runs, box.running, fails)
        except TooHard:
            return None
        verdict = Verdict.OUT_OF_BOUNDS if failing.is_always else Verdict.CONDITIONAL
        zones = partial(self._failing_zones, op, box, broken)
        return Outcome(verdict, None, failing, ZoneCounterexamples(question, zones, box.tiles))

    def _failing_zones(self, op: Access, box: Box, broken: list[tuple[Difference, Difference]]) -> list[Zone]:
        model, bounds = self._space.model, list[Difference]()
        for loop, (first, stop) in box.ranges.items():
            if loop not in box.tiles:
                bounds += (_at_most(first, (loop, 0)), _at_most((loop, 1), stop))
        used = map(_vertex, (*model.subscripts[op], *(model.buffers[op.memref].shape or ())))
        runs = self._domains.bounded(self._domains.assumed, bounds, used).zone
        assert runs is not None
        return [zone for _, bound in broken if (zone := runs.where((bound.negation,)))]

    def _box(self, scope: Scope) -> Box | None:
        if scope.requirements or not _has_only_loops(scope):
            return None
        ranges: dict[Atom, tuple[End, End]] = {}
        tiles: dict[Induction, Induction] = {}
        for loop in scope.inductions:
            if len(loop.lowers) != 1:
                return None
            tile = loop.lowers[0].atom
            if isinstance(tile, Induction) and tile not in tiles and tile in ranges and _fills(loop, tile):
                tiles[tile], ranges[loop] = loop, ranges[tile]
                continue
            first, stop = _end(loop.lowers[0]), _end(loop.uppers[0])
            if first is None or stop is None or len(loop.uppers) != 1:
                return None
            ranges[loop] = first, stop
        runs = [_at_most((first, shift + 1), stop) for (first, shift), stop in dict.fromkeys(ranges.values())]
        context = self._domains.parameters
        running = context.zone.where(runs) if context.zone and context.is_exact else None
        return None if running is None else Box(ranges, tiles, runs, running)


class _ElementQuestion(Question):
    """Its obligations are stated only for a witness or for isl."""

    def __init__(self, space: ParameterSpace, op: Access) -> None:
        self.space, self.op, self.required, self.unknown_guards = space, op, TRUE, ()

    @cached_property
    def obligations(self) -> list[Obligation]:  # type: ignore[override]
        return obligations(self.space.model, self.op)


def _has_only_loops(scope: Scope) -> bool:
    inner: Scope | None = scope
    while inner:
        if inner.conditions or inner.unknown_guard or inner.local_assumption:
            return False
        inner = inner.parent
    return True


def _fills(points: Induction, tile: Induction) -> bool:
    """Whether a loop from `t` goes to `min(t + s, b)`, where t's goes to b in steps of s."""
    if not (tile.step > 1 and tile.sign == points.sign == points.step == 1):
        return False
    ends = [*without_minima(points.uppers[0])] if len(points.uppers) == 1 else [*points.uppers]
    tile_end, stop = tile.term + tile.step, tile.uppers[0]
    return ends == [tile_end, stop] or ends == [stop, tile_end]


def _end(term: Term) -> End | None:
    if not term.parts:
        return None, term.constant
    atom, weight = term.parts[0]
    is_parameter = isinstance(atom, Variable) and atom.role is Role.PARAMETER
    return (atom, term.constant) if is_parameter and weight == 1 == len(term.parts) else None


def _vertex(term: Term) -> Vertex:
    return term.parts[0][0] if term.parts else None


def _span(box: Box, index: Term) -> tuple[End, End] | None:
    """The least value of a subscript, and the one past its greatest."""
    if len(index.parts) == 1 == index.parts[0][1] and isinstance(loop := index.parts[0][0], Induction):
        if loop.step > 1 or loop not in box.ranges:
            return None
        if not index.constant:
            return box.ranges[loop]
        (first, low), (stop, high) = box.ranges[loop]
        return (first, low + index.constant), (stop, high + index.constant)
    fixed = _end(index)
    return fixed and (fixed, (fixed[0], fixed[1] + 1))


def _at_most(lesser: End, greater: End) -> Difference:
    return Difference(lesser[0], greater[0], greater[1] - lesser[1])
