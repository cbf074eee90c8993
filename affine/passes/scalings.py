"""Values that a loop multiplies or divides by a constant, as a tree reduction does with its stride."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

from ..algebra.expressions import FloorDiv, dim
from ..tree import Apply, Node, Value
from ..tree.table import OpTable
from .counters import Interval, Phis
from .linear import LinearForm, constant_of, definition, is_wide, original

#: Up to this many rounds, such a value is followed exactly, with a case for each.
MAX_ROUNDS = 12
_MAX_SHIFT = 30


class Scaling(NamedTuple):
    """`x -> (factor * x + offset) floordiv divisor`, where `factor` or `divisor` is 1 and `offset < divisor`.

    It is what an iteration does to a value that is not negative, as long as the result fits its type.
    """

    factor: int = 1
    divisor: int = 1
    offset: int = 0
    #: Whether a shift does it, which may overflow where a product is taken not to.
    is_shift: bool = False

    @property
    def grows(self) -> bool:
        return self.factor > 1

    def repeated(self, times: int) -> Scaling:
        """What so many iterations do."""
        offset = sum(self.offset * self.divisor**earlier for earlier in range(times))
        return Scaling(self.factor**times, self.divisor**times, offset)

    def image(self, values: Interval) -> Interval:
        ends = (end if end == inf else (self.factor * end + self.offset) // self.divisor for end in values)
        return Interval(*ends)


def scaling_of(carried: Value, phis: Phis) -> Scaling | None:
    """What every iteration does to a carried value, if that is a scaling."""
    following = {source_of(value, phis) for value in phis.get(carried, ())[1:]}
    if len(following) != 1 or not is_wide(carried):
        return None
    operand, scaling = _scaled(following.pop(), phis) or (None, Scaling())
    is_proper = max(scaling.factor, scaling.divisor) > 1 and min(scaling.factor, scaling.divisor) == 1
    if operand is None or source_of(operand, phis) is not carried:
        return None
    return scaling if is_proper and 0 <= scaling.offset < scaling.divisor else None


def source_of(value: Value, phis: Phis) -> Value:
    """The value that it passes on, such as an argument of the other region of an `scf.while`."""
    seen = set()
    while len(phis.get(value := original(value), ())) == 1 and value not in seen:
        seen.add(value)
        value = phis[value][0]
    return value


class _Scaled(NamedTuple):
    operand: Value
    scaling: Scaling


_RULES = OpTable[Callable[[Any, Phis], _Scaled | None]]()


def _scaled(value: Value, phis: Phis) -> _Scaled | None:
    form = definition(value)
    if form and len(form.weights) == 1 and not form.constant:
        ((operand, factor),) = form.weights.items()
        return _Scaled(operand, Scaling(factor))
    rule = _RULES.get(value.owner) if value.owner else None
    return rule(value.owner, phis) if rule else None


@_RULES.register("arith.divsi", "arith.divui", "arith.floordivsi")
def _quotient(op: Node, phis: Phis) -> _Scaled | None:
    divisor = constant_of(op.operands[1])
    return None if divisor is None else _Scaled(op.operands[0], Scaling(divisor=divisor))


@_RULES.register("arith.shli", "arith.shrsi", "arith.shrui")
def _shift(op: Node, phis: Phis) -> _Scaled | None:
    amount = constant_of(op.operands[1])
    if amount is None or not 0 < amount <= _MAX_SHIFT:
        return None
    if op.name == "arith.shli":
        return _Scaled(op.operands[0], Scaling(factor=1 << amount, is_shift=True))
    return _Scaled(op.operands[0], Scaling(divisor=1 << amount))


@_RULES.register(Apply)
def _apply(op: Apply, phis: Phis) -> _Scaled | None:
    expression, *others = op.map.results
    if others or len(op.operands) != 1 or not isinstance(expression, FloorDiv):
        return None
    offset, divisor = expression.args[0] - dim(0), expression.args[1]
    if not (offset.is_Integer and divisor.is_Integer):
        return None
    return _Scaled(op.operands[0], Scaling(divisor=int(divisor), offset=int(offset)))


@_RULES.register("arith.select")
def _by_sign(op: Node, phis: Phis) -> _Scaled | None:
    """A division that rounds towards zero is written as `x >= 0 ? x floordiv 2 : ...`."""
    flag, then, _ = op.operands
    test = flag.owner
    if test is None or test.name != "arith.cmpi" or test.attributes["predicate"] != "sge":
        return None
    found = _apply(then.owner, phis) if isinstance(then.owner, Apply) else None
    sides = list(map(LinearForm.of, test.operands))
    return found if found and sides == [LinearForm.of(found.operand), LinearForm(0, {})] else None
