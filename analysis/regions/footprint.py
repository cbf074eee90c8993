"""The footprint of a loop or function: for each buffer, the union of all regions in it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce

import sympy

from polyregion.affine import Loop
from polyregion.affine.algebra.expressions import Expr
from polyregion.affine.targets import Target, as_function
from polyregion.affine.tree import plain_name

from ..displayed import Displayed
from ..keywords import integer
from ..model import model_of
from ..model.assumptions.syntax import as_assumptions
from ..model.effects.collection import uses
from ..model.effects.effect import Effect
from ..model.memory.buffers import Allocation
from ..model.model import Model
from ..presburger.counting import CountError
from .region import Fixing, MemRefRegion, region_at, region_of


class Footprints(dict[str, MemRefRegion], Displayed):
    """A region for each allocation, by its name."""

    def byte_size(self, **values: int) -> Expr:
        """The bytes of all elements that are touched: exact if every region is. Raises CountError."""
        total = sympy.S.Zero
        for name, region in self.items():
            width = region.memref.memref_type.element_byte_size
            if width is None:
                raise CountError(f"the size of an element of {name} is not known")
            total += width * region_at(region, values).count()
        return total

    def bounding_byte_size(self) -> int | None:
        """The bytes of the constant boxes around the regions, or None if one has no such box."""
        sizes = [region.bounding_byte_size() for region in self.values()]
        return None if None in sizes else sum(size or 0 for size in sizes)


def footprint(
    target: Target | Loop,
    loop_depth: int | None = None,
    *,
    clip: bool = False,
    assume: str | Iterable[str] = (),
) -> Footprints:
    """What a function or loop touches while the first `loop_depth` induction variables are held fixed.

    By default these are the ones outside it. For each allocation, only loops that enclose all of its
    accesses can be held fixed; `symbols` says which are. A call or unknown op counts as touching all of
    each memref that it is given, which makes that region inexact. Each tensor has a region of its own.
    """
    if isinstance(target, Loop):
        function, depth = target.op.function, target.depth - 1
    else:
        function = target = as_function(target)
        depth = 0
    if loop_depth is not None:
        depth = integer("loop_depth", loop_depth)
    if depth < 0:
        raise ValueError(f"loop_depth is {depth}, which is negative")
    model = model_of(function, as_assumptions(assume, [function]))
    groups: dict[Allocation, dict[int, Effect]] = {}
    for position, effect in enumerate(uses(model)):
        if effect.allocation and (target is function or target in effect.node.loops):
            groups.setdefault(effect.allocation, {})[position] = effect
    found = Footprints()
    for allocation, group in groups.items():
        columns = zip(*(effect.scope.written_inductions[:depth] for effect in group.values()), strict=False)
        common = sum(len(set(column)) == 1 for column in columns)
        regions = [
            _of_effect(model, position, common, clip, {}, effect) for position, effect in group.items()
        ]
        name = allocation.name if allocation.name not in found else plain_name(allocation.name, found)
        found[name] = reduce(MemRefRegion.union, regions)
    return found


def _of_effect(
    model: Model,
    position: int,
    depth: int,
    clip: bool,
    values: Mapping[str, int],
    effect: Effect | None = None,
) -> MemRefRegion:
    """An effect is named by its position, which a copy of the model keeps."""
    effect = effect or uses(model)[position]
    assert effect.touched is not None and effect.allocation is not None
    fixing = Fixing(values, partial(_of_effect, model, position, depth, clip))
    region = region_of(
        model, effect.scope, effect.touched, effect.allocation, depth, effect.writes, clip, fixing
    )
    return region if effect.is_must_access else replace(region, is_exact=False)
