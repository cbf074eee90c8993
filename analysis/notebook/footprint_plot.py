"""The bytes that a nest touches at each loop depth, against the sizes of caches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import log2
from types import MappingProxyType

import islpy as isl
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from polyregion.affine import Function, Loop

from ..presburger import sets
from ..presburger.counting import CountError, count_points
from ..presburger.covers import union
from ..regions.footprint import Footprints, footprint
from ..regions.region import MemRefRegion, region_at
from . import canvas
from .values import (
    bytes_text,
    complete,
    deepest_nest,
    function_of,
    given_values,
    labels_of,
    nearest,
    values_text,
)

USUAL_CACHES = MappingProxyType({"L1": 32 << 10, "L2": 1 << 20, "L3": 32 << 20})
_PALE = "#C4E4F7"


def plot_footprint(
    target: Function | Loop,
    *,
    caches: Mapping[str, int] = USUAL_CACHES,
    element_bytes: int = 8,
    at: Mapping[str, int] | None = None,
    ax: Axes | None = None,
    **values: int,
) -> Axes:
    """Draw the bytes that a function or loop touches, and that one iteration does at each depth below.

    It follows the deepest nest. Parameters and induction variables take their values from keywords or
    `at`, and otherwise each loop is in its middle iteration. `caches` gives sizes in bytes by name, and
    `element_bytes` counts where the type does not tell, as in Python.

    Bars count elements exactly, not boxes or cache lines. One that is marked "at most" holds too much.
    """
    if not isinstance(target, Function | Loop):
        raise TypeError(f"expected a function or a loop, not {target!r}")
    if min([element_bytes, *caches.values()]) < 1:
        raise ValueError("caches and element_bytes must be positive numbers of bytes")
    nest, function = deepest_nest(target), function_of(target)
    first = 0 if isinstance(target, Function) else target.depth - 1
    levels = [footprint(target), *(footprint(loop, loop.depth) for loop in nest[first:])]
    labels = labels_of(function, nest)
    chosen = _middle(levels, labels, len(nest), given_values(labels, at, values))
    fixed = [[region_at(region, chosen) for region in level.values()] for level in levels]
    sizes = [_bytes(level, element_bytes) for level in fixed]
    ax = ax or canvas.new_axes(max(5.2, 0.95 * len(levels) + 2.2), 3.6)
    _scale(ax, [size for size in sizes if size], caches)
    are_exact = [all(region.is_exact for region in level) for level in fixed]
    depths = range(first, first + len(levels))
    ax.bar(depths, [size or 0 for size in sizes], 0.6, color=[canvas.SKY if e else _PALE for e in are_exact])
    for depth, size, is_exact in zip(depths, sizes, are_exact, strict=True):
        text = _size_text(size, is_exact)
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        top = depth, size or ax.get_ylim()[0]
        ax.annotate(text, top, (0, 3), textcoords="offset points", ha="center", va="bottom", size=9, bbox=box)
    names = ["all", *(f"one {loop.iv}" for loop in nest[first:])]
    ax.set_xticks(
        depths, [f"{depth}\n{canvas.plain(name)}" for depth, name in zip(depths, names, strict=True)]
    )
    ax.set(xlabel="loop depth", ylabel="bytes touched", xlim=(first - 0.6, depths[-1] + 0.6))
    regions = [region for level in levels for region in level.values()]
    notes = [values_text(chosen, labels)]
    if any(region.memref.memref_type.element_byte_size is None for region in regions):
        notes.append(f"{element_bytes} bytes an element")
    canvas.entitle(ax, f"footprint of {function.label}", notes)
    if not all(are_exact):
        canvas.legend_below(ax, [Patch(fc=_PALE, label="at most")], 3)
    return ax


def _size_text(size: int | None, is_exact: bool) -> str:
    if size is None:
        return "not known"
    if is_exact:
        return bytes_text(size)
    return f"\u2264 {bytes_text(size)}"


def _middle(
    levels: Sequence[Footprints], labels: Mapping[str, str], depth: int, given: Mapping[str, int]
) -> dict[str, int]:
    """Values for all that the footprints depend on, with which the innermost loop runs."""
    names = list(labels)
    parameters, symbols = names[: len(names) - depth], names[len(names) - depth :]
    regions = [region for level in levels for region in level.values()]
    innermost = next((level for level in reversed(levels) if level), Footprints()).values()

    def context(values: Mapping[str, int]) -> isl.Set:
        return union(region_at(region, values).set.params() for region in innermost)

    def matters(name: str) -> bool:
        return any(name in region._factors or sets.involves(region.set, name) for region in regions)

    values = complete(context(given), given, filter(matters, parameters))
    for name in symbols:
        if name not in values:
            rest = context(values)
            ends = [0] if rest.is_empty() else [end for end in sets.extent(rest, name) if end is not None]
            values[name] = nearest(rest, name, sum(ends) // max(len(ends), 1))
    return values


def _bytes(regions: Sequence[MemRefRegion], element_bytes: int) -> int | None:
    try:
        return sum(
            int(count_points(sets.only(region.set, ())))
            * (region.memref.memref_type.element_byte_size or element_bytes)
            for region in regions
        )
    except CountError:
        return None


def _scale(ax: Axes, sizes: Sequence[int], caches: Mapping[str, int]) -> None:
    """A logarithmic axis in bytes, with a line for each cache, named in the right margin."""
    top = int(log2(max([16, *sizes, *caches.values()])) * 1.1) + 2
    ax.set_yscale("log", base=2)
    ax.set_ylim(0.5, 2.0**top)
    powers = range(0, top + 1, 5 * (top // 40 + 1) if top > 12 else 2)
    ax.set_yticks([2.0**power for power in powers], [bytes_text(1 << power) for power in powers])
    ax.yaxis.set_minor_locator(NullLocator())
    ax.spines[["top", "right"]].set_visible(False)
    height = 0.0
    for name, size in sorted(caches.items(), key=lambda cache: cache[1]):
        ax.axhline(size, color=canvas.VERMILION, linestyle="dashed", linewidth=1)
        # The names of caches of nearly one size are moved apart.
        height = max(size, height * 2 ** (top / 15))
        text = canvas.plain(f"{name}, {bytes_text(size)}")
        ax.text(1.01, height, text, transform=ax.get_yaxis_transform(), va="center", size=9)
