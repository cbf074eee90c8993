"""What the front end knows about the value of a Python expression."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import NamedTuple, TypeAlias

from ...tree import Value
from ...tree.types import BOOL, MemRefType, OpaqueType, ScalarType
from ..source.scopes import Definition, Reference
from .integer_types import INT, IntegerType

OBJECT = OpaqueType("!python.object")
#: The type of a number that is not known to be an integer.
NUMBER = ScalarType("f64")
#: The type of a value that may be an array or hold one.
UNRANKED = MemRefType(None, OBJECT)

_MAX_PARTS = 512


class Kind(Enum):
    """What is known of an `Opaque` value."""

    ANY = auto()
    NUMBER = auto()  # A scalar, which may be a float.
    TEXT = auto()
    MAPPING = auto()
    OTHER = auto()  # Neither a number nor an array.


class Rounding(Enum):
    """How a real number can be rounded without changing its comparison with an integer.

    Every such comparison is false of a NaN. So that rounds to a very low integer, or to a very high one.
    """

    UP = auto()  # As for `i < x`.
    DOWN = auto()  # As for `i <= x`.
    UP_NAN_HIGH = auto()  # As for `i >= x`.
    DOWN_NAN_HIGH = auto()  # As for `i > x`.
    NONE = auto()  # It is tested for equality.
    TO_ZERO = auto()  # It is given to `int()`.

    @property
    def without_nan(self) -> Rounding:
        return {Rounding.UP_NAN_HIGH: Rounding.UP, Rounding.DOWN_NAN_HIGH: Rounding.DOWN}.get(self, self)


class Certainty(IntEnum):
    """Whether something holds. `min` is "and", and `max` is "or"."""

    NO = 0
    MAYBE = 1
    YES = 2

    @classmethod
    def of(cls, holds: object) -> Certainty:
        return cls.YES if holds else cls.NO

    @property
    def opposite(self) -> Certainty:
        return Certainty(Certainty.YES - self)


class Origin(NamedTuple):
    """A value that is `root`, an argument or a piece of syntax, with `depth` subscripts applied."""

    root: Hashable
    depth: int = 0


class Linear:
    """An integer: `constant` plus the sum of each value in `terms` times its coefficient.

    Its `type` is for the program's operators. The arithmetic and the equality here ignore it.
    """

    __slots__ = ("constant", "terms", "type")

    def __init__(self, terms: dict[Value, int], constant: int = 0, type: IntegerType = INT) -> None:
        self.terms = terms
        self.constant = constant
        self.type = type

    def typed(self, type: IntegerType) -> Linear:
        """The same bits as a number of `type`, which must hold them."""
        return self if type is self.type else Linear(self.terms, self.constant, type)

    @property
    def untyped(self) -> Linear:
        return self.typed(INT)

    @classmethod
    def of(cls, item: int | Value) -> Linear:
        return cls({}, item) if isinstance(item, int) else cls({item: 1})

    @property
    def fixed(self) -> int | None:
        """The number, if it is a constant."""
        return None if self.terms else self.constant

    @property
    def plain(self) -> Value | None:
        """The value, if it is just one."""
        if len(self.terms) == 1 and not self.constant:
            ((value, coefficient),) = self.terms.items()
            return value if coefficient == 1 else None
        return None

    def replaced(self, equals: Mapping[Value, Linear]) -> Linear:
        parts = (equals.get(value, Linear.of(value)) * weight for value, weight in self.terms.items())
        return sum(parts, Linear.of(self.constant))

    def __add__(self, other: Linear | int) -> Linear:
        if isinstance(other, int):
            return Linear(self.terms, self.constant + other)
        terms = dict(self.terms)
        for value, coefficient in other.terms.items():
            terms[value] = terms.get(value, 0) + coefficient
            if not terms[value]:
                del terms[value]
        return Linear(terms, self.constant + other.constant)

    def __sub__(self, other: Linear | int) -> Linear:
        return self + other * -1

    def __mul__(self, factor: int) -> Linear:
        terms = {value: coefficient * factor for value, coefficient in self.terms.items() if factor}
        return Linear(terms, self.constant * factor)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Linear) and self.constant == other.constant and self.terms == other.terms

    def __hash__(self) -> int:
        return hash((self.constant, frozenset(self.terms.items())))


ZERO, ONE = Linear.of(0), Linear.of(1)


class Interval(NamedTuple):
    """The integers from `low` to `high`, both included."""

    low: Linear
    high: Linear


@dataclass(slots=True)
class Flag:
    """A truth value."""

    value: Value | bool


@dataclass(slots=True, eq=False)
class Array:
    """An array, or a list that is used as one."""

    value: Value
    sizes: tuple[Linear, ...]
    origins: tuple[Origin, ...]
    #: False where the rank is only the least that fits the uses.
    has_exact_rank: bool = True
    is_list: bool = False
    #: Why `sizes` cannot be relied on.
    unverified_shape: str | None = None
    #: Whether it comes from an unknown op, and so may be a list of rows of different lengths.
    may_be_ragged: bool = False
    #: Where all of its elements lie, if they are integers that never change.
    values: Interval | None = None
    #: Whether a negative subscript counts from the end.
    wraps: bool = True

    @property
    def rank(self) -> int:
        return len(self.sizes)

    @property
    def is_mask(self) -> bool:
        return self.value.memref_type.element == BOOL

    @property
    def keeps_shape(self) -> bool:
        return not self.is_list and self.unverified_shape is None


@dataclass(slots=True, eq=False)
class Group:
    """A tuple. If it is the shape of an array, then its length is as certain as that array's rank."""

    items: tuple[Item, ...]
    shape_of: Array | None = None

    @property
    def has_exact_length(self) -> bool:
        return self.shape_of is None or self.shape_of.has_exact_rank


