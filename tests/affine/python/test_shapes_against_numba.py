"""Operations on whole arrays are in bounds exactly where NumPy allows them, and Numba then does the same."""

import itertools

import numpy as np
import pytest
from test_python_against_numba import contains

from polyregion.affine.python import parse_python
from polyregion.affine.runtime import replay
from polyregion.analysis import check_bounds

#: Those for which Numba compares no sizes, and those for which it raises.
SILENT = ["a += b", "a[1:] -= b[::2]", "np.negative(b, a)", "a[b > 0] = 7"]
RAISING = ["a[:-1] = b", "a[0:0] = (a + b)[0:0]"]
#: These are only compared with NumPy.
OF_MATRICES = ["a += b", "a[:, 1:] = b.T", "a[0] *= b[:, 0]", "a * b[0]", "a @ b", "np.vstack((a, b))"]
GUARD, POISON = 8, 10**6


def source(statement, rank):
    array = f"int64[{', '.join(':' * rank)}]"
    return f'import numpy as np\n@njit("void({array}, {array})")\ndef kernel(a, b):\n    {statement}\n'


def defined(text, decorator):
    namespace = {"njit": decorator}
    exec(text, namespace)
    return namespace["kernel"]


def numpy_result(text, *shapes):
    """What `a` holds afterwards, or None if NumPy raises."""
    a, b = (np.arange(1, np.prod(shape) + 1).reshape(shape) for shape in shapes)
    try:
        defined(text, lambda _: lambda function: function)(a, b)
    except (ValueError, IndexError):
        return None
    return a


def is_safe(checks, *shapes):
    sizes = {
        f"{name}_dim{k}": n for name, shape in zip("ab", shapes, strict=True) for k, n in enumerate(shape)
    }
    return all(check.verdict == "safe" or contains(check.safe_when, sizes) for check in checks)


def between_guards(size):
    memory = np.full(size + 2 * GUARD, POISON)
    memory[GUARD:][:size] = np.arange(1, size + 1)
    return memory, memory[GUARD:][:size]


@pytest.mark.parametrize("statement", SILENT + RAISING)
def test_vectors(statement):
    text = source(statement, 1)
    checks = check_bounds(parse_python(text))
    compiled = defined(text, pytest.importorskip("numba").njit)
    overruns = raises = 0
    for sizes in itertools.product(range(1, 6), range(6)):
        shapes = [(size,) for size in sizes]
        (memory, a), (_, b) = map(between_guards, sizes)
        expected = numpy_result(text, *shapes)
        try:
            compiled(a, b)
        except ValueError:
            raises += 1
            assert not is_safe(checks, *shapes), sizes
            continue
        is_overrun = (abs(a) > POISON // 2).any() or (memory == POISON).sum() != 2 * GUARD
        overruns += is_overrun
        if is_safe(checks, *shapes):
            assert not is_overrun and np.array_equal(a, expected), sizes
        else:
            assert expected is None or not len(b), sizes  # NumPy lets an empty mask pass.
    assert (bool(overruns), bool(raises)) == (statement in SILENT, statement in RAISING)


@pytest.mark.parametrize("statement", OF_MATRICES)
def test_matrices(statement):
    text = source(statement, 2)
    checks = check_bounds(parse_python(text))
    for shapes in itertools.product(itertools.product(range(4), repeat=2), repeat=2):
        assert is_safe(checks, *shapes) == (numpy_result(text, *shapes) is not None), shapes


def test_the_sufficient_condition_does_without_stretching():
    function = parse_python(source("a += b", 1))["kernel"]
    [check] = [check for check in check_bounds(function) if check.witness]
    assert "1" not in check.safe_if
    assert all(check.verdict == "safe" for check in check_bounds(function, assume=check.safe_if))


def test_the_witness_replays():
    [check] = [check for check in check_bounds(parse_python(source("a += b", 1))) if check.witness]
    assert "dimension 0 of b" in replay(check).message


@pytest.mark.parametrize("shape", [(3,), (2, 3), (2, 0), (2, 1, 2)])
def test_flat_subscripts_do_not_count_from_the_end(shape):
    text = (
        f'@njit("void(int64[{":, " * (len(shape) - 1)}::1], int64)")\ndef kernel(a, k):\n    a.flat[k] = 0\n'
    )
    *_, store = check_bounds(parse_python(text))
    compiled, size = defined(text, pytest.importorskip("numba").njit), int(np.prod(shape))
    for k in range(-GUARD, size + GUARD):
        memory, a = between_guards(size)
        compiled(a.reshape(shape), k)
        stays_inside = np.count_nonzero(memory == POISON) == 2 * GUARD
        assert eval(store.safe_if, {"a": a.reshape(shape), "k": k}) == stays_inside, k
