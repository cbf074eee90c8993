"""The ops that the reader knows: a function for the custom syntax, and one for the generic form."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from ..tree import Index, Node, Value, Verbatim
from ..tree.types import ScalarType, Type

if TYPE_CHECKING:
    from .parser import Parser

N = TypeVar("N", bound=Node)
#: Reads what follows the op's name.
Custom: TypeAlias = Callable[["Parser", str], Node]
#: Turns a plain node into a typed one, which then gets its results, and its regions if it has none.
Generic: TypeAlias = Callable[["Parser", Node], Node]

CUSTOM: dict[str, Custom] = {}
GENERIC: dict[str, Generic] = {}
#: Readers that are tried before those of `CUSTOM`, and may decline.
SHORTCUTS: dict[str, Callable[[Parser, str], Node | None]] = {}
#: For each generic op, the attributes that its custom syntax spells out. The others are kept as text.
SPELLED: dict[str, frozenset[str]] = {}
SEGMENT_SIZES = frozenset({"operandSegmentSizes", "operand_segment_sizes"})
#: Spellings of 2019 to 2022, and those without a dialect, with today's name for each.
RENAMED: dict[str, str] = {}

#: Stands for a value in a list of static sizes.
DYNAMIC = -(2**63)


def custom(*names: str) -> Callable[[Custom], Custom]:
    def register(reader: Custom) -> Custom:
        CUSTOM.update(dict.fromkeys(names, reader))
        return reader

    return register


def generic(*names: str, spelled: str = "") -> Callable[[Generic], Generic]:
    def register(converter: Generic) -> Generic:
        GENERIC.update(dict.fromkeys(names, converter))
        SPELLED.update(dict.fromkeys(names, SEGMENT_SIZES.union(spelled.split())))
        return converter

    return register


def formerly(dialect: str, *names: str, **renamed: str) -> None:
    """Note ops that the `std` dialect once had, under the same name or an `old="new"` one."""
    for old, new in {**{name: name for name in names}, **renamed}.items():
        RENAMED[old] = RENAMED[f"std.{old}"] = f"{dialect}.{new}"


def returning(node: N, *types: Type | None) -> N:
    """Give `node` results of these types. The parser names them."""
    node.results = tuple([Value("", type, node) for type in types])
    return node


def integers(attribute: object) -> list[int]:
    """An array of integers, or the `dense<...>` that older versions used for one."""
    items = attribute.elements(ScalarType("i64")) if isinstance(attribute, Verbatim) else attribute
    if not isinstance(items, list) or not all(isinstance(item, int) for item in items):
        raise ValueError("expected a list of integers")
    return [int(item) for item in items]


def segments(op: Node, count: int | None = None) -> list[tuple[Value, ...]]:
    """The groups of operands, or the first `count`, as `operandSegmentSizes` divides them."""
    sizes = integers(op.attributes.get("operandSegmentSizes") or op.attributes["operand_segment_sizes"])
    if count is None:
        count = len(sizes)
    elif len(sizes) == 1:
        sizes *= count
    return [op.operands[sum(sizes[:k]) : sum(sizes[: k + 1])] for k in range(count)]


def mixed(static: object, dynamic: tuple[Value, ...], is_size: bool = False) -> list[Index]:
    """Static entries, with each marker of a dynamic one replaced by the next of `dynamic`."""
    entries = integers(static)
    markers = [k for k, entry in enumerate(entries) if entry == DYNAMIC or (is_size and entry == -1)]
    replaced = dict(zip(markers, dynamic, strict=True))
    return [replaced.get(k, entry) for k, entry in enumerate(entries)]


def enumerator(attribute: object, words: tuple[str, ...]) -> str:
    """The word for an enum attribute, be it a number, a string, or `#dialect<enum word>`."""
    word = words[attribute] if isinstance(attribute, int) else str(attribute).rstrip(">").split()[-1]
    word = word.rpartition("<")[2]
    if word not in words:
        raise ValueError(f"'{word}' is none of {', '.join(words)}")
    return word
