"""Which races are certain, possible or benign, and what their findings say."""

import json
import random
import re
from collections import defaultdict

import numpy as np
import pytest
from loop_bodies import ARGUMENTS, MODULE, T, load, store
from support import at, function, seeds

from polyregion.affine.runtime import run
from polyregion.analysis.dependences import collisions
from polyregion.analysis.dependences.races import Harm, find_races
from polyregion.analysis.model import model_of

VARYING = load("v", "B[%i]")
ROTATE = VARYING + store("v", "A[%i]") + "{}\n" + load("w", "A[(%i + 1) mod 8]")
K = "memref<8xindex>"


def parallel(body, stop="8"):
    nest = f"affine.parallel (%i) = (0) to ({stop}) {{\n{body}\n}}"
    return function(nest, f"{ARGUMENTS}, %n: index, %k: index", MODULE)


def harms(body):
    return [race.harm.name.lower() for race in find_races(parallel(body))]


@pytest.fixture
def findings(cli):
    def check(text):
        (file,) = json.loads(cli("check", "--format=json", "-", stdin=text).out)["files"]
        assert not file["errors"]
        return [found for found in file["findings"] if found["rule"] not in ("unknown", "conditional")]

    return check


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (store("x", "A[0]"), ["benign"]),
        (VARYING + store("v", "A[0]"), ["certain"]),
        ("%y = arith.mulf %x, %x : f32\n" + store("y", "A[0]"), ["benign"]),
        (load("v", "B[%i floordiv 2]") + store("v", "A[%i floordiv 2]"), ["benign"]),
        (load("v", "B[%i mod 2]") + store("v", "A[%i floordiv 2]"), ["certain"]),
        (load("v", "B[0]") + store("v", "A[0]") + store("x", "B[%i]"), ["certain", "certain"]),
        (store("x", "A[0]") + load("v", "A[0]"), ["certain"]),
        (f"%j = affine.load %K[%i] : {K} memref.store %x, %A[%j] : {T}", ["benign"]),
        (f"%j = affine.load %K[%i] : {K} {VARYING} memref.store %v, %A[%j] : {T}", ["possible"]),
        (f"affine.for %j = 0 to 8 {{ affine.store %j, %K[%j] : {K} }}", ["benign"]),
        (f"affine.for %j = 0 to 8 {{ affine.store %j, %K[0] : {K} }}", ["certain"]),
        ("%p = arith.constant 1.0 : f32 %q = arith.constant 1.0 : f32\n" + store("p", "A[0]") + store("q", "A[0]"), ["benign"] * 2),
        ("%p = arith.constant 0.0 : f32 %q = arith.constant -0.0 : f32\n" + store("p", "A[0]") + store("q", "A[0]"), ["certain"] * 2),
        ("%y = acme.random : f32\n" + store("y", "A[0]"), ["certain", "possible"]),
        (store("x", "A[0]") + f"acme.use %A : {T}", ["possible"]),
        (f"%V = vector.load %B[%c0] : {T}, vector<2xf32> vector.store %V, %A[%i] : {T}, vector<2xf32>", ["certain"]),
    ],
)  # fmt: skip
def test_writes_of_one_value_are_benign(body, wanted):
    assert harms(body) == wanted


@pytest.mark.parametrize(
    ("body", "is_certain"),
    [
        (ROTATE.format(""), True),
        (ROTATE.format("acme.wait"), False),
        (ROTATE.format("func.call @external() : () -> ()"), False),
        (ROTATE.format("func.call @pure(%x) : (f32) -> ()"), True),
        ("acme.wait\n" + ROTATE.format(""), True),
        (ROTATE.format("") + "acme.wait", True),
        ("acme.lock\n" + ROTATE.format("") + "acme.unlock", False),
        (f"affine.for %t = 0 to 2 {{ {ROTATE.format('')} acme.wait\n}}", False),
    ],
)
def test_no_race_is_certain_across_what_may_be_a_barrier(body, is_certain):
    found = harms(body)
    assert found and ("certain" in found) == is_certain


