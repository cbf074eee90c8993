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
