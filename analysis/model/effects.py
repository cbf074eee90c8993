"""Everything in a function that reads or writes memory, in the order in which one iteration does it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import islpy as isl

from polyregion.affine import StridedLayout
from polyregion.affine.tree import Access, Call, Node, Realloc, Reshape, Transfer, Value
from polyregion.affine.tree.types import MemRefType

from ..presburger import from_sympy, sets
from ..presburger.terms import Atom, Term
from .accesses import Footprint, footprint, whole
from .aliases import OUTSIDE, Aliases, Storage, is_self_contained
from .buffers import Allocation, Buffer
from .model import RULES, Model
from .scopes import Scope


@dataclass(eq=False)
class Effect:
    """`node` may touch `storages`. `touched` says which elements, or is None if it may be any.

    An effect that `is_certain` is a modelled access. The others may or may not happen.
    """

    node: Node
    scope: Scope
    order: tuple[int, int]
    reads: bool
    writes: bool
    storages: Sequence[Storage]
    touched: Footprint | None = None
    is_certain: bool = False
    #: Whether the allocation's own layout puts different subscripts at one address.
    is_folded: bool = False

    @property
    def allocation(self) -> Allocation | None:
        return self.touched.buffer.allocation if self.touched else None

    @property
    def is_located(self) -> bool:
        """Whether its subscripts in the allocation tell which elements it may share with another."""
        touched = self.touched
        return touched is not None and not (
            touched.doubt or touched.buffer.allocation.doubt or self.is_folded
        )


def effects(model: Model, may_alias: bool = False) -> list[Effect]:
    aliases = Aliases(model, may_alias)
    positions = {op: position for position, op in enumerate(model.scopes)}
    found = [effect for op in positions for effect in _effects_of(model, op, aliases, positions)]
    folded = {each for each in {effect.allocation for effect in found} if each and _is_folded(model, each)}
    for effect in found:
        effect.is_folded = effect.allocation in folded
    return found


def _is_folded(model: Model, allocation: Allocation) -> bool:
    """A layout with dynamic parts is trusted not to overlap itself; a static one can be asked."""
    layout = getattr(allocation.value.type, "layout", None)
    layout = layout.to_map() if isinstance(layout, StridedLayout) else layout
    if (
        layout is None
        or layout.num_symbols
        or allocation.shape is None
        or any(size.parts for size in allocation.shape)
    ):
        return False
    try:
        with sets.budget():
            every = whole(Buffer(allocation, allocation.shape))
            address = from_sympy.compiled(layout)(every.index)
            placed = relation(model, Scope(), every, [*every.index, *address]).known.range()
            layout_map = isl.Map.from_range(placed).move_dims(
                isl.dim_type.in_, 0, isl.dim_type.out, 0, layout.num_dims
            )
            return not layout_map.is_injective()
    except (sets.TooHard, ArithmeticError):
        return True


def _effects_of(model: Model, op: Node, aliases: Aliases, positions: dict[Node, int]) -> Iterator[Effect]:
    scope, position = model.scopes[op], positions[op]

    def on_all_of(value: Value, writes: bool) -> Effect:
        touched = whole(model.buffer(value)) if isinstance(value.type, MemRefType) else None
        return Effect(op, scope, (position, 0), True, writes, aliases.storages(value), touched)

    if isinstance(op, Access | Transfer):
        for k, access in enumerate(op.accesses if isinstance(op, Transfer) else [op]):
            touched, storages = footprint(model, access), aliases.storages(access.memref)
            yield Effect(
                access, scope, (position, k), access.is_read, access.is_write, storages, touched, True
            )
    elif isinstance(op, Reshape):
        yield on_all_of(op.shape, False)
    elif isinstance(op, Realloc):
        yield on_all_of(op.previous, True)
    elif isinstance(op, Call) or (type(op) is Node and op.name not in RULES and not _is_inert(op)):
        yield from (on_all_of(value, True) for value in dict.fromkeys(op.operands) if aliases.storages(value))
        is_call = "call" in op.name or op.name == "gpu.launch_func"
        if is_call and not (isinstance(op, Call) and op.callee and is_self_contained(op.callee)):
            escaped = (
                storage
                for storage, leaks in aliases.escapes.items()
                if any(positions[leak] < position or _may_follow(scope, model.scopes[leak]) for leak in leaks)
            )
            reached = [
                storage for storage in dict.fromkeys((*aliases.globals, *escaped)) if storage != OUTSIDE
            ]
            if reached:
                yield Effect(op, scope, (position, 0), True, True, reached)


def _is_inert(op: Node) -> bool:
    return op.name.endswith((".yield", ".return")) or op.name == "memref.extract_aligned_pointer_as_index"


def _may_follow(first: Scope, second: Scope) -> bool:
    return bool(first.levels and second.levels and first.levels[0] is second.levels[0])


@dataclass
class Relation:
    """A map from an effect's iterations, and then its `unknowns`, to some coordinates.

    `known` also holds all that is known about parameters and unknowns, which `bare` leaves out.
    """

    bare: isl.Map
    known: isl.Map
    unknowns: list[Atom]


def relation(model: Model, scope: Scope, touched: Footprint | None, cell: Sequence[Term]) -> Relation:
    """From each execution in `scope` to the `cell`s of its active lanes."""
    converter = model.converter
    points, granted, leaves = converter.domain(scope)
    names = [f"cell'{k}" for k in range(len(cell))]
    if touched:
        points, leaves = (
            sets.both(points, converter.condition(touched.active)),
            leaves | touched.active.leaves,
        )
    for name, term in zip(names, cell, strict=True):
        points, leaves = points & converter.equation(name, term), leaves | term.leaves
    unknowns = sorted((leaf for leaf in leaves if leaf.is_unknown), key=lambda leaf: leaf.serial)
    inputs = [level.name for level in scope.inductions] + [leaf.name for leaf in unknowns]
    known = sets.both(points, granted, converter.facts(leaves), converter.assumed())

    def as_map(subset: isl.Set) -> isl.Map:
        parameters = [name for name in model.variables if sets.involves(subset, name)]
        spread = isl.Map.from_range(sets.as_points(subset, inputs + names, parameters))
        return spread.move_dims(isl.dim_type.in_, 0, isl.dim_type.out, 0, len(inputs))

    full = as_map(known)
    return Relation(as_map(points) if unknowns else full, full, unknowns)
