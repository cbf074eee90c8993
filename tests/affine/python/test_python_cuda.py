"""numba.cuda: the forms of a launch, what is reported of it, and kernels as objects."""

import importlib.util
import json

import pytest
from python_marks import disagreements

from polyregion.affine import parse_python
from polyregion.affine.runtime import replay
from polyregion.analysis import assert_in_bounds, check_bounds, find_hazards, precondition

KERNELS = """
import math
import numpy as np
from numba import cuda

@cuda.jit
def fill(a):
    a[cuda.grid(1)] = 0

@cuda.jit
def copy(a, b):
    i = cuda.grid(1)
    if i < a.size:
        b[i] = a[i]

@cuda.jit
def up_to(a, margin):
    if cuda.grid(1) + margin < len(a):
        a[cuda.grid(1)] = 0

def cdiv(a, b):
    return (a + b - 1) // b

BLOCK = 64

def configuration(a, block=BLOCK):
    blocks = int(math.ceil(a.shape[0] / block))
    return blocks, block
"""
LAUNCHES = {
    "fill[4, 8](np.zeros(32))": "safe",
    "fill[4, 8](np.zeros(31))": "out-of-bounds",
    "fill[(4, 1), (8,), cuda.stream()](cuda.to_device([1, 2, 3]))": "out-of-bounds",
    "launch = fill[4, 8]; launch(cuda.device_array(31))": "out-of-bounds",
    "sizes = 4, 8; fill[sizes](cuda.pinned_array(shape=32))": "safe",
    "fill[1, 32](cuda.to_device(np.zeros(64))[33:])": "out-of-bounds",
    "fill[n // block, block](cuda.device_array(n))": "safe",
    "fill[(n + block - 1) // block, block](cuda.device_array(n))": "conditional",
    "fill[math.ceil(n / 32), 32](cuda.device_array(n))": "conditional",
    "fill[math.ceil(100 / 32), 32](cuda.device_array(100))": "out-of-bounds",
    "k = math.ceil(n / block); fill[k, block](cuda.device_array(k * block))": "safe",
    "fill[cdiv(n, 32), 32](np.zeros(32 * cdiv(n, b=32)))": "safe",
    "fill[cdiv(100, 32), 32](np.zeros(100))": "out-of-bounds",
    "BLOCK = 50; a = np.zeros(100); fill[configuration(a)](a)": "out-of-bounds",
    "BLOCK = 50; a = np.zeros(100); fill[configuration(a, BLOCK)](a)": "safe",
    "n = int(1e3); fill[math.ceil(n / 32), 32](np.zeros(n))": "out-of-bounds",
    "fill.forall(33)(np.zeros(33))": "out-of-bounds",
    "fill.forall(64)(np.zeros(64))": "conditional",
    "fill.forall(64, tpb=32)(np.zeros(64))": "safe",
    "a = cuda.device_array(n); copy.forall(n)(a, cuda.device_array_like(a))": "safe",
    "copy[1, 32](np.zeros((4, 4)), np.zeros((4, 4)))": "out-of-bounds",
    "up_to[1, 32](np.zeros(8), 0)": "safe",
    "up_to[1, 32](np.zeros(8), -1)": "out-of-bounds",
    "fill[1, (64, 64)](np.zeros(64))": "unknown",
    "fill[1, 2048](np.zeros(1500))": "unknown",
    "fill[1, settings.block](np.zeros(8))": "unknown",
}


@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_launch_in_a_function(launch):
    host = f"def host(n, block, settings):\n    {launch}  # expect: {LAUNCHES[launch]}"
    assert disagreements(KERNELS + host) == []


@pytest.mark.parametrize(
    "around",
    [
        "{}",
        "if __name__ == '__main__':\n    {}",
        "with cuda.gpus[0]:\n    {}",
        "class Runner:\n    def run(self):\n        {}",
        "async def run():\n    {}",
        "def outer():\n    def inner():\n        {}",
    ],
)
def test_a_launch_is_found_wherever_it_stands(around):
    launch = "fill[4, 8](np.zeros(31))  # expect: out-of-bounds"
    assert disagreements(KERNELS + around.format(launch)) == []


def findings(cli, tmp_path, host):
    (tmp_path / "k.py").write_text(KERNELS + host)
    (file,) = json.loads(cli("check", "--format", "json", "k.py").out)["files"]
    return [(found["severity"], found["message"]) for found in file["findings"]]


def test_a_missing_tail_guard_is_a_condition_and_the_launch_that_breaks_it_an_error(cli, tmp_path):
    host = "a = np.zeros(100)\ncopy[4, 32](a, a)\nup_to[4, 32](a, 1)\nfill[4, 32](a)\na[100] = 0"
    assert findings(cli, tmp_path, host) == [
        ("warning", "fill stays in bounds only if gridDim.x * blockDim.x <= len(a)"),
        ("error", "launch of fill is out of bounds"),
    ]


