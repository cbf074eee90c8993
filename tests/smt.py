"""Conditions as z3 formulas, so that z3 can judge the prover. It shares no code with that."""

import z3

from polyregion.analysis.presburger import conditions as c
from polyregion.analysis.presburger import terms as t

RESOURCE_LIMIT = 2_000_000


def satisfiable(converter, conditions):
    """True, False, or None where z3 gives up."""
    translation, solver = Translation(converter), z3.SimpleSolver()
    solver.set("rlimit", RESOURCE_LIMIT)
    solver.add(*map(translation.condition, conditions))
    solver.add(*translation.facts)
    return {"sat": True, "unsat": False}.get(str(solver.check()))


class Translation:
    def __init__(self, converter):
        self.converter, self.atoms, self.facts = converter, {}, []

    def condition(self, condition):
        terms, parts = map(self.term, condition.terms), list(map(self.condition, condition.parts))
        match condition:
            case c.NonNegative():
                return next(terms) >= 0
            case c.IsZero():
                return next(terms) == 0
            case c.All():
                return z3.And(parts)
            case c.Not():
                return z3.Not(parts[0])
            case c.Exists():
                return z3.Exists([self.atom(condition.variable)], parts[0])
        raise NotImplementedError(condition)

    def term(self, term):
        return z3.Sum(z3.IntVal(term.constant), *(weight * self.atom(atom) for atom, weight in term.parts))

    def atom(self, atom):
        if atom not in self.atoms:
            self.atoms[atom] = self.operation(atom) if atom.operands else z3.Int(f"x{len(self.atoms)}")
            if not atom.operands:
                self.facts.append(self.condition(self.converter.fact(atom)))
        return self.atoms[atom]

    def operation(self, atom):
        first, *others = map(self.term, atom.operands)
        match atom:
            case t.Monomial():
                return z3.Product(first, *others)
            case t.Quotient():
                return first / atom.divisor
            case t.Remainder():
                return first % atom.divisor
            case t.Division(operator="floordiv"):
                return z3.If(others[0] < 0, -first / -others[0], first / others[0])
            case t.Division():
                return z3.If(others[0] < 0, -(-first % -others[0]), first % others[0])
            case c.Choice():
                return z3.If(self.condition(atom.condition), first, others[0])
        for other in others:
            first = z3.If(other < first, other, first)
        return first
