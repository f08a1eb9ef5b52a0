import copy
import gc
import pickle
import sys
import weakref
from contextlib import suppress
from math import inf, nan
from typing import Literal

import numpy as np
import pytest

from aikit.binding.providers import ABSENT
from aikit.blackboard import Blackboard, Key, Write
from aikit.errors import DefinitionError, MissingKeyError, UsageError, WrongTypeError

HP = Key("hp", int)
ALARM = Key("alarm", bool, default=False)
SEEN = Key("seen", str | None, default=None, ttl=2.0)
LOOT = Key("loot", list[str], factory=list)
CLONES = [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]


@pytest.fixture
def root():
    return Blackboard()


@pytest.fixture
def squad(root):
    return root.child("red", keys=[ALARM, SEEN, LOOT])


@pytest.fixture
def ana(squad):
    return squad.child("ana", keys=[HP])


def listen(board, key):
    heard = []
    board.observe(key, heard.append)
    return heard


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("", int), {}, "name"),
        ((int, "hp"), {}, "name"),
        (("hp", "int"), {}, "without quotes"),
        (("hp", 5), {}, "not a type"),
        (("hp", int), {"default": None}, "the default is None"),
        (("x", list), {"default": []}, "factory=list"),
        (("x", dict), {"default": {}}, "factory=dict"),
        (("x", set), {"default": set()}, "factory=set"),
        (("hp", int), {"default": 1, "factory": int}, "Keep one"),
        (("hp", int), {"factory": 1}, "cannot be called"),
        (("hp", int), {"save": "no"}, "True or False"),
        *((("hp", int), {"ttl": ttl}, "ttl") for ttl in (0, -1, nan, inf, "5")),
    ],
)
def test_a_bad_key_is_refused(arguments, options, message):
    with pytest.raises(DefinitionError, match=message):
        Key(*arguments, **options)


def test_keys_of_one_name_and_type_are_the_same_and_a_bare_one_has_the_declared_options(ana):
    twin = Key("seen", None | str)
    assert (twin, hash(twin)) == (SEEN, hash(SEEN))
    assert ana[twin] is None
    ana[twin] = "bo"
    assert ana[SEEN] == "bo"


@pytest.mark.parametrize("other", [{"default": 2}, {"factory": int}, {"ttl": 1}, {"save": False}])
@pytest.mark.parametrize("declared", [{}, {"default": 1}])
@pytest.mark.parametrize(
    "use",
    [
        lambda board, key: board[key],
        lambda board, key: board.__setitem__(key, 3),
        lambda board, key: board.child("ana").get(key),
        lambda board, key: board.declare(key),
        lambda board, key: board.observe(key, print),
        lambda board, key: Blackboard(keys=[*board.keys(), key]),
    ],
)
def test_a_key_with_other_options_than_the_declared_ones_is_refused(use, declared, other):
    board = Blackboard(keys=[Key("n", int, **declared)])
    with pytest.raises(DefinitionError, match=r"key 'n' has \w+=.*, but was declared with"):
        use(board, Key("n", int, **other))
    assert board.items() == []


def test_a_child_may_shadow_a_key_with_options_of_its_own():
    root = Blackboard(keys=[Key("ammo", int, default=6)])
    sniper = root.child("sniper", keys=[Key("ammo", int, default=1)])
    assert (root[Key("ammo", int)], sniper[Key("ammo", int)]) == (6, 1)


def test_a_key_that_was_made_again_or_pickled_has_the_same_options():
    def keys():
        return [Key("a", list, factory=lambda: [1]), Key("b", float, default=float("nan"))]

    board = Blackboard(keys=keys())
    assert [repr(board[key]) for key in keys()] == ["[1]", "nan"]
    nobody = Key("target", object, default=object())
    assert nobody not in pickle.loads(pickle.dumps(Blackboard(keys=[nobody])))
    with pytest.raises(DefinitionError, match="has factory="):
        board[Key("a", list, factory=lambda: [2])]


@pytest.mark.parametrize(
    "use",
    [
        lambda board, key: board[key],
        lambda board, key: board.__setitem__(key, True),
        lambda board, key: board.__delitem__(key),
        lambda board, key: key in board,
        lambda board, key: board.get(key),
        lambda board, key: board.age(key),
        lambda board, key: board.declare(key),
        lambda board, key: board.observe(key, print),
        lambda board, key: board.child("x", keys=[key]),
        lambda board, key: board.child("x", writes=[key]),
    ],
)
@pytest.mark.parametrize(("key", "text"), [(Key("alarm", int), "clashes"), ("alarm", "not a Key")])
def test_every_use_refuses_a_second_type_and_a_plain_string(ana, use, key, text):
    ana[ALARM] = False
    with pytest.raises(WrongTypeError, match=text):
        use(ana, key)
    assert ana[ALARM] is False
    assert ana.child("x").name == "x"


