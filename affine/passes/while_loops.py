"""Recognises a `while` that counts: its test starts by comparing an induction variable with a fixed bound."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..tree import Exit, ExitKind, If, Node, Subview, Value, View
from ..tree.flow import find_incoming
from ..tree.rewriting import defined_by
from ..tree.semantics import Control, RegionFlow, is_pure, semantics
from .counters import UNCHANGED, Counter, find_counters
from .linear import LinearForm, bits_of, constant_of, definition, is_wide

#: `a predicate b` as `sign * (a - b) + constant >= 0`.
_INEQUALITIES = {"lt": (-1, -1), "le": (-1, 0), "gt": (1, -1), "ge": (1, 0)}


class Header(NamedTuple):
    """The start of each iteration: `ops` compute `flag`, and the loop goes on if that is `expected`."""

    ops: Sequence[Node]
    #: The op that tests it.
    test: Node
    flag: Value
    expected: bool
    #: The loop's results if it ends here.
    results: Sequence[Value]


class CountedWhile(NamedTuple):
    """`counter` runs in `step`s up or down to `stop`, which it does not reach."""

    op: Node
    header: Header
    counter: Counter
    step: int
    stop: LinearForm
    is_unsigned: bool
    #: Whether the header's test asks for more than that.
    has_other_tests: bool
    #: What each value of the header that never changes is made from: a value before the loop, or an op.
    invariants: Mapping[Value, Value | Node]


def is_while(op: Node) -> bool:
    return semantics(op).regions in (RegionFlow.WHILE, RegionFlow.UNTIL_EXIT)


def match_counted(op: Node) -> CountedWhile | None:
    """How a `while` counts, if it does."""
    header = _header(op)
    if header is None:
        return None
    phis = find_incoming(op)
    counters = {counter.carried: counter for counter in find_counters(op, phis)}
    if not counters or not _results_are_recoverable(op, header, list(counters)):
        return None
    inside = {value for inner in (op, *op.walk()) for value in defined_by(inner)}
    # A body that always leaves gives its counters no second value, so any step describes them.
    repeats = any(len(phis[carried]) > 1 for carried in counters)
    invariants = _invariants(header, counters if repeats else {}, inside)
    tests = list(_conjuncts(header.flag, header.expected, header.ops))
    for flag, expected in tests:
        compared = _inequality(flag, expected, header.ops)
        if compared is None:
            continue
        form, is_unsigned = compared
        moving = [value for value in form.weights if value in inside and value not in invariants]
        counter = counters.get(moving[0]) if len(moving) == 1 else None
        if counter is None or not is_wide(counter.carried):
            continue
        weight = form.weights[counter.carried]
        step = counter.step.value if repeats else -weight
        if not step or weight != (-1 if step > 0 else 1):
            continue
        # With `weight * counter + rest >= 0`, the first value that fails is `-weight * (rest + 1)`.
        stop = LinearForm.sum(-weight, [(form, -weight), (LinearForm.of(counter.carried), 1)])
        if is_unsigned and not _is_plain_unsigned(flag, counter, step, stop):
            continue
        if not _may_wrap(counter, step, stop, is_unsigned):
            return CountedWhile(op, header, counter, step, stop, is_unsigned, len(tests) > 1, invariants)
    return None


def _may_wrap(counter: Counter, step: int, stop: LinearForm, is_unsigned: bool) -> bool:
    """Whether a constant bound is so near the end of the counter's type that the last step may pass that.

    Such a loop, as with `i <= INT_MAX`, goes on from the other end.
    """
    if stop.weights:
        return False
    modulus = 1 << bits_of(counter.carried)
    if is_unsigned:
        return stop.constant % modulus + step - 1 >= modulus
    furthest = stop.constant + step - 1 if step > 0 else stop.constant + step + 1
    return not -modulus // 2 <= furthest < modulus // 2


def _header(op: Node) -> Header | None:
    if not op.regions or any(len(region.blocks) > 1 for region in op.regions):
        return None
    ops = op.regions[0].entry.ops
    count = next((k for k, inner in enumerate(ops) if not _may_be_skipped(inner)), None)
    if count is None:
        return None
    test = ops[count]
    if semantics(op).regions is RegionFlow.WHILE:
        is_condition = semantics(test).control is Control.CONDITION and test is ops[-1]
        if not (is_condition and test.operands and len(op.regions) == 2):
            return None
        passed = test.operands[1:]
        if not len(passed) == len(op.results) == len(op.regions[1].entry.arguments):
            return None
        return Header(ops[:count], test, test.operands[0], True, passed)
    if not isinstance(test, If) or test.condition is not None or test.results:
        return None
    match list(test.children()):
        case [Exit(kind=ExitKind.BREAK) as leave] if leave.target is op and test.regions[0].entry.ops:
            return Header(ops[:count], test, test.operands[0], False, leave.operands)
    return None


def _may_be_skipped(op: Node) -> bool:
    """A counted loop leaves out the last run of the header, so nothing in that may have a check to fail."""
    if isinstance(op, View):
        return isinstance(op, Subview) and op.wraps and not op.dropped
    return is_pure(op)


def breaks_of(op: Node, header: Header) -> list[Exit]:
    """The ways out of the loop other than its header's test."""
    exits = (inner for inner in op.walk() if isinstance(inner, Exit) and inner.target is op)
    return [leave for leave in exits if leave.kind is ExitKind.BREAK and leave.parent is not header.test]


