"""Reschedules and tiles kernels, and runs each before and after on the same random inputs.

`python benchmarks/polybench.py [--tile SIZE] KERNEL.mlir...`
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import numpy as np

from polyregion.affine import Function, MemRefType, Value, parse
from polyregion.affine.runtime import run
from polyregion.analysis import IllegalTransformation, check_bounds, reschedule

#: The size given to a dynamic dimension.
_ROWS = 128
_LOWERING = ("--lower-affine", "--convert-scf-to-cf", "--convert-to-llvm", "--reconcile-unrealized-casts")


def inputs(kernel: Function) -> list[object]:
    """Square blocks get a heavy diagonal, so that the solvers among the kernels stay finite."""
    rng = np.random.default_rng(0)

    def sample(argument: Value) -> object:
        kind = argument.type
        if not isinstance(kind, MemRefType):
            return 1.5 if str(kind).startswith("f") else 1
        shape = [size or _ROWS for size in kind.shape]
        if not str(kind.element).startswith("f"):
            return rng.integers(0, 4, shape).astype(str(kind.element).replace("i", "int"))
        values = rng.uniform(0.01, 0.02, shape) + (np.eye(*shape) if len(shape) == 2 else 0)
        return values.astype(str(kind.element).replace("f", "float"))

    return [sample(argument) for argument in kernel.arguments]


def interpreted(kernel: Function) -> list[np.ndarray]:
    arguments = inputs(kernel)
    run(kernel, *arguments, max_steps=10**9)
    return [array for array in arguments if isinstance(array, np.ndarray)]


def compiled(kernel: Function) -> list[str]:
    """The bits of every element of every memref, after mlir-runner-22 has run the printed kernel."""
    constants, before, after = [], [], []
    for k, (argument, given) in enumerate(zip(kernel.arguments, inputs(kernel), strict=True)):
        kind = argument.type
        if not isinstance(given, np.ndarray):
            before.append(f"%a{k} = arith.constant {given} : {kind}")
            continue
        element = kind.element
        static = f"memref<{''.join(f'{size}x' for size in given.shape)}{element}>"
        flat, bits = f"memref<{given.size}x{element}>", f"i{8 * given.itemsize}"
        constants.append(f'memref.global @g{k} : {static} = dense<"0x{given.tobytes().hex()}">')
        before += [
            f"%g{k} = memref.get_global @g{k} : {static}",
            f"%a{k} = memref.cast %g{k} : {static} to {kind}",
        ]
        after.append(f"""%f{k} = memref.reinterpret_cast %g{k}
            to offset: [0], sizes: [{given.size}], strides: [1] : {static} to {flat}
          affine.for %i = 0 to {given.size} {{
            %x = affine.load %f{k}[%i] : {flat}
            %bits = arith.bitcast %x : {element} to {bits}
            vector.print %bits : {bits}
          }}""")
    names = ", ".join(f"%a{k}" for k in range(len(kernel.arguments)))
    call = f"call @{kernel.name}({names}) : ({', '.join(str(a.type) for a in kernel.arguments)}) -> ()"
    text = "\n".join([str(kernel), *constants, "func.func @main() {", *before, call, *after, "return }"])
    lowered = _output(["mlir-opt-22", *_LOWERING], text)
    folder = Path(shutil.which("mlir-runner-22") or "").resolve().parent.parent / "lib"
    library = next(folder.glob("libmlir_c_runner_utils.so.22*"))
    return _output(
        ["mlir-runner-22", "--entry-point-result=void", f"--shared-libs={library}"], lowered
    ).split()


def _output(command: list[str], text: str) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def overflows(kernel: Function) -> set[int]:
    return {check.location.line for check in check_bounds(kernel) if check.verdict == "out-of-bounds"}


def outcome(before: Function, size: int) -> tuple[str, str]:
    """A word for the summary, and the details."""
    start = time.process_time()
    try:
        after, word, details = reschedule(before, tile=size), "tiled", ""
    except IllegalTransformation as error:
        word, details = "tiling refused", f"; {error.legality.reason}"
        try:
            after = reschedule(before)
        except IllegalTransformation as error:
            return "refused", str(error.legality.reason)
    seconds = time.process_time() - start
    pairs = zip(interpreted(before), interpreted(after), strict=True)
    is_same = all(old.tobytes() == new.tobytes() for old, new in pairs) and compiled(before) == compiled(
        after
    )
    if not is_same or overflows(after) - overflows(before):
        word = "WRONG"
    tiles = sum("_tile" in loop.iv.name for loop in after.loops)
    parallel = sum(loop.op.is_parallel for loop in after.loops)
    return (
        word,
        f"{len(after.loops)} loops, {tiles} over tiles, {parallel} parallel, {seconds:.1f} s{details}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tile", type=int, default=7)
    parser.add_argument("kernels", nargs="+", type=Path)
    options, counts = parser.parse_args(), Counter[str]()
    for path in options.kernels:
        (kernel,) = parse(path.read_text()).functions
        word, details = outcome(kernel, options.tile)
        counts[word] += 1
        print(f"{path.stem}: {word}: {details}", flush=True)
    print(dict(counts))
    raise SystemExit(1 if counts["WRONG"] else 0)


if __name__ == "__main__":
    main()
