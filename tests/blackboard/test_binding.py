import copy
import dataclasses
import pickle
from dataclasses import dataclass
from typing import Annotated

import pytest
from attrs import Factory, define, evolve, field, frozen, validators

from aikit.binding.providers import ABSENT, bind
from aikit.blackboard import Blackboard, Key, Write
from aikit.errors import DefinitionError, MissingError, MissingKeyError, UsageError, WrongTypeError
from aikit.services import ServiceLocator

HP = Key("hp", int)
SEEN = Key("seen", str, ttl=2.0)
ALARM = Key("alarm", bool, default=True)
LOOT = Key("loot", list[str], factory=list)


@define
class Guard:
    hp: int
    seen: str | None = None
    awake: Annotated[bool, ALARM] = False


@dataclass
class Picky:
    hp: int
    handle: object = None

    def __getstate__(self):
        return {**vars(self), "handle": None}


@pytest.fixture
def squad():
    return Blackboard("red", keys=[SEEN, ALARM, LOOT])


@pytest.fixture
def own(squad):
    board = squad.child("ana", keys=[HP])
    board[HP] = 5
    return board


def test_fields_are_live_both_ways_by_name_or_annotation(squad, own):
    ana, bo = bind(Guard, own), bind(Guard, squad, hp=1)
    ana.seen, squad[ALARM] = "thief", False
    assert (bo.seen, squad[SEEN], ana.awake) == ("thief", "thief", False)
    assert type(ana) is type(bind(Guard, own)) is not Guard


def test_an_absent_key_reads_as_the_keys_default_then_the_fields(squad, own):
    squad[SEEN] = "thief"
    ctx = bind(Guard, own)
    squad.advance(2)
    del own[HP]
    assert (ctx.awake, ctx.seen) == (True, None)
    with pytest.raises(MissingKeyError, match="'hp' has no value"):
        _ = ctx.hp
    assert repr(ctx) == "Guard(hp=ABSENT, seen=None, awake=True)"
    assert ctx != Guard(5, None, True)


def test_a_fields_factory_and_converter_give_each_context_one_default():
    @define
    class Bag:
        items: list[int] = Factory(list)
        size: int = field(default="3", converter=int)
        twice: int = Factory(lambda self: self.size * 2, takes_self=True)

    board = Blackboard(keys=[Key("items", list[int]), Key("size", int), Key("twice", int)])
    first, second = bind(Bag, board), bind(Bag, board)
    first.items.append(1)
    assert (first.items, second.items, first.size, first.twice) == ([1], [], 3, 6)


def test_every_write_through_a_field_is_checked_timed_and_heard(squad, own):
    ctx = bind(Guard, own)
    for _ in range(3):
        ctx.seen = "thief"
        squad.advance(1.5)
        assert (ctx.seen, squad.age(SEEN)) == ("thief", 1.5)
    with pytest.raises(WrongTypeError, match="key 'seen'"):
        ctx.seen = 3
    heard = []
    squad.observe(SEEN, heard.append)
    ctx.seen = "cat"
    assert heard == [Write(SEEN, "thief", "cat", own)]


def test_a_field_obeys_writes_and_close(squad):
    squad[SEEN] = "thief"
    board = squad.child("scout", writes=[])
    ctx = bind(Guard, board, hp=1)
    with pytest.raises(DefinitionError, match="may not write"):
        ctx.seen = "cat"
    board.close()
    for use in (lambda: ctx.seen, lambda: setattr(ctx, "seen", "cat")):
        with pytest.raises(UsageError, match="closed"):
            use()
    assert (squad[SEEN], repr(ctx)[:10]) == ("thief", "Guard(hp=1")


def test_a_field_follows_a_later_declaration(squad, own):
    ctx = bind(Guard, own)
    ctx.seen = "thief"
    own.declare(SEEN)
    ctx.seen = "cat"
    assert (squad[SEEN], own[SEEN]) == ("thief", "cat")


def test_building_writes_only_what_a_read_would(squad, own):
    @define
    class Eager:
        loot: list[str]
        hp: int = field(default=1, validator=validators.gt(0))
        seen: str = field(init=False, default="nobody")
        me: object = None

        def __attrs_post_init__(self):
            self.hp, self.me = max(self.hp, 1), self
            self.loot.append("knife")

    ctx = bind(Eager, own)
    assert (own[HP], SEEN in own, ctx.me is ctx) == (5, False, True)
    ctx.loot.append("axe")
    ctx.seen = "thief"
    assert (squad[LOOT], squad[SEEN]) == (["knife", "axe"], "thief")
    with pytest.raises(ValueError, match="must be > 0"):
        ctx.hp = 0
    assert own[HP] == 5


