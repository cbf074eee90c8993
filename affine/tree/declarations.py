"""The one table of what each op does. See `semantics` for what the entries mean."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .arithmetic import BINARY, CASTS, UNARY, in_dialect
from .control import Exit, Grid, GridQuery, If, LoopOp, Unreduced
from .functions import Call, Function
from .grids import DYNAMIC_SHARED_MEMORY, LANE_QUERIES
from .memory import Access, Alloc, GetGlobal, Global, Realloc, Transfer
from .nodes import Forward, Node, Undefined
from .scalars import Apply, Constant, Extract, Linearize
from .semantics import (
    Barrier,
    Combiner,
    Control,
    Effects,
    Reach,
    RegionFlow,
    Results,
    Semantics,
    Threads,
    declare,
    declare_dialects,
)
from .sizes import ArrayOp
from .structured import LoopIndex, Structured
from .teams import BranchToReturn
from .tensors import Clone, Conversion
from .values import Value
from .views import Reshape, View

#: It touches no memory. An address that goes in may come out.
PURE = Semantics(effects=Effects.NONE, captures=False, results=Results.DERIVED, barrier=Barrier.NEVER)
#: It touches no memory, and gives no address.
NUMERIC = replace(PURE, results=Results.NUMBERS)
#: It passes control and values on, and does nothing else.
STRUCTURE = replace(PURE, results=Results.FORWARDED)
#: It may do anything to the memory that it is given, and nothing to any other.
ON_OPERANDS = Semantics(effects=Effects.OPERANDS, captures=False, barrier=Barrier.NEVER)
#: The same, and it indexes nothing but memrefs: it takes a tensor or an object as a whole.
ON_MEMREFS = replace(ON_OPERANDS, reach=Reach.MEMREFS)


def _choices(op: Node) -> Iterable[tuple[Value, Value]]:
    return [(choice, result) for choice in op.operands[1:] for result in op.results]


def _pairs(op: Node) -> Iterable[tuple[Value, Value]]:
    return zip(op.operands, op.results, strict=True)


def _first_operand(op: Node) -> Sequence[Value]:
    return op.operands[:1]


def _second_operand(op: Node) -> Sequence[Value]:
    return op.operands[1:2]


# Whole dialects.
declare_dialects(ON_MEMREFS, "arith", "math", "index", "complex", "ub", "shape", "quant")
declare_dialects(ON_OPERANDS, "linalg", "tensor", "memref", "bufferization", "tosa")
declare_dialects(replace(ON_OPERANDS, reach=Reach.ARRAYS), "vector")
# These describe or rewrite programs, and are no part of one.
declare_dialects(ON_MEMREFS, "transform", "pdl", "pdl_interp", "irdl")

# Python. What is no subscript of an array and no function of NumPy's raises rather than leave its bounds.
_ON_OBJECTS = replace(ON_MEMREFS, captures=True)
_STAYS_INSIDE = replace(_ON_OBJECTS, reach=Reach.NOTHING)
_PYTHON_CALL = Semantics(effects=Effects.CALL, barrier=Barrier.NEVER, reach=Reach.MEMREFS)
declare_dialects(_ON_OBJECTS, "python")
declare(_PYTHON_CALL, "python.call")
declare(replace(_PYTHON_CALL, barrier=Barrier.MAYBE), "python.device_call")
declare(replace(_PYTHON_CALL, reach=Reach.NOTHING), "python.container_call")
declare(PURE, "python.list_view")
declare(replace(_STAYS_INSIDE, effects=Effects.READS), *in_dialect("python", "asarray element view unpack"))
declare(
    _STAYS_INSIDE,
    *in_dialect("python", "getattr getitem next variable index len format fill builtin_call"),
    *in_dialect("python", "object tuple list dict collect"),
)
declare(
    replace(_STAYS_INSIDE, is_deterministic=True),
    *in_dialect("python", "test compare binary unary arithmetic float int"),
)
declare(Semantics(barrier=Barrier.NEVER, reach=Reach.NOTHING), "python.setentry", "python.delitem")
declare(
    Semantics(barrier=Barrier.NEVER, reach=Reach.MEMREFS),
    *in_dialect("python", "setfield setattr setglobal"),
    *in_dialect("python", "yield yieldfrom await"),  # Any code may run before the function goes on.
    *in_dialect("tosa", "variable_read variable_write variable.read variable.write custom"),
)
declare(replace(ON_MEMREFS, captures=True), "builtin.unrealized_conversion_cast")

# Output.
declare(replace(ON_MEMREFS, does_io=True), "gpu.printf")
declare(replace(ON_OPERANDS, reach=Reach.ARRAYS, does_io=True), "vector.print")
declare(replace(_STAYS_INSIDE, does_io=True), "python.print")

# Ops that are not modelled, with what is needed to tell whether they are unchecked.
declare(Semantics(reach=Reach.ANYWHERE), "llvm.inline_asm", "nvvm.inline_ptx", "emitc.verbatim")
declare(Semantics(reach=Reach.MEMREFS), "llvm.br", "llvm.cond_br", "llvm.switch")
_OPENMP = Semantics(effects=Effects.OPERANDS, regions=RegionFlow.RUNS_ONCE, barrier=Barrier.NEVER)
LOOP_WRAPPERS = in_dialect("omp", "wsloop simd distribute taskloop loop")
_WORKSHARING = replace(_OPENMP, threads=Threads.WORKSHARING)
declare(replace(_OPENMP, threads=Threads.TEAM, teams=("threads",)), "omp.parallel")
declare(replace(_OPENMP, threads=Threads.TEAM, teams=("league",)), "omp.teams")
declare(replace(_WORKSHARING, teams=("threads",)), "omp.wsloop")
declare(replace(_WORKSHARING, teams=("league",)), "omp.distribute")
declare(replace(_WORKSHARING, teams=("threads", "league")), "omp.loop")
declare(_WORKSHARING, "omp.simd", "omp.taskloop")
declare(
    Semantics(threads=Threads.OTHER),
    *in_dialect("omp", "task sections workshare workdistribute"),
    *in_dialect("acc", "parallel kernels loop"),
    *("async.execute", "gpu.warp_execute_on_lane_0", "vector.warp_execute_on_lane_0"),
)

# Arithmetic.
declare(PURE, *UNARY, *BINARY, *CASTS, Apply, Extract, Linearize, Unreduced, "ub.poison")
declare(NUMERIC, Constant, GridQuery, "arith.cmpi", "arith.cmpf", "vector.vscale")
declare(NUMERIC, Undefined, "vector.create_mask", "vector.constant_mask")
declare(replace(STRUCTURE, forwards=_choices), "arith.select")
declare(replace(STRUCTURE, forwards=_pairs), Forward)
for _name in ("addi", "addf", "muli", "mulf", "andi", "ori", "xori"):
    declare(replace(PURE, combiner=Combiner(_name)), f"arith.{_name}")
for _name in ("minimumf", "maximumf", "minnumf", "maxnumf"):
    declare(replace(PURE, combiner=Combiner(_name)), f"arith.{_name}")
for _name in ("mins", "maxs", "minu", "maxu"):
    declare(replace(PURE, combiner=Combiner(_name)), f"arith.{_name}i")
declare(replace(PURE, combiner=Combiner("addi", 0)), "arith.subi")
declare(replace(PURE, combiner=Combiner("addf", 0)), "arith.subf")
declare(replace(PURE, combiner=Combiner("addf", 2)), "math.fma", "vector.fma")

# Memory.
declare(replace(ON_OPERANDS, effects=Effects.ACCESSES, regions=RegionFlow.RUNS_ONCE), Access, Transfer)
declare(replace(PURE, results=Results.FRESH), Alloc, GetGlobal)
declare(replace(ON_OPERANDS, touched=_first_operand, results=Results.FRESH), Realloc)
declare(PURE, View)
declare(replace(PURE, effects=Effects.READS, touched=_second_operand), Reshape)
declare(NUMERIC, "memref.dim", "memref.rank", "memref.prefetch", "affine.prefetch")
declare(replace(NUMERIC, frees=True), "memref.dealloc", "gpu.dealloc", "bufferization.dealloc")
declare(NUMERIC, "gpu.wait", "gpu.host_register", "gpu.host_unregister")
declare(replace(ON_OPERANDS, reach=Reach.NOTHING, results=Results.NUMBERS), "gpu.memset")
declare(replace(PURE, results=Results.ADDRESS), "memref.extract_aligned_pointer_as_index")

# Tensors and structured ops.
_ON_ARRAYS = replace(NUMERIC, effects=Effects.ACCESSES, regions=RegionFlow.NEST)
declare(replace(NUMERIC, regions=RegionFlow.NEST), ArrayOp)
declare(_ON_ARRAYS, Structured)
declare(replace(_ON_ARRAYS, captures=True), Conversion)
declare(replace(_ON_ARRAYS, results=Results.FRESH), Clone)
declare(NUMERIC, LoopIndex, "tensor.dim", "tensor.rank", "bufferization.dealloc_tensor")

# Regions.
declare(replace(STRUCTURE, regions=RegionFlow.NEVER), Function, Global)
declare(replace(STRUCTURE, regions=RegionFlow.COUNTED), LoopOp)
declare(replace(STRUCTURE, regions=RegionFlow.COUNTED, threads=Threads.GRID), Grid)
declare(replace(STRUCTURE, regions=RegionFlow.ONE_OF), If, "scf.index_switch")
declare(replace(STRUCTURE, regions=RegionFlow.WHILE), "scf.while")
declare(replace(STRUCTURE, regions=RegionFlow.UNTIL_EXIT), "python.while", "cf.loop")
declare(replace(STRUCTURE, regions=RegionFlow.RUNS_ONCE), "scf.execute_region", "memref.alloca_scope")
declare(replace(STRUCTURE, regions=RegionFlow.RUNS_ONCE), "builtin.module", "gpu.module")
declare(replace(STRUCTURE, regions=RegionFlow.RUNS_ONCE, masks=True), "vector.mask")
declare(
    replace(STRUCTURE, regions=RegionFlow.RUNS_ONCE),
    *("scf.forall.in_parallel", "scf.foreach_thread.perform_concurrently"),
)
declare(ON_MEMREFS, "scf.reduce")

# Control.
declare(Semantics(effects=Effects.CALL), Call, "func.call_indirect", "llvm.call", "gpu.launch_func")
declare(replace(PURE, results=Results.UNKNOWN), "polyregion.results")  # Of a call that was inlined.
declare(replace(NUMERIC, control=Control.ASSERT), "cf.assert")
declare(replace(STRUCTURE, control=Control.EXIT), Exit)
declare(replace(STRUCTURE, control=Control.BRANCH), "cf.br", "cf.cond_br", "cf.switch")
declare(replace(STRUCTURE, control=Control.CONDITION), "scf.condition")
declare(replace(STRUCTURE, control=Control.RETURN), "func.return", "gpu.return", "llvm.return")
declare(
    replace(STRUCTURE, control=Control.YIELD),
    *("affine.yield", "scf.yield", "scf.reduce.return", "vector.yield", "linalg.yield", "tensor.yield"),
    *("memref.atomic_yield", "memref.alloca_scope.return", "gpu.terminator", "gpu.yield"),
    *("omp.yield", "omp.terminator"),
)

# GPU threads.
declare(
    replace(NUMERIC, barrier=Barrier.ALWAYS),
    *("gpu.barrier", "nvvm.barrier0", "rocdl.barrier", "amdgpu.lds_barrier"),
)
declare(replace(NUMERIC, barrier=Barrier.GRID), "polyregion.grid_barrier")
declare(replace(NUMERIC, barrier=Barrier.WARP), "nvvm.bar.warp.sync")
declare(
    replace(NUMERIC, barrier=Barrier.WITHIN_WARP),
    *in_dialect("gpu", "shuffle rotate subgroup_reduce subgroup_broadcast"),
    *in_dialect("nvvm", "shfl.sync vote.sync vote.ballot.sync match.sync redux.sync"),
)
declare(replace(NUMERIC, barrier=Barrier.FENCE), "nvvm.memory.barrier", "llvm.fence")
declare(replace(NUMERIC, barrier=Barrier.MAYBE), "gpu.all_reduce", "nvvm.barrier", "rocdl.s.barrier")
declare(NUMERIC, *LANE_QUERIES, "gpu.subgroup_size", "gpu.num_subgroups", BranchToReturn)
declare(replace(PURE, results=Results.FRESH), DYNAMIC_SHARED_MEMORY)

# The LLVM dialect, as far as lowered loop nests mix it in.
declare(
    PURE,
    *in_dialect("llvm", "mlir.constant mlir.undef mlir.poison mlir.zero icmp fcmp select freeze"),
    *in_dialect("llvm", "add sub mul sdiv udiv srem urem and or xor shl lshr ashr"),
    *in_dialect("llvm", "fadd fsub fmul fdiv frem fneg sext zext trunc fpext fptrunc"),
    *in_dialect("llvm", "sitofp uitofp fptosi fptoui bitcast addrspacecast getelementptr ptrtoint"),
    *in_dialect("llvm", "extractvalue insertvalue extractelement insertelement shufflevector"),
)
declare(
    PURE,
    "llvm.mlir.addressof",
    *in_dialect("llvm.intr", "abs smin smax umin umax ctlz cttz ctpop bswap bitreverse fshl fshr"),
    *in_dialect("llvm.intr", "fabs sqrt pow powi exp exp2 log log2 log10 sin cos fma fmuladd copysign"),
    *in_dialect("llvm.intr", "floor ceil trunc round roundeven rint nearbyint minnum maxnum minimum maximum"),
    *in_dialect(
        "llvm.intr.vp", "add sub mul and or xor shl lshr ashr fadd fsub fmul fdiv fneg fma select merge"
    ),
    *in_dialect("llvm.intr.vp.reduce", "add mul and or xor smin smax umin umax fadd fmul fmin fmax"),
    *in_dialect("llvm.intr.vector.reduce", "add mul and or xor smin smax umin umax fadd fmul fmin fmax"),
)
