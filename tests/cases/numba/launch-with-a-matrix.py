"""A kernel is judged by its launches, even where they pass more axes than its own code shows."""
import numpy as np
from numba import cuda, int64


@cuda.jit
def rows_of_in_a_square(table):
    counts = cuda.shared.array(8, int64)
    counts[cuda.threadIdx.x] = len(table) + cuda.threadIdx.y  # finding: race


@cuda.jit
def rows_and_lanes(table):
    counts = cuda.shared.array(8, int64)
    counts[cuda.threadIdx.x] = len(table) + cuda.threadIdx.y  # finding: none


def main():
    rows_of_in_a_square[1, (8, 2)](np.zeros((4, 4)))
    rows_and_lanes[1, (8, 1)](np.zeros((4, 4)))
