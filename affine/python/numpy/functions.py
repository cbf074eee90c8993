"""NumPy's universal functions, and others that need no entry in the table of results."""

from __future__ import annotations

from collections.abc import Sequence

from ...tree.types import BOOL
from ..translation.context import Context
from ..translation.conversions import array, inspected, unknown, whole
from ..translation.library import Arguments, models
from ..translation.values import OBJECT, Array, Item, Kind, is_scalar
from . import arrays
from .broadcasting import elementwise
from .updates import check_operands, overwrite


@models(numpy="shape size ndim transpose", methods="transpose")
def _attribute(cx: Context, call: Arguments) -> Item | None:
    name = call.name.rpartition(".")[2].replace("transpose", "T")
    if isinstance(call.only, Array) and call.only.is_list:
        return None
    return call.only and arrays.attribute(cx, call.only, name)


_TESTS_OF_ONE = "isnan isinf isfinite isnat signbit logical_not"
_TESTS_OF_TWO = "equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor"
_OF_ONE = f"""{_TESTS_OF_ONE} sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan
    sinh cosh tanh arcsinh arccosh arctanh deg2rad rad2deg degrees radians floor ceil rint trunc sign square
    reciprocal negative positive fabs conj conjugate invert bitwise_not spacing float32 float64
    acos acosh asin asinh atan atanh bitwise_invert"""
_OF_TWO = f"""{_TESTS_OF_TWO} add subtract multiply divide true_divide floor_divide mod remainder fmod power
    float_power arctan2 hypot copysign nextafter ldexp logaddexp logaddexp2 fmin fmax gcd lcm bitwise_and
    bitwise_or bitwise_xor left_shift right_shift atan2 pow bitwise_left_shift bitwise_right_shift"""
#: The number of inputs of each universal function.
UNIVERSAL = {
    **dict.fromkeys(f"{_OF_ONE} abs absolute".split(), 1),
    **dict.fromkeys(f"{_OF_TWO} minimum maximum".split(), 2),
}
_TESTS = frozenset(f"{_TESTS_OF_ONE} {_TESTS_OF_TWO}".split())


@models(numpy=f"{_OF_ONE} {_OF_TWO}")
def universal_function(cx: Context, call: Arguments) -> Item | None:
    name = call.name.rpartition(".")[2]
    count = UNIVERSAL[name]
    inputs, out = call.positional[:count], call.get(count, "out")
    if len(inputs) < count or len(call.every) > count + 1:
        return None
    if len(call.every) > count:
        return _into(cx, inputs, out)
    if any(isinstance(item, Array) for item in inputs):
        return elementwise(cx, inputs, BOOL if name in _TESTS else OBJECT)
    kind = Kind.NUMBER if all(map(is_scalar, inputs)) else Kind.ANY
    return unknown(cx, call.op_name, inspected(cx, inputs), kind)


@models(methods="conj conjugate")
def _conjugate(cx: Context, call: Arguments) -> Item | None:
    is_known = isinstance(call.only, Array) or is_scalar(call.only)
    return universal_function(cx, call) if is_known else None


def _into(cx: Context, inputs: Sequence[Item], out: Item | None) -> Item | None:
    """A universal function with `out=`."""
    ranks = [item.rank for item in inputs if isinstance(item, Array)]
    if out is None or not (isinstance(out, Array) or (ranks and arrays.may_be_array(out))):
        return None
    target = array(cx, out, max(ranks, default=1))
    check_operands(cx, target, inputs)
    overwrite(cx, target, inspected(cx, inputs))
    return target


def reduction(cx: Context, call: Arguments) -> Item:
    """A function that makes a number of all that it is given."""
    return unknown(cx, call.op_name, inspected(cx, call.every), Kind.NUMBER)


@models(numpy="vdot inner cross")
def _product(cx: Context, call: Arguments) -> Item | None:
    return unknown(cx, call.op_name, inspected(cx, call.positional)) if len(call.every) == 2 else None


@models(methods="fill")
def _fill(cx: Context, call: Arguments) -> Item | None:
    target = call.positional[0]
    if not (isinstance(target, Array) and target.keeps_shape):
        return None
    overwrite(cx, target, inspected(cx, call.every[1:]))
    return unknown(cx, call.op_name, (), Kind.OTHER)


@models(numpy="random.shuffle", methods="sort")
def _permute(cx: Context, call: Arguments) -> Item | None:
    if not (isinstance(call.only, Array) and call.only.keeps_shape):
        return None
    whole(cx, call.only, whole(cx, call.only).results[0])
    return unknown(cx, call.op_name if call.is_stateless else "python.call", (), Kind.OTHER)
