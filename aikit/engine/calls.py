"""The queue that keeps calls on one brain from nesting.

A brain is *busy* from the start of a call, such as a tick or a `send`, until all that the call set
off is complete. Another call that reaches it meanwhile is queued, and runs then.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aikit.conditions.readings import described
from aikit.engine.core import Core, Request
from aikit.errors import UsageError, add_note
from aikit.states import label

MAX_QUEUED_CALLS = 1000


def run_call(brain: Core, action: Callable[..., object], *arguments: Any) -> bool:
    """Run `action` on a brain that is not busy, then its queue. Return whether it did anything."""
    brain._queue = False
    try:
        result = action(*arguments)
    except BaseException as error:
        recover(brain, error)
        raise
    finish(brain)
    return bool(result)


def finish(brain: Core) -> None:
    """Run the queued calls in order, and leave the brain idle. Raise the first exception."""
    if (failure := _run_queue(brain, None)) is not None:
        raise failure


def recover(brain: Core, error: BaseException) -> None:
    """Leave a brain idle after a call has raised `error`. The queued calls still run."""
    if isinstance(error, Exception):
        _run_queue(brain, error)
    else:
        _give_up(brain)


def _run_queue(brain: Core, failure: Exception | None) -> Exception | None:
    """Run the queued calls. Return the first exception, with a note for each later one."""
    done = calls = 0
    try:
        if brain._agenda is not None and failure is not None:
            brain._config.runtime.abandon_agenda(brain)
        while isinstance(queue := brain._queue, list) and done < len(queue):
            calls += queue[done].kind is not None
            if calls > MAX_QUEUED_CALLS:
                failure = _first(failure, UsageError(_describe_loop(brain, queue[:done])))
                _give_up(brain)
                break
            done += 1
            try:
                queue[done - 1].run()
            except Exception as error:
                failure = _first(failure, error)
                brain._config.runtime.abandon_agenda(brain)
    except BaseException:
        _give_up(brain)
        raise
    brain._queue = None if brain._config.running else False
    return failure


def _first(failure: Exception | None, later: Exception) -> Exception:
    if failure is None:
        return later
    if later is not failure:
        add_note(failure, f"a call that was queued then raised {described(later)}")
    return failure


def _give_up(brain: Core) -> None:
    """Drop the queue after Ctrl-C or an endless loop of calls. Only a queued `stop` still runs."""
    queue = brain._queue if isinstance(brain._queue, list) else []
    try:
        brain._config.runtime.abandon_agenda(brain)
        stop = next((each for each in queue if each.kind == "stop"), None)
        if stop is not None and brain._config.running:
            with suppress(Exception):  # The first exception is on its way already.
                stop.run()
    finally:
        brain._queue = None if brain._config.running else False


def _describe_loop(brain: Core, requests: list[Request]) -> str:
    calls = [
        f"{each.kind}({'' if each.subject is None else label(each.subject)})"
        for each in requests[-120:]
        if each.kind
    ]
    period = next((n for n in range(1, 21) if calls[n:] == calls[:-n]), 5)
    return (
        f"brain {brain._name!r} is still busy after {MAX_QUEUED_CALLS:,} queued calls, in "
        f"{' + '.join(brain._config.active)}. Its hooks keep asking for: "
        f"{' -> '.join(calls[-period - 1 :])} -> ... Break the loop, or use a polled rule."
    )
