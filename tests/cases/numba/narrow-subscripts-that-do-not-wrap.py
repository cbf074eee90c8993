"""Only data or a huge array could make these subscripts negative. That is no missing border."""
import numba
import numpy as np
from numba import njit


@njit("void(int32[:], float64[:])")
def rows(starts, weights):
    for row in range(len(starts) - 1):
        for edge in range(starts[row], starts[row + 1]):
            if -len(weights) <= edge < len(weights):
                weights[edge] = 0  # finding: none


@njit(locals={"i": numba.int32})
def clear(x):
    for i in range(len(x)):
        x[i] = 0  # finding: none


@njit(locals={"i": numba.int32})
def previous(x):
    for i in range(len(x)):
        x[i - 1] = 0  # finding: wraps-around
