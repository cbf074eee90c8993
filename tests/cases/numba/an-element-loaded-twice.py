"""A test of an element holds for its next load, unless something may be written in between."""
from numba import njit


@njit
def chained(counts, labels):
    for i in range(len(labels)):
        if 0 <= labels[i] < len(counts):
            counts[labels[i]] += 1  # expect: safe


@njit
def skipped(counts, labels):
    for i in range(len(labels)):
        if labels[i] < 0 or labels[i] >= len(counts):
            continue
        counts[labels[i]] += 1  # expect: safe


@njit
def half_assumed(counts, labels):
    # polyregion: assume labels[:] >= 0
    for i in range(len(labels)):
        if labels[i] < len(counts):
            counts[labels[i]] += 1  # expect: safe


@njit
def another_element(counts, labels):
    for i in range(1, len(labels)):
        if 0 <= labels[i] < len(counts):
            counts[labels[i - 1]] = 1  # expect: unknown


@njit
def written_between(counts, labels, alias):
    for i in range(min(len(labels), len(alias))):
        if 0 <= labels[i] < len(counts):
            if i > 2:
                alias[i] = 1000
            counts[labels[i]] = 1  # expect: unknown


@njit
def written_in_a_later_round(counts, labels):
    for i in range(len(labels)):
        if 0 <= labels[i] < len(counts):
            for _ in range(2):
                counts[labels[i]] = 1  # expect: unknown
                labels[i] += 1000


@njit
def spoil(labels):
    labels += 1000


@njit
def written_by_a_callee(counts, labels):
    for i in range(len(labels)):
        if 0 <= labels[i] < len(counts):
            spoil(labels)
            counts[labels[i]] = 1  # expect: unknown


@njit
def written_in_place(counts, labels):
    for i in range(len(labels)):
        if 0 <= labels[i] < len(counts):
            labels *= 1000
            counts[labels[i]] = 1  # expect: unknown


@njit
def sorted_between(counts, labels):
    for i in range(len(labels)):
        if 0 <= labels[i] < len(counts):
            labels.sort()
            counts[labels[i]] = 1  # expect: unknown


@njit
def filled_between(counts, labels):
    for i in range(len(labels)):
        if 0 <= labels[i] < len(counts):
            labels[:] = 1000
            counts[labels[i]] = 1  # expect: unknown
