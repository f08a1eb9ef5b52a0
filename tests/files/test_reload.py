import copy
import json
import os
import pickle

import pytest
from attrs import frozen

from aikit import AikitError, DefinitionError, State, Tokens, World, state
from aikit.blackboard import Blackboard, Key
from aikit.debug import Recorder, why_not
from aikit.files import Catalog, Watcher
from aikit.saves import revive, save
from tests.files import game
from tests.files.game import GUARD, Attack, Chase, Dead, Guard, Patrol, Spot, Wait


class Desk:
    """A file, its watcher, and one guard on it."""

    def __init__(self, path, data, catalog=game.catalog):
        self.path, self.errors = path, []
        path.write_text(json.dumps(data))
        self.watcher = Watcher(path, catalog, on_error=self.errors.append)
        self.ctx = Guard()
        self.brain = self.watcher.machine.start(self.ctx)

    def edit(self, **data):
        """The hooks that ran for the edit."""
        self.path.write_text(json.dumps(data))
        self.ctx.log.clear()
        assert self.watcher.reload(), self.errors
        return self.ctx.log


@pytest.fixture
def desk(tmp_path):
    return lambda catalog=game.catalog, **data: Desk(tmp_path / "guard.json", data, catalog)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "guard.toml").write_text(GUARD)
    return tmp_path / "guard.toml"


def catalog_with(*things):
    return Catalog(Guard, Patrol, Chase, Attack, Dead, *things)


