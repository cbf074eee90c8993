"""A function does the same before and after `lower`. The interpreter is the judge."""

import itertools
import random

import numpy as np
import pytest
from runtime_support import function
from support import seeds

from polyregion.affine import parse
from polyregion.affine.passes.lowering import lower
from polyregion.affine.runtime import run
from polyregion.affine.tree.verifier import verify

ROW = "memref<8xindex>"
ARGUMENTS = f"%m: {ROW}, %p: index, %n: index"
LOAD = f"memref.load %m[%i] : {ROW}"


def behaviour(main, *numbers, as_written=lambda op: op):
    array = np.array([3, 1, 4, 1, 5, 0, 2, 6])
    done = run(main, array, *numbers, trace=True, keep_going=True)
    accesses = [(as_written(event.access), event.index, event.is_fault) for event in done.trace]
    return done.results, array.tolist(), accesses


def recovered_loops(main, numbers=(-3, 0, 1, 4, 9)):
    """How many loops the passes recover, once it is clear that they change nothing else."""
    text, lowering = str(main), lower(main)
    verify(lowering.function)
    assert str(main) == text
    for pair in itertools.product(numbers, repeat=2):
        after = behaviour(lowering.function, *pair, as_written=lowering.as_written)
        assert after == behaviour(main, *pair), (text, pair)
    return sum(not lowering.is_written(loop) for loop in lowering.function.loops)


def counting(test, step="arith.addi %i, %c1 : index", body=LOAD, passed="%h, %t"):
    """A loop with the counter `%h`, which is `%i` in its body, and a sum. `test` defines `%go`."""
    text = f"""
    %true = arith.constant true
    %r:2 = scf.while (%h = %p, %t = %c0) : (index, index) -> (index, index) {{
      {test}
      scf.condition(%go) {passed} : index, index
    }} do {{
    ^bb0(%i: index, %s: index):
      {body}
      %next = {step}
      %sum = arith.addi %s, %i : index
      scf.yield %next, %sum : index, index
    }}
    return %r#0, %r#1 : index, index"""
    return function(text, ARGUMENTS, "index, index")


def compare(predicate, left="%h", right="%n", name="%go"):
    return f"{name} = arith.cmpi {predicate}, {left}, {right} : index\n"


UP, DOWN = "arith.addi %i, %c3 : index", "arith.subi %i, %c2 : index"
BELOW = compare("slt", name="%below")
COUNTED = {
    "below": counting(compare("slt")),
    "up to": counting(compare("sle"), UP),
    "mirrored": counting(compare("sgt", "%n", "%h"), UP),
    "above": counting(compare("sgt"), DOWN),
    "down to": counting(compare("sge"), DOWN),
    "constant bound": counting(compare("sle", right="%c8")),
    "negated": counting(compare("sge", name="%no") + "%go = arith.xori %no, %true : i1", UP),
    "shifted": counting("%a = arith.addi %h, %c2 : index\n" + compare("slt", "%a")),
    "bound in the test": counting("%b = arith.divsi %n, %c2 : index\n" + compare("slt", right="%b")),
    "size in the test": counting(f"%b = memref.dim %m, %c0 : {ROW}\n" + compare("slt", right="%b")),
    "second test": counting(BELOW + compare("slt", "%t", "%c4", "%few") + "%go = arith.andi %few, %below : i1"),
    "affine step": counting(compare("slt"), "affine.apply affine_map<(d) -> (d + 2)>(%i)"),
    "step in the test": counting("%a = arith.addi %h, %c1 : index\n" + compare("slt", "%a"), "arith.addi %i, %c0 : index", passed="%a, %t"),
    "other results": counting("%a = arith.muli %t, %c2 : index\n" + compare("slt"), passed="%h, %a"),
    "load in the test": counting(f"memref.load %m[%h] : {ROW}\n" + compare("slt")),
    "loaded result": counting(f"%a = memref.load %m[%h] : {ROW}\n" + compare("slt"), UP, passed="%h, %a"),
    "load and second test": counting(f"%a = memref.load %m[%h] : {ROW}\n" + BELOW + compare("ne", "%a", "%c0", "%few") + "%go = arith.andi %few, %below : i1"),
    "do while": counting(f"memref.store %t, %m[%h] : {ROW}\n%a = arith.subi %h, %c2 : index\n" + compare("sgt", "%a"), "arith.addi %i, %c0 : index", "", "%a, %t"),
    "store": counting(compare("slt"), body=f"memref.store %s, %m[%i] : {ROW}"),
}  # fmt: skip
NOT_COUNTED = {
    "moving bound": counting("%a = arith.addi %h, %t : index\n" + compare("slt", "%a")),
    "scaled": counting("%a = arith.muli %h, %c2 : index\n" + compare("slt", "%a")),
    "either test": counting(BELOW + compare("slt", "%h", "%c2", "%few") + "%go = arith.ori %few, %below : i1"),
    "two steps": counting(compare("slt"), "arith.addi %i, %d : index", compare("slt", "%i", "%c2", "%low") + "%d = arith.select %low, %c1, %c2 : index"),
}  # fmt: skip


@pytest.mark.parametrize("name", COUNTED)
def test_a_while_that_counts_becomes_a_loop(name):
    assert recovered_loops(COUNTED[name]) == 1


