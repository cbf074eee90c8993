"""Sliders that move a region over its buffer."""

from __future__ import annotations

import io
from collections.abc import Mapping
from functools import cache
from typing import Any

import ipywidgets as widgets
from matplotlib.figure import Figure

from polyregion.affine import Function
from polyregion.affine.outline import summary
from polyregion.affine.text.source import printable

from ..bounds.checker import check_bounds
from ..bounds.checks import Check
from ..model import model_of
from ..presburger import sets
from .display import checks_html
from .region_plot import draw
from .scenes import Scene, access_scene, witness_cell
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
    if not function.accesses:
        raise ValueError(f"{function.label} has no load or store to explore")
    return Explorer(function, given_values(labels_of(function, function.loops), at, values))


class Explorer(widgets.VBox):  # type: ignore[misc]
    """Its controls are `access`, `loop_depth`, `in_allocation`, `sliders` by name, and `witness`."""

    def __init__(self, function: Function, values: Mapping[str, int]) -> None:
        self._function, self._values, self._accesses = function, dict(values), function.accesses
        self._checks = {check.node: check for check in check_bounds(function)}
        self._scene_of = cache(access_scene)
        self._is_updating = False
        failing = [k for k, access in enumerate(self._accesses) if self._checks[access.op].witness]
        options = [
            (printable(f"line {a.location.line}: {summary(a)}"), k) for k, a in enumerate(self._accesses)
        ]
        wide = {"width": "26em", "max_width": "95%"}
        self.access = widgets.Dropdown(
            options=options, value=min(failing, default=0), description="access", layout=wide
        )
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

    @property
    def _check(self) -> Check:
        return self._checks[self._accesses[self.access.value].op]

    def _on_change(self, change: Any) -> None:
        if not self._is_updating:
            self._values |= {
                name: change.new for name, slider in self.sliders.items() if slider is change.owner
            }
            self._update()

    def _on_witness(self, _: object) -> None:
        check = self._check
        if not (check.witness and check.outcome.detail):
            return
        self._values |= check.witness.parameters | check.witness.iteration
        self._is_updating = True
        own = (
            k for k, a in enumerate(self._accesses) if a.op is check.node and a.memref is check.memref_value
        )
        self.access.value = next(own, self.access.value)
        self.in_allocation.value = check.outcome.detail.kind == "allocation"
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
            self.verdict.value = checks_html([check], has_context=False)
            scene = self._scene_of(access, self.loop_depth.value, is_view and self.in_allocation.value)
            if check.witness:
                scene.witness = check.witness.parameters | check.witness.iteration
                scene.witness_cell = witness_cell(check, scene)
            self._draw(scene, self._fit_sliders(scene))
        finally:
            self._is_updating = False

    def _fit_sliders(self, scene: Scene) -> dict[str, int]:
        """Each induction variable's slider covers the values that it takes, given those before it."""
        given = {name: self._values[name] for name in scene.parameters if name in self._values}
        values = complete(scene.context, given, scene.parameters)
        for name, value in values.items():
            reach = max(4 * USUAL_SIZE, 2 * abs(value), abs(scene.witness.get(name, 0)))
            variable = scene.frame._model.variables[name]
            low = max(variable.low, -USUAL_SIZE if value >= -USUAL_SIZE else -reach)
            _set(self.sliders[name], int(low), value, int(min(variable.high, reach)), 1)
        for name in scene.frame.symbol_names:
            context = sets.only(fix(scene.context, values), [name])
            low, high = (0, 0) if context.is_empty() else sets.extent(context, name)
            value = values[name] = nearest(context, name, self._values.get(name, low or 0))
            step = (
                1 if context.is_empty() else sets.number(sets.as_points(context, [name]).get_stride(0)) or 1
            )
            reach = 4 * USUAL_SIZE * step
            low, high = value - reach if low is None else low, value + reach if high is None else high
            _set(self.sliders[name], low, value, high, step)
        names = *scene.parameters, *scene.frame.symbol_names
        self._rack.children = [self.loop_depth, *(self.sliders[name] for name in names)]
        return values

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
    low, value, high = (
        max(min(number, _MAX_SLIDER), -_MAX_SLIDER) for number in (min(low, value), value, max(high, value))
    )
    with slider.hold_sync(), slider.hold_trait_notifications():
        slider.min, slider.max, slider.step, slider.value = low, high, step, value
