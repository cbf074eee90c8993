"""Races inside one structured op, in words."""

from __future__ import annotations

from polyregion.affine.tree import Access, OperandAccess
from polyregion.affine.tree.spans import header_span

from ..dependences.nest_races import NestRace
from .messages import subject
from .remarks import Explanation, remark_at


def explain_nest_race(race: NestRace) -> Explanation:
    op, write, rival = race.op, race.write, race.rival
    verb = "races" if race.iterations else "may race"
    other = "itself" if rival is write else f"the {_named(rival)}"
    message = f"{_named(write)} {verb} with {other} in parallel loop d{race.loop} of {op.name}"
    lines = []
    if race.iterations:
        first, second = (", ".join(map(str, iteration)) for iteration in race.iterations)
        lines.append(f"iterations ({first}) and ({second}) touch the same element")
    return Explanation(remark_at(write.op, message, header_span(write.op), lines))


def _named(access: Access) -> str:
    if isinstance(access, OperandAccess):
        return f"{'store to' if access.is_write else 'load of'} {access.memref}"
    return f"{subject(access)} at line {access.location.line}"
