"""Cursors that need an invariant, each beside a slip that must not be proved."""
import numpy as np
from numba import njit


@njit
def merge(a, b):
    out = np.empty(len(a) + len(b))
    i = j = k = 0
    while i < len(a) and j < len(b):
        if a[i] < b[j]:
            i += 1
        elif a[i] > b[j]:
            j += 1
        else:
            i += 1
            j += 1
        out[k] = 0.0  # expect: safe
        out[k + 2] = 0.0  # expect: unknown
        k += 1
    while i < len(a):
        out[k] = a[i]  # expect: safe
        i += 1
        k += 1
    while j < len(b):
        out[k] = b[j]  # expect: safe
        j += 1
        k += 1
    out[k] = 0.0  # expect: unknown


@njit
def bisect_closed(a, x: float):
    low, high = 0, len(a) - 1
    while low <= high:
        middle = low + (high - low) // 2
        if a[middle] < x:  # expect: safe
            low = middle + 1
        else:
            high = middle - 1
    if low > 0:
        a[low - 1] = 0.0  # expect: safe
    a[low] = x  # expect: unknown


@njit
def insertion_sort(a):
    for i in range(1, len(a)):
        value, j = a[i], i
        while j > 0 and a[j - 1] > value:  # expect: safe
            a[j] = a[j - 1]  # expect: safe
            j -= 1
        a[j] = value  # expect: safe
        a[j + 1] = value  # expect: unknown


@njit
def sift_down(heap):
    if len(heap) == 0:
        return
    at = 0
    while True:
        left, right = 2 * at + 1, 2 * at + 2
        if left >= len(heap):
            break
        child = left
        if right < len(heap) and heap[right] > heap[left]:  # expect: safe
            child = right
        heap[at] = heap[child]  # expect: safe
        heap[right] = 0.0  # expect: unknown
        at = child
    heap[at] = 0.0  # expect: safe


@njit
def sift_up(heap):
    at = len(heap) - 1
    while at > 0 and heap[(at - 1) // 2] < heap[at]:  # expect: safe
        at = (at - 1) // 2


@njit
def hull(x):
    stack = np.empty(len(x))
    top = 0
    for i in range(len(x)):
        while top >= 2 and stack[top - 1] < x[i]:  # expect: safe
            top -= 1
        stack[top] = x[i]  # expect: safe
        stack[top + 1] = x[i]  # expect: unknown
        top += 1


@njit
def up_to_the_first_zero(x):
    size = len(x)
    for i in range(len(x)):
        if x[i] == 0:
            size = i
            break
    for i in range(size):
        x[i] = 1.0  # expect: safe
    x[size] = 1.0  # expect: unknown


@njit
def partition(a):
    left, right = 0, len(a) - 1
    while left < right:
        while left < right and a[left] < 0:  # expect: safe
            left += 1
        while left < right and a[right] >= 0:  # expect: safe
            right -= 1
        a[left], a[right] = a[right], a[left]  # expect: safe
