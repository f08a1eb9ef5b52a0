import dataclasses
import enum
import math
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from random import Random
from typing import Annotated, Any, Generic, Literal, NewType, NotRequired, TypedDict, TypeVar

import numpy as np
import pytest
from attrs import Factory, define, field, frozen
from hypothesis import given
from hypothesis import strategies as st

from aikit import AikitError, State, StateMachine, Tokens, World, named
from aikit.blackboard import Blackboard, Key
from aikit.saves import Hook, SaveError, restore, revive, save
from tests.saves.squad import Mood, Radio, Senses, Spot, notes
from tests.saves.support import saved, through_json

T = TypeVar("T")
Id = NewType("Id", int)


@frozen(cache_hash=True)
class Vec:
    x: float
    y: float = 0.0


@frozen
class Vec3(Vec):
    z: float = 0.0


@dataclasses.dataclass(frozen=True, slots=True)
class Order:
    to: Vec
    then: "Order | None" = None


@define
class Box(Generic[T]):
    content: T


class Row(TypedDict):
    at: Vec
    also: NotRequired[Mood]


class Level(enum.IntEnum):
    LOW = 1


class Word(enum.StrEnum):
    GO = "go"


class Text(str):
    pass


def board_with(annotation, value):
    board = Blackboard()
    board[Key("k", annotation)] = value
    return board


def read(annotation, data, types=()):
    key = Key("k", annotation)
    board = Blackboard(keys=[key])
    restore(board, data, types=types)
    return board[key]


def round_trip(annotation, value, types=()):
    return read(annotation, saved(board_with(annotation, value), types=types), types)


def read_raw(annotation, raw):
    data = saved(board_with(Any, 0))
    data["blackboard"]["boards"][0]["values"][0]["value"] = raw
    return read(annotation, data)


def again(member, change=lambda instance: None, types=()):
    """The instance of a state, and the one that a revival gives."""
    machine = StateMachine("m", member)
    brain = machine.start(None)
    change(brain.find(State))
    twin = revive(machine, None, through_json(save(brain, types=types)), types=types)
    return brain.find(State), twin.find(State)


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (float, 3),
        (float, -0.0),
        (float, math.nan),
        (int, True),
        (str | int, "1"),
        (Id, Id(4)),
        (Annotated[Vec, "note"], Vec(1, math.inf)),
        (Vec | None, None),
        (Vec | Spot, Spot(1, 2)),
        (list[int] | tuple[Vec, ...], (Vec(1), Vec(2))),
        (tuple[Mood, Vec], (Mood.ANGRY, Vec(1))),
        (Sequence[Vec], deque([Vec(1)], maxlen=2)),
        (frozenset[Vec], frozenset({Vec(1)})),
        (dict[Spot, Mood], {Spot(1, 2): Mood.CALM}),
        (Mapping[str, Vec], OrderedDict(b=Vec(1), a=Vec(2))),
        (dict[str, int], {"$tuple": 1}),
        (Literal[Mood.CALM, "no"], Mood.CALM),
        (Level, Level.LOW),
        (Word, Word.GO),
        (Senses, Senses(0)),
        (Order, Order(Vec(1), Order(Vec(2)))),
        (Box[Vec], Box[Vec](Vec(1))),
        (Row, {"at": Vec(1), "also": Mood.CALM}),
        (type[Vec], Vec),
        (dict[str, Any], {"hp": 1, "path": [[1.0, 2]], "seen": {"ana": None}}),
    ],
)
def test_a_value_comes_back_equal_and_of_the_same_type(annotation, value):
    assert repr(round_trip(annotation, value)) == repr(value)


def test_the_standard_types_need_no_annotation():
    value = {name: items for name, items in notes().items() if name != "own"}
    assert repr(round_trip(Any, value)) == repr(value)


