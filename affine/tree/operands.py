"""Named parts of an op's operands.

An op stores each value that it uses once, in `operands`. A field such as `Subview.sizes` only remembers
positions in that list, so replacing an operand replaces it everywhere.
"""

from __future__ import annotations

from typing import Any, Generic, Protocol, TypeVar

from .values import Value

T = TypeVar("T")


class HasOperands(Protocol):
    operands: tuple[Value, ...]


class Use:
    """The operand at a position."""

    __slots__ = ("position",)

    def __init__(self, position: int) -> None:
        self.position = position


class OperandField(Generic[T]):
    """A value, a constant, or nested tuples of those. It is set once, which appends its values."""

    def __init__(self, default: Any = None) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._key = f"_{name}"
        setattr(owner, self._key, self._default)

    def __get__(self, op: HasOperands, owner: type | None = None) -> T:
        found: T = getattr(op, self._key)
        return _resolved(found, op.operands) if found else found

    def __set__(self, op: HasOperands, item: T) -> None:
        setattr(op, self._key, item and _appended(item, op))


def _appended(item: Any, op: HasOperands) -> Any:
    if isinstance(item, Value):
        op.operands += (item,)
        return Use(len(op.operands) - 1)
    if isinstance(item, tuple):
        return tuple.__new__(type(item), [_appended(part, op) for part in item])
    return item


def _resolved(item: Any, operands: tuple[Value, ...]) -> Any:
    if type(item) is Use:
        return operands[item.position]
    if isinstance(item, tuple):
        return tuple.__new__(type(item), [_resolved(part, operands) for part in item])
    return item
