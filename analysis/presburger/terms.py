"""Integer values in the model: a constant plus multiples of atoms, each with an interval that holds it.

An atom is a variable or a non-linear operation on terms. Products are multiplied out, so a term is a
polynomial in normal form: `(i + 1) * n` is `i * n + n`. Equal operations are one object, so a value that
is used many times is stored once, and equal terms are equal as Python objects. Every rewrite here is
exact for values within their intervals.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from functools import reduce
from itertools import count, groupby
from math import gcd, inf
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from .conditions import Condition

#: An integer, or plus or minus `inf`.
Bound: TypeAlias = Any
Interval: TypeAlias = tuple[Bound, Bound]
Parts: TypeAlias = tuple[tuple["Atom", int], ...]
A = TypeVar("A", bound="Atom")

#: Past these, a product is not multiplied out.
_MAX_SUMMANDS = 128
_MAX_DEGREE = 8

_serials = count()
_interned: WeakValueDictionary[tuple[object, ...], Any] = WeakValueDictionary()


class Term:
    """`constant + sum(coefficient * atom)`, which lies in `low..high`. `parts` are in order of age."""

    __slots__ = ("constant", "high", "low", "parts")

    def __init__(self, constant: int, parts: Parts = ()) -> None:
        low: Bound = constant
        high: Bound = constant
        for atom, coefficient in parts:
            if coefficient > 0:
                low, high = low + coefficient * atom.low, high + coefficient * atom.high
            else:
                low, high = low + coefficient * atom.high, high + coefficient * atom.low
        self.constant, self.parts, self.low, self.high = constant, parts, low, high

    @property
    def value(self) -> int | None:
        """Its value, if it is a constant."""
        return None if self.parts else self.constant

    @property
    def atom(self) -> Atom | None:
        """The atom that it is, if it is no more than one."""
        return self.parts[0][0] if len(self.parts) == 1 == self.parts[0][1] and not self.constant else None

    @property
    def depth(self) -> int:
        deepest = 0
        for atom, _ in self.parts:
            if atom.depth > deepest:
                deepest = atom.depth
        return deepest

    @property
    def leaves(self) -> frozenset[Atom]:
        """The variables and the non-affine atoms that it is computed from."""
        if len(self.parts) == 1:
            return self.parts[0][0].leaves
        return frozenset().union(*[atom.leaves for atom, _ in self.parts])

    def __add__(self, other: Term | int) -> Term:
        if isinstance(other, int):
            return _term(self.constant + other, self.parts, self.low + other, self.high + other)
        return _sum(self.constant + other.constant, self.parts, other.parts)

    def __sub__(self, other: Term | int) -> Term:
        if isinstance(other, int):
            return self + -other
        negated = tuple([(atom, -weight) for atom, weight in other.parts])
        return _sum(self.constant - other.constant, self.parts, negated)

    def __neg__(self) -> Term:
        return self * -1

    def __mul__(self, other: Term | int) -> Term:
        if isinstance(other, int):
            if other == 1:
                return self
            parts = tuple([(atom, weight * other) for atom, weight in self.parts]) if other else ()
            return Term(self.constant * other, parts)
        if not self.parts or not other.parts:
            return other * self.constant if other.parts else self * other.constant
        return _multiplied(self, other)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.constant == other.constant and self.parts == other.parts

    def __hash__(self) -> int:
        return hash((self.constant, self.parts))


def _term(constant: int, parts: Parts, low: Bound, high: Bound) -> Term:
    """A term whose interval is at hand."""
    term = object.__new__(Term)
    term.constant, term.parts, term.low, term.high = constant, parts, low, high
    return term


def _sum(constant: int, first: Parts, second: Parts) -> Term:
    """Most often all the atoms of one are older than those of the other, and there is nothing to merge."""
    if not (first and second) or first[-1][0].serial < second[0][0].serial:
        return Term(constant, first + second)
    if second[-1][0].serial < first[0][0].serial:
        return Term(constant, second + first)
    total = dict(first)
    for atom, weight in second:
        total[atom] = total.get(atom, 0) + weight
    return _of_weights(constant, total)


def combination(constant: int, weighted: Iterable[tuple[Term, int]]) -> Term:
    """`constant + sum(weight * term)`."""
    total: dict[Atom, int] = {}
    for term, weight in weighted:
        constant += weight * term.constant
        for atom, coefficient in term.parts:
            total[atom] = total.get(atom, 0) + weight * coefficient
    return _of_weights(constant, total)


def _of_weights(constant: int, weights: dict[Atom, int]) -> Term:
    parts = [part for part in weights.items() if part[1]]
    if len(parts) > 1:
        parts.sort(key=lambda part: part[0].serial)
    return Term(constant, tuple(parts))


def _age(term: Term) -> tuple[object, ...]:
    return [(atom.serial, coefficient) for atom, coefficient in term.parts], term.constant


class Atom:
    """Something that is not a sum. It lies in `low..high`, and `depth` operations are nested in it."""

    depth = 0
    operands: tuple[Term, ...] = ()
    #: Whether isl cannot know its value, and so sees it as a variable of its own.
    is_unknown = False
    _leaves: frozenset[Atom] | None = None

    def __init__(self, low: Bound, high: Bound, *operands: Term) -> None:
        self.low = low
        self.high = high
        self.serial = next(_serials)
        self.term = _term(0, ((self, 1),), low, high)
        if operands:
            self.operands = operands
            self.depth = 1 + max([operand.depth for operand in operands])

    @property
    def leaves(self) -> frozenset[Atom]:
        if self._leaves is None:
            self._leaves = self._find_leaves()
        return self._leaves

    @property
    def name(self) -> str:
        """What isl calls it, if it is a leaf. No name of a user's has a quote in it."""
        return f"u'{self.serial}"

    @property
    def factors(self) -> tuple[Term, ...]:
        """What it is the product of. Unless it is a monomial, that is itself."""
        return (self.term,)

    def rebuilt(self, operands: list[Term]) -> Term:
        """The same operation on other operands."""
        raise NotImplementedError

    def _find_leaves(self) -> frozenset[Atom]:
        return frozenset().union(*(operand.leaves for operand in self.operands))


