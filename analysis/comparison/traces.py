"""All that a function does to its arguments and globals, in order, with its calls inlined and views composed.

A trace is over terms that are given for the parameters, so that two functions can be put in the same terms.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from polyregion.affine.tree import GetGlobal, Global, Node, OperandAccess, Value
from polyregion.affine.tree.calls import passed_values
from polyregion.affine.tree.structured import Structured

from ..model import model_of
from ..model.assumptions.syntax import AssumptionError
from ..model.counterparts import Visible
from ..model.effects.arguments import passed_terms
from ..model.effects.callees import may_be_barrier, summarized_callee
from ..model.effects.collection import effects
from ..model.effects.effect import Effect
from ..model.memory.accesses import AccessFunction
from ..model.memory.aliases import Storage, aliases_of
from ..model.memory.buffers import delinearize
from ..model.memory.overlap import overlapping_layout
from ..model.model import Model
from ..model.scopes import Induction, Level, Scope
from ..model.wording import describe
from ..presburger.conditions import TRUE, Condition, Substitution
from ..presburger.terms import Atom, Role, Term, Unknown, Variable
from .demands import demands_of

#: Past this many, a call is no longer inlined, and its summary has to do.
_MAX_CALLS = 500


class Repeat(Variable):
    """The variable of a loop, `nesting` deep. `sign` is -1 if it counts down, and 0 if it has no order."""

    def __init__(self, level: Level, nesting: int) -> None:
        self.nesting, self.sign = nesting, 0
        if not isinstance(level, Induction):
            super().__init__(Role.LOCAL)
            return
        super().__init__(Role.LOCAL, level.low, level.high)
        # Iterations that wait for each other do not run one after another.
        if not (level.loop.op.is_parallel and any(map(may_be_barrier, level.op.walk()))):
            self.sign = level.sign


class Data(Unknown):
    """An unknown value in a trace. Its `levels` are `Repeat`s."""


class Place(NamedTuple):
    """The elements at `subscripts`, for all `active` `lanes`. A flat one has a row-major address."""

    subscripts: tuple[Term, ...]
    is_flat: bool
    lanes: tuple[Variable, ...]
    active: Condition


@dataclass(frozen=True, eq=False)
class Touch:
    """In each iteration of `loops` where `conditions` hold, `op` touches a `place`, or else any element."""

    op: Node
    reads: bool
    writes: bool
    loops: tuple[Repeat, ...]
    conditions: tuple[Condition, ...]
    place: Place | None
    #: Why it may not happen, or may be at other elements.
    doubt: str | None


class Demand(NamedTuple):
    """Unless `holds` wherever `conditions` do, the function is undefined or stops. `failure` says how."""

    conditions: tuple[Condition, ...]
    holds: Condition
    failure: str


@dataclass
class Trace:
    touches: dict[Visible, list[Touch]] = field(default_factory=dict)
    #: The shape of each global that it touches at known subscripts.
    global_shapes: dict[Visible, tuple[Term, ...]] = field(default_factory=dict)
    demands: list[Demand] = field(default_factory=list)
    #: What is taken for granted of the function as a whole.
    doubts: list[str] = field(default_factory=list)
    num_calls: int = 0


def trace_of(model: Model, parameters: Mapping[str, Term]) -> Trace:
    trace = Trace()
    _Frame(trace, model, parameters).run()
    return trace


class _Site(NamedTuple):
    """Where something runs, in the terms of the trace."""

    loops: tuple[Repeat, ...] = ()
    conditions: tuple[Condition, ...] = ()
    doubt: str | None = None


class _Call(NamedTuple):
    caller: _Frame
    op: Node
    site: _Site


class _Frame:
    """One call of a function. Its loops and unknown values get variables of their own."""

    def __init__(
        self, trace: Trace, model: Model, parameters: Mapping[str, Term], call: _Call | None = None
    ) -> None:
        self.trace, self.model, self.call = trace, model, call
        self._atoms: dict[Atom, Term] = {model.variables[name]: term for name, term in parameters.items()}
        self._substitution = Substitution(self._atoms)
        self._repeats: dict[Level, Repeat] = {}
        self._entry = call.site if call else _Site()
        self._sites: dict[Scope | None, _Site] = {None: self._entry}

    def run(self) -> None:
        self._note_demands()
        inlined: dict[Node, bool] = {}
        for effect in _in_order(effects(self.model)):
            op = effect.node
            if op not in inlined:
                inlined[op] = self._inline(op)
            if not (inlined[op] and effect.is_summary):
                self._add(effect)

    def _note_demands(self) -> None:
        model, trace = self.model, self.trace
        trace.doubts += [f"it is not known whether {words}" for words in model.hidden_asserts]
        trace.doubts += [omission.message for omission in model.function.omissions]
        for scope, holds, failure in demands_of(model):
            site = self._site(scope)
            if not site.doubt:
                trace.demands.append(Demand(site.conditions, self._condition(holds), failure))

    def _inline(self, op: Node) -> bool:
        callee = summarized_callee(op)
        if callee is None or self.trace.num_calls >= _MAX_CALLS:
            return False
        try:
            model = model_of(callee)
        except AssumptionError:
            return False
        terms = passed_terms(self.model, op, model)
        if terms is None:
            return False
        self.trace.num_calls += 1
        call = _Call(self, op, self._site(self.model.scopes[op]))
        _Frame(self.trace, model, {name: self._term(term) for name, term in terms.items()}, call).run()
        return True

    def _add(self, effect: Effect) -> None:
        op, site, touched = effect.op, self._site(effect.scope), effect.touched
        if touched and (levels := _own_loops(self.model, effect)):
            site, touched = self._in_own_loops(site, touched, levels)
        doubt = site.doubt
        if touched and touched.unknown_elements:
            doubt = touched.unknown_elements
        elif not effect.is_must_access:
            doubt = f"it is not known just what {describe(op)} touches"
        touch = Touch(op, effect.reads, effect.writes, site.loops, site.conditions, None, doubt)
        self._record(touch, effect.storages, touched)

    def _in_own_loops(
        self, site: _Site, touched: AccessFunction, levels: Sequence[Level]
    ) -> tuple[_Site, AccessFunction]:
        """The lanes of a structured op are its loops, whose order decides what it reads first."""
        loops = self._loops(levels)
        own = loops[len(site.loops) :]
        lanes = Substitution({lane: loop.term for lane, loop in zip(touched.lanes, own, strict=True)})
        conditions = (*site.conditions, self._condition(lanes.condition(touched.active)))
        index = tuple(map(lanes.term, touched.index))
        return _Site(loops, conditions, site.doubt), AccessFunction(touched.buffer, index)

    def _record(self, touch: Touch, storages: Sequence[Storage], touched: AccessFunction | None) -> None:
        """Follows a touch out through the callers, up to the memory that the outermost one shows."""
        arguments = self.model.function.arguments
        for storage in storages:
            if not (isinstance(storage, Global | str) or storage in arguments):
                continue
            place = None
            if touched and len(storages) == 1 and self._is_placed_in(storage, touched):
                place = self._place(touched)
            doubt = touch.doubt
            if place is None and doubt is None:
                doubt = f"it is not known where in its allocation {describe(touch.op)} lies"
            found = replace(touch, place=place, doubt=doubt)
            shape = touched.buffer.allocation.shape if touched and place else None
            if isinstance(storage, Value) and self.call:
                self._hand_up(found, storage, tuple(map(self._term, shape or ())), self.call)
                continue
            memory = arguments.index(storage) if isinstance(storage, Value) else _name_of(storage)
            self.trace.touches.setdefault(memory, []).append(found)
            if shape is not None and isinstance(memory, str):
                self.trace.global_shapes[memory] = shape

    def _is_placed_in(self, storage: Storage, touched: AccessFunction) -> bool:
        allocation = touched.buffer.allocation
        if touched.unknown_elements or allocation.unverified_extent or allocation.shape is None:
            return False
        is_its_own = storage is allocation.value or isinstance(allocation.value.owner, GetGlobal)
        return is_its_own and overlapping_layout(self.model, allocation) is None

    def _place(self, touched: AccessFunction) -> Place:
        touched, index = touched.placed()
        active = self._condition(touched.active)
        return Place(tuple(map(self._term, index)), touched.buffer.is_flat, touched.lanes, active)

    def _hand_up(self, touch: Touch, argument: Value, shape: Sequence[Term], call: _Call) -> None:
        caller, place = call.caller, touch.place
        operand = passed_values(call.op, self.model.function)[argument]
        touched = None
        if place and operand in caller.model.buffers:
            index = tuple(delinearize(place.subscripts[0], shape)) if place.is_flat else place.subscripts
            touched = AccessFunction(caller.model.buffer(operand), index, place.lanes, place.active)
        caller._record(touch, aliases_of(caller.model.function, False).storages(operand), touched)

    def _site(self, scope: Scope) -> _Site:
        missing = [outer for outer in scope.chain() if outer not in self._sites]
        for inner in reversed(missing):
            _, conditions, doubt = self._sites[inner.parent]
            loops = self._loops(inner.levels)
            if (own := inner.own_condition()) is not TRUE:
                conditions += (self._condition(own),)
            if inner.unknown_guard and not doubt:
                doubt = f"it is not known whether {inner.unknown_guard}"
            self._sites[inner] = _Site(loops, conditions, doubt)
        return self._sites[scope]

    def _loops(self, levels: Iterable[object]) -> tuple[Repeat, ...]:
        loops = list(self._entry.loops)
        for level in levels:
            assert isinstance(level, Level)
            if level not in self._repeats:
                self._repeats[level] = Repeat(level, len(loops) + 1)
            loops.append(self._repeats[level])
        return tuple(loops)

    def _term(self, term: Term) -> Term:
        return self._covering(term.leaves).term(term)

    def _condition(self, condition: Condition) -> Condition:
        return self._covering(condition.leaves).condition(condition)

    def _covering(self, leaves: frozenset[Atom]) -> Substitution:
        """A substitution that has a counterpart for each loop and unknown value among these."""
        known = len(self._atoms)
        for leaf in sorted(leaves.difference(self._atoms), key=lambda leaf: leaf.serial):
            if isinstance(leaf, Induction):
                self._atoms[leaf] = self._loops((*leaf.outside.levels, leaf))[-1].term
            elif isinstance(leaf, Unknown) and not isinstance(leaf, Data):
                self._atoms[leaf] = Data(
                    leaf.label, leaf.why, self._loops(leaf.levels), leaf.low, leaf.high
                ).term
        if len(self._atoms) > known:
            self._substitution = Substitution(self._atoms)
        return self._substitution


def _name_of(storage: Storage) -> str:
    return storage.symbol if isinstance(storage, Global) else str(storage).removeprefix("@")


def _own_loops(model: Model, effect: Effect) -> Sequence[Level]:
    """For an operand of a structured op, all the levels around that op's payload."""
    node = effect.node
    if not (isinstance(node, OperandAccess) and isinstance(node.op, Structured) and node.indexing_map):
        return ()
    return model.inner_levels[node.op]


def _in_order(found: Iterable[Effect]) -> Iterator[Effect]:
    """A structured op writes its outputs after whatever its payload does."""
    waiting: list[Effect] = []
    for effect in found:
        op = effect.op
        while waiting and waiting[-1].op not in (op, *op.ancestors()):
            yield waiting.pop()
        if effect.writes and isinstance(op, Structured):
            waiting.append(effect)
        else:
            yield effect
    yield from reversed(waiting)
