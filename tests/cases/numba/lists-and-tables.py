"""Lists whose length is followed, tables of offsets, links, and shapes that a call keeps."""
import heapq

import numpy as np
from numba import njit, prange


@njit
def depth_first(children):
    pending = [0]
    while pending:
        node = pending[-1]  # expect: safe
        pending.pop()
        if node < children:
            pending.append(node + 1)


@njit
def positives(x):
    found = []
    for value in x:
        if value > 0:
            found.append(value)
    out = np.empty(len(found))
    for k in range(len(found)):
        out[k] = found[k]  # expect: safe
    return out


@njit
def one_past_the_top(x):
    heap = [0.0]
    for value in x:
        heapq.heappush(heap, value)
    return heap[len(x) + 1]  # expect: out-of-bounds


@njit
def shortened_under_another_name(n):
    items = [1, 2, 3]
    other = items
    other.pop()
    return items[2]  # expect: unknown


@njit(parallel=True)
def shared_by_threads(n):
    slots = [0]
    slots.append(0)
    for i in prange(n):
        slots[1] = i  # finding: race|possible-race


@njit
def fill(values, n):
    for k in range(n):
        values[k] = 1.0


@njit
def handed_to_a_kernel(x):
    values = [0.0] * len(x)
    fill(values, len(x))  # expect: safe
    fill(values, len(x) + 1)  # expect: out-of-bounds


@njit
def neighbours(image):
    down, right = np.array([-1, 0, 1, 0]), [0, 1, 0, -1]
    for y in range(1, image.shape[0] - 1):
        for x in range(1, image.shape[1] - 1):
            for k in range(4):
                image[y + down[k], x + right[k]] = 0  # expect: safe
            for dy, dx in [(0, 1), (2, 0)]:
                image[y + dy, x + dx] = 0  # expect: out-of-bounds


@njit
def roots(n):
    parent = np.arange(n)
    for i in range(n):
        root = i
        while parent[root] != root:  # expect: safe
            root = parent[root]
        parent[i] = root


@njit
def diffused(u):
    return 0.5 * u


@njit
def evolve(n, steps, weight):
    u, total = np.ones(n), 0.0
    for _ in range(steps):
        for i in range(n):
            total += weight * u[i]  # expect: safe
        u = diffused(u)
    shares = u / total
    for i in range(n):
        shares[i] = 0  # expect: safe


@njit
def table_of(rows, columns):
    return np.zeros((int(rows), int(columns)))


@njit
def corners(x, columns):
    table = table_of(len(x), columns)
    for i in range(len(x)):
        table[i][:] = x[i]  # expect: safe
        table[i, 0] = 0  # expect: conditional


@njit
def shortened_through_a_slice_object():
    fixed = [1, 2, 3]
    fixed[slice(0, 2)] = [0]
    return fixed[2]  # expect: unknown


@njit
def shortened_after_growing():
    grown = [1, 2]
    grown.append(3)
    front = slice(0, 2)
    grown[front] = [0]
    return grown[2]  # expect: unknown
