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
from polyregion.affine.targets import Target, as_function

from ..keywords import integer, mapping
from ..presburger import sets
from ..presburger.counting import CountError, count_points
from ..presburger.covers import union
from ..regions.footprint import Footprints, footprint
from ..regions.region import MemRefRegion, region_at
from . import canvas
from .colours import SKY, VERMILION, palette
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


def plot_footprint(
    target: Target | Loop,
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
    if not isinstance(target, Loop):
        target = as_function(target)
    element_bytes = integer("element_bytes", element_bytes)
    caches = {name: integer(f"caches[{name!r}]", size) for name, size in mapping("caches", caches).items()}
    if min([element_bytes, *caches.values()]) < 1:
        raise ValueError("caches and element_bytes must be positive numbers of bytes")
    nest, function = deepest_nest(target), function_of(target)
    first = 0 if isinstance(target, Function) else target.depth - 1
    levels = [footprint(target), *(footprint(loop, loop.depth) for loop in nest[first:])]
    labels = labels_of(function, nest)
    chosen = _middle(levels, labels, len(nest), given_values(function, labels, at, values))
    fixed = [[region_at(region, chosen) for region in level.values()] for level in levels]
    sizes = [_bytes(level, element_bytes) for level in fixed]
    ax = canvas.given_axes(ax) or canvas.new_axes(max(5.2, 0.95 * len(levels) + 2.2), 3.8)
    colours = palette(ax)
    pale = colours.tint(SKY, 0.35)
    _scale(ax, [size for size in sizes if size], caches)
    are_exact = [all(region.is_exact for region in level) for level in fixed]
    depths = range(first, first + len(levels))
    heights = [float(size or 0) for size in sizes]
    ax.bar(depths, heights, 0.6, color=[SKY if exact else pale for exact in are_exact])
    for depth, size, is_exact in zip(depths, sizes, are_exact, strict=True):
        _label(ax, (depth, float(size or 0) or ax.get_ylim()[0]), _size_lines(size, is_exact, caches))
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
        canvas.legend_below(ax, [Patch(fc=pale, label="at most")], 3)
    return ax


def _size_lines(size: int | None, is_exact: bool, caches: Mapping[str, int]) -> list[str]:
    """The size, and how it compares with the caches, which a logarithmic axis cannot show of a near miss."""
    if size is None:
        return ["not known"]
    ascending = sorted(caches, key=caches.__getitem__)
    exceeded = [f"over {name}" for name in ascending if size > caches[name]]
    fitted = [f"fits {name}" for name in ascending if size <= caches[name]]
    if is_exact:
        return [bytes_text(size), *(exceeded[-1:] or fitted[:1])]
    return [f"\u2264 {bytes_text(size)}", *fitted[:1]]


def _label(ax: Axes, top: tuple[float, float], lines: Sequence[str]) -> None:
    """It hides the line of any cache behind it."""
    box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 1}
    style = {"ha": "center", "va": "bottom", "size": 9, "color": palette(ax).ink, "bbox": box}
    ax.annotate("\n".join(map(canvas.plain, lines)), top, (0, 3), textcoords="offset points", **style)  # type: ignore[arg-type,unused-ignore]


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
    top = int(log2(max([16, *sizes, *caches.values()])) * 1.15) + 2
    ax.set_yscale("log", base=2)
    ax.set_ylim(0.5, 2.0**top)
    powers = range(0, top + 1, 5 * (top // 40 + 1) if top > 12 else 2)
    ax.set_yticks([2.0**power for power in powers], [bytes_text(1 << power) for power in powers])
    ax.yaxis.set_minor_locator(NullLocator())
    ax.spines[["top", "right"]].set_visible(False)
    height = 0.0
    for name, size in sorted(caches.items(), key=lambda cache: cache[1]):
        ax.axhline(float(size), color=VERMILION, linestyle="dashed", linewidth=1)
        # The names of caches of nearly one size are moved apart.
        height = max(float(size), height * 2 ** (top / 15))
        text = canvas.plain(f"{name}, {bytes_text(size)}")
        ax.text(
            1.01, height, text, transform=ax.get_yaxis_transform(), va="center", size=9, color=palette(ax).ink
        )
