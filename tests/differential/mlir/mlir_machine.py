"""Runs many programs, each on many inputs, in one call of mlir-runner."""

import re
import subprocess
from enum import IntFlag
from pathlib import Path

from mlir_memory import CALLEES
from runtime_support import runner_libraries

HARNESS = (Path(__file__).parent / "harness.mlir").read_text()
#: The longest buffer that leaves room for its guard zones.
MAX_LENGTH = 200
#: Any integer may be an operand of an affine op here. The lowering does not mind, but the verifier would.
LOWERING = (
    *("--mlir-very-unsafe-disable-verifier-on-parsing", "--verify-each=false"),
    "--convert-linalg-to-loops",
    *("--lower-vector-mask", "--scf-forall-to-for", "--convert-vector-to-scf", "--expand-strided-metadata"),
    *("--affine-expand-index-ops", "--lower-affine", "--convert-scf-to-cf", "--arith-expand"),
    *(
        "--convert-vector-to-llvm=force-32bit-vector-indices=0",
        "--convert-to-llvm",
        "--reconcile-unrealized-casts",
    ),
)


class Seen(IntFlag):
    GUARD = 1
    OUTSIDE_ITS_SHAPE = 2
    TOO_FAR_TO_RUN = 4


class Run:
    """What the machine saw of one program with these values of its parameters."""

    def __init__(self, program, parameters):
        self.program, self.parameters, self.bits = program, parameters, 0

    def seen(self, probe):
        return Seen(self.bits >> 4 * probe & 7)

    @property
    def was_cut_short(self):
        return bool(self.seen(15))


def signless(text):
    return re.sub(r"\b[su]i(\d+)\b", r"i\1", text)


def driver(program, runs):
    """A function that calls `program` with each row of a table, and prints what was seen."""
    name, types = program.name, [*map(signless, program.scalars.values()), "index"]
    rows = [[(value + 2**63) % 2**64 - 2**63 for value in run.parameters.values()] for run in runs]
    table = f"memref<{len(rows)}x{len(types)}xi64>"
    lines = [
        f"memref.global @{name}_inputs : {table} = dense<{rows}>",
        f"func.func @{name}_once(%row: index) {{",
        f"%table = memref.get_global @{name}_inputs : {table}",
    ]
    for k, type in enumerate(types):
        lines.append(f"%wide{k} = affine.load %table[%row, {k}] : {table}")
        op = {"index": "index_cast", "i64": "bitcast"}.get(type, "trunci")
        lines.append(f"%a{k} = arith.{op} %wide{k} : i64 to {type}")
    arguments = ", ".join(f"%a{k}" for k in range(len(types)))
    return f"""{chr(10).join(lines)}
  %exit = func.call @exit_point() : () -> index
  %jumped = func.call @_setjmp(%exit) : (index) -> i32
  %is_over = arith.trunci %jumped : i32 to i1
  scf.if %is_over {{
  }} else {{
    func.call @{name}({arguments}) : ({", ".join(types)}) -> ()
  }}
  return
}}
func.func @{name}_all() {{
  affine.for %row = 0 to {len(rows)} {{
    func.call @start() : () -> ()
    func.call @{name}_once(%row) : (index) -> ()
    func.call @report() : () -> ()
  }}
  return
}}"""


def execute(mlir_opt, runs_by_program):
    """Fill in what each run saw."""
    parts = [HARNESS, CALLEES]
    for program, runs in runs_by_program.items():
        parts += [signless("\n".join(program.run)), driver(program, runs)]
    calls = [f"func.call @{program.name}_all() : () -> ()" for program in runs_by_program]
    lowered = mlir_opt("\n".join([*parts, "func.func @main() {", *calls, "return\n}"]), *LOWERING)
    command = ["mlir-runner-22", "--entry-point-result=void", f"--shared-libs={','.join(runner_libraries())}"]
    done = subprocess.run(command, input=lowered, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:5000]
    every_run = (run for runs in runs_by_program.values() for run in runs)
    for run, line in zip(every_run, done.stdout.split(), strict=True):
        run.bits = int(line)
