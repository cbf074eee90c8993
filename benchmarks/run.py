"""Times polyregion beside its peers and prints a Markdown table: `python benchmarks/run.py [CORPUS]`.

Each pair of commands runs in turn, as whole processes, and the medians are compared. Memory is the sum
of the peaks of a command's processes, which counts shared pages more than once. It needs Linux, and
rows that need mlir-opt-22 or a folder of files are left out where those are missing.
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
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeAlias

import kernels
import runtime
import workloads
from sympy.core.cache import clear_cache

from polyregion.affine import parse
from polyregion.analysis import MemRefRegion
from polyregion.analysis.cli.main import main

POLYREGION = [sys.executable, "-m", "polyregion.analysis.lint"]
IMPORTS = [sys.executable, "-c", "import sympy, islpy"]
IMPORTING = "importing sympy and islpy"
PARSE_ALL = """import ast, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    ast.parse(path.read_bytes())"""
#: A generator, its file's suffix, a large and a small size, and the greatest ratio of their times.
GROWTH = (
    (workloads.appending_ifs, ".py", 50, 5, "8"),
    (workloads.early_returns, ".py", 300, 30, "8"),
    (workloads.long_sum, ".py", 1000, 100, "8"),
    (workloads.asserted_chain, ".mlir", 300, 30, "8"),
    (workloads.parallel_rows, ".mlir", 200, 20, "8"),
    (workloads.idle_passes, ".mlir", 200, 2, "3"),
    (workloads.network, ".mlir", 20000, 2000, "11, memory too"),
)
Words: TypeAlias = Sequence[object]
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


def cost(command: Words) -> Cost:
    """Ends the run if the command fails. Status 1 is a finding, unless it comes with words on stderr."""
    is_python = command[0] == sys.executable  # mlir-opt has its diagnostics on stderr, and gives status 0.
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        peaks, done, start = dict[str, int](), threading.Event(), time.perf_counter()
        stderr = errors if is_python else subprocess.DEVNULL
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=stderr)
        watcher = threading.Thread(target=_watch_children, args=(process.pid, peaks, done))
        watcher.start()
        status, seconds = process.wait(), time.perf_counter() - start
        done.set()
        watcher.join()
        errors.seek(0)
        complaint = errors.read()
    has_findings = status == 1 and is_python and not complaint
    if status and not has_findings:
        raise SystemExit(f"{command} ended with status {status}\n{complaint}")
    return Cost(seconds, sum(peaks.values()) / 1024)


def alternate(runs: int, *measures: Callable[[], Cost]) -> list[Cost]:
    rounds = [[measure() for measure in measures] for _ in range(runs)]
    return [
        Cost(median(each.seconds for each in costs), median(each.megabytes or 0 for each in costs))
        for costs in zip(*rounds, strict=True)
    ]


def row(work: str, peer: str, ours: Cost, theirs: Cost, target: str = "") -> str:
    return f"| {work} | {ours} | {peer} | {theirs} | {ours.seconds / theirs.seconds:.2f} | {target} |"


class Bench:
    """Whole processes, on inputs that it writes to `folder`."""

    def __init__(self, folder: Path, runs: int) -> None:
        self.folder = folder
        self.runs = runs
        self.network = self.file("net.mlir", workloads.network(2000))

    def file(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def compare(self, work: str, words: Words, peer: str, command: Words, target: str = "") -> str:
        costs = alternate(self.runs, lambda: cost([*POLYREGION, *words]), lambda: cost(command))
        return row(work, peer, *costs, target)

    def beside_mlir_opt(self) -> Iterator[str]:
        static, quiet = self.network, "--mlir-print-op-on-diagnostic=false"
        peer = [PEER, "--test-memref-bound-check", static]
        yield self.compare("`check` on `network(2000)`", ["check", static], "mlir-opt", peer, "0.8")
        yield self.compare("the same, `--jobs 1`", ["check", "--jobs", 1, static], "mlir-opt", peer)
        yield self.compare("the same as JSON", ["check", "--format", "json", static], "mlir-opt", peer)

        dynamic = self.file("dynamic.mlir", workloads.dynamic_network(1000))
        peer = [PEER, "--test-memref-bound-check", quiet, dynamic]
        work = "`check --fail-on warning` on `dynamic_network(1000)`"
        yield self.compare(work, ["check", "--fail-on", "warning", dynamic], "mlir-opt", peer, "2")
        work = "the same as JSON, with every witness"
        yield self.compare(work, ["check", "--format", "json", dynamic], "mlir-opt", peer, "4")

        stencil = self.file("stencil.mlir", workloads.unrolled_stencil(64))
        peer = [PEER, "--test-memref-dependence-check", quiet, stencil]
        yield self.compare("`deps` on `unrolled_stencil(64)`", ["deps", stencil], "mlir-opt", peer, "0.25")

    def beside_smaller_inputs(self) -> Iterator[str]:
        for generate, suffix, large, small, target in GROWTH:
            inputs = [self.file(f"{size}{suffix}", generate(size)) for size in (large, small)]
            names = [f"`{generate.__name__}({size})`" for size in (large, small)]
            peer = [*POLYREGION, "check", inputs[1]]
            yield self.compare(f"`check` on {names[0]}", ["check", inputs[0]], names[1], peer, target)

    def beside_itself(self) -> Iterator[str]:
        small = Path(__file__).parent.parent / "examples" / "blur.mlir"
        yield self.compare("`check` on examples/blur.mlir", ["check", small], IMPORTING, IMPORTS)
        check = [*POLYREGION, "check", self.network]
        yield self.compare("`deps` on `network(2000)`", ["deps", self.network], "`check` on it", check)
        python = self.file("net.py", kernels.python_network(2000))
        yield self.compare(
            "`check` on as many accesses in Python", ["check", python], "`network(2000)`", check
        )

    def on_corpus(self, corpus: Path) -> Iterator[str]:
        files = sorted(corpus.rglob("*.mlir"))
        work, check = f"`check` on a corpus of {len(files)} files", [*POLYREGION, "check", self.network]
        yield self.compare(work, ["check", corpus], "`network(2000)`", check)
        for command in ("check", "deps"):
            slowest = max(files, key=partial(_seconds_in_process, command))
            work = f"`{command}` on its slowest file, {slowest.name}"
            yield self.compare(work, [command, slowest], IMPORTING, IMPORTS)

    def on_packages(self, packages: Path) -> Iterator[str]:
        work, peer = "`check --jobs 1` on the packages", [sys.executable, "-c", PARSE_ALL, packages]
        yield self.compare(work, ["check", "--jobs", 1, packages], "`ast.parse`", peer, "20; 500 MB")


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


def rows(bench: Bench, corpus: Path | None, packages: Path | None) -> Iterator[str]:
    if PEER:
        yield from bench.beside_mlir_opt()
    if packages:
        yield from bench.on_packages(packages)
    yield from bench.beside_smaller_inputs()
    yield from bench.beside_itself()
    if corpus:
        yield from bench.on_corpus(corpus)
    yield from library_rows(bench.runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, default=os.environ.get("POLYREGION_CORPUS"))
    parser.add_argument("--packages", type=Path, help="a folder of Python packages that use Numba")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    print("| Work | polyregion | Beside | Peer | Time ratio | Target |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for line in rows(Bench(Path(scratch), arguments.runs), arguments.corpus, arguments.packages):
            print(line, flush=True)