def test_unknown_ops_share_one_finding_which_a_comment_on_any_of_them_hides(findings):
    text = """func.func @f(%A: memref<8xf32>) { affine.parallel (%i) = (0) to (8) {
    acme.start
    acme.use %A : memref<8xf32>
    acme.wait COMMENT
    }
    return }"""
    assert [(found["line"], found["rule"]) for found in findings(text.replace("COMMENT", ""))] == [
        (3, "possible-race")
    ]
    assert findings(text.replace("COMMENT", "// polyregion: ignore[possible-race]")) == []


def test_ignoring_a_race_ignores_a_benign_one(findings):
    text = str(parallel(store("x", "A[0]")))
    assert [found["rule"] for found in findings(text)] == ["benign-race"]
    assert findings(re.sub(r"(affine.store.*)", r"\1 // polyregion: ignore[race]", text)) == []


@pytest.mark.parametrize(
    ("body", "condition"),
    [
        (VARYING + store("v", "A[0]"), ""),
        (VARYING + store("v", "A[%i mod 4]"), "%n >= 5"),
        (VARYING + f"scf.if %b {{ {store('v', 'A[0]')} }}", "%b == 1"),
        (VARYING + f"affine.if affine_set<()[k] : (k == 3)>()[%k] {{ {store('v', 'A[0]')} }}", "%k == 3"),
    ],
)
def test_a_race_says_which_arguments_it_needs(findings, body, condition):
    (found,) = findings(str(parallel(body, "symbol(%n)")))
    assert (found["rule"], found["message"].partition(", only if ")[2]) == ("race", condition)


def random_body(rng):
    """Loads and stores of integers, whose places and values are affine in `%i`, `%j` and `%k`."""

    def expression():
        return rng.choice(("%i", "%j", "0", "%i floordiv 2", "%i + %j", "%i + symbol(%k)", "%i mod 2", "1"))

    lines = []
    for count in range(rng.randint(1, 2)):
        if rng.random() < 0.5:
            lines.append(f"%v{count} = affine.load %{rng.choice('PQQ')}[{expression()}] : memref<16xindex>")
        else:
            value = rng.choice(("i", "j", "k", "i floordiv 2"))
            lines.append(f"%v{count} = affine.apply affine_map<(i, j)[k] -> ({value})>(%i, %j)[%k]")
        lines.append(f"affine.store %v{count}, %P[{expression()}] : memref<16xindex>")
    return "\n".join(lines)


@pytest.mark.parametrize("seed", seeds(60))
def test_races_and_their_conditions_against_every_iteration(seed):
    body = random_body(random.Random(seed))
    nest = f"affine.parallel (%i) = (0) to (4) {{ affine.for %j = 0 to 2 {{\n{body}\n}} }}"
    f = function(nest, "%P: memref<16xindex>, %Q: memref<16xindex>, %k: index")
    races = find_races(f)
    colliding = defaultdict(set)
    for k in range(7):
        trace = run(f, np.arange(16) + 100, np.arange(16) + 200, k, trace=True).trace
        for a in (event for event in trace if event.is_write):
            for b in trace:
                if (a.allocation, a.address) == (b.allocation, b.address) and a.iteration[0] != b.iteration[
                    0
                ]:
                    colliding[frozenset((a.access, b.access))].add(k)
    assert bool(races) >= bool(colliding)
    for race in races:
        cases = collisions.needed_arguments(model_of(f), race.alike)
        needed = {
            k for k in range(7) if not cases or any(not at(c.points, {"k": k}).is_empty() for c in cases)
        }
        assert needed == colliding[frozenset((race.write, race.rival))]
    if all(race.harm is Harm.BENIGN for race in races):
        # Then the iterations give the same result in the opposite order.
        header = "(%r) = (0) to (4) { %i = affine.apply affine_map<(r) -> (3 - r)>(%r)"
        backwards = nest.replace("(%i) = (0) to (4) {", header)
        g = function(backwards, "%P: memref<16xindex>, %Q: memref<16xindex>, %k: index")
        for k in range(7):
            first, second = np.arange(16) + 100, np.arange(16) + 100
            run(f, first, np.arange(16) + 200, k)
            run(g, second, np.arange(16) + 200, k)
            assert first.tolist() == second.tolist()
