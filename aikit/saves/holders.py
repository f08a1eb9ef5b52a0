"""Putting the saved fields of contexts and their parts back, in a way that can be undone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from inspect import getattr_static, isdatadescriptor, ismemberdescriptor
from typing import Any, Self

from attrs import define

from aikit.binding.live import ABSENT
from aikit.common.marks import unsaved_fields
from aikit.conditions.thresholds import same
from aikit.errors import did_you_mean
from aikit.reflection.annotations import annotation_or_any
from aikit.reflection.fields import per_class
from aikit.reflection.layout import layout_of
from aikit.reflection.typecheck import classes_of
from aikit.saves.fields import other_fields, saved_fields
from aikit.saves.places import Location, context_place, part_place
from aikit.saves.records import SavedBrain, SavedPart
from aikit.saves.values.reading import ValueReader
from aikit.saves.values.references import PART


@define(eq=False)
class SavedHolder:
    """A context or a part of today's game, with what the save has for it."""

    target: Any
    values: dict[str, Any]
    links: dict[str, Any]
    place: Location


class Assignments:
    """Assigns saved fields, and can undo those assignments."""

    def __init__(self) -> None:
        self._before: list[tuple[object, str, object]] = []

    def read(self, holders: Sequence[SavedHolder], reader: ValueReader) -> None:
        # The links go first, as a `Saved` field may live on the board that one of them leads to.
        for holder in holders:
            for name, link in _links_of(holder, reader):
                place = holder.place.field(name)
                value = None if link is None else reader.referents.find(link, place)
                if (before := getattr(holder.target, name, ABSENT)) is not value:
                    self._assign(holder.target, name, before, value, place)
        for holder in holders:
            self._read_values(holder, reader)

    def _read_values(self, holder: SavedHolder, reader: ValueReader) -> None:
        target, fields = holder.target, saved_fields(holder.target.__class__)
        for old, item in holder.values.items():
            name = old if old in fields else reader.renames.name(old)
            place = holder.place.field(old)
            if name is None:
                continue
            if name not in fields:
                raise place.error(
                    f"{target.__class__.__name__} has no such Saved field."
                    f"{did_you_mean(name, fields)} "
                    f"Map it with renamed={{{old!r}: ...}}, to a name or to None."
                )
            reader.replacing = before = getattr(target, name, ABSENT)
            value = reader.read(item, reader.registry.expected_of(fields[name]), place)
            reader.replacing = None
            self._assign(target, name, before, value, place)

    def _assign(
        self, target: object, name: str, before: object, value: object, place: Location
    ) -> None:
        with place.running("assigning it"):
            _assign(target, name, value)
        self._before.append((target, name, before))

    @contextmanager
    def undone_on_error(self) -> Iterator[Self]:
        try:
            yield self
        except BaseException:
            for target, name, value in reversed(self._before):
                if value is ABSENT:
                    object.__delattr__(target, name)
                else:
                    _assign(target, name, value)
            raise


def find_holders(
    contexts: Sequence[tuple[object, SavedBrain]], reader: ValueReader
) -> list[SavedHolder]:
    """Pair each saved context and part with an object, and make references resolve to those.

    The contexts' own parts are found first, then the parts of those, and so on.
    """
    reader.begin()
    reader.referents.contexts = {saved.name: ctx for ctx, saved in contexts}
    holders = [SavedHolder(ctx, s.context, s.links, context_place(s.name)) for ctx, s in contexts]
    if parts := reader.tables.parts:
        finder = _PartFinder(parts, [ctx for ctx, _ in contexts], reader)
        found = list(holders)
        while found := finder.linked_from(found) or finder.one_that_is_left():
            holders += found
    return holders


