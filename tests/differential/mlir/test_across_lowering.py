"""Lowering a random program with mlir-opt never turns a verdict into its opposite.

An op is found again by its `loc`. `POLYREGION_EFFORT` multiplies the number of batches.
"""

from collections import Counter, defaultdict

import mlir_lowered  # noqa: F401  Importing it registers its statements, and all the others.
import pytest
from mlir_memory import CALLEES
from mlir_programs import Program
from support import seeds

from polyregion.affine import Access, parse
from polyregion.analysis import check_bounds
from polyregion.analysis.model.assumptions.syntax import AssumptionError

PROGRAMS_IN_A_BATCH = 25
#: Any integer may be an operand of an affine op here, which the verifier would not allow.
FLAGS = (
    "--mlir-very-unsafe-disable-verifier-on-parsing",
    "--verify-each=false",
    "--mlir-print-assume-verified",
)
TO_SCF = ("--scf-forall-to-for", "--affine-expand-index-ops", "--lower-affine")
ROUTES = {
    "branches": (*TO_SCF, "--convert-scf-to-cf"),
    "while": (*TO_SCF, "--scf-for-to-while"),
    "openmp": ("--scf-forall-to-parallel", "--convert-scf-to-openmp"),
    "tidied branches": (*TO_SCF, "--convert-scf-to-cf", "--cse", "--loop-invariant-code-motion", "--sccp"),
}


def answers(text, line_of):
    """For each line of the original, whether its accesses are safe, are certain to fail, or are undecided."""
    found = defaultdict(set)
    for function in parse(text):
        try:
            checks = check_bounds(function)
        except AssumptionError:
            continue  # It asserts what can never hold.
        for check in checks:
            if isinstance(check.node, Access) and (line := line_of(check.node)):
                fails = check.witness is not None and not check.witness.assumes
                found[line].add("safe" if check.verdict == "safe" else "fails" if fails else "undecided")
    return {line: max(words, key=["safe", "undecided", "fails"].index) for line, words in found.items()}


@pytest.fixture(scope="module", params=seeds(1))
def batch(request):
    first = 10_000 + request.param * PROGRAMS_IN_A_BATCH
    programs = (Program(seed) for seed in range(first, first + PROGRAMS_IN_A_BATCH))
    text = "\n".join(line for program in programs for line in program.checked) + CALLEES
    return text, answers(text, lambda op: op.location.line)


@pytest.mark.parametrize("route", ROUTES)
def test_no_verdict_turns_into_its_opposite(batch, route, mlir_opt, record_property):
    text, before = batch
    lowered = mlir_opt(text, *FLAGS, *ROUTES[route], "--mlir-print-debuginfo")
    after = answers(lowered, lambda op: op.origin and op.origin.line)
    changes = {line: (before[line], after[line]) for line in before.keys() & after.keys()}
    opposed = {line: pair for line, pair in changes.items() if set(pair) == {"safe", "fails"}}
    assert not opposed, "\n".join(f"{number:4} {line}" for number, line in enumerate(text.splitlines(), 1))

    tally = Counter(changes.values())
    record_property("tally", {" to ".join(pair): count for pair, count in tally.items()})
    kept = tally["safe", "safe"] + tally["fails", "fails"]
    lost = tally["safe", "undecided"] + tally["fails", "undecided"]
    assert tally["fails", "fails"] and lost <= kept / 10
