"""Verdicts on random programs, judged by mlir-runner with guard zones around the buffers.

Nothing `safe` may touch a guard or leave its shape, and nor may anything within its `safe_when`. Every
witness that assumes nothing must do so. `POLYREGION_EFFORT` multiplies the number of batches.
"""

from collections import Counter

import mlir_lowered  # noqa: F401  Importing it registers its statements, and all the others.
import pytest
from mlir_machine import MAX_LENGTH, Run, Seen, execute
from mlir_memory import CALLEES
from mlir_programs import WIDTHS, Program
from support import at, seeds

from polyregion.affine import parse
from polyregion.affine.tree import parameters
from polyregion.analysis import check_bounds
from polyregion.analysis.model.assumptions.syntax import AssumptionError

PROGRAMS_IN_A_BATCH, RANDOM_INPUTS = 60, 12
FAILED = Seen.GUARD | Seen.OUTSIDE_ITS_SHAPE


def random_value(rng, type):
    """Any value of a narrow type. Those of wide types are ordinary, as the premise wants."""
    bits = WIDTHS.get(type) or int(type[2:])
    if type.startswith("u"):
        return rng.randrange(1 << bits if bits < 32 and rng.random() < 0.5 else 12)
    half = 1 << bits - 1
    if bits < 32 and rng.random() < 0.4:
        return rng.choice((-half, half - 1, rng.randrange(-half, half)))
    return rng.randint(-3, 12)


class Trial:
    """A program, its checks by probe, and the runs that test them."""

    def __init__(self, program):
        self.program, self.text = program, "\n".join(program.checked)
        function = parse(self.text + CALLEES)[program.name]
        by_line = {check.line: check for check in check_bounds(function)}
        self.checks = [by_line[probe.line] for probe in program.probes]
        names, rng = [parameter.name for parameter in parameters(function)], program.rng
        self.runs, self.witness_runs = [], {}
        for _ in range(RANDOM_INPUTS):
            values = [*(random_value(rng, type) for type in program.scalars.values()), rng.randint(0, 12)]
            self.runs.append(Run(program, dict(zip(names, values, strict=True))))
        for number, check in enumerate(self.checks):
            witness = check.witness
            if witness and not witness.assumes and witness.parameters[names[-1]] <= MAX_LENGTH:
                self.witness_runs[number] = Run(program, {name: witness.parameters[name] for name in names})

    def wrong_proofs(self, tally):
        for number, check in enumerate(self.checks):
            tally[str(check.verdict)] += 1
            for run in self.runs:
                if run.seen(number) & FAILED and is_promised_safe(check, run.parameters):
                    yield f"line {check.line} is {check.verdict}, but with {run.parameters}: {run.seen(number)!r}"
                    break

    def wrong_witnesses(self, tally):
        for number, run in self.witness_runs.items():
            probe, seen = self.program.probes[number], run.seen(number)
            is_visible = probe.is_observed and not stays_in_its_memory(self.checks[number])
            if seen & (Seen.GUARD if probe.must_touch else FAILED):
                tally["witnesses confirmed"] += 1
            elif Seen.TOO_FAR_TO_RUN in seen or run.was_cut_short or not is_visible:
                tally["witnesses out of sight"] += 1
            else:
                yield f"line {probe.line} does not fail with {self.checks[number].witness}"


def stays_in_its_memory(check):
    """Whether a witness only passes the end of a row of its allocation, where no guard can lie."""
    witness = check.witness
    if check.outcome.detail.kind != "allocation" or len(witness.shape) != 2:
        return False
    (row, column), (rows, columns) = witness.index, witness.shape
    return 0 <= row * columns + column < rows * columns


def is_promised_safe(check, values):
    if check.verdict == "safe":
        return True
    return check.safe_when is not None and not at(check.safe_when, values).is_empty()


def trials_of(batch):
    for seed in range(batch * PROGRAMS_IN_A_BATCH, (batch + 1) * PROGRAMS_IN_A_BATCH):
        try:
            yield Trial(Program(seed))
        except AssumptionError:
            continue  # It asserts what can never hold.


@pytest.mark.parametrize("batch", seeds(3))
def test_the_machine_agrees(batch, mlir_opt, record_property):
    trials = list(trials_of(batch))
    execute(mlir_opt, {trial.program: [*trial.runs, *trial.witness_runs.values()] for trial in trials})
    tally, reports = Counter(programs=len(trials)), []
    for trial in trials:
        if problems := [*trial.wrong_proofs(tally), *trial.wrong_witnesses(tally)]:
            listing = (f"{number:3} {line}" for number, line in enumerate(trial.program.checked, 1))
            reports.append("\n".join([*problems, *listing]))
    record_property("tally", dict(tally))
    assert not reports, "\n\n".join(reports)
    assert tally["safe"] and tally["witnesses confirmed"]
