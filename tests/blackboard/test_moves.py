"""Changing a board's parent, and listing what is on a tree."""

import copy
import pickle

import pytest
from attrs import define

from aikit import DefinitionError, MissingKeyError, StateMachine, World, bind
from aikit.blackboard import Blackboard, Key, shared
from aikit.debug import Recorder
from aikit.errors import UsageError
from aikit.saves import SaveError, restore, save

SEEN = Key("seen", str | None, default=None, ttl=5.0)
AMMO = Key("ammo", int, default=6)
FLAG = Key("flag", str)


@define
class Guard:
    seen: str | None = None
    ammo: int = 0


class Sprite:
    flag = shared(FLAG)

    def __init__(self, board):
        self.board = board


def armies(root=None):
    root = root or Blackboard()
    red, blue = root.child("red", keys=[SEEN, FLAG]), root.child("blue", keys=[SEEN])
    return root, red, blue, red.child("ana", keys=[AMMO])


def test_contexts_observers_and_children_follow_and_its_own_values_stay():
    _, red, blue, ana = armies()
    guard, pet, heard = bind(Guard, ana), bind(Guard, ana.child("pet")), []
    guard.seen, guard.ammo, blue[SEEN] = "gate", 2, "well"
    ana.observe(SEEN, lambda write: heard.append(write.new))
    ana.move(to=blue)
    assert (guard, pet, heard) == (Guard("well", 2), Guard("well", 2), [])
    red[SEEN], pet.seen = "roof", "yard"
    assert (red[SEEN], blue[SEEN], heard) == ("roof", "yard", ["yard"])
    red.child("ana")
    red.close()
    assert guard.seen == "yard"


def test_the_new_parents_writes_list_counts():
    _, red, blue, ana = armies()
    guard = bind(Guard, ana)
    guard.seen = guard.seen = "gate"
    ana.move(to=blue.child("jail", writes=[]))
    with pytest.raises(DefinitionError, match="may not write"):
        guard.seen = "out"
    ana.move(to=red)
    guard.seen = "out"
    assert red[SEEN] == "out"


def test_a_key_that_was_only_read_directly_does_not_hold_a_board_back():
    _, _, blue, ana = armies()
    ana[FLAG] = "red"
    ana.move(to=blue)
    assert ana.get(FLAG) is None


@pytest.mark.parametrize(
    "use",
    [
        lambda pet: pet.observe(FLAG, print),
        lambda pet: pet.provide("flag", str),
        lambda pet: Sprite(pet).flag,
    ],
)
def test_a_move_that_would_take_a_key_from_its_user_is_refused_whole(use):
    root, red, blue, ana = armies()
    guard, red[FLAG], red[SEEN] = bind(Guard, ana), "red", "gate"
    use(ana.child("pet"))
    before = root.describe()
    with pytest.raises(MissingKeyError, match=r"'root/red/ana/pet' uses key 'flag'"):
        ana.move(to=blue)
    assert (root.describe(), guard.seen) == (before, "gate")


def test_other_refusals_name_their_cause_and_change_nothing():
    root, red, blue, ana = armies()
    bind(Guard, ana)
    blue.child("ana")
    odd_ammo = root.child("odd", keys=[SEEN, Key("ammo", str)])
    odd_seen = root.child("odder", keys=[Key("seen", int)])
    (closed := root.child("closed")).close()
    before = root.describe()
    for board, to, error, message in [
        (red, ana, DefinitionError, "below itself"),
        (ana, ana, DefinitionError, "below itself"),
        (root, blue, DefinitionError, "below itself"),
        (ana, Blackboard(), DefinitionError, "another tree"),
        (ana, blue, DefinitionError, "has a child 'ana' already"),
        (ana, odd_ammo, DefinitionError, r"Key\('ammo', int\) clashes"),
        (ana, odd_seen, DefinitionError, r"Key\('seen', str \| None\) clashes"),
        (ana, "blue", DefinitionError, "Give a board"),
        (ana, closed, UsageError, "closed"),
        (closed, blue, UsageError, "closed"),
    ]:
        with pytest.raises(error, match=message):
            board.move(to=to)
    ana.move(to=red)
    assert root.describe() == before


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_moves_and_refuses_as_the_original_would(clone):
    root, red, blue, ana = armies()
    red[SEEN], blue[SEEN] = "gate", "well"
    root2, blue2, ana2, guard2 = clone((root, blue, ana, bind(Guard, ana)))
    assert root2.describe() == root.describe()
    with pytest.raises(MissingKeyError):
        ana2.move(to=root2)
    with pytest.raises(DefinitionError, match="clashes"):
        root2.declare(Key("ammo", str))
    ana2.move(to=blue2)
    assert (guard2.seen, ana[SEEN]) == ("well", "gate")


