"""Sizes that agree only for tiny or square arrays are suspect. Those that a caller can match are contracts."""
import numpy as np
from numba import njit


@njit
def one_short(x):
    total = np.zeros(len(x))
    total += x[1:]  # finding: suspect
    return x[2:] + x  # finding: suspect


@njit
def column_for_a_row(table):
    total = np.zeros(table.shape[1])
    for j in range(table.shape[1]):
        total += table[:, j]  # finding: suspect


@njit
def contracts(x, y, n):
    point = np.zeros(3)
    point += x[:]  # finding: none
    other = np.zeros(n)
    other[:] = y[1:] * x  # finding: none
