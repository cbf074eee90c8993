"""Loops, conditions and early exits."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from ..algebra.maps import IntegerSet
from ..text.source import Location
from .nodes import Block, Counterparts, Forward, Node
from .operands import OperandField
from .pickling import TreeObject
from .values import Index, Value, ValueMap


class Range(NamedTuple):
    """What a `Loop` is made from."""

    iv: Value
    lower: ValueMap
    upper: ValueMap
    step: Index = 1
    descending: bool = False


class Loop(TreeObject):
    """One induction variable: `iv` runs from max(`lower`) in `step`s while it is below min(`upper`).

    A `descending` loop has one result in each map and a negative `step`, and runs from `lower` while
    `iv` is above `upper`.
    """

    def __init__(self, op: LoopOp, range: Range) -> None:
        """It appends its bounds to the operands of `op`."""
        self.iv, (self._lower, low), (self._upper, high), step, self.descending = range
        self.op = op
        start = len(op.operands)
        middle = start + len(low)
        #: Where the operands of the lower bound, the upper bound and the step start.
        self._starts = start, middle, middle + len(high)
        if isinstance(step, int):
            self._step: int | None = step
            op.operands += low + high
        else:
            self._step = None
            op.operands += (*low, *high, step)

    @property
    def lower(self) -> ValueMap:
        start, end, _ = self._starts
        return tuple.__new__(ValueMap, (self._lower, self.op.operands[start:end]))

    @property
    def upper(self) -> ValueMap:
        _, start, end = self._starts
        return tuple.__new__(ValueMap, (self._upper, self.op.operands[start:end]))

    @property
    def step(self) -> Index:
        """An integer, or the value that holds it."""
        return self.op.operands[self._starts[2]] if self._step is None else self._step

    @property
    def range(self) -> Range:
        return Range(self.iv, self.lower, self.upper, self.step, self.descending)

    @property
    def location(self) -> Location:
        """Where its op stands."""
        return self.op.location

    @property
    def depth(self) -> int:
        """1 for an outermost loop."""
        return len(self.op.loops) + self.op.dimensions.index(self) + 1

    def _holder(self) -> Node:
        return self.op

    def __repr__(self) -> str:
        return f"<loop {self.iv} at {self.location}>"


class NegativeStep(Enum):
    """What a loop does if its step is in a value, and that leads away from its bound."""

    UNDEFINED = auto()  # `scf.for`.
    ENDLESS = auto()  # A `while`: the test keeps holding.
    ENDLESS_AFTER_FIRST = auto()  # A `do ... while`: the same, unless its range holds only its start.
    DESCENDS = auto()  # `omp.loop_nest`: it runs while it is above its upper bound.
    DESCENDS_INCLUSIVE = auto()  # The same, down to and with the last value below its upper bound.


class LoopOp(Node):
    """An op that loops: `affine.for`, `scf.parallel` and so on, with a `Loop` per induction variable.

    The body's arguments are the induction variables and then the carried values, which start as
    `inits` and are replaced by what the body yields. `affine.parallel` instead combines what is yielded
    by its `reductions`, and `scf.parallel` combines `inits` with the operands of its `scf.reduce`.
    """

    #: Whether the source claims that the iterations are independent.
    is_parallel = False
    #: Whether that claim rests on something that cannot be seen, such as an option of the compiler.
    may_be_serial = False
    #: Whether a failed assertion ends only its thread, so that other iterations and later code still run.
    outlives_errors = False
    #: Whether each iteration appends to one sequence, as in a comprehension.
    collects = False
    #: Whether the bounds are compared as unsigned numbers.
    is_unsigned = False
    negative_step = NegativeStep.UNDEFINED
    #: Whether all iterations see the same `carried` values, as with the tensors of `scf.forall`.
    shares_carried = False
    reductions: tuple[str, ...] = ()

    def __init__(self, name: str, ranges: Sequence[Range], inits: tuple[Value, ...] = ()) -> None:
        self.name = name
        self.operands = ()
        self.dimensions = tuple([Loop(self, range) for range in ranges])
        self._bound_count = len(self.operands)
        self.operands += inits

    @property
    def inits(self) -> tuple[Value, ...]:
        """Its operands after those of the bounds."""
        return self.operands[self._bound_count :]

    @property
    def body(self) -> Block:
        """The entry block of its region."""
        return self.regions[0].entry

    @property
    def carried(self) -> Sequence[Value]:
        """The body's arguments after the induction variables."""
        return self.body.arguments[len(self.dimensions) :]

    def _own_loops(self) -> tuple[Loop, ...]:
        return self.dimensions

    def _retarget(self, counterparts: Counterparts) -> None:
        super()._retarget(counterparts)
        for loop in self.dimensions:
            copy = counterparts[loop] = object.__new__(Loop)
            vars(copy).update(vars(loop), op=self, iv=counterparts[loop.iv])
        self.dimensions = tuple(counterparts[loop] for loop in self.dimensions)


class Unreduced(Forward):
    """A value that the parallel loop around it carries, though the threads do not combine their copies of it.

    In a serial run its result is its operand, the carried value. In a parallel one the result is not known.
    It is placed at the start of the body, and has the source position of the assignment.
    """

    #: False if each iteration may well assign the variable before it reads it.
    is_sure_to_be_read = True


class Grid(LoopOp):
    """The blocks of a GPU launch, or the threads of one block. The first holds the second as its last op."""

    is_parallel = True
    #: Which of x, y and z each of its dimensions is. Along any other, there is one block or thread.
    axes: tuple[int, ...] = (0, 1, 2)

    @property
    def is_threads(self) -> bool:
        return self.name == "gpu.threads"

    @property
    def inits(self) -> tuple[Value, ...]:
        return ()


class Launch(Grid):
    """The blocks of `gpu.launch`, with its other operands. An asynchronous one has a token as its result."""

    #: The tokens that it waits for.
    dependencies = OperandField[tuple[Value, ...]](())
    cluster_sizes = OperandField[tuple[Value, ...]](())
    #: The bytes of dynamic shared memory.
    shared_memory_size = OperandField[Value | None]()


class GridQuery(Node):
    """An op such as `gpu.thread_id`, whose attribute `dimension` is `x`, `y` or `z`."""

    #: Where a launch around it tells: its value, or for a global id the block id, block size and thread id.
    resolved = OperandField[tuple[Index, ...]](())

    @property
    def is_size(self) -> bool:
        """Whether it asks for a number of blocks or threads, and not for an id."""
        return self.name.endswith("_dim")


class If(Node):
    """`affine.if`, whose operands are in `condition` or not, or `scf.if`, which tests its one operand.

    It has two regions, then and else. The second may be empty. Its results are what they yield.
    """

    def __init__(self, name: str, operands: Sequence[Value], condition: IntegerSet | None = None) -> None:
        super().__init__(name, tuple(operands))
        self.condition = condition


class ExitKind(StrEnum):
    BREAK = "break"
    CONTINUE = "continue"
    RETURN = "return"
    RAISE = "raise"


class Exit(Node):
    """A `break` or `continue` of the op `target`, or a `return` or `raise`, which has none.

    In a loop, it has an operand for each value that the loop carries, as a yield does.
    """

    def __init__(self, kind: ExitKind, target: Node | None = None, operands: tuple[Value, ...] = ()) -> None:
        super().__init__(f"python.{kind}", operands)
        self.kind = ExitKind(kind)
        self.target = target

    def _retarget(self, counterparts: Counterparts) -> None:
        super()._retarget(counterparts)
        self.target = counterparts.get(self.target, self.target)
