"""The fields of a context that are marked `Saved`."""

from collections.abc import Iterator
from contextlib import contextmanager
from inspect import getattr_static, isdatadescriptor, ismemberdescriptor
from typing import Annotated, Any, Final, Self, TypeAlias, TypeVar, get_args

from aikit.binding.live import ABSENT
from aikit.conditions.thresholds import same
from aikit.errors import DefinitionError, did_you_mean
from aikit.reflection.annotations import annotation_of, field_names
from aikit.reflection.fields import per_class
from aikit.reflection.forms import annotated_with
from aikit.saves.places import Location, SaveError
from aikit.saves.values.reading import ValueReader
from aikit.saves.values.writing import ValueWriter

T = TypeVar("T")

_MARK: Final = "aikit.saves.Saved"

Saved: TypeAlias = Annotated[T, _MARK]
"""Marks a field of a context for its brain's save, as in `hp: Saved[int] = 100`.

A restore assigns the field, without running its converter or validator. Mark it in the class body:
Python discards the annotation of `self.hp`. To keep what lies inside `body`, mark `body` itself.
"""


@per_class
def _saved_fields(cls: type) -> dict[str, object]:
    found = {}
    for name in field_names(cls):
        try:
            annotation = annotation_of(cls, name)
        except DefinitionError as error:
            if "Saved" in str(error):  # it would be left out without a word
                raise SaveError(str(error)) from None
            continue
        if _is_marked(annotation):
            found[name] = annotation
        elif _has_marked_part(annotation):
            raise SaveError(
                f"{cls.__name__}.{name} has Saved inside its type, where it would save nothing. "
                "Put it around the whole type, as in Saved[list[int]]."
            )
    return found


def _is_marked(annotation: object) -> bool:
    return any(isinstance(each, str) and each == _MARK for each in annotated_with(annotation))


def _has_marked_part(annotation: object) -> bool:
    return any(_is_marked(each) or _has_marked_part(each) for each in get_args(annotation))


def write_context(ctx: object, brain: str, writer: ValueWriter) -> dict[str, Any]:
    data = {}
    for name, annotation in _saved_fields(ctx.__class__).items():
        place = _place(brain).field(name)
        with place.running("reading it"):
            value = getattr(ctx, name)
        data[name] = writer.write(value, writer.registry.expected_of(annotation), place)
    return data


class Assignments:
    """Assigns saved fields, and can take that back."""

    def __init__(self) -> None:
        self._before: list[tuple[object, str, object]] = []

    def read(self, ctx: object, brain: str, data: dict[str, Any], reader: ValueReader) -> None:
        fields = _saved_fields(ctx.__class__)
        for old, item in data.items():
            name = old if old in fields else reader.renames.name(old)
            place = _place(brain).field(old)
            if name is None:
                continue
            if name not in fields:
                raise place.error(
                    f"{ctx.__class__.__name__} has no such Saved field."
                    f"{did_you_mean(name, fields)} "
                    f"Map it with renamed={{{old!r}: ...}}, to a name or to None."
                )
            reader.replacing = before = getattr(ctx, name, ABSENT)
            value = reader.read(item, reader.registry.expected_of(fields[name]), place)
            reader.replacing = None
            with place.running("assigning it"):
                _assign(ctx, name, value)
            self._before.append((ctx, name, before))

    @contextmanager
    def undone_on_error(self) -> Iterator[Self]:
        try:
            yield self
        except BaseException:
            for ctx, name, value in reversed(self._before):
                if value is ABSENT:
                    object.__delattr__(ctx, name)
                else:
                    _assign(ctx, name, value)
            raise


def _assign(ctx: object, name: str, value: object) -> None:
    found = getattr_static(type(ctx), name, None)
    if not isdatadescriptor(found) or ismemberdescriptor(found):
        object.__setattr__(ctx, name, value)
    elif not same(getattr(ctx, name, ABSENT), value):
        # It is a property or lives on a board, where a needless write would renew its age.
        object.__setattr__(ctx, name, value)


def _place(brain: str) -> Location:
    return Location(f"the context of brain {brain!r}")
