"""What the bound checker answers: a check for each op, with its verdict and its evidence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import islpy as isl

from polyregion.affine import Function, Location, Module, Node, Value
from polyregion.affine.tree import Call, Transfer, accesses_of
from polyregion.affine.tree.sizes import ArrayOp

from ..displayed import Displayed
from ..isl_limit import without_callers_limit
from ..model.unchecked import Unchecked
from .outcomes import SAFE, Outcome, Verdict, Witness


class Check(Displayed):
    """The verdict on one op, with the fields of `check --format json`. `node` is the op in the tree.

    It is exact unless its verdict is `unknown`, or its witness `assumes` something.
    """

    __slots__ = ("assumed", "meets_precondition", "node", "outcome")

    def __init__(self, node: Node, outcome: Outcome) -> None:
        self.node = node
        self.outcome = outcome
        #: For a call, whether its arguments are proved to avoid every failure that is known in the callee.
        self.meets_precondition = False
        #: What `check_bounds` was told to assume. A display looks for races under the same.
        self.assumed: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """`"safe"`, `"out-of-bounds"`, `"conditional"` or `"unknown"`. All but the last are exact."""
        return self.outcome.verdict

    @property
    @without_callers_limit
    def safe_when(self) -> isl.Set | None:
        """If it can fail, parameter values for which it does not, given that sizes are >= 0."""
        return self.outcome.safe_when

    @property
    @without_callers_limit
    def safe_when_exact(self) -> bool:
        """False if `safe_when` lacks some safe values, as where no isl set can say `n * m <= len(a)`."""
        failing = self.outcome.failing
        return not (failing and self.outcome.can_fail) or failing.safe_when_exact

    @property
    @without_callers_limit
    def safe_if(self) -> str | None:
        """A condition on the arguments under which it runs and is safe. As an assumption, it proves that."""
        return self.outcome.failing.safe_if if self.outcome.failing else None

    @property
    @without_callers_limit
    def witness(self) -> Witness | None:
        """If it can fail, an execution that does. An `unknown` one has it if it is a `possible-overflow`."""
        return self.outcome.witness

    @property
    @without_callers_limit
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
        # Which of several memrefs is at fault depends on the witness.
        if isinstance(self.node, Call | Transfer | ArrayOp) and self.outcome.detail:
            return self.outcome.detail.memref
        if accesses := accesses_of(self.node):
            return accesses[0].memref
        return None if isinstance(self.node, Call) else self.node.operands[0]

    def to_json(self) -> dict[str, Any]:
        """The check as in `check --format json`."""
        _, line, column = self.location
        entry = {"line": line, "column": column, "op": self.op, "memref": self.memref}
        return entry | (_OF_A_SAFE_CHECK if self.outcome is SAFE else self._evidence())

    @without_callers_limit
    def _evidence(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.value,
            "safe_when": None if self.safe_when is None else str(self.safe_when),
            "safe_when_exact": self.safe_when_exact,
            "safe_if": self.safe_if,
            "witness": self.witness and self.witness.to_json(),
            "reason": self.reason,
        }

    def __repr__(self) -> str:
        return f"<{self.op} at {self.location}: {self.verdict}>"


#: Most checks are safe, and have these fields in common.
_OF_A_SAFE_CHECK = Check(Node(""), SAFE)._evidence()


class Checks(list[Check], Displayed):
    """Checks in source order: a list that a notebook shows as annotated source."""

    #: What got no check though it may go wrong, in source order. That in callees counts too.
    unchecked: Sequence[Unchecked] = ()
    #: What was checked and what was assumed, so that a display can add the lint's other findings.
    _target: Module | Function | None = None
    _assumed: tuple[str, ...] = ()
