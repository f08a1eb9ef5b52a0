"""The data of one running agent, which the rest of the engine works on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

from attrs import Factory, define, frozen

from aikit.chart.configuration import Configuration, Record
from aikit.chart.nodes import Move, Node, Rule, Sampler
from aikit.chart.routes import Obstacle
from aikit.conditions.readings import described
from aikit.errors import add_note
from aikit.tokens import Tokens

if TYPE_CHECKING:
    from aikit.engine.runtime import Runtime

# The machines whose members a step changed; empty or None if it changed nothing.
Changed: TypeAlias = tuple[Node, ...] | None


@define
class Memory:
    """All that a brain keeps besides its awake states. A brain that needs none has none."""

    parked: dict[Node, tuple[Any, float]] = Factory(dict)  # instance, time awake so far
    history: dict[Node, Record] = Factory(dict)
    fired: dict[Rule, float] = Factory(dict)  # when, for rules with a cooldown
    since: dict[Sampler, float] = Factory(dict)  # when each term that now holds began to
    tokens: dict[Node, list[Tokens]] = Factory(dict)
    promised: dict[Node, list[Tokens]] = Factory(dict)  # to the change under way
    # These last for one tick.
    sampled: set[Sampler] = Factory(set)
    spent: set[Rule] = Factory(set)  # under `settle`, the rules that have fired
    updated: set[Node] = Factory(set)  # and the global states that have updated


@frozen
class Request:
    """A call that reached a brain in mid-step."""

    kind: str
    subject: object  # the event or the target
    run: Callable[[], object]


@frozen
class Refusal:
    """Why a move did not apply.

    `detail` is the blocking Move, the seconds left, the vetoing Node, the Shortage of
    tokens, or the Move that won a conflict.
    """

    move: Move
    obstacle: Obstacle
    detail: Any = None


@frozen
class Fired:
    move: Move
    before: Configuration
    after: Configuration


@frozen
class Failure:
    """User code raised. Only text is kept, since an exception holds on to every frame."""

    error: str
    place: str


class Tracer(Protocol):
    """Follows a brain that runs on a traced runtime.

    `log` gets, in order: a Move as its condition is about to be evaluated, or a Sampler as it is
    about to be sampled; for each term that this reaches, the values that it read and then its
    result; and each Refusal, Fired and Failure. `after` and `held_for` read the time so far, which
    is None while the inner condition does not hold.
    """

    log: Callable[[object], None]

    def tick(self, brain: Core, dt: float) -> None:
        """A tick begins. Time has advanced."""

    def event(self, brain: Core, event: object) -> None:
        """An event is about to be offered."""

    def note(self, brain: Core, kind: str) -> None:
        """A call such as "go" begins, or the brain has been "stopped" or "installed"."""


class Core:
    __slots__ = (
        *("_config", "_ctx", "_memory", "_name", "_now", "_observers"),
        *("_previous", "_queue", "_slots", "_tracer", "__weakref__"),
    )

    def __init__(self, runtime: Runtime, ctx: object, name: str) -> None:
        self._ctx: Any = ctx
        self._name = name
        self._config: Configuration = runtime.empty
        self._slots: list[Any] = [None] * runtime.chart.slots
        self._now = 0.0
        self._previous: Node | None = None
        self._memory: Memory | None = None
        # None between steps; in a step, False until a call is queued. It stays False once stopped,
        # so one test keeps out both nested calls and calls on a stopped brain.
        self._queue: Literal[False] | list[Request] | None = None
        self._observers: tuple[Callable[[Any], object], ...] = ()
        self._tracer: Tracer | None = None


def memory(brain: Core) -> Memory:
    if brain._memory is None:
        brain._memory = Memory()
    return brain._memory


def is_in_step(brain: Core) -> bool:
    return brain._queue is not None and bool(brain._config.members)


def instance_of(brain: Core, node: Node) -> Any:
    """What has the hooks of an active node, awake or suspended."""
    if not node.blueprint.holds_data:
        return node.blueprint.shared
    parked = brain._memory and brain._memory.parked.get(node)
    return parked[0] if parked else brain._slots[node.slot]


def refuse(brain: Core, move: Move, obstacle: Obstacle, detail: object = None) -> None:
    """Tell the tracer, if there is one."""
    if brain._tracer is not None:
        brain._tracer.log(Refusal(move, obstacle, detail))


def blame(error: BaseException, brain: Core, node: Node, doing: str) -> None:
    """Note on the user's exception where it came from."""
    if brain._tracer is not None:
        brain._tracer.log(Failure(described(error), f"{node.path or node.name}, {doing}"))
    add_note(error, f"in brain {brain._name!r}, state {node.full_path!r}, {doing}")
