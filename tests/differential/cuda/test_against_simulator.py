"""On random numba.cuda files, the verdicts on accesses and launches agree with Numba's simulator.

`POLYREGION_EFFORT` multiplies the number of files. With `-s`, each batch prints its verdicts.
"""

import ast
import multiprocessing
import random
from collections import Counter, defaultdict
from functools import partial
from importlib.util import find_spec
from math import prod

import pytest
from cuda_programs import Program
from support import CASES, at, seeds

from polyregion.affine.python import parse_python
from polyregion.affine.runtime import replay
from polyregion.analysis import check_bounds, find_hazards

# The worker imports this file too, and must not import Numba yet.
pytestmark = pytest.mark.skipif(find_spec("numba") is None, reason="Numba is not installed")

BATCH, SAMPLES, TIMEOUT = 6, 5, 600
#: A witness with more threads or larger numbers takes too long to run.
MAX_THREADS, MAX_NUMBER = 80, 200
SIZES = [f"{triple}_{axis}" for triple in ("gridDim", "blockDim") for axis in "xyz"]


def _in_worker(name, *arguments):
    import cuda_simulator

    return getattr(cuda_simulator, name)(*arguments)


@pytest.fixture(scope="module")
def worker():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield lambda *task: pool.apply_async(_in_worker, task).get(TIMEOUT)


@pytest.fixture
def simulate(worker):
    return partial(worker, "simulate")


def random_launch(rng, is_flat):
    sizes = {"gridDim_x": rng.randint(1, 2), "blockDim_x": rng.randint(1, 5)}
    if not is_flat:
        sizes |= {"gridDim_y": rng.randint(1, 2), "blockDim_y": rng.randint(1, 2)}
    shapes = {name: rng.randint(1, 8) for name in ("a_dim0", "m_dim0", "m_dim1")}
    return (
        dict.fromkeys(SIZES, 1) | sizes | shapes | {"n": rng.randint(-2, 5), "sharedmem": rng.randint(4, 30)}
    )


def launch_command(given):
    given = defaultdict(lambda: 1, given)
    sizes = [given[name] for name in SIZES]
    arrays = "np.zeros({a_dim0}), np.zeros(({m_dim0}, {m_dim1}))".format_map(given)
    return f"kernel[{sizes[:3]}, {sizes[3:]}, 0, {given['sharedmem']}]({arrays}, {given['n']})"


def host_command(given):
    return "launch({p}, {q}, {n})".format(**given)


def runnable_witness(check):
    witness = check.witness
    if (
        witness is None
        or witness.assumes
        or max(map(abs, witness.parameters.values()), default=0) > MAX_NUMBER
    ):
        return None
    threads = prod(witness.parameters.get(name, 1) for name in SIZES)
    return witness.parameters if threads <= MAX_THREADS else None


def assert_agrees(checks, given, fails, context):
    """`checks` are those of one line, which ran."""
    doubted = [check for check in checks if check.verdict != "safe"]
    if any(check.verdict == "unknown" for check in doubted):
        return
    is_safe = not any(at(check.safe_when, given).is_empty() for check in doubted)
    if is_safe or all(check.safe_when_exact for check in doubted):
        assert fails != is_safe, context


def judge_kernel(program, module, simulate, rng):
    checks, lines = check_bounds(module["kernel"]), program.text.split("\n")
    in_helper = {check.line for check in check_bounds(module["helper"])}
    calls = {check.line for check in checks if "helper(" in lines[check.line - 1]}
    launches = [random_launch(rng, program.is_flat) for _ in range(SAMPLES)]
    outcomes = simulate(program.text, list(map(launch_command, launches)))
    for given, (ran, failed) in zip(launches, outcomes, strict=True):
        for line in ran - in_helper - calls:
            on_line = [check for check in checks if check.line == line]
            assert_agrees(on_line, given, line in failed, (program.text, line, given))
        of_calls = [check for check in checks if check.line in calls]
        assert_agrees(of_calls, given, bool(failed & in_helper), (program.text, given))
    for check in checks:
        if given := runnable_witness(check):
            ((_, failed),) = simulate(program.text, [launch_command(given)])
            assert failed & (in_helper if check.line in calls else {check.line}), (program.text, given)
    return [check.verdict for check in checks]


