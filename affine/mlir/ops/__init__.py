"""The readers of known ops, a file for each family. Importing them registers them."""

from . import branches, functions, gpu, loops, memory, scalars, vectors, views

__all__ = ["branches", "functions", "gpu", "loops", "memory", "scalars", "vectors", "views"]
