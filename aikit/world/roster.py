"""Which of a world's agents are awake, in what order they tick, and when the sleepers wake.

A tick walks only the list of those that are awake. An agent that falls asleep leaves the list, and
is put on a heap under the time of its next deadline. Whatever wakes it puts it back in its place.
If that place is still to come in the tick that is under way, it is ticked there, just as if it had
never slept.

To fall asleep and wake costs as much as a dozen idle ticks. So an agent that is disturbed again and
again, or keeps finding that it cannot sleep, becomes *restless*: it gets the plain tick, which does
not look at whether it could sleep, and has another try now and then.
"""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import islice
from math import inf
from operator import attrgetter, length_hint
from typing import Any

from aikit.binding.live import FieldSource
from aikit.engine.clock import (
    fall_behind,
    set_asleep,
    skip_ticks,
    tick_each,
    tick_paced,
    wake_at,
)
from aikit.engine.core import Nap, Sleeper
from aikit.world.pacing import Agent

_SERIAL = attrgetter("serial")
_FEW = 100  # Up to this many changes are made in the list itself. For more it is built again.
_A_LITTLE_LESS = 1 - 1e-9
_WORTHWHILE = 16  # the ticks that a disturbed sleep must have lasted to be worth its cost
_PATIENCE = 8  # how many tries in a row may be in vain before an agent is restless
_RETRY_EVERY = 128  # ticks


class _StandIn:
    """Takes a brain's place in `tick_each`, which then calls this object's `tick`."""

    __slots__ = ("_queue", "tick")

    def __init__(self, tick: Callable[[float], None]) -> None:
        self._queue, self.tick = False, tick


class Seat(Sleeper):
    """An agent's entry in a roster. While the brain sleeps, this is what wakes it."""

    __slots__ = (
        *("agent", "entry", "is_asleep", "is_listed", "roster", "serial", "vain_tries"),
        *("keeps_roster_time", "since_tick", "since_time", "sources", "ticket", "__weakref__"),
    )

    def __init__(self, roster: Roster, agent: Agent) -> None:
        self.roster, self.agent, self.serial = roster, agent, agent.serial
        self.is_asleep = False
        self.is_listed = True  # whether it belongs in the list: it is awake, and not despawned
        self.entry: Any = agent.brain  # what the tick is given: the brain, or a stand-in
        self.vain_tries = 0  # how many tries to sleep have failed in a row
        # While it sleeps: the last tick that its clock has counted, and the roster's time then.
        self.since_tick, self.since_time = 0, 0.0
        self.keeps_roster_time = False  # whether its clock has only to be set to the roster's
        self.sources: Sequence[FieldSource] = ()
        self.ticket = 0  # that of its deadline on the heap; 0 if it has none

    def choose_entry(self, *, is_restless: bool) -> None:
        brain = self.agent.brain
        if self.agent.is_plain:
            self.entry = _StandIn(brain.tick) if is_restless else brain
        else:
            self.entry = _StandIn(self._tick_restless if is_restless else self._tick_paced)

    def _tick_paced(self, dt: float) -> None:
        agent = self.agent
        if not agent.sits_out(dt):
            tick_paced(agent.brain, dt * agent.speed, self.roster.put_to_sleep)

    def _tick_restless(self, dt: float) -> None:
        agent = self.agent
        if not agent.sits_out(dt):
            agent.brain.tick(dt * agent.speed)

    def wake(self) -> None:
        if self.is_asleep:
            self.roster.disturb(self)

    def update_clock(self) -> None:
        if self.agent.every > 1:
            self.wake()  # It may be behind by now, which only a brain that is awake can be.
        else:
            self.roster.count_skipped_ticks(self)
            set_asleep(self.agent.brain, self)


