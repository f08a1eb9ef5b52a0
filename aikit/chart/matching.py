"""Which events a rule's `on` takes."""

from enum import Enum

from aikit.errors import DefinitionError
from aikit.states import label

NAMED = (str, Enum)  # the events that are matched by what they are, and not only by their class


def checked_events(on: object) -> tuple[object, ...]:
    """What `on=` names, as a tuple."""
    events = tuple(on) if isinstance(on, list | tuple) else (on,)
    if not events or not all(isinstance(event, type | str | Enum) for event in events):
        raise DefinitionError(
            f"on is {label(on)}. Give an event class, a string, an enum member or a list of "
            "them; `where` can test an event's fields."
        )
    for event in events:
        try:
            if isinstance(event, type):
                issubclass(object, event)
        except TypeError:
            raise DefinitionError(
                f"an event's class does not tell whether it is a {label(event)}. Give a base "
                "class, or on=object with a `where`."
            ) from None
    return events


def matches(on: tuple[object, ...], event: object) -> bool:
    return any(
        isinstance(event, each)
        if isinstance(each, type)
        else isinstance(event, NAMED) and event_key(event) == event_key(each)
        for each in on
    )


def event_key(event: object) -> object:
    """What identifies one item of `on`. Enum members go by id, as an IntEnum equals a number."""
    return id(event) if isinstance(event, Enum) else event


def covering_keys(on: object) -> list[object]:
    """The keys of what is sure to match every event that this item of `on` matches."""
    return [*on.__mro__] if isinstance(on, type) else [event_key(on)]
