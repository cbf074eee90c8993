"""One `def` to one function of the loop tree."""

from __future__ import annotations

from ..passes.loop_recovery import recover_loops
from ..tree import Function, Value
from ..tree.emitter import Body, locate
from ..tree.types import BOOL, INDEX, MemRefType, ScalarType, Type
from .expressions import atoms, calls, conditions, operators
from .numba.signatures import declared_types
from .numba.threads import parallel_option
from .numba.types import Declared, Form
from .source.scopes import Definition, Scope
from .statements import assignments, loops, regions, simple, whiles
from .translation.branches import require
from .translation.context import Context, Kernel, Linker
from .translation.conversions import measure, why_unverified
from .translation.facts import Arrays, Facts
from .translation.integers import compare
from .translation.values import OBJECT, ZERO, Array, Flag, Item, Kind, Linear, Opaque, Origin

#: Importing these registers their rules.
RULES = (atoms, calls, conditions, operators, assignments, loops, regions, simple, whiles)
_MAX_PASSES = 24


def translate(definition: Definition, linker: Linker) -> Kernel:
    """The tree of a function, in which a `while` that counts is a loop like any `for`."""
    kernel = _settled(definition, linker)
    recover_loops(kernel.function)
    return kernel


def _settled(definition: Definition, linker: Linker) -> Kernel:
    """The tree from the first pass that learns nothing new about the function's types."""
    scope = Scope(definition.node, definition.scope.text, definition.scope)
    facts, declared = Facts(), declared_types(definition, scope)
    for _ in range(_MAX_PASSES):
        kernel = _one_pass(Context(scope, definition.node, facts, linker), definition, declared)
        if facts.settle():
            return kernel
    facts.distrust_every(Arrays.ALL, "is in a function whose types could not be worked out")
    return _one_pass(Context(scope, definition.node, facts, linker), definition, declared)


def _one_pass(cx: Context, definition: Definition, declared: dict[str, Declared]) -> Kernel:
    node = definition.node
    function = locate(Function(node.name, [Value(name, OBJECT) for name in declared]), cx.position)
    cx.point = body = Body(function.arguments, span=(function.start, cx.text.block_end(node.body[-1])))
    cx.attach(function, body)
    arguments = {value.name: _argument(cx, value, declared[value.name]) for value in function.arguments}
    _share_sizes(cx, arguments, declared)
    cx.variables, cx.entry = dict(arguments), cx.reserve()
    cx.locals = frozenset(cx.scope.binders)
    cx.parameters = frozenset(declared)
    cx.volatile = cx.scope.volatile
    cx.parallel_option = parallel_option(definition)
    cx.run(node.body)
    cx.catch_up()
    cx.take()
    for finish in cx.finishing:
        finish()
    kernel = Kernel(function, arguments, cx.facts)
    cx.dissolve()
    return kernel


def _argument(cx: Context, value: Value, declared: Declared) -> Item:
    own = Origin(value.name)
    if declared.form is Form.SCALAR:
        return _scalar(cx, value, declared.element)
    if declared.form is Form.TEXT:
        return Opaque(value, Kind.TEXT)
    if declared.form is Form.MAPPING or own in cx.facts.mappings:
        return Opaque(value, Kind.MAPPING)
    if declared.form is not Form.UNKNOWN or cx.facts.rank(own):
        return _array(cx, value, declared)
    if own in cx.facts.integers:
        value.type = INDEX
        cx.untyped.add(value)
        return Linear.of(value)
    return Opaque(value, Kind.ANY, (own,), shifted=(value, ZERO))


def _scalar(cx: Context, value: Value, type: Type) -> Item:
    if not (isinstance(type, ScalarType) and type.is_integer):
        return Opaque(value, Kind.NUMBER)
    if type == BOOL:
        value.type = BOOL
        return Flag(value)
    value.type = INDEX
    if type.name.startswith("u"):
        require(cx, compare(cx, "sge", Linear.of(value), ZERO))
    return Linear.of(value)


def _array(cx: Context, value: Value, declared: Declared) -> Array:
    own, is_list = Origin(value.name), declared.form is Form.LIST
    rank = 1 if is_list else declared.rank
    has_exact_rank = rank is not None
    if rank is None:
        rank = max(cx.facts.rank(own), 1)
    value.type = MemRefType(declared.shape or (None,) * rank, declared.element)
    may_be_list = declared.form is not Form.ARRAY
    reason = why_unverified(cx, [own], Arrays.ARGUMENTS if may_be_list else Arrays.ALL)
    return Array(value, measure(cx, value), (own,), has_exact_rank, is_list, reason)


def _share_sizes(cx: Context, arguments: dict[str, Item], declared: dict[str, Declared]) -> None:
    """`guvectorize` sees to it that sizes of one name are equal."""
    sizes: dict[str, Linear] = {}
    for name, item in arguments.items():
        for label, size in zip(declared[name].layout or (), getattr(item, "sizes", ()), strict=False):
            require(cx, compare(cx, "eq", sizes.setdefault(label, size), size))
