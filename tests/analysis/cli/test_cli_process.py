"""The command as a process: workers, terminals, signals and pipes."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest
from kernels import python_network
from support import COMMAND, ROOT, overflow
from workloads import network

from polyregion.affine.text.source import Source
from polyregion.analysis.cli import progress, scanning, shards

CALLER = "func.func @main(%A: memref<4xf32>) {\n  %n = arith.constant 4 : index\n  call @g(%A, %n) : (memref<4xf32>, index) -> ()\n  return\n}\n"
PRIVATE = overflow("g", "%n").replace("func @", "func private @")
LARGE = (
    CALLER
    + network(40)
    + overflow()
    + "%top = memref.alloc() : memref<f32>\naffine.load %top[] : memref<f32>\n"
    + PRIVATE
)


@pytest.mark.parametrize(
    "text",
    [
        LARGE,
        LARGE.replace("\n  }\n  return\n}", "\n}\n  return\n}"),
        LARGE + "func.func @broken() {\n  ]\n}\n",
    ],
    ids=["plain", "misleading layout", "broken"],
)
def test_shards_change_no_output(cli, tmp_path, monkeypatch, text):
    monkeypatch.setattr(shards, "MIN_BYTES", 1000)
    (tmp_path / "a.mlir").write_text(text)
    assert len(shards.split(Source(text), 3)) == 3
    for command in (["check", "--format", "json"], ["check", "-v"], ["regions"]):
        assert vars(cli(*command, "a.mlir", "--jobs", 3)) == vars(cli(*command, "a.mlir", "--jobs", 1))


def test_shards_of_python_change_no_output(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "MIN_BYTES", 1000)
    calls = "@njit\ndef last(a):\n    return a[3]\n@njit\ndef user():\n    return last(np.zeros(2))\n"
    (tmp_path / "a.py").write_text(python_network(5) + calls)
    assert vars(cli("check", "-v", "a.py", "--jobs", 2)) == vars(cli("check", "-v", "a.py", "--jobs", 1))
    assert "call of last is out of bounds" in cli("check", "a.py", "--jobs", 2).out


def test_a_worker_that_dies_fails_its_file_alone(cli, tmp_path, monkeypatch):
    for name in "abcd":
        (tmp_path / f"{name}.mlir").write_text(network(12))
    read = scanning.read

    def fragile(source, all_functions):
        if source.path == "b.mlir":
            os.kill(os.getpid(), signal.SIGKILL)
        return read(source, all_functions)

    monkeypatch.setattr(scanning, "read", fragile)
    monkeypatch.setattr(scanning, "_MIN_PARALLEL_BYTES", 0)
    result = cli("check", ".", "--format", "json", "--jobs", 2)
    outline = [
        (file["path"], len(file["errors"]), len(file["functions"]))
        for file in json.loads(result.out)["files"]
    ]
    assert (result.status, outline) == (
        2,
        [("a.mlir", 0, 12), ("b.mlir", 1, 0), ("c.mlir", 0, 12), ("d.mlir", 0, 12)],
    )


@pytest.mark.parametrize(("variables", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(variables, is_coloured):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    subprocess.run(
        [*COMMAND, "check", ROOT / "examples/bugs/blur.mlir"], stdout=theirs, env=environment, check=False
    )
    shown = os.read(ours, 1 << 16)
    assert b"out of bounds" in shown and (b"\x1b[1;31merror:" in shown) == is_coloured


def test_progress_goes_to_a_terminal_and_is_wiped(cli, monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    assert cli("check", ROOT / "examples").err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    err = cli("check", ROOT / "examples").err
    assert "checking [###" in err and err.endswith(" \r")


def test_ctrl_c_is_quiet(tmp_path):
    os.mkfifo(tmp_path / "slow.mlir")
    process = subprocess.Popen(
        [*COMMAND, "check", tmp_path / "slow.mlir"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open(tmp_path / "slow.mlir", "w"):  # This returns once the command has opened the other end.
        process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, "check", ROOT / "examples"], stdout=writing, stderr=subprocess.PIPE, check=False
    )
    assert (done.stderr, done.returncode) == (b"", 141)


def test_the_lint_imports_nothing_heavy():
    code = (
        "import sys; from polyregion.analysis.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, "check", ROOT / "examples"], capture_output=True, text=True, check=True
    )
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "islpy" in loaded and not loaded & {
        "networkx",
        "numpy",
        "matplotlib",
        "IPython",
        "ipywidgets",
        "numba",
        "charset_normalizer",
        "sympy.tensor.tensor",
    }
