"""The data of one running agent, which the rest of the engine works on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from attrs import Factory, define, frozen

from aikit.binding.live import FieldSource
from aikit.chart.configuration import Configuration, Record
from aikit.chart.definition import Op
from aikit.chart.nodes import Move, Node, Rule, Sampler, Site, Stage, Timer
from aikit.chart.routes import Obstacle
from aikit.common.supply import Lease
from aikit.conditions.readings import described
from aikit.engine.agenda import Agenda
from aikit.engine.kept import KeptEvents
from aikit.engine.trace import Announcement, Audience, CallKind, Failure, Refusal, TraceRecord
from aikit.errors import add_note
from aikit.states import Fail, Succeed

if TYPE_CHECKING:
    from aikit.engine.cached import BaseRuntime, CachedConfiguration


class Ending(NamedTuple):
    """How a node last ended. `origin` is the path of the step at which a failure began."""

    outcome: Succeed | Fail
    origin: str


class SavedLeases(NamedTuple):
    """What a state held when its brain was last saved or restored."""

    node: Node
    leases: tuple[Lease, ...]
    items: tuple[object, ...]  # beside each lease, since a pool may drop its item


@define
class TaskMemory:
    """What only tasks, outcomes and kept events need, so that other brains do not pay for it."""

    paused: dict[Stage, float] = Factory(dict)  # for how long each suspended stage had run
    # What each form of task remembers, by names of its own: counts, and tuples of its members.
    notes: dict[Stage, dict[str, Any]] = Factory(dict)
    pending: dict[Stage, Any] = Factory(dict)  # futures and scripts, which no save or copy can hold
    endings: dict[Node, Ending] = Factory(dict)  # a task's failure is kept after its exit
    events: KeptEvents = Factory(KeptEvents)
    offer_due: bool = False  # whether a change has come since the kept events were last offered


@define
class Memory:
    """All that a brain keeps besides its awake states. A brain that needs none has none."""

    parked: dict[Node, tuple[Any, float]] = Factory(dict)  # instance, time awake so far
    history: dict[Node, Record] = Factory(dict)
    fired: dict[Timer, float] = Factory(dict)  # when each cooldown last started
    drawn: dict[Timer, float] = Factory(dict)  # the result of each computed duration
    # For each `held_for` or latch that is on, since when.
    since: dict[Sampler, float] = Factory(dict)
    tokens: dict[Node, list[Lease]] = Factory(dict)
    promised: dict[Node, list[Lease]] = Factory(dict)  # to the change under way
    chosen: dict[Node, list[Lease]] = Factory(dict)  # so far, while a change is still claiming
    borrowed: tuple[Lease, ...] = ()  # in a dry run, what the real brain holds
    saved_leases: dict[str, SavedLeases] | None = None  # by path, for a quick-load
    tasks: TaskMemory | None = None
    unentered: tuple[Node, ...] = ()  # the nodes that a restore added, whose `enter` is yet to run
    interrupted: bool = False  # whether Ctrl-C left a change half made
    held_back: Move | None = None  # the last move that a token, a claim or `can_exit` refused
    turn_ended: float | None = None  # when its last turn ended, for tools; not saved or copied
    # These last for one tick, or one turn.
    turn: dict[object, float] | None = None  # in a turn, its chances' draws and its agenda's visits
    sampled: set[Sampler] = Factory(set)
    # The rules that have fired under `settle` or in a turn, and all else that a turn does once.
    spent: set[Rule | Node | Stage] = Factory(set)
    updated: set[Node] = Factory(set)  # the global states that have updated
    woken: set[Node] = Factory(set)  # the tasks that have been entered or resumed
    unspent: float = 0.0  # the time that the other tasks have yet to be given


@frozen
class Request:
    """A call that reached a brain while it was busy."""

    kind: CallKind | None  # None for the engine's own
    subject: object  # the event or the target
    run: Callable[[], object]


@define
class Behind:
    """Marks a paced brain whose clock has run on, so that its next tick must cover `owed` too."""

    owed: float


class Unready(Behind):
    """Marks a brain that is owed no tick, but must run some `enter` hooks before anything else."""


class Sleeper:
    """A sleeping brain's link to its world, which it holds in place of a queue."""

    __slots__ = ()

    def wake(self) -> None:
        """Bring the brain's clock up to date, and have it ticked in its usual place again."""
        raise NotImplementedError

    def update_clock(self) -> None:
        """Bring the brain's clock up to date. It may sleep on."""
        raise NotImplementedError


