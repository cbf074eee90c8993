import numpy as np
from numba import get_num_threads, njit, prange, stencil, vectorize


@njit
def bins(x, counts):
    n = len(counts)
    if n == 0:
        return
    for value in x:
        counts[int(min(max(value, 0.0), n - 1))] += 1  # expect: safe
        counts[int(min(value, n - 1))] += 1  # expect: unknown
        if 0 <= value < n:
            counts[int(value)] += 1  # expect: safe
        if 0 <= value <= n:
            counts[int(value)] += 1  # expect: unknown
        t = value * 3.0
        if t < 0:
            t = 0.0
        elif t > n - 1:
            t = n - 1
        counts[int(t)] += 1  # expect: safe
        t += 1.0
        counts[int(t)] += 1  # expect: unknown


@njit
def drifting(x, counts):
    t = x[0]
    if 0 <= t < len(counts):
        for step in x:
            counts[int(t)] += 1  # expect: unknown
            t += step


@vectorize
def halved(value):
    return value / 2


@stencil
def smoothed(a):
    return a[-1] + a[1]


@njit
def uses_both():
    a = np.zeros(3)
    smoothed(a)[2] = 0.0  # expect: safe
    halved(a)[3] = 0.0  # expect: out-of-bounds


@njit(parallel=True)
def from_an_offset(a, offset, n):
    for i in prange(n):
        a[offset + i] = i  # finding: none
    for i in prange(n):
        a[offset + i] = a[offset + i + 1]  # finding: race


@njit
def along_a_diagonal(a, b, g: int):
    if g >= 0:
        steps = range(min(len(a), len(b) - g))
    else:
        steps = range(-g, min(len(a), len(b) - g))
    for i in steps:
        a[i] = b[i + g]  # expect: safe
        a[i + 1] = 0.0  # expect: conditional


@njit
def one_row_for_each_thread():
    sums = np.zeros((get_num_threads(), 4))
    sums[0, 3] = 0.0  # expect: safe
    sums[1, 3] = 0.0  # expect: unknown


@njit
def fill(out, n):
    for i in range(n):
        out[i] = 0.0


fill(np.empty(3), 4)  # expect: out-of-bounds
