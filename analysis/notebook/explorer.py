"""Sliders that move a region over its buffer."""

from __future__ import annotations

import io
from collections.abc import Mapping
from functools import cache
from typing import Any

import ipywidgets as widgets
import islpy as isl
from matplotlib.figure import Figure

from polyregion.affine import Function
from polyregion.affine.outline import summary
from polyregion.affine.text.source import printable

from ..bounds.checker import check_bounds
from ..bounds.checks import Check
from ..model import model_of
from ..presburger import sets
from .display import check_html
from .region_plot import draw
from .scenes import Scene, access_scene, leaves_allocation, with_witness, witness_values
from .values import USUAL_SIZE, complete, fix, given_values, inductions_of, labels_of, nearest

#: A browser's numbers are exact up to here.
_MAX_SLIDER = 2**53


def explore(function: Function, *, at: Mapping[str, int] | None = None, **values: int) -> Explorer:
    """A widget that draws the region of a chosen access, as exactly as `plot_region` does.

    It has sliders for `loop_depth`, the outer induction variables and the parameters, which start at the
    values of keywords or `at`, and a button that jumps to the witness.
    """
    if not isinstance(function, Function):
        raise TypeError(f"expected a function, such as module['name'], not {function!r}")
    if not function.all_accesses:
        raise ValueError(f"{function.label} has no load or store to explore")
    return Explorer(function, given_values(function, labels_of(function, function.loops), at, values))


