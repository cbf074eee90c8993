"""Accumulations: a value that is only ever combined with others, by one associative operator."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from polyregion.affine.tree import Access, Exit, LoopOp, Node, Value
from polyregion.affine.tree.flow import carried_by, incoming, inits_of
from polyregion.affine.tree.payloads import accumulator_of
from polyregion.affine.tree.rewriting import users
from polyregion.affine.tree.semantics import Control, semantics
from polyregion.affine.tree.structured import Structured

from ..model.model import Model


@dataclass
class Chain:
    """All that one value is combined into or passed on as. Those are its `partials`, and it is the first."""

    partials: set[Value]
    operators: set[str] = field(default_factory=set)
    #: The ops that use a partial value in any other way.
    ends: list[Node] = field(default_factory=list)

    @property
    def operator(self) -> str | None:
        """None if the value is only passed on."""
        return min(self.operators, default=None)


class Accumulations:
    """`operators` has the operator of each load, store and atomic that accumulates in memory."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._users = users(model.function)
        self._incoming = incoming(model.function)
        self._phis: dict[Value, list[Value]] = {}
        for phi, sources in self._incoming.items():
            for source in sources:
                self._phis.setdefault(source, []).append(phi)
        self.operators: dict[Node, str] = {}
        self._updates: dict[Node, tuple[Node, ...]] = {}
        for op in model.checked:
            if isinstance(op, Access) and op.atomic:
                self._match_atomic(op, op.atomic)
            elif isinstance(op, Access) and not op.is_write and op.results:
                self._match_load(op)
            elif isinstance(op, Structured):
                self._match_outputs(op)

    def update(self, node: Node) -> tuple[Node, ...]:
        """The load and the stores that make one update together with `node`."""
        return self._updates.get(node, (node,))

    def carried(self, op: LoopOp, value: Value) -> Chain | None:
        """How a loop accumulates into one of its carried values, if it does."""
        if value not in self._incoming:
            return None
        chain = self._follow(value, stops={*op.carried, *op.results})
        if chain is None or chain.ends:
            return None
        _, *updates = self._incoming[value]
        others = (source for other in op.carried if other is not value for source in self._incoming[other])
        return chain if chain.partials.issuperset(updates) and chain.partials.isdisjoint(others) else None

    def _match_atomic(self, op: Access, operator: str) -> None:
        is_used = any(result in self._users for result in op.results)
        if operator not in ("assign", "generic") and not is_used:
            self.operators[op] = operator

    def _match_outputs(self, op: Structured) -> None:
        for access in op.accesses:
            is_output = access.position >= op.num_inputs
            if is_output and (operator := accumulator_of(op, access.position)):
                self.operators[access] = operator

    def _match_load(self, load: Access) -> None:
        chain = self._follow(load.results[0])
        if chain is None or chain.operator is None or not chain.ends:
            return
        if not all(self._puts_back(end, load, chain) for end in chain.ends):
            return
        update = (load, *chain.ends)
        if rivals := [node for end in chain.ends for node in self._updates.get(end, ())]:
            # `a[0] = a[0] + a[0]` doubles the element, and adds nothing to it.
            for node in rivals:
                self.operators.pop(node, None)
            return
        self.operators.update(dict.fromkeys(update, chain.operator))
        self._updates.update(dict.fromkeys(update, update))

    def _puts_back(self, store: Node, load: Access, chain: Chain) -> bool:
        """Whether it stores a partial value where the load was from, in the same iteration."""
        if not isinstance(store, Access) or store.atomic or store.stored not in chain.partials:
            return False
        if store.map is None or load.map is None or not chain.partials.isdisjoint(store.subscripts):
            return False
        if (store.memref, store.lanes, store.mask) != (load.memref, load.lanes, load.mask):
            return False
        schedule, subscripts = self.model.schedule, self.model.subscripts
        return schedule.path(store) == schedule.path(load) and subscripts[store] == subscripts[load]

    def _follow(self, seed: Value, stops: Collection[Value] = ()) -> Chain | None:
        """The chain of `seed` up to the phis in `stops`, if it has one operator and counts `seed` once."""
        chain, pending = Chain({seed}), [seed]
        combiners: list[Node] = []
        phis: list[Value] = []
        while pending:
            value = pending.pop()
            onward = [phi for phi in self._phis.get(value, ()) if phi not in stops]
            phis += onward
            for op, position in self._users.get(value, ()):
                combiner = semantics(op).combiner
                if combiner and combiner.position in (None, position):
                    chain.operators.add(combiner.operator)
                    combiners.append(op)
                    onward += op.results[:1]
                elif self._passed_on(op).count(value) < op.operands.count(value):
                    chain.ends.append(op)
            if len(chain.operators) > 1:
                return None
            pending += [found for found in dict.fromkeys(onward) if found not in chain.partials]
            chain.partials.update(onward)
        partials = chain.partials
        is_linear = all(len([v for v in op.operands if v in partials]) == 1 for op in combiners)
        is_always_kept = all(partials.issuperset(self._incoming[phi]) for phi in phis)
        return chain if is_linear and is_always_kept else None

    def _passed_on(self, op: Node) -> Sequence[Value]:
        """The operands that do nothing but become phis, all of whose sources are known."""
        declared = semantics(op)
        if isinstance(op, Exit):
            return op.operands if self._has_known_phis(op.target) else ()
        if declared.control is Control.YIELD:
            return op.operands if self._has_known_phis(op.parent) else ()
        if declared.control is Control.CONDITION:
            return op.operands[1:] if self._has_known_phis(op.parent) else ()
        if carried_by(op):
            return inits_of(op) if self._has_known_phis(op) else ()
        return [source for source, _ in declared.forwards(op)]

    def _has_known_phis(self, op: Node | None) -> bool:
        if op is None or semantics(op).masks:
            return False
        phis = [*op.results, *carried_by(op)]
        return bool(phis) and all(phi in self._incoming for phi in phis)


def accumulations_of(model: Model) -> Accumulations:
    return model.function.cache.get(Accumulations, model)
