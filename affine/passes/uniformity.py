"""Which values are the same for all threads of a team, as a GPU compiler's uniformity analysis finds.

Two threads are compared in the same round of each loop. A load is uniform if its address is: a write that
made two threads read different values there would race with one of them, and is reported as that.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..tree import Access, Alloc, Exit, Forward, GetGlobal, LoopOp, Node, Value
from ..tree.flow import carried_by, find_incoming
from ..tree.grids import asks_for_an_id, is_workgroup_memory
from ..tree.rewriting import defined_by
from ..tree.semantics import Barrier, Control, RegionFlow, Results, is_pure, semantics
from ..tree.teams import is_blocks, is_parallel

_KNOWN_FLOWS = (
    RegionFlow.RUNS_ONCE,
    RegionFlow.ONE_OF,
    RegionFlow.COUNTED,
    RegionFlow.WHILE,
    RegionFlow.UNTIL_EXIT,
)


class Uniformity:
    """Of the values in `team`, and of the ops with regions in it, those that may depend on the thread."""

    def __init__(self, team: LoopOp) -> None:
        self._team = team
        self._incoming = find_incoming(team)
        #: From a value or an op to those that vary if it does.
        self._dependents: dict[Value | Node, list[Value | Node]] = {}
        self._inside: set[Value | Node] = set(defined_by(team))
        self._varying: set[Value | Node] = set(self._inside)
        for op in team.walk():
            self._inside.update(defined_by(op))
            self._connect(op)
        pending = list(self._varying)
        for item in pending:
            fresh = [other for other in self._dependents.get(item, ()) if other not in self._varying]
            self._varying.update(fresh)
            pending += fresh

    def is_uniform(self, value: Value) -> bool:
        """False for a value that a later pass has made."""
        if value in self._inside:
            return value not in self._varying
        owner = value.owner
        return (
            owner is not None
            and self._team not in owner.ancestors()
            and owner.function is self._team.function
        )

    def runs_alike(self, op: Node) -> bool:
        """Whether all threads that come to an op run the same regions of it, equally often."""
        return op not in self._varying

    def _depend(self, items: Iterable[Value | Node], *sources: Value | Node) -> None:
        items = list(items)
        for source in sources:
            self._dependents.setdefault(source, []).extend(items)

    def _connect(self, op: Node) -> None:
        declared = semantics(op)
        if isinstance(op, Exit):
            self._connect_exit(op)
        elif declared.control is Control.CONDITION and op.parent:
            self._depend([op.parent], *op.operands[:1])
        elif declared.results is Results.FORWARDED:
            self._connect_forwarding(op)
        elif self._is_function_of_operands(op):
            self._depend(op.results, *op.operands)
        elif not (declared.barrier is Barrier.ALWAYS and op.declared is None and not is_blocks(self._team)):
            self._varying.update((op, *defined_by(op)))
        if op.successors and op.parent:
            self._varying.add(op.parent)

    def _is_function_of_operands(self, op: Node) -> bool:
        is_per_block = is_blocks(self._team) and any(map(is_workgroup_memory, (*op.operands, *op.results)))
        if is_per_block or op.regions or op.declared is not None:
            return False
        if isinstance(op, Access):
            return op.is_certain and not op.is_write
        if isinstance(op, Alloc):
            return is_workgroup_memory(op.results[0])
        if semantics(op).is_deterministic:
            return bool(op.operands)  # Without any, it stands for something that is not known.
        return isinstance(op, GetGlobal) or (is_pure(op) and not asks_for_an_id(op))

    def _connect_forwarding(self, op: Node) -> None:
        flow, values = semantics(op).regions, list(defined_by(op))
        if is_parallel(op) or (op.regions and flow not in _KNOWN_FLOWS):
            self._varying.update((op, *values))
            return
        if isinstance(op, LoopOp):
            for loop in op.dimensions:
                values.remove(loop.iv)
                steps = [loop.step] if isinstance(loop.step, Value) else []
                self._depend([loop.iv], *loop.lower.operands, *steps)
                self._depend([op], loop.iv, *loop.upper.operands)
        elif flow is RegionFlow.ONE_OF:
            self._depend([op], *op.operands)
        elif not (op.regions or isinstance(op, Forward)):
            self._depend(values, *op.operands)
        self._depend(op.results, op)
        for value in values:
            if value in self._incoming:
                self._depend([value], *self._incoming[value])
            else:
                self._varying.add(value)
        if any(len(region.blocks) > 1 for region in op.regions):
            self._depend(values, op)

    def _connect_exit(self, op: Exit) -> None:
        """Threads that take different ways to the end of a loop may carry different values on."""
        target = op.target
        if target is None or is_parallel(target):
            return  # The thread ends, and the others stay together.
        for around in op.ancestors():
            if around is target:
                break
            self._depend([target, *carried_by(target)], around)
