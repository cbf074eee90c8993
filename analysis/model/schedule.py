"""The schedule of a function: the one account of what happens before what.

It is a tree, as in isl. Two executions are ordered by the innermost node that holds both: a sequence
orders its children, and a band the values of its variable.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from collections.abc import Sequence as Items
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypeGuard

import islpy as isl

from polyregion.affine.tree import Access, Loop, Node, accesses_of
from polyregion.affine.tree.memory import op_of
from polyregion.affine.tree.semantics import Barrier, Effects, semantics
from polyregion.affine.tree.teams import team_of

from .scopes import Induction, Level, Scope

IN, OUT = isl.dim_type.in_, isl.dim_type.out


@dataclass(eq=False)
class Statement:
    """An op that touches memory or gets a verdict."""

    op: Node


@dataclass(eq=False)
class BarrierNode(Statement):
    """An op at which the iterations of the parallel bands around it wait for each other, or may."""

    kind: Barrier
    #: The parallel loops whose iterations are sure to wait there.
    team: Items[Node]


@dataclass(eq=False)
class Sequence:
    """Its children run one after another."""

    children: list[ScheduleNode] = field(default_factory=list)

    def walk(self) -> Iterator[ScheduleNode]:
        pending = self.children[::-1]
        while pending:
            node = pending.pop()
            yield node
            if isinstance(node, Repetition):
                pending += reversed(node.body.children)


@dataclass(eq=False)
class Repetition:
    """Its body runs any number of times. Of two executions in different runs, either may be first."""

    level: Level
    body: Sequence = field(default_factory=Sequence)


@dataclass(eq=False)
class Band(Repetition):
    """Its body runs once for each value of a variable, in the order of those values."""

    level: Induction


@dataclass(eq=False)
class ParallelBand(Band):
    """The source claims that any order will do. Dependences are still stated for the order of the values."""


ScheduleNode: TypeAlias = Statement | Repetition


class Axis(NamedTuple):
    """One dimension of time, on a map between iterations: where it is on each side, and its direction."""

    source: int
    sink: int
    sign: int

    def same(self, pairs: isl.Map) -> isl.Map:
        return pairs.equate(IN, self.source, OUT, self.sink)

    def forwards(self, pairs: isl.Map) -> isl.Map:
        """The pairs whose sink is later."""
        order = pairs.order_lt if self.sign > 0 else pairs.order_gt
        return order(IN, self.source, OUT, self.sink)

    def backwards(self, pairs: isl.Map) -> isl.Map:
        return self._replace(sign=-self.sign).forwards(pairs)


def first_differing_at(
    pairs: isl.Map, common: Items[Repetition], position: int, inputs: tuple[Items[object], Items[object]]
) -> isl.Map:
    """The pairs that are in one run of each of `common` before `position`, and in order at that one.

    `inputs` has the variables on each side of `pairs`. A position past the end leaves the order open.
    """
    sources, sinks = inputs
    for k, node in enumerate(common[: position + 1]):
        if isinstance(node, Band):
            axis = Axis(sources.index(node.level), sinks.index(node.level), node.level.sign)
            pairs = axis.same(pairs) if k < position else axis.forwards(pairs)
    return pairs


class Schedule:
    """A node may be an op, or one access of a transfer."""

    def __init__(self, scopes: Mapping[Node, Scope], checked: Iterable[Node]) -> None:
        self.root = Sequence()
        self._scopes = scopes
        self._positions = {op: position for position, op in enumerate(scopes)}
        self._paths: dict[Scope, tuple[Repetition, ...]] = {}
        self._repetitions: dict[Level, Repetition] = {}
        self._bands: dict[Loop, Band] = {}
        self.barriers: list[BarrierNode] = []
        wanted = set(checked)
        for op, scope in scopes.items():
            if scope not in self._paths:
                self._paths[scope] = self._enter(scope)
            path, declared = self._paths[scope], semantics(op)
            sequence = path[-1].body if path else self.root
            if declared.barrier is not Barrier.NEVER:
                self.barriers.append(BarrierNode(op, declared.barrier, team_of(op)))
                sequence.children.append(self.barriers[-1])
            elif op in wanted or declared.effects is not Effects.NONE:
                sequence.children.append(Statement(op))

    def _enter(self, scope: Scope) -> tuple[Repetition, ...]:
        """The path to a scope. Its nodes are added to the tree where they are new."""
        sequence = self.root
        for level in scope.levels:
            if level not in self._repetitions:
                sequence.children.append(self._repeat(level))
            sequence = self._repetitions[level].body
        return tuple([self._repetitions[level] for level in scope.levels])

    def _repeat(self, level: Level) -> Repetition:
        node = Repetition(level)
        if isinstance(level, Induction):
            kind = ParallelBand if level.loop.op.is_parallel else Band
            node = self._bands[level.loop] = kind(level)
        self._repetitions[level] = node
        return node

    def path(self, node: Node) -> tuple[Repetition, ...]:
        """The bands and repetitions around an op, outermost first."""
        return self._paths[self._scopes[op_of(node)]]

    def common(self, first: Node, second: Node) -> list[Repetition]:
        return [a for a, b in zip(self.path(first), self.path(second), strict=False) if a is b]

    def band(self, loop: Loop) -> Band | None:
        """None for a loop with no op in it."""
        return self._bands.get(loop)

    def axis(self, source: Loop, sink: Loop) -> Axis:
        """Time along one loop, or along two that are fused, on a map between the loops as written."""
        return Axis(source.depth - 1, sink.depth - 1, -1 if source.descending else 1)

    def rank(self, node: Node) -> tuple[int, int]:
        """Orders the ops of one iteration. An op comes before what is in its regions."""
        op = op_of(node)
        part = accesses_of(op).index(node) if isinstance(node, Access) else 0
        return self._positions[op], part

    def time(self, node: Node, iteration: Mapping[str, int]) -> list[int]:
        """When one execution happens, given by the names of its variables. Such times compare as lists."""
        levels = [band.level for band in self.path(node) if isinstance(band, Band)]
        steps = [(self._positions[level.op], level.sign * iteration[level.name]) for level in levels]
        return [*(part for step in steps for part in step), *self.rank(node)]

    def time_maps(self, names: Mapping[Node, str]) -> dict[Node, isl.Map]:
        """The same, as maps of one length from `name[the loops as written]`.

        Such a map is one to one only where no other repetition lies around the statement.
        """
        loops = {node: self._written_levels(node) for node in names}
        length = 2 + 2 * max(map(len, loops.values()), default=0)
        maps = {}
        for node, levels in loops.items():
            variables = [f"i{k}" for k in range(len(levels))]
            time = [f"{self._positions[level.op]}, {level.sign}i{k}" for k, level in enumerate(levels)]
            time += map(str, self.rank(node))
            time += ["0"] * (length - 2 - 2 * len(levels))
            maps[node] = isl.Map(f"{{ {names[node]}[{', '.join(variables)}] -> [{', '.join(time)}] }}")
        return maps

    def _written_levels(self, node: Node) -> Items[Induction]:
        return [band.level for band in self.path(node) if is_written_band(band)]


def is_written_band(node: Repetition) -> TypeGuard[Band]:
    """Whether it is one of the `loops` of the ops in it."""
    return isinstance(node, Band) and not node.level.is_recovered
