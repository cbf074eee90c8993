"""Calls: of the library, of another kernel, and of anything else, which is unknown."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ...tree import Call, Function, Node, Value
from ...tree.calls import ends_of, runs_off_its_end
from ...tree.types import INDEX, MemRefType
from ..numba.compilations import decorators
from ..numba.decorators import Role
from ..numba.devices import is_launched
from ..numba.options import is_compiled
from ..numpy.arrays import note_method, note_reshaping, note_resizing
from ..numpy.broadcasting import elementwise
from ..numpy.creation import TAKE_DISPLAYS, note_tuple
from ..numpy.lists import change_length
from ..source.binders import parameters_of
from ..source.scopes import Definition, Reference
from ..translation.context import Context, Kernel, translates
from ..translation.conversions import (
    array,
    cast,
    classify,
    exposed,
    inspected,
    integer,
    no_value,
    one_value,
    release,
    rounded_if_free,
    taken_from_use,
    truth,
    unknown,
    unknown_integer,
)
from ..translation.integer_types import INT
from ..translation.integers import as_value
from ..translation.library import LIBRARY, Arguments, Partial
from ..translation.machine import from_true_value, true_value
from ..translation.returns import note_sizes, receive, suits_uses
from ..translation.values import (
    OBJECT,
    UNRANKED,
    Array,
    Flag,
    Group,
    Item,
    Kind,
    Linear,
    NoValue,
    Opaque,
    Origin,
    is_scalar,
    origins_of,
)
from .atoms import evaluate_all, evaluate_callee, is_outside, module_member, outer_variable
from .builtins import number_from
from .captures import binder_of, part_for, records_of
from .formulas import expand, formula_of
from .variants import is_no_integer, is_only_subscripted, shown_by_call, written_arguments

_OF_MAPPINGS = frozenset(("keys", "values", "items", "get", "setdefault", "popitem", "update"))
_MAPPINGS = frozenset(
    ("builtins.dict", "builtins.set", "builtins.dict.fromkeys", "numba.typed.Dict", "numba.typed.Dict.empty")
    + ("collections.defaultdict", "collections.OrderedDict", "collections.Counter")
)
_CONSUMERS = frozenset(
    f"builtins.{name}" for name in ("sum", "min", "max", "any", "all", "list", "tuple", "sorted")
)
_STARTS_THREADS = re.compile(
    r"numba\.openmp\.openmp_context|cython\.parallel\.(prange|parallel)|joblib\.Parallel|threading\.Thread"
    r"|concurrent\.futures\.ThreadPoolExecutor|multiprocessing\.(pool\.ThreadPool|dummy\.Pool)"
)
#: Functions that act like a method of their first argument.
_CHANGE_SHAPES = {
    "heapq.heappop": "pop",
    "heapq.heappush": "append",
    "bisect.insort": "insert",
    "operator.delitem": "__delitem__",
    "builtins.setattr": "__setattr__",
}


@lru_cache(maxsize=1024)
def _canonical(path: str) -> str:
    """One name for what Numba exports under several."""
    return re.sub(r"^numba\.(?:core\.types|types|misc\.special)\.", "numba.", path)


def path_of(item: Item) -> str:
    return _canonical(item.path) if isinstance(item, Reference) else ""


def _display(cx: Context, node: ast.expr) -> Item:
    """An argument in which a list display is only read, and so may as well be a tuple."""
    if isinstance(node, ast.List | ast.Tuple) and not any(isinstance(e, ast.Starred) for e in node.elts):
        return Group(tuple(_display(cx, element) for element in node.elts))
    return cx.evaluate(node)


def _arguments(cx: Context, node: ast.Call, name: str, receiver: list[Item]) -> tuple[Arguments, bool]:
    """The arguments, and whether `*` and `**` leave it known which is which."""
    if name in _CONSUMERS:
        cx.consumed.update(node.args[:1])
    if name in TAKE_DISPLAYS and not any(isinstance(argument, ast.Starred) for argument in node.args):
        positional, is_complete = [_display(cx, argument) for argument in node.args], True
    else:
        positional, is_complete = evaluate_all(cx, node.args)
    named = {keyword.arg or f"**{k}": cx.evaluate(keyword.value) for k, keyword in enumerate(node.keywords)}
    is_complete &= all(keyword.arg for keyword in node.keywords)
    return Arguments(name, receiver + positional, named), is_complete


@translates(ast.Call)
def _call(cx: Context, node: ast.Call) -> Item:
    function = node.func
    if node.args and is_outside(cx, node.args[0]) and (compiled := cx.linker.compiled(node, cx.scope)):
        return compiled
    imported = module_member(cx, function)
    if isinstance(function, ast.Attribute):
        target = imported or cx.evaluate(function.value)
    else:
        target = evaluate_callee(cx, function)
    if imported:
        call, is_complete = _arguments(cx, node, path_of(target), [])
        others = [target]
    elif isinstance(function, ast.Attribute) and not isinstance(target, Reference):
        call, is_complete = _arguments(cx, node, f".{function.attr}", [target])
        others = []
    else:
        if isinstance(function, ast.Attribute) and isinstance(target, Reference):
            target = Reference(f"{target.path}.{function.attr}")
        call, is_complete = _arguments(cx, node, path_of(target), [])
        others = [target]
    _note_effects(cx, call, target)
    if cx.followed_lists:
        change_length(cx, node, call)
    if call.name not in LIBRARY and _STARTS_THREADS.fullmatch(path := cx.scope.path(function)):
        cx.omit(node, f"the threads of {path} are not checked for races")
    result = None
    if isinstance(target, Definition) and others and cx.linker.is_called(target):
        result = _call_kernel(cx, target, call, is_complete)
    elif isinstance(target, Definition) and others and is_complete and cx.is_host:
        result = _call_formula(cx, target, call)
    elif isinstance(target, Definition) and others and is_complete:
        result = _call_over_elements(cx, target, call)
    elif isinstance(target, Partial) and others and is_complete:
        result = target.rule(cx, call)
    elif is_complete and call.name in LIBRARY:
        result = LIBRARY[call.name](cx, call)
    elif call.name.startswith("math.") and not call.name.endswith(("modf", "frexp")):
        result = number_from(cx, call)
    return result or unknown(
        cx,
        _unknown_call(cx, call, target),
        exposed(cx, others + call.every),
        Kind.MAPPING if call.name in _MAPPINGS else Kind.ANY,
    )


def _unknown_call(cx: Context, call: Arguments, target: Item) -> str:
    """The name of its op. A device function that is out of view may hold a barrier."""
    if call.is_stateless:
        return "python.builtin_call" if call.name.startswith("builtins.") else "python.library_call"
    if call.is_on_container:
        return "python.container_call"
    is_of_a_library = isinstance(target, Reference) and target.is_library
    if cx.is_on_gpu and not (is_of_a_library or isinstance(target, Array)):
        return "python.device_call"
    return "python.call"


def _call_over_elements(cx: Context, definition: Definition, call: Arguments) -> Item | None:
    """A ufunc, or a stencil of one array. Its own checks hold for any operands, so only the shape is left."""
    ways, items = decorators(definition), call.positional
    role = ways[0].role if len(ways) == 1 and ways[0] else None
    if role not in (Role.UFUNC, Role.STENCIL) or not cx.linker.is_kernel(definition):
        return None
    if call.named or len(items) != len(parameters_of(definition.node.args)):
        return None
    if role is Role.STENCIL:
        is_array = isinstance(call.only, Array) and call.only.keeps_shape
        return elementwise(cx, items) if is_array else None
    if any(isinstance(item, Array) for item in items):
        return elementwise(cx, items)
    is_number = all(map(is_scalar, items))
    return unknown(cx, "python.elementwise", inspected(cx, items), Kind.NUMBER) if is_number else None


def _note_effects(cx: Context, call: Arguments, target: Item) -> None:
    """Note what a call shows about its receiver, and whether it may change a shape."""
    if isinstance(target, Definition) and not cx.linker.is_called(target):
        text = target.scope.text
        if text.reshapes(*text.span(target.node)):
            note_reshaping(cx, f"{target.node.name}()")
        if text.shortens(*text.span(target.node)):
            for item in call.every:
                note_resizing(cx, item, f"{target.node.name}()", shrinks=True)
    module, _, name = call.name.rpartition(".")
    if not call.positional:
        return
    receiver, is_method = call.positional[0], module in ("", "builtins.list", "numpy.ndarray")
    if is_method or call.name in _CHANGE_SHAPES:
        note_method(cx, receiver, _CHANGE_SHAPES.get(call.name, name))
    if is_method and name in _OF_MAPPINGS:
        cx.facts.need_mapping(origins_of(receiver)[:1])


def _bind(cx: Context, definition: Definition, call: Arguments) -> dict[str, Item | None] | None:
    """The value of each parameter, or None if the call does not fit. A value of None is unknown."""
    header = definition.node.args
    ordered = [argument.arg for argument in header.posonlyargs + header.args]
    names = [argument.arg for argument in parameters_of(header)]
    bound: dict[str, Item | None] = dict(zip(ordered, call.positional, strict=False))
    if header.vararg or header.kwarg or len(bound) < len(call.positional):
        return None
    if call.named.keys() - (set(names) - bound.keys()):
        return None
    bound |= call.named
    defaults = [*zip(ordered[::-1], header.defaults[::-1], strict=False)]
    defaults += [(a.arg, d) for a, d in zip(header.kwonlyargs, header.kw_defaults, strict=True) if d]
    for name, default in defaults:
        if name not in bound:
            bound[name] = _default(cx, cx.linker.constant(default, definition.scope))
    return {name: bound[name] for name in names} if len(bound) == len(names) else None


def _default(cx: Context, value: Item | None) -> Item | None:
    if isinstance(value, NoValue):
        return no_value(cx)
    is_fixed = (isinstance(value, Linear) and not value.terms) or value in (Flag(True), Flag(False))
    return value if is_fixed else None


def _call_formula(cx: Context, definition: Definition, call: Arguments) -> Item | None:
    formula = formula_of(definition, cx.here)
    bound = _bind(cx, definition, call) if formula else None
    if formula is None or bound is None:
        return None
    return expand(cx, formula, {name: item or unknown(cx, "python.variable") for name, item in bound.items()})


def _operand(cx: Context, callee: Kernel, argument: Value, item: Item | None) -> Value:
    """What to pass for one argument of a kernel. The callee's uses of it are uses in the caller too."""
    expected = callee.arguments[argument.name]
    if item is None or argument.name in records_of(callee):
        return cx.result(_placeholder(), argument.type or OBJECT, argument.name)
    if reason := callee.facts.unverified_shapes.get(argument.name):
        cx.facts.distrust(origins_of(item), reason)
    if isinstance(expected, Array):
        base = array(cx, item, expected.rank)
        may_be_resized = base.is_list and not (expected.rank == 1 and is_only_subscripted(callee, argument))
        if may_be_resized:
            release(cx, base)
        if base.unverified_shape or may_be_resized:
            return cx.result(
                _placeholder(base.value), MemRefType((None,) * base.rank, OBJECT), base.value.name
            )
        return base.value
    if is_no_integer(item, expected):  # The call then does not fit.
        return cx.result(_placeholder(*exposed(cx, [item])), UNRANKED, argument.name)
    if isinstance(expected, Linear) and not expected.type.is_plain and is_scalar(item):
        number = cast(cx, item, expected.type)
        return as_value(cx, true_value(cx, number) if expected.type.is_small else number)
    if isinstance(expected, Linear) or (argument.type == INDEX and isinstance(item, Linear | Flag)):
        return as_value(cx, integer(cx, item))
    if isinstance(expected, Flag):
        return as_value(cx, truth(cx, item))
    if argument.type == INDEX:
        way = None if cx.is_host else callee.rounding.get(argument)
        whole = way and rounded_if_free(cx, item, way)
        return as_value(cx, whole or unknown_integer(cx, "python.int", inspected(cx, [item])))
    if argument.type == UNRANKED:
        exposed(cx, [item])
    release(cx, item)
    return one_value(cx, item)