def exact(value):
    if isinstance(value, dict):
        return dict, [(exact(key), exact(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), [exact(item) for item in value]
    if isinstance(value, set | frozenset):
        return type(value), sorted(map(repr, map(exact, value)))
    return type(value), repr(value)


HASHABLE = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text("$+a巡")
    | st.binary()
    | st.sampled_from([Mood.CALM, Vec(1)]),
    lambda inner: st.lists(inner).map(tuple) | st.frozensets(inner),
    max_leaves=4,
)


@pytest.mark.slow
@given(
    st.recursive(
        HASHABLE,
        lambda inner: st.lists(inner) | st.sets(HASHABLE) | st.dictionaries(HASHABLE, inner),
        max_leaves=8,
    )
)
def test_any_nest_of_values_comes_back_exactly(value):
    assert exact(round_trip(Any, value, [Mood, Vec])) == exact(value)


def test_a_random_generator_continues():
    dice = Random(3)
    dice.gauss()
    twin = round_trip(Random, dice)
    assert [twin.gauss(), twin.random()] == [dice.gauss(), dice.random()]


def test_a_cached_hash_is_not_carried_along():
    vec = Vec(1)
    assert "hash" not in str(save(board_with(set[Vec], {vec})))
    assert round_trip(set[Vec], {vec}) == {vec}


@pytest.mark.parametrize(
    ("annotation", "raw", "message"),
    [
        (bool, "false", "'false' .str., where bool is wanted"),
        (bool, 0, "where bool is wanted"),
        (int, 1.9, "1.9 .float., where int is wanted"),
        (int, True, "where int is wanted"),
        (float, "1.5", "where float is wanted"),
        (str, 1, "where str is wanted"),
        (float, math.nan, "not JSON data"),
        (list[str], "abc", r"where list\[str\] is wanted"),
        (list[int], [1, "2"], r"at \[1\]: .* where int"),
        (dict[str, int], {"a": None}, r"at \['a'\]: .* where int"),
        (tuple[int, int], {"$tuple": [1]}, "where tuple"),
        (Literal["a"], "b", "where Literal"),
        (Vec, {"$Vec": {"x": 1, "yy": 2}}, "no field 'yy'. Did you mean 'y'"),
        (Vec, {"$Vec": {"x": 1, "+y2": 2}}, "no field 'y2'"),
        (Vec, {"$Vec": {"y": 2}}, "no value for Vec.x"),
        (Vec, {"$Vec": {"x": "1"}}, "at x: .* where float"),
        (Vec, {"$Vec": {"x": 1}, "y": 2}, "keys beside its tag"),
        (Spot, {"$Spot": {"x": 1, "y": {"$": None}}}, "key 'k'"),
        (Row, {"at": {"$Vec": {"x": 1}}, "alos": 1}, "where Row is wanted"),
        (Mood, {"$Mood": "ANGRI"}, "Did you mean 'ANGRY'"),
        (Any, {"$set": [[]]}, "unhashable"),
        (Any, {"$dict": [[1]]}, "making a dict"),
        (Any, {"$bytes": 3}, "the hook for bytes"),
        (Any, {"$Tokens": {"id": 0, "capacity": -1}}, "making a pool"),
        (Any, {"$Message": 3}, "message 3 is not in the save"),
    ],
)
def test_a_wrong_value_in_a_save_is_never_coerced(annotation, raw, message):
    with pytest.raises(SaveError, match=message):
        read_raw(annotation, raw)


@pytest.mark.parametrize("raw", [{"$this.s": 1}, {"$type": "this.s"}, {"$Vec": {"x": 1}}])
def test_a_name_in_a_save_reaches_only_what_is_known(raw):
    with pytest.raises(SaveError, match="not known here"):
        read_raw(Any, raw)
    assert "this" not in sys.modules


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("annotation", "value", "message"),
    [
        (Any, {"a": [0, print]}, r"board 'root', key 'k', at \['a'\]\[1\]: .* cannot be saved"),
        (Radio, Radio(1), r"Add Hook\(Radio, save, load\)"),
        (str, Text("a"), "cannot be saved"),
        (float, np.float64(1), r"Add Hook\(float64"),
        (Any, Vec(1), "which class Vec is. Add it to types"),
        (Vec, Vec3(1), "which class Vec3 is"),
        (Order, Order(None), "at to: it holds None, but is declared as Vec"),
        (Any, LOOP, "contains itself"),
        (Any, nested(5000), "nested more than 100 deep"),
        (str, "\ud83d\ude00", "surrogates"),
        (Any, World().post("x"), "Save that world as a whole"),
    ],
    ids=lambda _: "",
)
def test_a_value_that_would_not_come_back_is_refused_with_its_place(annotation, value, message):
    with pytest.raises(SaveError, match=message):
        save(board_with(annotation, value))


def test_nesting_is_limited_in_the_same_way_both_ways():
    order = None
    for _ in range(100):
        order = Order(Vec(1), order)
    assert round_trip(Order, order).then.to == Vec(1)
    assert round_trip(Any, nested(100)) == nested(100)
    with pytest.raises(SaveError, match="nested more than 100 deep"):
        read_raw(Any, nested(5000))


def test_listing_a_class_admits_a_subclass_or_a_plain_class():
    assert round_trip(Vec, Vec3(1, 2, 3), [Vec3]) == Vec3(1, 2, 3)
    assert vars(round_trip(Radio, Radio(4), [Radio])) == {"band": 4}


@pytest.mark.parametrize("value", [partial(print), Text("a"), ValueError("a"), object()])
def test_listing_does_not_admit_a_class_with_data_outside_its_attributes(value):
    with pytest.raises(SaveError, match="cannot be saved"):
        round_trip(Any, value, [type(value)])


def test_classes_of_one_name_stay_apart():
    class Space:
        @frozen
        class Vec:
            x: float

        @frozen
        class Counter:
            n: int

    value = [Vec(1), Space.Vec(2), Space.Counter(1), notes()["mappings"][2]]
    assert round_trip(Any, value, [Vec, Space.Vec, Space.Counter]) == value


