"""Plain functions that call kernels. Only those calls are judged, and only where the shapes can be seen."""

from __future__ import annotations

from polyregion.affine.tree import Call, Constant, Value
from polyregion.affine.tree.functions import KernelCall
from polyregion.affine.tree.types import INDEX, ShapedType

from .checks import Check
from .outcomes import Verdict


def is_informative(check: Check) -> bool:
    """Whether the check of a call from a host says more than the kernel's own checks do."""
    call = check.node
    assert isinstance(call, Call)
    if isinstance(call, KernelCall):
        return True  # The grid is the host's choice.
    if check.verdict is Verdict.CONDITIONAL:
        return not all(_is_handed_on(value, call) for value in call.operands)
    return check.verdict is not Verdict.UNKNOWN


def _is_handed_on(value: Value, call: Call) -> bool:
    """Whether the host has no part in the size or number that it passes, other than to fix a constant."""
    if not (isinstance(value.type, ShapedType) or value.type == INDEX):
        return True
    return value in call.function.arguments or isinstance(value.owner, Constant)
