"""What a program does: the regions that it touches, whether it stays in bounds, and its dependences."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from .bounds import check_bounds
from .bounds.checks import Check, Verdict, Witness
from .dependences.dependence import Dependence
from .dependences.kinds import LoopKind, loop_kind
from .dependences.scheduling import respects_dependences
from .dependences.transformations import (
    Legality,
    can_distribute,
    can_fuse,
    can_interchange,
    can_reverse,
    can_tile,
)
from .model.assumptions import AssumptionError
from .regions.counting import CountError
from .regions.footprint import footprint
from .regions.region import MemRefRegion

if TYPE_CHECKING:
    from .dependences.graph import condense, dependence_graph

__all__ = [
    "AssumptionError",
    "Check",
    "CountError",
    "Dependence",
    "Legality",
    "LoopKind",
    "MemRefRegion",
    "Verdict",
    "Witness",
    "can_distribute",
    "can_fuse",
    "can_interchange",
    "can_reverse",
    "can_tile",
    "check_bounds",
    "condense",
    "dependence_graph",
    "footprint",
    "loop_kind",
    "respects_dependences",
]


def __getattr__(name: str) -> object:
    """networkx is slow to import, and the lint does without it."""
    if name in ("condense", "dependence_graph"):
        return getattr(import_module(".dependences.graph", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
