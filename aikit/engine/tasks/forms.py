"""`Form`, the interface of every kind of task, and the answers that its methods give."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum, auto
from math import inf
from typing import Any, ClassVar, Protocol, TypeAlias

from attrs import define, fields, frozen, has

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Site, Stage
from aikit.chart.prospects import Outlook, Prospect
from aikit.chart.stages import TaskKind
from aikit.common.supply import Lease
from aikit.conditions.tree import Expr
from aikit.engine.core import Core, task_memory
from aikit.engine.trace import Picked
from aikit.states import Fail, Succeed

SUCCEED = Succeed()
NO_TOKEN = Fail("no token or item is free")


@define
class Ends:
    """A form's answer that its stage ends."""

    outcome: Succeed | Fail
    value: tuple[object, ...] = ()  # the event or the future's result, if one of these ended it
    origin: Node | None = None  # the step at which the end began, if that is not the stage's node
    closed: bool = False  # whether the stage has been told already, so that its `do` has run


@frozen
class Enter:
    """A form's answer that the task leaves its step for this one. With None, it begins again."""

    step: Node | None
    cause: str  # as observers are told
    claims: dict[Node, list[Lease]] | None = None  # its tokens, if the task has found them already


class Onward(Enum):
    NEW_ROUND = auto()  # all that lies inside the stage is exited, and entered again
    CONTINUE = auto()  # the stage has got further by itself, and wants the rest of the tick


NEW_ROUND, CONTINUE = Onward.NEW_ROUND, Onward.CONTINUE
# What a stage does next. With None, it waits.
Next: TypeAlias = Ends | Enter | Onward | None


@frozen
class Awaited:
    """What a stage is waiting for, where only the running brain can tell, as with a script."""

    node: Node
    place: object  # tells this wait from the stage's others
    on: tuple[object, ...]
    conditions: tuple[Expr[Any], ...]


class Lane(Protocol):
    """The interface through which a form writes its part of the generated tick."""

    def sample(self, site: Site) -> None:
        """Take this tick's sample of each `held_for` and latch in a condition."""

    def end_if(self, site: Site, stage: Stage, outcome: Succeed | Fail) -> None:
        """End the stage, at the start of its time, if the condition holds."""

    def watch_timer(self, stage: Stage) -> None:
        """Put the stage's timer on the agenda, if it runs out in this tick."""

    def poll(self, stage: Stage) -> None:
        """Call the form's `poll`. A dry run leaves that out."""


