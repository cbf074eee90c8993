"""Loop tree to model: domains, access functions, storage and order, for every analysis to build on.

`builder`, `walk` and `rules` make a `Model`. `schedule`, `aliases` and `effects` are read off it.
"""

from __future__ import annotations

import copyreg
from collections.abc import Iterable, Mapping
from functools import partial

from polyregion.affine.passes.lowering import lower
from polyregion.affine.text.limits import deep_recursion
from polyregion.affine.tree import Call, Function
from polyregion.affine.tree.cache import per_function

from . import rules as rules  # Importing them registers them.
from .assumptions.contradictions import validate
from .assumptions.placement import install
from .assumptions.syntax import Assumption
from .builder import RULES, ModelBuilder
from .model import Model
from .rules.calls import call_rule
from .walk import walk_region

__all__: list[str] = []


def model_of(function: Function, assumptions: Iterable[Assumption] = ()) -> Model:
    """The model of a function, under its comments and those of `assumptions` that are about it.

    Raises AssumptionError if an assumption cannot be read or cannot hold.
    """
    return _build(function, tuple(given.text for given in assumptions if given.fits(function)))


def model_at(function: Function, values: Mapping[str, int]) -> Model:
    """With constants for some parameters, so that their products are affine. It must not be copied."""
    return _walked(function, (), values)


@per_function
def _build(function: Function, assumptions: tuple[str, ...]) -> Model:
    return _walked(function, assumptions, {})


def _walked(function: Function, assumptions: tuple[str, ...], fixed: Mapping[str, int]) -> Model:
    with deep_recursion():
        builder = ModelBuilder(lower(function), fixed)
        install(builder, map(Assumption, assumptions))
        walk_region(builder, builder.function, builder.function.regions[0], builder.scope)
    model = builder.finish(assumptions)
    if builder.assumptions_to_validate:
        validate(model, builder.assumptions_to_validate)
    return model


# The model of a call is made from that of its callee.
RULES.add(partial(call_rule, model_of), Call)

# Terms are interned for each process, so a model is not copied but built again.
copyreg.pickle(Model, lambda model: (_build, (model.function, model.assumptions)))
