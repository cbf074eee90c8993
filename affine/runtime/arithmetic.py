"""What each `arith` and `math` op computes on scalars.

Where MLIR gives poison, as for a shift past the width or a NaN cast to an integer, the result is 0.
"""

from __future__ import annotations

import math
import operator
from array import array
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from ..tree.types import ScalarType
from .numbers import Unsupported, from_bits, narrowing, to_bits

Scalar: TypeAlias = Callable[..., Any]


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _divide(a: float, b: float) -> float:
    return a / b if b else float(np.divide(a, b))


def _ordered(choose: Scalar, spreads_nan: bool) -> Scalar:
    """A minimum or maximum in which -0.0 is below 0.0."""

    def extreme(a: float, b: float) -> Any:
        if a != a or b != b:
            if spreads_nan:
                return math.nan
            return b if a != a else a
        return choose(a, b, key=lambda x: (x, math.copysign(1, x)))

    return extreme


def _round_away(x: float) -> float:
    fraction, whole = math.modf(x)
    return whole + math.copysign(abs(fraction) >= 0.5, x)


def _fused(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)) or a == 0 or b == 0:
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def _to_float(value: int, target: ScalarType) -> float:
    """Bits beyond a double's are kept as one sticky bit, so that narrowing does not round twice."""
    spare = max(abs(value).bit_length() - 53, 0)
    if spare and target.name != "f64":
        sticky = 1 if value % (1 << spare) else 0
        value = (value >> spare | sticky) << spare
    if abs(value) < 2**1024 - 2**970:  # Anything larger rounds past the largest double.
        return float(value)
    return math.inf if value > 0 else -math.inf


