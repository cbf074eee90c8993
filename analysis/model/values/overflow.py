"""Which sums and products can overflow, under the premise that no input is extreme.

The *ordinary range* of a term holds its values when each parameter and loaded value of 32 or 64 bits is of
ordinary size. The program's own constants, loop bounds and narrower values count in full. A sum or product
whose ordinary range fits its type is taken not to overflow; any other is wrapped exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from math import inf
from typing import Any

from polyregion.affine.passes.counters import Interval, hull
from polyregion.affine.tree import Constant, Value
from polyregion.affine.tree.arithmetic import BINARY, CASTS, UNARY
from polyregion.affine.tree.flow import backward_slice
from polyregion.affine.tree.table import OpTable

from ...presburger.conditions import Choice, Condition, NonNegative, all_of, at_least, less
from ...presburger.terms import Atom, Division, NonAffine, Role, Term, Unknown, Variable, mod
from ..scopes import Induction

#: The ordinary inputs of a sum, for each width that the premise is about.
ORDINARY = {32: Interval(-(1 << 12), 1 << 12), 64: Interval(-(1 << 24), 1 << 24)}
#: Those of a product of variables, where a few factors reach any limit.
_FACTORS = Interval(-8, 8)
#: The ends of the wide types. An input's own range says nothing on a side where it ends like this.
_OPEN_ENDS = frozenset((-inf, -(1 << 31), (1 << 31) - 1, (1 << 32) - 1, (1 << 64) - 1, inf))
_LARGE_CONSTANT = 1 << 20
_MAX_SLICE = 64


@cache
def signed_range(bits: int) -> Interval:
    """The values that terms of this width have. An `i1` is 0 or 1."""
    return Interval(0, 1) if bits == 1 else Interval(-(1 << bits - 1), (1 << bits - 1) - 1)


def unsigned_range(bits: int) -> Interval:
    return Interval(0, (1 << bits) - 1)


def lies_in(values: Term | Interval, limits: Interval) -> bool:
    return bool(limits.low <= values.low and values.high <= limits.high)


def wrapped(term: Term, bits: int) -> Term:
    """What is left of `term` in `bits` bits."""
    limits = signed_range(bits)
    least: int = limits.low
    return term if lies_in(term, limits) else mod(term - least, 1 << bits) + least


def inside(term: Term, limits: Interval) -> Condition:
    return all_of((at_least(term, limits.low), less(term, limits.high + 1)))


class Poison(Unknown):
    """What an op gives `when` it overflows though it promised not to. Nothing that uses it is safe."""

    when: Condition


class OrdinaryRanges:
    """The ordinary ranges of one function's terms."""

    def __init__(self) -> None:
        #: Unknowns that are no inputs, such as hashes, and so may be anything that their type holds.
        self.computed: set[Atom] = set()
        #: The sums that only extreme inputs make overflow, with their widths.
        self.exempt: list[tuple[Term, int]] = []
        #: Choices that take their second operand only for an extreme input.
        self.take_the_first: set[Atom | None] = set()
        self._ranges: dict[Interval, dict[Atom, Interval]] = {}

    def of(self, term: Term, bits: int) -> Interval:
        """Its range as a value of this width."""
        if bits not in ORDINARY:
            return Interval(term.low, term.high)
        return self._term(term, ORDINARY[bits])

    def of_count(self, term: Term, bits: int) -> Interval:
        """The same for a value that is read as unsigned, to which a negative input is an extreme one."""
        if bits not in ORDINARY:
            return Interval(term.low, term.high)
        return self._term(term, ORDINARY[bits]._replace(low=0))

    def can_overflow(self, term: Term, bits: int) -> bool:
        limits = signed_range(bits)
        if lies_in(term, limits):
            return False
        if not lies_in(self.of(term, bits), limits):
            return True
        self.exempt.append((term, bits))
        return False

    def _term(self, term: Term, inputs: Interval) -> Interval:
        known = self._ranges.get(inputs)
        if known is None:
            known = self._ranges[inputs] = {}
        low = high = term.constant
        for atom, weight in term.parts:
            if atom not in known:
                known[atom] = self._atom(atom, inputs)
            least, most = known[atom] if weight > 0 else reversed(known[atom])
            low, high = low + weight * least, high + weight * most
        return Interval(max(low, term.low), min(high, term.high))

    def _atom(self, atom: Atom, inputs: Interval) -> Interval:
        if isinstance(atom, Induction):
            return self._induction(atom, inputs)
        if isinstance(atom, Choice):
            return hull(self._term(operand, inputs) for operand in self._chosen(atom, inputs))
        if atom.operands:
            return self._operation(atom, inputs)
        if atom in self.computed:
            return Interval(atom.low, atom.high)
        return _clipped(atom, inputs)

    def _induction(self, induction: Induction, inputs: Interval) -> Interval:
        lowers, uppers = induction.ends
        low = max(self._term(lower, inputs).low for lower in lowers)
        # A bound such as `n divui 4` is huge for a negative n, which is an extreme count.
        counts = inputs._replace(low=0)
        high = min(self._term(upper, counts).high for upper in uppers) - 1
        high = min(max(high, inputs.high), induction.high)
        return Interval(min(low, high), high)

    def _chosen(self, choice: Choice, inputs: Interval) -> Sequence[Term]:
        if choice in self.take_the_first:
            return choice.operands[:1]
        if isinstance(choice.condition, NonNegative):
            test = self._term(choice.condition.terms[0], inputs)
            if test.low >= 0:
                return choice.operands[:1]
            if test.high < 0:
                return choice.operands[1:]
        return choice.operands

    def _operation(self, atom: Atom, inputs: Interval) -> Interval:
        if isinstance(atom, NonAffine):
            inputs = Interval(max(inputs.low, _FACTORS.low), _FACTORS.high)
        if isinstance(atom, Division):
            # An operand may be read as unsigned, to which a negative input is an extreme one.
            inputs = inputs._replace(low=0)
        ranges = [self._term(operand, inputs) for operand in atom.operands]
        result = atom.rebuilt([Variable(Role.LOCAL, *each).term for each in ranges])
        low, high = max(result.low, atom.low), min(result.high, atom.high)
        if isinstance(atom, NonAffine) and inf in (-low, high):
            # A quotient or a remainder is no larger than its operands, whatever their signs.
            largest = max(abs(end) for each in ranges for end in each)
            return Interval(max(low, -largest), min(high, largest))
        return Interval(low, high)


