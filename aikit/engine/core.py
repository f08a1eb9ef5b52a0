"""The data of one running agent, which the rest of the engine works on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from attrs import Factory, define, frozen

from aikit.chart.configuration import Configuration, Record
from aikit.chart.nodes import Move, Node, Rule, Sampler, Site, Stage, Timer
from aikit.chart.routes import Obstacle
from aikit.common.supply import Lease
from aikit.conditions.readings import described
from aikit.engine.trace import Audience, CallKind, Failure, Refusal
from aikit.engine.trace import Record as TraceRecord
from aikit.errors import add_note
from aikit.states import Fail, Succeed

if TYPE_CHECKING:
    from aikit.engine.events import Certainty, Listener
    from aikit.engine.runtime import Runtime
    from aikit.engine.transitions import Outcome, Transition

# The machines whose members a step changed; empty or None if it changed nothing.
Changed: TypeAlias = tuple[Node, ...] | None
# As a `Progress.due`, this has always passed, so the next tick works out the true one.
UNKNOWN_DUE = -1.0


class CachedConfiguration(Configuration):
    """A configuration with what its runtime has worked out for it, one step from the brain.

    All but the first three are set only where a lane begins: at the root, and at each region.
    """

    __slots__ = (
        *("runtime", "outcomes", "transitions"),
        *("tick", "run", "checked_dt", "regions", "listeners", "certainties", "answers"),
        *("segments", "relays"),
    )

    runtime: Runtime
    outcomes: dict[object, Outcome]  # of each move, for the whole brain
    transitions: dict[object, tuple[Transition, CachedConfiguration]]  # for this machine alone
    tick: Callable[[Any, float], object]
    run: Callable[[Any, float], Changed]  # the generated function of its lane
    checked_dt: float  # the last `dt` that was found valid
    regions: tuple[CachedConfiguration, ...]  # those at the end of its lane
    listeners: dict[object, tuple[Listener, ...]]  # by the kind of event
    certainties: dict[object, list[Certainty]]  # the same, where no user code has a say
    answers: dict[object, bool]  # of `is_in`
    segments: dict[object, Callable[[Any, float], Any]]  # generated, for the inside of tasks
    relays: dict[object, Callable[..., Any]]  # what follows each end


@define(eq=False)
class Progress:
    """How far one stage of a task has got."""

    used: float = 0.0  # the time that it has been given; for a loop, in this round
    rounds: int = 0  # how many a loop has finished
    due: float = UNKNOWN_DUE  # the `used` at which a tick must take a closer look
    pending: Any = None  # a future or a running script, which no save or copy can hold


@frozen
class Ending:
    """How a node last ended. `origin` is the path of the step at which a failure began."""

    outcome: Succeed | Fail
    origin: str
    moment: float


@define(eq=False)
class KeptEvent:
    event: object
    node: Node  # the source of its `defer`, or the suspended step that waits for it
    stage: Stage | None = None  # that step's
    alone: bool = False  # whether another region has had it, so that only this one gets it again


@define
class TaskMemory:
    """What only tasks, outcomes and kept events need, so that other brains do not pay for it."""

    progress: dict[Stage, Progress] = Factory(dict)
    endings: dict[Node, Ending] = Factory(dict)  # a task's failure is kept after its exit
    picks: dict[Node, tuple[Node, ...]] = Factory(dict)  # each choice's last few, oldest first
    woke: dict[Stage, float] = Factory(dict)  # when it was entered or resumed, until it ticks
    events: list[KeptEvent] = Factory(list)  # oldest first
    offer_due: bool = False  # whether a change has come since those were last offered


@define
class Memory:
    """All that a brain keeps besides its awake states. A brain that needs none has none."""

    parked: dict[Node, tuple[Any, float]] = Factory(dict)  # instance, time awake so far
    history: dict[Node, Record] = Factory(dict)
    fired: dict[Timer, float] = Factory(dict)  # when each cooldown last started
    drawn: dict[Timer, float] = Factory(dict)  # what each computed duration came to
    since: dict[Sampler, float] = Factory(dict)  # when each sampled term that is on came on
    tokens: dict[Node, list[Lease]] = Factory(dict)
    promised: dict[Node, list[Lease]] = Factory(dict)  # to the change under way
    borrowed: tuple[Lease, ...] = ()  # in a dry run, what the real brain holds
    tasks: TaskMemory | None = None
    interrupted: bool = False  # whether Ctrl-C left a change half made
    # These last for one tick.
    sampled: set[Sampler] = Factory(set)
    spent: set[Rule] = Factory(set)  # under `settle`, the rules that have fired
    updated: set[Node] = Factory(set)  # and the global states that have updated


@frozen
class Request:
    """A call that reached a brain in mid-step."""

    kind: CallKind | None  # None for the engine's own
    subject: object  # the event or the target
    run: Callable[[], object]


class Core:
    __slots__ = (
        *("_audience", "_config", "_ctx", "_memory", "_name", "_now"),
        *("_previous", "_queue", "_slots", "_stream", "__weakref__"),
    )

    def __init__(self, runtime: Runtime, ctx: object, name: str) -> None:
        self._ctx: Any = ctx
        self._name = name
        self._config: CachedConfiguration = runtime.empty
        self._slots: list[Any] = [None] * runtime.chart.slots
        self._now = 0.0
        self._stream: int | None = None  # the counter of its random numbers; None until seeded
        self._previous: Node | None = None
        self._memory: Memory | None = None
        # None between steps; in a step, False until a call is queued. It stays False once stopped,
        # so one test keeps out both nested calls and calls on a stopped brain.
        self._queue: Literal[False] | list[Request] | None = None
        self._audience: Audience | None = None


def memory(brain: Core) -> Memory:
    if brain._memory is None:
        brain._memory = Memory()
    return brain._memory


def task_memory(brain: Core) -> TaskMemory:
    kept = brain._memory or memory(brain)
    if kept.tasks is None:
        kept.tasks = TaskMemory()
    return kept.tasks


def is_in_step(brain: Core) -> bool:
    return brain._queue is not None and brain._config.running


def mark_interrupted(brain: Core, error: BaseException) -> None:
    """Call this for whatever escapes the engine's own bookkeeping."""
    if not isinstance(error, Exception):
        memory(brain).interrupted = True


def enqueue(brain: Core, request: Request) -> None:
    """Have a request run once the step under way is complete."""
    brain._queue = queue = brain._queue or []
    queue.append(request)


def instance_of(brain: Core, node: Node) -> Any:
    """What has the hooks of an active node, awake or suspended."""
    if not node.blueprint.holds_data:
        return node.blueprint.shared
    parked = brain._memory and brain._memory.parked.get(node)
    return parked[0] if parked else brain._slots[node.slot]


def tell(brain: Core, record: TraceRecord) -> None:
    for subscriber in brain._audience.subscribers if brain._audience else ():
        subscriber.told(brain, record)


def is_traced(brain: Core) -> bool:
    """Whether anyone wants the details, which are otherwise not worth a record."""
    return brain._audience is not None and brain._audience.detailed


def refuse(brain: Core, move: Move, obstacle: Obstacle, detail: object = None) -> None:
    if is_traced(brain):
        tell(brain, Refusal(move, obstacle, detail))


def blame(
    error: BaseException, brain: Core, node: Node, doing: str, site: Site | None = None
) -> None:
    """Note on the user's exception where it came from."""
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
