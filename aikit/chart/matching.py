"""Which events a rule's `on` takes."""

from enum import Enum, Flag
from numbers import Integral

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


def near_miss(on: object, event: object) -> str | None:
    """Why an event that did not match this item of `on` looks as if it was meant to."""
    theirs, ours = type(event), on if isinstance(on, type) else type(on)
    if not issubclass(theirs, ours) and any(_are_namesakes(ours, each) for each in theirs.__mro__):
        return (
            f"its class is another {ours.__name__}, as happens when a module or a notebook cell is "
            "run again. Build the machine again too."
        )
    if isinstance(on, Flag) and isinstance(event, type(on)) and on.value & event.value:
        return f"a mask is matched whole. Use on={ours.__name__} with a `where` to test one flag."
    has_value = [isinstance(each, Enum) and isinstance(each, str | int) for each in (on, event)]
    is_plain = isinstance(event, str | Integral) and theirs is not bool
    if sum(has_value) == 1 and is_plain and on == event:
        return "an enum member is matched by identity, not by its value. Use one form in both."
    return None


def _are_namesakes(one: type, other: type) -> bool:
    return (one.__module__, one.__qualname__) == (other.__module__, other.__qualname__)
