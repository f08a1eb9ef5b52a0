"""What a confined script cannot do, and what `trusted=True` gives back."""

import itertools
import os
import pickle
import time
from enum import StrEnum
from types import SimpleNamespace

import pytest

from aikit import DefinitionError, StateMachine, WrongTypeError
from aikit.files import Catalog, ScriptError, Watcher, lua_state
from tests.files.scripting import run


class Mood(StrEnum):
    CALM = "calm"


class Vault:
    _secret = 7

    def peek(self):
        return self._secret.missing

    def count(self):
        yield 1


def context():
    return SimpleNamespace(
        vault=Vault(), os=os, modules=[os], table={"_row": 1}, Mood=Mood, mood=Mood.CALM, log=[]
    )


def test_the_globals_are_exactly_those_of_the_manual(script):
    data = run(
        script, "self.names = {} for name in pairs(_G) do table.insert(self.names, name) end"
    )
    assert " ".join(data["names"]) == (
        "Act Fail Go Pop Push Succeed _G _VERSION assert enter error getmetatable ipairs math next "
        "pairs pcall print python rawequal rawget rawlen rawset require select setmetatable string "
        "table tonumber tostring type utf8 xpcall"
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("io.open('x', 'w')", "has no io. To trust it, give trusted=True"),
        ("os.getenv('HOME')", "has no os"),
        ("debug.sethook()", "has no debug"),
        ("load('return 1')", "has no load"),
        ("string.dump(enter)", "has no dump"),
        ("('').dump(enter)", "has no dump"),
        ("math.randomseed(1)", "has no randomseed"),
        ("python.eval('1')", "nil value"),
        ("local _ = python.builtins.open", "nil value"),
        ("local _ = getmetatable(ctx).__index", "nil value"),
        ("local _ = getmetatable('').__index", "nil value"),
        ("setmetatable({}, {__gc = print})", "cannot use __gc"),
        ("local _ = ctx.vault._secret", "cannot use the attribute '_secret'"),
        ("ctx.vault._secret = 1", "cannot use the attribute '_secret'"),
        ("local _ = ctx.__class__", "'__class__'"),
        ("local _ = ctx.vault.peek.__func__", "'__func__'"),
        ("local _ = ctx.table.__class__.name", "nil value"),
        ("local _ = Pop().__class__", "'__class__'"),
        ("local _ = ctx.os", "cannot have a Python module"),
        ("local _ = ctx.modules[0]", "cannot have a Python module"),
        ("for _ in python.iter(ctx.modules) do end", "cannot have a Python module"),
        ("ctx.modules:sort(python.args{key = print})", "cannot have a Python module"),
        ("local _ = ctx.vault:count().gi_frame", "cannot have a Python frame"),
        ("local _ = ctx.vault:count().gi_code", "cannot have a Python code"),
        ("ctx.Mood.format('{0._secret}', ctx.vault)", "'format'"),
        ("ctx.Mood.mro()", "'mro'"),
        ("local _ = select(2, pcall(ctx.vault.peek)).obj", "'obj'"),
    ],
)
def test_what_is_not_on_the_list_is_an_error(script, body, message):
    with pytest.raises(ScriptError, match=f"flee.lua:.*{message}"):
        run(script, body, context())


def test_a_loop_over_python_advances_only_its_own_iterator(script):
    ctx = SimpleNamespace(own=[1], other=iter([os]))
    assert run(script, "self.got = python.iter(ctx.own)(ctx.other)", ctx) == {"got": 1}


def test_a_key_with_an_underscore_is_data(script):
    assert run(script, "self._n = ctx.table._row", context()) == {"_n": 1}


def test_bytecode_is_refused(script):
    with pytest.raises(DefinitionError, match="binary chunk"):
        script("\x1bLuaT")


def test_only_python_can_trust_a_script(script, load, refusal, tmp_path):
    source = (
        "local sep = os.getenv and '/'\nfunction enter(self, ctx) n = ctx._secret  self.n = n end"
    )
    trusted = script(source, trusted=True)
    with pytest.raises(DefinitionError, match=r"flee\.lua:1: .*has no os"):
        script(source)
    text = "states = ['s']\nnamed.s = \"lua('flee.lua', trusted=true)\""
    assert "has no os" in refusal(text, catalog=Catalog(Vault))
    assert "trusted: no such key" in refusal("trusted = true\n" + text, catalog=Catalog(Vault))
    machine = load(text, catalog=Catalog(Vault, trusted=True))
    assert pickle.loads(pickle.dumps(machine)).start(Vault()).find(trusted).data["n"] == 7


