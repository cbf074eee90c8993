"""One `def` to one function of the loop tree."""

from __future__ import annotations

from ..tree import Function, Value
from ..tree.emitter import Body, locate
from ..tree.types import BOOL, INDEX, MemRefType, ScalarType
from . import assignments, calls, conditions, expressions, loops, operators, regions, statements, whiles
from .branches import require
from .context import Context, Kernel, Linker
from .conversions import doubt_about, measure
from .counters import bound_counters
from .facts import Facts
from .integers import compare
from .scopes import Definition, Scope
from .signatures import Declared, declared_types
from .values import OBJECT, ZERO, Array, Flag, Item, Linear, Opaque, Origin

#: Importing these registers their rules.
RULES = (assignments, calls, conditions, expressions, loops, operators, regions, statements, whiles)
_MAX_PASSES = 24


def translate(definition: Definition, linker: Linker) -> Kernel:
    """The tree of a function, from the first pass that learns nothing new about its types."""
    scope = Scope(definition.node, definition.scope.text, definition.scope)
    facts, declared = Facts(), declared_types(definition, scope)
    for _ in range(_MAX_PASSES):
        kernel = _one_pass(Context(scope, definition.node, facts, linker), definition, declared)
        if facts.settle():
            return kernel
    facts.distrust_every("all", "is in a function whose types could not be worked out")
    return _one_pass(Context(scope, definition.node, facts, linker), definition, declared)


def _one_pass(cx: Context, definition: Definition, declared: dict[str, Declared]) -> Kernel:
    node = definition.node
    function = locate(Function(node.name, [Value(name, OBJECT) for name in declared]), cx.position)
    cx.point = body = Body(function.arguments, span=(function.start, cx.text.block_end(node.body[-1])))
    cx.attach(function, body)
    arguments = {value.name: _argument(cx, value, declared[value.name]) for value in function.arguments}
    _share_sizes(cx, arguments, declared)
    cx.variables, cx.entry = dict(arguments), cx.reserve()
    cx.locals, cx.parameters, cx.volatile = (
        frozenset(cx.scope.binders),
        frozenset(declared),
        cx.scope.volatile,
    )
    cx.run(node.body)
    cx.catch_up()
    bound_counters(cx)
    cx.take()
    kernel = Kernel(function, arguments, cx.facts)
    cx.dissolve()
    return kernel


def _argument(cx: Context, value: Value, declared: Declared) -> Item:
    own, element = Origin(value.name), declared.element
    if declared.kind == "scalar" and isinstance(element, ScalarType) and element.is_integer:
        value.type = BOOL if element == BOOL else INDEX
        if element.name.startswith("u"):
            require(cx, compare(cx, "sge", Linear.of(value), ZERO))
        return Flag(value) if element == BOOL else Linear.of(value)
    if declared.kind in ("scalar", "text", "mapping") or own in cx.facts.mappings:
        return Opaque(
            value, "number" if declared.kind == "scalar" else "text" if declared.kind == "text" else "mapping"
        )
    if declared.kind != "unknown" or cx.facts.rank(own):
        return _array(cx, value, declared)
    if own in cx.facts.integers:
        value.type = INDEX
        cx.untyped.add(value)
        return Linear.of(value)
    return Opaque(value, "any", (own,), shifted=(value, ZERO))


def _array(cx: Context, value: Value, declared: Declared) -> Array:
    own, is_list = Origin(value.name), declared.kind == "list"
    rank = 1 if is_list else max(cx.facts.rank(own), 1) if declared.rank is None else declared.rank
    value.type = MemRefType(declared.shape or (None,) * rank, declared.element)
    doubt = doubt_about(cx, [own], *(() if declared.kind == "array" else ("arguments",)))
    return Array(value, measure(cx, value), (own,), is_list or declared.rank is not None, is_list, doubt)


def _share_sizes(cx: Context, arguments: dict[str, Item], declared: dict[str, Declared]) -> None:
    """`guvectorize` sees to it that sizes of one name are equal."""
    sizes: dict[str, Linear] = {}
    for name, item in arguments.items():
        for label, size in zip(declared[name].layout or (), getattr(item, "sizes", ()), strict=False):
            require(cx, compare(cx, "eq", sizes.setdefault(label, size), size))
