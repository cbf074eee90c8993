"""On random kernels, each verdict agrees with whether NumPy raises IndexError."""

import random

import islpy as isl
import pytest
from python_random import Kernel

from polyregion.affine.python import parse_python
from polyregion.analysis import AssumptionError, check_bounds


def contains(condition, parameters):
    for position, name in enumerate(condition.get_var_names(isl.dim_type.param)):
        condition = condition.fix_val(isl.dim_type.param, position, parameters[name])
    return not condition.is_empty()


def verdicts_of(seed, is_wild=False):
    kernel, rng = Kernel(seed, is_wild), random.Random(seed)
    run = kernel.runner()
    try:
        checks = check_bounds(parse_python(kernel.text, all_functions=True))
    except AssumptionError:  # Its asserts contradict each other.
        return []
    by_line = {}
    for check in checks:
        by_line.setdefault(check.location.line, []).append(check)
        if check.witness and not check.witness.assumes:
            assert check.location.line in run(check.witness.parameters)[1], (kernel.text, check.location)
    for _ in range(60):
        parameters = {name: rng.randint(0, 4) for name in ("a_dim0", "m_dim0", "m_dim1")}
        parameters |= {name: rng.randint(-4, 5) for name in "nk"}
        ran, failed = run(parameters)
        for line in ran:
            context = kernel.text, line, parameters
            open_checks = [check for check in by_line[line] if check.verdict != "safe"]
            if any(check.verdict == "out-of-bounds" for check in open_checks):
                assert line in failed, context
            elif all(check.verdict == "conditional" for check in open_checks):
                if all(contains(check.safe_when, parameters) for check in open_checks):
                    assert line not in failed, context
                elif not is_wild:  # There, an assert about an unknown value may end the run first.
                    assert line in failed, context
    return [check.verdict for check in checks]


@pytest.mark.parametrize("batch", range(3))
def test_verdicts_agree_with_numpy(batch):
    verdicts = [verdict for seed in range(40 * batch, 40 * batch + 40) for verdict in verdicts_of(seed)]
    assert {"safe", "conditional", "out-of-bounds"} <= set(verdicts)
    assert verdicts.count("unknown") < len(verdicts) / 5


@pytest.mark.parametrize("batch", range(2))
def test_what_cannot_be_modelled_gives_no_wrong_verdict(batch):
    seeds = range(30 * batch, 30 * batch + 30)
    assert len({verdict for seed in seeds for verdict in verdicts_of(seed, is_wild=True)}) == 4
