"""Random programs of linalg and tensor ops, judged by MLIR's own `--generate-runtime-verification`.

The machine stops at the first op that fails. That op must not be promised safe, on tensors or once bufferized.
Where the machine finds nothing, every op must be. The interpreter must stop at the same op, or else give
the same checksum.
"""

import re
import subprocess
from collections import Counter

import pytest
from mlir_tensors import TensorProgram
from runtime_support import LOWERING, runner_libraries
from support import at, seeds

from polyregion.affine import parse
from polyregion.affine.runtime import Fault, replay, run
from polyregion.analysis import check_bounds

PROGRAMS_IN_A_BATCH = 15
INPUTS = [(1, 1), (2, 5), (3, 2), (4, 4), (6, 3), (7, 1)]
#: `@require` prints the line of a check that fails, and ends that one run.
HARNESS = """
memref.global @exit : memref<64xi64> = dense<0> {alignment = 64}
func.func private @_setjmp(index) -> i32
func.func private @_longjmp(index, i32)
func.func @exit_point() -> index {
  %exit = memref.get_global @exit : memref<64xi64>
  %address = memref.extract_aligned_pointer_as_index %exit : memref<64xi64> -> index
  return %address : index
}
func.func @require(%holds: i1, %line: i32) {
  scf.if %holds {
  } else {
    vector.print str "line "
    vector.print %line : i32
    %exit = func.call @exit_point() : () -> index
    func.call @_longjmp(%exit, %line) : (index, i32) -> ()
  }
  return
}
"""
ASSERTION = re.compile(r'cf\.assert (%\w+), ".*Location: loc\(.*:(\d+):\d+\)"')


def driver(name, number, n, m):
    return f"""func.func @run{number}() {{
  %exit = func.call @exit_point() : () -> index
  %jumped = func.call @_setjmp(%exit) : (index) -> i32
  %zero = arith.constant 0 : i32
  %is_first = arith.cmpi eq, %jumped, %zero : i32
  scf.if %is_first {{
    %n = arith.constant {n} : index
    %m = arith.constant {m} : index
    %sum = func.call @{name}(%n, %m) : (index, index) -> i32
    vector.print %sum : i32
  }}
  return
}}"""


def on_the_machine(mlir_opt, text, runs):
    """For each run, `line N` or the checksum."""

    def required(found):
        line = f"%line{found.start()}"
        return f"{line} = arith.constant {found[2]} : i32\nfunc.call @require({found[1]}, {line}) : (i1, i32) -> ()"

    # It checks an `insert_slice` only once that has become a subview.
    verify = "--generate-runtime-verification"
    verified = ASSERTION.sub(required, mlir_opt(text, verify, "--one-shot-bufferize", verify)).rstrip()
    drivers = [driver(function.name, k, *inputs) for k, (function, inputs) in enumerate(runs)]
    calls = [f"func.call @run{k}() : () -> ()" for k in range(len(runs))]
    whole = "\n".join(
        [verified.removesuffix("}"), HARNESS, *drivers, "func.func @main() {", *calls, "return }}"]
    )
    lowered = mlir_opt(whole, "--lower-vector-mask", *LOWERING)
    command = ["mlir-runner-22", "--entry-point-result=void", f"--shared-libs={','.join(runner_libraries())}"]
    done = subprocess.run(command, input=lowered, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:5000]
    return done.stdout.splitlines()


def interpreted(function, inputs):
    try:
        return str(*run(function, *inputs).results)
    except Fault as fault:
        return f"line {fault.location.line}"


def failing(checks, inputs):
    """The checks that fail with these inputs. None may be unknown."""
    found = []
    for check in [check for check in checks if check.verdict != "safe"]:
        assert check.safe_when is not None, (check, check.reason)
        values = dict(zip(check.witness.parameters, inputs, strict=True))
        if at(check.safe_when, values).is_empty():
            found.append(check)
    return found


@pytest.mark.parametrize("batch", seeds(1))
def test_the_machine_agrees(batch, mlir_opt, record_property):
    programs = map(TensorProgram, range(batch * PROGRAMS_IN_A_BATCH, (batch + 1) * PROGRAMS_IN_A_BATCH))
    text = "\n".join(line for program in programs for line in program.lines)
    module, bufferized = parse(text), parse(mlir_opt(text, "--one-shot-bufferize"))
    checks = {function: check_bounds(function) for function in (*module, *bufferized)}
    assert not any(found.unchecked for found in checks.values())
    runs, tally = [(function, inputs) for function in module for inputs in INPUTS], Counter()
    for check in (check for function in module for check in checks[function] if check.witness):
        fault, witness = replay(check), check.witness
        assert (list(fault.index), list(fault.shape)) == (witness.index, witness.shape), check
        runs.append((check.node.function, tuple(witness.parameters.values())))
        tally["witnesses"] += 1

    for (function, inputs), outcome in zip(runs, on_the_machine(mlir_opt, text, runs), strict=True):
        story = f"{inputs} in {text[function.start : function.end]}"
        assert interpreted(function, inputs) == outcome, story
        on_tensors, on_memrefs = (
            failing(checks[each], inputs) for each in (function, bufferized[function.name])
        )
        if outcome.startswith("line"):
            (first,) = [check for check in on_tensors if f"line {check.line}" == outcome]
            # A cast of a memref may leave elements out.
            assert on_memrefs or first.op == "tensor.cast", story
            tally["failures"] += 1
        else:
            assert not on_tensors and not on_memrefs, story
            tally["checksums"] += 1
    record_property("tally", dict(tally))
    assert len(tally) == 3
