"""A game that runs in another thread, under an inspector."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue

from aikit import State, StateMachine, Tokens, World, value
from aikit.blackboard import Key
from aikit.debug import Inspector, Recorder
from tests.debug.pages.browsing import MARKUP, PATIENCE
from tests.support import Probe

STEPS = Key("steps", int)


class Walk(State):
    def update(self, ctx, dt):
        ctx.brain[STEPS] = ctx.brain.get(STEPS, 0) + 1


def guard():
    m = StateMachine("guard", Walk, "Attack")
    m.go(Walk, to="Attack", when=value(Probe, "x") > 0)
    m.limit("Attack", lambda ctx: ctx.pool)
    return m


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Game:
    """`frame` is what it does each time that the inspector lets it."""

    def __init__(self, names=("ana", "bo"), machine=None, frame=None, port=0, **options):
        self.machine, self._options = machine or guard(), options
        self.frame = frame or (lambda game: game.world.tick(1))
        self._begin(names)
        self.inspector = Inspector(self.recorder, title=MARKUP, port=port)
        self._calls, self.is_running, self.polls = SimpleQueue(), True, 0
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def call(self, function):
        """Run it in the game's thread, between two frames."""
        future = Future()
        self.soon(lambda: future.set_result(function()))
        return future.result(timeout=PATIENCE)

    def soon(self, function):
        self._calls.put(function)

    def set_x(self, name, x):
        return self.call(lambda: setattr(self.world[name].ctx, "x", x) or self.world.ticks)

    def restart(self, names, **fields):
        self.recorder.close()
        self._begin(names, **fields)
        self.inspector.follow(self.recorder)

    def wait_for_ticks(self, count=5):
        goal = self.world.ticks + count
        wait_until(lambda: self.world.ticks >= goal)

    def ticks_after_a_while(self):
        """By then, a game that was not held would have gone on."""
        goal = self.polls + 30
        wait_until(lambda: self.polls >= goal)
        return self.world.ticks

    def end(self):
        self.is_running = False
        self._thread.join()

    def _begin(self, names, **fields):
        self.world, pool = World(), Tokens(1)
        for name in names:
            self.world.spawn(name, self.machine, Probe(brain=self.world.board, pool=pool, **fields))
        self.recorder = Recorder(self.world, position=lambda ctx: (ctx.x, 0), **self._options)

    def _run(self):
        with suppress(ExceptionGroup), self.inspector:
            while self.is_running:
                while not self._calls.empty():
                    self._calls.get()()
                if self.inspector.poll():
                    self.frame(self)
                self.polls += 1
                time.sleep(0.01)
