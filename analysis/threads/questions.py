"""Whether two threads can do something together: a proof that they cannot, or a real case."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from math import prod
from typing import NamedTuple

import islpy as isl

from polyregion.affine.tree import Grid, Node

from ..model.executions import Executions, has_products
from ..model.scopes import Level, is_fixed_by
from ..presburger import sets
from ..presburger.allowance import Allowance
from ..presburger.conditions import TRUE, Condition, Substitution, all_of, at_least
from ..presburger.terms import Atom, NonAffine, Term, Unknown, Variable
from .ordering import Clock, Moment
from .shapes import BlockShapes
from .team import Team

#: Of the combinations of rounds, only so many are tried.
_MAX_CASES = 48


@dataclass(frozen=True, eq=False)
class Question:
    """Whether `conditions` can hold of two threads at their `ends`."""

    team: Team
    ends: tuple[Moment, Moment]
    conditions: tuple[Condition, ...]
    #: What fixes the rounds of some loops, and those loops with the end that each is around.
    pins: tuple[Substitution, ...] = ()
    pinned: frozenset[tuple[Moment, Level]] = frozenset()
    #: The integers that those loops move, in the variables of the first thread.
    moved: tuple[tuple[Moment, Unknown], ...] = ()

    def where(self, *conditions: Condition) -> Question:
        for pin in self.pins:
            conditions = tuple(map(pin.condition, conditions))
        return replace(self, conditions=self.conditions + conditions)

    def term(self, term: Term) -> Term:
        for pin in self.pins:
            term = pin.term(term)
        return term

    @cached_property
    def executions(self) -> Executions:
        model = self.team.model
        return Executions(model.converter, (model.assumed, *self.conditions))

    def is_refuted(self) -> bool:
        """True is a proof."""
        executions = self.executions
        if executions.is_empty_to_isl():
            return True
        if not has_products(executions.leaves):
            return False
        strides = list(self.team.stride_facts(self.ends[1].thread, executions.leaves))
        return (bool(strides) and executions.where(*strides).is_empty_to_isl()) or executions.is_refuted

    @property
    def unknown_guards(self) -> list[str]:
        scopes = ((end, scope) for end in self.ends for scope in self.team.scopes_around(end.op))
        return [s.unknown_guard for end, s in scopes if s.unknown_guard and (end, s.level) not in self.pinned]


class Case(NamedTuple):
    """Real executions, of which each of `points` is one."""

    question: Question
    points: isl.Set


class Answer(NamedTuple):
    """It could not be ruled out. Without a `case`, the `doubt` says why it is not certain either."""

    case: Case | None
    doubt: str = ""
    #: The values and guards that are not known, if those are the reason.
    unknowns: Sequence[Atom] = ()
    unknown_guards: Sequence[str] = ()


class Demand(NamedTuple):
    """What a real case must also meet, and the doubt that is left if none does."""

    condition: Condition
    doubt: str
    #: Whether the doubt also fits where the condition rests on what is not known.
    is_about_unknowns: bool = False


_UNUSUAL_SHAPE = "it needs a shape of block that the kernel does not seem meant for"
_ODD_ARGUMENTS = "it needs arguments that callers are likely to get right"
_NO_EXAMPLE = "no example was found within the budget"


def _factors_among(leaves: frozenset[Atom]) -> set[Atom]:
    return {leaf for atom in leaves if isinstance(atom, NonAffine) for leaf in atom.leaves}


class Solver:
    """Answers the questions about one team."""

    def __init__(self, clock: Clock) -> None:
        self.team = clock.team
        self.allowance = Allowance()
        self._rounds = clock.rounds
        self._shapes: dict[Node, BlockShapes] = {}

    def is_refuted(self, question: Question) -> bool:
        """True is a proof."""
        try:
            with self.allowance.budget(5):
                if question.is_refuted():
                    return True
                cases, is_complete = self._by_rounds(question)
                return is_complete and all(case.is_refuted() for case in cases)
        except sets.TooHard:
            return False

    def real_case(
        self, question: Question, demands: Sequence[Demand], subscripts: Sequence[Term] = ()
    ) -> Answer:
        """For a question that is not refuted."""
        try:
            with self.allowance.budget(4 if has_products(question.executions.leaves) else 10):
                if self._needs_odd_arguments(question):
                    return Answer(None, _ODD_ARGUMENTS)
                leaves = frozenset().union(*(term.leaves for term in subscripts))
                usual = self._usual_shape(question, leaves)
                if usual is not TRUE and question.where(usual).is_refuted():
                    return Answer(None, _UNUSUAL_SHAPE)
                demands = [*demands, Demand(usual, _UNUSUAL_SHAPE)]
                answer = self._search(question, demands)
                for case in () if answer.case else self._by_rounds(question)[0]:
                    if not case.is_refuted() and (answer := self._search(case, demands)).case:
                        break
                return answer
        except sets.TooHard as error:
            return Answer(None, str(error))

    def _needs_odd_arguments(self, question: Question) -> bool:
        """With products, a real case has no negative argument and no factor of 0. True is a proof."""
        leaves = question.executions.leaves
        if not has_products(leaves):
            return False
        factors = _factors_among(leaves)
        least = {leaf: 1 if leaf in factors else 0 for leaf in self._parameters_among(leaves)}
        ordinary = [at_least(leaf.term, bound) for leaf, bound in least.items() if leaf.low < bound]
        return (
            bool(ordinary)
            and Question(self.team, question.ends, (*ordinary, *question.conditions)).is_refuted()
        )

    def _parameters_among(self, leaves: frozenset[Atom]) -> list[Variable]:
        return [leaf for leaf in self.team.model.variables.values() if leaf in leaves]

    def _usual_shape(self, question: Question, leaves: frozenset[Atom]) -> Condition:
        ops = (outer for end in question.ends for outer in end.op.ancestors())
        usual = []
        for op in dict.fromkeys(op for op in ops if isinstance(op, Grid) and op.is_threads):
            if op not in self._shapes:
                self._shapes[op] = BlockShapes(self.team.model, op)
            usual += [self._shapes[op].usual, self._shapes[op].square(leaves)]
        return all_of(usual)

    def _search(self, question: Question, demands: Sequence[Demand]) -> Answer:
        if unknowns := self._unknowns(question):
            return Answer(None, "", unknowns, question.unknown_guards)
        if question.unknown_guards:
            return Answer(None, "", (), question.unknown_guards)
        whole = question.where(*(demand.condition for demand in demands))
        if not self._unknowns(whole) and (points := self._real_points(whole)) is not None:
            return Answer(Case(whole, points))
        for demand in demands:
            question = question.where(demand.condition)
            if demand.condition is TRUE:
                continue
            unknowns = self._unknowns(question)
            if (unknowns and demand.is_about_unknowns) or question.is_refuted():
                return Answer(None, demand.doubt)
            if unknowns:
                return Answer(None, "", unknowns)
        return Answer(None, _NO_EXAMPLE if whole.executions.sample is None else _ODD_ARGUMENTS)

    def _unknowns(self, question: Question) -> list[Atom]:
        """Those that decide something. The sizes that a launch passes may be any, as a kernel's may."""
        free = self._sizes.union(*(self.team.domain(end.op).given.leaves for end in question.ends))
        leaves = (leaf for leaf in question.executions.leaves if isinstance(leaf, Unknown))
        return [leaf for leaf in leaves if not (leaf in free and is_fixed_by(leaf, self.team.outside))]

    @cached_property
    def _sizes(self) -> frozenset[Atom]:
        shapes = (buffer.shape or () for buffer in self.team.model.buffers.values())
        return frozenset().union(*(size.leaves for shape in shapes for size in shape))

    def _real_points(self, question: Question) -> isl.Set | None:
        """By preference with positive arguments.

        With products, it takes none that are negative, and no factor that bounds nothing, as a stride.
        """
        executions = question.executions
        parameters = self._parameters_among(executions.leaves)
        tries = [executions.where(*(at_least(leaf.term, least) for leaf in parameters)) for least in (1, 0)]
        if has_products(executions.leaves):
            factors = _factors_among(executions.leaves)
            bounding = self._sizes.union(*(self.team.domain(end.op).whole.leaves for end in question.ends))
            if any(leaf in factors and leaf not in bounding for leaf in parameters):
                return None
        else:
            tries.append(executions)
        return next((each.sample.points for each in tries if each.sample), None)

    def _by_rounds(self, question: Question) -> tuple[Iterator[Question], bool]:
        """The question for the first rounds of some loops, and whether those cases are all of it."""
        slots: dict[tuple[Level, Term], list[Moment]] = {}
        for end in question.ends:
            for level in filter(self._rounds.__contains__, self.team.loops_around(end.op)):
                slots.setdefault((level, end.thread.term(self.team.round(level).term)), []).append(end)
        if not slots:
            return iter(()), False
        # The initial values of an inner loop may be those of an outer one, so the inner is fixed first.
        loops = sorted(slots, key=lambda slot: -len(self.team.model.inner_levels[slot[0].op]))
        counts = [len(self._rounds[level].first) for level, _ in loops]
        is_complete = prod(counts) <= _MAX_CASES and all(
            self._rounds[level].is_complete for level, _ in loops
        )
        early = product(*(range(count if is_complete else min(count, 3)) for count in counts))

        def cases() -> Iterator[Question]:
            for numbers in sorted(islice(early, _MAX_CASES), key=sum):
                case = question
                for slot, number in zip(loops, numbers, strict=True):
                    case = self._in_round(case, slots[slot], slot[0], number)
                yield case

        return cases(), is_complete

    def _in_round(self, question: Question, ends: Sequence[Moment], level: Level, number: int) -> Question:
        values, is_reached = self._rounds[level].first[number]
        threads = [end.thread for end in ends]
        pin = Substitution(
            {
                thread.term(atom.term).parts[0][0]: thread.term(value)
                for thread in threads
                for atom, value in values.items()
            }
        )
        conditions = (
            *map(pin.condition, question.conditions),
            *(thread.condition(is_reached) for thread in threads),
        )
        pinned = question.pinned.union((end, level) for end in ends)
        moved = (
            *question.moved,
            *((end, atom) for end in ends for atom in values if isinstance(atom, Unknown)),
        )
        return Question(self.team, question.ends, conditions, (*question.pins, pin), pinned, moved)
