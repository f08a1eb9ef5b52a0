"""The roguelike: each monster's habits, the scrolls, saves, and the window."""

import json

import matplotlib.image
import pytest
import tcod.event
from tcod.event import KeySym

from aikit.debug import lint, why_not
from aikit.saves import SaveError
from examples.dungeon import level, screen
from examples.dungeon.__main__ import main
from examples.dungeon.autopilot import next_key
from examples.dungeon.game import Game
from examples.dungeon.monsters import MACHINES
from examples.dungeon.things import (
    BREEDS,
    Aim,
    Body,
    Burn,
    Dungeon,
    Move,
    Noise,
    Open,
    Shoot,
    Strike,
)

DOOR = (10, 3)  # between the first room and a passage to the east


class Scene(Game):
    """A hardy hero and a few monsters, which have heard him unless they are `asleep`."""

    def __init__(self, hero, *, asleep=False, **spots):
        kinds = {name: name.rstrip("12") for name in spots}
        bodies = {x: Body(kinds[x], spots[x], BREEDS[kinds[x]].health) for x in spots}
        doors = set(level.spots_of("+"))
        super().__init__(1, Dungeon(Body("hero", hero, 99), bodies, doors, [], ["stun", "confuse"]))
        for brain in () if asleep else self.world:
            brain.send(Noise(hero))

    def perform(self, brain, action):
        refusal = super().perform(brain, action)
        self.done += [] if refusal else [action]
        return refusal

    def play(self, keys):
        """For each key, the actions that the monsters then performed."""
        rounds = []
        for key in keys:
            self.done = []
            self.press(key)
            rounds.append(self.done)
        return rounds

    def kinds(self, keys):
        return [type(done[0]) if done else None for done in self.play(keys)]


@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
def test_lint_finds_nothing(machine):
    assert lint(machine) == []


def test_an_orc_sleeps_in_plain_sight_until_it_hears_a_step():
    scene = Scene((1, 3), asleep=True, orc=(8, 3))
    assert scene.play("..l") == [[], [], []] and scene.world["orc"].state == "asleep"
    assert not why_not(scene.world["orc"], "up").enters
    assert scene.play("l") == [[Move((7, 3))]]


def test_an_orc_opens_a_door_in_the_turn_in_which_it_finds_it_shut():
    scene = Scene((8, 3), orc=(12, 3))
    moves = [Move((11, 3)), Open(DOOR), Move(DOOR), Move((9, 3)), Strike((8, 3))]
    assert scene.play(".....") == [[each] for each in moves]


def test_an_orc_goes_round_another():
    scene = Scene((2, 3), orc1=(3, 3), orc2=(4, 3))
    assert scene.play("..")[1] == [Strike((2, 3))] * 2


def test_a_wounded_orc_flees_and_fights_only_when_cornered():
    scene = Scene((4, 3), orc=(3, 3))
    assert scene.kinds("hh") == [Strike, Move] and scene.world["orc"].is_in("flee")
    cornered = Scene((2, 2), orc=(1, 1))
    assert cornered.kinds("yy") == [Strike, Strike] and cornered.world["orc"].is_in("flee")


def test_a_monster_that_has_lost_the_hero_goes_back_to_sleep():
    scene = Scene((2, 3), bat=(13, 3))
    scene.play("." * 12)
    assert scene.world["bat"].is_in("up")
    scene.play(".")
    assert scene.world["bat"].state == "asleep" and DOOR in scene.dungeon.shut_doors


def test_an_archer_aims_for_a_turn_so_a_step_aside_dodges():
    scene = Scene((2, 3), archer=(8, 3))
    assert scene.play("..") == [[Aim((2, 3))], [Shoot()]] and scene.dungeon.hero.health == 95
    assert scene.kinds(".j") == [Aim, Shoot] and scene.dungeon.hero.health == 95


def test_a_shaman_waits_four_turns_between_his_bolts():
    assert Scene((2, 3), shaman=(8, 3)).kinds("." * 6) == [Burn, None, None, None, None, Burn]


def test_a_bat_acts_twice_in_a_round():
    counts = [len(done) for done in Scene((4, 3), bat=(6, 3)).play("." * 10)]
    assert max(counts) == 2 and sum(counts) > 15  # It loses a turn when it flies at a wall.


