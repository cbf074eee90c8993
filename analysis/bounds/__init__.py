"""The bound checker: can an access, a view or a call leave its buffer?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from polyregion.affine.tree import Access, Call, Function, Module, Node, View

from ..model import model_of
from ..model.accesses import masks
from ..model.assumptions import Assumption, AssumptionError, as_assumptions
from ..model.model import Model
from ..presburger import sets
from . import intervals
from .calls import Summary, check_call
from .checks import SAFE, Check, Outcome
from .obligations import obligations
from .solver import BoundsSolver, unknown

__all__: list[str] = []


class Checks(list[Check]):
    """Checks in source order: a list that a notebook shows as annotated source."""

    def _repr_html_(self) -> str:
        from ..notebook.display import checks_html  # It is built on this module.

        return checks_html(self)


def check_bounds(target: Function | Module, *, assume: str | Iterable[str] = ()) -> Checks:
    """A check for each access, view and call. Every verdict but `unknown` is exact.

    `assume` states facts about the arguments, such as `"%n <= dim(%A, 0)"`. One that cannot be read,
    fits no function or cannot hold raises AssumptionError, as does such a comment in the source.
    """
    functions = target.functions if isinstance(target, Module) else [target]
    checker = Checker(as_assumptions(assume, functions))
    found = (check for function in functions for check in checker.checks(function))
    return Checks(sorted(found, key=lambda check: check.node.start))


class Checker:
    """Checks functions, callees before their callers, each of them once."""

    def __init__(self, assumptions: Sequence[Assumption] = ()) -> None:
        self.assumptions = assumptions
        self._checks: dict[Function, list[Check] | AssumptionError] = {}
        self._summaries: dict[object, Summary] = {}

    def model(self, function: Function) -> Model:
        return model_of(function, self.assumptions)

    def checks(self, function: Function) -> list[Check]:
        """In source order. Raises AssumptionError."""
        pending, entered = [function], set()
        while pending:
            current = pending[-1]
            if current in self._checks:
                pending.pop()
                continue
            try:
                model = self.model(current)
            except AssumptionError as error:
                self._checks[current] = error
                continue
            callees = [
                op.callee for op in model.checked if type(op) is Call and op.callee and op.callee.regions
            ]
            if callees and current not in entered:
                entered.add(current)
                pending += [callee for callee in callees if callee not in entered]
            else:
                for callee in callees:
                    self._summarize(callee)
                self._checks[current] = self._judge_all(BoundsSolver(model))
        result = self._checks[function]
        if isinstance(result, AssumptionError):
            raise result
        return result

    def _summarize(self, function: Function) -> None:
        checks = self._checks.get(function)
        if function not in self._summaries and isinstance(checks, list):
            model = self.model(function)
            bare = self._judge_all(BoundsSolver(model, trusting=False)) if model.assumed else checks
            self._summaries[function] = Summary(model, checks, bare)

    def _judge_all(self, judge: BoundsSolver) -> list[Check]:
        model, checks = judge.model, []
        shared: dict[object, Outcome] = {}
        for op in model.checked:
            if type(op) is Call:
                checks.append(check_call(judge, op, self._summaries))
            elif intervals.is_plainly_safe(model, op):
                checks.append(Check(op, SAFE))
            else:
                key = _structure(model, op)
                if key not in shared:
                    shared[key] = _judge(judge, op)
                checks.append(Check(op, shared[key]))
        checks.sort(key=lambda check: check.node.start)
        return checks


def _structure(model: Model, op: Node) -> object:
    """Equal for ops that are bound to get the same outcome."""
    if type(op) is Access and op.indices and not (op.lanes or op.unmodelled or masks(op)):
        return model.scopes[op], op.memref, op.wraps, *model.apply(*op.indices, op)
    return op


def _judge(judge: BoundsSolver, op: Node) -> Outcome:
    model = judge.model
    try:
        with sets.budget():
            found, scope = obligations(model, op), model.scopes[op]
    except sets.TooHard as error:
        return unknown(str(error))
    buffers = [
        model.buffers[v] for v in (*op.operands, *op.results[: isinstance(op, View)]) if v in model.buffers
    ]
    requirements = list(dict.fromkeys(need for buffer in buffers for need in buffer.requirements))
    is_plain = not (requirements or scope.requirements or model.has_undefined_values)
    if is_plain and all(not need.doubt and intervals.is_proved(need.holds) for need in found):
        return SAFE
    return judge.outcome(scope, found, requirements)
