"""A finding before it has words."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from polyregion.affine.tree import Node

from ..bounds.checks import Check
from .remarks import Explanation
from .report import EarlierIdentities


class Problem(NamedTuple):
    rule: str
    op: Node
    explain: Callable[[], Explanation]
    #: By these two it is known in the next dump: the checks that fail, and what else passes leave alone.
    checks: Sequence[Check] = ()
    signature: Hashable = None
    #: What a baseline knows it by, if that is not the op's text.
    identity: str | None = None
    earlier_identities: EarlierIdentities | None = None
    is_gpu_race: bool = False
    #: A comment on one of these hides it too.
    related: Sequence[Node] = ()


def as_one(first: Problem, *others: Problem) -> Problem:
    """Problems of one cause. The others become notes on the first."""

    def explain() -> Explanation:
        own = first.explain()
        return own._replace(notes=[*own.notes, *(other.explain().remark for other in others)])

    return first._replace(explain=explain)
