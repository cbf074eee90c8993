"""The fast path for subscripts that tell which thread makes an access."""

import pytest

from polyregion.analysis import find_hazards
from polyregion.analysis.threads.owners import Owners

KERNEL = """import math
from numba import cuda
import settings

@cuda.jit
def shift_rows(a):
    for i in range({start}, len(a), {step}):
        if a[i, 0] > 0:
            for j in range(a.shape[1] - 1):
                a[i, j] = a[{row}, j + 1]
        a[i, 0] = i
"""
HOST = """
def host(a):
    block = settings.BLOCK
    shift_rows[math.ceil(len(a) / block), block](a)
"""


def found(text):
    return [(hazard.rule, hazard.location.line) for hazard in find_hazards(text)]


@pytest.mark.parametrize(
    ("start", "step", "row", "races"),
    [
        ("cuda.grid(1)", "cuda.gridsize(1)", "i", False),
        ("cuda.grid(1)", "cuda.gridsize(1)", "i - 1", True),
        ("cuda.grid(1)", "cuda.blockDim.x", "i", True),
        ("cuda.threadIdx.x", "cuda.gridsize(1)", "i", True),
        ("cuda.grid(1) - 1", "cuda.gridsize(1)", "i", True),
    ],
)
def test_it_agrees_with_asking_about_each_pair(monkeypatch, start, step, row, races):
    text = KERNEL.format(start=start, step=step, row=row)
    fast = found(text)
    monkeypatch.setattr(Owners, "keep_apart", lambda *_: False)
    assert fast == found(text) and bool(fast) == races


def test_a_thread_owns_its_rows_though_the_size_of_a_block_is_not_known():
    assert found(KERNEL.format(start="cuda.grid(1)", step="cuda.gridsize(1)", row="i") + HOST) == []
