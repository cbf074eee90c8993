"""Numbers that are loaded, computed with and stored."""

from __future__ import annotations

import numbers
from collections.abc import Callable

from ..algebra.expressions import Expr
from ..tree import Node, Value
from ..tree.types import BOOL, INDEX, ScalarType, Type
from .blocks import Blocks
from .indices import Indices
from .sites import Site, caller


def convert(blocks: Blocks, site: Site, given: object, type: Type) -> Value:
    """A scalar, number or index expression as a value of `type`. A scalar must have that type already."""
    if isinstance(given, Scalar):
        if given.value.type != type:
            raise site.error(f"expected {type}, not {given.value.type}; convert it with `builder.cast`")
        return given.value
    type = arithmetic_type(site, type)
    if not isinstance(given, numbers.Real):
        indices = Indices(blocks, site)
        return cast(blocks, site, indices.value(indices.expression(given)), type)
    if not type.is_integer:
        return blocks.at(site).constant(float(given), type)
    number = int(given) if isinstance(given, numbers.Integral) else int(float(given))
    low, high = (0, 2) if type == BOOL else (-(1 << type.bits - 1), 1 << type.bits - 1)
    if number != given or not low <= number < high:
        raise site.error(f"{given} is not a value of type {type}")
    return blocks.at(site).constant(number, type)


def arithmetic_type(site: Site, type: Type | None) -> ScalarType:
    if not isinstance(type, ScalarType) or type.name.startswith(("si", "ui")):
        raise site.error(f"MLIR has no arithmetic on {type}")
    return type


def cast(blocks: Blocks, site: Site, value: Value, to: ScalarType) -> Value:
    """A number as another type. Integers are signed, except for `i1`."""
    old, to = arithmetic_type(site, value.type), arithmetic_type(site, to)
    if old == to:
        return value
    if INDEX in (old, to) and old.is_integer != to.is_integer:
        return cast(blocks, site, cast(blocks, site, value, ScalarType("i64")), to)
    if not old.is_integer and not to.is_integer and old.bits == to.bits:
        return cast(blocks, site, cast(blocks, site, value, ScalarType("f32")), to)
    return blocks.at(site).result(Node(f"arith.{_conversion(old, to)}", (value,)), to)


def _conversion(old: ScalarType, to: ScalarType) -> str:
    """The op that converts in one step."""
    if not old.is_integer:
        if to.is_integer:
            return "fptosi"
        return "extf" if to.bits > old.bits else "truncf"
    if not to.is_integer:
        return "uitofp" if old == BOOL else "sitofp"
    if INDEX in (old, to):
        return "index_castui" if old == BOOL else "index_cast"
    if to.bits <= old.bits:
        return "trunci"
    return "extui" if old == BOOL else "extsi"


def _operator(
    sign: str, on_integers: str | None, on_floats: str | None, reflected: bool = False
) -> Callable[..., Scalar]:
    def method(self: Scalar, other: object) -> Scalar:
        site, blocks = caller(), self._blocks
        type = arithmetic_type(site, self.value.type)
        name = on_integers if type.is_integer else on_floats
        if name is None:
            raise site.error(f"`{sign}` does not apply to {type}")
        left, right = self.value, convert(blocks, site, other, type)
        if reflected:
            left, right = right, left
        if sign in ("<", "<=", ">", ">=", "==", "!="):
            comparison = "arith.cmpi" if type.is_integer else "arith.cmpf"
            return Scalar(blocks, blocks.at(site).compare(name, left, right, comparison, "test"))
        return Scalar(blocks, blocks.at(site).binary(f"arith.{name}", left, right, site.name("v")))

    return method


class Scalar:
    """A number that is known only at run time. Each operator adds the op that computes it, exactly.

    An integer one can be a subscript or a bound, which the analyses then know nothing about.
    """

    _op_priority = 200.0  # Above sympy's own.

    def __init__(self, blocks: Blocks, value: Value) -> None:
        self._blocks = blocks
        self.value = value

    def _sympy_(self) -> Expr:
        site = caller()
        if not arithmetic_type(site, self.value.type).is_integer:
            raise site.error(
                f"an index must be an integer, not {self.value.type}; convert it with `builder.cast`"
            )
        return self._blocks.wrap(cast(self._blocks, site, self.value, INDEX)).expr

    def __repr__(self) -> str:
        return f"<{self.value.type} {self.value.name}>"

    def __bool__(self) -> bool:
        raise caller().error("this has no truth value until the loop runs; use `with builder.when(...)`")

    def __neg__(self) -> Scalar:
        site = caller()
        if (type := arithmetic_type(site, self.value.type)).is_integer:
            return 0 - self
        return Scalar(self._blocks, self._blocks.at(site).result(Node("arith.negf", (self.value,)), type))

    def __mod__(self, other: object) -> Scalar:
        return self - self // other * other

    __add__ = _operator("+", "addi", "addf")
    __radd__ = _operator("+", "addi", "addf", reflected=True)
    __sub__ = _operator("-", "subi", "subf")
    __rsub__ = _operator("-", "subi", "subf", reflected=True)
    __mul__ = _operator("*", "muli", "mulf")
    __rmul__ = _operator("*", "muli", "mulf", reflected=True)
    __truediv__ = _operator("/", None, "divf")
    __rtruediv__ = _operator("/", None, "divf", reflected=True)
    __floordiv__ = _operator("//", "floordivsi", None)
    __rfloordiv__ = _operator("//", "floordivsi", None, reflected=True)
    __and__ = __rand__ = _operator("&", "andi", None)
    __or__ = __ror__ = _operator("|", "ori", None)
    __lt__ = _operator("<", "slt", "olt")
    __le__ = _operator("<=", "sle", "ole")
    __gt__ = _operator(">", "sgt", "ogt")
    __ge__ = _operator(">=", "sge", "oge")
    __eq__ = _operator("==", "eq", "oeq")  # type: ignore[assignment]
    __ne__ = _operator("!=", "ne", "une")  # type: ignore[assignment]
    __hash__ = object.__hash__