def test_a_name_clashes_with_boards_below_and_within_a_list_but_not_with_siblings(root, ana):
    other = Key("hp", str)
    with pytest.raises(WrongTypeError, match="root/red/ana"):
        root[other] = "x"
    with pytest.raises(WrongTypeError, match="clashes"):
        root.child("blue", keys=[other, HP])
    root.child("blue", keys=[other])[other] = "x"
    assert HP not in root


def test_a_write_reaches_the_nearest_board_that_declares_the_key(root, squad, ana):
    bo, blue = squad.child("bo"), root.child("blue", keys=[ALARM])
    ana[ALARM] = True
    assert (bo[ALARM], squad[ALARM], blue[ALARM], root[ALARM]) == (True, True, False, False)


def test_a_write_declares_on_a_root_and_is_an_error_on_a_child(root, squad):
    with pytest.raises(MissingKeyError, match=r"'hp' is not declared on board 'root/red'.*keys="):
        squad[HP] = 1
    root[HP] = 2
    squad[HP] = 3
    assert root[HP] == 3


def test_declaring_later_shadows_for_the_board_its_children_and_their_observers(root):
    root[HP] = 1
    squad = root.child("red")
    ana = squad.child("ana")
    heard = listen(ana, HP)
    squad.declare(HP)
    assert HP not in ana
    root[HP] = 2
    ana[HP] = 3
    squad.declare(HP)
    assert (root[HP], squad[HP], [each.new for each in heard]) == (2, 3, [3])


def test_a_wrong_type_is_refused_at_the_write_and_changes_nothing(root, ana):
    for _ in range(2):
        ana[ALARM] = True
    root.advance(1)
    with pytest.raises(WrongTypeError, match=r"key 'alarm' cannot hold 'true' \(str\). Give bool"):
        ana[ALARM] = "true"
    assert (ana[ALARM], ana.age(ALARM)) == (True, 1)


def test_a_refused_first_write_does_not_declare(root):
    with pytest.raises(WrongTypeError):
        root[Key("x", int)] = "1"
    with pytest.raises(WrongTypeError, match="Use del"):
        root[Key("x", object)] = ABSENT
    root[Key("x", str)] = "1"


def test_a_value_that_fitted_does_not_excuse_its_class(root):
    stance = Key("stance", Literal["up", "down"])
    root[stance] = "up"
    root[stance] = "down"
    with pytest.raises(WrongTypeError):
        root[stance] = "sideways"


@pytest.mark.parametrize("value", [1, np.float32(1), np.int64(1)])
def test_ints_and_numpy_numbers_pass_for_floats(root, value):
    root[Key("speed", float)] = value
    assert root[Key("speed", float)] is value


@pytest.mark.parametrize("value", [None, 0, False, [], np.zeros(2)], ids=repr)
def test_falsy_values_and_arrays_are_present(root, value):
    key = Key("x", object, default="default")
    heard = listen(root, key)
    root[key] = value
    assert key in root
    assert root[key] is root.get(key, "fallback") is heard[0].new is value


def test_an_absent_key_gives_its_default_which_in_and_get_ignore(root, ana):
    assert (ana[ALARM], ALARM in ana, ana.get(ALARM), ana.get(ALARM, 1)) == (False, False, None, 1)
    assert ana.age(ALARM) == inf
    for board in (root, ana):
        with pytest.raises(MissingKeyError, match="'hp'"):
            board[HP]


def test_a_factorys_result_is_stored_where_the_key_lives(root, squad):
    reader = squad.child("reader", writes=[])
    assert reader.get(LOOT) is None
    reader[LOOT].append("axe")
    assert squad[LOOT] == ["axe"]
    with pytest.raises(MissingKeyError, match="not declared"):
        root.child("blue")[LOOT]
    assert root[LOOT] is root[LOOT]
    with pytest.raises(WrongTypeError):
        root[Key("bad", int, factory=str)]


def test_deleting_brings_the_default_back_and_twice_is_no_error(ana):
    ana[ALARM] = True
    heard = listen(ana, ALARM)
    del ana[ALARM]
    del ana[ALARM]
    assert (ana[ALARM], heard) == (False, [Write(ALARM, True, ABSENT, ana)])


