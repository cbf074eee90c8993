"""The image of an iteration domain under subscripts, as an isl set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import islpy as isl

from ..model.executions import has_products
from ..model.memory.accesses import AccessFunction
from ..model.model import Model
from ..model.scopes import Scope
from ..presburger import sets
from ..presburger.nonlinear.slices import Slicer
from ..presburger.terms import Unknown

#: How many values of the loop variables that multiply each other are gone through one by one.
_MAX_SLICES = 256


def image(
    model: Model, scope: Scope, touched: AccessFunction, free: Sequence[str], values: Mapping[str, int]
) -> tuple[isl.Set, bool]:
    """The subscripts of all active lanes in `scope`, over the variables `free`, and whether that is exact.

    It need only be right where the variables have these `values`, which may make its products affine.
    """
    converter, cells = model.converter, [f"cell'{k}" for k in range(len(touched.index))]
    points, assumed, leaves = converter.domain(scope)
    points &= converter.condition(touched.active)
    for cell, term in zip(cells, touched.index, strict=True):
        points &= converter.equation(cell, term)
    leaves = leaves.union(touched.active.leaves, *(term.leaves for term in touched.index))
    unknowns = [leaf for leaf in leaves if leaf.is_unknown and sets.involves(points, leaf.name)]
    points &= assumed & converter.open_facts(leaf for leaf in leaves if leaf.is_unknown) & converter.assumed()
    if has_products(unknowns):
        for name, value in values.items():
            points &= sets.linear(-value, {name: 1}).zero_set()
        factors = {leaf for atom in unknowns for leaf in atom.leaves}
        if (real := Slicer(converter, factors, values).all_of(points, _MAX_SLICES)) is not None:
            points, unknowns = real, [leaf for leaf in factors if isinstance(leaf, Unknown)]
    present = [name for name in free if name in sets.names_of(points)]
    spread = _without_needless_quotients(sets.as_points(points, cells, present))
    return spread.reset_space(_unnamed(spread)), not (scope.unknown_guards or unknowns)


def _without_needless_quotients(points: isl.Set) -> isl.Set:
    """The same set. Inner tile loops leave quotients behind, though the tiles have no gaps between them."""
    if not any(piece.dim(isl.dim_type.div) for piece in points.get_basic_sets()):
        return points
    strides = isl.Set.from_basic_set(points.params().affine_hull())
    filled = points.gist_params(strides).remove_divs().intersect_params(strides)
    return filled if filled <= points else points


def _unnamed(points: isl.Set) -> isl.Space:
    return points.get_space().params().set_from_params().add_dims(sets.SET, points.dim(sets.SET))
