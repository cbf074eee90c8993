"""Makes valid MLIR of ops that have been written anew or moved.

An affine op whose operands are no longer dimensions and symbols becomes its twin in `scf` or `memref`. An op
of those dialects takes only plain values, so its maps are computed before it. Ops are changed in place.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..algebra.expressions import dim, symbol
from ..algebra.maps import AffineMap
from ..tree import Access, If, Index, LoopOp, Node, Range, Value, ValueMap
from ..tree.affine_operands import has_valid_operands
from ..tree.emitter import Emitter
from ..tree.rewriting import replace_op

_TWINS = {
    "affine.for": "scf.for",
    "affine.parallel": "scf.parallel",
    "affine.if": "scf.if",
    "affine.load": "memref.load",
    "affine.store": "memref.store",
    "affine.vector_load": "vector.load",
    "affine.vector_store": "vector.store",
}
#: They take any index.
_UNRESTRICTED = ("apply", "min", "max", "yield", "linearize_index", "delinearize_index")


class NoTwin(Exception):
    """An affine op cannot stay as it is, and nothing can stand for it."""

    def __init__(self, op: Node) -> None:
        self.op = op


def legalize(roots: Sequence[Node]) -> None:
    """For these ops, which are in a function, and all that is in them. Raises NoTwin."""
    for op in [inner for root in roots for inner in (root, *root.walk())]:
        dialect, _, mnemonic = op.name.partition(".")
        if dialect == "python" or op.is_function:
            continue
        if dialect == "affine":
            if mnemonic in _UNRESTRICTED or _is_valid(op):
                continue
            _rename(op)
        emitter = Emitter(op)
        _compute_maps(emitter, op)
        if computed := emitter.take():
            replace_op(op, [*computed, op])


def _is_valid(op: Node) -> bool:
    if isinstance(op, If) and op.condition:
        return has_valid_operands(op.operands, op.condition.num_dims)
    if isinstance(op, LoopOp):
        maps = [bound for loop in op.dimensions for bound in (loop.lower, loop.upper)]
    elif isinstance(op, Access) and op.indices:
        maps = [op.indices]
    else:
        indices = tuple(value for value in op.operands if str(value.type) == "index")
        return has_valid_operands(indices, len(indices))
    return all(has_valid_operands(operands, map.num_dims) for map, operands in maps)


def _rename(op: Node) -> None:
    if op.name not in _TWINS or (isinstance(op, LoopOp) and op.reductions):
        raise NoTwin(op)
    op.name = _TWINS[op.name]
    for block in (block for region in op.regions for block in region.blocks):
        if block.ops and block.ops[-1].name == "affine.yield":
            if block.ops[-1].operands:
                block.ops[-1].name = "scf.yield"
            else:
                block.ops.pop()


def _compute_maps(emitter: Emitter, op: Node) -> None:
    if isinstance(op, LoopOp) and op.name in _TWINS.values():
        ranges = [_with_plain_bounds(emitter, loop.range) for loop in op.dimensions]
        LoopOp.__init__(op, op.name, ranges, op.inits)
    elif isinstance(op, If) and op.condition:
        op.operands, op.condition = (_test(emitter, op),), None
    elif type(op) is Access and op.indices and None in op.indices.map.plain_dims:
        subscripts = [emitter.value(_computed(emitter, each)) for each in _results(op.indices)]
        redirect(op, op.memref, ValueMap.of(*subscripts))


def _results(applied: ValueMap) -> list[ValueMap]:
    """A map for each result, with only the operands that it uses."""
    map, operands = applied
    found = []
    for result in map.results:
        used = [k for k, variable in enumerate(map.variables) if variable in result.free_symbols]
        num_dims = sum(k < map.num_dims for k in used)
        renamed = [*(dim(k) for k in range(num_dims)), *(symbol(k) for k in range(len(used) - num_dims))]
        result = result.xreplace({map.variables[k]: new for k, new in zip(used, renamed, strict=True)})
        single = AffineMap(num_dims, len(used) - num_dims, (result,))
        found.append(ValueMap(single, tuple(operands[k] for k in used)))
    return found


def _computed(emitter: Emitter, applied: ValueMap, name: str = "index") -> Index:
    """The one result of a map."""
    (result,) = applied.map.results
    if result.is_Integer:
        return int(result)
    if result.is_Symbol:
        return applied.operands[applied.map.variables.index(result)]
    return emitter.apply(applied, name=name)


def _with_plain_bounds(emitter: Emitter, range: Range) -> Range:
    lower = _bound(emitter, range.lower, "affine.max", f"{range.iv.name}_start")
    upper = _bound(emitter, range.upper, "affine.min", f"{range.iv.name}_end")
    return Range(range.iv, lower, upper, range.step)


def _bound(emitter: Emitter, bound: ValueMap, combiner: str, name: str) -> ValueMap:
    if len(bound.map.results) > 1:
        return ValueMap.of(emitter.apply(bound, combiner, name))
    return ValueMap.of(_computed(emitter, bound, name))


def _test(emitter: Emitter, op: If) -> Value:
    assert op.condition is not None
    sides = AffineMap(op.condition.num_dims, op.condition.num_symbols, op.condition._expressions())  # type: ignore[arg-type]
    zero, tests = emitter.constant(0), []
    for side, constraint in zip(
        _results(ValueMap(sides, op.operands)), op.condition.constraints, strict=True
    ):
        predicate = "eq" if constraint.is_equality else "sge"
        value = emitter.value(_computed(emitter, side))
        tests.append(emitter.compare(predicate, value, zero, name="guard"))
    holds, *others = tests
    for other in others:
        holds = emitter.binary("arith.andi", holds, other, "guard")
    return holds


def redirect(access: Access, memref: Value, indices: ValueMap) -> None:
    """Make a load or store touch another place."""
    stored, padding, lanes, mask = access.stored, access.padding, access.lanes, access.mask
    Access.__init__(access, access.name, memref, indices, access.is_write)
    access.stored, access.padding, access.lanes, access.mask = stored, padding, lanes, mask
