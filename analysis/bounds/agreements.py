"""What an op demands of the sizes of its operands, as a matmul does of those that it contracts."""

from __future__ import annotations

from collections.abc import Iterator

from polyregion.affine.tree import Node
from polyregion.affine.tree.sizes import Agreement, ArrayOp
from polyregion.affine.tree.structured import Structured

from ..model.model import Model
from ..presburger.conditions import FALSE, TRUE, Condition, all_of, any_of, at_least, equal, negation, truth
from ..presburger.terms import Term


def open_agreements(model: Model, op: Node) -> Iterator[tuple[Agreement, Condition, Term, Term]]:
    """Those that do not plainly hold, each with when it does, and with its two sizes."""
    if not isinstance(op, ArrayOp):
        return
    for agreement, (extent, size) in zip(op.agreements(), model.compared[op], strict=True):
        holds = at_least(size, extent) if agreement.is_limit else equal(extent, size)
        holds = any_of((holds, stretching(model, agreement)))
        if holds is not TRUE:
            yield agreement, holds, extent, size


def stretching(model: Model, agreement: Agreement) -> Condition:
    """Where a size of 1 stretches, so that the two need not agree."""
    return FALSE if agreement.stretches is None else truth(model.term(agreement.stretches))


def when_not_idle(model: Model, op: Node) -> Condition:
    """A structured op whose sizes agree and whose loops are empty does not count as running."""
    if not isinstance(op, Structured):
        return TRUE
    sizes = [(model.buffer(extent.array).shape or ())[extent.dimension] for extent in op.extents()]
    disagreements = [negation(holds) for _, holds, _, _ in open_agreements(model, op)]
    return any_of((all_of(at_least(size, 1) for size in sizes), *disagreements))