class Form(TaskKind):
    """One form of task, such as `sequence`. The methods here describe one that adds nothing.

    A form only answers questions. The driver makes every change, and moves the clock, so that when
    a method is called the clock shows the moment in the tick at which that happens. What a form
    must remember goes into `notes_of`, which saves, copies and reloads carry for it.
    """

    lasting_notes: ClassVar[tuple[str, ...]] = ()  # the names of the notes that outlive an exit
    picks: ClassVar[bool] = False  # whether it chooses among its steps, and `appraise` says how
    replayable: ClassVar[bool] = False  # whether `handovers.py` may stand in for the driver
    takes_turns: ClassVar[bool] = True  # whether a machine that has this form can take turns
    state_methods: ClassVar[tuple[str, ...]] = ()  # the methods of its state that it calls as hooks

    # Entering and leaving

    def has_gate(self) -> bool:
        """Whether `gate` may keep its member from being entered."""
        return False

    def gate(self, brain: Core, stage: Stage) -> Succeed | Fail | None:
        """Called just before the entry. Return an outcome to end the stage at once instead."""
        return None

    def has_entry_work(self) -> bool:
        """Whether `open` does anything."""
        return False

    def open(self, brain: Core, stage: Stage) -> None:
        """Called after the entry, once the node's `enter` hook has run."""

    def has_pending(self) -> bool:
        """Whether it may hold something that no save can, in `pending_of`."""
        return False

    def give_up(self, brain: Core, stage: Stage, pending: Any) -> None:
        """Cancel what the stage had pending, because it is exited or restored."""

    def pause(self, brain: Core, stage: Stage) -> None:
        """Called when the stage is suspended."""

    # In a tick

    def write(self, lane: Lane, stage: Stage, part: Configuration) -> None:
        """Write the stage's part of a tick, which comes before that of whatever lies inside it."""

    def poll(self, brain: Core, stage: Stage, dt: float) -> bool:
        """Check what the stage waits for. Return True to stop the tick from going inside it."""
        return False

    def polled_text(self, brain: Core, stage: Stage) -> str:
        """Say what `poll` checks now, as in "its future". With "", the brain can sleep."""
        return self.waiting_text() or "in each tick"

    def action(self) -> Callable[[Any], object] | None:
        """Return the function that gives the action, for a form that spends a turn."""
        return None

    def spend(self, brain: Core, stage: Stage, dt: float) -> Next:
        """Take the place of a state's `update`, if `poll` has put one on the agenda."""
        return None

    def is_ready_to_begin(self, part: Configuration) -> bool:
        """Whether it has work that takes no time, such as a call or a pick, for `begin` to do."""
        if self.has_steps:
            return not part.members
        return self.question(part.node.stages[-1]) is not None

    def begin(self, brain: Core, stage: Stage) -> Next:
        asked, runtime = self.question(stage), brain._config.runtime
        if asked is None or (runtime.muted and not isinstance(asked, Site)):
            return None
        return Ends(self.conclude(runtime.question(stage)(brain, 0.0)))

    def question(self, stage: Stage) -> Site | Callable[[Any], object] | None:
        """Return the condition or function, for a form that only asks one and then ends."""
        return None

    def conclude(self, answer: object) -> Succeed | Fail:
        """Return the outcome for this answer to `question`. It must depend on nothing else."""
        return SUCCEED

    def length(self, brain: Core, stage: Stage) -> float:
        """Return the timer's duration, from when the stage began or its clock was restarted."""
        return inf

    def ends_at_timer(self) -> bool:
        """Whether its timer ends it, so that what lies inside gets no time after that."""
        return True

    def time_up(self, brain: Core, stage: Stage) -> Next:
        return None

    # Events

    def may_hear(self, event: object) -> bool:
        """Whether any event of this class or name could ever be for it."""
        return False

    def events_awaited(self, brain: Core, stage: Stage) -> tuple[object, ...]:
        """Return the events that the stage is waiting for now, as for `on`."""
        return self.events()

    def hears(self, brain: Core, stage: Stage, event: object) -> bool:
        """Whether the stage is waiting for this very event."""
        return False

    def hear(self, brain: Core, stage: Stage, event: object) -> Next:
        return None

    # Ends

    @property
    def decides(self) -> bool:
        """Whether `after` needs the brain. If not, its answers are cached."""
        return type(self).after is not Form.after

    def after(self, brain: Core, stage: Stage, inner: Stage, succeeded: bool) -> Next:
        """Answer the end of the `inner` stage. With None, this one ends too, as `result` says."""
        return None

    def result(self, outcome: Succeed | Fail) -> Succeed | Fail:
        """Return this stage's outcome, when it ends because its inner stage ended in `outcome`."""
        return outcome

    def went_on(self, brain: Core, stage: Stage, step: Node | None) -> None:
        """Called on entering `step`, or with None a new round, if the form `decides`."""

    def has_finish(self) -> bool:
        """Whether `finish` does anything."""
        return type(self).finish is not Form.finish

    def finish(self, brain: Core, stage: Stage, ends: Ends) -> None:
        """Called when the stage has ended, perhaps unentered, and before its member exits."""

    # For lint, `why_not`, diagrams and stories

    def prospect(self, stage: Stage, outlook: Outlook) -> Prospect:
        """Return how the stage can end, as far as its declaration tells."""
        return outlook.inside(stage).mapped(self.succeeds_after)

    def succeeds_after(self, succeeded: bool) -> bool:
        """Whether the stage succeeds, given whether its inner stage did: `result` as a bool."""
        return isinstance(self.result(SUCCEED if succeeded else Fail()), Succeed)

    def needed_to_go_on(self) -> bool | None:
        """Return the outcome that a step needs for the next to run; None if not in order."""
        return None

    def can_cut_short(self) -> bool:
        """Whether it may end or leave what lies inside it, whatever that does."""
        return False

    def ways(self, node: Node) -> list[tuple[Node | None, Node, list[str]]]:
        """List each arrow: the step before (None for the start), the step, and a caption."""
        return []

    def appraise(self, brain: Core, stage: Stage) -> Picked:
        """For a form that `picks`, rate its steps as a pick would now, without choosing one."""
        return Picked(stage.node, (), None)

    def progress_text(self, brain: Core, stage: Stage, part: Configuration) -> Iterator[str]:
        """Yield a few words on how far the stage has got."""
        return iter(())

    def waiting_text(self) -> str:
        """Say what the form waits for besides time and events, as in "its future"."""
        return ""

    def awaited(self, brain: Core, stage: Stage) -> Awaited | None:
        return None

    # For proofs, which rest on dry runs. The defaults are cautious, so they never give a false
    # proof.

    def callbacks(self) -> Iterator[tuple[str, object]]:
        """Yield the user's functions and values in the form, each with the name of its field."""
        return _callbacks_in("", self)

    def may_end_unseen(self) -> bool:
        """Whether it can end or pick in a way that a fresh dry run, which calls nothing, misses."""
        is_leaf = not (self.wraps or self.has_steps)
        return self.picks or self.has_pending() or is_leaf

    def unseen_input(self) -> str:
        """Say what steers the form besides its sites and timers, as in "the scores", or ""."""
        return "the picks" if self.picks else ""


def _callbacks_in(name: str, held: object) -> Iterator[tuple[str, object]]:
    if callable(held) and not isinstance(held, Expr | type):
        yield name, held
    elif isinstance(held, tuple):
        for each in held:
            yield from _callbacks_in(name, each)
    elif has(cls := type(held)) and not isinstance(held, Expr):
        for each in fields(cls):
            yield from _callbacks_in(each.name, getattr(held, each.name))


_PLAIN = Form()


def form_of(stage: Stage) -> Form:
    """The stage's form, or for a plain state or machine, one that adds nothing."""
    return stage.kind if isinstance(stage.kind, Form) else _PLAIN


def notes_of(brain: Core, stage: Stage) -> dict[str, Any]:
    """The brain's notes on a stage, to read and write: counts, and tuples of nodes, by name."""
    notes = task_memory(brain).notes
    if stage not in notes:
        notes[stage] = {}
    return notes[stage]


def pending_of(brain: Core) -> dict[Stage, Any]:
    """The future or the running script of each stage that has one."""
    return task_memory(brain).pending


def cause_of(node: Node, succeeded: bool) -> str:
    return f"{node.name} {'succeeded' if succeeded else 'failed'}"
