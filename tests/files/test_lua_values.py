"""Values pass through Lua unchanged, by every way in and out."""

from collections import OrderedDict, namedtuple
from decimal import Decimal
from enum import Enum, IntEnum, IntFlag, StrEnum
from fractions import Fraction
from types import SimpleNamespace
from typing import Any
from unittest.mock import Mock

import numpy as np
import pytest
from attrs import define
from hypothesis import given
from hypothesis import strategies as st

from aikit import Go, StateMachine, bind
from aikit.blackboard import Blackboard, Key
from aikit.files import ScriptError, lua_state
from aikit.saves import revive, save


class Level(IntEnum):
    NONE, LOW, HIGH = 0, 1, 2


class Mood(StrEnum):
    CALM, ANGRY = "calm", "angry"


class Sense(IntFlag):
    SIGHT, SOUND = 1, 2


class Team(Enum):
    RED = 1


class Metres(float): ...


class Name(str): ...


class Route(list): ...


Spot = namedtuple("Spot", "x y")

SCALARS = [
    *(True, False, 0, 1, 1.0, -0.0, float("nan"), float("inf"), "", "é\0", "\ud800"),
    *(2**63 - 1, -(2**63), 2**63, -(10**30), b"", b"text", b"\xff\0"),
    *(Level.NONE, Level.HIGH, Mood.CALM, Sense(3), Metres(1.5), Name("ana")),
    *(np.True_, np.False_, np.int8(-3), np.int64(7), np.uint64(2**64 - 1), np.float32(0.1)),
    *(np.float64(0.5), np.str_("a"), np.bytes_(b"a")),
]
OBJECTS = [
    *(None, Team.RED, (), (1, None), Spot(1, 2), {1}, Route([1]), OrderedDict(a=1), 1j),
    *(Fraction(1, 3), Decimal(0), bytearray(b"a"), np.zeros(2), np.timedelta64(1, "s"), Level),
    *(len, "a".upper, [], {}, [None], [1, None, Level.LOW, None], {"b": None, "a": [[]]}, {1: "a"}),
]


def title(value):
    """A test's id, which must be the same in every process."""
    return ascii(value).partition(" at 0x")[0]


VALUES = pytest.mark.parametrize("value", SCALARS + OBJECTS, ids=title)


def exact(value):
    """What compares equal only for the same classes, the same items, and the same order."""
    if type(value) is list:
        return [exact(item) for item in value]
    if type(value) is dict:
        return tuple((exact(key), exact(item)) for key, item in value.items())
    return type(value), ascii(value)


@pytest.fixture(scope="module")
def hook(tmp_path_factory):
    """Run some Lua as `handle`, and give the state's data afterwards, or else its result."""
    path = tmp_path_factory.mktemp("lua") / "s.lua"

    def hook(body, ctx=None, data=None, event=None, *, result=False):
        path.write_text(f"function handle(self, ctx, event)\n{body}\nend", encoding="utf-8")
        state = lua_state(path)(data or {})
        returned = state.handle(ctx, event)
        return returned if result else state.data

    return hook


@VALUES
def test_data_that_a_hook_leaves_alone_is_unchanged(hook, value):
    data = {"z": value, "list": [value, 1, value], "dict": {"b": value, "a": 0}}
    assert exact(hook("local _ = 0, 1, true, 'calm', ''", data=data)) == exact(data)


@pytest.mark.slow
@VALUES
@pytest.mark.parametrize(
    "body",
    [
        "ctx.out = ctx.value",
        "ctx.out = event",
        "ctx.out = ctx:give()",
        "ctx.out = ctx.table.key",
        "ctx.take(ctx.value)",
        "ctx.take(python.args{item = ctx.value})",
        "ctx.taker:append(ctx.value)  ctx.out = ctx.taker:pop()",
        "for item in python.iter(ctx.items) do ctx.out = item end",
        "for _, item in python.enumerate(ctx.items) do ctx.out = item end",
        "for _, item in python.iterex(ctx.table:items()) do ctx.out = item end",
        "ctx.take(ctx.apply(function(item) return item end))",
    ],
)
def test_a_value_comes_out_as_it_went_in(hook, body, value):
    class Context:
        def give(self):
            return value

    ctx = Context()
    ctx.value, ctx.items, ctx.table, ctx.taker = value, [value], {"key": value}, []
    ctx.take = lambda item=None: setattr(ctx, "out", item)
    ctx.apply = lambda function: function(value)
    hook(body, ctx, event=value)
    assert exact(ctx.out) == exact(value)


@pytest.mark.parametrize(
    "value", [each for each in SCALARS + OBJECTS if each is not None], ids=title
)
def test_a_value_moves_between_the_data_and_the_context(hook, value):
    ctx = SimpleNamespace()
    data = hook("self.b, self.a = self.a  ctx.out = self.b", ctx, {"a": value})
    assert exact(ctx.out) == exact(value)
    assert exact(data) == exact({"b": 0.5 if type(value) is np.float64 else value})


