"""What each op means to the model, a file for each family. Importing them registers them."""

from . import accesses, arrays, control, integers, loops, memory, regions, views

__all__ = ["accesses", "arrays", "control", "integers", "loops", "memory", "regions", "views"]
