"""Contracts that a caller could meet, but that look like a slip beside the rest of the function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, permutations
from typing import NamedTuple

from polyregion.affine.tree import Access, Function, If, Node, Subview, Value
from polyregion.affine.tree.cache import per_function
from polyregion.affine.tree.contents import contents_of

from ..model.model import Model
from ..model.scopes import Induction
from ..presburger.conditions import Condition, NonNegative
from ..presburger.terms import Atom, Term


class _Position(NamedTuple):
    """`op` has the subscript `at` on an axis of this `size`."""

    op: Access | Subview
    at: Term
    size: Term


def needs_one_more(model: Model, op: Node, fails_if: Sequence[Condition]) -> bool:
    """Whether `y[i + 1]` asks for `len(x) < len(y)`, and nothing else shows that y is meant to be longer.

    Offsets, edges and prefix sums are: their neighbours are used together, or an end is set apart.
    """
    reaching = _exceeding(fails_if, by=0)
    for _, index, size in _positions(model, op) if reaching else ():
        counter = (index - index.constant).atom
        if not (isinstance(counter, Induction) and size.atom in model.sizes and len(counter.uppers) == 1):
            continue
        last = counter.uppers[0] - 1 + index.constant
        is_shifted = index.constant == 1 and list(counter.lowers) == [Term(0)]
        is_limit = last.atom in model.sizes or (is_shifted and _is_parameter(model, last.atom))
        if is_limit and (last.atom, size.atom) in reaching and not _is_meant_longer(model, size):
            return True
    return False


def crosses_axes(model: Model, op: Node, fails_if: Sequence[Condition]) -> bool:
    """Whether one axis is walked by the size of another, though the array is not taken for square.

    Code for square matrices uses one size throughout.
    """
    for other, size in _exceeding(fails_if, by=1):
        are_its_axes = other.term in _shape(model, op) and size.term in _shape(model, op)
        if are_its_axes and other in model.sizes and size in model.sizes and size in _loop_limits(model):
            return True
    return False


def is_transposed_alone(model: Model, op: Node) -> bool:
    """Whether `a[j, i]` stands among at least as many `a[i, j]`, and nothing shows that `a` is square.

    It does if i and j have one limit, or if they are no counters and the two orders are used side by side.
    """
    if not isinstance(op, Access) or len(model.subscripts.get(op, ())) < 2:
        return False
    others = [other for other in _accesses(model.function).get(op.memref, ()) if other in model.subscripts]
    if all(model.subscripts[other] == model.subscripts[op] for other in others):
        return False
    for axes in combinations(range(len(model.subscripts[op])), 2):
        first, second = pair = _variable_parts(model, op, axes)
        if first == second or not (first.parts and second.parts):
            continue
        pairs = {other: _variable_parts(model, other, axes) for other in others}
        mirrored = [
            other for other in others if pairs[other] == pair[::-1] and not _are_alternatives(op, other)
        ]
        alike = [other for other in others if pairs[other] == pair]
        if not mirrored or len(mirrored) < len(alike) or not _limits(first).isdisjoint(_limits(second)):
            continue
        are_counters = all(isinstance(index.atom, Induction) for index in pair)
        beside = (other for other in mirrored if model.scopes.get(other) is model.scopes[op])
        own = set(model.subscripts[op])
        if are_counters or all(set(model.subscripts[other]) != own for other in beside):
            return True
    return False


def _are_alternatives(first: Node, second: Node) -> bool:
    """Whether they are in the two arms of one `if`, as where a flag says how an array is laid out."""
    own, others = (_arms(op) for op in (first, second))
    return any(others.get(branch, arm) != arm for branch, arm in own.items())


def _arms(op: Node) -> dict[Node, bool]:
    """For each `if` around it, whether it is in the first arm."""
    nested = pairwise((op, *op.ancestors()))
    return {outer: inner in outer.regions[0].entry.ops for inner, outer in nested if isinstance(outer, If)}


@per_function
def _accesses(function: Function) -> dict[Value, list[Access]]:
    found: dict[Value, list[Access]] = {}
    for op in contents_of(function).ops:
        if isinstance(op, Access):
            found.setdefault(op.memref, []).append(op)
    return found


def _variable_parts(model: Model, access: Access, axes: Sequence[int]) -> list[Term]:
    indices = model.subscripts[access]
    return [indices[axis] - indices[axis].constant for axis in axes if axis < len(indices)]


def _limits(index: Term) -> set[Atom]:
    """Its leaves, and those of the loop bounds that they depend on."""
    reached = list(index.leaves)
    for leaf in reached:
        reached += leaf.outer_leaves.difference(reached) if isinstance(leaf, Induction) else ()
    return set(reached)


def _exceeding(comparisons: Sequence[Condition], by: int) -> list[tuple[Atom, Atom]]:
    """`(a, b)` for each comparison of the form `a >= b + by`."""
    pairs = []
    for each in comparisons:
        if isinstance(each, NonNegative) and each.terms[0].constant == -by:
            match each.terms[0].parts:
                case ((greater, 1), (smaller, -1)) | ((smaller, -1), (greater, 1)):
                    pairs.append((greater, smaller))
    return pairs


def _is_parameter(model: Model, atom: Atom | None) -> bool:
    return atom is not None and model.variables.get(atom.name) is atom


def _loop_limits(model: Model) -> set[Atom]:
    levels = (level for inner in model.inner_levels.values() for level in inner)
    return {leaf for level in levels if isinstance(level, Induction) for leaf in level.outer_leaves}


def _shape(model: Model, op: Node) -> Sequence[Term]:
    """That of the array in which it has subscripts."""
    has_subscripts = isinstance(op, Subview) or op in model.subscripts
    return (model.buffer(op.operands[0]).shape or ()) if has_subscripts else ()


def _positions(model: Model, op: Node) -> Iterator[_Position]:
    if isinstance(op, Access):
        indices = model.subscripts.get(op, ())
    elif isinstance(op, Subview):
        indices = [Term(k) if isinstance(k, int) else model.terms.get(k, Term(0)) for k in op.offsets]
    else:
        return
    for index, size in zip(indices, model.buffer(op.operands[0]).shape or (), strict=False):
        yield _Position(op, index, size)


def _is_meant_longer(model: Model, size: Term) -> bool:
    uses = [use for op in model.checked for use in _positions(model, op) if use.size == size]
    if any(use.at.value is not None for use in uses):
        return True
    for first, second in permutations(uses, 2):
        is_read = not (isinstance(first.op, Access) and first.op.is_write)
        are_neighbours = (second.at - first.at).value in (1, -1)
        if is_read and are_neighbours and model.scopes[first.op] in model.scopes[second.op].chain():
            return True
    return False
