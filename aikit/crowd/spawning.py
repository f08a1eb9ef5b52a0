"""The first values of new agents' fields, from what was given and from the classes' defaults."""

from collections.abc import Mapping, Sequence
from typing import Any

from aikit.binding.live import ABSENT
from aikit.crowd.storage.cells import decode, encode, encode_many, for_each_agent
from aikit.crowd.storage.classes import only_assigns
from aikit.crowd.storage.context import Context
from aikit.crowd.storage.kinds import Either, EveryAgent, Struct, ValueKind, options_of
from aikit.crowd.storage.table import Column
from aikit.engine.tooling import Me
from aikit.errors import DefinitionError, MissingError, list_problems
from aikit.reflection.fields import Field, declared_fields

PLACE = "crowd.spawn()"


def starting_values(context: Context, given: Mapping[str, object], count: int) -> dict[Column, Any]:
    """Return a number or an array for each column of the context. This changes nothing."""
    paths: dict[str, object] = {}
    for keyword, value in given.items():
        field = context.field(keyword, PLACE, "__")
        if not field.columns:
            raise DefinitionError(
                f"{PLACE}: {field.path} is the same for all agents. Give it to Crowd()."
            )
        if field.columns[0].per_squad:
            raise DefinitionError(
                f"{PLACE}: {field.path} is shared by a squad. Assign it after, as in "
                f"crowd[{field.path!r}, ids] = ..."
            )
        paths[field.path] = value
    inherited = {
        k: v for k, v in context.starts.items() if not any(_is_inside(k, x) for x in paths)
    }
    return _Spawner(context, inherited | paths, count).values()


def default_parts(context: Context) -> dict[Column, Any]:
    """Return the starting values of the fields whose default is the same for every agent."""
    fields = {field.name: field for field in declared_fields(context.record.cls)}
    parts: dict[Column, Any] = {}
    for name, kind, columns in context.record.split(context.columns):
        if (
            columns
            and name in fields
            and (name in context.starts or _is_always_the_same(fields[name]))
        ):
            value = (
                context.starts[name]
                if name in context.starts
                else _default(context.record, name, ABSENT)
            )
            parts.update(zip(columns, encode(kind, value) or (), strict=False))
    return parts


def _is_inside(path: str, outer: str) -> bool:
    return path.startswith(f"{outer}.")


def _is_always_the_same(field: Field) -> bool:
    """Whether a field's default can be made once, and used for all agents."""
    factory = field.factory
    if factory is None or factory is Me:
        return True
    is_simple = isinstance(factory, type) and only_assigns(factory)
    return is_simple and all(map(_is_always_the_same, declared_fields(factory)))