@dataclass(slots=True, eq=False)
class Opaque:
    """Anything else."""

    value: Value
    kind: Kind = Kind.ANY
    #: What it is, or may be. The first is its own.
    origins: tuple[Origin, ...] = ()
    #: The operands that are integers if it is one.
    parts: tuple[Opaque, ...] = ()
    #: An argument and an integer, if it is their sum.
    shifted: tuple[Value, Linear] | None = None
    #: What `int()` makes of it, if that is followed.
    truncated: Linear | None = None
    #: Its start and stop, if it is a `range` with a step of 1.
    ends: tuple[Linear, ...] = ()


@dataclass(slots=True, eq=False, kw_only=True)
class Ratio(Opaque):
    """A float that is the quotient of two integers, as `n / 256` is. Rounding it gives a known integer."""

    dividend: Linear
    divisor: Linear


class NoValue(Opaque):
    """Python's `None`."""


Item: TypeAlias = Linear | Flag | Array | Group | Opaque | Reference | Definition


class Lazy:
    """A variable after a branch or in a loop. It enters the tree only if something reads it."""

    __slots__ = ("compute", "item")

    def __init__(self, compute: Callable[[], Item]) -> None:
        self.compute = compute
        self.item: Item | None = None


Variables: TypeAlias = dict[str, Item | Lazy]


def force(entry: Item | Lazy) -> Item:
    """The value of a variable."""
    if not isinstance(entry, Lazy):
        return entry
    if entry.item is None:
        entry.item = entry.compute()
    return entry.item


def lookup(variables: Variables, name: str) -> Item | None:
    """The value of a variable, or None if it is unbound."""
    return force(variables[name]) if name in variables else None


def own_value(item: Item | None) -> Value | None:
    """The SSA value that an item is, if it is just one."""
    if isinstance(item, Linear):
        return item.plain
    if isinstance(item, Array | Opaque | Flag) and isinstance(item.value, Value):
        return item.value
    return None


def origins_of(item: Item | None) -> tuple[Origin, ...]:
    return item.origins if isinstance(item, Array | Opaque) else ()


def is_small(items: Iterable[Item]) -> bool:
    """Whether a tuple of these has few enough parts, at all depths, to be followed one by one."""
    pending = list(items)
    for item in pending:
        pending += item.items if isinstance(item, Group) else ()
        if len(pending) > _MAX_PARTS:
            return False
    return True


def is_scalar(item: Item | None) -> bool:
    return isinstance(item, Linear | Flag) or (isinstance(item, Opaque) and item.kind is Kind.NUMBER)
