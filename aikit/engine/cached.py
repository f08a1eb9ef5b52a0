"""What a runtime works out once, and all brains of its machine then share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from attrs import define

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration, End
from aikit.chart.nodes import Move, Node, Rule, Site, Stage, TaskMove
from aikit.chart.routes import Obstacle
from aikit.engine.trace import Subscriber

if TYPE_CHECKING:
    from aikit.engine.core import Core

# The machines whose members a rule or a command changed; empty or None if it changed nothing.
Changed: TypeAlias = tuple[Node, ...] | None
# A generated function. It is given the brain and `dt`.
Generated: TypeAlias = Callable[[Any, float], Any]


class Chore(Enum):
    """A piece of the engine's own bookkeeping in a change. A crowd has its own code for some."""

    DROP_INSTANCE = auto()
    DISCARD = auto()  # what a suspended state had parked
    PARK = auto()
    UNPARK = auto()
    RESET_HOLDS = auto()
    START_TIMERS = auto()
    DROP_TIMERS = auto()
    KEEP_HISTORY = auto()
    TOKENS = auto()
    CLOSE_STAGE = auto()
    OTHER = auto()  # for tasks, kept events and settling, none of which a crowd runs


# What to call, with what, the node that it is for, and the hook's name or else the chore.
# The second item is one of the three below, or else the slot of the instance that has the hook.
Action: TypeAlias = tuple[Any, int, Node, str | Chore]
CONTEXT, BRAIN = -1, -2
BRANCH = -3  # it is called as for BRAIN, and returns the actions to run in its place


@define
class Transition:
    """A route, made ready to run: only the hooks and the bookkeeping that it really needs."""

    scopes: tuple[Node, ...]  # the machine that changes, as a `Changed`
    entered: tuple[Node, ...]  # less those that a guard may yet keep out
    exited: tuple[Node, ...]
    vetoers: tuple[Node, ...]
    limited: tuple[Node, ...]  # entered, and in need of tokens
    releasing: tuple[Node, ...]
    checked: bool  # whether anything above could refuse it
    fresh: tuple[tuple[Node, Callable[[], Any] | None], ...]  # None: the command brings it
    leave: tuple[Action, ...]
    clocks: tuple[int, ...]
    arrive: tuple[Action, ...]
    has_effects: bool  # whether its rule has a `do`, or must be remembered as fired
    is_news: bool  # whether observers hear of it: an end in place and an idle loop's round are not
    is_gated: bool  # whether a guard may keep it from the configuration that it aims at
    has_exit_code: bool  # whether leaving runs any of the user's code
    left: range  # the orders of the stages that it exits, suspends or ends
    woken: tuple[Stage, ...]  # the outermost tasks that a rule or a command enters or resumes


class CachedConfiguration(Configuration):
    """A configuration with what its runtime has worked out for it, one look-up from the brain.

    All but the first four are set only where a lane begins: at the root, and at each region.
    """

    __slots__ = (
        *("runtime", "outcomes", "transitions", "awake_tasks"),
        *("tick", "run", "checked_dt", "regions", "listeners", "certainties", "answers"),
        *("starts", "handovers", "world_tick", "rest", "turn"),
    )

    runtime: BaseRuntime
    outcomes: dict[object, Outcome]  # of each move, for the whole brain
    transitions: dict[object, tuple[Transition, CachedConfiguration]]  # for this machine alone
    awake_tasks: Any  # its `AwakeTasks`, once a tick has asked
    tick: Generated
    run: Generated  # the function of its lane, which returns a `Changed`
    checked_dt: float  # the last `dt` that was found valid
    regions: tuple[CachedConfiguration, ...]  # those at the end of its lane
    listeners: dict[object, tuple[Any, ...]]  # by the kind of event
    certainties: dict[object, list[Any]]  # the same, where no user code has a say
    answers: dict[object, bool]  # of `is_in`
    starts: dict[object, tuple[Generated | None, Configuration]]  # see `start_of`
    handovers: dict[object, Any]  # what follows each end
    world_tick: Generated  # `tick`, or a function around it that lets the brain fall asleep
    rest: Any  # its `Rest`, once a world has asked
    turn: Any  # its `TurnPlan`, once a brain has taken a turn in it


