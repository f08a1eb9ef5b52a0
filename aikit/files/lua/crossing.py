"""Converting the values that cross between Python and Lua during one hook."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from types import CodeType, FrameType, ModuleType, TracebackType
from typing import Any, Protocol

from attrs import frozen

from aikit.files.lua.limits import TOO_DEEP
from aikit.files.lua.scalars import (
    SCALARS,
    GivenScalars,
    TooWide,
    Unfit,
    as_scalar,
    identity,
    looks_like,
)
from aikit.files.problems import MAX_LEVELS, brief

# The types that a confined script may not get, since each leads to all of Python.
_OUT_OF_REACH = (ModuleType, FrameType, CodeType, TracebackType)


@frozen(eq=False, repr=False)
class StandIn:
    """A wrapper that a script holds in place of `value`. Python gets `value` itself back."""

    value: Any

    def __repr__(self) -> str:
        return repr(self.value)

    def __str__(self) -> str:
        return str(self.value).encode(errors="backslashreplace").decode()


@frozen(eq=False, repr=False)
class Method(StandIn):
    """A method that was read from `owner`. A script may call it as `a:f()` or as `a.f()`."""

    owner: object


class LuaSide(Protocol):
    """What a `Crossing` needs of the interpreter."""

    is_trusted: bool
    source: bytes
    literals: frozenset[Hashable]

    def new_table(self) -> Any:
        """Make an empty Lua table."""

    def entries(self, table: Any) -> list[tuple[Any, object]]:
        """List a table's keys with their items."""

    def note_gaps(self, table: object, gaps: list[int]) -> None:
        """Have a list's table refuse to give its length while one of these items is nil."""

    def empty(self, table: object) -> None:
        """Remove all that a table holds."""

    def type_of(self, item: object) -> str | None:
        """Return Lua's type name for a table, a function and the like; None for a Python value."""

    def stand_in(self, value: object) -> StandIn:
        """Return one `StandIn` for all equal values, so that Lua's `==` holds between them."""


