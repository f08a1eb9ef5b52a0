"""What a script may do to agents: the events that it sends, and the values that it writes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from attrs import Factory, define
from hypothesis import strategies as st

from aikit.blackboard import Blackboard, Key
from aikit.blackboard.inspection import keys_behind
from aikit.chart.build import Chart
from aikit.conditions.paths import check_path
from aikit.conditions.text import as_text
from aikit.conditions.values import PathValue
from aikit.errors import DefinitionError, WrongTypeError, did_you_mean
from aikit.reflection.annotations import type_name
from aikit.reflection.layout import layout_of
from aikit.states import label
from aikit.testing.callbacks import callbacks_in
from aikit.testing.running import some_values
from aikit.testing.spaces.drawing import DrawingPlan
from aikit.testing.spaces.hints import Hint, hint_of, hints_in, mentions
from aikit.testing.spaces.shapes import Drawn, Fixed, OneOf, ScalarLeaf, Shape, Unfilled
from aikit.testing.spaces.space import compared_in, samples_of, suggest
from aikit.testing.stories.actions import StorySubject, VariedPlace
from aikit.testing.stories.playthrough import brains_in
from aikit.world.api import World

_SAMPLES = 200


@define(eq=False)
class Knob:
    """One item of `vary` at one place, with the `values` that it may take, the simplest first."""

    name: str
    place: VariedPlace
    values: Sequence[object]
    scalars: list[ScalarLeaf] = Factory(
        list
    )  # Unless the user gave a strategy, any of these will do.


def hints_of(chart: Chart) -> list[Hint]:
    """List hints for a chart's conditions, filters, actions, scores, hooks and scripts."""
    hints = list(hints_in(site.cond for site in chart.sites if site.cond is not None))
    code = {id(each.function): each.function for each in callbacks_in(chart)}
    return hints + [hint_of(each) for each in code.values()]


def event_pools(events: object, hints: Sequence[Hint]) -> list[Sequence[object]]:
    """For each item of `events`, the values that it stands for."""
    if isinstance(events, st.SearchStrategy):
        events = [events]
    if isinstance(events, str | Mapping) or not hasattr(events, "__iter__"):
        raise WrongTypeError(f"events is {label(events)}. Give a list of events or strategies.")
    items = sorted(events, key=label) if isinstance(events, set | frozenset) else events
    return [_values_of_event(each, hints) for each in items]


def _values_of_event(event: object, hints: Sequence[Hint]) -> Sequence[object]:
    if isinstance(event, st.SearchStrategy):
        return _not_empty(
            sorted(some_values(event, _SAMPLES), key=_plainness), f"events: {event!r}"
        )
    if not isinstance(event, type):
        return [event]
    plan = DrawingPlan({}, {})
    if (shape := plan.any_of(event, "")) is None:
        raise WrongTypeError(
            f"events: cannot tell how to build {label(event)}. Give an instance, or a strategy."
        )
    suggest(hints, plan)
    return _not_empty(_some_of(shape), f"events: {label(event)}")


def knobs_in(subject: StorySubject, vary: object, hints: Sequence[Hint]) -> list[Knob]:
    """A knob for each place in the subject that an item of `vary` names."""
    if isinstance(vary, str | Key | PathValue) or not hasattr(vary, "__iter__"):
        raise WrongTypeError(
            f"vary is {label(vary)}. Give a list of fields and keys, or a dict of strategies."
        )
    items = sorted(vary, key=str) if isinstance(vary, set | frozenset) else vary
    knobs = []
    for item in items:
        given = vary[item] if isinstance(vary, Mapping) else None
        if isinstance(vary, Mapping) and not isinstance(given, st.SearchStrategy | list | range):
            raise WrongTypeError(
                f"vary: {item} has {label(given)}. Give a strategy, or a list of values."
            )
        first: dict[object, Knob] = {}
        for place, name, owner, annotation in _places(subject, item):
            if (name, owner) not in first:
                first[name, owner] = _knob(place, name, owner, annotation, given, hints)
            knobs.append(Knob(name, place, first[name, owner].values, first[name, owner].scalars))
    return knobs


