"""The explorer's sliders: each has a box to type in, and reaches as far as what is typed."""

from __future__ import annotations

from typing import Any

import ipywidgets as widgets
from traitlets import validate

from polyregion.affine.text.source import printable

#: A browser's numbers are exact up to here.
_MAX_NUMBER = 2**53


class Slider(widgets.IntSlider):  # type: ignore[misc]
    """A value past its end widens it. `row` shows it with its box, since a browser clamps a readout."""

    def __init__(self, label: str) -> None:
        super().__init__(continuous_update=False, readout=False, layout={"width": "auto", "flex": "1 1 auto"})
        self.relabel(label)
        self.box = widgets.IntText(layout={"width": "6em", "flex": "none"})
        self.row = widgets.HBox([self, self.box], layout={"width": "320px", "max_width": "100%"})
        self.observe(self._show, ["value", "step"])
        self.box.observe(self._take, "value")

    def relabel(self, label: str) -> None:
        self.description = printable(label)
        self.style.description_width = "initial" if len(label) > 11 else ""

    def fit(self, low: int, value: int, high: int, step: int) -> None:
        with self.hold_sync(), self.hold_trait_notifications():
            self.min = _clamped(min(low, value))
            self.max = _clamped(max(high, value))
            self.step = step
            self.value = _clamped(value)

    @validate("value")
    def _validate_value(self, proposal: Any) -> int:
        value = _clamped(proposal.value)
        self.min, self.max = min(self.min, value), max(self.max, value)
        return value

    def _show(self, _: object = None) -> None:
        self.box.value, self.box.step = self.value, self.step

    def _take(self, change: Any) -> None:
        self.value = change.new
        self._show()


def _clamped(number: int) -> int:
    return max(min(number, _MAX_NUMBER), -_MAX_NUMBER)
