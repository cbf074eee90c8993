"""Flat subscripts have the loop kinds and the races of the arrays that they stand for."""
from numba import njit, prange


@njit
def matmul(a, b, c, n: int, m: int, p: int):
    for i in range(n):  # loop: parallel
        for j in range(m):  # loop: parallel
            for k in range(p):  # loop: reduction
                c[i * m + j] += a[i * p + k] * b[k * m + j]


@njit
def sweep(u, n: int, m: int):
    for i in range(1, n):  # loop: sequential
        for j in range(m):  # loop: parallel
            u[i * m + j] = u[(i - 1) * m + j]


@njit
def prefix(u, n: int, m: int):
    for i in range(n):  # loop: parallel
        for j in range(1, m):  # loop: sequential
            u[i * m + j] += u[i * m + j - 1]


@njit
def reads_the_row_before(u, n: int, m: int):
    for i in range(1, n):  # loop: sequential
        for j in range(m):  # loop: sequential
            u[i * m + j] = u[i * m + j - 1]


@njit
def mirrored_with_a_halo(u, base: int, n: int, m: int, p: int):
    assert base >= 0
    for i in range(n):  # loop: parallel
        for j in range(m):  # loop: parallel
            for k in range(p):  # loop: parallel
                u[base + ((i + 1) * (m + 2) + j + 1) * p + p - 1 - k] = 0.0


@njit
def packed(t, n: int):
    for i in range(n):  # loop: parallel
        for j in range(i + 1):  # loop: parallel
            t[i * (i + 1) // 2 + j] = 1.0


@njit
def tiles(a, n: int, size: int):
    for start in range(0, n, size):  # loop: parallel
        for i in range(start, min(start + size, n)):  # loop: parallel
            a[i] += 1.0


@njit(parallel=True)
def chunks(a, parts: int):
    share = len(a) // parts
    for p in prange(parts):
        for k in range(p * share, (p + 1) * share):
            a[k] += 1.0  # finding: none


@njit(parallel=True)
def rows(a, n: int, m: int):
    for i in prange(n):
        for j in range(m):
            a[i * m + j] += 1.0  # finding: none


@njit(parallel=True)
def rows_that_overlap(a, n: int, m: int):
    for i in prange(n):
        for j in range(m + 1):
            a[i * m + j] += 1.0  # finding: race


@njit(parallel=True)
def sizes_mixed_up(a, n: int, m: int):
    for i in prange(n):
        for j in range(m):
            a[i * n + j] += 1.0  # finding: race


@njit(parallel=True)
def leading_dimension(a, n: int, m: int, lda: int):
    for i in prange(n):
        for j in range(m):
            a[i * lda + j] += 1.0  # finding: possible-race
