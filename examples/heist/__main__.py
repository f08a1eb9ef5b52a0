"""Sneak past two squads of guards, steal the diamond, and get out."""

import argparse
import os
from contextlib import nullcontext
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from aikit import AikitError
from examples.heist.session import Session
from examples.heist.states import MACHINE_FILE


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m examples.heist", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="for where guards search and which way they circle")
    add("--machine", type=Path, default=MACHINE_FILE, metavar="FILE", help="the guards' machine")
    add("--folder", type=Path, default=Path(), help="for the quick-save and the replay")
    add("--overlay", action="store_true", help="start with the overlay open")
    add("--inspect", action="store_true", help="print the address of a live inspector")
    add("--frames", type=int, metavar="N", help="let a script play N frames, with no window")
    add("--screenshot", type=Path, metavar="FILE", help="with --frames: save the last, as a PNG")
    options = parser.parse_args(arguments)
    if options.frames is None and options.screenshot:
        parser.error("--screenshot needs --frames N")
    if options.frames is not None and options.frames < 0:
        parser.error(f"--frames is {options.frames}. Give 0 or more.")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    if not (find_spec("pygame") and hasattr(import_module("pygame"), "IS_CE")):
        raise SystemExit('The heist needs pygame-ce. Install it with: pip install -e ".[examples]"')

    from examples.heist.host.app import play, play_scripted

    try:
        session = Session(options.folder, machine_file=options.machine, seed=options.seed)
        with session.inspect() if options.inspect else nullcontext() as inspector:
            if inspector:
                print(f"The inspector is at {inspector.url}", flush=True)
            if options.frames is None:
                play(session, overlay=options.overlay)
            else:
                frames, screenshot = options.frames, options.screenshot
                print(play_scripted(session, frames, screenshot, overlay=options.overlay))
    except (AikitError, OSError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
