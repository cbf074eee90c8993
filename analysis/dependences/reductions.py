"""Accumulations: a value that is only ever combined with others, by one associative operator."""

from __future__ import annotations

from polyregion.affine.tree import Access, Function, If, LoopOp, Node, Value

from ..model.accesses import written_index
from ..model.model import Model

_OPERATORS = {
    **{f"arith.{name}": name for name in ("addi", "addf", "muli", "mulf", "andi", "ori", "xori")},
    **{f"arith.{end}{kind}": f"{end}{kind}" for end in ("min", "max") for kind in ("imumf", "numf")},
    **{f"arith.{end}{sign}i": f"{end}{sign}" for end in ("min", "max") for sign in "su"},
}
#: Ops that add to the operand at one position only.
_ONE_SIDED = {
    "arith.subi": (0, "addi"),
    "arith.subf": (0, "addf"),
    "math.fma": (2, "addf"),
    "vector.fma": (2, "addf"),
}


class Accumulations:
    """Finds the operator of each accumulation in a function. A value that is only passed on has `""`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.users = users(model.function)
        self.operators: dict[Node, str] = {}
        for op in model.checked:
            if isinstance(op, Access):
                self._match(op)

    def carried(self, op: LoopOp, position: int) -> str | None:
        """The operator by which a loop accumulates into one of its carried values, if it does."""
        if len(yielded(op.body)) != len(op.carried):
            return None
        chain, end = self._follow(op.carried[position], op), op.body.ops[-1]
        is_closed = chain and chain[1] == [end] and yielded(op.body)[position] in chain[2]
        return (
            chain[0]
            if chain and is_closed and sum(value in chain[2] for value in end.operands) == 1
            else None
        )

    def _match(self, load: Access) -> None:
        is_used = any(result in self.users for result in load.results)
        if load.atomic and load.atomic not in ("assign", "generic") and not is_used:
            self.operators[load] = load.atomic
        chain = self._follow(load.results[0], None) if load.results and not load.is_write else None
        if (
            chain
            and chain[0]
            and chain[1]
            and all(self._puts_back(store, load, chain[2]) for store in chain[1])
        ):
            self.operators.update(dict.fromkeys((load, *chain[1]), chain[0]))

    def _puts_back(self, store: Node, load: Access, partial: set[Value]) -> bool:
        if not (isinstance(store, Access) and store.indices and load.indices and store.stored in partial):
            return False
        model = self.model
        same_kind = (store.memref, store.lanes, store.mask, store.atomic) == (
            load.memref,
            load.lanes,
            load.mask,
            None,
        )
        same_time = model.scopes[store].levels == model.scopes[load].levels
        is_subscript = not partial.isdisjoint(store.indices.operands)
        return (
            same_kind
            and same_time
            and not is_subscript
            and written_index(model, store) == written_index(model, load)
        )

    def _follow(self, seed: Value, loop: LoopOp | None) -> tuple[str, list[Node], set[Value]] | None:
        """The one operator that `seed` goes through, the ops where it ends up, and its partial values."""
        partial, pending, operators = {seed}, [seed], set()
        ends: list[Node] = []
        merges: list[tuple[Value, ...]] = []
        combiners: list[Node] = []
        while pending:
            value = pending.pop()
            for op, position in self.users.get(value, ()):
                onward: tuple[Value, ...] = op.results[:1]
                if op.name in _OPERATORS or _ONE_SIDED.get(op.name, (-1,))[0] == position:
                    operators.add(_OPERATORS.get(op.name) or _ONE_SIDED[op.name][1])
                    combiners.append(op)
                elif passed := _passed_through(op, position, loop):
                    merges.append(passed[0])
                    onward = passed[1]
                else:
                    ends.append(op)
                    continue
                pending += [found for found in onward if found not in partial]
                partial.update(onward)
        is_linear = all(sum(operand in partial for operand in op.operands) == 1 for op in combiners)
        if len(operators) > 1 or not is_linear or not all(partial.issuperset(merge) for merge in merges):
            return None
        return min(operators, default=""), ends, partial


def _passed_through(
    op: Node, position: int, loop: LoopOp | None
) -> tuple[tuple[Value, ...], tuple[Value, ...]] | None:
    """If an operand is merely one of several that become other values: all of those, and the others."""
    if op.name == "arith.select" and position:
        return op.operands[1:], op.results
    holder = op.parent if op.name.endswith(".yield") else op
    if isinstance(holder, If) and holder is not op:
        yields = [yielded(region.entry) for region in holder.regions]
        if all(len(values) == len(holder.results) for values in yields):
            return tuple(values[position] for values in yields), (holder.results[position],)
    if isinstance(holder, LoopOp) and holder is not loop:
        k = position - (len(op.operands) - len(holder.inits) if holder is op else 0)
        if k >= 0 and len(holder.carried) == len(yielded(holder.body)) == len(holder.results) == len(
            holder.inits
        ):
            return (holder.inits[k], yielded(holder.body)[k]), (holder.carried[k], holder.results[k])
    return None


def users(function: Function) -> dict[Value, list[tuple[Node, int]]]:
    found: dict[Value, list[tuple[Node, int]]] = {}
    for op in function.walk():
        for position, operand in enumerate(op.operands):
            found.setdefault(operand, []).append((op, position))
    return found
