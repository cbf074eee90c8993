"""What a call shows of its arguments that its callee has not taken them for.

Without a signature, Numba compiles a kernel for the types of each call, whatever its annotations say.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...tree import Access, Value
from ...tree.types import INDEX
from ..numba.devices import is_for_gpu
from ..numba.signatures import has_signature
from ..numba.types import Declared, Form
from ..source.scopes import Definition
from ..translation.context import Kernel, Passed
from ..translation.integer_types import IntegerType
from ..translation.values import OBJECT, Array, Flag, Group, Item, Kind, Linear, Opaque, Origin

#: The value of each parameter. None is unknown.
Bound = Mapping[str, Item | None]


def shown_by_call(definition: Definition, callee: Kernel, bound: Bound) -> Passed:
    """It is empty if the call may as well run `callee`."""
    types = _unusual_types(callee, bound)
    if not has_signature(definition):
        types |= _belied_annotations(callee, bound)
    ranks, least_ranks, lists = dict[str, int](), dict[str, int](), list[str]()
    for name, expected in callee.arguments.items():
        item = bound[name]
        if not isinstance(item, Array):
            continue
        if item.is_list:
            if _needs_an_array(callee, expected):
                lists.append(name)
        elif isinstance(expected, Array) and not expected.has_exact_rank and item.rank > expected.rank:
            (ranks if item.has_exact_rank else least_ranks)[name] = item.rank
        elif _may_be_a_number(expected) and item.rank and not is_for_gpu(definition):
            least_ranks[name] = item.rank  # A GPU has no arithmetic on whole arrays.
            if (type := _integer_type(item)) and not type.is_plain:
                types[name] = type
    return Passed(
        types=tuple((name, type) for name, type in types.items() if isinstance(bound[name], Linear)),
        elements=tuple((name, type) for name, type in types.items() if isinstance(bound[name], Array)),
        ranks=tuple(ranks.items()),
        least_ranks=tuple(least_ranks.items()),
        lists=tuple(lists),
        shapes=tuple(_longer_shapes(callee, bound)),
    )


def as_passed(name: str, declared: Declared, passed: Passed, is_cast: bool = False) -> Declared:
    """The type of an argument in a call that shows this. It `is_cast` to the type in a signature."""
    rank, type = dict(passed.ranks).get(name), dict(passed.types + passed.elements).get(name)
    if rank and declared.rank is None and declared.form in (Form.UNKNOWN, Form.ARRAY):
        declared = declared._replace(form=Form.ARRAY, rank=rank)
    if name in passed.lists and declared.form is Form.UNKNOWN:
        declared = Declared(Form.LIST)
    if type and (declared.element == OBJECT or not is_cast):
        declared = declared._replace(element=type.element, passed=dict(passed.types).get(name))
    if declared.items:
        items = (as_passed(f"{name}[{k}]", item, passed, is_cast) for k, item in enumerate(declared.items))
        declared = declared._replace(items=tuple(items))
    return declared


def written_arguments(callee: Kernel) -> tuple[Value, ...]:
    return callee.function.arguments[: len(callee.arguments)]


def is_only_subscripted(callee: Kernel, argument: Value) -> bool:
    """Whether it does nothing but measure an argument, and load and store single elements."""
    users = (op for op in callee.function.walk() if argument in op.operands)
    return all(
        op.name == "memref.dim"
        or (isinstance(op, Access) and op.map and not op.lanes and op.stored is not argument)
        for op in users
    )


def is_no_integer(item: Item | None, expected: Item | None) -> bool:
    """Whether an array or a tuple is passed for what the callee takes for an integer."""
    return isinstance(expected, Linear) and isinstance(item, Array | Group)


def _longer_shapes(callee: Kernel, bound: Bound) -> Iterator[tuple[str, int]]:
    for name, expected in callee.arguments.items():
        item = bound[name]
        if isinstance(item, Group) and isinstance(expected, Group) and len(item.items) > len(expected.items):
            yield name, len(item.items)


def _needs_an_array(callee: Kernel, expected: Item) -> bool:
    """Whether it may do something with a vector that means something else on a list, as `x + x` does."""
    if not isinstance(expected, Array) or expected.is_list or expected.rank != 1:
        return False
    return not is_only_subscripted(callee, expected.value)


def _may_be_a_number(expected: Item) -> bool:
    """As `part` may be in `total += part`."""
    return isinstance(expected, Opaque) and expected.kind is Kind.ANY


def _unusual_types(callee: Kernel, bound: Bound) -> dict[str, IntegerType]:
    """The integers and arrays of them that the callee has taken for signed ones of 64 bits, and are not."""
    found: dict[str, IntegerType] = {}
    for argument in written_arguments(callee):
        item, expected = bound[argument.name], callee.arguments[argument.name]
        if isinstance(item, Linear) and argument.type == INDEX and not item.type.is_plain:
            found[argument.name] = item.type
        elif isinstance(item, Array) and isinstance(expected, Array):
            type = _integer_type(item)
            if type and not type.is_plain and Origin(argument.name, expected.rank) in callee.facts.integers:
                found[argument.name] = type
    return found


def _belied_annotations(callee: Kernel, bound: Bound) -> dict[str, IntegerType]:
    """Those that are annotated with another width or sign than they have, or as booleans."""
    found = {}
    for name, expected in callee.arguments.items():
        type, annotated = _integer_type(bound[name]), _integer_type(expected)
        if type and (isinstance(expected, Flag) or (annotated and annotated.element != type.element)):
            found[name] = type
    return found


def _integer_type(item: Item | None) -> IntegerType | None:
    """That of an integer, or of the elements of an array."""
    if isinstance(item, Array):
        return IntegerType.of(item.value.memref_type.element)
    return item.type if isinstance(item, Linear) else None
