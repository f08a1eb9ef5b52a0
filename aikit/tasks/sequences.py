"""`sequence` and `fallback`: steps in order."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import ClassVar, TypeVar

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.definition import GlobalState
from aikit.chart.nodes import Node, Stage
from aikit.chart.prospects import NEVER, Outcomes, Outlook, Prospect
from aikit.chart.routes import needs_tokens
from aikit.engine.core import Core
from aikit.engine.tasks.forms import Enter, Form, Next, cause_of
from aikit.tasks.task import Step, Task, with_steps

C = TypeVar("C")


class sequence(Task[C]):
    """Run tasks in order. It fails as soon as one does, and else succeeds with the last.

    tasks: states, machines or other tasks. Two of one name become `wait` and `wait 2`.
    global_state: a state that is active around the steps, and can hold data that they share.
    restart: whether to begin again after a suspension, and not carry on where it was.

    >>> from aikit.tasks import step
    >>> slam = sequence("slam", step("windup", seconds=0.6), step("strike", seconds=0.1))
    >>> brain = slam.start(None)
    >>> brain.tick(0.65); brain.state
    'strike'
    >>> brain.tick(0.05); brain.outcome
    Succeed()
    """

    def __init__(
        self,
        name: str,
        *tasks: Step[C],
        global_state: GlobalState[C] | None = None,
        restart: bool = False,
    ) -> None:
        super().__init__(with_steps(name, SequenceForm(bool(restart)), tasks, global_state))


class fallback(Task[C]):
    """Try tasks in order. It succeeds as soon as one does, and else fails with the last.

    Behaviour trees call this a selector. The options are those of `sequence`.
    """

    def __init__(
        self,
        name: str,
        *tasks: Step[C],
        global_state: GlobalState[C] | None = None,
        restart: bool = False,
    ) -> None:
        super().__init__(with_steps(name, FallbackForm(bool(restart)), tasks, global_state))


@frozen(eq=False)
class SequenceForm(Form):
    name = "sequence"
    has_steps = True
    replayable = True
    goes_on_after: ClassVar[bool] = True  # True for success

    restart: bool = False

    @property
    def decides(self) -> bool:
        return False

    def first_members(self, node: Node) -> Sequence[Node]:
        return [_first_step(node)]

    def restarts(self) -> bool:
        return self.restart

    def options_text(self) -> list[str]:
        return [self.name, *["restarts"] * self.restart]

    def begin(self, brain: Core, stage: Stage) -> Next:
        return Enter(_first_step(stage.node), f"{stage.node.name} begins")

    def after(self, brain: Core, stage: Stage, inner: Stage, succeeded: bool) -> Next:
        following = inner.node.next_sibling
        if following is None or succeeded != self.goes_on_after:
            return None
        return Enter(following, cause_of(inner.node, succeeded))

    def prospect(self, stage: Stage, outlook: Outlook) -> Prospect:
        steps = [outlook.of_step(each) for each in stage.node.children.values()]
        return Prospect(
            self._in_turn(each.possible for each in steps),
            self._in_turn(each.evident for each in steps),
            all(each.is_timed for each in steps),
        )

    def needed_to_go_on(self) -> bool:
        return self.goes_on_after

    def ways(self, node: Node) -> list[tuple[Node | None, Node, list[str]]]:
        word, steps = "then" if self.goes_on_after else "else", [*node.children.values()]
        return [(None, steps[0], []), *((a, b, [word]) for a, b in pairwise(steps))]

    def progress_text(self, brain: Core, stage: Stage, part: Configuration) -> Iterator[str]:
        for step in part.members:
            yield f"step {step.node.position + 1} of {len(stage.node.children)}"

    def _in_turn(self, steps: Iterable[Outcomes]) -> Outcomes:
        ends = NEVER
        for step in steps:
            ends |= step - {self.goes_on_after}
            if self.goes_on_after not in step:
                return ends
        return ends | {self.goes_on_after}


class FallbackForm(SequenceForm):
    name = "fallback"
    goes_on_after = False

    def first_members(self, node: Node) -> Sequence[Node]:
        # A first step that may lack a token must fail and not refuse the entry, so it waits for
        # the tick, in which the fallback can go on to the next.
        return [each for each in super().first_members(node) if not needs_tokens(each)]


def _first_step(task: Node) -> Node:
    return next(iter(task.children.values()))
