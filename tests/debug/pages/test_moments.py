"""A restore or a reload is a moment of its own, and no view mixes it with the tick before."""

import pytest
from attrs import define

from aikit import StateMachine, World, bind, state
from aikit.blackboard import Key
from aikit.debug import Recorder
from aikit.files import Catalog, Watcher
from aikit.saves import Saved, restore, save
from tests.support import Probe

pytestmark = pytest.mark.slow
SEEN = Key("seen", str | None, default=None)
FILE = 'states = ["Walk", "{}"]\nrules = [{{ from = "Walk", go = "{}", when = "x > {}" }}]'


@define
class Guard:
    x: Saved[float] = 0.0
    seen: str | None = None


def two_runs():
    """Ana sees the gate in tick 2, and bo in 5. After tick 6, the game goes back to tick 3."""

    def watcher(tick):
        def update(ctx, dt):
            ctx.x += 1
            if world.ticks == tick:
                ctx.seen = "gate"

        return StateMachine("watcher", state("Watch", update=update))

    world = World()
    squad = world.board.child("red", keys=[SEEN])
    for name, tick in (("ana", 2), ("bo", 5)):
        world.spawn(name, watcher(tick), bind(Guard, squad))
    recorder, saves = Recorder(world, position=lambda ctx: (ctx.x, 0)), {}
    for _ in range(6):
        world.tick(1)
        saves[world.ticks] = save(world)
    restore(world, saves[3])
    world.tick(1)
    return recorder


def test_a_restored_value_has_the_writer_that_it_had_at_the_save(show):
    replay = show(two_runs(), "#tick=6").at(0, 6)
    assert replay.texts("#moment, .entry > *") == [
        *("A save was restored after this.", "seen", "'gate'", "age 1, by bo")
    ]
    assert replay.press("ArrowRight").at(0, 7).texts("#time, #moment, .entry .facts") == [
        *("time 3.00", "This is the moment just after a restore.", "age 1, by ana")
    ]
    assert replay.press("ArrowRight").at(0, 8).texts(".entry .facts") == ["age 2, by ana"]


def test_no_trail_leads_back_across_a_restore(show):
    replay = show(two_runs(), "#tick=6").at(0, 6)
    is_painted = """() => {
        const map = $("map");  // it spans x = 0 to 5, and this is x = 4.5
        const pixel = [24 + (map.width - 48) * 0.9, map.height / 2, 1, 1];
        return map.getContext("2d").getImageData(...pixel).data[3] > 0;
    }"""
    assert replay.page.evaluate(is_painted)
    assert not replay.press("End").at(0, 8).page.evaluate(is_painted)


def test_the_slider_stays_where_it_is_as_the_button_for_a_tick_s_other_time_comes_and_goes(show):
    replay = show(two_runs(), "#tick=1").at(0, 1)
    slider = replay.box("#scrubber")
    assert replay.page.is_hidden("#again")
    assert replay.press("End").at(0, 8).texts("#again") == ["2 of 2"]
    assert replay.box("#scrubber") == slider


def test_a_paused_game_that_is_restored_shows_the_restored_tick(watch):
    game, replay = watch()
    tick = replay.pause(game)
    checkpoint = game.call(lambda: save(game.world, only_marked=True))
    game.set_x("ana", 1)
    replay.press("s", "s").at(0, tick + 2)
    game.call(lambda: restore(game.world, checkpoint))
    assert replay.at(0, tick + 3).page.input_value("#tick") == str(tick)
    assert replay.texts("#time, #since, .state, .reason") == [
        *(f"time {tick}.00", "since the restore", "Walk", "no tick has come since the restore")
    ]
    assert replay.press("ArrowLeft").at(0, tick + 2).texts(".state") == ["Attack"]


@pytest.fixture
def watcher(tmp_path):
    (tmp_path / "guard.toml").write_text(FILE.format("Attack", "Attack", 5))
    return Watcher(tmp_path / "guard.toml", Catalog(Probe, "Walk", "Attack", "Strike"))


def edit(game, watcher, tmp_path, *words):
    (tmp_path / "guard.toml").write_text(FILE.format(*words))
    game.call(watcher.reload)


def test_a_reload_leaves_the_paused_tick_s_answer_as_it_was(watch, watcher, tmp_path):
    game, replay = watch(machine=watcher.machine, address="#why=Attack")
    tick = replay.pause(game)
    answer = replay.at(0, tick).texts("#answer, .rule")
    assert answer == ["ana was in Walk, not Attack.", "go Walk -> Attack✗x > 5 (x is 0)"]
    edit(game, watcher, tmp_path, "Attack", "Attack", 7)
    replay.wait_for_text("#moment", "A machine was reloaded after this.")
    assert replay.texts("#answer, .rule") == answer
    replay.press("ArrowRight").at(0, tick + 1)
    assert replay.texts(".reason, .note .text") == [
        *("no tick has come since the reload", "reloaded in Walk")
    ]
    assert replay.press("s").at(0, tick + 2).texts(".term") == ["✗x > 7 (x is 0)"]


def test_a_breakpoint_on_a_state_that_a_reload_has_renamed_says_so(watch, watcher, tmp_path):
    game, replay = watch(machine=watcher.machine)
    replay.add_breakpoint("enters", "Attack")
    replay.pause(game)
    assert replay.texts("#breakpoints button") == ["anyone enters Attack"]
    edit(game, watcher, tmp_path, "Strike", "Strike", 5)
    replay.wait_for_text("#breakpoints button", "anyone enters Attack (nobody has that state)")


def test_a_file_that_failed_to_reload_is_shown_for_as_long_as_it_is_broken(
    watch, show, watcher, tmp_path
):
    game, replay = watch(machine=watcher.machine)
    game.wait_for_ticks()
    tick = replay.pause(game)
    edit(game, watcher, tmp_path, "Attack", "Atack", 5)
    replay.page.wait_for_selector("#refusals:has-text('Did you mean')")
    assert "guard.toml" in replay.texts("#refusals")[0]
    replay.press("s").at(0, tick + 1)
    edit(game, watcher, tmp_path, "Attack", "Attack", 5)
    replay.page.wait_for_selector("#refusals", state="hidden")
    game.end()
    replay = show(game.recorder, f"#tick={tick}").at(0, tick)
    assert replay.page.is_visible("#refusals")
    assert replay.press("ArrowLeft").at(0, tick - 1).page.is_hidden("#refusals")
