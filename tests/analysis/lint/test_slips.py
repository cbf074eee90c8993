"""Each kernel is quiet as it is meant, and raises an alarm with one slip. NumPy confirms both."""

import inspect
import json
import re
from textwrap import dedent

import numpy as np
import pytest

from polyregion.affine import parse_python
from polyregion.affine.tree import parameters
from polyregion.analysis import check_bounds

HEADER = "import numpy as np\nfrom numba import njit\n@njit\n"


def ones(*shape):
    return np.ones(shape, int)


#: The kernel with `{right|wrong}`, arguments that suit it, the rule, and words of the message.
KERNELS = {
    "next element under a tally": (
        """
        def f(x, out):
            count = 0
            for i in range(len(x)):
                if x[i] > 0:
                    count += 1
                if count > 2:
                    out[i] = count
                else:
                    out[{i|i + 1}] = 0
        """,
        [ones(2), ones(2)],
        "possible-overflow",
        "`i + 1` reaches len(x), and nothing else shows that out is longer",
    ),
    "next row beside a loaded column": (
        """
        def f(table, columns, n):
            for row in range(n):
                table[{row|row + 1}, columns[row]] = 1
        """,
        [ones(3, 2), ones(3), 3],
        "possible-overflow",
        "`row + 1` reaches n",
    ),
    "neighbours that never meet": (
        """
        def f(x, y):
            both = either = 0
            for i in range(len(x)):
                both += x[i] & y[i]
                either += x[i] | y[{i|i + 1}]
            return both, either
        """,
        [ones(3), ones(3)],
        "suspect",
        "nothing else shows that y is longer",
    ),
    "segment with its end": (
        """
        def f(offsets, values, row):
            total = 0
            for k in range(offsets[row], offsets[row + 1]{| + 1}):
                total += values[k]
            return total
        """,
        [np.array([0, 2, 3]), ones(3), 1],
        "possible-overflow",
        "`k` reaches offsets[row + 1]",
    ),
    "one of two loops runs once more": (
        """
        def f(x, n):
            total = 0
            for i in range(n):
                total += x[i]
            for i in range(n{| + 1}):
                x[i] -= total
        """,
        [ones(3), 3],
        "suspect",
        "`i` reaches n",
    ),
    "default buffer one short": (
        """
        def f(x, flags):
            out = x
            if flags.any():
                out = np.zeros(len(flags){| - 1})
            for i in range(len(flags)):
                out[i] = 1
        """,
        [ones(3), ones(3)],
        "possible-overflow",
        "can be out of bounds",
    ),
    "one of two buffers one short": (
        """
        def f(places, n):
            sums = np.zeros(n)
            counts = np.zeros(n{| - 1})
            for k in range(len(places)):
                place = places[k]
                sums[place] += k
                counts[place] += 1
        """,
        [np.arange(3), 3],
        "possible-overflow",
        "sums has the same subscripts as counts throughout",
    ),
    "rows by the number of columns": (
        """
        def f(a, column):
            for t in range(a.shape[{0|1}]):
                if a[t, column] > 1:
                    return t
            return -1
        """,
        [ones(2, 3), 0],
        "possible-overflow",
        "`t` runs up to a.shape[1], which is the size of dimension 1 of a",
    ),
    "pairs by columns": (
        """
        def f(x):
            pairs = np.zeros((len(x), 2))
            total = 0
            for i in range(len(x)):
                if np.sum(x) > i:
                    total += pairs[{i, 0|0, i}]
            return total
        """,
        [ones(3)],
        "possible-overflow",
        "can be out of bounds in dimension 1",
    ),
    "one of three under a test": (
        """
        def f(image, x, y, value):
            if image[y, x] < 5:
                if image[{y, x|x, y}] < value:
                    image[y, x] = value
        """,
        [ones(2, 3), 2, 0, 7],
        "possible-overflow",
        "`x` and `y` seem to be swapped",
    ),
    "loaded row on the second axis": (
        """
        def f(state, order, dim):
            for k in range(len(order)):
                row = order[k]
                for d in range(dim):
                    state[row, d] += 1
                    step = state[{row, d|d, row}]
                    state[row, d] -= step
        """,
        [ones(3, 2), np.arange(3), 2],
        "possible-overflow",
        "`d` and `row` seem to be swapped",
    ),
    "sizes of an own table": (
        """
        def f(n):
            table = np.zeros(({n, 2|2, n}))
            table[1:, 0] = np.ones(n - 1)
        """,
        [4],
        "suspect",
        "agree only while the arrays are tiny",
    ),
}


def versions(name):
    text = dedent(KERNELS[name][0]).lstrip()
    return [re.sub(r"\{(.*?)\|(.*?)\}", rf"\{group}", text) for group in (1, 2)]


def compiled(text):
    names = {"np": np}
    exec(text, names)
    return names["f"]


def alarms(cli, tmp_path, text):
    (tmp_path / "k.py").write_text(HEADER + text)
    [file] = json.loads(cli("check", "k.py", "--format=json").out)["files"]
    return {found["rule"] for found in file["findings"]} - {"conditional", "unknown"}


@pytest.mark.parametrize("name", KERNELS)
def test_only_the_slip_raises_an_alarm(cli, tmp_path, name):
    (right, wrong), (_, arguments, rule, words) = versions(name), KERNELS[name]
    compiled(right)(*(np.copy(each) for each in arguments))
    assert alarms(cli, tmp_path, right) == set()
    with pytest.raises((IndexError, ValueError)):
        compiled(wrong)(*(np.copy(each) for each in arguments))
    assert alarms(cli, tmp_path, wrong) == {rule}
    out = cli("check", "k.py").out
    assert words in out and out.count(f"[{rule}]") == 1


@pytest.mark.parametrize("name", [name for name in KERNELS if KERNELS[name][2] == "possible-overflow"])
def test_some_data_makes_the_witness_happen(name):
    text, rng = versions(name)[1], np.random.default_rng(0)
    function, run = parse_python(HEADER + text)["f"], compiled(text)
    witness = next(
        check.witness for check in check_bounds(function) if check.verdict == "unknown" and check.witness
    )
    given = {key: [] for key in inspect.signature(run).parameters}
    for parameter in parameters(function):
        given[parameter.argument.name].append(witness.parameters[parameter.name])
    errors = set()
    for _ in range(200):
        # An array that the witness has no need of may be empty there.
        arguments = [
            rng.integers(0, 3, np.maximum(numbers, 1)) if np.ndim(example) else (*numbers, 1)[0]
            for numbers, example in zip(given.values(), KERNELS[name][1], strict=True)
        ]
        try:
            run(*arguments)
        except IndexError as error:
            errors.add(str(error))
    pairs = enumerate(zip(witness.index, witness.shape, strict=True))
    assert errors & {f"index {at} is out of bounds for axis {k} with size {size}" for k, (at, size) in pairs}


def test_a_slip_is_found_in_mlir(cli, tmp_path):
    (tmp_path / "k.mlir").write_text(
        """
        func.func @f(%table: memref<?x?xf32>, %columns: memref<?xindex>, %n: index, %v: f32) {
          affine.for %i = 0 to %n {
            %column = affine.load %columns[%i] : memref<?xindex>
            %next = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)
            memref.store %v, %table[%next, %column] : memref<?x?xf32>
          }
          return
        }"""
    )
    assert "`%next` reaches %n" in cli("check", "k.mlir").out
