"""Access functions: what one execution of an op touches, as a subscript for each active lane."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...presburger.conditions import TRUE, Condition, NonNegative, all_of, less, select
from ...presburger.terms import Role, Term, Variable
from .buffers import Buffer


@dataclass(frozen=True, slots=True)
class AccessFunction:
    """The elements of `buffer` at `index`, for each value of `lanes` at which `active` holds."""

    buffer: Buffer
    index: tuple[Term, ...]
    lanes: tuple[Variable, ...] = ()
    active: Condition = TRUE
    #: Why it may be any other elements instead.
    unknown_elements: str | None = None

    def placed(self) -> tuple[AccessFunction, tuple[Term, ...]]:
        """Its place in the allocation. An element that covers several there gets a lane over those."""
        place = self.buffer.locate(self.index)
        if self.buffer.width == 1:
            return self, place
        part, inside = lane(Term(self.buffer.width))
        wider = replace(self, lanes=(*self.lanes, part), active=all_of((self.active, inside)))
        return wider, (place[0] + part.term,)


def lane(count: Term) -> tuple[Variable, Condition]:
    """A new variable, and the condition that it lies in `0..count - 1`."""
    variable = Variable(Role.LOCAL, 0, max(count.high - 1, 0))
    return variable, all_of((NonNegative([variable.term]), NonNegative([count - variable.term - 1])))


def whole(buffer: Buffer) -> AccessFunction:
    """Every element of a buffer."""
    if buffer.shape is None:
        return AccessFunction(buffer, (), unknown_elements=f"{buffer.allocation.label} has no rank")
    pairs = [lane(size) for size in buffer.shape]
    lanes = tuple(variable for variable, _ in pairs)
    index = tuple(variable.term for variable in lanes)
    return AccessFunction(buffer, index, lanes, all_of(inside for _, inside in pairs))


def from_the_end(index: Sequence[Term], shape: Sequence[Term], wrapping: Sequence[int]) -> list[Term]:
    """`index`, where a negative subscript in one of the `wrapping` dimensions counts from the end."""
    result = list(index)
    for k in wrapping:
        result[k] = select(less(index[k], 0), index[k] + shape[k], index[k])
    return result
