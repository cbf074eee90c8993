"""Each entry of the table of NumPy's functions gives the shape and the values that NumPy does."""

import random
import warnings

import numpy as np
import pytest
from support import seeds

from polyregion.affine.python import parse_python
from polyregion.affine.python.numpy.functions import UNIVERSAL
from polyregion.affine.python.numpy.results import TABLE
from polyregion.analysis import check_bounds

#: The arguments to try for each function. A method takes the first as its receiver.
FORMS = {
    "sum prod mean std var min max amin amax median ptp any all": ["a", "m, None", "m, 0", "t, axis=-2"],
    "nansum nanprod nanmean nanstd nanvar nanmin nanmax nanmedian": ["m, axis=1"],
    "argmin argmax nanargmin nanargmax count_nonzero": ["a", "m", "m, axis=0", "t, -1"],
    "linalg.norm": ["m"],
    "allclose array_equal isclose outer convolve": ["a, b"],
    "cumsum cumprod nancumsum nancumprod": ["m", "m, axis=1"],
    "sort argsort round around nan_to_num sinc angle": ["a", "m"],
    "partition argpartition roll": ["a, 0", "m, -1"],
    "clip": ["a, 0, n", "m, np.ones(m.shape[1]), 2"],
    "interp": ["m, a, a"],
    "percentile quantile nanpercentile nanquantile": ["np.ones(2), 0.5", "np.ones(2), a / 4"],
    "diag diagflat": ["a", "m"],
    "average": ["a", "m, 0", "a, weights=a"],
    "trapezoid": ["a", "m", "a, a"],
    "unwrap isposinf isneginf isreal iscomplex": ["a", "m"],
    "isin union1d setxor1d setdiff1d intersect1d kron": ["a, b", "m, p"],
    "extract": ["m > 0, m"],
    "dstack": ["(a, b)", "(m, m, p)", "(t, t)"],
    "delete": ["a, n", "m, n", "b, a"],
    "insert": ["m, n, 1"],
    "resize": ["a, n", "m, (2, n)"],
    "tri triu_indices tril_indices": ["n", "n, 1", "n, -1", "n, 0, 2"],
    "triu_indices_from tril_indices_from": ["m", "np.eye(n), 1"],
    "vander": ["a", "a, n"],
    "cov corrcoef": ["m", "a, a", "m, m"],
    "linalg.matrix_power": ["np.eye(n), 2"],
    "linalg.lstsq": ["m, a", "m, p"],
    "linalg.slogdet": ["np.eye(n)"],
    "correlate": ["a, b"],
    "bartlett blackman hamming hanning": ["n", "n - 2"],
    "kaiser": ["n, 2.0"],
    "linspace logspace geomspace": ["1, 2", "1, 2, n", "1, 2, num=n"],
    "roots": ["a"],
    "indices": ["(n,)", "m.shape"],
    "diff": ["a", "m", "a, 2"],
    "searchsorted": ["a, n", "a, m, side='right'"],
    "digitize": ["m, np.sort(a)"],
    "nonzero flatnonzero argwhere unique": ["a", "m"],
    "where": ["m > 1", "a > 0, m, 0"],
    "bincount": ["a", "a, minlength=n"],
    "concatenate concat": ["(a, b, a)", "(m, m), axis=-1", "(m, p)"],
    "stack": ["(a, b)", "(m, m, m), axis=1", "(m, m), -1"],
    "hstack vstack column_stack": ["(a, b)", "(m, p)"],
    "append": ["a, n", "m, a", "m, p, axis=1"],
    "repeat tile": ["m, n"],
    "take": ["m, a", "t, a, axis=1"],
    "ediff1d": ["m"],
    "histogram": ["m", "a, n", "a, np.arange(n)"],
    "linalg.det linalg.cond linalg.matrix_rank trace": ["np.eye(n + 1)"],
    "linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh": ["np.eye(n)"],
    "linalg.qr": ["m"],
    "linalg.svd": ["m", "m, full_matrices=False"],
    "triu tril linalg.pinv": ["m"],
    "linalg.inv linalg.cholesky": ["np.eye(n)"],
    "linalg.solve": ["np.eye(len(a)), a", "np.eye(len(m)), m"],
    "random.random random.random_sample random.ranf random.sample random.standard_normal": [
        "",
        "n",
        "m.shape",
    ],
    "random.rand random.randn": ["", "n, 2"],
    "random.exponential random.poisson": ["2", "2, n", "a"],
    "random.normal random.uniform random.gamma random.binomial random.lognormal": [
        "1, 1",
        "1, 1, size=(n, 2)",
    ],
    "random.standard_cauchy random.standard_exponential": ["", "n"],
    "random.chisquare random.pareto random.power random.rayleigh random.standard_gamma": ["2", "2, n"],
    "random.standard_t random.weibull random.zipf": ["2", "2, n"],
    "random.geometric random.logseries": ["0.5", "0.5, n"],
    "random.beta random.f random.gumbel random.laplace random.logistic random.vonmises": ["1, 1, n"],
    "random.negative_binomial random.noncentral_chisquare random.wald": ["1, 1, n"],
    "random.triangular random.hypergeometric": ["1, 2, 3", "1, 2, 3, n"],
    "random.dirichlet": ["a + 1", "a + 1, n", "a + 1, (n, 2)"],
    "random.multinomial": ["n, np.ones(2) / 2", "3, np.ones(2) / 2, n"],
    "random.seed": ["n"],
    "random.randint": ["n", "n, None", "n, None, 2", "-2, n", "1, n, size=m.shape"],
    "random.permutation": ["n", "m"],
    "random.choice": ["n", "n, 2", "a, (2, n)", "np.arange(n)"],
}
OTHERS = [
    *("m @ p", "m @ a", "a @ m", "np.dot(a, b)", "m.dot(p)", "np.add(a, 1, m)", "np.maximum(m, a, out=m)"),
    *("m + a", "t * m", "a[:, None] - b", "m[None, :, None]", "(a > 0).sum()", "(m > 0).sum(axis=1)"),
    *("np.arange(n)", "np.arange(n, -2, -2)", "np.arange(n).copy()", "np.sort(np.arange(1, n))"),
    *(
        "np.flip(m)",
        "np.fliplr(t)",
        "np.flipud(a)",
        "np.real(m)",
        "np.imag(a)",
        "np.arange(0, n, 1, np.int_)",
    ),
    *("np.atleast_1d(a)", "np.atleast_2d(a)", "np.atleast_2d(t)", "np.argwhere(a).flatten()"),
    *("np.expand_dims(m, 1)", "np.expand_dims(a, axis=-1)", "np.swapaxes(t, 0, -1)", "np.moveaxis(t, 0, 2)"),
    *("a[a > 0]", "m[m > 0]", "m[:, b > 0]", "t[m > 0]", "t[0, a > 0]", "np.argsort(a)[a > 0]"),
    *("a[np.argsort(a)]", "m[:, np.arange(n)]", "a[np.argsort(m)]", "t[:, 0, np.arange(n)]"),
]
#: Parts of the calls whose shapes depend on the data.
ON_THE_DATA = ("nonzero(", "argwhere", "unique", "where(m", "bincount", "> 0]", "1d(a, b", "1d(m", "extract")
ON_THE_DATA += ("delete(b", "roots", "lstsq(m, a)[1]", "lstsq(m, p)[1]")
#: Those whose lengths are known only for some arguments.
ON_THE_DATA += (
    "_indices_from(m",
    "_indices(n, 0, 2",
    "triu_indices(n, -1",
    "tril_indices(n, 1",
    "tril_indices_from",
)
RANKS = {"a": 1, "b": 1, "m": 2, "p": 2, "t": 3}
SAMPLES, TRIES = 3, 200


