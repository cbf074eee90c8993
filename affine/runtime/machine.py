"""The state of one run, and the compilation of regions to closures.

Each op becomes a step, a function of the values of its call. A block is compiled when it first runs.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any, TextIO, TypeAlias, TypeVar

import numpy as np

from ..algebra.maps import AffineMap
from ..tree import Block, Call, Function, Index, LoopOp, Node, Region, Successor, Value
from ..tree.semantics import Barrier, semantics
from ..tree.table import OpTable
from ..tree.types import MemRefType, TensorType, Type, VectorType
from . import geometry
from .buffers import Buffer, Outside
from .codegen import Env, Step
from .fibers import Scheduler, Wait
from .geometry import Point
from .numbers import MAX_LANES, Unsupported, spread
from .outcomes import Event, Fault, Kind, LimitError, RunError, op_name
from .storage import Allocation, element_of
from .teams import Member, Members, Team

Body: TypeAlias = Callable[[Env], Sequence[Any]]
Compiler: TypeAlias = Callable[["Machine", Any], Step]
C = TypeVar("C", bound=Compiler)

COMPILERS = OpTable[Compiler]()
_YIELDS = frozenset(
    {"func.return", "gpu.return", "llvm.return", "gpu.terminator", "affine.yield", "scf.yield"}
    | {"omp.yield", "omp.terminator"}
    | {"scf.condition", "scf.reduce.return", "memref.atomic_yield", "memref.alloca_scope.return"}
    | {"linalg.yield", "tensor.yield", "vector.yield"}
)
#: The kinds of barrier that are run.
BARRIERS = (Barrier.ALWAYS, Barrier.GRID, Barrier.WARP)
_A_BARRIER = Node("gpu.barrier")
_BRANCHES = frozenset({"cf.br", "cf.cond_br", "cf.switch"})
#: What a step raises if it cannot be run, or if its operands are not what its op needs. The reader does
#: not verify types, so the second is bad input and not a bug.
TROUBLE = (Unsupported, ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)


def runs(*keys: type[Node] | str) -> Callable[[C], C]:
    """Register the function that compiles these ops."""

    def register(compiler: C) -> C:
        COMPILERS.add(compiler, *keys)
        return compiler

    return register


def values(env: Env, items: Iterable[Index]) -> Point:
    """The integers that a mix of constants and values stands for."""
    return tuple([item if isinstance(item, int) else env[item] for item in items])


def bind(env: Env, names: Sequence[Value], items: Sequence[Any]) -> None:
    if len(names) != len(items):
        raise Unsupported(f"expected {len(names)} values, but {len(items)} are passed")
    env.update(zip(names, items, strict=False))


def computing(op: Node, function: Callable[..., Any]) -> Step:
    """The step that sets an op's one result to `function` of its operands."""
    (result,), operands = op.results, op.operands

    def step(env: Env) -> None:
        env[result] = function(*[env[operand] for operand in operands])

    def binary(env: Env) -> None:
        env[result] = function(env[left], env[right])

    if len(operands) != 2:
        return step
    left, right = operands
    return binary