def test_trusted_is_true_or_false(script):
    with pytest.raises(DefinitionError, match="Give True or False"):
        script("function enter() end", trusted="no")
    with pytest.raises(WrongTypeError, match="name='trusted'"):
        Catalog(Vault, trusted=lambda ctx: True)


def test_a_trusted_script_has_no_limits(script):
    body = "for i = 1, 2e7 do end  self.size = #(' '):rep(7e7)  self.sep = ctx.os.sep"
    assert run(script, body, context(), trusted=True) == {"size": 70_000_000, "sep": os.sep}


LOOP = "while true do end"
SPARSE = "local t = {" + ", ".join(f"[{2**n}] = 1" for n in range(40, -1, -1)) + "} "
FILL = "local t = {} while true do t[#t + 1] = ('x'):rep(1e5) .. #t end"
SLOW = "('a'):rep(60), ('a*'):rep(12) .. 'b'"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "limit"),
    [
        (LOOP, "instructions"),
        ("local function f() return f() end f()", "instructions"),
        (f"while true do pcall(function() {LOOP} end) end", "instructions"),
        (f"xpcall(function() {LOOP} end, function() {LOOP} end)", "instructions"),
        (
            f"local x <close> = setmetatable({{}}, {{__close = function() {LOOP} end}}) {LOOP}",
            "instructions",
        ),
        (f"error(setmetatable({{}}, {{__tostring = function() {LOOP} end}}))", "instructions"),
        (f"ctx.swallow(function() {LOOP} end)", "instructions"),
        ("while true do ctx.log:append(('x'):rep(1e5)) end", "instructions"),
        (f"string.find({SLOW})", "instructions"),
        (f"string.match({SLOW})", "instructions"),
        (f"string.gmatch({SLOW})()", "instructions"),
        (f"string.gsub({SLOW}, '')", "instructions"),
        ("(('a'):rep(4e6)):find(('a'):rep(1e6) .. 'b', 1, true)", "instructions"),
        ("(('('):rep(1e6)):find('%b()')", "instructions"),
        ("table.move({}, 1, 1 << 60, 2)", "instructions"),
        (SPARSE + "table.insert(t, 1, 0)", "instructions"),
        (SPARSE + "table.remove(t, 1)", "instructions"),
        ("table.concat(setmetatable({}, {__index = type}), '', 1, 1 << 60)", "instructions"),
        ("for i = 1, 80 do self.t = {self.t, self.t} end", "instructions"),
        ("local s = ('x'):rep(1e6) for i = 1, 1e4 do self['k' .. i] = s end", "instructions"),
        ("local s = 'x' while true do s = s .. s end", "MB of memory"),
        ("pcall(string.rep, 'x', 1e9)", "MB of memory"),
        ("pcall(function() local s = 'x' while true do s = s .. s end end)", "MB of memory"),
        ("while true do self.t = {self.t} end", "MB of memory"),
        ("self.s = ('x'):rep(2e7) ctx.log:append({})", "MB of memory"),
        ("local s = ('x'):rep(1e7) local _ = ctx.large", "MB of memory"),
    ],
    ids=lambda text: text[-50:],
)
def test_a_script_that_passes_a_limit_ends_and_runs_again(script, body, limit):
    def swallow(function):
        with pytest.raises(ScriptError):
            function()

    ctx = SimpleNamespace(log=[], swallow=swallow, large="x" * 10_000_000, is_wild=True)
    state = script(f"function enter(self, ctx)\nif ctx.is_wild then ;{body} end self.n = 1 end")()
    with pytest.raises(ScriptError, match=rf"flee.lua:\d: .*({limit}|over a second)"):
        state.enter(ctx)
    assert state.data == {}
    ctx.is_wild = False
    state.enter(ctx)
    assert state.data == {"n": 1}


