"""Terms for the values that loops carry, from the changes that `passes.counters` finds on the tree."""

from __future__ import annotations

from math import inf

from polyregion.affine.passes.counters import UNCHANGED, Counter, Interval, find_counters, hull
from polyregion.affine.passes.linear import LinearForm, constant_of, definition
from polyregion.affine.tree import Function, LoopOp, Node, Value
from polyregion.affine.tree.cache import per_function
from polyregion.affine.tree.flow import carried_by, incoming
from polyregion.affine.tree.table import OpTable

from ...presburger.conditions import all_of, at_least, less, negation
from ...presburger.terms import ZERO, Term, ceildiv, floordiv, maximum, minimum
from ..builder import ModelBuilder, width
from ..scopes import Induction
from ..wording import origin
from .increments import has_break, total_change
from .overflow import ORDINARY, inside, lies_in, signed_range
from .scalings import scaled_after, scaled_bounds
from .widths import poisoned, wrap


def counters_of(builder: ModelBuilder, loop: Node) -> list[Counter]:
    """Those of integers and memrefs. The model has nothing to say of other values."""
    if not any(width(value) or hasattr(value.type, "rank") for value in carried_by(loop)):
        return []
    return find_counters(loop, incoming(builder.function))


def bind_uncounted(builder: ModelBuilder, counter: Counter, why: str) -> None:
    """The value at the top of the body, after any number of iterations."""
    if ends := scaled_bounds(builder, counter):
        _bind_between(builder, counter.carried, *ends, why)
    else:
        bind_monotone(builder, counter.carried, counter.init, counter.step, why)


def bind_monotone(builder: ModelBuilder, value: Value, init: Value, step: Interval, why: str) -> None:
    """`value` is `init` after any number of changes by `step`."""
    if step == UNCHANGED:
        builder.forward(value, init)
    elif not width(value) or (step.low < 0 < step.high) or _can_run_over(builder, value, init, step):
        return
    elif step.low >= 0:
        _bind_between(builder, value, builder.term(init), None, why)
    else:
        _bind_between(builder, value, None, builder.term(init), why)


def _can_run_over(builder: ModelBuilder, value: Value, init: Value, step: Interval) -> bool:
    """Whether a counter can pass the end of its type in an ordinary number of steps, or is led there."""
    bits = width(value) or 64
    if bits not in ORDINARY:
        return True
    start, limits = builder.ordinary.of(builder.term(init), bits), signed_range(bits)
    finite = hull([UNCHANGED, *(Interval(end, end) for end in step if abs(end) != inf)])
    if not lies_in(start.plus(finite.times(ORDINARY[bits].high)), limits):
        return True
    last_tests = hull([UNCHANGED, *_constants_compared(builder.function).get(value, ())])
    return not lies_in(last_tests.plus(finite), limits)


_COMPARISONS = OpTable[bool]()
_COMPARISONS.add(True, "arith.cmpi")


@per_function
def _constants_compared(function: Function) -> dict[Value, list[Interval]]:
    """The constants that each value is compared with, directly or after a sum."""
    found: dict[Value, list[Interval]] = {}
    for op in filter(_COMPARISONS.get, function.walk()):
        for value, other in (op.operands, op.operands[::-1]):
            if (number := constant_of(other)) is not None:
                for source in (definition(value) or LinearForm.of(value)).weights:
                    found.setdefault(source, []).append(Interval(number, number))
    return found


def bind_monotone_result(builder: ModelBuilder, counter: Counter) -> None:
    if counter.result:
        step = hull([counter.step, counter.last_step])
        bind_monotone(builder, counter.result, counter.init, step, origin(counter.result))


def bind_counted(builder: ModelBuilder, counter: Counter, induction: Induction) -> None:
    """The value at the top of the body."""
    if counter.is_position and counter.step != UNCHANGED and _is_plain(builder, counter, induction):
        ends = (induction.first, induction.term)
        _bind_position(builder, counter.carried, counter.init, *(ends if induction.sign > 0 else ends[::-1]))
    elif _bind_exactly(builder, counter.carried, counter, iterations_done(induction)):
        return
    elif limits := scaled_bounds(builder, counter):
        _bind_between(builder, counter.carried, *limits, origin(counter.carried))
    else:
        _bind_after(builder, counter.carried, counter.init, counter.step, iterations_done(induction))


