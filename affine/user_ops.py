"""What users declare of their own ops and functions, as in `[tool.polyregion.ops]`.

A load, store or alloc becomes the node that its `memref` twin is, and still prints as it was written. Any
other op gets semantics of its own. A declaration that does not fit is an error, and changes nothing.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from .algebra.maps import AffineMap
from .mlir.attributes import SymbolRef
from .mlir.dialects.accesses import checked, new_access
from .mlir.dialects.allocations import ranked, with_sizes
from .tree import Alloc, Block, Call, Module, Node, Value, ValueMap
from .tree.declarations import NUMERIC, ON_OPERANDS, STRUCTURE
from .tree.operands import Use
from .tree.semantics import Barrier, Control, Effects, Reach, RegionFlow, Results, Semantics, semantics
from .tree.types import MemRefType, ScalarType, VectorType

#: From an op's name, or `@` and a function's, to one of `KINDS`.
Declarations: TypeAlias = Mapping[str, str]

_NAME = re.compile(r"@.+|[A-Za-z_][\w$.]*")
_CALLED = re.compile(r"([\w.]+)\s*\(")
_WRITES = replace(ON_OPERANDS, reach=Reach.NOTHING)
_READS = replace(_WRITES, effects=Effects.READS)
#: Its results may be anything, and it may hand its operands on.
_PURE = Semantics(effects=Effects.NONE, barrier=Barrier.NEVER)

#: What may stand between the subscripts of a custom syntax, and after them.
_BETWEEN_SUBSCRIPTS = re.compile(r"\s*[\[(,]\s*")
_AFTER_SUBSCRIPTS = re.compile(r"\s*(?:[\]):{]|->|$)")
_WRITTEN_SHAPE = re.compile(r"\bmemref<\s*((?:[\d?]+\s*x\s*)*)")


def validate(name: object, kind: object) -> None:
    """Raise ValueError unless this can be a declaration."""
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError(f"{name!r} names neither an op, as 'my.load' does, nor a function, as '@f' does")
    if not (isinstance(kind, str) and kind in KINDS):
        raise ValueError(f"'{name}' must be declared as one of {', '.join(KINDS)}, not {kind!r}")


def apply_declarations(module: Module, declarations: Declarations | None) -> Module:
    """Change a module that was just read, and add to its `errors`. Raises ValueError as `validate` does."""
    if not declarations:
        return module
    for entry in declarations.items():
        validate(*entry)
    errors = list(module.errors)
    for block in _blocks(module):
        for position, op in enumerate(block.ops):
            name = next((name for name in _names(op) if name in declarations), None)
            if name is None:
                continue
            try:
                block.ops[position] = _declared(op, name, declarations[name])
            except ValueError as error:
                message = f"{name} is declared as '{declarations[name]}', which does not fit: {error}"
                if op.source is module.source:
                    errors.append(op.source.error(op.start, message))
    for function in module.functions:
        function.cache.clear()
    module.errors = tuple(sorted(errors, key=lambda error: error.location))
    return module


def _blocks(module: Module) -> Iterator[Block]:
    """Outer ones first, so that most values have their type before they are used."""
    holders: list[Node] = [*module.parts, *(host.part for host in module.hosts)]
    parts = set(holders)
    for holder in holders:
        for block in (block for region in holder.regions for block in region.blocks):
            yield block
            holders += [op for op in block.ops if op.regions]
            # A callee in another file is in a part of its own.
            called = [op.callee.part for op in block.ops if isinstance(op, Call) and op.callee]
            holders += [part for part in dict.fromkeys(called) if part not in parts]
            parts.update(called)


def _names(op: Node) -> list[str]:
    """What a declaration may call it: the function that it calls, or else its own name."""
    if op.is_function:
        return []
    if isinstance(op, Call):
        return [f"@{op.symbol}", op.name]
    if semantics(op).effects is Effects.CALL:
        return [*(f"@{symbol}" for symbol in _callee_names(op)), op.name]
    return [op.name]


def _callee_names(op: Node) -> Sequence[str]:
    """For a call that is not followed: the symbol in `llvm.call @f`, or `lib.f` and `f` in `lib.f(a)`."""
    if op.syntax:
        return SymbolRef.of(_text(op)).path[:1]
    written = _CALLED.match(op.source.text, op.start, op.end)
    return [written[1], written[1].rpartition(".")[2]] if written else []


def _text(op: Node) -> str:
    return " ".join(piece for piece in op.syntax if isinstance(piece, str))


def _declared(op: Node, name: str, kind: str) -> Node:
    if not name.startswith("@") and _is_understood(op):
        raise ValueError("what it does is built in")
    if op.successors:
        raise ValueError("it is a branch")
    if op.regions and kind not in ("once", "pure", "reads", "writes"):
        raise ValueError("it has a region")
    return KINDS[kind](op)


def _is_understood(op: Node) -> bool:
    known = semantics(op)
    is_modelled = known.control is not Control.NEXT or known.regions is not RegionFlow.UNKNOWN
    return type(op) is not Node or is_modelled or known.effects is Effects.NONE


def _with_semantics(declared: Semantics, op: Node) -> Node:
    op.declared = replace(declared, threads=semantics(op).threads)
    return op


def _barrier(op: Node) -> Node:
    if any(isinstance(value.type, MemRefType) for value in (*op.operands, *op.results)):
        raise ValueError("it takes or gives a memref")
    return _with_semantics(replace(NUMERIC, barrier=Barrier.ALWAYS, results=Results.UNKNOWN), op)


def _once(op: Node) -> Node:
    """That says nothing of what it does with its operands, so a memref among them leaves it unchecked."""
    if len(op.regions) != 1:
        raise ValueError(f"it has {len(op.regions)} regions, not 1")
    base = replace(ON_OPERANDS, captures=True) if op.operands else STRUCTURE
    op.declared = replace(base, regions=RegionFlow.RUNS_ONCE)
    return op


def _load(op: Node) -> Node:
    if len(op.results) != 1 or not op.operands:
        raise ValueError("expected a memref and its subscripts, and one result")
    memref, *subscripts = op.operands
    access = _access(op, memref, subscripts, None)
    (result,) = op.results
    # After a custom syntax, the type that was guessed for the result may be the memref's.
    if result.type is not None and not isinstance(result.type, MemRefType):
        _require_element(result, memref)
    result.type = memref.memref_type.element
    return _in_place_of(op, access)


def _store(op: Node) -> Node:
    if op.results or len(op.operands) < 2:
        raise ValueError("expected a value, a memref and its subscripts, and no result")
    stored, memref, *subscripts = op.operands
    access = _access(op, memref, subscripts, stored)
    if stored.type is not None:
        _require_element(stored, memref)
    return _in_place_of(op, access)


def _access(op: Node, memref: Value, subscripts: Sequence[Value], stored: Value | None) -> Node:
    access = checked(new_access(op.name, memref, ValueMap.of(*subscripts), stored))
    _require_integers(subscripts)
    _require_plain_subscripts(op, len(op.operands) - len(subscripts) - 1)
    text = _text(op)
    if "vector<" in text and not isinstance(memref.memref_type.element, VectorType):
        raise ValueError("it moves a vector, not one element")
    shapes = [re.findall(r"[\d?]+", sizes) for sizes in _WRITTEN_SHAPE.findall(text)]
    if shapes and ["?" if size is None else str(size) for size in ranked(memref)] not in shapes:
        raise ValueError(f"{memref} was taken for a {memref.type}, which is not the type here")
    return access


def _require_plain_subscripts(op: Node, memref_position: int) -> None:
    """Text such as `%i + 1` is no operand, and would be lost."""
    maps = (item for item in op.attributes.values() if isinstance(item, AffineMap))
    if not all(map.is_identity for map in maps):
        raise ValueError("it has an affine map")
    last = len(op.operands) - 1
    for use, text in zip(op.syntax, op.syntax[1:], strict=False):
        if isinstance(use, Use) and isinstance(text, str) and memref_position < last:
            if use.position == last:
                is_plain = _AFTER_SUBSCRIPTS.match(text)
            else:
                is_plain = _BETWEEN_SUBSCRIPTS.fullmatch(text)
            if use.position >= memref_position and not is_plain:
                raise ValueError("its subscripts must be plain values, as in memref.load")


def _require_element(value: Value, memref: Value) -> None:
    element = memref.memref_type.element
    if value.type != element:
        raise ValueError(f"{value} is a {value.type}, but the elements of {memref} are {element}")


def _require_integers(values: Sequence[Value]) -> None:
    for value in values:
        if value.type is not None and not (isinstance(value.type, ScalarType) and value.type.is_integer):
            raise ValueError(f"{value} is a {value.type}, not an integer")


def _alloc(op: Node) -> Node:
    if len(op.results) != 1:
        raise ValueError("expected one result")
    (result,) = op.results
    count = ranked(result).count(None)
    _require_integers(op.operands)
    if result.memref_type.layout is None:
        count = len(op.operands)  # None of them can be a symbol of the layout.
    return _in_place_of(op, Alloc(op.name, with_sizes(result.type, op.operands[:count]), op.operands[count:]))


def _in_place_of(op: Node, typed: Node) -> Node:
    """`typed`, with the position, results and spelling of `op`."""
    typed.source, typed.start, typed.end, typed.parent = op.source, op.start, op.end, op.parent
    typed.debug_info, typed.attributes = op.debug_info, op.attributes
    typed.define(*op.results)
    typed.syntax = [
        Use(typed.operands.index(op.operands[piece.position])) if isinstance(piece, Use) else piece
        for piece in op.syntax or _call_syntax(op)
    ]
    return typed


def _call_syntax(op: Node) -> list[str | Use]:
    if not isinstance(op, Call):
        return []
    uses = [piece for position in range(len(op.operands)) for piece in (", ", Use(position))][1:]
    inputs, outputs = (", ".join(str(value.type) for value in values) for values in (op.operands, op.results))
    return [f"func.call @{op.symbol}(", *uses, f") : ({inputs}) -> ({outputs})"]


KINDS: dict[str, Callable[[Node], Node]] = {
    "load": _load,
    "store": _store,
    "alloc": _alloc,
    "barrier": _barrier,
    "pure": partial(_with_semantics, _PURE),
    "once": _once,
    "reads": partial(_with_semantics, _READS),
    "writes": partial(_with_semantics, _WRITES),
}
