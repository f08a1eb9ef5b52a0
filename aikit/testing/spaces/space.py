"""All the contexts of one class that a test may try."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import NoneType
from typing import Any

from attrs import frozen
from hypothesis import reject
from hypothesis import strategies as st

from aikit.blackboard.sharing import shared_fields
from aikit.chart.definition import Definition
from aikit.conditions.thresholds import is_number
from aikit.conditions.tree import Expr
from aikit.conditions.values import as_condition
from aikit.engine.tooling import chart_of
from aikit.errors import DefinitionError, WrongTypeError, did_you_mean
from aikit.reflection.annotations import type_name
from aikit.testing.running import hunt
from aikit.testing.spaces.drawing import DrawingPlan
from aikit.testing.spaces.edges import Edges
from aikit.testing.spaces.hints import Hint, hints_in, mentions
from aikit.testing.spaces.shapes import (
    ANYWHERE,
    Choices,
    Chooser,
    RejectedError,
    ScalarLeaf,
    Shape,
    Slot,
)

_TRIES = 500


@frozen(eq=False)
class Sample:
    """A context, with the choices that made it. One from a user's own strategy has none."""

    ctx: object
    choices: Choices


class Space:
    """The contexts of one class. It takes the arguments of `contexts`, and has its errors."""

    def __init__(
        self, context: object, conditions: Sequence[Expr[Any]], overrides: Mapping[str, object]
    ) -> None:
        self.context, self._conditions, self._overrides = context, conditions, overrides
        place = f"contexts({type_name(context)})"
        hints = list(hints_in(conditions))
        self.overrides = {name.replace("__", "."): given for name, given in overrides.items()}
        plan = DrawingPlan(self.overrides, compared_in(hints))
        root = plan.record(context, "")
        if root is None:
            raise WrongTypeError(
                f"{place}: cannot tell how to build it. Give an attrs class, a dataclass or a "
                "Protocol, or write a strategy with st.builds()."
            )
        for path in sorted(self.overrides.keys() - set(plan.paths)):
            known = [each.replace(".", "__") for each in plan.paths]
            keyword = path.replace(".", "__")
            fix = did_you_mean(keyword, known) or f" It takes: {', '.join(known)}."
            raise DefinitionError(f"{place}: {keyword}: no such field to override.{fix}")
        suggest(hints, plan)
        self.root, self._drawn = root, plan.drawn

    def knowing(self, conditions: Iterable[Expr[Any]]) -> "Space":
        """Return the same space, with values near the thresholds of these conditions too."""
        return Space(self.context, [*self._conditions, *conditions], self._overrides)

    def samples(self) -> st.SearchStrategy[Sample]:
        """Return a strategy that draws samples from this space."""
        return samples_of(self.root)

    def build(self, choices: Mapping[Slot, Any]) -> Sample | None:
        """Build the context with these choices, or return None if a validator refuses it."""
        return _made(self.root, Chooser(choices))

    def by_default(self) -> Sample:
        """The context that has its own defaults, and the plainest values where it has none."""
        return (
            _made(self.root, Chooser(self.plainest.choices, keeps_defaults=True)) or self.plainest
        )

    def is_pinned(self, term: Expr[Any]) -> bool:
        """Whether the term seems to read a field for which the user gave just one value."""
        pins = [
            path
            for path in self.overrides
            if path not in self._drawn or len(self._drawn[path].likely()) == 1
        ]
        return any(mentions(hint, path) for hint in hints_in([term]) for path in pins)

    @cached_property
    def plainest(self) -> Sample:
        """The simplest context that the validators accept. Raises if none can be found."""
        if sample := self.build({}):
            return sample
        found: list[Sample] = []

        def take(sample: Sample) -> bool:
            found.append(sample)
            return True

        hunt(self.samples(), take, _TRIES)
        if not found:
            raise no_context()
        return found[-1]


def samples_of(shape: Shape) -> st.SearchStrategy[Sample]:
    """A strategy for the values of a shape."""

    @st.composite
    def drawn_contexts(draw: st.DrawFn) -> Sample:
        return _made(shape, Chooser({}, draw)) or reject()

    return drawn_contexts()


