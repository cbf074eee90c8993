"""A number that is neither at most 0 nor above it is a NaN, so the code under such a test does run."""
import numpy as np
from numba import njit


@njit
def is_missing(value):
    return not (value <= 0 or value > 0)


@njit
def through_a_call(x):
    counts = np.zeros(3)
    for i in range(len(x)):
        if is_missing(x[i]):
            counts[3] += 1  # expect: out-of-bounds


@njit
def handed_on(value):
    counts = np.zeros(3)
    if is_missing(value):
        counts[3] += 1  # expect: out-of-bounds


@njit
def in_place(value):
    counts = np.zeros(3)
    if value < 0:
        counts[0] += 1
    elif value >= 0:
        counts[1] += 1
    else:
        counts[3] += 1  # expect: out-of-bounds


@njit
def a_count_is_no_nan(x, n):
    if n <= 0:
        return
    i = 0
    while i < n:
        x[i] = 0  # expect: conditional
        i += 1
