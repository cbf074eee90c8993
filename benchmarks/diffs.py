"""Compares kernels with what mlir-opt-22 makes of them, and with copies that have one bound one short.

`python benchmarks/diffs.py KERNEL.mlir...`
"""

from __future__ import annotations

import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from polyregion.affine import MemRefType, Value, parse
from polyregion.affine.runtime import run
from polyregion.analysis import Difference, compare

TILE = "affine-loop-tile{tile-size=7}"
UNROLL = "affine-loop-unroll{unroll-factor=4}"
LOWER = "lower-affine"
BRANCHES = "convert-scf-to-cf"
PIPELINES = {
    "tiled": [TILE],
    "tiled by 32": ["affine-loop-tile{tile-size=32}"],
    "unrolled": [UNROLL],
    "unrolled and jammed": ["affine-loop-unroll-jam{unroll-jam-factor=2}"],
    "scf": [LOWER],
    "cf": [LOWER, BRANCHES],
    "tiled, unrolled, cf": [TILE, UNROLL, LOWER, BRANCHES],
}
#: The size given to a dynamic dimension.
_ROWS = 128
_BOUND = re.compile(r"(affine\.for \S+ = \S+ to )(\d+)")


def transformed(text: str, passes: list[str]) -> str:
    command = ["mlir-opt-22", f"--pass-pipeline=builtin.module(func.func({','.join(passes)}))"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def one_short(text: str) -> Iterator[str]:
    for bound in _BOUND.finditer(text):
        yield f"{text[: bound.start(2)]}{int(bound[2]) - 1}{text[bound.end(2) :]}"


def _sample(argument: Value) -> object:
    kind = argument.type
    if not isinstance(kind, MemRefType):
        return 1.0 if str(kind).startswith("f") else 1
    dtype = str(kind.element).replace("i", "int").replace("f", "float")
    return np.ones([size or _ROWS for size in kind.shape], dtype)


def touched_in_a_run(text: str) -> tuple[set[object], set[object]]:
    """The elements of arguments that the interpreter writes, and those whose first values it reads."""
    (kernel,) = parse(text).functions
    written, read_first = set[object](), set[object]()
    for event in run(kernel, *map(_sample, kernel.arguments), trace=True).trace:
        element = event.access.memref.name, event.index
        if event.access.memref not in kernel.arguments:
            continue
        if event.is_write:
            written.add(element)
        elif element not in written:
            read_first.add(element)
    return written, read_first


def outcome(differences: list[Difference]) -> str:
    if any(difference.is_decided for difference in differences):
        return "different"
    return "undecided" if differences else "same"


def main(paths: list[str]) -> None:
    kernels = {path: Path(path).read_text() for path in paths}
    for name, passes in PIPELINES.items():
        counts, slowest = Counter[str](), 0.0
        for path, text in kernels.items():
            after = transformed(text, passes)
            start = time.process_time()
            differences = compare(parse(text), parse(after))
            slowest = max(slowest, time.process_time() - start)
            counts[outcome(differences)] += 1
            for difference in differences:
                print(f"  {Path(path).name}: {difference}")
        print(f"{name}: {dict(counts)}, at most {slowest:.1f} s", flush=True)
    planted = Counter[str]()
    for text in kernels.values():
        expected = touched_in_a_run(text)
        for short in one_short(text):
            found = outcome(compare(parse(text), parse(transformed(short, [TILE, LOWER, BRANCHES]))))
            in_a_run = "same" if touched_in_a_run(short) == expected else "different"
            planted[f"{found}, and {in_a_run} in a run"] += 1
    print(f"one bound one short, then tiled and lowered to cf: {dict(planted)}")


if __name__ == "__main__":
    main(sys.argv[1:])
