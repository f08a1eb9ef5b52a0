"""`call` and `check`: tasks that take no time."""

from collections.abc import Callable
from typing import Any, TypeVar

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.definition import Declaration
from aikit.chart.nodes import Site, Stage
from aikit.chart.prospects import EITHER, SUCCESS, Outlook, Prospect
from aikit.chart.stages import StageReader
from aikit.conditions.timed import After, HeldFor
from aikit.conditions.tree import Expr, Joinable, When
from aikit.engine.changes.hooks import refuse_result
from aikit.engine.tasks.forms import SUCCEED, Form, Lane
from aikit.errors import DefinitionError, WrongTypeError
from aikit.reflection.signatures import check_takes
from aikit.states import Fail, Succeed
from aikit.tasks.task import Task, name_for, task_condition

X = TypeVar("X")


def call(fn: Callable[[X], object], /, *, name: str | None = None) -> Task[X]:
    """Make a task that calls `fn(ctx)` in no time. It succeeds unless `fn` returns `Fail`.

    It goes by the function's name, or by `name`. For a condition, use `check`.

    >>> from aikit.tasks import sequence
    >>> brain = sequence("greet", call(lambda ctx: print("hello", ctx))).start("you")
    >>> brain.tick(0)
    hello you
    """
    if isinstance(fn, Joinable):
        raise WrongTypeError(
            f"call({fn}): a call succeeds though its function returns False. Write check({fn})."
        )
    check_takes(fn, "call()", ("ctx",))
    return Task(Declaration(name or name_for(fn, "call"), CallForm(fn), ()))


def check(cond: When[X], /, *, name: str = "check") -> Task[X]:
    """Make a task that takes no time, and succeeds if the condition holds.

    Otherwise it fails, and so it does if a function in the condition returns `Fail`. `name` is the
    step's name. `after`, `held_for` and `done` mean nothing here, and raise `DefinitionError`.
    """
    condition = task_condition(cond, "check()", After, HeldFor)
    return Task(Declaration(name, CheckForm(condition, Fail(f"{condition} did not hold")), ()))


@frozen(eq=False)
class CallForm(Form):
    name = "call"

    function: Callable[[Any], object]

    def question(self, stage: Stage) -> Callable[[Any], object]:
        return self.function

    def conclude(self, answer: object) -> Succeed | Fail:
        if isinstance(answer, Succeed | Fail):
            return answer
        if answer is Fail:
            raise DefinitionError("a call returned the class Fail. Return Fail().")
        refuse_result(answer, "a call")
        return SUCCEED

    def prospect(self, stage: Stage, outlook: Outlook) -> Prospect:
        told = outlook.of_function(self.function)
        return Prospect(told.possible, told.evident, is_timed=True).adding(SUCCESS)


@frozen(eq=False)
class CheckForm(Form):
    name = "check"

    cond: Expr[Any]
    failure: Fail

    def place(self, reader: StageReader) -> None:
        reader.add_site("condition", self.cond).heeds_fail = True

    def options_text(self) -> list[str]:
        return [f"[{self.cond}]"]

    def write(self, lane: Lane, stage: Stage, part: Configuration) -> None:
        lane.sample(stage.sites["condition"])

    def question(self, stage: Stage) -> Site:
        return stage.sites["condition"]

    def conclude(self, answer: object) -> Succeed | Fail:
        if isinstance(answer, Fail):
            return answer
        return SUCCEED if answer else self.failure

    def prospect(self, stage: Stage, outlook: Outlook) -> Prospect:
        return Prospect(EITHER, EITHER, is_timed=True)

    def may_end_unseen(self) -> bool:
        return False
