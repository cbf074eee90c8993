"""The parts that `and` joins in Python's syntax, which both kernels and assumptions are parsed into."""

from __future__ import annotations

import ast


def conjuncts(test: ast.expr) -> list[ast.expr]:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        return [conjunct for part in test.values for conjunct in conjuncts(part)]
    return [test]
