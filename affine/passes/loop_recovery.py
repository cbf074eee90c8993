"""Turns each `while` that counts into a `LoopOp`, which the analyses are exact on.

i = 0; while i < n and keep(i): body(i); i += 2
->  for i in range(0, n, 2): if not keep(i): break; body(i)
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..algebra.expressions import CeilDiv, dim
from ..algebra.maps import AffineMap
from ..tree import (
    Apply,
    Block,
    Exit,
    ExitKind,
    Forward,
    Function,
    If,
    Index,
    LoopOp,
    Node,
    Range,
    Region,
    Value,
    ValueMap,
)
from ..tree.control import NegativeStep
from ..tree.emitter import Body, Emitter, locate
from ..tree.flow import yielded
from ..tree.nodes import Counterparts, Undefined
from ..tree.rewriting import clone, holders, replace_op, replace_uses, users
from ..tree.types import INDEX
from .linear import LinearForm, definition, is_wide, original
from .while_loops import CountedWhile, is_while, match_counted, may_be_skipped, needed_for

#: The op that picks the value furthest in a direction.
_FURTHEST = {1: "affine.max", -1: "affine.min"}


def is_counted_while(op: Node) -> bool:
    return type(op) is Node and is_while(op) and match_counted(op) is not None


def recover_loops(function: Function) -> Counterparts:
    """Change `function` in place. Returns what now stands for each such `while`, and for its blocks."""
    moved: Counterparts = {}
    whiles = [op for op in holders(function) if type(op) is Node and is_while(op)]
    used = _used_values(function) if whiles else set()
    for op in whiles:
        if counted := match_counted(op):
            moved |= _Rewrite(counted, used).run()
    return moved


def _used_values(function: Function) -> set[Value]:
    """Giving a value another name is no use of it."""
    uses = users(function).items()
    return {original(value) for value, found in uses if any(type(op) is not Forward for op, _ in found)}


class _Rewrite:
    """`before` and `after` get the ops that go around the new loop."""

    def __init__(self, counted: CountedWhile, used: Collection[Value]) -> None:
        self.counted, self.op, self.header = counted, counted.op, counted.header
        self.counter = counted.counter.carried
        self.before, self.after = Emitter(self.op), Emitter(self.op)
        self.moved: Counterparts = {}
        self.stop, self.step = self._hoisted(counted.stop), counted.step
        for value in self.step.weights:
            if value.owner and value.owner.parent is self.op:  # One of its `fixed_products`.
                replace_op(value.owner, [])
                self.before.point.ops.append(value.owner)
        self.inits = {counter.carried: counter.init for counter in counted.counters}
        self.finals = {value: Value(value.name, value.type) for value in self.inits}
        #: The old loop's results, each with its value at the test that fails.
        self.results = dict(zip(self.op.results, self.header.results, strict=True))
        if not counted.may_break and (self.header.does_work or not self._has_closed_form()):
            # Here a result may have to be carried, which would make the loop sequential.
            self.results = {result: value for result, value in self.results.items() if result in used}
        elif list(self.header.results) == list(self.inits):
            self.finals, self.results = dict(zip(self.inits, self.op.results, strict=True)), {}
        #: What holds, after the new loop, each value of the header as it is at the test that fails.
        self.at_end: Counterparts = dict(self.finals)

    def run(self) -> Counterparts:
        counted, op = self.counted, self.op
        body = self._body()
        # Where nothing else ends the loop, the counter is its induction variable and need not be carried.
        iv = Value(self.counter.name, self.counter.type) if self._carries_counter() else self.counter
        kept = [k for k, value in enumerate(self.inits) if value is not iv]
        carried = [value for value in self.inits if value is not iv]
        loop = locate(LoopOp(op.name, [self._range(iv)], tuple(self.inits[value] for value in carried)), op)
        loop.is_unsigned = counted.is_unsigned
        loop.negative_step = (
            NegativeStep.ENDLESS_AFTER_FIRST if self.header.does_work else NegativeStep.ENDLESS
        )
        loop.define(*(self.finals[value] for value in carried))
        block = Block([iv, *carried], body)
        loop.adopt(Region([block], op.regions[0].start, op.regions[-1].end))

        exits = [inner for inner in loop.walk() if isinstance(inner, Exit) and inner.target is op]
        for leave in exits:
            leave.target = loop
        for end in [*exits, block.ops[-1]] if yielded(block) else exits:
            end.operands = tuple(end.operands[k] for k in kept)
        if self.step.weights and iv is not self.counter:
            replace_uses(loop, {self.counter: iv})
        self._define_results(iv)
        replace_op(op, [*self.before.take(), loop, *self.after.take()])
        return {**self.moved, op: loop, op.regions[0].entry: block}

    def _hoisted(self, form: LinearForm) -> LinearForm:
        """The same in terms of values that are defined before the loop."""
        sources = self.counted.invariants.items()
        outside: Counterparts = {value: source for value, source in sources if isinstance(source, Value)}
        self.before.point.ops += [
            clone(inner, outside) for inner in needed_for(self.header.ops, form.weights)
        ]
        parts = [(LinearForm.of(outside.get(value, value)), weight) for value, weight in form.weights.items()]
        return LinearForm.sum(form.constant, parts)

    def _carries_counter(self) -> bool:
        if self.counted.may_break:
            return True
        return not self._has_closed_form() and self._is_needed_at_end(self.counter)

    def _has_closed_form(self) -> bool:
        return is_wide(self.counter) and not (self.counted.is_unsigned or self.step.weights)

    def _is_needed_at_end(self, value: Value) -> bool:
        ops = needed_for(self.header.ops, self.results.values())
        return value in self.results.values() or any(value in op.operands for op in ops)

    def _range(self, iv: Value) -> Range:
        sign, start, stop = self.counted.sign, LinearForm.of(self.counted.counter.init), self.stop
        if self.header.does_work:
            # Whatever the step, the range holds more than its start just if the first test passes.
            steps = [self.step, LinearForm(sign, {})] if self.step.weights else [self.step]
            ends = _map_of([start.plus(sign), *map(stop.plus, steps)])
            stop = LinearForm.of(self.before.result(Apply(_FURTHEST[sign], ends), iv.type or INDEX))
        step: Index = next(iter(self.step.weights), self.step.constant)
        if self.step.weights and sign < 0:
            step = self.before.result(Apply("affine.apply", self.step.as_map()), iv.type or INDEX)
        return Range(iv, start.as_map(), stop.as_map(), step, descending=sign < 0)

    def _body(self) -> list[Node]:
        """The old body, without the comparison that the loop now makes."""
        header, rest = self.header, self._rest()
        if self.counted.may_break and (self.counted.has_other_tests or header.does_work):
            return [*header.ops, self._break_unless_it_goes_on(), *rest]
        if not header.does_work:
            return [*header.ops, *rest]
        *work, end = rest
        return [*header.ops, *self._after_a_test_that_may_fail(work, end.operands)]

    def _rest(self) -> list[Node]:
        """What follows the test."""
        header, regions = self.header, self.op.regions
        if len(regions) == 1:
            return regions[0].entry.ops[len(header.ops) + 1 :]
        second = regions[1].entry
        self.moved[second] = entry = locate(Forward(header.results, second.arguments), header.test)
        return [entry, *second.ops]

    def _break_unless_it_goes_on(self) -> Node:
        header = self.header
        leave = Region([Block((), [locate(Exit(ExitKind.BREAK, self.op, tuple(self.inits)), header.test)])])
        test = locate(If("scf.if", [header.flag]), header.test)
        test.adopt(*self._in_order(Region([Block()]), leave))
        return test

    def _in_order(self, goes_on: Region, ends: Region) -> tuple[Region, Region]:
        return (goes_on, ends) if self.header.expected else (ends, goes_on)

    def _after_a_test_that_may_fail(self, work: list[Node], nexts: Sequence[Value]) -> list[Node]:
        """The end of a body whose last iteration is the one in which the test fails."""
        emitter, following = Emitter(self.header.test), dict(zip(self.inits, nexts, strict=True))
        if all(type(op) is Forward or (op.results and definition(op.results[0])) for op in work):
            emitter.point.ops += work
            self.at_end = {
                original(following[k]): self.finals[k] for k in self.inits if k is not self.counter
            }
        else:
            test, goes_on, ends = emitter.emit(If("scf.if", [self.header.flag])), Body(), Body()
            goes_on.ops, goes_on.yielded, ends.yielded = [*work], [*nexts], [*self.inits]
            test.adopt(*self._in_order(goes_on.region_of(test), ends.region_of(test)))
            test.define(*(Value(value.name, value.type) for value in self.inits))
            following = dict(zip(self.inits, test.results, strict=True))
        # Counters take their last step too, so that they stay exact, and it is undone afterwards.
        for counter in self.counted.counters:
            value, step = counter.carried, counter.step.value
            if step and value is not self.counter:
                size = self.before.constant(step, value.type or INDEX)
                following[value] = emitter.binary("arith.addi", value, size, value.name)
                self.at_end[value] = self.after.binary("arith.subi", self.finals[value], size, value.name)
        following |= self._carry_out()
        emitter.emit(Node("scf.yield", tuple(following.values())))
        return emitter.take()

    def _carry_out(self) -> dict[Value, Value]:
        """Carry the results that cannot be computed after the loop. Returns what to yield for each."""
        lost = {*self.inits, *(value for op in self.header.ops for value in op.results)} - self.at_end.keys()
        if self._has_closed_form():
            lost.discard(self.counter)
        for op in filter(may_be_skipped, self.header.ops):
            if lost.isdisjoint(op.operands):
                lost.difference_update(op.results)
        added = {}
        for value in dict.fromkeys(value for value in self.results.values() if value in lost):
            slot = Value(value.name, value.type)
            self.inits[slot] = self.before.result(Undefined(), value.type)
            self.finals[slot] = self.at_end[value] = Value(value.name, value.type)
            added[slot] = value
        return added

    def _define_results(self, iv: Value) -> None:
        after, at_end = self.after, self.at_end
        if iv is self.counter and self._has_closed_form():
            at_end[iv] = self.finals[iv]
            after.emit(self._final_value()).define(at_end[iv])
        ops = needed_for(self.header.ops, self.results.values(), known=at_end)
        after.point.ops += [clone(op, at_end) for op in ops]
        if self.results:
            after.emit(
                Forward([at_end.get(value, value) for value in self.results.values()], [*self.results])
            )

    def _final_value(self) -> Node:
        """`start + step * trips`, which is `start` if the loop never runs."""
        sign, step, init = self.counted.sign, self.step.constant, self.counted.counter.init
        start, applied = dim(len(self.stop.weights)), self.stop.as_map()
        last = start + step * CeilDiv(sign * (applied.map.results[0] - start), abs(step))
        choices = ValueMap(AffineMap(len(self.stop.weights) + 1, 0, (start, last)), (*applied.operands, init))
        return Apply(_FURTHEST[sign], choices)


def _map_of(forms: Sequence[LinearForm]) -> ValueMap:
    dims = {value: dim(k) for k, value in enumerate(dict.fromkeys(v for form in forms for v in form.weights))}
    results = (form.constant + sum(w * dims[value] for value, w in form.weights.items()) for form in forms)
    return ValueMap(AffineMap(len(dims), 0, tuple(results)), tuple(dims))
