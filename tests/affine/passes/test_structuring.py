"""Random graphs of blocks do the same once they are structured, and their verdicts agree with running them."""

import itertools
import pickle
import random

import numpy as np
import pytest
from runtime_support import function
from support import at, seeds, verdicts
from test_loop_recovery import ARGUMENTS, ROW, behaviour

from polyregion.affine import parse, with_recovered_loops
from polyregion.affine.passes.lowering import lower
from polyregion.affine.runtime import replay, run
from polyregion.affine.tree.rewriting import holders
from polyregion.affine.tree.verifier import verify
from polyregion.analysis import check_bounds, loop_kind

NUMBERS = (-2, 0, 1, 3, 9)


class Graph:
    """C's statements as branches, with `&&`, `switch`, `return`, and `break` and `continue` of any loop.

    Each block that several reach takes a variable, which the statements update.
    """

    def __init__(self, seed):
        self.rng, self.lines, self.count = random.Random(seed), [], 0
        self.finish(self.statements("%p", ["%p", "%n", "%c2"], [], 0))
        self.main = function("\n".join(self.lines), ARGUMENTS, "index")

    def fresh(self, sigil):
        self.count += 1
        return f"{sigil}v{self.count}"

    def value(self, text):
        self.lines.append(f"{(name := self.fresh('%'))} = {text}")
        return name

    def block(self, label, *arguments):
        listed = ", ".join(f"{name}: index" for name in arguments)
        self.lines.append(f"{label}({listed}):" if arguments else f"{label}:")
        return arguments[0] if arguments else None

    def finish(self, x):
        self.lines.append(f"return {x} : index")

    def test(self, names):
        left, right = self.rng.choice(names), f"%c{self.rng.randint(0, 5)}"
        if self.rng.random() < 0.15:
            left = self.value(f"memref.load %m[%c{self.rng.randint(0, 7)}] : {ROW}")
        return self.value(
            f"arith.cmpi {self.rng.choice(['slt', 'sge', 'eq', 'ne'])}, {left}, {right} : index"
        )

    def statements(self, x, names, loops, depth):
        kinds = [self.access, self.access, self.update]
        if depth < 3:
            kinds += [self.diamond, self.switch, self.loop, self.loop, self.jump]
        names = list(names)
        for _ in range(self.rng.randint(1, 3)):
            x = self.rng.choice(kinds)(x, names, loops, depth + 1)
            names.append(x)
        return x

    def access(self, x, names, loops, depth):
        self.lines.append(f"memref.store {x}, %m[{self.rng.choice(names[-3:])}] : {ROW}")
        return x

    def update(self, x, names, loops, depth):
        return self.value(f"arith.addi {x}, {self.rng.choice(['%c1', '%c2', *names])} : index")

    def arms(self, labels, x, names, loops, depth):
        """Each arm goes on to the end or falls through to the next."""
        end = self.fresh("^")
        for label, following in zip(labels, [*labels[1:], end], strict=True):
            y = self.statements(self.block(label, self.fresh("%")), names, loops, depth)
            self.lines.append(f"cf.br {self.rng.choice([end, end, following])}({y} : index)")
        return self.block(end, self.fresh("%"))

    def diamond(self, x, names, loops, depth):
        labels = then, otherwise = self.fresh("^"), self.fresh("^")
        if self.rng.random() < 0.4:
            second = self.fresh("^")
            self.lines.append(f"cf.cond_br {self.test(names)}, {second}, {otherwise}(%c1 : index)")
            self.block(second)
        self.lines.append(f"cf.cond_br {self.test(names)}, {then}({x} : index), {otherwise}({x} : index)")
        return self.arms(labels, x, names, loops, depth)

    def switch(self, x, names, loops, depth):
        labels = [self.fresh("^") for _ in range(3)]
        tested = self.value(f"arith.index_cast {self.rng.choice(names)} : index to i8")
        cases = zip(["default", 254, 1, 3], [*labels, labels[1]], strict=True)
        listed = ", ".join(f"{case}: {label}({x} : index)" for case, label in cases)
        self.lines.append(f"cf.switch {tested} : i8, [{listed}]")
        return self.arms(labels, x, names, loops, depth)

    def jump(self, x, names, loops, depth):
        taken, stays = self.fresh("^"), self.fresh("^")
        self.lines.append(f"cf.cond_br {self.test(names)}, {taken}, {stays}")
        self.block(taken)
        y = self.statements(x, names, loops, 3)
        if loops and self.rng.random() < 0.8:
            self.lines.append(f"cf.br {self.rng.choice(loops)}({y} : index)")
        else:
            self.finish(y)
        self.block(stays)
        return x

    def loop(self, x, names, loops, depth):
        rng, (head, body, latch, end) = self.rng, (self.fresh("^") for _ in range(4))
        i, carried, stop = self.fresh("%"), self.fresh("%"), rng.choice(["%n", "%c4", "%c9"])
        self.lines.append(f"cf.br {head}({rng.choice(['%c0', '%p'])}, {x} : index, index)")
        self.block(head, i, carried)
        tests_first = rng.random() < 0.7
        if tests_first:
            ends = self.value(f"arith.cmpi sge, {i}, {stop} : index")
            self.lines.append(f"cf.cond_br {ends}, {end}({rng.choice([i, carried, x])} : index), {body}")
            self.block(body)
        y = self.statements(carried, [*names, i], [*loops, latch, end], depth)
        self.lines.append(f"cf.br {latch}({y} : index)")
        y = self.block(latch, self.fresh("%"))
        following = self.value(f"arith.addi {i}, %c{rng.randint(1, 3)} : index")
        again = f"{head}({following}, {y} : index, index)"
        if tests_first:
            self.lines.append(f"cf.br {again}")
        else:
            goes_on = self.value(f"arith.cmpi slt, {following}, {stop} : index")
            self.lines.append(f"cf.cond_br {goes_on}, {again}, {end}({rng.choice([y, following])} : index)")
        names += rng.sample([i, carried], rng.randint(0, 2))
        return self.block(end, self.fresh("%"))


