"""The known ops, a file for each family, with the two readers and the printer of an op side by side.

Importing a file registers its ops.
"""

from . import (
    accesses,
    affine_loops,
    allocations,
    arithmetic,
    branches,
    conditions,
    constants,
    copies,
    functions,
    indices,
    kernels,
    launches,
    loops,
    modules,
    reshapes,
    scf_loops,
    subviews,
    terminators,
    vectors,
    views,
)

__all__ = [
    "accesses",
    "affine_loops",
    "allocations",
    "arithmetic",
    "branches",
    "conditions",
    "constants",
    "copies",
    "functions",
    "indices",
    "kernels",
    "launches",
    "loops",
    "modules",
    "reshapes",
    "scf_loops",
    "subviews",
    "terminators",
    "vectors",
    "views",
]
