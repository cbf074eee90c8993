"""Code that looks one past the end, or at a remainder, and is right."""
import numpy as np
from numba import njit


@njit
def spread(level):
    queue = np.empty(len(level), np.int64)
    count = 0
    for cell in range(len(level)):
        if level[cell] > 0:
            queue[count] = cell
            count += 1
    for k in range(count):
        cell = queue[k]
        if 0 <= cell - 1 < len(level):
            level[cell - 1] += level[cell]  # finding: none


@njit
def some_element(x, low, high, draw):
    return x[low + draw % (high - low)]  # finding: none


@njit
def steepest(slopes, angles):
    names = np.arange(8)
    best, score = 8, -np.inf
    for k in range(8):
        if slopes[k] > score:
            best, score = k, slopes[k]
    if score > 0:
        angles[0] = names[best]  # finding: none


@njit
def steepest_or_none(slopes, angles):
    names = np.arange(8)
    best = 8
    for k in range(8):
        if slopes[k] > 0:
            best = k
    angles[0] = names[best]  # finding: possible-overflow


@njit
def flood(level, queue):
    for k in range(len(queue)):
        cell = queue[k]
        for step in range(-1, 2):
            if 0 <= cell + step < len(level):
                level[cell + step] = level[cell]  # finding: none


@njit
def add_to_tails(rows, links, start):
    for k in range(len(links)):
        if links[k] != -1:
            rows[links[k], start:] += 1.0  # finding: none


@njit
def is_inside(i, n):
    return i >= 0 and i < n


@njit
def add_next(x, dt):
    n = len(x)
    for i in range(n):
        if is_inside(i + 1, n):
            x[i] += x[i + 1]  # finding: none
        if i * dt < (n - 1) * dt:
            x[i] += x[i + 1]  # finding: none
        if x[i] > i:
            x[i] += x[i + 1]  # finding: possible-overflow


@njit
def first_zero(x):
    k = 0
    while k < len(x):
        if x[k] == 0:
            break
        k += 1
    else:
        return
    x[k] = 1  # finding: none
