"""Finding a context's `Me`, and attaching it to a brain."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from aikit.binding.providers import SelfMade
from aikit.engine.core import Core
from aikit.errors import DefinitionError, UsageError
from aikit.reflection.annotations import annotation_or_any
from aikit.reflection.fields import per_class
from aikit.reflection.forms import alternatives
from aikit.reflection.layout import layout_of


class BrainLink(SelfMade):
    """The base of `Me`: a weak reference to a brain, so that the two form no cycle."""

    __slots__ = ("_brain",)

    def __init__(self) -> None:
        self._brain: weakref.ref[Any] | None = None


def _may_be_link(annotation: object) -> bool:
    return annotation in (Any, object) or getattr(annotation, "__base__", None) is BrainLink


@per_class
def _likely_slots(cls: type) -> tuple[Any, ...]:
    """List the slots that may hold a Me, by their annotations or for lack of any."""
    return tuple(
        slot
        for name, slot in layout_of(cls).slots.items()
        if cls.__module__ != "builtins" and not name.startswith("_live_")
        if any(_may_be_link(each) for each in alternatives(annotation_or_any(cls, name)))
    )


def me_in(ctx: Any) -> BrainLink | None:
    """Return the `Me` in a context's fields, or None. No property or `__getattr__` runs."""
    cls = type(ctx)
    slots = _likely_slots(cls)
    if not slots and not cls.__dictoffset__:
        return None
    held = list(object.__getattribute__(ctx, "__dict__").values()) if cls.__dictoffset__ else []
    for slot in slots:
        try:
            held.append(slot.__get__(ctx))
        except AttributeError:
            continue
    found = {each for each in held if type(each).__base__ is BrainLink}
    if len(found) > 1:
        raise DefinitionError(f"this {cls.__name__} has {len(found)} fields of type Me. Keep one.")
    return found.pop() if found else None


def holder_of(me: BrainLink) -> Any:
    """Return the brain that `me` is attached to, or None."""
    return None if me._brain is None else me._brain()


def check_free(me: BrainLink, brain: Core) -> None:
    other = holder_of(me)
    if (
        other not in (None, brain)
        and other
        and other._config.running
        and not other._config.runtime.muted
    ):
        raise UsageError(
            f"brain {brain._name!r} cannot have this context's Me, which the running brain "
            f"{other._name!r} has. Give each context its own, with field(factory=Me)."
        )


def attach(me: BrainLink, brain: Core | None) -> None:
    me._brain = None if brain is None else weakref.ref(brain)


@contextmanager
def standing_in(brain: Core) -> Iterator[None]:
    """Inside the block, attach the context's `Me` to a dry twin, or a brain that is yet to run."""
    me = me_in(brain._ctx)
    real = holder_of(me) if me else None
    try:
        if me:
            attach(me, brain)
        yield
    finally:
        if me:
            attach(me, real)
