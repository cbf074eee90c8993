"""Overflows as PNG images, for the HTML report."""

from __future__ import annotations

import io
import warnings

import matplotlib
from matplotlib import pyplot

from ..bounds.checks import Check
from ..presburger.sets import TooHard
from .entries import Entry
from .region_plot import draw
from .scenes import is_shown_by_cells

#: The page shows an image at half its size, so that it is sharp on dense screens.
_DOTS_PER_INCH = 192


def snapshot(check: Check) -> bytes | None:
    """None if there is nothing to draw, as where sizes disagree, or if the cells are too hard to find."""
    entry = Entry.of(check)
    if entry.drawn is None or not is_shown_by_cells(check):
        return None
    matplotlib.use("agg")
    earlier, image = set(pyplot.get_fignums()), io.BytesIO()
    try:
        # Warnings are of glyphs that the font lacks, and the page has the same names as text.
        with pyplot.style.context("default"), warnings.catch_warnings(action="ignore"):
            ax = draw(entry.scene(None, entry.leaves_allocation), {})
            pyplot.figure(ax.figure).savefig(image, format="png", dpi=_DOTS_PER_INCH, bbox_inches="tight")
    except (TooHard, ValueError, OverflowError):
        return None
    finally:
        for number in set(pyplot.get_fignums()) - earlier:
            pyplot.close(number)
    return image.getvalue()
