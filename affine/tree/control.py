"""Loops, conditions and early exits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ..algebra.maps import IntegerSet
from ..text.source import Location
from .nodes import Block, Index, Node, Value, ValueMap, values_among


class Loop:
    """One induction variable: `iv` runs from max(`lower`) in `step`s while it is below min(`upper`).

    A `descending` loop, which only Python has, has one result in each map and a negative `step`, and
    runs from `lower` while `iv` is above `upper`.
    """

    op: LoopOp
    descending = False

    def __init__(self, iv: Value, lower: ValueMap, upper: ValueMap, step: Index = 1) -> None:
        self.iv = iv
        self.lower = lower
        self.upper = upper
        self.step = step

    @property
    def location(self) -> Location:
        """Where its op stands."""
        return self.op.location

    @property
    def depth(self) -> int:
        """1 for an outermost loop."""
        return len(self.op.loops) + self.op.dimensions.index(self) + 1

    def __repr__(self) -> str:
        return f"<loop {self.iv} at {self.location}>"


class LoopOp(Node):
    """An op that loops: `affine.for`, `scf.parallel` and so on, with a `Loop` per induction variable.

    The body's arguments are the induction variables and then the carried values, which start as
    `inits` and are replaced by what the body yields. `affine.parallel` instead combines what is yielded
    by its `reductions`, and `scf.parallel` combines `inits` with the operands of its `scf.reduce`.
    A GPU launch is a `gpu.launch` over blocks that ends in a `gpu.threads` over threads.
    """

    #: Whether the source claims that the iterations are independent.
    is_parallel = False
    #: Whether the bounds are compared as unsigned numbers.
    is_unsigned = False
    reductions: tuple[str, ...] = ()

    def __init__(self, name: str, dimensions: Sequence[Loop], inits: tuple[Value, ...] = ()) -> None:
        operands: tuple[Value, ...] = ()
        for loop in dimensions:
            loop.op = self
            operands += loop.lower.operands + loop.upper.operands
            if not isinstance(loop.step, int):
                operands += (loop.step,)
        self.name = name
        self.operands = operands + inits
        self.dimensions = tuple(dimensions)
        self.inits = inits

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


class If(Node):
    """`affine.if`, whose operands are in `condition` or not, or `scf.if`, which tests its one operand.

    It has two regions, then and else. The second may be empty. Its results are what they yield.
    """

    def __init__(self, name: str, operands: Sequence[Value], condition: IntegerSet | None = None) -> None:
        super().__init__(name, values_among(operands))
        self.condition = condition


class Exit(Node):
    """Python's `break` or `continue` of the op `target`, or a `return` or `raise`, which has none."""

    def __init__(
        self,
        kind: Literal["break", "continue", "return", "raise"],
        target: Node | None = None,
        operands: tuple[Value, ...] = (),
    ) -> None:
        super().__init__(f"python.{kind}", operands)
        self.kind = kind
        self.target = target