class _Spawner:
    def __init__(self, context: Context, given: dict[str, object], count: int) -> None:
        self._context, self._given, self._count = context, given, count
        self._values: dict[Column, Any] = {}
        self._missing: list[str] = []
        self._each: dict[str, Any] = {}

    def values(self) -> dict[Column, Any]:
        context = self._context
        if self._needs_constructor(context.record, ""):
            self._construct_each()
        else:
            self._fill_fields(context.record, context.columns, "", ABSENT)
        self._check_complete()
        return self._values

    def _check_complete(self) -> None:
        if self._missing:
            keywords = (path.replace(".", "__") for path in self._missing)
            problems = [
                f"{x} has no default. Pass {x}=..., as one value or an array." for x in keywords
            ]
            raise MissingError(list_problems(PLACE, problems))

    def _has_parts_given(self, path: str) -> bool:
        return any(_is_inside(each, path) for each in self._given)

    def _needs_constructor(self, record: Struct, prefix: str) -> bool:
        if record.cls is not tuple and not only_assigns(record.cls):
            return True
        kinds = dict(zip(record.names, record.kinds, strict=True))
        for field in declared_fields(record.cls):
            path, kind = prefix + field.name, kinds[field.name]
            if not kind.dtypes or path in self._context.keys:
                continue
            if path not in self._given and not _is_always_the_same(field):
                return True
            if self._has_parts_given(path) and self._needs_constructor(
                self._record_in(kind, path), f"{path}."
            ):
                return True
        return False

    def _record_in(self, kind: ValueKind, path: str) -> Struct:
        segment = next(x for x in self._given if _is_inside(x, path))[len(path) + 1 :].split(".")[0]
        return next(x for x in options_of(kind) if isinstance(x, Struct) and segment in x.names)

    def _fill_fields(
        self, record: Struct, columns: Sequence[Column], prefix: str, base: Any
    ) -> None:
        """Fill a record's columns. `base` is an instance with the values not given, or ABSENT."""
        for name, kind, own in record.split(columns):
            path = prefix + name
            if not own or own[0].per_squad:
                continue
            value = self._given[path] if path in self._given else _default(record, name, base)
            if self._has_parts_given(path):
                inner = self._record_in(kind, path)
                if isinstance(kind, Either):
                    self._values[own[0]] = tag = kind.options.index(inner)
                    own = list(kind.split(own))[tag][1]
                self._fill_fields(inner, own, f"{path}.", self._base(inner, value, path))
            elif value is ABSENT:
                self._missing.append(path)
            else:
                parts = encode_many(kind, value, self._count, f"{PLACE}: {path}")
                self._values.update(zip(own, parts, strict=True))

    def _base(self, record: Struct, value: object, path: str) -> object:
        if path in self._given and type(value) is not record.cls:
            raise DefinitionError(f"{PLACE}: {path} is given whole and in parts. Choose one way.")
        return value if type(value) is record.cls else ABSENT

    def _construct_each(self) -> None:
        """Construct each agent in Python, so that its converters, validators and factories run."""
        context = self._context
        for path, value in self._given.items():
            kind = context.field(path, PLACE).kind
            items = for_each_agent(kind, value, self._count, f"{PLACE}: {path}")
            if items is not None:
                self._each[path] = items if isinstance(items, list) else items.tolist()
        made = [self._instance(context.record, "", ABSENT, row) for row in range(self._count)]
        for name, kind, own in context.record.split(context.columns):
            if own and not own[0].per_squad:
                values = [getattr(each, name, ABSENT) for each in made]
                parts = encode_many(kind, values, self._count, f"{PLACE}: {name}")
                self._values.update(zip(own, parts, strict=True))

    def _instance(self, record: Struct, prefix: str, base: Any, row: int) -> object:
        fields = {field.name: field for field in declared_fields(record.cls)}
        values = {}
        for name, kind in zip(record.names, record.kinds, strict=True):
            path, field = prefix + name, fields.get(name)
            value = self._each[path][row] if path in self._each else self._given.get(path, ABSENT)
            if self._has_parts_given(path):
                inner = self._record_in(kind, path)
                whole = _default(record, name, base) if value is ABSENT else value
                value = self._instance(inner, f"{path}.", self._base(inner, whole, path), row)
            elif value is ABSENT and base is not ABSENT:
                value = _default(record, name, base)
            elif value is ABSENT and not prefix:
                value = self._for_all(name, kind)
            if field is None or not field.in_init:
                if path in self._given:
                    raise DefinitionError(f"{PLACE}: {path} has init=False. Assign it after.")
                values.update({name: value} if record.cls is tuple else {})
            elif value is not ABSENT:
                values[field.keyword] = value
            elif field.make_default is None:
                self._missing.append(path)
        self._check_complete()
        return tuple(values.values()) if record.cls is tuple else record.cls(**values)

    def _for_all(self, name: str, kind: ValueKind) -> object:
        """Return the constructor's argument for a field that is not stored for each agent."""
        if name == self._context.me:
            return Me()
        if key := self._context.keys.get(name):
            return key.default
        if isinstance(kind, EveryAgent):
            return ()
        return ABSENT if kind.dtypes else decode(kind, ())


def _default(record: Struct, name: str, base: Any) -> object:
    if base is not ABSENT:
        return base[int(name)] if record.cls is tuple else getattr(base, name)
    field = next((each for each in declared_fields(record.cls) if each.name == name), None)
    return field.make_default(None) if field and field.make_default else ABSENT
