"""Recognises a `while` that counts: its test compares an induction variable with a fixed bound."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

from ..tree import Exit, ExitKind, Forward, If, Node, Subview, Value, View
from ..tree.flow import find_incoming, yielded
from ..tree.rewriting import defined_by
from ..tree.semantics import Control, RegionFlow, is_pure, semantics
from .counters import UNCHANGED, Counter, Phis, find_counters, range_of_form
from .linear import LinearForm, bits_of, constant_of, definition, is_product, is_wide, original

#: `a predicate b` as `sign * (a - b) + constant >= 0`.
_INEQUALITIES = {"lt": (-1, -1), "le": (-1, 0), "gt": (1, -1), "ge": (1, 0)}
#: What an `scf.for` may have become, and so may have its step in a value.
_LOWERED_LOOPS = ("scf.while", "cf.loop")
_MAX_OPS_IN_A_STEP = 16


class Header(NamedTuple):
    """The start of each iteration: `ops` compute `flag`, and the loop goes on if that is `expected`."""

    ops: Sequence[Node]
    #: The op that tests it.
    test: Node
    flag: Value
    expected: bool
    #: The loop's results if it ends here.
    results: Sequence[Value]

    @property
    def does_work(self) -> bool:
        """Whether its last run, in which the test fails, is an iteration too, as in a `do ... while`."""
        return not all(map(may_be_skipped, self.ops))


class Comparison(NamedTuple):
    """It holds where `form >= 0`. If it `is_inequation`, it also does where `form < -1`."""

    form: LinearForm
    operands: Sequence[Value]
    is_unsigned: bool
    is_inequation: bool


class CountedWhile(NamedTuple):
    """The test holds while `counter` runs in `step`s to `stop`: up if `sign` is 1, and down if it is -1."""

    op: Node
    header: Header
    counter: Counter
    sign: int
    step: LinearForm
    stop: LinearForm
    is_unsigned: bool
    #: Whether the header's test asks for more than that.
    has_other_tests: bool
    #: What each value of the header that never changes is made from: a value before the loop, or an op.
    invariants: Mapping[Value, Value | Node]
    counters: Sequence[Counter]

    @property
    def may_break(self) -> bool:
        return self.has_other_tests or bool(breaks_of(self.op, self.header))


def is_while(op: Node) -> bool:
    return semantics(op).regions in (RegionFlow.WHILE, RegionFlow.UNTIL_EXIT)


def match_counted(op: Node) -> CountedWhile | None:
    """How a `while` counts, if it does."""
    header = header_of(op)
    if header is None or len(header.results) != len(op.results):
        return None
    phis = find_incoming(op)
    counters = {counter.carried: counter for counter in find_counters(op, phis)}
    inside = {value for inner in (op, *op.walk()) for value in defined_by(inner)}
    # A body that always leaves gives its counters no second value, so any step describes them.
    repeats = any(len(phis[carried]) > 1 for carried in counters)
    invariants = invariants_of(header, counters if repeats else {}, inside)
    tests = list(conjuncts(header.flag, header.expected, header.ops))
    for compared in (found for test in tests for found in comparisons(*test, header.ops)):
        form = compared.form
        moving = [value for value in form.weights if value in inside and value not in invariants]
        counter = counters.get(moving[0]) if len(moving) == 1 else None
        if counter is None or abs(form.weights[counter.carried]) != 1:
            continue
        sign = -form.weights[counter.carried]
        step = _step(op, header, counter, sign, phis, inside, invariants) if repeats else LinearForm(sign, {})
        if step is None:
            continue
        # With `rest - sign * counter >= 0`, the first value that fails is `sign * (rest + 1)`.
        stop = LinearForm.of(counter.carried).plus(form.plus(1), sign)
        facts = compared.is_unsigned, len(tests) > 1, invariants, list(counters.values())
        counted = CountedWhile(op, header, counter, sign, step, stop, *facts)
        if _ends_at_its_stop(counted, compared, phis) and _results_are_recoverable(counted):
            return counted
    return None


def _step(
    op: Node,
    header: Header,
    counter: Counter,
    sign: int,
    phis: Phis,
    inside: set[Value],
    invariants: Mapping[Value, Value | Node],
) -> LinearForm | None:
    """What each iteration adds, if that is the same in all and goes in the direction of `sign`."""
    if (constant := counter.step.value) is not None:
        is_step = 0 < sign * constant < 1 << bits_of(counter.carried) - 1
        return LinearForm(constant, {}) if is_step else None
    least, most = counter.step.times(sign)
    may_have_any_step = op.name in _LOWERED_LOOPS and most > 0 and not -inf < least < 0
    if not (least > 0 or may_have_any_step) or len(phis[counter.carried]) != 2:
        return None
    fixed = {product.results[0] for product in fixed_products(op, inside) if product not in header.ops}
    inside = inside - fixed
    step = LinearForm.of(phis[counter.carried][1]).plus(LinearForm.of(counter.carried), -1)
    for _ in range(_MAX_OPS_IN_A_STEP):
        value = next(
            (value for value in step.weights if value in inside and value is not counter.carried), None
        )
        if value is None:
            break
        source = invariants.get(value)
        sources = [source] if isinstance(source, Value) else phis.get(value, ())
        form = LinearForm.of(sources[0]) if len(sources) == 1 else definition(value)
        if form is None:
            return None
        step = step.replacing(value, form)
    is_one_value = list(step.weights.values()) == [sign] and not step.constant
    return step if is_one_value and not any(value in inside for value in step.weights) else None


def fixed_products(op: Node, inside: Container[Value]) -> list[Node]:
    """The products in a loop's body that are the same in all iterations, such as the size of a grid."""
    products = (inner for inner in op.regions[-1].entry.ops if is_product(inner))
    return [product for product in products if not any(value in inside for value in product.operands)]


