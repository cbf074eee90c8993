"""One `def` to one function of the loop tree."""

from __future__ import annotations

from collections.abc import Mapping

from ..passes.loop_recovery import recover_loops
from ..tree import Function, Value
from ..tree.emitter import Body, locate
from ..tree.types import Type
from .cuda import device_arrays, intrinsics, launches, memory, threads
from .cuda.kernels import declare_kernel
from .expressions import atoms, calls, conditions, operators
from .expressions.arguments import argument, sizes_in
from .expressions.captures import note_escapes
from .expressions.variants import as_passed
from .numba.classes import scalar_fields
from .numba.devices import is_for_gpu, is_launched
from .numba.options import has_machine_integers, local_types, option
from .numba.signatures import declared_result, declared_types, has_signature
from .numba.threads import parallel_option
from .numba.types import Declared
from .numpy import table, views
from .source.binders import binders
from .source.own_lists import own_lists
from .source.scopes import Definition
from .source.scripts import shared_names
from .statements import assignments, loops, regions, simple, whiles
from .translation.branches import require
from .translation.context import Context, Kernel, Linker, Passed
from .translation.conversions import typed_integer
from .translation.facts import Arrays, Facts
from .translation.integer_types import IntegerType
from .translation.integers import compare
from .translation.returns import common_form
from .translation.values import OBJECT, ZERO, Array, Group, Item, Linear, Opaque, Origin, Rounding, force

#: Importing these registers their rules.
RULES = (table, views, atoms, calls, conditions, operators, assignments, loops, regions, simple, whiles)
GPU_RULES = (device_arrays, intrinsics, launches, memory, threads)
_MAX_PASSES = 24


def translate(definition: Definition, linker: Linker, passed: Passed | None = None) -> Kernel:
    """The tree of a function, in which a `while` that counts is a loop like any `for`.

    `passed` is what a caller gives, if the function is compiled for that.
    """
    kernel = _settled(definition, linker, passed or Passed())
    recover_loops(kernel.function)
    return kernel


def _settled(definition: Definition, linker: Linker, passed: Passed) -> Kernel:
    """The tree from the first pass that learns nothing new about the function's types."""
    scope = definition.inner
    facts, declared = Facts(), declared_types(definition, scope)
    if definition.is_top_level:
        scope = definition.scope
    if any(passed):
        is_cast = has_signature(definition)
        declared = {name: as_passed(name, each, passed, is_cast) for name, each in declared.items()}
    for name, rank in passed.least_ranks:
        facts.need_rank([Origin(name)], rank)
    for name, length in passed.shapes:
        facts.need_rank([sizes_in(name)], length)
    facts.settle()
    lists = {} if definition.is_host else own_lists(definition.node, scope)
    for _ in range(_MAX_PASSES):
        cx = Context(scope, definition.node, facts, linker, passed)
        cx.own_lists = lists
        kernel = _one_pass(cx, definition, declared)
        if facts.settle():
            return kernel
    facts.distrust_every(Arrays.ALL, "is in a function whose types could not be worked out")
    return _one_pass(Context(scope, definition.node, facts, linker, passed), definition, declared)


def _one_pass(cx: Context, definition: Definition, declared: dict[str, Declared]) -> Kernel:
    node = definition.node
    function = locate(Function(node.name, [Value(name, OBJECT) for name in declared]), cx.position)
    cx.point = body = Body(function.arguments, span=(function.start, cx.text.block_end(node.body[-1])))
    cx.attach(function, body)
    cx.is_host = function.is_host = definition.is_host
    cx.is_compiled = has_machine_integers(definition)
    cx.has_unchecked_subscripts = cx.is_compiled and not option(definition, "boundscheck")
    cx.is_on_gpu, cx.is_launched = is_for_gpu(definition), is_launched(definition)
    cx.function = function
    cx.takes_captures = cx.is_compiled and not (cx.is_on_gpu or cx.is_host)
    arguments = {value.name: argument(cx, value, declared[value.name]) for value in function.arguments}
    _share_sizes(cx, arguments, declared)
    cx.variables, cx.entry = dict(arguments), cx.reserve()
    cx.locals = frozenset(binders(node.body, cx.text) if definition.is_top_level else cx.scope.binders)
    cx.parameters = frozenset(declared)
    cx.volatile = cx.scope.volatile
    cx.captured = shared_names(cx.scope) if definition.is_top_level else set()
    cx.parallel_option = parallel_option(definition)
    cx.result_type = IntegerType.of(declared_result(definition))
    _declare_locals(cx, local_types(definition))
    cx.local_types = {**cx.local_types, **scalar_fields(definition)}
    cx.run(node.body)
    form = _returned_form(cx, definition)
    cx.catch_up()
    for name, capture in cx.captures.items():
        arguments[name] = capture.item
        function.arguments += (capture.value,)
        body.arguments.append(capture.value)
    for value, _, limits in cx.implicit:
        if limits:
            function.argument_ranges = {**function.argument_ranges, len(function.arguments): limits}
        value.owner = function
        function.arguments += (value,)
        body.arguments.append(value)
    cx.take()
    for finish in cx.finishing:
        finish()
    note_escapes(cx, function)
    if cx.is_launched:
        declare_kernel(function)
    elif cx.is_on_gpu:
        function.visibility = "private"  # Nothing but a kernel can call it.
    function.premises = _premises(cx)
    function.truncated_arguments = frozenset(
        k for k, value in enumerate(function.arguments) if cx.rounding.get(value) is Rounding.TO_ZERO
    )
    result = _result_type(cx, definition)
    kernel = Kernel(
        function, arguments, cx.facts, result, cx.omissions, form, cx.implicit, cx.captures, cx.rounding
    )
    cx.dissolve()
    return kernel


def _declare_locals(cx: Context, types: Mapping[str, Type] | None) -> None:
    if types is None:
        cx.facts.distrust_every(Arrays.ALL, "is in a function whose locals= cannot be read")
    cx.local_types = types or {}
    for name in [name for name in cx.variables if name in cx.local_types]:
        assignments.bind(cx, name, force(cx.variables[name]))


def _premises(cx: Context) -> tuple[str, ...]:
    rounded = [(value, "`{}` is a signed integer or a float") for value in cx.rounding]
    return tuple(dict.fromkeys(sentence.format(value.name) for value, sentence in cx.premises + rounded))


def _returned_form(cx: Context, definition: Definition) -> Item | None:
    """None also if it may end without a `return`, or if a signature may cast what it returns."""
    if not (cx.returned and cx.is_dead):
        return None
    if cx.result_type:
        return ZERO.typed(cx.result_type)
    form = common_form(cx, cx.returned)
    parts = form.items if isinstance(form, Group) else [form]
    is_cast = has_signature(definition) and not all(isinstance(part, Array | Opaque) for part in parts)
    return None if is_cast else form


def _result_type(cx: Context, definition: Definition) -> IntegerType | None:
    if declared_result(definition):
        return cx.result_type
    types = [typed_integer(cx, item).type for item in cx.returned if isinstance(item, Linear)]
    return cx.common_type(*types) if types and len(types) == len(cx.returned) else None


def _share_sizes(cx: Context, arguments: dict[str, Item], declared: dict[str, Declared]) -> None:
    """`guvectorize` sees to it that sizes of one name are equal."""
    sizes: dict[str, Linear] = {}
    for name, item in arguments.items():
        for label, size in zip(declared[name].layout or (), getattr(item, "sizes", ()), strict=False):
            require(cx, compare(cx, "eq", sizes.setdefault(label, size), size))
