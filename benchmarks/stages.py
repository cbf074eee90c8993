"""How many stages of mlir-opt-22's pipelines are judged rightly: `python benchmarks/stages.py [--more]`.

A right stage is clean if it passes `check --strict --fail-on warning`. A faulty one is caught if it gets an
error or a warning about its bounds or a race. With `--more`, other programs go down other routes too.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pipelines import MORE_PROGRAMS, MORE_ROUTES, PROGRAMS, ROUTES, Program, Routes, stages

from polyregion.analysis.cli.main import main as polyregion

GOAL = 0.95
CATCHING_RULES = ("out-of-bounds", "conditional", "suspect", "race")


class Stage(NamedTuple):
    name: str
    is_faulty: bool
    is_clean: bool
    severities: set[str]

    @property
    def is_judged_rightly(self) -> bool:
        return bool(self.severities & {"error", "warning"}) if self.is_faulty else self.is_clean


def judge(path: Path, is_faulty: bool) -> Stage:
    """SARIF has only the findings. JSON also words the condition of every check, which takes far longer."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = polyregion(["check", "--strict", "--fail-on", "warning", "--format", "sarif", str(path)])
    (run,) = json.loads(output.getvalue())["runs"]
    severities = {found["level"] for found in run["results"] if found["ruleId"] in CATCHING_RULES}
    return Stage(path.stem, is_faulty, status == 0, severities)


def judge_all(programs: Mapping[str, Program], routes: Routes, folder: Path) -> Iterator[Stage]:
    for name, program in programs.items():
        for is_faulty in (False, True):
            for stage, text in stages(program, is_faulty, routes):
                path = folder / f"{name}-{stage}{'-faulty' if is_faulty else ''}.mlir"
                path.write_text(text)
                yield judge(path, is_faulty)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--more", action="store_true", help="use the other programs and routes too")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="write the stages to this folder")
    arguments = parser.parse_args()
    programs, routes = (
        (PROGRAMS | MORE_PROGRAMS, ROUTES | MORE_ROUTES) if arguments.more else (PROGRAMS, ROUTES)
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        judged = []
        for stage in judge_all(programs, routes, folder):
            judged.append(stage)
            if not stage.is_judged_rightly:
                print(f"{'missed' if stage.is_faulty else 'not clean'}: {stage.name}", flush=True)

    right = [stage for stage in judged if not stage.is_faulty]
    faulty = [stage for stage in judged if stage.is_faulty]
    clean, caught = (sum(stage.is_judged_rightly for stage in group) for group in (right, faulty))
    false_errors, true_errors = (sum("error" in s.severities for s in group) for group in (right, faulty))
    print(f"right stages: {clean} of {len(right)} are clean, and {false_errors} get an error")
    print(f"faulty stages: {caught} of {len(faulty)} are caught, {true_errors} of them with an error")
    meets_goal = clean >= GOAL * len(right) and caught >= GOAL * len(faulty) and not false_errors
    return 0 if meets_goal else 1


if __name__ == "__main__":
    raise SystemExit(main())
