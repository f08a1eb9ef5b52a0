import copy
import json
import pickle
import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import cloudpickle
import pytest

from aikit import DefinitionError, Fail, Go, Pop, Push, StateMachine, Succeed
from aikit.files import ScriptError, Watcher
from aikit.saves import revive, save
from aikit.tasks import step
from tests.files.game import Chase, Guard, catalog

FLEE = """\
function enter(self, ctx)
  self.steps = 0
  self.trail = {}
  ctx.log:append("run")
end

function update(self, ctx, dt)
  self.steps = self.steps + 1
  table.insert(self.trail, {at = ctx.body.distance})
  ctx.body.distance = ctx.body.distance + (self.speed or 1) * dt
  if self.steps == 3 then return Go("Chase") end
end
"""
MACHINE = (
    'states = ["flee", "Chase"]\nnamed.flee = "lua(\'flee.lua\', speed=pace)"\nparams.pace = 2'
)


def run(machine):
    brain = machine.start(Guard())
    for _ in range(3):
        brain.tick(1)
    return brain.active, brain.ctx.body.distance


def test_each_agent_has_its_own_plain_data(script):
    flee = script(FLEE, encoding="utf-16", newline="\r\n")
    machine = StateMachine("guard", flee, Chase)
    ana, bo = machine.start(Guard()), machine.start(Guard())
    ana.tick(1)
    ana.tick(1)
    assert ana.find(flee).data == {"steps": 2, "trail": [{"at": 10.0}, {"at": 11.0}]}
    assert bo.find(flee).data["steps"] == 0 and bo.active == ("flee",) and bo.ctx.log == ["run"]
    ana.tick(1)
    assert ana.state is Chase


def test_hooks_return_commands_and_answers(script):
    state = script("""
function update(self, ctx, dt)
  return ({Go("a", {clear = true}), Push("b", {force = true}), Pop(), Go({"a", "b"})})[dt]
end
function handle(self, ctx, event) return event == "mine" end
function can_exit(self, ctx) return self.ready end
function exit(self, ctx) ctx.cargo = {1, {a = true}} end
""")()
    commands = [state.update(None, index) for index in range(1, 6)]
    assert commands == [Go("a", clear=True), Push("b", force=True), Pop(), Go(("a", "b")), None]
    assert state.handle(None, "mine") is True and state.handle(None, "other") is False
    assert state.can_exit(None) is False
    state.data["ready"] = 0
    assert state.can_exit(None) is True
    state.exit(ctx := Guard())
    assert ctx.cargo == [1, {"a": True}]


def test_a_running_script_is_copied_pickled_and_saved(script):
    flee = script(FLEE)
    machine = StateMachine("guard", flee, Chase)
    brain = machine.start(Guard())
    brain.tick(1)
    twins = [copy.deepcopy(brain), pickle.loads(pickle.dumps(brain))]
    twins.append(revive(machine, Guard(), json.loads(json.dumps(save(brain)))))
    for twin in twins:
        twin.tick(1)
        assert twin.find(flee).data["steps"] == 2
    assert brain.find(flee).data["steps"] == 1


def run_pickled(pickled):
    return run(pickle.loads(pickled))


@pytest.mark.slow
def test_a_file_names_a_script_and_travels_without_it(script, load, tmp_path):
    script(FLEE)
    machine = load(MACHINE)
    (tmp_path / "flee.lua").unlink()
    pickles = [pickle.dumps(machine), cloudpickle.dumps(machine)]
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        assert [run(machine), *pool.map(run_pickled, pickles)] == [(("Chase",), 16)] * 3


