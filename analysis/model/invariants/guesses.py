"""Terms that may be at least 0 at the top of a loop's body, at its exit, or for each element of an array."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations

from polyregion.affine.tree import Access

from ...presburger.conditions import Choice, Condition, IsZero, NonNegative, Substitution
from ...presburger.terms import Atom, NonAffine, Term
from ..model import Model
from ..scopes import is_fixed_by
from .contents import OwnArray
from .cursors import CursorLoop

#: Of more variables, no pairs and triples are guessed about.
_MAX_RELATED = 6
_MAX_GUESSES = 300
_MAX_DEPTH = 2


def at_head(model: Model, loop: CursorLoop) -> list[Term]:
    if not loop.head.variables:
        return []
    own = [*loop.head.variables.values(), *([loop.induction] if loop.induction else [])]
    start = Substitution(loop.head.edges[0].values)
    sides = [side + shift for side in _limits(model, loop, own) for shift in (0, 1)]
    for moved in _combinations([atom.term for atom in own]):
        sides += [moved - start.term(moved), start.term(moved) - moved]
    return _usable(model, loop, sides, own, list(loop.head.variables.values()))


def at_exit(model: Model, loop: CursorLoop, at_the_head: Sequence[Term]) -> list[Term]:
    own = list(loop.exit.variables.values())
    pairs = {
        atom: loop.exit.variables[k].term
        for k, atom in loop.head.variables.items()
        if k in loop.exit.variables
    }
    sides = list(map(Substitution(pairs).term, at_the_head))
    sizes = dict.fromkeys(size for buffer in model.buffers.values() for size in buffer.shape or ())
    ends = [Term(0), *sizes, *(loop.induction.uppers if loop.induction else ())]
    for atom in own:
        sides += [atom.term, atom.term + 1, *(end - atom.term - gap for end in ends for gap in (0, 1))]
    return _usable(model, loop, sides, own, own)


def of_elements(model: Model, array: OwnArray) -> list[Term]:
    """Against the sizes that its elements are subscripts for, if those stay as they are while it lives."""
    element, loaded = array.element.term, set(array.loads.values())
    sizes = dict.fromkeys(
        size
        for access, subscripts in model.subscripts.items()
        for index, size in zip(subscripts, model.buffer(access.memref).shape or (), strict=False)
        if not loaded.isdisjoint(index.leaves)
    )
    own = model.buffer(array.allocation.results[0]).shape or ()
    sizes |= dict.fromkeys(own[:1])  # Its elements may be links to each other.
    is_made_once = not model.scopes[array.allocation].levels
    sides = [element, element + 1]
    for size in sizes:
        is_fixed = all(leaf.name in model.variables or leaf.operands for leaf in size.leaves)
        if is_fixed or (is_made_once and size in own):
            sides += [element + size, *(size - element - gap for gap in (0, 1, 2))]
    return sides


def _limits(model: Model, loop: CursorLoop, own: Sequence[Atom]) -> Iterator[Term]:
    """What the loop's own tests and subscripts compare its variables with."""
    for atom in own:
        yield atom.term
    if len(own) <= _MAX_RELATED:
        yield from (first.term - second.term for first, second in permutations(own, 2))
    outside, seen = set(model.scopes[loop.op].chain()), set()
    for op in loop.op.walk():
        for scope in model.scopes[op].chain() if op in model.scopes else ():
            if scope in outside or scope in seen:
                break
            seen.add(scope)
            for side in _compared(scope.own_condition()):
                yield from (side, -side - 1)
        if isinstance(op, Access) and op in model.subscripts:
            for size in model.buffer(op.memref).shape or ():
                yield from (size - atom.term - 1 for atom in own)


def _compared(condition: Condition) -> Iterator[Term]:
    pending, seen = [condition], {condition}
    for current in pending:
        if isinstance(current, NonNegative | IsZero):
            yield current.terms[0]
        pending += [part for part in current.parts if part not in seen]
        seen.update(current.parts)


def _combinations(variables: Sequence[Term]) -> Iterator[Term]:
    """Sums that a loop may move only one way, or not at all: `filled - p - q` in a merge."""
    yield from variables
    if len(variables) <= _MAX_RELATED:
        for first, second in combinations(variables, 2):
            yield from (first - second, first + second)
            yield from (third - first - second for third in variables if third not in (first, second))


def _usable(
    model: Model, loop: CursorLoop, sides: Sequence[Term], own: Sequence[Atom], moved: Sequence[Atom]
) -> list[Term]:
    """Those that are about a moved variable, and otherwise only about what the loop leaves alone."""
    levels = model.scopes[loop.op].levels

    def is_usable(side: Term) -> bool:
        atoms = [atom for atom, _ in side.parts]
        others = [atom for atom in atoms if atom not in own]
        if not any(atom in moved for atom in atoms) or side.depth > _MAX_DEPTH:
            return False
        if any(
            isinstance(atom, Choice | NonAffine) or (atom.operands and atom.leaves & {*own})
            for atom in others
        ):
            return False
        return all(
            is_fixed_by(leaf, levels)
            for atom in others
            for leaf in (atom.leaves if atom.operands else [atom])
        )

    return list(islice(filter(is_usable, dict.fromkeys(sides)), _MAX_GUESSES))
