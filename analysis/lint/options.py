"""What the lint is asked to do."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..bounds.checks import Check
from .rules import RULES, Severity

MAX_PICTURES = 25


@dataclass(frozen=True)
class Options:
    """What to look for in a file, and how much of it will be printed."""

    rules: frozenset[str] = frozenset(RULES)
    assume: tuple[str, ...] = ()
    may_alias: bool = False
    all_functions: bool = False
    #: Whether to list every check, and not just to count them.
    listing: bool = False
    #: Whether to list the failures behind each condition.
    verbose: bool = False
    #: The findings of other severities have a place and an identity, but no words.
    explained: frozenset[Severity] = frozenset(Severity)
    #: Whether a function's condition needs its identity, as for a baseline or a fingerprint.
    identifies: bool = True
    #: Told of each further contract, it answers whether so many have been met that none will be printed.
    is_folded: Callable[[], bool] | None = None
    #: Makes the picture of an overflow. Only the first `MAX_PICTURES` of a file get one.
    draw: Callable[[Check], bytes | None] | None = None
