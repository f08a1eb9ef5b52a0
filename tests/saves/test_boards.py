import pytest
from attrs import define

from aikit import AikitError, StateMachine, Tokens, bind
from aikit.blackboard import Blackboard, Key
from aikit.saves import SaveError, restore, revive, save
from tests.saves.support import saved

SEEN = Key("seen", str, ttl=5)
HP = Key("hp", int, default=10)
CACHE = Key("cache", object, save=False)


def tree():
    root = Blackboard(keys=[SEEN, CACHE])
    return root, root.child("red", keys=[HP])


def test_values_come_back_with_their_ages_and_expire_on_time():
    root, red = tree()
    root[SEEN], red[HP] = "door", 3
    root.advance(2)
    twin, twin_red = tree()
    restore(twin, saved(root))
    assert (twin_red[SEEN], twin.age(SEEN), twin_red[HP]) == ("door", 2, 3)
    twin.advance(2.9)
    assert SEEN in twin
    twin.advance(0.1)
    assert SEEN not in twin


def test_a_restore_empties_what_was_written_since_and_tells_no_observer():
    root, red = tree()
    root[CACHE] = object()
    data, writes = saved(root), []
    late = root.child("late", keys=[HP])
    red[HP] = late[HP] = 1
    root[CACHE] = cache = object()
    red.observe(HP, writes.append)
    restore(root, data)
    assert (HP in red, HP in late, writes, root[CACHE]) == (False, False, [], cache)
    red[HP] = 2
    assert len(writes) == 1


def test_a_child_restores_its_own_ages_and_leaves_the_rest_of_the_tree_alone():
    root, red = tree()
    red[HP] = 3
    root.advance(1)
    data = saved(red)
    root.advance(10)
    root[SEEN] = "gate"
    root.advance(2)
    blue = root.child("blue", keys=[HP])
    restore(blue, data)
    assert (blue[HP], blue.age(HP), red.age(HP), root.age(SEEN)) == (3, 1, 13, 2)


def test_a_key_that_a_new_root_has_not_met_must_be_listed_or_mapped():
    root = Blackboard()
    root[HP] = 4
    data, fresh, life = saved(root), Blackboard(), Key("life", int)
    with pytest.raises(SaveError, match="key 'hp': the board does not declare it"):
        restore(fresh, data)
    restore(fresh, data, renamed={"hp": None})
    assert HP not in fresh
    restore(fresh, data, types=[life], renamed={"hp": "life"})
    assert fresh[life] == 4
    restore(fresh, data, types=[HP])
    assert fresh[HP] == 4


def test_a_board_that_is_gone_must_be_made_or_mapped_unless_it_was_empty():
    root, red = tree()
    empty = saved(root)
    red[HP] = 3
    data = saved(root)
    red.close()
    restore(root, empty)
    with pytest.raises(SaveError, match="values for board 'red'"):
        restore(root, data)
    restore(root, data, renamed={"red": None})
    crimson = root.child("crimson", keys=[HP])
    restore(root, data, renamed={"red": "crimson"})
    assert crimson[HP] == 3


def test_a_failed_restore_leaves_no_value_and_no_declaration_behind():
    root = Blackboard()
    root[HP], root[SEEN] = 1, "door"
    fresh = Blackboard()
    with pytest.raises(SaveError):
        restore(fresh, saved(root), types=[HP])
    fresh[Key("hp", str)] = "the name is still free"
    assert len(save(fresh)["blackboard"]["boards"][0]["values"]) == 1


def test_a_renamed_class_can_be_mapped():
    @define
    class Old:
        x: int

    @define
    class New:
        x: int

    root, key = Blackboard(), Key("at", New)
    root[Key("at", Old)] = Old(1)
    fresh = Blackboard(keys=[key])
    restore(fresh, saved(root), renamed={"Old": "New"})
    assert fresh[key] == New(1)


def test_a_board_is_not_saved_from_its_observer_or_once_closed():
    root, red = tree()
    red.observe(HP, lambda write: save(root))
    with pytest.raises(AikitError, match="telling its observers"):
        red[HP] = 1
    red.close()
    with pytest.raises(AikitError, match="is closed"):
        save(red)


POOLS, TURNS = Key("pools", dict[str, Tokens]), Key("turns", Tokens)


def test_pools_on_a_board_keep_their_identity_and_their_holders():
    @define
    class Fighter:
        turns: Tokens

    machine = StateMachine("m", "attack")
    machine.limit("attack", lambda ctx: ctx.turns)
    board, pool = Blackboard(), Tokens(2)
    board[POOLS], board[TURNS] = {"melee": pool}, pool
    brain = machine.start(bind(Fighter, board))
    data = saved(board)
    restore(board, data)
    assert board[TURNS] is board[POOLS]["melee"] is pool
    assert pool.free == 1

    fresh = Blackboard(keys=[POOLS, TURNS])
    restore(fresh, data)
    assert fresh[TURNS] is fresh[POOLS]["melee"]
    assert fresh[TURNS].free == 2
    revive(machine, bind(Fighter, fresh), saved(brain))
    assert (fresh[TURNS].free, pool.free) == (1, 1)