@pytest.mark.parametrize(
    "record", [define, frozen, frozen(slots=False), dataclass, dataclass(frozen=True, slots=True)]
)
@pytest.mark.parametrize("key", [Key("ammo", int, default=6), Key("ammo", int)])
def test_what_a_post_init_hook_assigns_to_a_live_field_is_refused(record, key):
    def load(self):
        object.__setattr__(self, "ammo", 99)

    @record
    class Archer:
        ammo: int = 1
        __attrs_post_init__ = __post_init__ = load

    board = Blackboard(keys=[key])
    with pytest.raises(DefinitionError, match=r"Archer.ammo is given 99.*after bind"):
        bind(Archer, board)
    assert key not in board


def test_so_is_what_a_constructor_works_out_for_one(own):
    @dataclass
    class Giant:
        hp: int

        def __init__(self, hp):
            self.hp = hp * 2

    @dataclass
    class Late:
        hp: int = dataclasses.field(init=False)

        def __post_init__(self):
            self.hp = 10

    for cls in (Giant, Late):
        with pytest.raises(DefinitionError, match="hp is given 10"):
            bind(cls, own)


def test_a_default_that_a_post_init_hook_has_filled_is_kept():
    @define
    class Bag:
        items: list[int] = Factory(list)

        def __attrs_post_init__(self):
            self.items.append(1)

    assert bind(Bag, Blackboard(keys=[Key("items", list[int])])).items == [1]


def test_a_validator_that_meets_no_value_is_explained():
    @define
    class Strict:
        hp: int = field(validator=validators.instance_of(int))

    with pytest.raises(TypeError) as caught:
        bind(Strict, Blackboard(keys=[HP]))
    assert "ABSENT for hp" in caught.value.__notes__[0]


def test_a_key_must_fit_its_field():
    with pytest.raises(WrongTypeError, match=r"field 'hp' is int, but key 'hp'.* holds float"):
        bind(Guard, Blackboard(keys=[Key("hp", float), ALARM]))


def test_a_board_that_supplies_no_field_is_an_error():
    with pytest.raises(MissingError, match=r"supplies no field. Its keys: health"):
        bind(Picky, Blackboard(keys=[Key("health", int)]), hp=1)


def test_an_annotated_key_must_be_on_one_of_the_boards_if_there_are_any(squad):
    lacking = Blackboard(keys=[HP])
    with pytest.raises(MissingError, match="awake: key 'alarm' is not declared"):
        bind(Guard, lacking)
    assert bind(Guard, lacking, squad).awake is True
    assert bind(Guard, ServiceLocator(), hp=1).awake is False


def test_a_frozen_context_is_a_read_only_view(own):
    @frozen
    class View:
        hp: int

    view = bind(View, own)
    own[HP] = 2
    assert (view.hp, hash(view)) == (2, hash(View(2)))


def test_snapshots_do_not_follow_the_board(own):
    ctx = bind(Guard, own)
    snapshots = [copy.copy(ctx), evolve(ctx), type(ctx)(5, None, True)]
    own[HP] = 1
    assert snapshots == [Guard(5, None, True)] * 3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_stay_live_on_copied_boards_even_in_a_cycle(squad, own, clone):
    leader = Key("leader", object)
    squad[leader] = ana = bind(Guard, own)
    ana2, bo2, squad2 = clone((ana, bind(Guard, squad, hp=1), squad))
    ana2.seen = "thief"
    assert (bo2.seen, squad2[SEEN], ana.seen) == ("thief", "thief", None)
    assert clone(squad)[leader].hp == 5
    assert squad2[leader] is ana2
    squad2.advance(2)
    assert bo2.seen is None


def test_a_contexts_own_getstate_is_honoured(own):
    twin = pickle.loads(pickle.dumps(bind(Picky, own, handle=lambda: 1)))
    assert vars(twin) == {"handle": None}
    assert twin.hp == 5


def test_a_context_that_holds_itself_still_prints():
    ctx = bind(Picky, Blackboard(keys=[Key("handle", object)]), hp=1)
    ctx.handle = ctx
    assert repr(ctx) == "Picky(hp=1, handle=...)"


def test_another_provider_can_use_or_wrap_what_a_board_provides(own):
    assert own.provide("seen", str).get() is own.provide("other", str) is ABSENT
    live = own.provide("hp", int)
    ctx = bind(Picky, hp=evolve(live, get=lambda: live.get() * 2))
    ctx.hp = 4
    assert (ctx.hp, own[HP]) == (8, 4)
