"""One parallel loop whose iterations are threads, and the variables in which one thread's run is stated.

Threads that wait for each other are in the same *round* of a loop, though its variable may differ among
them. So each loop's variable is written as `first + step * round`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import permutations, takewhile
from math import inf
from typing import NamedTuple

from polyregion.affine.passes.uniformity import Uniformity
from polyregion.affine.tree import LoopOp, Node, Value
from polyregion.affine.tree.teams import teams_in

from ..model.executions import Executions
from ..model.model import Model
from ..model.scopes import Induction, Level, Scope, is_fixed_by
from ..presburger.conditions import (
    All,
    Condition,
    NonNegative,
    Substitution,
    all_of,
    any_of,
    at_least,
    equal,
    less,
    negation,
)
from ..presburger.terms import ZERO, Atom, Monomial, Role, Term, Unknown, Variable, floordiv, mod


class Rewriting:
    """Replaces each variable and unknown by what `replace` gives when it first meets that."""

    def __init__(self, replace: Callable[[Atom], Term | None]) -> None:
        """Where `replace` gives None, a fresh copy is made."""
        self._replace = replace
        self.replacements: dict[Atom, Term] = {}
        self._conditions: dict[Condition, Condition] = {}

    def term(self, term: Term) -> Term:
        return self._substitution(term.leaves).term(term)

    def condition(self, condition: Condition) -> Condition:
        if condition not in self._conditions:
            self._conditions[condition] = self._substitution(condition.leaves).condition(condition)
        return self._conditions[condition]

    def _substitution(self, leaves: Iterable[Atom]) -> Substitution:
        ordered = sorted(leaves, key=lambda leaf: leaf.serial)
        for leaf in ordered:
            if not (leaf.operands or leaf in self.replacements):
                self._meet(leaf)
        known = ((leaf, self.replacements[leaf]) for leaf in ordered if leaf in self.replacements)
        return Substitution({leaf: term for leaf, term in known if term.atom is not leaf})

    def _meet(self, leaf: Atom) -> None:
        if (term := self._replace(leaf)) is not None:
            self.replacements[leaf] = term
        elif isinstance(leaf, Unknown):
            copy = Unknown(leaf.label, leaf.why, leaf.levels, leaf.low, leaf.high)
            self.replacements[leaf] = copy.term
            if leaf.fact:
                copy.know(self.condition(leaf.fact))
        else:
            self.replacements[leaf] = Variable(Role.LOCAL, leaf.low, leaf.high).term


class Domain(NamedTuple):
    """Where a thread runs an op: what is `given` of any thread, and the `guards` inside the team."""

    given: Condition
    guards: Sequence[Condition]
    whole: Condition


class Team:
    """The iterations of `op`, in one iteration of all that is around it."""

    def __init__(self, model: Model, op: LoopOp) -> None:
        self.model = model
        self.op = op
        self.outside = model.scopes[op].levels
        self.ids = [
            level for level in model.inner_levels[op][len(self.outside) :] if isinstance(level, Induction)
        ]
        #: From the model's variables to those of the first thread.
        self.own = Rewriting(self._in_rounds)
        self.first = Rewriting(lambda leaf: leaf.term)
        self._rounds: dict[Level, Variable] = {}
        self._steps: dict[Level, Term | None] = {}
        self._loops: dict[Scope, tuple[Level, ...]] = {}
        self._domains: dict[Scope, Domain] = {}
        self._others: dict[tuple[Level, ...], Rewriting] = {}

    @cached_property
    def ops(self) -> Sequence[Node]:
        """All that is in it, in the order of the schedule."""
        return [op for op, scope in self.model.scopes.items() if self.ids[0] in scope.levels]

    @cached_property
    def uniformity(self) -> Uniformity:
        return Uniformity(self.op)

    def is_id(self, level: object) -> bool:
        """Whether it tells threads apart, as one of this team or of a team in or around it."""
        return isinstance(level, Induction) and level.op in teams_in(self.model.function)

    def loops_around(self, op: Node) -> tuple[Level, ...]:
        """What one thread repeats around an op, outermost first."""
        scope = self.model.scopes[op]
        if scope not in self._loops:
            self._loops[scope] = self.serial(scope.levels)
        return self._loops[scope]

    def serial(self, levels: Sequence[object]) -> tuple[Level, ...]:
        inner = levels[len(self.outside) :]
        return tuple(level for level in inner if isinstance(level, Level) and not self.is_id(level))

    def round(self, level: Level) -> Variable:
        """How often the body of a loop has run before."""
        if level not in self._rounds:
            most, step = inf, self.step(level)
            if isinstance(level, Induction) and step is not None and level.high - level.low < inf:
                most = (level.high - level.low) // (step.value or 1)
            self._rounds[level] = Variable(Role.LOCAL, 0, most)
        return self._rounds[level]

    def step(self, level: Level) -> Term | None:
        """How far its variable moves in each round. None unless that is known, and is positive."""
        if level not in self._steps:
            self._steps[level] = self._step_of(level) if isinstance(level, Induction) else None
        return self._steps[level]

    def _step_of(self, level: Induction) -> Term | None:
        step = level.loop.step
        if isinstance(step, Value) and step not in self.model.terms:
            return None
        stride = self.model.term(step) * level.sign
        if level.variable_step is None:
            # Where a loop can wrap, the model steps through all values of its type.
            return stride if stride == Term(level.step) else None
        stands = Executions.of(self.model.converter, level.outside, self.model.assumed)
        return stride if stride.low > 0 or stands.where(less(stride, 1)).is_empty() else None

    def _in_rounds(self, leaf: Atom) -> Term | None:
        if is_fixed_by(leaf, self.outside) or self.is_id(leaf):
            return leaf.term
        if isinstance(leaf, Unknown):
            return None
        step = self.step(leaf) if isinstance(leaf, Induction) else None
        if step is None or not isinstance(leaf, Induction):
            return leaf.term
        count = self.round(leaf).term
        if leaf.variable_step:
            advance = (leaf.term - leaf.first) * leaf.sign
            for quotient, value in (
                (mod(advance, step), ZERO),
                (floordiv(advance, leaf.variable_step), count),
            ):
                if quotient.atom and quotient.atom.is_unknown:
                    self.own.replacements[quotient.atom] = value
        return self.own.term(leaf.first) + self.own.term(step) * count * leaf.sign

    def domain(self, op: Node) -> Domain:
        return self.domain_in(self.model.scopes[op])

    def domain_in(self, innermost: Scope) -> Domain:
        domain = self._outermost
        for scope in self._scopes_down_to(innermost):
            if scope not in self._domains:
                self._domains[scope] = self._narrowed(domain, scope)
            domain = self._domains[scope]
        return domain

    @cached_property
    def _outermost(self) -> Domain:
        given = all_of(self.model.scopes[self.op].conditions_so_far)
        return Domain(given, (), given)

    def _narrowed(self, outer: Domain, scope: Scope) -> Domain:
        own = self.own.condition(scope.own_condition())
        given, guards = [outer.given], list(outer.guards)
        if self.is_id(scope.level):
            given.append(own)
        else:
            guards += own.parts if isinstance(own, All) else [own]
            if scope.level:
                guards.append(NonNegative([self.round(scope.level).term]))
        if scope.local_assumption:
            given.append(self.own.condition(scope.local_assumption.condition))
        return Domain(all_of(given), guards, all_of((*given, *guards)))

    def scopes_around(self, op: Node) -> list[Scope]:
        """Those inside the team, outermost first."""
        return self._scopes_down_to(self.model.scopes[op])

    def _scopes_down_to(self, innermost: Scope) -> list[Scope]:
        outermost = self.model.scopes[self.op]
        return list(takewhile(lambda scope: scope is not outermost, innermost.chain()))[::-1]

    def other(self, together: tuple[Level, ...]) -> Rewriting:
        """From the variables of the first thread to those of another, in the same round of some loops."""

        def shared(leaf: Atom) -> Term | None:
            is_same_round = any(leaf is self.round(level) for level in together)
            if is_same_round or is_fixed_by(leaf, self.outside):
                return leaf.term
            if isinstance(leaf, Unknown) and self.is_same(self._value_of(leaf), leaf.levels, together):
                return leaf.term
            return None

        if together not in self._others:
            self._others[together] = Rewriting(shared)
        return self._others[together]

    def are_distinct(self, other: Rewriting) -> Condition:
        """That the first thread and the other are two."""
        return negation(all_of(equal(level.term, other.term(level.term)) for level in self.ids))

    def stride_facts(self, other: Rewriting, leaves: Iterable[Atom]) -> Iterator[Condition]:
        """What isl cannot see of each `id * size` among `leaves`: another id moves it by the size or more."""
        products = (leaf for leaf in leaves if isinstance(leaf, Monomial) and len(leaf.factors) == 2)
        ids = [level.term for level in self.ids]
        for ours in sorted(products, key=lambda leaf: leaf.serial):
            for id, size in permutations(ours.factors):
                if id in ids and size.low >= 0 and other.term(size) == size:
                    lead, gap = other.term(id) - id, other.term(ours.term) - ours.term
                    ahead = all_of((at_least(lead, 1), at_least(gap, size)))
                    behind = all_of((at_least(-lead, 1), at_least(-gap, size)))
                    yield any_of((ahead, behind, all_of((equal(lead, 0), equal(gap, 0)))))

    def is_same(self, value: Value | None, levels: Sequence[object], together: Collection[Level]) -> bool:
        """Whether two threads in the same round of `together` agree on a value that is new in `levels`."""
        if value is None or any(level not in together for level in self.serial(levels)):
            return False
        return self.uniformity.is_uniform(value)

    def _value_of(self, copy: Unknown) -> Value | None:
        original = next((leaf for leaf, term in self.own.replacements.items() if term.atom is copy), None)
        return self.model.value_of.get(original) if original else None


def teams_of(model: Model) -> list[Team]:
    """Those that may have two threads."""
    teams = (Team(model, op) for op in teams_in(model.function) if op in model.inner_levels)
    return [team for team in teams if any(level.low < level.high for level in team.ids)]