class Machine:
    """One run. `on_fault` raises to stop it, or returns to go on."""

    def __init__(
        self,
        output: TextIO,
        max_steps: int,
        max_bytes: int,
        on_event: Callable[[Event], object] | None,
        on_fault: Callable[[Fault], object],
    ) -> None:
        self.output = output
        self.max_steps = max_steps
        self.max_bytes = max_bytes
        self.on_event = on_event
        self.on_fault = on_fault
        self.steps = 0
        self.live_bytes = 0
        self.calls: list[tuple[Call, Env]] = []
        #: The `alloca`s of each open scope.
        self.stack: list[weakref.WeakSet[Allocation]] = []
        self.globals: dict[Hashable, Buffer] = {}
        self.bodies: dict[Function, Body] = {}
        #: The thread that runs, in a launch or in a parallel loop with a barrier.
        self.thread: Member | None = None
        self._scheduler = Scheduler(self._interrupt)
        self._ivs: dict[Node | None, list[Value]] = {}

    def spend(self, steps: int, op: Node) -> None:
        self.steps += steps
        if self.steps > self.max_steps:
            raise LimitError(f"the run is over the limit of {self.max_steps:,} steps", op, "steps")

    def iteration(self, op: Node, env: Env) -> Point:
        if op.parent not in self._ivs:
            self._ivs[op.parent] = [loop.iv for loop in op.loops]
        return tuple([env[iv] for iv in self._ivs[op.parent]])

    def fault(
        self,
        kind: Kind,
        message: str,
        op: Node,
        env: Env,
        memref: Value | None = None,
        outside: Outside | tuple[Point | None, Point | None] = (None, None),
        related: Sequence[tuple[Node, str]] = (),
    ) -> None:
        """Report a fault. If this returns, the run goes on."""
        calls = [(call, self.iteration(call, frame)) for call, frame in self.calls]
        index, shape = outside
        fault = Fault(kind, message, op, self.iteration(op, env), calls, memref, index, shape, related)
        fault.thread = self.thread and str(self.thread)
        self.on_fault(fault)

    def reserve(self, op: Node, size: int) -> Allocation:
        """A new allocation. Its bytes count against the limit until nothing can reach them."""
        if self.live_bytes + size > self.max_bytes:
            beside = f", with {self.live_bytes:,} in use," if size <= self.max_bytes else ""
            limit = f"the limit of {self.max_bytes:,} bytes"
            raise LimitError(f"an allocation of {size:,} bytes{beside} is over {limit}", op, "bytes")
        try:
            data = np.zeros(size, np.uint8)
        except (MemoryError, ValueError):
            raise LimitError(
                f"there is no memory for an allocation of {size:,} bytes", op, "memory"
            ) from None
        self.live_bytes += size
        return Allocation(op, size, data, self._release)

    def _release(self, size: int) -> None:
        self.live_bytes -= size

    def allocate(self, op: Node, type: MemRefType, sizes: Point, symbols: Point = ()) -> Buffer:
        """A new buffer of zeros, laid out as `type` says."""
        offset, strides = layout(type, sizes, symbols)
        element = element_of(type.element)
        low, high = 0, -1
        if geometry.count(sizes):
            low, high = (offset + end for end in geometry.reach(sizes, strides))
        before = -min(low, 0)
        allocation = self.reserve(op, (before + high + 1) * element.size)
        return Buffer.over(allocation, element, before * element.size, offset, sizes, strides)

    def zero(self, op: Node, type: Type | None) -> Any:
        """What stands in for a result that could not be computed."""
        if isinstance(type, TensorType):
            type = type.as_memref
        if isinstance(type, MemRefType):
            return self.allocate(op, type, tuple(size or 0 for size in type.shape or ()))
        if isinstance(type, VectorType) and geometry.count(type.shape) <= MAX_LANES:
            return spread(element_of(type.element).zero, type.shape)
        return 0 if type is None else element_of(type).zero

    def iterations(self, op: LoopOp, ranges: list[range]) -> list[range]:
        """The values that each induction variable of a loop takes."""
        return ranges

    def points(
        self, op: Node, sizes: Point, faults: Sequence[Callable[[Point], bool]] = ()
    ) -> Iterable[Point]:
        """The iterations of an op that stands for a loop nest. `faults` tell where operands are left."""
        return geometry.points(sizes)

    def cannot_run(self, op: Node, env: Env, error: Exception) -> None:
        """Deal with an op that cannot be run. If this returns, its results are zeros."""
        if isinstance(error, Unsupported):
            reason = f": {error}" if error.args else ""
        elif isinstance(error, KeyError) and isinstance(error.args[0], Value):
            reason = f": {error.args[0]} has no value here"
        else:
            reason = ": its operands, results or regions are not what it needs"
        raise RunError(f"cannot run {op_name(op)}{reason}", op) from error

    def call(self, function: Function, arguments: Sequence[Any]) -> Sequence[Any]:
        if function not in self.bodies:
            self.bodies[function] = self.region(function, function.regions[0])
        env: Env = {}
        bind(env, function.arguments, arguments)
        return self.scoped(function, self.bodies[function], env)

    def launch_sizes(self, op: Node, sizes: Point) -> Point:
        """Those with which `op` launches its kernel."""
        return sizes

    def members(self, team: Team, ranges: Sequence[range]) -> Iterable[Point]:
        """The ids of those that run."""
        return geometry.iterations(ranges)

    def run_team(
        self, team: Team, ranges: Sequence[range], run: Callable[[], object], may_wait: bool
    ) -> None:
        """Call `run` as each member."""
        outer, calls, stack = self.thread, self.calls, self.stack

        def as_member(point: Point) -> None:
            self.calls, self.stack = [*calls], [*stack]
            self.start(Member(team, point, outer))
            run()

        try:
            if may_wait:
                jobs = (partial(as_member, point) for point in self.members(team, ranges))
                self._scheduler.run_together(team.op, jobs)
            else:
                for point in self.members(team, ranges):
                    as_member(point)
        finally:
            self.thread, self.calls, self.stack = outer, calls, stack

    def start(self, member: Member) -> None:
        self.spend(1, member.team.op)
        self.thread = member

    def wait(self, wait: Wait) -> Sequence[Wait]:
        """Let the other threads run, until the barrier opens. Returns all that waited in the team."""
        state = self.thread, self.calls, self.stack
        try:
            return self._scheduler.wait(wait)
        finally:
            self.thread, self.calls, self.stack = state

    def met(self, op: Node, env: Env, company: Sequence[Wait]) -> None:
        """The barrier `op` opens. No thread waits for one that has ended, but all others must be there."""
        first = company[0]
        if first.op is not op:
            message = f"{self.thread} waits at this barrier, and {first.member} at another"
            self.fault("divergent-barrier", message, op, env, related=[(first.op, "the other is")])

    def _interrupt(self) -> None:
        self.max_steps = 0

    @property
    def block_team(self) -> Team | None:
        """The threads of the block that runs."""
        thread = self.thread and self.thread.among(Members.THREADS)
        return thread.team if thread else None

    def scoped(self, op: Node, body: Body, env: Env) -> Sequence[Any]:
        """Run `body`, and then free its `alloca`s."""
        self.stack.append(weakref.WeakSet())
        try:
            return body(env)
        except Leave as leave:
            if leave.target is not op:
                raise
            return leave.values
        finally:
            for allocation in self.stack.pop():
                allocation.free(op)

    def region(self, owner: Node, region: Region) -> Body:
        """The function that runs a region, whose arguments are set, and returns what it yields."""
        if len(region.blocks) == 1 and _branch_of(region.entry) is None:
            return self.block(owner, region.entry)
        blocks = {block: self.block(owner, block) for block in region.blocks}

        def follow(env: Env) -> Sequence[Any]:
            block = region.entry
            while True:
                yielded = blocks[block](env)
                if (branch := _branch_of(block)) is None:
                    return yielded
                block, passed = _taken(branch, env)
                bind(env, block.arguments, [env[value] for value in passed])

        return follow

    def block(self, owner: Node, block: Block) -> Body:
        ops, cost = block.ops, len(block.ops) + 1
        yielded = ops[-1].operands if ops and ops[-1].name in _YIELDS else ()
        if ops and (ops[-1].name in _YIELDS or ops[-1].name in _BRANCHES):
            ops = ops[:-1]
        steps: list[Step] = []

        def run(env: Env) -> Sequence[Any]:
            self.steps += cost
            if self.steps > self.max_steps:
                self.spend(0, owner)
            if not steps:
                steps.extend(map(self._step, ops))
            pending = iter(steps)
            while True:
                try:
                    for step in pending:
                        step(env)
                    break
                except TROUBLE as error:
                    self._recover(ops[len(ops) - 1 - pending.__length_hint__()], env, error)  # type: ignore[attr-defined]
            return [env[value] for value in yielded] if yielded else ()

        return run

    def _step(self, op: Node) -> Step:
        try:
            compiler = COMPILERS.get(_A_BARRIER if semantics(op).barrier in BARRIERS else op)
            if compiler is None:
                raise Unsupported
            return compiler(self, op)
        except TROUBLE as error:
            # It is an error only if the run gets this far.
            return lambda env, error=error: self._recover(op, env, error)  # type: ignore[misc]

    def _recover(self, op: Node, env: Env, error: Exception) -> None:
        if isinstance(error, ZeroDivisionError):
            self.fault("division-by-zero", f"{op.name} divides by zero", op, env)
        else:
            self.cannot_run(op, env, error)
        env.update({result: self.zero(op, result.type) for result in op.results})


