"""Which functions are kernels, and what decorators and annotations declare about their arguments."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..tree.types import BOOL, ScalarType, Type
from .facts import MAX_ARRAY_RANK
from .scopes import Assigned, Definition, Scope, parameters_of
from .text import Text
from .values import OBJECT

ELEMENT_TYPES: dict[str, Type] = {
    **{name: ScalarType(f"f{bits}") for bits in (16, 32, 64) for name in (f"float{bits}", f"f{bits // 8}")},
    **{name: ScalarType(f"i{bits}") for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"i{bits // 8}")},
    **{
        name: ScalarType(f"ui{bits}") for bits in (8, 16, 32, 64) for name in (f"uint{bits}", f"u{bits // 8}")
    },
    **dict.fromkeys(("float", "double"), ScalarType("f64")),
    **dict.fromkeys(("int", "int_", "intp"), ScalarType("i64")),
    **{"intc": ScalarType("i32"), "uintp": ScalarType("ui64")},
    **dict.fromkeys(("bool", "bool_", "boolean", "b1"), BOOL),
    **dict.fromkeys(("complex", "complex64", "complex128", "c8", "c16"), OBJECT),
}
_DECORATOR = re.compile(
    r"numba\.(?:(?:core\.|np\.ufunc\.)?decorators\.)?(njit|jit|guvectorize)|polyregion\.affine\.(?:python\.)?(kernel)"
)
_CONTAINERS: dict[str, Literal["array", "list", "mapping"]] = {
    **dict.fromkeys(("ndarray", "NDArray"), "array"),
    **dict.fromkeys(("list", "List", "ListType", "Sequence"), "list"),
    **dict.fromkeys(("dict", "Dict", "DictType", "Mapping", "MutableMapping", "defaultdict"), "mapping"),
}


class Declared(NamedTuple):
    """The declared type of an argument. An array's `rank` is None if it is left to its uses."""

    kind: Literal["scalar", "array", "list", "mapping", "text", "unknown"] = "unknown"
    element: Type = OBJECT
    rank: int | None = None
    shape: tuple[int | None, ...] | None = None
    #: The names that `guvectorize` gives its sizes.
    layout: tuple[str, ...] | None = None


class Decorator(NamedTuple):
    """`njit`, `jit`, `guvectorize` or `kernel`, with the arguments that it is given."""

    name: str
    arguments: list[ast.expr]
    scope: Scope


def _decorator(node: ast.expr, scope: Scope, depth: int = 0) -> Decorator | None:
    if isinstance(node, ast.Call):
        is_partial = scope.path(node.func) == "functools.partial" and bool(node.args)
        inner = _decorator(node.args[0] if is_partial else node.func, scope, depth)
        named = [
            keyword.value
            for keyword in node.keywords
            if keyword.arg in ("signature_or_function", "signature")
        ]
        return inner and inner._replace(
            arguments=inner.arguments + node.args[is_partial:] + named, scope=scope
        )
    if known := _DECORATOR.fullmatch(scope.path(node)):
        return Decorator(known[1] or known[2], [], scope)
    binding = scope.resolve(node.id) if isinstance(node, ast.Name) else None
    return (
        _decorator(binding.node, binding.scope, depth + 1)
        if isinstance(binding, Assigned) and depth < 8
        else None
    )


def decorators(definition: Definition) -> list[Decorator | None]:
    """For each decorator, what it is if it marks a kernel."""
    return [_decorator(node, definition.scope) for node in definition.node.decorator_list]


