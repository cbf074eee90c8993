"""Functions whose failing checks cannot matter, because all of their callers are known and behave."""

from __future__ import annotations

from polyregion.affine.tree import Call, Function, Module

from .checks import Check
from .outcomes import Verdict


def cleared_by_callers(module: Module, checked: dict[Function, list[Check]]) -> set[Function]:
    """Private functions and kernels that are called, and only by calls that meet their preconditions.

    A call meets them if it is proved to, or if it fails only where its own cleared function would.
    """
    calls: dict[Function, list[Check]] = {}
    for checks in checked.values():
        for check in checks:
            if isinstance(check.node, Call) and check.node.callee:
                calls.setdefault(check.node.callee, []).append(check)
    if not calls:
        return set()
    unread = (op for function in module.functions if function not in checked for op in function.walk())
    called_unseen = {op.callee for op in unread if isinstance(op, Call)}

    #: For each candidate, the callers that have to be cleared first.
    waiting: dict[Function, set[Function]] = {}
    for callee, found in calls.items():
        is_private = callee.visibility == "private" or bool(callee.launch_sizes)
        if not is_private or callee.is_referenced or callee in called_unseen:
            continue
        unproved = [check for check in found if not check.meets_precondition]
        if all(check.outcome.can_fail for check in unproved):
            waiting[callee] = {check.node.function for check in unproved}
    cleared: set[Function] = set()
    while ready := {callee for callee, callers in waiting.items() if callers <= cleared}:
        cleared |= ready
        waiting = {callee: callers for callee, callers in waiting.items() if callee not in ready}
    return cleared


def proved_by_launches(cleared: set[Function], checked: dict[Function, list[Check]]) -> set[Function]:
    """Those of the `cleared` kernels whose launches are all safe, so that even their unknown checks are."""
    kernels = {function for function in cleared if function.launch_sizes}
    calls = (
        check for checks in checked.values() for check in checks if kernels and isinstance(check.node, Call)
    )
    return kernels - {
        getattr(check.node, "callee", None) for check in calls if check.verdict is not Verdict.SAFE
    }


def met_by_callers(checked: dict[Function, list[Check]]) -> set[Function]:
    """Functions that are called here, and only by calls that are proved to meet their preconditions."""
    calls = [
        (check.node.callee, check)
        for checks in checked.values()
        for check in checks
        if isinstance(check.node, Call)
    ]
    unmet = {callee for callee, check in calls if not check.meets_precondition}
    return {callee for callee, _ in calls if callee and callee not in unmet}
