"""What the bound checker answers: a check for each op, with its verdict and its evidence."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import islpy as isl

from polyregion.affine import Location, Node, Value

from ..model.buffers import Allocation

if TYPE_CHECKING:
    from .witness import Failure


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


class Detail(NamedTuple):
    """What a message about a failure needs beyond the witness."""

    #: What is left: "shape", "allocation", "copy" for the shape of the other side, or "call".
    kind: str
    memref: Value | None
    allocation: Allocation | None
    #: The parameters that the failure depends on.
    relevant: tuple[str, ...]
    #: The first dimension that is left, and the least and greatest subscript there, where known.
    dimension: int | None = None
    extent: tuple[int | None, int | None] | None = None
    other_shape: list[int] | None = None
    #: For a call, the callee's parameters, and the access that fails with them, with its own witness.
    arguments: dict[str, int] | None = None
    inner: Check | None = None


class Outcome(NamedTuple):
    """A verdict with its evidence. Ops that touch the same elements at the same times share one."""

    verdict: Verdict
    reason: str | None = None
    safe_when: isl.Set | None = None
    witness: Witness | None = None
    detail: Detail | None = None
    #: The parameter values with which it fails or, if it is unknown, outside which it provably does not.
    failing: isl.Set | None = None
    failure: Failure | None = None

    @property
    def is_certain(self) -> bool:
        """Whether it has a witness, and fails with `failing` whatever is unknown."""
        return self.failure is not None and self.failure.unknown_guards is None


SAFE = Outcome(Verdict.SAFE)


class Check:
    """The verdict on one op, with the fields of `check --format json`. `node` is the op in the tree.

    It is exact unless its verdict is `unknown`, or its witness `assumes` something.
    """

    __slots__ = ("meets_precondition", "node", "outcome")

    def __init__(self, node: Node, outcome: Outcome) -> None:
        self.node = node
        self.outcome = outcome
        #: For a call, whether its arguments are proved to avoid every failure that is known in the callee.
        self.meets_precondition = False

    @property
    def verdict(self) -> Verdict:
        """`"safe"`, `"out-of-bounds"`, `"conditional"` or `"unknown"`. All but the last are exact."""
        return self.outcome.verdict

    @property
    def safe_when(self) -> isl.Set | None:
        """If it can fail, exactly the parameter values for which it does not, given that sizes are >= 0."""
        return self.outcome.safe_when

    @property
    def witness(self) -> Witness | None:
        """If it can fail, an execution that does."""
        return self.outcome.witness

    @property
    def reason(self) -> str | None:
        """Why the verdict is `unknown`."""
        return self.outcome.reason

    @property
    def location(self) -> Location:
        """Where the op's name stands."""
        return self.node.location

    @property
    def line(self) -> int:
        """The line of `location`."""
        return self.location.line

    @property
    def column(self) -> int:
        """The column of `location`."""
        return self.location.column

    @property
    def op(self) -> str:
        """The op's name, in today's spelling."""
        return self.node.name

    @property
    def memref(self) -> str | None:
        """The name of the memref that is accessed or viewed. A call has one only if it fails."""
        value = self.memref_value
        return value.name if value else None

    @property
    def memref_value(self) -> Value | None:
        """The value that `memref` names."""
        if self.outcome.detail:
            return self.outcome.detail.memref
        return None if self.op == "func.call" else self.node.operands[0]

    def to_json(self) -> dict[str, Any]:
        """The check as in `check --format json`."""
        _, line, column = self.location
        return {
            "line": line,
            "column": column,
            "op": self.op,
            "memref": self.memref,
            "verdict": self.verdict.value,
            "safe_when": None if self.safe_when is None else str(self.safe_when),
            "witness": self.witness and self.witness.to_json(),
            "reason": self.reason,
        }

    def __repr__(self) -> str:
        return f"<{self.op} at {self.location}: {self.verdict}>"

    def _repr_html_(self) -> str:
        from ..notebook.display import checks_html  # It is built on this module.

        return checks_html([self], has_context=False)
