"""What was written for release 0.1.0 keeps working. Additions pass; removals and changes fail.

Everything under release/ was made by or for that release. Never edit it to make a test pass.
"""

import json
import shutil
from collections import Counter

import public_surface
import pytest
from manual import run_examples
from public_surface import RELEASE

SURFACE = json.loads((RELEASE / "surface.json").read_text())
PROJECT = RELEASE / "project"
BASELINE = json.loads((PROJECT / "baseline.json").read_text())["findings"]


def test_names():
    assert set(SURFACE["names"]) - set(public_surface.public_objects()) == set()


def test_members():
    classes, samples, missing = public_surface.public_objects(), public_surface.instances(), []
    for name, members in SURFACE["members"].items():
        cls = classes[name]
        holder = samples.get(cls.__name__, cls)
        fields = getattr(cls, "__annotations__", {})
        missing += [
            f"{name}.{member}" for member in members if not hasattr(holder, member) and member not in fields
        ]
    assert missing == []


def accepts_old_calls(old, new):
    """Whether every parameter is as it was and where it was, and each new one can be left out."""
    positional = [parameter for parameter in old if parameter.startswith("POSITIONAL")]
    added = [parameter for parameter in new if parameter not in old]
    if not set(old) <= set(new) or new[: len(positional)] != positional:
        return False
    if any(parameter.startswith("VAR_POSITIONAL") for parameter in old) and any(
        parameter.startswith("POSITIONAL") for parameter in added
    ):
        return False
    return all("=" in parameter or parameter.startswith("VAR_") for parameter in added)


@pytest.mark.parametrize(
    "new, is_accepted",
    [
        (lambda a, b=1, *, c=2: 0, True),
        (lambda a, b=1, d=0, *, e=0, c=2: 0, True),
        (lambda a, d=0, b=1, *, c=2: 0, False),
        (lambda a, b=0, *, c=2: 0, False),
        (lambda x, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, b=1, *, c=2, d: 0, False),
        (lambda a, b=1: 0, False),
    ],
)
def test_which_changes_of_a_signature_are_accepted(new, is_accepted):
    old = public_surface.parameters(lambda a, b=1, *, c=2: 0)
    assert accepts_old_calls(old, public_surface.parameters(new)) == is_accepted


def test_signatures():
    objects, changed = public_surface.public_objects(), {}
    for name, old in SURFACE["signatures"].items():
        owner, _, member = name.rpartition(".")
        function = objects[name] if name in objects else getattr(objects[owner], member)
        new = public_surface.parameters(function)
        if not accepts_old_calls(old, new):
            changed[name] = old, new
    assert changed == {}


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_flags(command):
    present = public_surface.flags(command)
    for flag, old in SURFACE["flags"][command].items():
        new = present[flag]
        assert (new["values"], new["default"]) == (old["values"], old["default"]), flag
        assert set(old["choices"]) <= set(new["choices"]), flag
        assert old["choices"] or not new["choices"], flag


def test_rules_and_severities():
    assert SURFACE["rules"].items() <= public_surface.rules().items()


@pytest.mark.parametrize("command", SURFACE["json"])
def test_json_fields(command, tmp_path):
    assert set(SURFACE["json"][command]) - set(public_surface.json_fields(command, tmp_path)) == set()


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(PROJECT, tmp_path / "project")


def findings(result):
    """Those of the release's rules: a later rule may well report more."""
    files = json.loads(result.out)["files"]
    assert [error for file in files for error in file["errors"]] == []
    return Counter(
        (file["path"], found["rule"])
        for file in files
        for found in file["findings"]
        if found["rule"] in SURFACE["rules"]
    )


def baselined(rules):
    counts = Counter()
    for entry in BASELINE:
        if entry["rule"] in rules:
            counts[entry["path"], entry["rule"]] += entry["count"]
    # The stores of @racy all write one value, which is a `benign-race`.
    return counts - Counter([("kernels.mlir", "race")])


