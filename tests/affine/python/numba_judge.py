"""Compiles kernels and runs them between guard zones. It has a process of its own, which may crash."""

import os

# Unoptimised code compiles faster, and overflows as the machine does. One thread cannot race on the marks.
os.environ |= {"NUMBA_OPT": "0", "NUMBA_NUM_THREADS": "1", "NUMBA_THREADING_LAYER": "workqueue"}
os.environ.pop("NUMBA_BOUNDSCHECK", None)

import warnings

import numpy as np
from numba import types
from numba.core.errors import NumbaError
from numba.extending import intrinsic
from numba_random import COUNTS, VALUES, joined

GUARD = 4
#: Where a float, which is no subscript, leaves its mark.
NO_INTEGER = 2


@intrinsic
def near(typing, index, size):
    """A subscript of the same sign. One that is far outside the array becomes one that is just outside."""
    is_integer = isinstance(index, types.Integer)
    result = types.uint64 if is_integer and not index.signed else types.int64

    def generate(context, builder, signature, arguments):
        value, high = arguments
        if not is_integer:
            return builder.add(high, high.type(NO_INTEGER))
        value = context.cast(builder, value, signature.args[0], result)
        low = builder.not_(high) if result.signed else high.type(-1)
        value = builder.select(builder.icmp_signed("<", value, low), low, value)
        return builder.select(builder.icmp_signed(">", value, high), high, value)

    return result(index, types.int64), generate


def _run(compiled, kernel, arguments):
    size, declared = arguments["a_dim0"], kernel.header.types
    memory = np.zeros(size + 2 * GUARD, np.int64)
    scalars = [np.dtype(declared[name]).type(arguments[name]) for name in (*VALUES, *COUNTS)]
    compiled(kernel.seed, memory[GUARD:][:size], np.array(arguments["d"], declared["d"]), *scalars)
    if memory[GUARD + size + NO_INTEGER]:
        return None
    inside, guards = memory[GUARD:][:size], np.concatenate([memory[:GUARD], memory[-GUARD:]])
    return inside, int(np.bitwise_or.reduce(guards))


def judge(kernels, arguments):
    """For each kernel that compiles, and each of its `arguments`, what `a` holds and the bits in its guards."""
    namespace = {"near": near}
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(joined(kernels), namespace)
    except (NumbaError, AssertionError, KeyError, TypeError):
        if len(kernels) == 1:
            return {}
        half = len(kernels) // 2
        return judge(kernels[:half], arguments) | judge(kernels[half:], arguments)
    return {k.seed: [_run(namespace["kernel"], k, given) for given in arguments[k.seed]] for k in kernels}
