"""Dumps of passes: which problems of a function are new, though passes rewrite the ops that have them.

Nothing ties an op to its successors, so a fault is known by what passes leave alone: the argument or
global that it is on, whether it reads or writes, and by which end it leaves. A failure is new if no earlier
one accounts for it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import islpy as isl

from polyregion.affine import Location
from polyregion.affine.tree import Access, Constant, Function, Node, Subview, Value, View
from polyregion.affine.tree.functions import KernelCall
from polyregion.affine.tree.tensors import Slice
from polyregion.affine.tree.types import TensorType

from ..bounds.checks import Check
from ..bounds.outcomes import Verdict
from ..bounds.preconditions import failing_of
from ..model import model_of
from ..model.model import Model
from ..model.unchecked import Unchecked
from ..presburger import sets
from .problems import Problem

#: The position of an argument or the name of a global. Passes make and merge all other memory.
Root = int | str | None


class Element(NamedTuple):
    """Where an op leaves its `shape`: at `subscript`, of all in `extent`, in `dimension`."""

    shape: tuple[int, ...]
    dimension: int
    subscript: int
    extent: tuple[int | None, int | None]

    def includes(self, other: Element) -> bool:
        """Whether `other` may be some of the same iterations, as after unrolling or peeling."""
        low, high = self.extent
        is_within = (low is None or low <= other.subscript) and (high is None or other.subscript <= high)
        return (self.shape, self.dimension) == (other.shape, other.dimension) and is_within

    def is_opposite(self, other: Element) -> bool:
        """Whether one only starts too early and the other only ends too late, in one dimension."""
        is_comparable = (len(self.shape), self.dimension) == (len(other.shape), other.dimension)
        return is_comparable and self._ends().isdisjoint(other._ends())

    def _ends(self) -> set[str]:
        low, high = self.extent
        leaves = {"start": low is None or low < 0, "end": high is None or high >= self.shape[self.dimension]}
        return {end for end, is_left in leaves.items() if is_left}


class Fault(NamedTuple):
    """A failing check. Only that of an access `is_write` or not."""

    root: Root
    is_write: bool | None
    element: Element | None
    origin: Location | None
    #: If not, other arguments than its witness's may make it fail elsewhere.
    is_certain: bool
    is_on_tensor: bool

    def may_become(self, later: Fault) -> bool:
        """Whether rewriting its op can give `later`."""
        is_alike = _agree(self.root, later.root) and _agree(self.is_write, later.is_write)
        return is_alike and not self._is_opposite(later)

    def is_still(self, later: Fault) -> bool:
        """Whether `later` is the same fault, or comes of it while its op is still there."""
        if self.origin and self.origin == later.origin:
            return True
        if self.is_on_tensor != later.is_on_tensor:
            return False  # Bufferization has replaced its op, and chosen where the tensor lives.
        if self.root != later.root or not _agree(self.is_write, later.is_write):
            return False
        if self.element and later.element and None not in (self.is_write, later.is_write):
            return self.element.includes(later.element)
        return not self._is_opposite(later)  # A view that is too large makes the accesses through it fail.

    def _is_opposite(self, later: Fault) -> bool:
        if not (self.is_certain and later.is_certain and self.element and later.element):
            return False
        return self.element.is_opposite(later.element)


def _agree(one: object, other: object) -> bool:
    return one is None or other is None or one == other


@dataclass
class History:
    """What has been reported of one function."""

    #: The failures in the latest dump, and earlier ones that may only have gone out of sight.
    faults: list[Fault] = field(default_factory=list)
    #: The sets of parameter values that its conditions have asked for.
    conditions: list[isl.Set] = field(default_factory=list)
    seen: set[Hashable] = field(default_factory=set)


class Dumps:
    """Takes the functions of a file in order. One that is in no dump starts afresh."""

    def __init__(self) -> None:
        #: By a function's name, and then by that of its module, since a dump may or may not show that.
        self._histories: dict[str | None, dict[str | None, History]] = {}
        #: The versions whose problems may have been there before any pass ran.
        self.first_versions: set[Function] = set()
        self._part: Function | None = None
        self._has_seen_all = False
        #: Faults that left a function in this dump. A function that is new in it may have been outlined.
        self._moved: list[Fault] = []
        self._launched: set[Function | None] = set()

    def new_problems(
        self, model: Model, checks: Sequence[Check], problems: Sequence[Problem]
    ) -> list[Problem]:
        function = model.function
        history = self._history(function)
        failing = [
            check for problem in problems if problem.rule == "out-of-bounds" for check in problem.checks
        ]
        faults = {check: _fault(model, check) for check in failing}
        earlier = history.faults
        gone = [old for old in earlier if not any(map(old.is_still, faults.values()))]

        def is_accounted_for(check: Check) -> bool:
            fault = faults.get(check) or _fault(model, check)
            return any(old.is_still(fault) for old in earlier) or any(old.may_become(fault) for old in gone)

        fresh = [problem for problem in problems if _is_new(history, model, problem, is_accounted_for)]
        history.seen.update(_key(model, problem) for problem in problems)
        history.faults = list(faults.values())
        if model.unchecked or any(
            check.verdict in (Verdict.UNKNOWN, Verdict.CONDITIONAL) for check in checks
        ):
            history.faults += [old for old in gone if not any(map(old.may_become, faults.values()))]
        launches = [fault for check, fault in faults.items() if isinstance(check.node, KernelCall)]
        self._moved += gone + [old for old in earlier if any(map(old.is_still, launches))]
        self._launched.update(check.node.callee for check in checks if isinstance(check.node, KernelCall))
        if function in self._launched and function.part.dump:
            # Its launches have its conditions, in the terms that they had before it was outlined.
            return [problem for problem in fresh if problem.rule != "conditional"]
        return fresh

    def _history(self, function: Function) -> History:
        if function.part is not self._part:
            self._has_seen_all |= self._part is not None and _shows_all(self._part)
            self._part, self._moved = function.part, []
        by_module, module = self._histories.setdefault(function.name, {}), _module_name(function)
        if not function.part.dump:
            by_module[module] = History()
        if module in by_module:
            return by_module[module]
        namesakes = [history for name, history in by_module.items() if _agree(name, module)]
        if namesakes:
            return namesakes[0]
        if not self._has_seen_all:
            self.first_versions.add(function)
        by_module[module] = History([fault._replace(root=None, element=None) for fault in self._moved])
        return by_module[module]


def _is_new(
    history: History, model: Model, problem: Problem, is_accounted_for: Callable[[Check], bool]
) -> bool:
    checks = [check for check in problem.checks if not is_accounted_for(check)]
    if problem.checks and not checks:
        return False
    if problem.rule == "out-of-bounds":
        return True
    if _key(model, problem) in history.seen:
        return False
    return problem.rule != "conditional" or _asks_for_more(history, model, checks)


def _asks_for_more(history: History, model: Model, checks: Sequence[Check]) -> bool:
    """Whether some arguments that met all earlier conditions fail now. It notes the conditions, if so."""
    try:
        with sets.budget(5):
            allowed = model.converter.facts(model.variables.values())
            for condition in history.conditions:
                allowed &= condition
            if not any(_fails_within(check, allowed) for check in checks):
                return False
    except sets.TooHard:
        pass
    history.conditions += [each.outside for each in failing_of(checks) if each.outside is not None]
    return True


def _fails_within(check: Check, allowed: isl.Set) -> bool:
    """Where no set is exact, as after a pass has multiplied sizes, the witness stands for all failures."""
    if check.safe_when is not None and check.safe_when_exact:
        return not allowed <= check.safe_when
    if check.witness is None:
        return True
    values = check.witness.parameters
    fixed = " and ".join(f"{name} = {value}" for name, value in values.items())
    return not allowed.is_disjoint(isl.Set(f"[{', '.join(values)}] -> {{ : {fixed} }}"))


def by_cause(problems: Sequence[Problem]) -> list[list[Problem]]:
    """Views and slices that fail by one size have one cause, and so has whatever fails through them."""
    groups: list[list[Problem]] = []
    group_of: dict[tuple[str, Value], list[Problem]] = {}
    for problem in problems:
        op, rule = problem.op, problem.rule
        is_failure = rule in ("out-of-bounds", "suspect")
        size = _size_at_fault(problem.checks[0]) if is_failure else []
        causes = [*size, *_views_under(op)] if is_failure else []
        group = next((group_of[rule, cause] for cause in causes if (rule, cause) in group_of), [])
        if not group:
            groups.append(group)
        group.append(problem)
        if is_failure:
            view = op.results[:1] if isinstance(op, View) else ()
            group_of.update({(rule, cause): group for cause in (*size, *view)})
    return groups


def _size_at_fault(check: Check) -> list[Value]:
    """The size of a view or slice in the dimension that it leaves, if that is computed."""
    op = check.node
    if not isinstance(op, Subview | Slice):
        return []
    detail = check.outcome.detail
    if detail is None or detail.dimension is None:
        return []
    sizes = op.sizes if isinstance(op, Subview) else [lanes.length for lanes in op.lanes]
    at_fault = sizes[detail.dimension : detail.dimension + 1]
    return [size for size in at_fault if isinstance(size, Value) and not isinstance(size.owner, Constant)]


def _views_under(op: Node) -> list[Value]:
    """The views that it takes, and those that they are views of."""
    found = dict.fromkeys(value for value in op.operands if isinstance(value.owner, View))
    pending = list(found)
    while pending:
        view = pending.pop().owner
        if isinstance(view, View) and view.base not in found:
            found[view.base] = None
            pending.append(view.base)
    return list(found)


def _key(model: Model, problem: Problem) -> Hashable:
    op = problem.op
    if op.operands and op.function.derivation:
        model = model_of(op.function)
    return problem.rule, _root(model, op.operands[0]) if op.operands else None, problem.signature


def _fault(model: Model, check: Check) -> Fault:
    op, root = check.node, _root(model, check.memref_value)
    is_write = op.is_write if isinstance(op, Access) else None
    element = _element(check) if isinstance(op, Access | Subview) else None
    is_on_tensor = check.memref_value is not None and isinstance(check.memref_value.type, TensorType)
    return Fault(root, is_write, element, op.origin, check.verdict is Verdict.OUT_OF_BOUNDS, is_on_tensor)


def _element(check: Check) -> Element | None:
    if check.outcome.example is None:
        return None
    witness, detail = check.outcome.example
    if detail.dimension is None:
        return None
    subscript = witness.index[detail.dimension]
    return Element(tuple(witness.shape), detail.dimension, subscript, detail.extent or (None, None))


def _root(model: Model, value: Value | None) -> Root:
    if value in model.buffers and value is not None:
        allocation = model.buffers[value].allocation
        if allocation.declaration:
            return allocation.name
        value = allocation.value
    arguments = model.function.arguments
    return arguments.index(value) if value in arguments else None


def _module_name(function: Function) -> str | None:
    name = function.parent.attributes.get("sym_name") if function.parent else None
    return name if isinstance(name, str) else None


def _shows_all(part: Function) -> bool:
    """Whether it has a whole module, and not just the function that a pass ran on."""
    return any(op.regions and not op.is_function for op in part.children())


def first_of_each(entries: Iterable[Unchecked]) -> list[Unchecked]:
    """What is unchecked, without the ops of a kind that an earlier dump had in the same function."""
    first_parts: dict[Hashable, Function] = {}
    kept = []
    for entry in sorted(entries, key=lambda entry: entry.start):
        part = entry.node.function.part if entry.node else None
        if not part or first_parts.setdefault((entry.function, entry.message), part) is part or not part.dump:
            kept.append(entry)
    return kept
