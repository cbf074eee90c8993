"""What a program does: the regions that it touches, whether it stays in bounds, and its dependences."""

from .bounds import check_bounds
from .bounds.checks import Check, Verdict, Witness
from .model.assumptions import AssumptionError

__all__ = ["AssumptionError", "Check", "Verdict", "Witness", "check_bounds"]
