"""`polyregion run`: what goes to which stream, and the exit status."""

import argparse
import io
import subprocess
import sys
from types import SimpleNamespace

import pytest
from runtime_support import program

from polyregion.analysis.cli.commands import run

OVERFLOW = """%m = memref.alloc() : memref<2xindex>
affine.for %i = 0 to 4 {
  affine.store %i, %m[%i] : memref<2xindex>
  vector.print %i : index
}"""


@pytest.fixture
def command(capsys, monkeypatch):
    def call(text, *flags):
        parser = argparse.ArgumentParser()
        run.add_arguments(parser)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        status = run.execute(parser.parse_args(["-", *flags]))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call


def test_output_and_results_are_printed(command):
    done = command(
        program("vector.print %c3 : index\nreturn %c4 : index", results="index"), "--entry", "@main"
    )
    assert (done.status, done.out, done.err) == (0, "3\n4\n", "")


def test_fault_stops_with_status_1(command):
    done = command(program(OVERFLOW), "--trace")
    assert (done.status, done.out) == (1, "0\n1\n")
    lines = done.err.splitlines()
    assert lines[1:3] == ["<stdin>:4:3: write %m[1] at %i = 1", "<stdin>:4:3: write %m[2] at %i = 2 (fault)"]
    assert lines[3].startswith("<stdin>:4:3: error: store to %m is out of bounds")
    assert lines[-1] == "  at %i = 2: index [2], shape [2]"


def test_keep_going_reports_each_op_once(command):
    done = command(program(OVERFLOW), "--keep-going")
    assert (done.status, done.out, done.err.count("error:")) == (1, "0\n1\n2\n3\n", 1)


def test_replay_shows_the_parameters(command):
    done = command(
        program("affine.load %m[%n] : memref<?xf32>", "%m: memref<?xf32>, %n: index"), "--replay", "2"
    )
    assert done.status == 1
    assert done.err.splitlines()[-2:] == ["  index [0], shape [0]", "  with dim(%m, 0) = 0, %n = 0"]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (program("my.op"), [], "cannot run my.op"),
        (
            program("affine.for %i = 0 to 9999 {}"),
            ["--max-steps", "1,000"],
            "raise the limit with --max-steps",
        ),
        (program("%m = memref.alloc() : memref<1025xi8>"), ["--max-bytes", "1k"], "limit of 1,024 bytes"),
        (program(""), ["--entry", "other"], "no function @other to run; choose with --entry among @main"),
        (program("", "%n: index"), [], "@main takes arguments"),
        (program("") + "// -----\n" + program(""), [], "several functions are named @main"),
        (program("affine.load %m[] : memref<f32>", "%m: memref<f32>"), ["--replay", "2"], "line 2 is safe"),
        (program(""), ["--replay", "7"], "line 7 has no check"),
    ],
)
def test_what_cannot_be_run_has_status_2(command, text, flags, message):
    done = command(text, *flags)
    assert done.status == 2 and message in done.err


def test_numpy_stays_out_of_start_up():
    code = "import sys, polyregion.analysis.cli.commands.run; print('numpy' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "False\n"
    )
