"""Whether a loop is parallel, a reduction or sequential."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from polyregion.affine import Loop
from polyregion.affine.tree import Exit, LoopOp, Value

from .analysis import Analysis, analysis_of
from .dependence import Dependence
from .reductions import Accumulations


@dataclass(frozen=True)
class LoopKind:
    """`kind` is `parallel`, `reduction` or `sequential`, and `dependence` or `reason` rules out a better one.

    `parallel` and `reduction` are proved. `sequential` is exact only if its dependence is.
    """

    kind: str
    dependence: Dependence | None = None
    reason: str | None = None

    def __str__(self) -> str:
        return self.kind + (f": {self.reason}" if self.reason else "")


def loop_kind(loop: Loop, *, may_alias: bool = False, assume: str | Iterable[str] = ()) -> LoopKind:
    """What one loop carries. Any answer but `sequential` is a proof."""
    return loop_kinds(analysis_of(loop.op.function, may_alias, assume))[loop]


def loop_kinds(analysis: Analysis) -> dict[Loop, LoopKind]:
    function = analysis.model.function
    if (analysis, LoopKind) not in function.cache._results:
        carried: dict[Loop, list[Dependence]] = {loop: [] for loop in function.loops}
        for loop, dependence in analysis.carried():
            carried[loop].append(dependence)
        accumulations = Accumulations(analysis.model)
        function.cache._results[analysis, LoopKind] = {
            loop: _kind(loop, found, accumulations) for loop, found in carried.items()
        }
    kinds: dict[Loop, LoopKind] = function.cache._results[analysis, LoopKind]
    return kinds


def _kind(loop: Loop, carried: list[Dependence], accumulations: Accumulations) -> LoopKind:
    operators = accumulations.operators
    blocking = [
        d for d in carried if d.source not in operators or operators[d.source] != operators.get(d.sink)
    ]
    if blocking:
        shown = min(blocking, key=lambda d: (not d.exact, d.kind != "flow"))
        return LoopKind("sequential", shown, str(shown))
    op = loop.op
    if reason := early_exit(op):
        return LoopKind("sequential", None, reason)
    values = {value: accumulations.carried(op, k) for k, value in enumerate(_carried_values(op))}
    for value, operator in values.items():
        if operator is None:
            return LoopKind("sequential", None, f"it carries {value}, which is not an accumulation")
    if "assign" in op.reductions:
        return LoopKind("sequential", None, "it yields the value of its last iteration")
    if carried:
        return LoopKind("reduction", carried[0], str(carried[0]))
    reason = next((f"it accumulates into {value}" for value, operator in values.items() if operator), None)
    if op.reductions or (op.inits and not op.carried):
        reason = "it combines the values that it yields"
    return LoopKind("reduction" if reason else "parallel", None, reason)


def _carried_values(op: LoopOp) -> list[Value]:
    """The tensors that `scf.forall` shares are not passed from one iteration to the next."""
    return [] if op.name == "scf.forall" else list(op.carried)


def early_exit(op: LoopOp) -> str | None:
    """Why later iterations depend on earlier ones by control, if they do."""
    for inner in op.walk():
        if not isinstance(inner, Exit) or (inner.kind, inner.target) == ("continue", op):
            continue
        if inner.target is None or op not in inner.target.ancestors():
            return f"it may end early, by the {inner.kind} at line {inner.location.line}"
    return None


def order_reason(op: LoopOp) -> str | None:
    """Why its iterations must keep their order whatever they do to memory, if they must."""
    pairs = zip(_carried_values(op), yielded(op.body) or [None] * len(op.carried), strict=False)
    changed = [value for value, following in pairs if following is not value]
    return early_exit(op) or (f"it carries {changed[0]}" if changed else None)