def _knob(
    place: VariedPlace,
    name: str,
    owner: type,
    annotation: object,
    given: Any,
    hints: Sequence[Hint],
) -> Knob:
    if isinstance(given, list | range):
        return Knob(name, place, _not_empty(given, f"vary: {name}"))
    about = [hint for hint in hints if mentions(hint, name)]
    # A field that no code names may be read through a property, so any threshold could be its own.
    about = about or [Hint([name], constants=hint.constants) for hint in hints]
    plan = DrawingPlan({} if given is None else {name: given}, compared_in(about))
    if (shape := plan.field(annotation, name, owner=owner)) is None:
        raise WrongTypeError(
            f"vary: cannot make up values for {name} ({type_name(annotation)}). "
            f"Give them, as in vary={{{name!r}: st.sampled_from([...])}}."
        )
    suggest(about, plan)
    options = shape.options if isinstance(shape, OneOf) else [shape]
    values = [each for option in options for each in _values_of(option)]
    scalars = [each for each in options if isinstance(each, ScalarLeaf)]
    return Knob(name, place, _not_empty(values, f"vary: {name}"), scalars)


def _values_of(shape: Shape) -> Sequence[object]:
    if isinstance(shape, Fixed):
        return [] if isinstance(shape.value, Unfilled) else [shape.value]
    if isinstance(shape, ScalarLeaf):
        return shape.likely()
    return sorted(shape.likely(), key=_plainness) if isinstance(shape, Drawn) else _some_of(shape)


def _some_of(shape: Shape) -> list[object]:
    samples = some_values(samples_of(shape), _SAMPLES)
    return sorted((sample.ctx for sample in samples), key=_plainness)


def _plainness(value: object) -> tuple[object, ...]:
    """A sort key that puts first the values that read best in a story."""
    text = as_text(value)
    return len(text), text


def _not_empty(values: Sequence[object], place: str) -> Sequence[object]:
    if not values:
        raise DefinitionError(f"{place} has no values. Give some, or leave it out.")
    return values


def _places(subject: StorySubject, item: object) -> list[tuple[VariedPlace, str, type, object]]:
    """List the places that a `vary` item names, each with its name, owner class and type."""
    agents = {x.name if isinstance(subject, World) else None: x.ctx for x in brains_in(subject)}
    if isinstance(item, Key):
        found = [each for agent, ctx in agents.items() for each in _key_places(agent, ctx, item)]
        if not found and isinstance(subject, World) and item in subject.board.keys():  # noqa: SIM118
            found = [(VariedPlace(None, (), item), item.name)]
        if not found:
            raise DefinitionError(
                f"vary: no context has a field or a board with {item!r}, and nor does a world's "
                "own board. Declare the key there, or leave it out."
            )
        return [(place, name, object, item.type) for place, name in found]
    if not isinstance(item, str | PathValue):
        raise WrongTypeError(f"vary: {label(item)} is neither a field's name nor a Key. Give one.")
    path = item.path if isinstance(item, PathValue) else item.replace("__", ".")
    places = []
    known: list[str] = []
    for agent in agents:
        place = VariedPlace(agent, tuple(path.split(".")))
        holder = place.holder(subject)
        known += layout_of(type(holder)).readable
        if holder is not None and hasattr(holder, place.path[-1]):
            annotation: object = Any
            with suppress(DefinitionError):
                annotation = check_path(holder.__class__, place.path[-1])
            if annotation is Any and (present := place.read(holder)) is not None:
                annotation = type(present)
            places.append((place, path, holder.__class__, annotation))
    if not places:
        fix = did_you_mean(path.rpartition(".")[2], known) or " Check its name."
        raise DefinitionError(f"vary: no context has a field {path!r} at the start.{fix}")
    return places


def _key_places(agent: str | None, ctx: object, key: Key[Any]) -> Iterator[tuple[VariedPlace, str]]:
    for name, behind in keys_behind(ctx).items():
        if behind == key:
            yield VariedPlace(agent, (name,)), name
            return
    held = [((name,), each) for name, each in layout_of(type(ctx)).attributes(ctx).items()]
    for path, board in [((), ctx), *held]:
        if isinstance(board, Blackboard) and key in board.keys():  # noqa: SIM118
            yield VariedPlace(agent, path, key), key.name
            return
