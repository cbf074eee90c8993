"""Runs files under Numba's CUDA simulator, which must be chosen before Numba is imported."""

import os

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

import ast
import sys

import numpy as np

# The thread that manages a block polls the others without rest.
sys.setswitchinterval(1e-5)

_WATCH = "try:\n ran.add({line})\nexcept IndexError:\n failed.add({line})"


class _Watched(ast.NodeTransformer):
    """A statement on the device notes that it ran, and an IndexError ends only that statement."""

    def visit(self, node):
        if not isinstance(node, ast.Assign | ast.AugAssign | ast.Expr):
            return self.generic_visit(node)
        (watch,) = ast.parse(_WATCH.format(line=node.lineno)).body
        watch.body.append(node)
        return watch


def simulate(text, commands):
    """For each command, the lines of the kernels in `text` that ran, and those that left an array."""
    tree = ast.parse(text)
    for node in tree.body:
        if getattr(node, "decorator_list", None):
            _Watched().visit(node)
    ran, failed = set(), set()
    namespace = {"ran": ran, "failed": failed, "np": np}
    exec(compile(ast.unparse(tree), "<kernels>", "exec"), namespace)
    outcomes = []
    for command in commands:
        ran.clear()
        failed.clear()
        exec(command, namespace)
        outcomes.append((set(ran), set(failed)))
    return outcomes
