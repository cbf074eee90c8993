"""Affine maps and sets, against Python's own integers and against mlir-opt."""

import pickle
import random
import re
from itertools import product

import pytest
import sympy
from nests import random_expression
from support import seeds

from polyregion.affine import AffineMap, CeilDiv, FloorDiv, IntegerSet, Mod, ParseError, dim, symbol
from polyregion.affine.algebra.expressions import add, scale, subtract

POINTS = list(product((-7, -1, 0, 2, 9), repeat=3))


def random_map(seed):
    rng = random.Random(seed)
    pairs = [random_expression(rng, ["i", "j", "n"], depth=4) for _ in range(2)]
    text = f"(i, j)[n] -> ({pairs[0][0]}, {pairs[1][0]})"
    return AffineMap.parse(text), lambda i, j, n: tuple(f({"i": i, "j": j, "n": n}) for _, f in pairs)


@pytest.mark.parametrize("seed", seeds(150))
def test_parsing_printing_and_simplifying_keep_every_value(seed):
    parsed, python = random_map(seed)
    assert AffineMap.parse(str(parsed)) == parsed and hash(AffineMap.parse(str(parsed))) == hash(parsed)
    simplified = parsed.simplify()
    for i, j, n in POINTS:
        assert parsed.evaluate([i, j], [n]) == simplified.evaluate([i, j], [n]) == python(i, j, n)


@pytest.mark.parametrize("seed", seeds(100))
def test_sums_and_multiples_are_sympys_own(seed):
    rng = random.Random(seed)
    first, second = random_map(seed)[0].results
    pool = [first, -first, second, first * symbol(0), second / 3, dim(0) - 2, -dim(0), symbol(0) ** 2]
    terms = rng.choices([*pool, 0, 2], k=rng.randrange(5))
    assert sympy.srepr(add(*terms), order="none") == sympy.srepr(sympy.Add(*terms), order="none")
    left, right = rng.choices(pool, k=2)
    assert subtract(left, right) == left - right
    for number in (-1, 0, 1, 3, sympy.Rational(1, 2)):
        assert scale(left, number) == left * number


@pytest.mark.parametrize("seed", seeds(30))
def test_composition_and_substitution(seed):
    (outer, f), (inner, g) = random_map(seed), random_map(-seed - 1)
    composed, swapped = outer.compose(inner), outer.substitute({"d0": dim(1), dim(1): dim(0) - 3, "s0": 4})
    for i, j, n in POINTS[::3]:
        assert composed.evaluate([i, j], [n, 5]) == f(*g(i, j, 5), n)
        assert swapped.evaluate([i, j], [n]) == f(j, i - 3, 4)


def test_mlir_folds_what_is_printed_to_the_same_values(mlir_opt):
    maps = [random_map(seed) for seed in range(60)]
    text = "".join(
        f"func.func @f{k}() -> index {{ %i = arith.constant -7 : index %j = arith.constant 2 : index\n"
        f"%r = affine.min affine_map<{parsed.simplify() if k % 2 else parsed}>(%i, %j)[%i] return %r : index }}\n"
        for k, (parsed, _) in enumerate(maps)
    )
    folded = re.findall(r"arith.constant (-?\d+)", mlir_opt(text, "--canonicalize"))
    assert list(map(int, folded)) == [min(python(-7, 2, -7)) for _, python in maps]


def test_divisions_of_negative_values():
    assert (FloorDiv(-7, 2), CeilDiv(-7, 2), Mod(-7, 2)) == (-4, -3, 1)
    assert AffineMap.parse("(d0) -> (3 * d0 mod 4, -d0 floordiv 2, d0-1)").evaluate([3]) == (1, -2, 2)


@pytest.mark.parametrize(
    ("text", "simplified"),
    [
        ("(d0 * 8 + d1) floordiv 4", "d0 * 2 + d1 floordiv 4"),
        ("(d0 floordiv 4) * 4 + d0 mod 4", "d0"),
        ("d0 - (d0 floordiv 3) * 3", "d0 mod 3"),
        ("(d0 mod 8) mod 4", "d0 mod 4"),
        ("(d0 mod 4) floordiv 4", "0"),
        ("(d0 floordiv 2) floordiv 3", "d0 floordiv 6"),
    ],
)
def test_simplify(text, simplified):
    assert str(AffineMap.parse(f"(d0, d1) -> ({text})").simplify()) == f"(d0, d1) -> ({simplified})"


def test_lambdas_use_exact_operators():
    traced = AffineMap.from_callable(lambda i, j, n: (5 - i, (2 * (i % 3)) % 3, j // 4 + n, j.ceildiv(2)), 1)
    assert traced.evaluate([2, -5], [10]) == (3, 1, 8, -2)
    assert AffineMap(1, 0, [dim(0) // 4]) == AffineMap.from_callable(lambda i: i // 4)
    with pytest.raises(ValueError, match="not an integer expression"):
        AffineMap.from_callable(lambda i: i * 0.5)


def test_semi_affine_terms_are_kept_and_recognised():
    semi = AffineMap.parse("(d0)[s0] -> (d0 * s0, s0 * s0, d0 mod s0)")
    assert not semi.is_pure_affine and AffineMap.parse(str(semi)).evaluate([7], [3]) == (21, 9, 1)
    assert semi.substitute({symbol(0): 3}).is_pure_affine
    with pytest.raises(ZeroDivisionError):
        semi.evaluate([1], [0])


def test_permutations_and_used_dimensions():
    cycle = AffineMap.permutation([1, 2, 0])
    assert cycle.is_permutation and cycle.inverse_permutation().compose(cycle) == AffineMap.identity(3)
    projection = AffineMap.parse("(a, b, c)[n, m] -> (c + m, a)")
    assert (projection.used_dims, projection.used_symbols, projection.is_permutation) == ((0, 2), (1,), False)
    with pytest.raises(ValueError, match="not a permutation"):
        projection.inverse_permutation()


def test_sets():
    band = IntegerSet.parse("affine_set<(i)[n] : (i >= 2, i <= n - 1, i mod 2 == 0)>")
    assert [i for i in range(-3, 12) if band.contains([i], [8])] == [2, 4, 6]
    assert IntegerSet.parse(str(band)) == band == pickle.loads(pickle.dumps(band))
    assert IntegerSet.parse("(i) : ()").contains([3])


def test_results_work_with_sympy():
    (result,) = AffineMap.parse("(d0) -> (d0 ceildiv 4 + d0 mod 3)").results
    assert result.subs("d0", -5) == sympy.lambdify([dim(0)], result)(-5) == 0


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("(d0) -> (d0 floordiv 0)", 22, "divisor"),
        ("(d0) -> (d0 * d0)", 15, "not affine"),
        ("(d0) -> (d1)", 10, "not a dimension"),
        ("(d0, d0) -> (d0)", 1, "twice"),
        ("(d0) -> (d0", 12, r"expected '\)'"),
    ],
)
def test_errors_have_a_position(text, column, message):
    with pytest.raises(ParseError, match=message) as raised:
        AffineMap.parse(text)
    assert raised.value.location.column == column
