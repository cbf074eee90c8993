"""The builtins and NumPy functions whose results are modelled. A rule gives None where it does not apply."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

from . import arrays
from .context import Context
from .conversions import inspected, integer, truth, unknown, unknown_integer
from .integers import compare, extreme, select
from .operators import binary, scalar
from .values import ZERO, Array, Flag, Group, Item, Linear, Opaque, is_scalar


class Arguments(NamedTuple):
    """A call of `name`. The receiver of a method is its first positional argument."""

    name: str
    positional: Sequence[Item]
    named: Mapping[str, Item]

    def get(self, position: int, name: str) -> Item | None:
        return self.positional[position] if position < len(self.positional) else self.named.get(name)

    @property
    def only(self) -> Item | None:
        return self.positional[0] if len(self.positional) == 1 and not self.named else None

    @property
    def op_name(self) -> str:
        """The name of the op for a call that only reads its arguments."""
        short = self.name.removeprefix("builtins.").removeprefix(".")
        return short if short.startswith("math.") else f"python.{short}"

    @property
    def every(self) -> list[Item]:
        return [*self.positional, *self.named.values()]


LibraryRule: TypeAlias = Callable[[Context, Arguments], Item | None]
#: By full name, or by `.name` for a method.
LIBRARY: dict[str, LibraryRule] = {}


def models(**families: str) -> Callable[[LibraryRule], LibraryRule]:
    def register(rule: LibraryRule) -> LibraryRule:
        for module, names in families.items():
            LIBRARY.update(
                (f"{'' if module == 'methods' else module}.{name}", rule) for name in names.split()
            )
        return rule

    return register


@models(builtins="len")
def _len(cx: Context, call: Arguments) -> Item | None:
    return call.only and arrays.length(cx, call.only)


@models(numpy="shape size ndim transpose", methods="transpose")
def _attribute(cx: Context, call: Arguments) -> Item | None:
    name = call.name.rpartition(".")[2].replace("transpose", "T")
    if isinstance(call.only, Array) and call.only.is_list:
        return None
    return call.only and arrays.attribute(cx, call.only, name)


@models(builtins="min max", numpy="minimum maximum")
def _extreme(cx: Context, call: Arguments) -> Item | None:
    which, items = "min" if "min" in call.name else "max", call.positional
    if isinstance(call.only, Group) and call.only.has_exact_length:
        items = call.only.items
    if call.named or len(items) < 2 or (call.name.startswith("numpy") and len(items) > 2):
        return _reduction(cx, call) if isinstance(call.only, Array) and call.only.rank == 1 else None
    if all(isinstance(item, Linear) for item in items):
        return extreme(cx, which, *(integer(cx, item) for item in items))
    if any(isinstance(item, Array | Group) for item in items):
        return _elementwise(cx, call) if call.name.startswith("numpy") else None
    return reduce(lambda a, b: scalar(cx, f"arith.{which}imumf", [a, b]), items)


@models(builtins="abs", numpy="abs absolute")
def _abs(cx: Context, call: Arguments) -> Item | None:
    if isinstance(call.only, Linear):
        return extreme(cx, "max", call.only, call.only * -1)
    return scalar(cx, "math.absf", [call.only]) if isinstance(call.only, Opaque) else _elementwise(cx, call)


@models(builtins="divmod")
def _divmod(cx: Context, call: Arguments) -> Item | None:
    if len(call.positional) != 2 or any(isinstance(item, Array) for item in call.positional):
        return None
    return Group(tuple(binary(cx, operator, *call.positional) for operator in (ast.FloorDiv(), ast.Mod())))


@models(builtins="int round", math="floor ceil trunc", operator="index")
@models(numpy="int64 intp int_ int32", numba="int64 intp int32")
def _int(cx: Context, call: Arguments) -> Item | None:
    if isinstance(call.only, Linear | Flag):
        return integer(cx, call.only)
    if call.only is None or isinstance(call.only, Array | Group):
        return None
    return unknown_integer(cx, "python.int", inspected(cx, [call.only]))


@models(numpy="uint64 uintp uint32", numba="uint64 uintp uint32")
def _unsigned(cx: Context, call: Arguments) -> Item | None:
    number = _int(cx, call)
    if not isinstance(number, Linear):
        return None
    return select(
        cx, compare(cx, "slt", number, ZERO), number + 2 ** (32 if "32" in call.name else 64), number
    )


@models(builtins="bool")
def _bool(cx: Context, call: Arguments) -> Item | None:
    return call.only and truth(cx, call.only)


@models(numpy="sqrt exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh")
@models(numpy="floor ceil rint trunc sign square conj isnan isinf isfinite logical_not float32 float64")
def _function_of_one(cx: Context, call: Arguments) -> Item | None:
    return call.only and _elementwise(cx, call)


@models(numpy="arctan2 hypot power")
def _function_of_two(cx: Context, call: Arguments) -> Item | None:
    return _elementwise(cx, call) if len(call.positional) == 2 else None


def _elementwise(cx: Context, call: Arguments) -> Item | None:
    if call.named or not call.positional:
        return None
    if any(isinstance(item, Array) for item in call.positional):
        return arrays.elementwise(cx, call.positional)
    return unknown(
        cx,
        call.op_name,
        inspected(cx, call.positional),
        "number" if all(map(is_scalar, call.positional)) else "any",
    )


_REDUCTIONS = "sum prod mean std var min max argmin argmax any all"


@models(numpy=f"{_REDUCTIONS} median amin amax count_nonzero linalg.norm", methods=_REDUCTIONS)
def _reduction(cx: Context, call: Arguments) -> Item | None:
    if call.only is None or (call.name.startswith(".") and not isinstance(call.only, Array)):
        return None
    return unknown(cx, call.op_name, inspected(cx, [call.only]), "number")


@models(numpy="dot vdot inner outer cross")
def _product(cx: Context, call: Arguments) -> Item | None:
    return unknown(cx, call.op_name, inspected(cx, call.positional)) if len(call.every) == 2 else None


@models(builtins="float complex print isinstance")
def number_from(cx: Context, call: Arguments) -> Item:
    """A function that reads its arguments and gives a number, if anything."""
    return unknown(cx, call.op_name, inspected(cx, call.every), "number")


@models(builtins="str repr format")
def _text(cx: Context, call: Arguments) -> Item:
    return unknown(cx, call.op_name, inspected(cx, call.every), "text")
