"""Memory in the model: allocations, and the buffers that address them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from polyregion.affine.tree import Global, Node, Value

from ...presburger.conditions import Condition, Substitution
from ...presburger.terms import ZERO, Role, Term, Variable, combination, floordiv, mod, product
from ..scopes import Level, Requirement


@dataclass(eq=False, slots=True)
class Allocation:
    """Memory that does not overlap itself, under the first value that names all of it.

    It is a new one in each iteration of `levels`. If it `is_dense`, it is an allocation proper, with
    its elements in row-major order. Otherwise it is a memref that is trusted to hold its shape, unless
    `unverified_extent` says why it is not.
    """

    value: Value
    shape: tuple[Term, ...] | None
    levels: tuple[Level, ...]
    is_dense: bool
    unverified_extent: str | None = None
    declaration: Global | None = None
    #: Whether each execution of its op makes new memory, which nothing else refers to yet.
    is_fresh: bool = False
    #: Whether it is a tensor that the iterations of a parallel loop write to in place.
    is_shared: bool = False
    #: If a loop hands it round with others: the values that it carries them in, and what each starts as.
    rotation: Mapping[Value, Value] | None = None

    @property
    def name(self) -> str:
        return self.declaration.symbol if self.declaration else self.value.name

    @property
    def label(self) -> str:
        return f"@{self.name}" if self.declaration else str(self.value)

    @property
    def op(self) -> Node | None:
        """What makes or declares it. For an argument, that is the function."""
        return self.declaration or self.value.owner


class LayoutClaim(NamedTuple):
    """The strides and offset in a cast's type are right where `holds`. Elsewhere its view means nothing."""

    holds: Condition
    #: The offset and then the strides that the source has.
    actual: Sequence[Term]
    doubt: str


@dataclass(eq=False, slots=True)
class Buffer:
    """What a memref value is: a `shape`, None if it is unranked, laid on an allocation.

    `place` gives the allocation's subscripts in terms of `subscript(0), subscript(1), ...`, and is None
    where they are the same. If `is_flat` it gives one row-major address instead; there each element
    covers `width` of the allocation's, and a `reinterpret_cast` counts from `origin`.
    """

    allocation: Allocation
    shape: tuple[Term, ...] | None
    place: tuple[Term, ...] | None = None
    is_flat: bool = False
    width: int = 1
    origin: Term = ZERO
    #: Whether all of it is known to lie inside the allocation.
    is_contained: bool = True
    requirements: tuple[Requirement, ...] = ()
    #: Whether it is a view that cannot leave its base, by the way it is made.
    is_inside_its_base: bool = False
    #: Those of the casts that it was made through.
    claims: tuple[LayoutClaim, ...] = ()
    #: The bits of an element that takes a byte in `place`, but that a lowering may pack more tightly.
    packed_bits: int | None = None

    def locate(self, index: Sequence[Term]) -> tuple[Term, ...]:
        """The place of one element."""
        if self.place is None:
            return tuple(index)
        substitution = Substitution({subscript(k): term for k, term in enumerate(index)})
        return tuple(map(substitution.term, self.place))

    def address(self, index: Sequence[Term]) -> Term:
        """The row-major position of one element in the allocation."""
        place = self.locate(index)
        return place[0] if self.is_flat else linearize(place, self.allocation.shape or ())


@cache
def subscript(position: int) -> Variable:
    """The placeholder for one subscript of a buffer."""
    return Variable(Role.LOCAL)


def subscripts(rank: int) -> list[Term]:
    return [subscript(position).term for position in range(rank)]


def linearize(index: Sequence[Term], shape: Sequence[Term]) -> Term:
    """The row-major position of `index`. The outermost size takes no part."""
    return combination(0, ((product([*shape[k + 1 :], term]), 1) for k, term in enumerate(index)))


def delinearize(position: Term, shape: Sequence[Term]) -> list[Term]:
    """The index at a row-major position. Only its outermost subscript can lie outside `shape`."""
    index: list[Term] = []
    for size in reversed(shape[1:]):
        # Nothing lies inside a size of 0, so any index will do for it.
        divisor = Term(1) if size.high <= 0 else size
        index.append(mod(position, divisor))
        position = floordiv(position, divisor)
    return [position, *reversed(index)] if shape else []
