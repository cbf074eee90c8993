import numpy as np
from numba import njit


@njit
def asserts_late(stamps):
    newest = stamps[-1]
    return np.zeros(len(stamps) - 1) + newest


@njit
def flat(out, h: int, w: int):
    for y in range(h):
        for x in range(w):
            out[y * w + x] = 0


@njit
def flat_and_affine(out, rows, h: int, w: int):
    for y in range(h):
        rows[y] = 0
        for x in range(w):
            out[y * w + x] = 0


@njit
def stepped(a, b, n: int, step: int):
    b[n] = 0
    for i in range(0, n, step):
        a[i] = 0
