import contextlib
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

collect_ignore = ["cases"]


@pytest.fixture(scope="session")
def corpus():
    """A folder of public MLIR files, which are not part of this repository."""
    folder = os.environ.get("POLYREGION_CORPUS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("POLYREGION_CORPUS does not name a folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def mlir_opt():
    """Runs the real mlir-opt on text, and returns what it prints."""
    program = shutil.which("mlir-opt-22")
    if program is None:
        pytest.skip("mlir-opt-22 is not installed")

    def run(text, *flags):
        done = subprocess.run([program, *flags], input=text, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{done.stderr}\n{text}"
        return done.stdout

    return run


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process, by default from an empty folder."""
    from polyregion.analysis.cli.main import main

    def run(*arguments, stdin=None, cwd=None):
        data = stdin.encode() if isinstance(stdin, str) else stdin or b""
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        with contextlib.chdir(cwd or tmp_path):
            status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
