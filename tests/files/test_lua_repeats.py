"""A script gives the same results in every run, and the same as Lua's own library would."""

import copy
import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, IntEnum
from types import SimpleNamespace

import pytest
from attrs import define, field
from hypothesis import given
from hypothesis import strategies as st
from lupa import lua54

from aikit import DefinitionError, Me, Parallel, StateMachine, World, state
from aikit.files import ScriptError, lua_state
from aikit.files.lua.patterns import PATTERNS
from aikit.saves import revive, save
from aikit.states import HOOKS
from aikit.tasks import sequence, step, wait
from tests.files.scripting import run

TRUST = pytest.mark.parametrize("is_trusted", [False, True])
RETURNS = {"can_exit": "return true"}
DRAWING = "\n".join(
    f"function {hook}(self, ctx) ctx.log:append(math.random()) {RETURNS.get(hook, '')} end"
    for hook in HOOKS
)


@define
class Bare:
    log: list = field(factory=list)


@define
class WithMe(Bare):
    me: Me = field(factory=Me)


def stream(seed, count):
    brain = StateMachine("m", "a").start(WithMe(), seed=seed)
    return [brain.ctx.me.random.random() for _ in range(count)]


@TRUST
@pytest.mark.parametrize("context", [Bare, WithMe])
@pytest.mark.parametrize("settle", [False, True])
def test_every_hook_draws_from_the_brains_stream(script, context, settle, is_trusted):
    machine = StateMachine("m", script(DRAWING, trusted=is_trusted), "other", settle=settle)
    brain = machine.start(context(), seed=5)
    brain.tick(1)
    brain.send("noise")
    brain.push("other")
    brain.pop()
    brain.go("other")
    assert len(brain.ctx.log) >= len(HOOKS)
    assert brain.ctx.log == stream(5, len(brain.ctx.log))


@pytest.mark.parametrize(
    "build",
    [
        lambda lua: sequence("s", step(lua, seconds=1.5), wait(1)),
        lambda lua: sequence("s", wait(1.5), wait(1), global_state=lua),
        lambda lua: Parallel("p", StateMachine("a", lua), StateMachine("b", "idle")),
    ],
)
@pytest.mark.parametrize("is_observed", [False, True])
def test_hooks_in_tasks_and_regions_draw_from_it_too(script, build, is_observed):
    brain = build(script(DRAWING)).start(Bare(), seed=5)
    if is_observed:
        brain.observe(lambda change: None)
    for _ in range(3):
        brain.tick(1)
    assert len(brain.ctx.log) >= 3 and brain.ctx.log == stream(5, len(brain.ctx.log))


def test_a_brain_that_ticks_inside_another_keeps_its_own_stream(script):
    lua = script("function update(self, ctx) ctx.log:append(math.random()) end")
    ctx = Bare()
    inner = StateMachine("inner", lua).start(ctx, seed=1)
    ticking = state("ticking", update=lambda ctx, dt: inner.tick(dt))
    StateMachine("outer", ticking).start(ctx, seed=2).tick(1)
    assert ctx.log == stream(1, 1)


def test_draws_follow_a_worlds_seed_and_saves_and_copies(script):
    lua = script("function update(self) self.roll = math.random(1 << 40) end")
    machine = StateMachine("m", lua)
    worlds = [World(seed=seed) for seed in (1, 1, 2)]
    brains = [world.spawn("ana", machine, Bare()) for world in worlds]
    solo = machine.start(Bare(), seed=3)
    solo.tick(1)
    twins = [copy.deepcopy(solo), pickle.loads(pickle.dumps(solo))]
    twins += [revive(machine, Bare(), json.loads(json.dumps(save(solo, only_marked=True)))), solo]
    for each in (*worlds, *twins):
        each.tick(1)
    first, again, other = (brain.find(lua).data for brain in brains)
    assert first == again != other
    assert len({twin.find(lua).data["roll"] for twin in twins}) == 1


def test_math_random_has_luas_ranges(script):
    lua = script("""function enter(self)
  self.die, self.span = {}, {}
  for i = 1, 100 do self.die[i], self.span[i] = math.random(3), math.random(-1, 1.0) end
  self.bits, self.is_refused = math.type(math.random(0)), not pcall(math.random, 2, 1)
end""")
    data = StateMachine("m", lua).start(None, seed=1).find(lua).data
    assert (set(data["die"]), set(data["span"])) == ({1, 2, 3}, {-1, 0, 1})
    assert (data["bits"], data["is_refused"]) == ("integer", True)