def test_the_baseline_hides_a_race_that_has_turned_out_to_be_benign(cli, project):
    arguments = "check", "kernels.mlir", "--verbose", "--select=benign-race"
    assert "[benign-race]" not in cli(*arguments, cwd=project).out
    (project / "baseline.json").write_text('{"version": 1, "findings": []}')
    assert "kernels.mlir:10:5: note" in cli(*arguments, cwd=project).out


def test_the_baseline_hides_a_finding_of_every_rule(cli, project):
    """The flag overrides the configuration's `select` and `ignore`."""
    assert {entry["rule"] for entry in BASELINE} == set(SURFACE["rules"])
    arguments = "check", ".", "--format=json", "--select", ",".join(SURFACE["rules"])
    assert findings(cli(*arguments, cwd=project)) == {}
    (project / "baseline.json").write_text('{"version": 1, "findings": []}')
    assert findings(cli(*arguments, cwd=project)) == baselined(SURFACE["rules"])


def test_the_configuration_means_what_it_did(cli, project):
    assert cli("check", ".", cwd=project).status == 0
    (project / "baseline.json").write_text('{"version": 1, "findings": []}')
    wanted = baselined(set(SURFACE["rules"]) - {"invalid-comment", "possible-race"})
    assert findings(cli("check", ".", "--format=json", cwd=project)) == wanted
    assert cli("check", ".", "--select=conditional", cwd=project).status == 1


def test_the_baseline_hides_nothing_new(cli, project):
    path = project / "kernels.mlir"
    load = '    affine.load %A[%i] : memref<4xf32> loc("kernel.c":12:3)\n'
    path.write_text("\n\n" + path.read_text().replace(load, load * 2, 1).replace("%A[%i + 3]", "%A[%i + 2]"))
    result = cli("check", ".", "--format=json", cwd=project)
    assert findings(result) == {("kernels.mlir", "out-of-bounds"): 1, ("kernels.mlir", "conditional"): 1}


@pytest.mark.parametrize("page", sorted((RELEASE / "manual").glob("*.md")), ids=lambda page: page.name)
def test_the_examples_of_its_manual(page, cli, monkeypatch):
    monkeypatch.chdir(RELEASE)
    monkeypatch.setenv("MPLBACKEND", "agg")
    run_examples(page, cli, RELEASE)


def test_a_baseline_hides_conditions_that_have_since_gained_clauses(cli, tmp_path):
    """One was lost to a later assertion, and the others belong to ops that it has as `unknown`."""
    folder = shutil.copytree(RELEASE / "conditions", tmp_path / "conditions")
    arguments = "check", "kernels.py", "--format=json"
    assert findings(cli(*arguments, cwd=folder)) == {("kernels.py", "conditional"): 4}
    assert findings(cli(*arguments, "--baseline=baseline.json", cwd=folder)) == {}
    path = folder / "kernels.py"
    path.write_text(path.read_text().replace("out[y * w + x]", "out[y * w + x + 1]"))
    assert findings(cli(*arguments, "--baseline=baseline.json", cwd=folder)) == {
        ("kernels.py", "conditional"): 2
    }


def test_a_baseline_hides_conditions_to_which_linalg_and_tensors_add(cli, tmp_path):
    folder = shutil.copytree(RELEASE / "linalg", tmp_path / "linalg")
    path = folder / "kernels.mlir"
    text = path.read_text()

    def found(edited):
        path.write_text(edited)
        result = cli("check", "kernels.mlir", "--format=json", "--baseline=baseline.json", cwd=folder)
        return findings(result)["kernels.mlir", "conditional"]

    assert found(text) == 0
    assert found(text.replace("%A[%i]", "%A[%i floordiv 2]")) == 2
    path.write_text(text)
    cli("check", "kernels.mlir", "--write-baseline=baseline.json", cwd=folder)
    assert found(text) == 0
    assert found(text.replace("linalg.copy", "// linalg.copy")) == 2
