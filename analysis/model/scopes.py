"""Where an op runs: the loops around it, the conditions that guard it, and which guards are not known."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from polyregion.affine.tree import Loop, Node, plain_name

from ..presburger.conditions import Condition, IsZero, NonNegative, Not, all_of
from ..presburger.terms import Atom, Role, Term, Unknown, Variable, maximum, mod


class Level:
    """Something that runs its body repeatedly. This class itself is a region or a set of blocks that may."""

    def __init__(self, op: Node) -> None:
        self.op = op


class Induction(Variable, Level):
    """A loop's variable: at least each of `lowers`, below each of `uppers`, `step` apart from the first.

    `sign` is -1 where it counts down, and the first value is then the one below its one upper bound.
    A loop that a pass has recovered is no loop as it is written, and dependences and regions hide it.
    """

    is_recovered = False
    #: The bounds for a positive step, in a loop that may also go the other way and so has an open end.
    finite_bounds: tuple[Sequence[Term], Sequence[Term]] | None = None
    #: A step that is no constant. `step` is then 1, and a condition of the scope skips the other values.
    variable_step: Term | None = None

    def __init__(
        self, loop: Loop, outside: Scope, lowers: Sequence[Term], uppers: Sequence[Term], step: int
    ) -> None:
        low = lowers[0].low if len(lowers) == 1 else max(term.low for term in lowers)
        high = (uppers[0].high if len(uppers) == 1 else min(term.high for term in uppers)) - 1
        if step > 1 and isinstance(high, int) and len(lowers) == 1 and not lowers[0].parts:
            high -= (high - low) % step
        Variable.__init__(self, Role.INDUCTION, low, max(low, high))
        self.outside = outside
        self.op = loop.op
        self.loop = loop
        self.lowers = lowers
        self.uppers = uppers
        self.step = abs(step)
        self.sign = -1 if step < 0 else 1

    @cached_property
    def name(self) -> str:
        """Its own name, unless a parameter or a loop around it has that."""
        taken = {*self.outside.parameter_names, *(level.name for level in self.outside.inductions)}
        return plain_name(self.loop.iv.name, taken)

    @cached_property
    def outer_leaves(self) -> frozenset[Atom]:
        """What its bounds are computed from."""
        return frozenset().union(*[limit.leaves for limit in (*self.lowers, *self.uppers)])

    @property
    def first(self) -> Term:
        return maximum(self.lowers) if self.sign > 0 else self.uppers[0] - 1

    @property
    def ends(self) -> tuple[Sequence[Term], Sequence[Term]]:
        """Its lower and upper bounds where its step is positive."""
        return self.finite_bounds or (self.lowers, self.uppers)

    def bounds(self) -> Condition:
        """Its domain. The interval is a consequence of this, so it must not be used to shorten it."""
        return self._bounds

    @cached_property
    def _bounds(self) -> Condition:
        """One object, so that it is converted to isl once."""
        sides = [self.term - lower for lower in self.lowers if lower is not UNBOUNDED_BELOW]
        sides += [upper - self.term - 1 for upper in self.uppers if upper is not UNBOUNDED_ABOVE]
        conditions: list[Condition] = [NonNegative([side]) for side in sides]
        if self.step > 1:
            conditions.append(IsZero([mod(self.term - self.first, self.step)]))
        return all_of(conditions)


#: Bounds that say nothing.
UNBOUNDED_BELOW, UNBOUNDED_ABOVE = Variable(Role.LOCAL).term, Variable(Role.LOCAL).term


class Requirement(NamedTuple):
    """Where `condition` fails in `scope`, the program is undefined, for the reason `why`."""

    scope: Scope
    condition: Condition
    why: str
    #: If not, the program may also go on as usual where it fails.
    is_binding: bool = True
    #: Whether the scope's conditions say what the program does where it fails, though that is hardly meant.
    is_followed: bool = False


class LocalAssumption(NamedTuple):
    condition: Condition
    words: str


class Scope:
    """The iterations of `parent`, and of its own `level` if it has one, in which `conditions` hold.

    An `unknown_guard` is one more condition, which only words can state. A `local_assumption` is one that
    the user vouches for: it never makes an answer unknown, even if it is about unknown values.
    """

    conditions: tuple[Condition, ...] = ()
    _parameter_names: Collection[str] = ()
    unknown_guard: str | None = None
    local_assumption: LocalAssumption | None = None

    def __init__(self, parent: Scope | None = None, level: Level | None = None) -> None:
        self.parent = parent
        self.level = level
        self.levels: tuple[Level, ...] = parent.levels if parent else ()
        self.requirements: tuple[Requirement, ...] = parent.requirements if parent else ()
        if level:
            self.levels += (level,)

    @classmethod
    def outermost(cls, parameter_names: Collection[str]) -> Scope:
        scope = cls()
        scope._parameter_names = parameter_names
        return scope

    def where(self, condition: Condition) -> Scope:
        inner = Scope(self)
        inner.conditions = (condition,)
        return inner

    def assuming(self, condition: Condition, words: str) -> Scope:
        inner = Scope(self)
        inner.local_assumption = LocalAssumption(condition, words)
        return inner

    def guarded(self, unknown_guard: str, level: Level | None = None) -> Scope:
        inner = Scope(self, level)
        inner.unknown_guard = unknown_guard
        return inner

    def own_condition(self) -> Condition:
        """All that it adds to its parent, apart from an unknown guard and a local assumption."""
        bounds = (self.level.bounds(),) if isinstance(self.level, Induction) else ()
        return all_of(bounds + self.conditions)

    @property
    def conditions_so_far(self) -> list[Condition]:
        """All that holds in it, unknown guards aside, from the outermost scope on."""
        found = []
        for scope in reversed(list(self.bases())):
            found.append(scope.own_condition())
            if scope.local_assumption:
                found.append(scope.local_assumption.condition)
        return found

    @property
    def local_assumptions(self) -> list[Condition]:
        return [scope.local_assumption.condition for scope in self.chain() if scope.local_assumption]

    @cached_property
    def leaves(self) -> frozenset[Atom]:
        """Those of all that holds in it."""
        return frozenset().union(*(condition.leaves for condition in self.conditions_so_far))

    @property
    def parameter_names(self) -> Collection[str]:
        return [*self.chain()][-1]._parameter_names

    def chain(self) -> Iterator[Scope]:
        """Itself and the scopes around it, innermost first."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    @cached_property
    def base(self) -> Scope | None:
        """The nearest scope around it that says more than it does itself.

        The last case of a switch has `x == 9`, and so no need of `x != 8` and all the others before it.
        """
        base = self.parent
        match self.conditions:
            case [IsZero(terms=[zero])] if self.level is None:
                while base and base._follows_from(zero):
                    base = base.parent
        return base

    def _follows_from(self, zero: Term) -> bool:
        """Whether all that it adds is that some other term is not 0, which differs by a constant."""
        if self.level or self.unknown_guard or self.local_assumption:
            return False
        match self.conditions:
            case [Not(parts=[IsZero(terms=[other])])]:
                return other.parts == zero.parts and other.constant != zero.constant
        return False

    def bases(self) -> Iterator[Scope]:
        """Itself and those around it that add something to it, innermost first."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.base

    def bases_outside(self, known: Container[Scope | None]) -> list[Scope]:
        """Its `bases` up to the first that is known, outermost first."""
        return list(takewhile(lambda scope: scope not in known, self.bases()))[::-1]

    @property
    def inductions(self) -> list[Induction]:
        return [level for level in self.levels if isinstance(level, Induction)]

    @property
    def written_inductions(self) -> list[Induction]:
        """Those of the op's own `loops`."""
        return [level for level in self.inductions if not level.is_recovered]

    @property
    def unknown_guards(self) -> list[str]:
        """Outermost first."""
        return [scope.unknown_guard for scope in self.chain() if scope.unknown_guard][::-1]


def is_fixed_by(leaf: Atom, levels: Sequence[object]) -> bool:
    """Whether a leaf has one value in each iteration of `levels`, which start with the outermost."""
    if isinstance(leaf, Unknown):
        return leaf.levels == tuple(levels[: len(leaf.levels)])
    if isinstance(leaf, Variable):
        return leaf.role is Role.PARAMETER or (isinstance(leaf, Induction) and leaf in levels)
    return all(is_fixed_by(inner, levels) for inner in leaf.leaves if not inner.operands)
