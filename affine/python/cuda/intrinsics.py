"""The functions of the device that only compute, and its generator of random numbers."""

from __future__ import annotations

from ..expressions.builtins import number_from
from ..numpy.contents import some
from ..numpy.selections import access_to
from ..translation.branches import choose
from ..translation.context import Context
from ..translation.conversions import one_value, truth, unknown
from ..translation.library import Arguments, models
from ..translation.values import NUMBER, ZERO, Interval, Item, Kind, Linear
from .memory import element_of

_HALF_PRECISION = """hadd hsub hmul hdiv hfma hneg habs hsin hcos hlog hlog10 hlog2 hexp hexp10 hexp2 hsqrt
    hrsqrt hfloor hceil hrcp hrint htrunc heq hne hgt hge hlt hle hmax hmin"""
_DRAWS = ["next", *(f"{law}_float{bits}" for law in ("uniform", "normal") for bits in (32, 64))]

models(numba="cuda.fma cuda.cbrt cuda.brev cuda.nanosleep")(number_from)
models(numba=" ".join(f"cuda.fp16.{name}" for name in _HALF_PRECISION.split()))(number_from)


@models(numba="cuda.popc cuda.clz cuda.ffs")
def _bit_count(cx: Context, call: Arguments) -> Item:
    number_from(cx, call)
    return some(cx, Interval(ZERO, Linear.of(64)), cx.text.quote(*cx.text.span(cx.here)))


@models(numba="cuda.selp")
def _select(cx: Context, call: Arguments) -> Item | None:
    if len(call.positional) != 3:
        return None
    test, then, otherwise = call.positional
    return choose(cx, truth(cx, test), lambda: then, lambda: otherwise)


@models(numba=" ".join(f"cuda.random.xoroshiro128p_{name}" for name in _DRAWS))
def _draw(cx: Context, call: Arguments) -> Item | None:
    """It advances one element of an array of states."""
    states, index = call.get(0, "states"), call.get(1, "index")
    selection = element_of(cx, states, index) if states and index else None
    if selection is None:
        return None
    state = cx.result(access_to(cx, selection), NUMBER)
    drawn = unknown(cx, "python.random", (state,), Kind.NUMBER)
    cx.emit(access_to(cx, selection, one_value(cx, drawn)))
    return drawn
