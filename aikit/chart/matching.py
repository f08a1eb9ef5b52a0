"""Which events a rule's `on` takes."""

from collections.abc import Iterator
from enum import Enum, EnumType, Flag
from numbers import Integral

from aikit.errors import DefinitionError
from aikit.states import label

NAMED = (str, Enum)  # the events that are matched by what they are, and not only by their class


def checked_events(on: object) -> tuple[object, ...]:
    """Check what was given as `on=`, and return it as a tuple of events."""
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
    """Whether `on` takes the event. Text and an enum member that equals it stand for each other."""
    for each in on:
        if is_named_by(each, event):
            return True
    return isinstance(event, str) and _other_form(on, event) is not None


def is_named_by(on: object, event: object) -> bool:
    """Whether this item of `on` takes the event in the very form in which it was sent."""
    if isinstance(on, type):
        return isinstance(event, on)
    return on is event or (isinstance(event, NAMED) and event_key(event) == event_key(on))


def as_named(on: tuple[object, ...], event: object) -> object:
    """Convert text to the enum member that `on` names, or the reverse, for `where` and `do`."""
    if not isinstance(event, str):
        return event
    for each in on:
        if each is event or is_named_by(each, event):
            return event
    other = _other_form(on, event)
    return event if other is None else other


def _other_form(on: tuple[object, ...], event: str) -> str | None:
    """The enum member in `on` that equals this text, or the text that equals this member."""
    for text in _texts(on):
        if isinstance(text, Enum) != isinstance(event, Enum) and text == event:
            return text
    return None


def _texts(on: tuple[object, ...]) -> Iterator[str]:
    for each in on:
        if isinstance(each, str):
            yield each
        elif isinstance(each, EnumType) and str in each.__mro__:
            yield from each


def event_key(event: object) -> object:
    """Return a dict key for one item of `on`. Enum members go by id, as IntEnums equal ints."""
    return id(event) if isinstance(event, Enum) else event


def naming_keys(on: tuple[object, ...]) -> frozenset[object]:
    """The keys of all that `on` names, with the text of each enum member that is a string."""
    return frozenset([*map(event_key, on), *map(str.__str__, _texts(on))])


def covering_keys(on: object) -> list[object]:
    """List the keys of the `on` items that match every event that this item matches."""
    return [*on.__mro__] if isinstance(on, type) else [*naming_keys((on,))]


def may_nearly_match(on: object, theirs: type) -> bool:
    """Whether `near_miss` can find fault with any event of the class `theirs`."""
    ours = _class_of(on)
    is_mask = isinstance(on, Flag) and issubclass(theirs, ours)
    return is_mask or _is_namesake(ours, theirs) or _is_number_for_member(ours, theirs)


def near_miss(on: object, event: object) -> str | None:
    """Return why an unmatched event looks meant for this item of `on`, or None if it does not."""
    ours, theirs = _class_of(on), type(event)
    if _is_namesake(ours, theirs):
        return (
            f"its class is another {ours.__name__}, as happens when a module or a notebook cell is "
            "run again. Build the machine again too."
        )
    if isinstance(on, Flag) and isinstance(event, type(on)) and on.value & event.value:
        return f"a mask is matched whole. Use on={ours.__name__} with a `where` to test one flag."
    if _is_number_for_member(ours, theirs):
        members: list[object] = [*on] if isinstance(on, EnumType) else [on]
        if event in members:
            return f"a number is no enum member. Send {ours.__name__}({event})."
    return None


def _class_of(on: object) -> type:
    return on if isinstance(on, type) else type(on)


def _is_namesake(ours: type, theirs: type) -> bool:
    name = ours.__module__, ours.__qualname__
    return not issubclass(theirs, ours) and any(
        (each.__module__, each.__qualname__) == name for each in theirs.__mro__
    )


def _is_number_for_member(ours: type, theirs: type) -> bool:
    is_number = issubclass(theirs, Integral) and not issubclass(theirs, Enum | bool)
    return is_number and issubclass(ours, Enum) and issubclass(ours, int)
