"""What an op does, in the terms that analyses ask in. `declarations` holds the table itself.

Every default is the worst case, so an op that nobody has declared can only make an answer `unknown`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from .nodes import Node
from .table import OpKind, OpTable
from .values import Value


class Effects(Enum):
    """What the op itself does to memory. The ops in its regions have their own."""

    NONE = auto()  # It touches no element.
    ACCESSES = auto()  # Exactly what its `Access` nodes say.
    READS = auto()  # It may read all that its `touched` operands refer to.
    OPERANDS = auto()  # It may read and write all that its `touched` operands refer to.
    CALL = auto()  # Whatever its callee does.
    UNKNOWN = auto()  # As OPERANDS, and it may also touch globals, escaped memory and hidden state.


class Results(Enum):
    """Which memory its results, and the arguments of its regions, may refer to."""

    NUMBERS = auto()  # None: `memref.dim`.
    FORWARDED = auto()  # Each is one of the values that `flow.forwarded` gives for it: `scf.if`.
    DERIVED = auto()  # That of its operands: a view, or arithmetic on an address.
    ADDRESS = auto()  # That of its operands, though it is only an integer.
    FRESH = auto()  # A new allocation, or a global.
    UNKNOWN = auto()  # That of its operands, or any that has escaped.


class RegionFlow(Enum):
    """How its regions run."""

    __hash__ = object.__hash__  # It is a key for every loop, and `Enum`'s own hash is slow.

    NEVER = auto()  # Not where it stands: a function.
    RUNS_ONCE = auto()  # Its one region, exactly once.
    ONE_OF = auto()  # Exactly one of them, once.
    COUNTED = auto()  # Once for each value of its induction variables.
    NEST = auto()  # Once for each iteration of the loops that a `Nest` stands for.
    WHILE = auto()  # The first and the second in turn, until the first one's condition fails.
    UNTIL_EXIT = auto()  # Its one region again and again, until an `Exit` leaves it.
    UNKNOWN = auto()  # Any of them, any number of times.


class Control(Enum):
    """Where control goes after it."""

    NEXT = auto()  # To the next op, or to a successor in a way that is not known.
    ASSERT = auto()  # To the next op if its first operand is true. If not, the program stops.
    YIELD = auto()  # To the op around it, which gets its operands.
    CONDITION = auto()  # As YIELD, but its first operand says whether the loop goes on.
    BRANCH = auto()  # To one of its successors, which gets that successor's arguments.
    RETURN = auto()  # To the caller.
    EXIT = auto()  # Out of the regions around it, as `Exit` says.


class Barrier(Enum):
    """Whether the iterations of a parallel loop wait for each other at it."""

    NEVER = auto()
    ALWAYS = auto()  # On a GPU, the threads of one block do.
    GRID = auto()  # All threads of a launch do.
    WARP = auto()  # Those of one warp do, as far as its operand, if it has one, has a bit for them.
    WITHIN_WARP = auto()  # Those of one warp may: a shuffle or a vote.
    FENCE = auto()  # None waits, but together with atomics it can make a lock.
    MAYBE = auto()


class Reach(Enum):
    """Through which operands it may come at elements. If it gets no verdict, these make it unchecked."""

    NOTHING = auto()  # It is known to stay inside what it is given.
    MEMREFS = auto()
    ARRAYS = auto()  # Memrefs and tensors.
    HANDLES = auto()  # Those, and whatever else is no number and so may be a pointer.
    ANYWHERE = auto()  # It needs none: `llvm.inline_asm`.


class Threads(Enum):
    """Whether it has its regions run by other threads, in a way that is not checked for races."""

    NONE = auto()
    TEAM = auto()  # Each thread of a team runs them: `omp.parallel`.
    WORKSHARING = auto()  # The threads share out the iterations of the loop in it: `omp.wsloop`.
    GRID = auto()  # The blocks or threads of a GPU, which are checked after all.
    OTHER = auto()  # `async.execute`.


class Combiner(NamedTuple):
    """An associative and commutative `operator`, named as atomics name it.

    With a `position`, the op applies it only to the operand there: `a - b` adds to `a`.
    """

    operator: str
    position: int | None = None


def _all_operands(op: Node) -> Sequence[Value]:
    return op.operands


def _nothing_forwarded(op: Node) -> Iterable[tuple[Value, Value]]:
    return ()


@dataclass(frozen=True)
class Semantics:
    effects: Effects = Effects.UNKNOWN
    #: The operands that `effects` is about.
    touched: Callable[[Node], Sequence[Value]] = _all_operands
    #: Whether it may keep an operand, so that a later op can reach that memory without being given it.
    captures: bool = True
    #: Whether it ends the life of the memrefs that it is given.
    frees: bool = False
    #: Whether it prints or reads a clock. That is no dependence, but it shows when the op runs.
    does_io: bool = False
    results: Results = Results.UNKNOWN
    regions: RegionFlow = RegionFlow.UNKNOWN
    #: Pairs of an operand and a result that may be that operand, beyond what `regions` and `control` imply.
    forwards: Callable[[Node], Iterable[tuple[Value, Value]]] = _nothing_forwarded
    control: Control = Control.NEXT
    barrier: Barrier = Barrier.MAYBE
    combiner: Combiner | None = None
    #: Whether its first operand masks the access in its region.
    masks: bool = False
    #: Whether equal operands give equal results, though it may not be pure.
    is_deterministic: bool = False
    reach: Reach = Reach.HANDLES
    threads: Threads = Threads.NONE
    #: For a team, its kind. For a worksharing op, the kinds of team of which it can share a loop out in one.
    teams: tuple[str, ...] = ()

    @property
    def is_terminator(self) -> bool:
        """Whether it must be the last op of its block."""
        return self.control in (Control.YIELD, Control.CONDITION, Control.BRANCH, Control.RETURN)


WORST_CASE = Semantics()
_OPS = OpTable[Semantics]()
_DIALECTS: dict[str, Semantics] = {}


def declare(declared: Semantics, *kinds: OpKind) -> None:
    """Say what these ops do."""
    _OPS.add(declared, *kinds)


def declare_dialects(declared: Semantics, *dialects: str) -> None:
    """Say what holds for every op of these dialects that has no declaration of its own."""
    _DIALECTS.update(dict.fromkeys(dialects, declared))


def semantics(op: Node) -> Semantics:
    """What an op does."""
    return op.declared or _OPS.get(op) or _DIALECTS.get(op.name.partition(".")[0], WORST_CASE)


def declared_names() -> list[str]:
    """The names of the plain ops that have a declaration of their own."""
    return [kind for kind in _OPS.entries if isinstance(kind, str)]


def is_pure(op: Node) -> bool:
    """Whether it only computes its results from its operands, so that it may be moved or dropped."""
    declared = semantics(op)
    return (
        declared.effects is Effects.NONE
        and declared.control is Control.NEXT
        and declared.barrier is Barrier.NEVER
        and declared.results not in (Results.FRESH, Results.UNKNOWN)
        and not op.regions
        and bool(op.results)
    )
