"""What happens in a brain, as records for any number of subscribers.

The recorder, coverage, logs and `why_not` are all subscribers.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeAlias

from attrs import Factory, define, frozen

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node, Sampler, Site, Stage
from aikit.chart.routes import Obstacle
from aikit.common.supply import Holder
from aikit.conditions.explanation import Explanation
from aikit.conditions.readings import recalled
from aikit.conditions.tree import Expr, Junction, Not, explain_by, leaves_of, parts_of, with_values
from aikit.states import Fail, Succeed

if TYPE_CHECKING:
    from aikit.engine.core import Core

CallKind: TypeAlias = Literal["send", "go", "push", "pop", "set_global", "stop", "restart"]


@frozen
class Noted:
    """A call on the brain begins, or the brain has been stopped, installed or restarted."""

    kind: CallKind | Literal["stopped", "installed", "restarted"]


@frozen
class Replacing:
    """A restore or a reload is about to replace the brain's state. It is still as it was."""

    by: Literal["restore", "reload"]


@frozen
class Offered:
    """An event is about to be offered. `listeners` are the moves that name it, awake or not."""

    event: object
    listeners: frozenset[Move]
    again: bool = False  # whether it had been kept


@frozen
class Ignored:
    """Nothing took the event that was offered last."""


# It is not frozen only because that would make it three times as slow to build.
@define(unsafe_hash=True)
class Fired:
    """A move has applied. Its exit hooks have run, and its enter hooks come next."""

    move: Move
    before: Configuration
    after: Configuration
    is_news: bool = True  # whether observers hear of it
    at_gate: bool = False  # whether it takes back an entry that the last change had planned


@frozen
class Entered:
    """These nodes are being entered: by a move, or with none, by a start or a reload."""

    nodes: tuple[Node, ...]
    move: Move | None


@define(unsafe_hash=True)  # not frozen, for speed, like `Fired`
class Shortage:
    """No token is free for `node`. `holders` are the first few of those who have one."""

    node: Node
    capacity: int
    holders: tuple[Holder, ...]
    held: int
    of_items: bool = False  # a claim's; if fewer are held than there are, `where` refused the rest
    key: str | None = None  # if just one item would do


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
class Failure:
    """User code raised. Only text is kept, since an exception holds on to every frame."""

    error: str
    place: str
    site: Site | None = None  # if it was a condition


@frozen
class StageEnded:
    """A state or a task has ended. `origin` is the step at which a failure began."""

    stage: Stage
    outcome: Succeed | Fail
    origin: Node


@define(unsafe_hash=True)  # not frozen, for speed, like `Fired`
class Appraisal:
    """An option of a choice, or an action of a plan. `out` says why it is out, if it is."""

    option: Node
    out: Literal["", "cooldown", "when", "score", "tokens", "failed", "repeat", "unneeded"]
    score: float | None = None  # None if it was out before its score was read
    detail: float | Shortage | None = None  # the seconds left, or what is lacking
    text: str = ""  # how it stands, in its form's words, if no score says that
    odds: float | None = None  # from 0 to 1, if it takes part in a draw


@frozen
class Picked:
    """A choice or a plan has picked. `chosen` may be the one that is running already."""

    choice: Node
    options: tuple[Appraisal, ...]
    chosen: Node | None
    summary: str = ""  # a plan's series and cost in words, or why it has none
    series: tuple[Node, ...] = ()
    cost: float | None = None  # None if there is no series


@frozen
class TurnBegan:
    """The tick that has just begun is a turn, so its rules are checked until they settle."""


@frozen
class TurnEnded:
    """`spent_in` has the state that acted or passed. The next step may have been entered since."""

    spent_in: Configuration


@frozen
class Acted:
    """In a turn, the game has performed an action, or has given its `refusal`."""

    node: Node
    action: object
    refusal: Fail | None


@frozen
class Reacted:
    move: Move


@frozen
class Kept:
    """The event being offered is kept for later: by a `defer`, or for a suspended step."""

    node: Node
    for_step: bool


@frozen
class Checked:
    """A condition was evaluated, or for a site that samples a term, the conditions inside that."""

    site: Site
    explanations: tuple[Explanation, ...]


class Announcement:
    """The base of `Change`, which is public and so is defined beside `Brain`."""

    __slots__ = ()


TraceRecord: TypeAlias = (
    "Noted | Offered | Ignored | Fired | Entered | Refusal | Failure | Announcement"
    " | StageEnded | Picked | TurnBegan | TurnEnded | Acted | Reacted | Kept | Replacing"
)
# What conditions saw, as the tick emits it, since a `Checked` would cost more than the rule does.
# It holds a buffer's tag, then the numbers of some sites as bytes, like b"0 2", and then for each
# term of those sites the values that it saw and its result. All are atoms that `marshal` takes, and
# None for a term that was not reached. `unpack` makes the records.
#
# If HOLDS or FAILS follows a site's number, its last term has no result, since that follows from
# the site's. That term's first value is then `...` if it was not reached.
#
# A rule that holds and a sample are emitted at once. The rules that do not hold are emitted in one
# reading as their generated function ends, which is after any record that they came before.
Reading: TypeAlias = tuple[Any, ...]
HOLDS, FAILS = "+", "-"


class Entries(Protocol):
    def append(self, entry: Any, /) -> None: ...


