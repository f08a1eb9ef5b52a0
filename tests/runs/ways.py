"""The ways to run a case, none of which may change what happens.

To add one, subclass `Way` and list it in `WAYS`.
"""

import copy
import json
import pickle
from itertools import pairwise
from math import ceil, floor
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from unittest.mock import patch

from aikit.debug import Recorder, why_not
from aikit.files import Catalog, Watcher
from aikit.saves import restore, save
from aikit.world.roster import Roster
from tests.runs.game import Game
from tests.runs.vocabulary import EVENTS, Agent, build, filed
from tests.world.test_sleep import stay_awake


class Way:
    """The plain run, with which all others are compared."""

    compared = ("hooks", "results", "tallies", "sights")

    def __str__(self):
        return type(self).__name__

    def suits(self, case):
        return True

    def begin(self, case, machine):
        return Game(case, machine, case.paces)

    def frames(self, case, start, end):
        return frames_at(case.hz, start, end)

    def pause(self, game, is_long):
        """Do something between two ticks. What costs much is done only in a long pause."""

    def play(self, case, machine):
        game, now = self.begin(case, machine), 0
        for time, line in case.inputs:
            for dt in self.frames(case, now, time):
                game.tick(dt)
                game.tally()
            now = time
            if case.is_watched or line.endswith("pause"):
                game.look(time)
            game.collect_hooks()
            if line.endswith("pause"):
                self.pause(game, line == "long pause")
            else:
                game.apply(line)
        game.collect_hooks()
        return game.record


def frames_at(hz, start, end):
    """The `dt`s from one input to the next. A frame in which an input falls is cut in two."""
    if start == end:
        return []
    first, last = ceil(start * hz - 1e-9), floor(end * hz + 1e-9)
    if first > last:
        return [end - start]
    frames = [first / hz - start, *[1 / hz] * (last - first), end - last / hz]
    return [dt for dt in frames if dt > 1e-9]


# Watching


class Observed(Way):
    def begin(self, case, machine):
        game = super().begin(case, machine)
        for brain in game.world:
            brain.observe(lambda change: (change.old, change.new, change.cause))
        return game


class Recorded(Way):
    def begin(self, case, machine):
        game = super().begin(case, machine)
        game.recorder = Recorder(game.world)
        return game


class Questioned(Way):
    def pause(self, game, is_long):
        paths = game.machine.paths
        for brain in game.world:
            if paths:
                str(why_not(brain, paths[game.world.ticks % len(paths)]))


# Saving and copying


class Interrupted(Way):
    """A way that restarts scripts, which is exact unless one of them is in a timed wait."""

    def pause(self, game, is_long):
        if not any(brain.ctx.count_timed_waits() for brain in game.world):
            self.interrupt(game, is_long)


def saved(subject):
    return json.loads(json.dumps(save(subject)))


def wander_off(game):
    """Play on in a world whose future is then thrown away."""
    for event in EVENTS:
        game.tick(0.3)
        for brain in game.world:
            with game.noting_errors():
                brain.send(event)
    game.log.clear()


class RestoredInPlace(Interrupted):
    def interrupt(self, game, is_long):
        data = saved(game.world)
        wander_off(game)
        restore(game.world, data, spawn=game.recruit)


class RestoredAfresh(Interrupted):
    def interrupt(self, game, is_long):
        data = saved(game.world)
        game.begin_world(game.case.tokens)
        restore(game.world, data, spawn=game.recruit)


class Copied(Interrupted):
    def interrupt(self, game, is_long):
        parts = copy.deepcopy(game.parts)
        wander_off(game)
        game.parts = parts


class Pickled(Interrupted):
    def interrupt(self, game, is_long):
        if is_long:
            game.machine, game.parts = pickle.loads(pickle.dumps((game.machine, game.parts)))


class Reloaded(Way):
    """The case's `filed` machine comes from a file, which swaps its member for an equal one."""

    def suits(self, case):
        return any(each.function == "filed" for each in case.machine.walk())

    def play(self, case, machine):
        with TemporaryDirectory() as folder:
            self.path = Path(folder, "machine.json")
            (call,) = (each for each in case.machine.walk() if each.function == "filed")
            self.twin = build(call.arguments[1])
            return super().play(case, build(case.machine, filed=self.load))

    def load(self, name, member, settle=False):
        (inner, *_) = filed(name, member).paths
        self.file = {"name": name, "settle": settle, "states": [inner], "named": {inner: "first"}}
        self.path.write_text(json.dumps(self.file))
        self.watcher = Watcher(self.path, Catalog(Agent, first=member, second=self.twin))
        return self.watcher.machine

    def pause(self, game, is_long):
        if is_long:
            edit = {"named": dict.fromkeys(self.file["named"], "second")}
            self.path.write_text(json.dumps(self.file | edit))
            assert self.watcher.reload(), self.watcher.error


# Sleep


class Sleepless(Way):
    """Its world ticks every brain. In all other ways, brains sleep when they can."""

    def play(self, case, machine):
        with patch.object(Roster, "put_to_sleep", stay_awake):
            return super().play(case, machine)


# Other frames


class AtRate(Way):
    compared = ("hooks", "results", "sights")

    def __init__(self, hz):
        self.hz = hz

    def __str__(self):
        return f"AtRate({self.hz})"

    def suits(self, case):
        return case.is_timed

    def frames(self, case, start, end):
        return frames_at(self.hz, start, end)


class Stuttering(Way):
    compared = AtRate.compared

    def suits(self, case):
        return case.is_timed

    def frames(self, case, start, end):
        random = Random(round(start * 10))
        cuts = sorted(random.uniform(start, end) for _ in range(random.randrange(6)))
        return [b - a for a, b in pairwise([start, *cuts, end]) if b > a]


class Paced(AtRate):
    # Until something reaches a paced brain, it shows what it was at its last tick.
    compared = ("hooks", "results")

    def __init__(self, hz, every):
        self.hz, self.every = hz, every

    def __str__(self):
        return f"Paced({self.hz}, every={self.every})"

    def suits(self, case):
        return case.is_timed and any(line == "stop" for _, line in case.inputs[-1:])

    def begin(self, case, machine):
        return Game(case, machine, (self.every,))


WAYS = (
    Observed(),
    Recorded(),
    Questioned(),
    RestoredInPlace(),
    RestoredAfresh(),
    Copied(),
    Pickled(),
    Reloaded(),
    Sleepless(),
    AtRate(0.25),
    AtRate(50),
    AtRate(144),
    Stuttering(),
    Paced(10, every=2),
    Paced(60, every=7),
    Paced(50, every=30),
)


def some_ways(case, count):
    suitable = [way for way in WAYS if way.suits(case)]
    return Random(case.seed).sample(suitable, min(count, len(suitable)))
