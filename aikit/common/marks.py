"""`Saved` and `Unsaved`, which say whose job it is to save a field of a context."""

import re
from typing import Annotated, Final, TypeAlias, TypeVar

from aikit.errors import DefinitionError
from aikit.reflection.annotations import UnresolvedError, annotation_of, field_names
from aikit.reflection.fields import per_class
from aikit.reflection.forms import annotated_with

T = TypeVar("T")

SAVED: Final = "aikit.saves.Saved"
UNSAVED: Final = "aikit.saves.Unsaved"

Saved: TypeAlias = Annotated[T, SAVED]
"""Marks a field of a context for its brain's save, as in `hp: Saved[int] = 100`.

A restore assigns the field, without running its converter or validator. Mark it in the class body:
Python discards the annotation of `self.hp`. A subclass inherits the mark.
"""

Unsaved: TypeAlias = Annotated[T, UNSAVED]
"""Marks a field of a context that the game looks after itself, as in `level: Unsaved[Level]`.

A save leaves the field out, and a restore leaves it alone. A state that holds the field's object
gets, at a restore, the object that the field holds then. A subclass inherits the mark.
"""

_MARK_IN_TEXT = re.compile(r"\b(Saved|Unsaved)\[")


def mark_in(annotation: object) -> str | None:
    """Return the mark in an annotation: `SAVED`, `UNSAVED` or None. The outermost one counts."""
    texts = [each for each in annotated_with(annotation) if isinstance(each, str)]
    return next((each for each in reversed(texts) if each in (SAVED, UNSAVED)), None)


def mark_of(cls: type, name: str) -> str | None:
    """The mark of an attribute, from the nearest class that gives it one."""
    for base in cls.__mro__[:-1]:
        try:
            mark = mark_in(annotation_of(base, name))
        except UnresolvedError as error:
            # The type of an unsaved field is often imported only for type checkers.
            in_text = _MARK_IN_TEXT.search(str(error))
            mark = mark_in(error.guess) or (in_text and f"aikit.saves.{in_text[1]}")
        except DefinitionError:
            continue
        if mark:
            return mark
    return None


@per_class
def unsaved_fields(cls: type) -> frozenset[str]:
    """The fields of a class that are marked `Unsaved`."""
    return frozenset(name for name in field_names(cls) if mark_of(cls, name) == UNSAVED)
