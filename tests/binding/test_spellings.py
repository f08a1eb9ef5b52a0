"""Types and classes as people write them: each works, or the message names the cause."""

import dataclasses
import pickle
import sys
import types
import typing
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Final, NewType, Self, TypeVar
from unittest.mock import MagicMock, Mock

import attrs
import pydantic
import pytest
from hypothesis import find
from typing_extensions import TypeAliasType

from aikit import DefinitionError, State, StateMachine, World, bind, named, value
from aikit.blackboard import Blackboard, Key
from aikit.files import Catalog, parse_condition
from aikit.saves import restore, revive, save
from aikit.services import ServiceLocator
from aikit.testing import contexts

T = TypeVar("T")
Names = TypeAliasType("Names", list[str])
Many = TypeAliasType("Many", list[T], type_params=(T,))
SEEN = Key("seen", str | None, default=None)


class Nav:
    def route(self): ...


@attrs.define
class Body:
    hp: int = 3


def holder(annotation, **options):
    return attrs.make_class("Holder", {"it": attrs.field(type=annotation, **options)})


OLD_LIST, OLD_DICT, OLD_TUPLE, OPTIONAL = (
    getattr(typing, name) for name in ("List", "Dict", "Tuple", "Optional")
)
SAME = [
    (list[str], OLD_LIST[str], ["a"]),
    (list[str], Names, ["a"]),
    (list[str], Many[str], ["a"]),
    (list[str], Final[OLD_LIST[str]], ["a"]),
    (list, OLD_LIST, ["a"]),
    (list, list[Any], ["a"]),
    (tuple[int, ...], OLD_TUPLE[int, ...], (1,)),
    (dict[str, list[str] | None], OLD_DICT[str, OPTIONAL[Names]], {}),
    (Sequence[int], typing.Sequence[int], [1]),
    (Callable[[list[str]], None], typing.Callable[[Names], None], print),
]


@pytest.mark.parametrize(("one", "other", "thing"), [*SAME, *((b, a, x) for a, b, x in SAME)])
def test_two_spellings_are_one_service_and_one_key(one, other, thing):
    services, board = ServiceLocator(), Blackboard()
    services.register(one, thing, name="it")
    board[Key("it", one)] = thing
    assert services.get(other, "it") is bind(holder(other), services).it is thing
    assert board[Key("it", other)] is bind(holder(other), board).it is thing


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (Many[int], Many[str]),
        (int, NewType("Id", int)),
        (Annotated[int, "air"], Annotated[int, "sea"]),
        (tuple[()], tuple),
        (tuple[Any], tuple),
    ],
)
def test_two_types_are_two_keys(one, other):
    assert Key("it", one) != Key("it", other)


def test_a_generic_alias_is_checked_by_its_arguments():
    with pytest.raises(DefinitionError, match="Give both the same type"):
        bind(holder(Many[int]), Blackboard(keys=[Key("it", list[str])]))


def test_a_key_is_found_inside_an_alias():
    board = Blackboard(keys=[SEEN])
    Shared = TypeAliasType("Shared", Annotated[T | None, SEEN], type_params=(T,))
    bind(holder(Shared[str]), board).it = "gate"
    assert board[SEEN] == "gate"


def test_annotated_is_refused_as_a_way_to_tell_services_apart():
    services = ServiceLocator()
    services.register(Nav, ground := Nav())
    for use in [
        lambda: services.register(Annotated[Nav, "air"], Nav()),
        lambda: services.register_factory(Annotated[Nav, "air"], Nav),
        lambda: services.override(Annotated[Nav, "air"], Nav()),
        lambda: services.get(Annotated[Nav, "air"]),
    ]:
        with pytest.raises(DefinitionError, match=r"Annotated\[Nav, 'air'\].*name="):
            use()
    assert bind(holder(Annotated[Nav, "air"]), services).it is ground
    services.register(Nav, Nav(), name="air")
    with pytest.raises(DefinitionError, match="does not pick the service of that name"):
        bind(holder(Annotated[Nav, "air"]), services)


Boxed = TypeAliasType("Boxed", T | None, type_params=(T,))


