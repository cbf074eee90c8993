"""The arrays that host code makes on the device, and copies to and from it."""

from __future__ import annotations

from ..numpy.arrays import may_be_array
from ..translation.context import Context
from ..translation.library import LIBRARY, Arguments, models
from ..translation.values import Item


def _as_in_numpy(cx: Context, name: str, *arguments: Item | None, dtype: Item | None = None) -> Item | None:
    if None in arguments:
        return None
    named = {"dtype": dtype} if dtype else {}
    return LIBRARY[name](cx, Arguments(name, [*filter(None, arguments)], named))


@models(numba="cuda.device_array cuda.pinned_array cuda.mapped_array cuda.managed_array")
def _new(cx: Context, call: Arguments) -> Item | None:
    return _as_in_numpy(cx, "numpy.empty", call.get(0, "shape"), dtype=call.get(1, "dtype"))


@models(numba="cuda.random.create_xoroshiro128p_states")
def _random_states(cx: Context, call: Arguments) -> Item | None:
    return _as_in_numpy(cx, "numpy.empty", call.get(0, "n"))


@models(numba="cuda.device_array_like cuda.pinned_array_like cuda.mapped_array_like")
def _like(cx: Context, call: Arguments) -> Item | None:
    return _as_in_numpy(cx, "numpy.empty_like", call.get(0, "ary"))


@models(numba="cuda.to_device")
def _to_device(cx: Context, call: Arguments) -> Item | None:
    is_new = len(call.positional) < 4 and "to" not in call.named
    return _as_in_numpy(cx, "numpy.copy", call.get(0, "obj")) if is_new else None


@models(cupy="empty zeros ones full empty_like zeros_like ones_like full_like arange linspace array")
@models(cupy="random.rand random.randn random.random random.uniform random.normal random.randint")
def _of_cupy(cx: Context, call: Arguments) -> Item | None:
    """These take what NumPy's take, and make a new array of the same shape."""
    name = call.name.replace("cupy", "numpy", 1)
    return LIBRARY[name](cx, call._replace(name=name))


@models(cupy="asarray asnumpy")
def _across(cx: Context, call: Arguments) -> Item | None:
    """An array that is on that side already is not copied."""
    return LIBRARY["numpy.asarray"](cx, call._replace(name="numpy.asarray"))


@models(methods="copy_to_host")
def _to_host(cx: Context, call: Arguments) -> Item | None:
    is_new = call.get(1, "ary") is None
    return _as_in_numpy(cx, "numpy.copy", call.positional[0]) if is_new else None


@models(numba="cuda.as_cuda_array cuda.In cuda.Out cuda.InOut")
def _same(cx: Context, call: Arguments) -> Item | None:
    source = call.get(0, "obj")
    return source if source and may_be_array(source) else None
