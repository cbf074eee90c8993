"""The bytes that a tile touches, as a formula in its extents.

Subscripts that differ only by constants and inner loops make one set, which moves with the tile and is
counted exactly. Other sets of one memref are taken not to overlap, and guards and triangular bounds to leave
nothing out. So the formula is an upper bound for every tile, and exact for a stencil or a contraction.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeAlias

import islpy as isl
import numpy as np
import numpy.typing as npt
import sympy

from polyregion.affine.tree import Loop

from ..model.effects.collection import uses
from ..model.effects.effect import Effect
from ..model.model import Model
from ..model.scopes import Induction, Scope, is_fixed_by
from ..model.wording import describe
from ..presburger import boxes, sets
from ..presburger.conditions import TRUE, Condition
from ..presburger.counting import CountError, count_points
from ..presburger.terms import Atom, Term, Unknown, Variable
from .candidates import level_of
from .generation import within_budget
from .legality import refused

#: A row for each tile, with its iterations in each loop. Or just a number for each tile.
Extents: TypeAlias = npt.NDArray[np.float64]


class TileFootprint:
    def __init__(self, model: Model, loops: Sequence[Loop], values: Mapping[str, int]) -> None:
        self._model, self._values = model, values
        self._levels = [level_of(model, loop) for loop in loops]
        self._extents = [f"extent_{k}" for k in range(len(loops))]
        outermost = min(self._levels, key=lambda level: level.loop.depth)
        self._outside = outermost.outside.levels
        effects = [effect for effect in uses(model) if outermost in effect.scope.levels]
        with within_budget(outermost.op):
            #: The most iterations that each loop has, if there is a limit.
            self.lengths = [self._length(level) for level in self._levels]
            total = self._total(effects)
        self._formula = sympy.lambdify(sympy.symbols(self._extents), total, "numpy")

    def bytes(self, tiles: Extents) -> Extents:
        return np.broadcast_to(np.rint(self._formula(*tiles.T)), len(tiles))

    def _points(self, scope: Scope, active: Condition = TRUE) -> isl.Set:
        converter = self._model.converter
        runs, assumed, leaves = converter.domain(scope)
        points = (
            runs & assumed & converter.condition(active) & converter.assumed() & converter.open_facts(leaves)
        )
        for name, value in self._values.items():
            points = sets.at(points, name, value)
        return points

    def _length(self, level: Induction) -> int | None:
        outer = [each.name for each in self._outside if isinstance(each, Induction)]
        line = sets.as_points(self._points(Scope(level.outside, level)), [level.name], outer)
        span = boxes.greatest_span(line, 0)
        return None if span is None or span >= 1 << 30 else -(-span // level.step)

    def _total(self, effects: Sequence[Effect]) -> sympy.Expr:
        groups: dict[Hashable, tuple[Effect, isl.Set]] = {}
        for effect in effects:
            key, elements = self._elements(effect)
            first, others = groups.get(key, (effect, elements))
            groups[key] = first, (others | elements).coalesce()
        return sympy.Add(
            *(self._width(effect) * self._count(effect, elements) for effect, elements in groups.values())
        )

    def _elements(self, effect: Effect) -> tuple[Hashable, isl.Set]:
        """What it touches in a tile at the origin, and what it must share with others to be in their set."""
        if effect.touched is None or effect.touched.unknown_elements:
            raise refused(f"it is not known which elements {describe(effect.node)} touches")
        touched, place = effect.touched.placed()
        inner = [level for level in effect.scope.inductions if level not in self._outside]
        moving = [*inner, *touched.lanes]
        key: Hashable = effect.allocation, tuple(self._course(term, moving) for term in place)
        if not all(
            atom in moving or is_fixed_by(atom, self._outside) for term in place for atom, _ in term.parts
        ):
            # At worst, each value of the variables in the subscripts leads to another element.
            key = effect.allocation, place
            place = tuple(each.term for each in moving if any(_rests_on(term, each) for term in place))
        free = [each.name for each in moving if each not in self._levels]
        points = sets.only(self._points(effect.scope, touched.active), free)
        for level, extent in zip(self._levels, self._extents, strict=True):
            points &= sets.polyhedron(
                [level.name, extent], [(0, {level.name: 1}), (-1, {extent: 1, level.name: -1})]
            )
        cells = [f"cell'{k}" for k in range(len(place))]
        for cell, term in zip(cells, place, strict=True):
            weights = {atom.name: weight * self._step(atom) for atom, weight in term.parts if atom in moving}
            points &= sets.linear(term.constant, {**weights, cell: -1}).zero_set()
        return key, sets.as_points(points, cells, self._extents)

    def _course(self, term: Term, moving: Sequence[Variable]) -> frozenset[tuple[Atom, int]]:
        """The part of a subscript that tells one tile from another."""
        return frozenset(part for part in term.parts if part[0] in self._levels or part[0] not in moving)

    def _step(self, atom: Atom) -> int:
        return atom.step if isinstance(atom, Induction) and atom in self._levels else 1

    def _width(self, effect: Effect) -> int:
        assert effect.allocation is not None
        width: int | None = getattr(effect.allocation.value.type, "element_byte_size", None)
        if width is None:
            raise CountError(f"the size of an element of {effect.allocation.label} is not known")
        return width

    def _count(self, effect: Effect, elements: isl.Set) -> sympy.Expr:
        if not elements.is_bounded():
            free = [name for name in self._model.variables if name not in self._values]
            advice = f"; give values for those that matter of {', '.join(free)}" if free else ""
            raise ValueError(f"there is no limit to what {describe(effect.node)} touches in a tile{advice}")
        return count_points(elements)


def _rests_on(term: Term, variable: Variable) -> bool:
    """An unknown value may change with each loop around its definition."""
    return any(
        leaf is variable or (isinstance(leaf, Unknown) and variable in leaf.levels) for leaf in term.leaves
    )
