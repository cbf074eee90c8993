"""Which functions to compare: namesakes in two modules, or one function from dump to dump."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from polyregion.affine.targets import Target, as_tree
from polyregion.affine.tree import Call, Function, Module

from ..model.assumptions.syntax import Assumption, as_assumptions
from .difference import Difference
from .functions import compare_functions, not_compared


def compare(
    before: Target, after: Target | None = None, *, assume: str | Iterable[str] = ()
) -> list[Difference]:
    """Where two versions write other elements of an argument or global, or read the first values of others.

    Functions of modules are paired by name, and arguments by position. What cannot be decided is in the list
    too, without `is_decided`. So an empty list proves that both touch the same memory, though not that they
    compute the same. Given one module that is a dump of passes, it finds the pass that makes each difference.
    """
    before = as_tree(before)
    after = None if after is None else as_tree(after)
    given = [before] if after is None else [before, after]
    functions = [function for version in given for function in _functions(version)]
    return Comparison(before, after, as_assumptions(assume, functions)).differences


def is_dump(version: Function | Module) -> bool:
    return isinstance(version, Module) and any(part.dump for part in version.parts)


class Comparison:
    """`compared` has the latest version of each function compared. Raises ValueError if none can be."""

    def __init__(
        self, before: Function | Module, after: Function | Module | None, assumptions: Sequence[Assumption]
    ) -> None:
        self._assumptions = assumptions
        self.differences: list[Difference] = []
        self.compared: list[Function] = []
        if after is None and not is_dump(before):
            raise ValueError("give two versions, or one dump of `mlir-opt --mlir-print-ir-after-all`")
        if after is None:
            self._follow(_functions(before))
        elif is_dump(before):
            raise ValueError("the earlier version is a dump of passes; give it alone, or after its input")
        elif is_dump(after):
            self._follow([*_functions(before), *_functions(after)])
        elif isinstance(before, Function) and isinstance(after, Function):
            self._add(before, after)
        else:
            self._pair(before, after)

    def _add(self, before: Function, after: Function) -> None:
        self.compared.append(after)
        self.differences += compare_functions(before, after, self._assumptions)

    def _pair(self, before: Function | Module, after: Function | Module) -> None:
        old, new = _by_name(_functions(before)), _by_name(_functions(after))
        if not old.keys() & new.keys():
            raise ValueError(
                f"no function is in both versions: one has {_names(old)}, the other {_names(new)}"
            )
        for name, namesakes in old.items():
            if len(namesakes) == len(new.get(name, ())):
                for pair in zip(namesakes, new[name], strict=True):
                    self._add(*pair)
            elif name in new:
                why = f"{len(namesakes)} functions had that name, and now {len(new[name])} have"
                self.differences.append(not_compared(new[name][0], why))
        if isinstance(before, Module) and isinstance(after, Module):
            self.differences += _unpaired(before, new, "only the earlier version has it")
            self.differences += _unpaired(after, old, "only the later version has it")

    def _follow(self, versions: Sequence[Function]) -> None:
        histories: dict[Hashable, _History] = {}
        in_part: dict[tuple[Function, str | None], int] = {}
        for version in versions:
            if version.name is None:
                continue
            # Namesakes in one dump are in different modules, and keep their order.
            rank = in_part[version.part, version.name] = in_part.get((version.part, version.name), -1) + 1
            if history := histories.get((version.name, rank)):
                self.differences += history.advance(version, self._assumptions)
            else:
                histories[version.name, rank] = _History(version, version)
        self.compared = [history.latest for history in histories.values()]


@dataclass
class _History:
    """One function, from dump to dump."""

    latest: Function
    #: The version before the steps that could not be decided. Without those, it is the latest.
    anchor: Function
    said: set[Hashable] = field(default_factory=set)

    def advance(self, version: Function, assumptions: Sequence[Assumption]) -> Iterator[Difference]:
        """What the step to `version` is the first to change, or to leave undecided."""
        previous, self.latest = self.latest, version
        step = compare_functions(previous, version, assumptions)
        found = [_blamed(each, _pass_between(previous, version), "") for each in step]
        is_settled = all(each.is_decided for each in step)
        if self.anchor is not previous:
            leap = compare_functions(self.anchor, version, assumptions)
            made_now = {_topic(each) for each in step if each.is_decided}
            earlier = [each for each in leap if each.is_decided and _topic(each) not in made_now]
            since = f", or in an earlier pass since line {self.anchor.location.line}"
            found += [_blamed(each, _pass_between(previous, version), since) for each in earlier]
            is_settled = all(each.is_decided for each in leap)
        if is_settled or len(version.arguments) != len(self.anchor.arguments):
            self.anchor = version
        fresh = [each for each in found if _topic(each) not in self.said]
        self.said.update(map(_topic, fresh))
        yield from fresh


def _topic(difference: Difference) -> Hashable:
    return difference.memref, difference.kind, difference.is_decided


def _pass_between(earlier: Function, later: Function) -> str | None:
    """A dump from before a pass names the one that makes the next dump."""
    header = later.part.dump
    if header and header.startswith("Before "):
        header = earlier.part.dump
    return header and header.replace("Before ", "After ", 1)


def _blamed(difference: Difference, dump: str | None, doubt: str) -> Difference:
    if dump is None:
        return difference
    message = f"after {dump.removeprefix('After ')}{doubt}, {difference.message}"
    return replace(difference, message=message, dump=dump)


def _functions(version: Function | Module) -> list[Function]:
    return [version] if isinstance(version, Function) else version.functions


def _by_name(functions: Iterable[Function]) -> dict[str | None, list[Function]]:
    found: dict[str | None, list[Function]] = {}
    for function in functions:
        found.setdefault(function.name, []).append(function)
    return found


def _names(functions: dict[str | None, list[Function]]) -> str:
    labels = [namesakes[0].label for namesakes in functions.values()]
    if len(labels) > 3:
        labels[3:] = ["more"]
    return ", ".join(labels) or "none"


def _unpaired(module: Module, others: Iterable[str | None], why: str) -> list[Difference]:
    """One that a pass has inlined or outlined is compared as a part of its callers."""
    called = {op.callee for function in module.functions for op in function.walk() if isinstance(op, Call)}

    def is_part_of_others(function: Function) -> bool:
        return function in called and (function.visibility != "public" or bool(function.launch_sizes))

    lone = (function for function in module.functions if function.name not in others)
    return [not_compared(function, why) for function in lone if not is_part_of_others(function)]