def _placeholder(*operands: Value) -> Node:
    return Node("python.argument", operands)


class BoundCall(NamedTuple):
    """A kernel as it is compiled for a call, and what that passes for the arguments that its source lists."""

    callee: Kernel
    operands: list[Value]
    items: dict[str, Item | None]
    breaks_premises: bool


def bind_call(
    cx: Context, definition: Definition, call: Arguments, is_launch: bool = False
) -> BoundCall | None:
    """In a launch, a number of unknown type is an integer where the kernel compares it with one."""
    callee, bound = cx.linker.callee(definition, cx.is_host), _bind(cx, definition, call)
    if callee is None or bound is None:
        return None
    bound = _with_captures(cx, definition, callee, bound)
    passed = shown_by_call(definition, callee, bound)
    if any(passed):
        callee = cx.linker.specialized(definition, passed)
        if callee is None:
            return None
        bound = _with_captures(cx, definition, callee, bound)
    for argument in written_arguments(callee) if is_launch else ():
        if argument.type == INDEX and isinstance(item := bound[argument.name], Opaque) and item.shifted:
            bound[argument.name] = integer(cx, item)
    operands = [
        _operand(cx, callee, argument, bound[argument.name]) for argument in written_arguments(callee)
    ]
    is_unfit = any(is_no_integer(item, callee.arguments.get(name)) for name, item in bound.items())
    return BoundCall(callee, operands, bound, bool(passed.ranks or passed.lists or passed.shapes or is_unfit))


