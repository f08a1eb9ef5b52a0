"""Adding subscribers and observers to a brain, and removing them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from aikit.engine.core import Core, Request, enqueue, is_busy, wake
from aikit.engine.trace import Audience, Subscriber


def subscribers_of(brain: Core) -> tuple[Subscriber, ...]:
    return brain._audience.subscribers if brain._audience else ()


def subscribe(brain: Core, subscriber: Subscriber) -> None:
    """Add a subscriber, which stays after a stop. Add a detailed one only to an idle brain."""
    _set_audience(brain, (*subscribers_of(brain), subscriber), _observers_of(brain))


def unsubscribe(brain: Core, subscriber: Subscriber) -> None:
    others = tuple(each for each in subscribers_of(brain) if each is not subscriber)
    _set_audience(brain, others, _observers_of(brain))


def observe(brain: Core, function: Callable[[Any], object]) -> Callable[[], None]:
    observer = partial(function)  # its own object, so that one function can be added twice
    _set_audience(brain, subscribers_of(brain), (*_observers_of(brain), observer))

    def end() -> None:
        others = tuple(each for each in _observers_of(brain) if each is not observer)
        _set_audience(brain, subscribers_of(brain), others)

    return end


def drop_observers(brain: Core) -> None:
    if brain._audience is not None:
        _set_audience(brain, subscribers_of(brain), ())


def _observers_of(brain: Core) -> tuple[Callable[[Any], object], ...]:
    return brain._audience.observers if brain._audience else ()


def _set_audience(
    brain: Core, subscribers: tuple[Subscriber, ...], observers: tuple[Callable[[Any], object], ...]
) -> None:
    brain._audience = Audience(subscribers, observers)
    if is_busy(brain) and brain._config.runtime.traced:
        # The traced code that is running needs an audience until the call is complete.
        enqueue(brain, Request(None, None, partial(_match_runtime, brain)))
    else:
        _match_runtime(brain)


def _match_runtime(brain: Core) -> None:
    """Switch the brain to traced code if a subscriber wants details, and else to plain code."""
    audience, runtime = brain._audience, brain._config.runtime
    traced = audience is not None and audience.detailed
    if traced != runtime.traced:
        wake(brain)
        brain._config = runtime.variant(traced=traced, muted=runtime.muted).adopt(brain._config)
    if audience and not (audience.subscribers or audience.observers):
        brain._audience = None
