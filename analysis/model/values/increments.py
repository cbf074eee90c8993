"""What some iterations add to a counter, where each adds the same or a constant more than the last.

For `k += s` each adds s. For the outer loop of `for i in range(n): for j in range(i): k += 1` they add 0, 1,
2 and so on, as in a packed triangle.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from math import inf

from polyregion.affine.passes.linear import bits_of, constant_of, is_wide
from polyregion.affine.tree import Apply, Exit, ExitKind, Forward, Loop, LoopOp, Node, Value, ValueMap
from polyregion.affine.tree.flow import carried_by, incoming
from polyregion.affine.tree.rewriting import defined_by
from polyregion.affine.tree.table import OpTable

from ...presburger import from_sympy
from ...presburger.conditions import Substitution
from ...presburger.terms import ZERO, Role, Term, Variable, ceildiv, floordiv, maximum, minimum
from ..builder import ModelBuilder, is_unsigned
from .large_maps import LARGE_CONSTANT
from .overflow import ORDINARY

_MAX_VALUES = 64
_OPERATIONS = OpTable[Callable[[Term, Term], Term]]()
_OPERATIONS.add(operator.add, "arith.addi")
_OPERATIONS.add(operator.sub, "arith.subi")
_OPERATIONS.add(operator.mul, "arith.muli")


class _Varies(Exception):
    """A value is not known to be the same in all iterations, apart from the counter's share in it."""


def total_change(builder: ModelBuilder, carried: Value, count: Term) -> Term | None:
    """That of the first `count` iterations. It is right modulo the counter's width."""
    if not is_wide(carried) or is_unsigned(carried.type) or carried.owner is None:
        return None
    try:
        return _Body(builder, carried.owner).total_change(carried, count)
    except (_Varies, ArithmeticError):
        return None


def has_break(loop: Node) -> bool:
    return any(isinstance(e, Exit) and e.target is loop and e.kind is ExitKind.BREAK for e in loop.walk())


class _Body:
    """Gives terms to values in a loop before the walk has come to them."""

    def __init__(self, builder: ModelBuilder, loop: Node) -> None:
        self._builder = builder
        self._phis = incoming(builder.function)
        self._inside = {value for op in (loop, *loop.walk()) for value in defined_by(op)}
        self._terms: dict[Value, Term | None] = {}
        #: A variable for the value that each counter has at the top of its loop.
        self._tops: set[Variable] = set()
        #: For each loop whose variable is followed, how many iterations came before the present one.
        self._done: dict[Loop, Variable] = {}

    def total_change(self, carried: Value, count: Term) -> Term:
        top = Variable(Role.LOCAL)
        self._tops.add(top)
        self._terms[carried] = top.term
        change = self._invariant(self._same(self._phis.get(carried, ())[1:]) - top.term)
        done = next((done for loop, done in self._done.items() if loop.op is carried.owner), None)
        if done is None:
            return change * count
        growth = dict(change.parts).get(done, 0)
        first = change - done.term * growth
        if done in first.leaves:
            raise _Varies
        return first * count + floordiv(count * (count - 1), 2) * growth

    def _invariant(self, term: Term) -> Term:
        if not self._tops.isdisjoint(term.leaves):
            raise _Varies
        return term

    def _same(self, values: Sequence[Value]) -> Term:
        terms = set(map(self._term, values))
        if len(terms) != 1:
            raise _Varies
        return terms.pop()

    def _term(self, value: Value) -> Term:
        if (number := constant_of(value)) is not None and is_wide(value):
            return Term(number)
        if value not in self._inside:
            return self._builder.term(value)
        if value not in self._terms and len(self._terms) < _MAX_VALUES:
            self._terms[value] = None
            self._terms[value] = self._computed(value)
        if (term := self._terms.get(value)) is None:
            raise _Varies
        return term

    def _computed(self, value: Value) -> Term:
        op = value.owner
        if isinstance(op, LoopOp) and len(op.dimensions) == 1 and value is op.dimensions[0].iv:
            return self._variable(op.dimensions[0])
        if op is None or value not in op.results or not is_wide(value) or is_unsigned(value.type):
            raise _Varies
        if type(op) is Forward:
            return self._term(op.operands[op.results.index(value)])
        if isinstance(op, LoopOp):
            return self._result(op, value)
        if isinstance(op, Apply) and len(op.map.results) == 1:
            return self._applied(ValueMap(op.map, op.operands))[0]
        if operation := _OPERATIONS.get(op):
            return operation(*map(self._term, op.operands))
        if op.regions and not carried_by(op):
            return self._same(self._phis.get(value, ()))
        raise _Varies

    def _variable(self, loop: Loop) -> Term:
        if abs(_step(loop)) != 1 or bits_of(loop.iv) != 64 or loop.op.is_unsigned:
            raise _Varies
        first, _ = self._ends(loop)
        self._done[loop] = Variable(Role.LOCAL, 0, inf)
        return self._invariant(first) + self._done[loop].term * _step(loop)

    def _applied(self, applied: ValueMap) -> Sequence[Term]:
        """A map may divide, so its operands must be right in full."""
        source, operands = applied
        terms = list(map(self._term, operands))
        compiled = from_sympy.compiled(source)
        if compiled.largest_constant >= LARGE_CONSTANT or not all(map(self._fits, operands, terms)):
            raise _Varies
        return compiled.results(terms)

    def _fits(self, value: Value, term: Term) -> bool:
        rest = Term(term.constant, tuple(part for part in term.parts if part[0] not in self._tops))
        rest = Substitution(dict.fromkeys(self._done.values(), Term(int(ORDINARY[64].high)))).term(rest)
        return value not in self._inside or not self._builder.ordinary.can_overflow(rest, bits_of(value))

    def _result(self, op: LoopOp, result: Value) -> Term:
        if len(op.dimensions) != 1 or len(op.carried) != len(op.results) or op.is_unsigned or has_break(op):
            raise _Varies
        carried = op.carried[op.results.index(result)]
        if carried not in self._phis:
            raise _Varies
        init = self._term(self._phis[carried][0])
        return init + self.total_change(carried, self._trip_count(op.dimensions[0]))

    def _ends(self, loop: Loop) -> tuple[Term, Term]:
        return maximum(self._applied(loop.lower)), minimum(self._applied(loop.upper))

    def _trip_count(self, loop: Loop) -> Term:
        first, stop = self._ends(loop)
        count = ceildiv(self._invariant(stop - first), _step(loop))
        return count if self._is_nonnegative(count) else maximum([ZERO, count])

    def _is_nonnegative(self, term: Term) -> bool:
        """Whether it is so in the first or last iteration of each loop, whichever makes it least."""
        for loop, done in reversed(list(self._done.items())):
            weight = dict(term.parts).get(done, 0)
            if weight < 0:
                first, stop = self._ends(loop)
                term += ((stop - first) * _step(loop) - 1 - done.term) * weight
        return bool(term.low >= 0)


def _step(loop: Loop) -> int:
    step = loop.step if isinstance(loop.step, int) else constant_of(loop.step)
    if not step or (step < 0) != loop.descending or (abs(step) > 1 and bits_of(loop.iv) < 64):
        raise _Varies
    return step
