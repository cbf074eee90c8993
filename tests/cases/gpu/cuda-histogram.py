"""Each block counts into bins of its own, and then adds them to the result."""
import numpy as np
from numba import cuda, int32

BINS = 10


@cuda.jit(device=True)
def bin_of(value):
    return min(max(int(value * BINS), 0), BINS - 1)


@cuda.jit
def histogram(values, counts):
    own = cuda.shared.array(BINS, int32)
    for k in range(cuda.threadIdx.x, BINS, cuda.blockDim.x):
        own[k] = 0  # expect: safe, finding: none
    cuda.syncthreads()
    for i in range(cuda.grid(1), len(values), cuda.gridsize(1)):
        cuda.atomic.add(own, bin_of(values[i]), 1)  # expect: safe, finding: none
    cuda.syncthreads()
    for k in range(cuda.threadIdx.x, BINS, cuda.blockDim.x):
        cuda.atomic.add(counts, k, own[k])  # expect: conditional, finding: none


@cuda.jit
def with_a_plain_sum(values, counts):
    own = cuda.shared.array(BINS, int32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    if t < BINS:
        own[t] = 0
    cuda.syncthreads()
    if i < len(values):
        own[bin_of(values[i])] += 1  # finding: race|possible-race
    cuda.syncthreads()
    if t < BINS:
        counts[t] += own[t]  # finding: race


@cuda.jit
def of_bytes(text, counts):
    i = cuda.grid(1)
    while i < text.size:
        if 0 <= text[i] < len(counts):
            cuda.atomic.add(counts, text[i], 1)  # finding: none
        i += cuda.blockDim.x * cuda.gridDim.x


def main():
    values = cuda.to_device(np.linspace(0, 1, 30))
    histogram[2, 4](values, np.zeros(BINS))  # expect: safe
    histogram[2, 4](values, np.zeros(BINS - 1))  # expect: out-of-bounds
    with_a_plain_sum[3, 12](values, np.zeros(BINS))  # expect: safe
