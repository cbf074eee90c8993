"""Code that looks one past the end, or at a remainder, and is right."""
import numpy as np
from numba import njit


@njit
def spread(level):
    queue = np.empty(len(level), np.int64)
    count = 0
    for cell in range(len(level)):
        if level[cell] > 0:
            queue[count] = cell
            count += 1
    for k in range(count):
        cell = queue[k]
        if 0 <= cell - 1 < len(level):
            level[cell - 1] += level[cell]  # finding: none


@njit
def some_element(x, low, high, draw):
    return x[low + draw % (high - low)]  # finding: none