@pytest.mark.parametrize("start", [0, 3_000_000])
def test_a_value_expires_on_the_exact_tick_however_long_the_game_has_run(root, ana, start):
    root.advance(start)
    ana[SEEN] = "bo"
    for _ in range(119):
        root.advance(1 / 60)
    assert ana[SEEN] == "bo"
    root.advance(1 / 60)
    assert SEEN not in ana


def test_a_write_restarts_the_age_and_a_mutation_does_not(root, ana):
    for _ in range(5):
        ana[SEEN] = "bo"
        ana[LOOT].append("axe")
        root.advance(1.5)
        assert (ana[SEEN], ana.age(SEEN)) == ("bo", 1.5)
    assert ana.age(LOOT) == 7.5


def test_rewriting_a_key_leaves_one_deadline(root, ana):
    for _ in range(100):
        ana[SEEN] = "bo"
        del ana[SEEN]
        ana[SEEN] = "cy"
        root.advance(0.1)
    assert len(root._tree.due) == 1


def test_only_the_root_advances_and_only_by_a_length_of_time(root, ana):
    ana[HP] = 1
    with pytest.raises(UsageError, match="advance"):
        ana.advance(1)
    for dt in (-1, nan, inf, "1"):
        with pytest.raises(DefinitionError, match="dt"):
            root.advance(dt)
    assert ana.age(HP) == 0


def test_writes_limits_a_child_and_its_children_to_the_listed_inherited_keys(squad):
    scout = squad.child("scout", keys=[HP], writes=[SEEN])
    drone = scout.child("drone", writes=[SEEN, ALARM, HP])
    squad[ALARM] = False
    for board in (scout, drone, scout.child("free")):
        board[SEEN], board[HP] = "bo", 1
        with pytest.raises(DefinitionError, match=r"may not write key 'alarm'.*'root/red/scout'\."):
            board[ALARM] = True
        with pytest.raises(DefinitionError, match="may not write"):
            del board[ALARM]
    assert squad.get(ALARM) is False


@pytest.mark.parametrize("name", ["", "a/b", 3, "red"])
def test_a_child_needs_a_usable_name_of_its_own(root, squad, name):
    with pytest.raises(DefinitionError, match="name"):
        root.child(name)


def test_close_detaches_a_child_its_children_and_their_observers(root, squad, ana):
    pet = ana.child("pet")
    heard = listen(pet, ALARM)
    ana.close()
    ana.close()
    squad[ALARM] = True
    assert heard == []
    for use in (lambda: pet[ALARM], lambda: ana.__setitem__(HP, 1), lambda: ana.child("x")):
        with pytest.raises(UsageError, match="closed"):
            use()
    assert squad.child("ana")[ALARM]


def test_a_closed_board_is_let_go_before_its_values_are_due(root):
    board = root.child("ana", keys=[SEEN])
    board[SEEN] = "bo"
    board.observe(SEEN, print)
    board.close()
    watched = weakref.ref(board)
    del board
    gc.collect()
    assert watched() is None


def test_observers_hear_of_writes_and_expiries_with_the_writer(root, squad, ana):
    ana[SEEN] = ana[SEEN] = "bo"
    heard = listen(squad.child("cy"), SEEN)
    ana[SEEN] = "bo"
    root.advance(2)
    squad[SEEN] = None
    assert heard == [
        Write(SEEN, "bo", "bo", ana),
        Write(SEEN, "bo", ABSENT, None),
        Write(SEEN, ABSENT, None, squad),
    ]


def test_all_that_is_due_expires_before_any_observer_runs_earliest_first(root):
    slow, quick = Key("slow", int, ttl=2), Key("quick", int, ttl=1)
    root[slow] = root[quick] = 1
    heard = []
    for key in (slow, quick):
        root.observe(key, lambda write: heard.append((write.key, slow in root)))
    root.advance(5)
    assert heard == [(quick, False), (slow, False)]


def test_nested_writes_notify_in_order(root):
    root.observe(HP, lambda write: write.new < 3 and root.__setitem__(HP, write.new + 1))
    heard = listen(root, HP)
    root[HP] = 1
    assert [write.new for write in heard] == [1, 2, 3]


def test_an_observers_error_is_raised_after_the_others_have_run(root):
    stop = root.observe(HP, lambda write: 1 / 0)
    heard = listen(root, HP)
    with pytest.raises(ZeroDivisionError):
        root[HP] = 1
    stop()
    stop()
    root[HP] = 2
    assert [write.new for write in heard] == [1, 2]