class Leave(Exception):
    """Unwinds to the loop or function `target`, or out of the run if that is None."""

    def __init__(self, target: Node | None, values: Sequence[Any] = (), goes_on: bool = False) -> None:
        self.target = target
        self.values = values
        #: Whether the loop starts its next iteration.
        self.goes_on = goes_on


def layout(type: MemRefType, sizes: Point, symbols: Point = ()) -> tuple[int, Point]:
    """The offset and strides of a new buffer. What neither type nor symbols tell is packed row-major."""
    if type.layout is None or not type.is_strided:
        return 0, geometry.row_major(sizes)
    address = type.layout if isinstance(type.layout, AffineMap) else type.layout.to_map()
    if symbols and len(symbols) == address.num_symbols:
        axes = range(len(sizes))
        offset, *ends = (address.evaluate([int(k == j) for k in axes], symbols)[0] for j in (-1, *axes))
        return offset, tuple(end - offset for end in ends)
    static, start = type.strides_and_offset()
    strides = [stride or 0 for stride in static]
    for k in reversed(range(len(sizes))):
        if static[k] is None:
            low, high = geometry.reach([max(size, 1) for size in sizes], strides)
            strides[k] = high - low + 1
    return start or 0, tuple(strides)


def _branch_of(block: Block) -> Node | None:
    return block.ops[-1] if block.ops and block.ops[-1].name in _BRANCHES else None


def _taken(branch: Node, env: Env) -> Successor:
    if branch.name == "cf.br":
        return branch.successors[0]
    tested = env[branch.operands[0]]
    if branch.name == "cf.cond_br":
        return branch.successors[0 if tested else 1]
    modulus = 1 << getattr(branch.operands[0].type, "bits", 64)
    cases = enumerate(branch.attributes["case_values"], 1)
    return branch.successors[next((k for k, case in cases if (case - tested) % modulus == 0), 0)]
