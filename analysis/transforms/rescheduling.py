"""Running a function by another schedule: one that is given, or the one that isl finds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import islpy as isl

from polyregion.affine import Function, Node
from polyregion.affine.passes.derivation import Derivation
from polyregion.affine.targets import Target, as_function
from polyregion.affine.tree.semantics import RegionFlow, semantics
from polyregion.affine.tree.structured import Structured

from ..dependences.analysis import Analysis, analysis_of
from ..keywords import listed
from ..model.schedule import IN, OUT
from ..model.wording import describe
from .bands import Tiling, count_loops, dimensions, equal_in, padded, tile_sizes
from .detection import Detection, Part
from .generation import Marking, generate, untied, within_budget
from .legality import Candidate, IllegalTransformation, Legality, parts, refused, require, verdict
from .scheduler import binding_edges, find_times
from .schedules import Proposal, ScheduleLike
from .scop import Scop, Statement

#: For each static control part, a time for the iterations of each statement.
_Plans = dict[Scop, dict[Statement, isl.Map]]
#: isl's scheduler slows down steeply with the size of a part, so a longer run of nests is cut into several.
_ENOUGH_LOOPS = 24


def reschedule(
    function: Target,
    schedule: ScheduleLike | None = None,
    *,
    tile: int | Sequence[int] | None = None,
    reassociate: bool = False,
    may_alias: bool = False,
    assume: str | Iterable[str] = (),
) -> Function:
    """A new function that runs by `schedule`, as `respects_dependences` takes it, or by one that isl finds.

    `tile` is the size of the tiles for every band that can be tiled, or the sizes for a band's loops in
    order. Loops that are proved parallel are marked so. Raises IllegalTransformation.
    """
    function = as_function(function)
    sizes = None if tile is None else tile_sizes("tile", listed(tile), len(listed(tile)))
    analysis = analysis_of(function, may_alias, assume)
    derivation = Derivation(function)
    # These have budgets of their own.
    analysis.dependences()
    if schedule is None:
        plans = _found(analysis, reassociate)
    else:
        with within_budget(function):
            plans = _given(analysis, Detection(analysis), Proposal(analysis, schedule, reassociate))
    if sizes:
        with within_budget(function):
            plans = _tiled(plans, sizes, reassociate)
    for scop, times in plans.items():
        with within_budget(scop.origin):
            _apply(derivation, scop, _untied(times), reassociate)
    return derivation.function


def _apply(derivation: Derivation, scop: Scop, times: Mapping[Statement, isl.Map], reassociate: bool) -> None:
    depth, of_nodes = len(scop.ops[0].loops), _of_nodes(scop, times)
    require(Candidate(scop.analysis, scop.ops, depth, of_nodes.__getitem__, reassociate).legality())
    whole = {statement: scop.under_outer_loops(time) for statement, time in times.items()}
    generate(derivation, scop, whole, depth, Marking.ALL)


def _found(analysis: Analysis, reassociate: bool) -> _Plans:
    plans: _Plans = {}
    with within_budget(analysis.model.function):
        detection = Detection(analysis, _ENOUGH_LOOPS)
    for ops, opened in (_trimmed(part) for part in detection.parts if part.opened):
        with within_budget(opened[0]):
            scop = Scop(analysis, ops, opened)
            if tied := _tied_conditions(scop):
                scop = Scop(analysis, ops, [op for op in opened if op not in tied])
            scop.gather(detection.whole)
            if scop.loops:
                plans[scop] = find_times(scop, binding_edges(scop, reassociate))
    if not plans:
        for loop in analysis.model.function.loops:
            if obstacle := _obstacle_at(detection, loop.op):
                raise refused(obstacle)
        raise refused(_why_no_loop(analysis.model.function))
    return plans


def _tied_conditions(scop: Scop) -> set[Node]:
    """Those without loops that use what a statement outside computes. To part the two would take a buffer."""
    found: set[Node] = set()
    for op in scop.opened:
        inside = {op, *op.walk()}
        if inside.isdisjoint(scop.loops) and any(scop.producers(op)):
            found |= inside
    return found


def _why_no_loop(function: Function) -> str:
    for op in function.walk():
        if isinstance(op, Structured):
            return f"{describe(op)} must be lowered to loops first"
        if op.successors or semantics(op).regions in (RegionFlow.WHILE, RegionFlow.UNTIL_EXIT):
            return f"{describe(op)} is no counted loop"
    return f"{function.label} has no loop that touches memory"


def _trimmed(part: Part) -> Part:
    """Without what comes before its first nest and after its last."""
    places = [place for place, op in enumerate(part.ops) if op in part.opened]
    return Part(part.ops[places[0] : places[-1] + 1], part.opened)


def _obstacle_at(detection: Detection, node: Node) -> str | None:
    around = (getattr(node, "op", node), *node.ancestors())
    return next((detection.obstacles[op] for op in around if op in detection.obstacles), None)


def _given(analysis: Analysis, detection: Detection, proposal: Proposal) -> _Plans:
    _require_known_parameters(analysis, proposal)
    require(proposal.legality())
    plans: _Plans = {}
    for part in detection.parts:
        scop = Scop(analysis, *part)
        for block in detection.whole:
            if inside := [statement for statement in scop.statements if statement.block is block]:
                scop.merge(inside[0], inside[-1])
        times = {statement: _shared_time(scop, statement, proposal) for statement in scop.statements}
        length = max((time.dim(OUT) for time in times.values()), default=0)
        plans[scop] = scop.timed({statement: padded(time, length) for statement, time in times.items()})
    _require_faithful(analysis, detection, proposal, plans)
    return plans


def _require_known_parameters(analysis: Analysis, proposal: Proposal) -> None:
    known = analysis.model.variables
    if stray := proposal.parameters - known.keys():
        raise ValueError(f"{min(stray)} is not among the parameters: {', '.join(known) or 'none'}")


def _shared_time(scop: Scop, statement: Statement, proposal: Proposal) -> isl.Map:
    """The longest start of the given times on which all that one run of a statement does agrees."""
    outer, depth = len(scop.ops[0].loops), len(statement.loops)
    times = []
    for node in (node for op in statement.ops for node in parts(op) if node in proposal.times):
        time = proposal.times[node]
        times.append(time.project_out(IN, outer + depth, time.dim(IN) - outer - depth))
    if not times:
        return statement.time([])
    every = times[0]
    for time in times[1:]:
        every |= time
    ends = range(every.dim(OUT), -1, -1)
    shared = next(start for end in ends if (start := dimensions(every, 0, end)).is_single_valued())
    return _as_formula(scop.within_outer_loops(shared), statement)


def _as_formula(time: isl.Map, statement: Statement) -> isl.Map:
    """The same for the statement's iterations, and defined for all others too where one formula will do."""
    pieces: list[isl.MultiAff] = []
    time.as_pw_multi_aff().foreach_piece(lambda _, piece: pieces.append(piece))
    for piece in pieces:
        if time <= (formula := isl.Map.from_multi_aff(piece)):
            return formula.drop_unused_params()
    rest = padded(statement.time([]), time.dim(OUT)).subtract_domain(time.domain())
    return (time | rest.intersect_domain(statement.domain)).coalesce()


