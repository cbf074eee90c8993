"""Mutations of the tests' own inputs must give an answer or a clear error. POLYREGION_EFFORT runs more."""

import faulthandler
import random
import re

import pytest
from support import CASES, ROOT, seeds

from polyregion.affine.reading import Reading, read
from polyregion.affine.text.source import Source

SAMPLES = sorted(
    [*CASES.glob("*.*"), *(ROOT / "tests/inputs").glob("*.mlir"), *(ROOT / "examples").rglob("*.mlir")]
)
TOKEN = re.compile(r"[%#^@!]?[\w.]+|\s+|.")
ODD = [
    "0",
    "-1",
    "?",
    "9223372036854775807",
    "1" + "0" * 40,
    '"',
    "{",
    "}",
    "\n// -----\n",
    "%",
    "\0",
    "é",
    "*",
]
ODD += [
    "\n// polyregion: assume ",
    "i1",
    "f32",
    "index",
    "memref<*xf32>",
    "memref<f32>",
    "vector<f32>",
    "floordiv",
]


def mutated(rng, text):
    tokens = TOKEN.findall(text)
    for _ in range(rng.choice((1, 1, 2, 4))):
        at, choice = rng.choice([k for k, token in enumerate(tokens) if token.strip()]), rng.random()
        if choice < 0.55:
            # A token of the same kind most often gives a file that still parses.
            kind = tokens[at][0].isdigit(), tokens[at][0] == "%", "." in tokens[at]
            tokens[at] = rng.choice(
                [t for t in tokens if t.strip() and (t[0].isdigit(), t[0] == "%", "." in t) == kind]
            )
        elif choice < 0.7:
            tokens[at] = rng.choice(ODD)
        elif choice < 0.8:
            del tokens[at : at + rng.randint(1, 4)]
        else:
            lines = "".join(tokens).splitlines(keepends=True)
            line = lines.pop(rng.randrange(len(lines)))
            for _ in range(rng.randint(len(lines) == 0, 2)):
                lines.insert(rng.randint(0, len(lines)), line)
            tokens = TOKEN.findall("".join(lines))
    return "".join(tokens)


@pytest.fixture
def watchdog():
    """A hang ends the test run with a stack trace, instead of never ending it."""
    faulthandler.dump_traceback_later(600, exit=True, file=2)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.mark.parametrize("seed", seeds(12))
def test_no_mutation_crashes(cli, tmp_path, watchdog, seed):
    rng, statuses = random.Random(seed), set()
    for round in range(20):
        sample = rng.choice(SAMPLES + [path for path in SAMPLES if path.parent.name == "inputs"] * 8)
        path = tmp_path / f"input{sample.suffix}"
        text = mutated(rng, sample.read_text())
        # Most mutations do not parse, so to reach the analyses three in four are drawn until one does.
        while round % 4 and read(Source(text, path.name), Reading()).errors:
            text = mutated(rng, sample.read_text())
        path.write_text(text)
        for command in (
            ["check", "-v"],
            ["deps", "--value-based"],
            ["regions", "--in-allocation", "--depth", 1],
        ):
            result = cli(*command, path)
            problems = re.findall(r".*(?:internal error|polyregion: error).*", result.out + result.err)
            assert not problems, f"{command}: {problems}\n{text}"
            statuses.add(result.status)
    assert 0 in statuses
