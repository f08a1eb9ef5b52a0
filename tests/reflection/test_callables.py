"""Which arguments a user's callable is given, and what becomes of one that is async."""

import asyncio
from collections.abc import Awaitable
from functools import lru_cache, partial, wraps
from unittest.mock import AsyncMock, MagicMock

import pytest
from attrs import define

from aikit import DefinitionError, Live, StateMachine, bind
from aikit.blackboard import Blackboard, Key
from aikit.reflection.signatures import check_takes, refuse_coroutine, wants
from aikit.services import ServiceLocator

pytestmark = pytest.mark.filterwarnings("error")

NOT_GIVEN = object()
HP = Key("hp", int)


def passing(function):
    @wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


def dropping_the_event(function):
    @wraps(function)
    def wrapper(ctx, event):
        return function(ctx)

    return wrapper


class Sounds:
    @passing
    def plain(self, ctx): ...
    @passing
    def with_event(self, ctx, event): ...
    @passing
    def __call__(self, ctx, volume=3): ...


@pytest.mark.parametrize(
    "function",
    [
        lambda ctx, hit: 0,
        lambda ctx, hit=None: 0,
        lambda ctx, hit=NOT_GIVEN: 0,
        lambda *anything: 0,
        passing(passing(lambda ctx, hit: 0)),
        passing(dropping_the_event(lambda ctx: 0)),
        partial(passing(lambda sound, ctx, hit: 0), "thud"),
        Sounds().with_event,
        MagicMock(),
    ],
)
def test_the_event_goes_to_a_parameter_that_is_meant_for_it(function):
    assert wants(function, 2)


@pytest.mark.parametrize(
    "function",
    [
        lambda ctx: 0,
        lambda ctx, damage=3: 0,
        lambda ctx, loud=False: 0,
        lambda ctx, *, hit=None: 0,
        passing(passing(lambda ctx: 0)),
        passing(lambda ctx, damage=3: 0),
        lru_cache(lambda ctx: 0),
        partial(lambda ctx, damage: 0, damage=3),
        partial(passing(lambda ctx, damage=None: 0), damage=3),
        partial(passing(lambda sound, ctx: 0), "thud"),
        Sounds().plain,
        Sounds(),
    ],
)
def test_it_does_not_replace_a_value_of_the_users_own(function):
    assert not wants(function, 2)


def fire(event, **rule):
    machine = StateMachine("m", "a", "b")
    machine.go("a", to="b", **rule)
    log = []
    machine.start(log).send(event)
    return log


def test_a_rule_leaves_a_bound_default_alone_and_sees_through_a_decorator():
    assert fire("kick", on="kick", do=lambda log, damage=3: log.append(damage)) == [3]
    assert fire("kick", on="kick", do=lambda log, name="kick": log.append(name)) == ["kick"]
    assert fire("kick", on="kick", do=passing(lambda log: log.append(1))) == [1]
    assert fire("kick", on="kick", do=passing(lambda log, hit=None: log.append(hit))) == ["kick"]


@pytest.mark.parametrize(
    ("on", "event", "default"),
    [(int, 5, 0), (["left", "right"], "left", ""), ("kick", "kick", "thud")],
)
def test_a_default_that_could_be_an_event_is_refused(on, event, default):
    with pytest.raises(DefinitionError, match=r"x=None to get the event"):
        fire(event, on=on, do=lambda log, x=default: log.append(x))
    assert fire(event, on=on, do=lambda log, *, x=default: log.append(x)) == [default]


@pytest.mark.parametrize("default", ["thud", 0])
def test_a_parameters_name_does_not_get_it_the_event(default):
    with pytest.raises(DefinitionError, match=r"event=None to get the event"):
        fire("kick", on="kick", do=lambda log, event=default: log.append(event))


async def later(*arguments):
    return 1


async def stream(*arguments):
    yield 1


class Later:
    async def __call__(self, *arguments): ...


@pytest.mark.parametrize("function", [later, stream, partial(later), Later(), AsyncMock()])
def test_an_async_function_is_refused_where_it_is_given(function):
    for use in [
        lambda: check_takes(function, "do", ("ctx",)),
        lambda: Blackboard().observe(HP, function),
        lambda: Key("hp", int, factory=function),
        lambda: ServiceLocator().register_factory(int, function),
    ]:
        with pytest.raises(DefinitionError, match="async"):
            use()


@define
class Guard:
    note: object = None


class SlowProvider:
    provide = staticmethod(passing(later))


def observed():
    board = Blackboard()
    board.observe(HP, passing(later))
    board[HP] = 1


def built():
    services = ServiceLocator()
    services.register_factory(object, lambda _: later())
    services.get(object)


@pytest.mark.parametrize(
    "use",
    [
        observed,
        built,
        lambda: Blackboard()[Key("note", object, factory=passing(later))],
        lambda: bind(Guard, SlowProvider()),
        lambda: bind(Guard, note=Live(later)),
        lambda: setattr(bind(Guard, note=Live(list, later)), "note", 1),
    ],
)
def test_a_coroutine_that_comes_back_is_closed_and_refused(use):
    with pytest.raises(DefinitionError, match=r"coroutine later\(\), which nothing awaits"):
        use()


def test_a_generator_cannot_observe():
    with pytest.raises(DefinitionError, match="none of it would run"):
        Blackboard().observe(HP, lambda write: (yield))


def test_a_task_passes_and_so_does_a_coroutine_that_was_asked_for():
    async def main():
        task = asyncio.create_task(later())
        services = ServiceLocator()
        services.register_factory(Awaitable[int], lambda _: later())
        return await refuse_coroutine(task, "do") + await services.get(Awaitable[int])

    assert asyncio.run(main()) == 2