def _results_are_recoverable(op: Node, header: Header, carried: list[Value]) -> bool:
    """A `break` gives the carried values, so beside one the header must give the same."""
    if len(header.results) != len(op.results):
        return False
    return list(header.results) == carried or not breaks_of(op, header)


def _invariants(
    header: Header, counters: Mapping[Value, Counter], inside: set[Value]
) -> dict[Value, Value | Node]:
    found: dict[Value, Value | Node] = {}
    for counter in counters.values():
        if counter.step == UNCHANGED:
            found[counter.carried] = counter.init
    for op in header.ops:
        if all(operand in found or operand not in inside for operand in op.operands):
            found.update(dict.fromkeys(op.results, op))
    return found


def _conjuncts(flag: Value, expected: bool, ops: Sequence[Node]) -> Iterator[tuple[Value, bool]]:
    """Flags with the values that they must all have, for `flag` to be `expected`."""
    pending, seen = [(flag, expected)], set()
    while pending:
        flag, expected = entry = pending.pop()
        if entry in seen:
            continue
        seen.add(entry)
        op = flag.owner
        if op is None or op not in ops:
            yield entry
        elif op.name == "arith.xori" and constant_of(op.operands[1]) == 1:
            pending.append((op.operands[0], not expected))
        elif op.name == ("arith.andi" if expected else "arith.ori"):
            pending += [(operand, expected) for operand in reversed(op.operands)]
        else:
            yield entry


def _inequality(flag: Value, expected: bool, ops: Sequence[Node]) -> tuple[LinearForm, bool] | None:
    """The form that is not negative exactly where `flag` is `expected`, and whether it is unsigned."""
    op = flag.owner
    if op is None or op not in ops or op.name != "arith.cmpi":
        return None
    predicate = op.attributes["predicate"]
    if predicate[1:] not in _INEQUALITIES:
        return None
    sign, constant = _INEQUALITIES[predicate[1:]]
    if not expected:
        sign, constant = -sign, -constant - 1
    is_unsigned = predicate[0] == "u"
    left, right = map(LinearForm.of, op.operands)
    form = LinearForm.sum(constant, [(left, sign), (right, -sign)])
    # A difference of unsigned numbers may wrap, so those are not taken apart.
    for inner in () if is_unsigned else reversed(ops):
        weight = form.weights.get(inner.results[0])
        if weight and (defined := definition(inner.results[0])) and _is_modest(defined):
            own = LinearForm(0, {inner.results[0]: 1})
            form = LinearForm.sum(0, [(form, 1), (own, -weight), (defined, weight)])
    return form, is_unsigned


def _is_modest(form: LinearForm) -> bool:
    """Whether its own constants are too small to make it overflow."""
    return all(abs(number) < 1 << 16 for number in (form.constant, *form.weights.values()))


def _is_plain_unsigned(flag: Value, counter: Counter, step: int, stop: LinearForm) -> bool:
    """Whether the test is `counter < bound` as it stands, which is what an unsigned loop does."""
    assert flag.owner is not None
    bounds = [operand for operand in flag.owner.operands if operand is not counter.carried]
    return step > 0 and [LinearForm.of(bound) for bound in bounds] == [stop]