@pytest.mark.parametrize(
    "annotation", [Final[Body], NewType("Hull", Body), TypeAliasType("B", Body), Boxed[Body]]
)
def test_a_path_is_checked_through_any_spelling(annotation):
    cls = holder(annotation)
    assert parse_condition("it.hp == 3", Catalog(cls)).evaluate(cls(Body()))
    with pytest.raises(DefinitionError, match="Did you mean 'hp'"):
        value(cls, "it.hpp")


@attrs.define
class Link:
    length: int = 1
    following: Self | None = None


def test_self_is_the_class():
    with pytest.raises(DefinitionError, match="Did you mean 'length'"):
        value(Link, "following.lenght")
    with pytest.raises(DefinitionError, match="following: got 3"):
        bind(Link, following=3)
    board, key = Blackboard(), Key("chain", Link)
    board[key] = Link(2, Link(3))
    restore(board, save(board))
    assert board[key] == Link(2, Link(3))


class Sprite:
    speed: float = 1.0

    def __init__(self, other=None):
        self.hp = 3
        if other:
            other.owner, self.body.mass = self, 2

    def respawn(self):
        self.lives = 1

    @cached_property
    def body(self) -> Body:
        return Body()


def test_a_path_reaches_what_a_method_assigns_on_self_but_not_on_others():
    assert [value(Sprite, path)(Sprite()) for path in ("hp", "body.hp")] == [3, 3]
    value(Sprite, "lives")
    for name in ("owner", "mass"):
        with pytest.raises(DefinitionError, match=f"has no '{name}'"):
            value(Sprite, name)
        with pytest.raises(DefinitionError, match="is not in the catalog"):
            parse_condition(f"{name} == 1", Catalog(Sprite))


def test_what_post_init_assigns_is_a_path_and_a_files_field():
    @dataclasses.dataclass
    class Crate:
        size: int

        def __post_init__(self):
            self.weight = self.size * 2

    assert value(Crate, "weight")(Crate(2)) == 4
    assert parse_condition("weight == 4", Catalog(Crate)).evaluate(Crate(2))


def test_a_save_that_names_what_init_assigns_on_another_object_still_loads():
    class Hold(State):
        def __init__(self):
            self.grip = types.SimpleNamespace()
            self.grip.force = 1
            self.grip = 2

    machine = StateMachine("m", Hold)
    data = save(machine.start(None))
    assert data["brain"]["states"][1]["data"] == {"grip": 2}
    data["brain"]["states"][1]["data"]["force"] = {"$": None}
    assert vars(revive(machine, None, data).find(Hold)) == {"grip": 2}


@attrs.define
class Cached:
    hp: int = 3

    @cached_property
    def body(self) -> Body:
        return Body()


class Model(pydantic.BaseModel):
    hp: int = 3
    body: pydantic.InstanceOf[Body] = pydantic.Field(default_factory=Body)


@pytest.mark.parametrize("cls", [Cached, Model])
def test_a_getattr_that_a_library_added_does_not_hide_a_typo(cls):
    assert value(cls, "body.hp")(cls()) == 3
    assert parse_condition("body.hp == hp", Catalog(cls)).evaluate(cls())
    for path in ("hpp", "body.hpp"):
        with pytest.raises(DefinitionError, match="Did you mean 'hp'"):
            value(cls, path)


def test_a_getattr_of_the_users_own_allows_any_path():
    @attrs.define
    class Proxy(Cached):
        def __getattr__(self, name):
            return 7

    class Loose(pydantic.BaseModel, extra="allow"):
        hp: int = 3

    assert value(Proxy, "luck")(Proxy()) == value(Loose, "luck")(Loose(luck=7)) == 7


@pydantic.dataclasses.dataclass
class Drone:
    speed: float = pydantic.Field(default=1.0, gt=0)
    seen: str | None = pydantic.Field(default="nobody")


def test_a_pydantic_dataclass_is_bound_shared_and_drawn():
    services, board = ServiceLocator(), Blackboard(keys=[Key("seen", str | None)])
    services.register(float, 9.0, name="speed")
    one, other = bind(Drone, board, services), bind(Drone, board, speed=2)
    assert (one.speed, other.speed, other.seen) == (9.0, 2.0, "nobody")
    one.seen = "gate"
    assert other.seen == "gate"
    assert find(contexts(Drone), lambda drone: drone.speed > 5).speed > 5