def test_a_hook_wins_over_the_fields_and_serves_subclasses_that_it_gives_back():
    things = [Vec(1), Vec3(2)]
    by_index = Hook(Vec, things.index, things.__getitem__)
    assert round_trip(list[Vec], things[::-1], [by_index])[0] is things[1]
    with pytest.raises(SaveError, match="does not give back a Vec3"):
        round_trip(Vec, Vec3(1), [Hook(Vec, lambda v: v.x, Vec)])


def test_a_failing_hook_is_reported_with_its_place():
    with pytest.raises(SaveError, match="key 'k': the hook for Vec raised ZeroDivisionError"):
        round_trip(Vec, Vec(1), [Hook(Vec, lambda v: 1 / 0, Vec)])
    with pytest.raises(SaveError, match="the hook for Vec gave '1'"):
        round_trip(Vec, Vec(1), [Hook(Vec, lambda v: v.x, str)])


def test_hooks_last_for_one_call():
    board = board_with(Radio, Radio(1))
    save(board, types=[Hook(Radio, lambda radio: radio.band, Radio)])
    with pytest.raises(SaveError):
        save(board)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Hook(Vec(1), str, str),
        lambda: Hook(float, str, float),
        lambda: save(Blackboard(), types=Vec),
        lambda: save(Blackboard(), types=[Vec(1)]),
        lambda: save("brain"),
        lambda: restore(Blackboard(), save(Blackboard()), renamed={Vec: "a"}),
        lambda: restore(Blackboard(), save(Blackboard()), spawn=print),
        lambda: revive("guard", None, {}),
    ],
)
def test_a_wrong_argument_is_a_clear_error(call):
    with pytest.raises(TypeError) as caught:
        call()
    assert isinstance(caught.value, AikitError)


def test_private_converted_and_uninitialised_fields_are_kept_as_they_are():
    @define
    class Odd(State):
        _secret: int = 1
        doubled: int = field(default=1, converter=lambda n: n * 2)
        later: int = field(init=False)
        never: int = field(init=False)

        def __attrs_post_init__(self):
            built.append(self)

        def enter(self, ctx):
            self._secret, self.later = 5, 7

    built = []
    _, twin = again(Odd)
    assert (twin._secret, twin.doubled, twin.later) == (5, 2, 7)
    assert not hasattr(twin, "never")
    assert len(built) == 1


def test_a_plain_state_keeps_its_dict_and_its_slots_and_is_not_constructed():
    class Slotted(State):
        __slots__ = ("__hidden", "a", "unset")

        def enter(self, ctx):
            self.a, self.__hidden = (1, 2), 3

    class Plain(Slotted):
        def __init__(self):
            built.append(self)
            self.b, self.deleted = {1}, 0

        @cached_property
        def c(self):
            return [self.b]

    built = []
    original, twin = again(Plain, lambda state: (state.c, delattr(state, "deleted")))
    assert vars(twin) == vars(original) == {"b": {1}, "c": [{1}]}
    assert (twin.a, twin._Slotted__hidden, hasattr(twin, "unset")) == ((1, 2), 3, False)
    assert len(built) == 1


def test_a_dataclass_keeps_an_attribute_that_is_no_field():
    @dataclasses.dataclass
    class Walk(State):
        path: list[Vec] = dataclasses.field(default_factory=lambda: [Vec(1)])

    original, twin = again(Walk, lambda state: setattr(state, "extra", 2))
    assert vars(twin) == vars(original)


def test_a_callback_that_is_still_the_configured_one_is_left_to_the_program():
    @define
    class Ease(State):
        curve: Callable[[float], float] = math.sin
        t: float = 0

    assert again(Ease)[1].curve is math.sin
    configured = named("fast", Ease(math.cos))
    assert again(configured, lambda state: setattr(state, "t", 2))[1] == Ease(math.cos, 2)
    with pytest.raises(SaveError, match="brain 'm', state 'm/fast', at curve: "):
        again(configured, lambda state: setattr(state, "curve", math.tan))


def test_a_hook_can_save_a_whole_state():
    class Busy(State):
        def __init__(self, n=0):
            self.steps = iter(range(n, 9))

    hook = Hook(Busy, lambda busy: 9 - busy.steps.__length_hint__(), Busy)
    assert next(again(Busy, lambda busy: next(busy.steps), [hook])[1].steps) == 1


def test_a_pool_in_a_state_is_refused_since_it_would_be_a_copy():
    @define
    class Hoard(State):
        pool: Tokens = Factory(lambda: Tokens(1))

    with pytest.raises(SaveError, match=r"at pool: this pool of tokens is on no board"):
        again(Hoard)


def test_a_save_shares_nothing_with_the_game():
    key, board = Key("k", list), board_with(list, [[1]])
    data = save(board)
    board[key][0].append(2)
    restore(board, data)
    board[key][0].append(3)
    restore(board, data)
    assert board[key] == [[1]]
