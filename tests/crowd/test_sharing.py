"""What brains would share is shared in a crowd, and what each would own is not."""

import copy
import dataclasses
from typing import Any, NamedTuple

import numpy as np
import pytest
from attrs import Factory, define, field, frozen

from aikit import DefinitionError, State, StateMachine, UsageError, named, state
from aikit.crowd import Crowd
from aikit.saves import save


@dataclasses.dataclass
class Weather:
    wind: float = 0.0


@frozen
class Sky:
    weather: Weather


class Pair(NamedTuple):
    first: Weather
    second: float = 1.0


class Field:
    GROWTH = 2.0

    def __init__(self):
        self.grass = np.zeros(1)


@define
class Cow:
    given: Any
    eaten: float = field(default=0.0, converter=float)  # so that spawning runs the constructor
    x: float = 0.0


def updating(update):
    return StateMachine("cow", state("graze", update=update))


def problems_of(machine, context, **given):
    with pytest.raises(DefinitionError) as caught:
        Crowd(machine, context, **given)
    return str(caught.value)


@pytest.mark.parametrize(
    ("given", "weather_in"),
    [
        (Weather(), lambda given: given),
        (Sky(Weather()), lambda given: given.weather),
        (Pair(Weather()), lambda given: given.first),
        (((1, Sky(Weather())),), lambda given: given[0][1].weather),
    ],
)
def test_a_number_of_a_shared_object_is_refused_wherever_that_object_is(given, weather_in):
    def read(ctx, dt):
        ctx.x = weather_in(ctx.given).wind

    def write(ctx, dt):
        weather_in(ctx.given).wind = dt

    assert "'wind' of the shared Weather may change" in problems_of(
        updating(read), Cow, given=given
    )
    assert "cannot be assigned" in problems_of(updating(write), Cow, given=given)


def test_a_frozen_default_that_holds_a_mutable_object_is_refused():
    @define
    class Bird:
        sky: Sky = Sky(Weather())

    assert "would share the default of sky" in problems_of(StateMachine("m", "a"), Bird)


def graze(ctx, dt):
    meadow, bite = ctx.given
    ctx.x += meadow.grass[0] * meadow.GROWTH * bite


def test_a_frozen_value_that_holds_a_shared_object_stays_with_it():
    meadow = Field()
    crowd = Crowd(updating(graze), Cow, given=(meadow, 0.5))
    crowd.spawn(2)
    meadow.grass[...] = 3
    twin = copy.deepcopy(crowd)
    meadow.grass[...] = 4
    crowd.tick(1), twin.tick(1)
    assert (crowd["x"].tolist(), twin["x"].tolist()) == ([4, 4], [3, 3])
    assert crowd.brain(0).ctx.given == (meadow, 0.5)


@pytest.mark.parametrize(("name", "new"), [("grass", np.ones(1)), ("GROWTH", 3.0)])
def test_assigning_to_what_was_compiled_in_is_an_error_until_it_is_undone(name, new):
    meadow = Field()
    crowd = Crowd(updating(graze), Cow, given=(meadow, 0.5))
    crowd.spawn(2)
    before, old = save(crowd), getattr(meadow, name)
    setattr(meadow, name, new)
    for call in (crowd.tick, crowd.spawn, crowd.despawn):
        with pytest.raises(UsageError, match=f"'{name}' of the shared Field has been assigned"):
            call(1)
    assert save(crowd) == before
    setattr(meadow, name, old)
    crowd.tick(1)


def test_an_object_is_not_read_after_the_value_that_held_it_is_replaced():
    @define
    class Bird:
        skies: tuple[Weather, Weather] = Factory(lambda: (Weather(), Weather()))
        x: float = 0.0

    def update(ctx, dt):
        old = ctx.skies[0]
        ctx.skies = Weather(1.0), Weather(2.0)
        ctx.x = old.wind

    assert "of before it was assigned" in problems_of(updating(update), Bird)


@define
class Remember(State):
    seen: Any

    def update(self, ctx, dt):
        (self.seen.grass if isinstance(self.seen, Field) else self.seen)[0] += 1


@pytest.mark.parametrize("seen", [np.zeros(1), Field()])
def test_an_array_of_which_each_brain_would_have_a_copy_cannot_be_written(seen):
    as_target = StateMachine("m", "a", Remember)
    as_target.go("a", to=Remember(seen))
    for machine in (StateMachine("m", named("a", Remember(seen))), as_target):
        assert "the arrays of a configured state" in problems_of(machine, Cow, given=0)
    assert getattr(seen, "grass", seen).flags.writeable
