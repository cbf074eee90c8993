"""Numba's types and Python's annotations, as far as they tell a rank or an element type."""

from __future__ import annotations

import ast
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from ...tree.types import BOOL, INDEX, ScalarType, Type
from ..source.scopes import Assigned, Scope
from ..translation.facts import MAX_ARRAY_RANK
from ..translation.integer_types import IntegerType
from ..translation.values import OBJECT

ELEMENT_TYPES: dict[str, Type] = {
    **{name: ScalarType(f"f{bits}") for bits in (16, 32, 64) for name in (f"float{bits}", f"f{bits // 8}")},
    **{name: ScalarType(f"i{bits}") for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"i{bits // 8}")},
    **{
        name: ScalarType(f"ui{bits}") for bits in (8, 16, 32, 64) for name in (f"uint{bits}", f"u{bits // 8}")
    },
    **dict.fromkeys(("float", "double"), ScalarType("f64")),
    **dict.fromkeys(("int", "int_", "intp", "long", "long_", "longlong"), ScalarType("i64")),
    **dict.fromkeys(("uint", "uintp", "ulong", "ulonglong", "size_t"), ScalarType("ui64")),
    **{"intc": ScalarType("i32"), "short": ScalarType("i16")},
    **{"uintc": ScalarType("ui32"), "ushort": ScalarType("ui16")},
    **dict.fromkeys(("ubyte", "uchar"), ScalarType("ui8")),
    **dict.fromkeys(("bool", "bool_", "boolean", "b1"), BOOL),
    **dict.fromkeys(("complex", "complex64", "complex128", "c8", "c16"), OBJECT),
}
#: Each item of a tuple becomes an argument, within these limits.
_MAX_ITEMS, _MAX_NESTING = 32, 2


class Form(Enum):
    """What an argument is declared to be."""

    SCALAR = auto()
    ARRAY = auto()
    LIST = auto()
    MAPPING = auto()
    TEXT = auto()
    UNKNOWN = auto()


_FORMS = {
    **dict.fromkeys(("ndarray", "NDArray"), Form.ARRAY),
    **dict.fromkeys(("list", "List", "ListType", "Sequence"), Form.LIST),
    **dict.fromkeys(("dict", "Dict", "DictType", "Mapping", "MutableMapping", "defaultdict"), Form.MAPPING),
    **dict.fromkeys(("str", "unicode_type"), Form.TEXT),
}


class Declared(NamedTuple):
    """The declared type of an argument. An array's `rank` is None if it is left to its uses."""

    form: Form = Form.UNKNOWN
    element: Type = OBJECT
    rank: int | None = None
    shape: tuple[int | None, ...] | None = None
    #: The names that `guvectorize` gives its sizes.
    layout: tuple[str, ...] | None = None
    #: The type that a caller passes, if the function is compiled for that.
    passed: IntegerType | None = None
    #: The types of the items of one of Numba's tuples.
    items: tuple[Declared, ...] = ()


def unquoted(node: ast.expr, scope: Scope) -> tuple[ast.expr, Scope]:
    """The expression that a string holds, or that a constant is bound to, and the scope of its names."""
    binding = scope.lookup(node)
    if isinstance(binding, Assigned):
        node, scope = binding.node, binding.scope
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            node = ast.parse(node.value.strip(), mode="eval").body
    return node, scope


def _last_name(node: ast.expr, scope: Scope) -> str:
    if path := scope.path(node):
        return path.rpartition(".")[2]
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _head(node: ast.expr) -> ast.expr:
    """The `f8` of `f8[:]`, or the `Array` of `Array(f8, 1, "C")`."""
    if isinstance(node, ast.Subscript):
        return node.value
    return node.func if isinstance(node, ast.Call) else node


def read_type(node: ast.expr | None, scope: Scope, depth: int = 0) -> Declared:
    """A Numba type or an annotation."""
    if node is None:
        return Declared()
    node, scope = unquoted(node, scope)
    name = _last_name(_head(node), scope)
    match node:
        case ast.Subscript(slice=axes) if name in ELEMENT_TYPES:
            parts = axes.elts if isinstance(axes, ast.Tuple) else [axes]
            is_numba = all(isinstance(part, ast.Slice) for part in parts)
            return Declared(Form.ARRAY, ELEMENT_TYPES[name], len(parts)) if is_numba else Declared()
        case ast.Call(args=[element, ast.Constant(value=int(rank)), *_]) if (
            name == "Array" and 0 <= rank <= MAX_ARRAY_RANK
        ):
            return Declared(Form.ARRAY, ELEMENT_TYPES.get(_last_name(element, scope), OBJECT), rank)
        case ast.Subscript(slice=ast.Tuple([ast.Subscript(slice=shape), *_])) if name == "ndarray":
            sizes = shape.elts if isinstance(shape, ast.Tuple) else [shape]
            is_open = any(isinstance(size, ast.Constant | ast.Starred) for size in sizes)
            return Declared(Form.ARRAY, rank=None if is_open else len(sizes))
        case ast.Call(args=[item, ast.Constant(int(count))]) if name == "UniTuple" and count <= _MAX_ITEMS:
            return _tuple_of([item] * count, scope, depth)
        case ast.Call(args=[ast.Tuple(items) | ast.List(items)]) if name == "Tuple":
            return _tuple_of(items, scope, depth)
        case ast.Name() if name == "int":
            return Declared(Form.SCALAR, INDEX)
        case ast.Name() | ast.Attribute() if name in ELEMENT_TYPES:
            return Declared(Form.SCALAR, ELEMENT_TYPES[name])
    return Declared(_FORMS.get(name, Form.UNKNOWN))


def _tuple_of(items: list[ast.expr], scope: Scope, depth: int) -> Declared:
    if depth >= _MAX_NESTING or any(isinstance(item, ast.Starred) for item in items):
        return Declared()
    return Declared(items=tuple(read_type(item, scope, depth + 1) for item in items))
