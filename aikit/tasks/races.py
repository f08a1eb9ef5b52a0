"""`race`: several tasks at once, until the first ends."""

from collections.abc import Sequence
from typing import TypeVar

from aikit.chart.nodes import Node, Stage
from aikit.chart.prospects import NEVER, Outlook, Prospect
from aikit.engine.tasks.forms import Form
from aikit.tasks.task import Step, Task, with_steps

C = TypeVar("C")


class race(Task[C]):
    """Run tasks at once. It ends as the first of them does, and exits the others.

    Of two that end at the same moment, the one that is listed earlier wins. All are entered
    together, so a race cannot be entered while any of them lacks a token.

    >>> from aikit.tasks import wait
    >>> ambush = race("ambush", wait(on="spotted", name="lurk"), wait(5, name="patience"))
    >>> brain = ambush.start(None)
    >>> brain.active
    ('lurk', 'patience')
    >>> brain.tick(5); brain.outcome
    Succeed()
    """

    def __init__(self, name: str, *tasks: Step[C]) -> None:
        super().__init__(with_steps(name, RaceForm(), tasks))


class RaceForm(Form):
    name = "race"
    has_steps = True
    has_regions = True

    def first_members(self, node: Node) -> Sequence[Node]:
        return [*node.children.values()]

    def prospect(self, stage: Stage, outlook: Outlook) -> Prospect:
        racers = [outlook.of_member(each) for each in stage.node.children.values()]
        return Prospect(
            NEVER.union(*(each.possible for each in racers)),
            NEVER.union(*(each.evident for each in racers)),
            any(each.is_timed for each in racers),
        )

    def can_cut_short(self) -> bool:
        return True
