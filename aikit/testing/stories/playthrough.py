"""One play of a script, on a brain or a world that is made for it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

from attrs import evolve

from aikit.blackboard.inspection import capture
from aikit.common.clock import earliest
from aikit.conditions.showing import show
from aikit.engine.tooling import Brain, Change, Perform, retire, times_left
from aikit.errors import WrongTypeError
from aikit.reflection.signatures import refuse_coroutine
from aikit.states import Fail, label
from aikit.testing.seeding import seeded
from aikit.testing.stories.actions import (
    Assign,
    Send,
    StoryAction,
    StorySubject,
    Tick,
    brain_of,
    own_copy,
)
from aikit.world.api import World
from aikit.world.state import capture_world, follow, unfollow

# A function that takes a playthrough, and returns a test for whether its story has ended.
Watch: TypeAlias = Callable[["Playthrough"], Callable[[], object]]


class Playthrough:
    """Plays actions until the story ends, which is when the test holds or something raises.

    `played` has the actions that took place, and `changes` what each caused: a `Change`, or the
    text of what an agent did in its turn.
    """

    def __init__(self, subject: StorySubject, seed: int, watch: Watch) -> None:
        self.subject, self.seed = subject, seed
        self.played: list[StoryAction] = []
        self.changes: list[list[Change | str]] = []
        self.ticks = 0
        self.is_over = False
        self.error: Exception | None = None
        self.refusal: Exception | None = None  # why the last write was turned down, if it was
        self.on_spawn: list[Callable[[Brain[Any]], object]] = []
        self._unobserve: list[Callable[[], None]] = []
        self._latest: list[Change | str] = []
        self._has_ended = watch(self)
        for brain in self.brains:
            self.spawned(brain)
        if isinstance(subject, World):
            follow(subject, self)
        with self._ending_on_error():
            self.is_over = bool(self._has_ended())

    @property
    def brains(self) -> list[Brain[Any]]:
        """The brains that exist now."""
        return brains_in(self.subject)

    def agent(self, brain: Brain[Any]) -> str | None:
        """Return the name by which an action refers to this brain; None for a brain on its own."""
        return brain.name if isinstance(self.subject, World) else None

    def play(self, actions: Sequence[StoryAction]) -> None:
        """Play actions in order. One that is impossible, as for a despawned agent, is dropped."""
        for action in actions:
            if self.is_over:
                return
            self._latest = []
            self.played.append(action)
            self.changes.append(self._latest)
            with self._ending_on_error():
                if not self._take(action):
                    self.played.pop()
                    self.changes.pop()

    def times_left(self, brain: Brain[Any]) -> list[float]:
        """List the time left on each of the brain's timers, the world's mail and the keys' ttls."""
        left = times_left(brain)
        if isinstance(world := self.subject, World):
            boards = capture(world.board)
            left += [letter.due - world.time for letter in capture_world(world).mail]
            left += [
                entry.written + earliest(entry.key.ttl) - boards.time
                for entry in boards.entries
                if entry.written is not None and entry.key.ttl is not None
            ]
            beliefs = [each for entry in boards.entries for each in entry.beliefs.values()]
            left += [each.deadline - boards.time for each in beliefs if each.ttl is not None]
        return sorted(each for each in left if each > 0)

    def stop_observing(self) -> None:
        """Stop observing the brains, and leave them running."""
        if isinstance(self.subject, World):
            unfollow(self.subject, self)
        for unobserve in self._unobserve:
            unobserve()

    def spawned(self, brain: Brain[Any]) -> None:
        self._unobserve.append(brain.observe(lambda change: self._latest.append(change)))
        for function in self.on_spawn:
            function(brain)

    def tick_begins(self, dt: float) -> None: ...

    def tick_ends(self) -> None: ...
    def restore_begins(self) -> None: ...
    def restore_ends(self) -> None: ...

    def _take(self, action: StoryAction) -> bool:
        if isinstance(action, Assign):
            return self._write(action)
        if isinstance(action, Send):
            if (brain := brain_of(self.subject, action.agent)) is not None:
                brain.send(own_copy(action.value))
                self.is_over = bool(self._has_ended())
            return brain is not None
        self._tick(action)
        return True

    def _tick(self, action: Tick) -> None:
        tick: Callable[[], object] = partial(self.subject.tick, action.dt)
        if action.perform is not None:
            tick = partial(self.subject.turn, partial(self._perform, action.perform))
        has_ended, count = self._has_ended, 0
        try:
            while count < action.count:
                count += 1
                tick()
                if has_ended():
                    self.is_over = True
                    break
        finally:
            self.ticks += count
            self.played[-1] = evolve(action, count=count)

    def _perform(self, perform: Perform, brain: Brain[Any], action: object) -> object:
        at, text = len(self._latest), f"{brain.name}: {show(action)}"
        self._latest.append(text)
        result = perform(brain, action)
        if isinstance(result, Fail):
            self._latest[at] = f"{text} is refused" + f" ({result.reason})" * bool(result.reason)
        return result

    def _write(self, action: Assign) -> bool:
        holder, value, self.refusal = (
            action.place.holder(self.subject),
            own_copy(action.value),
            None,
        )
        if holder is None:
            return False
        try:
            action.place.write(holder, value)
        except (ValueError, TypeError) as error:
            if action.place.read(holder) is value:
                raise  # The value was stored, so this comes from an observer and not a validator.
            self.refusal = error
        return self.refusal is None

    @contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.error, self.is_over = error, True


def brains_in(subject: StorySubject) -> list[Brain[Any]]:
    """The brains of a world, or the one brain."""
    return list(subject) if isinstance(subject, World) else [subject]


def made_by(make: Callable[[], object]) -> StorySubject:
    """Call the user's `make`, and check that it gives a brain or a world."""
    subject = refuse_coroutine(make(), "make")
    if not isinstance(subject, Brain | World):
        raise WrongTypeError(
            f"make() returned {label(subject)}. Return a Brain, from machine.start(), or a World."
        )
    return subject


def clear_away(subject: StorySubject) -> None:
    """Stop every brain without running a hook, so that pools which outlast it get their tokens."""
    for brain in brains_in(subject):
        retire(brain)


@contextmanager
def new_playthrough(make: Callable[[], object], seed: int, watch: Watch) -> Iterator[Playthrough]:
    """Yield a playthrough of a new brain or world, whose random numbers follow from `seed`."""
    with seeded(seed):
        subject = made_by(make)
        try:
            yield Playthrough(subject, seed, watch)
        finally:
            clear_away(subject)
