"""`shared` acts alike in every kind of class, and the tools see through it."""

import copy
import dataclasses
import pickle

import attrs
import cloudpickle
import mesa
import pygame
import pytest
from hypothesis import find

from aikit import DefinitionError, MissingError, MissingKeyError, StateMachine, World, bind, value
from aikit.blackboard import Blackboard, Key, Write, shared
from aikit.blackboard.inspection import boards_of
from aikit.debug import Recorder
from aikit.errors import UsageError
from aikit.files import Catalog, parse_condition
from aikit.saves import restore, save
from aikit.services import ServiceLocator
from aikit.testing import PROVIDERS, assert_exclusive, contexts


@attrs.frozen
class Spot:
    x: int


SEEN = Key("last_seen", Spot | None, default=None, ttl=2.0)
ALARM = Key("alarm", int)


@attrs.define
class AttrsSlots:
    squad: Blackboard
    seen = shared(SEEN, board="squad")


@attrs.define(slots=False)
class AttrsDict:
    squad: Blackboard = attrs.field(validator=attrs.validators.instance_of(Blackboard))
    seen = shared(SEEN, board="squad")


@dataclasses.dataclass(slots=True)
class DataSlots:
    squad: Blackboard
    seen = shared(SEEN, board="squad")


@dataclasses.dataclass
class DataDict:
    squad: Blackboard
    seen = shared(SEEN, board="squad")


class Plain:
    seen = shared(SEEN, board="squad")

    def __init__(self, squad):
        self.squad = squad


class PlainSlots:
    __slots__ = ("squad",)
    seen = shared(SEEN, board="squad")

    def __init__(self, team: Blackboard):
        self.squad = team


class Sprite(pygame.sprite.Sprite):
    seen = shared(SEEN, board="squad")

    def __init__(self, squad: Blackboard):
        super().__init__()
        self.squad = squad


class Walker(mesa.Agent):
    seen = shared(SEEN, board="squad")

    def __init__(self, squad: Blackboard):
        super().__init__(mesa.Model())
        self.squad = squad


class Inherits(AttrsSlots):
    pass


KINDS = [AttrsSlots, AttrsDict, DataSlots, DataDict, Plain, PlainSlots, Sprite, Walker, Inherits]


@pytest.fixture(params=KINDS)
def cls(request):
    return request.param


@pytest.fixture
def root():
    return Blackboard()


@pytest.fixture
def red(root):
    return root.child("red", keys=[SEEN])


def test_it_reads_writes_expires_and_deletes_as_the_board_does(cls, root, red):
    own = red.child("ana")
    ana, bo, heard = cls(own), cls(red), []
    for x in range(3):
        ana.seen = Spot(x)
        root.advance(1.5)
        assert (bo.seen, red.age(SEEN)) == (Spot(x), 1.5)
    assert "by ana" in red.describe()
    root.advance(0.5)
    assert bo.seen is None
    with pytest.raises(DefinitionError, match="cannot hold 'gate'"):
        ana.seen = "gate"
    red.observe(SEEN, heard.append)
    ana.seen = None
    del ana.seen
    assert [(type(write), write.writer) for write in heard] == [(Write, own)] * 2
    assert SEEN not in red


def test_another_board_or_a_move_changes_squad(cls, root, red):
    blue = root.child("blue", keys=[SEEN])
    red[SEEN], blue[SEEN] = Spot(1), Spot(2)
    ana, bo = cls(red), cls(red.child("bo"))
    assert (ana.seen, bo.seen) == (Spot(1), Spot(1))
    ana.squad = blue
    bo.squad.move(to=blue)
    bo.seen = Spot(bo.seen.x + 1)
    assert (ana.seen, red[SEEN]) == (Spot(3), Spot(1))


def test_it_obeys_writes_and_close(red):
    camera = Plain(red.child("camera", writes=[]))
    red[SEEN] = Spot(1)
    assert camera.seen == Spot(1)
    with pytest.raises(DefinitionError, match="may not write"):
        camera.seen = Spot(2)
    red.close()
    with pytest.raises(UsageError, match="closed"):
        _ = camera.seen


@pytest.mark.parametrize("use", [lambda x: x.seen, lambda x: setattr(x, "seen", None)])
def test_each_mistake_is_named_and_changes_nothing(root, use):
    for board in (root, root.child("blue")):
        with pytest.raises(MissingKeyError, match=r"Plain.seen: key 'last_seen' is not .* keys="):
            use(Plain(board))
    assert root.keys() == []
    with pytest.raises(DefinitionError, match=r"Plain.seen .* 'squad', which is None"):
        use(Plain(None))
    with pytest.raises(DefinitionError, match="clashes"):
        use(Plain(Blackboard(keys=[Key("last_seen", str)])))
    lost = Plain(root)
    lost.sqaud = vars(lost).pop("squad")
    with pytest.raises(MissingError, match=r"no such attribute. Did you mean 'sqaud'"):
        use(lost)