def _require_faithful(analysis: Analysis, detection: Detection, proposal: Proposal, plans: _Plans) -> None:
    """What is not written anew keeps its order, so the schedule must not ask for another."""
    old = {node: time.reset_tuple_id(IN) for node, time in analysis.times.items()}
    new, scops = {}, {}
    for scop, times in plans.items():
        for node, time in _of_nodes(scop, _untied(times)).items():
            new[node], scops[node] = time.flat_range_product(old[node]), scop
    blamed = {node: _obstacle_at(detection, node) for node in analysis.names}
    for first, second in product(analysis.names, repeat=2):
        late = old[first].lex_gt_map(old[second])
        if first in scops and scops[first] is scops.get(second):
            moved = equal_in(isl.Map.universe(late.get_space()), range(len(scops[first].ops[0].loops)))
            late = (late - moved) | (new[first].lex_gt_map(new[second]) & moved)
        if not (late & proposal.times[first].lex_lt_map(proposal.times[second])).is_empty():
            why = blamed[first] or blamed[second] or _obstacle_between(detection, first, second)
            raise refused(f"{describe(first)} cannot be moved ahead of {describe(second)}: {why}")


def _obstacle_between(detection: Detection, first: Node, second: Node) -> str:
    start, end = sorted((first.start, second.start))
    between = (why for op, why in detection.obstacles.items() if start < op.start < end)
    return next(between, "they do not lie in one affine part of the function")


def _tiled(plans: _Plans, sizes: Sequence[int], reassociate: bool) -> _Plans:
    """Single loops are only cut up where there is no nest."""
    every = [time.intersect_domain(s.domain) for times in plans.values() for s, time in times.items()]
    deepest = max((count_loops(time, range(time.dim(OUT))) for time in every), default=0)
    tilings = {
        scop: Tiling(times, binding_edges(scop, reassociate), sizes, 2 if deepest > 1 else 1)
        for scop, times in plans.items()
    }
    if deepest and not any(tiling.has_tiles for tiling in tilings.values()):
        answer = verdict(dependence for tiling in tilings.values() for dependence in tiling.obstacles)
        nest = next(scop.loops[0] for scop in plans if scop.loops)
        why = answer.reason or f"the schedule of {describe(nest)} has no permutable band of two"
        raise IllegalTransformation(Legality(False, answer.dependence, f"no two loops can be tiled: {why}"))
    return {scop: tiling.times for scop, tiling in tilings.items()}


def _untied(times: Mapping[Statement, isl.Map]) -> dict[Statement, isl.Map]:
    """As the generator would, so that the check sees the order that will run."""
    found = {s: untied(s, number, time) for number, (s, time) in enumerate(times.items())}
    length = max((time.dim(OUT) for time in found.values()), default=0)
    return {statement: padded(time, length) for statement, time in found.items()}


def _of_nodes(scop: Scop, times: Mapping[Statement, isl.Map]) -> dict[Node, isl.Map]:
    """For each node with an effect, the time of its statement, as a map from all the loops around it."""
    found = {}
    for node, statement in scop.homes().items():
        if node in scop.analysis.names:
            time = scop.under_outer_loops(times[statement].intersect_domain(statement.domain))
            found[node] = time.add_dims(IN, len(node.loops) - time.dim(IN))
    return found