@pytest.mark.parametrize("name", NOT_COUNTED)
def test_any_other_is_left(name):
    assert recovered_loops(NOT_COUNTED[name]) == 0
    assert lower(NOT_COUNTED[name]).is_identity


def test_a_counter_that_moves_away_from_its_bound_does_not_count():
    assert lower(counting(compare("slt"), DOWN)).is_identity


@pytest.mark.parametrize("load", ["", f"memref.load %m[%h] : {ROW}\n"])
@pytest.mark.parametrize(("predicate", "operation"), [("slt", "addi"), ("sge", "subi")])
def test_a_step_in_a_value(predicate, operation, load):
    main = counting(load + compare(predicate, right="%c4"), f"arith.{operation} %i, %n : index")
    assert recovered_loops(main, numbers=(1, 2, 3, 9)) == 1


def test_a_test_for_inequality_counts_only_if_the_counter_cannot_miss_its_bound():
    def loop(start, bound, step):
        text = str(
            counting(
                f"%b = memref.dim %m, %c0 : {ROW}\n%d = arith.addi %c3, %c3 : index\n"
                + compare("ne", right=bound),
                step,
            )
        )
        return parse(text.replace("%h = %p", f"%h = {start}"))["main"]

    assert recovered_loops(loop("%c0", "%b", "arith.addi %i, %c1 : index")) == 1
    assert recovered_loops(loop("%c0", "%d", UP)) == 1
    assert lower(loop("%c0", "%b", UP)).is_identity
    assert lower(loop("%c0", "%n", "arith.addi %i, %c1 : index")).is_identity
    assert lower(loop("%c0", "%d", DOWN)).is_identity


def test_unsigned_comparison():
    assert recovered_loops(counting(compare("ult"), UP), numbers=(0, 1, 7)) == 1
    main = counting(compare("ult", right="%c5"))
    assert recovered_loops(main) == 1


def narrow(type, predicate, bound, step):
    text = f"""
    %bound = arith.constant {bound} : {type}
    %step = arith.constant {step} : {type}
    %first = arith.index_cast %p : index to {type}
    %r = scf.while (%h = %first) : ({type}) -> {type} {{
      %go = arith.cmpi {predicate}, %h, %bound : {type}
      scf.condition(%go) %h : {type}
    }} do {{
    ^bb0(%j: {type}):
      %i = arith.index_cast %j : {type} to index
      {LOAD}
      %next = arith.addi %j, %step : {type}
      scf.yield %next : {type}
    }}
    return %r : {type}"""
    return function(text, ARGUMENTS, type)


@pytest.mark.parametrize("type", ["i32", "i64"])
def test_integer_counters(type):
    assert recovered_loops(narrow(type, "sle", 8, 2)) == 1
    assert recovered_loops(narrow(type, "sgt", -2, -3)) == 1


@pytest.mark.parametrize(
    "loop",
    [("i8", "slt", 127, 2), ("i32", "sle", 2**31 - 1, 1), ("i32", "slt", 2**31 - 1, 2), ("i32", "sge", -(2**31), -1), ("i32", "ult", -1, 2)],
)  # fmt: skip
def test_a_counter_that_may_wrap_does_not_count(loop):
    assert lower(narrow(*loop)).is_identity


def random_while(rng, depth, names):
    """Its result is `%r{depth}#0`. An inner one may start from, or run up to, the outer one's counter."""
    h, t, i, s = (f"%{stem}{depth}" for stem in "htis")
    predicate, operation = rng.choice([("slt", "addi"), ("sle", "addi"), ("sgt", "subi"), ("sge", "subi")])
    inner = random_while(rng, depth + 1, [*names, i]) if depth == 0 else ""
    added = f"%r{depth + 1}#{rng.randint(0, 1)}" if inner else i
    swapped = rng.random() < 0.5
    passed, arguments = (f"{t}, {h}", f"{s}: index, {i}") if swapped else (f"{h}, {t}", f"{i}: index, {s}")
    return f"""
    %r{depth}:2 = scf.while ({h} = {rng.choice(names)}, {t} = %c0) : (index, index) -> (index, index) {{
      %a{depth} = arith.addi {h}, {rng.choice(names)} : index
      %go{depth} = arith.cmpi {predicate}, {rng.choice([h, f"%a{depth}"])}, {rng.choice(names)} : index
      scf.condition(%go{depth}) {passed} : index, index
    }} do {{
    ^bb0({arguments}: index):
      {inner}
      memref.store {s}, %m[{i}] : {ROW}
      %next{depth} = arith.{operation} {i}, %c{rng.randint(1, 3)} : index
      %sum{depth} = arith.addi {s}, {added} : index
      scf.yield %next{depth}, %sum{depth} : index, index
    }}"""


@pytest.mark.parametrize("seed", seeds(25))
def test_random_nests(seed):
    nest = random_while(random.Random(seed), 0, ["%p", "%n", "%c0", "%c5"])
    main = function(f"{nest}\nreturn %r0#0, %r0#1 : index, index", ARGUMENTS, "index, index")
    assert recovered_loops(main, numbers=(-2, 1, 6)) == 2