@pytest.mark.parametrize(("rest", "count"), [("", 0), ("register(fill)", 1), ("fill[1, 4](a, a)", 1)])
def test_a_kernel_is_cleared_only_if_all_of_its_launches_are_judged(cli, tmp_path, rest, count):
    host = f"a = np.zeros(128)\ncopy[4, 32](a, a)\nup_to[4, 32](a, 1)\nfill[4, 32](a)\n{rest}"
    assert len(findings(cli, tmp_path, host)) == count


def test_a_condition_on_the_grid_can_be_assumed():
    kernel = parse_python(KERNELS)["fill"]
    assert_in_bounds(kernel, assume=precondition(kernel).safe_if)


@pytest.mark.parametrize(
    "line",
    [
        "# polyregion: assume blockDim.x == 32",
        "# polyregion: assume cuda.blockDim.x <= 32",
        "assert cuda.blockDim.x == 32",
    ],
)
def test_a_kernel_can_state_the_size_of_its_blocks(line):
    body = [line, "tile = cuda.shared.array(32, np.int32)", "tile[cuda.threadIdx.x] = 0  # expect: safe"]
    assert disagreements(KERNELS + "\n    ".join(["@cuda.jit\ndef tiled():", *body])) == []


@pytest.mark.parametrize("value", ["1", "0.5"])
@pytest.mark.parametrize("call", ["add(a, 0, {})", "max(a, 0, {})", "inc(a, 0, {})", "cas(a, 0, 0, {})"])
def test_an_atomic_races_with_a_load_and_that_replays(call, value):
    body = f"cuda.atomic.{call.format(value)}\n    b[cuda.grid(1)] = a[0]"
    (race,) = find_hazards(parse_python(f"{KERNELS}@cuda.jit\ndef count(a, b):\n    {body}")["count"])
    assert race.rule == replay(race).kind == "race"


LIVE = """
import numpy as np
from numba import cuda, float32

@cuda.jit(device=True)
def following(a, i):
    return a[i + 1]

def make(width):
    @cuda.jit
    def kernel(a):
        tile = cuda.shared.array(width, float32)
        if cuda.threadIdx.x < 8 and cuda.grid(1) < len(a) - 1:
            tile[cuda.threadIdx.x] = following(a, cuda.grid(1))
    return kernel

wide, narrow = make(8), make(7)

def host():
    narrow[1, 8](np.zeros(9))
"""


def test_dispatchers_see_their_closures(tmp_path):
    pytest.importorskip("numba")
    (path := tmp_path / "live_kernels.py").write_text(LIVE)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(live := importlib.util.module_from_spec(spec))
    assert_in_bounds(live.wide)
    with pytest.raises(AssertionError, match=r"blockDim\.x <= 7"):
        assert_in_bounds(live.narrow)
    assert [check.verdict for check in check_bounds(live.following)] == ["conditional"]
    assert [check.verdict for check in check_bounds(live.host)] == ["out-of-bounds"]


@pytest.mark.parametrize(
    "made",
    [
        *("zeros({})", "ones({}, dtype=cp.float32)", "empty(({},))", "full({}, 1.5)", "arange({})"),
        *("linspace(0, 1, {})", "array(np.ones({}))", "asarray(np.ones({}))", "asnumpy(cp.ones({}))"),
        *(f"{kind}_like(cp.ones({{}}))" for kind in ("empty", "zeros", "ones")),
        *("full_like(cp.ones({}), 2)", "random.rand({})", "random.randn({})", "random.random({})"),
        *("random.uniform(0, 1, {})", "random.normal(size={})", "random.randint(0, 9, {})"),
    ],
)
def test_arrays_of_cupy_have_their_shapes(made):
    launches = [f"fill[4, 8](cp.{made.format(32)})  # expect: safe"]
    launches += [f"fill[4, 8](cp.{made.format(31)})  # expect: out-of-bounds"]
    assert disagreements("\n    ".join([f"import cupy as cp{KERNELS}def host():", *launches])) == []


@pytest.mark.parametrize(
    ("launch", "count"),
    [
        ("far[4, 8](a)", 1),
        ("far[sizes_for(a)](a)", 1),
        ("kernel[a](a)", 0),
        ("kernel[4, 8, 0](a)", 1),
        ("kernel.forall(8)(a)", 1),
        ("fill.specialize(a)[4, 8](a)", 1),
        ("fill[4, 8](a, a)", 1),
        ("fill[4, 8](a)", 0),
        ("kernel['fill'](a)", 0),
    ],
)
def test_a_launch_that_gets_no_verdict_is_listed(launch, count):
    module = parse_python(f"{KERNELS}from elsewhere import far\ndef host(kernel, a):\n    {launch}")
    assert len(module.omissions) == count


def test_without_cuda_only_an_import_is_taken_for_a_kernel():
    text = "from elsewhere import far\ndef host(table, a):\n    table[4, 8](a)\n    far[4, 8](a)"
    assert [each.message for each in parse_python(text).omissions] == ["the launch of far is not checked"]
