"""On random typed kernels, each verdict agrees with what compiled Numba does to the guard zones.

`POLYREGION_EFFORT` multiplies the number of kernels. With `-s`, each batch prints its size.
"""

import multiprocessing
import random
import re
from collections import Counter
from itertools import islice

import islpy as isl
import numpy as np
import pytest
from numba_random import COUNTS, VALUES, Header, Kernel, for_the_checker
from support import seeds

from polyregion.affine.python import parse_python
from polyregion.affine.runtime import RunError, run
from polyregion.analysis import check_bounds

pytest.importorskip("numba")

SAMPLES, INTERPRETED = 150, 25
#: Larger witnesses take too long to run, in two nested loops.
MAX_COUNT = 600
#: Greater values are extreme, and sums of them are taken not to overflow.
MAX_VALUE = 2**32 + 2
TIMEOUT = 600


def _judge(kernels, arguments):
    from numba_judge import judge

    return judge(kernels, arguments)


@pytest.fixture(scope="module")
def judge():
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=20) as pool:
        yield lambda *task: pool.apply_async(_judge, task).get(TIMEOUT)


def sample(rng, type, is_count=False):
    limits = np.iinfo(type)
    edge = rng.choice([127, 128, 255, 256, 2**15, 2**16, 2**31, 2**32]) * rng.choice([1, -1])
    number = rng.randint(-2, 2) + edge if rng.random() < 0.25 and not is_count else rng.randint(-3, 6)
    return abs(number) % (limits.max + 1) if limits.min == 0 else max(limits.min, min(number, limits.max))


def random_arguments(rng, types):
    arguments = {name: sample(rng, types[name], name in COUNTS) for name in (*VALUES, *COUNTS)}
    size = rng.choice([130, 258]) if rng.random() < 0.05 else rng.randint(0, 6)
    return arguments | {"a_dim0": size, "d_dim0": 2, "d": [sample(rng, types["d"]) for _ in range(2)]}


def can_run(witness):
    counts = [value for name, value in witness.parameters.items() if name in ("a_dim0", *COUNTS)]
    return not witness.assumes and all(abs(count) <= MAX_COUNT for count in counts)


def contains(condition, parameters):
    for position, name in enumerate(condition.get_var_names(isl.dim_type.param)):
        condition = condition.fix_val(isl.dim_type.param, position, isl.Val(str(parameters[name])))
    return not condition.is_empty()


def agrees(check, given, is_inside, is_outside):
    """Whether a run in which an access touched the array, its guards or both fits its verdict."""
    if check.verdict == "unknown":
        return True
    if check.verdict == "safe" or (check.safe_when is not None and contains(check.safe_when, given)):
        return not is_outside
    if check.verdict == "out-of-bounds" and is_inside:
        return is_outside
    return is_outside or check.safe_when is None or check.witness is None or bool(check.witness.assumes)


class Trial:
    """A kernel's checks by their bits, and the arguments to run it on: its witnesses, then random ones."""

    def __init__(self, kernel):
        self.text, rng = for_the_checker(kernel.text), random.Random(kernel.seed)
        self.function, self.types = parse_python(self.text)["kernel"], kernel.header.types
        lines, self.checks = self.text.split("\n"), {}
        for check in check_bounds(self.function):
            mark = re.search(r"# (\d+)$", lines[check.line - 1])
            if mark and (check.op == "func.call" or (check.op, check.memref) == ("python.store", "a")):
                self.checks[int(mark[1])] = check
        self.witnessed = [
            bit for bit, check in self.checks.items() if check.witness and can_run(check.witness)
        ]
        self.arguments = [random_arguments(rng, kernel.header.types) for _ in range(SAMPLES)]
        for bit, given in zip(self.witnessed, self.arguments, strict=False):
            given |= self.checks[bit].witness.parameters

    def disagreements(self, runs):
        for bit, given, (_, guards) in zip(self.witnessed, self.arguments, runs, strict=False):
            if not guards & bit:
                yield f"the witness of line {self.checks[bit].line} touches no guard: {given}"
        for position, (given, (array, guards)) in enumerate(zip(self.arguments, runs, strict=True)):
            if any(abs(given[name]) > MAX_VALUE for name in VALUES):
                continue
            inside = int(np.bitwise_or.reduce(array))
            for bit, check in self.checks.items():
                if not agrees(check, given, bool(inside & bit), bool(guards & bit)):
                    yield f"line {check.line} is {check.verdict}, but its guards hold {guards & bit}: {given}"
            if position < INTERPRETED and len(array) < 10 and not self.interprets_alike(given, array, guards):
                yield f"the interpreter does not give {array}, with {guards} in the guards: {given}"

    def interprets_alike(self, given, expected, guards):
        """This tests the translation even where the verdict is `unknown`."""
        array, data = np.zeros_like(expected), np.array(given["d"], self.types["d"])
        try:
            done = run(
                self.function, array, data, *(given[name] for name in (*VALUES, *COUNTS)), keep_going=True
            )
        except RunError:
            return True
        if any(fault.kind == "assertion" for fault in done.faults):
            return True  # It does not run a callee whose signature is given a `uint64` of 2**63 or more.
        return np.array_equal(array, expected) and bool(done.faults) == bool(guards)


def compare(judge, first_seed, count, is_parallel):
    header = Header.random(first_seed, is_parallel)
    kernels = [Kernel(seed, header) for seed in range(first_seed, first_seed + count)]
    trials = {kernel.seed: Trial(kernel) for kernel in kernels}
    tally, failures = Counter(), []
    for seed, runs in judge(kernels, {seed: trial.arguments for seed, trial in trials.items()}).items():
        if None in runs:
            continue
        trial = trials[seed]
        failures += [f"{trial.text}{what}\n" for what in islice(trial.disagreements(runs), 1)]
        tally.update(str(check.verdict) for check in trial.checks.values())
        tally.update(kernels=1, runs=len(runs), witnesses=len(trial.witnessed))
    print(dict(tally), *failures, sep="\n")
    assert not failures, "\n".join(failures)
    return tally


@pytest.mark.parametrize("batch", seeds(3))
def test_serial_kernels(judge, batch):
    tally = compare(judge, 100 * batch, 10, is_parallel=False)
    assert tally["safe"] and tally["witnesses"]


@pytest.mark.parametrize("batch", seeds(1))
def test_parallel_kernels(judge, batch):
    tally = compare(judge, 100 * batch + 50, 6, is_parallel=True)
    assert tally["kernels"]
