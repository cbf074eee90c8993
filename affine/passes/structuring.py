"""Turns blocks and branches into conditions and loops that hold their code in regions. No op is copied.

    ^head(%i): cf.cond_br %go, ^body, ^done   ->   cf.loop (%i) { scf.if %go {} else { break }; body; yield }

Where control may be bound for one of several blocks, a *selector* says which, and each of them is
guarded by a test of it. `loop_recovery` then finds those of the loops that count.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from ..tree import Block, Exit, ExitKind, Forward, Function, If, Node, Region, Value
from ..tree.emitter import Body, Emitter, locate
from ..tree.nodes import Counterparts, Undefined
from ..tree.rewriting import clone, holders
from ..tree.semantics import Control, semantics
from ..tree.types import INDEX
from .cfg import ControlFlowGraph, Edge, all_ops, values_of
from .linear import bits_of
from .loop_exits import Break, carry_out
from .placement import NaturalLoop, Placement

_MAX_DEPTH = 200


class TooDeep(Exception):
    """The regions would be nested too deeply. The function is left half changed."""


class Jumps(NamedTuple):
    """The blocks that control may be bound for, with their arguments. With none, it has left by a `break`."""

    targets: Mapping[Block, Sequence[Value]]
    #: The number of the block that it is, if there are several.
    selector: Value | None = None


#: Emits some ops, and says where control goes from there.
Arm: TypeAlias = Callable[[], Jumps]


def structurable(region: Region) -> ControlFlowGraph | None:
    """The graph of a region with branches, if they are valid and make nested loops that can end."""
    if len(region.blocks) == 1 or not all(block.ops for block in region.blocks):
        return None
    graph = ControlFlowGraph(region)
    if graph.unreached or graph.edges_to[region.entry] or not graph.is_reducible:
        return None
    if not all(_is_plain(edge) for edges in graph.edges_from.values() for edge in edges):
        return None
    users = _blocks_using(graph.order)
    uses = ((block, user) for block in graph.order for v in values_of(block) for user in users.get(v, ()))
    if not all(graph.dominates(block, user) for block, user in uses):
        return None
    ends = [block for block in graph.order if not graph.edges_from[block]]
    if len({(block.ops[-1].name, len(block.ops[-1].operands)) for block in ends}) != 1:
        return None
    return graph if len(graph.reaching(ends)) == len(graph.order) else None


def _is_plain(edge: Edge) -> bool:
    is_branch = semantics(edge.branch).control is Control.BRANCH and edge.branch is edge.source.ops[-1]
    return is_branch and len(edge.arguments) == len(edge.target.arguments)


def structure_branches(function: Function) -> Counterparts:
    """Change `function` in place. Returns the op that now stands for each block and terminator."""
    marks: Counterparts = {}
    for holder in holders(function):
        for graph in filter(None, map(structurable, holder.regions)):
            _Structurer(graph, marks).run()
            holder.adopt(*holder.regions)
    return marks


class _Structurer:
    def __init__(self, graph: ControlFlowGraph, marks: Counterparts) -> None:
        self.graph = graph
        self.placement = Placement(graph)
        self.emitter = Emitter(graph.region.entry.ops[-1])
        self.marks = marks
        #: Where all blocks go that end the region.
        self.end = Block()
        self.numbers = {**graph.position, self.end: len(graph.order)}
        self.terminator: Node | None = None
        #: The values of the loops so far, with the results that stand for them afterwards.
        self.renames: dict[Value, Value] = {}
        self.users = _blocks_using(graph.order)
        #: Each with the ways out of it so far, its main exit first.
        self.open_loops: list[tuple[NaturalLoop, list[Break]]] = []
        self.depth = 0

    def run(self) -> None:
        entry = self.graph.region.entry
        jumps = self._sequence([entry], Jumps({entry: entry.arguments}))
        if self.terminator:
            last = clone(self.terminator)
            last.operands = tuple(jumps.targets[self.end])
            self.emitter.point.ops.append(last)
        entry.ops = self.emitter.take()
        self.graph.region.blocks = [entry]

    def _sequence(self, blocks: Sequence[Block], jumps: Jumps) -> Jumps:
        """Emit each of `blocks`, with all that goes with it, for where control is bound for it."""
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise TooDeep
        pending = list(reversed(blocks))
        while pending:
            block = pending.pop()
            if jumps.selector:
                jumps = self._if_bound_for(block, jumps, partial(self._sequence, [block]))
            elif loop := self.placement.loops.get(block):
                jumps = self._loop(loop, jumps.targets[block])
                pending += reversed(loop.followers)
            else:
                jumps = self._block(block, jumps.targets[block])
                pending += reversed(self.placement.followers[block])
        self.depth -= 1
        return jumps

    def _block(self, block: Block, arguments: Sequence[Value]) -> Jumps:
        emitter, last = self.emitter, block.ops[-1]
        emitter.position = block.ops[0]
        if block in self.placement.loops:
            self.marks[block] = emitter.emit(Forward((), ()))
        elif block is not self.graph.region.entry:
            self.marks[block] = emitter.emit(Forward(arguments, block.arguments))
        if self.renames:
            for op in all_ops(block):
                op.operands = tuple(map(self._renamed, op.operands))
        emitter.position = last
        emitter.point.ops += block.ops[:-1]
        edges = self.graph.edges_from[block]
        if not edges:
            return self._finish(last)
        if len(edges) == 1:
            return self._follow(edges[0])
        return self._choose(_choice(last), [partial(self._follow, edge) for edge in edges])

    def _renamed(self, value: Value) -> Value:
        while value in self.renames:
            value = self.renames[value]
        return value

    def _finish(self, last: Node) -> Jumps:
        """All terminators become one, at the end. One that is not known stays where it is."""
        if not semantics(last).is_terminator:
            self.emitter.point.ops.append(last)
            return self._leaving(Jumps({self.end: ()}))
        self.terminator = last
        mark = Forward(last.operands, [Value(value.name, value.type) for value in last.operands])
        self.marks[last] = self.emitter.emit(mark)
        return self._leaving(Jumps({self.end: last.operands}))

    def _follow(self, edge: Edge) -> Jumps:
        jumps = Jumps({edge.target: edge.arguments})
        if edge.target in self.placement.arms and self.graph.dominator[edge.target] is edge.source:
            return self._sequence([edge.target], jumps)
        jumps = self._leaving(jumps)
        if self.open_loops and edge == self.open_loops[-1][0].main_exit:
            _, breaks = self.open_loops[-1]
            breaks.insert(0, breaks.pop())
        return jumps

    def _leaving(self, jumps: Jumps) -> Jumps:
        """Emit a `break` for each target outside the loop. The others remain."""
        if not self.open_loops:
            return jumps
        loop, _ = self.open_loops[-1]
        for target in [target for target in jumps.targets if target not in loop.placed]:
            jumps = self._if_bound_for(target, jumps, self._break) if jumps.selector else self._break(jumps)
        return jumps

    def _break(self, jumps: Jumps) -> Jumps:
        ((target, arguments),) = jumps.targets.items()
        self.open_loops[-1][1].append(Break(self.emitter.emit(Exit(ExitKind.BREAK)), target, arguments))
        return Jumps({})

    def _if_bound_for(self, block: Block, jumps: Jumps, then: Callable[[Jumps], Jumps]) -> Jumps:
        assert jumps.selector is not None
        others = {target: values for target, values in jumps.targets.items() if target is not block}
        rest = Jumps(others, jumps.selector if len(others) > 1 else None)
        test = self.emitter.compare("eq", jumps.selector, self.emitter.constant(self.numbers[block]))
        arms = partial(then, Jumps({block: jumps.targets[block]})), lambda: rest
        return self._choose(If("scf.if", [test]), arms)

    def _choose(self, op: Node, arms: Sequence[Arm]) -> Jumps:
        """Emit an op with a region for each arm. If only one can reach its end, that goes after the op."""
        emitter, bodies = self.emitter, [Body() for _ in arms]
        emitter.emit(op)
        going_on: dict[Body, Jumps] = {}
        for body, arm in zip(bodies, arms, strict=True):
            with emitter.inside(body):
                if (jumps := arm()).targets:
                    going_on[body] = jumps
        emitter.position = op
        if len(going_on) == 1:
            ((body, jumps),) = going_on.items()
            emitter.point.ops += body.ops
            body.ops = []
        else:
            jumps = self._merge(op, going_on)
        op.adopt(*(body.region_of(op) for body in bodies))
        return jumps

    def _merge(self, op: Node, going_on: Mapping[Body, Jumps]) -> Jumps:
        """Have each arm yield the arguments of all targets, and the selector."""
        emitter = self.emitter
        targets = {
            target: [Value(value.name, value.type) for value in target.arguments or values]
            for jumps in going_on.values()
            for target, values in jumps.targets.items()
        }
        selector = Value("next_block", INDEX) if len(targets) > 1 else None
        for body, jumps in going_on.items():
            with emitter.inside(body):
                for target, results in targets.items():
                    unused = (emitter.result(Undefined(), result.type) for result in results)
                    body.yielded += jumps.targets.get(target, unused)
                if selector:
                    first = next(iter(jumps.targets))
                    body.yielded.append(jumps.selector or emitter.constant(self.numbers[first]))
        op.define(*(result for results in targets.values() for result in results), *filter(None, [selector]))
        return Jumps(targets, selector)

    def _loop(self, loop: NaturalLoop, inits: Sequence[Value]) -> Jumps:
        emitter, header, breaks = self.emitter, loop.header, list[Break]()
        op, body = locate(Node("cf.loop", tuple(inits)), header.ops[-1]), Body(header.arguments)
        self.open_loops.append((loop, breaks))
        with emitter.inside(body):
            jumps = self._block(header, header.arguments)
            body.yielded += self._sequence(self.placement.followers[header], jumps).targets[header]
        self.open_loops.pop()

        emitter.position = op
        targets = {leave.target: leave.target.arguments or leave.arguments for leave in breaks}
        wanted: list[tuple[Value, dict[Exit, Value]]] = []
        for target, formals in targets.items():
            passed = {leave.op: leave.arguments for leave in breaks if leave.target is target}
            targets[target] = results = [Value(value.name, value.type) for value in formals]
            wanted += [
                (result, {at: values[k] for at, values in passed.items()}) for k, result in enumerate(results)
            ]
        selector = Value("next_block", INDEX) if len(targets) > 1 else None
        if selector:
            wanted.append(
                (selector, {leave.op: emitter.constant(self.numbers[leave.target]) for leave in breaks})
            )
        wanted += self._live_outs(loop, breaks)
        carry_out(emitter, op, body, [leave.op for leave in breaks], wanted)
        return self._leaving(Jumps(targets, selector))

    def _live_outs(self, loop: NaturalLoop, breaks: Sequence[Break]) -> list[tuple[Value, dict[Exit, Value]]]:
        """A result for each value of the loop that is used after it, with what it is at each `break`."""
        found = []
        for block in sorted(loop.placed, key=self.numbers.__getitem__):
            for value in values_of(block):
                if self.users.get(value, set()) <= loop.placed:
                    continue
                inside, result = self._renamed(value), Value(value.name, value.type)
                targets = (leave for leave in breaks if leave.target is not self.end)
                found.append(
                    (result, {e.op: inside for e in targets if self.graph.dominates(block, e.target)})
                )
                self.renames[inside] = result
        return found


def _blocks_using(blocks: Sequence[Block]) -> dict[Value, set[Block]]:
    found: dict[Value, set[Block]] = {}
    for block in blocks:
        for op in all_ops(block):
            for value in op.operands:
                found.setdefault(value, set()).add(block)
    return found


def _choice(branch: Node) -> Node:
    """The op that has a region for each successor of a branch."""
    tested = branch.operands[0]
    if "case_values" not in branch.attributes:
        return If("scf.if", [tested])
    modulus = 1 << (bits_of(tested) or 64)
    least = 0 if modulus == 2 or str(tested.type).startswith("u") else -modulus // 2
    op = Node("scf.index_switch", (tested,))
    op.attributes = {"cases": [(case - least) % modulus + least for case in branch.attributes["case_values"]]}
    return op
