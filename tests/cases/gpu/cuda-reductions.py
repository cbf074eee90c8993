"""Sums over a block, with a stride that halves or doubles."""
import numpy as np
from numba import cuda, float32

BLOCK = 8


@cuda.jit
def halving(values, sums):
    partial = cuda.shared.array(BLOCK, float32)
    t, total = cuda.threadIdx.x, 0.0
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        total += values[i]  # expect: safe
    partial[t] = total  # finding: none
    cuda.syncthreads()
    stride = cuda.blockDim.x // 2
    while stride > 0:
        if t < stride:
            partial[t] += partial[t + stride]  # finding: none
        cuda.syncthreads()  # finding: none
        stride //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = partial[0]  # finding: none


@cuda.jit
def in_dynamic_memory(values, sums):
    partial = cuda.shared.array(0, float32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    partial[t] = values[i] if i < len(values) else 0  # expect: conditional
    stride = 1
    while stride < cuda.blockDim.x:
        cuda.syncthreads()
        if t % (2 * stride) == 0 and t + stride < cuda.blockDim.x:
            partial[t] += partial[t + stride]  # finding: none
        stride *= 2
    if t == 0:
        cuda.atomic.add(sums, 0, partial[0])  # finding: none


@cuda.jit
def from_the_whole_block(values):
    partial = cuda.shared.array(BLOCK, float32)
    t, stride = cuda.threadIdx.x, BLOCK
    while stride:
        if t < stride:
            partial[t] += partial[t + stride]  # expect: out-of-bounds
        cuda.syncthreads()
        stride >>= 1


@cuda.jit
def with_a_barrier_in_the_branch(values):
    t, stride = cuda.threadIdx.x, BLOCK // 2
    while stride > 0:
        if t < stride:
            values[t] += values[t + stride]
            cuda.syncthreads()  # finding: divergent-barrier
        stride //= 2


@cuda.jit
def without_a_barrier(values):
    t, stride = cuda.threadIdx.x, BLOCK // 2
    while stride > 0:
        if t < stride:
            values[t] += values[t + stride]  # finding: race
        stride //= 2


def total(values):
    blocks = -(-len(values) // BLOCK)
    sums = cuda.device_array(blocks)
    halving[blocks, BLOCK](values, sums)  # expect: safe
    in_dynamic_memory[blocks, BLOCK, 0, 4 * BLOCK](values, sums)  # expect: safe
    return sums


def main():
    values, sums = np.ones(20), np.zeros(3)
    halving[3, BLOCK](values, sums)  # expect: safe
    halving[4, BLOCK](values, sums)  # expect: out-of-bounds
    in_dynamic_memory[3, BLOCK, 0, BLOCK](values, sums)  # expect: out-of-bounds
    with_a_barrier_in_the_branch[1, BLOCK](values)  # expect: safe
    without_a_barrier[1, BLOCK](values)  # expect: safe