@define(eq=False)
class TickOrder:
    """What the buffers of many brains may share, to tell in which order they were ticked."""

    current: Core | None = None  # the brain whose tick began last
    moment: int = 0  # the subscriber's own count
    before_tick: Callable[[Core], None] | None = None  # the brain's time has advanced by then


@frozen
class TraceBuffer:
    """Where traced code writes. It is plain data, because a call for each tick costs too much.

    `entries` gets the number `order.moment + tag` as a tick begins, and each `Reading`.
    """

    entries: Entries = Factory(lambda: deque[object](maxlen=0))
    tag: int = 0
    order: TickOrder = Factory(TickOrder)

    def begin_tick(self, brain: Core) -> None:
        """Record that a tick begins, as the generated lines `BEGIN_TICK` do."""
        if self.order.before_tick:
            self.order.before_tick(brain)
        self.order.current = brain
        self.entries.append(self.order.moment + self.tag)


# The lines that begin every traced function, and those that a traced tick adds to them.
OPEN_BUFFER = "audience = brain._audience; entries = audience.entries; tag = audience.tag"
BEGIN_TICK = (
    "if (order := audience.order).before_tick: order.before_tick(brain)",
    "order.current = brain; entries.append(order.moment + tag)",
)


class Subscriber:
    """The base of tools that follow brains. One must not raise, nor change the game.

    One that follows a whole machine is only told what is `Entered`.
    """

    __slots__ = ()

    # Whether it wants ticks, readings and every kind of record. The brain then runs slower, traced
    # code, and a `Fired` stands in for each `Change`.
    detailed: ClassVar[bool] = False

    def told(self, brain: Core, record: TraceRecord) -> None: ...

    def trace_buffer(self) -> TraceBuffer:
        """Where a detailed subscriber wants ticks and readings. By default they are dropped."""
        return TraceBuffer()


class Audience:
    """The subscribers and observers of one brain. A brain that has neither has no audience."""

    __slots__ = (
        *("buffer", "detailed", "entries", "order"),
        *("observers", "subscribers", "tag", "wants_changes"),
    )

    def __init__(
        self, subscribers: tuple[Subscriber, ...], observers: tuple[Callable[[Any], object], ...]
    ) -> None:
        self.subscribers, self.observers = subscribers, observers
        buffers = [each.trace_buffer() for each in subscribers if each.detailed]
        self.detailed = bool(buffers)
        self.wants_changes = bool(observers) or len(buffers) < len(subscribers)
        buffer = self.buffer = (
            buffers[0] if len(buffers) == 1 else _Forwarder(buffers).trace_buffer()
        )
        self.entries, self.tag, self.order = buffer.entries, buffer.tag, buffer.order

    def ticked(self, brain: Core) -> None:
        """Begin a tick that is not generated code."""
        if self.detailed:
            self.buffer.begin_tick(brain)


@frozen
class _Forwarder:
    """Passes ticks and readings on to any number of buffers."""

    buffers: list[TraceBuffer]

    def trace_buffer(self) -> TraceBuffer:
        return TraceBuffer(self, order=TickOrder(before_tick=self._begin_tick))

    def append(self, entry: Any, /) -> None:
        for buffer in self.buffers if type(entry) is tuple else ():
            buffer.entries.append((buffer.tag, *entry[1:]))

    def _begin_tick(self, brain: Core) -> None:
        for buffer in self.buffers:
            buffer.begin_tick(brain)


def unpack(
    chart: Chart,
    reading: Reading,
    inside: Callable[[Sampler], tuple[Explanation, ...]] = lambda sampler: (),
) -> Iterator[Checked]:
    """Yield the `Checked` records in a reading. `inside` gives what a term's last sample saw."""
    atoms = iter(reading[2:])
    for word in reading[1].decode().split():
        site = chart.sites[int(word.rstrip(HOLDS + FAILS))]
        conditions = (
            () if site.cond is None else parts_of(site.cond) if site.sampler else (site.cond,)
        )
        counts = [values + 1 for cond in conditions for _, values in leaves_of(cond)]
        is_implied = word.endswith((HOLDS, FAILS))
        terms = [list(islice(atoms, count)) for count in counts[: -1 if is_implied else None]]
        if is_implied:
            seen = list(islice(atoms, counts[-1] - 1))
            holds = word.endswith(HOLDS) != _ends_negated(conditions[0])
            terms.append([*seen, None if seen[0] is ... else holds])
        reached = deque([[*map(recalled, term)] for term in terms if term[-1] is not None])
        try:
            yield Checked(site, _explained(site, conditions, reached, inside))
        except _UnfinishedError:
            continue


def _ends_negated(cond: Expr[Any]) -> bool:
    """Whether a condition's result is the opposite of its last term's, if that is reached."""
    if isinstance(cond, Junction | Not):
        return isinstance(cond, Not) != _ends_negated(parts_of(cond)[-1])
    return False


class _UnfinishedError(Exception):
    """A reading lacks the site, which was not reached, or raised, or was emitted already."""


def _explained(
    site: Site,
    conditions: Sequence[Expr[Any]],
    reached: deque[list[Any]],
    inside: Callable[[Sampler], tuple[Explanation, ...]],
) -> tuple[Explanation, ...]:
    def observe(term: Expr[Any]) -> Explanation:
        if not reached:
            raise _UnfinishedError
        *seen, holds = reached.popleft()
        sampler = site.samplers.get(id(term))
        return Explanation(holds, with_values(term, seen), inside(sampler) if sampler else ())

    return tuple([explain_by(cond, observe) for cond in conditions])