def _ends_at_its_stop(counted: CountedWhile, compared: Comparison, phis: Phis) -> bool:
    """Whether a loop over the range means the same as the test, however the counter's type wraps."""
    counter, sign, step, stop = counted.counter, counted.sign, counted.step, counted.stop
    stride = 1 if step.weights else abs(step.constant)
    # A counter that moves away from its bound must never come to an end, by wrapping or in any other way.
    can_end_anyway = counted.is_unsigned or counted.may_break or not is_wide(counter.carried)
    if can_end_anyway and range_of_form(step, phis).times(sign).low <= 0:
        return False
    if compared.is_inequation:
        distance = range_of_form(stop.plus(LinearForm.of(counter.init), -1), phis).times(sign)
        lands = stride == 1 or (distance.value is not None and distance.value % stride == 0)
        if step.weights or distance.low < 0 or not lands:
            return False
    if counted.is_unsigned or not is_wide(counter.carried):
        # Only `counter < bound` as it stands is what such an `scf.for` does.
        bounds = [
            LinearForm.of(value) for value in map(original, compared.operands) if value is not counter.carried
        ]
        if sign < 0 or bounds != [stop] or counted.header.does_work:
            return False
    return not _may_wrap(counter, sign * stride, stop, counted.is_unsigned)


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


def header_of(op: Node) -> Header | None:
    if not op.regions or any(len(region.blocks) > 1 for region in op.regions):
        return None
    ops = op.regions[0].entry.ops
    if semantics(op).regions is RegionFlow.WHILE:
        if not (ops and semantics(ops[-1]).control is Control.CONDITION and len(op.regions) == 2):
            return None
        passed = ops[-1].operands[1:]
        if not ops[-1].operands or len(passed) != len(op.regions[1].entry.arguments):
            return None
        return Header(ops[:-1], ops[-1], ops[-1].operands[0], True, passed)
    for count, test in enumerate(ops):
        if isinstance(test, If) and test.condition is None and not test.results:
            match list(test.children()):
                case [Exit(kind=ExitKind.BREAK) as leave] if leave.target is op:
                    expected = not test.regions[0].entry.ops
                    return Header(ops[:count], test, test.operands[0], expected, leave.operands)
        if any(isinstance(inner, Exit) and inner.target is op for inner in (test, *test.walk())):
            return None
    return None


