"""What is said of numba.cuda kernels: in which words, and in which file."""

import json

import pytest

from polyregion.affine.runtime import replay
from polyregion.analysis import find_hazards

REVERSE = """from numba import cuda, float32
from elsewhere import helper

@cuda.jit
def reverse(a):
    tile, t = cuda.shared.array(32, float32), cuda.threadIdx.x
    tile[t] = a[t]
    {}
    a[t] = tile[31 - t]
"""


def at_the_store(between):
    return next(hazard for hazard in find_hazards(REVERSE.format(between)) if hazard.location.line == 7)


@pytest.mark.parametrize(
    ("between", "reason"),
    [
        ("cuda.syncwarp(0xffff)", "the call `cuda.syncwarp(0xffff)` at line 8 may order them"),
        ("cuda.any_sync(-1, t)", "the call `cuda.any_sync(-1, t)` at line 8 may order them"),
        ("helper()", "the call `helper()` at line 8 may be a barrier or a lock that orders them"),
    ],
)
def test_what_may_order_two_threads_is_quoted(between, reason):
    hazard = at_the_store(between)
    assert (hazard.rule, hazard.reason) == ("possible-race", reason)


@pytest.mark.parametrize("between", ["print(t)", "cuda.libdevice.sinf(a[t])", "cuda.threadfence()"])
def test_a_call_of_a_library_orders_nothing(between):
    assert at_the_store(between).rule == "race"


def only_hazard(body):
    (hazard,) = find_hazards(f"from numba import cuda\n@cuda.jit\ndef k(a, b):\n    {body}")
    return hazard


def test_a_loop_has_a_body():
    hazard = only_hazard("while a[cuda.threadIdx.x] > 1:\n        cuda.syncthreads()")
    assert "the body of the loop at line 4" in hazard.reason


def test_one_unknown_element_is_not_said_to_be_out_of_bounds():
    assert only_hazard("a[b[0]] = cuda.threadIdx.x").reason == "b[0] is loaded from b"


def test_a_witness_gives_the_stride():
    loop = ["while stride > 0:", "if t < stride:", "    a[t] += a[t + stride]", "stride //= 2"]
    hazard = only_hazard("t, stride = cuda.threadIdx.x, 8\n    " + "\n        ".join(loop))
    writer, reader = hazard.witness.threads
    assert writer.thread[0] == reader.thread[0] + reader.iteration["stride"] < writer.iteration["stride"]


def test_the_witness_of_a_row_has_that_row():
    race = only_hazard("i, j = cuda.grid(2)\n    row = a[i]\n    row[0] += j")
    assert replay(race).kind == "race"


TOGGLED = """from numba import cuda

@cuda.jit
def k(a, n):
    side = 0
    for i in range(n):
        if side >= 2 + cuda.threadIdx.x:
            cuda.syncthreads()
        stride = 1
        while stride < n:
            side = 1 - side
            stride *= 2

def main(a):
    k[1, 3](a, 3)
"""


def test_what_an_inner_loop_leaves_behind_is_not_taken_to_be_anything():
    assert {hazard.rule for hazard in find_hazards(TOGGLED)} <= {"possible-divergence"}


def test_a_witness_does_not_make_up_an_element():
    body = "tile = cuda.shared.array(4, float)\n    tile[min(max(b[0] + 2, 0), 3)] = cuda.threadIdx.x"
    race = only_hazard(body)
    assert [thread.element for thread in race.witness.threads] == ["tile[min(max(b[0] + 2, 0), 3)]"] * 2
    assert replay(race).kind == "race"


DEVICE = """from numba import cuda

@cuda.jit(device=True)
def wait():
    cuda.syncthreads()

@cuda.jit(device=True)
def wait_twice():
    wait()
    wait()

@cuda.jit(device=True)
def put(a, offset):
    a[cuda.threadIdx.x + offset] = offset
"""
KERNELS = """from numba import cuda
from device import put, wait_twice

@cuda.jit
def shift(source, target):
    i = cuda.grid(1)
    target[i] = source[i + 1]

@cuda.jit
def overlap(a):
    put(a, 0)
    put(a, 1)

@cuda.jit
def part(a):
    if cuda.threadIdx.x == 0:
        wait_twice()
"""
HOST = """import numpy as np
from kernels import shift

a = np.zeros(9)
shift[1, 8](a, a)
"""


@pytest.fixture
def check(cli, tmp_path):
    def check(name, **texts):
        for stem, text in ({"device": DEVICE, "kernels": KERNELS, "host": HOST} | texts).items():
            (tmp_path / f"{stem}.py").write_text(text)
        options = "--format", "json", "--select", "race,divergent-barrier"
        return json.loads(cli("check", *options, name).out)["files"][0]

    return check


def places(report):
    return [
        (found["rule"], found["line"], [(note.get("path"), note["line"]) for note in found["notes"]])
        for found in report["findings"]
    ]


def test_what_is_found_in_another_file_is_reported_at_the_way_there(check):
    assert places(check("host.py")) == [("race", 5, [("kernels.py", 7)])]
    assert places(check("kernels.py")) == [
        ("race", 11, [("device.py", 14)]),
        ("race", 12, [("device.py", 14)]),
        ("divergent-barrier", 17, [("device.py", 5)]),
    ]


def test_a_comment_counts_only_for_the_lines_of_its_own_file(check):
    ignore = "  # polyregion: ignore[race]\n"
    assert places(check("host.py", host=HOST.rstrip() + ignore)) == []
    assert places(check("host.py", kernels=KERNELS.replace("[i + 1]\n", f"[i + 1]{ignore}"))) == []
    assert len(places(check("host.py", host=f"{HOST}\nb = 0{ignore}"))) == 1


def test_device_code_is_unchecked_only_where_no_kernel_calls_it(check):
    assert [entry["function"] for entry in check("device.py")["unchecked"]] == ["wait_twice", "put"]
    assert check("kernels.py")["unchecked"] == []


def test_the_text_names_the_calls_and_counts_races_of_a_gpu(cli, tmp_path):
    (tmp_path / "all.py").write_text(DEVICE + KERNELS.split("\n", 2)[2])
    out = cli("check", "all.py").out
    assert ", called from line 23" in out and ", called from line 24" in out
    assert "1 race among GPU threads" in out and "parallel loops" not in out


def test_a_file_of_launches_alone_can_be_asked_about(check, tmp_path):
    check("host.py")
    (race,) = find_hazards(tmp_path / "host.py")
    assert (race.location.line, race.site.location.line) == (7, 5)
