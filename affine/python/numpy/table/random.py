"""`np.random`."""

from __future__ import annotations

from ...translation.branches import require
from ...translation.context import Context
from ...translation.integers import compare, maximum
from ...translation.values import ZERO, Array, Group, Item, Linear
from ..arrays import require_sizes, wanted_rank
from ..creation import requested_shape
from ..results import NotModelled, Result, gives, operand
from .shapes import between, each, positions, rearranged, whole_number


def _drawn(cx: Context, size: Item | None, *parameters: Item | None) -> Result:
    if size is None:
        return each(cx, *filter(None, parameters))
    shape = requested_shape(cx, size)
    if shape is None:
        raise NotModelled
    return Result(*shape)


@gives("random.random random.random_sample random.ranf random.sample random.standard_normal")
@gives("random.standard_cauchy random.standard_exponential")
def _random(cx: Context, size: Item | None = None) -> Result:
    return _drawn(cx, size)


@gives("random.rand random.randn")
def _rand(cx: Context, *sizes: Item) -> Result:
    return _drawn(cx, Group(sizes))


@gives("random.exponential random.poisson random.chisquare random.geometric random.logseries random.pareto")
@gives("random.power random.rayleigh random.standard_gamma random.standard_t random.weibull random.zipf")
def _of_one_parameter(cx: Context, first: Item | None = None, /, size: Item | None = None) -> Result:
    return _drawn(cx, size, first)


@gives("random.normal random.uniform random.beta random.gamma random.binomial random.lognormal")
@gives("random.f random.gumbel random.laplace random.logistic random.negative_binomial")
@gives("random.noncentral_chisquare random.vonmises random.wald")
def _of_two_parameters(
    cx: Context, first: Item | None = None, second: Item | None = None, /, size: Item | None = None
) -> Result:
    return _drawn(cx, size, first, second)


@gives("random.triangular random.hypergeometric")
def _of_three_parameters(
    cx: Context, first: Item, second: Item, third: Item, /, size: Item | None = None
) -> Result:
    return _drawn(cx, size, first, second, third)


@gives("random.dirichlet")
def _dirichlet(cx: Context, alpha: Item, size: Item | None = None) -> Result:
    """Each draw is a vector."""
    is_count = isinstance(size, Linear) and size.plain not in cx.untyped
    if not (size is None or is_count or isinstance(size, Group)):
        raise NotModelled  # It may be a number or a tuple.
    draws = _drawn(cx, Group((size,)) if isinstance(size, Linear) else size)
    return draws._replace(sizes=[*draws.sizes, operand(cx, alpha).sizes[0]])


@gives("random.multinomial")
def _multinomial(cx: Context, n: Item, pvals: Item, size: Item | None = None) -> Result:
    if not isinstance(n, Linear):
        raise NotModelled  # It may be an array.
    return _dirichlet(cx, pvals, size)


@gives("random.seed")
def _seed(cx: Context, seed: Item) -> Result:
    return Result()


@gives("random.randint")
def _randint(cx: Context, low: Item, high: Item | None = None, size: Item | None = None) -> Result:
    start, stop = (whole_number(cx, end) for end in ((ZERO, low) if high is None else (low, high)))
    shape = _drawn(cx, size)
    if not shape.sizes:
        require(cx, compare(cx, "slt", start, stop))
    return between(shape, start, stop - 1)


def _population(cx: Context, item: Item, rank: int) -> Result:
    """An array, or the `arange` of a number. An argument that may be either is not modelled."""
    if isinstance(item, Array):
        return rearranged(operand(cx, item, rank))
    if not isinstance(item, Linear) or not cx.vague.isdisjoint(item.terms):
        raise NotModelled
    return positions(Result([maximum(cx, item.untyped, ZERO)]), item.untyped)


@gives("random.permutation")
def _permutation(cx: Context, x: Item) -> Result:
    return _population(cx, x, wanted_rank(cx))


@gives("random.choice")
def _choice(cx: Context, a: Item, size: Item | None = None, replace: Item | None = None) -> Result:
    population, shape = _population(cx, a, 1), _drawn(cx, size)
    if not shape.sizes:
        require_sizes(cx, [population.sizes[0] - 1])
    return shape._replace(values=population.values, element=population.element)
