"""Loop kinds and races in Python kernels. The marks are model-labelled."""

import re
from pathlib import Path

from polyregion.affine.python import parse_python
from polyregion.analysis import loop_kind
from polyregion.analysis.dependences.races import find_races

TEXT = (Path(__file__).parent / "kernels" / "dependences.txt").read_text()
LINES = dict(enumerate(TEXT.split("\n"), 1))


def test_loop_kinds():
    wanted = {line: mark[1] for line, text in LINES.items() if (mark := re.search(r"# loop: (\w+)", text))}
    loops = {loop.location.line: loop for function in parse_python(TEXT) for loop in function.loops}
    assert {line: str(loop_kind(loops[line])).partition(":")[0] for line in wanted} == wanted


def test_races_leave_out_the_reductions_of_numba():
    races = [race for function in parse_python(TEXT) for race in find_races(function)]
    assert all(race.collision.conflict.exact for race in races)
    assert {race.write.location.line for race in races} == {n for n in LINES if LINES[n].endswith("# race")}