class Crossing:
    """Converts values both ways, and remembers enough to give each one back as it was."""

    def __init__(self, runtime: LuaSide) -> None:
        self._runtime = runtime
        self.given = GivenScalars(runtime.literals)
        # The list or dict that each nested table was made of. This is a Lua table, because lupa
        # wraps a table in a new Python object each time that it is read.
        self._origins: Any = None
        # By its id, each object that the script was given, with how many came before it.
        self._objects: dict[int, tuple[int, object]] = {}
        self._tuples: dict[Hashable, object] = {}

    def to_lua(self, item: object) -> object:
        """Convert a number, text or boolean to Lua's own. Anything else stays a Python object."""
        try:
            scalar = as_scalar(item)
        except TooWide:
            item, scalar = self._runtime.stand_in(item), None
        if scalar is not None:
            self.given.add(scalar, item)
            return scalar
        if issubclass(type(item), _OUT_OF_REACH) and not self._runtime.is_trusted:
            raise Unfit(
                f"a confined script cannot have a Python {type(item).__name__}. Give it just the "
                "functions or values that it needs"
            )
        item = self._first_alike(item)
        self._objects.setdefault(id(item), (len(self._objects), item))
        return item

    def order(self, key: object) -> tuple[int, Any]:
        """A sort key for table keys: numbers, text, booleans, then objects in the order given."""
        if type(key) in SCALARS:
            return {bytes: 1, bool: 2}.get(type(key), 0), key
        return 3, self._objects.get(id(key), (-1,))[0]

    def from_lua(self, item: object, held: object = None, declared: Sequence[type] = ()) -> object:
        """Convert a script's value for a place that holds `held`, of a `declared` type."""
        return self._from_lua(item, held, declared, 0, is_saved=False)

    def data_to_lua(self, data: dict[Any, object] | list[object], level: int = 0) -> object:
        """Convert a state's data to a table, in which each list and dict is a table too."""
        _check_level(level)
        table = self._runtime.new_table()
        if isinstance(data, list):
            entries: Any = enumerate(data, 1)
            if gaps := [at for at, item in enumerate(data, 1) if item is None]:
                self._runtime.note_gaps(table, gaps)
        else:
            entries = zip(self._keys_to_lua(data), data.values(), strict=True)
        for key, item in entries:
            if type(item) is list or type(item) is dict:
                table[key] = self.data_to_lua(item, level + 1)
            else:
                table[key] = self.to_lua(item)
        if level:
            if self._origins is None:
                self._origins = self._runtime.new_table()
            self._origins[table] = data
        return table

    def data_from_lua(self, table: object, data: dict[Any, object]) -> object:
        """Convert back the table that `data_to_lua` made of `data`, with the script's changes."""
        return self._from_table(table, data, (), 0, is_saved=True)

    def discard(self, table: object) -> None:
        """Free a failed hook's data, which its traceback would keep in the script's memory."""
        self._runtime.empty(table)
        self._origins = None

    def _keys_to_lua(self, data: dict[Any, object]) -> list[object]:
        keys: dict[Hashable, object] = {}
        for original in data:
            # A plain name such as "speed" is not recorded as a given value, but an enum member is.
            key = self._key(original) if type(original) is str else self.to_lua(original)
            if type(key) is float and key != key:
                raise Unfit("a dict has the key NaN, which a table cannot have. Use another key")
            if (slot := _slot(key)) in keys:
                raise Unfit(
                    f"a dict has the key {brief(original)} and another that is the same in Lua. "
                    "Use keys of one type"
                )
            keys[slot] = key
        return list(keys.values())

    def _key(self, original: object) -> object:
        """Like `to_lua`, but the key does not count as a value that the script was given."""
        try:
            scalar = as_scalar(original)
        except TooWide:
            return self._runtime.stand_in(original)
        return self._first_alike(original) if scalar is None else scalar

    def _first_alike(self, item: object) -> object:
        """Intern a tuple of plain values, so that equal ones are the same key in a Lua table."""
        if not isinstance(item, tuple) or hasattr(item, "__dict__"):
            return item
        if not all(type(each) in SCALARS or type(each) is str for each in item):
            return item
        return self._tuples.setdefault((type(item), *map(identity, item)), item)

    def _from_lua(
        self, item: Any, held: object, declared: Sequence[type], level: int, *, is_saved: bool
    ) -> object:
        if type(item) in SCALARS:
            if type(item) is type(held) and type(item) is not bytes and not declared:
                return item  # the usual case: a plain number in the place of another
            if looks_like(held, item):
                return held
            return self.given.restore(item, declared or [type(held)], is_saved=is_saved)
        if type(item) in (StandIn, Method):
            return item.value
        kind = self._runtime.type_of(item)
        if kind is None:
            return item
        if kind != "table":
            raise Unfit(f"a Lua {kind} cannot be kept as data. Keep it in a local of the script")
        origin = None if self._origins is None else self._origins[item]
        return self._from_table(item, origin, declared or [type(held)], level, is_saved=is_saved)

    def _from_table(
        self, table: Any, origin: Any, wanted: Sequence[type], level: int, *, is_saved: bool
    ) -> object:
        """Convert a table to a list or a dict. `origin` is what it was made of, or None if new."""
        _check_level(level)

        def restore(item: object, held: object) -> object:
            return self._from_lua(item, held, (), level + 1, is_saved=is_saved)

        entries = self._runtime.entries(table)
        is_text = all(type(key) is bytes for key, _ in entries)
        if not entries and (type(origin) is list or (origin is None and _are_lists(wanted))):
            return [None] * _length(0, origin or [])
        # Only a dict that had other keys than text from the start may have them.
        if is_text or (isinstance(origin, dict) and not all(type(key) is str for key in origin)):
            old = origin if isinstance(origin, dict) else {}
            pairs = self._paired(entries, old, is_saved=is_saved)
            return {key: restore(item, old.get(key)) for key, item in pairs.items()}

        before = origin if type(origin) is list else []
        items = {key: item for key, item in entries if type(key) is int and key > 0}
        last = max(items, default=0)
        # A gap is None only where the list had an item: a table such as {[5] = 1} is no list.
        added = sum(number > len(before) for number in items)
        if len(items) < len(entries) or last > len(before) + added:
            raise Unfit("a table's keys are neither all text nor 1, 2, 3... Use one or the other")
        return [
            restore(items.get(index + 1), before[index] if index < len(before) else None)
            for index in range(_length(last, before))
        ]

    def _paired(
        self, entries: list[tuple[Any, object]], old: dict[Any, object], *, is_saved: bool
    ) -> dict[object, object]:
        """Map a table's items to their Python keys: the old keys in their order, then the new."""
        left = {_slot(key): (key, item) for key, item in entries}
        pairs: dict[object, object] = {}
        for original, held in old.items():
            entry = left.pop(_slot(self._key(original)), None)
            if entry or held is None:  # a table cannot hold nil, so None was absent all along
                pairs[original] = entry and entry[1]
        # Lua's own order differs from run to run.
        for key, item in sorted(left.values(), key=lambda entry: self.order(entry[0])):
            # A key that the script spells, as in self.speed, is text.
            declared = (str,) if type(key) is bytes and key in self._runtime.source else ()
            if self._runtime.type_of(key):
                raise Unfit(f"a key is a Lua {self._runtime.type_of(key)}. Use text or a number")
            name = self._from_lua(key, None, declared, 0, is_saved=is_saved)
            if name in pairs:
                raise Unfit(f"two keys of a table are {brief(name)} in Python. Use one type")
            pairs[name] = item
        return pairs


def _slot(key: Any) -> Hashable:
    """Return a dict key that is equal for two values if Lua takes them for the same key."""
    if type(key) is bytes:
        return key
    if type(key) is float and key.is_integer():
        key = int(key)
    return identity(key) if type(key) in SCALARS else id(key)


def _length(last: int, before: list[object]) -> int:
    """Return a list's length, adding back the trailing Nones that its table cannot show."""
    return max(last, len(before)) if before and before[-1] is None else last


def _are_lists(classes: Sequence[type]) -> bool:
    is_list = [issubclass(cls, Sequence) and not issubclass(cls, str | bytes) for cls in classes]
    return any(is_list) and not any(issubclass(cls, Mapping) for cls in classes)


def _check_level(level: int) -> None:
    if level > MAX_LEVELS:
        raise Unfit(TOO_DEEP)
