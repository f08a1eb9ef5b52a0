"""Values for the varied fields that are likely to make a condition hold.

Nothing is written, and no function of the user's is called: the script would not replay otherwise.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import inf, nextafter
from random import Random
from typing import Any

from aikit.blackboard.inspection import keys_behind
from aikit.conditions.timed import Latch
from aikit.conditions.tree import Expr, Junction, Not, parts_of
from aikit.conditions.values import OPERATORS, Arithmetic, Compare, PathValue, Truthy, Value
from aikit.testing.spaces.edges import Edges
from aikit.testing.spaces.hints import Hint, hints_in, mentions
from aikit.testing.stories.inputs import Knob

_MAX_TRIED = 300


class _UnknownError(Exception):
    """The value depends on a function of the user's."""


class Aim:
    """Picks values for the varied fields that are likely to make a condition hold."""

    def __init__(self, dice: Random) -> None:
        self._dice = dice
        # Each term is stored beside its hints to keep it alive, so that its id is not reused.
        self._hints: dict[int, tuple[Expr[Any], list[Hint]]] = {}

    def writes_for(self, cond: Expr[Any], ctx: object, knobs: Sequence[Knob]) -> dict[Knob, object]:
        """Pick one value for each knob that the condition seems to depend on."""
        writes: dict[Knob, object] = {}
        settled: list[tuple[Expr[Any], bool]] = []
        for term, wanted in self._terms(cond, True):
            if id(term) not in self._hints:
                self._hints[id(term)] = term, list(hints_in([term]))
            hints = self._hints[id(term)][1]
            about = [knob for knob in knobs if any(mentions(hint, knob.name) for hint in hints)]
            settled.append((term, wanted))
            for knob in self._dice.sample(about, len(about)):
                values = {each.name: value for each, value in writes.items()}
                options = self._options(knob, hints[0], term, ctx, values)
                # Of the values that suit this term, one is best that spoils no earlier term.
                writes[knob] = max(
                    self._dice.sample(options, min(len(options), _MAX_TRIED)),
                    key=lambda option: sum(
                        _outcome(each, ctx, values | {knob.name: option}) is outcome
                        for each, outcome in settled[-8:]
                    ),
                )
        return writes

    def _terms(self, cond: Expr[Any], wanted: bool) -> Iterator[tuple[Expr[Any], bool]]:
        """Yield terms with the results that would together give `cond` the result `wanted`."""
        parts = parts_of(cond)
        if isinstance(cond, Latch):
            yield from self._terms(cond.on if wanted else cond.off, True)
        elif isinstance(cond, Junction) and wanted is cond.decisive:
            yield from self._terms(self._dice.choice(parts), wanted)
        elif parts:
            for part in parts:
                yield from self._terms(part, wanted != isinstance(cond, Not))
        else:
            yield cond, wanted

    def _options(
        self, knob: Knob, hint: Hint, term: Expr[Any], ctx: object, values: dict[str, object]
    ) -> list[object]:
        options: list[object] = []
        for scalar in knob.scalars:
            constants = [*hint.constants, *_tipping_point(term, knob.name, ctx, values)]
            near = Edges(scalar.kind, constants).values
            if scalar.kind is float:
                exact = [each for each in near if each in constants]
                near = near + [nextafter(each, way) for each in exact for way in (-inf, inf)]
            options += filter(scalar.allows, near)
        if not options or _outcome(term, ctx, values | {knob.name: options[0]}) is not None:
            options += self._dice.sample(knob.values, min(len(knob.values), _MAX_TRIED))
        else:
            options.append(self._dice.choice(knob.values))
        return options


def _outcome(term: Expr[Any], ctx: object, values: dict[str, object]) -> bool | None:
    """Evaluate a term with these values for some paths. Return None if that cannot be done."""
    with suppress(Exception):
        if isinstance(term, Truthy):
            return bool(_read(term.value, ctx, values))
        if isinstance(term, Compare):
            left, right = _read(term.left, ctx, values), _read(term.right, ctx, values)
            return bool(OPERATORS[term.symbol](left, right))
    return None


def _tipping_point(
    term: Expr[Any], name: str, ctx: object, values: dict[str, object]
) -> list[float]:
    """Solve for the field's value at which a comparison's sides are equal, assuming linearity."""
    if isinstance(term, Compare):
        with suppress(Exception):
            one, two = (
                _read(term.left, ctx, values | {name: x})
                - _read(term.right, ctx, values | {name: x})
                for x in (1, 2)
            )
            return [round(1 - one / (two - one), 9)]
    return []


def _read(value: object, ctx: object, values: dict[str, object]) -> Any:
    if isinstance(value, Arithmetic):
        operands = [_read(each, ctx, values) for each in value.operands]
        return Arithmetic.OPERATORS[value.symbol][0](*operands)
    if isinstance(value, PathValue):
        found, path = ctx, ""
        for name in value.path.split("."):
            path = f"{path}.{name}".removeprefix(".")
            is_property = isinstance(getattr(type(found), name, None), property)
            if is_property and path not in values and name not in keys_behind(found):
                raise _UnknownError
            found = values[path] if path in values else getattr(found, name)
        return found
    if isinstance(value, Value):
        raise _UnknownError
    return value
