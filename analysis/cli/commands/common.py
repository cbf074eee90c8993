"""What the commands share: flags, and going through the functions of one file."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from typing import Any

from polyregion.affine import Function, Module
from polyregion.affine.reading import Reading

from ...lint.formats.frame import render_json
from ...lint.formats.text import render_errors
from ...lint.report import FileReport, function_entry
from ...lint.rules import UsageError
from ...model.assumptions.syntax import Assumption, AssumptionError
from ..config import find_config
from ..scanning import scan


def natural_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"expected a whole number, 0 or more, not {text!r}")
    return int(text)


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--assume", action="append", default=[], metavar="FACT", help="such as '%%n <= dim(%%A, 0)'")
    add("--all-functions", action="store_true", help="in Python, take every function and not only kernels")


def add_analysis_arguments(parser: argparse.ArgumentParser, with_aliasing: bool) -> None:
    add_reading_arguments(parser)
    add = parser.add_argument
    add("-j", "--jobs", type=natural_number, default=0, metavar="N", help="processes (default: one per core)")
    if with_aliasing:
        add("--may-alias", action="store_true", help="let memref arguments overlap each other and globals")


def add_config_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", metavar="FILE", help="the pyproject.toml to use, instead of the nearest one"
    )


def add_file_arguments(parser: argparse.ArgumentParser, *formats: str) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="an MLIR or Python file, or - for MLIR on standard input"
    )
    parser.add_argument("--format", choices=("text", "json", *formats), default="text")
    parser.add_argument("--function", metavar="NAME", help="only the function of this name")
    add_config_argument(parser)


def for_each_function(
    arguments: argparse.Namespace, describe: Callable[[Function, Sequence[Assumption]], dict[str, Any] | str]
) -> int:
    """Print what `describe` gives for each function, which is text or else the fields of its JSON entry."""
    assumptions = [Assumption(text) for text in arguments.assume]
    wanted = arguments.function and arguments.function.removeprefix("@")
    config = find_config([arguments.file], arguments.config)
    how = Reading(arguments.all_functions, config.ops, kernel_decorators=config.kernel_decorators)

    def analyse(module: Module, functions: Sequence[Function]) -> FileReport:
        report = FileReport.on(module)
        for function in (function for function in functions if wanted in (None, function.name)):
            report.note_function(function, assumptions)
            try:
                described = describe(function, assumptions)
            except AssumptionError as error:
                report.note_assumption_error(function, error)
                continue
            fields = {"text": described} if isinstance(described, str) else described
            report.functions.append(function_entry(function, **fields))
            function.cache.clear()
        return report

    (report,) = scan([arguments.file], analyse, how, arguments.jobs)
    sys.stderr.write(render_errors(report))
    if wanted and not (report.counts["functions"] or report.errors):
        raise UsageError(f"{arguments.file} has no function {arguments.function}")
    require_used(arguments.assume, [report])
    if arguments.format == "json":
        sys.stdout.write(render_json([report]))
    else:
        sys.stdout.write("\n".join(entry["text"] for entry in report.functions))
    return 2 if report.errors else 0


def require_used(texts: Sequence[str], reports: Sequence[FileReport]) -> None:
    """An `--assume` that is about no function is most likely misspelled."""
    used = set().union(*(report.assumptions_used for report in reports))
    unused = [text for text in texts if text.strip() not in used]
    if unused and not any(report.errors for report in reports):
        raise UsageError(f"no function has all the arguments that --assume '{unused[0]}' names")
