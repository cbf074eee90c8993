"""Evidence is computed when it is read, and a verdict does not depend on it."""

import pytest
from support import function

from polyregion.analysis import check_bounds, precondition
from polyregion.analysis.bounds import counterexamples
from polyregion.analysis.bounds.parameter_space import ParameterSpace
from polyregion.analysis.bounds.zones.boxes import BoxSolver
from polyregion.analysis.bounds.zones.solver import ZoneSolver
from polyregion.analysis.presburger import sampling

CALLEE = "func.func @g(%A: memref<?xf32>, %n: index) { affine.for %i = 0 to %n { affine.load %A[%i] : memref<?xf32> } return }"
BODY = "affine.load %A[3] : memref<?xf32>\nfunc.call @g(%A, %n) : (memref<?xf32>, index) -> ()"


@pytest.fixture
def kernel():
    return function(BODY, "%A: memref<?xf32>, %n: index", CALLEE)


def test_verdicts_and_preconditions_need_no_witness(kernel, monkeypatch):
    monkeypatch.delattr(sampling.Sampler, "fix")
    monkeypatch.delattr(ParameterSpace, "complement")
    assert [check.verdict for check in check_bounds(kernel)] == ["conditional", "conditional"]
    assert precondition(kernel).text == "dim(%A, 0) >= 4 and %n <= dim(%A, 0)"


def test_a_witness_is_computed_once(kernel):
    for check in check_bounds(kernel):
        assert check.witness is check.witness is not None


def test_a_failure_that_is_too_hard_to_explain_keeps_its_verdict(kernel, monkeypatch):
    for solver in (BoxSolver, ZoneSolver):  # Their witnesses need no isl.
        monkeypatch.setattr(solver, "outcome", lambda *_: None)
    checks = check_bounds(kernel)
    monkeypatch.setattr(counterexamples.sets, "OPERATION_BUDGET", 1)
    assert [(check.verdict, check.to_json()["witness"]) for check in checks] == [("conditional", None)] * 2
