"""Compares two versions of one function, memref by memref."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle

from polyregion.affine.text.limits import deep_recursion
from polyregion.affine.tree import Function, Global, globals_beside

from ..model import model_of
from ..model.assumptions.syntax import Assumption
from ..model.counterparts import Visible
from ..presburger import sets
from .cases import BUDGET, Case, Example, MemoryCase, Outcome
from .difference import Difference, Use, change_words, use_words
from .signatures import Signature, has_same_elements, incomparable, mismatch

#: Values for the parameters that are multiplied. Each row is repeated for as many as there are.
_TRIALS = (1,), (2,), (3,), (2, 3, 5), (5, 3, 2), (8,), (13, 17, 19), (32,), (67, 65, 33)


def compare_functions(
    before: Function, after: Function, assumptions: Sequence[Assumption]
) -> list[Difference]:
    """Raises AssumptionError."""
    if why := mismatch(before, after):
        return [not_compared(after, why)]
    signature = Signature(model_of(before, assumptions), model_of(after, assumptions))
    with deep_recursion():
        return list(_Comparison(signature).differences())


def not_compared(function: Function, reason: str) -> Difference:
    return Difference(function.name, f"{function.label} is not compared: {reason}", function, reason=reason)


class _Comparison:
    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.before, self.after = signature.before.function, signature.after.function
        self.general = Case(signature, {})
        self._trials: dict[tuple[tuple[str, int], ...], Case] = {}

    def differences(self) -> Iterator[Difference]:
        try:
            with sets.budget(BUDGET):
                is_void = self.general.allowed.is_empty()
                broken = self.general.broken_demand()
        except sets.TooHard as error:
            yield not_compared(self.after, str(error))
            return
        if is_void:
            yield not_compared(self.after, "no arguments suit both versions")
            return
        excluded: dict[Visible, str | None] = dict(incomparable(self.before, self.after))
        excluded |= self._excluded_globals()
        for memory in self.general.memories:
            if memory not in excluded:
                for kind, outcome in self._outcomes(memory).items():
                    yield from self._worded(memory, kind, outcome)
        for memory, why in excluded.items():
            if why:
                message = f"{self._label(memory)} of {self.before.label} is not compared: {why}"
                yield replace(self._about(memory), message=message, reason=why)
        doubts = [doubt for trace in self.general.traces.values() for doubt in trace.doubts]
        if broken:
            doubts.insert(0, f"there are now arguments for which {broken}")
        for why in doubts[:1]:
            message = f"{self.before.label} is not compared in full: {why}"
            yield Difference(self.before.name, message, self.after, reason=why)

    def _excluded_globals(self) -> dict[Visible, str | None]:
        """Each with why that is worth saying. A constant that a pass made or folded away is not."""
        old, new = (_globals(function) for function in (self.before, self.after))
        found: dict[Visible, str | None] = {}
        for name in self.general.memories:
            declared = [each[name] for each in (old, new) if name in each]
            is_touched_by_both = all(name in trace.touches for trace in self.general.traces.values())
            if len(declared) == 1 and declared[0].is_constant and not is_touched_by_both:
                found[name] = None
            elif len(declared) == 2 and not has_same_elements(declared[0].type, declared[1].type):
                found[name] = f"its type was {declared[0].type}, and is now {declared[1].type}"
        return found

    def _outcomes(self, memory: Visible) -> dict[Use, Outcome]:
        """What products leave open is tried at a few values. That can show a difference, not its absence."""
        outcomes, factors = _outcomes(self.general, memory)
        for row in _TRIALS if factors else ():
            if all(outcome.is_decided for outcome in outcomes.values()):
                break
            for kind, tried in _outcomes(self._trial(dict(zip(factors, cycle(row)))), memory)[0].items():
                if not outcomes[kind].is_decided and any(example.is_certain for example in tried.examples):
                    outcomes[kind] = tried
        return outcomes

    def _trial(self, values: Mapping[str, int]) -> Case:
        key = tuple(values.items())
        if key not in self._trials:
            self._trials[key] = Case(self.signature, values)
        return self._trials[key]

    def _worded(self, memory: Visible, kind: Use, outcome: Outcome) -> Iterator[Difference]:
        blank = replace(self._about(memory), kind=kind, reason=outcome.doubt)
        for example in outcome.examples:
            message = f"{self.before.label} {self._change(memory, kind, example)}"
            yield replace(
                blank,
                message=message if example.is_certain else f"{message}: {outcome.doubt}",
                node=example.op or blank.node,
                only_in=example.only_in,
                element=example.element,
                parameters=example.parameters,
            )
        if outcome.doubt and not outcome.examples:
            question = f"{self.before.label} {use_words(kind, self._label(memory))}"
            yield replace(blank, message=f"cannot tell whether {question}: {outcome.doubt}")

    def _change(self, memory: Visible, kind: Use, example: Example) -> str:
        element = f"{self._label(memory)}{list(example.element)}"
        words = change_words(kind, example.only_in, element, example.is_certain)
        shown = [each for each in self.signature.before.parameters if each.name in example.relevant]
        if shown:
            words += f" when {', '.join(f'{each} = {example.parameters[each.name]}' for each in shown)}"
        return words if example.is_inside else f"{words}, which is out of bounds"

    def _about(self, memory: Visible) -> Difference:
        name = self.before.arguments[memory].name if isinstance(memory, int) else memory
        return Difference(self.before.name, "", self.after, memref=name)

    def _label(self, memory: Visible) -> str:
        if isinstance(memory, int):
            return str(self.before.arguments[memory])
        return self.before.notation.symbol(memory)


def _globals(function: Function) -> dict[Visible, Global]:
    return {each.symbol: each for each in globals_beside(function)}


def _outcomes(case: Case, memory: Visible) -> tuple[dict[Use, Outcome], list[str]]:
    """Also gives the parameters to fix in order to learn more."""
    try:
        with sets.budget(BUDGET):
            compared = MemoryCase(case, memory)
            gaps = {kind: compared.gaps(kind) for kind in Use}
        outcomes = {
            kind: Outcome([compared.example(gap, kind) for gap in found], doubt)
            for kind, (found, doubt) in gaps.items()
        }
    except sets.TooHard as error:
        return dict.fromkeys(Use, Outcome(doubt=str(error))), []
    return outcomes, compared.factors()
