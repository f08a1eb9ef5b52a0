"""Scripts: behaviour written as straight code."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Awaitable, Generator
from typing import Any, ClassVar, TypeVar

from aikit.chart.kinds import Kind
from aikit.states import Fail, Go, Pop, State, Succeed
from aikit.tasks.script_form import NEXT_TICK, ScriptForm, executing
from aikit.tasks.steps import awaiting

C_contra = TypeVar("C_contra", contravariant=True)


class Script(State[C_contra]):
    """A state whose behaviour is one `async def run`. Its brain drives it, with no event loop.

    Python cannot copy a running coroutine. A restore or a copy can only keep the script's fields,
    and run `run` again from its top. If that does no harm, say `restartable = True` in the class.
    Otherwise `save` refuses its machine, and a brain cannot be copied while the script runs.

    >>> from aikit import StateMachine
    >>> from aikit.tasks import wait
    >>> class Greet(Script[str]):
    ...     async def run(self, ctx: str) -> None:
    ...         await wait(2)
    ...         print("hello", ctx)
    >>> brain = StateMachine("host", Greet).start("guest")
    >>> brain.tick(2)
    hello guest
    """

    __slots__ = ()

    restartable: ClassVar[bool] = False
    _task_kind: ClassVar[Kind] = ScriptForm()

    @abstractmethod
    async def run(self, ctx: C_contra, /) -> Succeed | Fail | Go | Pop | None:
        """The script. It may await `wait`, `next_tick`, and async functions that do the same.

        Returning None is success. When the state exits, the coroutine is closed, so `finally`
        runs. An exception fails the script, and reaches the caller of `tick`.
        """


class _NextTick:
    __slots__ = ("_script",)

    def __init__(self) -> None:
        self._script = executing.get()

    def __await__(self) -> Generator[Any, Any, float]:
        self._script = None
        return awaiting(NEXT_TICK, "next_tick")

    def __del__(self) -> None:
        if self._script is not None:
            self._script.forgotten = "next_tick"


def next_tick() -> Awaitable[float]:
    """In a `Script`, await this for the rest of this tick, or else the next. It gives that `dt`.

    Use it to move something a little on each tick: `x += speed * await next_tick()`.
    """
    if (script := executing.get()) is not None:
        script.check_awaited()
    return _NextTick()
