"""From a user's value to JSON data that says what it was."""

import json
import re
from collections import Counter, defaultdict, deque
from contextlib import suppress
from enum import Enum, Flag
from math import isfinite
from typing import Any

from aikit.common.marks import unsaved_fields
from aikit.pool import Pool
from aikit.reflection.fields import per_class
from aikit.reflection.immutability import is_immutable, is_value_class
from aikit.reflection.layout import Layout
from aikit.reflection.signatures import takes
from aikit.reflection.typecheck import misfit
from aikit.saves.places import Location, SaveError
from aikit.saves.values.expected_types import Expected
from aikit.saves.values.references import References
from aikit.saves.values.registry import COLLECTIONS, MAPPINGS, STANDARD_HOOKS, Hook, Registry
from aikit.saves.values.sharing import Written
from aikit.tokens import Tokens
from aikit.world.api import World
from aikit.world.mail import Message
from aikit.world.state import is_waiting

UNSET = "$"
EXTRA = "+"
SCALARS = frozenset({type(None), bool, int, float, str})

# An immutable value with more items than this inside is written once, however many hold it.
_FEW_ITEMS = 64
# Python refuses to print much longer numbers in decimal.
_MAX_BITS = 2000
# JSON would read these two back as one character.
_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


class ValueWriter:
    """Writes the values of one save. What it accepts, `ValueReader` gives back.

    A save is written and read in the same phases: the boards, then the contexts, then the rest.
    """

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.references = References()
        self.on_board = False
        self.world: World | None = None
        self.numbers: dict[Message, int] = {}
        self.step_lists: dict[tuple[tuple[str, ...], ...], int] = {}  # each machine's, numbered
        self._pools: dict[Tokens, int] = {}
        self._phase = 0
        self._open: set[int] = set()
        self._immutable: dict[int, bool] = {}
        self._written: dict[int, Written] = {}  # by the `id` of the value
        self._repeated: dict[int, Written] = {}  # by the `id` of the data
        self._states: list[tuple[object, Any, Location]] = []
        # Running totals, whose growth while a value is written tells what is inside it.
        self._items_written = self._mutables_written = self._deepest = 0

    def next_phase(self) -> None:
        self._phase += 1

    def is_immutable(self, value: object) -> bool:
        return type(value) in SCALARS or is_immutable(value, self._immutable)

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
        references, key = self.references, id(value)
        if key in references.named:
            return references.to(value)
        if cls in references.context_classes and not self.registry.hook_for(value.__class__):
            return references.adopt(value)
        if key in self._written:
            return self._again(self._written[key], expected, place)
        if key in references.in_fields:
            return self._of_field(value, expected, place)
        return self._anew(value, expected, place)

    def note_state(self, instance: object, data: Any, place: Location) -> None:
        """Note the content that was written for a state, whose instance others may hold too."""
        cls = type(instance)
        if not is_value_class(cls) and not self.registry.hook_for(cls):
            self._states.append((instance, data, place))

    def repeated(self) -> dict[int, Written]:
        """Return the values that were met more than once, by `id` of their data. Call this last."""
        times = Counter(id(instance) for instance, _, _ in self._states)
        for instance, data, place in self._states:
            if id(instance) not in self._written and times[id(instance)] > 1:
                self._anew(instance, self.registry.expected_of(type(instance)), place)
            if written := self._written.get(id(instance)):
                self._repeated[id(data)] = self._repeated[id(written.data)] = written
        self._states.clear()
        return self._repeated

    def _of_field(self, value: object, expected: Expected, place: Location) -> Any:
        """Write an object that a field outside the save holds too, usually as a reference."""
        hook = self.registry.hook_for(type(value))
        if self.is_immutable(value) or isinstance(value, Tokens | Pool | Message):
            # The field may hold another value by the time of the restore, so a copy is safer.
            with suppress(SaveError):
                return self._anew(value, expected, place)
        elif hook and hook is not STANDARD_HOOKS.get(type(value)):
            with suppress(Exception):
                if hook.load(hook.save(value)) is value:  # it looks the object up
                    return self._anew(value, expected, place)
        return self.references.to_field(value)

    def _again(self, written: Written, expected: Expected, place: Location) -> Any:
        depth = place.depth + written.height
        place.check_depth(written.height)
        # Within a phase, a restore may come to any of a value's places first, and read it there.
        if written.phase == self._phase and expected not in written.checked_against:
            if self._anew(written.value, expected, place) != written.data:
                raise place.error(
                    "the annotations of the places that hold this value name different classes "
                    "alike. Rename one of those classes."
                )
            written.checked_against.append(expected)
        self._deepest = max(self._deepest, depth)
        self._items_written += _FEW_ITEMS + 1
        self._mutables_written += written.is_mutable
        self._repeated[id(written.data)] = written
        return written.data

    def _anew(self, value: Any, expected: Expected, place: Location) -> Any:
        cls, key = type(value), id(value)
        if key in self._open:
            raise place.error("the value contains itself. Break the cycle, or add a Hook.")
        items, mutables, deepest = self._items_written, self._mutables_written, self._deepest
        self._deepest = place.depth
        self._open.add(key)
        try:
            if cls is list:
                data: Any = self._items(value, expected, place)
            elif cls is dict and all(type(k) is str and _is_bare_key(k) for k in value):
                data = {
                    name: self.write(item, expected.value(dict, name), place.item(name))
                    for name, item in value.items()
                }
            else:
                content = self.content(value, expected, place)
                data = {f"${self.name_for(self._tagged_class(value), expected, place)}": content}
        finally:
            self._open.remove(key)
            height, self._deepest = self._deepest - place.depth, max(deepest, self._deepest)
        self._mutables_written += _has_identity(cls)
        is_mutable = self._mutables_written > mutables
        # Whether two small immutable values are one object is an accident, which would make
        # the saves of equal games differ. So each is written out, and the reader joins them.
        if is_mutable or self._items_written - items > _FEW_ITEMS:
            written = Written(value, data, height, is_mutable, self._phase, [expected])
            self._written.setdefault(key, written)
        return data

    def _tagged_class(self, value: object) -> type:
        if hook := self.registry.hook_for(type(value)):
            return hook.cls
        return type if isinstance(value, type) else Pool if isinstance(value, Pool) else type(value)

    def content(self, value: Any, expected: Expected, place: Location, model: object = None) -> Any:
        """Return the data under a value's tag. `model` is a state's configured instance."""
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
        self._items_written += len(items)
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
        held, unsaved = layout.attributes(value), unsaved_fields(layout.cls)
        self._items_written += len(held)
        given = layout.attributes(model) if type(model) is layout.cls else layout.constants
        written: dict[str, Any] = {
            name: {UNSET: None} for name in layout.fields if name not in held
        }
        for name, item in held.items():
            if name in unsaved:
                if name in layout.defaults or name in given or takes(layout.cls, 0):
                    continue
                raise place.field(name).error(
                    f"it is Unsaved, and a restore makes a new {layout.cls.__name__} here, which "
                    "would lack it. Give the field a default."
                )
            try:
                data = self.write(item, expected.field(layout.cls, name), place.field(name))
            except SaveError:
                # A callback that is still the configured one is part of the program.
                if name in layout.fields and name in given and given[name] is item:
                    continue
                raise
            written[name if name in layout.fields else EXTRA + name] = data
        return written


@per_class
def _has_identity(cls: type) -> bool:
    """Whether it matters which instance of `cls` a value is, though no tag of its own says so."""
    return not is_value_class(cls) and not issubclass(cls, Enum | type | Tokens | Pool | Message)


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
