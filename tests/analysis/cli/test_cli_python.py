"""Python files through the command line."""

import json
from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_a_precondition_is_in_pythons_words(cli):
    done = cli("check", EXAMPLES / "smooth.py")
    assert done.status == 0
    assert "smooth stays in bounds only if len(" in done.out
    assert "dim(" not in done.out


def test_the_bugs_of_the_stencil(cli):
    done = cli("check", EXAMPLES / "bugs" / "stencil.py", "--format", "json")
    (file,) = json.loads(done.out)["files"]
    assert done.status == 1
    assert [finding["rule"] for finding in file["findings"]] == ["wraps-around", "out-of-bounds", "race"]


def test_a_syntax_error_has_its_position(cli, tmp_path):
    (tmp_path / "broken.py").write_text("import numpy\nx = (1,\n")
    done = cli("check", "broken.py")
    assert done.status == 2
    assert "broken.py:2:5: error: '(' was never closed" in done.out + done.err


def test_every_function_on_request_and_a_suppression(cli, tmp_path):
    lines = ["def f(a):", "    a[len(a)] = 0  # polyregion: ignore[out-of-bounds]", "    a[len(a) + 1] = 0"]
    (tmp_path / "plain.py").write_text("\n".join(lines))
    assert "plain.py:3" not in cli("check", "plain.py").out
    done = cli("check", "plain.py", "--all-functions")
    assert ("plain.py:2" in done.out, "plain.py:3:5" in done.out, done.status) == (False, True, 1)


def test_a_subscript_that_is_never_negative_is_not_offered_the_negative_ones(cli, tmp_path):
    def report(subscript):
        loop = f"for i in range(-6, 6):\n        np.zeros(4)[{subscript}] = 1"
        (tmp_path / "k.py").write_text(f"@njit\ndef f():\n    {loop}\n")
        return cli("check", "k.py").out

    assert "; 0..3 is valid" in report("np.uint8(i)")
    assert "; -4..3 is valid" in report("i")


def test_ops_go_by_the_words_of_the_source(cli, tmp_path):
    body = "for i in prange(8):\n        shuffle(a)\n        a[K] = a[0]"
    (tmp_path / "k.py").write_text(f"from far import K\n@njit(parallel=True)\ndef f(a):\n    {body}\n")
    report = cli("check", "--verbose", "k.py").out
    assert "the call `shuffle(a)` takes an array" in report and "python." not in report
