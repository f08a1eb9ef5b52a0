"""Reach the stairs. Orcs wake at a noise and open doors, archers aim, and bats act twice."""

import argparse
from importlib.util import find_spec

MAX_ROUNDS = 500


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m examples.dungeon", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="for how bats and confused monsters move")
    add("--save", default="dungeon-save.json", metavar="FILE", help="the file for F5 and F9")
    add("--headless", action="store_true", help="let an autopilot play, and print what happens")
    add("--keys", help="with no window, play these keys in place of the autopilot, as in llj.s")
    add("--rounds", type=int, default=MAX_ROUNDS, help="the most that the autopilot plays")
    add("--replay", metavar="FILE", help="run with no window, and write a replay page")
    add("--screenshot", metavar="FILE", help="run with no window, and save the end as a PNG")
    options = parser.parse_args(arguments)
    if not (find_spec("tcod") and find_spec("matplotlib")):
        raise SystemExit(
            'The dungeon needs python-tcod and matplotlib: pip install -e ".[examples]"'
        )
    from examples.dungeon import screen
    from examples.dungeon.game import KEYS, Game

    if unknown := sorted(set(options.keys or ()) - set(KEYS)):
        parser.error(f"--keys has {unknown[0]!r}. Use only these: {''.join(KEYS)}")
    try:
        if options.headless or options.keys or options.replay or options.screenshot:
            run_headless(options)
        else:
            screen.play(Game(options.seed), options.save)
    except OSError as error:
        raise SystemExit(str(error)) from None


def run_headless(options: argparse.Namespace) -> None:
    from examples.dungeon import autopilot, screen
    from examples.dungeon.game import Game

    game = Game(options.seed)
    recorder, messages = game.record() if options.replay else None, game.dungeon.messages
    for key in options.keys or (autopilot.next_key(game) for _ in range(options.rounds)):
        told = len(messages)
        game.press(key)
        for message in messages[told:]:
            print(f"{game.world.ticks:3}  {message}")
        if game.outcome:
            break
    if options.screenshot:
        screen.photograph(game, options.screenshot)
    if recorder:
        recorder.write_replay(options.replay, title="Dungeon")
        print(f"Open {options.replay} in a browser.")


if __name__ == "__main__":
    main()
