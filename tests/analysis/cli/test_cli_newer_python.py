"""Files with syntax that the running Python does not have."""

import json
import sys

import pytest

KERNEL = "from numba import njit\n@njit\ndef f(a):\n    a[len(a)] = 0\n"
NEWER = [
    ("type Pair = tuple[int, int]\n", 12),
    ("type Pair[T] = tuple[T, T]\n", 12),
    ("def first[T: (int, 'é]')](x: list[T]) -> T:\n    return x[0]\n", 12),
    ("class Box[\n    T,  # ]\n    *Ts,\n](dict):\n    def get[U](self): ...\n", 12),
    ('print("a" f"{d["k"]:>{w}} {{" f\'{"\\n".join(x)}\')\n', 12),
    ('s = f"{x +  # why\n    1}"\n', 12),
    ("class Box[T = int]: ...\n", 13),
    ('s = t"{x!r}"\n', 14),
    ("try:\n    pass\nexcept KeyError, os.error:\n    pass\n", 14),
    ("lazy import json\nlazy from os import path\n", 15),
]
OLDER = """s = f"{x:#x} {d['#']} {y:'>8} \\N{EM DASH}" 'def g[T]()'  # type X = 1\nt = s if type else[0]\n"""


@pytest.mark.parametrize(("text", "minor"), NEWER)
def test_newer_syntax_is_an_error_only_beside_a_kernel(cli, tmp_path, text, minor):
    if sys.version_info >= (3, minor):
        pytest.skip("this Python has that syntax")
    (tmp_path / "plain.py").write_text(OLDER + text)
    (tmp_path / "a.ipynb").write_text(
        json.dumps({"cells": [{"cell_type": "code", "source": f"!ls\n{text}"}]})
    )
    assert cli("check", "plain.py", "a.ipynb").status == 0
    (tmp_path / "a.py").write_text(OLDER + text + KERNEL)
    result = cli("check", "a.py")
    assert result.status == 2 and f"run polyregion under 3.{minor} or later" in result.out
    assert f"a.py:{(OLDER + text + KERNEL).count(chr(10))}:5: error: store" in result.out


@pytest.mark.parametrize("broken", ["x = = 1\n", 's = f"{}"\n', "def g[T(): pass\n"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_real_mistake_beside_it_is_still_an_error(cli, tmp_path, broken, order):
    (tmp_path / "a.py").write_text("".join(["type Pair = int\n", broken][::order]))
    assert cli("check", "a.py").status == 2


def test_a_decorator_is_followed_through_such_a_file(cli, tmp_path):
    (tmp_path / "tools.py").write_text("import numba\ntype Pair = int\nfast = numba.njit(nogil=True)\n")
    (tmp_path / "a.py").write_text("from tools import fast\n@fast\ndef f(a):\n    a[len(a)] = 0\n")
    assert cli("check", ".").status == 1
