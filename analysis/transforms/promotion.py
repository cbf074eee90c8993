"""Promotion: each iteration of a loop works on a local copy of the region that it touches.

With R and W the elements that the iteration reads and writes, the buffer is the box around both. The part of
R that is read before it is written is copied in, and W is copied back.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import islpy as isl

from polyregion.affine import Access, Function, Loop, Node, Value
from polyregion.affine.algebra.expressions import Expr
from polyregion.affine.passes.derivation import Derivation
from polyregion.affine.passes.dialects import dialect_of, ends_its_block, free
from polyregion.affine.passes.legalization import legalize, redirect
from polyregion.affine.tree import Exit, Grid, LoopOp
from polyregion.affine.tree.emitter import InsertionPoint
from polyregion.affine.tree.memory import Part
from polyregion.affine.tree.types import MemRefType

from ..dependences.analysis import Analysis, analysis_of
from ..model.effects.callees import may_be_barrier
from ..model.memory.aliases import aliases_of
from ..model.memory.overlap import may_overlap_itself
from ..model.wording import describe
from .buffers import Box
from .generation import within_budget
from .legality import parts, refused
from .nests import band_spanning, frees, stop_obstacle
from .symbols import Symbols, visible_at
from .working_set import WorkingSet
from .writer import Carried, Code, Heading, Writer, ast_of


def promote(
    loop: Loop, memref: Value | str, *, may_alias: bool = False, assume: str | Iterable[str] = ()
) -> Function:
    """A new function in which each iteration of `loop` works on a local copy of its region of `memref`.

    Exactly the elements that it writes are copied back. Raises IllegalTransformation.
    """
    op = band_spanning([loop])[0].op
    analysis, derivation = analysis_of(op.function, may_alias, assume), Derivation(op.function)
    memref = _memref_at(op, memref)
    accesses = _accesses(analysis, op, memref, may_alias)
    if not accesses:
        return derivation.function
    _require_plain_body(analysis, op, memref, may_alias)
    with within_budget(op):
        symbols = Symbols(analysis.model, visible_at(op.body.ops[0]))
        code = Code(derivation, symbols, dialect_of([op]), op)
        _rewrite(code, op, accesses, WorkingSet(analysis, symbols, op, accesses))
    return derivation.function


def _memref_at(op: LoopOp, memref: Value | str) -> Value:
    if not isinstance(memref, Value | str):
        raise TypeError(f"expected a memref or its name, not {memref!r}")
    visible = list(visible_at(op.body.ops[0] if op.body.ops else op))
    if isinstance(memref, str):
        named = [value for value in visible if value.name == memref.removeprefix("%")]
        if not named:
            raise ValueError(f"no value named {memref!r} is defined before {describe(op)}")
        # A Python variable may have been bound several times.
        memref = named[-1]
    if memref not in visible:
        raise ValueError(f"{memref} is not defined before {describe(op)}")
    if not isinstance(memref.type, MemRefType):
        raise ValueError(f"{memref} is no memref")
    return memref


def _accesses(analysis: Analysis, op: LoopOp, memref: Value, may_alias: bool) -> list[Access]:
    """The loads and stores to redirect. Any other op that may reach the memref must only read, as they do."""
    inside = set(parts(op))
    storages = set(aliases_of(op.function, may_alias).storages(memref))
    effects = [e for e in analysis.effects if e.node in inside and not storages.isdisjoint(e.storages)]
    accesses = [e.node for e in effects if isinstance(e.node, Access) and _is_plain(e.node, memref)]
    is_read_only = bool(accesses) and not any(effect.writes for effect in effects)
    for effect in effects:
        if effect.node not in accesses and not is_read_only:
            raise refused(f"{describe(effect.node)} may touch {memref}, and is no plain load or store of it")
    if accesses and not is_read_only and may_overlap_itself(analysis.model, analysis.model.buffer(memref)):
        writer = next(effect.node for effect in effects if effect.writes)
        raise refused(f"{describe(writer)} writes to {memref}, in which two subscripts may be one element")
    return accesses


def _is_plain(access: Access, memref: Value) -> bool:
    """Whether it would do the same with any other buffer that holds its elements."""
    if access.memref is not memref or isinstance(access, Part) or access.indices is None:
        return False
    if access.atomic or access.mask or access.unmodelled or not access.is_certain:
        return False
    return not any(access.wraps or lanes.clipped or lanes.scalable for lanes in access.lanes)


def _require_plain_body(analysis: Analysis, op: LoopOp, memref: Value, may_alias: bool) -> None:
    """Each iteration must get from its start to its end, and be alone with the memory in between."""
    inside, aliases = list(op.walk()), aliases_of(op.function, may_alias)
    if obstacle := stop_obstacle(analysis.model, inside):
        raise refused(obstacle)
    if isinstance(op, Grid):
        raise refused(f"{describe(op)} is shared out among threads")
    if len(op.regions[0].blocks) > 1:
        raise refused(f"the body of {describe(op)} has several blocks")
    for inner in inside:
        if may_be_barrier(inner):
            raise refused(f"{describe(inner)} waits for other threads")
        if isinstance(inner, Exit) and inner.target not in inside:
            raise refused(f"the {inner.kind} at line {inner.location.line} leaves an iteration early")
        freed = {storage for value in inner.operands for storage in aliases.storages(value)}
        if frees(inner) and not freed.isdisjoint(aliases.storages(memref)):
            raise refused(f"{describe(inner)} may free {memref}")
    if _terminators(op) and any(node in analysis.names for node in parts(op.body.ops[-1])):
        raise refused(f"{describe(op.body.ops[-1])} touches memory as an iteration ends")


def _terminators(op: LoopOp) -> list[Node]:
    return [last for last in op.body.ops[-1:] if ends_its_block(last)]


def _rewrite(code: Code, op: LoopOp, accesses: Sequence[Access], regions: WorkingSet) -> None:
    derivation, emitter, memref = code.derivation, code.emitter, accesses[0].memref
    box = Box(code, regions.touched, regions.context)
    local, home = box.allocate(memref.memref_type.element, f"{memref.name}_local"), derivation.copy_of(memref)
    for access in accesses:
        copy = derivation.copy_of(access)
        assert copy.indices is not None
        redirect(copy, local, box.place(code.expressions.results(copy.indices)))
        copy.is_rewritten = True
        if "alignment" in copy.attributes:
            # That promise is about the old address. Whatever else it has is only a hint.
            copy.attributes, copy.attribute_text = {}, ""
    afterwards = InsertionPoint()
    _Copy(code, regions.live_in, home, box, local, accesses, is_back=False).run(regions.context)
    with emitter.inside(afterwards):
        _Copy(code, regions.written, home, box, local, accesses, is_back=True).run(regions.context)
        free(emitter, local)
    before = emitter.take()
    with emitter.inside(afterwards):
        after = emitter.take()
    loop = derivation.copy_of(op)
    derivation.insert(loop, len(op.body.ops) - len(_terminators(op)), after)
    derivation.insert(loop, 0, before)
    legalize([*before, *map(derivation.copy_of, accesses), *after])


class _Copy(Writer):
    """The loops that copy a set of elements to a local buffer, or back from it."""

    def __init__(
        self,
        code: Code,
        elements: isl.Set,
        home: Value,
        box: Box,
        local: Value,
        accesses: Sequence[Access],
        is_back: bool,
    ) -> None:
        super().__init__(code, [elements.identity()])
        self._home, self._box, self._local, self._is_back = home, box, local, is_back
        #: A finding on the copy points at the access that it is made for.
        self._origin = next((access for access in accesses if access.is_write == is_back), accesses[0])

    def run(self, context: isl.Set) -> None:
        if self.times[0].intersect_params(context).is_empty():
            return
        outside, self.emitter.position = self.emitter.position, self._origin
        self.write(ast_of(self.times, context))
        self.emitter.position = outside

    def heading(self, dimension: int, statements: Sequence[int]) -> Heading:
        return Heading(f"{self._home.name}_{'out' if self._is_back else 'in'}{dimension}", self._origin)

    def statement(self, number: int, iteration: Sequence[Expr], carried: Carried) -> Carried:
        dialect, place = self.code.dialect, self.expressions.map(iteration)
        if self._is_back:
            self.emitter.emit(
                dialect.access(self._home, place, self._box.load(self._local, iteration, "element"))
            )
        else:
            element = self.emitter.result(
                dialect.access(self._home, place), self._home.memref_type.element, "element"
            )
            self._box.store(self._local, iteration, element)
        return carried