def test_a_draw_with_no_brain_is_an_error(script):
    with pytest.raises(DefinitionError, match=r"flee\.lua:1: math.random draws from a brain's"):
        script("local luck = math.random()")
    with pytest.raises(ScriptError, match=r"flee\.lua:2: math.random draws from a brain's"):
        run(script, "math.random()")


def test_a_trusted_script_may_seed_luas_own_generator(script):
    lua = script("function enter(s) math.randomseed(4) s.n = math.random() end", trusted=True)
    brains = [StateMachine("m", lua).start(None, seed=seed) for seed in (1, 2)]
    assert brains[0].find(lua).data == brains[1].find(lua).data


Team = Enum("Team", "RED GREEN BLUE")


@TRUST
@pytest.mark.parametrize("loop", ["pairs(t)", "next, t"])
@pytest.mark.parametrize(
    "keys",
    [
        ["B", "a", "ab", "b", "z", "é"],
        [-5, 1, 2, 2.5, 100, "a", "b", False, Team.BLUE, Team.RED, Team.GREEN],
    ],
)
def test_keys_come_in_one_order(script, keys, loop, is_trusted):
    body = f"local t = self.t  for key in {loop} do ctx:append(key) t[key] = nil end"
    scalars = [key for key in keys if not isinstance(key, Team)]
    table = dict.fromkeys([*reversed(scalars), *keys], 1)
    assert run(script, body, seen := [], {"t": table}, trusted=is_trusted) == {"t": {}}
    assert seen == keys


def test_loops_with_next_may_nest_and_remove(script):
    body = """local t = {a = 1, b = 1, c = 1}
for outer in next, t do
  t[outer] = nil
  for inner in next, t do ctx:append(outer .. inner) end
end"""
    run(script, body, seen := [])
    assert seen == ["ab", "ac", "bc"]


def test_keys_with_no_order_are_refused(script):
    with pytest.raises(ScriptError, match=r"flee\.lua:2: tables and functions have no order"):
        run(script, "for _ in pairs({[{}] = 1, [{}] = 2}) do end")


@given(st.lists(st.integers(0, 4), max_size=40))
def test_sorting_keeps_ties_in_their_order(sorter, ranks):
    rows = [{"at": at, "rank": rank} for at, rank in enumerate(ranks)]
    (sorting := sorter({"rows": rows})).enter(None)
    assert sorting.data["rows"] == sorted(rows, key=lambda row: row["rank"])


@pytest.fixture(scope="module")
def sorter(tmp_path_factory):
    path = tmp_path_factory.mktemp("lua") / "s.lua"
    path.write_text(
        "function enter(s) table.sort(s.rows, function(a, b) return a.rank < b.rank end) end"
    )
    return lua_state(path)


@pytest.mark.parametrize(
    "call",
    [
        *(
            f"table.insert(t, {given})"
            for given in ("9", "1, 9", "4, 9", "5, 9", "0, 9", "1, 2, 3")
        ),
        *(f"table.remove(t{given})" for given in ("", ", 1", ", 3", ", 4", ", 5", ", 0", ", 1.5")),
        *("table.remove({})", "table.remove({}, 0)", "table.sort(t)", "table.sort({1, 'a'})"),
        *(f"#table.move(t, {given})" for given in ("1, 3, 2", "2, 3, 1", "1, 0, 1", "1, 2, 1, {}")),
        *("table.concat(t, '-')", "table.concat(t, '', 2, 9)", "table.unpack(t, 2)"),
        *("('ab'):rep(2, '-')", "(''):rep(3, '-')", "('a'):rep(-1)", "('a.b'):find('.', 1, true)"),
        *("('k=1, j=2'):gsub('(%w)=(%d)', '%2%1')", "('abc'):gsub('%w', {a = 1}, 2)"),
        *("(' a b '):match('^%s*(.-)%s*$')", "('a,b'):gmatch('[^,]+', 2)()", "('a'):find('[')"),
        *(
            "require('math').abs(-1)",
            "string.find(123, 2)",
            "('a'):match('%')",
            "('a'):match('(a')",
            "('a'):match('%1')",
        ),
    ],
)
def test_the_confined_library_answers_as_luas_own(script, call):
    body = f"""local t = {{3, 1, 2}}
self.got = {{pcall(function() return {call} end)}}
self.got, self.t = self.got[1] and self.got, t"""
    assert run(script, body) == run(script, body, trusted=True)


