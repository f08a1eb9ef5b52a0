"""Four soldiers take a house. They share what they see and hear, are given roles, and plan."""

import argparse
import os
from importlib import import_module
from importlib.util import find_spec

from aikit import Change
from aikit.blackboard import Write
from examples.assault.game import Game
from examples.assault.soldier import JAMMED


def narrate(game: Game) -> None:
    """Print each action that a soldier turns to."""
    doing: dict[str, list[str]] = {}

    def report(change: Change) -> None:
        name, task = change.brain.name, change.new[0].split("/")[:2]
        if task != doing.get(name) and task not in (["suppress"], ["flank"]):
            print(f"{game.world.time:5.1f}s  {name:4} {': '.join(task)}")
            doing[name] = task

    def report_jam(write: Write[str]) -> None:
        print(f"{game.world.time:5.1f}s  {write.new!s:4} tells the squad that the door is jammed")

    for brain in game.world.group("soldiers"):
        brain.observe(report)
    game.squad.observe(JAMMED, report_jam)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m examples.assault", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="for where everyone starts, and which shots hit")
    add("--loose-door", action="store_true", help="let the door give way")
    add("--replay", metavar="FILE", help="run with no window, and write a replay page")
    add("--screenshot", metavar="FILE", help="run with no window, and save a picture as a PNG")
    add("--at", type=float, default=12.0, metavar="SECONDS", help="when to take that picture")
    options = parser.parse_args(arguments)
    game = Game(options.seed, is_door_jammed=not options.loose_door)
    try:
        if options.replay:
            write_replay(game, options.replay)
        else:
            show(game, options.screenshot, options.at)
    except OSError as error:
        raise SystemExit(str(error)) from None


def write_replay(game: Game, file: str) -> None:
    narrate(game)
    recorder = game.record()
    while game.outcome is None:
        game.step()
    recorder.write_replay(file, title="Assault")
    print(f"{game.outcome}, after {game.world.time:.1f} s. Open {file} in a browser.")


def show(game: Game, screenshot: str | None, seconds: float) -> None:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    if not (find_spec("pygame") and hasattr(import_module("pygame"), "IS_CE")):
        raise SystemExit(
            'The window needs pygame-ce: pip install -e ".[examples]". Or give --replay FILE.'
        )
    from examples.assault import window

    if screenshot:
        window.photograph(game, seconds, screenshot)
    else:
        window.play(game)


if __name__ == "__main__":
    main()
