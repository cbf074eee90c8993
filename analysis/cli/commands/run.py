"""`polyregion run`: interpret a function, or replay the witness of a check."""

from __future__ import annotations

import argparse
import re
import sys
from typing import TYPE_CHECKING, Any

from polyregion.affine import Function, Module
from polyregion.affine.mlir import read_mlir
from polyregion.affine.reading import is_python
from polyregion.affine.text.source import printable
from polyregion.affine.user_ops import apply_declarations

from ...lint.messages import parameter_text
from ..config import find_config
from ..files import load
from .common import add_config_argument

if TYPE_CHECKING:
    from polyregion.affine.runtime import Fault

_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}
_NAMES_SHOWN = 10
_LIMIT_FLAGS = {"steps": "--max-steps", "bytes": "--max-bytes"}


class _UsageError(Exception):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of `polyregion run`."""
    parser.add_argument("file", metavar="FILE", help="an MLIR file, or - for standard input")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--entry", default="main", metavar="NAME", help="the function to run (default: main)")
    what.add_argument(
        "--replay",
        type=_count,
        metavar="LINE",
        help="instead, run the witness of the check or race on this line",
    )
    add_config_argument(parser)
    parser.add_argument("--trace", action="store_true", help="list every access on standard error")
    parser.add_argument(
        "--keep-going", action="store_true", help="go on past faults, and report each op once"
    )
    parser.add_argument(
        "--max-steps", type=_count, metavar="N", help="stop after this many ops (default: 10,000,000)"
    )
    parser.add_argument(
        "--max-bytes", type=_size, metavar="SIZE", help="limit live allocations, as in 64M (default: 1G)"
    )


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9,_]{0,30}", text):
        raise argparse.ArgumentTypeError(f"expected a positive whole number, not {text!r}")
    return int(re.sub("[,_]", "", text))


def _size(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,30})(?:([kmg])(?:i?b)?)?", text.lower())
    if found is None:
        raise argparse.ArgumentTypeError(f"expected a size such as 4096, 64M or 2G, not {text!r}")
    return int(found[1]) * _UNITS[found[2] or ""]


def execute(arguments: argparse.Namespace) -> int:
    """Returns 0 if the program ends well, 1 at a fault, and 2 if it cannot be run."""
    from polyregion.affine.runtime import LimitError, RunError  # NumPy stays out of the other commands.

    try:
        module = _read(arguments.file, arguments.config)
        return _run(module, arguments) if arguments.replay is None else _replay(module, arguments)
    except _UsageError as error:
        _complain(printable(f"{arguments.file}: error: {error}"))
    except RunError as error:
        _complain(error)
        if isinstance(error, LimitError) and error.limit in _LIMIT_FLAGS:
            _complain(f"  raise the limit with {_LIMIT_FLAGS[error.limit]}")
    return 2


def _complain(message: object) -> None:
    sys.stdout.flush()
    print(message, file=sys.stderr)


def _read(path: str, config: str | None) -> Module:
    if is_python(path):
        raise _UsageError("only MLIR can be run; Python runs itself")
    module = apply_declarations(read_mlir(load(path)), find_config([path], config).ops)
    if module.errors:
        raise module.errors[0]
    return module


def _limits(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}


def _entry(module: Module, name: str) -> Function:
    name = name.removeprefix("@")
    found = [function for function in module if function.name == name]
    if not found:
        names = [function.label for function in module if function.name and not function.arguments]
        choices = ", ".join(names[:_NAMES_SHOWN])
        if len(names) > _NAMES_SHOWN:
            choices += ", ..."
        advice = f"choose with --entry among {choices}" if names else "none here takes no arguments"
        raise _UsageError(f"there is no function @{name} to run; {advice}")
    if len(found) > 1:
        lines = ", ".join(str(function.location.line) for function in found[:_NAMES_SHOWN])
        raise _UsageError(f"several functions are named @{name}, at lines {lines}")
    if found[0].arguments:
        advice = "call it from a function that takes none, or from Python with polyregion.affine.runtime.run"
        raise _UsageError(f"@{name} takes arguments; {advice}")
    return found[0]


def _run(module: Module, arguments: argparse.Namespace) -> int:
    from polyregion.affine.runtime import Fault, run

    seen: set[object] = set()

    def report(fault: Fault) -> None:
        if (fault.node, fault.kind) not in seen:
            seen.add((fault.node, fault.kind))
            _complain(fault)

    try:
        execution = run(
            _entry(module, arguments.entry),
            trace=arguments.trace and _complain,
            keep_going=arguments.keep_going and report,
            **_limits(arguments, "max_steps", "max_bytes"),
        )
    except Fault as fault:
        report(fault)
        return 1
    for result in execution.results:
        print(result)
    return 1 if seen else 0


def _replay(module: Module, arguments: argparse.Namespace) -> int:
    from polyregion.affine.runtime import replay

    from ...bounds.checker import check_bounds
    from ...lint.thread_remarks import setting_text
    from ...threads.hazards import find_hazards

    if arguments.trace or arguments.keep_going or arguments.max_bytes is not None:
        raise _UsageError("--replay goes with --max-steps, and with no other option")
    line = arguments.replay
    checks = [check for check in check_bounds(module) if check.node.location.line == line]
    failing = [(check, check.witness) for check in checks if check.witness is not None]
    hazards = [hazard for hazard in find_hazards(module) if hazard.location.line == line]
    shown = [(hazard, hazard.witness) for hazard in hazards if hazard.witness is not None]
    if not (checks or hazards):
        raise _UsageError(f"line {line} has no check")
    if not (failing or shown):
        verdicts = {str(check.verdict) for check in checks} | {f"a {hazard.rule}" for hazard in hazards}
        raise _UsageError(f"line {line} is {' and '.join(sorted(verdicts))}, so it has no witness")
    for hazard, threads in shown:
        _complain(replay(hazard, **_limits(arguments, "max_steps")))
        if setting := setting_text(hazard, threads):
            _complain(printable(f"  with {setting}"))
    for check, witness in failing:
        _complain(replay(check, **_limits(arguments, "max_steps")))
        given = parameter_text(check.node.function, witness.parameters, witness.parameters)
        if given:
            _complain(printable(f"  with {given}"))
    return 1
