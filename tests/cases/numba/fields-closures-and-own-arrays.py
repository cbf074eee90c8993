"""Values that no header names, and what a kernel stores in its own arrays. Each proof has a slip beside it."""
import heapq

import numpy as np
from numba import int32, njit


@njit
def depth_of(tree, node):
    return tree.depth[node]  # expect: conditional


@njit
def total_depth(tree):
    total = 0
    for node in range(len(tree.depth)):
        total += tree.depth[node]  # expect: safe
        total += depth_of(tree, node)  # expect: safe
        total += depth_of(tree, node + 1)  # expect: out-of-bounds
        total += tree.parent[node]  # expect: conditional
    return total


@njit
def shrink(stack):
    stack.items = stack.items[:1]


@njit
def field_that_a_callee_rebinds(stack):
    for k in range(len(stack.items)):
        shrink(stack)
        stack.items[k] = 0  # expect: unknown


@njit
def field_rebound_through_another_name(stack, other):
    for k in range(len(stack.items)):
        shrink(other)
        stack.items[k] = 0  # expect: unknown


@njit
def field_that_a_method_may_rebind(stack):
    for k in range(len(stack.items)):
        stack.trim()
        stack.items[k] = 0  # expect: unknown


def make_lookup(table, count):
    @njit
    def entry(k):
        return table[k]  # expect: conditional

    @njit
    def lookup(out):
        for k in range(len(table)):
            out[0] += entry(k)  # expect: conditional
            entry(k)  # expect: safe
            entry(k + 1)  # expect: out-of-bounds
        pending = [(0.0, 0)]
        heapq.heappop(pending)
        return table[count]  # expect: conditional

    return lookup


def make_two(table):
    @njit
    def first(k):
        return table[k]

    first(0)
    table = np.zeros(100)

    @njit
    def second():
        for k in range(len(table)):
            first(k)  # expect: unknown

    return second


@njit
def follow_best(scores):
    n = len(scores)
    best = np.zeros(n, np.int64)
    for i in range(1, n):
        best[i] = i if scores[i] > scores[best[i - 1]] else best[i - 1]
    return scores[best[n // 2]] if n else 0.0  # expect: unknown


@njit
def predecessors(scores):
    n = len(scores)
    before = np.full(n, -1, np.int32)
    after = np.zeros(n, np.int64)
    for i in range(1, n):
        if scores[i] > 0:
            before[i] = i - 1
            after[i] = i + 1
    for i in range(n):
        scores[before[i]] = 0.0  # expect: safe
        scores[after[i]] = 0.0  # expect: unknown


@njit
def filled_by_a_loop(x):
    n = len(x)
    order, most, some = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    for i in range(n):
        order[i] = n - 1 - i
        x[order[0]] = 0.0  # expect: unknown
    for i in range(n - 1):
        most[i] = i
    for i in range(n):
        if x[i] > 0:
            some[i] = i
    for i in range(n - 1):
        moved = order[i]
        order[i] = order[i + 1]
        order[i + 1] = moved
    for i in range(n):
        x[order[i]] = 0.0  # expect: safe
        x[most[i]] = 0.0  # expect: unknown
        x[some[i]] = 0.0  # expect: unknown


@njit
def spoil(a):
    a[0] = 1000


@njit
def changed_elsewhere(x, source):
    n = len(x)
    passed, viewed, copied = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    counted, narrow = np.zeros(n, np.int64), np.zeros(n, np.uint8)
    spoil(passed)
    tail = viewed[1:]
    tail[:] = n
    copied[:] = source
    for i in range(n):
        counted[i] += 1
        narrow[i] = -1
    for i in range(n):
        x[passed[i]] = 0.0  # expect: unknown
        x[viewed[i]] = 0.0  # expect: unknown
        x[copied[i]] = 0.0  # expect: unknown
        x[counted[i]] = 0.0  # expect: unknown
        x[narrow[i]] = 0.0  # expect: unknown


@njit
def every_so_many(x, step):
    picked = x[::step]
    if step > 0:
        for k in range(len(x) // step):
            picked[k] = 0.0  # expect: safe
    if step == -2 and len(x) == 5:
        picked[2] = 0.0  # expect: safe
        picked[3] = 0.0  # expect: out-of-bounds


@njit(locals={"i": int32, "j": int32})
def narrow_cursors(a, b):
    out = np.empty(len(a) + len(b))
    i = j = k = 0
    while i < len(a) and j < len(b):
        if a[i] < b[j]:  # expect: safe
            i += 1
        else:
            j += 1
        out[k] = 0.0  # expect: safe
        k += 1


@njit
def only_flattened(total, part):
    total, part = total.ravel(), part.ravel()
    for k in range(len(total)):
        total[k] += part[k]  # expect: conditional


@njit
def flattened_and_subscripted(grid):
    for k in range(len(grid.ravel())):
        grid[k] = 0.0  # expect: unknown
