"""What all plots share: axes, plain text, titles, ticks and legends."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from polyregion.affine.text.source import printable

from .colours import palette

_LINE_INCHES = 0.17


def new_axes(width: float, height: float) -> Axes:
    from matplotlib import pyplot  # Those who bring their own axes need no backend.

    ax = pyplot.figure(figsize=(width, height), layout="compressed").add_subplot()
    # Ticks are made when a notebook shows the figure, which may be after a style's context has ended.
    ax.tick_params(which="both", colors=palette(ax).ink)
    return ax


def given_axes(ax: object) -> Axes | None:
    """What the user passed as `ax`."""
    if not (ax is None or isinstance(ax, Axes)):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return ax


def plain(text: object) -> str:
    """Users' text, of which matplotlib will typeset nothing."""
    return printable(str(text)).replace("$", r"\$")


def room(ax: Axes) -> tuple[float, float]:
    """The width and height, in inches, that the figure sets aside for these axes."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return box.width / ax.figure.dpi, box.height / ax.figure.dpi


def entitle(ax: Axes, title: str, notes: Iterable[str] = ()) -> None:
    """A title, and below it whatever notes are not empty, wrapped to the width of the axes."""
    width = max(int(room(ax)[0] * 14), 24)
    paragraphs = (title, "; ".join(filter(None, notes)))
    # A name stays on one line with its value.
    kept = (plain(text).replace(" = ", "\0=\0") for text in paragraphs)
    lines = [line.replace("\0", " ") for text in kept for line in textwrap.wrap(text, width)]
    ax.set_title("\n".join(lines), fontsize=10, color=palette(ax).ink)


def legend_below(ax: Axes, handles: Sequence[Artist], lines_between: int = 2) -> None:
    """A legend under the axes, clear of `lines_between` lines of ticks and labels."""
    if not handles:
        return
    widths = [0.5 + 0.062 * len(str(handle.get_label())) for handle in handles]
    fitting = (k for k in range(2, len(handles) + 1) if _legend_width(widths, k) <= 1.15 * room(ax)[0])
    rows = -(-len(handles) // max(fitting, default=1))
    drop = ScaledTranslation(0, -0.08 - _LINE_INCHES * lines_between, ax.figure.dpi_scale_trans)
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + drop,
        ncols=-(-len(handles) // rows),
        frameon=False,
        fontsize=9,
        labelcolor=palette(ax).ink,
        columnspacing=1.4,
        markerscale=0.6,
    )


def _legend_width(widths: Sequence[float], columns: int) -> float:
    """Entries fill one column after another, and each column is as wide as its widest."""
    return sum(max(column) for column in np.array_split(widths, columns))


def say(ax: Axes, message: str) -> None:
    """A message in the middle of axes that have nothing else to show."""
    colours = palette(ax)
    box = {"facecolor": colours.paper, "edgecolor": "none", "pad": 2}
    ax.text(
        0.5,
        0.5,
        plain(message),
        transform=ax.transAxes,
        ha="center",
        va="center",
        color=colours.ink,
        bbox=box,
        zorder=9,
    )
