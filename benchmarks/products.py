"""Times each obligation of a file with products of variables beside z3: `python benchmarks/products.py`.

Both start from the function's model. polyregion gives a verdict, and z3 says whether some execution fails.
"""

from __future__ import annotations

import sys
import time
from pathlib import Path
from statistics import median

from polyregion.affine import Function, parse_file
from polyregion.analysis import check_bounds
from polyregion.analysis.bounds.obligations import obligations
from polyregion.analysis.bounds.parameter_space import ParameterSpace
from polyregion.analysis.bounds.questions import Question
from polyregion.analysis.bounds.solver import BoundsSolver
from polyregion.analysis.model import model_of
from polyregion.analysis.presburger.conditions import TRUE

TESTS = Path(__file__).parent.parent / "tests"
FILES = [TESTS / "cases/nonlinear" / name for name in ("products-and-quotients.py", "kernels.py")]
RUNS = 3


def seconds(function: Function) -> list[tuple[float, float, bool, bool]]:
    """For each op that needs a solver: our time and z3's, and whether each of the two decides it."""
    import smt

    model, rows = model_of(function), []
    for op in model.checked:
        needed = obligations(model, op)
        fails = Question(ParameterSpace(model), op, needed, TRUE, ()).fails
        start = time.process_time()
        verdict = BoundsSolver(model).outcome(op, needed).verdict
        middle = time.process_time()
        answer = smt.satisfiable(model.converter, fails.conditions)
        rows.append((middle - start, time.process_time() - middle, verdict != "unknown", answer is not None))
    return rows


def main() -> None:
    sys.path.append(str(TESTS))
    check_bounds(parse_file(FILES[0]).functions[0])
    print("| File | Obligations | Decided | By z3 | Median | z3's | Ratio |\n|---|---|---|---|---|---|---|")
    for path in FILES:
        # Each run reads the file anew, so that nothing is cached.
        runs = [[row for function in parse_file(path) for row in seconds(function)] for _ in range(RUNS)]
        ours, theirs = (
            median(median(row[k] for row in rows) for rows in zip(*runs, strict=True)) for k in (0, 1)
        )
        decided = [sum(row[k] for row in runs[0]) for k in (2, 3)]
        times = f"{ours * 1e3:.1f} ms | {theirs * 1e3:.1f} ms | {ours / theirs:.2f}"
        print(f"| {path.name} | {len(runs[0])} | {decided[0]} | {decided[1]} | {times} |")


if __name__ == "__main__":
    main()