def bind_counted_result(builder: ModelBuilder, op: LoopOp, counter: Counter, induction: Induction) -> None:
    if counter.result is None:
        return
    low, end = maximum(induction.lowers), minimum(induction.uppers)
    step = hull([counter.step, counter.last_step])
    if counter.is_position and step != UNCHANGED and _is_plain(builder, counter, induction):
        _bind_position(builder, counter.result, counter.init, low, end - 1)
        return
    if has_break(op):
        step = hull([step, UNCHANGED])  # The iterations that a break leaves out change nothing.
    elif _bind_exactly(builder, counter.result, counter, trip_count(induction)):
        return
    _bind_after(builder, counter.result, counter.init, step, trip_count(induction))


def _bind_exactly(builder: ModelBuilder, value: Value, counter: Counter, count: Term) -> bool:
    """Returns whether there is a formula for its changes that is no plain constant, or a few scale it."""
    if counter.step.value is not None:
        return False
    if (scaled := scaled_after(builder, counter, count)) is not None:
        builder.assign(value, scaled)
        return True
    change = total_change(builder, counter.carried, count)
    if change is not None:
        builder.assign(value, _advanced(builder, value, builder.term(counter.init) + change))
    return change is not None


def iterations_done(induction: Induction) -> Term:
    """How many came before the present one."""
    return floordiv((induction.term - induction.first) * induction.sign, _stride(induction))


def trip_count(induction: Induction) -> Term:
    lowers, uppers = induction.ends
    return maximum([ZERO, ceildiv(minimum(uppers) - maximum(lowers), _stride(induction))])


def _stride(induction: Induction) -> Term | int:
    return induction.variable_step or induction.step


def _is_plain(builder: ModelBuilder, counter: Counter, induction: Induction) -> bool:
    """Whether the loop's variable is the induction itself, and not its bits read with another sign."""
    is_itself = not induction.loop.op.is_unsigned and not induction.finite_bounds
    return is_itself and width(counter.carried) is not None


def _bind_after(builder: ModelBuilder, value: Value, init: Value, step: Interval, count: Term) -> None:
    """`value` is `init` after `count` changes by `step`."""
    if step == UNCHANGED:
        builder.forward(value, init)
    elif step.value is not None:
        first = builder.term(init)
        term = _advanced(builder, value, first + count * step.value)
        if _promises_no_unsigned_wrap(value):
            # As unsigned, a negative step or start is huge, so that the first sum may wrap already.
            may_wrap = all_of((at_least(count, 1), less(minimum([first, Term(step.value)]), 0)))
            term = poisoned(builder, value, term, may_wrap, "may wrap, which nuw makes meaningless")
        builder.assign(value, term)
    elif bits := width(value):
        first = builder.term(init)
        low, high = (None if abs(end) == inf else first + count * end for end in step)
        is_open = bits not in ORDINARY and None in (low, high)
        if is_open or any(end and builder.ordinary.can_overflow(end, bits) for end in (low, high)):
            return
        _bind_between(builder, value, low, high, origin(value))


def _promises_no_unsigned_wrap(counter: Value) -> bool:
    """Whether some op of its loop and its type does."""
    ops = (op for op in counter.owner.walk() if op.results) if counter.owner else ()
    return any(
        "nuw" in op.attributes.get("overflow", ()) and op.results[0].type == counter.type for op in ops
    )


def _advanced(builder: ModelBuilder, value: Value, term: Term) -> Term:
    """A counter in its width. Where its loop has sums that promise not to overflow, it may not either."""
    bits = width(value) or 64
    if not builder.ordinary.can_overflow(term, bits):
        return term
    ops = value.owner.walk() if value.owner else ()
    if not any(
        op.attributes.get("overflow") and op.results[0].type == value.type for op in ops if op.results
    ):
        return wrap(builder, term, bits)
    overflows = negation(inside(term, signed_range(bits)))
    return poisoned(builder, value, term, overflows, "can overflow, which nsw or nuw makes meaningless")


def _bind_position(builder: ModelBuilder, value: Value, init: Value, low: Term, high: Term) -> None:
    first = builder.term(init)
    _bind_between(builder, value, minimum([first, low]), maximum([first, high]), origin(value))


def _bind_between(builder: ModelBuilder, value: Value, low: Term | None, high: Term | None, why: str) -> None:
    if low is None and high is None:
        return
    low, high = (end and builder.widen(value, end) for end in (low, high))
    atom = builder.unknown(value, why, low.low if low else -inf, high.high if high else inf)
    facts = []
    if low and low.parts:
        facts.append(at_least(atom.term, low))
    if high and high.parts:
        facts.append(at_least(high, atom.term))
    if facts:
        atom.know(all_of(facts))
    builder.terms[value] = atom.term