def test_an_observer_that_was_just_unsubscribed_is_not_called(root):
    heard = []
    root.observe(HP, lambda write: stop())
    stop = root.observe(HP, heard.append)
    root[HP] = 1
    assert heard == []


@pytest.mark.slow
@pytest.mark.parametrize("echoes", [1, 2])
def test_observers_that_never_settle_are_an_error_and_no_hang(root, echoes):
    stops = [root.observe(HP, lambda write: root.__setitem__(HP, 1)) for _ in range(echoes)]
    with pytest.raises(UsageError, match="'hp'"):
        root[HP] = 0
    for stop in stops:
        stop()
    heard = listen(root, HP)
    root[HP] = 5
    assert len(heard) == 1


def test_observing_needs_a_declared_key_and_a_function(squad):
    with pytest.raises(MissingKeyError):
        squad.observe(HP, print)
    with pytest.raises(WrongTypeError):
        squad.observe(ALARM, None)


@pytest.mark.parametrize("clone", CLONES)
def test_a_copy_takes_the_tree_and_its_time_but_no_observers(root, squad, ana, clone):
    scout = squad.child("scout", writes=[])
    heard = []
    ana[SEEN] = scout[SEEN] or "bo"
    ana.observe(SEEN, lambda write: heard.append(write))
    root.advance(1.5)
    ana2, scout2, root2 = clone((ana, scout, root))
    assert (scout2[SEEN], scout2.age(SEEN)) == ("bo", 1.5)
    with pytest.raises(DefinitionError, match="may not write"):
        scout2[SEEN] = "cy"
    root2.advance(0.5)
    assert (ana2[SEEN], ana[SEEN], heard) == (None, "bo", [])
    with pytest.raises(UsageError, match="deepcopy"):
        copy.copy(ana)


@pytest.mark.parametrize("clone", CLONES)
def test_a_key_copies_with_its_options(clone):
    key = clone(Key("x", list[int], factory=list, ttl=3, save=False))
    assert (key, key.factory, key.ttl, key.save) == (Key("x", list[int]), list, 3, False)


@pytest.mark.parametrize("clone", CLONES)
def test_a_very_deep_tree_works_copies_and_closes(root, clone):
    root[HP] = 1
    leaf = root
    for _ in range(1200):
        leaf = leaf.child("next")
    leaf[HP] += 1
    assert clone(leaf)[HP] == 2
    root.close()
    assert "closed" in repr(leaf)


def test_a_board_says_which_needs_it_cannot_meet(root, squad, ana):
    assert ana._unmet(HP) is ana._unmet(LOOT) is root._unmet(LOOT) is None
    assert "not declared" in squad._unmet(HP)
    assert "not declared" in root._unmet(HP)
    assert "clashes" in ana._unmet(Key("hp", str))
    assert "int is not a Key" in ana._unmet(int)
    assert LOOT not in ana


def test_news_that_ctrl_c_cut_short_goes_out_with_the_next_advance(root):
    def interrupt(write):
        if write.new == 1:
            root[ALARM] = True
            raise KeyboardInterrupt

    before = listen(root, HP)
    root.observe(HP, interrupt)
    after, alarms = listen(root, HP), listen(root, ALARM)
    with pytest.raises(KeyboardInterrupt):
        root[HP] = 1
    assert (len(before), after, alarms) == (1, [], [])
    root.advance(0)
    assert [len(before), len(after), len(alarms)] == [1, 1, 1]


@pytest.mark.parametrize("line", range(1, 60))
def test_ctrl_c_at_any_line_of_advance_loses_no_deadline(line):
    root, keys = Blackboard(), [Key(str(n), int, ttl=2) for n in range(3)]
    for key in keys:
        root[key] = 1
    root.advance(1)
    root[keys[1]] = 2
    lines = iter(range(1, line))

    def trace(frame, event, argument):
        is_ours = frame.f_globals.get("__name__", "").startswith("aikit.")
        if is_ours and event == "line" and next(lines, None) is None:
            raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    with suppress(KeyboardInterrupt):
        root.advance(1)
    sys.settrace(previous)
    root.advance(2)
    assert root.items() == []


@pytest.mark.parametrize("ttl", [1e-10, 1e-3, 1e3, 1e12])
def test_a_ttl_is_exact_in_any_unit(ttl):
    root, key = Blackboard(), Key("seen", int, ttl=ttl)
    root[key] = 1
    for _ in range(59):
        root.advance(ttl / 60)
    assert key in root
    root.advance(ttl / 60)
    assert key not in root
