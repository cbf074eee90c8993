"""Well-known kernels with no launch in view. A right one gets no error, and its faulty twin does."""

import pytest

from polyregion.affine.runtime import replay
from polyregion.analysis import find_hazards

HALO = """
    tile, t = cuda.shared.array(256 + 6, float32), cuda.threadIdx.x
    tile[t + 3] = a[cuda.grid(1)]
    if t < 3:
        tile[t] = a[cuda.grid(1) - 3]
        tile[t + 259] = a[cuda.grid(1) + 256]
    cuda.syncthreads()
    total = tile[t] + tile[t + 6]
"""
TWO_EACH = """
    i = cuda.blockIdx.x * 512 + cuda.threadIdx.x
    a[i] += 1
    a[i + 256] += 1
"""
ROWS_OF_A_TILE = """
    tile, t = cuda.shared.array((64, 8), float32), cuda.threadIdx.x
    tile[t // 8, t % 8] = 0
    for m in range(8):
        a[cuda.blockIdx.x * 64 + t // 64 * 8 + m, t % 64] = t
"""
STEP_OF_A_TREE = """
    i = cuda.grid(1) * 2 * n
    if i + n < len(a):
        a[i] += a[i + n]
"""
RED_AND_BLACK = """
    i, j = cuda.grid(2)
    if 0 < i < a.shape[0] - 1 and 0 < j < a.shape[1] - 1 and (i + j) % 2 == n:
        a[i, j] = a[i - 1, j] + a[i, j + 1]
"""


def hazards(body):
    return find_hazards(f"from numba import cuda, float32\n@cuda.jit\ndef k(a, n):{body}")


@pytest.mark.parametrize(
    ("body", "right", "faulty"),
    [
        (HALO, "cuda.syncthreads()", "pass"),
        (TWO_EACH, "512", "256"),
        (ROWS_OF_A_TILE, "t // 64 * 8", "t // 64 * 4"),
        (STEP_OF_A_TREE, "2 * n", "n"),
        (RED_AND_BLACK, "(i + j) % 2", "i % 2"),
    ],
    ids=["halo", "two each", "rows of a tile", "step of a tree", "red and black"],
)
def test_only_the_faulty_twin_gets_an_error(body, right, faulty):
    assert "race" not in [hazard.rule for hazard in hazards(body)]
    races = [hazard for hazard in hazards(body.replace(right, faulty)) if hazard.rule == "race"]
    assert races and all(replay(race).kind == "race" for race in races)


def test_remainders_of_a_position_in_the_grid_are_exact():
    assert hazards(RED_AND_BLACK) == []
