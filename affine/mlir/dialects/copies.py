"""Copies and DMAs."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...text.scanner import quote
from ...tree import Access, Node, Place, Transfer, Value, ValueMap
from ...tree.types import MemRefType
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import custom, generic
from .accesses import checked, print_place, subscripts
from .allocations import ranked
from .indices import applied

_DMAS = ("affine.dma_start", "affine.dma_wait", "memref.dma_start", "memref.dma_wait")
_GPU_SPACES = {"global": 1, "workgroup": 2, "private": 3}


def _new_copy(source: Value, target: Value) -> Transfer:
    for value in (source, target):
        if not isinstance(value.type, MemRefType):
            raise ValueError(f"{value} must be a memref, not a {value.type}")
    return Transfer.copy(source, target)


@custom("memref.copy")
def _read_copy(p: Parser, name: str) -> Node:
    source = p.value()
    p.expect(",")
    target = p.value()
    p.colon()
    p.typed([source])
    p.expect("to")
    p.typed([target])
    return _new_copy(source, target)


@generic("memref.copy")
def _generic_copy(p: Parser, op: Node) -> Node:
    return _new_copy(op.operands[0], op.operands[1])


@prints("memref.copy")
def _print_copy(p: Printer, op: Transfer) -> str:
    source, target = op.operands
    return f"memref.copy {p.values(op.operands)}{p.attributes(op)} : {source.type} to {target.type}"


def _roles(name: str) -> tuple[str, ...]:
    return ("src", "dst", "tag") if name.endswith("start") else ("tag",)


def _new_dma(name: str, places: Sequence[tuple[Value, ValueMap]], numbers: Sequence[Value]) -> Transfer:
    """`places` are the source, target and tag of a start, or the tag of a wait."""
    if len(places) != len(_roles(name)) or len(numbers) not in (1, len(places)):
        raise ValueError(f"the operands of {name} do not fit")
    if len(places) == 1:
        parts = [Place(*places[0], is_write=False)]
    else:
        source, target, tag = places
        strided = len(numbers)
        sizes = (1, strided) if _is_slower(target[0], source[0]) else (strided, 1)
        parts = [Place(*source, False, sizes[0]), Place(*target, True, sizes[1]), Place(*tag, True)]
    node = Transfer(name, parts, numbers)
    for access in node.accesses:
        checked(access)
    return node


def _is_slower(first: Value, second: Value) -> bool:
    """The stride of a DMA applies to the side in the slower memory, which is the lower memory space."""
    return _memory_space(first) < _memory_space(second)


def _memory_space(memref: Value) -> int:
    """Its number, as in `1`, `1 : i32` or `#gpu.address_space<workgroup>`. Any other is 0."""
    space = getattr(memref.type, "memory_space", None) or ""
    if number := re.match(r"0x[0-9a-fA-F]+|\d+", space):
        return int(number[0], 16 if "x" in number[0] else 10)
    return next((number for name, number in _GPU_SPACES.items() if f"<{name}>" in space), 0)


@custom(*_DMAS)
def _read_dma(p: Parser, name: str) -> Node:
    places, numbers = [], []

    def operand() -> None:
        value = p.value()
        if p.peek("["):
            places.append((value, subscripts(p, name)))
        else:
            numbers.append(value)

    p.separated(operand)
    p.colon()
    p.typed([memref for memref, _ in places])
    return _new_dma(name, places, numbers)


@generic(*_DMAS, spelled="src_map dst_map tag_map")
def _generic_dma(p: Parser, op: Node) -> Node:
    rest, places, numbers = op.operands, [], []
    for role in _roles(op.name):
        if role == "tag" and op.name == "memref.dma_start":
            numbers, rest = [rest[0]], rest[1:]
        layout = op.attributes[f"{role}_map"] if op.name.startswith("affine.") else None
        end = 1 + len(layout.variables if layout else ranked(rest[0]))
        places.append((rest[0], applied(layout, rest[1:end]) if layout else ValueMap.of(*rest[1:end])))
        rest = rest[end:]
    return _new_dma(op.name, places, [*numbers, *rest])


@prints(*_DMAS)
def _print_dma(p: Printer, op: Transfer) -> str:
    """Most DMAs have no place for attributes in their own syntax, and then take the generic form."""
    groups: list[Access | Value] = [*op.accesses, *op.numbers]
    if op.name == "memref.dma_start":
        groups[2], groups[3] = groups[3], groups[2]  # The number of elements stands before the tag.
    if not op.attribute_text:
        parts = [print_place(p, each) if isinstance(each, Access) else p.value(each) for each in groups]
        return f"{op.name} {', '.join(parts)} : {p.types(access.memref for access in op.accesses)}"
    operands: list[Value] = []
    for each in groups:
        operands += each.operands if isinstance(each, Access) else [each]
    maps = {}
    if op.name.startswith("affine."):
        pairs = zip(_roles(op.name), op.accesses, strict=True)
        maps = {f"{role}_map": f"affine_map<{access.map}>" for role, access in pairs}
    return (
        f"{quote(op.name)}({p.values(operands)}){p.attributes(op, more=maps)} : ({p.types(operands)}) -> ()"
    )