def test_a_pydantic_model_is_wired():
    class Settings(pydantic.BaseModel):
        speed: float
        hp: int = 3

    services = ServiceLocator()
    services.register(float, 9.0, name="speed")
    services.register_factory(Settings, Settings)
    assert services.get(Settings) == Settings(speed=9.0)


class Marker:
    pass


@pytest.mark.parametrize("cls", [Nav, Marker])
@pytest.mark.parametrize("make", [lambda cls: Mock(), lambda cls: MagicMock(), Mock])
def test_a_mock_is_taken_everywhere(cls, make):
    fake, services, board = make(cls), ServiceLocator(), Blackboard()
    services.register(cls, fake)
    board[Key("it", cls)] = fake
    made = [bind(holder(cls), it=fake), bind(holder(cls), services), bind(holder(cls), board)]
    assert [ctx.it for ctx in made] == [fake] * 3


@pytest.mark.parametrize(("cls", "fake"), [(Nav, Mock(spec=Body)), (int, MagicMock())])
def test_a_mock_of_something_else_is_refused(cls, fake):
    with pytest.raises(DefinitionError, match="it: got"):
        bind(holder(cls), it=fake)


def test_a_hand_written_fake_is_a_keyword_as_it_is_a_service():
    fake = types.SimpleNamespace(route=list)
    assert bind(holder(Nav), it=fake).it is fake


def test_a_class_from_before_a_reload_is_named_as_the_cause():
    old, new = (type("Grid", (), {}) for _ in range(2))
    services, board = ServiceLocator(), Blackboard(keys=[Key("it", old)])
    services.register(old, old())
    services.register(list[old], [], name="it")
    for use in [
        lambda: board[Key("it", new)],
        lambda: board.__setitem__(Key("it", old), new()),
        lambda: bind(holder(new), board),
        lambda: bind(holder(new), it=old()),
        lambda: bind(holder(new | None, default=None), services),
        lambda: bind(holder(list[new], default=()), services),
        lambda: services.find(new),
        lambda: services.all(new),
    ]:
        with pytest.raises(DefinitionError, match="reload"):
            use()


@dataclasses.dataclass
class Enemy:
    hp: int = 10


def test_an_undecorated_subclass_is_refused():
    class Archer(Enemy):
        seen: str | None = None
        reach: ClassVar[int] = 3

    board = Blackboard(keys=[Key("hp", int, default=5), SEEN])
    with pytest.raises(DefinitionError, match="share seen, because Archer has no decorator"):
        bind(Archer, board)
    with pytest.raises(DefinitionError, match="Decorate Archer"):
        bind(Archer, seen="gate")


def test_a_constructor_of_the_users_own_has_live_parameters():
    class Archer(Enemy):
        def __init__(self, hp: int = 10, seen: str | None = "nobody"):
            super().__init__(hp)
            self.seen = seen

    board = Blackboard(keys=[Key("seen", str | None)])
    one, other = bind(Archer, board), bind(Archer, board)
    assert other.seen == "nobody"
    one.seen = "gate"
    assert other.seen == "gate"


def test_an_undecorated_subclass_of_a_state_gains_its_new_attribute_from_a_save():
    @attrs.define
    class Walk(State):
        steps: int = 0

    class Limp(Walk):
        def __init__(self):
            super().__init__()
            self.pain = 2

    data = save(StateMachine("m", Walk).start(None))
    assert revive(StateMachine("m", named("Walk", Limp)), None, data).find(Limp).pain == 2


def test_a_key_that_was_only_written_on_the_root_captures_no_field():
    world = World()
    world.board[Key("hp", int)] = world.board[Key("it", int)] = 30
    squad = world.board.child("red")
    for board in (world.board, squad, pickle.loads(pickle.dumps(squad))):
        with pytest.raises(DefinitionError, match=r"Enemy.hp would be shared.*declare\(\)"):
            bind(Enemy, board)
    with pytest.raises(DefinitionError, match="would be shared"):
        bind(holder(int), squad)


