"""Calls, and the functions of MLIR's runner libraries, under their old and new names."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from typing import Any

from ...text.scanner import STRING, unquote
from ...text.source import printable
from ...tree import Call, Node
from ...tree.functions import KernelCall
from ...tree.types import MemRefType
from .. import formatting, geometry
from ..codegen import Env, Step
from ..machine import Machine, bind, computing, runs, values
from ..numbers import Unsupported
from ..outcomes import LimitError
from .accesses import Toucher
from .threads import launch_kernel
from .vectors import written

MAX_CALL_DEPTH = 1000

_PUNCTUATION = {"newline": "\n", "open": "( ", "close": " )", "comma": ", ", "no_punctuation": ""}
_NUMBERS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("i32", "i64", "f16", "bf16", "f32", "f64"), formatting.number),
    "u64": lambda value: str(value % 2**64),
}
_MEMREF = re.compile(r"memref(shape|\dd)?(i8|i16|i32|i64|ind|f16|bf16|f32|f64|c32|c64|vector4x4xf32)")


@runs(Call)
def _call(machine: Machine, op: Call) -> Step:
    callee = op.callee
    if callee is None or not callee.regions:
        return _library_call(machine, op)

    def step(env: Env) -> None:
        if len(machine.calls) >= MAX_CALL_DEPTH:
            raise LimitError(f"calls are nested over the limit of {MAX_CALL_DEPTH:,}", op, "calls")
        machine.calls.append((op, env))
        try:
            arguments = [env[operand] for operand in op.arguments]
            if isinstance(op, KernelCall):
                launch_kernel(machine, op, callee, arguments, values(env, op.sizes))
                env.update(dict.fromkeys(op.results))
            else:
                bind(env, op.results, machine.call(callee, arguments))
        except RecursionError:
            raise LimitError("calls and the regions in them are nested too deeply", op, "calls") from None
        finally:
            machine.calls.pop()

    return step


def _library_call(machine: Machine, op: Call) -> Step:
    name = op.symbol.removeprefix("_mlir_ciface_").replace("_", "").lower()
    if name == "rtclock":
        return computing(op, time.time)
    what = name.removeprefix("print") if name.startswith("print") and not op.results else ""
    if what in _PUNCTUATION:
        return _printing(machine, lambda env: _PUNCTUATION[what])
    if what in _NUMBERS:
        (operand,) = op.operands
        return _printing(machine, lambda env: _NUMBERS[what](env[operand]))
    if found := _MEMREF.fullmatch(what):
        return _printing(
            machine, lambda env: _memref(machine, op, env, found[1] == "shape", found[2] == "i8")
        )
    raise Unsupported(f"@{op.symbol} has no body" if op.callee else f"@{op.symbol} is not declared")


def _printing(machine: Machine, text: Callable[[Env], str]) -> Step:
    def step(env: Env) -> None:
        machine.output.write(re.sub(r"[^\n\t]+", lambda piece: printable(piece[0]), text(env)))

    return step


def _memref(machine: Machine, op: Call, env: Env, shape_only: bool, as_characters: bool) -> str:
    (memref,) = op.operands
    toucher = Toucher(machine, op, memref, False, env)
    is_ranked = isinstance(memref.type, MemRefType) and memref.type.shape is not None
    header = formatting.header(toucher.buffer, is_ranked)
    if shape_only:
        return header + "\n"
    machine.spend(geometry.count(toucher.buffer.sizes), op)
    return f"{header} data = \n{formatting.elements(toucher.buffer.sizes, toucher.load, as_characters)}\n"


@runs("vector.print")
def _vector_print(machine: Machine, op: Node) -> Step:
    text = written(op)
    if literal := re.match(rf"\s*str\s*({STRING})", text):
        return _printing(machine, lambda env: unquote(literal[1]))
    if "stringLiteral" in op.attributes:
        return _printing(machine, lambda env: str(op.attributes["stringLiteral"]))
    chosen = re.search(r"punctuation\s*<\s*(\w+)", str(op.attributes.get("punctuation", text)))
    end = _PUNCTUATION[chosen[1] if chosen else "newline"]
    if not op.operands:
        return _printing(machine, lambda env: end)
    (operand,) = op.operands
    element = getattr(operand.type, "element", operand.type)
    lane = _NUMBERS["u64"] if str(element) == "index" else formatting.number
    return _printing(machine, lambda env: formatting.vector(env[operand], lane) + end)