# A transition with the configuration that it leads to; or None, with what is in the way.
Outcome: TypeAlias = tuple[Transition, CachedConfiguration] | tuple[None, Obstacle]


class BaseRuntime(ABC):
    """One chart, run in one way: as much of that as the lower layers of the engine may use.

    A traced runtime reports what its conditions see. A muted one is for dry runs: it calls no hook
    but `can_exit`, and touches no pool.
    """

    chart: Chart
    program: Any
    traced: bool
    muted: bool
    keeps_events: bool
    empty: CachedConfiguration  # that of a brain that has not started, or has stopped
    subscribers: list[Subscriber]  # those who follow every brain of the machine
    task_moves: dict[object, TaskMove]
    commands: dict[object, Move]
    references: dict[object, Node]
    named_events: frozenset[object]

    @abstractmethod
    def variant(self, *, traced: bool | None = None, muted: bool | None = None) -> Self:
        """The same chart, run in another way. What is not given stays as it is."""

    @abstractmethod
    def make(
        self,
        node: Node,
        members: tuple[CachedConfiguration, ...],
        pushed_by: Rule | None,
        ended: End | None,
    ) -> CachedConfiguration:
        """The one configuration with these parts."""

    @abstractmethod
    def adopt(self, config: Configuration) -> CachedConfiguration:
        """This runtime's twin of a configuration of the same chart."""

    @abstractmethod
    def plan(self, brain: Core, move: Move) -> Outcome:
        """Find what `move` would do, and cache it on the configuration."""

    @abstractmethod
    def recalls(self, move: Move) -> bool:
        """Whether what `move` does has been found to depend on a brain's history."""

    @abstractmethod
    def start(self, at: Move | None) -> tuple[Transition, CachedConfiguration]:
        """The transition that starts a brain, and where it leads."""

    @abstractmethod
    def stop(self, config: CachedConfiguration) -> Transition:
        """The transition that exits everything."""

    @abstractmethod
    def segment(self, part: Configuration, stage: Stage, *, with_rules: bool) -> Generated | None:
        """The function that checks an awake stage and all inside it.

        With `with_rules`, it begins with the rules that have the stage's node as their source. It
        is None if there is nothing to check before the work that is waiting there.
        """

    @abstractmethod
    def turn_lane(self, config: Configuration) -> Generated | None:
        """The function that checks the awake states in a turn; None if there is nothing to."""

    @abstractmethod
    def turn_problem(self) -> str:
        """Why the chart cannot take turns; empty if it can."""

    @abstractmethod
    def configurations(self) -> list[CachedConfiguration]:
        """All that it has cached."""

    @abstractmethod
    def test(self, site: Site) -> Generated:
        """The function that evaluates a condition outside a lane."""

    @abstractmethod
    def question(self, stage: Stage) -> Generated:
        """The function that gives the answer to a form's `question`."""

    @abstractmethod
    def guard(self, site: Site) -> Generated:
        """The function that asks a `fail_if` or a requirement again, or before an entry."""

    @abstractmethod
    def could_take(self, event: object) -> bool:
        """Whether any rule, step or `handle` could take it, but for the root's global state."""

    @abstractmethod
    def moves_hearing(self, key: object, event: object) -> frozenset[Move]:
        """The moves of every rule that names this event. `key` is what it is cached by."""

    @abstractmethod
    def refuse_near_miss(self, event: object) -> None:
        """Raise if an event that nothing took looks as if it was meant for a rule."""

    @abstractmethod
    def run_agenda(self, brain: Core) -> None:
        """Work off what an event or a command has set off, and offer the kept events."""

    @abstractmethod
    def abandon_agenda(self, brain: Core) -> None:
        """After an exception, put the clock back, and leave the rest for the next tick."""

    @abstractmethod
    def count_cached(self, entries: int) -> None:
        """Count new entries of the caches, and empty those if they have grown too large."""