class _PartFinder:
    """Chooses the object in which each saved part is restored.

    As a rule that is the one in the field that held the part. But the game may have assigned such
    fields since, as when a guard changes squad. So each field that held the part votes for the
    object that it holds now, and the parts with the fewest candidates choose first. A part that
    finds no object of its class gets a new one.
    """

    def __init__(self, parts: Sequence[SavedPart], contexts: list[object], reader: ValueReader):
        self._parts, self._reader = parts, reader
        self._found = reader.referents.parts
        self._contexts = {id(ctx) for ctx in contexts}
        self._context_classes = list({ctx.__class__: None for ctx in contexts})
        self._taken = set(self._contexts)
        self._numbers = iter(range(len(parts)))

    def linked_from(self, holders: Sequence[SavedHolder]) -> list[SavedHolder]:
        """Find objects for the parts that these holders link to, and that have none yet."""
        fields: dict[int, list[tuple[SavedHolder, str]]] = {}
        for holder in holders:
            for name, link in _links_of(holder, self._reader):
                number: Any = link.get(PART) if type(link) is dict else None
                is_part = type(number) is int and 0 <= number < len(self._parts)
                if is_part and number not in self._found:
                    fields.setdefault(number, []).append((holder, name))
        candidates = {number: self._candidates(number, fields[number]) for number in fields}
        order = sorted(fields, key=lambda n: (len(candidates[n]), -len(fields[n])))
        return [self._choose(number, candidates[number], *fields[number][0]) for number in order]

    def one_that_is_left(self) -> list[SavedHolder]:
        """Make an object for the next part that nothing links to, such as a former context."""
        for number in self._numbers:
            if number not in self._found:
                place = Location(f"a former {self._parts[number].type}")
                if cls := self._class_among(self._context_classes, number):
                    return [self._settle(number, self._new(cls, number, None, place), place)]
        return []

    def _candidates(self, number: int, fields: list[tuple[SavedHolder, str]]) -> list[object]:
        """The objects of the part's class in those fields, with the most common first."""
        held = [getattr(holder.target, name, None) for holder, name in fields]
        by_id = {
            id(each): each
            for each in held
            if id(each) not in self._contexts and self._class_among([each.__class__], number)
        }
        votes = Counter(id(each) for each in held if id(each) in by_id) if len(by_id) > 1 else None
        return [by_id[key] for key, _ in votes.most_common()] if votes else list(by_id.values())

    def _choose(
        self, number: int, candidates: list[object], holder: SavedHolder, name: str
    ) -> SavedHolder:
        place = part_place(self._parts[number].type, name, holder.place)
        for each in candidates:
            if id(each) not in self._taken:
                return self._settle(number, each, place)
        model = candidates[0] if candidates else None
        declared = classes_of(annotation_or_any(holder.target.__class__, name))
        classes = [*(each.__class__ for each in candidates[:1]), *declared]
        for base in classes:  # the list grows meanwhile
            classes += type.__subclasses__(base)
        cls = self._class_among([*classes, *self._context_classes], number)
        cls = cls or self._reader.class_named(
            self._parts[number].type, self._reader.registry.anything, place
        )
        return self._settle(number, self._new(cls, number, model, place), place)

    def _class_among(self, classes: list[type], number: int) -> type | None:
        old = self._parts[number].type
        names = old, self._reader.renames.name(old)
        return next((cls for cls in classes if cls.__name__ in names and saved_fields(cls)), None)

    def _new(self, cls: type, number: int, model: object, place: Location) -> object:
        """Make an object for a part. What is not saved comes from `model`, or is the default."""
        layout = layout_of(cls)
        given = {} if model is None else layout.attributes(model)
        with place.running(f"making a {cls.__name__}"):
            return layout.build(given, [name for name in layout.defaults if name not in given])

    def _settle(self, number: int, target: object, place: Location) -> SavedHolder:
        self._found[number] = target
        self._taken.add(id(target))
        return SavedHolder(target, self._parts[number].fields, self._parts[number].links, place)


def _links_of(holder: SavedHolder, reader: ValueReader) -> Iterator[tuple[str, Any]]:
    """Yield the saved links under their new names, except fields that are now `Unsaved`."""
    cls = holder.target.__class__
    for old, link in holder.links.items():
        name = old if _has_field(holder.target, old) else reader.renames.name(old)
        if name is not None and not _has_field(holder.target, name):
            raise holder.place.field(old).error(
                f"{cls.__name__} has no such field.{did_you_mean(name, layout_of(cls).fields)} "
                f"Map it with renamed={{{old!r}: ...}}, to a name or to None."
            )
        if name is not None and name not in unsaved_fields(cls):
            yield name, link


def _has_field(target: object, name: str) -> bool:
    cls = target.__class__
    return name in layout_of(cls).fields or name in other_fields(cls).values(target)


def _assign(target: object, name: str, value: object) -> None:
    if name not in _computed_fields(type(target)) or not same(getattr(target, name, ABSENT), value):
        object.__setattr__(target, name, value)


@per_class
def _computed_fields(cls: type) -> set[str]:
    """Return the properties and board fields, which are not rewritten with an equal value."""
    members = {name: getattr_static(cls, name, None) for name in layout_of(cls).readable}
    return {
        x for x, each in members.items() if isdatadescriptor(each) and not ismemberdescriptor(each)
    }