_ALIKE = "ceil floor trunc sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh copysign"
_FLOAT: dict[str, Scalar] = {
    **{name: getattr(np, name) for name in _ALIKE.split()},
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
    },
    **{"addf": operator.add, "subf": operator.sub, "mulf": operator.mul, "divf": _divide, "remf": np.fmod},
    **{"negf": operator.neg, "absf": abs, "powf": np.power, "erf": math.erf, "erfc": math.erfc},
    **{"minimumf": _ordered(min, True), "maximumf": _ordered(max, True), "fma": _fused},
    **{"minnumf": _ordered(min, False), "maxnumf": _ordered(max, False), "roundeven": np.rint},
    **{"round": _round_away, "rsqrt": lambda x: 1 / np.sqrt(x), "fpowi": lambda x, n: np.power(x, float(n))},
}
_SIGNLESS: dict[str, Scalar] = {
    **{"addi": operator.add, "subi": operator.sub, "muli": operator.mul},
    **{"andi": operator.and_, "ori": operator.or_, "xori": operator.xor},
}
_SIGNED: dict[str, Scalar] = {
    **{"divsi": _quotient, "remsi": lambda a, b: a - b * _quotient(a, b), "floordivsi": operator.floordiv},
    **{"ceildivsi": lambda a, b: -(-a // b), "minsi": min, "maxsi": max},
    "absi": abs,
    **dict.fromkeys(("index_cast", "extsi", "trunci"), int),
}
_UNSIGNED: dict[str, Scalar] = {
    **{"divui": operator.floordiv, "remui": operator.mod, "ceildivui": _SIGNED["ceildivsi"]},
    **{"minui": min, "maxui": max, "index_castui": int, "extui": int},
    "ctpop": int.bit_count,
}
_RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
#: The operators of atomics and reductions that are not named as their op is.
_COMBINERS = {
    **{"maxs": "maxsi", "mins": "minsi", "maxu": "maxui", "minu": "minui"},
    **{"maxf": "maximumf", "minf": "minimumf", "and": "andi", "or": "ori", "xor": "xori"},
}


def signed(type: ScalarType) -> Scalar:
    half = 1 << type.bits - 1
    return lambda value: (value + half) % (2 * half) - half


def _unsigned(type: ScalarType) -> Scalar:
    mask = (1 << type.bits) - 1
    return lambda value: value & mask


def _reading(convert: Scalar, function: Scalar) -> Scalar:
    return lambda *operands: function(*map(convert, operands))


def _by_width(type: ScalarType) -> dict[str, Scalar]:
    """The integer ops whose result depends on the width, on unsigned operands."""
    bits, to_signed = type.bits, signed(type)

    def power(base: int, exponent: int) -> int:
        base, exponent = to_signed(base), to_signed(exponent)
        return pow(base if exponent >= 0 else _quotient(1, base), abs(exponent), 1 << bits)

    return {
        "shli": lambda a, n: a << n if n < bits else 0,
        "shrui": lambda a, n: a >> n if n < bits else 0,
        "shrsi": lambda a, n: to_signed(a) >> n if n < bits else 0,
        "ctlz": lambda a: bits - a.bit_length(),
        "cttz": lambda a: (a & -a).bit_length() - 1 if a else bits,
        "ipowi": power,
    }


def _unrounded(name: str, source: ScalarType, target: ScalarType) -> Scalar:
    if name == "bitcast":
        return lambda value: from_bits(to_bits(value, source), target)
    if not source.is_integer:
        if name in ("fptosi", "fptoui"):
            return lambda value: int(value) if math.isfinite(value) else 0
        function = float if name in ("extf", "truncf") else _FLOAT.get(name)
    elif name in ("sitofp", "uitofp"):
        convert = signed(source) if name == "sitofp" else _unsigned(source)
        return lambda value: _to_float(convert(value), target)
    elif name in _SIGNED:
        return _reading(signed(source), _SIGNED[name])
    elif function := _UNSIGNED.get(name) or _by_width(source).get(name):
        return _reading(_unsigned(source), function)
    else:
        function = _SIGNLESS.get(name)
    if function is None:
        raise Unsupported(f"{name} is not defined on {source}")
    return function


def operation(name: str, source: ScalarType, target: ScalarType, arity: int) -> Scalar:
    """The op `name`, without its dialect, from operands of type `source` to a result of type `target`."""
    function, narrow = _unrounded(name, source, target), narrowing(target)
    if arity == 2 and target.name == "f32":
        cell = array("f", [0.0])

        def single(a: Any, b: Any) -> float:  # `narrow`, without the cost of a call.
            cell[0] = function(a, b)
            return cell[0]

        return single
    if arity == 2:
        return lambda a, b: narrow(function(a, b))
    return lambda *operands: narrow(function(*operands))


def comparison(predicate: str, type: ScalarType) -> Scalar:
    if type.is_integer:
        holds, convert = _RELATIONS[predicate[-2:]], signed(type) if predicate[0] == "s" else _unsigned(type)
        return lambda a, b: int(holds(convert(a), convert(b)))
    if_unordered = int(predicate[0] == "u" or predicate == "true")
    holds = _RELATIONS.get(predicate[1:], lambda a, b: predicate in ("ord", "true"))
    return lambda a, b: if_unordered if a != a or b != b else int(holds(a, b))


def combiner(kind: str, type: ScalarType) -> Scalar:
    """The operator of an atomic or a reduction, such as `addf`, `maxs` or `add`."""
    if kind == "assign":
        return lambda old, new: new
    if kind in ("add", "mul"):
        kind += "i" if type.is_integer else "f"
    return operation(_COMBINERS.get(kind, kind), type, type, 2)


def neutral(kind: str, type: ScalarType) -> Any:
    """What a reduction of nothing gives."""
    half = 1 << type.bits - 1
    table = {
        **{"mul": 1, "mulf": 1, "muli": 1, "andi": -1, "minui": -1, "maxsi": -half, "minsi": half - 1},
        **{"maximumf": -math.inf, "minimumf": math.inf, "maxnumf": math.nan, "minnumf": math.nan},
    }
    return narrowing(type)(table.get(_COMBINERS.get(kind, kind), 0))
