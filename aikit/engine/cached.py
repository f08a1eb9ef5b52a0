"""The records that a runtime caches for all brains of its machine, and its interface."""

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
    DISCARD = auto()  # drops what a suspended state had parked
    PARK = auto()
    UNPARK = auto()
    RESET_HOLDS = auto()
    START_TIMERS = auto()
    DROP_TIMERS = auto()
    KEEP_HISTORY = auto()
    TOKENS = auto()
    CLOSE_STAGE = auto()
    OTHER = auto()  # for tasks, kept events and settling, none of which a crowd runs


# One step of a transition: what to call, its subject, its node, and the hook's name or the chore.
# The subject is one of the three below, or else the slot of the instance that has the hook.
Action: TypeAlias = tuple[Any, int, Node, str | Chore]
CONTEXT, BRAIN = -1, -2
BRANCH = -3  # it is called as for BRAIN, and returns the actions to run in its place


@define
class Transition:
    """A route, made ready to run: only the hooks and the bookkeeping that it really needs."""

    scopes: tuple[Node, ...]  # the machine that changes, as a `Changed`
    entered: tuple[Node, ...]  # without those that a guard may yet keep out
    exited: tuple[Node, ...]
    vetoers: tuple[Node, ...]
    limited: tuple[Node, ...]  # entered, and in need of tokens
    releasing: tuple[Node, ...]
    checked: bool  # whether a veto or a missing token could refuse it
    fresh: tuple[tuple[Node, Callable[[], Any] | None], ...]  # None if a command brings it
    leave: tuple[Action, ...]
    clocks: tuple[int, ...]
    arrive: tuple[Action, ...]
    has_effects: bool  # whether its rule has a `do`, or must be remembered as fired
    is_news: bool  # whether observers are told; not of an end in place, or an idle loop's round
    is_gated: bool  # whether a guard may keep it from the configuration that it aims at
    has_exit_code: bool  # whether leaving runs any of the user's code
    left: range  # the orders of the stages that it exits, suspends or ends
    woken: tuple[Stage, ...]  # the outermost tasks that a rule or a command enters or resumes


class CachedConfiguration(Configuration):
    """A configuration with its caches, which a brain so reaches in one look-up.

    A *lane* is the chain of awake states from the root or a region down to a leaf or a Parallel.
    All but the first four slots are set only where a lane begins.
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
    certainties: dict[object, list[Any]]  # by the kind of event, the changes that need no user code
    answers: dict[object, bool]  # of `is_in`
    starts: dict[object, tuple[Generated | None, Configuration]]  # see `start_of`
    handovers: dict[object, Any]  # what follows each end
    world_tick: Generated  # `tick`, or a function around it that lets the brain fall asleep
    rest: Any  # its `Rest`, once a world has asked
    turn: Any  # its `TurnPlan`, once a brain has taken a turn in it


# A transition with the configuration that it leads to; or None, with the obstacle.
Outcome: TypeAlias = tuple[Transition, CachedConfiguration] | tuple[None, Obstacle]


class BaseRuntime(ABC):
    """One chart, run in one way. This is the interface that the engine's lower layers use.

    A traced runtime reports what its conditions see. A muted one is for dry runs: it calls no hook
    but `can_exit`, and touches no pool.
    """

    chart: Chart
    program: Any
    traced: bool
    muted: bool
    keeps_events: bool
    empty: CachedConfiguration  # the configuration of a brain that is not running
    subscribers: list[Subscriber]  # those that follow every brain of the machine
    task_moves: dict[object, TaskMove]
    commands: dict[object, Move]
    references: dict[object, Node]
    named_events: frozenset[object]

    @abstractmethod
    def variant(self, *, traced: bool | None = None, muted: bool | None = None) -> Self:
        """Return the runtime of the same chart with these options. Those not given stay."""

    @abstractmethod
    def make(
        self,
        node: Node,
        members: tuple[CachedConfiguration, ...],
        pushed_by: Rule | None,
        ended: End | None,
    ) -> CachedConfiguration:
        """Return the one shared configuration that has these parts."""

    @abstractmethod
    def adopt(self, config: Configuration) -> CachedConfiguration:
        """Return this runtime's equivalent of another runtime's configuration of the same chart."""

    @abstractmethod
    def plan(self, brain: Core, move: Move) -> Outcome:
        """Find what `move` would do, and cache it on the configuration."""

    @abstractmethod
    def recalls(self, move: Move) -> bool:
        """Whether what `move` does has been found to depend on a brain's history."""

    @abstractmethod
    def start(self, at: Move | None) -> tuple[Transition, CachedConfiguration]:
        """Return the transition that starts a brain, and the configuration that it leads to."""

    @abstractmethod
    def stop(self, config: CachedConfiguration) -> Transition:
        """Return the transition that exits everything."""

    @abstractmethod
    def segment(self, part: Configuration, stage: Stage, *, with_rules: bool) -> Generated | None:
        """Return the generated function that checks an awake stage and all inside it.

        With `with_rules`, it begins with the rules that have the stage's node as their source. It
        is None if there is nothing to check before the work that is waiting there.
        """

    @abstractmethod
    def turn_lane(self, config: Configuration) -> Generated | None:
        """Return the function that checks the awake states in a turn, or None if none is needed."""

    @abstractmethod
    def turn_problem(self) -> str:
        """Return why the chart cannot take turns, or "" if it can."""

    @abstractmethod
    def configurations(self) -> list[CachedConfiguration]:
        """List the configurations that are cached."""

    @abstractmethod
    def test(self, site: Site) -> Generated:
        """Return the function that evaluates a condition outside a lane."""

    @abstractmethod
    def question(self, stage: Stage) -> Generated:
        """Return the function that answers a form's `question`."""

    @abstractmethod
    def guard(self, site: Site) -> Generated:
        """Return the function that asks a `fail_if` or a requirement again, or before an entry."""

    @abstractmethod
    def could_take(self, event: object) -> bool:
        """Whether any rule, step or `handle` could take `event`, other than the global state's."""

    @abstractmethod
    def moves_hearing(self, key: object, event: object) -> frozenset[Move]:
        """Return the moves of every rule that names this event, cached under `key`."""

    @abstractmethod
    def refuse_near_miss(self, event: object, awaited: tuple[object, ...] = ()) -> None:
        """Raise if an event that nothing took looks meant for a rule, or for one of `awaited`."""

    @abstractmethod
    def run_agenda(self, brain: Core) -> None:
        """Run the agenda that an event or a command has filled, and offer the kept events."""

    @abstractmethod
    def abandon_agenda(self, brain: Core) -> None:
        """After an exception, put the clock back, and leave the rest for the next tick."""

    @abstractmethod
    def count_cached(self, entries: int) -> None:
        """Count new entries of the caches, and empty those if they have grown too large."""