@pytest.mark.parametrize("kind", ["orc", "bat"])
def test_a_stun_costs_three_rounds_whatever_the_speed(kind):
    scene = Scene((4, 3), **{kind: (6, 3)})
    assert [bool(done) for done in scene.play("s...")] == [False, False, False, True]


def test_a_stunned_archer_loses_his_aim():
    assert Scene((2, 3), archer=(8, 3)).kinds(".s....") == [Aim, None, None, None, Move, Aim]


@pytest.mark.parametrize(
    ("keys", "expected"), [("c......", "cccccc."), ("cs.....", "cssscc."), ("sc......", "ssscccc.")]
)
def test_confusion_lasts_six_rounds_and_a_stun_comes_first(keys, expected):
    scene, states = Scene((4, 3), orc=(6, 3)), ""
    for key in keys:
        scene.play(key)
        states += {"stunned": "s", "confused": "c"}.get(scene.world["orc"].stack[-1], ".")
    assert states == expected


def test_a_monster_may_die_in_the_turn_of_another():
    scene = Scene((3, 3), archer=(8, 3), orc=(2, 3))
    scene.dungeon.monsters["orc"].health = 3
    scene.play(".lj")
    scene.dungeon.monsters["archer"].aim = scene.dungeon.monsters["orc"].at
    assert scene.play(".") == [[Shoot()]] and [each.name for each in scene.world] == ["archer"]


def test_what_the_hero_cannot_do_costs_no_round():
    game = Game()
    for key in "kks":
        game.press(key)
    assert game.world.ticks == 1
    assert game.dungeon.messages == ["The way is blocked.", "The hero has no scroll to stun."]


@pytest.mark.slow
def test_a_game_that_is_saved_and_loaded_in_every_round_goes_as_one_that_is_not(tmp_path):
    plain, loaded = Game(3), Game(3)
    while not plain.outcome:
        key = next_key(plain)
        loaded.save(tmp_path / "save.json")
        loaded = Game.load(tmp_path / "save.json")
        plain.press(key)
        loaded.press(key)
        assert loaded.dungeon == plain.dungeon
    assert plain.world.ticks > 50 and len(plain.world) < len(Game().world)


def test_another_file_is_refused_as_a_save(tmp_path):
    (tmp_path / "other.json").write_text(json.dumps({"dungeon": {"hero": 1}}))
    with pytest.raises(SaveError, match="no save of this game"):
        Game.load(tmp_path / "other.json")


def test_the_window_plays_saves_and_loads(monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    keys = [KeySym.F9, KeySym.RIGHT, KeySym.KP_2, KeySym.F5, KeySym.L, KeySym.F9, KeySym.PERIOD]
    batches = ([tcod.event.KeyDown(scancode=0, sym=key, mod=0)] for key in [*keys, KeySym.ESCAPE])
    monkeypatch.setattr(tcod.event, "wait", lambda: next(batches))
    game = screen.play(Game(), str(tmp_path / "save.json"))
    assert (game.dungeon.hero.at, game.world.ticks) == ((4, 3), 3)
    assert game.dungeon.messages[0].startswith("That failed")


def test_the_screen_shows_only_the_monsters_in_view_and_where_an_arrow_will_land():
    scene = Scene((2, 3), archer=(8, 3), orc=(20, 3))
    scene.play(".")
    console = screen.draw(scene)
    assert "".join(map(chr, console.ch[:22, 3])) == "#.@.....a.+" + " " * 11
    assert tuple(console.bg[2, 3]) == screen.MARKED


@pytest.mark.slow
def test_it_runs_without_a_window_and_writes_a_replay_and_a_picture(tmp_path, capsys):
    page, picture = tmp_path / "dungeon.html", tmp_path / "dungeon.png"
    main(["--replay", str(page), "--screenshot", str(picture)])
    assert "The hero escapes" in capsys.readouterr().out
    assert page.stat().st_size > 10_000 and matplotlib.image.imread(picture)[..., :3].std() > 0.05


def test_keys_are_played_and_an_unknown_one_is_refused(capsys):
    main(["--keys", "llnn"])
    assert capsys.readouterr().out == "  4  The hero finds a scroll to stun.\n"
    with pytest.raises(SystemExit):
        main(["--keys", "lq"])
    assert "--keys has 'q'" in capsys.readouterr().err
