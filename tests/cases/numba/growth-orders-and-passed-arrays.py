"""Integers that outgrow 64 bits, the elements of `np.arange`, and arrays that a callee may take for numbers."""
import numpy as np
from numba import njit


@njit
def rolling_hash(text):
    buckets, code = np.zeros(8), 7
    for position in range(len(text)):
        code = 33 * code + position
        buckets[min(code, 7)] += 1  # expect: unknown


@njit
def fibonacci(rounds):
    seen, last, current = np.zeros(4), 0, 1
    for _ in range(rounds):
        last, current = current, last + current
        seen[min(last, 3)] = 1  # expect: unknown


@njit
def squared(rounds):
    seen, state = np.zeros(8), 3
    for _ in range(rounds):
        state = state * state + 2
        seen[min(state, 7)] = 1  # expect: unknown


@njit
def square_of_a_power(rounds):
    seen, power = np.zeros(8), 1
    for _ in range(rounds):
        power *= 3
        seen[min(power * power, 7)] = 1  # expect: unknown


@njit
def square_of_a_count(flags):
    seen, count = np.zeros(8), 0
    for i in range(len(flags)):
        if flags[i]:
            count += 1
        seen[min(count * count, 7)] = 1  # expect: safe


@njit
def doubled_in_memory(rounds):
    seen, state = np.zeros(4), np.ones(1, np.int64)
    for _ in range(rounds):
        state[0] = 2 * state[0]
        seen[min(state[0], 3)] = 1  # expect: unknown


@njit
def doubled_by_way_of_memory(rounds):
    seen, copy, size = np.zeros(4), np.ones(1, np.int64), 1
    for _ in range(rounds):
        copy[0] = size
        size += copy[0]
        seen[min(size, 3)] = 1  # expect: unknown


@njit
def descend(heap):
    node = 0
    while 2 * node + 2 < len(heap):
        node = 2 * node + 1 if heap[2 * node + 1] > heap[2 * node + 2] else 2 * node + 2  # expect: safe
        heap[node] = 0  # expect: safe


@njit
def pairs(x):
    for left in np.arange(0, len(x) - 1, 2):
        x[left + 1] = x[left]  # expect: safe
    for k in np.arange(len(x))[:-1]:
        x[k + 1] = 0  # expect: safe
    for k in np.arange(len(x))[::-1][1:]:
        x[k + 1] = 0  # expect: safe
    for k in np.arange(len(x))[1:]:
        x[k + 1] = 0  # expect: out-of-bounds


@njit
def last_position(x):
    if len(x):
        x[np.arange(len(x))[-1]] = 0  # expect: safe
        x[np.arange(len(x))[-1] + 1] = 0  # expect: out-of-bounds


@njit
def shuffled(x):
    order = np.arange(len(x))
    np.random.shuffle(order[:])
    for i in range(len(x) - 1):
        x[order[i]] = 0  # expect: safe
        x[order[i] + 1] = 0  # expect: unknown


@njit
def successors(x):
    order = np.argsort(x)
    for i in range(len(x)):
        if order[i] != len(x) - 1:
            x[order[i] + 1] = 0  # finding: none


@njit
def accumulate(total, part):
    total += part


@njit
def accumulate_twice(total, part):
    accumulate(total, part)
    accumulate(total, part)


@njit
def add_scaled(total, weight):
    total[:] += 2 * weight


@njit
def sums():
    accumulate(np.zeros(4), np.ones(4))  # expect: safe
    accumulate(np.zeros(4), 1.5)  # expect: safe
    accumulate(np.zeros(4), np.ones(3))  # expect: out-of-bounds
    accumulate_twice(np.zeros(4), np.ones(3))  # expect: out-of-bounds
    add_scaled(np.zeros((2, 4)), np.ones(4))  # expect: safe|unknown
    add_scaled(np.zeros(4), np.ones(3))  # expect: out-of-bounds


@njit
def update_under_a_mask(x, y):
    x[x > 0] += y[1:]  # expect: unknown


@njit
def calls_with_vectors():
    update_under_a_mask(np.ones(3), np.ones(2))  # expect: safe


def main():
    accumulate(np.zeros(4), np.ones(3))  # finding: out-of-bounds
