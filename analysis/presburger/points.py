"""Finds an integer point that meets some conditions, by local search. Finding none says nothing.

Most questions about real code have the answer "yes, that can happen", and one point shows it. The search
repairs one broken condition at a time by moving one variable, and never splits a disjunction into cases.
Products and quotients have their real values, so a point is one for isl and for the prover alike.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from math import prod
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from . import sets, to_conditions
from .conditions import TRUE, All, Choice, Condition, InSet, IsZero, NonNegative, Not, conjuncts
from .terms import Atom, Division, Minimum, Monomial, Quotient, Remainder, Role, Term, Variable

if TYPE_CHECKING:
    from .to_isl import Converter

#: A search may take so many steps, and one more for each condition that is broken at its start.
_SPARE_STEPS = 8
_MAX_MOVES = 8
#: A condition that breaks more often is most likely at odds with the others.
_MAX_REPAIRS = 2
#: Where a variable starts. Loops then run, and small subscripts are in bounds.
_START = {Role.PARAMETER: 5, Role.INDUCTION: 0, Role.LOCAL: 0}
_START_OF_UNKNOWNS = 2
#: A set of more convex pieces is not written out as a condition.
_MAX_PIECES = 64

#: A variable, and its new value.
_Move: TypeAlias = tuple[Atom, int]


class NotEvaluated(Exception):
    """A condition has too many cases, or a product under a quantifier."""


class Point:
    """A value for each variable and unknown. Those that it does not list are where they start."""

    __slots__ = ("_known", "_truths", "_values", "written_out")

    def __init__(self, values: dict[Atom, int], written_out: Callable[[Condition], Condition]) -> None:
        self._values = values
        self.written_out = written_out
        self._known = dict(values)
        self._truths: dict[Condition, bool] = {}

    def moved(self, leaf: Atom, value: int) -> Point:
        return Point({**self._values, leaf: value}, self.written_out)

    def value(self, term: Term) -> int:
        total, known = term.constant, self._known
        for atom, weight in term.parts:
            value = known.get(atom)
            if value is None:
                value = known[atom] = self._computed(atom)
            total += weight * value
        return total

    def _computed(self, atom: Atom) -> int:
        if not atom.operands:
            start = _START[atom.role] if isinstance(atom, Variable) else _START_OF_UNKNOWNS
            return int(min(max(start, atom.low), atom.high))
        if isinstance(atom, Choice):
            return self.value(self.chosen(atom))
        values = list(map(self.value, atom.operands))
        if isinstance(atom, Minimum):
            return min(values)
        if isinstance(atom, Monomial):
            return prod(values)
        if isinstance(atom, Quotient):
            return values[0] // atom.divisor
        if isinstance(atom, Remainder):
            return values[0] % atom.divisor
        assert isinstance(atom, Division)
        if values[1] == 0:
            return 0  # It may have any value.
        return values[0] % values[1] if atom.operator == "mod" else values[0] // values[1]

    def chosen(self, choice: Choice) -> Term:
        then, otherwise = choice.operands
        return then if self.meets(choice.condition) else otherwise

    def meets(self, condition: Condition) -> bool:
        """Raises NotEvaluated."""
        if isinstance(condition, NonNegative):
            return self.value(condition.terms[0]) >= 0
        if isinstance(condition, Not):
            return not self.meets(condition.parts[0])
        if isinstance(condition, IsZero):
            return self.value(condition.terms[0]) == 0
        if not isinstance(condition, All):
            return self.meets(self.written_out(condition))
        truth = self._truths.get(condition)
        if truth is None:
            truth = self._truths[condition] = all(map(self.meets, condition.parts))
        return truth


class _Repairs:
    """The moves of one variable that bring a point nearer to meeting a condition."""

    def __init__(self, point: Point) -> None:
        self._point = point
        self._seen: set[Condition | tuple[Atom, bool]] = set()

    def flipping(self, condition: Condition) -> Iterator[_Move]:
        """Those that may make it true if it is false, and false if it is true."""
        if condition in self._seen:
            return
        self._seen.add(condition)
        point = self._point
        if isinstance(condition, NonNegative):
            value = point.value(condition.terms[0])
            yield from self._shifting(condition.terms[0], -value if value < 0 else -value - 1)
        elif isinstance(condition, IsZero):
            value = point.value(condition.terms[0])
            for shift in (-value,) if value else (1, -1):
                yield from self._shifting(condition.terms[0], shift)
        elif isinstance(condition, All | Not):
            false = [part for part in condition.parts if not point.meets(part)]
            for part in false[:1] or reversed(condition.parts):
                yield from self.flipping(part)
        else:
            yield from self.flipping(point.written_out(condition))

    def _shifting(self, term: Term, shift: int) -> Iterator[_Move]:
        """Those that may change it by at least so much. The youngest atom is tried first."""
        for atom, weight in reversed(term.parts):
            yield from self._shifting_atom(atom, _away_from_zero(shift, weight))

    def _shifting_atom(self, atom: Atom, shift: int) -> Iterator[_Move]:
        point, direction = self._point, (atom, shift > 0)
        now = point.value(atom.term)
        target = min(max(now + shift, atom.low), atom.high)
        if target == now or direction in self._seen:
            return
        self._seen.add(direction)
        if not atom.operands:
            yield atom, target
        elif isinstance(atom, Choice):
            yield from self._shifting(point.chosen(atom), shift)
            yield from self.flipping(atom.condition)
        elif isinstance(atom, Minimum):
            for operand in atom.operands:
                if shift < 0 or point.value(operand) < target:
                    yield from self._shifting(operand, target - point.value(operand))
        elif isinstance(atom, Monomial):
            yield from self._shifting_product(atom.operands, shift)
        elif isinstance(atom, Quotient):
            yield from self._shifting(atom.operands[0], shift * atom.divisor)
        elif isinstance(atom, Remainder):
            yield from self._shifting(atom.operands[0], target - now)
        elif isinstance(atom, Division):
            yield from self._shifting_division(atom, shift)

    def _shifting_product(self, factors: Sequence[Term], shift: int) -> Iterator[_Move]:
        values = list(map(self._point.value, factors))
        for k in reversed(range(len(factors))):
            if others := prod(values[:k] + values[k + 1 :]):
                yield from self._shifting(factors[k], _away_from_zero(shift, others))
            elif not values[k]:
                yield from self._shifting(factors[k], 1)

    def _shifting_division(self, atom: Division, shift: int) -> Iterator[_Move]:
        dividend, divisor = atom.operands
        by = self._point.value(divisor)
        if by <= 0:
            yield from self._shifting(divisor, 1 - by)
        elif atom.operator == "mod":
            yield from self._shifting(dividend, shift)
            yield from self._shifting(divisor, shift)
        else:
            yield from self._shifting(dividend, shift * by)


def _away_from_zero(dividend: int, divisor: int) -> int:
    quotient = -(-abs(dividend) // abs(divisor))
    return quotient if (dividend > 0) == (divisor > 0) else -quotient


class _State(NamedTuple):
    point: Point
    broken: list[Condition]
    #: The variable that has just moved, and whether it rose. The next step must not undo that.
    last: tuple[Atom, bool] | None = None


class _Search:
    """A condition gains weight each time that it is repaired, which leads out of local minima."""

    def __init__(self, conditions: Sequence[Condition], fixed: Container[Atom]) -> None:
        self._conditions = conditions
        self._fixed = fixed
        self._weights = dict.fromkeys(conditions, 1)

    def from_point(self, point: Point) -> Point | None:
        state = _State(point, [part for part in self._conditions if not point.meets(part)])
        for _ in range(len(state.broken) + _SPARE_STEPS):
            if not state.broken:
                break
            repaired = self._repaired(state)
            if repaired is None:
                return None
            state = repaired
        return None if state.broken else state.point

    def _repaired(self, state: _State) -> _State | None:
        """After the best move for the first broken condition."""
        point, goal = state.point, state.broken[0]
        self._weights[goal] += 1
        if self._weights[goal] > 1 + _MAX_REPAIRS:
            return None
        choices = []
        for leaf, value in islice(_Repairs(point).flipping(goal), _MAX_MOVES):
            rises = value > point.value(leaf.term)
            if leaf in self._fixed or state.last == (leaf, not rises):
                continue
            moved = point.moved(leaf, value)
            broken = [part for part in state.broken if leaf not in part.leaves]
            broken += [part for part in self._conditions if leaf in part.leaves and not moved.meets(part)]
            choices.append(_State(moved, broken, (leaf, rises)))
            if goal not in broken and len(broken) < len(state.broken):
                break
        return min(choices, key=self._cost, default=None)

    def _cost(self, state: _State) -> int:
        return sum(map(self._weights.__getitem__, state.broken))


class PointFinder:
    """For the questions about one function."""

    def __init__(self, converter: Converter) -> None:
        self._converter = converter
        self._written: dict[Condition, Condition | None] = {}
        self._found: dict[tuple[Condition, ...], Point | None] = {}

    def at(self, values: dict[Atom, int]) -> Point:
        """The point with these values, which need not be the real ones for products."""
        return Point(values, self._written_out)

    def _written_out(self, condition: Condition) -> Condition:
        """Membership in an isl set, or a quantifier, as comparisons. Raises NotEvaluated."""
        if condition not in self._written:
            self._written[condition] = None
            with suppress(sets.TooHard), sets.budget():
                self._written[condition] = self._as_comparisons(condition)
        written = self._written[condition]
        if written is None:
            raise NotEvaluated
        return written

    def _as_comparisons(self, condition: Condition) -> Condition | None:
        if isinstance(condition, InSet):
            points, terms = condition.points, dict(zip(condition.names, condition.terms, strict=True))
        elif any(leaf.operands for leaf in condition.leaves):
            return None
        else:
            points = self._converter.condition(condition)
            terms = {leaf.name: leaf.term for leaf in condition.leaves}
        return to_conditions.condition(points, terms) if points.n_basic_set() <= _MAX_PIECES else None

    def find(self, conditions: Iterable[Condition]) -> Point | None:
        """The same conditions give the same point, whatever was asked before."""
        parts = tuple(conjuncts(conditions))
        if parts not in self._found:
            self._found[parts] = self.near(self.at({}), parts)
        return self._found[parts]

    def near(
        self, start: Point, conditions: Iterable[Condition], fixed: Container[Atom] = ()
    ) -> Point | None:
        """One that is reached from `start` without moving what is `fixed`."""
        parts = list(conjuncts(conditions))
        leaves = sorted(frozenset().union(*[part.leaves for part in parts]), key=lambda leaf: leaf.serial)
        facts = conjuncts(fact for fact in map(self._converter.fact, leaves) if fact is not TRUE)
        try:
            return _Search([*facts, *parts], fixed).from_point(start)
        except (NotEvaluated, RecursionError):
            return None
