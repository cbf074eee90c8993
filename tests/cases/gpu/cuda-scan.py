"""Prefix sums within a block: by doubling an offset, and by a sweep up a tree and one down."""
import numpy as np
from numba import cuda, float32

BLOCK = 8


@cuda.jit
def by_doubling(values):
    sums = cuda.shared.array(BLOCK, float32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    sums[t] = values[i] if i < len(values) else 0  # finding: none
    offset = 1
    while offset < cuda.blockDim.x:
        cuda.syncthreads()  # finding: none
        earlier = sums[t - offset] if t >= offset else 0  # finding: none
        cuda.syncthreads()
        sums[t] += earlier  # finding: none
        offset *= 2
    if i < len(values):
        values[i] = sums[t]  # finding: none


@cuda.jit
def reading_while_others_write(values):
    sums = cuda.shared.array(BLOCK, float32)
    t = cuda.threadIdx.x
    sums[t] = values[t]
    offset = 1
    while offset < BLOCK:
        cuda.syncthreads()
        if t >= offset:
            sums[t] += sums[t - offset]  # finding: race
        offset <<= 1


@cuda.jit
def by_sweeps(values):
    tree = cuda.shared.array(2 * BLOCK, float32)
    t = cuda.threadIdx.x
    tree[2 * t] = values[2 * t]
    tree[2 * t + 1] = values[2 * t + 1]
    offset, active = 1, BLOCK
    while active > 0:
        cuda.syncthreads()
        if t < active:
            tree[offset * (2 * t + 2) - 1] += tree[offset * (2 * t + 1) - 1]  # expect: safe, finding: none
        offset *= 2
        active >>= 1
    if t == 0:
        tree[2 * BLOCK - 1] = 0  # finding: none
    active = 1
    while active < 2 * BLOCK:
        offset >>= 1
        cuda.syncthreads()
        if t < active:
            left, right = offset * (2 * t + 1) - 1, offset * (2 * t + 2) - 1
            held = tree[left]  # expect: safe, finding: none
            tree[left] = tree[right]  # expect: safe, finding: none
            tree[right] += held  # finding: none
        active *= 2
    cuda.syncthreads()
    values[2 * t] = tree[2 * t]  # finding: none
    values[2 * t + 1] = tree[2 * t + 1]


def main():
    values = cuda.to_device(np.ones(2 * BLOCK))
    by_doubling[2, BLOCK](values)  # expect: safe
    reading_while_others_write[1, BLOCK](values)  # expect: safe
    by_sweeps[1, BLOCK](values)  # expect: safe
    by_sweeps[1, BLOCK](np.ones(2 * BLOCK - 1))  # expect: out-of-bounds
