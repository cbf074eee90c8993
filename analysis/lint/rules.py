"""The lint's rules. Their names are stable."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import NamedTuple


class Severity(StrEnum):
    """From the least severe to the most."""

    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self)


SEVERITIES = tuple(severity.value for severity in Severity)


class UsageError(Exception):
    """Bad flags, paths or configuration. The command prints the message and exits with 2."""


class Rule(NamedTuple):
    name: str
    severity: Severity
    summary: str
    meaning: str
    remedy: str


_RULES = (
    Rule(
        "out-of-bounds",
        Severity.ERROR,
        "An access, view or call leaves its buffer whenever it runs.",
        "For all values of the parameters with which the op runs at all, some iteration touches "
        "an element outside the memref or outside its allocation. The finding shows the first such one. "
        "Under a condition that is not modelled, it is reported only if every instance would fail.",
        "Mend the loop bound, the subscript or the size, or add a guard. For MLIR, "
        "`polyregion run FILE --replay LINE` runs the failing execution.",
    ),
    Rule(
        "race",
        Severity.ERROR,
        "Two iterations of a parallel loop, or two GPU threads, touch one element, and one writes it.",
        "An affine.parallel, scf.parallel, scf.forall or prange carries an exact dependence. It comes with "
        "two iterations that collide, and with any condition that it needs on the arguments. Atomics do not "
        "race with each other. A variable that a prange carries and Numba does not reduce races too, "
        "and so does a linalg op whose iterator types call a loop parallel that is not. Threads race unless "
        "a barrier of a block that both belong to lies between their accesses.",
        "Make the loop sequential, use a reduction or an atomic, or give each iteration elements of its own. "
        "Within a block, add a barrier.",
    ),
    Rule(
        "divergent-barrier",
        Severity.ERROR,
        "Some threads of a block reach a barrier and others do not.",
        "A condition or a loop around the barrier depends on the thread. The finding names a thread that "
        "reaches it and one that goes on without it. A device may hang there, or let the others pass early.",
        "Move the barrier out of the condition, or give the loop the same number of rounds in all threads.",
    ),
    Rule(
        "conditional",
        Severity.WARNING,
        "A function stays in bounds only for some arguments.",
        "Some accesses, views or calls fail for some integer arguments or dynamic sizes, and not for others. "
        "The finding gives the exact condition, once for each function. A private function whose calls all "
        "meet the condition is not reported.",
        "If callers keep to the condition, state it with an assert, a `polyregion: assume` comment or "
        "--assume. --verbose shows the accesses behind it, each with failing arguments.",
    ),
    Rule(
        "suspect",
        Severity.WARNING,
        "An access stays in bounds only under a condition that looks like a bug.",
        "A caller cannot meet the condition by passing large enough arrays and integers in range. It forces "
        "two axes of one array to be equal, needs a size to be a multiple of something, caps a size that the "
        "caller chooses, or lets a buffer that the function sized itself overflow. Or the rest of the "
        "function speaks against a subscript: it needs one element more than a length, runs to the size of "
        "another axis, or stands on another axis than elsewhere. A function whose calls all meet its "
        "condition is not reported.",
        "Look for swapped axes, a missing remainder loop or a buffer of fixed size. If the condition is "
        "meant, assert it.",
    ),
    Rule(
        "possible-overflow",
        Severity.WARNING,
        "An access leaves its buffer for some data, with arguments of the sizes that seem meant.",
        "Only data stands between it and an overflow: a test of what the caller passes, or a value that is "
        "loaded or that a loop moves. Either larger arguments do not help, or the rest of the function "
        "speaks against the subscript, as under `suspect`. The finding shows the iteration, and what the "
        "data would have to be there.",
        "Look for a subscript or a bound that is off by one, and for swapped axes. Otherwise guard the "
        "subscript, or assert what keeps it in bounds.",
    ),
    Rule(
        "wraps-around",
        Severity.WARNING,
        "A NumPy subscript passes from negative to non-negative within a loop.",
        "A negative subscript counts from the end, so `a[i - 1]` at i = 0 is in bounds but reads the last "
        "element. That is more often a missing border than a periodic one.",
        "Start the loop later or clamp the subscript. For a periodic border, write `a[(i - 1) % len(a)]`.",
    ),
    Rule(
        "unused-ignore",
        Severity.WARNING,
        "A `polyregion: ignore` comment hides nothing.",
        "No finding of the rules that it names is on its line, or on the next one if it stands alone.",
        "Remove the comment, or move it to the finding.",
    ),
    Rule(
        "invalid-comment",
        Severity.WARNING,
        "A `polyregion:` comment is not understood.",
        "The comments are `polyregion: assume CONDITION`, `polyregion: ignore` and "
        "`polyregion: ignore[RULE, ...]` with the names of existing rules.",
        "Mend its spelling.",
    ),
    Rule(
        "unknown",
        Severity.NOTE,
        "An access, view or call could be neither proved safe nor shown to fail.",
        "The answer rests on loaded data, an op that is not modelled, or more "
        "work than the budget allows. The finding names the value or op. The summary counts these, and "
        "--verbose lists them.",
        "Guard the subscript, or state its range with an assert or a `polyregion: assume` comment.",
    ),
    Rule(
        "possible-race",
        Severity.NOTE,
        "A parallel loop carries a dependence that could not be ruled out.",
        "The subscripts rest on values that are not modelled, an op that may be a barrier lies between the "
        "accesses, or the loop may run serially. Calls and unknown ops that may touch memory give one "
        "finding for the whole loop.",
        "Check by other means that iterations touch different elements.",
    ),
    Rule(
        "possible-divergence",
        Severity.NOTE,
        "It is not proved that all threads of a block reach a barrier.",
        "A condition around the barrier rests on values that are not modelled, or the threads that miss it "
        "have returned, as those past the end of an array often do. Devices do not wait for such threads, "
        "but the languages do not promise that.",
        "Guard the work and not the barrier, so that all threads reach it.",
    ),
    Rule(
        "benign-race",
        Severity.NOTE,
        "Iterations of a parallel loop write the same value to one element.",
        "The writes race only with each other, and the value does not depend on the iteration, as when each "
        "may set a flag. Any order gives the same result where such stores are not torn.",
        "Nothing, as a rule. To be strict, store once outside the loop, or use a reduction or an atomic.",
    ),
)
#: The rules whose findings have one execution that leaves a buffer.
OVERFLOW_RULES = ("out-of-bounds", "suspect", "possible-overflow")
COMMENT_RULES = ("unused-ignore", "invalid-comment")
RULES = {rule.name: rule for rule in _RULES}
#: It is counted, listed and hidden like a rule. But it cannot be turned off, and only --strict fails on it.
UNCHECKED = Rule(
    "unchecked",
    Severity.NOTE,
    "Something that may go wrong was not looked at.",
    "An op may touch memory or index a tensor and is not modelled, a kernel is of a framework that is not "
    "read, or a parallel construct is not checked for races. The summary counts these, --verbose lists "
    "them, and with --strict they fail the run.",
    "Say what the op does under [tool.polyregion.ops], or check the program at a stage that has no such op.",
)
#: All that a report can hold, a comment can name, and `explain` can describe.
TOPICS = RULES | {UNCHECKED.name: UNCHECKED}
UNDECIDED_RULES = ("unknown", "possible-overflow")
RACE_RULES = ("race", "possible-race", "benign-race")
BARRIER_RULES = ("divergent-barrier", "possible-divergence")
#: A comment or a baseline that accepts one of the rules on the right also accepts that on the left there.
ACCEPTED_WITH = {
    "possible-race": ("race",),
    "benign-race": ("race", "possible-race"),
    "possible-divergence": ("divergent-barrier",),
    "suspect": ("conditional",),
    "possible-overflow": ("unknown",),
}


def rule_names(texts: Iterable[str], known: Collection[str] = RULES) -> frozenset[str]:
    """The rules in lists such as `race,conditional`."""
    names = frozenset(name for text in texts for name in text.replace(",", " ").split())
    if unknown := names.difference(known):
        raise UsageError(f"there is no rule '{min(unknown)}'; the rules are {', '.join(known)}")
    return names
