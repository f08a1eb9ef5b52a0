"""`invert`: a task with its outcome turned round."""

from typing import TypeVar

from aikit.engine.tasks.forms import SUCCEED, Form
from aikit.states import Fail, Succeed
from aikit.tasks.task import Step, Task, wrapping

X = TypeVar("X")

_INVERTED = Fail("it succeeded, and was inverted")


def invert(task: Step[X], /) -> Task[X]:
    """Run a task, and fail if it succeeds or succeed if it fails. It goes by the task's name.

    >>> from aikit.tasks import wait
    >>> brain = invert(wait(on="seen", timeout=5, name="hide")).start(None)
    >>> brain.tick(5); brain.outcome
    Succeed()
    """
    return Task(wrapping(task, InvertForm()))


class InvertForm(Form):
    name = "invert"
    wraps = True

    def result(self, outcome: Succeed | Fail) -> Succeed | Fail:
        return _INVERTED if isinstance(outcome, Succeed) else SUCCEED

    def options_text(self) -> list[str]:
        return ["inverted"]
