"""The model-labelled cases in the folders of `cases/`, whose comments give the right answers.

`expect:` is the worst verdict on its line, and `loop:` the kind of the loop there. `finding: RULE` asks for
that finding on its line, and `finding: none` for none of `ALARMS`. `a|b` allows either.
"""

import json
import re

import pytest
from support import CASES

from polyregion.affine import parse_file, with_recovered_loops
from polyregion.analysis import check_bounds, loop_kind
from polyregion.analysis.cli.main import main

WORST_LAST = ["safe", "unknown", "conditional", "out-of-bounds"]
ALARMS = {"race", "wraps-around", "suspect", "possible-overflow", "divergent-barrier"}
FILES = sorted(path for path in CASES.glob("*/**/*") if path.suffix in (".mlir", ".py", ".ipynb"))


def marks(module, word):
    """The allowed answers, by place."""
    source = module.source
    return {
        place(source.location(found.start())): found[1].split("|")
        for found in re.finditer(rf"\b{word}: ([\w|-]+)", source.text)
    }


def place(location):
    return location.path, location.line


def assert_holds(allowed, found):
    assert {key: found.get(key) for key, answers in allowed.items() if found.get(key) not in answers} == {}


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(CASES)))
def test_marks(path, capsys):
    module = parse_file(path)
    checks = sorted(check_bounds(module), key=lambda check: WORST_LAST.index(check.verdict))
    assert_holds(marks(module, "expect"), {place(check.location): check.verdict for check in checks})

    wanted = marks(module, "loop")
    loops = [
        loop
        for function in module
        for loop in with_recovered_loops(function).loops
        if place(loop.location) in wanted
    ]
    assert_holds(wanted, {place(loop.location): loop_kind(loop).kind for loop in loops})

    assert main(["check", "--format", "json", str(path)]) in (0, 1)
    findings = [found for file in json.loads(capsys.readouterr().out)["files"] for found in file["findings"]]
    for (_, line), allowed in marks(module, "finding").items():
        rules = {found["rule"] for found in findings if found["line"] == line}
        assert rules & set(allowed) or ("none" in allowed and not rules & ALARMS), (line, rules)
