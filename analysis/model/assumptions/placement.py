"""Where assumptions hold. A comment holds in the innermost region around it, or in the function after it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import partial
from operator import attrgetter

from polyregion.affine.text.directives import Directive, directives
from polyregion.affine.tree import Block, Function, Node, Region, Value
from polyregion.affine.tree.cache import per_function

from ...presburger.conditions import Substitution, all_of
from ...presburger.terms import Role, Variable
from ..builder import Claim, ModelBuilder
from ..walk import is_on_parameters
from .meaning import meaning
from .syntax import Assumption


def install(builder: ModelBuilder, given: Iterable[Assumption]) -> None:
    """Arrange for each assumption on the function to take effect once the walk knows its values."""
    function = builder.function
    arguments = {argument.name: argument for argument in function.inputs}
    for assumption in given:
        hook = partial(_assume, builder, assumption, arguments, True)
        builder.hooks.setdefault(function.body, []).append(hook)
    lowerings = [builder.lowering]
    while lowerings[0].written.derivation:
        lowerings.insert(0, lowerings[0].written.derivation)
    written = lowerings[0].written
    for directive in _comments_in(written):
        assumption = Assumption(directive.text, written.source, directive.start)
        path = _blocks_around(written, directive.start)
        block, visible = path[-1], {value.name: value for value in written.inputs}
        visible |= _visible(path, directive.start)
        for value in (value for op in block.ops for value in op.results):
            visible.setdefault(value.name, value)
        named = {visible[name] for name in assumption.names if name in visible}
        results = (value for op in reversed(block.ops) for value in op.results if value in named)
        anchor: Value | Block | Node = next(results, block)
        for lowering in lowerings:
            anchor, visible = lowering.place_after(anchor, visible)
        hook = partial(_assume, builder, assumption, visible, block is written.body)
        builder.hooks.setdefault(anchor, []).append(hook)


def _visible(path: Sequence[Block], offset: int) -> dict[str, Value]:
    """The values that are defined before an offset, by name."""
    found: dict[str, Value] = {}
    for block in path:
        found.update((value.name, value) for value in block.arguments)
        found.update((value.name, value) for op in block.ops if op.end <= offset for value in op.results)
    return found


def _assume(
    builder: ModelBuilder, assumption: Assumption, values: dict[str, Value], is_outermost: bool
) -> None:
    condition, facts = meaning(assumption, builder, values)
    if facts and not is_outermost:
        raise assumption.error("an assumption about elements holds on entry, so put it before the function")
    builder.element_facts += facts
    for memref in dict.fromkeys(fact.memref for fact in facts):
        one = Variable(Role.LOCAL).term
        own = (
            Substitution({f.element: one}).condition(f.condition)
            for f in builder.element_facts
            if f.memref is memref
        )
        builder.assumptions_to_validate.append(Claim(builder.scope, all_of(own), assumption.error))
    if is_outermost and is_on_parameters(condition):
        builder.assumed.append(condition)
        builder.assumptions_to_validate.append(Claim(None, condition, assumption.error))
    else:
        builder.assumptions_to_validate.append(Claim(builder.scope, condition, assumption.error))
        builder.scope = builder.scope.assuming(condition, f"the assumption {assumption.text} holds")


def _comments_in(function: Function) -> Sequence[Directive]:
    if not directives(function.source):
        return ()
    return _comments_by_function(function.part).get(function, ())


@per_function
def _comments_by_function(part: Function) -> dict[Function, list[Directive]]:
    found, region = dict[Function, list[Directive]](), part.regions[0]
    comments = directives(part.source)
    if part.name is None and region.end:
        first = bisect_left(comments, region.start, key=attrgetter("start"))
        comments = comments[first : bisect_right(comments, region.end, key=attrgetter("start"))]
    for comment in comments:
        is_unread = any(other.start <= comment.start < other.end for other in part.broken)
        if comment.word == "assume" and not (is_unread or comment.start in part.foreign_comments):
            found.setdefault(_descend(part, comment.start)[0], []).append(comment)
    return found


def _blocks_around(function: Function, offset: int) -> list[Block]:
    """Outermost first. The blocks before each in its region are listed too, as their values are visible."""
    return _descend(function, offset)[1]


def _descend(function: Function, offset: int) -> tuple[Function, list[Block]]:
    path = _blocks_up_to(function, offset)
    while inner := _op_around(path[-1], offset):
        if isinstance(inner, Function):
            function, path = inner, []
        path += _blocks_up_to(inner, offset)
    return function, path


def _blocks_up_to(op: Node, offset: int) -> list[Block]:
    blocks = (_region_reaching(op, offset) or op.regions[-1]).blocks
    reaching = (k for k, block in enumerate(blocks) if block.ops and block.ops[-1].end > offset)
    return blocks[: next(reaching, len(blocks)) + 1]


def _region_reaching(op: Node, offset: int) -> Region | None:
    """The first to end after an offset. They need not be in source order, and some have no text."""
    reaching = (region for region in op.regions if region.end > max(offset, region.start))
    return min(reaching, key=attrgetter("end"), default=None)


def _op_around(block: Block, offset: int) -> Node | None:
    """The op whose regions hold an offset, or the function that directly follows it."""
    inner = next((op for op in block.ops if op.regions and _region_reaching(op, offset)), None)
    if inner is None or inner.start <= offset:
        return inner
    is_next = not any(offset < op.start < inner.start for op in block.ops)
    return inner if inner.is_function and is_next else None
