"""Verdicts by difference bounds: an op fails in the zones where one side of an obligation is negative."""

from __future__ import annotations

from collections.abc import Sequence

from polyregion.affine.tree.sizes import ArrayOp

from ...model.scopes import Induction, Scope
from ...model.zones import ZoneDomain, ZoneDomains, is_plain, sides_of
from ...presburger.conditions import TRUE
from ...presburger.sets import TooHard
from ...presburger.terms import Atom
from ...presburger.zones import EVERYWHERE, Difference
from ..intervals import is_nonnegative
from ..obligations import Obligation
from ..outcomes import SAFE, Limit, Outcome, Verdict
from ..questions import Question
from .conditions import ZoneFailing
from .tiles import point_loops
from .witnesses import ZoneCounterexamples


class ZoneSolver:
    """Decides for the ops of one function that have no requirements."""

    def __init__(self, domains: ZoneDomains) -> None:
        self._domains = domains
        self._tiles: dict[Scope, dict[Induction, Induction] | None] = {}

    def outcome(self, question: Question) -> Outcome | None:
        """None if zones do not decide it."""
        domain, broken = self._domains[question.scope], []
        for need in question.obligations:
            active = domain if need.active is TRUE else self._domains.narrowed(domain, sides_of(need.active))
            bounds = self._unproved(active, need)
            if bounds is None:
                return None
            broken += bounds
        if not broken:
            return SAFE
        if domain.is_exact and _is_one_element(question):
            return self._failure(question, domain, broken)
        return None

    def _unproved(self, domain: ZoneDomain, need: Obligation) -> list[Difference] | None:
        """The bounds that some point of the zone breaks. None if there may be more to it than those."""
        if need.unverified:
            return None
        bounds = []
        for side in sides_of(need.holds):
            if side is None:
                return None
            if side.low < 0 and (bound := Difference.of(side)):
                bounds.append(bound)
            elif not is_nonnegative(side):
                return None
        zone = self._domains.knowing(domain, (atom for bound in bounds for atom in bound[:2])).zone
        return [bound for bound in bounds if zone and not zone.implies(bound)]

    def _failure(self, question: Question, domain: ZoneDomain, broken: list[Difference]) -> Outcome | None:
        [need], loops = question.obligations, question.scope.inductions
        read = [atom for bound in broken for atom in bound[:2] if atom]
        leaves = [
            leaf for term in (*need.index, *need.shape) for atom, _ in term.parts for leaf in atom.leaves
        ]
        domain = self._domains.knowing(domain, (*read, *leaves))
        runs, tiles = domain.zone, self._point_loops(question.scope)
        if not domain.is_exact or runs is None or tiles is None:
            return None
        if any(loop.step > 1 and loop in read for loop in loops):
            return None
        if not all(map(is_plain, leaves)) or any(_is_other_loop(atom, loops) for atom in domain.atoms):
            return None
        fails = [zone for bound in broken if (zone := runs.where((bound.negation,)))]
        if not fails:
            return None
        hidden = set(loops)
        try:
            shadow = runs.shadow(hidden)
            running = EVERYWHERE.where(shadow)
            assert running is not None
            cases = [[bound for bound in zone.shadow(hidden) if bound not in shadow] for zone in fails]
            failing = ZoneFailing(question, self._domains, shadow, running, cases)
        except TooHard:
            return None
        verdict = Verdict.OUT_OF_BOUNDS if failing.is_always else Verdict.CONDITIONAL
        return Outcome(verdict, None, failing, ZoneCounterexamples(question, lambda: fails, tiles))

    def _point_loops(self, scope: Scope) -> dict[Induction, Induction] | None:
        if scope not in self._tiles:
            self._tiles[scope] = point_loops(self._domains[scope], scope.inductions)
        return self._tiles[scope]


def _is_one_element(question: Question) -> bool:
    """Whether all that the op needs is one element inside one shape."""
    if len(question.obligations) > 1 or isinstance(question.op, ArrayOp) or question.unknown_guards:
        return False
    [need] = question.obligations
    return need.kind is Limit.SHAPE and need.active is TRUE and not need.lanes


def _is_other_loop(atom: Atom, loops: Sequence[Induction]) -> bool:
    return isinstance(atom, Induction) and atom not in loops