def test_a_key_of_the_same_name_is_not_reached_by_another_keys_shortcut(red):
    class Confused(Plain):
        text = shared(Key("last_seen", str), board="squad")

    ana = Confused(red)
    ana.seen = ana.seen = Spot(1)
    for use in (lambda: ana.text, lambda: setattr(ana, "text", Spot(2))):
        with pytest.raises(DefinitionError, match="clashes"):
            use()


@pytest.mark.parametrize("board", ["a.b", "class", "x; import os", "", None, Blackboard()])
def test_the_board_is_named_by_one_attribute(board):
    with pytest.raises(DefinitionError, match="name of the attribute"):
        shared(SEEN, board=board)


def test_it_needs_a_key_and_no_annotation():
    with pytest.raises(DefinitionError, match="not a Key"):
        shared("seen")
    # Python 3.11 wraps what __set_name__ raises.
    with pytest.raises((DefinitionError, RuntimeError)) as caught:

        class Guard:
            seen: Spot | None = shared(SEEN)

    assert "with no annotation" in str(caught.value.__cause__ or caught.value)


def test_the_board_comes_from_a_locator_or_a_property(red):
    class Member:
        seen = shared(SEEN)
        board = property(lambda self: red)

    services = ServiceLocator()
    services.register(Blackboard, red)
    services.register_factory(Sprite, Sprite)
    bind(AttrsSlots, services).seen = Spot(1)
    assert services.get(Sprite).seen == Member().seen == Spot(1)


def test_it_works_beside_a_bound_field(red):
    @attrs.define
    class Both(AttrsSlots):
        alarm: int = 0

    red.declare(ALARM)
    ctx = bind(Both, red, squad=red)
    ctx.seen, ctx.alarm = Spot(1), 2
    assert red.items() == [(SEEN, Spot(1)), (ALARM, 2)]


def test_paths_and_files_know_its_type_and_its_key(cls, red):
    ana = cls(red)
    ana.seen = Spot(3)
    assert value(cls, "seen.x")(ana) == 3
    assert parse_condition("seen.x == 3", Catalog(cls)).evaluate(ana)
    assert str(parse_condition("last_seen != None", Catalog(cls, SEEN))) == "seen != None"
    with pytest.raises(DefinitionError, match="has no field 'y'"):
        parse_condition("seen.y == 3", Catalog(cls))


def test_contexts_draws_it_on_a_board_of_its_own(cls):
    near = value(cls, "seen.x") < 7
    found = find(contexts(cls, near), lambda ctx: ctx.seen == Spot(7))
    assert found.squad.items() == [(SEEN, Spot(7))]
    assert find(contexts(cls, seen__x=9), lambda ctx: ctx.seen).seen == Spot(9)


def test_a_false_claim_about_it_is_found():
    @attrs.frozen
    class Sentry:
        board: Blackboard
        alarm = shared(ALARM)

    alarm = value(Sentry, "alarm")
    with pytest.raises(AssertionError, match="alarm is 40"):
        assert_exclusive(alarm >= 40, alarm <= 40, Sentry)


@pytest.mark.parametrize("make", PROVIDERS)
def test_providers_take_it_like_any_field(make, cls, red):
    one, other = make(cls, seen=Spot(1)), make(cls)
    assert (type(one).__name__, one.seen, other.seen) == (cls.__name__, Spot(1), None)
    make(cls, seen=Spot(2), **{"team" if cls is PlainSlots else "squad": red})
    assert red[SEEN] == Spot(2)


def test_the_recorder_follows_its_board(cls, red):
    ana = cls(red)
    brain = StateMachine("m", "a").start(ana)
    assert boards_of(ana) == [red]
    with Recorder(brain) as recorder:
        brain.tick(1)
        ana.seen = Spot(1)
    assert "last_seen on root/red = Spot(x=1)" in "".join(map(str, recorder.history()))


def test_a_restore_keeps_a_board_that_only_a_shared_field_uses():
    class Member:
        seen = shared(SEEN)
        board = property(lambda self: boards[-1])

    world = World()
    boards = [world.board.child("red", keys=[SEEN])]
    ana = world.spawn("ana", StateMachine("m", "a"), Member()).ctx
    data = save(world)
    boards.append(boards[0].child("late"))
    ana.seen = Spot(1)
    restore(world, data)
    assert ana.seen is None


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_deep_copies_share_a_copied_board_and_a_shallow_one_the_same(cls, red, clone):
    ana, bo = cls(red.child("ana")), cls(red)
    ana.seen = Spot(1)
    ana2, bo2 = clone((ana, bo))
    ana2.seen = Spot(2)
    assert (bo.seen, bo2.seen) == (Spot(1), Spot(2))
    copy.copy(ana).seen = Spot(3)
    assert bo.seen == Spot(3)


def test_a_class_from_a_notebook_is_pickled_with_it():
    class Guard:
        alarm = shared(ALARM)

    guard = Guard()
    guard.board = Blackboard(keys=[ALARM])
    guard.alarm = 3
    assert pickle.loads(cloudpickle.dumps(guard)).alarm == 3
