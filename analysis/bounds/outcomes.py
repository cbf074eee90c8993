"""A verdict, and the evidence for it. The verdict is computed at once, and the evidence when it is read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import islpy as isl

from polyregion.affine import Node, Value
from polyregion.affine.tree.sizes import Agreement

from ..presburger import sets
from .failing import Failing, RecordedFailing

if TYPE_CHECKING:
    from .checks import Check


#: Why a check is unknown, or what finds that out when it is asked for.
Reason: TypeAlias = str | Callable[[], str]


class Verdict(StrEnum):
    """`SAFE` is a proof. `OUT_OF_BOUNDS` and `CONDITIONAL` come with a witness, `UNKNOWN` with a reason."""

    SAFE = "safe"
    UNKNOWN = "unknown"
    CONDITIONAL = "conditional"
    OUT_OF_BOUNDS = "out-of-bounds"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Witness:
    """An execution that fails, exactly, provided that all that `assumes` lists is so.

    It has the failing `parameters` nearest to 0, and the first failing `iteration` with those. `index` is
    the first element outside `shape`, which is the allocation's where a view's own shape is kept to.
    """

    parameters: dict[str, int]
    iteration: dict[str, int]
    index: list[int]
    shape: list[int]
    assumes: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> Any:
        return self.to_json()[name]

    def to_json(self) -> dict[str, Any]:
        """The witness as in `check --format json`, where `assumes` is left out if it is empty."""
        return {name: value for name, value in vars(self).items() if value or name != "assumes"}


class Limit(StrEnum):
    """What an op must keep to."""

    SHAPE = "shape"  # The shape of the memref that it names.
    ALLOCATION = "allocation"  # The allocation behind that memref.
    COPY = "copy"  # The shape of the other side.
    SIZE = "size"  # Another size that it must agree with.
    LAYOUT = "layout"  # The strides and offset that a cast claims.
    CALL = "call"  # The callee's precondition.


class AllocationSite(NamedTuple):
    """The first value that names all of an allocation, what to call it, and the op that makes it."""

    value: Value
    label: str
    op: Node | None


class Detail(NamedTuple):
    """What a message about a failure needs beyond the witness."""

    kind: Limit
    memref: Value | None
    allocation: AllocationSite | None
    #: The parameters that the failure depends on.
    relevant: tuple[str, ...]
    #: What the source calls each variable of the witness's iteration, those of recovered loops included.
    iteration_labels: tuple[str, ...]
    #: The first dimension that is left, and the least and greatest subscript there, where known.
    dimension: int | None = None
    extent: tuple[int | None, int | None] | None = None
    #: For a copy, the shape of the other side. For a cast, the offset and strides that its source has.
    #: For an `agreement`, its two sizes.
    other_shape: list[int] | None = None
    #: For a call, the callee's parameters, and the access that fails with them, with its own witness.
    arguments: dict[str, int] | None = None
    inner: Check | None = None
    agreement: Agreement | None = None
    #: Why a subscript looks like a slip, if that is what makes this a possible overflow.
    slip: str | None = None


class Example(NamedTuple):
    witness: Witness
    detail: Detail


class Explained(Protocol):
    @property
    def example(self) -> Example | None: ...

    @property
    def shown(self) -> Example | None:
        """The example for people, which may tell more than the witness does."""
        return self.example

    @property
    def witness(self) -> Witness | None:
        return self.example.witness if self.example else None


class Evidence(Explained, Protocol):
    """Why an op can fail. `example` is None only if isl runs out of budget on it."""

    @property
    def is_certain(self) -> bool:
        """Whether it fails whatever is unknown."""


class Recorded(NamedTuple):
    """Evidence that has been worked out, and needs no model any more."""

    is_certain: bool
    example: Example | None
    shown: Example | None

    @property
    def witness(self) -> Witness | None:
        return self.example.witness if self.example else None


class Outcome(NamedTuple):
    """Ops that touch the same elements at the same times share one."""

    verdict: Verdict
    why: Reason | None = None
    #: The parameter values with which it fails or, if it is unknown, outside which it provably does not.
    failing: Failing | RecordedFailing | None = None
    evidence: Evidence | None = None
    #: If it is unknown, how some data may make it fail.
    overflow: Explained | None = None

    @property
    def reason(self) -> str | None:
        return self.why() if callable(self.why) else self.why

    @property
    def can_fail(self) -> bool:
        """Whether it is out of bounds or conditional."""
        return self.evidence is not None

    @property
    def is_certain(self) -> bool:
        """Whether it fails with `failing` whatever is unknown."""
        return self.evidence is not None and self.evidence.is_certain

    @property
    def safe_when(self) -> isl.Set | None:
        return self.failing.safe_when if self.failing and self.can_fail else None

    @property
    def unproved(self) -> isl.Set:
        """The parameter values outside which the op is proved safe."""
        if isinstance(self.failing, Failing):
            return (self.failing.unproved or self.failing).most
        return sets.EMPTY if self.verdict is Verdict.SAFE else sets.UNIVERSE

    @property
    def example(self) -> Example | None:
        source = self.evidence or self.overflow
        return source.example if source else None

    @property
    def witness(self) -> Witness | None:
        source = self.evidence or self.overflow
        return source.witness if source else None

    @property
    def shown(self) -> Example | None:
        """The example for messages and pictures: it blames the right subscript, and avoids empty arrays."""
        source = self.evidence or self.overflow
        return source.shown if source else None

    @property
    def shown_detail(self) -> Detail | None:
        return self.shown.detail if self.shown else None

    @property
    def detail(self) -> Detail | None:
        return self.example.detail if self.example else None

    def __reduce__(self) -> tuple[Any, ...]:
        evidence = Recorded(self.is_certain, self.example, self.shown) if self.can_fail else None
        overflow = Recorded(False, self.example, self.shown) if self.overflow else None
        return Outcome, (self.verdict, self.reason, self.failing, evidence, overflow)


SAFE = Outcome(Verdict.SAFE)


def unknown(reason: str) -> Outcome:
    return Outcome(Verdict.UNKNOWN, reason)
