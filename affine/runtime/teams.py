"""The threads of a run: which team each is in, and how many barriers each team has passed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from ..tree import Node
from ..tree.grids import WARP_SIZE
from . import geometry
from .buffers import Buffer
from .geometry import Point

#: For each set of threads that can wait for each other, how often they have done so.
Clocks: TypeAlias = dict[Hashable, int]


class Members(Enum):
    BLOCKS = auto()
    THREADS = auto()
    ITERATIONS = auto()  # Of a parallel loop with a barrier.


@dataclass(eq=False)
class Team:
    """One execution of the launch or the parallel loop `op`, or one block of a launch."""

    op: Node
    members: Members
    #: On a GPU, how many there are along x, y and z.
    sizes: Point = ()
    #: The barriers that it has passed. The key is a warp, or None for all of it.
    passed: Counter[int | None] = field(default_factory=Counter)
    #: A block's workgroup memory, by the op that declares it.
    memory: dict[Hashable, Buffer] = field(default_factory=dict)
    dynamic_bytes: int | None = None


class Member(NamedTuple):
    """The one with the ids `point` in `team`. That is part of the work of `outer`."""

    team: Team
    point: Point
    outer: Member | None

    def chain(self) -> Iterator[Member]:
        """Itself and those around it, innermost first."""
        member: Member | None = self
        while member:
            yield member
            member = member.outer

    def among(self, members: Members) -> Member | None:
        return next((member for member in self.chain() if member.team.members is members), None)

    @property
    def ids(self) -> Point:
        """All of its ids, outermost first."""
        return (*self.outer.ids, *self.point) if self.outer else self.point

    @property
    def rank(self) -> int:
        """The threads of a block are counted along x first."""
        return geometry.dot(self.point[::-1], geometry.row_major(self.team.sizes[::-1]))

    @property
    def warp(self) -> int:
        return self.rank // WARP_SIZE

    def clocks(self) -> Clocks:
        """A barrier lies between two moments if a clock that both have differs."""
        clocks: Clocks = {(member.team, None): member.team.passed[None] for member in self.chain()}
        if thread := self.among(Members.THREADS):
            clocks[thread.team, thread.warp] = thread.team.passed[thread.warp]
        return clocks

    def __str__(self) -> str:
        if self.team.members is Members.ITERATIONS:
            return f"iteration {self.ids}" if len(self.ids) > 1 else f"iteration {self.ids[0]}"
        words = (f"{'thread' if each is self else 'block'} {each.position}" for each in self.chain())
        return " of ".join(list(words)[:2])

    @property
    def position(self) -> str:
        """`3` or `(3, 0)`: without the last axes along which there is only one."""
        if not self.team.sizes:
            return str(self.point[0] if len(self.point) == 1 else self.point)
        rank = max((axis for axis, size in enumerate(self.team.sizes) if size > 1), default=0) + 1
        return str(self.point[0]) if rank == 1 else str(self.point[:rank])
