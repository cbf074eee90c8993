"""The affine ops that compute an index."""

from __future__ import annotations

from collections.abc import Sequence

from ...algebra.maps import AffineMap
from ...tree import Apply, Index, Linearize, Node, Value, ValueMap
from ...tree.affine_operands import has_dimension_as_symbol
from ...tree.types import INDEX, OWN_DIALECT
from ..opaque import has_index_constants
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import RENAMED, custom, generic, mixed, returning, segments
from ..validity import may_be_index

_APPLIES = ("affine.apply", "affine.min", "affine.max")
RENAMED.update({f"{OWN_DIALECT}.{name}": name for name in _APPLIES})


def applied(map: object, operands: tuple[Value, ...]) -> ValueMap:
    """A generic op's map attribute with its operands."""
    if isinstance(map, str):  # As printed when a constant is too large for MLIR.
        map = AffineMap.parse(map)
    assert isinstance(map, AffineMap) and len(map.variables) == len(operands)
    return ValueMap(map, operands)


def _new_apply(name: str, expressions: ValueMap) -> Apply:
    count = len(expressions.map.results)
    if count == 0 or (count > 1 and name == "affine.apply"):
        raise ValueError(f"the map of {name} cannot have {count} results")
    return Apply(name, expressions)


@custom(*_APPLIES)
def _read_apply(p: Parser, name: str) -> Node:
    node = _new_apply(name, p.applied_map())
    p.optional_attributes(node)
    return returning(node, INDEX)


@generic(*_APPLIES, spelled="map")
def _generic_apply(p: Parser, op: Node) -> Node:
    assert len(op.results) == 1
    return _new_apply(op.name, applied(op.attributes["map"], op.operands))


@prints(*_APPLIES)
def _print_apply(p: Printer, op: Apply) -> str | None:
    if not all(map(may_be_index, (*op.operands, *op.results))):
        return None
    if not has_index_constants(op.map):
        return None
    if op.name == "affine.apply" and has_dimension_as_symbol(op.expressions):
        return None
    return f"{op.name} {p.applied(op.expressions)}{p.attributes(op)}"


def _new_linearize(name: str, indices: list[Value], basis: Sequence[Index], rank: int) -> Linearize:
    if rank == 0 or rank - len(basis) not in (0, 1):
        raise ValueError(f"a basis of {len(basis)} sizes does not fit {rank} indices")
    if any(isinstance(size, int) and size <= 0 for size in basis):
        raise ValueError(f"the basis of {name} must be positive")
    return Linearize(name, indices, basis)


@custom("affine.delinearize_index")
def _read_delinearize(p: Parser, name: str) -> Node:
    index = p.value()
    p.expect("into")
    basis = p.bracketed("(", p.index)
    p.colon()
    types = p.separated(p.type)
    return returning(_new_linearize(name, [index], basis, len(types)), *types)


@custom("affine.linearize_index")
def _read_linearize(p: Parser, name: str) -> Node:
    is_disjoint, indices = p.keyword("disjoint"), p.values("[")
    p.expect("by")
    node = _new_linearize(name, indices, p.bracketed("(", p.index), len(indices))
    node.is_disjoint = bool(is_disjoint)
    p.colon(node)
    return returning(node, p.type())


@generic("affine.delinearize_index", "affine.linearize_index", spelled="static_basis disjoint")
def _generic_linearize(p: Parser, op: Node) -> Node:
    splits = op.name == "affine.delinearize_index"
    indices, dynamic = ((op.operands[0],), op.operands[1:]) if splits else segments(op, 2)
    basis = mixed(op.attributes["static_basis"], dynamic) if "static_basis" in op.attributes else [*dynamic]
    assert splits or len(op.results) == 1
    node = _new_linearize(op.name, list(indices), basis, len(op.results if splits else indices))
    node.is_disjoint = op.attributes.get("disjoint", False) is not False
    return node


@prints(Linearize)
def _print_linearize(p: Printer, op: Linearize) -> str:
    indices, basis = p.values(op.indices), p.values(op.basis)
    if op.splits:
        operands = f"{indices} into ({basis})"
    elif op.is_disjoint:
        operands = f"disjoint [{indices}] by ({basis})"
    else:
        operands = f"[{indices}] by ({basis})"
    return f"{op.name} {operands}{p.attributes(op)} : {p.types(op.results)}"
