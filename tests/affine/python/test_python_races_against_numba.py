"""A variable that a `prange` changes races just where compiled Numba does not give Python's result."""

import json
import os
import subprocess
import sys

import pytest
from support import EFFORT

from polyregion.affine import parse_python
from polyregion.analysis import check_bounds
from polyregion.analysis.dependences.races import unreduced_values
from polyregion.analysis.model import model_of

BODIES = [
    "s += x[i]",
    "s = max(s, x[i])",
    "if x[i] > s: s = x[i]",
    "s += x[i]; out[i] = s",
    "t = s + x[i]; s = t",
    "v = v + x[i]",
]
#: Each takes about a second to compile.
MORE_BODIES = [
    "s -= x[i]",
    "s *= x[i]",
    "s /= x[i]",
    "s = s + x[i]",
    "s = x[i] + s",
    "s = s - x[i]",
    "s = x[i] - s",
    "s = s / x[i]",
    "s = min(x[i], s)",
    "s = np.maximum(s, x[i])",
    "s = max(s, x[i], 0.0)",
    "s = s + x[i] + 1.0",
    "s = 1.0 + (s + x[i])",
    "s = s + x[i] - 1.0",
    "s = s * x[i] * 2.0",
    "s += x[i]; s -= 1.0",
    "s += x[i]; s *= 2.0",
    "s += x[i]; s = max(s, 1.0)",
    "s += s",
    "s += s * x[i]",
    "s = s + s",
    "s //= 1.5",
    "s **= 1.01",
    "s = x[i]",
    "s = s * 0.5 + x[i]",
    "t = s + x[i]; s = t; out[i] = t",
    "out[i] = s; s = x[i]",
    "t = s; s = t + x[i]",
    "t = max(s, x[i]); s = t",
    "s = s + x[i] if x[i] > 2 else s",
    "s = x[i] if x[i] > s else s",
    "if x[i] > 2: s += x[i]",
    "if x[i] > 6: s = 1.0",
    "if s < 9: s += x[i]",
    "for j in range(3): s += x[i] * j",
    "s, out[i] = s + x[i], 1.0",
    "s = abs(s) + x[i]",
    "s = float(s + x[i])",
    "v += x[i]",
    "v = v * x[:2]",
    "t = v + x[i]; v = t",
]
THREADS = {"NUMBA_NUM_THREADS": "4", "NUMBA_OPT": "0", "NUMBA_THREADING_LAYER": "workqueue"}
JUDGE = """
import json, sys, warnings
import numpy as np
warnings.simplefilter("ignore")
x = np.array([3.0, 1.0, 8.0, 1.5, 5.0, 2.0, 0.5, 4.0])
for text in json.load(sys.stdin):
    names = {}
    exec(text, names)
    try:
        agrees = np.allclose(names["f"](x), names["f"].py_func(x))
    except Exception:  # Numba refuses some in ways of its own.
        agrees = None
    print(json.dumps(agrees))
"""


def kernel(body):
    return f"""import numpy as np
from numba import njit, prange
@njit(parallel=True)
def f(x):
    out = np.zeros(len(x) + 1)
    s, v = 0.25, np.ones(2)
    for i in prange(len(x)):
        {body}
    out[len(x)] = s + v[0]
    return out
"""


def test_a_variable_races_where_numba_gets_it_wrong():
    pytest.importorskip("numba")
    bodies = BODIES + MORE_BODIES if EFFORT > 1 else BODIES
    texts = list(map(kernel, bodies))
    command = [sys.executable, "-c", JUDGE]
    printed = subprocess.check_output(command, input=json.dumps(texts), text=True, env=os.environ | THREADS)
    agrees = dict(zip(bodies, map(json.loads, printed.split()), strict=True))
    races = {body: any(unreduced_values(model_of(parse_python(kernel(body))["f"]))) for body in bodies}
    assert {True, False} <= set(agrees.values())
    assert {body: agrees[body] for body in bodies if agrees[body] == races[body]} == {}


RAISING = """import numpy as np
from numba import njit, prange
@njit
def need(n: int):
    if n < 0:
        raise ValueError("negative")
@njit(parallel={parallel})
def f(a):
    assert len(a) == 2
    for i in prange(4):
        need(i - 1)
        a[i] = 1
    a[4] = 1
"""
WRITTEN = """
memory = np.zeros(5)
try:
    f(memory[:2])
except (ValueError, SystemError):
    pass
print(*memory[3:])
"""


@pytest.mark.parametrize("parallel", [True, False])
def test_an_exception_stops_only_its_thread(parallel):
    pytest.importorskip("numba")
    text = RAISING.format(parallel=parallel)
    command = [sys.executable, "-c", text + WRITTEN]
    printed = subprocess.check_output(command, text=True, env=os.environ | THREADS)
    _, *stores = check_bounds(parse_python(text)["f"])
    assert [check.verdict for check in stores] == [
        "out-of-bounds" if float(mark) else "safe" for mark in printed.split()
    ]
