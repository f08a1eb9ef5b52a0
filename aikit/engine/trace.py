"""What happens in a brain's steps, as records for any number of subscribers.

The recorder, coverage, logs and `why_not` are all subscribers.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

from attrs import frozen

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node, Site
from aikit.chart.routes import Obstacle
from aikit.conditions.explanation import Explanation
from aikit.conditions.tree import Expr, explain_by, leaves_of, parts_of, with_values
from aikit.tokens import Holder

if TYPE_CHECKING:
    from aikit.engine.changes import Change
    from aikit.engine.core import Core

CallKind: TypeAlias = Literal["send", "go", "push", "pop", "set_global", "stop"]


@frozen
class Noted:
    """A call on the brain begins; or the brain has been stopped, or put into another state."""

    kind: CallKind | Literal["stopped", "installed"]


@frozen
class Offered:
    """An event is about to be offered. `listeners` are the moves that name it, awake or not."""

    event: object
    listeners: frozenset[Move]


@frozen
class Fired:
    """A move has applied. Its exit hooks have run, and its enter hooks come next."""

    move: Move
    before: Configuration
    after: Configuration


@frozen
class Entered:
    """These nodes are being entered: by a move, or with none, by a start or a reload."""

    nodes: tuple[Node, ...]
    move: Move | None


@frozen
class Shortage:
    """No token is free for `node`. `holders` are the first few of those who have one."""

    node: Node
    capacity: int
    holders: tuple[Holder, ...]
    held: int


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
class Checked:
    """A condition was evaluated, or for a site that samples a term, the conditions inside that."""

    site: Site
    explanations: tuple[Explanation, ...]


Record: TypeAlias = "Noted | Offered | Fired | Entered | Refusal | Failure | Change"
# A `Checked` as the tick emits it, since building the record would cost more than the rule. It has
# the site's number, and then for each term the values that it saw and its result. These are all
# None for a term that a short circuit skipped. `unpack` makes the record.
Reading: TypeAlias = tuple[Any, ...]


class Subscriber:
    """Follows brains. It must not raise, nor change the game.

    One that follows a whole machine is only told what is `Entered`.
    """

    __slots__ = ()

    # Whether it wants ticks and readings too. The brain then runs slower, traced code.
    detailed: ClassVar[bool] = False

    def told(self, brain: Core, record: Record) -> None: ...

    def ticked(self, brain: Core) -> None:
        """A tick begins. The brain's time has advanced."""

    def reading_sink(self) -> Callable[[Reading], None]:
        """What the tick is to call with each reading. A list's `append` is the fastest."""
        return deque[Reading](maxlen=0).append


class Audience:
    """Everyone who follows one brain. A brain that nobody follows has none."""

    __slots__ = ("checked", "detailed", "observers", "subscribers", "ticked")

    def __init__(
        self, subscribers: tuple[Subscriber, ...], observers: tuple[Callable[[Any], object], ...]
    ) -> None:
        self.subscribers, self.observers = subscribers, observers
        detailed = [each for each in subscribers if each.detailed]
        self.detailed = bool(detailed)
        self.ticked = _to_each([each.ticked for each in detailed])
        self.checked = _to_each([each.reading_sink() for each in detailed])


def _to_each(functions: list[Callable[[Any], None]]) -> Callable[[Any], None]:
    def call(argument: object) -> None:
        for function in functions:
            function(argument)

    return functions[0] if len(functions) == 1 else call


def unpack(
    chart: Chart,
    reading: Reading,
    inside: Callable[[Expr[Any]], tuple[Explanation, ...]] = lambda term: (),
) -> Checked:
    """The record that a reading stands for. `inside` gives what a term's last sample saw."""
    site = chart.sites[reading[0]]
    conditions = () if site.cond is None else parts_of(site.cond) if site.sampler else (site.cond,)
    reached: deque[Sequence[Any]] = deque()
    at = 1
    for _, values in (leaf for cond in conditions for leaf in leaves_of(cond)):
        if reading[at + values] is not None:
            reached.append(reading[at : at + values + 1])
        at += values + 1

    def observe(term: Expr[Any]) -> Explanation:
        *seen, holds = reached.popleft()
        return Explanation(holds, with_values(term, seen), inside(term))

    return Checked(site, tuple([explain_by(cond, observe) for cond in conditions]))
