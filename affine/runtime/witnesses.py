"""Replaying the witness of a check: running its function until that very op fails."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from ..tree import Block, Call, Function, LoopOp, Node, Value, parameters
from ..tree.sizes import ArrayOp, Nest
from ..tree.types import TensorType
from . import geometry
from .codegen import Env
from .geometry import Point
from .interpreter import MAX_STEPS
from .machine import Body, Leave
from .outcomes import Fault, LimitError
from .races import replay_hazard
from .stand_ins import OnZeros

#: A witness that is further into the run than this is jumped to.
_PATIENCE = 200_000


class _Replay(OnZeros):
    """A run that stops only when `node` goes out of bounds.

    With a `target`, the loops around the node run just that iteration, or start there if they are
    `while` loops. The other loops and calls in its function run only if they have results that are
    not tensors. Of a large structured op, only the first iteration that leaves each operand runs.
    """

    def __init__(
        self, node: Node, memref: Value | None, max_steps: int, target: Mapping[Hashable, int] | None
    ) -> None:
        super().__init__(max_steps, None, self._judge)
        self.memref = memref
        self.node = getattr(node, "op", node)
        self.around = set(node.ancestors())
        self.target = target

    def _judge(self, fault: Fault) -> None:
        is_own = fault.node is self.node and self.memref in (None, fault.memref)
        is_within = isinstance(self.node, Call) and any(call is self.node for call, _ in fault.calls)
        if fault.kind == "out-of-bounds" and (is_own or is_within):
            raise fault

    def iterations(self, op: LoopOp, ranges: list[range]) -> list[range]:
        if self.target is None or self.calls:
            return ranges
        if op not in self.around:
            matters = any(not isinstance(result.type, TensorType) for result in op.results)
            return ranges if matters else [range(0)] * len(ranges)
        wanted = [self.target[loop.iv] for loop in op.dimensions]
        return [range(i, i + 1) if i in span else range(i, i) for i, span in zip(wanted, ranges, strict=True)]

    def points(
        self, op: Node, sizes: Point, faults: Sequence[Callable[[Point], bool]] = ()
    ) -> Iterable[Point]:
        if op in self.around and self.target is not None and not self.calls:
            return [tuple(self.target.get((op, k), 0) for k in range(len(sizes)))]
        if op in self.around or (self.target is None and geometry.count(sizes) <= _PATIENCE):
            return geometry.points(sizes)

        def is_fault(test: Callable[[Point], bool], point: Point) -> bool:
            self.spend(1, op)
            return test(point)

        firsts = (geometry.first_corner_where(partial(is_fault, test), sizes) for test in faults)
        return sorted({point for point in firsts if point is not None})

    def block(self, owner: Node, block: Block) -> Body:
        body = super().block(owner, block)
        if self.target is None or isinstance(owner, LoopOp):
            return body
        counters = {value: self.target[value] for value in block.arguments if value in self.target}
        if not counters:
            return body

        def jump_once(env: Env) -> Sequence[Any]:
            if not self.calls:
                env.update(counters)
                counters.clear()
            return body(env)

        return jump_once

    def call(self, function: Function, arguments: Sequence[Any]) -> Sequence[Any]:
        if self.target is not None and len(self.calls) == 1:
            call, _ = self.calls[0]
            if call is not self.node and not call.results:
                return ()
        return super().call(function, arguments)

    def cannot_run(self, op: Node, env: Env, error: Exception) -> None:
        if op is self.node:
            self.skipped = None
        super().cannot_run(op, env, error)
        if type(op) is Node and op in self.around:
            for region in op.regions:
                env.update({value: self.zero(op, value.type) for value in region.entry.arguments})
                try:
                    self.region(op, region)(env)
                except Leave as leave:
                    if leave.target is not op:
                        raise


def _launch_sizes(function: Function, given: Mapping[str, int]) -> Point:
    known = {parameter.argument: given.get(parameter.name, 1) for parameter in parameters(function)}
    return tuple(known[size] if isinstance(size, Value) else size or 1 for size in function.launch_sizes)


def _target(check: Any) -> dict[Hashable, int]:
    """The witness's iteration, by the induction variable or the counter of each loop around the op.

    Any other loop is in the iteration only if it counts, and its label then names the argument of a block.
    """
    node, values = check.node, check.witness.iteration.values()
    if len(values) == len(node.loops):
        return {loop.iv: value for loop, value in zip(node.loops, values, strict=True)}
    by_label = dict(zip(check.outcome.detail.iteration_labels, values, strict=True))
    blocks = (block for op in (node.function, *node.ancestors()) for r in op.regions for block in r.blocks)
    counters = [
        value for block in blocks for value in block.arguments if value not in node.function.arguments
    ]
    target: dict[Hashable, int] = {v: by_label[str(v)] for v in counters if str(v) in by_label}
    nest = next((op for op in node.ancestors() if isinstance(op, Nest)), None)
    if nest is not None:
        # The loops of a structured op have no names, and come just before those in its payload.
        inner = len(node.loops) - len(nest.loops)
        own = list(values)[: len(values) - inner][len(values) - inner - len(nest.extents()) :]
        target.update({(nest, k): value for k, value in enumerate(own)})
    return target


def replay(check: Any, *, max_steps: int = MAX_STEPS) -> Fault:
    """Run the witness of a check from `check_bounds`, and return the first fault of its op.

    That is exactly the witness, unless the witness assumes something. The fault's `iteration` is that
    of `node.loops`, so it lacks the counter of an `scf.while`.

    The arguments are zeros in the witness's sizes, and take no memory if they are large. The run goes on
    past the faults of other ops, and an op that cannot be run gives zeros. Where the failing iteration
    is too far in to reach step by step, the loops around the op jump to it.

    For a hazard from `find_hazards`, its two threads run until they race or part at its barrier.

    Raises ValueError if the check has no witness, and RunError if the op does not fail.
    """
    node, witness = check.node, check.witness
    if witness is None:
        raise ValueError(f"the check at {node.location} has no witness to replay")
    if hasattr(witness, "threads"):
        return replay_hazard(check, max_steps)

    memref = check.memref_value if isinstance(node, ArrayOp) else getattr(node, "memref", None)

    def attempt(steps: int, target: Mapping[Hashable, int] | None) -> _Replay:
        machine = _Replay(node, memref, steps, target)
        machine.run(node.function, witness.parameters, _launch_sizes(node.function, witness.parameters))
        return machine

    try:
        try:
            machine = attempt(min(max_steps, _PATIENCE), None)
        except LimitError:
            attempt(max_steps, _target(check))
            # Jumping loses the values that the loops carry, so it does not have the last word.
            machine = attempt(max_steps, None)
    except Fault as fault:
        fault.__context__ = None
        return fault.with_traceback(None)
    raise machine.failure(node, witness.assumes)
