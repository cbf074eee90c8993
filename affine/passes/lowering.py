"""The form of a function that the analyses work on, and the way back to what was written."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from ..text.limits import deep_recursion
from ..tree import Block, Call, Function, Global, Loop, Node, Value
from ..tree.cache import per_function
from ..tree.calls import body_of
from ..tree.contents import Contents, contents_of
from ..tree.functions import KernelCall
from ..tree.nodes import Counterparts
from ..tree.rewriting import block_of, clone
from ..tree.sizes import Nest
from .kernels import Constants, add_open_grids, constants_of, fix_arguments, has_open_sizes
from .loop_recovery import is_counted_while, recover_loops
from .nests import build_nests
from .scaled_loops import count_rounds, is_scaled_while
from .stack_slots import has_slots, promote_slots
from .structuring import TooDeep, structurable, structure_branches
from .threads import gather_threads, has_threads

T = TypeVar("T")


class Pass(NamedTuple):
    """`run` changes a function, and may say what now stands for some of its ops and blocks."""

    applies: Callable[[Contents], bool]
    run: Callable[[Function], Counterparts | None]


def _has_branches(contents: Contents) -> bool:
    return any(structurable(region) for region in contents.regions if len(region.blocks) > 1)


def _has_counted_whiles(contents: Contents) -> bool:
    return any(is_counted_while(op) for op in contents.holders if type(op) is Node)


def _has_scaled_whiles(contents: Contents) -> bool:
    return any(is_scaled_while(op) for op in contents.holders if type(op) is Node)


_BRANCHES = Pass(_has_branches, structure_branches)
_SLOTS = Pass(lambda contents: has_slots(contents.ops), promote_slots)
_ROUNDS = Pass(_has_scaled_whiles, count_rounds)
_WHILES = Pass(_has_counted_whiles, recover_loops)
_NESTS = Pass(lambda contents: contents.has(Nest), build_nests)
_GRIDS = Pass(lambda contents: has_open_sizes(contents.function), add_open_grids)
_THREADS = Pass(has_threads, gather_threads)
#: What brings out the loops and conditions that are there already.
_RECOVERY = (_BRANCHES, _SLOTS, _ROUNDS, _WHILES)


class Lowering:
    """`function` is `written` after the passes: a copy, or the very same if no pass applies."""

    def __init__(self, written: Function, passes: Sequence[Pass]) -> None:
        self.written = self.function = written
        self.is_identity = True
        self._copies: Counterparts = {}
        self._originals: Counterparts = {}
        contents = contents_of(written)
        if any(each.applies(contents) for each in passes):
            try:
                self._lower(passes)
            except TooDeep:
                self._lower([each for each in passes if each is not _BRANCHES])

    def _lower(self, passes: Sequence[Pass]) -> None:
        written = self.written
        # Symbols are shared, so that calls and handles to globals still lead to the same ones.
        self._copies = {op: op for op in written.walk() if isinstance(op, Function | Global)}
        self.function = clone(written, self._copies)
        self.function.parent = written.parent
        self.is_identity = False
        self._originals = {copy: original for original, copy in self._copies.items()}
        with deep_recursion():
            for each in passes:
                self._follow(each.run(self.function) or {})

    def _follow(self, moved: Counterparts) -> None:
        """Note what a pass has put in place of ops and blocks. An op may stand for the start of a block."""
        for old, new in moved.items():
            if original := self._originals.get(old):
                self._copies[original] = new
                if not isinstance(old, Block) or isinstance(new, Block):
                    self._originals[new] = original

    def lowered(self, item: T) -> T:
        """The counterpart of an op, a value or a loop as it was written."""
        found: T = self._copies.get(item, item)
        return found

    def as_written(self, item: T) -> T:
        """The inverse of `lowered`. What a pass has added stands for itself."""
        found: T = self._originals.get(item, item)
        return found

    def place_after(
        self, item: Value | Block | Node, values: Mapping[str, Value]
    ) -> tuple[Node | Block, dict[str, Value]]:
        """Where a written value is defined or a written block starts, and what named `values` are there."""
        lowered = self.lowered(item)
        place = lowered if isinstance(lowered, Block | Node) else lowered.owner or self.function.body
        found = {name: self.lowered(value) for name, value in values.items()}
        if self.is_identity or isinstance(place, Block):
            return place, found
        # After a loop of branches, its values are those results that have their names.
        in_scope = [*self.function.inputs, *_in_scope(place)]
        latest = {value.name: value for value in in_scope} | {
            v.name: v for v in found.values() if v in in_scope
        }
        return place, {name: latest[name] for name in found if name in latest}

    def is_written(self, loop: Loop) -> bool:
        """False for a loop that a pass has recovered, and that `function.loops` therefore lacks."""
        return self.is_identity or loop in self._originals


def _in_scope(op: Node) -> Iterator[Value]:
    """The values that the ops after it can use, the outermost first."""
    for inner in reversed((op, *op.ancestors())):
        block = block_of(inner)
        yield from block.arguments
        yield from (value for earlier in block.ops[: block.ops.index(inner)] for value in earlier.results)
    yield from op.results


@per_function
def lower(function: Function) -> Lowering:
    """Run the passes. `function` stays as it is."""
    return Lowering(function, (*_RECOVERY, _NESTS, _GRIDS))


def with_recovered_loops(function: Function) -> Function:
    """A copy whose `loops` include each `scf.while` and each cycle of branches that counts.

    It does the same, and its ops have the positions of those that they stand for, so any analysis can be
    asked about those loops. It is `function` itself if there are none.
    """
    copy = _derived(function, _RECOVERY).function
    return copy if len(copy.loops) > len(function.loops) else function


@per_function
def with_gathered_threads(function: Function) -> Function | None:
    """A copy that holds all that its threads do, in loops and conditions. None if it has no threads."""
    if not _THREADS.applies(contents_of(function)):
        return None
    return _derived(function, (_THREADS, *_RECOVERY)).function


def as_called(op: Call) -> Function | None:
    """The callee of a call. For a launch, it is a copy that knows its constant arguments and sizes.

    Outlining makes an argument of each step and factor, so that an affine nest becomes one of products.
    """
    kernel = body_of(op)
    if isinstance(op, KernelCall) and kernel and any(constants := constants_of(op, kernel)):
        return _specialized(kernel, constants)
    return op.callee


@per_function
def _specialized(kernel: Function, constants: Constants) -> Function:
    return _derived(kernel, (Pass(lambda _: True, partial(fix_arguments, constants)),)).function


@per_function
def _derived(function: Function, passes: Sequence[Pass]) -> Lowering:
    lowering = Lowering(function, passes)
    if not lowering.is_identity:
        lowering.function.derivation = lowering
    return lowering