def may_be_skipped(op: Node) -> bool:
    """Whether it may run once more or once less, as it has no effect and no check to fail."""
    if isinstance(op, View):
        return isinstance(op, Subview) and op.wraps and not op.dropped
    return is_pure(op) or type(op) is Forward


def breaks_of(op: Node, header: Header) -> list[Exit]:
    """The ways out of the loop other than its header's test."""
    exits = (inner for inner in op.walk() if isinstance(inner, Exit) and inner.target is op)
    return [leave for leave in exits if leave.kind is ExitKind.BREAK and leave.parent is not header.test]


def _results_are_recoverable(counted: CountedWhile) -> bool:
    """A `break` gives the carried values, so beside one the results must follow from those."""
    op, header = counted.op, counted.header
    carried = [counter.carried for counter in counted.counters]
    if breaks_of(op, header):
        return list(header.results) == carried
    if counted.has_other_tests:
        return all(map(may_be_skipped, needed_for(header.ops, header.results)))
    if not header.does_work:
        return True
    is_skipped = any(
        isinstance(e, Exit) and e.kind is ExitKind.CONTINUE and e.target is op for e in op.walk()
    )
    return not is_skipped and len(yielded(op.regions[-1].entry)) == len(carried)


def needed_for(ops: Sequence[Node], values: Iterable[Value], known: Container[Value] = ()) -> list[Node]:
    """Those of `ops` that compute these values from the `known` ones, in order."""
    wanted, found = set(values), []
    for op in reversed(ops):
        if any(result in wanted and result not in known for result in op.results):
            found.append(op)
            wanted.update(op.operands)
    return found[::-1]


def invariants_of(
    header: Header, counters: Mapping[Value, Counter], inside: set[Value]
) -> dict[Value, Value | Node]:
    found: dict[Value, Value | Node] = {}
    for counter in counters.values():
        if counter.step == UNCHANGED:
            found[counter.carried] = counter.init
    for op in filter(may_be_skipped, header.ops):
        if all(operand in found or operand not in inside for operand in op.operands):
            found.update(dict.fromkeys(op.results, op))
    return found


def conjuncts(flag: Value, expected: bool, ops: Sequence[Node]) -> Iterator[tuple[Value, bool]]:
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


def comparisons(flag: Value, expected: bool, ops: Sequence[Node]) -> Iterator[Comparison]:
    """What it says for `flag` to be `expected`. `a != b` may be meant as `a < b` or as `a > b`."""
    op = flag.owner
    if op is None or op not in ops or op.name != "arith.cmpi":
        return
    predicate = op.attributes["predicate"]
    is_unsigned, is_inequation = predicate[0] == "u", predicate == ("ne" if expected else "eq")
    left, right = map(LinearForm.of, op.operands)
    difference = left.plus(right, -1)
    # A difference of unsigned or narrow numbers may wrap, so those are not taken apart.
    if not is_unsigned and all(map(is_wide, op.operands)):
        for value in (value for inner in reversed(ops) for value in inner.results):
            if value in difference.weights and (defined := definition(value)) and _is_modest(defined):
                difference = difference.replacing(value, defined)
    sides = [_INEQUALITIES["lt"], _INEQUALITIES["gt"]] if is_inequation else []
    if predicate[1:] in _INEQUALITIES:
        sign, constant = _INEQUALITIES[predicate[1:]]
        sides = [(sign, constant) if expected else (-sign, -constant - 1)]
    for sign, constant in sides:
        yield Comparison(
            LinearForm.sum(constant, [(difference, sign)]), op.operands, is_unsigned, is_inequation
        )


def _is_modest(form: LinearForm) -> bool:
    """Whether its own constants are too small to make it overflow."""
    return all(abs(number) < 1 << 16 for number in (form.constant, *form.weights.values()))
