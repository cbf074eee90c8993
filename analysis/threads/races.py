"""Two threads that touch one element, of which one writes it, with no barrier of both between them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from polyregion.affine.tree import Node, Value
from polyregion.affine.tree.grids import is_workgroup_memory
from polyregion.affine.tree.teams import is_blocks

from ..dependences.coordinates import EXACT, Cell, Coordinates, cell, coordinates_for
from ..dependences.delinearization import Delinearizer
from ..dependences.pairs import sharing_pairs
from ..dependences.races import Harm
from ..dependences.same_values import deciding_integers, steady_loads
from ..model.effects.effect import Effect
from ..model.memory.aliases import Storage
from ..model.scopes import Scope
from ..model.wording import quoted
from ..presburger import sets
from ..presburger.conditions import FALSE, Condition, IsZero, all_of, equal, negation, within
from .divergence import Divergences
from .locks import Locks
from .ordering import Clock, Moment, Timing
from .owners import Owners
from .questions import Answer, Demand, Question, Solver

_OUT_OF_BOUNDS = "it happens only out of bounds"
_UNKNOWN_ELEMENTS = "it is not known which elements they touch"
_MAY_BE_ONE = "it is not known whether they touch the same memory"


class Clash(NamedTuple):
    """The worst that two effects do to each other. The threads of the `answer` run them in this order."""

    harm: Harm
    ends: tuple[Effect, Effect]
    answer: Answer
    #: The parallel loop in whose iterations the threads differ.
    team: Node


class _Meeting(NamedTuple):
    question: Question
    timing: Timing
    #: Why the two may not touch one element after all.
    doubt: str | None


def _cited(op: Node) -> str:
    return f"{quoted(op)} at line {op.location.line}"


class Races:
    """Those among the `effects` of one team."""

    def __init__(
        self, clock: Clock, solver: Solver, divergences: Divergences, effects: Sequence[Effect]
    ) -> None:
        self._clock, self._solver, self._divergences = clock, solver, divergences
        self._team, self._model = clock.team, clock.team.model
        self._effects = [effect for effect in effects if self._team.ids[0] in effect.scope.levels]
        self._locks = Locks(clock)
        self._delinearizer = Delinearizer(self._model)
        self._owners = Owners(self._team, self._delinearizer)
        self._anywhere = Scope()
        self._cells: dict[tuple[Effect, Coordinates], Cell] = {}
        self._signatures: dict[Effect, tuple[Hashable, tuple[int, ...]]] = {}
        self._apart: set[Hashable] = set()

    def pairs(self) -> Iterator[tuple[Effect, Effect]]:
        """Those that may share memory, each once. One of the two writes, and not both are atomic."""
        shared = [effect for effect in self._effects if not self._is_on_private_memory(effect)]
        order = {effect: position for position, effect in enumerate(shared)}
        found = {
            (first, second)
            for first, second, subject in sharing_pairs(shared, with_input=False)
            if order[first] <= order[second] and not (first.is_atomic and second.is_atomic)
            if not (isinstance(subject.identity, Value) and self._is_private(subject.identity))
        }
        return iter(sorted(found, key=lambda pair: (order[pair[0]], order[pair[1]])))

    def _is_on_private_memory(self, effect: Effect) -> bool:
        if effect.allocation and is_blocks(self._team.op) and is_workgroup_memory(effect.allocation.value):
            return True
        return all(map(self._is_private, effect.storages))

    def _is_private(self, storage: Storage) -> bool:
        """Whether each iteration of the team has its own."""
        if not isinstance(storage, Value):
            return False
        if is_blocks(self._team.op) and is_workgroup_memory(storage):
            return True
        buffer = self._model.buffers.get(storage)
        return (
            buffer is not None
            and buffer.allocation.is_fresh
            and self._team.ids[0] in buffer.allocation.levels
        )

    def clash(self, first: Effect, second: Effect) -> Clash | None:
        if self._clock.are_always_parted(first.op, second.op, self._divergences.converges):
            return None
        key = self._key(first, second)
        if key in self._apart or self._owners.keep_apart(first, second):
            return None
        try:
            with self._solver.allowance.budget(10):
                meetings = list(self._meetings(first, second))
        except sets.TooHard as error:
            return Clash(Harm.POSSIBLE, (first, second), Answer(None, str(error)), self._team.op)
        clashes = []
        for meeting in meetings:
            if not self._solver.is_refuted(meeting.question):
                clashes.append(self._judge(first, second, meeting))
                if clashes[-1].harm is Harm.CERTAIN:
                    break
        if not clashes:
            self._apart.add(key)
        return max(clashes, key=lambda clash: clash.harm, default=None)

    def _key(self, first: Effect, second: Effect) -> Hashable:
        """The fast path: pairs whose subscripts differ by the same constants are apart alike."""
        if first.allocation is not second.allocation:
            return first, second
        (one, offsets), (other, others) = self._signature(first), self._signature(second)
        return one, other, tuple(b - a for a, b in zip(offsets, others, strict=False))

    def _signature(self, effect: Effect) -> tuple[Hashable, tuple[int, ...]]:
        if effect not in self._signatures:
            touched = effect.touched
            if touched and effect.has_exact_subscripts and not (touched.lanes or touched.buffer.is_flat):
                place = touched.buffer.locate(touched.index)
                traits = effect.allocation, effect.scope, touched.active, self._clock.stretch(effect.node)
                self._signatures[effect] = (
                    (*traits, *(t.parts for t in place)),
                    tuple(t.constant for t in place),
                )
            else:
                self._signatures[effect] = effect, ()
        return self._signatures[effect]

    def _meetings(self, first: Effect, second: Effect) -> Iterator[_Meeting]:
        team = self._team
        for timing in self._clock.timings(first.op, second.op, self._divergences.converges):
            other = timing.second
            if self._are_swapped(first, second, timing):
                continue
            coordinates = self._coordinates(first, second, timing)
            ours, theirs = self._compared(first, second, coordinates)
            pairs = [(a, other.term(b)) for a, b in zip(ours.terms, theirs.terms, strict=True)]
            if any(equal(a, b) is FALSE for a, b in pairs):
                continue
            conditions = [ours.active, other.condition(theirs.active), timing.holds]
            conditions += [negation(between.surely) for _, between in timing.barriers]
            conditions += [team.are_distinct(other), *(IsZero([a - b]) for a, b in pairs)]
            ends = Moment(first.op, team.first), Moment(second.op, other)
            doubt = None
            if not (first.is_must_access and second.is_must_access):
                doubt = _UNKNOWN_ELEMENTS
            elif coordinates not in EXACT:
                doubt = _MAY_BE_ONE
            yield _Meeting(Question(team, ends, tuple(conditions)), timing, doubt)

    def _is_one_memref(self, effect: Effect, timing: Timing) -> bool:
        """Whether the memref that it names is the same for both threads."""
        allocation = effect.allocation
        if allocation is None:
            return False
        if self._team.ids[0] not in allocation.levels:
            return True
        return self._team.is_same(allocation.value, allocation.levels, timing.together)

    def _are_swapped(self, first: Effect, second: Effect, timing: Timing) -> bool:
        """Whether they are on the two halves of a double buffer, in one round."""
        is_other = second.allocation is not None and second.allocation.value in first.apart_from
        return is_other and self._is_one_memref(first, timing) and self._is_one_memref(second, timing)

    def _coordinates(self, first: Effect, second: Effect, timing: Timing) -> Coordinates:
        if not (first.has_known_subscripts and second.has_known_subscripts):
            return Coordinates.NONE
        if first.allocation is second.allocation and self._is_one_memref(first, timing):
            return coordinates_for(first, second)
        return Coordinates.NONE

    def _compared(self, first: Effect, second: Effect, coordinates: Coordinates) -> Sequence[Cell]:
        """`b * size + t` is compared as `[b, t]`."""
        cells = self._cell(first, coordinates), self._cell(second, coordinates)
        return self._delinearizer.cells((self._anywhere, self._anywhere), cells)

    def _cell(self, effect: Effect, coordinates: Coordinates) -> Cell:
        """In the variables of the first thread. It is `active` only where the op runs."""
        if (effect, coordinates) not in self._cells:
            own, (active, terms) = self._team.own, cell(effect, coordinates)
            runs = self._team.domain(effect.op).whole
            active = all_of((runs, own.condition(active))) if active.leaves else runs
            self._cells[effect, coordinates] = Cell(active, tuple(map(own.term, terms)))
        return self._cells[effect, coordinates]

    def _judge(self, first: Effect, second: Effect, meeting: _Meeting) -> Clash:
        question, timing, doubt = meeting
        ends, team = (first, second), self._team.op
        is_benign = doubt is None and self._store_same_value(first, second, meeting)
        if doubt is None and (lock := self._locks.between(first.op, second.op)):
            doubt = f"{_cited(lock)} may be a barrier or a lock that orders them"
        if doubt:
            return Clash(Harm.BENIGN if is_benign else Harm.POSSIBLE, ends, Answer(None, doubt), team)
        demands = [
            Demand(negation(between.possibly), f"{_cited(op)} may order them", is_about_unknowns=True)
            for op, between in timing.barriers
        ]
        inside = all_of(
            end.thread.condition(self._in_bounds(effect))
            for end, effect in zip(question.ends, ends, strict=True)
        )
        subscripts = [term for end in ends if end.touched for term in end.touched.index]
        answer = self._solver.real_case(question, [*demands, Demand(inside, _OUT_OF_BOUNDS)], subscripts)
        if is_benign:
            return Clash(Harm.BENIGN, ends, answer, team)
        return Clash(Harm.CERTAIN if answer.case else Harm.POSSIBLE, ends, answer, team)

    def _in_bounds(self, effect: Effect) -> Condition:
        """In those of its memref, and in those of what that is a view of."""
        assert effect.touched is not None
        buffer, index = effect.touched.buffer, effect.touched.index
        inside = [*map(within, index, buffer.shape or ())]
        if not (buffer.is_contained or buffer.is_flat):
            inside += map(within, buffer.locate(index), buffer.allocation.shape or ())
        return self._team.own.condition(all_of(inside))

    def _store_same_value(self, first: Effect, second: Effect, meeting: _Meeting) -> bool:
        """True is a proof."""
        if first.stored is None or second.stored is None or first.stored.type != second.stored.type:
            return False
        if any(end.touched is None or end.touched.buffer.width != 1 for end in (first, second)):
            return False
        team, timing, owner = self._team, meeting.timing, first.stored.owner
        if first.stored is second.stored and owner and owner in self._model.scopes:
            levels = (
                self._model.scopes[owner].levels
                if first.stored in owner.results
                else self._model.inner_levels.get(owner)
            )
            if levels is not None and team.is_same(first.stored, levels, timing.together):
                return True
        integers = deciding_integers(self._model, team.op, (first.stored, second.stored), self._steady_loads)
        if not integers:
            return integers is not None
        agree = all_of(equal(team.own.term(a), timing.second.term(team.own.term(b))) for a, b in integers)
        return self._solver.is_refuted(meeting.question.where(negation(agree)))

    @cached_property
    def _steady_loads(self) -> set[Node]:
        return steady_loads(self._effects)
