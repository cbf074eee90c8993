"""What MLIR's verifier asks of an op, where the tree allows more.

Each test refuses only what MLIR is certain to refuse, so that valid MLIR is printed as it was.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..tree import (
    Exit,
    Index,
    Node,
    Region,
    Subview,
    Transpose,
    Value,
)
from ..tree.arithmetic import CASTS
from ..tree.types import BOOL, INDEX, MemRefType, ScalarType, Type, is_own_type

_INTEGER_MATH = ("math.absi", "math.ipowi", "math.ctlz", "math.cttz", "math.ctpop")


def is_signless(type: Type | None) -> bool:
    """Whether it is `index` or an integer type such as `i32`."""
    return isinstance(type, ScalarType) and type.name.startswith("i")


def may_be_equal(first: Type | None, second: Type | None) -> bool:
    """False only for types that certainly differ. A layout or an unknown type has many spellings."""
    if is_own_type(first) or is_own_type(second):
        return first == second
    if isinstance(first, MemRefType) and isinstance(second, MemRefType):
        return first.shape == second.shape and may_be_equal(first.element, second.element)
    if isinstance(first, ScalarType | MemRefType) and isinstance(second, ScalarType | MemRefType):
        return first == second
    return True


def may_be_index(value: Value) -> bool:
    """The types of an op in an unknown syntax are a guess: `tensor.dim` ends in that of its operand."""
    return value.type in (INDEX, None) or bool(value.owner and value.owner.syntax)


def is_well_typed(op: Node) -> bool:
    """Whether an op of `arith` or `math` takes and gives the types that its name says."""
    types = [value.type for value in (*op.operands, *op.results)]
    if op.name == "arith.select":
        condition, first, second, result = types
        return may_be_equal(condition, BOOL) and may_be_equal(first, result) and may_be_equal(second, result)
    if any(is_own_type(type) or isinstance(type, MemRefType) for type in types):
        return op.name in CASTS and not any(map(is_own_type, types))
    scalars = [type for type in types if isinstance(type, ScalarType)]
    if len(scalars) < len(types):
        return True
    if op.name in CASTS:
        return _is_valid_cast(op.name, *scalars)
    if op.name in ("arith.cmpi", "arith.cmpf") and scalars.pop() != BOOL:
        return False
    if len(set(scalars)) > 1:
        return False
    if op.name in _INTEGER_MATH or (op.name.startswith("arith.") and op.name.endswith("i")):
        return is_signless(scalars[0])
    return not scalars[0].is_integer


def _is_valid_cast(name: str, source: ScalarType, target: ScalarType) -> bool:
    kinds = _kind(source), _kind(target)
    match name.removeprefix("arith."):
        case "index_cast" | "index_castui":
            return set(kinds) == {"index", "integer"}
        case "extsi" | "extui":
            return kinds == ("integer", "integer") and source.bits < target.bits
        case "trunci":
            return kinds == ("integer", "integer") and source.bits > target.bits
        case "extf" | "truncf":
            return kinds == ("float", "float") and source != target
        case "sitofp" | "uitofp":
            return kinds == ("integer", "float")
        case "fptosi" | "fptoui":
            return kinds == ("float", "integer")
    return set(kinds) <= {"integer", "float"}


def _kind(type: ScalarType) -> str:
    if type == INDEX:
        return "index"
    if not type.is_integer:
        return "float"
    return "integer" if is_signless(type) else "integer with a sign"


def yields_results(op: Node, region: Region) -> bool:
    """Whether a region of a condition ends by yielding the results, as MLIR needs even after an exit."""
    ops = region.blocks[-1].ops
    if not op.results:
        return True
    if not ops or isinstance(ops[-1], Exit) or len(ops[-1].operands) != len(op.results):
        return False
    return all(may_be_equal(a.type, b.type) for a, b in zip(ops[-1].operands, op.results, strict=True))


def has_sizes(type: Type | None, sizes: Sequence[Index]) -> bool:
    """Whether the `?`s of a memref type are just the sizes that are values."""
    shape = tuple(size if isinstance(size, int) else None for size in sizes)
    return isinstance(type, MemRefType) and type.shape == shape


def lacks_layout(view: Subview | Transpose) -> bool:
    """Whether its type says row-major from offset 0, where MLIR would infer something else."""
    if view.type.layout is not None or not view.base.memref_type.is_strided:
        return False
    strides, offset = view.base.memref_type.strides_and_offset()
    if isinstance(view, Transpose):
        inferred = [strides[k] for k in view.permutation]
    else:
        if any(start != 0 and stride != 0 for start, stride in zip(view.offsets, strides, strict=True)):
            return True
        inferred = [
            stride * step if stride is not None and isinstance(step, int) else None
            for k, (stride, step) in enumerate(zip(strides, view.strides, strict=True))
            if k not in view.dropped
        ]
    return (tuple(inferred), offset) != view.type.strides_and_offset()
