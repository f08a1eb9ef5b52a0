"""The heist's guards and rules, with no pygame."""

import math
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest

from aikit import saves
from aikit.cli import main as aikit_command
from aikit.debug import why_not
from aikit.files import load_machine
from examples.heist.autopilot import autopilot
from examples.heist.game import Controls, Game
from examples.heist.geometry import Vec
from examples.heist.guard import ATTACKERS, LAST_KNOWN, SEEN, doing, sees_thief
from examples.heist.level import POSTS, Level
from examples.heist.navigation import Pathfinder
from examples.heist.session import Session
from examples.heist.states import MACHINE_FILE, Walk, Watch, catalog
from examples.heist.things import COINS, HEALTH, Item, Noise, Outcome

ROOT = Path(__file__).parents[2]
RED, BLUE = ("ana", "bo", "cy"), ("di", "ed", "fay")
HIDEOUT, HALL = Vec(1.5, 1.5), Vec(15.5, 10.5)


@pytest.fixture
def game():
    return Game(load_machine(MACHINE_FILE, catalog))


@pytest.fixture
def file(tmp_path):
    return Path(shutil.copy(MACHINE_FILE, tmp_path))


@pytest.fixture
def session(tmp_path, file):
    return Session(tmp_path, machine_file=file)


def wait(game, seconds):
    for _ in range(round(seconds * 60)):
        game.step(Controls())


def until(game, holds, seconds=30):
    for _ in range(seconds * 60):
        if holds():
            return
        game.step(Controls())
    pytest.fail(f"not within {seconds} s: {[brain.active for brain in game.world]}")


def be_spotted(game):
    """Stand on the carpet, in front of Ana."""
    game.scene.thief.at = HALL
    until(game, lambda: all(game.guards[name].is_in("hunt") for name in RED))


