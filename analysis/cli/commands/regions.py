"""`polyregion regions`: the elements that each access touches."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

from polyregion.affine import Access, Function
from polyregion.affine.text.source import printable

from ...lint.messages import subject
from ...lint.report import positioned
from ...model.assumptions.syntax import Assumption
from ...presburger.counting import CountError
from ...regions.region import MemRefRegion
from ...regions.wording import count_lines
from .common import add_analysis_arguments, add_file_arguments, for_each_function, natural_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    add = parser.add_argument
    add(
        "--depth",
        type=natural_number,
        default=0,
        metavar="N",
        help="hold up to N outer loops fixed (default: 0)",
    )
    add("--clip", action="store_true", help="leave out elements that lie outside the memref")
    add("--in-allocation", action="store_true", help="use the subscripts of the allocation behind any views")
    add("--count", action="store_true", help="also count the elements of each region")
    add_analysis_arguments(parser, with_aliasing=False)


def execute(arguments: argparse.Namespace) -> int:
    def describe(function: Function, assumptions: Sequence[Assumption]) -> dict[str, Any] | str:
        assume = [assumption.text for assumption in assumptions if assumption.fits(function)]
        regions = [(access, _region(access, arguments, assume)) for access in function.all_accesses]
        if arguments.format == "json":
            return {"regions": [_entry(access, region, arguments.count) for access, region in regions]}
        lines = [f"{function.location}: {function.label}"]
        for access, region in regions:
            lines += _lines(access, region, arguments.count)
        return "".join(f"{printable(line)}\n" for line in lines)

    return for_each_function(arguments, describe)


def _region(access: Access, arguments: argparse.Namespace, assume: Sequence[str]) -> MemRefRegion:
    depth = min(arguments.depth, len(access.loops))
    return MemRefRegion.compute(
        access, depth, clip=arguments.clip, in_allocation=arguments.in_allocation, assume=assume
    )


def _count(region: MemRefRegion) -> str | None:
    try:
        return str(region.count())
    except CountError:
        return None


def _entry(access: Access, region: MemRefRegion, with_count: bool) -> dict[str, Any]:
    _, line, column = access.location
    entry = {"line": line, "column": column, "memref": region.memref.name, "is_write": region.is_write}
    entry |= {"symbols": list(region.symbol_names), "set": str(region.set), "exact": region.is_exact}
    if with_count:
        entry["count"] = _count(region)
    return positioned(access, entry)


def _lines(access: Access, region: MemRefRegion, with_count: bool) -> list[str]:
    _, line, column = access.location
    heading = subject(access)
    if region.memref is not access.memref:
        heading += f" in {region.memref}"
    if not region.is_exact:
        heading += ", at most"
    lines = [f"  {line}:{column}: {heading}: {region.set}"]
    if with_count:
        first, *others = _count_lines(region)
        lines += [f"    elements: {first}", *(f"      {line}" for line in others)]
    return lines


def _count_lines(region: MemRefRegion) -> list[str]:
    try:
        return count_lines(region)
    except CountError:
        return ["unbounded, or no closed form was found"]
