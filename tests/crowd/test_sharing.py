"""What brains would share is shared in a crowd, and what each would own is not."""

import copy
import dataclasses
import threading
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
from attrs import Factory, define, field, frozen

from aikit import DefinitionError, State, StateMachine, UsageError, named, state
from aikit.crowd import Crowd
from aikit.saves import SaveError, restore, save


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
        with pytest.raises(UsageError, match=f"`given.0.{name}`, .* has changed since"):
            call(1)
    assert save(crowd) == before
    setattr(meadow, name, old)
    crowd.tick(1)


def test_a_method_that_is_patched_on_a_shared_object_is_noticed():
    class Well:
        def depth(self):
            return 1.0

    well = Well()
    crowd = Crowd(updating(lambda c, dt: setattr(c, "x", c.given.depth())), Cow, given=well)
    with patch.object(well, "depth"), pytest.raises(UsageError, match=r"`given\.depth`"):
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


class Farm:
    def __init__(self):
        self.lock, self.meadow = threading.Lock(), Field()
        self.sheds, self.rain = (np.zeros((2, 2), np.int8), np.zeros((2, 2), np.int8)), np.ones(1)


def trample(ctx, dt):
    farm = ctx.given
    farm.meadow.grass[0] += farm.rain[0]
    stalls = farm.sheds[int(ctx.x)][1]
    stalls[0] += 1


def cows_on(farm):
    crowd = Crowd(updating(trample), Cow, given=farm)
    crowd.spawn(2, x=[0, 1])
    crowd.tick(1)
    return crowd


def written_in(farm):
    return farm.meadow.grass.sum(), *(each.sum() for each in farm.sheds)


def test_a_save_holds_just_the_shared_arrays_that_hooks_write():
    data, crowd = save(cows_on(Farm())), cows_on(farm := Farm())
    assert list(data["crowd"]["shared"]) == [
        "given.meadow.grass",
        "given.sheds[0]",
        "given.sheds[1]",
    ]
    crowd.tick(1)
    farm.rain[0] = 5
    restore(crowd, data)
    assert (written_in(farm), farm.rain[0]) == ((2, 1, 1), 5)


def test_a_shared_array_that_does_not_fit_the_save_is_refused_and_none_is_written():
    farm = Farm()
    farm.sheds = farm.sheds[0], np.zeros((2, 3), np.int8)
    data, crowd = save(cows_on(Farm())), cows_on(farm)
    crowd.tick(1)
    with pytest.raises(SaveError, match=r"'given.sheds\[1\]' was saved .* shape \[2, 2\]"):
        restore(crowd, data)
    with pytest.raises(SaveError, match="no hook writes to one of that name"):
        restore(crowd, data, renamed={"given.sheds[1]": "barn"})
    assert written_in(farm) == (4, 2, 2)
    restore(crowd, data, renamed={"given.sheds[1]": None})
    assert written_in(farm) == (2, 1, 2)


def test_a_brain_that_is_copied_out_has_its_own_copy_of_what_hooks_write():
    brain = cows_on(farm := Farm()).brain(1)
    brain.tick(1)
    own = brain.ctx.given
    assert (written_in(farm), written_in(own)) == ((2, 1, 1), (3, 1, 2))
    assert own.rain is farm.rain and own.lock is farm.lock


def test_a_written_array_outside_the_context_is_saved_and_no_brain_may_share_it():
    tally = np.zeros(1)

    def count(ctx, dt):
        tally[0] += 1

    crowd = Crowd(updating(count), Cow, given=0)
    crowd.spawn(1)
    data = save(crowd)
    crowd.tick(1)
    restore(crowd, data)
    assert tally[0] == 0
    with pytest.raises(UsageError, match="hooks may write to `tally`"):
        crowd.brain(0)
