"""A brain's clock. No other module moves it.

Every timer is the moment at which it began, on this clock, and runs out at that moment plus its
length. So a tick adds `dt` to one number, and no timer has any work to do until it is due.

The clock moves in these ways.

1. A tick advances it to the end of the tick, where the rules are checked.
2. Inside a tick, it is moved to the moment of each item on the agenda, such as the end of a step.
   So whatever starts or reads a timer then is right, with no code of its own. The clock is back at
   the end of the tick before the tick returns, also after an exception.
3. A paced brain *falls behind*: its clock advances, and its tick is put off. The next tick then
   covers all the time that it is owed, and so does `catch_up`, before anything else reaches it.
4. A sleeping brain's clock stands still, and is set to what the skipped ticks would have made it
   whenever it is read, and when the brain wakes. Those ticks would have done nothing else.
5. A turn advances it by 1, after the action.
"""

from collections.abc import Callable, Iterator
from typing import Any

from aikit.common.clock import checked_duration, repeated_sum
from aikit.engine.calls import finish, recover, run_call
from aikit.engine.changes.arrivals import enter_late
from aikit.engine.core import Behind, Core, Nap, Sleeper, Unready, is_busy, time_of, wake
from aikit.errors import DefinitionError, UsageError


class Clocked(Core):
    """The part of a `Brain` that keeps its time."""

    __slots__ = ()

    def tick(self, dt: float) -> None:
        """Advance time by `dt`, check the rules, and update the awake states.

        `dt` is in your own unit, and may be 0. A negative, NaN or infinite one raises
        `DefinitionError`, and a tick from inside one of the brain's own hooks `UsageError`.
        """
        # Each agent pays for every instruction here on each frame. So this spells out what
        # `run_call` does, and a `dt` that a frame gives to all agents is checked only once.
        config = self._config
        if dt is config.checked_dt and self._queue is None:
            self._now += dt
        elif type(dt) in (float, int) and 0 <= dt < 1e308 and self._queue is None:
            config.checked_dt = dt
            self._now += dt
        elif config.running:
            dt = _advance(self, dt)
            if self._memory and self._memory.unentered:
                return _enter_and_tick(self, dt)
        else:
            return None
        self._queue = False
        tick = config.tick  # Calling `config.tick(...)` directly would first look for a method.
        try:
            tick(self, dt)
        except BaseException as error:
            recover(self, error)
            raise
        if self._queue:
            return finish(self)
        self._queue = None
        return None

    @property
    def time(self) -> float:
        """The brain's time: the sum of every `dt` that it has been given. A turn counts as 1."""
        return time_of(self)


def tick_each(
    brains: Iterator[Any], dt: float, errors: list[Exception], on_nap: Callable[[Nap], None]
) -> None:
    """Tick brains for a world, with a `dt` that has been checked, and collect what they raise.

    This is `Brain.tick` in a loop, which saves a call for each agent. `on_nap` is told when the
    brain that was ticked last can sleep. In place of a brain there may be any object that has a
    `tick`, and a `_queue` that is not None.
    """
    for brain in brains:
        try:
            if brain._queue is not None:
                brain.tick(dt)
                continue
            brain._now += dt
            brain._queue = False
            try:
                tick = brain._config.world_tick
                tick(brain, dt)
            except BaseException as error:
                recover(brain, error)
                raise
            if not brain._queue:
                brain._queue = None
            elif type(brain._queue) is tuple:
                nap, brain._queue = brain._queue, None
                on_nap(nap)
            else:
                finish(brain)
        except Exception as error:
            errors.append(error)


def tick_paced(brain: Core, dt: float, on_nap: Callable[[Nap], None]) -> None:
    """Like `tick_each`, for one brain, which may be owed time."""
    if not brain._config.running or (brain._memory and brain._memory.unentered):
        return Clocked.tick(brain, dt)  # type: ignore[arg-type]
    dt = _advance(brain, dt)
    brain._queue = False
    try:
        brain._config.world_tick(brain, dt)
    except BaseException as error:
        recover(brain, error)
        raise
    if type(nap := brain._queue) is tuple:  # type: ignore[comparison-overlap]
        brain._queue = None
        return on_nap(nap)
    return finish(brain)


def set_asleep(brain: Core, sleeper: Sleeper | None) -> None:
    """Mark a brain that has asked for a nap as asleep; or with None, as idle and awake."""
    brain._queue = sleeper


def wake_at(brain: Core, time: float) -> None:
    """Wake a sleeper whose clock equals its world's, and set that clock to `time`."""
    brain._queue, brain._now = None, time


def skip_ticks(brain: Core, dt: float, count: int) -> None:
    """Advance a sleeper's clock to just what that many ticks of `dt` would have made it."""
    brain._now = repeated_sum(brain._now, dt, count)


def fall_behind(brain: Core, dt: float) -> None:
    """Advance the clock, and put off the tick."""
    if brain._config.running:
        brain._queue = Behind(_advance(brain, dt))


def catch_up(brain: Clocked) -> None:
    """Tick a brain that is behind, with all the time that it is owed."""
    wake(brain)
    if isinstance(brain._queue, Unready):
        run_call(brain, enter_late, brain)
    elif isinstance(brain._queue, Behind):
        Clocked.tick(brain, 0.0)


def time_owed(brain: Core) -> float | None:
    """Return the time that a paced brain is owed, or None if it is up to date."""
    return brain._queue.owed if type(brain._queue) is Behind else None


def move_clock(brain: Core, moment: float) -> None:
    """Move the clock to a moment inside the tick that is under way, or to that of a snapshot."""
    brain._now = moment


def _enter_and_tick(brain: Core, dt: float) -> None:
    def both() -> None:
        enter_late(brain)
        brain._config.tick(brain, dt)

    run_call(brain, both)


def _advance(brain: Core, dt: float) -> float:
    """Advance the clock of a running brain, and return the time that its next tick must cover."""
    wake(brain)
    if is_busy(brain):
        raise UsageError(
            f"brain {brain._name!r} was ticked from inside one of its own hooks. "
            "Tick it from the game loop only; use send or a command here."
        )
    # Convert to a Python float, or a NumPy float32 would lower the whole clock's precision.
    try:
        passed = checked_duration(dt, "dt")
    except DefinitionError as error:
        raise DefinitionError(f"brain {brain._name!r}: {error}") from None
    brain._now += passed
    return brain._queue.owed + passed if isinstance(brain._queue, Behind) else dt
