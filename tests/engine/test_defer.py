"""`defer` keeps events until something can take them."""

import pytest

from aikit import Parallel, StateMachine, UsageError
from aikit.saves import restore, save
from aikit.tasks import wait
from tests.support import fail, logged, started, ticked
from tests.tasks.support import Hit


def note(ctx, event):
    ctx.log.append(f"had {getattr(event, 'damage', event)}")


def busy():
    machine = StateMachine("m", "busy", "free", "away")
    machine.defer("busy", on=[Hit, "mail"])
    machine.react("free", on=[Hit, "mail"], do=note)
    return machine


def test_deferred_events_come_again_oldest_first_after_a_change():
    brain, ctx = started(busy())
    assert all(map(brain.send, [Hit(1), "mail", Hit(2)])) and ticked(brain) == ""
    brain.go("free")
    assert ctx.take() == "had 1, had mail, had 2"


def test_an_event_that_is_no_longer_deferred_stays_kept_until_something_takes_its_type():
    brain, ctx = started(busy())
    brain.send("mail")
    brain.go("away")
    brain.go("free")
    assert ctx.take() == "had mail"


def test_those_of_a_suspended_source_wait_until_it_resumes_or_exits():
    brain, ctx = started(busy())
    brain.send("mail")
    brain.push("free")
    brain.pop()
    assert ctx.take() == ""
    brain.go("free")
    assert ctx.take() == "had mail"


def test_what_its_own_level_or_an_inner_one_takes_is_not_deferred_and_outer_rules_wait():
    inner = StateMachine("inner", "a", "b")
    inner.go("a", to="b", on="x")
    middle = StateMachine("middle", inner, "c")
    middle.defer(inner, on="x")
    outer = StateMachine("outer", middle, "out")
    outer.go(middle, to="out", on="x")
    brain, _ = started(outer)
    assert brain.send("x") and brain.send("x") and brain.state == "b"
    brain.go("c")
    assert brain.state == "out"


def test_each_change_offers_the_rest_again_from_the_oldest():
    machine = StateMachine("m", "a", "b", "c", "d")
    machine.defer(["a", "b"], on=["first", "second"])
    machine.go("b", to="c", on="second")
    machine.go("c", to="d", on="first")
    brain, _ = started(machine)
    brain.send("first")
    brain.send("second")
    brain.go("b")
    assert brain.state == "d"


def test_a_region_that_has_had_an_event_does_not_get_it_again():
    root = Parallel("p", busy(), "ears")
    root.react("ears", on="mail", do=lambda ctx: ctx.log.append("heard"))
    brain, ctx = started(root)
    brain.send("mail")
    brain.go("free")
    assert ctx.take() == "heard, had mail"


def test_past_ten_thousand_send_raises_and_nothing_is_dropped():
    brain, ctx = started(busy())
    for damage in range(10_000):
        brain.send(Hit(damage))
    with pytest.raises(UsageError, match="10,000 events already"):
        brain.send(Hit(-1))
    brain.go("free")
    assert ctx.log == [f"had {damage}" for damage in range(10_000)]


def test_kept_events_are_saved():
    machine = busy()
    (brain, _), (other, ctx) = started(machine), started(machine)
    brain.send(Hit(7))
    restore(other, save(brain))
    other.go("free")
    assert ctx.take() == "had 7"


def test_two_regions_that_defer_one_event_get_it_again_in_their_order():
    regions = [StateMachine(name, f"{name} busy", f"{name} free") for name in "ab"]
    for region, name in zip(regions, "ab", strict=True):
        region.react(f"{name} free", on=Hit, do=lambda ctx, hit, name=name: note(ctx, name))
        region.defer(f"{name} busy", on=Hit)
    outer = StateMachine("m", "wait", Parallel("p", *regions))
    outer.defer("wait", on=Hit)
    brain, ctx = started(outer)
    brain.send(Hit()), brain.go("p"), brain.go(("a free", "b free"))
    assert ctx.take() == "had a, had b"


def test_an_event_is_not_kept_for_a_state_that_the_same_event_exits():
    left, right = StateMachine("left", "busy"), StateMachine("right", "calm")
    left.defer("busy", on=Hit)
    machine = StateMachine("m", Parallel("p", left, right), "away")
    machine.go("calm", to="away", on=Hit)
    machine.react("away", on=Hit, do=note)
    brain, ctx = started(machine)
    assert brain.send(Hit()) and (brain.state, ctx.take()) == ("away", "")


def test_regions_cannot_pass_a_deferred_event_on_for_ever():
    def shift(name):
        both = Parallel(name, "busy", wait(on=Hit, do=note))
        machine = StateMachine(f"{name} shift", both)
        machine.defer("busy", on=Hit)
        return machine

    machine = StateMachine("m", shift("day"), shift("night"))
    brain, ctx = started(machine)
    brain.send(Hit()), brain.go("night"), brain.go("day")
    assert ctx.take() == "had 1, had 1"


@pytest.mark.parametrize("settle", [False, True])
def test_an_offer_is_made_though_the_change_before_it_raised(settle):
    machine = StateMachine("m", "busy", logged("free", enter=fail), settle=settle)
    machine.defer("busy", on=Hit)
    machine.react("free", on=Hit, do=note)
    brain, _ = started(machine)
    brain.send(Hit())
    with pytest.raises(KeyError):
        brain.go("free")
    assert ticked(brain) == "enter free, had 1, update free"