def game():
    world = World()
    _, red, blue, ana = armies(world.board)
    red[SEEN], blue[SEEN] = "gate", "well"
    return world, red, blue, ana, world.spawn("ana", StateMachine("m", "a"), bind(Guard, ana)).ctx


@pytest.mark.parametrize("ammo", [None, 2])
def test_a_restore_puts_a_board_where_it_was_also_in_a_new_game(ammo):
    world, _, blue, ana, guard = game()
    if ammo:
        guard.ammo = ammo
    before = save(world)
    ana.move(to=blue)
    after = save(world)
    restore(world, before)
    assert (guard.seen, save(world)) == ("gate", before)
    world, _, _, _, guard = game()
    restore(world, after)
    assert (guard, save(world)) == (Guard("well", ammo or 6), after)


def test_a_restore_tells_boards_of_one_name_apart():
    root, red, blue, first = armies()
    second = blue.child("ana", keys=[AMMO])
    first[AMMO], second[AMMO], red[SEEN] = 1, 2, "gate"
    data = save(root)
    first.move(to=root)
    second.move(to=red)
    first.move(to=blue)
    restore(root, data)
    assert (first[AMMO], first[SEEN], second[AMMO], second[SEEN]) == (1, "gate", 2, None)


def test_a_restore_that_fails_takes_its_moves_back():
    world, red, blue, ana, guard = game()
    data = save(world)
    ana.move(to=blue)
    now, damaged = save(world), copy.deepcopy(data)
    damaged["world"]["blackboard"]["boards"][1]["values"][0]["value"] = 3
    with pytest.raises(SaveError, match="is wanted"):
        restore(world, damaged)
    assert (guard.seen, save(world)) == ("well", now)
    later = red.child("ana")
    with pytest.raises(SaveError, match="is wanted"):
        restore(world, damaged)
    assert (repr(later), repr(ana)) == ("<board 'root/red/ana'>", "<board 'root/blue/ana'>")


def test_the_recorder_names_a_board_by_its_new_path():
    world, _, blue, ana, guard = game()
    with Recorder(world) as recorder:
        world.tick(1)
        ana.move(to=blue)
        guard.ammo = 1
    assert "ammo on root/blue/ana = 1" in "".join(map(str, recorder.history()))


def test_a_board_lists_the_keys_that_it_sees_and_those_with_values():
    root, red, _, ana = armies()
    ana.declare(FLAG)
    red[FLAG], ana[SEEN] = "hidden", None
    assert (ana.keys(), ana.items()) == ([AMMO, FLAG, SEEN], [(SEEN, None)])
    assert (root.keys(), root.items(), bool(root)) == ([], [], True)
    ana.close()
    for use in (ana.keys, ana.items, ana.describe):
        with pytest.raises(UsageError, match="closed"):
            use()


def test_describe_gives_values_ages_and_writers_and_runs_no_factory():
    root, red, blue, ana = armies()
    root.declare(Key("loot", list, factory=pytest.fail))
    guard = bind(Guard, ana)
    red[SEEN] = "first"
    guard.seen, blue[SEEN] = "gate", "x" * 500
    root.advance(1.5)
    red[FLAG] = "red"
    assert red.describe().splitlines() == [
        "root/red",
        "  seen = 'gate', age 1.5 of 5, by ana",
        "  flag = 'red', age 0, by red",
        "  loot: no value, on root",
        "  ana",
        "    ammo = 6, the default",
    ]
    assert max(map(len, root.describe().splitlines())) < 100
