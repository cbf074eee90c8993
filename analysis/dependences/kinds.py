"""Whether a loop is parallel, a reduction or sequential."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from polyregion.affine import Function, Loop
from polyregion.affine.tree import Exit, ExitKind, LoopOp, Value
from polyregion.affine.tree.cache import per_function
from polyregion.affine.tree.flow import carried_by, incoming

from ..model.effects.callees import freeing_op, has_unknown_effects, may_be_barrier
from .analysis import Analysis, analysis_of
from .dependence import Dependence, DependenceKind, Word
from .reductions import Accumulations, accumulations_of


class Parallelism(Word):
    PARALLEL = "parallel"
    REDUCTION = "reduction"
    SEQUENTIAL = "sequential"


@dataclass(frozen=True)
class LoopKind:
    """`kind` is `parallel`, `reduction` or `sequential`, and `dependence` or `reason` rules out a better one.

    `parallel` and `reduction` are proved. `sequential` is exact only if its dependence is.
    """

    kind: Parallelism
    dependence: Dependence | None = None
    reason: str | None = None

    def __str__(self) -> str:
        return f"{self.kind}: {self.reason}" if self.reason else str(self.kind)


def loop_kind(loop: Loop, *, may_alias: bool = False, assume: str | Iterable[str] = ()) -> LoopKind:
    """What one loop carries. Any answer but `sequential` is a proof."""
    return loop_kinds(analysis_of(loop.op.function, may_alias, assume))[loop]


def loop_kinds(analysis: Analysis) -> dict[Loop, LoopKind]:
    return _loop_kinds(analysis.model.function, analysis)


@per_function
def _loop_kinds(function: Function, analysis: Analysis) -> dict[Loop, LoopKind]:
    carried: dict[Loop, list[Dependence]] = {loop: [] for loop in function.loops}
    if not carried:
        return {}
    for loop, dependence in analysis.carried():
        carried[loop].append(dependence)
    accumulations = accumulations_of(analysis.model)
    return {loop: _kind(loop.op, found, accumulations) for loop, found in carried.items()}


def _kind(op: LoopOp, carried: list[Dependence], accumulations: Accumulations) -> LoopKind:
    operators = accumulations.operators
    blocking = [
        d for d in carried if d.source not in operators or operators[d.source] != operators.get(d.sink)
    ]
    if blocking:
        shown = min(blocking, key=lambda d: (not d.exact, d.kind is not DependenceKind.FLOW))
        return LoopKind(Parallelism.SEQUENTIAL, shown, str(shown))
    if reason := _early_exit(op) or _barrier(op) or _free(op):
        return LoopKind(Parallelism.SEQUENTIAL, reason=reason)
    accumulators = []
    for value in carried_by(op):
        chain = accumulations.carried(op, value)
        if chain is None:
            return LoopKind(
                Parallelism.SEQUENTIAL, reason=f"it carries {value}, which is not an accumulation"
            )
        if chain.operator:
            accumulators.append(value)
    if "assign" in op.reductions:
        return LoopKind(Parallelism.SEQUENTIAL, reason="it yields the value of its last iteration")
    if carried:
        return LoopKind(Parallelism.REDUCTION, carried[0], str(carried[0]))
    if op.reductions or (op.inits and not op.carried):
        return LoopKind(Parallelism.REDUCTION, reason="it combines the values that it yields")
    if accumulators:
        return LoopKind(Parallelism.REDUCTION, reason=f"it accumulates into {accumulators[0]}")
    return LoopKind(Parallelism.PARALLEL)


def _early_exit(op: LoopOp) -> str | None:
    """Why later iterations depend on earlier ones by control, if they do."""
    for inner in op.walk():
        if not isinstance(inner, Exit) or (inner.kind, inner.target) == (ExitKind.CONTINUE, op):
            continue
        if inner.target is None or op not in inner.target.ancestors():
            return f"it may end early, by the {inner.kind} at line {inner.location.line}"
    return None


def _barrier(op: LoopOp) -> str | None:
    """At a barrier of a parallel loop further out, what other threads do is ordered with its iterations."""
    pending = [] if op.is_parallel else list(op.children())
    for inner in pending:
        if may_be_barrier(inner) and not has_unknown_effects(inner):
            return f"it waits for other threads at line {inner.location.line}"
        if not (inner.is_function or (isinstance(inner, LoopOp) and inner.is_parallel)):
            pending += inner.children()
    return None


def _free(op: LoopOp) -> str | None:
    """Earlier iterations may use what a later one frees."""
    if inner := freeing_op(op):
        return f"it frees memory from outside at line {inner.location.line}"
    return None


def order_reason(op: LoopOp, accumulators: Collection[Value] = ()) -> str | None:
    """Why its iterations must keep their order whatever they do to memory, if they must.

    The carried values that are `accumulators` may be combined in any order.
    """
    if reason := _early_exit(op) or _barrier(op) or _free(op):
        return reason
    if op.collects:
        return "it collects its results in order"
    sources = incoming(op.function)
    for value in carried_by(op):
        if value in accumulators:
            continue
        if value not in sources or any(update is not value for update in sources[value][1:]):
            return f"it carries {value}"
    return None
