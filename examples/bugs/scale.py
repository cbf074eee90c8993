"""The grid is rounded up to whole blocks, and one kernel forgets the threads past the end."""

import math

import numpy as np
from numba import cuda


@cuda.jit
def scale(a, factor):
    a[cuda.grid(1)] *= factor


@cuda.jit
def shift(a, offset):
    i = cuda.grid(1)
    if i < len(a):
        a[i] += offset


if __name__ == "__main__":
    data = cuda.to_device(np.ones(1000))
    blocks = math.ceil(len(data) / 128)
    shift[blocks, 128](data, 1.0)
    scale[blocks, 128](data, 2.0)
