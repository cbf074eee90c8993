"""Times polyregion beside its peers and prints a Markdown table: `python benchmarks/run.py [CORPUS]`.

Each pair of commands runs in turn, as whole processes, and the medians are compared. Memory is the sum
of the peaks of a command's processes, which counts shared pages more than once. It needs Linux, and
rows that need mlir-opt-22 or a folder of MLIR files are left out where those are missing.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout, suppress
from itertools import chain
from pathlib import Path
from statistics import median
from typing import NamedTuple

import kernels
import runtime
import workloads
from sympy.core.cache import clear_cache

from polyregion.affine import parse, parse_file
from polyregion.analysis import MemRefRegion
from polyregion.analysis.cli.main import main

POLYREGION = [sys.executable, "-m", "polyregion.analysis.lint"]
IMPORTS = [sys.executable, "-c", "import sympy, islpy"]
PEER = shutil.which("mlir-opt-22")
TRIANGLE = """func.func @f(%A: memref<?x?x?xf32>) {{
  affine.for %i = 0 to {side} {{
    affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {{
      affine.for %k = 0 to affine_map<(j) -> (j + 1)>(%j) {{
        affine.load %A[%i, %j, %k] : memref<?x?x?xf32>
  }} }} }}
  return
}}"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None = None

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" + (f", {self.megabytes:.0f} MB" if self.megabytes else "")


def _watch_children(pid: int, peaks: dict[str, int], done: threading.Event) -> None:
    """Keep the latest peak, in kB, of a process and of each of its children."""
    while not done.wait(0.02):
        with suppress(OSError):
            for each in (str(pid), *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
                if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{each}/status").read_text()):
                    peaks[each] = int(found[1])


def cost(command: Sequence[object]) -> Cost:
    peaks, done, start = dict[str, int](), threading.Event(), time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    watcher = threading.Thread(target=_watch_children, args=(process.pid, peaks, done))
    watcher.start()
    status, seconds = process.wait(), time.perf_counter() - start
    done.set()
    watcher.join()
    if status not in (0, 1):
        raise SystemExit(f"{command} ended with status {status}")
    return Cost(seconds, sum(peaks.values()) / 1024)


def alternate(runs: int, *measures: Callable[[], Cost]) -> list[Cost]:
    rounds = [[measure() for measure in measures] for _ in range(runs)]
    return [
        Cost(median(each.seconds for each in costs), median(each.megabytes or 0 for each in costs))
        for costs in zip(*rounds, strict=True)
    ]


def row(work: str, peer: str, ours: Cost, theirs: Cost, target: str = "") -> str:
    return f"| {work} | {ours} | {peer} | {theirs} | {ours.seconds / theirs.seconds:.2f} | {target} |"


def process_rows(folder: Path, corpus: Path | None, runs: int) -> Iterator[str]:
    def file(name: str, text: str) -> Path:
        (folder / name).write_text(text)
        return folder / name

    def compare(
        work: str, words: list[object], peer: str, command: Sequence[object], target: str = ""
    ) -> str:
        return row(
            work, peer, *alternate(runs, lambda: cost([*POLYREGION, *words]), lambda: cost(command)), target
        )

    network, stencil = (
        file("net.mlir", workloads.network(2000)),
        file("stencil.mlir", workloads.unrolled_stencil(64)),
    )
    check = [*POLYREGION, "check", network]
    if PEER:
        bounds, pairs = (
            [PEER, "--test-memref-bound-check", network],
            [PEER, "--test-memref-dependence-check", "--mlir-print-op-on-diagnostic=false", stencil],
        )
        yield compare("`check` on `network(2000)`", ["check", network], "mlir-opt", bounds, "1.0; 400 MB")
        yield compare("the same, `--jobs 1`", ["check", "--jobs", 1, network], "mlir-opt", bounds)
        yield compare("the same, `--format json`", ["check", "--format", "json", network], "mlir-opt", bounds)
        yield compare("`deps` on `unrolled_stencil(64)`", ["deps", stencil], "mlir-opt", pairs, "1.0; 500 MB")
    small = Path(__file__).parent.parent / "examples" / "blur.mlir"
    yield compare(
        "`check` on examples/blur.mlir", ["check", small], "importing sympy and islpy", IMPORTS, "1.5"
    )
    large = file("large.mlir", workloads.network(20000))
    yield compare("`check` on `network(20000)`", ["check", large], "`network(2000)`", check, "11, memory too")
    yield compare("`deps` on `network(2000)`", ["deps", network], "`check` on it", check)
    python = file("net.py", kernels.python_network(2000))
    counts = [sum(len(function.accesses) for function in parse_file(path)) for path in (python, network)]
    work = f"`check` on {counts[0]:,} accesses in Python"
    yield compare(
        work, ["check", python], f"{counts[1]:,} in MLIR", check, f"{3 * counts[0] / counts[1]:.1f}"
    )
    if corpus:
        files = sorted(corpus.rglob("*.mlir"))
        yield compare(
            f"`check` on a corpus of {len(files)} files", ["check", corpus], "`network(2000)`", check
        )
        for command in ("check", "deps"):
            slowest = max(files, key=lambda path, command=command: _seconds_in_process(command, path))
            work = f"`{command}` on its slowest file, {slowest.name}"
            yield compare(work, [command, slowest], "importing sympy and islpy", IMPORTS)


def _seconds_in_process(command: str, path: Path) -> float:
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
        start = time.perf_counter()
        main([command, str(path), *["--jobs", "1"] * (command == "check")])
    return time.perf_counter() - start


def library_rows(runs: int) -> Iterator[str]:
    def counting(side: int) -> Cost:
        region = MemRefRegion.compute(parse(TRIANGLE.format(side=side))["f"].accesses[0])
        clear_cache()
        start = time.perf_counter()
        if region.count() != side * (side + 1) * (side + 2) // 6:
            raise SystemExit("the count is wrong")
        return Cost(time.perf_counter() - start)

    costs = alternate(5 * runs, lambda: counting(10_000), lambda: counting(10))
    yield row("counting a 3-d triangle of side 10,000", "side 10", *costs, "about 1")
    for work, ours, theirs, target in runtime.measure():
        yield row(
            work,
            "`numpy.copyto`" if "copy" in work else "the same loops in Python",
            Cost(ours),
            Cost(theirs),
            str(target),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("POLYREGION_CORPUS"))
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    print("| Work | polyregion | Beside | Peer | Time ratio | Target |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for line in chain(
            process_rows(Path(scratch), arguments.corpus, arguments.runs), library_rows(arguments.runs)
        ):
            print(line, flush=True)