def _clipped(leaf: Atom, inputs: Interval) -> Interval:
    low, high = leaf.low, leaf.high
    if low in _OPEN_ENDS:
        low = min(inputs.low, high)
    if high in _OPEN_ENDS:
        high = max(inputs.high, low)
    return Interval(low, high)


#: Whether an op can make a large number out of ordinary ones.
_MAGNIFIES = OpTable[Callable[[Any], bool]]()
_MAGNIFYING = ("arith.muli", "arith.shli", "math.ipowi")
_MAGNIFIES.add(lambda op: False, *(UNARY | BINARY | CASTS).difference(_MAGNIFYING), "arith.select")
_MAGNIFIES.add(lambda op: True, *_MAGNIFYING)
_MAGNIFIES.add(lambda op: isinstance(op.value, int) and abs(op.value) >= _LARGE_CONSTANT, Constant)


def is_magnified(value: Value, phis: Callable[[], Mapping[Value, Sequence[Value]]]) -> bool:
    """Whether a value comes, through arithmetic and around loops, from a product or a large constant."""

    def inputs(source: Value) -> Sequence[Value]:
        op = source.owner
        if op and _MAGNIFIES.get(op):
            return op.operands
        return phis().get(source, ()) if op and op.regions else ()

    for count, source in enumerate(backward_slice([value], inputs)):
        magnifies = source.owner and _MAGNIFIES.get(source.owner)
        if magnifies and (magnifies(source.owner) or count > _MAX_SLICE):
            return True
    return False