def _identity(argument: object) -> object:
    """A key must not hold an atom: that leads through its op to the model, and so keeps it alive."""
    if isinstance(argument, Term):
        return argument.constant, *[(atom.serial, weight) for atom, weight in argument.parts]
    # A condition lives as long as the atom that is made of it.
    return argument if isinstance(argument, int | str) else id(argument)


def intern(kind: type[A], *arguments: object) -> A:
    key = (kind, *map(_identity, arguments))
    atom: A | None = _interned.get(key)
    if atom is None:
        atom = _interned[key] = kind(*arguments)  # type: ignore[arg-type]
    return atom


class Role(Enum):
    PARAMETER = "parameter"
    INDUCTION = "induction variable"
    #: A lane of a vector, a placeholder for a subscript, or a variable that a quantifier binds.
    LOCAL = "local"


class Variable(Atom):
    """An integer that the model knows all about. `label` is what the source calls it."""

    def __init__(
        self, role: Role, low: Bound = -inf, high: Bound = inf, name: str = "", label: str = ""
    ) -> None:
        Atom.__init__(self, low, high)
        self.role = role
        self._name = name
        self.label = label

    @property
    def name(self) -> str:
        return self._name or super().name

    def _find_leaves(self) -> frozenset[Atom]:
        return frozenset((self,))


class Unknown(Atom):
    """A value that cannot be modelled: one integer in each iteration of `levels`.

    `why` completes a sentence that starts with `label`. All that is known is its interval and `fact`.
    """

    is_unknown = True
    #: Whether the program gives it no meaning, as for a division by 0.
    is_undefined = False
    fact: Condition | None = None

    def __init__(
        self, label: str, why: str, levels: tuple[object, ...], low: Bound = -inf, high: Bound = inf
    ) -> None:
        super().__init__(low, high)
        self.label = label
        self.why = why
        self.levels = levels

    def know(self, fact: Condition) -> None:
        """State the one fact about it, before anything uses it. Some value of it must always meet that."""
        self.fact, self._leaves = fact, self.leaves | fact.leaves

    def _find_leaves(self) -> frozenset[Atom]:
        return frozenset((self,))


