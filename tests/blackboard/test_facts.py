import copy
import pickle
from collections.abc import Mapping, MutableMapping
from math import inf, nan
from random import Random
from typing import Annotated

import pytest
from attrs import define

from aikit import ABSENT, DefinitionError, MissingKeyError, UsageError, WrongTypeError, bind
from aikit.blackboard import Blackboard, Fact, FactMap, Facts, Key, Write, shared
from aikit.blackboard.inspection import capture, install, undone_on_error
from aikit.services import ServiceLocator

THREATS = Facts("threats", str, int, ttl=8.0)
ORDERS = Facts("orders", str, str)


@define
class Sharing:
    board: Blackboard
    threats = shared(THREATS)


@define
class Bound:
    threats: FactMap[str, int]


@define
class Renamed:
    known: Annotated[MutableMapping[str, int], THREATS]
    orders: Mapping[str, str]


@pytest.fixture
def root():
    return Blackboard()


@pytest.fixture
def red(root):
    return root.child("red", keys=[THREATS, ORDERS])


@pytest.fixture
def ana(red):
    return red.child("ana")


def test_each_entry_fades_in_a_line_and_expires_by_itself(root, ana):
    threats = ana[THREATS]
    threats["player"] = 1
    root.advance(2)
    threats.note("dog", 2, confidence=0.8, ttl=16)
    assert threats.best() == Fact("dog", 2, 0.8)
    root.advance(4)
    assert [threats.confidence(id) for id in ("player", "dog", "cat")] == pytest.approx(
        [0.25, 0.6, 0]
    )
    root.advance(2)
    assert threats == {"dog": 2}
    root.advance(10)
    assert (threats.best(), len(threats), THREATS in ana) == (None, 0, False)


def test_with_no_ttl_an_entry_lasts_and_of_equals_the_first_is_best(root, ana):
    for id in ("bo", "cy", "bo"):
        ana[ORDERS].note(id, "hold", confidence=0.5)
    ana[THREATS].note("tower", 1, ttl=None)
    root.advance(1e6)
    assert ana[ORDERS].best() == Fact("bo", "hold", 0.5)
    assert ana[THREATS].best() == Fact("tower", 1, 1.0)


def test_a_note_yields_to_a_stronger_belief_and_an_assignment_does_not(root, ana):
    threats = ana[THREATS]
    threats.note("player", 1, ttl=80)
    for _ in range(480):
        threats.note("player", 2, confidence=0.4)
        assert threats["player"] == 1
        root.advance(0.1)
    threats.note("player", 2, confidence=0.4)
    assert threats.best() == Fact("player", 2, 0.4)
    threats["player"] = 3
    root.advance(8)
    assert not threats


def test_a_note_keeps_the_later_expiry(root, ana):
    threats = ana[THREATS]
    threats.note("stun", 1, ttl=5)
    root.advance(1)
    threats.note("stun", 2, ttl=1)
    root.advance(2)
    assert threats.best() == Fact("stun", 2, 0.5)
    threats.note("stun", 3, ttl=3)
    root.advance(2.5)
    assert "stun" in threats
    root.advance(0.5)
    assert "stun" not in threats


def test_every_provider_reaches_the_same_entries(red, ana):
    services = ServiceLocator()
    services.register(FactMap[str, int], red[THREATS])
    contexts = [Sharing(ana), bind(Bound, ana), Bound(ana[THREATS]), bind(Bound, services)]
    for number, ctx in enumerate(contexts):
        ctx.threats[f"wolf {number}"] = number
    renamed = bind(Renamed, ana)
    assert [len(ctx.threats) for ctx in contexts] == [4] * 4
    for ctx in contexts[:2]:
        ctx.threats = {"bear": id(ctx)}
        assert renamed.known == {"bear": id(ctx)}
    renamed.orders = {"ana": "flank"}
    del contexts[0].threats
    assert repr(renamed) == "Renamed(known={}, orders={'ana': 'flank'})"


def test_observers_hear_of_each_entry_once_all_is_in_place(root, red, ana):
    heard = []
    red.observe(THREATS, lambda write: heard.append((write, dict(red[THREATS]))))
    ana[THREATS].update(a=1, b=2)
    del ana[THREATS]["nobody"]
    ana[THREATS].note("a", 0, confidence=0.1)
    red[THREATS] = {"c": 3, "b": 4}
    root.advance(8)
    first, second = {"a": 1, "b": 2}, {"c": 3, "b": 4}
    assert heard == [
        (Write(THREATS, ABSENT, 1, ana, "a"), first),
        (Write(THREATS, ABSENT, 2, ana, "b"), first),
        (Write(THREATS, 1, ABSENT, red, "a"), second),
        (Write(THREATS, ABSENT, 3, red, "c"), second),
        (Write(THREATS, 2, 4, red, "b"), second),
        (Write(THREATS, 3, ABSENT, None, "c"), {}),
        (Write(THREATS, 4, ABSENT, None, "b"), {}),
    ]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda board: board[THREATS].__setitem__(1, 1), "cannot have the id 1"),
        (lambda board: board[THREATS].note("a", "1", confidence=0), "cannot hold '1'"),
        (lambda board: board[THREATS].update({"b": 2, "c": None}), "under 'c'"),
        (lambda board: board.__setitem__(THREATS, {"b": 2, "c": None}), "under 'c'"),
        (lambda board: board.__setitem__(THREATS, [1]), "Give a mapping"),
        (lambda board: board[THREATS].note("a", 2, ttl=0), "ttl=0"),
        *(
            (lambda board, x=x: board[THREATS].note("a", 2, confidence=x), "Give 0 to 1")
            for x in (-1, 2, nan, "1")
        ),
        (lambda board: board[Key("threats", FactMap[str, int])], "clashes"),
        (lambda board: board[Facts("threats", str, str)], "clashes"),
        (lambda board: board[Facts("threats", str, int, ttl=1)], "declared with ttl=8"),
        (lambda board: Facts("paths", list[int], int), "cannot be hashed"),
        (lambda board: bind(Bound, Blackboard(keys=[Facts("threats", str, str)])), "same type"),
    ],
)
def test_what_is_refused_changes_nothing(ana, write, message):
    ana[THREATS]["a"] = 1
    with pytest.raises(DefinitionError, match=message):
        write(ana)
    assert ana[THREATS] == {"a": 1}


