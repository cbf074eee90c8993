"""The one generator: writes the statements of a static control part anew, in the order of their times.

A statement that needs the result of another gets it directly, if that has just been computed for the same
iteration. Otherwise the value passes through a new buffer, with an element for each iteration.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from functools import cached_property

import islpy as isl

from polyregion.affine.algebra.expressions import Expr
from polyregion.affine.passes.derivation import Derivation, free_values
from polyregion.affine.passes.dialects import dialect_of, free, from_index
from polyregion.affine.passes.legalization import NoTwin, legalize
from polyregion.affine.tree import Exit, Loop, Node, Value
from polyregion.affine.tree.nodes import Counterparts
from polyregion.affine.tree.rewriting import clone, replace_uses, users
from polyregion.affine.tree.semantics import Control, semantics

from ..model.schedule import IN, OUT
from ..model.wording import describe
from ..presburger import sets
from .bands import equal_in, formula_of, in_time, is_constant, padded
from .buffers import Box
from .legality import refused
from .scop import Scop, Statement, can_be_stored
from .writer import Carried, Code, Heading, Writer, ast_of


class Marking(Enum):
    """Which of the new loops that are proved parallel are marked so."""

    ALL = auto()
    AS_WRITTEN = auto()  # Those that stand for a parallel loop. Loops of one iteration are kept, too.


@contextmanager
def within_budget(op: Node) -> Iterator[None]:
    """For all that isl does in the rewriting of `op`."""
    try:
        with sets.budget(40):
            yield
    except sets.TooHard as error:
        raise refused(f"{describe(op)} could not be rewritten: {error}") from None
    except NoTwin as error:
        raise refused(f"{describe(error.op)} needs affine operands, and would not get them") from None


def generate(
    derivation: Derivation, scop: Scop, times: Mapping[Statement, isl.Map], depth: int, marking: Marking
) -> None:
    """Replace the ops of `scop` in the copy. `times` are as in a legal `Candidate` of this `depth`."""
    complete = _completed(scop, times, depth)
    scanned = [time.intersect_domain(s.domain) for s, time in zip(scop.statements, complete, strict=True)]
    names = list(dict.fromkeys(name for time in scanned for name in sets.names_of(time)))
    context = scop.symbols.context(scop.scope, names)
    ast = ast_of(scanned, context) if scanned else None
    own = depth - len(scop.ops[0].loops) + max((time.dim(OUT) for time in times.values()), default=0)

    def written(derivation: Derivation, stored: Sequence[Value]) -> _Generator:
        code = Code(derivation, scop.symbols, dialect_of(scop.loops), scop.origin)
        generator = _Generator(code, scanned, scop, complete, marking)
        if marking is Marking.AS_WRITTEN:
            generator.kept_dimensions = [
                k for k in range(own) if not all(is_constant(t, k) for t in complete)
            ]
        generator.run(ast, dict.fromkeys(stored, context))
        return generator

    # Only writing the code tells which values are not at hand, so it is first tried on a scratch copy.
    crosses = len(scop.statements) > 1
    missing = written(Derivation(derivation.written), ()).missing if crosses else {}
    generator = written(derivation, list(missing))
    ops = generator.emitter.take()
    derivation.replace(scop.ops, ops, scop.kept)
    replace_uses(
        derivation.function, {derivation.copy_of(old): new for old, new in generator.results.items()}
    )
    derivation.rename(generator.results)
    legalize(ops)


def untied(statement: Statement, number: int, time: isl.Map) -> isl.Map:
    """Ties go to the statement with the lower number, and then to the earlier iteration."""
    counters = [] if time.is_injective() else statement.counters
    return time.flat_range_product(statement.time([number, *counters]))


def _completed(scop: Scop, times: Mapping[Statement, isl.Map], depth: int) -> list[isl.Map]:
    """Times over the opened loops alone, with ties broken, so that each is one to one."""
    outer = scop.scope.written_inductions
    found = []
    for number, statement in enumerate(scop.statements):
        time = scop.within_outer_loops(times[statement])
        shared = statement.time(statement.counters[: depth - len(outer)])
        found.append(shared.flat_range_product(untied(statement, number, time)))
    length = max((time.dim(OUT) for time in found), default=0)
    return [padded(time, length) for time in found]


class _Generator(Writer):
    def __init__(
        self,
        code: Code,
        scanned: Sequence[isl.Map],
        scop: Scop,
        formulas: Sequence[isl.Map],
        marking: Marking,
    ) -> None:
        super().__init__(code, scanned)
        self.scop, self.marking = scop, marking
        #: The times, for any iteration at all.
        self.formulas = formulas
        self.homes = scop.homes()
        self._outer_depth = len(scop.ops[0].loops)
        #: The new value of each written one, by the iteration of the opened loops that it is defined in.
        self.values = ChainMap[tuple[Value, tuple[Expr, ...]], Value]()
        self.buffers: dict[Value, tuple[Box, Value]] = {}
        #: The values that were needed where they are not at hand, and have no buffer.
        self.missing: dict[Value, None] = {}
        #: The new values of those that are used after the part.
        self.results: dict[Value, Value] = {}

    def run(self, ast: isl.AstNode | None, stored: Mapping[Value, isl.Set]) -> None:
        for value, context in stored.items():
            assert value.owner is not None and value.type is not None
            box = Box(self.code, self.homes[value.owner].domain, context)
            self.buffers[value] = box, box.allocate(value.type, f"{value.name}_saved")
        scop = self.scop
        carried: Carried = ()
        if scop.carries:
            carried = [self.code.derivation.copy_of(init) for init in scop.loops[0].inits]
        if ast is not None:
            carried = self.write(ast, carried)
        if scop.carries:
            self.results = dict(zip(scop.loops[0].results, carried, strict=True))
        else:
            self._hand_over()
        for _, buffer in self.buffers.values():
            free(self.emitter, buffer)

    def _hand_over(self) -> None:
        scop = self.scop
        defined = [value for op in scop.ops if op not in scop.kept for value in op.results]
        uses = users(scop.model.function) if defined else {}
        for value in defined:
            if any(set(scop.ops).isdisjoint((user, *user.ancestors())) for user, _ in uses.get(value, ())):
                self._compute([value], ())
                self.results[value] = self._value(value, ())

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.values = self.values.new_child()
        yield
        self.values = self.values.parents

    def heading(self, dimension: int, statements: Sequence[int]) -> Heading:
        for number in sorted(statements, key=lambda number: -len(self.scop.statements[number].loops)):
            name, loops = loop_name(self.formulas[number], dimension, self.scop.statements[number].loops)
            if loops:
                may_mark = self.marking is Marking.ALL or loops[-1].op.is_parallel
                return Heading(name, loops[-1].op, may_mark and self._is_parallel(dimension, statements))
        return Heading("part", self.scop.origin)

    @cached_property
    def _edges(self) -> list[tuple[int, int, isl.Map]]:
        numbers = {statement: number for number, statement in enumerate(self.scop.statements)}
        formulas = dict(zip(self.scop.statements, self.formulas, strict=True))
        return [
            (numbers[e.source], numbers[e.sink], pairs) for e, pairs in in_time(self.scop.edges(), formulas)
        ]

    def _is_parallel(self, dimension: int, statements: Sequence[int]) -> bool:
        """Whether all that is ordered within one iteration of the outer loops is in one iteration of it."""
        if self.scop.carries:
            return False
        for source, sink, pairs in self._edges:
            if source in statements and sink in statements:
                pairs = equal_in(pairs, range(dimension))
                if not pairs <= equal_in(pairs, [dimension]):
                    return False
        return True

    def statement(self, number: int, iteration: Sequence[Expr], carried: Carried) -> Carried:
        statement, at = self.scop.statements[number], tuple(iteration)
        if carried:
            arguments = self.scop.loops[-1].carried
            self.values.update({(old, at): new for old, new in zip(arguments, carried, strict=True)})
        ops = statement.ops
        is_yield = bool(carried) and semantics(ops[-1]).control is Control.YIELD
        self._compute([value for op in ops for value in free_values(op)], at, ops[:-1] if is_yield else ops)
        return [self._value(value, at) for value in ops[-1].operands] if is_yield else carried

    def _compute(self, needed: Sequence[Value], at: tuple[Expr, ...], ops: Sequence[Node] = ()) -> None:
        """Copy `ops`, and the inert ops that make what is `needed`, in their order."""
        chosen, pending = set(ops), list(needed)
        while pending:
            value = pending.pop()
            owner = value.owner
            if (
                owner
                and owner in self.scop.inert
                and owner not in chosen
                and self._key(value, at) not in self.values
            ):
                chosen.add(owner)
                pending += free_values(owner)
        counterparts: Counterparts = {}
        for op in sorted(chosen, key=self.scop.positions.__getitem__):
            counterparts |= {value: self._value(value, at) for value in free_values(op)}
            self._retarget_exits(op, counterparts)
            copy = clone(op, counterparts)
            self.emitter.point.ops.append(copy)
            for old, new in zip(op.results, copy.results, strict=True):
                self.values[self._key(old, at)] = new
                if old in self.buffers:
                    box, buffer = self.buffers[old]
                    box.store(buffer, at, new)
        self.code.derivation.note_moved({k: v for k, v in counterparts.items() if k not in self.scop.opened})

    def _retarget_exits(self, op: Node, counterparts: Counterparts) -> None:
        """A `continue` can stay only if nothing else has come to share its loop."""
        scop = self.scop
        for inner in (op, *op.walk()):
            if isinstance(inner, Exit) and inner.target in scop.opened:
                is_alone = len(scop.statements) == 1 and inner.target is scop.loops[-1] and not scop.carries
                if not (is_alone and self.kept_dimensions[-1] in self.loops):
                    raise refused(f"the {inner.kind} at line {inner.location.line} would skip other code")
                counterparts[inner.target] = self.loops[max(self.loops)]

    def _key(self, value: Value, at: tuple[Expr, ...]) -> tuple[Value, tuple[Expr, ...]]:
        owner = value.owner
        assert owner is not None
        depth = len(owner.loops) - self._outer_depth
        if owner in self.scop.opened:
            depth += len(owner._own_loops())
        return value, at[:depth]

    def _value(self, value: Value, at: tuple[Expr, ...]) -> Value:
        owner = value.owner
        if owner not in self.scop.positions:
            return self.code.derivation.copy_of(value)
        key = self._key(value, at)
        if key not in self.values:
            self.values[key] = self._fetch(*key)
        return self.values[key]

    def _fetch(self, value: Value, at: tuple[Expr, ...]) -> Value:
        owner = value.owner
        assert owner is not None
        if owner in self.scop.opened:
            loops = (*owner.loops, *owner._own_loops())[self._outer_depth :]
            ivs = [loop.iv for loop in loops]
            if value not in ivs:
                raise refused(f"{value} is carried by {describe(owner)}, and used between the loops")
            index = self.expressions.value(at[ivs.index(value)], value.name)
            return from_index(self.emitter, index, value.type, value.name)
        if value in self.buffers:
            box, buffer = self.buffers[value]
            return box.load(buffer, at, value.name)
        if not can_be_stored(value):
            raise refused(f"{value}, from {describe(owner)}, cannot be kept until it is used")
        self.missing[value] = None
        return value


def loop_name(time: isl.Map, dimension: int, loops: Sequence[Loop]) -> tuple[str, list[Loop]]:
    """A name such as `i`, `i_tile` or `t_i` for one dimension of a time, and the loops that it rests on."""
    formula = formula_of(time, dimension)
    used = [k for k in range(len(loops)) if formula.involves_dims(IN, k, 1)]
    name = "_".join(loops[k].iv.name for k in used)
    if formula.dim(isl.dim_type.div):
        name += "_tile"
    elif len(used) == 1 and formula.get_coefficient_val(IN, used[0]).is_neg():
        name += "_reversed"
    elif len(used) == 1 and not (
        formula.get_coefficient_val(IN, used[0]).is_one() and formula.get_constant_val().is_zero()
    ):
        name += "_shifted"
    return name, [loops[k] for k in used]
