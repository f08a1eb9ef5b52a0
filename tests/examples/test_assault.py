import pygame
import pytest

from aikit import saves
from aikit.debug import lint
from examples.assault import tactics, window
from examples.assault.__main__ import main
from examples.assault.game import Game
from examples.assault.soldier import JAMMED, ORDERS, THREATS


@pytest.fixture(autouse=True)
def no_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    yield
    pygame.display.quit()


def played(game, seconds=1000):
    """Each change of each brain from now on, with its time."""
    changes = []
    for brain in game.world:
        brain.observe(
            lambda change: changes.append((game.world.time, change.brain.name, *change.new))
        )
    while game.outcome is None and game.world.time < seconds:
        game.step()
    return changes


def takers(changes, path):
    return {name for _, name, new in changes if path in new}


@pytest.mark.parametrize("seed", range(1, 6))
def test_the_squad_wins_through_the_window_and_only_one_tries_the_door_in_vain(seed):
    game = Game(seed)
    changes = played(game)
    assert game.outcome == "The house is taken"
    assert takers(changes, "take the window/climb") == {"cy", "di"}
    assert takers(changes, "door/check") == {game.squad[JAMMED]["door"]}
    assert takers(changes, "take cover") == takers(changes, "lay fire") == {"ana", "bo"}
    assert takers(changes, "reload") & takers(changes, "fetch ammunition")


def test_a_door_that_gives_is_the_cheaper_way_in():
    game = Game(1, is_door_jammed=False)
    changes = played(game)
    assert game.outcome == "The house is taken"
    assert (takers(changes, "rush in"), takers(changes, "window")) == ({"cy", "di"}, set())


def test_the_squad_sees_one_enemy_and_only_hears_the_other():
    game = Game(1)
    played(game, 5)
    threats = game.squad[THREATS]
    assert threats.confidence("gunner") > 0.9
    assert 0 < threats.confidence("lookout") <= 0.4


def test_another_flanks_when_a_flanker_falls():
    game = Game(1)
    played(game, 4)
    game.battle.soldiers["cy"].health = 0
    played(game)
    assert sorted(game.squad[ORDERS].values()) == ["flank", "flank", "suppress"]
    assert game.outcome == "The house is taken"


@pytest.mark.parametrize("seconds", [3, 8, 14])
def test_it_continues_identically_from_a_save(seconds, tmp_path):
    game, other = Game(2), Game(9)
    played(game, seconds)
    saves.dump(saves.save(game.world), tmp_path / "save.json")
    saves.restore(other.world, saves.load(tmp_path / "save.json"))
    assert played(other) == played(game) != []
    assert other.battle == game.battle


def test_its_machines_pass_lint():
    assert not lint(tactics.soldier) and not lint(tactics.commander)


def test_it_writes_a_replay_and_tells_what_happened(tmp_path, capsys):
    main(["--replay", str(tmp_path / "assault.html")])
    told = capsys.readouterr().out
    assert told.index("door is jammed") < told.index("take the window") < told.index("is taken")
    assert "<title>Assault" in (tmp_path / "assault.html").read_text(encoding="utf-8")


def test_it_takes_a_picture(tmp_path):
    main(["--screenshot", str(tmp_path / "assault.png"), "--at", "7"])
    picture = pygame.image.load(tmp_path / "assault.png")
    door = [round((at + 0.5) * window.TILE) for at in window.ground.DOOR]
    assert picture.get_at(door)[:3] == window.paint.RED


def test_space_pauses_the_window_and_escape_closes_it(monkeypatch):
    space, escape = (pygame.Event(pygame.KEYDOWN, key=e) for e in (pygame.K_SPACE, pygame.K_ESCAPE))
    frames = iter([[], [space], [], [space], [escape]])
    monkeypatch.setattr(pygame.event, "get", lambda: next(frames))
    window.play(game := Game(1))
    assert game.world.time == pytest.approx(2 * window.DT)
