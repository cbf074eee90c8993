"""Flat subscripts have the last writers of 2-d ones, and race only with arguments that a caller may pass."""

import pytest

from polyregion.affine import parse_python
from polyregion.analysis import dependence_graph
from polyregion.analysis.dependences.races import Harm, find_races

MATMUL = """
def f(A, B, C, n: int, m: int, p: int):
    for i in range(n):
        for j in range(m):
            C[i * m + j] = 0
            for k in range(p):
                C[i * m + j] += A[k] * B[k]
"""
SWEEPS = """
def f(C, n: int, m: int, p: int):
    for t in range(p):
        for i in range(1, n):
            for j in range(m - 1):
                C[i * m + j] = C[(i - 1) * m + j + 1] + C[i * m + j + 1]
"""


def last_writers(source):
    graph = dependence_graph(parse_python(source, all_functions=True)["f"], value_based=True)
    flows = [edge for *_, edge in graph.edges(data=True) if edge["kind"] == "flow"]
    unset = [node["live_in"].domain() for _, node in graph.nodes(data=True) if "live_in" in node]
    return [(edge["relation"], edge["distance"], edge["exact"]) for edge in flows], unset


@pytest.mark.parametrize("source", [MATMUL, SWEEPS], ids=["matmul", "sweeps"])
def test_last_writers_are_those_of_rows_and_columns(source):
    (flat, flat_unset), (square, square_unset) = map(last_writers, (source, source.replace(" * m + ", ", ")))
    assert flat == square and all(is_exact for *_, is_exact in flat)
    for first, second in zip(flat_unset, square_unset, strict=True):
        assert first == second.intersect_params(first.params()) and first.is_empty() == second.is_empty()


@pytest.mark.parametrize(
    ("body", "harm"),
    [
        ("for k in prange(n * m): a[k % m * n + k // m] = k", Harm.POSSIBLE),
        ("for i in prange(n):\n        for j in range(m): a[s + i * m + j] = i", Harm.POSSIBLE),
        ("for i in prange(n):\n        for j in range(m + 1): a[i * m + j] = i", Harm.CERTAIN),
    ],
)
def test_a_race_that_needs_a_negative_argument_is_only_possible(body, harm):
    source = f"from numba import njit, prange\n@njit(parallel=True)\ndef f(a, n, m, s):\n    {body}\n"
    assert [race.harm for race in find_races(parse_python(source)["f"])] == [harm]
