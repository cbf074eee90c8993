"""Subscripts that are off by one: they need one element more than the array seems to have."""

from __future__ import annotations

from itertools import combinations, takewhile

from polyregion.affine.tree import Access, Value
from polyregion.affine.tree.flow import incoming

from ...model.model import Model
from ...model.scopes import Induction
from ...model.wording import phrase
from ...presburger.conditions import Choice, Condition, all_of, equal
from ...presburger.terms import Term
from .subscripts import counter_of, needed_length, varying
from .uses import Slip, Use, Uses, lines

#: An axis with more subscripts than this that are a constant apart is that of a stencil.
_MAX_NEIGHBOURS = 32


def past_the_end(uses: Uses, use: Use) -> Slip | None:
    """`part[j + 1]` for each j below `len(part)`. Data may choose the array, but the loop has no test."""
    counter = counter_of(use.at)
    if counter is None or counter.step != 1:
        return None
    last = _last(use, counter)
    sizes = use.size.atom.operands if isinstance(use.size.atom, Choice) else ()
    if last not in (use.size, *sizes) or not _runs_each_time(uses.model, use, counter):
        return None
    return Slip(_misses_at(use, last), f"`{use.text}` reaches the length of {use.array} as its loop ends")


def one_more(uses: Uses, use: Use) -> Slip | None:
    """`y[i + 1]` for each i below `len(x)`, where nothing else shows that y is meant to be longer."""
    counter = counter_of(use.at)
    if counter is None or counter.step != 1 or counter.uppers[0].constant + use.at.constant < 1:
        return None
    last, size = _last(use, counter), use.size
    if not (last.parts and size.parts and size.constant <= 0 and size.leaves.isdisjoint(last.leaves)):
        return None
    if _is_meant_longer(uses, size) or not _is_a_length(uses, use, counter):
        return None
    if _is_needed_elsewhere(uses, use, counter):
        return None
    length = phrase(last, use.op.notation)
    why = f"`{use.text}` reaches {length}, and nothing else shows that {use.array} is longer than that"
    return Slip(_misses_at(use, last), why)


def shorter_than_its_twin(uses: Uses, use: Use) -> Slip | None:
    """`ends[top]` beside `starts[top]` throughout, where the function has made `ends` one element shorter."""
    is_own = uses.model.buffer(use.array).allocation.is_fresh
    if not (is_own and any(leaf.is_unknown for leaf in use.at.leaves)):
        return None
    longer = use.size + 1
    for twin in dict.fromkeys(other.array for other in uses.along(longer) if other.at == use.at):
        is_alike = _subscripts(uses, twin, longer) == _subscripts(uses, use.array, use.size)
        if is_alike and longer not in uses.trimmed:
            why = f"{twin} has the same subscripts as {use.array} throughout, and is one element longer"
            return Slip(equal(use.at, use.size), why)
    return None


def _last(use: Use, counter: Induction) -> Term:
    """The subscript's greatest value in that loop."""
    return counter.uppers[0] + (use.at.constant - 1)


def _misses_at(use: Use, last: Term) -> Condition:
    return all_of((equal(use.at, last), equal(use.size, last)))


def _subscripts(uses: Uses, array: Value, size: Term) -> set[Term]:
    return {use.at for use in uses.along(size) if use.array is array}


def _runs_each_time(model: Model, use: Use, counter: Induction) -> bool:
    inside = takewhile(lambda scope: scope is not counter.outside, model.scopes[use.op].chain())
    return not any(scope.unknown_guard or scope.conditions for scope in inside)


def _is_a_length(uses: Uses, use: Use, counter: Induction) -> bool:
    """Whether the last value of a subscript looks like a number of elements, and not like a position."""
    last = _last(use, counter)
    is_size = last.atom in uses.model.sizes
    if use.at.constant > 0:
        is_named = use.text.isidentifier()  # As after `count = i + 1`.
        skips_the_first = use.at.constant == 1 and all(lower.constant >= 0 for lower in counter.lowers)
        return (is_size or skips_the_first) and not (is_named or _stores_a_count(uses.model, use))
    if _is_inclusive_on_purpose(uses, counter, last):
        return False
    if is_size or _ends_a_segment(uses.model, counter, last):
        return True
    walks = (other for other in uses.along(use.size) if counter_of(other.at))
    return counter.sign > 0 and any(needed_length(other.at) == last for other in walks)


def _stores_a_count(model: Model, use: Use) -> bool:
    """Whether it stores an integer that a loop carries, as `offsets[row + 1] = count` does."""
    stored = use.op.stored if isinstance(use.op, Access) else None
    leaves = model.terms[stored].leaves if stored and stored in model.terms else ()
    return any(model.value_of.get(leaf) in incoming(model.function) for leaf in leaves if leaf.is_unknown)


def _is_inclusive_on_purpose(uses: Uses, counter: Induction, last: Term) -> bool:
    """Whether the loop also walks an array that is made that long, or shifts or clamps for a shorter one."""
    if any(other.at == counter.term for other in uses.along(last + 1)):
        return True
    return any(counter in other.at.leaves and other.at != counter.term for other in uses.along(last))


def _ends_a_segment(model: Model, counter: Induction, last: Term) -> bool:
    """Whether it is `offsets[k + 1]`, in a loop that starts at `offsets[k]`."""
    start, end = model.load_of(varying(counter.lowers[0])), model.load_of(last)
    if start is None or end is None or start.memref is not end.memref:
        return False
    pairs = zip(model.subscripts.get(start, ()), model.subscripts.get(end, ()), strict=False)
    return [(second - first).value for first, second in pairs if first != second] == [1]


def _is_needed_elsewhere(uses: Uses, use: Use, counter: Induction) -> bool:
    """Whether another loop goes as far, or another line has the same shift. One seldom slips twice."""
    needed = needed_length(use.at)
    as_far = []
    for other in uses.along(use.size):
        if (needed_length(other.at) - needed).low >= 0:
            as_far.append(other)
            if counter not in other.at.leaves or (use.at.constant > 0 and len(lines(as_far)) > 1):
                return True
    return False


def _is_meant_longer(uses: Uses, size: Term) -> bool:
    """Offsets, edges and prefix sums are: their neighbours are used together, or an end is set apart."""
    if size not in uses.is_meant_longer:
        has_fixed = any(use.at.value is not None for use in uses.along(size))
        uses.is_meant_longer[size] = has_fixed or size in uses.trimmed or _has_neighbours(uses, size)
    return uses.is_meant_longer[size]


def _has_neighbours(uses: Uses, size: Term) -> bool:
    """Whether two elements that are a constant apart are used together."""
    groups: dict[Term, list[Use]] = {}
    for use in uses.along(size):
        groups.setdefault(varying(use.at), []).append(use)
    for index, group in groups.items():
        if len({use.at for use in group}) < 2:
            continue
        if len(group) > _MAX_NEIGHBOURS:
            return True
        counter = counter_of(index)
        loop = counter.op if counter and not counter.is_recovered else None
        pairs = ((first.op, second.op) for first, second in combinations(group, 2) if first.at != second.at)
        if any(uses.destinations.are_used_together(*pair, loop) for pair in pairs):
            return True
    return False
