"""Brings all that threads do into one function, as before outlining, so that one schedule orders it."""

from __future__ import annotations

from collections.abc import Hashable

from ..tree import (
    Alloc,
    Block,
    Exit,
    ExitKind,
    Forward,
    Function,
    Grid,
    Index,
    Node,
    Region,
    Successor,
    Value,
)
from ..tree.contents import Contents
from ..tree.control import Launch
from ..tree.coverage import launched_kernel
from ..tree.emitter import locate
from ..tree.functions import KernelCall
from ..tree.grids import (
    AXES,
    DYNAMIC_SHARED_MEMORY,
    is_workgroup_memory,
    launch_sizes,
    resolve_queries,
    size_parameter,
)
from ..tree.rewriting import holders, replace_op
from ..tree.semantics import Control, semantics
from ..tree.teams import BranchToReturn, calls_a_barrier, is_parallel, teams_in
from .cfg import ControlFlowGraph
from .inlining import Inliner
from .kernels import add_grids
from .linear import constant_of


def has_threads(contents: Contents) -> bool:
    """Whether a function is a kernel, launches one, or has a parallel loop with a barrier."""
    if contents.function.launch_sizes:
        return True
    if contents.has(KernelCall) and any(map(launched_kernel, contents.ops)):
        return True
    if not contents.has_parallel_loops:
        return False
    return bool(teams_in(contents.function)) or any(map(calls_a_barrier, contents.ops))


def gather_threads(function: Function) -> None:
    """Inline each launch, and each call that threads make. A kernel gets its own grids."""
    inliner = Inliner()
    if function.launch_sizes:
        inliner.inline_calls(function)
        function.launch_sizes = _with_threads(function)
        add_grids(function, function.launch_sizes)
    for op in list(function.walk()):
        if isinstance(op, KernelCall) and (kernel := launched_kernel(op)):
            replace_op(op, [_inlined(op, inliner.copy_of(kernel), inliner)])
        elif isinstance(op, Launch) or (is_parallel(op) and any(map(calls_a_barrier, op.walk()))):
            inliner.inline_calls(op)
    for op in holders(function):
        if isinstance(op, Launch) and op.dimensions:
            _resolve_in(op)
        if isinstance(op, Grid) and op.is_threads and not _is_in_threads(op):
            _hoist_workgroup_memory(op, inliner)
            _end_threads_at_returns(op)


def _with_threads(kernel: Function) -> tuple[Index | None, ...]:
    """Its sizes, with those that its callees ask for. One that asks for no thread may still run in many."""
    sizes = list(launch_sizes(kernel, kernel.launch_sizes))
    if all(size is None for size in sizes[len(AXES) :]):
        sizes[len(AXES)] = size_parameter(kernel, len(AXES))
    return tuple(sizes)


def _inlined(op: KernelCall, kernel: Function, inliner: Inliner) -> Launch:
    inliner.inline_calls(kernel)
    add_grids(kernel, op.sizes)
    launch = locate(Launch(op.name, []), op)
    arguments = locate(Forward(op.arguments, kernel.arguments), op)
    launch.adopt(Region([Block((), [arguments, *kernel.body.ops])]))
    launch.define(*op.results)
    return launch


def _resolve_in(launch: Launch) -> None:
    """Answer the queries that came with its callees."""
    threads = launch.body.ops[-1]
    assert isinstance(threads, Grid)
    loops = (*launch.dimensions, *threads.dimensions)
    resolve_queries(threads, [loop.iv for loop in loops], [loop.upper.operands[0] for loop in loops])


def _is_in_threads(op: Node) -> bool:
    return any(isinstance(outer, Grid) and outer.is_threads for outer in op.ancestors())


def _hoist_workgroup_memory(threads: Grid, inliner: Inliner) -> None:
    """A block has one buffer for each op as it is written, however often that runs or was inlined."""
    firsts: dict[Hashable, Node] = {}
    for op in list(threads.walk()):
        if not (op.results and is_workgroup_memory(op.results[0])):
            continue
        is_dynamic = op.name == DYNAMIC_SHARED_MEMORY
        if not (is_dynamic or (type(op) is Alloc and _fix_sizes(op))):
            continue
        first = firsts.setdefault(op.name if is_dynamic else inliner.originals.get(op, op), op)
        if first is op:
            replace_op(op, [])
            replace_op(threads, [op, threads])
        elif first.results[0].type == op.results[0].type:
            replace_op(op, [locate(Forward(first.results, op.results), op)])
        else:
            cast = locate(Node("llvm.bitcast", first.results), op)
            cast.define(*op.results)
            replace_op(op, [cast])


def _fix_sizes(op: Alloc) -> bool:
    """Put numbers in place of sizes that are constants. Returns whether it then needs no operand."""
    sizes = [constant_of(size) if isinstance(size, Value) else size for size in op.sizes]
    if None in sizes or op.symbols:
        return False
    fixed = Alloc(op.name, [size or 0 for size in sizes])
    op.operands = ()
    vars(op).update(vars(fixed))
    return True


def _end_threads_at_returns(threads: Grid) -> None:
    for op in threads.walk():
        if isinstance(op, Exit) and op.kind is ExitKind.RETURN:
            op.kind, op.target, op.operands = ExitKind.CONTINUE, threads, ()
    for holder in holders(threads):
        if isinstance(holder, Grid) and len(holder.regions[0].blocks) > 1:
            _mark_branches_to_returns(holder)


def _mark_branches_to_returns(threads: Grid) -> None:
    """Structuring makes conditions of them, and they would then look like any other. Loops end so too."""
    (region,) = threads.regions
    graph = ControlFlowGraph(region)
    in_loops = {block for header in graph.back_edges for block in graph.natural_loop(header)}
    for block in graph.order:
        branch = block.ops[-1] if block.ops else None
        if branch is None or len(branch.successors) < 2 or block in in_loops:
            continue
        successors = list(branch.successors)
        for position, successor in enumerate(successors):
            if not successor.arguments and _only_returns(successor.block):
                jump = locate(Node("cf.br"), branch)
                jump.successors = (successor,)
                region.blocks.append(Block((), [locate(BranchToReturn(), branch), jump]))
                successors[position] = Successor(region.blocks[-1])
        branch.successors = tuple(successors)
    threads.adopt(region)


def _only_returns(block: Block) -> bool:
    return len(block.ops) == 1 and semantics(block.ops[0]).control in (Control.RETURN, Control.YIELD)
