"""The first threads of a block also load the cells on either side of it."""
import numpy as np
from numba import cuda, float64

BLOCK, RADIUS = 8, 2
WEIGHTS = np.array([1.0, 4.0, 6.0, 4.0, 1.0])


@cuda.jit(device=True)
def or_zero(line, i):
    return line[i] if 0 <= i < len(line) else 0.0  # expect: safe


@cuda.jit
def smooth(line, out):
    window = cuda.shared.array(BLOCK + 2 * RADIUS, float64)
    weights = cuda.const.array_like(WEIGHTS)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    window[t + RADIUS] = or_zero(line, i)  # finding: none
    if t < RADIUS:
        window[t] = or_zero(line, i - RADIUS)  # expect: safe, finding: none
        window[t + RADIUS + BLOCK] = or_zero(line, i + BLOCK)  # expect: safe, finding: none
    cuda.syncthreads()
    terms = cuda.local.array(2 * RADIUS + 1, float64)
    for k in range(2 * RADIUS + 1):
        terms[k] = weights[k] * window[t + k]  # finding: none
    if i < len(out):
        out[i] = terms[0] + terms[1] + terms[2] + terms[3] + terms[4]  # expect: safe, finding: none


@cuda.jit
def with_a_bare_halo(line, out):
    window = cuda.shared.array(BLOCK + 2 * RADIUS, float64)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    window[t + RADIUS] = line[i]  # finding: race
    if t < RADIUS:
        window[t] = line[i - RADIUS]
        window[t + RADIUS + BLOCK] = line[i + BLOCK]  # expect: conditional
    out[i] = window[t] + window[t + 2 * RADIUS]


@cuda.jit
def relax(grid):
    x, y = cuda.grid(2)
    if 0 < x < grid.shape[0] - 1 and 0 < y < grid.shape[1] - 1:
        grid[x, y] = (grid[x - 1, y] + grid[x + 1, y]) / 2  # expect: safe, finding: race


def run(line):
    out = cuda.device_array_like(line)
    smooth[(len(line) + BLOCK - 1) // BLOCK, BLOCK](cuda.to_device(line), out)  # expect: safe
    return out.copy_to_host()[len(line)]  # finding: none


def main():
    smooth[3, BLOCK](np.ones(20), np.ones(20))  # expect: safe
    with_a_bare_halo[2, BLOCK](np.ones(16), np.ones(16))  # expect: out-of-bounds
