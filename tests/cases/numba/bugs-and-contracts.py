"""Conditions that look like bugs, beside contracts. Overflows under a test of the data, beside guards."""
import numpy as np
from numba import njit, prange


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


@njit
def reads_the_next_weight(x, weights):
    total = 0.0
    for i in range(len(x)):
        total += x[i] * weights[i + 1]  # finding: suspect
    return total


@njit
def writes_the_next_under_a_running_sum(x, out, limit):
    total = 0.0
    for i in range(len(x)):
        total += x[i]
        if total > limit:
            out[i] = total  # finding: none
        else:
            out[i + 1] = 0.0  # finding: possible-overflow


@njit
def edges_and_prefix_sums(x, edges, sums, starts):
    starts[0] = 0
    for i in range(len(x)):
        if edges[i] <= x[i] and x[i] < edges[i + 1]:  # finding: none
            x[i] = 0.0
        sums[i + 1] = sums[i] + x[i]  # finding: none
        starts[i + 1] = i  # finding: none


@njit
def rows_by_the_width(a):
    for j in range(a.shape[1]):
        a[0, j] = 0.0
    for i in range(a.shape[0]):
        a[1, i] = 0.0  # finding: suspect


@njit
def trace_of_a_square(a):
    total = 0.0
    for i in range(a.shape[0]):
        total += a[i, i]  # finding: none
    return total


@njit
def contract_after_a_loop_that_allocates(x, out, n, scale):
    while x[0] > 0:
        scratch = np.empty(int(x[1]) * scale)
        x[0] -= len(scratch)
    for i in range(n):
        if x[i] > 0:
            out[i] = 1.0  # finding: none


@njit(parallel=True)
def temporary_under_one_flag_twice(x, out, is_scaled):
    for i in prange(len(x)):
        if is_scaled:
            scale = 2 * x[i]  # finding: possible-race
        out[i] = x[i]
        if is_scaled:
            out[i] *= scale


@njit
def one_of_three_transposed(a, n, m):
    for i in range(n):
        for j in range(m):
            a[i, j] = a[i, j] * 2  # finding: none
            a[i, j] += a[j, i]  # finding: suspect


@njit
def symmetric(a, n, p, q):
    for i in range(n):
        for j in range(i):
            a[j, i] = a[i, j]  # finding: none
    a[p, q] = a[q, p]  # finding: none


@njit
def writes_the_next_after_enough_samples(x, out, enough):
    count = 0
    for i in range(len(x)):
        if x[i] > 0:
            count += 1
        if count >= enough:
            out[i + 1] = 0.0  # finding: possible-overflow


@njit
def either_layout(a, i, j, is_by_columns):
    if is_by_columns:
        return a[j, i]  # finding: none
    else:
        return a[i, j]  # finding: none


@njit
def first_above(x, limit):
    for k in range(len(x) + 1):
        if x[k] >= limit:  # finding: possible-overflow
            return k
