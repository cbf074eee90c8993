"""Which value and which block each name means, as the reader enters and leaves regions."""

from __future__ import annotations

from typing import NamedTuple

from ..text.source import Source
from ..tree import Block, Value


class Frame:
    """One open region. Its dictionaries map a name that is used but not yet defined to its first use."""

    __slots__ = ("block_start", "blocks", "is_ordered", "missing_blocks", "pending", "shadowed", "size")

    def __init__(self, size: int, is_ordered: bool) -> None:
        self.size = size
        self.is_ordered = is_ordered
        self.block_start = 0
        self.shadowed: list[tuple[str, Value]] = []
        self.pending: dict[str, tuple[Value, int]] = {}
        self.blocks: dict[str, Block] = {}
        self.missing_blocks: dict[str, int] = {}


class Mark(NamedTuple):
    """How much was in scope at some point."""

    num_frames: int
    num_values: int
    num_pending: int


class Scopes:
    """The names in scope. A name may be used before a later block of an enclosing region defines it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.values: dict[str, Value] = {}
        self.frames: list[Frame] = []

    def open(self, is_ordered: bool = True) -> Frame:
        """Enter a region. In one that is not ordered, an op may use a value of a later op."""
        frame = Frame(len(self.values), is_ordered)
        self.frames.append(frame)
        return frame

    def close(self) -> None:
        frame, values = self.frames.pop(), self.values
        for _ in range(len(values) - frame.size):
            values.popitem()
        if frame.shadowed:
            values.update((name, value) for name, value in reversed(frame.shadowed) if name in values)
        for label, offset in frame.missing_blocks.items():
            raise self.source.error(offset, f"block ^{label} is not defined")
        for name, use in frame.pending.items():
            if not self.frames:
                raise self.source.error(use[1], f"%{name} is not defined")
            self.frames[-1].pending[name] = use

    def mark(self) -> Mark:
        return Mark(len(self.frames), len(self.values), len(self.frames[-1].pending))

    def restore(self, mark: Mark) -> None:
        """Forget the regions that were entered since `mark`, and the names that were defined or used."""
        for frame in reversed(self.frames[mark.num_frames :]):
            self.values.update(reversed(frame.shadowed))
        del self.frames[mark.num_frames :]
        while len(self.values) > mark.num_values:
            self.values.popitem()
        while len(self.frames[-1].pending) > mark.num_pending:
            self.frames[-1].pending.popitem()

    def require_defined(self, mark: Mark) -> None:
        """Raise ParseError if a name has been used since `mark` that is not defined yet."""
        for name, (_, offset) in list(self.frames[-1].pending.items())[mark.num_pending :]:
            raise self.source.error(offset, f"%{name} is not defined")

    def find(self, name: str) -> Value | None:
        """The value of that name, if it is defined. `%x` and `%x#0` are the same."""
        return self.values.get(name) or self.values.get(_other_spelling(name))

    def use(self, name: str, offset: int) -> Value:
        """The value of that name, or else a placeholder that its definition will take over."""
        if found := self.find(name):
            return found
        for frame in self.frames:
            if name in frame.pending:
                return frame.pending[name][0]
        placeholder = Value(name, None)
        self.frames[-1].pending[name] = (placeholder, offset)
        return placeholder

    def define(self, value: Value) -> Value:
        """Bring `value` into scope. The caller must go on with the value that is returned."""
        frame, name = self.frames[-1], value.name
        if frame.pending and (use := frame.pending.pop(name, None)):
            placeholder, offset = use
            if frame.is_ordered and offset >= frame.block_start:
                raise self.source.error(offset, f"%{name} is used before it is defined")
            used, defined = getattr(placeholder.type, "shape", ()), getattr(value.type, "shape", ())
            if placeholder.type and value.type and used != defined:
                raise self.source.error(offset, f"%{name} is a {value.type}, not a {placeholder.type}")
            placeholder.type, placeholder.owner = placeholder.type or value.type, value.owner
            value = placeholder
        if name in self.values:
            frame.shadowed.append((name, self.values[name]))
        self.values[name] = value
        return value

    def block(self, label: str, offset: int) -> Block:
        """The block that a branch refers to."""
        frame = self.frames[-1]
        if label not in frame.blocks:
            frame.blocks[label] = Block(label=label)
            frame.missing_blocks[label] = offset
        return frame.blocks[label]

    def define_block(self, label: str, offset: int) -> Block:
        frame = self.frames[-1]
        if label in frame.blocks and label not in frame.missing_blocks:
            raise self.source.error(offset, f"block ^{label} is defined twice")
        block = self.block(label, offset)
        del frame.missing_blocks[label]
        frame.block_start = offset
        return block


def _other_spelling(name: str) -> str:
    return name[:-2] if name.endswith("#0") else f"{name}#0"
