"""`polyregion check` works out the evidence that it prints, and no more."""

import pytest
from support import ROOT

from polyregion.analysis.bounds.counterexamples import Counterexamples
from polyregion.analysis.bounds.failing import Failing
from polyregion.analysis.bounds.zones.conditions import ZoneFailing
from polyregion.analysis.bounds.zones.witnesses import ZoneCounterexamples
from polyregion.analysis.cli import shards

CONDITIONAL = "func.func @f(%A: memref<?xf32>) {\naffine.load %A[3] : memref<?xf32>\nreturn\n}\n"
FAILING = CONDITIONAL.replace("?", "3")


@pytest.fixture
def computed(cli, tmp_path, monkeypatch):
    """Runs the lint, and gives the kinds of evidence that it read."""
    read = set()

    def spy(owner, name):
        compute = getattr(owner, name).func
        monkeypatch.setattr(owner, name, property(lambda self: read.add(name) or compute(self)))

    spy(Counterexamples, "example")
    spy(Failing, "safe_when")
    spy(ZoneCounterexamples, "witness")
    spy(ZoneFailing, "safe_when")

    def run(text, *flags):
        read.clear()
        (tmp_path / "a.mlir").write_text(text)
        assert cli("check", "a.mlir", *flags).status in (0, 1)
        return read

    return run


@pytest.mark.parametrize(
    ("text", "flags", "wanted"),
    [
        (CONDITIONAL, "", set()),
        (CONDITIONAL, "-v", {"example"}),
        (CONDITIONAL, "-v --format sarif", set()),
        (CONDITIONAL, "-v --format github", set()),
        (CONDITIONAL, "--format json", {"witness", "safe_when"}),
        (FAILING, "", {"example"}),
        (FAILING, "--format sarif", {"example"}),
        (FAILING, "--ignore out-of-bounds", set()),
        (FAILING, "-v --write-baseline known.json", set()),
    ],
)
def test_only_what_is_printed_is_computed(computed, text, flags, wanted):
    assert computed(text, *flags.split()) == wanted


def test_what_the_baseline_hides_needs_no_witness(computed):
    computed(FAILING, "--write-baseline", "known.json")
    assert computed(FAILING, "--baseline", "known.json") == set()
    assert computed(FAILING.replace("[3]", "[4]"), "--baseline", "known.json") == {"example"}


def test_shards_do_not_each_use_up_one_entry_of_the_baseline(cli, tmp_path, monkeypatch):
    kernel = "@njit\ndef f(a):\n    a[len(a)] = 0\n"
    (tmp_path / "a.py").write_text(f"from numba import njit\n{kernel}")
    cli("check", "a.py", "--write-baseline", "known.json")
    (tmp_path / "a.py").write_text(f"from numba import njit\n{kernel}{kernel}")
    whole = cli("check", "a.py", "--baseline", "known.json", "-j", "1")
    monkeypatch.setattr(shards, "MIN_BYTES", 1)
    assert whole.status == 1
    assert cli("check", "a.py", "--baseline", "known.json", "-j", "2") == whole


def test_a_failure_without_an_example_is_still_reported(cli, monkeypatch):
    monkeypatch.setattr(Counterexamples, "example", None)
    result = cli("check", "-", stdin=FAILING)
    assert result.status == 1
    assert "error: load of %A is out of bounds [out-of-bounds]" in result.out


def test_the_counter_of_a_while_is_named_in_the_witness(cli):
    result = cli("check", ROOT / "tests/inputs/counted-while.mlir")
    assert "first at %t = 0, %i = 6, %j = 0: index [0, 6, 0], shape [2, 6, 5]" in result.out
