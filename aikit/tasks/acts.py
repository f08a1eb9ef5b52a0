"""`act`: a step that is one action in a turn-based game."""

from collections.abc import Callable
from typing import Any, TypeVar

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.definition import Declaration
from aikit.chart.nodes import Stage
from aikit.chart.prospects import EITHER, Outlook, Prospect
from aikit.engine.core import Core
from aikit.engine.tasks.forms import Form, Lane
from aikit.errors import UsageError
from aikit.reflection.signatures import check_takes
from aikit.tasks.task import Task, name_for

X = TypeVar("X")


def act(fn: Callable[[X], object], /, name: str | None = None) -> Task[X]:
    """Make a step that spends a turn on the action `fn(ctx)`, which `brain.turn` performs.

    It succeeds in the turn in which the action is performed. If `fn` returns `Fail`, or the game
    refuses the action, it fails and the turn goes on. It goes by the function's name, or by `name`.
    To tick a brain that has reached it raises `UsageError`.

    >>> from aikit.tasks import fallback
    >>> from aikit import Fail
    >>> leave = fallback("leave", act(lambda ctx: "walk", "walk"), act(lambda ctx: "dig", "dig"))
    >>> leave.start(None).turn(lambda brain, action: Fail("a wall") if action == "walk" else None)
    'dig'
    """
    check_takes(fn, "act()", ("ctx",))
    return Task(Declaration(name or name_for(fn, "act"), ActForm(fn), ()))


@frozen(eq=False)
class ActForm(Form):
    name = "act"

    function: Callable[[Any], object]

    def action(self) -> Callable[[Any], object]:
        return self.function

    def options_text(self) -> list[str]:
        return [self.name]

    def write(self, lane: Lane, stage: Stage, part: Configuration) -> None:
        lane.poll(stage)

    def poll(self, brain: Core, stage: Stage, dt: float) -> bool:
        raise UsageError(
            f"{stage.node.full_path}: a tick has reached an act(), and has nobody to perform it. "
            "Call brain.turn(perform) or world.turn(perform), or use call()."
        )

    def polled_text(self, brain: Core, stage: Stage) -> str:
        return "for its turn"

    def prospect(self, stage: Stage, outlook: Outlook) -> Prospect:
        return Prospect(EITHER, EITHER, is_timed=True)