class Roster:
    """Ticks a world's agents, and skips the sleepers. It holds nothing that a save needs."""

    def __init__(self, agents: Iterable[Agent], time: float) -> None:
        self._all: dict[Agent, Seat] = {}
        self._seats: list[Seat] = []  # those that were awake as this tick began, or woke in time
        self._entries: list[Any] = []  # the entry of each of those
        self._changed: dict[Seat, None] = {}  # those whose place in the lists is out of date
        self._noted: dict[Seat, None] = {}  # those spawned or paced since the last tick
        # The restless, in sets that take turns to try again, so that no tick has them all.
        self._restless: defaultdict[int, set[Seat]] = defaultdict(set)

        self._deadlines: list[tuple[float, int]] = []  # a heap of times, each with a ticket
        self._by_ticket: dict[int, Seat] = {}
        self._tickets = 0

        self._ticks, self._time, self._last_time = 0, time, time
        self._recent: deque[float] = deque([0.0], maxlen=1)  # the `dt` of the latest ticks
        self._steady_since = 0  # the first of the ticks that have all had the present `dt`
        self._is_open = False  # whether a tick has begun, and has not reached every agent yet
        self._walk: Iterator[Any] | None = None  # over the entries, while agents are ticked
        for agent in agents:
            self.note(agent)

    def note(self, agent: Agent) -> None:
        """Note that an agent was spawned, or that its pace will change, as of the next tick."""
        seat = self._all.get(agent)
        if seat is None:
            seat = self._all[agent] = Seat(self, agent)
        seat.wake()
        self._noted[seat] = None

    def remove(self, agent: Agent) -> None:
        seat = self._all.pop(agent)
        seat.wake()
        self._noted.pop(seat, None)
        self._restless[seat.serial % _RETRY_EVERY].discard(seat)
        seat.is_listed, self._changed[seat] = False, None

    def wake_all(self) -> None:
        for seat in self._all.values():
            seat.wake()

    def begin_tick(self, dt: float) -> None:
        """Fix who takes part, and wake those whose deadlines lie in this tick."""
        if self._noted:
            self._seat_those_noted()
        for restless in self._restless.pop(self._ticks % _RETRY_EVERY, ()):
            restless.choose_entry(is_restless=False)
            self._place(restless)
        self._last_time = self._time
        self._ticks, self._time, self._is_open = self._ticks + 1, self._time + dt, True
        if dt != self._recent[-1]:
            self._steady_since = self._ticks
        self._recent.append(dt)
        deadlines = self._deadlines
        if len(deadlines) > _FEW and len(deadlines) > 2 * len(self._by_ticket):
            # Most are those of agents that woke early or were despawned.
            deadlines[:] = [each for each in deadlines if each[1] in self._by_ticket]
            heapify(deadlines)
        while deadlines and deadlines[0][0] <= self._time:
            if (seat := self._by_ticket.get(heappop(deadlines)[1])) is not None:
                seat.vain_tries = 0
                self.wake(seat)

    def tick_agents(self, dt: float, errors: list[Exception]) -> None:
        if self._changed:
            self._update_lists()
        self._walk = iter(self._entries)
        tick_each(self._walk, dt, errors, self.put_to_sleep)

    def end_tick(self) -> None:
        self._walk, self._is_open = None, False

    def put_to_sleep(self, nap: Nap) -> None:
        """Put the brain that has just been ticked to sleep, unless its nap is already over."""
        seat, (now, until, sources) = self._seats[self._position()], nap
        agent = seat.agent
        # In this very tick it may have got a new pace, or been despawned and started again.
        if seat in self._noted or not seat.is_listed:
            return None
        if until <= now:
            return self._count_vain_try(seat)
        if until < inf and agent.speed:
            # To wake early does no harm, so this allows for how the two clocks are rounded.
            due = (self._time + (until - now) / agent.speed) * _A_LITTLE_LESS
            self._tickets = seat.ticket = ticket = self._tickets + 1
            self._by_ticket[ticket] = seat
            heappush(self._deadlines, (due, ticket))
        seat.since_tick, seat.since_time = self._ticks, self._time
        seat.keeps_roster_time = now == self._time and seat.entry is agent.brain
        seat.is_asleep, seat.is_listed, self._changed[seat] = True, False, None
        if sources:
            seat.sources = sources
            for source in sources:
                source.watch(seat)
        return set_asleep(agent.brain, seat)

    def disturb(self, seat: Seat) -> None:
        """Wake a sleeper before its deadline."""
        if self._ticks - seat.since_tick < _WORTHWHILE:
            self._count_vain_try(seat)
        else:
            seat.vain_tries = 0
        self.wake(seat)

    def wake(self, seat: Seat) -> None:
        """Wake a sleeper. It is marked awake last, so that this can be redone after Ctrl-C."""
        seat.is_listed = True
        if seat.sources:
            for source in seat.sources:
                source.unwatch(seat)
            seat.sources = ()
        if seat.ticket:
            self._by_ticket.pop(seat.ticket, None)
            seat.ticket = 0
        if self.count_skipped_ticks(seat) and self._walk is not None:
            self._place(seat)
        else:
            self._changed[seat] = None
        seat.is_asleep = False

    def count_skipped_ticks(self, seat: Seat) -> bool:
        """Make a sleeper idle and up to date. Return whether its place in this tick is to come."""
        is_to_come = self._is_open and (
            self._walk is None or seat.serial > self._seats[self._position()].serial
        )
        agent, time = seat.agent, self._last_time if is_to_come else self._time
        if seat.keeps_roster_time:
            wake_at(agent.brain, time)
            return is_to_come
        set_asleep(agent.brain, None)
        count = self._ticks - is_to_come - seat.since_tick
        # A paced brain would have had its own ticks, and would be behind by those since the last.
        owed: Sequence[float] = ()
        if behind := count % agent.every:
            owed = [*islice(reversed(self._recent), is_to_come, is_to_come + behind)][::-1]
            agent.wait -= behind
        if self._steady_since <= seat.since_tick + 1:
            skip_ticks(agent.brain, self._recent[-1] * agent.speed, count - behind)
        elif count > behind:
            skip_ticks(agent.brain, max(time - seat.since_time - sum(owed), 0.0) * agent.speed, 1)
        for dt in owed:
            fall_behind(agent.brain, dt * agent.speed)
        seat.since_tick, seat.since_time = seat.since_tick + count, time
        return is_to_come

    def _count_vain_try(self, seat: Seat) -> None:
        seat.vain_tries += 1
        if seat.vain_tries >= _PATIENCE:
            seat.choose_entry(is_restless=True)
            self._restless[seat.serial % _RETRY_EVERY].add(seat)
            if seat.is_listed:
                self._place(seat)

    def _position(self) -> int:
        """Return the index of the agent being ticked, from the iterator, so that no tick counts."""
        return len(self._entries) - length_hint(self._walk) - 1

    def _seat_those_noted(self) -> None:
        for seat in self._noted:
            agent = seat.agent
            seat.choose_entry(is_restless=False)
            if agent.every >= (self._recent.maxlen or 0):
                self._recent = deque(self._recent, maxlen=min(agent.every + 1, sys.maxsize))
        self._changed |= self._noted
        self._noted = {}

    def _update_lists(self) -> None:
        changed, self._changed = self._changed, {}
        if len(changed) <= _FEW < len(self._seats):
            for seat in changed:
                self._place(seat)
        else:
            seats = dict.fromkeys(self._seats) | changed
            self._seats = [each for each in seats if each.is_listed]
            self._seats.sort(key=_SERIAL)
            self._entries = [each.entry for each in self._seats]

    def _place(self, seat: Seat) -> None:
        """Put a seat into the lists, or take it out."""
        at = bisect_left(self._seats, seat.serial, key=_SERIAL)
        span = slice(at, at + (at < len(self._seats) and self._seats[at] is seat))
        self._seats[span], self._entries[span] = (
            ([seat], [seat.entry]) if seat.is_listed else ([], [])
        )