def is_undefined(atom: Atom) -> bool:
    return isinstance(atom, Unknown) and atom.is_undefined


class NonAffine(Atom):
    """An operation that isl does not have. The model knows its value, and isl sees a variable."""

    is_unknown = True
    #: The value that it first was, for messages.
    label = ""

    def _find_leaves(self) -> frozenset[Atom]:
        return super()._find_leaves() | {self}


def is_parametric(atom: Atom) -> bool:
    """Whether the parameters alone give its value."""
    variables = (leaf for leaf in atom.leaves if not isinstance(leaf, NonAffine))
    return all(isinstance(leaf, Variable) and leaf.role is Role.PARAMETER for leaf in variables)


class Monomial(NonAffine):
    """The product of its operands. Each is an atom, unless multiplying out would have made too much."""

    def __init__(self, *factors: Term) -> None:
        interval: Interval = (1, 1)
        for factor, repeats in groupby(factors):
            interval = interval_product(interval, _power(factor, len(list(repeats))))
        super().__init__(*interval, *factors)

    @property
    def factors(self) -> tuple[Term, ...]:
        return self.operands

    def rebuilt(self, operands: list[Term]) -> Term:
        return product(operands)


class Division(NonAffine):
    """A `floordiv` or `mod` by a term that is not a constant. By 0, it may have any value."""

    def __init__(self, operator: str, dividend: Term, divisor: Term) -> None:
        low, high = -inf, inf
        if divisor.low > 0 and operator == "mod":
            low, high = 0, divisor.high - 1
        elif divisor.low > 0:
            low, high = min(dividend.low, 0), max(dividend.high, 0)
        super().__init__(low, high, dividend, divisor)
        self.operator = operator

    def rebuilt(self, operands: list[Term]) -> Term:
        return mod(*operands) if self.operator == "mod" else floordiv(*operands)


class Quotient(Atom):
    """`dividend floordiv divisor`, for a constant divisor above 1."""

    def __init__(self, dividend: Term, divisor: int) -> None:
        super().__init__(_floor(dividend.low, divisor), _floor(dividend.high, divisor), dividend)
        self.divisor = divisor

    def rebuilt(self, operands: list[Term]) -> Term:
        return floordiv(operands[0], self.divisor)


class Remainder(Atom):
    """`dividend mod divisor`, for a constant divisor above 1."""

    def __init__(self, dividend: Term, divisor: int) -> None:
        super().__init__(0, divisor - 1, dividend)
        self.divisor = divisor

    def rebuilt(self, operands: list[Term]) -> Term:
        return mod(operands[0], self.divisor)


class Minimum(Atom):
    """The least of its operands. A maximum is the negated minimum of the negated operands."""

    def __init__(self, *operands: Term) -> None:
        super().__init__(min(term.low for term in operands), min(term.high for term in operands), *operands)

    def rebuilt(self, operands: list[Term]) -> Term:
        return minimum(operands)


ZERO, ONE = Term(0), Term(1)


def _floor(bound: Bound, divisor: int) -> Bound:
    return bound if bound in (inf, -inf) else bound // divisor


