"""What a program does: the regions that it touches, whether it stays in bounds, and its dependences."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from . import displayed, isl_limit

if TYPE_CHECKING:
    from .bounds.checker import check_bounds
    from .bounds.checks import Check
    from .bounds.outcomes import Verdict, Witness
    from .bounds.preconditions import Precondition, precondition
    from .comparison.difference import Difference
    from .comparison.versions import compare
    from .dependences.dependence import Dependence
    from .dependences.graph import condense, dependence_graph
    from .dependences.kinds import LoopKind, loop_kind
    from .lint.testing import UncheckedWarning, assert_in_bounds
    from .model.assumptions.syntax import AssumptionError
    from .model.unchecked import Unchecked
    from .presburger.counting import CountError
    from .regions.footprint import footprint
    from .regions.region import MemRefRegion
    from .threads.hazards import Hazard, find_hazards
    from .transforms.basic import (
        can_distribute,
        can_fuse,
        can_interchange,
        can_reverse,
        can_tile,
        distribute,
        fuse,
        interchange,
        reverse,
        tile,
    )
    from .transforms.legality import IllegalTransformation, Legality
    from .transforms.promotion import promote
    from .transforms.rescheduling import reschedule
    from .transforms.schedules import respects_dependences
    from .transforms.tile_sizes import choose_tile_sizes

__all__ = [
    "AssumptionError",
    "Check",
    "CountError",
    "Dependence",
    "Difference",
    "Hazard",
    "IllegalTransformation",
    "Legality",
    "LoopKind",
    "MemRefRegion",
    "Precondition",
    "Unchecked",
    "UncheckedWarning",
    "Verdict",
    "Witness",
    "assert_in_bounds",
    "can_distribute",
    "can_fuse",
    "can_interchange",
    "can_reverse",
    "can_tile",
    "check_bounds",
    "choose_tile_sizes",
    "compare",
    "condense",
    "dependence_graph",
    "distribute",
    "find_hazards",
    "footprint",
    "fuse",
    "interchange",
    "loop_kind",
    "precondition",
    "promote",
    "reschedule",
    "respects_dependences",
    "reverse",
    "tile",
]

_HOMES = {
    ".bounds.checker": "check_bounds",
    ".bounds.checks": "Check",
    ".bounds.outcomes": "Verdict Witness",
    ".bounds.preconditions": "Precondition precondition",
    ".comparison.difference": "Difference",
    ".comparison.versions": "compare",
    ".dependences.dependence": "Dependence",
    ".dependences.graph": "condense dependence_graph",
    ".dependences.kinds": "LoopKind loop_kind",
    ".transforms.rescheduling": "reschedule",
    ".transforms.promotion": "promote",
    ".transforms.tile_sizes": "choose_tile_sizes",
    ".transforms.schedules": "respects_dependences",
    ".transforms.legality": "IllegalTransformation Legality",
    ".transforms.basic": "can_distribute can_fuse can_interchange can_reverse can_tile "
    "distribute fuse interchange reverse tile",
    ".lint.testing": "UncheckedWarning assert_in_bounds",
    ".model.assumptions.syntax": "AssumptionError",
    ".model.unchecked": "Unchecked",
    ".presburger.counting": "CountError",
    ".threads.hazards": "Hazard find_hazards",
    ".regions.footprint": "footprint",
    ".regions.region": "MemRefRegion",
}


@isl_limit.without_callers_limit
def __getattr__(name: str) -> object:
    """Each name is imported on first use, so that a command loads no more than it needs."""
    for home, names in _HOMES.items():
        if name in names.split():
            return isl_limit.exported(getattr(import_module(home, __name__), name), __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


@isl_limit.without_callers_limit
def _to_html(result: object) -> str | None:
    html: str | None = import_module(".notebook.display", __name__).to_html(result)
    return html


displayed.to_html = _to_html


def __dir__() -> list[str]:
    return list(__all__)
