"""Which values MLIR takes as the dimensions and symbols of an affine op. In doubt, the answer is yes."""

from __future__ import annotations

from .arithmetic import BINARY, CASTS, UNARY
from .control import LoopOp
from .memory import Alloc
from .nodes import Node
from .scalars import Apply, Constant
from .types import INDEX, is_own_type
from .values import Value, ValueMap
from .views import Subview

_PURE = UNARY | BINARY | CASTS | {"arith.select", "arith.cmpi", "arith.cmpf"}


def has_valid_operands(operands: tuple[Value, ...], num_dims: int) -> bool:
    """Whether the first `num_dims` are dimensions and the others symbols."""
    return _are_valid([(value, position < num_dims) for position, value in enumerate(operands)])


def has_dimension_as_symbol(applied: ValueMap) -> bool:
    """Whether a symbol's operand can only be a dimension, which is all that `affine.apply` refuses."""
    symbols = applied.operands[applied.map.num_dims :]
    return any(_are_valid([(value, True)]) and not _are_valid([(value, False)]) for value in symbols)


def is_top_level(value: Value) -> bool:
    """Whether a function or a module defines it directly."""
    scope = _scope(value)
    return scope is None or scope.is_function or scope.name == "builtin.module"


def _scope(value: Value) -> Node | None:
    owner = value.owner
    return owner.parent if owner is not None and value in owner.results else owner


def _are_valid(pending: list[tuple[Value, bool]]) -> bool:
    """Each value comes with whether it may be a dimension. A symbol is always allowed."""
    seen = set()
    while pending:
        value, may_be_dim = entry = pending.pop()
        owner, scope = value.owner, _scope(value)
        if entry in seen or is_top_level(value) or owner is None or scope is None:
            continue
        seen.add(entry)
        if owner.syntax or scope.syntax or scope.name.startswith("gpu."):
            continue  # An op that is not known may be pure, or an affine scope.
        if owner is scope:
            if not (may_be_dim and isinstance(owner, LoopOp) and owner.name.startswith("affine.")):
                return False
        elif isinstance(owner, Apply) and owner.name == "affine.apply":
            pending += [(operand, may_be_dim) for operand in owner.operands]
        elif owner.name == "memref.dim":
            memref = owner.operands[0]
            if is_own_type(memref.type) or not (
                is_top_level(memref) or isinstance(memref.owner, Alloc | Subview)
            ):
                return False
        elif isinstance(owner, Constant | Apply) or owner.name in _PURE:
            if any(operand.type != INDEX for operand in owner.operands):
                return False
            pending += [(operand, False) for operand in owner.operands]
        elif not owner.name.startswith(("affine.delinearize", "affine.linearize", "gpu.")):
            return False
    return True