def _unquoted(node: ast.expr, scope: Scope) -> ast.expr:
    """The expression that a string holds, or that a constant is bound to."""
    binding = scope.resolve(node.id) if isinstance(node, ast.Name) else None
    node = binding.node if isinstance(binding, Assigned) else node
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            return ast.parse(node.value.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            pass
    return node


def _last_name(node: ast.expr, scope: Scope) -> str:
    spelled = node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
    return scope.path(node).rpartition(".")[2] or spelled


def _declared(node: ast.expr | None, scope: Scope) -> Declared:
    """A Numba type or an annotation."""
    node = node and _unquoted(node, scope)
    head = (
        node.value if isinstance(node, ast.Subscript) else node.func if isinstance(node, ast.Call) else node
    )
    name = _last_name(head, scope) if head else ""
    match node:
        case ast.Subscript(slice=axes) if name in ELEMENT_TYPES:
            parts = axes.elts if isinstance(axes, ast.Tuple) else [axes]
            is_numba = all(isinstance(part, ast.Slice) for part in parts)
            return Declared("array", ELEMENT_TYPES[name], len(parts)) if is_numba else Declared()
        case ast.Call(args=[element, ast.Constant(value=int(rank)), *_]) if (
            name == "Array" and 0 <= rank <= MAX_ARRAY_RANK
        ):
            return Declared("array", ELEMENT_TYPES.get(_last_name(element, scope), OBJECT), rank)
        case ast.Subscript(slice=ast.Tuple([ast.Subscript(slice=shape), *_])) if name == "ndarray":
            sizes = shape.elts if isinstance(shape, ast.Tuple) else [shape]
            is_open = any(isinstance(size, ast.Constant | ast.Starred) for size in sizes)
            return Declared("array", rank=None if is_open else len(sizes))
        case ast.Name() | ast.Attribute() if name in ELEMENT_TYPES:
            return Declared("scalar", ELEMENT_TYPES[name])
    return Declared("text") if name in ("str", "unicode_type") else Declared(_CONTAINERS.get(name, "unknown"))


def _signatures(node: ast.expr, scope: Scope) -> list[list[Declared]]:
    node = _unquoted(node, scope)
    if isinstance(node, ast.List):
        return [signature for element in node.elts for signature in _signatures(element, scope) or [[]]]
    types = node.args if isinstance(node, ast.Call) else node.elts if isinstance(node, ast.Tuple) else None
    return [] if types is None else [[_declared(part, scope) for part in types]]


def _agreed(choices: tuple[Declared, ...]) -> Declared:
    """What all the signatures say about one argument."""
    first = choices[0]
    if any((choice.kind, choice.rank) != (first.kind, first.rank) for choice in choices):
        return Declared()
    elements = {choice.element for choice in choices}
    if len(elements) == 1:
        return first
    are_integers = all(isinstance(e, ScalarType) and e.is_integer and e != BOOL for e in elements)
    return first._replace(element=ScalarType("i64") if are_integers and first.kind == "scalar" else OBJECT)


def _layouts(decorator: Decorator) -> list[tuple[str, ...]]:
    """The names of the sizes of each argument, from a layout such as `(n),()->(n)`."""
    strings = (
        a.value for a in decorator.arguments if isinstance(a, ast.Constant) and isinstance(a.value, str)
    )
    layout = next((text for text in strings if re.fullmatch(r"(?:\s*\([\w\s,]*\)\s*(?:,|->)?)+", text)), "")
    return [tuple(re.findall(r"\w+", group)) for group in re.findall(r"\(([^)]*)\)", layout)]


def _demands(body: list[ast.stmt], text: Text) -> Iterator[tuple[ast.expr, ast.expr]]:
    """The equalities that the checks at the very top of a function insist on."""
    for statement in body:
        match statement:
            case ast.Assert(test, None | ast.Constant()) | ast.If(
                test, [ast.Raise(ast.Name() | ast.Call(args=[] | [ast.Constant()]))], []
            ):
                relation, joint = (
                    (ast.Eq, ast.And) if isinstance(statement, ast.Assert) else (ast.NotEq, ast.Or)
                )
            case ast.Expr(ast.Constant()):
                continue
            case _:
                return
        for part in test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, joint) else [test]:
            if re.search(r"[\[:]|\w\s*\(", text.segment(part)) and any(map(_may_access, ast.walk(part))):
                return  # It runs before the checks that follow.
            match part:
                case ast.Compare(
                    ast.Attribute(ast.Name(), "ndim" | "shape") as left, [operator], [right]
                ) if isinstance(operator, relation):
                    yield left, right


def _may_access(node: ast.AST) -> bool:
    if isinstance(node, ast.Subscript):
        return getattr(node.value, "attr", None) != "shape"
    return isinstance(node, ast.NamedExpr) or (
        isinstance(node, ast.Call) and getattr(node.func, "id", None) != "len"
    )


def _size(node: ast.expr, scope: Scope) -> int | None:
    binding = scope.resolve(node.id) if isinstance(node, ast.Name) else None
    node = binding.node if isinstance(binding, Assigned) and binding.scope != scope else node
    return node.value if isinstance(node, ast.Constant) and type(node.value) is int else None


def _demanded_types(scope: Scope, found: dict[str, Declared]) -> None:
    """Narrow the types of arguments to the ranks and shapes that the function starts by insisting on."""
    for left, right in _demands(scope.node.body, scope.text):
        match left, right:
            case ast.Attribute(ast.Name(name), "ndim"), _:
                rank, shape = _size(right, scope), None
            case ast.Attribute(ast.Name(name), "shape"), ast.Tuple(sizes) if not any(
                isinstance(size, ast.Starred) for size in sizes
            ):
                rank, shape = len(sizes), tuple(_size(size, scope) for size in sizes)
            case _:
                continue
        old = found.get(name)
        if old and rank is not None and rank <= MAX_ARRAY_RANK and old.rank in (None, rank) and not old.shape:
            found[name] = old._replace(kind="array", rank=rank, shape=shape)


def declared_types(definition: Definition, inner: Scope) -> dict[str, Declared]:
    """The declared type of each parameter. A Numba signature, which is enforced, overrides annotations.

    `inner` is the function's own scope.
    """
    scope, arguments = definition.scope, definition.node.args
    found = {argument.arg: _declared(argument.annotation, scope) for argument in parameters_of(arguments)}
    found |= {
        rest.arg: Declared("list" if rest is arguments.vararg else "mapping")
        for rest in (arguments.vararg, arguments.kwarg)
        if rest
    }
    for decorator in filter(None, decorators(definition)):
        signatures = _signatures(decorator.arguments[0], decorator.scope) if decorator.arguments else []
        if signatures and all(len(signature) == len(found) for signature in signatures):
            agreed = map(_agreed, zip(*signatures, strict=True))
            found = {
                name: new if new.kind != "unknown" else found[name]
                for name, new in zip(found, agreed, strict=True)
            }
        layouts = _layouts(decorator) if decorator.name == "guvectorize" else []
        for name, layout in zip(found, layouts, strict=False) if len(layouts) == len(found) else ():
            kind = "array" if layout else found[name].kind
            found[name] = found[name]._replace(kind=kind, rank=max(len(layout), 1), layout=layout)
            if not layout:
                found[name] = found[name]._replace(shape=(1,))
    _demanded_types(inner, found)
    return found
