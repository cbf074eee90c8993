"""A list of a function's ops with their verdicts, and sliders that move a region over its buffer."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from itertools import takewhile
from typing import Any

import ipywidgets as widgets
import islpy as isl
from matplotlib.figure import Figure

from polyregion.affine import Access, Function
from polyregion.affine.outline import summary
from polyregion.affine.targets import Target, as_function
from polyregion.affine.text.source import printable

from ..bounds.checker import check_bounds
from ..isl_limit import without_callers_limit
from ..keywords import integer
from ..model import model_of
from ..presburger import sets
from .annotated import entry_html, summary_html
from .entries import Entry, by_access, review, worst
from .region_plot import draw
from .scenes import Scene
from .sliders import Slider
from .values import USUAL_SIZE, fix, given_values, inductions_of, labels_of, near, nearest


def explore(
    function: Target, loop_depth: int | None = None, *, at: Mapping[str, int] | None = None, **values: int
) -> Explorer:
    """A widget that lists each access, view and call with its verdict, and draws it as `plot_region` does.

    It opens on the worst finding. It has sliders for `loop_depth`, the outer induction variables and the
    parameters, which start at the values of keywords or `at`, and a button that jumps to the witness.
    """
    return Explorer(as_function(function), loop_depth, at, values)


class Explorer(widgets.VBox):  # type: ignore[misc]
    """Its controls are `access`, `loop_depth`, `in_allocation`, `sliders` by name, and `witness`."""

    def __init__(
        self, function: Function, depth: int | None, at: Mapping[str, int] | None, values: Mapping[str, int]
    ) -> None:
        checks = check_bounds(function)
        found = review(function, checks)
        self._function = function
        self._entries = by_access(function, found.entries)
        if not self._entries:
            raise ValueError(f"{function.label} has no load or store to explore, and no view or call")
        first = worst(self._entries)
        # A call that fails is drawn in its callee.
        pictured = [function, first.drawn.function] if first.drawn else [function]
        labels = {name: text for each in pictured for name, text in labels_of(each, each.loops).items()}
        #: What the user has chosen, by isl name. It outlasts sliders that another op has no use for.
        self._chosen = given_values(pictured[-1], labels, at, values)
        #: The values in the picture. They stay as they are while one slider moves.
        self._shown: dict[str, int] = {}
        self._depth = self._first_depth(pictured[-1], depth)
        self._scene_of = cache(Entry.scene)
        self._is_updating = False

        self.access = self._menu(first)
        self.loop_depth = widgets.IntSlider(description="loop_depth", continuous_update=False)
        self.in_allocation = widgets.Checkbox(
            first.leaves_allocation, description="on the allocation", indent=False, layout={"width": "auto"}
        )
        self.witness = widgets.Button(description="Go to the witness", layout={"width": "auto"})
        self.sliders: dict[str, Slider] = {}
        for name, label in labels.items():
            self._slider(name, label)
        self.picture = widgets.Image(format="png", layout={"width": "600px", "max_width": "100%"})
        self.verdict = widgets.HTML()
        self.summary = widgets.HTML(_shrinking(summary_html(found, checks.unchecked)))
        self._rack = widgets.Box(layout={"flex_flow": "row wrap"})
        top = widgets.Box([self.access, self.witness, self.in_allocation], layout={"flex_flow": "row wrap"})
        super().__init__([top, self._rack, self.picture, self.verdict, self.summary])
        for control in (self.access, self.loop_depth, self.in_allocation):
            control.observe(self._on_control, "value")
        self.witness.on_click(self._on_witness)
        self._update()

    def _first_depth(self, function: Function, given: int | None) -> int:
        """By default, deep enough for each induction variable that has a value."""
        if given is None:
            depths = (loop.depth for loop, name in inductions_of(function).items() if name in self._chosen)
            return max(depths, default=1)
        depth = integer("loop_depth", given)
        deepest = max((loop.depth for each in (self._function, function) for loop in each.loops), default=0)
        if not 0 <= depth <= deepest:
            raise ValueError(f"loop_depth is {depth}, but the loops here are {deepest} deep")
        return depth

    def _menu(self, first: Entry) -> Any:
        """In source order. The value of an access is its position in `function.all_accesses`."""
        options = []
        for position, entry in sorted(enumerate(self._entries), key=lambda pair: pair[1].node.start):
            text = f"{', '.join(entry.labels)} | line {entry.node.location.line}: {summary(entry.node)}"
            options.append((printable(text), position))
        layout = {"width": "34em", "max_width": "95%"}
        return widgets.Dropdown(
            options=options, value=self._entries.index(first), description="op", layout=layout
        )

    def _slider(self, name: str, label: str) -> Slider:
        if name not in self.sliders:
            self.sliders[name] = Slider(label)
            self.sliders[name].observe(partial(self._on_slider, name), "value")
        self.sliders[name].relabel(label)
        return self.sliders[name]

    @property
    def _entry(self) -> Entry:
        return self._entries[int(self.access.value)]

    @property
    def _scene(self) -> Scene | None:
        drawn = self._entry.drawn
        if drawn is None:
            return None
        depth = min(self._depth, len(drawn.loops))
        return self._scene_of(
            self._entry, depth, _is_through_a_view(self._entry) and self.in_allocation.value
        )

    @contextmanager
    def _updating(self) -> Iterator[None]:
        """Changes that the explorer makes to its own controls are not the user's."""
        self._is_updating = True
        try:
            yield
        finally:
            self._is_updating = False

    @without_callers_limit
    def _on_control(self, change: Any) -> None:
        if self._is_updating:
            return
        if change.owner is self.loop_depth:
            self._depth = change.new
        if change.owner is self.access:
            self._shown = {}
            with self._updating():
                self.in_allocation.value |= self._entry.leaves_allocation
        self._update()

    @without_callers_limit
    def _on_slider(self, name: str, change: Any) -> None:
        if self._is_updating:
            return
        self._chosen[name] = change.new
        scene = self._scene
        if scene and name in scene.frame.symbol_names:
            self._chosen |= _making_room(scene, self._shown, name, change.new)
        self._update()

    @without_callers_limit
    def _on_witness(self, _: object) -> None:
        if self.witness.disabled:
            return
        with self._updating():
            # A copy has several accesses, and the witness is of one of them.
            if check := self._entry.check:
                own = [entry for entry in self._entries if entry.check is check]
                self.access.value = self._entries.index(worst(own))
            self.in_allocation.value = self._entry.leaves_allocation
        self._chosen, self._shown, self._depth = {}, {}, self.loop_depth.max
        self._update()

    def _update(self) -> None:
        """Fit the controls to the op and to each other, and draw once."""
        entry, scene = self._entry, self._scene
        with self._updating():
            self.verdict.value = _shrinking(entry_html(entry))
            self.witness.disabled = scene is None or not entry.has_witness
            _show(self.in_allocation, _is_through_a_view(entry))
            _show(self._rack, scene is not None)
            _show(self.picture, scene is not None)
            if scene and entry.drawn:
                self.loop_depth.max = len(entry.drawn.loops)
                self.loop_depth.value = len(scene.frame.symbols)
                self._shown = self._fit_sliders(scene)
                self._draw(scene, self._shown)

    def _fit_sliders(self, scene: Scene) -> dict[str, int]:
        """Show the sliders that the scene has use for, and return their values."""
        parameters, symbols = scene.parameters, scene.frame.symbol_names
        sliders = {name: self._slider(name, scene.labels[name]) for name in (*parameters, *symbols)}
        wanted = {name: value for name, value in (self._shown | self._chosen).items() if name in sliders}
        completed = scene.values(wanted)
        values = {name: _fit_parameter(sliders[name], scene, name, completed[name]) for name in parameters}
        for name in symbols:
            value = wanted[name] if name in wanted else scene.values(values)[name]
            values[name] = _fit_induction(sliders[name], _possible(scene, values, name), name, value)
        self._rack.children = [self.loop_depth, *(slider.row for slider in sliders.values())]
        return values

    def _draw(self, scene: Scene, values: Mapping[str, int]) -> None:
        figure = Figure(figsize=(6.4, 2.4 if scene.frame.rank < 2 else 4.8), layout="compressed")
        draw(scene, values, ax=figure.add_subplot())
        stream = io.BytesIO()
        figure.savefig(stream, format="png", dpi=110)
        self.picture.value = stream.getvalue()

    @without_callers_limit
    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """Where widgets cannot run, as on GitHub, the present picture stands in, or else the verdict."""
        still = {"image/png": bytes(self.picture.value)} if self._scene else {"text/html": self.verdict.value}
        return {**super()._repr_mimebundle_(**options), **still}

    def __repr__(self) -> str:
        return f"<explorer of {self._function.label}; run this cell in Jupyter to use it>"