def _made(shape: Shape, chooser: Chooser) -> Sample | None:
    try:
        return Sample(shape.make(chooser), chooser.choices)
    except RejectedError:
        return None


def no_context() -> DefinitionError:
    """The error for a claim that would pass only because there is nothing to try it on."""
    return DefinitionError(
        "no context could be built: a validator or a filter turned down every one. "
        "Override the fields that it checks, as in contexts(Guard, hp=st.integers(1, 100))."
    )


def describe(ctx: object) -> str:
    """A context as text, with its `shared` fields, which its repr leaves out."""
    shared = [f"{name}={getattr(ctx, name, None)!r}" for name in shared_fields(type(ctx))]
    return f"{ctx!r} sharing {', '.join(shared)}" if shared else repr(ctx)


def conditions_in(sources: Iterable[object]) -> Iterator[Expr[Any]]:
    """Yield each source as a condition, and for a machine, all its conditions."""
    for source in sources:
        if isinstance(source, Definition):
            sites = (site for site in chart_of(source).sites if site.sampler is None)
            yield from {
                id(site.cond): site.cond for site in sites if site.cond is not None
            }.values()
        else:
            yield as_condition(source)


def compared_in(hints: Iterable[Hint]) -> dict[str, list[type]]:
    """Map each path to the types that it is compared with. If that is only None, add float."""
    found: defaultdict[str, dict[type, None]] = defaultdict(dict)
    for hint in hints:
        kinds = dict.fromkeys(float if is_number(x) else type(x) for x in hint.constants[:1])
        for path in () if hint.items else hint.paths:
            found[path] |= kinds
    return {
        path: [*kinds, float] if kinds.keys() <= {NoneType} else [*kinds]
        for path, kinds in found.items()
    }


def suggest(hints: Sequence[Hint], plan: DrawingPlan) -> None:
    """Give each field the constants and the other fields that are mentioned along with it."""
    at: defaultdict[str, list[ScalarLeaf]] = defaultdict(list)
    below: defaultdict[str, list[ScalarLeaf]] = defaultdict(list)
    by_name: defaultdict[str, list[str]] = defaultdict(list)
    constants = [constant for hint in hints for constant in hint.constants]
    others = {kind: Edges(kind, constants) for kind in ANYWHERE}
    for scalar in plan.scalars:
        at[scalar.path].append(scalar)
        below[scalar.path.rpartition(".")[0]].append(scalar)
        scalar.others = others[scalar.kind]
    known = dict.fromkeys(plan.paths)
    for path in known:
        by_name[path.rpartition(".")[2]].append(path)

    # Constants that belong to no known field, as with a property, are tried for every field.
    loose: list[object] = []
    for hint in hints:
        named = [path for name in sorted(hint.names) for path in by_name.get(name, ())]
        paths = list(dict.fromkeys([*(path for path in hint.paths if path in known), *named]))
        about = [scalar for path in paths for scalar in at[path]]
        # Code that names a position, as in `ctx.pos.distance_to`, is about its coordinates.
        about += [each for path in named for each in below[path] if each.axis is not None]
        if not about and known.keys().isdisjoint(hint.paths):
            loose += hint.constants
        for item in hint.items:
            plan.offer_item(hint.paths[0], item)
        for path in plan.drawn.keys() & paths:
            plan.drawn[path].constants += hint.constants
        for scalar in about:
            scalar.constants += hint.constants
            scalar.infinities += hint.infinities if scalar.path in hint.paths else ()
            scalar.partners += [path for path in paths if path != scalar.path]
    # A field must reach its partner's thresholds for the two to meet there.
    own = {path: [c for each in found for c in each.constants] for path, found in at.items()}
    for scalar in plan.scalars:
        scalar.partners = list(dict.fromkeys(scalar.partners))
        scalar.constants += [c for path in scalar.partners for c in own.get(path, ())] + loose
