"""The pytest helper and the pre-commit hook."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml
from support import ROOT, overflow

from polyregion.affine import kernel, parse
from polyregion.analysis import assert_in_bounds


@kernel
def shifted(a):
    for i in range(len(a)):
        a[i] = a[i + 1]


def test_assert_in_bounds():
    assert_in_bounds(overflow(limit=4))
    assert_in_bounds(parse(overflow(limit="%n"))["f"], assume="%n <= 4")
    assert_in_bounds(ROOT / "examples/blur.mlir", allow_conditional=True)
    for target, message in (
        (overflow(), "first at %i = 4"),
        (ROOT / "examples/blur.mlir", "only if"),
        (shifted, "load of a is out of bounds"),
        (overflow().replace("[%i]", "[%i * symbol(%n)]"), "only if %n == 0"),
        (parse(""), "no function"),
    ):
        with pytest.raises(AssertionError, match=message):
            assert_in_bounds(target)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_the_hook_installs_from_a_repository_and_stops_a_commit(tmp_path):
    """pre-commit clones a copy of this project and installs it, dependencies and all."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    environment["PRE_COMMIT_HOME"] = str(tmp_path / "cache")

    def run(folder, *command):
        return subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )

    def commit(folder):
        identity = (
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        )
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Start"]):
            assert run(folder, "git", *command).returncode == 0
        return run(folder, "git", "rev-parse", "HEAD").stdout.strip()

    hook, project = tmp_path / "hook", tmp_path / "project"
    for name in ("affine", "analysis"):
        shutil.copytree(ROOT / name, hook / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, hook)
    project.mkdir()
    config = f"repos:\n- repo: {hook}\n  rev: '{commit(hook)}'\n  hooks:\n  - id: polyregion\n"
    (project / ".pre-commit-config.yaml").write_text(config)
    (project / "plain.py").write_text("print('no kernel here')\n")
    (project / "-a.mlir").write_text(overflow())
    commit(project)
    failed = run(project, sys.executable, "-m", "pre_commit", "run", "--all-files")
    assert failed.returncode == 1 and "-a.mlir:3:5: error" in failed.stdout, failed.stdout
    (project / "-a.mlir").write_text(overflow(limit=4))
    assert run(project, sys.executable, "-m", "pre_commit", "run", "--all-files").returncode == 0


def test_the_workflow_may_upload_and_its_commands_run(cli, tmp_path):
    workflow = yaml.safe_load((ROOT / "examples/workflow.yml").read_text())
    assert workflow["permissions"] == {"actions": "read", "contents": "read", "security-events": "write"}
    steps = workflow["jobs"]["check"]["steps"]
    assert "github/codeql-action/upload-sarif@v4" in [step.get("uses") for step in steps]
    (tmp_path / "a.mlir").write_text(overflow())
    commands = [step["run"] for step in steps if step.get("run", "").startswith("polyregion")]
    assert {cli(*command.partition(">")[0].split()[1:]).status for command in commands} == {1}
