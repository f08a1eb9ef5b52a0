"""`bind` keeps what it has worked out, and must notice whenever that stops being true."""

import copy
import dataclasses
import gc
import weakref

import pytest
from attrs import define, field
from hypothesis import find

from aikit import ABSENT, DefinitionError, Live, Me, StateMachine, bind
from aikit.binding import recipes
from aikit.binding.providers import SelfMade
from aikit.blackboard import Blackboard, Key, shared
from aikit.debug import origins
from aikit.errors import UsageError
from aikit.services import ServiceLocator
from aikit.testing import PROVIDERS, contexts

SEEN, HP = Key("seen", str | None, default=None), Key("hp", int, default=7)


class Nav:
    pass


@define
class Guard:
    nav: Nav
    hp: int = 1
    seen: str | None = None


@pytest.fixture
def services():
    root = ServiceLocator()
    root.register(Nav, Nav())
    return root.child()


@pytest.fixture
def squad():
    return Blackboard().child("red", keys=[SEEN]).child("ana")


def settled(*providers, **given):
    """A context that was made after bind() has had every chance to remember."""
    return [bind(Guard, *providers, **given) for _ in range(4)][-1]


def test_once_settled_no_provider_of_aikits_is_searched(monkeypatch, squad, services):
    first = settled(squad, services, hp=2)
    monkeypatch.setattr(ServiceLocator, "_look_up", None)
    monkeypatch.setattr(Blackboard, "_cell_named", None)
    second = bind(Guard, squad, services, hp=3)
    first.seen = "gate"
    assert second == Guard(first.nav, 3, "gate")


def test_it_follows_registrations_and_overrides(squad):
    root = ServiceLocator()
    services = root.child()
    root.register(Nav, real := Nav())
    assert settled(squad, services) == Guard(real, 1)
    root.register(int, 5, name="hp")
    assert settled(squad, services).hp == 5
    with root.override(Nav, Nav()) as fake:
        assert settled(squad, services).nav is fake
    assert settled(squad, services).nav is real
    services.register(Nav, near := Nav())
    assert settled(squad, services).nav is near


def test_it_follows_declarations_and_moves(services):
    root = Blackboard(keys=[SEEN])
    ana, blue = root.child("ana"), root.child("blue", keys=[HP])
    assert settled(ana, services).hp == 1
    ana.move(to=blue)
    assert settled(ana, services).hp == 7
    bo = root.child("bo")
    assert settled(bo, services).hp == 1
    root.declare(HP)
    assert bind(Guard, bo, services).hp == 7


def test_it_follows_the_keywords_and_the_providers(squad, services):
    settled(squad, services, hp=2)
    other = ServiceLocator()
    other.register(Nav, nav := Nav())
    assert bind(Guard, squad, other, hp=2).nav is nav
    assert bind(Guard, squad, services).hp == 1
    assert bind(Guard, squad, services, hp=Live(lambda: 9)).hp == 9
    assert type(bind(Guard, services, hp=2)) is Guard
    with pytest.raises(DefinitionError, match="hp: got '2'"):
        bind(Guard, squad, services, hp="2")


@pytest.mark.parametrize("closing", [0, 1])
def test_a_closed_provider_is_noticed(squad, services, closing):
    settled(squad, services)
    (squad, services)[closing].close()
    with pytest.raises(UsageError, match="closed"):
        bind(Guard, squad, services)


def test_a_transient_service_is_built_for_each_context(squad):
    services = ServiceLocator()
    services.register_factory(Nav, Nav, lifetime="transient")
    assert len({bind(Guard, squad, services).nav for _ in range(5)}) == 5


def test_a_provider_of_the_users_own_is_asked_each_time(services):
    class Counting(ServiceLocator):
        def provide(self, name, type, /):
            return next(numbers) if name == "hp" else ABSENT

    numbers, counting = iter(range(9)), Counting()
    assert [bind(Guard, counting, services).hp for _ in range(4)] == [0, 1, 2, 3]


def test_a_factory_that_binds_depends_on_what_it_was_given(services):
    settled(services)
    services.register_factory(Guard, lambda locator: bind(Guard, locator))
    with services.override(Nav, Nav()) as fake:
        settled(services)
        assert services.get(Guard).nav is fake
    assert services.get(Guard).nav is not fake


def test_nothing_is_kept_of_a_context_or_a_board_that_has_gone(services):
    board = Blackboard(keys=[SEEN])
    gc.collect()
    watched, notes = weakref.ref(board), len(recipes._notes)
    settled(board, services), settled(services)
    del board
    gc.collect()
    assert (watched(), len(recipes._notes)) == (None, notes)


class Own(SelfMade):
    pass


@define
class Agent:
    own: Own
    spare: Own | None = field(default=None)


def test_a_self_made_field_is_made_for_each_context_and_never_provided():
    services, mine = ServiceLocator(), Own()
    services.register(Own, Own())
    services.register_factory(Agent, Agent)
    made = [
        *(bind(Agent, services) for _ in range(4)),
        *(make(Agent) for make in PROVIDERS),
        bind(Agent),
        services.get(Agent),
        find(contexts(Agent), bool),
    ]
    owns = [services.get(Own), *(x for agent in made for x in (agent.own, agent.spare))]
    assert [type(each) for each in set(owns)] == [Own] * len(owns)
    assert bind(Agent, services, own=mine).own is mine


def test_each_bound_context_gets_a_me_of_its_own(squad):
    @define
    class Bard:
        me: Me
        seen: str | None = None

    brains = [StateMachine("m", "a").start(bind(Bard, squad), name=name) for name in "abcd"]
    assert [brain.ctx.me.name for brain in brains] == list("abcd")


class Table:
    def provide(self, name, type, /):
        return {"size": 3, "pace": Live(lambda: 1.0)}.get(name, ABSENT)


@define
class Scout:
    _nav: Nav
    board: Blackboard
    own: Own
    size: int
    pace: float
    seen: str | None = None
    note: str = ""
    hp = shared(HP)


def test_origins_says_what_filled_each_field(squad, services):
    scout = bind(Scout, squad, services, Table(), board=Blackboard("own", keys=[HP]))
    assert origins(scout).splitlines() == [
        "Scout",
        "  _nav   a parent of the locator: Nav (instance)",
        "  board  a keyword",
        "  own    made for it",
        "  size   the provider Table",
        "  pace   the provider Table, live",
        "  seen   key 'seen' on board 'root/red', through 'root/red/ana'",
        "  note   its default",
        "  hp     shared by .board: key 'hp' on board 'own'",
    ]
    scout.board = squad
    squad.declare(SEEN)
    assert "seen   key 'seen' on board 'root/red/ana'\n" in origins(scout)
    assert origins(scout).endswith("board 'root/red/ana' has no key 'hp'")
    assert "size   not known in a copy" in origins(copy.deepcopy(scout))


def test_origins_of_a_plain_context_and_of_what_it_cannot_know(services):
    @dataclasses.dataclass(slots=True)
    class Tight:
        hp: int

    assert "nav   a parent of the locator: Nav" in origins(settled(services))
    assert "nav   not from bind()" in origins(Guard(Nav()))
    assert "weakref_slot=True" in origins(bind(Tight, hp=1))
    with pytest.raises(DefinitionError, match="not its class"):
        origins(Guard)