@pytest.mark.parametrize("seed", seeds(30))
def test_a_graph_does_the_same_once_it_is_structured(seed):
    main = Graph(seed).main
    text, lowering = str(main), lower(main)
    verify(lowering.function)
    assert str(main) == text
    assert all(len(region.blocks) == 1 for op in holders(lowering.function) for region in op.regions)
    for pair in itertools.product(NUMBERS, repeat=2):
        assert behaviour(lowering.function, *pair, as_written=lowering.as_written) == behaviour(main, *pair)


@pytest.mark.parametrize("seed", seeds(30))
def test_verdicts_agree_with_running(seed):
    main = Graph(seed).main
    checks = {check.node: check for check in check_bounds(main)}
    for p, n in itertools.product(NUMBERS, repeat=2):
        done = run(main, np.arange(8), p, n, trace=True, keep_going=True)
        for check in {checks[event.access] for event in done.trace if event.is_fault}:
            assert check.verdict != "safe"
            assert check.safe_when is None or at(check.safe_when, {"p": p, "n": n}).is_empty()
    for check in checks.values():
        if check.witness and not check.witness.assumes:
            assert list(replay(check).index) == list(check.witness.index)


LOAD = f"memref.load %m[%i] : {ROW}"


def loop(body, bound="%n", after=""):
    return f"""cf.br ^head(%c0 : index)
    ^head(%i: index):
      %go = arith.cmpi slt, %i, {bound} : index
      cf.cond_br %go, ^body, ^done
    ^body:
      {body}
      %next = arith.addi %i, %c1 : index
      cf.br ^head(%next : index)
    ^done:
      {after}"""


def test_a_comment_holds_in_the_blocks_that_its_own_dominates():
    assumed = f"// polyregion: assume %i < 8\ncf.br ^more\n^more:\n{LOAD}"
    assert verdicts(loop(LOAD), ARGUMENTS) == ["conditional"]
    assert verdicts(loop(assumed, after=LOAD), ARGUMENTS) == ["safe", "conditional"]
    assert verdicts(loop(LOAD, after=assumed), ARGUMENTS) == ["conditional", "safe"]


def test_a_witness_far_into_a_loop_replays():
    body = "%k = arith.divsi %i, %c100000000 : index\n" + LOAD.replace("%i", "%k")
    text = (
        f"%c100000000 = arith.constant 100000000 : index\nscf.execute_region {{\n{loop(body)}\nscf.yield\n}}"
    )
    (check,) = check_bounds(function(f"affine.for %t = 0 to 2 {{\n{text}\n}}\nreturn", ARGUMENTS))
    assert list(replay(check).index) == [8]


def test_a_cycle_with_two_entries_is_left_and_still_knows_its_conditions():
    body = f"""%low = arith.cmpi ult, %n, %c8 : index
      cf.cond_br %low, ^a(%n : index), ^b
    ^a(%i: index):
      {LOAD}
      cf.br ^b
    ^b:
      cf.cond_br %low, ^guarded, ^done
    ^guarded:
      memref.load %m[%n] : {ROW}
      cf.br ^a(%p : index)
    ^done:"""
    assert verdicts(body, ARGUMENTS) == ["unknown", "safe"]


@pytest.mark.parametrize(("returns", "verdict"), [(False, "conditional"), (True, "unknown")])
def test_a_long_chain_of_blocks(returns, verdict):
    """Each early return nests the rest one level deeper, which has a limit. Diamonds do not."""
    lines = []
    for k in range(400):
        lines += [
            f"cf.cond_br %flag, ^side{k}, ^next{k}\n^side{k}:",
            "return" if returns else f"cf.br ^next{k}",
        ]
        lines.append(f"^next{k}:")
    text = f"func.func @f(%m: {ROW}, %i: index, %flag: i1) {{\n" + "\n".join([*lines, LOAD, "return\n}"])
    assert [check.verdict for check in check_bounds(parse(text))] == [verdict]


def test_recovered_loops_are_offered_on_a_copy(cli):
    body = f"// polyregion: assume %p >= %n\n%k = arith.addi %i, %p : index\n{LOAD}\nmemref.store %i, %m[%k] : {ROW}"
    main = function(loop(body, after="return"), ARGUMENTS)
    assert main.loops == ()
    for copy in (with_recovered_loops(main), pickle.loads(pickle.dumps(with_recovered_loops(main)))):
        assert [loop_kind(each).kind for each in copy.loops] == ["parallel"]
    straight = function("return", ARGUMENTS)
    assert with_recovered_loops(straight) is straight

    without_comment = str(main)
    assert "loop %i" not in cli("deps", "-", stdin=without_comment).out
    assert "is sequential" in cli("deps", "--recover-loops", "-", stdin=without_comment).out
