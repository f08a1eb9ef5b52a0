"""From a user's value to JSON data that says what it was."""

import json
import re
from collections import defaultdict, deque
from enum import Enum, Flag
from math import isfinite
from typing import Any

from aikit.pool import Pool
from aikit.reflection.layout import Layout
from aikit.reflection.typecheck import misfit
from aikit.saves.places import Location, SaveError
from aikit.saves.values.expected_types import Expected
from aikit.saves.values.registry import COLLECTIONS, MAPPINGS, Hook, Registry
from aikit.tokens import Tokens
from aikit.world.api import World
from aikit.world.mail import Message
from aikit.world.state import is_waiting

UNSET = "$"
EXTRA = "+"

# Python refuses to print much longer numbers in decimal.
_MAX_BITS = 2000
# JSON would read these two back as one character.
_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


class ValueWriter:
    """Writes the values of one save. What it accepts, `ValueReader` gives back."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.on_board = False
        self.world: World | None = None
        self.numbers: dict[Message, int] = {}
        self._pools: dict[Tokens, int] = {}
        self._open: set[int] = set()

    def write(self, value: Any, expected: Expected, place: Location) -> Any:
        if not expected.admits(value):
            raise place.error(
                f"it holds {misfit(value, object)}, but is declared as {expected}. "
                "Mend the value or the annotation."
            )
        cls = type(value)
        if _is_plain(value) and not (cls is bool and expected.counts_bool_as_number):
            return value
        place.check_depth()
        if id(value) in self._open:
            raise place.error("the value contains itself. Break the cycle, or add a Hook.")
        self._open.add(id(value))
        try:
            if cls is list:
                return self._items(value, expected, place)
            if cls is dict and all(type(k) is str and _is_bare_key(k) for k in value):
                return {
                    key: self.write(item, expected.value(dict, key), place.item(key))
                    for key, item in value.items()
                }
            hook = self.registry.hook_for(cls)
            tagged = (
                hook.cls
                if hook
                else type
                if isinstance(value, type)
                else Pool
                if isinstance(value, Pool)
                else cls
            )
            content = self.content(value, expected, place)
            return {f"${self.name_for(tagged, expected, place)}": content}
        finally:
            self._open.remove(id(value))

    def content(self, value: Any, expected: Expected, place: Location, model: object = None) -> Any:
        """What stands under a value's tag. `model` is the instance that a state is copied from."""
        cls = type(value)
        if hook := self.registry.hook_for(cls):
            return self._hooked(value, hook, place)
        if cls in (bool, int, float, str):
            return _scalar(value, place)
        if cls in COLLECTIONS:
            items = self._items(value, expected, place)
            if cls is deque:
                return {"maxlen": value.maxlen, "items": items}
            return items if cls is tuple else sorted(items, key=json.dumps)
        if cls in MAPPINGS:
            return self._mapping(value, expected, place)
        if isinstance(value, Flag):
            return value.value
        if isinstance(value, Enum) and cls.__members__.get(value.name) is value:
            return value.name
        if isinstance(value, type):
            return self.name_for(value, expected, place)
        if isinstance(value, Tokens) and cls is Tokens:
            return self._pool(value, place)
        if isinstance(value, Pool):
            if not self.on_board:
                raise place.error(
                    "a Pool is the game's. Reach it through the context, and do not save it here."
                )
            return None
        if isinstance(value, Message):
            if is_waiting(value, outside=self.world):
                raise place.error("its message is waiting in a world. Save that world as a whole.")
            return self.numbers.get(value)
        if layout := self.registry.data_layout(cls):
            return self._attributes(value, layout, expected, place, model)
        raise place.error(
            f"{misfit(value, object)} cannot be saved. Add Hook({cls.__name__}, save, load) to "
            "types=[...], or the class alone if it is plain Python whose attributes are its data."
        )

    def name_for(self, cls: type, expected: Expected, place: Location) -> str:
        name = self.registry.name_for(cls, expected)
        if name is None:
            raise place.error(
                f"a restore could not tell which class {cls.__name__} is. "
                "Add it to types=[...], once, when you save and when you restore."
            )
        return name

    def _items(self, items: Any, expected: Expected, place: Location) -> list[Any]:
        cls = type(items)
        return [self.write(x, expected.item(cls, i), place.item(i)) for i, x in enumerate(items)]

    def _mapping(self, mapping: Any, expected: Expected, place: Location) -> Any:
        cls = type(mapping)
        pairs = [
            [
                self.write(key, expected.item(cls), place.item(key)),
                self.write(item, expected.value(cls, key), place.item(key)),
            ]
            for key, item in mapping.items()
        ]
        if cls is not defaultdict:
            return pairs
        at = place.field("default_factory")
        factory = self.write(mapping.default_factory, self.registry.anything, at)
        return {"factory": factory, "items": pairs}

    def _hooked(self, value: object, hook: Hook[Any], place: Location) -> Any:
        cls, name = type(value), hook.cls.__name__
        with place.running(f"the hook for {name}"):
            plain = hook.save(value)
            if cls is not hook.cls and type(hook.load(plain)) is not cls:
                raise place.error(
                    f"the hook for {name} does not give back a {cls.__name__}. Add a Hook for that."
                )
        return self.write(plain, self.registry.anything, place.field("save()"))

    def _pool(self, pool: Tokens, place: Location) -> dict[str, int]:
        if not self.on_board and pool not in self._pools:
            raise place.error(
                "this pool of tokens is on no board in the save, so it would come back as a "
                "copy. Reach it through the context, and do not keep it here."
            )
        return {"id": self._pools.setdefault(pool, len(self._pools)), "capacity": pool.capacity}

    def _attributes(
        self, value: object, layout: Layout, expected: Expected, place: Location, model: object
    ) -> dict[str, Any]:
        held = layout.attributes(value)
        given = layout.attributes(model) if type(model) is layout.cls else layout.constants
        written: dict[str, Any] = {
            name: {UNSET: None} for name in layout.fields if name not in held
        }
        for name, item in held.items():
            try:
                data = self.write(item, expected.field(layout.cls, name), place.field(name))
            except SaveError:
                # A callback that is still the configured one is part of the program.
                if name in layout.fields and name in given and given[name] is item:
                    continue
                raise
            written[name if name in layout.fields else EXTRA + name] = data
        return written


def _is_plain(value: Any) -> bool:
    cls = type(value)
    if cls is float:
        return isfinite(value)
    if cls is int:
        return bool(value.bit_length() <= _MAX_BITS)
    if cls is str:
        return not _SURROGATE_PAIR.search(value)
    return cls is bool or value is None


def _is_bare_key(key: str) -> bool:
    return not key.startswith("$") and _is_plain(key)


def _scalar(value: Any, place: Location) -> object:
    if type(value) is str:
        raise place.error(f"{value!a} has surrogates that JSON would join. Decode it properly.")
    return value if type(value) is bool else hex(value) if type(value) is int else repr(value)
