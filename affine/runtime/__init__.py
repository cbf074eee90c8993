"""Running programs: memref descriptors over NumPy storage, and an interpreter that checks every access."""

from .descriptor import MemRef, copy
from .interpreter import Execution, run
from .outcomes import Event, Fault, LimitError, RunError
from .witnesses import replay

__all__ = ["Event", "Execution", "Fault", "LimitError", "MemRef", "RunError", "copy", "replay", "run"]
