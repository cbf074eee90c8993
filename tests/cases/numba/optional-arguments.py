"""Arguments that may be None, and constants that are unpacked."""
import numpy as np
from numba import njit

X, Y, Z = range(3)
SHAPE = (4, 3)
ROWS, COLUMNS = SHAPE


@njit
def corners():
    points = np.zeros(SHAPE)
    points[ROWS - 1, Z] = 1  # expect: safe
    points[X, COLUMNS] = 1  # expect: out-of-bounds


@njit
def copied(x, out=None):
    if out is None:
        out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = 1  # expect: conditional


@njit
def handed_on(out):
    copied(np.zeros(4), out)  # expect: conditional


@njit
def with_outputs(x, maybe):
    copied(x)  # expect: safe
    copied(x, out=None)  # expect: safe
    copied(x, np.empty(len(x)))  # expect: safe
    copied(np.zeros(4), x[:3])  # expect: out-of-bounds
    handed_on(None)  # expect: safe
    handed_on(np.zeros(3))  # expect: out-of-bounds
    handed_on(maybe())  # expect: unknown


@njit
def fails_without_a_count(x, count=None):
    if count is None:
        x[len(x)] = 0  # expect: out-of-bounds


@njit
def with_counts(x, counts, maybe):
    fails_without_a_count(x, len(x))  # expect: safe
    fails_without_a_count(x, 3)  # expect: safe
    fails_without_a_count(x)  # expect: out-of-bounds
    fails_without_a_count(x, maybe())  # expect: unknown
    count = None if x.sum() > 0 else 3
    fails_without_a_count(x, count)  # expect: unknown


@njit
def first_and_last(x):
    first = None
    for i in range(len(x)):
        if first is None:
            first = i
        else:
            x[i + 1] = 0  # expect: unknown


@njit
def swapped(x, other):
    here = x
    for _ in range(len(x)):
        here, other = other, here
        if here is None:
            x[3] = 0  # expect: unknown


@njit
def with_gaps(x, rows):
    for row in rows:  # expect: safe
        if row is None:
            x[3] = 0  # expect: unknown
        else:
            row[0] = 0  # expect: unknown
