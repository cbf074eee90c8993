"""Loops, conditions and early exits. Parallel loops run one iteration at a time, or up to a barrier."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...algebra.maps import AffineMap
from ...tree import (
    Exit,
    ExitKind,
    Forward,
    Function,
    Global,
    If,
    Loop,
    LoopOp,
    Node,
    Value,
    ValueMap,
)
from ...tree.declarations import LOOP_WRAPPERS
from ...tree.nodes import Undefined
from ...tree.teams import waits_at_barriers
from ...tree.types import VectorType
from .. import geometry
from ..arithmetic import Scalar, combiner, neutral, signed
from ..codegen import Env, Step, evaluator
from ..geometry import Point
from ..machine import Body, Leave, Machine, bind, runs
from ..numbers import scalar_type, spread, vector_shape
from ..teams import Members, Team
from ..tensors import duplicate
from .scalars import lanewise


def _range(machine: Machine, loop: Loop) -> Callable[[Env], range]:
    lower, upper, op = evaluator(loop.lower), evaluator(loop.upper), loop.op
    mask = (1 << scalar_type(loop.iv.type).bits) - 1 if op.is_unsigned else -1

    def span(env: Env) -> range:
        start, stop = max(lower(env)) & mask, min(upper(env)) & mask
        step = (loop.step if isinstance(loop.step, int) else env[loop.step]) & mask
        if step < 0 if loop.descending else step > 0:
            return range(start, stop, step)
        machine.fault("invalid", f"the step of {loop.iv} is {step}", op, env)
        return range(0)

    return span


def _guarded(op: Node, body: Body, env: Env, unchanged: Sequence[Any]) -> tuple[Sequence[Any], bool]:
    """Run a region of `op`, which an `Exit` may leave. Returns its values, and whether `op` goes on."""
    try:
        return body(env), True
    except Leave as leave:
        if leave.target is not op:
            raise
        return leave.values or unchanged, leave.goes_on


@runs(LoopOp)
def _loop(machine: Machine, op: LoopOp) -> Step:
    spans, ivs = [_range(machine, loop) for loop in op.dimensions], [loop.iv for loop in op.dimensions]
    carried, body = op.carried, machine.region(op, op.regions[0])
    reductions = list(zip(op.reductions, op.results, strict=True)) if op.reductions else []
    starts = [_neutral(machine, op, kind, result) for kind, result in reductions]
    combiners = [_combiner(kind, result) for kind, result in reductions]
    wraps = [signed(scalar_type(iv.type)) for iv in ivs] if op.is_unsigned else None
    is_team = waits_at_barriers(op)

    def iterate(env: Env, point: Point) -> bool:
        """Returns whether the loop goes on. All iterations share the list `env[op]`."""
        bind(env, ivs, [wrap(i) for wrap, i in zip(wraps, point, strict=True)] if wraps else point)
        if carried:
            bind(env, carried, env[op])
        yielded, goes_on = _guarded(op, body, env, env[op])
        if carried and not op.shares_carried:
            env[op][:] = yielded
        elif combiners:
            env[op][:] = [combine(a, b) for combine, a, b in zip(combiners, env[op], yielded, strict=True)]
        return goes_on

    def as_member(env: Env) -> None:
        assert machine.thread
        iterate(dict(env), machine.thread.point)

    def general(env: Env) -> None:
        env[op] = [*starts] or [env[init] for init in op.inits]
        if op.shares_carried:
            env[op] = [duplicate(machine, op, init, env) for init in op.inits]
        ranges = machine.iterations(op, [span(env) for span in spans])
        if is_team:
            machine.run_team(Team(op, Members.ITERATIONS), ranges, lambda: as_member(env), may_wait=True)
        else:
            for point in geometry.iterations(ranges):
                if not iterate(env, point):
                    break
        bind(env, op.results, env[op])

    def plain(env: Env) -> None:
        iv, (span,) = ivs[0], machine.iterations(op, [spans[0](env)])
        for i in span:
            env[iv] = i
            try:
                body(env)
            except Leave as leave:
                if leave.target is not op:
                    raise
                if not leave.goes_on:
                    break

    return plain if len(ivs) == 1 and not (carried or op.results or wraps or is_team) else general


def _neutral(machine: Machine, op: LoopOp, kind: str, result: Value) -> Any:
    if kind == "assign":
        return machine.zero(op, result.type)
    start = neutral(kind, scalar_type(result.type))
    return spread(start, vector_shape(result.type)) if isinstance(result.type, VectorType) else start


def _combiner(kind: str, result: Value) -> Scalar:
    if kind == "assign":
        return lambda old, new: new
    return lanewise(combiner(kind, scalar_type(result.type)), result.type, 2)


@runs("scf.reduce")
def _reduce(machine: Machine, op: Node) -> Step:
    """It combines its operands into the values that its loop keeps. Older loops have one for each."""
    loop, bodies = op.parent, [machine.region(op, region) for region in op.regions]
    assert isinstance(loop, LoopOp)
    earlier = loop.body.ops[: loop.body.ops.index(op)]
    first = sum(len(other.regions) for other in earlier if other.name == op.name)

    def step(env: Env) -> None:
        for k, (operand, region, body) in enumerate(zip(op.operands, op.regions, bodies, strict=True), first):
            bind(env, region.entry.arguments, [env[loop][k], env[operand]])
            (env[loop][k],) = body(env)

    return step


def _choosing(machine: Machine, op: Node, choose: Callable[[Env], int]) -> Step:
    bodies = [machine.region(op, region) for region in op.regions]

    def step(env: Env) -> None:
        yielded, _ = _guarded(op, bodies[choose(env)], env, ())
        if op.results:
            bind(env, op.results, yielded)

    return step


@runs(If)
def _if(machine: Machine, op: If) -> Step:
    condition = op.condition
    if condition is None:
        (tested,) = op.operands
        return _choosing(machine, op, lambda env: 0 if env[tested] else 1)
    expressions, equalities = zip(*condition.constraints, strict=True)
    sides = evaluator(
        ValueMap(AffineMap(condition.num_dims, condition.num_symbols, expressions), op.operands)
    )

    def fails(env: Env) -> int:
        return any(
            side != 0 if equal else side < 0 for side, equal in zip(sides(env), equalities, strict=True)
        )

    return _choosing(machine, op, fails)


@runs("scf.index_switch")
def _index_switch(machine: Machine, op: Node) -> Step:
    cases = {case: k for k, case in enumerate(op.attributes["cases"], 1)}
    return _choosing(machine, op, lambda env: cases.get(env[op.operands[0]], 0))


@runs("scf.execute_region", "builtin.module", "omp.parallel", "omp.teams", *LOOP_WRAPPERS)
def _once(machine: Machine, op: Node) -> Step:
    """A team has one thread."""
    return _choosing(machine, op, lambda env: 0)


@runs("scf.forall.in_parallel", "scf.foreach_thread.perform_concurrently")
def _in_parallel(machine: Machine, op: Node) -> Step:
    return _once(machine, op) if op.regions else _nothing(machine, op)


@runs("memref.alloca_scope")
def _alloca_scope(machine: Machine, op: Node) -> Step:
    if not op.regions:
        return _nothing(machine, op)  # The reader takes empty braces for attributes.
    body = machine.region(op, op.regions[0])
    return lambda env: bind(env, op.results, machine.scoped(op, body, env))


@runs("scf.while")
def _while(machine: Machine, op: Node) -> Step:
    first, second = op.regions
    before, after = machine.region(op, first), machine.region(op, second)

    def step(env: Env) -> None:
        state: Sequence[Any] = [env[operand] for operand in op.operands]
        goes_on = True
        while goes_on:
            bind(env, first.entry.arguments, state)
            goes_on, *state = before(env)
            if goes_on:
                bind(env, second.entry.arguments, state)
                state, goes_on = _guarded(op, after, env, state)
        bind(env, op.results, state)

    return step


@runs("python.while", "cf.loop")
def _until_exit(machine: Machine, op: Node) -> Step:
    (region,) = op.regions
    body = machine.region(op, region)

    def step(env: Env) -> None:
        state: Sequence[Any] = [env[operand] for operand in op.operands]
        goes_on = True
        while goes_on:
            bind(env, region.entry.arguments, state)
            state, goes_on = _guarded(op, body, env, state)
        bind(env, op.results, state)

    return step


@runs(Forward)
def _forward(machine: Machine, op: Forward) -> Step:
    return lambda env: bind(env, op.results, [env[operand] for operand in op.operands])


@runs(Undefined)
def _undefined(machine: Machine, op: Undefined) -> Step:
    return lambda env: bind(env, op.results, [None])


@runs(Exit)
def _exit(machine: Machine, op: Exit) -> Step:
    target = op.function if op.kind is ExitKind.RETURN else op.target

    def step(env: Env) -> None:
        if op.kind is ExitKind.RAISE:
            machine.fault("assertion", "an exception is raised", op, env)
        raise Leave(target, [env[operand] for operand in op.operands], goes_on=op.kind is ExitKind.CONTINUE)

    return step


@runs("cf.assert")
def _assert(machine: Machine, op: Node) -> Step:
    message = f"assertion failed: {op.attributes['msg']}" if "msg" in op.attributes else "assertion failed"

    def step(env: Env) -> None:
        if not env[op.operands[0]]:
            machine.fault("assertion", message, op, env)

    return step


@runs(Function, Global, "gpu.module", "gpu.wait", "gpu.host_register", "gpu.host_unregister")
@runs("memref.prefetch", "affine.prefetch", "memref.assume_alignment")
def _nothing(machine: Machine, op: Node) -> Step:
    """Declarations and hints."""
    return lambda env: env.update(dict.fromkeys(op.results))