def test_rights_and_scopes_are_those_of_a_key(root, red):
    red[THREATS]["a"] = 1
    camera = red.child("camera", writes=[ORDERS])
    seen = camera[THREATS]
    for write in (seen.clear, seen.popitem, lambda: seen.note("a", 1, confidence=0)):
        with pytest.raises(DefinitionError, match="may not write key 'threats'"):
            write()
    with pytest.raises(MissingKeyError, match="no entry 'b'"):
        seen["b"]
    with pytest.raises(MissingKeyError, match="not declared"):
        root.child("blue")[THREATS]
    camera.close()
    with pytest.raises(UsageError, match="closed"):
        len(seen)


def test_on_a_root_a_use_declares_the_key_and_a_refused_one_does_not(root):
    with pytest.raises(WrongTypeError):
        root[THREATS] = {1: 1}
    assert root.keys() == []
    root[THREATS]["a"] = 1
    assert root.items() == [(THREATS, {"a": 1})]


def test_the_entries_follow_a_move_and_a_declaration(root, red, ana):
    blue = root.child("blue", keys=[THREATS])
    ctx, threats = bind(Bound, ana), ana[THREATS]
    red[THREATS]["a"], blue[THREATS]["b"] = 1, 2
    ana.move(to=blue)
    assert ctx.threats == threats == {"b": 2}
    ana.declare(THREATS)
    threats["c"] = 3
    assert (ctx.threats, blue[THREATS]) == ({"c": 3}, {"b": 2})


def test_entries_that_no_field_is_bound_to_may_be_left_behind_and_found_again(root, red, ana):
    threats = ana[THREATS]
    threats["a"] = 1
    ana.move(to=root)
    with pytest.raises(MissingKeyError, match="not declared"):
        threats["b"] = 2
    ana.move(to=red)
    assert threats == {"a": 1}


def test_a_board_lists_them(root, red, ana):
    assert (red.age(THREATS), red.get(THREATS), red.items()) == (inf, None, [])
    ana[THREATS]["player"] = 1
    root.advance(2)
    assert (red.age(THREATS), red.get(THREATS)) == (2, {"player": 1})
    assert red.describe().splitlines()[1:4] == [
        "  threats:",
        "    'player' = 1, confidence 0.75, age 2 of 8, by ana",
        "  orders: no facts",
    ]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_by_itself(root, ana, clone):
    ana[THREATS].update({str(number): number for number in range(2000)})
    root.advance(4)
    threats, ctx, twin = clone((ana[THREATS], bind(Bound, ana), root))
    ctx.threats["new"] = 0
    assert (threats.confidence("7"), "new" in threats) == (0.5, True)
    twin.advance(4)
    assert (threats, len(ana[THREATS])) == ({"new": 0}, 2000)


def test_a_capture_puts_them_back_with_their_ages(root, red, ana):
    ana[THREATS]["player"] = 1
    root.advance(2)
    contents, before = capture(red), red.describe()
    root.advance(100)
    install(red, contents)
    with pytest.raises(ZeroDivisionError), undone_on_error(root):
        ana[THREATS] = {"dog": 2}
        raise ZeroDivisionError
    assert red.describe() == before
    root.advance(6)
    assert not ana[THREATS]


def test_entries_that_are_gone_leave_the_heap(root, ana):
    for number in range(1000):
        ana[THREATS] = {str(number): 0}
        ana[THREATS].note("far", 0, ttl=1e6)
        ana[THREATS]["far"] = 0
    assert len(root._tree.due) < 10


@pytest.mark.parametrize("seed", range(5))
def test_random_scripts_agree_with_a_model_that_has_no_heap(root, ana, seed):
    dice, now, threats = Random(seed), 0, ana[THREATS]
    model = {}  # id -> value, confidence, written, end

    def confidence(id):
        _, first, written, end = model[id]
        return first if end == inf else first * (end - now) / (end - written)

    for number in range(600):
        id, move = dice.choice("abcd"), dice.random()
        if move < 0.35:
            now += (dt := dice.choice([0, 1, 3]))
            root.advance(dt)
            model = {id: held for id, held in model.items() if held[3] > now}
        elif move < 0.55:
            threats[id], model[id] = number, (number, 1, now, now + 8)
        elif move < 0.9:
            strength, ttl = dice.choice([0.25, 0.5, 1]), dice.choice([2, 8, 32, None])
            threats.note(id, number, confidence=strength, ttl=ttl)
            if id not in model or confidence(id) <= strength:
                end = max(now + (ttl or inf), model[id][3] if id in model else 0)
                model[id] = (number, strength, now, end)
        elif move < 0.97:
            del threats[id]
            model.pop(id, None)
        else:
            ana[THREATS] = {each: number for each in reversed(model) if each != id}
            model = dict.fromkeys(threats, (number, 1, now, now + 8))
        assert [*threats.items()] == [(id, held[0]) for id, held in model.items()]
        assert [*map(threats.confidence, model)] == pytest.approx([*map(confidence, model)])
        if model:
            assert threats.best().id == max(model, key=lambda id: round(confidence(id), 9))
