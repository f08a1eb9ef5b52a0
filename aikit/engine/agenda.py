"""The agenda: what is yet to happen in one tick, or after one event, in order of time."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import Any, Literal, TypeAlias

from aikit.chart.nodes import Stage

Job: TypeAlias = Literal[
    "end",  # the stage ends as the argument says
    "next",  # the stage does the other `Next` that the argument gives
    "timer",  # the stage's timer runs out
    "begin",  # the stage does its work that takes no time, or follows up its marked end
    "then",  # the argument is called, and says what the stage does next
    "hear",  # like "then", for an event
    "machine",  # the members of the stage's machine may show that it has ended
    "update",  # the stage's state updates, with the argument as `dt`
    "last update",  # like "update", but the stage is about to be left, so it cannot end
    "region",  # a whole region is ticked, with the argument as `dt`
    "last region",  # like "region", but nothing in the region can end any more
    "start",  # the stage has just been entered by its task, and gets the rest of the tick
    "resume",  # like "start", for a new round or a task that something else has woken
    "hold",  # does nothing, but makes updates wait for what comes before it
]
# An item sorts by its moment, its wave, its stage's order and a serial number. Then come the stage,
# the job and the job's argument. It is a plain tuple because that is the fastest to make.
Item: TypeAlias = tuple[float, int, int, int, Stage, Job, Any]

_EVENT_WAVE = -1
_REGION_JOBS = ("region", "last region")
_TAKING_TIME = ("update", "last update", *_REGION_JOBS)


class Agenda(list[Item]):
    """A sorted list of items. A brain has one only while it is busy, and most ticks need none.

    Items of one moment go in *waves*. An event's come first. A new round goes in a later wave than
    the end that led to it, which is where it would be if that moment were the end of a tick.
    """

    # Most of these keep their defaults, which makes a new agenda cheap.
    end = 0.0  # the brain's time at the end of the tick, to which its clock returns
    start: float | None = None  # the start of the time span that the lanes are checking
    ticks = False  # whether there is time to spend; after an event there is none
    is_turn = False  # if so, steps are entered and not started: the turn's lane does that
    pays_updates = False  # whether the next change first updates what it exits, up to now
    ends_turn = False  # whether the turn's action is over, and its time has passed
    is_running = has_changed = False
    has_timers = False  # whether any timer has been put on the agenda
    moment, wave = -1.0, 0  # those of the item that is running
    by_event = False  # whether that item comes from an event
    offered: tuple[float, ...] | None = None  # the serial up to which kept events have been offered
    offers_later = False  # whether they must be offered again in the next tick
    serial = 0
    deadlines: dict[Stage, float] | None = None  # when each step's timer runs out in this tick
    rounds: dict[object, int] | None = None  # how many rounds each loop has begun
    visits: dict[object, float] | None = None  # when each `await`, or woken task, was last reached

    def add(self, moment: float, stage: Stage, job: Job, argument: Any = None) -> None:
        wave = self.wave if moment == self.moment and self.wave > 0 else 0
        if job == "hear":
            wave = _EVENT_WAVE
        elif job == "timer":
            self.has_timers = True
        elif job == "resume":
            wave += 1
        elif job in ("end", "then") and self:
            # A condition or a future comes before the stage's timer, even one with no time left.
            self[:] = [each for each in self if each[4] is not stage or each[5] != "timer"]
        self.serial = serial = self.serial + 1
        insort(self, (moment, wave, stage.order, serial, stage, job, argument))

    def snapped(self, moment: float, rounding: float) -> float:
        """Return `moment`, or one already on the agenda that differs from it only by rounding."""
        at = bisect_left(self, (moment - rounding,))
        return self[at][0] if at < len(self) and self[at][0] <= moment + rounding else moment

    def horizon(self, stage: Stage) -> float:
        """Return when a stage's time runs out: at the tick's end, or an outer stage's deadline."""
        horizon = self.end
        for other, moment in self.deadlines.items() if self.deadlines else ():
            if other.first_inside <= stage.order < other.order and moment < horizon:
                horizon = moment
        return horizon

    def visit(self, place: object, moment: float) -> float | None:
        """Note that `place` is reached, and return when it was last reached in this tick."""
        if self.visits is None:
            self.visits = {}
        last, self.visits[place] = self.visits.get(place), moment
        return last

    def count_round(self, loop: object) -> int:
        if self.rounds is None:
            self.rounds = {}
        self.rounds[loop] = count = self.rounds.get(loop, 0) + 1
        return count

    def note_change(self, left: range, woken: Iterable[Stage], now: float) -> None:
        """Update the agenda for a change that exits the stages in `left`, and wakes some tasks."""
        self.has_changed = True
        if self or self.deadlines:
            self.take(left)
            # A region that a change has reached first ticks in the next tick.
            self[:] = [
                each
                for each in self
                if each[5] not in _REGION_JOBS or left.start not in each[4].span
            ]
        for stage in woken:
            self.add(now, stage, "resume")

    def time_owed(self, left: range, now: float) -> Iterator[tuple[Stage, bool, float]]:
        """Yield each waiting update in `left`: its stage, whether it is a region, its `dt`."""
        for moment, _, order, _, stage, job, dt in self:
            if order in left and job in _TAKING_TIME:
                yield stage, job in _REGION_JOBS, max(dt - max(moment - now, 0.0), 0.0)

    def take(self, orders: range) -> list[Item]:
        """Remove and return the items of the stages with these orders."""
        taken = [each for each in self if each[2] in orders]
        if taken:
            self[:] = [each for each in self if each[2] not in orders]
        if self.deadlines:
            self.deadlines = {s: at for s, at in self.deadlines.items() if s.order not in orders}
        return taken

    def cut_short(self, stage: Stage, now: float, *, job: Job, keeps_ties: bool) -> bool:
        """Stop all that is inside a stage now, and return whether any of it is still owed time.

        Each update that was waiting for a later moment stays on the agenda as `job`, with the time
        up to now. With `keeps_ties`, so do those that were waiting for this very moment.
        """
        is_owed = False
        for moment, _, _, _, inner, old_job, dt in self.take(stage.span):
            if old_job in _TAKING_TIME and (moment > now or keeps_ties):
                is_owed, shortened = True, max(dt - max(moment - now, 0.0), 0.0)
                region_job: Job = "region" if job == "update" else "last region"
                self.add(now, inner, region_job if old_job in _REGION_JOBS else job, shortened)
        return is_owed