def test_slow_instructions_are_ended_by_the_threads_time(script, monkeypatch):
    monkeypatch.setattr("aikit.files.lua.interpreter.thread_time", itertools.count().__next__)
    with pytest.raises(ScriptError, match=r"flee\.lua:2: the script ran for over a second"):
        run(script, "while true do ctx.wait(0.01) end", SimpleNamespace(wait=time.sleep))


@pytest.mark.parametrize("source", [LOOP, FILL])
def test_the_top_of_a_script_is_limited_too(script, source):
    with pytest.raises(DefinitionError, match=r"flee\.lua:1: the script"):
        script(source)


def test_each_hook_has_a_new_allowance(script):
    state = script("function enter(self) for i = 1, 6e6 do end  self.n = #(' '):rep(1e7) end")()
    for _ in range(3):
        state.enter(None)
    assert state.data == {"n": 10_000_000}


def test_a_hook_is_not_charged_for_what_the_last_one_left(script):
    state = script("""function enter(self, ctx)
  if ctx.is_wild then local text = "x"  while true do self.t = {self.t} end end
  self.n = 1
end""")()
    for _ in range(3):
        with pytest.raises(ScriptError, match="MB of memory"):
            state.enter(SimpleNamespace(is_wild=True))
        state.enter(SimpleNamespace(is_wild=False))
    assert state.data == {"n": 1}


def test_a_callback_is_limited_after_its_hook_has_ended(script):
    run(script, f"ctx.log:append(function() {LOOP} end)", ctx := context())
    with pytest.raises(ScriptError, match=r"flee\.lua:2: .*instructions"):
        ctx.log[0]()


@pytest.mark.parametrize(
    "body", ["ctx.log:append(string.byte((' '):rep(999), 1, -1))", SPARSE + "python.args(t)"]
)
def test_a_call_of_python_has_few_arguments(script, body):
    with pytest.raises(ScriptError, match="over 250 values"):
        run(script, body, context())


def test_pcall_catches_errors_but_not_ctrl_c(script):
    def interrupt():
        raise KeyboardInterrupt

    body = "self.ok, self.why = xpcall(error, string.upper, 'lost', 0)\n"
    body += "self.py = pcall(ctx.vault.peek)"
    assert run(script, body, context()) == {"ok": False, "py": False, "why": "LOST"}
    with pytest.raises(KeyboardInterrupt):
        run(script, "pcall(ctx)", interrupt)


SHARED = """
total, seen = 0, {n = 0, list = {1}}
local count, hidden = 0, setmetatable({n = 0}, {})
local function bump() count = count + 1 end
function enter(self, ctx)
  self.sum = total + seen.n + #seen.list + count + hidden.n + (fresh or 0) + (math.n or 0)
  if ctx then CHANGE end
end"""


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("fresh = 1", "7: a hook assigns the global 'fresh'"),
        ("total = 1", "7: a hook assigns the global 'total'"),
        ("rawset(_G, 'total', 1)", "7: a hook assigns the global 'total'"),
        ("seen.n = 1", "7: a hook changes a table"),
        ("hidden.n = 1", "7: a hook changes a table"),
        ("math.n = 1", "7: a hook changes a table"),
        ("table.insert(seen.list, 2)", "7: a hook changes a table"),
        ("setmetatable(seen, nil)", "7: a hook changes a table"),
        ("getmetatable(hidden).__index = {}", "7: a hook changes a table"),
        ("count = 1", "5: enter: a hook assigns 'count'"),
        ("bump()", "5: enter: a hook assigns 'count'"),
    ],
)
def test_a_hook_cannot_change_what_agents_share(script, change, message):
    state = script(SHARED.replace("CHANGE", change))()
    with pytest.raises(ScriptError, match=f"flee.lua:{message}.*Keep it in self"):
        state.enter(True)
    state.enter(False)
    assert state.data == {"sum": 1}


@pytest.mark.parametrize("iterator", ["pairs({1, 2})", "('a b'):gmatch('%a')"])
def test_agents_cannot_share_an_iterator(script, iterator):
    script(f"for _ in {iterator} do end  function enter() end")
    with pytest.raises(DefinitionError, match="all agents would share an iterator"):
        script(f"local take = {iterator}  function enter() take() end")


