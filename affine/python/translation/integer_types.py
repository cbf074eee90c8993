"""The types of machine integers, and the type that Numba or NumPy gives to a combination of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...tree.types import INDEX, ScalarType, Type

#: What is declared of an integer on whose sign several signatures disagree. No value in a tree has it.
UNSURE = ScalarType("int")


class IntegerType(NamedTuple):
    """A width and a sign."""

    bits: int
    is_signed: bool
    #: For a `uint64`, whether it is known to lie below 2**63, where it reads the same as an `int64`.
    is_small: bool = False
    #: Whether it is Python's `int`. That is an `int64` to Numba, and has the other operand's type in NumPy.
    is_python: bool = False
    #: Whether it counts as signed, but may be compiled without a sign.
    may_be_unsigned: bool = False

    @classmethod
    def of(cls, type: Type | None) -> IntegerType | None:
        """That of a declared scalar or element, unless it is a boolean or no integer."""
        if not (isinstance(type, ScalarType) and type.is_integer) or type.bits == 1:
            return None
        if type in (INDEX, UNSURE):
            return INT if type == INDEX else EITHER_SIGN
        return cls(type.bits, not type.name.startswith("u"))

    @property
    def element(self) -> Type:
        """The inverse of `of`."""
        if self.may_be_unsigned:
            return UNSURE
        return ScalarType(f"{'i' if self.is_signed else 'ui'}{self.bits}")

    @property
    def is_plain(self) -> bool:
        """Whether it is what an integer of undeclared type is taken for."""
        return self in (INT, INT64)

    @property
    def may_be_huge(self) -> bool:
        """Whether it has values of 2**63 or more, whose bits are those of a negative `int64`."""
        return self == UINT64

    @property
    def is_nonnegative(self) -> bool:
        """Whether its bits are never those of a negative `int64`."""
        return not (self.is_signed or self.may_be_huge)

    def holds(self, other: IntegerType) -> bool:
        """Whether every value of `other` is one of its own."""
        if self.is_signed == other.is_signed:
            return self.bits >= other.bits
        return self.is_signed and self.bits > other.bits

    def wrap(self, number: int) -> int:
        """What is left of a number in this type, with 64 bits read as signed."""
        half = 1 << self.bits - 1 if self.is_signed or self.bits == 64 else 0
        return (number + half) % (1 << self.bits) - half


INT = IntegerType(64, True, is_python=True)
INT32, INT64 = IntegerType(32, True), IntegerType(64, True)
UINT64, SMALL_UINT64 = IntegerType(64, False), IntegerType(64, False, is_small=True)
EITHER_SIGN = IntegerType(64, True, may_be_unsigned=True)


def unify(first: IntegerType, *others: IntegerType) -> IntegerType:
    """The least type that holds them all.

    For a `uint64` and a signed type that is `float64`, which counts as an `int64` does until it is huge.
    """
    for other in others:
        if first == other:
            continue
        if EITHER_SIGN in (first, other):
            first = promoted_by_numba(first, other)
        elif first.is_signed != other.is_signed:
            signed, unsigned = (first, other) if first.is_signed else (other, first)
            first = IntegerType(min(max(signed.bits, 2 * unsigned.bits), 64), True)
        elif UINT64 in (first, other):
            first = UINT64
        elif SMALL_UINT64 in (first, other):
            first = SMALL_UINT64
        else:
            first = IntegerType(max(first.bits, other.bits), first.is_signed)
    return first


def promoted_by_numba(*operands: IntegerType) -> IntegerType:
    """Numba computes in 64 bits, and without a sign only if no operand has one."""
    if any(operand.is_signed and not operand.may_be_unsigned for operand in operands):
        return INT
    return EITHER_SIGN if EITHER_SIGN in operands else UINT64


def promoted_by_numpy(*operands: IntegerType) -> IntegerType:
    """NumPy computes in the operands' own width."""
    sized = [operand._replace(is_small=False) for operand in operands if not operand.is_python]
    return unify(*sized) if sized else INT


def of_range(ends: Sequence[IntegerType]) -> IntegerType:
    """The type in which Numba counts: that with the fewest casts that lose values, change sign, or widen."""

    def cost(type: IntegerType) -> tuple[int, int, int]:
        kept = [end for end in ends if type.holds(end)]
        of_other_sign = [end for end in kept if end.is_signed != type.is_signed]
        narrower = [end for end in kept if end.bits < type.bits]
        return len(ends) - len(kept), len(of_other_sign), len(narrower)

    if set(ends) == {INT}:  # As nearly always.
        return INT64
    if promoted_by_numba(*ends) == EITHER_SIGN:
        return EITHER_SIGN
    return min((INT32, INT64, UINT64), key=cost)
