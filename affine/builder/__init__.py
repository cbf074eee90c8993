"""Loop nests from Python calls. What is built prints as MLIR that `mlir-opt` accepts."""

from .buffers import Buffer
from .builder import Builder
from .scalars import Scalar

__all__ = ["Buffer", "Builder", "Scalar"]
