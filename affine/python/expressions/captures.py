"""What a kernel is given without naming it in its header. Each is one more argument.

These are the fields of an argument, such as `tree.parent`, and the variables of an enclosing function,
whose values Numba freezes when it compiles.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...tree import Function, Value
from ..numba.types import Declared, Form
from ..numpy.arrays import attribute
from ..source.scopes import Scope
from ..translation.context import Capture, Context, Kernel
from ..translation.values import OBJECT, Item, Kind, Opaque, Origin
from .arguments import argument

#: What these give is no field, but an array's own size or memory.
_OF_ARRAYS = frozenset(
    ("shape", "size", "T", "ndim", "itemsize", "nbytes", "dtype", "flags", "real", "imag", "flat", "strides")
    + ("ctypes",)
)


def member(cx: Context, owner: Item, name: str) -> Item:
    """`owner.name`, other than as a method."""
    if not (isinstance(owner, Opaque) and _is_field(cx, owner, name)):
        return attribute(cx, owner, name)
    label = f"{owner.value.name}.{name}"
    if label not in cx.captures:
        _capture(cx, label, Declared(), owner.value.name)
    return cx.captures[label].item


def _is_field(cx: Context, owner: Opaque, name: str) -> bool:
    """Whether it is one of an argument, and is taken to keep its value until a pass shows otherwise."""
    if not cx.takes_captures or name in _OF_ARRAYS or cx.facts.stores_fields:
        return False
    is_argument = owner.kind is Kind.ANY and isinstance(owner.value.owner, Function)
    may_be_property = f"def {name}(" in cx.text.source.text
    return is_argument and Origin(owner.value.name) not in cx.facts.escaped and not may_be_property


def free_variable(cx: Context, name: str) -> Item | None:
    """None unless `name` is a variable of an enclosing function."""
    if not cx.takes_captures or binder_of(cx.scope, name) is None:
        return None
    # Numba cannot freeze a list.
    declared = Declared(Form.ARRAY) if cx.facts.rank(Origin(name)) else Declared()
    return _capture(cx, name, Declared() if Origin(name) in cx.facts.mappings else declared, None)


def binder_of(scope: Scope | None, name: str) -> Scope | None:
    """The function whose variable `name` is."""
    while scope and scope.outer and name not in scope.declared_global:
        if name in scope.binders:
            return scope
        scope = scope.outer
    return None


def _capture(cx: Context, name: str, declared: Declared, owner: str | None) -> Item:
    value = Value(name, OBJECT, cx.function)
    if type := dict(cx.passed.types).get(name):
        declared = declared._replace(element=type.element, passed=type)
    with cx.inside(cx.entry):
        item = argument(cx, value, declared)
    cx.captures[name] = Capture(value, item, owner)
    if owner:
        cx.premises.append((value, "`{}` is a field, and no property"))
    return item


def records_of(kernel: Kernel) -> set[str]:
    """The arguments of which it uses nothing but fields."""
    return {capture.owner for capture in kernel.captures.values() if capture.owner}


def note_escapes(cx: Context, function: Function) -> None:
    """The fields of an argument that is used as a whole may be changed, or reached under another name."""
    owners = {capture.owner for capture in cx.captures.values() if capture.owner}
    if owners:
        used = {value.name for value in _used_arguments(function)}
        cx.facts.note_escape(map(Origin, owners & used))


def _used_arguments(function: Function) -> Iterator[Value]:
    for op in function.walk():
        yield from (value for value in op.operands if value.owner is function)
