"""A tiled product, and what is usually forgotten in one."""
import math

import numpy as np
from numba import cuda, float32

TILE = 4


@cuda.jit
def matmul(a, b, c):
    left = cuda.shared.array((TILE, TILE), float32)
    right = cuda.shared.array(shape=(TILE, TILE), dtype=float32)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for tile in range((a.shape[1] + TILE - 1) // TILE):
        left[ty, tx] = 0  # finding: none
        right[ty, tx] = 0  # finding: none
        if y < a.shape[0] and tx + tile * TILE < a.shape[1]:
            left[ty, tx] = a[y, tx + tile * TILE]  # finding: none
        if x < b.shape[1] and ty + tile * TILE < b.shape[0]:
            right[ty, tx] = b[ty + tile * TILE, x]  # finding: none
        cuda.syncthreads()  # finding: none
        for k in range(TILE):
            total += left[ty, k] * right[k, tx]  # finding: none
        cuda.syncthreads()
    if y < c.shape[0] and x < c.shape[1]:
        c[y, x] = total  # expect: safe, finding: none


@cuda.jit
def without_the_second_barrier(a, b, c):
    left = cuda.shared.array((TILE, TILE), float32)
    right = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = 0.0
    for tile in range(cuda.gridDim.x):
        left[ty, tx] = a[y, tx + tile * TILE]  # finding: race
        right[ty, tx] = b[ty + tile * TILE, x]  # finding: race
        cuda.syncthreads()
        for k in range(TILE):
            total += left[ty, k] * right[k, tx]
    c[y, x] = total  # expect: conditional


def multiply(rows: int, inner: int, columns: int):
    a, b = cuda.device_array((rows, inner)), cuda.device_array((inner, columns))
    c = cuda.device_array((rows, columns))
    grid = math.ceil(columns / TILE), math.ceil(rows / TILE)
    matmul[grid, (TILE, TILE)](a, b, c)  # expect: safe
    return c.copy_to_host()


def main():
    even, odd = np.ones((8, 8)), np.ones((6, 6))
    without_the_second_barrier[(2, 2), (TILE, TILE)](even, even, np.ones((8, 8)))  # expect: safe
    without_the_second_barrier[(2, 2), (TILE, TILE)](odd, odd, np.ones((6, 6)))  # expect: out-of-bounds
    matmul[(2, 2), (TILE, TILE)](odd, odd, np.ones((6, 6)))  # expect: safe
