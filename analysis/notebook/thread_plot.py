"""Which thread touches which element between two barriers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from polyregion.affine.runtime.races import Touch
from polyregion.affine.runtime.teams import Member
from polyregion.affine.targets import Target

from ..threads.hazards import Hazard
from . import canvas
from .colours import GREEN, ORANGE, SKY, palette
from .intervals import Interval, find_interval

_USES = {(False,): ("read", SKY), (True,): ("written", ORANGE), (False, True): ("read and written", GREEN)}
#: A cell is drawn no smaller than this part of its axis.
_LEAST_CELL = 1 / 160
_HEADROOM = 1 / 25


def plot_threads(
    target: Hazard | Target,
    memref: str | None = None,
    *,
    barriers: int | None = None,
    block: int | Sequence[int] | None = None,
    at: Mapping[str, int] | None = None,
    ax: Axes | None = None,
    **values: int,
) -> Axes:
    """Draw which thread touches which element of one memref, from one barrier to the next.

    Of a race, it draws the place and the two threads of the witness. Of a kernel or a function that launches
    one, it draws the first race, or else the first block's use of workgroup memory. `memref` chooses by name,
    and `barriers` by how many the block has passed. `block` is the shape of a block.

    The kernel is run on zeros, so a subscript or a guard that rests on data is drawn as it is for those.
    """
    ax = canvas.given_axes(ax)
    interval = find_interval(target, memref, barriers, block, at, values)
    ax = ax or canvas.new_axes(6.4, 5)
    rows = {thread: row for row, thread in enumerate(interval.threads)}
    columns = [_element(touch) for touch in interval.touches]
    left, right = min(columns) - 0.5, max(columns) + 0.5
    ax.set(xlim=(left, right), ylim=(len(rows) - 0.5, -0.5))
    size = max(1, (right - left) * _LEAST_CELL), max(1, len(rows) * _LEAST_CELL)
    handles = [*_cells(ax, interval, rows, size), *_races(ax, interval, rows, size[0])]
    _label(ax, interval)
    canvas.entitle(ax, interval.title, interval.notes)
    canvas.legend_below(ax, handles)
    return ax


def _element(touch: Touch) -> int:
    return touch.event.address // touch.event.size


def _box(x: float, y: float, width: float, height: float) -> list[tuple[float, float]]:
    return [(x + dx * width / 2, y + dy * height / 2) for dx, dy in ((-1, -1), (1, -1), (1, 1), (-1, 1))]


def _cells(
    ax: Axes, interval: Interval, rows: Mapping[Member, int], size: tuple[float, float]
) -> list[Artist]:
    uses: dict[tuple[int, int], set[bool]] = {}
    for touch in interval.touches:
        uses.setdefault((_element(touch), rows[touch.thread]), set()).add(touch.event.is_write)
    handles: list[Artist] = []
    gap = 0.6 if len(rows) <= 64 else 0
    for use, (label, colour) in _USES.items():
        if boxes := [_box(*cell, *size) for cell, found in uses.items() if found == set(use)]:
            cells = PolyCollection(boxes, fc=colour, ec=palette(ax).paper, lw=gap, label=label, zorder=2)
            ax.add_collection(cells)
            handles.append(Patch(fc=colour, label=label))
    return handles


def _races(ax: Axes, interval: Interval, rows: Mapping[Member, int], width: float) -> list[Artist]:
    """A shaded column for each element on which threads race, and rings around the two of a witness."""
    colours = palette(ax)
    handles: list[Artist] = []
    if racing := sorted({_element(touch) for touch in interval.racing}):
        shade = colours.tint(colours.faint_red, 0.35)
        # They stand out above the first row, as the cells may cover all the rest.
        top, bottom = -0.5 - len(rows) * _HEADROOM, len(rows) - 0.5
        ax.set_ylim(bottom, top)
        boxes = [_box(element, (top + bottom) / 2, width, bottom - top) for element in racing]
        ax.add_collection(PolyCollection(boxes, fc=shade, lw=0, label="races", zorder=1))
        handles.append(Patch(fc=shade, label="threads race here"))
    if pair := interval.witness:
        points = [_element(touch) for touch in pair], [rows[touch.thread] for touch in pair]
        line = Line2D(*points, c=colours.red, marker="o", mfc="none", ms=13, mew=2, label="the witness")
        line.set(zorder=4, clip_on=False)
        handles.append(ax.add_line(line))
    return handles


def _label(ax: Axes, interval: Interval) -> None:
    def thread_at(row: float, _: object) -> str:
        return interval.labels[int(row)] if 0 <= row < len(interval.labels) else ""

    event, ink = interval.touches[0].event, palette(ax).ink
    order = ", in the order of memory" if len(event.index) > 1 else ""
    ax.set_xlabel(canvas.plain(f"element of {interval.memref}{order}"), color=ink)
    ax.set_ylabel(interval.unit, color=ink)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(9, integer=True, steps=[1, 2, 4, 8, 10], min_n_ticks=1))
    ax.yaxis.set_major_formatter(FuncFormatter(thread_at))