def test_an_edited_script_is_reloaded_and_keeps_its_data(script, tmp_path):
    script(FLEE)
    (tmp_path / "guard.toml").write_text(MACHINE)
    watcher = Watcher(tmp_path / "guard.toml", catalog, on_error=lambda error: None)
    brain = watcher.machine.start(Guard())
    brain.tick(1)
    (tmp_path / "flee.lua").write_text(FLEE + "end")
    assert not any(watcher.poll() for _ in range(2)) and "flee.lua:13" in str(watcher.error)
    (tmp_path / "flee.lua").write_text(FLEE.replace("== 3", "== 2"))
    (tmp_path / "guard.toml").write_text(MACHINE.replace("= 2", "= 5"))
    assert any(watcher.poll() for _ in range(2))
    brain.tick(1)
    assert (brain.state, brain.ctx.body.distance) == (Chase, 17)
    assert brain.ctx.log == ["run", "enter Chase"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("local x = self.nothing + 1", "3: attempt to perform arithmetic"),
        ("error('lost')", "3: lost"),
        ("error({})", "3: "),
        ("string.rep()", "3: bad argument"),
        ("return update(self) or 1", "[23]: .*endless loop or recursion"),
        ("return Go(Chase) or 1", "3: the target is not a name"),
        ("return Go('a', {forse = true})", "[13]: .*Did you mean 'force'"),
        ("return Go()", "[13]: .*the target is not a name"),
        ("return 'Chase'", r"1: update: it returned 'Chase'. Return Go\("),
        ("self.f = print", "1: update: a Lua function cannot be kept"),
        ("self.me = self", "1: update: a table contains itself"),
        ("self.t = {[5] = 1}", "1: update: a table's keys"),
        ("self.s = '\\xff'", "1: update: .*utf-8"),
    ],
)
def test_a_script_error_names_the_file_and_line_and_keeps_the_data(script, tmp_path, body, message):
    state = script(f"function update(self, ctx, dt)\n  self.n = 2\n  {body}\nend")({"n": 1})
    with pytest.raises(ScriptError, match=f"^{re.escape(str(tmp_path / 'flee.lua'))}:{message}"):
        state.update(Guard(), 1)
    assert state.data == {"n": 1}


def test_a_python_exception_passes_through_with_the_line(script, tmp_path):
    state = script("function enter(self, ctx)\n  self.hp = ctx.body.hpp\nend")()
    with pytest.raises(AttributeError, match="hpp") as caught:
        state.enter(Guard())
    assert caught.value.__notes__ == [f"in the script {tmp_path / 'flee.lua'}:2"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("function enter()\n  x = = 1\nend", "flee.lua:2: unexpected symbol"),
        ("\nerror('early')", "flee.lua:2: early"),
        ("function enter() end\nfunction Update() end", "flee.lua:2: .*Did you mean 'update'"),
        ("function on_enter() end", "Did you mean 'enter'"),
        ("local function enter() end", "it has no hook"),
    ],
)
def test_a_wrong_script_is_refused_when_it_is_loaded(script, source, message):
    with pytest.raises(DefinitionError, match=message):
        script(source)


def test_a_missing_script_is_a_problem_of_the_file_that_names_it(refusal):
    assert re.search(r"1 problem\n  line 2, named.flee: .*flee.lua: it cannot", refusal(MACHINE))


def test_a_script_reads_and_calls_python_objects(script):
    ctx = Guard(cargo={"gold": 2}, log=["first"])
    script("""
function enter(self, ctx)
  ctx.cargo.gold = ctx.cargo.gold + (ctx.cargo.silver or 1)
  ctx.log:append(ctx.log[0])
  ctx.log.append({1, 2})
  for line in python.iter(ctx.log) do ctx.body.hp = ctx.body.hp + 1 end
end""")().enter(ctx)
    assert (ctx.cargo, ctx.log, ctx.body.hp) == ({"gold": 3}, ["first", "first", [1, 2]], 103)


@pytest.mark.parametrize(
    ("code", "outcome"), [("Succeed()", Succeed()), ("Fail()", Fail()), ("Fail('é')", Fail("é"))]
)
def test_a_script_may_end_its_state(script, code, outcome):
    brain = step(script(f"function update() return {code} end", encoding="utf-8")).start(None)
    brain.tick(1)
    assert brain.outcome == outcome


def test_a_reason_must_be_text(script):
    brain = step(script("function update() return Fail(3) end")).start(None)
    with pytest.raises(ScriptError, match=r"flee.lua:1.*Give it as text"):
        brain.tick(1)
