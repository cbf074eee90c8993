"""What each op means to the model, a file for each family. Importing them registers them."""

from . import control, integers, loops, memory, views

__all__ = ["control", "integers", "loops", "memory", "views"]