def _shrinking(html: str) -> str:
    """Otherwise a widget is as wide as its longest line of source, and so no other line has to wrap."""
    return f'<div style="display:grid;grid-template-columns:minmax(0,1fr)">{html}</div>'


def _show(widget: Any, is_shown: bool) -> None:
    widget.layout.display = None if is_shown else "none"


def _is_through_a_view(entry: Entry) -> bool:
    access = entry.drawn
    if not isinstance(access, Access):
        return False
    return model_of(access.function).buffer(access.memref).allocation.value is not access.memref


def _possible(scene: Scene, outer: Mapping[str, int], name: str) -> isl.Set:
    """The values that an induction variable takes, given the parameters and the variables before it."""
    return sets.only(fix(scene.context, outer), [name])


def _making_room(scene: Scene, shown: Mapping[str, int], name: str, value: int) -> dict[str, int]:
    """The least changes to the values before an induction variable that let it reach `value`."""
    outer = {other: shown[other] for other in takewhile(name.__ne__, shown)}
    moved = near(scene.context, {name: value}, outer)
    return {other: moved[other] for other in outer if moved[other] != outer[other]}


def _fit_parameter(slider: Slider, scene: Scene, name: str, wanted: int) -> int:
    """It reaches well past the value and to the witness, within its type's range. Returns the value."""
    variable = scene.frame._model.variables[name]
    value = int(min(max(wanted, variable.low), variable.high))
    reach = max(4 * USUAL_SIZE, 2 * abs(value), abs(scene.witness.get(name, 0)))
    low = -USUAL_SIZE if value >= -USUAL_SIZE else -reach
    slider.fit(int(max(variable.low, low)), value, int(min(variable.high, reach)), 1)
    return value


def _fit_induction(slider: Slider, possible: isl.Set, name: str, wanted: int) -> int:
    """It covers the possible values. Returns the nearest of them."""
    low: int | None = 0
    high: int | None = 0
    step = 1
    if not possible.is_empty():
        low, high = sets.extent(possible, name)
        step = sets.number(sets.as_points(possible, [name]).get_stride(0)) or 1
    value = nearest(possible, name, wanted)
    reach = 4 * USUAL_SIZE * step
    if low is None:
        low = value - reach
    if high is None:
        high = value + reach
    slider.fit(low, value, high, step)
    return value
