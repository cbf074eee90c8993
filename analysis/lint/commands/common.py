"""What the commands share: flags, and going through the functions of one file."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from typing import Any

from polyregion.affine import Function
from polyregion.affine.reading import read

from ...model.assumptions import Assumption, AssumptionError, as_assumptions
from ..files import load
from ..formats.frame import render_json
from ..formats.text import render_errors
from ..report import FileReport, Remark, function_entry
from ..rules import UsageError
from ..scanning import guarded


def natural_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"expected a whole number, 0 or more, not {text!r}")
    return int(text)


def add_analysis_arguments(parser: argparse.ArgumentParser, with_aliasing: bool) -> None:
    add = parser.add_argument
    add("--assume", action="append", default=[], metavar="FACT", help="such as '%%n <= dim(%%A, 0)'")
    add("--all-functions", action="store_true", help="in Python, take every function and not only kernels")
    if with_aliasing:
        add("--may-alias", action="store_true", help="let memref arguments overlap each other and globals")


def add_file_arguments(parser: argparse.ArgumentParser, *formats: str) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="an MLIR or Python file, or - for MLIR on standard input"
    )
    parser.add_argument("--format", choices=("text", "json", *formats), default="text")
    parser.add_argument("--function", metavar="NAME", help="only the function of this name")


def for_each_function(
    arguments: argparse.Namespace, describe: Callable[[Function, Sequence[Assumption]], dict[str, Any] | str]
) -> int:
    """Print what `describe` gives for each function, which is text or else the fields of its JSON entry."""
    texts: list[str] = []
    usage: list[Exception] = []

    def work() -> FileReport:
        module = read(load(arguments.file), arguments.all_functions)
        report = FileReport(
            module.source.path, [Remark.of_error(error, module.source) for error in module.errors]
        )
        wanted = arguments.function and arguments.function.removeprefix("@")
        functions = [function for function in module if wanted in (None, function.name)]
        if wanted and not functions:
            usage.append(UsageError(f"{arguments.file} has no function {arguments.function}"))
        assumptions = as_assumptions(arguments.assume, functions)
        for function in functions:
            try:
                described = describe(function, assumptions)
            except AssumptionError as error:
                report.errors.append(Remark.of_error(error, module.source))
                continue
            if isinstance(described, str):
                texts.append(described)
            else:
                report.functions.append(function_entry(function, **described))
        return report

    report = guarded(arguments.file, work)
    assert report is not None
    sys.stderr.write(render_errors(report))
    if usage:
        raise usage[0]
    sys.stdout.write(render_json([report]) if arguments.format == "json" else "\n".join(texts))
    return 2 if report.errors else 0
