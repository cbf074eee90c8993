"""Whether two accesses belong together, by where they stand and where their elements end up."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise

from polyregion.affine.tree import Access, Function, If, Node, Value
from polyregion.affine.tree.contents import contents_of
from polyregion.affine.tree.flow import incoming


class Destinations:
    """The flow of values in one function, forwards. It does not pass through memory."""

    def __init__(self, function: Function) -> None:
        self._users: dict[Value, list[Node]] = defaultdict(list)
        #: The results and block arguments that each value is handed to.
        self._handed: dict[Value, list[Value]] = defaultdict(list)
        self._reached: dict[tuple[Node, Node | None], set[Node]] = {}
        for value, ways in incoming(function).items():
            for way in ways:
                self._handed[way].append(value)
        for op in contents_of(function).ops:
            for operand in () if self._only_hands_on(op) else op.operands:
                self._users[operand].append(op)

    def are_used_together(self, first: Node, second: Node, loop: Node | None) -> bool:
        """Whether, inside `loop`, two elements meet in one op, are both tested or are stored side by side."""
        if are_alternatives(first, second):
            return False
        one, other = self._ops_from(first, loop), self._ops_from(second, loop)
        return not (one.isdisjoint(other) and _ends(one - {first}).isdisjoint(_ends(other - {second})))

    def _ops_from(self, start: Node, loop: Node | None) -> set[Node]:
        """Itself, and those inside `loop` that its result flows into."""
        if (start, loop) not in self._reached:
            ops, pending = {start}, [*start.results]
            seen = set(pending)
            while pending:
                value = pending.pop()
                users = [op for op in self._users[value] if loop is None or loop in op.ancestors()]
                ops.update(users)
                results = [result for op in users if not op.regions for result in op.results]
                further = {*results, *self._handed[value]} - seen
                seen |= further
                pending += further
            self._reached[start, loop] = ops
        return self._reached[start, loop]

    def _only_hands_on(self, op: Node) -> bool:
        """As a yield does, which does not combine its operands."""
        is_last = not (op.results or op.regions or isinstance(op, Access))
        return is_last and all(self._handed[operand] for operand in op.operands)


def _ends(ops: set[Node]) -> set[object]:
    """`If` if one of them is a test, and the op around each store."""
    around_stores = [op.parent for op in ops if isinstance(op, Access) and op.is_write]
    return {*around_stores, *(If for op in ops if isinstance(op, If))}


def are_alternatives(first: Node, second: Node) -> bool:
    """Whether they are in the two arms of one `if`."""
    own, others = (_arms(op) for op in (first, second))
    return any(others.get(branch, arm) != arm for branch, arm in own.items())


def _arms(op: Node) -> dict[Node, bool]:
    """For each `if` around it, whether it is in the first arm."""
    nested = pairwise((op, *op.ancestors()))
    return {outer: inner in outer.regions[0].entry.ops for inner, outer in nested if isinstance(outer, If)}