def edit(session, file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    return session.poll() or session.poll()


def everything(game):
    return saves.save(game.world, types=[Noise])


def python(code):
    return subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.slow
def test_only_the_host_loads_pygame():
    modules = [f"examples.heist.{path.stem}" for path in MACHINE_FILE.parent.glob("*.py")]
    assert "examples.heist.session" in modules
    done = python(f"import sys, {', '.join(modules)}; print('pygame' in sys.modules)")
    assert done.stdout == "False\n", done.stderr


@pytest.mark.slow
def test_without_pygame_the_message_names_the_extra():
    done = python(
        "import sys; sys.modules['pygame'] = None\n"
        "from examples.heist.__main__ import main; main([])"
    )
    assert done.returncode == 1
    assert (
        done.stderr == 'The heist needs pygame-ce. Install it with: pip install -e ".[examples]"\n'
    )


def test_the_machine_lints_clean():
    options = ["--catalog", "examples.heist.states:catalog"]
    assert aikit_command(["check", str(MACHINE_FILE), *options]) == 0


def test_every_floor_tile_and_every_post_can_be_reached(game):
    reached = {at.cell for at in game.services.get(Pathfinder).around(game.level.exit, math.inf)}
    assert reached == game.level.floor
    assert reached >= {cell for post in POSTS for cell in (*post.route, post.refuge)}


@pytest.mark.slow
def test_guards_patrol_their_routes_in_order(game):
    game.scene.thief.at = HIDEOUT
    visits = {name: [] for name in game.guards}
    for _ in range(45 * 4):
        wait(game, 0.25)
        for name, brain in game.guards.items():
            cell = brain.ctx.body.at.cell
            if cell == brain.ctx.post.route[brain.ctx.waypoint]:
                visits[name].append(cell)
    for post in POSTS:
        assert tuple(dict.fromkeys(visits[post.name])) == post.route
    assert all(brain.is_in("patrol") for brain in game.world)


@pytest.mark.parametrize(
    ("guard", "thief", "seen"),
    [
        pytest.param(Vec(20.5, 10.5), Vec(15.5, 10.5), True, id="ahead"),
        pytest.param(Vec(20.5, 10.5), Vec(13.5, 10.5), False, id="too far"),
        pytest.param(Vec(20.5, 10.5), Vec(22.0, 10.5), False, id="behind"),
        pytest.param(Vec(20.5, 10.5), Vec(21.1, 10.5), True, id="touching"),
        pytest.param(Vec(20.5, 10.5), Vec(19.5, 12.5), False, id="beside the cone"),
        pytest.param(Vec(8.5, 12.5), Vec(4.5, 12.5), False, id="behind a wall"),
        pytest.param(Vec(15.5, 16.5), Vec(11.0, 16.5), True, id="behind glass"),
        pytest.param(Vec(10.5, 8.5), Vec(7.5, 8.5), False, id="in ferns"),
        pytest.param(Vec(8.8, 8.5), Vec(7.5, 8.5), True, id="in ferns, close by"),
    ],
)
def test_what_a_guard_who_faces_west_sees(game, guard, thief, seen):
    ctx = game.guards["ana"].ctx
    ctx.body.at, ctx.body.facing, game.scene.thief.at = guard, math.pi, thief
    assert sees_thief(ctx) is seen


def test_a_coin_draws_a_guard_who_then_resumes_the_route(game):
    ana, spot = game.guards["ana"], Vec(15.5, 8.5)
    until(game, lambda: ana.ctx.waypoint == 1)
    game.scene.thief.at = Vec(7.5, 8.5)
    game.step(Controls(throw=Item.COIN, aim=spot))
    until(game, lambda: ana.is_in("investigate"), 1)
    assert ana.stack == ("patrol", "investigate")
    assert game.scene.thief.coins == COINS - 1
    until(game, lambda: doing(ana) == "LookAround")
    assert ana.ctx.body.at.distance(game.scene.coins[0]) < 1.3
    until(game, lambda: ana.stack == ("patrol",))
    assert ana.ctx.waypoint == 1


def test_a_noise_does_not_pass_through_a_wall(game):
    bo = game.guards["bo"]
    assert not bo.send(Noise(bo.ctx.body.at + Vec(3, 0), reach=7))
    assert bo.send(Noise(bo.ctx.body.at - Vec(3, 0), reach=7))


@pytest.mark.parametrize("run", [False, True])
def test_running_is_heard_and_sneaking_is_not(game, run):
    game.scene.thief.at = Vec(22.5, 12.5)
    for _ in range(40):
        game.step(Controls(Vec(0, -1), run=run))
    assert game.guards["ana"].is_in("investigate") is run


def test_a_glimpse_is_investigated_and_not_reported(game):
    ana = game.guards["ana"]
    game.scene.thief.at = HALL
    until(game, lambda: doing(ana) == "Stare")
    game.scene.thief.at = HIDEOUT
    until(game, lambda: doing(ana) == "LookAround")
    assert ana.ctx.body.at.distance(HALL) < 1.3
    assert not game.scene.spotted


def test_a_sighting_reaches_the_squad_and_not_the_other_squad(game):
    be_spotted(game)
    assert game.squads["red"][SEEN].by == "ana"
    assert game.guards["bo"].ctx.seen.at == HALL
    assert not sees_thief(game.guards["bo"].ctx)
    assert game.squads["blue"][SEEN] is None
    assert all(game.guards[name].stack == ("patrol",) for name in BLUE)


def test_the_squad_searches_the_last_known_position_and_then_resumes_its_routes(game):
    wait(game, 2)
    be_spotted(game)
    squad = [game.guards[name] for name in RED]
    waypoints = [brain.ctx.waypoint for brain in squad]
    assert waypoints == [1, 1, 1]
    game.scene.thief.at = HIDEOUT
    until(game, lambda: all(doing(brain) == "Search" for brain in squad))
    assert game.squads["red"][LAST_KNOWN] == HALL
    combed = set()
    for _ in range(20):
        wait(game, 0.2)
        combed |= {brain.ctx.body.at.cell for brain in squad if doing(brain) == "Search"}
    assert len(combed) > 10
    assert all(Vec.centre(cell).distance(HALL) < 6 for cell in combed)
    until(game, lambda: all(brain.stack == ("patrol",) for brain in squad))
    assert [brain.ctx.waypoint for brain in squad] == waypoints


@pytest.mark.slow
def test_a_squad_takes_turns_attacking(game):
    game.scene.thief.health = 100
    be_spotted(game)
    turns, refusals = [], set()
    for _ in range(15 * 10):
        wait(game, 0.1)
        attackers = [name for name in RED if doing(game.guards[name]) == "Attack"]
        assert len(attackers) == 1 - game.squads["red"][ATTACKERS].free
        turns += attackers
        refusals |= {v.status for n in RED for v in why_not(game.guards[n], "Attack").verdicts}
    assert set(turns) == set(RED)
    assert sum(one != other for one, other in pairwise(turns)) > 8
    assert "tokens" in refusals


def test_a_flash_routs_an_attacker_who_gives_up_the_token_and_comes_back(game):
    ana = game.guards["ana"]
    be_spotted(game)
    until(game, lambda: doing(ana) == "Attack")
    game.step(Controls(throw=Item.FLASH, aim=ana.ctx.body.at))
    until(game, lambda: doing(ana) == "Flee", 1)
    assert (ana.previous.__name__, ana.stack) == ("Attack", ("patrol", "Flee"))
    assert game.squads["red"][ATTACKERS].free == 1
    game.scene.thief.at = HIDEOUT
    until(game, lambda: ana.stack == ("patrol",))
    assert ana.ctx.body.at.cell == ana.ctx.post.refuge
    assert game.scene.thief.health == HEALTH


def test_guards_share_one_pathfinder_and_walk_only_by_it(game):
    class Nowhere:
        def heading_for(self, start, goal):
            return start

    ana, bo = game.guards["ana"].ctx, game.guards["bo"].ctx
    assert ana.nav is bo.nav is game.services.get(Pathfinder)
    ana.nav = Nowhere()
    wait(game, 4)
    assert ana.body.walked == 0 < bo.body.walked


def test_a_throw_never_lands_in_or_beyond_a_wall():
    level, dice = Level(), Random(1)
    for cell in sorted(level.floor):
        start = Vec.centre(cell)
        end = level.landing(start, Vec(dice.uniform(-5, 45), dice.uniform(-5, 25)), 8)
        assert end.cell in level.floor
        assert level.in_view(start, end)


@pytest.mark.slow
def test_nobody_ends_up_in_a_wall_and_all_return_to_patrol_after_a_wild_night(game):
    dice, thief, nav = Random(2), game.scene.thief, game.services.get(Pathfinder)
    thief.health = thief.coins = thief.flashes = 100
    for _ in range(8):
        goal = Vec.centre(dice.choice(sorted(game.level.floor)))
        for tick in range(300):
            way = (nav.heading_for(thief.at, goal) - thief.at) * 10
            game.step(Controls(way, run=True, throw=None if tick else dice.choice(list(Item))))
            people = [thief, *(brain.ctx.body for brain in game.world)]
            assert {person.at.cell for person in people} <= game.level.floor
    assert game.scene.spotted
    thief.at = HIDEOUT
    until(game, lambda: all(brain.stack == ("patrol",) for brain in game.world), 60)


def test_the_heist_can_be_won_and_the_script_meets_every_behaviour(game):
    met = set()
    for _ in range(30 * 60):
        game.step(autopilot(game))
        met |= {doing(brain) for brain in game.world}
    assert game.scene.outcome is Outcome.ESCAPED
    assert met >= {"Pause", "Stare", "Approach", "Chase", "Circle", "Attack", "Search", "Flee"}


def test_the_exit_is_shut_without_the_diamond(game):
    game.scene.thief.at = game.level.exit
    wait(game, 0.1)
    assert game.scene.outcome is None


def test_the_heist_can_be_lost_and_begun_again(session):
    opening, game = everything(session.game), session.game
    be_spotted(game)
    until(game, lambda: game.scene.outcome)
    assert (game.scene.outcome, game.scene.thief.health) == (Outcome.CAUGHT, 0)
    game.step(Controls(Vec(1, 0)))
    assert game.scene.thief.at == HALL
    session.restart()
    assert everything(session.game) == opening


@pytest.mark.slow
@pytest.mark.parametrize(
    "moment",
    [
        pytest.param(lambda game: game.scene.thrown, id="a coin in the air"),
        pytest.param(lambda game: not game.squads["blue"][ATTACKERS].free, id="a token held"),
        pytest.param(lambda game: doing(game.guards["ana"]) == "Search", id="a search"),
        pytest.param(lambda game: game.scene.darts, id="a dart in flight"),
    ],
)
def test_a_quick_load_continues_exactly(session, tmp_path, moment):
    def play_on(session):
        for _ in range(400):
            session.step(autopilot(session.game))
        assert session.problem is None
        return everything(session.game)

    while not moment(session.game):
        assert session.game.world.time < 15
        session.step(autopilot(session.game))
    saved = everything(session.game)
    session.quick_save()
    uninterrupted = play_on(session)
    assert uninterrupted != saved
    for each in (session, Session(tmp_path, seed=99)):
        assert each.quick_load().startswith("Loaded")
        assert play_on(each) == uninterrupted


def test_a_missing_or_damaged_save_changes_nothing(session):
    before = everything(session.game)
    assert session.quick_load() == "There is no quick-save yet"
    session.save_file.write_text('{"format": ')
    assert "cut short or damaged" in session.quick_load()
    assert everything(session.game) == before


def test_a_folder_that_cannot_be_written_is_reported(tmp_path):
    session = Session(tmp_path / "missing")
    assert session.quick_save().startswith("Not saved")
    assert session.write_replay().startswith("No replay")


def test_an_edit_reaches_guards_in_mid_hunt(session, file):
    be_spotted(session.game)
    assert edit(session, file, "panic = 50", "panic = 101") == "Reloaded the guards' machine"
    assert session.game.guards["ana"].stack == ("patrol", "hunt")
    session.step(Controls())
    assert {doing(brain) for brain in session.game.world} == {"Flee"}


def test_edits_outlast_a_quick_load_and_go_on_working_after_it(session, file):
    ana = session.game.guards["ana"]
    session.quick_save()
    edit(session, file, "sight = 6.0", "sight = 9.0")
    edit(session, file, "walk = 1.5", "walk = 2.5")
    session.quick_load()
    assert (ana.find(Watch).sight, ana.find(Walk).speed) == (9, 2.5)
    edit(session, file, "sight = 9.0", "sight = 3.0")
    session.step(Controls())
    assert ana.ctx.body.sight == 3


def test_a_broken_edit_is_reported_while_the_old_machine_runs_on(session, file):
    assert edit(session, file, "cooldown", "coldown") is None
    assert "Did you mean 'cooldown'?" in session.problem
    be_spotted(session.game)
    edit(session, file, "coldown", "cooldown")
    assert session.problem is None


def test_an_edit_that_fails_only_when_it_runs_is_reported_too(session, file):
    edit(session, file, "body.nerve < panic", "body.clue < panic")
    session.step(Controls())
    assert "TypeError" in session.problem
    assert "ana" in session.problem
    edit(session, file, "body.clue < panic", "body.nerve < panic")
    session.step(Controls())
    assert session.problem is None
