"""Limits on input. Each lies far above what real files need, and makes hostile ones fail fast."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

MAX_FILE_BYTES = 256 * 2**20
MAX_REGION_DEPTH = 500
MAX_BRACKET_DEPTH = 200
MAX_LITERAL_DIGITS = 100
MAX_RANK = 256

_FRAMES = 20 * MAX_REGION_DEPTH


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Give recursive walks enough stack frames for a tree that is nested up to the limits."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


@contextmanager
def building_trees() -> Iterator[None]:
    """Allow deep recursion, and hold off the collector, whose scans of growing trees double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with deep_recursion():
            yield
    finally:
        if was_enabled:
            gc.enable()
