"""Runs files under Numba's CUDA simulator, which must be chosen before Numba is imported."""

import os

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

import ast
import sys
import threading
from itertools import combinations
from typing import NamedTuple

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


def _namespace(text, transformer, **names):
    tree = ast.parse(text)
    for node in tree.body:
        if getattr(node, "decorator_list", None):
            transformer.visit(node)
    names["np"] = np
    exec(compile(ast.unparse(tree), "<kernels>", "exec"), names)
    return names


def simulate(text, commands):
    """For each command, the lines of the kernels in `text` that ran, and those that left an array."""
    ran, failed = set(), set()
    namespace = _namespace(text, _Watched(), ran=ran, failed=failed)
    outcomes = []
    for command in commands:
        ran.clear()
        failed.clear()
        exec(command, namespace)
        outcomes.append((set(ran), set(failed)))
    return outcomes


class _Touch(NamedTuple):
    line: int
    writes: bool
    is_atomic: bool
    block: tuple
    thread: tuple
    #: How many barriers the thread has passed.
    phase: int

    def races_with(self, other):
        if (self.block, self.thread) == (other.block, other.thread) or (self.is_atomic and other.is_atomic):
            return False
        return (self.writes or other.writes) and (self.block != other.block or self.phase == other.phase)


class _Logged(NamedTuple):
    """An array whose accesses are logged by address. Each block has its own shared memory."""

    array: object
    log: dict
    line: int
    is_atomic: bool

    def _note(self, index, writes):
        thread, is_shared = threading.current_thread(), isinstance(self.array, np.ndarray)
        memory = self.array if is_shared else self.array._item._ary
        address = memory[(*np.atleast_1d(index), ...)].ctypes.data
        ids = tuple(thread.blockIdx), tuple(thread.threadIdx)
        touch = _Touch(self.line, writes, self.is_atomic, *ids, getattr(thread, "phase", 0))
        self.log.setdefault((address, ids[0] if is_shared else None), set()).add(touch)

    def __getitem__(self, index):
        self._note(index, writes=self.is_atomic)
        return self.array[index]

    def __setitem__(self, index, value):
        self._note(index, writes=True)
        self.array[index] = value


class _Logging(ast.NodeTransformer):
    """Wraps the `arrays` where an element of one is used, and counts barriers."""

    def __init__(self, arrays):
        self.arrays = arrays

    def _wrapped(self, node, is_atomic):
        if getattr(node, "id", None) not in self.arrays:
            return node
        return ast.parse(f"Logged({node.id}, log, {node.lineno}, {is_atomic})").body[0].value

    def visit_Subscript(self, node):
        if not isinstance(node.slice, ast.Slice):
            node.value = self._wrapped(node.value, is_atomic=False)
        return node

    def visit_Call(self, node):
        name = ast.unparse(node.func)
        if name.startswith("cuda.atomic."):
            node.args[0] = self._wrapped(node.args[0], is_atomic=True)
        if name == "cuda.syncthreads":
            return ast.Call(ast.Name("passed"), [node], [])
        return self.generic_visit(node)


def _passed(_):
    thread = threading.current_thread()
    thread.phase = getattr(thread, "phase", 0) + 1


def racing_writes(text, command, arrays):
    """The lines whose writes to `arrays` race in one launch. None if that leaves an array."""
    log = {}
    try:
        exec(command, _namespace(text, _Logging(arrays), Logged=_Logged, log=log, passed=_passed))
    except IndexError:
        return None
    pairs = (pair for touches in log.values() for pair in combinations(touches, 2))
    return {touch.line for pair in pairs if _Touch.races_with(*pair) for touch in _blamed(pair)}


def _blamed(pair):
    """An atomic is to blame only if it meets a load."""
    writes = [touch for touch in pair if touch.writes]
    return [touch for touch in writes if not touch.is_atomic] or writes