def test_a_float64_that_a_script_keeps_can_be_saved(tmp_path):
    (tmp_path / "s.lua").write_text("function enter(self, ctx) self.start = ctx[0] end")
    machine = StateMachine("m", keep := lua_state(tmp_path / "s.lua"))
    saved = save(machine.start(np.array([2.5])))
    assert revive(machine, None, saved).find(keep).data == {"start": 2.5}


KEYS = st.sampled_from(
    [None, 0, 1, 2.0, 2.5, True, "a", "", b"b", Mood.CALM, (1,), 2**70, Team.RED]
)
DATA = st.recursive(
    st.sampled_from(SCALARS + OBJECTS),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(value=DATA)
def test_any_nested_data_is_unchanged_and_can_be_moved(hook, value):
    data = {"kept": value, "old": [value]}
    moved = hook("self.new, self.old = self.old", data=data)
    assert exact(moved) == exact({"kept": value, "new": [value]})


@pytest.mark.parametrize(
    ("value", "test"),
    [
        (np.False_, "not v and v == false and v:item() == false"),
        (np.True_, "v == true"),
        (np.int64(7), "v == 7 and v + 1 == 8 and math.type(v) == 'integer' and v:item() == 7"),
        (np.float32(0.5), "v < 1 and v * 2 == 1"),
        (Level.HIGH, "v == 2 and v > 1 and ({'a', 'b'})[v] == 'b' and v.name == 'HIGH'"),
        (Mood.CALM, "v == 'calm' and v:upper() == 'CALM' and ({calm = true})[v]"),
        (b"\xff\0", "#v == 2 and v:byte() == 255"),
        (10**30, "v == ctx.twin and v ~= 1 and tostring(v) == '1' .. ('0'):rep(30)"),
        ((4, None), "v[0] == 4 and v[1] == nil"),
        (None, "v == nil"),
    ],
    ids=title,
)
@pytest.mark.parametrize("source", ["ctx.v", "self.v", "event", "ctx.give()"])
def test_a_script_reads_a_value_as_its_own_kind(hook, value, test, source):
    ctx = SimpleNamespace(v=value, give=lambda: value, twin=int("1" + "0" * 30))
    body = f"local v = {source}\nreturn {test}"
    assert hook(body, ctx, {"v": value}, value, result=True) is True


@pytest.mark.parametrize(
    ("body", "before", "after"),
    [
        ("table.insert(self.t, 1)", [], [1]),
        ("table.remove(self.t)", [1], []),
        ("self.t = {}", [1], []),
        ("self.t = {}", {"a": 1}, {}),
        ("table.insert(self.t, 1)", {}, [1]),
        ("self.t.a = 1", [], {"a": 1}),
        ("self.t[2] = nil", [1, 2, 3], [1, None, 3]),
        ("self.t[2] = 5", [None, None, None], [None, 5, None]),
        ("self.t[3] = 5", [1, None], [1, None, 5]),
        ("table.remove(self.t, 1)", [Mood.CALM, Mood.ANGRY], [Mood.ANGRY]),
        ("self.t[9], self.t[1] = 'b', nil", {1: "a", 5: None}, {5: None, 9: "b"}),
        ("self.t.c, self.t.a = 1, 2", {"z": 0, "b": None}, {"z": 0, "b": None, "a": 2, "c": 1}),
        ("self.t = self.t .. '\\xff'", b"a", b"a\xff"),
        ("self.t = self.t + 1", Level.LOW, Level.HIGH),
        ("self.t = self.t + 1", Level.HIGH, 3),
    ],
)
def test_a_script_changes_data_and_keeps_its_kind(hook, body, before, after):
    assert exact(hook(body, data={"t": before})["t"]) == exact(after)


@pytest.mark.parametrize(
    ("body", "before", "after"),
    [
        ("if ctx.level then self.n = 2 end", {}, {"n": 2}),
        ("if ctx.level then self.n = self.n + 1 end", {"n": 1}, {"n": 2}),
        ("if ctx.level then self.n = ctx.count end", {}, {"n": 2}),
        ("if ctx.mood then self.calm = 'calm' end", {}, {"calm": "calm"}),
        ("self.far = not ctx.near or ctx.count > 1", {}, {"far": True}),
        ("if ctx.level == 2 then self.n = ctx.level end", {}, {"n": Level.HIGH}),
        ("self.seen = {[ctx.mood] = 1}", {}, {"seen": {Mood.CALM: 1}}),
    ],
)
def test_a_value_of_the_script_is_not_taken_for_an_equal_one(hook, body, before, after):
    ctx = SimpleNamespace(level=Level.HIGH, count=2, mood=Mood.CALM, near=np.True_)
    assert exact(hook(body, ctx, before)) == exact(after)


@define
class Typed:
    level: Level = Level.LOW
    mood: Mood | None = None
    senses: Sense = Sense.SIGHT
    blob: bytes = b""
    count: int = 0
    path: list[int] = None
    got: Any = None

    def take(self, level: Level, count: float, *, mood: "Mood", unknown: "Missing" = None):  # noqa: F821
        self.got = level, count, mood, unknown


@pytest.mark.parametrize("make", [Typed, lambda: bind(Typed, shared_board())])
def test_an_annotation_decides_what_a_scalar_becomes(hook, make):
    hook(
        """
ctx.count, ctx.level, ctx.mood = ctx.level, 2, "angry"
ctx.senses, ctx.blob, ctx.path = ctx.senses | 2, "\\xff", {}
ctx:take(python.args{1, ctx.level, mood = "calm", unknown = "x"})""",
        ctx := make(),
    )
    got = [ctx.count, ctx.level, ctx.mood, ctx.senses, ctx.blob, ctx.path, *ctx.got]
    assert exact(got) == exact(
        [1, Level.HIGH, Mood.ANGRY, Sense(3), b"\xff", [], Level.LOW, 2, Mood.CALM, "x"]
    )


def shared_board():
    return Blackboard(keys=[Key("level", Level, default=Level.LOW), Key("count", int, default=0)])


def test_keys_of_a_python_dict_are_found_and_kept(hook):
    ctx = SimpleNamespace(key=b"\xff", mood=Mood.CALM, table={b"\xff": 1, b"key": 5})
    hook("ctx.table[ctx.key] = ctx.table[ctx.key] + 1  ctx.table[ctx.mood] = 3", ctx)
    assert exact(ctx.table) == exact({b"\xff": 2, b"key": 5, Mood.CALM: 3})


def test_any_callable_gets_lists_and_dicts_and_text(hook):
    ctx = SimpleNamespace(mock=Mock(), Spot=Spot, names=["bb", "a"])
    hook(
        """
ctx.mock("é", {1, {a = "b"}})
python.as_function(ctx.mock)("x")
ctx.spot = ctx.Spot("a", {2})
ctx.names:sort(python.args{key = function(name) return name:upper() end})""",
        ctx,
    )
    assert [call.args for call in ctx.mock.call_args_list] == [("é", [1, {"a": "b"}]), ("x",)]
    assert (ctx.spot, ctx.names) == (Spot("a", [2]), ["a", "bb"])


@pytest.mark.parametrize(
    ("target", "expected"), [(Mood.CALM, "calm"), (Level.LOW, Level.LOW), (Team.RED, Team.RED)]
)
def test_a_command_takes_values_of_the_context(hook, target, expected):
    ctx = SimpleNamespace(target=target, force=np.True_)
    command = hook("return Go(ctx.target, {force = ctx.force})", ctx, result=True)
    assert command == Go(expected, force=True) and command.force is True
    assert exact(command.target) == exact(expected)


def test_a_hook_that_runs_inside_another_keeps_its_values_apart(tmp_path):
    (tmp_path / "s.lua").write_text(
        "function enter(self, ctx) local v = ctx.value  ctx.inner()  self.v = v end"
    )
    outer, inner = (lua_state(tmp_path / "s.lua")() for _ in range(2))
    plain = SimpleNamespace(value=2, inner=list)
    outer.enter(SimpleNamespace(value=Level.HIGH, inner=lambda: inner.enter(plain)))
    assert exact([outer.data, inner.data]) == exact([{"v": Level.HIGH}, {"v": 2}])


@pytest.mark.parametrize(
    ("body", "value", "message"),
    [
        ("self.v = self.v + 1", 2**64, r"2: .*arithmetic on a Python object \(field 'v'\)"),
        ("return self.v > 1", Fraction(1), "2: attempt to compare .*Python object"),
        ("return self.v.x", 1, "2: attempt to index a number value, with 'x'"),
        ("self.v = self.v:sub(1, 1)", "é", r"1: handle: the string b'\\xc3' is not utf-8"),
        ("self.v[5] = 1", [1, None], "1: handle: a table's keys are neither"),
        ("self.v[1] = 1", {True: 0}, "1: handle: two keys of a table are 1 in Python"),
        ("self.v[{}] = 1", {5: 0}, "1: handle: a key is a Lua table"),
        ("for _ in python.iter(self.v) do end", [1], "2: only a Python object can be looped"),
        ("", {"a": 1, b"a": 2}, "1: handle: a dict has the key b'a' and another"),
        ("", {float("nan"): 1}, "1: handle: a dict has the key NaN"),
    ],
)
def test_what_cannot_pass_is_refused(hook, body, value, message):
    with pytest.raises(ScriptError, match=rf"s\.lua:{message}"):
        hook(body, data={"v": value})