def test_the_scripts_constants_and_classes_work_as_in_plain_lua(script):
    source = """
local Vector = {}
Vector.__index = Vector
function Vector.__add(a, b) return setmetatable({x = a.x + b.x}, Vector) end
function Vector:double() return self + self end
local ONE, NAN, ROUTE = setmetatable({x = 1}, Vector), 0 / 0, {3, 1, {a = 2}}
local NAMES = setmetatable({}, {__index = function(_, key) return key .. "!" end})
function string.shout(text) return text:upper() end
function enter(self)
  local four = ONE:double():double()
  self.x, self.route, self.name, self.nan = four.x, ROUTE, NAMES.ana:shout(), NAN ~= NAN
  self.same = getmetatable(four) == Vector and getmetatable(ONE) == Vector
  self.raw = {#ROUTE, rawlen(ROUTE), rawget(ROUTE, 1), next(ROUTE), #{table.unpack(ROUTE)}}
end"""
    for is_trusted in (False, True):
        state = script(source, trusted=is_trusted)()
        state.enter(None)
        assert state.data == {
            "x": 4,
            "route": [3, 1, {"a": 2}],
            "name": "ANA!",
            "nan": True,
            "same": True,
            "raw": [3, 3, 3, 1, 3],
        }


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A script that requires a module, and a working directory with another of that name."""
    for name, text in {
        "lib/pace.lua": "return {fast = 'stray'}",
        "ai/lib/pace.lua": "return {fast = 2, fail = function()\n error('slow') end}",
        "ai/s.lua": "local pace = require 'lib.pace'\n"
        "function enter(self) self.v = require('lib.pace').fast end\n"
        "function update() pace.fail() end",
        "ai/m.toml": "states = ['s']\nnamed.s = \"lua('s.lua')\"",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "ai"


def entered(cls):
    return StateMachine("m", cls).start(None).find(cls).data


@pytest.mark.parametrize("is_trusted", [False, True])
def test_a_module_comes_from_the_scripts_folder_and_travels_with_it(folder, is_trusted):
    pickled = pickle.dumps(cls := lua_state("ai/s.lua", trusted=is_trusted))
    with pytest.raises(ScriptError, match=r"ai.lib.pace.lua:2: slow"):
        cls().update(None, 1)
    (folder / "lib/pace.lua").write_text("return {fast = 3}")
    assert entered(lua_state("ai/s.lua", trusted=is_trusted)) == {"v": 3}
    assert pickle.loads(pickled) is cls
    (folder / "lib/pace.lua").unlink()
    assert entered(pickle.loads(pickled.replace(b"self.v", b"self.w"))) == {"w": 2}


def test_a_watcher_follows_the_modules(folder):
    watcher = Watcher(folder / "m.toml", Catalog(object))
    (folder / "lib/pace.lua").write_text("return {fail = function() error('edited') end}")
    assert any(watcher.poll() for _ in range(2))
    with pytest.raises(ScriptError, match="edited"):
        watcher.machine.start(None).tick(1)


@pytest.mark.parametrize(
    ("name", "module", "message"),
    [
        ("../lib/pace", "", "s.lua:1: .*named by its path in the script's folder"),
        ("/lib/pace", "", "s.lua:1: .*named by its path"),
        ("os", "", "s.lua:1: .*os.lua: it cannot be read"),
        ("other", "\nx = = 1", "other.lua:2: unexpected symbol"),
        ("other", "io.read()", "other.lua:1: .*has no io"),
        ("other", "require 'other'", "other.lua:1: .*requires itself"),
        ("other", "\x1bLuaT", "s.lua:1: .*binary chunk"),
    ],
)
def test_a_wrong_module_is_refused_at_load(folder, name, module, message):
    (folder / "other.lua").write_text(module)
    (folder / "s.lua").write_text(f"require '{name}'")
    with pytest.raises(DefinitionError, match=message):
        lua_state(folder / "s.lua")


def test_only_a_trusted_hook_loads_a_module(folder):
    (folder / "s.lua").write_text("function enter(self) self.v = require('lib.pace').fast end")
    with pytest.raises(ScriptError, match="Require it at the top"):
        entered(lua_state(folder / "s.lua"))
    assert entered(lua_state(folder / "s.lua", trusted=True)) == {"v": 2}
