"""Files with parts and comments, split over processes, give what they give when read whole."""

import random

import pytest
from support import overflow, seeds

from polyregion.affine.text.source import Source
from polyregion.analysis.cli import scanning, shards

ASSUME, IGNORE = "polyregion: assume {}n <= 4", "polyregion: ignore"
TOP = "%top{k} = memref.alloc() : memref<f32>\nmy.fill %top{k} : memref<f32>{comment}\n"
CALLER = "func.func @c{k}(%A: memref<4xf32>) {{\n  %n = arith.constant {n} : index\n  call @f{k}(%A, %n) : (memref<4xf32>, index) -> ()\n  return\n}}\n"


def commented(rng, text, mark, sigil):
    """With comments above it, at the ends of its lines and between them."""
    words = [
        ASSUME.format(sigil),
        IGNORE,
        f"{IGNORE}[conditional]",
        f"{IGNORE}[unchecked]",
        "polyregion: what",
    ]
    lines = text.splitlines()
    for _ in range(rng.randrange(3)):
        k = rng.randrange(len(lines) - 1)
        indent = lines[k][: len(lines[k]) - len(lines[k].lstrip())]
        comment = f"{mark} {rng.choice(words)}"
        lines[k] = rng.choice([f"{lines[k]}  {comment}", f"{indent}{comment}\n{lines[k]}"])
    return "\n".join(lines) + "\n"


def mlir(rng):
    pieces = []
    for _ in range(8):
        for k in range(rng.randrange(1, 4)):
            if rng.random() < 0.2:
                pieces.append(f"// {ASSUME.format('%')}\n#map{k} = affine_map<(d0) -> (d0)>\n")
            function = overflow(f"f{k}", rng.choice(["%n", "%n", 5]))
            pieces.append(commented(rng, function, "//", "%").replace("func @", "func private @"))
            if rng.random() < 0.3:
                pieces.append(CALLER.format(k=k, n=rng.choice([4, 5])))
            if rng.random() < 0.3:
                pieces.append(TOP.format(k=k, comment=rng.choice(["", f" // {IGNORE}[unchecked]"])))
        pieces.append("\n// -----\n// CHECK-LABEL: func.func @f0(%A: memref<4xf32>) {\n")
    return "".join(pieces)


def python(rng):
    pieces = ["from numba import njit\n"]
    for k in range(12):
        last = rng.choice(["return 0", f"return f{max(k - 1, 0)}(a, n)", "return unseen(a)"])
        body = f"def f{k}(a, n):\n    for i in range(n):\n        a[i] = 0\n    {last}\n"
        pieces.append(commented(rng, rng.choice(["@njit\n", "@njit\n", ""]) + body, "#", ""))
    return "\n".join(pieces)


@pytest.fixture
def shared(monkeypatch):
    """For each file, whether its report came from shards."""
    found, merge = [], scanning._Plan.merge

    def watched(plan, results):
        found.append(len(results) > 1 and all(results))
        return merge(plan, results)

    monkeypatch.setattr(shards, "MIN_BYTES", 100)
    monkeypatch.setattr(scanning._Plan, "merge", watched)
    return found


@pytest.mark.parametrize(("name", "make"), [("a.mlir", mlir), ("a.py", python)])
@pytest.mark.parametrize("seed", seeds(2))
def test_the_output_does_not_depend_on_the_processes(cli, tmp_path, shared, name, make, seed):
    (tmp_path / name).write_text(make(random.Random(seed)))
    for flags in (["--format", "json"], ["-v"]):
        whole = cli("check", name, *flags, "--jobs", 1)
        assert vars(cli("check", name, *flags, "--jobs", 3)) == vars(whole)
        assert whole.status != 2 and shared[-1]


def test_a_call_in_another_shard_clears_a_suspect_kernel(cli, tmp_path, shared):
    callee = "@njit\ndef f(n):\n    b = np.zeros(4)\n    for i in range(n):\n        b[i] = 0\n"
    (tmp_path / "a.py").write_text(
        f"import numpy as np\nfrom numba import njit\n{callee}@njit\ndef g():\n    f(4)\n"
    )
    assert vars(cli("check", "a.py", "--jobs", 2)) == vars(cli("check", "a.py", "--jobs", 1))


def test_parts_with_the_same_names_are_spread(shared):
    text = "// -----\n".join([overflow()] * 6)
    assert [len(shard.own) for shard in shards.split(Source(text), 3)] == [2, 2, 2]


@pytest.mark.parametrize(
    "text",
    [
        overflow("a")
        + overflow("b", comment=f"// {IGNORE}[race]")
        + "// polyregion: assume %z > 0\n"
        + overflow("c"),
        CALLER.format(k=0, n=4)
        + overflow("f0", "%n").replace("func @f0(", "func private @f0(\n")
        + overflow("b")
        + CALLER.format(k=0, n=5).replace("@c0", "@d"),
    ],
    ids=["a bad assumption", "a callee that is laid out otherwise"],
)
def test_what_shards_cannot_share_is_read_whole(cli, tmp_path, shared, text):
    (tmp_path / "a.mlir").write_text(text)
    assert vars(cli("check", "a.mlir", "-v", "--jobs", 3)) == vars(cli("check", "a.mlir", "-v", "--jobs", 1))


@pytest.mark.parametrize(
    "other",
    [
        "def plain(a, n):\n    {}\n    return 1\n",
        "def plain(a, n):\n    return 1\n    {}\n",
        "{}\n@cache(\n    size=1,\n)\ndef plain(a, n):\n    return 1\n",
    ],
)
def test_a_kernel_does_not_take_the_assumption_of_a_plain_function(cli, tmp_path, other):
    comment = "# polyregion: assume n <= len(a)"
    kernel = "@njit\ndef f(a, n):\n    for i in range(n):\n        a[i] = 0\n"
    (tmp_path / "a.py").write_text(f"from numba import njit\n{other.format(comment)}{kernel}")
    assert "1 conditional" in cli("check", "a.py").out
    (tmp_path / "a.py").write_text(f"from numba import njit\n{other.format('')}{comment}\n{kernel}")
    assert "1 safe" in cli("check", "a.py").out


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_baseline_tells_namesakes_apart(cli, tmp_path, shared, jobs):
    def own_buffer(size):
        allocated = f"{{\n  %A = memref.alloc() : memref<{size}xf32>\n"
        text = overflow(limit="%n").replace("%A: memref<4xf32>, ", "").replace("<4x", f"<{size}x")
        return text.replace("{\n", allocated, 1)

    (tmp_path / "a.mlir").write_text(own_buffer(4))
    cli("check", "a.mlir", "--select", "conditional", "--write-baseline", "known.json")
    (tmp_path / "a.mlir").write_text(f"{own_buffer(4)}// -----\n{own_buffer(5)}")
    out = cli("check", "a.mlir", "--baseline", "known.json", "--jobs", jobs).out
    assert (out.count("[suspect]"), out.count("[conditional]"), "shape [5]" in out) == (1, 1, True)
