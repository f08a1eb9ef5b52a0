"""From JSON data back to a user's value, checked against the annotations of today."""

import reprlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum, Flag
from itertools import chain
from math import isfinite
from typing import Any

from aikit.errors import did_you_mean
from aikit.pool import Pool
from aikit.reflection.immutability import is_value_class
from aikit.reflection.layout import Layout
from aikit.reflection.signatures import takes
from aikit.reflection.typecheck import misfit
from aikit.saves.places import Location
from aikit.saves.records import SavedTables
from aikit.saves.renames import Renames
from aikit.saves.values.expected_types import Expected
from aikit.saves.values.references import SHARED, Referents
from aikit.saves.values.registry import COLLECTIONS, MAPPINGS, Registry
from aikit.saves.values.writing import EXTRA, UNSET
from aikit.tokens import Tokens
from aikit.world.mail import Message
from aikit.world.state import spent_message


class ValueReader:
    """Reads the values of one save. It changes nothing that exists."""

    def __init__(self, registry: Registry, renames: Renames, tables: SavedTables) -> None:
        self.registry, self.renames, self.tables = registry, renames, tables
        self.referents = Referents(renames)
        self._shared: dict[int, object] = {}
        self._immutables: dict[tuple[object, ...], object] = {}
        self.messages: dict[int, Message] = {}
        self.replacing: object = None  # what the key that is being read holds now
        self._used: set[Tokens] = set()
        self._pools: dict[int, Tokens] = {}

    def begin(self) -> None:
        """Forget the objects of an earlier reading of the save, which was only a trial."""
        self._shared, self.referents.parts = {}, {}

    def read(self, data: Any, expected: Expected, place: Location) -> Any:
        value = self._value(data, expected, place)
        if not expected.admits(value) or (type(data) is bool and expected.counts_bool_as_number):
            raise place.error(f"the save has {misfit(value, object)}, where {expected} is wanted.")
        return value

    def content(
        self,
        cls: Any,
        data: Any,
        expected: Expected,
        place: Location,
        model: Callable[[], object] | None = None,
    ) -> Any:
        """Build a `cls` from the data under its tag. `model` makes one to take new fields from."""
        if hook := self.registry.hook_for(cls):
            plain = self.read(data, self.registry.anything, place.field("save()"))
            with place.running(f"the hook for {hook.cls.__name__}"):
                value = hook.load(plain)
            if not isinstance(value, cls):
                raise place.error(f"the hook for {cls.__name__} gave {misfit(value, object)}.")
            return value
        if cls in (bool, int, float):
            return _scalar(cls, data, place)
        if cls in COLLECTIONS:
            return self._collection(cls, data, expected, place)
        if cls in MAPPINGS:
            return self._mapping(cls, data, expected, place)
        if issubclass(cls, Enum):
            return _member(cls, data, place)
        if cls is type:
            return self.class_named(_checked(str, data, place), expected, place)
        if cls is Tokens:
            return self._pool(data, place)
        if cls is Pool:
            pool = _follow(self.replacing, place)
            if not isinstance(pool, Pool):
                raise place.error(
                    "a save holds no Pool's items. Put the Pool there before you restore."
                )
            return pool
        if cls is Message:
            if data is not None and _checked(int, data, place) not in self.messages:
                raise place.error(f"message {data} is not in the save. It is damaged.")
            return spent_message() if data is None else self.messages[data]
        if layout := self.registry.data_layout(cls):
            return self._instance(layout, data, expected, place, model)
        raise place.error(f"a {cls.__name__} cannot be loaded. Give the types that saved it.")

    def class_named(self, name: str, expected: Expected, place: Location) -> type:
        found = self.registry.classes(name, expected)
        if not found:
            found = self.registry.classes(self.renames.name(name) or name, expected)
        if len(found) != 1:
            raise place.error(
                f"the save names the class {reprlib.repr(name)}, which is "
                f"{'ambiguous' if found else 'not known'} here. "
                "Add it to types=[...], or map it with renamed={...}."
            )
        return found[0]

    def _value(self, data: Any, expected: Expected, place: Location) -> Any:
        cls = type(data)
        if data is None or cls in (bool, int, str) or (cls is float and isfinite(data)):
            return data
        place.check_depth()
        if cls is list:
            return self._items(list, data, expected, place)
        if cls is not dict or not all(type(key) is str for key in data):
            raise place.error(f"{misfit(data, object)} is not JSON data. The save is damaged.")
        if not any(key.startswith("$") for key in data):
            return {
                key: self.read(item, expected.value(dict, key), place.item(key))
                for key, item in data.items()
            }
        if len(data) != 1:
            raise place.error(f"{reprlib.repr(data)} has keys beside its tag. The save is damaged.")
        ((tag, content),) = data.items()
        if tag == SHARED:
            return self._shared_value(content, expected, place)
        if tag.startswith("$@"):
            return self.referents.find(data, place)
        return self.content(self.class_named(tag[1:], expected, place), content, expected, place)

    def _shared_value(self, number: Any, expected: Expected, place: Location) -> object:
        if _checked(int, number, place) not in self._shared:
            table = self.tables.shared
            data: Any = table[number] if 0 <= number < len(table) else None
            if type(data) not in (list, dict) or SHARED in data:
                raise place.error(f"the save has no shared value {number}. It is damaged.")
            self._shared[number] = self._value(data, expected, place)
        return self._shared[number]

    def _joined(self, value: object, contents: Iterable[object]) -> object:
        """Intern a frozen value: return the first that was read with this class and contents.

        A save does not say which of its small immutable values were one object.
        """
        if not is_value_class(type(value)):
            return value
        return self._immutables.setdefault((type(value), *map(_sameness, contents)), value)

    def _items(self, cls: type, data: Any, expected: Expected, place: Location) -> list[Any]:
        items = enumerate(_checked(list, data, place))
        return [self.read(item, expected.item(cls, i), place.item(i)) for i, item in items]

    def _collection(self, cls: Any, data: Any, expected: Expected, place: Location) -> Any:
        options = []
        if cls is deque:
            maxlen, data = _parts(data, ("maxlen", "items"), place)
            options.append(None if maxlen is None else _checked(int, maxlen, place))
        items = self._items(cls, data, expected, place)
        with place.running(f"making a {cls.__name__}"):
            return self._joined(cls(items, *options), items)

    def _mapping(self, cls: Any, data: Any, expected: Expected, place: Location) -> Any:
        options = []
        if cls is defaultdict:
            factory, data = _parts(data, ("factory", "items"), place)
            options.append(
                self.read(factory, self.registry.anything, place.field("default_factory"))
            )
        with place.running(f"making a {cls.__name__}"):
            mapping = cls(*options)
            for index, pair in enumerate(_checked(list, data, place)):
                saved_key, item = _checked(list, pair, place)
                key = self.read(saved_key, expected.item(cls), place.item(index))
                mapping[key] = self.read(item, expected.value(cls, key), place.item(key))
        return mapping

    def _pool(self, data: Any, place: Location) -> Tokens:
        """Read a `Tokens`. Reuse the present one if it fits, since others may hold it."""
        number, capacity = (
            _checked(int, x, place) for x in _parts(data, ("id", "capacity"), place)
        )
        if number not in self._pools:
            pool = _follow(self.replacing, place)
            if type(pool) is not Tokens or pool.capacity != capacity or pool in self._used:
                with place.running("making a pool"):
                    pool = Tokens(capacity)
            self._pools[number] = pool
            self._used.add(pool)
        return self._pools[number]

    def _instance(
        self,
        layout: Layout,
        data: Any,
        expected: Expected,
        place: Location,
        model: Callable[[], object] | None,
    ) -> Any:
        cls = layout.cls
        values, saved = {}, set()
        for key, item in _checked(dict, data, place).items():
            name = _checked(str, key, place).removeprefix(EXTRA)
            if name not in layout.fields and not _is_extra(layout, name, key != name, item):
                raise place.error(
                    f"{cls.__name__} has no field {name!r}.{did_you_mean(name, layout.fields)}"
                )
            saved.add(name)
            if item != {UNSET: None}:
                values[name] = self.read(item, expected.field(cls, name), place.field(name))

        new = [name for name in layout.fields if name not in saved]
        with place.running(f"making a {cls.__name__}"):
            if model is None and _only_its_constructor_knows(layout, new):
                model = cls
            if model is not None and (new or layout.may_have_more):
                given = layout.attributes(model())
                wanted = given.keys() - saved if layout.may_have_more else new
                values |= {name: given[name] for name in given if name in wanted}
            new = [name for name in new if name not in values]
            for name in new:
                if name not in layout.defaults and not _may_lack(layout, name, model is not None):
                    raise place.error(
                        f"the save has no value for {cls.__name__}.{name}. Give it a default."
                    )
            instance = layout.build(values, [name for name in new if name in layout.defaults])
        return instance if new else self._joined(instance, chain(values, values.values()))


