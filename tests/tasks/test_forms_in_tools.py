"""One hunter, who has a race, an invert, `otherwise`, `make` and a computed count, in each tool."""

import pickle
from copy import deepcopy

import pytest
from attrs import Factory, define

from aikit import State, StateMachine, failed, succeeded, value
from aikit.debug import Recorder, Recording, lint, to_mermaid, why_not
from aikit.files import Catalog, Watcher, load_machine
from aikit.saves import Saved, restore, save
from aikit.tasks import invert, loop, race, repeat, sequence, step, wait
from aikit.testing import Coverage, assert_reachable


@define
class Hunter:
    arrows: Saved[int] = 3
    wet: Saved[bool] = False
    log: Saved[list[str]] = Factory(list)


@define
class Creep(State):
    paces: int

    def exit(self, ctx):
        ctx.log.append(f"crept {self.paces}")


def aim(ctx):
    return Creep(ctx.arrows * 10)


def shoot(ctx):
    ctx.arrows -= 1


def curse(ctx):
    ctx.log.append("curse")


def hunter():
    stalk = sequence(
        "stalk",
        step(Creep, make=aim, seconds=1, fail_if=value(Hunter, "wet"), otherwise=curse),
        repeat(wait(1, name="shoot", do=shoot), value(Hunter, "arrows")),
    )
    hunt = race("hunt", stalk, invert(wait(name="hide", on="seen", timeout=9)))
    m = StateMachine("hunter", hunt, "fed", "hungry", final=["fed"], failing=["hungry"])
    m.go(hunt, to="fed", when=succeeded)
    m.go(hunt, to="hungry", when=failed)
    return m


FILE = """
states = ["hunt", "fed", "hungry"]
empty = ["fed", "hungry"]
final = "fed"
failing = "hungry"
rules = [
  { from = "hunt", go = "fed", when = "succeeded" },
  { from = "hunt", go = "hungry", when = "failed" },
]
[tasks]
hunt = "race(stalk, invert(wait(name='hide', on='seen', timeout=9)))"
stalk = '''sequence(
    step(Creep, make=aim, seconds=1, fail_if=wet, otherwise=curse),
    repeat(wait(1, name='shoot', do=shoot), arrows))'''
"""
CATALOG = Catalog(Hunter, Creep, aim, shoot, curse, "seen")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "hunter.toml").write_text(FILE)
    return tmp_path / "hunter.toml"


def life(machine, between_ticks=lambda brain: brain, **fields):
    brain, states = machine.start(Hunter(**fields), seed=0), []
    for _ in range(8):
        brain.tick(0.75)
        brain = between_ticks(brain) or brain
        states.append(brain.active)
    return brain.ctx, brain.state, states


def test_the_hunter_shoots_all_his_arrows_unless_he_is_wet():
    assert life(hunter())[:2] == (Hunter(0, False, ["crept 30"]), "fed")
    assert life(hunter(), wet=True)[:2] == (Hunter(3, True, ["curse"]), "hungry")


@pytest.mark.parametrize("wet", [False, True])
@pytest.mark.parametrize(
    "carry",
    [
        deepcopy,
        lambda brain: pickle.loads(pickle.dumps(brain)),
        lambda brain: restore(twin := hunter().start(Hunter(7)), save(brain)) or twin,
    ],
    ids=["copy", "pickle", "save"],
)
def test_a_copy_or_a_save_goes_on_as_the_original_does(carry, wet):
    assert life(hunter(), carry, wet=wet) == life(hunter(), wet=wet)


def test_a_file_says_the_same(path):
    loaded = load_machine(path, CATALOG)
    assert to_mermaid(loaded) == to_mermaid(hunter()) and life(loaded) == life(hunter())


def test_a_reload_keeps_the_count_that_was_read_and_the_instance_that_was_made(path):
    watcher = Watcher(path, CATALOG)

    def retune(brain):
        path.write_text(FILE.replace("timeout=9", f"timeout={9 + brain.time}"))
        assert watcher.reload()

    assert life(watcher.machine, retune) == life(hunter())


def test_a_variant_replaces_a_racer_and_keeps_the_invert_around_it():
    timid = hunter().variant("timid", replace={"hide": wait(2, name="hide")})
    assert life(timid)[:2] == (Hunter(2, False, ["crept 30"]), "hungry")


def test_a_diagram_shows_each_form_and_option():
    text = to_mermaid(hunter())
    for words in ("hunt (race)", "inverted", "made by aim", "otherwise curse", "arrows times"):
        assert words in text


def test_lint_knows_how_a_race_and_an_invert_can_end():
    def kinds(task, when):
        m = StateMachine("m", task, "end", final=["end"])
        m.go(task, to="end", when=when)
        return {each.kind for each in lint(m)}

    assert lint(hunter()) == []
    assert kinds(invert(wait(1)), failed) == set()
    assert kinds(invert(wait(1)), succeeded) == {"never-ends", "unhandled-end"}
    assert kinds(race("r", "idle", wait(1)), succeeded) == set()
    assert kinds(race("r", wait(timeout=2), wait(1)), succeeded) == {"unhandled-end"}


@pytest.mark.parametrize(("via", "kinds"), [(wait(timeout=1), []), (wait(1), ["never-ends"])])
def test_lint_knows_that_a_via_can_fail_its_goal(via, kinds):
    m = StateMachine("m", loop(wait(1, name="shoot")), via, "end", final=["end"])
    m.require("shoot", value(Hunter, "arrows") > 0, via=via)
    m.go("shoot", to="end", when=failed)
    assert [each.kind for each in lint(m)] == kinds


def test_why_not_and_a_recording_tell_which_racer_lost_the_race(tmp_path):
    brain = hunter().start(Hunter())
    with Recorder(brain) as recorder:
        brain.tick(0.5)
        assert "Creep must succeed first (Creep has 0.5 left)" in str(why_not(brain, "shoot"))
        brain.send("seen")
        assert "hunt failed at hunt/hide: it succeeded" in str(why_not(brain, "shoot"))
        brain.tick(0.5)
    recorder.save(tmp_path / "hunt.aikit")
    Recording.load(tmp_path / "hunt.aikit").write_replay(tmp_path / "hunt.html")
    assert any("was inverted" in each.text for each in recorder.history())


def test_why_not_tells_of_a_step_that_its_guard_refuses():
    door = step("door", fail_if=value(Hunter, "wet"))
    by_rule = StateMachine("m", "idle", door)
    by_rule.go("idle", to=door)
    for machine in (by_rule, sequence("s", wait(0), door)):
        assert why_not(machine.start(Hunter()), "door").enters
        report = why_not(machine.start(Hunter(wet=True)), "door")
        assert not report.enters and "door is not entered, as wet holds" in str(report)


def test_a_step_that_its_guard_refuses_is_not_covered():
    with Coverage(machine := hunter()) as coverage:
        life(machine, wet=True)
    assert "hunt/stalk/Creep" in coverage.missed_states


def test_a_story_finds_both_ends():
    def make():
        return hunter().start(Hunter())

    assert assert_reachable(make, "hungry", events=["seen"], dt=1).steps[0] == "send 'seen'"
    assert len(assert_reachable(make, "fed", events=["seen"], dt=1)) == 1
