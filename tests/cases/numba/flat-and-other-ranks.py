"""Subscripts of `.flat`, and arrays with more axes than a kernel's own uses show."""
import numpy as np
from numba import njit, prange


@njit(parallel=True)
def doubled(a):
    rows, columns = a.shape
    out = np.zeros((rows, columns))
    for k in prange(a.size):  # loop: parallel
        value = a.flat[k]  # expect: safe
        out.flat[k] = 2 * value  # expect: safe
    for k, value in enumerate(a.flat):
        out.flat[k] += value  # expect: safe
    return out


@njit
def east_neighbours(a):
    rows, columns = a.shape
    for i in range(rows):
        for j in range(columns):
            a.flat[i * columns + j + 1] = 0  # expect: out-of-bounds


@njit
def last(a):
    return a.flat[-1]  # expect: out-of-bounds


@njit
def pixels(image):
    out = np.empty_like(image)
    for k in range(3 * image.shape[0]):
        value = image.flat[k]  # expect: unknown
        out.flat[k] = value  # expect: unknown


@njit
def changed_through_flat():
    table, x = np.array([[0, 1], [1, 0]]), np.zeros(2)
    table.flat[1] = 7
    k = table[0, 1]
    return x[k]  # expect: unknown


@njit
def one_for_each(a, out):
    for k in range(a.size):
        out[k] = 0  # expect: conditional


@njit
def with_matrices():
    one_for_each(np.zeros((3, 3)), np.zeros(9))  # expect: safe
    one_for_each(np.zeros((3, 3)), np.zeros(8))  # expect: out-of-bounds


@njit(parallel=True)
def box_widths(boxes, out):
    for k in prange(len(boxes)):  # loop: parallel
        west, east = boxes[0, :]
        out[k] = east - west