class Explorer(widgets.VBox):  # type: ignore[misc]
    """Its controls are `access`, `loop_depth`, `in_allocation`, `sliders` by name, and `witness`."""

    def __init__(self, function: Function, values: Mapping[str, int]) -> None:
        self._function = function
        #: What the user has chosen, by isl name. It outlasts sliders that another access has no use for.
        self._values = dict(values)
        self._accesses = function.all_accesses
        self._checks = {check.node: check for check in check_bounds(function)}
        self._scene_of = cache(access_scene)
        self._is_updating = False
        self.access = self._access_menu()
        self.loop_depth = _slider("loop_depth")
        given = [loop.depth for loop, name in inductions_of(function).items() if name in values]
        self.loop_depth.value = max(given, default=1)
        self.in_allocation = widgets.Checkbox(
            description="on the allocation", indent=False, layout={"width": "auto"}
        )
        self.witness = widgets.Button(description="Go to the witness", layout={"width": "auto"})
        labels = labels_of(function, function.loops)
        self.sliders = {name: _slider(label) for name, label in labels.items()}
        self.picture = widgets.Image(format="png", layout={"width": "600px", "max_width": "100%"})
        self.verdict = widgets.HTML()
        self._rack = widgets.Box(layout={"flex_flow": "row wrap"})
        top = widgets.Box([self.access, self.witness, self.in_allocation], layout={"flex_flow": "row wrap"})
        super().__init__([top, self._rack, self.picture, self.verdict])
        for control in (self.access, self.loop_depth, self.in_allocation, *self.sliders.values()):
            control.observe(self._on_change, "value")
        self.witness.on_click(self._on_witness)
        self._update()

    def _access_menu(self) -> Any:
        """It starts at the first access that can fail."""
        options, failing = [], []
        for position, access in enumerate(self._accesses):
            options.append((printable(f"line {access.location.line}: {summary(access)}"), position))
            if self._checks[access.op].outcome.can_fail:
                failing.append(position)
        layout = {"width": "26em", "max_width": "95%"}
        return widgets.Dropdown(
            options=options, value=min(failing, default=0), description="access", layout=layout
        )

    @property
    def _check(self) -> Check:
        return self._checks[self._accesses[self.access.value].op]

    def _on_change(self, change: Any) -> None:
        if self._is_updating:
            return
        for name, slider in self.sliders.items():
            if slider is change.owner:
                self._values[name] = change.new
        self._update()

    def _on_witness(self, _: object) -> None:
        check = self._check
        if check.witness is None:
            return
        self._values |= witness_values(check)
        self._is_updating = True
        # A copy has several accesses, and the witness is of one of them.
        for position, access in enumerate(self._accesses):
            if access.op is check.node and access.memref is check.memref_value:
                self.access.value = position
                break
        self.in_allocation.value = leaves_allocation(check)
        self.loop_depth.value = self.loop_depth.max
        self._update()

    def _update(self) -> None:
        """Fit the controls to the access and to each other, and draw once."""
        self._is_updating = True
        try:
            access, check = self._accesses[self.access.value], self._check
            self.loop_depth.max = len(access.loops)
            is_view = model_of(self._function).buffer(access.memref).allocation.value is not access.memref
            self.in_allocation.layout.display = None if is_view else "none"
            self.witness.disabled = check.witness is None
            self.verdict.value = check_html(check)
            scene = self._scene_of(access, self.loop_depth.value, is_view and self.in_allocation.value)
            scene = with_witness(scene, check)
            self._draw(scene, self._fit_sliders(scene))
        finally:
            self._is_updating = False

    def _fit_sliders(self, scene: Scene) -> dict[str, int]:
        """Show the sliders that the scene has use for, and return their values."""
        parameters, symbols = scene.parameters, scene.frame.symbol_names
        given = {name: self._values[name] for name in parameters if name in self._values}
        values = complete(scene.context, given, parameters)
        for name, value in values.items():
            self._fit_parameter(scene, name, value)
        for name in symbols:
            values[name] = self._fit_induction(name, sets.only(fix(scene.context, values), [name]))
        self._rack.children = [self.loop_depth, *(self.sliders[name] for name in (*parameters, *symbols))]
        return values

    def _fit_parameter(self, scene: Scene, name: str, value: int) -> None:
        """Its slider reaches well past its value, and as far as the witness, within its type's range."""
        variable = scene.frame._model.variables[name]
        reach = max(4 * USUAL_SIZE, 2 * abs(value), abs(scene.witness.get(name, 0)))
        low = -USUAL_SIZE if value >= -USUAL_SIZE else -reach
        _set(self.sliders[name], int(max(variable.low, low)), value, int(min(variable.high, reach)), 1)

    def _fit_induction(self, name: str, possible: isl.Set) -> int:
        """Its slider covers the values that it takes, given those before it. Returns its value."""
        low: int | None = 0
        high: int | None = 0
        step = 1
        if not possible.is_empty():
            low, high = sets.extent(possible, name)
            step = sets.number(sets.as_points(possible, [name]).get_stride(0)) or 1
        value = nearest(possible, name, self._values.get(name, low or 0))
        reach = 4 * USUAL_SIZE * step
        if low is None:
            low = value - reach
        if high is None:
            high = value + reach
        _set(self.sliders[name], low, value, high, step)
        return value

    def _draw(self, scene: Scene, values: Mapping[str, int]) -> None:
        figure = Figure(figsize=(6.4, 2.4 if scene.frame.rank < 2 else 4.8), layout="compressed")
        draw(scene, values, ax=figure.add_subplot())
        stream = io.BytesIO()
        figure.savefig(stream, format="png", dpi=110)
        self.picture.value = stream.getvalue()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """Where widgets cannot run, as on GitHub, the present picture stands in."""
        return {**super()._repr_mimebundle_(**options), "image/png": bytes(self.picture.value)}

    def __repr__(self) -> str:
        return f"<explorer of {self._function.label}; run this cell in Jupyter to use it>"


def _slider(label: str) -> Any:
    style = {"description_width": "initial"} if len(label) > 11 else {}
    return widgets.IntSlider(description=printable(label), continuous_update=False, style=style)


def _set(slider: Any, low: int, value: int, high: int, step: int) -> None:
    with slider.hold_sync(), slider.hold_trait_notifications():
        slider.min = _clamped(min(low, value))
        slider.max = _clamped(max(high, value))
        slider.step = step
        slider.value = _clamped(value)


def _clamped(number: int) -> int:
    return max(min(number, _MAX_SLIDER), -_MAX_SLIDER)
