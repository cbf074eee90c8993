"""`kernel[grid, block, stream, sharedmem](...)` and `kernel.forall(n)(...)`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...tree import Function, Index, Node
from ...tree.functions import KernelCall
from ...tree.grids import AXES
from ..expressions.calls import bind_call
from ..numba.devices import is_launched
from ..source.scopes import Definition
from ..translation.context import Context
from ..translation.conversions import integer, unknown_integer
from ..translation.integers import as_value, divide
from ..translation.library import Arguments, Partial, models
from ..translation.values import OBJECT, ONE, ZERO, Group, Item, Kind, Linear, Opaque
from .kernels import MAX_BLOCK_SIZES, WARP_SIZE, further_integer


class Configuration(NamedTuple):
    """What stands between the brackets. None is not known."""

    grid: Item | None
    block: Item | None
    shared_bytes: Item | None = ZERO


def _configured(cx: Context, kernel: Definition, configuration: Configuration) -> Item:
    value = cx.result(Node("python.function"), OBJECT)
    return Partial(value, Kind.OTHER, rule=partial(_launch, kernel, configuration))


@models(methods="__getitem__")
def _brackets(cx: Context, call: Arguments) -> Item | None:
    kernel, *entries = call.positional
    if not (isinstance(kernel, Definition) and is_launched(kernel)):
        return None
    if len(entries) < 2:
        return _configured(cx, kernel, Configuration(None, None, None))
    return _configured(cx, kernel, Configuration(*entries[:2], *entries[3:4]))


@models(methods="forall")
def _forall(cx: Context, call: Arguments) -> Item | None:
    """It has as many whole blocks as it takes to give each task a thread."""
    kernel, tasks = call.positional[0], call.get(1, "ntasks")
    if not (isinstance(kernel, Definition) and is_launched(kernel) and tasks):
        return None
    block = integer(cx, call.get(2, "tpb") or ZERO)
    if block == ZERO:
        block = _chosen_block_size(cx)
    grid = divide(cx, "//", integer(cx, tasks) + block - 1, block)
    return _configured(cx, kernel, Configuration(grid, block, call.get(4, "sharedmem") or ZERO))


def _chosen_block_size(cx: Context) -> Linear:
    """The driver picks some number of warps, so that is a further parameter of the host code."""
    count = sum(1 for each in cx.implicit if each.supply is None)
    name = f"forall_warps{count + 1}" if count else "forall_warps"
    return further_integer(cx, name, (1, MAX_BLOCK_SIZES[0] // WARP_SIZE), None) * WARP_SIZE


def _sizes(cx: Context, given: Item | None, asked: Sequence[Index | None]) -> list[Linear]:
    """The three sizes of a grid or a block, from a number or a tuple. The kernel has `asked` for some."""
    is_flat = not any(asked[1:])
    if isinstance(given, Group) and given.has_exact_length and 0 < len(given.items) <= len(AXES):
        sizes = [integer(cx, part) for part in given.items]
    elif isinstance(given, Linear) and (is_flat or _is_surely_a_number(cx, given)):
        sizes = [given.untyped]
    elif isinstance(given, Opaque) and (is_flat or given.kind is Kind.NUMBER):
        sizes = [integer(cx, given)]
    else:
        sizes = [
            unknown_integer(cx, "python.size", label="a size of the launch") if size else ONE
            for size in asked
        ]
    return sizes + [ONE] * (len(AXES) - len(sizes))


def _is_surely_a_number(cx: Context, size: Linear) -> bool:
    """What only its uses show to be an integer may be a tuple of them."""
    return size.plain not in cx.vague and size.plain not in cx.untyped


def _launch(kernel: Definition, configuration: Configuration, cx: Context, call: Arguments) -> Item | None:
    bound = bind_call(cx, kernel, call, is_launch=True)
    if bound is None:
        return None
    callee: Function = bound.callee.function
    grid = _sizes(cx, configuration.grid, callee.launch_sizes[: len(AXES)])
    block = _sizes(cx, configuration.block, callee.launch_sizes[len(AXES) :])
    operands = list(bound.operands)
    if bound.callee.implicit:
        given = configuration.shared_bytes
        count = integer(cx, given) if given else unknown_integer(cx, "python.size", label="sharedmem")
        operands.append(as_value(cx, count))
    op = KernelCall(kernel.node.name, operands, [as_value(cx, size) for size in grid + block])
    op.callee = callee
    cx.emit(op)
    return Group(())
