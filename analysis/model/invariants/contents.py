"""The arrays of integers that a function makes and fills. An invariant of one holds of each element."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from polyregion.affine.tree import Access, Alloc, Exit, LoopOp, Node, Realloc, Value
from polyregion.affine.tree.types import BOOL, ScalarType

from ...presburger.conditions import Condition, all_of, at_least
from ...presburger.terms import Atom, Role, Term, Unknown, Variable, mod
from ..builder import is_unsigned, width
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
    for made, found in loads.items():
        if array := _own_array(model, made, found, writers.get(made.results[0], [])):
            yield array


def _loaded(model: Model, op: Access) -> Atom | None:
    if op.is_write or op in model.wide_accesses or not op.results or op.results[0] not in model.terms:
        return None
    atom = model.terms[op.results[0]].atom
    return atom if isinstance(atom, Unknown) else None


def _is_new(op: Node | None) -> bool:
    return isinstance(op, Alloc) and not isinstance(op, Realloc)


def _has_elements_of(access: Access, array: Value) -> bool:
    element = array.memref_type.element
    is_number = getattr(element, "is_integer", False) and element != BOOL
    return is_number and access.memref.memref_type.element == element


def _writers(model: Model) -> dict[object, list[Node]]:
    """For each storage, the ops that may write it or let it out of sight."""
    aliases, found = aliases_of(model.function, False), dict[object, list[Node]]()
    for op in model.function.walk():
        is_over = isinstance(op, Exit) and op.target in (None, model.function)
        for operand in () if is_over else may_write(op):
            for storage in aliases.storages(operand):
                found.setdefault(storage, []).append(op)
    return found


def _own_array(model: Model, made: Alloc, loads: dict[Access, Atom], writers: list[Node]) -> OwnArray | None:
    array = made.results[0]
    stores = [op for op in writers if isinstance(op, Access) and _is_plain_store(model, op, array)]
    types = {load.results[0].type for load in loads}
    if len(stores) < len(writers) or len(types) > 1 or made not in model.scopes:
        return None
    element, loaded = Variable(Role.LOCAL), next(iter(loads)).results[0]
    bringing = [store for store in stores if not (made.fill and _rearranges(model, store))]
    edges = [Edge(store, {element: _read_back(_stored(model.terms, store), loaded)}) for store in bringing]
    edges = with_wrapping(model, edges, {element: {load.results[0] for load in loads}})
    if made.fill:
        first, may_be_first = _first_element(model, made)
        edges.append(Edge(made, {element: _read_back(first, loaded)}, may_be_first))
        return OwnArray(made, made, element, edges, loads)
    filling = (nest for store in stores if (nest := _filling_nest(model, made, store)))
    return next((OwnArray(made, nest, element, edges, loads) for nest in filling), None)


def unchanged_element(model: Model, view: Value) -> tuple[Term, Condition] | None:
    """As `_first_element`, for a view of an array of `int64` that starts filled and that nothing writes."""
    array = model.buffer(view).allocation.value
    made = array.owner
    if not (isinstance(made, Alloc) and _is_new(made) and made.fill and made in model.scopes):
        return None
    is_wide = view.memref_type.element == array.memref_type.element == ScalarType("i64")
    return _first_element(model, made) if is_wide and array not in _writers(model) else None


def _first_element(model: Model, made: Alloc) -> tuple[Term, Condition]:
    """What any element starts as, and what is known of that."""
    has_elements = all_of(at_least(size, 1) for size in model.buffer(made.results[0]).shape or ())
    low, high = (Term(end) if isinstance(end, int) else model.terms.get(end) for end in made.fill)
    if low and low == high:
        return low, has_elements
    first = Variable(Role.LOCAL).term
    known = [has_elements]
    if low:
        known.append(at_least(first, low))
    if high:
        known.append(at_least(high, first))
    return first, all_of(known)


def _rearranges(model: Model, store: Access) -> bool:
    """Whether it stores the array's own elements all at once, as a shuffle or `a[1:] = a[:-1]` does."""
    source = store.stored.owner if store.stored else None
    if not (isinstance(source, Access) and source in model.wide_accesses and not source.unmodelled):
        return False
    return model.buffer(source.memref).allocation is model.buffer(store.memref).allocation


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
    exits = (op for op in nest.walk() if isinstance(op, Exit))
    if any(op.target in (*loops, *nest.ancestors()) for op in exits):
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
