"""What looks like a race in a `prange`, beside the like that is one."""
import numpy as np
from numba import njit, prange


@njit(parallel=True)
def smooth_rows(rows, out, per_row):
    width = 3
    for i in prange(len(out)):
        for _ in range(2):
            if per_row:
                width = rows[i]  # finding: none
            out[i] = width


@njit(parallel=True)
def width_of_the_row_before(rows, out, per_row):
    width = 3
    for i in prange(len(out)):
        out[i] = width
        if per_row:
            width = rows[i]  # finding: race


@njit(parallel=True)
def last_width_that_was_given(rows, out, per_row):
    width = 3
    for i in prange(len(out)):
        if per_row:
            if rows[i] > 0:
                width = rows[i]  # finding: race
        out[i] = width


@njit(parallel=True)
def width_of_the_first_rows(rows, out):
    width = 3
    for i in prange(len(out)):
        if i < 2:
            width = rows[i]  # finding: race
        out[i] = width


@njit(parallel=True)
def final_width(rows, per_row):
    width = 3
    for i in prange(len(rows)):
        if per_row:
            width = rows[i]  # finding: race
    return width


@njit(parallel=True)
def append_lagged(x, lag):
    both = np.zeros(2 * len(x) + 9)
    for i in prange(0, len(x) - lag):
        both[len(x) + i] = both[i]  # finding: none


@njit(parallel=True)
def append_lagged_by_a_negative(x, lag):
    both = np.zeros(2 * len(x) + 9)
    if lag < 0:
        for i in prange(0, len(x) - lag):
            both[len(x) + i] = both[i]  # finding: race


@njit(parallel=True)
def shift(x, lag):
    for i in prange(0, len(x) - lag):
        x[i] = x[i + lag]  # finding: race