def _with_captures(
    cx: Context, definition: Definition, callee: Kernel, bound: dict[str, Item | None]
) -> dict[str, Item | None]:
    """With the caller's values for the fields, items and free variables that the callee takes."""
    bound = dict(bound)
    for name, capture in callee.captures.items():
        if bound.get(name) is not None:
            continue
        if capture.owner is None:
            bound[name] = _shared_variable(cx, definition, name)
        else:
            record = bound[capture.owner]
            fits = record and _fits_shape(cx, record, callee.arguments[capture.owner])
            bound[name] = part_for(cx, record, capture) if record and fits else None
    return bound


def _fits_shape(cx: Context, item: Item, expected: Item) -> bool:
    """Where the callee takes a shape, whether `item` is one with no more sizes than it has reckoned with."""
    if not (isinstance(expected, Group) and expected.shape_of):
        return True
    note_tuple(cx, item)
    return isinstance(item, Group) and len(item.items) <= len(expected.items)


def _shared_variable(cx: Context, callee: Definition, name: str) -> Item | None:
    """The caller's value of the callee's free variable, if both are sure to see the same."""
    binder = binder_of(callee.scope, name)
    if binder is None or binder != binder_of(cx.scope, name) or len(binder.binders[name]) > 1:
        return None
    [statement] = binder.binders[name]
    if binder == cx.scope or (statement and statement not in binder.node.body):
        return None
    return outer_variable(cx, name)


