"""Loads that repeat an earlier one, as the second `idx[i]` in `if idx[i] < n: x[idx[i]]` does."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

from polyregion.affine.tree import Access, If, Node
from polyregion.affine.tree.rewriting import block_of
from polyregion.affine.tree.semantics import Barrier, Effects, semantics

from ...presburger.terms import Term

#: How many ops may stand between the two.
_MAX_DISTANCE = 64


class Reloads:
    """It is told of a function's loads of one integer, in the order of the walk."""

    def __init__(self) -> None:
        self._latest: dict[Hashable, Access] = {}

    def repeated_by(self, load: Access, subscripts: Sequence[Term]) -> Access | None:
        """A load of the same element that has run in this iteration, with no write of anything since."""
        key = load.memref, load.results[0].type, load.wraps, *subscripts
        earlier = self._latest.get(key)
        if earlier and _is_undisturbed(earlier, load):
            return earlier
        self._latest[key] = load
        return None


def _is_undisturbed(earlier: Access, load: Access) -> bool:
    for op in islice(_run_before(load), _MAX_DISTANCE):
        if op is earlier:
            return True
        if not all(map(only_reads, (op, *op.walk()))):
            return False
    return False


def _run_before(op: Node) -> Iterator[Node]:
    """The ops that have surely run before it, latest first, as far back as the start of a loop's body."""
    while op.parent:
        ops = block_of(op).ops
        yield from reversed(ops[: ops.index(op)])
        if not isinstance(op.parent, If):
            return
        op = op.parent


def only_reads(op: Node) -> bool:
    """An atomic or a barrier does not, since it lets the writes of other threads show."""
    if isinstance(op, Access):
        return not (op.is_write or op.atomic or op.unmodelled)
    declared = semantics(op)
    return declared.effects in (Effects.NONE, Effects.READS) and declared.barrier is Barrier.NEVER
