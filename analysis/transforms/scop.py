"""A static control part: consecutive ops, seen as statements that run over iteration domains.

The loops and conditions that are *opened* make the domains. Any other op, with all that is in it, is part of
a statement. An *inert* op only computes values, so it belongs to none: it is copied to where it is needed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import islpy as isl

from polyregion.affine.passes.derivation import free_values
from polyregion.affine.passes.dialects import only_ends_its_block
from polyregion.affine.tree import (
    Alloc,
    Block,
    Call,
    Exit,
    Grid,
    If,
    Loop,
    LoopOp,
    Node,
    Value,
    accesses_of,
)
from polyregion.affine.tree.rewriting import defined_by
from polyregion.affine.tree.semantics import Control, Threads, semantics
from polyregion.affine.tree.types import MemRefType, ScalarType, VectorType

from ..dependences.analysis import Analysis
from ..dependences.dependence import Dependence
from ..model.effects.callees import may_be_barrier
from ..model.model import Model
from ..model.schedule import IN, OUT
from ..model.scopes import Induction, Scope
from ..model.wording import describe, label, reason
from ..presburger import sets
from ..presburger.conditions import Condition, all_of
from .legality import dependences_within, parts, refused, time_map
from .nests import passes_carried_through, passing_obstacle
from .symbols import Symbols, visible_at


@dataclass(eq=False)
class Statement:
    """Ops of one block, which run together for each point of `domain`."""

    ops: list[Node]
    block: Block
    #: The opened loops around it.
    loops: tuple[Loop, ...]
    #: Over the variables of those loops. Its parameters are symbols.
    domain: isl.Set

    @property
    def node(self) -> Node:
        """One of its ops."""
        return self.ops[0]

    @property
    def counters(self) -> list[str]:
        """The variables of its loops in the text of a time, signed so that they grow."""
        return [f"-i{k}" if loop.descending else f"i{k}" for k, loop in enumerate(self.loops)]

    def time(self, coordinates: Sequence[object]) -> isl.Map:
        return time_map(len(self.loops), tuple(coordinates))


class Edge(NamedTuple):
    """Pairs of iterations of two statements, which a dependence or the use of a value orders."""

    source: Statement
    sink: Statement
    pairs: isl.Map
    #: The dependence, if it is one.
    cause: Dependence | None


def can_be_stored(value: Value) -> bool:
    return isinstance(value.type, ScalarType | VectorType)


def is_inert(analysis: Analysis, op: Node) -> bool:
    """Whether it may run any number of times, anywhere that its operands are at hand."""
    for inner in (op, *op.walk()):
        declared = semantics(inner)
        if any(node in analysis.names for node in (inner, *accesses_of(inner))):
            return False
        if isinstance(inner, Alloc) or may_be_barrier(inner) or passing_obstacle(analysis.model, [inner]):
            return False
        if isinstance(inner, Call) and any(isinstance(value.type, MemRefType) for value in inner.results):
            return False
        if inner is op and declared.control is not Control.NEXT:
            return only_ends_its_block(op)
        if isinstance(inner, Exit):
            if inner.target is None or op not in (inner.target, *inner.target.ancestors()):
                return False
        elif not (inner.results or inner.regions or declared.is_terminator or only_ends_its_block(inner)):
            return False
    return True


def region_scopes(model: Model, op: Node, block: Block) -> list[Scope]:
    """The scopes that a loop or a condition adds for the ops of a block, innermost first."""
    first = next((inner for inner in block.ops if inner in model.scopes), None)
    if first is None:
        return []
    outside = model.scopes[op]
    depth = len(model.inner_levels.get(op, outside.levels))
    added = takewhile(lambda scope: scope is not outside, model.scopes[first].chain())
    return [scope for scope in added if len(scope.levels) <= depth]


def opening_obstacle(symbols: Symbols, op: Node, around: Collection[Node]) -> str | None:
    """Why isl cannot state when the regions of `op` run, if it cannot. The ops `around` it are opened."""
    model, what = symbols.model, describe(op)
    if (
        not isinstance(op, LoopOp | If)
        or op not in model.scopes
        or any(len(r.blocks) > 1 for r in op.regions)
    ):
        return f"{what} is neither a plain loop nor a condition"
    if isinstance(op, Grid) or (op.parent and semantics(op.parent).threads is Threads.WORKSHARING):
        return f"{what} is shared out among threads"
    for region in op.regions:
        for scope in region_scopes(model, op, region.entry):
            level = scope.level
            if isinstance(level, Induction) and level.variable_step:
                return f"the step of {what} is not a constant"
            if isinstance(level, Induction) and model.terms.get(level.loop.iv) != level.term:
                return f"the variable of {what} may wrap around"
            if scope.unknown_guard:
                return f"it is not known whether {scope.unknown_guard}"
            for leaf in sorted(scope.own_condition().leaves, key=lambda leaf: leaf.serial):
                is_opened = isinstance(leaf, Induction) and (leaf.op is op or leaf.op in around)
                if not (is_opened or symbols.has(leaf)):
                    why = reason(leaf) if leaf.is_unknown else f"{label(leaf)} is not at hand"
                    return f"{what} is not affine: {why}"
    return None


def invariant_ops(analysis: Analysis, ops: Sequence[Node], excluded: Collection[Node]) -> list[Node]:
    """Those of `ops` that can run before all the others: inert ones and allocations, from values at hand."""
    found: list[Node] = []
    later: set[Node | None] = set()
    for op in ops:
        may_move = op not in excluded and (type(op) is Alloc or is_inert(analysis, op))
        if may_move and later.isdisjoint(value.owner for value in free_values(op)):
            found.append(op)
        else:
            later.add(op)
    return found


def symbols_of(model: Model, ops: Sequence[Node], kept: Sequence[Node]) -> Symbols:
    """For code that replaces `ops`, and comes after those that are `kept`."""
    inside = {value for op in ops for inner in (op, *op.walk()) for value in defined_by(inner)}
    used = [value for op in ops for value in free_values(op) if value not in inside]
    return Symbols(model, [*visible_at(ops[0]), *used, *(value for op in kept for value in op.results)])


class Scop:
    """At first, each op that is neither `opened`, inert nor `kept` is a statement of its own.

    Raises IllegalTransformation if one of `opened` cannot be.
    """

    def __init__(
        self, analysis: Analysis, ops: Sequence[Node], opened: Collection[Node], hoisted: Sequence[Node] = ()
    ) -> None:
        self.analysis, self.model, self.ops = analysis, analysis.model, ops
        #: Those of `ops` that stay as they are, ahead of the new code.
        self.kept = list(hoisted) or invariant_ops(analysis, ops, opened)
        self.symbols = symbols_of(self.model, ops, self.kept)
        self.opened: list[Node] = []
        self.inert: set[Node] = set()
        self.statements: list[Statement] = []
        #: The order in which the ops stand.
        self.positions: dict[Node, int] = {}
        self._wanted = opened
        self._enter([op for op in ops if op not in self.kept], Block(), (), ())
        self.loops = [op for op in self.opened if isinstance(op, LoopOp)]
        #: The op whose source position new ops take, unless they stand for another.
        self.origin: Node = self.loops[0] if self.loops else ops[0]
        self.scope = self.model.scopes[self.opened[0] if self.opened else ops[0]]
        for op in self.opened:
            if op.results and not self.carries:
                raise refused(f"{describe(op)} has results")

    @property
    def carries(self) -> bool:
        """Whether it is one nest that hands values from each iteration to the next."""
        is_one_nest = len(self.ops) == 1 and len(self.opened) == len(self.loops) > 0
        return is_one_nest and bool(self.ops[0].results) and passes_carried_through(self.loops)

    def _enter(
        self, ops: Sequence[Node], block: Block, levels: tuple[Induction, ...], known: tuple[Condition, ...]
    ) -> None:
        domain: isl.Set | None = None
        for op in ops:
            self.positions[op] = len(self.positions)
            if op in self._wanted:
                self._open(op, levels, known)
            elif is_inert(self.analysis, op) or self._only_passes_on(op, block):
                self.inert.add(op)
            else:
                domain = self._domain(levels, known) if domain is None else domain
                self.statements.append(Statement([op], block, tuple(level.loop for level in levels), domain))

    def _only_passes_on(self, op: Node, block: Block) -> bool:
        """Whether it yields the results of an opened loop."""
        is_yield = semantics(op).control is Control.YIELD
        return is_yield and any(sibling in self._wanted for sibling in block.ops)

    def _open(self, op: Node, levels: tuple[Induction, ...], known: tuple[Condition, ...]) -> None:
        if obstacle := opening_obstacle(self.symbols, op, self.opened):
            raise refused(obstacle)
        self.opened.append(op)
        for block in (region.entry for region in op.regions):
            scopes = region_scopes(self.model, op, block)[::-1]
            own = [scope.level for scope in scopes if isinstance(scope.level, Induction)]
            self._enter(block.ops, block, (*levels, *own), (*known, *map(Scope.own_condition, scopes)))

    def _domain(self, levels: Sequence[Induction], known: Sequence[Condition]) -> isl.Set:
        points, names = self.model.converter.condition(all_of(known)), [level.name for level in levels]
        used = [name for name in sets.names_of(points) if name not in names and sets.involves(points, name)]
        return sets.as_points(points, names, used).coalesce()

    def merge(self, first: Statement, last: Statement) -> None:
        """Make one statement of these two, which are in one block, and of all between them."""
        start, end = self.statements.index(first), self.statements.index(last)
        first.ops += [op for statement in self.statements[start + 1 : end + 1] for op in statement.ops]
        del self.statements[start + 1 : end + 1]

    def gather(self, whole: Collection[Block]) -> None:
        """Make statements as in the source: neighbours that pass on values, or a block that is `whole`."""
        homes, order = self.homes(), list(self.statements)
        places = {statement: place for place, statement in enumerate(order)}
        groups: list[list[Statement]] = []
        for sink in order:
            sources = {places[homes[v.owner]] for v in self.producers(sink.node) if v.owner}
            group = [sink]
            while groups and self._are_neighbours(groups[-1][-1], group[0]):
                reachable = (place for place in sources if self._are_neighbours(order[place], sink))
                if sink.block not in whole and min(reachable, default=len(order)) >= places[group[0]]:
                    break
                group = groups.pop() + group
            groups.append(group)
        for group in groups:
            self.merge(group[0], group[-1])

    def _are_neighbours(self, first: Statement, second: Statement) -> bool:
        start, end = self.positions[first.node], self.positions[second.node]
        return first.block is second.block and not any(start < self.positions[op] < end for op in self.opened)

    def timed(self, times: Mapping[Statement, isl.Map]) -> dict[Statement, isl.Map]:
        """These times, after neighbours that share a block and a time have been merged."""
        previous: Statement | None = None
        for statement in list(self.statements):
            if previous and previous.block is statement.block and times[previous].is_equal(times[statement]):
                self.merge(previous, statement)
            else:
                previous = statement
        return {statement: times[statement] for statement in self.statements}

    def producers(self, op: Node) -> Iterator[Value]:
        """The results of statements that an op needs, directly or through inert ops."""
        seen, pending = set(), free_values(op)
        while pending:
            value = pending.pop()
            owner = value.owner
            if value in seen or owner not in self.positions or owner in self.opened:
                continue
            seen.add(value)
            if owner in self.inert:
                pending += free_values(owner)
            else:
                yield value

    def within_outer_loops(self, time: isl.Map) -> isl.Map:
        """A map from all the loops around a statement, with those around the part as parameters."""
        outer = self.scope.written_inductions
        for k, level in enumerate(outer):
            time = time.set_dim_name(IN, k, level.name)
        return time.move_dims(sets.PARAM, time.dim(sets.PARAM), IN, 0, len(outer)).drop_unused_params()

    def under_outer_loops(self, time: isl.Map) -> isl.Map:
        """The inverse of `within_outer_loops`."""
        outer = self.scope.written_inductions
        time = time.insert_dims(IN, 0, len(outer))
        for k, level in enumerate(outer):
            if (position := time.find_dim_by_name(sets.PARAM, level.name)) >= 0:
                time = time.equate(sets.PARAM, position, IN, k).project_out(sets.PARAM, position, 1)
        return time

    def homes(self) -> dict[Node, Statement]:
        """The statement of each op and access."""
        return {
            node: statement for statement in self.statements for op in statement.ops for node in parts(op)
        }

    def edges(self) -> list[Edge]:
        """All that orders the executions of statements, within one iteration of the loops around them all."""
        homes, outer = self.homes(), len(self.ops[0].loops)
        found = []
        for dependence, pairs in dependences_within(self.analysis, self.ops, outer):
            if dependence.source in homes and dependence.sink in homes:
                source, sink = homes[dependence.source], homes[dependence.sink]
                for side, end in ((IN, source), (OUT, sink)):
                    depth = outer + len(end.loops)
                    pairs = pairs.project_out(side, depth, pairs.dim(side) - depth).project_out(
                        side, 0, outer
                    )
                found.append(Edge(source, sink, pairs, dependence))
        for sink in self.statements:
            sources = dict.fromkeys(homes[v.owner] for op in sink.ops for v in self.producers(op) if v.owner)
            found += [
                Edge(source, sink, _same_iteration(source, sink), None)
                for source in sources
                if source is not sink
            ]
        return found


def _same_iteration(outer: Statement, inner: Statement) -> isl.Map:
    domains = (each.domain.project_out_all_params() for each in (outer, inner))
    pairs = isl.Map.from_domain_and_range(*domains)
    for k in range(len(outer.loops)):
        pairs = pairs.equate(IN, k, OUT, k)
    return pairs
