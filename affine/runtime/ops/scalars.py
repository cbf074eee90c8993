"""Constants, arithmetic on scalars and lane by lane on vectors, and the ops that compute an index."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from ...tree import Apply, Constant, Linearize, Node, Verbatim
from ...tree.arithmetic import BINARY, CASTS, UNARY
from ...tree.types import INDEX, TensorType, Type, VectorType
from .. import geometry
from ..arithmetic import Scalar, comparison, operation
from ..buffers import Buffer
from ..codegen import Env, Step, evaluator
from ..machine import Machine, computing, runs, values
from ..numbers import Unsupported, narrowing, scalar_type, spread, vector_shape
from ..tensors import element_at, tabulate
from .accesses import Toucher
from .transfers import fill

_to_index = narrowing(INDEX)


def lanewise(function: Scalar, type: Type | None, arity: int) -> Scalar:
    """`function` itself for a scalar type, and applied to each lane for a vector type."""
    if not isinstance(type, VectorType):
        return function
    lifted = np.frompyfunc(function, arity, 1)
    return lambda *operands: np.asarray(lifted(*operands), object)


def dense_elements(attribute: Verbatim, type: Type, count: int) -> list[Any]:
    """The `count` numbers of a `dense<...>`, or just one if they are all the same."""
    lane = scalar_type(type)
    try:
        numbers = list(map(narrowing(lane), attribute.elements(lane)))
    except ValueError as error:
        raise Unsupported(str(error)) from None
    if len(numbers) not in (1, count):
        raise Unsupported(f"expected {count} elements, not {len(numbers)}")
    return numbers


@runs(Constant)
def _constant(machine: Machine, op: Constant) -> Step:
    type, value = op.results[0].type, op.value
    if not isinstance(value, Verbatim):
        constant = narrowing(scalar_type(type))(value)
    elif isinstance(type, TensorType):
        constant = _tensor_constant(machine, op, value)
    elif isinstance(type, VectorType):
        shape = vector_shape(type)
        numbers = dense_elements(value, type, prod(shape))
        constant = (
            spread(numbers[0], shape) if len(numbers) == 1 else np.array(numbers, object).reshape(shape)
        )
    else:
        raise Unsupported(f"{value.text[:40]} is not a value of {scalar_type(type)}")
    return computing(op, lambda: constant)


def _tensor_constant(machine: Machine, op: Constant, attribute: Verbatim) -> Buffer:
    type = op.results[0].memref_type
    sizes = tuple(size or 0 for size in type.shape or ())
    numbers = dense_elements(attribute, type.element, prod(sizes))
    if len(numbers) > 1:
        pending = iter(numbers)
        return tabulate(machine, op, op.results[0], sizes, lambda index: next(pending))
    tensor = machine.allocate(op, type, sizes)
    if numbers:
        fill(machine, op, Toucher(machine, op, op.results[0], True, {op.results[0]: tensor}), numbers[0])
    return tensor


@runs("ub.poison", "llvm.mlir.undef", "llvm.mlir.poison")
def _poison(machine: Machine, op: Node) -> Step:
    return computing(op, lambda: machine.zero(op, op.results[0].type))


def _elementwise(machine: Machine, op: Node, function: Scalar, type: Type | None) -> Step:
    """`function` on scalars, on each lane of vectors, or on each element of tensors."""
    if not isinstance(type, TensorType):
        return computing(op, lanewise(function, type, len(op.operands)))

    def on_tensors(*operands: Any) -> Buffer:
        def element(index: geometry.Point) -> Any:
            return function(
                *(element_at(each, index) if isinstance(each, Buffer) else each for each in operands)
            )

        return tabulate(machine, op, op.results[0], operands[-1].sizes, element)

    return computing(op, on_tensors)


@runs(*UNARY, *BINARY, *CASTS, "math.fma", "math.fpowi", "vector.fma")
def _arithmetic(machine: Machine, op: Node) -> Step:
    name, arity = op.name.partition(".")[2], len(op.operands)
    source = op.operands[0].type or op.results[0].type
    target = op.results[0].type if op.name in CASTS else source
    function = operation(name, scalar_type(source), scalar_type(target), arity)
    return _elementwise(machine, op, function, source)


@runs("arith.cmpi", "arith.cmpf")
def _compare(machine: Machine, op: Node) -> Step:
    type = op.operands[0].type
    return _elementwise(machine, op, comparison(op.attributes["predicate"], scalar_type(type)), type)


@runs("arith.select")
def _select(machine: Machine, op: Node) -> Step:
    def select(condition: Any, a: Any, b: Any) -> Any:
        if isinstance(condition, np.ndarray):
            return np.where(condition.astype(bool), a, b)
        return a if condition else b

    type = op.operands[0].type
    return _elementwise(machine, op, select, type if isinstance(type, TensorType) else None)


@runs(Apply)
def _apply(machine: Machine, op: Apply) -> Step:
    (result,), results = op.results, evaluator(op.expressions)
    choose = max if op.name == "affine.max" else min

    def step(env: Env) -> None:
        env[result] = _to_index(choose(results(env)))

    return step


@runs(Linearize)
def _linearize(machine: Machine, op: Linearize) -> Step:
    splits, type = op.name == "affine.delinearize_index", op.results[0].type
    rank = len(op.results if splits else op.indices)

    def step(env: Env) -> None:
        sizes = (1, *values(env, op.basis))[-rank:]
        if splits and min(sizes[1:], default=1) <= 0:
            machine.fault("invalid", f"the basis {list(sizes[1:])} of {op.name} is not positive", op, env)

        def compute(k: int, *index: int) -> Any:
            if splits:
                return geometry.delinearize(index[0], sizes)[k]
            return _to_index(geometry.dot(index, geometry.row_major(sizes)))

        function = lanewise(compute, type, 1 + len(op.indices))
        for k, result in enumerate(op.results):
            env[result] = function(k, *values(env, op.indices))

    return step