def test_nor_does_it_after_a_move():
    root, hp = Blackboard(), Key("hp", int)
    root[hp] = 30
    ana = root.child("red", keys=[hp]).child("ana")
    enemy = bind(Enemy, ana)
    with pytest.raises(DefinitionError, match=r"cannot move.*would be shared"):
        ana.move(to=root)
    assert enemy.hp == 10


def test_it_is_no_chance_if_the_key_is_declared_or_named_or_the_root_itself_is_asked_for_it():
    root, key = Blackboard(), Key("it", int)
    root[key] = 30
    assert bind(holder(int), root).it == 30
    assert bind(holder(Annotated[int, key], default=0), root.child("b")).it == 30
    root.declare(key)
    assert bind(holder(int, default=0), root.child("c")).it == 30


# From 3.14, this is how annotations behave without the import.
LAZY = "" if sys.version_info >= (3, 14) else "from __future__ import annotations\n"
GAME = """
import dataclasses, attrs
from typing import Annotated
from aikit import State
from aikit.blackboard import Key, shared

SEEN = Key("seen", str | None, default=None)

@DECORATOR
class Scout:
    ammo: int
    level: Level | None = None
    maps: list[atlas.Map] | None = None
    target: Annotated[Actor | None, SEEN] = None
    board: object = None
    last = shared(SEEN)

    @property
    def boss(self) -> Actor: ...

class Patrol(State):
    def __init__(self, route: Route | None = None) -> None: ...
    def update(self, ctx: Guard, dt: float) -> None: ...

def act(ctx: Guard, event: Noise) -> Result: ...
def near(ctx: Guard) -> Answer: ...

def make_ammo(locator: ServiceLocator) -> Ammo:
    return locator.get(int, "rounds")

class Radar:
    def __init__(self, ammo: int, level: Level | None = None) -> None:
        self.ammo, self.level = ammo, level
"""


@pytest.fixture(params=["attrs.define", "dataclasses.dataclass"])
def game(request, monkeypatch):
    """A module that imports Level, Actor and the like only for type checkers."""
    module = types.ModuleType("lazy_game")
    monkeypatch.setitem(sys.modules, "lazy_game", module)
    exec(LAZY + GAME.replace("DECORATOR", request.param), vars(module))
    return module


@pytest.mark.slow
def test_names_that_only_checkers_import_stop_nothing(game):
    services, board = ServiceLocator(), Blackboard(keys=[SEEN])
    services.register(int, 6, name="rounds")
    services.register_factory(int, game.make_ammo, name="ammo")
    services.register_factory(game.Radar, game.Radar)
    services.validate()
    assert vars(services.get(game.Radar)) == {"ammo": 6, "level": None}

    scout = bind(game.Scout, board, services)
    scout.target = "gate"
    assert (scout.ammo, scout.level, scout.maps, board[SEEN]) == (6, None, None, "gate")
    assert find(contexts(game.Scout), lambda each: each.ammo > 1).level is None

    machine = StateMachine("m", game.Patrol, "b")
    machine.go(game.Patrol, to="b", on="x", do=game.act, when=game.near)
    machine.go("b", to=game.Patrol, when=value(game.Scout, "boss.hp") < 1)
    assert revive(machine, scout, save(machine.start(scout), only_marked=True)).state is game.Patrol
    assert parse_condition("ammo == 6", Catalog(game.Scout, game.near)).evaluate(scout)


def test_such_a_name_is_an_error_where_a_service_may_be_meant_until_it_is_defined(game):
    level, services = type("Level", (), {})(), ServiceLocator()
    services.register(type(level), level)
    with pytest.raises(DefinitionError, match=r"level: cannot resolve .*'Level'.*TYPE_CHECKING"):
        bind(game.Scout, services, ammo=1)
    game.Level = type(level)
    assert bind(game.Scout, services, ammo=1).level is level


def test_a_key_that_cannot_be_resolved_is_an_error():
    with pytest.raises(DefinitionError, match="cannot resolve"):
        bind(holder("Annotated[int, NO_SUCH_KEY]", default=0), Blackboard(keys=[SEEN]))