def _supplied(cx: Context, callee: Kernel) -> list[Value]:
    """What to pass for the arguments that its source does not list."""
    found = []
    for argument, supply, _ in callee.implicit:
        found.append(one_value(cx, supply(cx)) if supply else cx.result(_placeholder(), argument.type))
        if found[-1] in cx.anonymous:
            cx.anonymous.remove(found[-1])
            found[-1].name = argument.name
    return found


def _passed_numbers(bound: BoundCall) -> dict[Value, Linear]:
    """The caller's values for the integers and sizes that its callee takes."""
    pairs: list[tuple[Linear, Linear]] = []
    for name, expected in bound.callee.arguments.items():
        item = bound.items.get(name)
        if isinstance(item, Array) and isinstance(expected, Array) and item.keeps_shape:
            pairs += zip(expected.sizes, item.sizes, strict=False)
        elif isinstance(item, Linear) and isinstance(expected, Linear) and item.type == expected.type == INT:
            pairs.append((expected, item))
    return {taken.plain: given for taken, given in pairs if taken.plain}


def _may_hide_errors(definition: Definition, function: Function) -> bool:
    """A plain function that can only raise is a stub, for which an overload may stand in."""
    if is_compiled(definition):
        return any(way.hides_errors for way in decorators(definition) if way)
    return not (ends_of(function) or runs_off_its_end(function))


def _call_kernel(cx: Context, definition: Definition, call: Arguments, is_complete: bool) -> Item:
    if is_launched(definition):
        definition = replace(definition, is_device_function=True)
    bound = bind_call(cx, definition, call) if is_complete and not cx.expects_failure else None
    callee = bound.callee if bound else cx.linker.callee(definition, cx.is_host)
    if bound is None:
        op = Call(definition.node.name, exposed(cx, call.every))
    else:
        op = Call(definition.node.name, bound.operands + _supplied(cx, bound.callee))
        op.callee, op.breaks_premises = bound.callee.function, bound.breaks_premises
        op.outlives_errors = _may_hide_errors(definition, op.callee)
    for which, reason in callee.facts.blanket.items() if callee else ():
        cx.facts.distrust_every(which, reason)
    if callee and callee.facts.stores_fields:
        cx.facts.note_field_store()
    form = callee.form if callee and op.callee else None
    if bound and form and suits_uses(cx, form):
        result = receive(cx, op, form)
        note_sizes(cx, form, result, _passed_numbers(bound))
        return result
    op.packs_results = True
    holds = any(isinstance(value.type, MemRefType) for value in op.operands)
    value = cx.result(op, UNRANKED if holds else OBJECT)
    if callee and callee.result and not callee.result.is_plain:
        return from_true_value(cx, value, callee.result)
    result = classify(cx, value, Kind.ANY, (Origin(cx.here),))
    return result if callee and callee.result else taken_from_use(cx, result)