def calls():
    for names, forms in FORMS.items():
        for name in names.split():
            yield from (f"np.{name}({form})" for form in forms)
            if f".{name}" in TABLE:
                receiver, _, rest = forms[-1].partition(", ")
                yield f"{receiver}.{name}({rest})"
    yield from OTHERS


def samples(call, rng):
    """Arguments on which NumPy does not raise, each with the result. Small arrays come first."""
    found = []
    for attempt in range(TRIES):
        sizes = [0, 0, 1] if attempt < 8 and not found else [0, 1, 2, 2, 3]
        given = {"n": rng.choice(sizes)}
        for name, rank in RANKS.items():
            shape = [rng.choice(sizes) for _ in range(rank)]
            given[name] = np.array(rng.choices(range(4), k=int(np.prod(shape))), np.int64).reshape(shape)
        try:
            with warnings.catch_warnings(action="ignore"):
                found.append((given, eval(call, {"np": np, **given})))
        except (ValueError, IndexError, ZeroDivisionError):
            continue
        if len(found) == SAMPLES:
            break
    return found


def reachable(call, given, tests):
    """For each test of the result `r`, whether the checker holds it possible with these sizes."""
    types = ", ".join(f"int64[{', '.join(':' * rank)}]" for rank in RANKS.values())
    used = compile(call, "", "eval").co_names
    facts = ["True", *(f"{name}.shape == {given[name].shape}" for name in RANKS if name in used)]
    lines = [f'@njit("void({types}, int64)")', f"def kernel({', '.join(RANKS)}, n):"]
    lines += [f"    if not ({' and '.join(facts)} and n == {given['n']}): return"]
    lines += [f"    r = {call}", "    never = np.zeros(0)"]
    lines += [f"    if {test}: never[0] = 1" for test in tests]
    checks = check_bounds(parse_python("import numpy as np\nfrom numba import njit\n" + "\n".join(lines)))
    return [check.verdict != "safe" for check in checks if check.memref == "never"]


def assert_agrees(call, given, result):
    is_exact = not any(part in call for part in ON_THE_DATA)
    possible, impossible = [], []
    if np.ndim(result):
        possible.append(f"r.shape == {result.shape}")
        impossible.append(f"r.shape != {result.shape}" if is_exact else f"r.ndim != {result.ndim}")
    if np.size(result) and np.asarray(result).dtype.kind == "i":
        for flat in (np.argmin(result), np.argmax(result)):
            index = [int(k) for k in np.unravel_index(flat, np.shape(result))]
            possible.append(f"r{index or ''} == {np.ravel(result)[flat]}")
    expected = [True] * len(possible) + [False] * len(impossible)
    assert reachable(call, given, possible + impossible) == expected, (call, given, result)


def test_every_entry_is_tried():
    assert {f"numpy.{name}" for names in FORMS for name in names.split()} == {
        name for name in TABLE if not name.startswith(".")
    }
    assert all(f"numpy{name}" in TABLE for name in TABLE if name.startswith("."))


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("call", list(calls()))
def test_shape_and_values(call, seed):
    np.random.seed(seed)
    found = samples(call, random.Random(f"{call} {seed}"))
    assert found
    for given, result in found:
        if isinstance(result, tuple):
            for k, part in enumerate(result):
                assert_agrees(f"{call}[{k}]", given, part)
        else:
            assert_agrees(call, given, result)


def test_universal_functions_take_as_many_inputs_as_in_numpy():
    functions = {name: getattr(np, name) for name in UNIVERSAL if not name.startswith("float")}
    assert {name: function.nin for name, function in functions.items()}.items() <= UNIVERSAL.items()
    assert all(function.nout == 1 and function.signature is None for function in functions.values())
