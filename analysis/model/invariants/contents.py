"""The arrays of integers that a function makes and fills. An invariant of one holds of each element."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from polyregion.affine.tree import Access, Alloc, Exit, LoopOp, Node, Realloc, Value

from ...presburger.conditions import all_of, at_least
from ...presburger.terms import Atom, Role, Term, Unknown, Variable, mod
from ..builder import integer_range, is_unsigned, width
from ..memory.aliases import aliases_of
from ..memory.elements import may_write
from ..model import Model
from ..scopes import Induction
from ..values.overflow import wrapped
from .cursors import Edge, with_wrapping


class OwnArray(NamedTuple):
    """Once `filled_by` has run, each element has the value that one of the `edges` gives to `element`."""

    allocation: Alloc
    filled_by: Node
    element: Variable
    edges: Sequence[Edge]
    #: The unknown that each load of one element gives.
    loads: dict[Access, Atom]


def own_arrays(model: Model) -> Iterator[OwnArray]:
    loads: dict[Alloc, dict[Access, Atom]] = {}
    for op in model.checked:
        if isinstance(op, Access) and (atom := _loaded(model, op)):
            allocation = model.buffer(op.memref).allocation.value
            if allocation and _is_new(allocation.owner) and _has_elements_of(op, allocation):
                assert isinstance(allocation.owner, Alloc)
                loads.setdefault(allocation.owner, {})[op] = atom
    writers = _writers(model) if loads else {}
    loaded = {load.results[0]: atom.term for found in loads.values() for load, atom in found.items()}
    terms = {**loaded, **model.terms} if loads else {}
    for made, found in loads.items():
        if array := _own_array(model, terms, made, found, writers.get(made.results[0], [])):
            yield array


def _loaded(model: Model, op: Access) -> Atom | None:
    """The model has no term for a value that is only stored again."""
    if op.is_write or op in model.wide_accesses or not op.results or not width(op.results[0]):
        return None
    if op.results[0] not in model.terms:
        return Variable(Role.LOCAL, *integer_range(op.results[0].type))
    atom = model.terms[op.results[0]].atom
    return atom if isinstance(atom, Unknown) else None


def _is_new(op: Node | None) -> bool:
    return isinstance(op, Alloc) and not isinstance(op, Realloc)


def _has_elements_of(access: Access, array: Value) -> bool:
    element = array.memref_type.element
    return getattr(element, "is_integer", False) and access.memref.memref_type.element == element


def _writers(model: Model) -> dict[object, list[Node]]:
    """For each storage, the ops that may write it or let it out of sight."""
    aliases, found = aliases_of(model.function, False), dict[object, list[Node]]()
    for op in model.function.walk():
        is_over = isinstance(op, Exit) and op.target in (None, model.function)
        for operand in () if is_over else may_write(op):
            for storage in aliases.storages(operand):
                found.setdefault(storage, []).append(op)
    return found


def _own_array(
    model: Model, terms: Mapping[Value, Term], made: Alloc, loads: dict[Access, Atom], writers: list[Node]
) -> OwnArray | None:
    array = made.results[0]
    stores = [op for op in writers if isinstance(op, Access) and _is_plain_store(model, op, array)]
    types = {load.results[0].type for load in loads}
    if len(stores) < len(writers) or len(types) > 1 or made not in model.scopes:
        return None
    element, loaded = Variable(Role.LOCAL), next(iter(loads)).results[0]
    edges = [Edge(store, {element: _read_back(_stored(terms, store), loaded)}) for store in stores]
    edges = with_wrapping(model, edges, {element: {load.results[0] for load in loads}})
    if made.fill is not None:
        has_elements = all_of(at_least(size, 1) for size in model.buffer(array).shape or ())
        edges.append(Edge(made, {element: _read_back(Term(made.fill), loaded)}, has_elements))
        return OwnArray(made, made, element, edges, loads)
    filling = (nest for store in stores if (nest := _filling_nest(model, made, store)))
    return next((OwnArray(made, nest, element, edges, loads) for nest in filling), None)


def _is_plain_store(model: Model, op: Access, array: Value) -> bool:
    return op in model.scopes and not op.atomic and op.stored is not None and _has_elements_of(op, array)


def _stored(terms: Mapping[Value, Term], store: Access) -> Term:
    if store.stored is None or store.stored not in terms or (width(store.stored) or 0) > 64:
        return Variable(Role.LOCAL).term
    return terms[store.stored]


def _read_back(stored: Term, loaded: Value) -> Term:
    """An element keeps the bits that fit."""
    bits = width(loaded) or 64
    if is_unsigned(loaded.type) or bits == 1:
        return mod(stored, 1 << bits)
    return stored if bits == 64 else wrapped(stored, bits)


def _filling_nest(model: Model, made: Alloc, store: Access) -> Node | None:
    """The outermost of the loops around a store, if they have it write every element."""
    if store.memref is not made.results[0] or store in model.wide_accesses or not store.is_certain:
        return None
    nest: Node = store
    loops: list[Node] = []
    while nest.parent is not made.parent:
        if not isinstance(nest.parent, LoopOp):
            return None
        loops.append(nest := nest.parent)
    if any(isinstance(op, Exit) for op in nest.walk()):
        return None
    levels: set[object] = {level for loop in loops for level in model.inner_levels.get(loop, ())}
    axes = [index.atom for index in model.subscripts[store]]
    if len(levels) != len(axes) or levels != set(axes):
        return None
    return nest if all(map(_runs_over, axes, model.buffer(store.memref).shape or ())) else None


def _runs_over(axis: Atom | None, size: Term) -> bool:
    if not isinstance(axis, Induction) or axis.step != 1 or axis.variable_step:
        return False
    return list(axis.lowers) == [Term(0)] and list(axis.uppers) == [size]