def _split(dividend: Term, divisor: int) -> tuple[Term, Term]:
    """q and r with `dividend = q * divisor + r`, where q takes the parts that divide evenly."""
    if dividend.atom:
        return (dividend, ZERO) if divisor == 1 else (ZERO, dividend)
    even = tuple((atom, weight // divisor) for atom, weight in dividend.parts if weight % divisor == 0)
    rest = tuple(part for part in dividend.parts if part[1] % divisor)
    return Term(dividend.constant // divisor, even), Term(dividend.constant % divisor, rest)


def floordiv(dividend: Term, divisor: Term | int) -> Term:
    if isinstance(divisor, Term):
        if not divisor.value:
            return intern(Division, "floordiv", dividend, divisor).term
        divisor = divisor.constant
    if divisor < 0:
        return floordiv(-dividend, -divisor)
    quotient, rest = _split(dividend, divisor)
    if _floor(rest.low, divisor) == _floor(rest.high, divisor):
        return quotient + int(_floor(rest.low, divisor))
    common = gcd(divisor, *(weight for _, weight in rest.parts))
    if common > 1:
        return quotient + floordiv(_split(rest, common)[0], divisor // common)
    inner = (rest - rest.constant).atom
    if isinstance(inner, Quotient):
        return quotient + floordiv(inner.operands[0] + rest.constant * inner.divisor, inner.divisor * divisor)
    return quotient + intern(Quotient, rest, divisor).term


def ceildiv(dividend: Term, divisor: Term | int) -> Term:
    constant = divisor if isinstance(divisor, int) else divisor.value
    if constant and constant > 0:
        return floordiv(dividend + (constant - 1), constant)
    return -floordiv(-dividend, divisor)


def mod(dividend: Term, divisor: Term | int) -> Term:
    """`dividend - divisor * (dividend floordiv divisor)`."""
    if isinstance(divisor, Term):
        if not divisor.value:
            return intern(Division, "mod", dividend, divisor).term
        divisor = divisor.constant
    if divisor < 0:
        return -mod(-dividend, -divisor)
    rest = _split(dividend, divisor)[1]
    if any(abs(weight) > divisor for _, weight in rest.parts):
        rest = Term(rest.constant, tuple((atom, weight % divisor) for atom, weight in rest.parts))
    if _floor(rest.low, divisor) == _floor(rest.high, divisor):
        return rest - int(_floor(rest.low, divisor)) * divisor
    for atom, weight in rest.parts:
        if isinstance(atom, Remainder) and weight * atom.divisor % divisor == 0:
            return mod(rest + (atom.operands[0] - atom.term) * weight, divisor)
    return intern(Remainder, rest, divisor).term


def minimum(terms: Iterable[Term]) -> Term:
    kept: list[Term] = []
    for term in terms:
        inner = term.parts[0][0] if len(term.parts) == 1 == term.parts[0][1] else None
        for item in (
            [part + term.constant for part in inner.operands] if isinstance(inner, Minimum) else [term]
        ):
            if not any((item - other).low >= 0 for other in kept):
                kept = [other for other in kept if (other - item).low < 0] + [item]
    return kept[0] if len(kept) == 1 else intern(Minimum, *sorted(kept, key=_age)).term


def maximum(terms: Iterable[Term]) -> Term:
    return -minimum(-term for term in terms)


def product(terms: Iterable[Term]) -> Term:
    return reduce(Term.__mul__, terms, ONE)


def interval_product(left: Interval, right: Interval) -> Interval:
    # 0 times an infinity is 0 here, since no value is infinite.
    corners = [a * b if a and b else 0 for a in left for b in right]
    return min(corners), max(corners)


def _power(base: Term, exponent: int) -> Interval:
    ends = base.low**exponent, base.high**exponent
    if exponent % 2 == 0 and base.low < 0 < base.high:
        return 0, max(ends)
    return min(ends), max(ends)


def _summands(term: Term) -> list[tuple[tuple[Term, ...], int]]:
    """The factors and the weight of each."""
    summands = [(atom.factors, weight) for atom, weight in term.parts]
    return [*summands, ((), term.constant)] if term.constant else summands


def _monomial(factors: tuple[Term, ...]) -> Term:
    if len(factors) > 1:
        return intern(Monomial, *sorted(factors, key=_age)).term
    return factors[0] if factors else ONE


def _multiplied(left: Term, right: Term) -> Term:
    first, second = _summands(left), _summands(right)
    degree = sum(max(len(factors) for factors, _ in side) for side in (first, second))
    if len(first) * len(second) > _MAX_SUMMANDS or degree > _MAX_DEGREE:
        return _monomial((left, right))
    total = combination(0, ((_monomial(a + b), v * w) for a, v in first for b, w in second))
    # The summands' intervals forget that `n * m - m` has the sign of `(n - 1) * m`.
    low, high = interval_product((left.low, left.high), (right.low, right.high))
    return _term(total.constant, total.parts, max(low, total.low), min(high, total.high))
