"""The shapes of block that a kernel is meant for, where its launch does not fix one.

What goes wrong only in some other shape is no error. The usual size is the one that the kernel's constants
suggest: 64 for `tile[t]` in a tile of 64, or for `b * 64 + t`. Where they suggest none, it is a power of two.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import combinations

from polyregion.affine.passes.lowering import with_gathered_threads
from polyregion.affine.tree import Access, Function, Grid, Node
from polyregion.affine.tree.grids import AXES, is_workgroup_memory
from polyregion.affine.tree.semantics import Barrier

from ..model import model_of
from ..model.executions import Executions
from ..model.model import Model
from ..model.scopes import Induction
from ..presburger.conditions import TRUE, Condition, all_of, any_of, at_least, equal
from ..presburger.terms import Atom, Quotient

_MAX_THREADS = 1024
#: A distance suggests a size only if it is a multiple of this.
_ROUND_SIZE = 16
#: A size along each axis for an example, by the number of axes.
_SMALL_SIZES = (16, 4, 2)


def example_block(function: Function) -> tuple[int, ...]:
    """A shape that suits a kernel, or the first that a function launches."""
    model = model_of(with_gathered_threads(function) or function)
    grids = (op for op in model.inner_levels if isinstance(op, Grid) and op.is_threads)
    return next((BlockShapes(model, op).example for op in grids), (1,) * len(AXES))


class BlockShapes:
    """Those of one grid of `threads`."""

    def __init__(self, model: Model, threads: Grid) -> None:
        self._model = model
        self._threads = threads
        self._ids = [
            level
            for level in model.inner_levels[threads]
            if isinstance(level, Induction) and level.op is threads
        ]

    @cached_property
    def _ops(self) -> Sequence[Node]:
        return [op for op in self._threads.walk() if op in self._model.scopes]

    @cached_property
    def _open(self) -> Sequence[Induction]:
        """The ids along which the size is no constant."""
        return [level for level in self._ids if level.uppers[0].parts]

    @cached_property
    def usual(self) -> Condition:
        return all_of(self._usual_along(level) for level in self._open)

    @property
    def example(self) -> tuple[int, ...]:
        """One of the usual shapes, along x, y and z."""
        sizes = [1] * len(AXES)
        for axis, level in zip(self._threads.axes, self._ids, strict=False):
            some = _SMALL_SIZES[len(self._ids) - 1] if self._is_used(level) else 1
            sizes[axis] = level.uppers[0].value or min(self._limits(level), default=some)
        return tuple(sizes)

    def square(self, leaves: frozenset[Atom]) -> Condition:
        """That a block is as wide as it is high, if subscripts with these `leaves` depend on both."""
        sizes = [level.uppers[0] for level in self._open[:2] if level.uppers[0].leaves <= leaves]
        return equal(*sizes) if len(sizes) == 2 else TRUE

    def _usual_along(self, level: Induction) -> Condition:
        size = level.uppers[0]
        if not (self._is_used(level) or self._is_meant_for_many(level)):
            return equal(size, 1)
        if suggested := min(self._limits(level), default=None):
            return equal(size, suggested)
        return any_of(equal(size, 1 << k) for k in range(_MAX_THREADS.bit_length()))

    def _is_used(self, level: Induction) -> bool:
        return any(level.loop.iv in op.operands for op in self._ops)

    def _is_meant_for_many(self, level: Induction) -> bool:
        """A kernel that tells its blocks apart, and neither tells nor joins its threads, is for one each."""
        if self._threads.axes[self._ids.index(level)] != 0 or any(map(self._is_used, self._ids)):
            return False
        if any(
            self._threads in node.team
            for node in self._model.schedule.barriers
            if node.kind is Barrier.ALWAYS
        ):
            return True
        return not any(map(self._is_used, self._model.scopes[self._threads].inductions[-3:]))

    def _limits(self, level: Induction) -> Iterator[int]:
        """Sizes past which an access or a loop stops making sense, unless a guard keeps threads from it."""
        found: dict[tuple[int, object], Node] = {}
        for op in self._ops:
            for limit in self._suggested_by(op, level):
                found.setdefault((limit, self._model.scopes[op]), op)
        for limit, op in self._distances(level):
            found.setdefault((limit, self._model.scopes[op]), op)
        for (limit, _), op in found.items():
            runs = Executions.of(self._model.converter, self._model.scopes[op], self._model.assumed)
            if 1 < limit <= _MAX_THREADS and not runs.where(at_least(level.term, limit)).relaxed.is_empty():
                yield limit

    def _distances(self, level: Induction) -> Iterator[tuple[int, Node]]:
        """A thread that stores to `a[t]` and `a[t + 256]` leaves what lies between to other threads."""
        stores: dict[Hashable, dict[int, Node]] = {}
        for op in self._ops:
            if isinstance(op, Access) and op.is_write and op in self._model.subscripts:
                for dimension, subscript in enumerate(self._model.subscripts[op]):
                    if dict(subscript.parts).get(level) == 1:
                        row = self._model.buffer(op.memref).allocation, dimension, subscript.parts
                        stores.setdefault(row, {}).setdefault(subscript.constant, op)
        for offsets in stores.values():
            pairs = ((high - low, offsets[low]) for low, high in combinations(sorted(offsets), 2))
            yield from ((distance, op) for distance, op in pairs if distance % _ROUND_SIZE == 0)

    def _suggested_by(self, op: Node, level: Induction) -> Iterator[int]:
        model = self._model
        for loop in model.inner_levels.get(op, ()):
            if isinstance(loop, Induction) and loop.op is op and loop.first == level.term:
                yield loop.step
        if not (isinstance(op, Access) and op in model.subscripts):
            return
        buffer = model.buffer(op.memref)
        for subscript, size in zip(model.subscripts[op], buffer.shape or (), strict=False):
            is_tile = size.value is not None and is_workgroup_memory(buffer.allocation.value)
            quotient = subscript.atom
            if is_tile and isinstance(quotient, Quotient) and quotient.operands[0] == level.term:
                yield size.constant * quotient.divisor
            weights = dict(subscript.parts)
            weight = weights.pop(level, 0)
            if weight and not weights and is_tile:
                room = size.constant - 1 - subscript.constant if weight > 0 else subscript.constant
                yield room // abs(weight) + 1
            for atom, other in weights.items():
                if weight and isinstance(atom, Induction) and other * atom.step % weight == 0:
                    yield abs(other * atom.step // weight)
