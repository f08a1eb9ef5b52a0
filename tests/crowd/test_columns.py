"""Hooks that read and change other agents, of their own crowd or of another."""

import copy

import numpy as np
import pytest
from attrs import define, field

from aikit import DefinitionError, Me, StateMachine, state
from aikit.crowd import Crowd, column
from aikit.saves import restore, save


@define
class Giver:
    purses: np.ndarray
    wealth: int = 1
    me: Me = field(factory=Me)


def give(ctx, dt):
    if ctx.wealth:
        ctx.wealth -= 1
        ctx.purses[ctx.me.random.randrange(len(ctx.purses))] += 1


GIVING = StateMachine("giver", state("giving", update=give))


def givers(count, **options):
    crowd = Crowd(GIVING, Giver, purses=column("wealth", write=True), **options)
    crowd.spawn(count)
    return crowd


def gini(wealth):
    count = len(wealth)
    return np.sort(wealth) @ (2 * np.arange(count) - count + 1) / (count * wealth.sum())


def test_random_gifts_conserve_wealth_and_settle_at_the_known_inequality():
    crowd = givers(5_000, seed=1, shuffle=True)
    for _ in range(150):
        crowd.tick(1)
        assert crowd["wealth"].sum() == 5_000
    assert gini(crowd["wealth"]) == pytest.approx(0.63, abs=0.015)


def test_a_save_and_a_copy_go_on_in_the_same_shuffled_order():
    crowd, restored = givers(50, seed=1, shuffle=True), givers(0)
    in_order = givers(50, seed=1)
    crowd.tick(1), in_order.tick(1)
    restore(restored, save(crowd))
    crowds = crowd, restored, copy.deepcopy(crowd), in_order
    for each in crowds * 3:
        each.tick(1)
    first, *others = (each["wealth"].tolist() for each in crowds)
    assert [each == first for each in others] == [True, True, False]


def test_a_brain_that_is_copied_out_gives_to_nobody_in_the_crowd():
    crowd = givers(3, seed=1)
    brain = crowd.brain(0)
    brain.tick(1)
    assert (brain.ctx.purses.sum(), crowd["wealth"].tolist()) == (4, [1, 1, 1])


def test_another_crowds_column_stays_live():
    poor = givers(0)
    rich = Crowd(GIVING, Giver, purses=poor.column("wealth", write=True))
    rich.spawn(1, wealth=9)
    changes = [
        lambda: poor.spawn(1000),
        lambda: poor.despawn(poor.ids[1:]),
        lambda: restore(poor, save(poor)),
        poor.recompile,
    ]
    for change in changes:
        change()
        before = poor["wealth"].sum()
        rich.tick(1)
        assert poor["wealth"].sum() == before + 1

    other_rich, other_poor = copy.deepcopy((rich, poor))
    other_rich.tick(1)
    assert other_poor["wealth", 0] == poor["wealth", 0] + 1


@pytest.mark.parametrize(
    "view", [lambda x: x["wealth"], lambda x: x["wealth"][::2].reshape(-1, 1), lambda x: x.ids]
)
def test_a_view_of_another_crowd_is_refused_however_it_is_reached(view):
    purses = view(givers(4))
    with pytest.raises(DefinitionError, match=r"purses is a view .*sheep\.column"):
        Crowd(GIVING, Giver, purses=purses)
    looking = StateMachine("m", state("s", update=lambda c, dt: setattr(c, "wealth", len(purses))))
    with pytest.raises(DefinitionError, match="`purses` is a view"):
        Crowd(looking, Giver, purses=purses.copy())


def test_a_column_is_written_only_with_leave_and_never_past_a_validator():
    @define
    class Checked(Giver):
        wealth: int = field(default=1, converter=int)

    with pytest.raises(DefinitionError, match=r"give column\(path, write=True\)"):
        Crowd(GIVING, Giver, purses=givers(1).column("wealth"))
    with pytest.raises(DefinitionError, match="a converter or a validator"):
        Crowd(GIVING, Checked, purses=column("wealth", write=True))
    with pytest.raises(DefinitionError, match="Did you mean 'wealth'"):
        givers(1).column("welth")
