"""Integers as linear forms in other values, read off the ops that compute them.

A form holds modulo the value's width. Whoever takes it for the value must see that it does not overflow.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from math import prod
from typing import Any, NamedTuple

from ..algebra.expressions import dim
from ..algebra.maps import AffineMap
from ..tree import Apply, Constant, Forward, Node, Value, ValueMap
from ..tree.nodes import Undefined
from ..tree.table import OpTable
from ..tree.types import ScalarType


class LinearForm(NamedTuple):
    """`constant + sum(weight * value)`. No weight is 0."""

    constant: int
    weights: Mapping[Value, int]

    @classmethod
    def of(cls, value: Value) -> LinearForm:
        number = constant_of(value)
        return cls(0, {original(value): 1}) if number is None else cls(number, {})

    @classmethod
    def sum(cls, constant: int, weighted: Iterable[tuple[LinearForm, int]]) -> LinearForm:
        total: dict[Value, int] = {}
        for form, factor in weighted:
            constant += factor * form.constant
            for value, weight in form.weights.items():
                total[value] = total.get(value, 0) + factor * weight
        return cls(constant, {value: weight for value, weight in total.items() if weight})

    def plus(self, other: LinearForm | int, factor: int = 1) -> LinearForm:
        """`self + factor * other`."""
        added = LinearForm(other, {}) if isinstance(other, int) else other
        return LinearForm.sum(0, [(self, 1), (added, factor)])

    def replacing(self, value: Value, form: LinearForm) -> LinearForm:
        weight = self.weights.get(value, 0)
        return self.plus(LinearForm(0, {value: 1}), -weight).plus(form, weight)

    def as_map(self) -> ValueMap:
        result = self.constant + sum(weight * dim(k) for k, weight in enumerate(self.weights.values()))
        return ValueMap(AffineMap(len(self.weights), 0, (result,)), tuple(self.weights))


def constant_of(value: Value) -> int | None:
    op = original(value).owner
    return op.value if isinstance(op, Constant) and isinstance(op.value, int) else None


def original(value: Value) -> Value:
    """The value that it is another name for, or itself."""
    while type(op := value.owner) is Forward:
        value = op.operands[op.results.index(value)]
    return value


def is_undefined(value: Value) -> bool:
    return isinstance(value.owner, Undefined)


def is_product(op: Node) -> bool:
    """Whether its result is the product of its two operands."""
    if isinstance(op, Apply):
        return len(op.operands) == 2 and tuple(op.map.results) == (prod(op.map.variables),)
    return op.name == "arith.muli"


def bits_of(value: Value) -> int:
    return value.type.bits if isinstance(value.type, ScalarType) and value.type.is_integer else 0


def is_wide(value: Value) -> bool:
    return bits_of(value) in (32, 64)


_RULES = OpTable[Callable[[Any], LinearForm | None]]()


def definition(value: Value) -> LinearForm | None:
    """A value in terms of the operands of its op, if that is linear."""
    op = value.owner
    if op is None or bits_of(value) <= 1:
        return None
    if type(op) is Forward:
        return LinearForm.of(original(value))
    if op.results != (value,):
        return None
    rule = _RULES.get(op)
    return rule(op) if rule else None


def _weighted(op: Node, *weights: int) -> LinearForm:
    return LinearForm.sum(0, zip(map(LinearForm.of, op.operands), weights, strict=True))


_RULES.add(lambda op: _weighted(op, 1, 1), "arith.addi")
_RULES.add(lambda op: _weighted(op, 1, -1), "arith.subi")


@_RULES.register("arith.muli")
def _product(op: Node) -> LinearForm | None:
    left, right = map(constant_of, op.operands)
    if left is not None:
        return _weighted(op, 0, left)
    return None if right is None else _weighted(op, right, 0)


@_RULES.register("arith.index_cast", "arith.extsi")
def _widening(op: Node) -> LinearForm | None:
    (source,), (result,) = op.operands, op.results
    is_same_number = is_wide(source) and not str(source.type).startswith("u")
    return _weighted(op, 1) if is_same_number and bits_of(source) <= bits_of(result) else None


@_RULES.register(Apply)
def _apply(op: Apply) -> LinearForm | None:
    expression, *others = op.map.results
    coefficients = dict(expression.as_coefficients_dict())
    constant = int(coefficients.pop(1, 0))
    weights = [int(coefficients.pop(variable, 0)) for variable in op.map.variables]
    if others or any(coefficients.values()):
        return None
    return LinearForm.sum(constant, [(_weighted(op, *weights), 1)])
