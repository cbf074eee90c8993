"""Colours that read on the figure's background, be that light or dark."""

from __future__ import annotations

from dataclasses import dataclass

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb, to_rgba
from matplotlib.typing import ColorType

from ..dependences.dependence import DependenceKind

# Okabe and Ito's colours for colour-blind readers. These read on any background.
SKY, ORANGE, GREEN, VERMILION, PURPLE = "#56B4E9", "#E69F00", "#009E73", "#D55E00", "#CC79A7"

DASHES = {
    DependenceKind.FLOW: "solid",
    DependenceKind.ANTI: "dashed",
    DependenceKind.OUTPUT: "dashdot",
    DependenceKind.INPUT: "dotted",
}


@dataclass(frozen=True)
class Palette:
    """The background, and the colours that depend on it."""

    paper: str
    ink: str
    red: str
    #: Nearer to the background than `red` is.
    faint_red: str
    blue: str
    #: How much more of a colour it takes to tell a tint from the background.
    boost: float = 0

    def tint(self, colour: str, strength: float) -> str:
        """A part of a colour, from 0 to 1, and the background for the rest."""
        strength += self.boost
        pairs = zip(to_rgb(colour), to_rgb(self.paper), strict=True)
        red, green, blue = (strength * own + (1 - strength) * paper for own, paper in pairs)
        return to_hex((red, green, blue))

    def grey(self, strength: float) -> str:
        return self.tint(self.ink, strength)

    def of_dependence(self, kind: DependenceKind) -> str:
        strong = {
            DependenceKind.FLOW: self.blue,
            DependenceKind.ANTI: VERMILION,
            DependenceKind.OUTPUT: GREEN,
        }
        return strong.get(kind) or self.grey(0.6)


def palette(ax: Axes) -> Palette:
    """For the figure of these axes. One that is transparent is taken to suit the style's text."""
    background = ax.figure.figure.get_facecolor()
    *_, opacity = to_rgba(background)
    if opacity < 0.5:
        background = "white" if _is_dark(rcParams["text.color"]) else "black"
    if _is_dark(background):
        return Palette(
            to_hex(background), ink="#EEEEEE", red="#FF4757", faint_red="#73241C", blue=SKY, boost=0.12
        )
    return Palette(to_hex(background), ink="#222222", red="#9E0B1F", faint_red="#F59A8F", blue="#0072B2")


def _is_dark(colour: ColorType) -> bool:
    red, green, blue = to_rgb(colour)
    return 0.3 * red + 0.59 * green + 0.11 * blue < 0.5
