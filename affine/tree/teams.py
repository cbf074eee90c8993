"""Teams: the parallel loops whose iterations are threads, which wait for each other at barriers."""

from __future__ import annotations

from collections.abc import Sequence

from .cache import per_function
from .calls import body_of, reached_from
from .contents import contents_of
from .control import Grid, GridQuery, LoopOp, Range
from .functions import Function
from .grids import asks_for_an_id
from .nodes import Node
from .rewriting import holders
from .semantics import Barrier, semantics
from .types import INDEX
from .values import Value, ValueMap

#: The attribute of an op that holds the body of an inlined function. It gives that function's name.
INLINED = "polyregion.inlined"


class CalleeBody(LoopOp):
    """The body of an inlined function that returns early. It runs once, and each `return` continues it."""

    def __init__(self, inits: tuple[Value, ...]) -> None:
        super().__init__(
            "polyregion.call", [Range(Value("call", INDEX), ValueMap.of(0), ValueMap.of(1))], inits
        )


def calls_around(op: Node) -> list[Node]:
    """What stands for each call that was inlined around an op, innermost first."""
    return [outer for outer in op.ancestors() if INLINED in outer.attributes]


class BranchToReturn(Node):
    """Marks that its thread has left the branches of a kernel for a block that only returns."""

    def __init__(self) -> None:
        super().__init__("polyregion.branch_to_return")


def is_parallel(op: Node) -> bool:
    return isinstance(op, LoopOp) and op.is_parallel


def team_of(barrier: Node) -> Sequence[Node]:
    """The parallel loops whose iterations are sure to wait for each other at an op, innermost first.

    Outside a GPU, those are the innermost one, and those up to the last whose variable the op is given.
    """
    kind = semantics(barrier).barrier
    if kind not in (Barrier.ALWAYS, Barrier.GRID):
        return ()
    around = list(filter(is_parallel, barrier.ancestors()))
    if any(isinstance(op, Grid) for op in around):
        last = next(k for k in reversed(range(len(around))) if isinstance(around[k], Grid))
        return [op for op in around[: last + 1] if kind is Barrier.GRID or not is_blocks(op)]
    named = (k for k, op in enumerate(around) if any(value.owner is op for value in barrier.operands))
    return around[: max(named, default=0) + 1]


def is_blocks(op: Node) -> bool:
    """Whether its iterations are the blocks of a launch."""
    return isinstance(op, Grid) and not op.is_threads


@per_function
def teams_in(function: Function) -> Sequence[LoopOp]:
    """The grids, and the other parallel loops that a barrier orders, outer ones first."""
    loops = [op for op in holders(function) if isinstance(op, LoopOp) and op.is_parallel]
    ordered = {loop for op in function.walk() for loop in team_of(op)} if loops else set()
    return [op for op in loops if op.dimensions and (isinstance(op, Grid) or op in ordered)]


def calls_a_barrier(op: Node) -> bool:
    """Whether it is a call that leads to a barrier."""
    callee = body_of(op)
    return callee is not None and any(map(has_loose_barrier, reached_from(callee)))


@per_function
def has_loose_barrier(function: Function) -> bool:
    """Whether it has a barrier outside any parallel loop, so that the threads are those of a caller."""
    return any(map(_is_loose_barrier, function.walk()))


def runs_in_threads(function: Function) -> bool:
    """Whether it means to be run by the threads of a caller: it waits for them, or asks which one it is."""
    contents = contents_of(function)
    if function.argument_ranges and function.visibility == "private":
        return True  # It is passed its ids.
    if contents.has(GridQuery) and any(map(asks_for_an_id, contents.ops)):
        return True
    return any(_is_loose_barrier(op) for op in contents.ops if type(op) is Node and not op.results)


def _is_loose_barrier(op: Node) -> bool:
    return semantics(op).barrier in (Barrier.ALWAYS, Barrier.GRID) and not team_of(op)


def barriers_in(code: Node) -> set[Barrier]:
    """The kinds of barrier in an op and in all that it calls."""
    callees = {callee for op in code.walk() if (body := body_of(op)) for callee in reached_from(body)}
    return {semantics(op).barrier for holder in (code, *callees) for op in holder.walk()}


def waits_at_barriers(loop: LoopOp) -> bool:
    """Whether the iterations of a loop wait for each other, in it or in a function that it calls."""
    if not loop.is_parallel:
        return False
    calls = filter(calls_a_barrier, loop.walk())
    return loop in teams_in(loop.function) or any(
        next(filter(is_parallel, op.ancestors())) is loop for op in calls
    )