# A brain's time, the time until which it may sleep, and the sources whose change must wake it.
Nap: TypeAlias = tuple[float, float, Sequence[FieldSource]]


class Core:
    __slots__ = (
        *("_agenda", "_audience", "_config", "_ctx", "_memory", "_name", "_now"),
        *("_previous", "_queue", "_slots", "_stream", "__weakref__"),
    )

    def __init__(self, runtime: BaseRuntime, ctx: object, name: str) -> None:
        self._ctx: Any = ctx
        self._name = name
        self._config: CachedConfiguration = runtime.empty
        self._slots: list[Any] = [None] * runtime.chart.slots
        self._now = 0.0
        self._stream: int | None = None  # the counter of its random numbers; None until seeded
        self._previous: Node | None = None
        self._memory: Memory | None = None
        # None while it is idle and up to date. While it is busy, False until a call is queued; and
        # it stays False once stopped. So a plain call needs one test to rule out all other cases.
        self._queue: Literal[False] | list[Request] | Behind | Nap | Sleeper | None = None
        self._agenda: Agenda | None = None
        self._audience: Audience | None = None

    def _describe_change(
        self, op: Op, before: Configuration, cause: str, rule: str | None, event: object
    ) -> Announcement:
        """Make the `Change` that observers get for a change that has just been made."""
        raise NotImplementedError


def memory(brain: Core) -> Memory:
    if brain._memory is None:
        brain._memory = Memory()
    return brain._memory


def task_memory(brain: Core) -> TaskMemory:
    kept = brain._memory or memory(brain)
    if kept.tasks is None:
        kept.tasks = TaskMemory()
    return kept.tasks


def is_busy(brain: Core) -> bool:
    """Whether a call on the brain is under way, so that another would be queued."""
    return not isinstance(brain._queue, Behind | Sleeper | None) and brain._config.running


def configuration_of(brain: Core) -> CachedConfiguration:
    return brain._config


def context_of(brain: Core) -> Any:
    return brain._ctx


def time_of(brain: Core) -> float:
    """Return the brain's time. Inside a tick, that is the moment of what is happening."""
    if isinstance(brain._queue, Sleeper):
        brain._queue.update_clock()
    return brain._now


def wake(brain: Core) -> None:
    """Wake the brain if it is asleep. Call this before anything changes it."""
    if isinstance(brain._queue, Sleeper):
        brain._queue.wake()


def is_muted(brain: Core) -> bool:
    """Whether this is a dry run, which must call none of the user's code but conditions."""
    return brain._config.runtime.muted


def mark_interrupted(brain: Core, error: BaseException) -> None:
    """If `error` is Ctrl-C or the like, record that it left the brain's state half changed."""
    if not isinstance(error, Exception):
        memory(brain).interrupted = True


def enqueue(brain: Core, request: Request) -> None:
    """Have a request run once the call under way is complete."""
    if isinstance(brain._queue, list):
        brain._queue.append(request)
    else:
        brain._queue = [request]


def instance_of(brain: Core, node: Node) -> Any:
    """Return the object that has the hooks of an active node, awake or suspended."""
    if not node.blueprint.holds_data:
        return node.blueprint.shared
    parked = brain._memory and brain._memory.parked.get(node)
    return parked[0] if parked else brain._slots[node.slot]


def tell(brain: Core, record: TraceRecord) -> None:
    for subscriber in brain._audience.subscribers if brain._audience else ():
        subscriber.told(brain, record)


def is_traced(brain: Core) -> bool:
    """Whether a subscriber wants the details, which are otherwise not recorded."""
    return brain._audience is not None and brain._audience.detailed


def refuse(brain: Core, move: Move, obstacle: Obstacle, detail: object = None) -> None:
    if is_traced(brain):
        tell(brain, Refusal(move, obstacle, detail))


def blame(
    error: BaseException, brain: Core, node: Node, doing: str, site: Site | None = None
) -> None:
    """Add a note to a user's exception that says which brain, state and hook it came from."""
    if is_traced(brain):
        tell(brain, Failure(described(error), f"{node.path or node.name}, {doing}", site))
    add_note(error, f"in brain {brain._name!r}, state {node.full_path!r}, {doing}")


def ask(brain: Core, node: Node, doing: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call user code whose answer the engine needs, and blame it for what it raises."""
    try:
        return function(*arguments)
    except BaseException as error:
        blame(error, brain, node, doing)
        raise
