"""Launches and barriers. Each thread of a launch runs all of the kernel, with the ids that it is given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...tree import Function, Grid, GridQuery, Node
from ...tree.control import Launch
from ...tree.grids import AXES, DYNAMIC_SHARED_MEMORY, asked_by
from ...tree.semantics import Barrier, semantics
from ...tree.teams import barriers_in, team_of
from ..codegen import Env, Step, evaluator
from ..fibers import Wait
from ..geometry import Point
from ..machine import BARRIERS, Machine, bind, runs, values
from ..numbers import Unsupported
from ..teams import Member, Members, Team

#: What a block gets where its launch is not known to say. No device has more.
_MOST_DYNAMIC_BYTES = 2**18
_ONE = (1,) * len(AXES)


def launch_kernel(
    machine: Machine, op: Node, kernel: Function, arguments: Sequence[Any], sizes: Point
) -> None:
    """The sizes that a kernel declares go before those that it is given."""
    declared = zip(sizes, kernel.launch_sizes or sizes, strict=True)
    sizes = tuple(known if isinstance(known, int) and size > 0 else size for size, known in declared)
    last = kernel.body.ops[-1] if kernel.body.ops else None
    grids = _grids(last) if type(last) is Grid else (None, None)
    _launch(
        machine, op, kernel, grids, machine.launch_sizes(op, sizes), lambda: machine.call(kernel, arguments)
    )


def _grids(blocks: Grid) -> tuple[Grid, Grid]:
    threads = blocks.body.ops[-1]
    assert isinstance(threads, Grid)
    return blocks, threads


def _launch(
    machine: Machine,
    op: Node,
    code: Node,
    grids: Sequence[Grid | None],
    sizes: Point,
    run: Callable[[], object],
    dynamic_bytes: int | None = None,
) -> None:
    """Blocks run one after another, and so do threads, unless a barrier in `code` makes them wait."""
    kinds = barriers_in(code)
    grid, block = sizes[: len(AXES)], sizes[len(AXES) :]

    def ranges(loop: Grid | None, counts: Point) -> list[range]:
        spans = [range(count) for count in counts]
        return machine.iterations(loop, spans) if loop and loop.dimensions else spans

    def run_block() -> None:
        team = Team(op, Members.THREADS, block, dynamic_bytes=dynamic_bytes)
        machine.run_team(team, ranges(grids[1], block), run, may_wait=not kinds.isdisjoint(BARRIERS))

    team = Team(op, Members.BLOCKS, grid)
    machine.run_team(team, ranges(grids[0], grid), run_block, may_wait=Barrier.GRID in kinds)


@runs(Grid)
def _grid(machine: Machine, op: Grid) -> Step:
    body, ivs = machine.region(op, op.regions[0]), [loop.iv for loop in op.dimensions]
    members = Members.THREADS if op.is_threads else Members.BLOCKS

    def as_one_thread(env: Env) -> None:
        member = machine.thread and machine.thread.among(members)
        assert member
        bind(env, ivs, member.point if ivs else ())
        body(env)

    def step(env: Env) -> None:
        if op.is_threads or (machine.block_team and not isinstance(op, Launch)):
            as_one_thread(env)
            return
        grids = _grids(op)
        sizes = [tuple(evaluator(loop.upper)(env)[0] for loop in grid.dimensions) or _ONE for grid in grids]
        given = op.shared_memory_size if isinstance(op, Launch) else None
        _launch(machine, op, op, grids, sizes[0] + sizes[1], lambda: as_one_thread(dict(env)), env.get(given))
        env.update(dict.fromkeys(op.results))

    return step


@runs(GridQuery)
def _query(machine: Machine, op: GridQuery) -> Step:
    asked = asked_by(op)

    def of_thread(kind: str, position: int) -> int:
        level, axis = divmod(position, len(AXES))
        member = machine.thread and machine.thread.among((Members.BLOCKS, Members.THREADS)[level])
        if member is None or _is_left_open(member.team, position):
            raise Unsupported("no launch around it gives its value")
        return member.point[axis] if kind == "id" else member.team.sizes[axis]

    def step(env: Env) -> None:
        if not (op.resolved or asked):
            raise Unsupported("no launch around it gives its value")
        first, *rest = values(env, op.resolved) or [of_thread(*part) for part in asked]
        env[op.results[0]] = first * rest[0] + rest[1] if rest else first

    return step


def _is_left_open(team: Team, position: int) -> bool:
    """Whether a kernel that is run as a function lacks this size."""
    start = team.op
    return (
        isinstance(start, Grid)
        and not isinstance(start, Launch)
        and not _grids(start)[position // len(AXES)].dimensions
    )


@runs(DYNAMIC_SHARED_MEMORY)
def _dynamic_shared_memory(machine: Machine, op: Node) -> Step:
    (result,) = op.results

    def step(env: Env) -> None:
        block = machine.block_team
        if block is None:
            raise Unsupported("no launch is around it")
        if op.name not in block.memory:
            size = _MOST_DYNAMIC_BYTES if block.dynamic_bytes is None else max(block.dynamic_bytes, 0)
            block.memory[op.name] = machine.allocate(op, result.memref_type, (size,))
        env[result] = block.memory[op.name]

    return step


@runs("gpu.barrier")
def _barrier(machine: Machine, op: Node) -> Step:
    """Any op that is declared a barrier runs as this one."""
    kind, loops = semantics(op).barrier, team_of(op)

    def step(env: Env) -> None:
        thread = machine.thread
        member = thread and _waiting_as(thread, kind, loops)
        if thread and member:
            warp = member.warp if kind is Barrier.WARP else None
            company = machine.wait(Wait(op, thread, member.team, warp, len(list(member.chain()))))
            if warp is None:
                machine.met(op, env, company)
        if op.results:
            raise Unsupported("what it gives is not modelled")

    return step


def _waiting_as(thread: Member, kind: Barrier, loops: Sequence[Node]) -> Member | None:
    """The member whose team a barrier joins."""
    if kind is Barrier.GRID:
        return thread.among(Members.BLOCKS) or thread
    if kind is Barrier.WARP:
        return thread.among(Members.THREADS)
    named = (member for member in thread.chain() if loops and member.team.op is loops[-1])
    return thread.among(Members.THREADS) or next(named, thread)