def _sameness(value: Any) -> object:
    """A key that two values share only if either could stand in the other's place."""
    cls = type(value)
    if cls is str or cls is bytes:
        return value
    # 1 and 1.0 are equal, and so are 0.0 and -0.0.
    return (value,) if cls is int else (value.hex(),) if cls is float else id(value)


def _is_extra(layout: Layout, name: str, marked: bool, item: object) -> bool:
    """Whether a saved attribute that is not one of the class's fields can be loaded anyway."""
    has_room = layout.can_hold(name) or item == {UNSET: None}
    return has_room and (marked or layout.may_be_field(name))


def _only_its_constructor_knows(layout: Layout, new: list[str]) -> bool:
    unknown = layout.may_have_more or any(name not in layout.defaults for name in new)
    return unknown and takes(layout.cls, 0)


def _may_lack(layout: Layout, name: str, constructed: bool) -> bool:
    """Whether a plain class does without this attribute, or has it on the class."""
    inherited = hasattr(layout.cls, name) and name not in layout.slots
    return name not in layout.declared and (constructed or inherited)


def _checked(cls: type, data: Any, place: Location) -> Any:
    if type(data) is not cls:
        raise place.error(f"the save has {misfit(data, object)}, where {cls.__name__} is wanted.")
    return data


def _parts(data: Any, keys: tuple[str, ...], place: Location) -> list[Any]:
    if _checked(dict, data, place).keys() != set(keys):
        raise place.error(f"the save has {reprlib.repr(data)}, where {keys} are the keys wanted.")
    return [data[key] for key in keys]


def _scalar(cls: type, data: Any, place: Location) -> object:
    _checked(bool if cls is bool else str, data, place)
    with place.running(f"reading a {cls.__name__}"):
        return int(data, 16) if cls is int else cls(data)


def _member(cls: type[Enum], data: Any, place: Location) -> Enum:
    if issubclass(cls, Flag):
        with place.running(f"making a {cls.__name__}"):
            return cls(_checked(int, data, place))
    if _checked(str, data, place) not in cls.__members__:
        hint = did_you_mean(data, cls.__members__)
        raise place.error(f"{cls.__name__} has no member {data!r}.{hint}")
    return cls[data]


def _follow(value: Any, place: Location) -> Any:
    """Return the object at `place` inside `value`, or None."""
    with suppress(AttributeError, LookupError, TypeError):
        for each in place.chain()[1:]:
            if each.is_field:
                value = getattr(value, str(each.step))
            else:
                value = value.get(each.step) if isinstance(value, dict) else value[each.step]
        return value
    return None
