"""A transposition through a padded tile, of which each thread moves several rows."""
import numpy as np
from numba import cuda, float32

TILE, ROWS = 4, 2


@cuda.jit
def transpose(source, target):
    tile = cuda.shared.array((TILE, TILE + 1), float32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    x, y = cuda.blockIdx.x * TILE + tx, cuda.blockIdx.y * TILE + ty
    for j in range(0, TILE, ROWS):
        if y + j < source.shape[0] and x < source.shape[1]:
            tile[ty + j, tx] = source[y + j, x]  # finding: none
    cuda.syncthreads()
    x, y = cuda.blockIdx.y * TILE + tx, cuda.blockIdx.x * TILE + ty
    for j in range(0, TILE, ROWS):
        if y + j < target.shape[0] and x < target.shape[1]:
            target[y + j, x] = tile[tx, ty + j]  # finding: none


@cuda.jit
def with_the_first_guard_twice(source, target):
    tile = cuda.shared.array((TILE, TILE), float32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    x, y = cuda.grid(2)
    if y < source.shape[0] and x < source.shape[1]:
        tile[ty, tx] = source[y, x]
        cuda.syncthreads()  # finding: divergent-barrier
        target[cuda.blockIdx.x * TILE + ty, cuda.blockIdx.y * TILE + tx] = tile[tx, ty]


@cuda.jit
def in_place(square):
    x, y = cuda.grid(2)
    if x < y < square.shape[0] and y < square.shape[1]:
        upper = square[x, y]  # expect: safe
        square[x, y] = square[y, x]  # finding: none
        square[y, x] = upper  # finding: none


@cuda.jit
def in_place_from_both_sides(square):
    x, y = cuda.grid(2)
    if max(x, y) < min(square.shape[0], square.shape[1]):
        square[x, y] = square[y, x]  # expect: safe, finding: race


def main():
    wide, tall = cuda.to_device(np.ones((3, 6))), cuda.device_array((6, 3))
    transpose[(2, 1), (TILE, ROWS)](wide, tall)  # expect: safe
    with_the_first_guard_twice[(2, 1), (TILE, TILE)](wide, tall)  # expect: out-of-bounds
