"""Elements and shapes that differ from those at first sight. Whatever is not `safe` here fails."""
import numpy as np
from numba import njit

from polyregion.affine import kernel


@njit
def last_row_and_column():
    table, out = np.array([[0, 5], [1, 6], [4, 2]]), np.zeros(5)
    start, _ = table[-1]
    out[start] = 0  # expect: safe
    ends = table[:, -1]
    out[ends[2]] = 0  # expect: safe
    out[ends[0]] = 0  # expect: out-of-bounds


@njit
def unsigned_pairs():
    out = np.zeros(3)
    for low, high in np.array([[0, 1], [1, 2]], np.uint32):
        out[high - low] = 0  # expect: safe
        out[low - high] = 0  # expect: out-of-bounds


@kernel
def written_by_an_earlier_closure():
    def spoil():
        table[0] = 9

    table = np.array([0, 1, 2])
    spoil()
    np.zeros(3)[table[0]] = 0  # expect: unknown


@kernel
def shortened_by_an_earlier_closure():
    def shorten():
        items.pop()

    items = [0, 1, 2]
    shorten()
    items[2] = 0  # expect: unknown


@njit
def written_through_resize():
    table = np.array([0, 1, 2])
    front = np.resize(table, 2)
    front[1] = 9  # expect: safe
    np.zeros(3)[table[1]] = 0  # expect: unknown


@njit
def written_through_nan_to_num():
    table = np.array([0, 1, 2])
    same = np.nan_to_num(table)
    same[2] = 9  # expect: safe
    np.zeros(3)[table[2]] = 0  # expect: unknown


@njit
def number_until_the_first_iteration(rounds):
    result = 0
    while True:
        result = np.ones(4)
        rounds -= 1
        if rounds <= 0:
            break
    total, out = np.ones(1) + result, np.zeros(1)
    for i in range(len(total)):
        out[i] = 0  # expect: unknown


@njit
def none_is_the_default(x):
    square = np.tri(len(x), None)
    for i in range(len(x)):
        square[i, i] = 0  # expect: safe


@njit
def take_along_an_axis_raises_nothing():
    table = np.zeros((2, 3))
    np.take(table, np.arange(3), axis=1)  # expect: safe
    np.take(table, np.arange(3, 5), axis=1)  # expect: out-of-bounds


@njit
def delete_of_several_raises_nothing():
    np.delete(np.zeros(3), np.arange(1, 3))  # expect: safe
    np.delete(np.zeros(3), np.arange(3, 5))  # expect: out-of-bounds


@njit
def clip_does_not_stretch_its_array():
    limits = np.ones(3)
    np.clip(np.zeros((2, 3)), limits, 2.0)[1, 2] = 0  # expect: safe
    np.clip(np.zeros((2, 1)), limits, 2.0)  # expect: out-of-bounds
