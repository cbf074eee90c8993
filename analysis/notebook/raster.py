"""Sets of integer points to pixels, in a time that does not depend on how many points there are.

isl maps the set onto a coarse grid of bins, and NumPy evaluates the constraints of the image on that grid.
So a bin is lit exactly if it holds a point: nothing is sampled, and one stray element always shows.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import islpy as isl
import numpy as np
from numpy.typing import NDArray

from ..presburger import sets

MAX_BINS = 128

_IN, _DIV = isl.dim_type.in_, isl.dim_type.div


class Axis(NamedTuple):
    """The subscripts `low..high` in bins of `step`. A bin starts at 0, and another at `cut`."""

    low: int
    high: int
    step: int
    cut: int

    @classmethod
    def over(cls, low: int, high: int, cut: int) -> Axis:
        bins = -(-(high - low + 1) // MAX_BINS)
        return cls(low, high, 1 << (bins - 1).bit_length(), cut)

    @property
    def edges(self) -> list[int]:
        """The first subscript of each bin, and then the first after them all."""
        before = range(self.low // self.step * self.step, self.cut, self.step)
        return [*before, *range(self.cut, self.high + self.step + 1, self.step)]

    def binning(self) -> isl.Map:
        """From a subscript to the number of its bin."""
        edges = self.edges
        start, step, cut = edges[0], self.step, self.cut
        return isl.Map(
            f"{{ [x] -> [floor((x - {start})/{step})] : {start} <= x < {cut};"
            f"  [x] -> [{edges.index(cut)} + floor((x - {cut})/{step})] : {cut} <= x < {edges[-1]} }}"
        )


def plane(points: isl.Set, axes: Sequence[int | None], slices: Mapping[int, int]) -> isl.Set:
    """The set cut at `slices` and projected on two axes. An axis that is None is always 0."""
    for dimension, value in slices.items():
        points = points.fix_val(sets.SET, dimension, sets.val(value))
    return points.reset_tuple_id().apply(projection(points.dim(sets.SET), axes)).coalesce()


def projection(rank: int, axes: Sequence[int | None]) -> isl.Map:
    kept = ", ".join("0" if axis is None else f"x{axis}" for axis in axes)
    return isl.Map(f"{{ [{', '.join(f'x{k}' for k in range(rank))}] -> [{kept}] }}")


def span(points: isl.Set, dimension: int) -> tuple[int | None, int | None]:
    """The least and greatest coordinate. None is unbounded, or there is no point."""
    return (None, None) if points.is_empty() else sets.span(points, dimension)


def rasterize(points: isl.Set, rows: Axis, columns: Axis) -> NDArray[np.bool_]:
    """For each bin, whether it holds a point of a plane set with no parameters. Raises TooHard."""
    shape = len(rows.edges) - 1, len(columns.edges) - 1
    # Python's integers, since coefficients may be of any size.
    grid = [axis.astype(object) for axis in np.indices(shape, sparse=True)]
    lit = np.zeros(shape, bool)
    with sets.budget(10):
        bins = points.apply(rows.binning().flat_product(columns.binning())).compute_divs()
        for piece in bins.get_basic_sets():
            inside = np.ones(shape, bool)
            for constraint in piece.get_constraints():
                value = _floor(constraint.get_aff(), grid)
                inside &= value == 0 if constraint.is_equality() else value >= 0
            lit |= inside
    return lit


def _floor(expression: isl.Aff, grid: Sequence[NDArray[np.object_]]) -> Any:
    denominator = expression.get_denominator_val()

    def scaled(value: isl.Val) -> int:
        return int(value.mul(denominator).to_str())

    total: Any = scaled(expression.get_constant_val())
    for k, coordinates in enumerate(grid):
        if weight := scaled(expression.get_coefficient_val(_IN, k)):
            total = total + weight * coordinates
    for k in range(expression.dim(_DIV)):
        if weight := scaled(expression.get_coefficient_val(_DIV, k)):
            total = total + weight * _floor(expression.get_div(k), grid)
    return total // int(denominator.to_str())