def judge_hosts(program, module, simulate, rng):
    (varying,), (fixed,) = map(check_bounds, module.hosts)
    calls = [{"p": rng.randint(1, 8), "q": rng.randint(1, 3), "n": rng.randint(-1, 5)} for _ in range(3)]
    *outcomes, (_, failed) = simulate(program.text, [*map(host_command, calls), "fixed()"])
    assert fixed.verdict in ("unknown", "out-of-bounds" if failed else "safe"), program.text
    # The condition of a call leaves out what its callee does not decide.
    undecided = {check.line for check in check_bounds(module["kernel"]) if check.verdict == "unknown"}
    for given, (_, failed) in zip(calls, outcomes, strict=True):
        if varying.verdict != "conditional" or not undecided:
            assert_agrees([varying], given, bool(failed), (program.text, given))
    if (given := runnable_witness(varying)) and given["p"] * given["q"] <= MAX_THREADS:
        ((_, failed),) = simulate(program.text, [host_command(given)])
        assert failed, (program.text, given)
    return [varying.verdict, fixed.verdict]


def judge(seed, simulate):
    program, rng = Program(seed), random.Random(seed)
    module = parse_python(program.text)
    return judge_kernel(program, module, simulate, rng), judge_hosts(program, module, simulate, rng)


@pytest.mark.parametrize("batch", seeds(2))
def test_verdicts_agree_with_the_simulator(batch, simulate):
    accesses, launches = Counter(), Counter()
    for seed in range(batch * BATCH, (batch + 1) * BATCH):
        in_kernel, in_hosts = judge(seed, simulate)
        accesses.update(map(str, in_kernel))
        launches.update(map(str, in_hosts))
    print(dict(accesses), dict(launches))
    assert accesses["unknown"] + launches["unknown"] < (accesses.total() + launches.total()) / 3


def judge_races(seed, worker):
    """The rule for each write that races. None if the launch leaves an array, or its threads part."""
    text = Program(seed).text
    racing = worker("racing_writes", text, "fixed()", ("a", "m", "shared", "dynamic", "row"))
    hazards = find_hazards(parse_python(text).hosts[-1]) if racing is not None else []
    if racing is None or any("diverge" in hazard.rule for hazard in hazards):
        return None
    assert racing <= {hazard.location.line for hazard in hazards}, text
    for hazard in hazards:
        if hazard.witness:
            assert hazard.location.line in racing, text
        if hazard.rule == "race":
            assert replay(hazard).kind == "race", text
    return [(hazard.rule, hazard.location.line in racing) for hazard in hazards]


@pytest.mark.parametrize("batch", seeds(1))
def test_races_are_those_of_the_simulators_threads(batch, worker):
    found = [judge_races(seed, worker) for seed in range(batch * 20, batch * 20 + 20)]
    print(Counter(pair for pairs in found for pair in pairs or ()))
    assert any(found)


@pytest.mark.parametrize("path", sorted(CASES.glob("gpu/*.py")), ids=lambda path: path.stem)
def test_the_marks_on_launches_are_what_the_simulator_does(path, simulate):
    text = path.read_text()
    main = ast.parse(text).body[-1]
    statements = [statement for statement in main.body if not isinstance(statement, ast.Return)]
    outcomes = simulate(text, list(map(ast.unparse, statements)))
    for statement, (ran, failed) in zip(statements, outcomes, strict=True):
        assert bool(failed) == ("expect: out-of-bounds" in text.split("\n")[statement.lineno - 1])
        assert bool(ran) == ("](" in ast.unparse(statement))
