"""One way in which an op touches memory."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from polyregion.affine.tree import Node, Value
from polyregion.affine.tree.memory import op_of

from ..memory.accesses import AccessFunction
from ..memory.aliases import Storage
from ..memory.buffers import Allocation, Buffer
from ..scopes import Scope


@dataclass(eq=False)
class Effect:
    """`node` may touch `storages`. `touched` says which elements, or is None if it may be any."""

    node: Node
    scope: Scope
    reads: bool
    writes: bool
    storages: Sequence[Storage]
    touched: AccessFunction | None = None
    #: Whether it is sure to touch just those elements. Other effects may or may not happen.
    is_must_access: bool = False
    #: Whether it stands for many accesses in a callee, whose order among themselves is not kept.
    is_summary: bool = False
    is_atomic: bool = False
    #: What a write that is not atomic puts in each element, if that is known.
    stored: Value | None = None
    #: Where the allocation's own layout puts different subscripts at one address, what gives that address.
    overlapping_layout: Buffer | None = None
    #: The memrefs that a loop swaps with its own, and that are other memory in each iteration of that loop.
    apart_from: Collection[Value] = ()
    #: Whether it stands for all that an op with unknown effects may reach by itself.
    is_unknown: bool = False
    #: If so, the first memref that the op is given.
    named_after: Allocation | None = None

    @property
    def op(self) -> Node:
        return op_of(self.node)

    @cached_property
    def allocation(self) -> Allocation | None:
        return self.touched.buffer.allocation if self.touched else None

    @property
    def has_known_subscripts(self) -> bool:
        """Whether its subscripts in the allocation are known."""
        touched = self.touched
        if touched is None:
            return False
        return not (touched.unknown_elements or touched.buffer.allocation.unverified_extent)

    @property
    def has_exact_subscripts(self) -> bool:
        """Whether they also tell which elements it may share with another."""
        return self.overlapping_layout is None and self.has_known_subscripts
