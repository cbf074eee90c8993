"""What a kernel is given without naming it in its header. Each is one more argument.

These are the fields of an argument, such as `tree.parent`, the items of one that is unpacked, and the
variables of an enclosing function, whose values Numba freezes when it compiles.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ...tree import Function, Value
from ..numba.types import Declared, Form
from ..numpy.arrays import attribute
from ..source.scopes import Scope
from ..translation.context import Capture, Context, Kernel
from ..translation.values import Item, Kind, Opaque, Origin
from .arguments import capture
from .optionals import is_none
from .tuples import item_at, unpack
from .variants import as_passed

#: What these give is no field, but an array's own size or memory.
_OF_ARRAYS = frozenset(
    ("shape", "size", "T", "ndim", "itemsize", "nbytes", "dtype", "flags", "real", "imag", "flat", "strides")
    + ("ctypes",)
)


def member(cx: Context, owner: Item, name: str) -> Item:
    """`owner.name`, other than as a method."""
    if not (isinstance(owner, Opaque) and _is_field(cx, owner, name)):
        return attribute(cx, owner, name)
    return _part(cx, owner, name)


def unpacked(cx: Context, item: Item, count: int, starred: int | None) -> Sequence[Item]:
    """The values for `count` targets, of which the one at `starred` takes what is left over."""
    if starred is None and isinstance(item, Opaque) and _is_only_taken_apart(cx, item):
        return [_part(cx, item, position) for position in range(count)]
    return unpack(cx, item, count, starred)


def part_for(cx: Context, owner: Item, part: Capture) -> Item:
    """What a caller passes for a capture, given what it passes for its `owner`."""
    key = part.key
    if key is None:
        return is_none(cx, owner)
    if isinstance(key, str):
        return member(cx, owner, key)
    if isinstance(owner, Opaque) and _is_only_taken_apart(cx, owner):
        return _part(cx, owner, key)
    return item_at(cx, owner, key, root=(cx.here, part.value.name))


def _part(cx: Context, owner: Opaque, key: str | int) -> Item:
    name = owner.value.name
    label = f"{name}.{key}" if isinstance(key, str) else f"{name}[{key}]"
    if label not in cx.captures:
        _capture(cx, label, Declared(), name, key)
    return cx.captures[label].item


def _is_only_taken_apart(cx: Context, owner: Opaque) -> bool:
    """Whether it is an argument whose parts are taken to keep their values until a pass shows otherwise."""
    is_argument = owner.kind is Kind.ANY and isinstance(owner.value.owner, Function)
    may_change = cx.facts.stores_fields or Origin(owner.value.name) in cx.facts.escaped
    return cx.takes_captures and is_argument and not may_change


def _is_field(cx: Context, owner: Opaque, name: str) -> bool:
    if name in _OF_ARRAYS or not _is_only_taken_apart(cx, owner):
        return False
    may_be_property = f"def {name}(" in cx.text.source.text
    return not may_be_property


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


def _capture(cx: Context, name: str, declared: Declared, owner: str | None, key: str | int = "") -> Item:
    with cx.inside(cx.entry):
        item = capture(cx, name, as_passed(name, declared, cx.passed), owner, key)
    if owner and isinstance(key, str):
        cx.premises.append((cx.captures[name].value, "`{}` is a field, and no property"))
    return item


def records_of(kernel: Kernel) -> set[str]:
    """The arguments of which it uses nothing but fields and items."""
    return _taken_apart(kernel.captures.values())


def _taken_apart(captures: Iterable[Capture]) -> set[str]:
    """The arguments of which these are fields or items."""
    return {each.owner for each in captures if each.owner and each.key is not None}


def note_escapes(cx: Context, function: Function) -> None:
    """The parts of an argument that is used as a whole may be changed, or reached under another name."""
    owners = _taken_apart(cx.captures.values())
    if owners:
        used = {value.name for value in _used_arguments(function)}
        cx.facts.note_escape(map(Origin, owners & used))


def _used_arguments(function: Function) -> Iterator[Value]:
    for op in function.walk():
        yield from (value for value in op.operands if value.owner is function)
