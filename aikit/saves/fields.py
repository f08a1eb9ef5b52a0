"""What a save does with each field of a context, going by its mark, its type and its value."""

from enum import Enum, auto
from functools import partial
from inspect import getattr_static, isabstract, ismemberdescriptor, isroutine
from types import NoneType
from typing import Any, get_args

from typing_extensions import is_protocol

from aikit.blackboard import Blackboard, FactMap
from aikit.common.marks import SAVED, UNSAVED, mark_in, mark_of
from aikit.engine.tooling import Me
from aikit.errors import DefinitionError
from aikit.pool import Pool
from aikit.reflection.annotations import annotation_of, annotation_or_any, field_names
from aikit.reflection.fields import per_class
from aikit.reflection.forms import alternatives
from aikit.reflection.layout import layout_of
from aikit.reflection.typecheck import runtime_class
from aikit.saves.places import SaveError
from aikit.services.records import gathered_type
from aikit.tokens import Tokens

_NO_DATA = (FactMap, Pool, Tokens, Me, partial, type)
# `Sequence[int]` and `Real` are abstract too, but they stand for data, and not for a service.
_ABSTRACT_DATA = ("collections.abc", "numbers", "typing")


class Treatment(Enum):
    """What becomes of a field that is not `Saved`."""

    LINKED = auto()  # it leads to a board or a part, and a restore makes it lead there again
    LEFT_OUT = auto()  # the game looks after it
    UNDECIDED = auto()  # it needs a mark


@per_class
def saved_fields(cls: type) -> dict[str, object]:
    """Map each field that is marked `Saved` to its annotation."""
    found = {}
    for name in field_names(cls):
        mark = mark_of(cls, name)
        if mark == SAVED:
            try:
                found[name] = annotation_of(cls, name)
            except DefinitionError as error:
                raise SaveError(str(error)) from None
        elif mark is None and _has_saved_inside(annotation_or_any(cls, name)):
            raise SaveError(
                f"{cls.__name__}.{name} has Saved inside its type, where it would save nothing. "
                "Put it around the whole type, as in Saved[list[int]]."
            )
    return found


class OtherFields:
    """The fields of one class that are not `Saved`. Get one from `other_fields`."""

    def __init__(self, cls: type) -> None:
        self._cls = cls
        self._layout = layout_of(cls)
        self._saved = saved_fields(cls)
        # A plain class may keep a field's first value on the class, until an instance assigns it.
        on_class = {name: getattr_static(cls, name, self) for name in self._layout.fields}
        self._on_class = {
            name: value
            for name, value in on_class.items()
            if value is not self and not hasattr(type(value), "__get__")
        }
        self._treatments: dict[tuple[str, type], Treatment] = {}

    def values(self, holder: object) -> dict[str, Any]:
        """Return the values of these fields. No property runs, so live fields are left out."""
        held = self._on_class | self._layout.attributes(holder)
        for name in (*self._saved, *getattr(type(holder), "_live_fields", ())):
            held.pop(name, None)
        return held

    def treatment(self, name: str, value: object) -> Treatment:
        """Return what a save does with a field while it holds a value of this class."""
        key = name, type(value)
        if key not in self._treatments:
            self._treatments[key] = self._decide(name, value)
        return self._treatments[key]

    def _decide(self, name: str, value: object) -> Treatment:
        if mark_of(self._cls, name) == UNSAVED or self._is_cached_property(name):
            return Treatment.LEFT_OUT
        annotation = annotation_or_any(self._cls, name)
        if gathered_type(annotation) is not None:
            return Treatment.LEFT_OUT
        options = map(runtime_class, alternatives(annotation))
        declared = [cls for cls in options if cls is not NoneType]
        classes = declared if value is None else [type(value)]
        if classes and all(issubclass(cls, Blackboard) or saved_fields(cls) for cls in classes):
            return Treatment.LINKED
        if name.startswith("_") or issubclass(type(value), _NO_DATA) or isroutine(value):
            return Treatment.LEFT_OUT
        if declared and all(map(_holds_no_data, declared)):
            return Treatment.LEFT_OUT
        return Treatment.UNDECIDED

    def _is_cached_property(self, name: str) -> bool:
        if name in self._layout.fields:
            return False
        member = getattr_static(self._cls, name, None)
        if ismemberdescriptor(member):
            # attrs gives each cached property a slot, and has no other slots but its fields.
            return "__attrs_attrs__" in vars(member.__objclass__)
        return hasattr(type(member), "__get__") and not hasattr(type(member), "__set__")


other_fields = per_class(OtherFields)


def _holds_no_data(cls: type) -> bool:
    if cls.__module__ in _ABSTRACT_DATA:
        return cls.__name__ == "Callable"
    return issubclass(cls, _NO_DATA) or is_protocol(cls) or isabstract(cls)


def _has_saved_inside(annotation: object) -> bool:
    return any(mark_in(each) == SAVED or _has_saved_inside(each) for each in get_args(annotation))