@pytest.fixture(scope="module")
def rehearsal():
    """Whether a rehearsal finds the matches that Lua finds, and so makes the same attempts."""
    return lua54.LuaRuntime().execute(
        """
local kit = {charge = function() end, globals = {string = {}}}
load(...)(kit)
return function(text, pattern, start)
  local ok, _, last = pcall(string.find, text, pattern, start)
  if not ok or not pattern:find("[-^$*+?.([%%]") then return true end
  local _, stop = kit.rehearse(text, pattern, start, 1, true)
  local has_count, _, count = pcall(string.gsub, text, pattern, "")
  return stop == (last and last + 1)
    and (not has_count or count == kit.rehearse(text, pattern, 1, math.huge, true))
end""",
        PATTERNS,
    )


PIECES = [*"ab.*+-?^$()]", "%a", "%(", "%1", "()", "(a*)", "[ab]", "[^a]", "[]%]]", "%b()", "%f[a]"]


@pytest.mark.slow
@given(
    st.lists(
        st.tuples(
            st.text("ab()]$^", max_size=6),
            st.lists(st.sampled_from(PIECES), max_size=5).map("".join),
            st.integers(-3, 4),
        ),
        min_size=20,
    )
)
def test_a_search_is_rehearsed_as_lua_makes_it(rehearsal, cases):
    assert [case for case in cases if not rehearsal(*case)] == []


@TRUST
@pytest.mark.parametrize("use", ["local _ = #t", "ipairs(t)", "table.insert(t, 4)"])
def test_a_list_with_none_has_no_length_until_it_is_filled(script, use, is_trusted):
    with pytest.raises(ScriptError, match=r"flee\.lua:2: item 2 of a list is None"):
        run(script, f"local t = self.t  {use}", data={"t": [1, None, 3]}, trusted=is_trusted)
    body = f"local t = self.t  t[2] = 2  self.n = #t  {use}"
    assert run(script, body, data={"t": [1, None, 3]}, trusted=is_trusted)["n"] == 3


def test_values_are_equal_by_value_and_what_can_change_by_identity(script):
    ctx = SimpleNamespace(at=(1, 2), goal=tuple(range(1, 3)), far=(3, 4), ana=Bare(), bo=Bare())
    body = "self.t = {ctx.at == ctx.goal, ctx.at == ctx.far, ctx.ana == ctx.bo, ctx.bo == ctx.bo}"
    assert run(script, body, ctx) == {"t": [True, False, False, True]}


def test_a_place_is_one_key_whichever_tuple_spells_it(script):
    ctx = SimpleNamespace(at=tuple(range(2)), other=(0.0, True))
    body = "self.visits[ctx.at] = self.visits[ctx.at] + 1  self.other = ctx.other"
    data = run(script, body, ctx, {"home": tuple(range(2)), "visits": {(0, 1): 1}})
    assert data["visits"] == {(0, 1): 2} and data["other"] is ctx.other


@TRUST
def test_threads_do_not_mix_their_values_or_their_streams(script, is_trusted):
    source = "function update(self, ctx) self.rank, self.roll = ctx.rank, math.random() end"
    machine = StateMachine("m", lua := script(source, trusted=is_trusted))

    def play(seed):
        rank = IntEnum(f"Rank{seed}", {"TOP": 9}).TOP
        brain, rolls = machine.start(SimpleNamespace(rank=rank), seed=seed), []
        for _ in range(300):
            brain.find(lua).data.clear()
            brain.tick(1)
            assert brain.find(lua).data["rank"] is rank
            rolls.append(brain.find(lua).data["roll"])
        return rolls

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(play, range(3))) == [stream(seed, 300) for seed in range(3)]
    finally:
        sys.setswitchinterval(interval)
