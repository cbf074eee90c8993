"""Views that reach an op through a select, a branch or a loop.

The model takes such a memref to hold its shape. That is true only if the views that it may be are safe.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence

from polyregion.affine.passes.lowering import lower
from polyregion.affine.tree import Node, Value, View
from polyregion.affine.tree.flow import incoming

from ..model.model import Model
from ..model.wording import describe
from .checks import Check
from .outcomes import SAFE, Verdict, unknown


def doubt_handed_views(model: Model, checks: Sequence[Check]) -> None:
    """Make `unknown` what would otherwise rest on a view that may leave its base."""
    unproved = [check for check in checks if check.outcome is not SAFE and check.verdict is not Verdict.SAFE]
    views = [check.node for check in unproved if isinstance(check.node, View)]
    if not views:
        return
    lowering = lower(model.function)
    faulty = set(map(lowering.lowered, views))
    phis = incoming(lowering.function)
    for check in checks:
        if check.verdict in (Verdict.SAFE, Verdict.CONDITIONAL):
            buffers = (model.buffers[value] for value in check.node.operands if value in model.buffers)
            origins = (lowering.lowered(buffer.allocation.value) for buffer in buffers)
            handed = [value for value in origins if value in phis]
            if view := _faulty_source(handed, phis, faulty):
                check.outcome = unknown(f"{handed[0]} may come from {describe(view)}, which is not safe")


def _faulty_source(
    values: Iterable[Value], phis: Mapping[Value, Sequence[Value]], faulty: Container[Node]
) -> View | None:
    pending, seen = list(values), set[Value]()
    while pending:
        value = pending.pop()
        if value in seen:
            continue
        seen.add(value)
        if not isinstance(value.owner, View):
            pending += phis.get(value, ())
        elif value.owner in faulty:
            return value.owner
        else:
            pending.append(value.owner.base)
    return None
