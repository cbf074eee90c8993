"""Conditions that look like bugs, beside contracts. Overflows under a test of the data, beside guards."""
import numpy as np
from numba import njit


@njit
def swapped(grid):
    for i in range(grid.shape[0]):
        for j in range(grid.shape[1]):
            grid[j, i] = 0.0  # finding: suspect


@njit
def swapped_in_its_own(x, y):
    table = np.zeros((len(x), len(y)))
    for i in range(len(x)):
        for j in range(len(y)):
            table[j, i] = 1.0  # finding: suspect
    return table


@njit
def square(matrix):
    n = matrix.shape[0]
    for i in range(n):
        for j in range(n):
            matrix[j, i] = 0.0  # finding: none


@njit
def unrolled(x, repeats: int):
    for _ in range(repeats):
        for i in range(0, len(x), 4):
            x[i + 3] = 0.0  # finding: suspect


@njit
def unrolled_up_to(x, n: int):
    for i in range(0, n, 4):
        x[i + 3] = 0.0  # finding: none


@njit
def tiles(x, size: int):
    assert size >= 1
    for start in range(0, len(x), size):
        for k in range(size):
            x[start + k] = 0.0  # finding: suspect


@njit
def halves(x):
    out = np.zeros(len(x) // 2)
    for i in range(len(x)):
        out[i // 2] += x[i]  # finding: suspect
    return out


@njit
def doubled(x):
    for i in range(len(x)):
        x[2 * i] = 0.0  # finding: suspect


@njit
def scratch(x, order: int, slot: int):
    powers = np.zeros(16)
    powers[slot] = 1.0  # finding: none
    for k in range(order):
        powers[k] = 1.0  # finding: suspect
    x[0] = powers[0]  # finding: none


@njit
def contracts(x, y, n: int, k: int):
    out = np.zeros(len(y))
    for i in range(len(x)):
        out[i] = x[i] + y[i + 1]  # finding: none
    for i in range(n):
        for j in range(n):
            x[i * n + j] = y[k]  # finding: none
    return out


@njit
def pairs(x):
    for i in range(0, len(x), 2):
        x[i + 1] = 0.0  # finding: none


@njit
def calls_pairs_rightly(n: int):
    pairs(np.zeros(2 * n))


@njit
def escapes(text):
    for i in range(len(text)):
        if text[i] == 92:
            text[i + 1] = 0  # finding: possible-overflow


@njit
def below_the_last(x):
    for i in range(len(x)):
        if x[i] < x[-1]:
            x[i + 1] += 1.0  # finding: none


@njit
def own_flags(x):
    has_next = np.zeros(len(x), np.bool_)
    has_next[:-1] = True
    for i in range(len(x)):
        if has_next[i]:
            x[i + 1] = 0.0  # finding: none


@njit
def flat_neighbour(x, n: int, m: int):
    marks = np.zeros(n * m)
    for i in range(n):
        for j in range(m):
            if not x[i, j] <= 0.0:
                marks[(i + 1) * m + j] = 1.0  # finding: possible-overflow


@njit
def is_missing(value):
    return value != value


@njit
def first_gap(x):
    for i in range(len(x)):
        if is_missing(x[i + 1]):  # finding: possible-overflow
            return i
    return -1


@njit
def merge_one_too_far(x, y):
    i = j = 0
    while i <= len(x) and j < len(y):
        if x[i] < y[j]:  # finding: possible-overflow
            i += 1
        else:
            j += 1


@njit
def clamped_one_too_high(x, counts):
    for value in x:
        counts[min(max(int(value), 0), len(counts))] += 1  # finding: possible-overflow


@njit
def digits(value: int):
    out = np.zeros(20)
    for k in range(value):
        out[k] = value % 10  # finding: none
        value //= 10
        if value == 0:
            break


@njit
def third_if_asked(x, scratch):
    for value in x:
        if value > 0:
            scratch[2] = value  # finding: none
            break


@njit
def mark(marks, at):
    marks[at] = 1.0


@njit
def marks_through_a_call(x):
    marks = np.zeros(len(x))
    for i in range(len(x)):
        if x[i] > 0:
            mark(marks, i + 1)  # finding: possible-overflow
