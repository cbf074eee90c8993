"""Turns each `while` that counts into a `LoopOp`, which the analyses are exact on.

i = 0; while i < n and keep(i): body(i); i += 2
->  for i in range(0, n, 2): if not keep(i): break; body(i)
"""

from __future__ import annotations

from collections.abc import Sequence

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
    LoopOp,
    Node,
    Range,
    Region,
    Value,
    ValueMap,
)
from ..tree.emitter import locate
from ..tree.flow import yielded
from ..tree.nodes import Counterparts
from ..tree.rewriting import clone, replace_op
from .linear import LinearForm
from .while_loops import CountedWhile, breaks_of, is_while, match_counted


def has_counted_while(function: Function) -> bool:
    return any(match_counted(op) for op in _whiles(function))


def recover_loops(function: Function) -> dict[Node, Node]:
    """Change `function` in place. Returns the `while` that each new loop stands for."""
    recovered: dict[Node, Node] = {}
    for op in _whiles(function):
        if counted := match_counted(op):
            recovered[_rewrite(counted)] = op
    return recovered


def _whiles(function: Function) -> list[Node]:
    """It runs on every function, so it only looks at ops that have regions."""
    holders: list[Node] = [function]
    for holder in holders:
        for region in holder.regions:
            for block in region.blocks:
                holders += [op for op in block.ops if op.regions and not op.is_function]
    return [op for op in holders if type(op) is Node and is_while(op)]


def _rewrite(counted: CountedWhile) -> LoopOp:
    op, header, counter = counted.op, counted.header, counted.counter
    carried, inits = list(op.regions[0].entry.arguments), op.operands
    may_break = counted.has_other_tests or bool(breaks_of(op, header))
    prologue, stop = _hoisted_stop(counted)
    finals, epilogue = _finals(counted, carried)
    body = _body(counted, carried)

    # Where nothing else ends the loop, the counter is its induction variable and need not be carried.
    is_carried = may_break or counted.is_unsigned
    iv = Value(counter.carried.name, counter.carried.type) if is_carried else counter.carried
    kept = [k for k, value in enumerate(carried) if value is not iv]
    start = LinearForm.of(counter.init)
    span = Range(iv, start.as_map(), stop.as_map(), counted.step, descending=counted.step < 0)
    loop = locate(LoopOp(op.name, [span], tuple(inits[k] for k in kept)), op)
    loop.is_unsigned = counted.is_unsigned
    loop.define(*(finals[k] for k in kept))
    block = Block([iv, *(carried[k] for k in kept)], body)
    loop.adopt(Region([block], op.regions[0].start, op.regions[-1].end))

    exits = [inner for inner in loop.walk() if isinstance(inner, Exit) and inner.target is op]
    for leave in exits:
        leave.target = loop
    for end in [*exits, block.ops[-1]] if yielded(block) else exits:
        end.operands = tuple(end.operands[k] for k in kept)
    if not is_carried:
        epilogue.insert(0, _final_value(counted, stop, finals[carried.index(iv)]))
    replace_op(op, [*prologue, loop, *epilogue])
    return loop


def _hoisted_stop(counted: CountedWhile) -> tuple[list[Node], LinearForm]:
    """Ops for before the loop, and the bound in terms of values that are defined there."""
    outside: Counterparts = {
        value: source for value, source in counted.invariants.items() if isinstance(source, Value)
    }
    needed = _needed(counted.header.ops, list(counted.stop.weights))
    prologue = [clone(inner, outside) for inner in needed]
    parts = [(LinearForm.of(outside.get(value, value)), w) for value, w in counted.stop.weights.items()]
    return prologue, LinearForm.sum(counted.stop.constant, parts)


def _needed(ops: Sequence[Node], values: Sequence[Value]) -> list[Node]:
    """Those of `ops` that these values are computed by, in order."""
    wanted, found = set(values), []
    for op in reversed(ops):
        if not wanted.isdisjoint(op.results):
            found.append(op)
            wanted.update(op.operands)
    return found[::-1]


def _finals(counted: CountedWhile, carried: list[Value]) -> tuple[Sequence[Value], list[Node]]:
    """What each carried value is after the loop, and the ops that make the old results from those."""
    op, header = counted.op, counted.header
    if list(header.results) == carried:
        return op.results, []
    finals = [Value(value.name, value.type) for value in carried]
    after: Counterparts = dict(zip(carried, finals, strict=True))
    epilogue = [clone(inner, after) for inner in _needed(header.ops, header.results)]
    results = [after.get(value, value) for value in header.results]
    return finals, [*epilogue, locate(Forward(results, op.results), op)]


def _body(counted: CountedWhile, carried: list[Value]) -> list[Node]:
    """The old body, without the comparison that the loop now makes."""
    op, header = counted.op, counted.header
    ops = list(header.ops)
    if len(op.regions) == 1:
        rest = op.regions[0].entry.ops[len(ops) + 1 :]
        return [*ops, header.test, *rest] if counted.has_other_tests else [*ops, *rest]
    if counted.has_other_tests:
        test = locate(If("scf.if", [header.flag]), header.test)
        leave = locate(Exit(ExitKind.BREAK, op, tuple(carried)), header.test)
        test.adopt(Region([Block()]), Region([Block((), [leave])]))
        ops.append(test)
    second = op.regions[1].entry
    return [*ops, locate(Forward(header.results, second.arguments), header.test), *second.ops]


def _final_value(counted: CountedWhile, stop: LinearForm, result: Value) -> Node:
    """`start + step * trips`, which is `start` if the loop never runs."""
    start, step, applied = dim(len(stop.weights)), counted.step, stop.as_map()
    sign = 1 if step > 0 else -1
    last = start + step * CeilDiv(sign * (applied.map.results[0] - start), abs(step))
    choices = AffineMap(len(stop.weights) + 1, 0, (start, last))
    name = "affine.max" if step > 0 else "affine.min"
    final = locate(Apply(name, ValueMap(choices, (*applied.operands, counted.counter.init))), counted.op)
    final.define(result)
    return final
