"""One dependence: a set of pairs of executions that must stay in order."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeAlias

import islpy as isl

from polyregion.affine import Loop, Node

from ..isl_limit import without_callers_limit

Interval: TypeAlias = tuple[int | None, int | None]


class Word(StrEnum):
    """An enum whose members compare, print and serialise as plain strings."""

    def __repr__(self) -> str:
        return repr(self.value)


class DependenceKind(Word):
    FLOW = "flow"  # A read after a write.
    ANTI = "anti"  # A write after a read.
    OUTPUT = "output"  # A write after a write.
    INPUT = "input"  # A read after a read.


class Direction(Word):
    """How the source's value of an induction variable compares with the sink's."""

    LT = "<"
    LE = "<="
    EQ = "="
    GE = ">="
    GT = ">"
    ANY = "*"


class Conflict(NamedTuple):
    """The pairs of iterations, at one depth, in which two effects may touch the same element."""

    depth: int
    pairs: isl.Map
    distance: tuple[Interval, ...]
    exact: bool
    #: Whether it includes pairs from different runs of something that repeats but is no loop as written.
    repeats: bool = False
    #: If it `repeats`, the pairs that it also has within one such run.
    unrepeated: isl.Map | None = None

    @property
    def is_carried(self) -> bool:
        """Whether a loop carries it, so that it is not within one iteration of them all."""
        return self.depth <= len(self.distance)

    @property
    def pairs_in_one_run(self) -> isl.Map | None:
        return self.unrepeated if self.repeats else self.pairs

    def union(self, other: Conflict) -> Conflict:
        """The pairs of both, which must be at one depth between the same two nodes."""
        distance = tuple(map(_hull, self.distance, other.distance))
        merged = Conflict(self.depth, self.pairs | other.pairs, distance, self.exact and other.exact)
        if not (self.repeats or other.repeats):
            return merged
        parts = [part for part in (self.pairs_in_one_run, other.pairs_in_one_run) if part is not None]
        return merged._replace(repeats=True, unrepeated=reduce(or_, parts) if parts else None)


@dataclass(eq=False, repr=False, slots=True)
class Dependence:
    """`sink` touches an element of the allocation `memref` after `source` has.

    `kind` is `flow`, `anti`, `output` or `input`. It is exact if `exact`. Otherwise it could not be ruled
    out, and `relation` may hold too many pairs.
    """

    source: Node
    sink: Node
    memref: str
    kind: DependenceKind
    _conflict: Conflict
    _names: Mapping[Node, str] = field(default_factory=dict)

    @property
    def depth(self) -> int:
        """Which of the c common loops carries it, from 1; or c + 1 within one iteration of them all."""
        return self._conflict.depth

    @property
    def distance(self) -> tuple[Interval, ...]:
        """The least and greatest sink-minus-source value of each common induction variable, or None."""
        return self._conflict.distance

    @property
    def direction(self) -> tuple[Direction, ...]:
        """The sign of each distance: `<` if the sink's value is greater, `=`, `>`, `<=`, `>=` or `*`."""
        return tuple(_direction(*interval) for interval in self.distance)

    @property
    def exact(self) -> bool:
        """Whether every pair in `relation` really is a dependence."""
        return self._conflict.exact

    @property
    def loop(self) -> Loop | None:
        """The loop that carries it."""
        return self.source.loops[self.depth - 1] if self._conflict.is_carried else None

    @property
    @without_callers_limit
    def relation(self) -> isl.Map:
        """From iterations of the source to iterations of the sink, named as the graph's nodes are."""
        pairs = self._conflict.pairs.set_tuple_name(isl.dim_type.in_, self._names[self.source])
        return pairs.set_tuple_name(isl.dim_type.out, self._names[self.sink])

    def __str__(self) -> str:
        ends = f"from line {self.source.location.line} to line {self.sink.location.line}"
        carried = f", carried by {self.loop.iv}" if self.loop else ""
        distance = f", distance {distance_text(self.distance)}" if self.distance else ""
        kind = self.kind if self.exact else f"possible {self.kind}"
        return f"{kind} dependence on {self.memref} {ends}{carried}{distance}"

    def __repr__(self) -> str:
        return f"<{self}>"


def distance_text(distance: tuple[Interval, ...]) -> str:
    """`(1, -3..0, 1..inf)`."""

    def text(low: int | None, high: int | None) -> str:
        if low is not None and low == high:
            return str(low)
        return f"{'-inf' if low is None else low}..{'inf' if high is None else high}"

    return f"({', '.join(text(*interval) for interval in distance)})"


def _direction(least: int | None, most: int | None) -> Direction:
    """The direction of a distance in `least..most`: 1..inf is `<`."""
    if least == most == 0:
        return Direction.EQ
    if least is not None and least >= 0:
        return Direction.LT if least > 0 else Direction.LE
    if most is not None and most <= 0:
        return Direction.GT if most < 0 else Direction.GE
    return Direction.ANY


def _hull(first: Interval, second: Interval) -> Interval:
    (low, high), (other_low, other_high) = first, second
    least = None if low is None or other_low is None else min(low, other_low)
    most = None if high is None or other_high is None else max(high, other_high)
    return least, most