def test_an_edit_reaches_brains_in_a_world_alone_copied_and_spawned_later(path):
    watcher, world = Watcher(path, game.catalog), World()
    machine = watcher.machine
    alone = machine.start(Guard())
    brains = [world.spawn("ana", machine, Guard()), alone, copy.deepcopy(alone)]
    path.write_text(GUARD.replace("<= 0", "<= 100"))
    assert [watcher.poll() for _ in range(4)] == [False, True, False, False]
    brains.append(world.spawn("bo", machine, Guard()))
    brains.append(pickle.loads(pickle.dumps(alone)))
    for brain in brains:
        brain.tick(1)
        assert brain.state is Dead


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(path):
    watcher, before = Watcher(path, game.catalog), path.stat()
    path.write_text(GUARD.replace("20", "30"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert watcher.poll() or watcher.poll()


def test_a_file_that_is_still_growing_is_left_alone(path):
    errors = []
    watcher = Watcher(path, game.catalog, on_error=errors.append)
    for part in ("", 'states = ["Chase"]', GUARD[:99], GUARD, GUARD):
        path.write_text(part)
        assert not watcher.poll()
    assert errors == []


@pytest.mark.parametrize(
    ("content", "why"),
    [("", "empty"), (GUARD[:99], "ends too soon"), (None, "cannot be read"), ("a = 1", "such key")],
)
def test_a_bad_file_keeps_the_machine_and_is_reported_once(path, caplog, content, why):
    watcher = Watcher(path, game.catalog)
    brain = watcher.machine.start(Guard())
    path.unlink() if content is None else path.write_text(content)
    assert not any(watcher.poll() for _ in range(5)) and not watcher.reload()
    assert len(caplog.records) == 1 and why in caplog.text and why in str(watcher.error)
    brain.tick(1)
    assert brain.ctx.log == ["enter Patrol"] and watcher.machine.start(Guard()).state is Patrol
    path.write_text(GUARD)
    assert not any(watcher.poll() for _ in range(2)) and watcher.error is None
    path.write_text(GUARD + "# mended")
    assert any(watcher.poll() for _ in range(2))


def test_a_file_that_is_broken_at_first_raises(path):
    path.write_text("")
    with pytest.raises(DefinitionError, match="empty"):
        Watcher(path, game.catalog)


def test_states_that_remain_keep_their_data_and_timers(path):
    watcher = Watcher(path, game.catalog)
    brain = watcher.machine.start(ctx := Guard())
    brain.tick(3)
    ctx.seen, ctx.body.distance = Spot(0, 0), 1
    brain.tick(1)
    brain.tick(0.125)
    ctx.log.clear()
    path.write_text(
        GUARD.replace("0.2", "0.5").replace('["Chase", "Attack"]', '["Attack", "Chase"]')
    )
    assert watcher.reload() and ctx.log == []
    brain.tick(0.25)
    assert brain.state is Chase
    brain.tick(0.125)
    assert brain.state is Attack
    brain.pop()
    assert brain.find(Patrol).steps == 1 and brain.time_in_state == 4


def test_cooldowns_latches_and_holds_carry_over(desk):
    rules = [
        {"from": "Patrol", "go": "Patrol", "on": "alarm", "cooldown": 9},
        {"from": "Patrol", "go": "Chase", "when": "held_for(latch(on=armed, off=never), 2)"},
    ]
    at = desk(states=["Patrol", "Chase"], rules=rules)
    assert at.brain.send("alarm")
    at.ctx.armed = True
    at.brain.tick(1)
    at.ctx.armed = False
    at.edit(states=["Dead", "Chase", "Patrol"], rules=rules[::-1])
    assert not at.brain.send("alarm")
    at.brain.tick(2)
    assert at.brain.state is Chase


def test_gone_states_exit_innermost_and_topmost_first_and_what_lay_below_resumes(desk):
    combat = {"states": ["Chase", "Attack"], "global_state": "Hunger"}
    limit = {"limit": "Attack", "tokens": "turns"}
    at = desk(states=["Patrol", "combat"], machines={"combat": combat}, rules=[limit])
    at.brain.tick(2)
    at.brain.push("combat")
    at.brain.push("Attack")
    at.brain.tick(5)
    changes = []
    at.brain.observe(changes.append)
    assert at.edit(states=["Dead", "Patrol"]) == [
        *("exit Attack", "exit Chase", "exit Hunger", "resume Patrol")
    ]
    assert at.ctx.turns.free == 1 and at.brain.time_in_state == 2
    at.brain.go("Dead")
    assert [(change.new, change.cause) for change in changes] == [
        *((("Patrol",), "reload"), (("Dead",), "brain.go()"))
    ]


def test_a_machine_left_empty_enters_its_initial_state(desk):
    at = desk(states=["Patrol"])
    assert at.edit(states=["Chase", "Wait"], initial="Wait(3)") == ["exit Patrol", "enter Wait"]
    assert at.brain.find(Wait) == Wait(3)


def test_a_new_region_is_entered_and_the_root_may_change_its_kind(desk):
    at = desk(regions=["Patrol", "Chase"])
    assert at.edit(regions=["Attack", "Patrol"]) == ["exit Chase", "enter Attack"]
    assert at.edit(states=["Patrol"]) == ["exit Patrol", "exit Attack", "enter Patrol"]
    assert at.watcher.machine.start(Guard()).stack == ("Patrol",)


def test_a_state_that_became_something_else_is_replaced_where_it_lay(desk):
    at = desk(states=["Dead", "job", "Attack"], named={"job": "Patrol"}, initial="job")
    at.brain.push("Attack")
    hooks = at.edit(states=["Dead", "job", "Attack"], named={"job": "Hunger"})
    assert hooks == ["exit Patrol", "enter Hunger", "suspend Hunger"]
    hooks = at.edit(states=["Dead", "job", "Attack"], machines={"job": {"states": "Chase"}})
    assert hooks == ["exit Hunger", "enter Chase", "suspend Chase"]
    assert at.brain.pop() and at.brain.active == ("job/Chase",)


def test_a_changed_global_state_is_swapped_around_the_members(desk):
    at = desk(states="Patrol")
    assert at.edit(states="Patrol", global_state="Hunger") == ["enter Hunger"]
    assert at.edit(states="Patrol", global_state="blink") == ["exit Hunger", "shout"]
    at.brain.set_global(Chase)
    assert at.edit(states=["Patrol", "Dead"], global_state="blink") == []
    assert at.edit(states="Patrol") == ["exit Chase"]


def test_new_arguments_reach_a_live_state_unless_it_has_changed_them(desk):
    at = desk(states="Patrol")
    patrol = at.brain.find(Patrol)
    at.brain.tick(1)
    assert at.edit(states="Patrol(speed=4, steps=50)") == []
    assert at.brain.find(Patrol) is patrol and patrol == Patrol(speed=4, steps=1)
    at.edit(states="Patrol")
    assert patrol == Patrol(speed=1, steps=1)


def test_a_frozen_state_takes_new_arguments_as_a_copy(desk):
    @frozen
    class Stand(State):
        facing: int

    at = desk(catalog_with(Stand), states="Stand(1)")
    before = at.brain.find(Stand)
    at.edit(states="Stand(2)")
    assert (before, at.brain.find(Stand)) == (Stand(1), Stand(2))


def test_a_new_limit_is_obeyed_and_a_removed_one_returns_its_tokens(desk):
    at = desk(states=["Attack", "Chase"])
    other = at.watcher.machine.start(Guard(turns=at.ctx.turns))
    at.edit(states=["Attack", "Chase"], rules={"limit": "Attack", "tokens": "turns"})
    assert (at.brain.state, other.state, at.ctx.turns.free) == (Attack, Chase, 0)
    assert at.edit(states=["Attack", "Chase"]) == [] and at.ctx.turns.free == 1


def test_a_brain_with_nowhere_to_be_is_stopped_and_said_to_be(desk):
    at = desk(states="Attack")
    at.ctx.turns = Tokens(0)
    with pytest.raises(ExceptionGroup) as caught:
        at.edit(states="Attack", rules={"limit": "Attack", "tokens": "turns"})
    assert "was stopped" in str(caught.value.exceptions[0])
    assert not at.brain.running and at.ctx.log == ["exit Attack"]


def test_a_state_that_became_final_clears_the_stack(desk):
    at = desk(states=["Patrol", "Dead"])
    at.brain.push("Dead")
    assert at.edit(states=["Patrol", "Dead"], final="Dead") == ["exit Patrol"]
    assert at.brain.done


def test_a_via_stays_only_while_its_requirement_does(desk):
    states, need = ["Attack", "Chase", "Dead"], {"when": "armed", "via": "Chase"}
    at = desk(states=states, rules={"require": "Attack", **need})
    at.brain.tick(1)
    assert at.edit(states=states, rules={"require": ["Dead", "Attack"], **need}) == []
    at.ctx.armed = True
    at.brain.tick(1)
    assert at.brain.stack == ("Attack",)
    at.ctx.armed = False
    at.brain.tick(1)
    assert at.edit(states=states) == ["exit Chase", "resume Attack"]


@pytest.mark.parametrize(("left", "expected"), [("Attack", Attack), ("Dead", Chase)])
def test_history_forgets_only_what_is_gone(desk, left, expected):
    back = {"from": "Patrol", "go": "history(combat)"}
    data = {"states": ["combat", "Patrol"], "rules": back}
    at = desk(**data, machines={"combat": {"states": ["Chase", "Attack"]}})
    at.brain.go("Attack")
    at.brain.go("Patrol")
    at.edit(**data, machines={"combat": {"states": ["Chase", left, "Hunger"]}})
    at.brain.tick(1)
    assert at.brain.state is expected


def test_hooks_that_raise_cost_no_brain_its_reload(desk):
    def fail(ctx):
        raise KeyError("door")

    at = desk(catalog_with(state("old", exit=fail), state("new", enter=fail)), states="old")
    other = at.watcher.machine.start(Guard())
    with pytest.raises(ExceptionGroup) as caught:
        at.edit(states=["new", "Patrol"])
    assert [type(error) for error in caught.value.exceptions] == [KeyError] * 4
    assert "state 'guard/old', hook exit" in caught.value.exceptions[0].__notes__[0]
    assert at.brain.state == other.state == "new" and other.go("Patrol")


def test_calls_from_an_exit_hook_run_afterwards_in_the_new_machine(desk):
    def leave(ctx):
        at.brain.go("Dead")
        at.brain.push("Chase")

    at = desk(catalog_with(state("old", exit=leave)), states=["old", "Dead", "Chase"])
    assert at.edit(states=["Patrol", "Chase"]) == ["enter Patrol", "suspend Patrol", "enter Chase"]


def test_a_reload_from_inside_a_hook_is_refused_and_not_lost(desk):
    at = desk(catalog_with(state("old", update=lambda ctx, dt: at.watcher.reload())), states="old")
    at.path.write_text('{"states": "Patrol"}')
    with pytest.raises(AikitError, match="from the game loop"):
        at.brain.tick(1)
    assert any(at.watcher.poll() for _ in range(2)) and at.brain.state is Patrol


def test_a_version_that_needs_what_a_context_lacks_is_refused(tmp_path):
    class Needy(State):
        needs = (Key("ammo", int),)

    path, errors = tmp_path / "a.toml", []
    path.write_text('states = "A"')
    watcher = Watcher(path, Catalog(Blackboard, "A", Needy), on_error=errors.append)
    brain = watcher.machine.start(Blackboard().child("own"))
    path.write_text('states = "Needy"')
    assert not watcher.reload() and "ammo" in str(errors[0]) and brain.state == "A"


def test_the_watcher_keeps_no_brain_alive_and_leaves_stopped_ones_alone(desk):
    at = desk(states="Patrol")
    dropped = Guard()
    at.watcher.machine.start(dropped)
    at.brain.stop()
    assert at.edit(states="Chase") == [] and dropped.log == ["enter Patrol"]


def test_a_revived_brain_follows_the_file(desk):
    at = desk(states="Patrol")
    revived = revive(at.watcher.machine, Guard(), save(at.brain))
    at.edit(states="Chase")
    assert revived.state is Chase


def test_a_recorder_and_why_not_carry_on_in_the_new_machine(desk):
    at = desk(states=["Patrol", "Chase"], rules={"from": "Patrol", "go": "Chase", "when": "armed"})
    with Recorder(at.brain) as recorder:
        at.brain.tick(1)
        at.brain.tick(1)
        why_not(at.brain, "Chase")
        rule = {"from": "Attack", "go": "Dead", "when": "body.hp < 7"}
        assert at.edit(states=["Attack", "Dead"], rules=rule) == ["exit Patrol", "enter Attack"]
        at.brain.tick(1)
        assert at.brain._config.runtime.traced
        assert "armed" in str(recorder.why_not(at.brain, "Chase", tick=1))
        assert "body.hp is 100" in str(recorder.why_not(at.brain, "Dead", tick=3))
