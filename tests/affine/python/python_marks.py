"""Compares the verdicts on Python source with its `# expect:` marks."""

import re

from polyregion.affine.python import parse_python
from polyregion.analysis import check_bounds

WORST_LAST = ["none", "safe", "unknown", "conditional", "out-of-bounds"]


def marks(text):
    found = (re.search(r"# expect: ([\w-]+)", line) for line in text.split("\n"))
    return {number: mark[1] for number, mark in enumerate(found, 1) if mark}


def worst_by_line(checks):
    worst = {}
    for check in checks:
        line = check.location.line
        worst[line] = max(worst.get(line, "none"), str(check.verdict), key=WORST_LAST.index)
    return worst


def disagreements(text, all_functions=False):
    """A mark is the worst verdict on its line, or `none` where the line has no access."""
    worst, lines = (
        worst_by_line(check_bounds(parse_python(text, all_functions=all_functions))),
        text.split("\n"),
    )
    assert marks(text)
    return [
        f"{line}: {lines[line - 1].strip()}, but got {worst.get(line, 'none')}"
        for line, mark in marks(text).items()
        if worst.get(line, "none") != mark
    ]
