"""Functions whose failing checks cannot matter, because all of their callers are known and behave."""

from __future__ import annotations

from polyregion.affine.tree import Call, Function, Module

from .checks import Check


def cleared_by_callers(module: Module, checked: dict[Function, list[Check]]) -> set[Function]:
    """Private functions that are called, and only by calls that meet their preconditions.

    A call meets them if it is proved to, or if it fails only where its own cleared function would.
    """
    calls: dict[Function, list[Check]] = {}
    for check in (check for checks in checked.values() for check in checks if type(check.node) is Call):
        if callee := getattr(check.node, "callee", None):
            calls.setdefault(callee, []).append(check)
    if not calls:
        return set()
    unread = (op for function in module.functions if function not in checked for op in function.walk())
    doubted = {op.callee for op in unread if isinstance(op, Call)}
    waiting = {
        callee: {
            check.node.function if check.witness else None for check in found if not check.meets_precondition
        }
        for callee, found in calls.items()
        if callee.visibility == "private" and not callee.is_referenced and callee not in doubted
    }
    cleared: set[Function] = set()
    while ready := {callee for callee, callers in waiting.items() if callers <= cleared}:
        cleared |= ready
        waiting = {callee: callers for callee, callers in waiting.items() if callee not in ready}
    return cleared
