"""Which fields of a context need a mark, and which boards a world answers for."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import Enum
from functools import cached_property, partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, NamedTuple, Protocol

import pytest
from attrs import Factory, define, field, frozen, make_class

from aikit import DefinitionError, Live, Me, Pool, State, StateMachine, Tokens, World, bind
from aikit.blackboard import Blackboard, Key, shared
from aikit.saves import Saved, SaveError, Unsaved, restore, revive, save
from aikit.services import ServiceLocator
from tests.saves.support import saved

if TYPE_CHECKING:
    from pygame import Surface

MACHINE = StateMachine("m", "idle")
AMMO, SEEN = Key("ammo", int, default=6), Key("seen", bool, default=False, ttl=1)


def saved_with(ctx, **options):
    return saved(MACHINE.start(ctx), **options)


def test_the_refusal_names_each_class_and_field_and_the_three_ways_out():
    @define
    class Guard:
        hp: int = 100
        route: list[int] = Factory(list)
        gold: Saved[int] = 0

    world = World()
    world.spawn("ana", MACHINE, Guard())
    world.spawn("rex", MACHINE, SimpleNamespace(bones=2))
    with pytest.raises(SaveError) as caught:
        save(world)
    assert str(caught.value).splitlines() == [
        "these fields have no mark, so the save would leave them out:",
        "  Guard: hp, route",
        "  SimpleNamespace: bones",
        "Mark each in its class body, with Saved and Unsaved from aikit.saves:",
        "  hp: Saved[int] puts it in the save;",
        "  hp: Unsaved[int] leaves it to the game.",
        "Or, if the game saves its own objects, call save(..., only_marked=True).",
    ]
    assert saved(world, only_marked=True)["world"]["agents"][0]["brain"]["context"] == {"gold": 0}


class InInit:
    def __init__(self):
        self.hp = 1


class OnTheClass:
    hp: int = 1


class InASlot:
    __slots__ = ("hp",)

    def __init__(self):
        self.hp = 1


@dataclasses.dataclass
class AddedLater:
    def hurt(self):
        self.hp = 1
        return self


@frozen
class Spot:
    x: float


@define
class Sack:
    coins: int = 0


def holding(annotation, value, **options):
    return make_class("Ctx", {"hp": field(type=annotation)}, slots=True, **options)(value)


@pytest.mark.parametrize(
    "ctx",
    [
        InInit(),
        OnTheClass(),
        InASlot(),
        AddedLater().hurt(),
        holding(Spot, Spot(1)),
        holding(object, None),
        holding(Sequence[int], [1]),
        holding(Annotated[int, AMMO], 1),
        holding(list[Unsaved[int]], []),
        holding(list, [], frozen=True),
        holding(tuple, (1, (Sack(),)), frozen=True),
    ],
    ids=lambda ctx: type(ctx).__name__,
)
def test_data_needs_a_mark_however_the_class_keeps_it(ctx):
    with pytest.raises(SaveError, match=r"no mark.*\n  \w+: hp\n"):
        saved_with(ctx)


@pytest.mark.parametrize("ctx", [{"hp": 1}, [], set()])
def test_a_collection_as_the_context_is_not_left_out_in_silence(ctx):
    with pytest.raises(SaveError, match="whose items the save would leave out"):
        saved_with(ctx)
    assert "context" not in saved_with(ctx, only_marked=True)["brain"]


class Finder(Protocol):
    def find(self): ...


class Radio(ABC):
    @abstractmethod
    def call(self): ...


class Mood(Enum):
    CALM = 1


class Orders(NamedTuple):
    post: Spot


@define
class Computed:
    _cache: list = Factory(list)
    board: Blackboard = Factory(lambda: Blackboard(keys=[AMMO]))
    ammo = shared(AMMO)

    @property
    def hp(self):
        raise AssertionError("a save ran a property")

    @cached_property
    def route(self):
        return [1]


class PlainCached:
    @cached_property
    def route(self):
        return [1]


def used(ctx):
    assert ctx.route
    return ctx


@define
class Soldier:
    ammo: int


@dataclasses.dataclass
class Drawn:
    image: "Unsaved[Surface]" = None
    shadow: Unsaved["Surface"] = None
    mask: "Unsaved[Surface] | None" = None


@pytest.mark.parametrize(
    "ctx",
    [
        None,
        "ana",
        Blackboard(),
        ServiceLocator(),
        Orders(Spot(1)),
        Drawn(),
        used(Computed()),
        used(PlainCached()),
        bind(Soldier, Blackboard(keys=[AMMO])),
        bind(Soldier, ammo=Live(lambda: 1)),
        holding(Pool | None, None),
        holding(object, Tokens(1)),
        holding(Me, Me()),
        holding(object, print),
        holding(object, partial(print)),
        holding(Callable[[], int] | None, None),
        holding(Finder, Sack()),
        holding(Radio | None, None),
        holding(Unsaved[Sack], Sack()),
        holding(object, (1, "a", Mood.CALM, Spot(1), Path("a"), frozenset({b""})), frozen=True),
    ],
    ids=lambda ctx: type(ctx).__name__,
)
def test_what_holds_no_data_of_the_agents_own_needs_no_mark(ctx):
    assert "context" not in saved_with(ctx)["brain"]


def test_a_subclass_inherits_both_marks_until_it_gives_another():
    @define
    class Grunt:
        hp: Saved[int] = 100
        name: Unsaved[str] = "grunt"
        rage: Unsaved[int] = 0
        luck: Saved[int] = 0

    @define
    class Boss(Grunt):
        hp: float = 500
        name: str = "boss"
        rage: Saved[int] = 3
        luck: Unsaved[int] = 9

    assert saved_with(Boss(0.5))["brain"]["context"] == {"hp": 0.5, "rage": 3}


def test_a_saved_field_whose_type_cannot_be_resolved_is_refused():
    with pytest.raises(SaveError, match="cannot resolve"):
        saved_with(holding(Saved["Surface"], None), only_marked=True)


def test_an_unsaved_field_inside_a_value_is_not_written_and_comes_back_as_its_default():
    @define
    class Talk(State):
        line: int = 0
        password: Unsaved[str] = ""

    machine = StateMachine("m", Talk)
    brain = machine.start(None)
    brain.find(Talk).line, brain.find(Talk).password = 2, "swordfish"
    assert "swordfish" not in str(save(brain))
    assert revive(machine, None, save(brain)).find(Talk) == Talk(2, "")
    inner = holding(Unsaved[int], 1)
    with pytest.raises(SaveError, match="Give the field a default"):
        saved_with(holding(Saved[type(inner)], inner))


@define
class Sentry:
    board: Blackboard
    seen = shared(SEEN)


@define
class OwnSentry(Sentry):
    board: Unsaved[Blackboard]


@define
class Watcher:
    seen: bool


def test_a_world_advances_and_saves_the_root_that_it_adopts():
    root = Blackboard(keys=[SEEN])
    world = World(board=root)
    ctx = world.spawn("ana", MACHINE, Sentry(root)).ctx
    ctx.seen = True
    data = saved(world)
    world.tick(1)
    assert world.board is root and not ctx.seen
    restore(world, data)
    assert ctx.seen


def test_a_world_adopts_only_an_open_root():
    closed = Blackboard()
    closed.close()
    for board in (Blackboard().child("red"), closed, {}):
        with pytest.raises(DefinitionError, match=r"World\(\): board is"):
            World(board=board)


USERS = [Sentry, partial(bind, Watcher), lambda board: SimpleNamespace(_b=board), lambda x: x]


@pytest.mark.parametrize("user", USERS)
def test_an_agent_whose_ttl_would_never_run_out_is_not_spawned(user):
    world, ctx = World(), user(Blackboard("far", keys=[SEEN]).child("red"))
    with pytest.raises(DefinitionError, match=r"'far/red'.* 'seen' would never.*World\(board="):
        world.spawn("ana", MACHINE, ctx)
    assert len(world) == 0
    other = World()
    other.spawn("ana", MACHINE, None)
    with pytest.raises(DefinitionError, match="would never expire"):
        restore(world, save(other), spawn=lambda name: (MACHINE, ctx))


@pytest.mark.parametrize("user", USERS)
def test_a_world_is_not_saved_without_a_board_that_an_agent_uses(user):
    world = World()
    world.spawn("ana", MACHINE, user(Blackboard("far", keys=[Key("seen", bool)])))
    with pytest.raises(SaveError, match=r"brain 'ana': .* board 'far'.* would leave it out"):
        save(world)
    restore(world, save(world, only_marked=True))


def test_unsaved_says_that_the_game_looks_after_the_board():
    world, far, other = World(), Blackboard(keys=[SEEN]), Blackboard(keys=[SEEN])
    ctx = world.spawn("ana", MACHINE, OwnSentry(far)).ctx
    data = saved(world)
    ctx.board = other
    restore(world, data)
    assert ctx.board is other
