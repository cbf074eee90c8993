"""One registered function for each op that the interpreter runs."""

from . import (
    accesses,
    calls,
    control,
    memory,
    scalars,
    structured,
    tensors,
    threads,
    transfers,
    vectors,
    views,
)

__all__ = [
    "accesses",
    "calls",
    "control",
    "memory",
    "scalars",
    "structured",
    "tensors",
    "threads",
    "transfers",
    "vectors",
    "views",
]
