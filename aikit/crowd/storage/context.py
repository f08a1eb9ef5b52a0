"""A context class as columns, with what providers and keywords give to every agent."""

from collections.abc import Iterable, Mapping, Sequence
from math import nan
from typing import Any

import attrs
import numpy as np
from attrs import frozen

from aikit.binding.live import ABSENT, sources_of
from aikit.binding.plans import FieldPlan, Plan, plan_for
from aikit.binding.providers import Provider, bind
from aikit.blackboard import Blackboard, FactMap, Facts, Key
from aikit.blackboard.key import checked_key, key_in
from aikit.blackboard.sharing import shared_fields
from aikit.crowd.storage.cells import STORABLE, ContextField, encode, field_at, kind_for, part_names
from aikit.crowd.storage.kinds import (
    UNSET,
    Const,
    EveryAgent,
    Lender,
    Numeric,
    SharedObject,
    Struct,
    ValueKind,
    holds_mutable,
    one_of,
    options_of,
    shared_kind,
)
from aikit.crowd.storage.origins import CONTEXT, Origins
from aikit.crowd.storage.store import STALE_VIEW, is_view_of_a_column
from aikit.crowd.storage.table import Column, WordTable
from aikit.engine.tooling import Me
from aikit.errors import DefinitionError, WrongTypeError, list_problems
from aikit.reflection.annotations import type_name
from aikit.reflection.typecheck import classes_of
from aikit.services.records import gathered_type
from aikit.states import label

OWN_ME = Me()  # stands for the Me of whichever agent is running

_NO_BOARDS = (
    "A crowd keeps its squads' values itself. Leave the board out, list its keys in squad_keys, "
    "and write them as in crowd['seen', ids] = ..."
)


@frozen
class ColumnOf:
    """What `column(path)` returns. With a `lender`, the column is another crowd's."""

    path: str = attrs.field()
    write: bool
    lender: Lender | None = None

    @path.validator
    def _check(self, _: object, path: object) -> None:
        if not isinstance(path, str):
            raise WrongTypeError(f"column({label(path)}): give a path as text, such as 'body.x'.")

    def __repr__(self) -> str:
        return f"column({self.path!r}{', write=True' * self.write})"


def column(path: str, *, write: bool = False) -> Any:
    """Return a keyword value for `Crowd` that makes a field an array of every agent's `path`.

    With `Crowd(..., xs=column("body.x"))`, a hook reads another agent's position as `ctx.xs[row]`.
    With `write=True` it may also assign that, which changes the other agent's field at once.

    The array follows `crowd.ids`, and always has the present values. `path` must lead to a number
    or a bool that is never None, or `Crowd` raises `DefinitionError`.
    """
    return ColumnOf(path, bool(write))


def column_for(field: ContextField, write: bool, place: str) -> Column:
    """Return the column of a field that hooks are to get as an array. Raise if it cannot be one."""
    if not isinstance(field.kind, Numeric) or field.tags or field.columns[0].per_squad:
        raise DefinitionError(f"{place}: give a number that each agent always has.")
    if write and field.obstacle:
        raise DefinitionError(f"{place}: {field.obstacle}. Remove that, or write=True.")
    return field.columns[0]


@frozen(eq=False)
class Context:
    """A context class laid out as columns."""

    record: Struct
    columns: tuple[Column, ...]
    keywords: dict[str, object]  # all that was given or provided, as keywords that would give it
    starts: dict[str, object]  # by path, the starting values among those
    squad_keys: tuple[Key[Any], ...]
    keys: dict[str, Key[Any]]  # by name, the key of each field that a squad shares
    boards: frozenset[str]  # the fields that hold the board of a `shared` attribute
    me: str | None  # the field that holds a Me

    def field(self, path: str, place: str, separator: str = ".") -> ContextField:
        segments = [path] if path in self.record.names else path.split(separator)
        return field_at(self.record, self.columns, segments, place)


def read_context(
    context: Any,
    providers: Sequence[Provider],
    squad_keys: Iterable[Key[Any]],
    given: Mapping[str, object],
    table: WordTable,
) -> Context:
    plan = plan_for(context)
    place = f"Crowd({plan.cls.__name__})"
    if isinstance(squad_keys, Key):
        raise WrongTypeError(
            f"{place}: squad_keys is one key. Give a list, as in [{squad_keys!r}]."
        )
    declared = tuple(checked_key(key, f"{place}: squad_keys") for key in squad_keys)
    _refuse_facts(plan, [*declared, *given.values()], place)
    nested = {x: value for x, value in given.items() if "__" in x and x not in plan.fields}
    whole = {x: value for x, value in given.items() if x not in nested}
    reader = _ContextReader(plan, declared)
    values = reader.provided(providers, whole)
    for field in plan.fields.values():
        reader.add(field, values.get(field.keyword, ABSENT))
    if reader.problems:
        raise DefinitionError(list_problems(place, reader.problems))
    return reader.finished(table, values | nested, place)


def _refuse_facts(plan: Plan, given: list[object], place: str) -> None:
    users = [name for name, (key, _) in shared_fields(plan.cls).items() if isinstance(key, Facts)]
    users += [
        name
        for name, field in plan.fields.items()
        if FactMap in classes_of(field.wanted) or isinstance(key_in(field.wanted), Facts)
    ]
    users += [repr(each) for each in given if isinstance(each, Facts | FactMap)]
    if users:
        raise DefinitionError(
            f"{place}: a crowd cannot hold Facts, whose number has no bound: {users[0]}. "
            "Give each thing a Key of its own, or run these agents in a World."
        )


class _ContextReader:
    def __init__(self, plan: Plan, squad_keys: tuple[Key[Any], ...]) -> None:
        self.problems: list[str] = []
        self._plan, self._squad_keys = plan, squad_keys
        self._kinds: dict[str, ValueKind] = {}
        self._keys: dict[str, Key[Any]] = {}
        self._empty: dict[str, object] = {}  # what a squad's field is while it has no value
        self._me: str | None = None
        self._boards = frozenset(board for _, board in shared_fields(plan.cls).values())
        for name, (key, _) in shared_fields(plan.cls).items():
            if key in squad_keys:
                self._share(name, squad_keys[squad_keys.index(key)], ABSENT)
            else:
                self.problems.append(f"{name} is shared. Add {key!r} to squad_keys.")

    def provided(
        self, providers: Sequence[Provider], given: dict[str, object]
    ) -> dict[str, object]:
        """Ask `bind` what the providers give, using a copy of the class with no required field."""
        fields = self._plan.fields
        columns = {
            x: each for x, each in given.items() if x in fields and isinstance(each, ColumnOf)
        }
        self._plan.check({x: each for x, each in given.items() if x not in columns})
        made = [
            x for x, each in fields.items() if each.self_made or each.field.name in self._boards
        ]
        self.problems += [
            f"{x} is given a board. {_NO_BOARDS}"
            if x in self._boards
            else f"{x} is made for each agent. Leave it out."
            for x in made
            if x in given
        ]
        asked = {x: each for x, each in fields.items() if x not in made and x not in columns}
        twin = attrs.make_class(
            self._plan.cls.__name__, {x: _optional(each) for x, each in asked.items()}
        )

        board = Blackboard("squad_keys", keys=self._squad_keys)
        # `bind` refuses a board that supplies no field, so leave it out if no field needs a key.
        is_needed = any(map(self._key_for, asked.values()))
        if self._squad_keys and not (is_needed or self._keys):
            self.problems.append(
                f"no field is for a key in squad_keys. Give the class one, as in "
                f"`{self._squad_keys[0].name}: Annotated[..., KEY]`, or leave squad_keys out."
            )
        if any(isinstance(each, Blackboard) for each in providers):
            self.problems.append(f"a blackboard is among the providers. {_NO_BOARDS}")
            providers = [each for each in providers if not isinstance(each, Blackboard)]
        keywords = {x: each for x, each in given.items() if x in asked}
        bound: Any = bind(twin, *providers, *[board] * is_needed, **keywords)
        live = sources_of(bound)
        for keyword, source in live.items():
            field = fields[keyword]
            if getattr(source, "board", None) is board and (key := self._key_for(field)):
                default = field.make_default(None) if field.make_default else ABSENT
                self._share(field.field.name, key, default)
            else:
                self.problems.append(
                    f"{keyword} is live, and a crowd would not see it change. "
                    + (_NO_BOARDS if hasattr(source, "board") else "Keep the value in an array.")
                )
        values = {x: getattr(bound, x) for x in asked if x not in live}
        return {x: value for x, value in values.items() if value is not ABSENT} | columns

    def _key_for(self, field: FieldPlan) -> Key[Any] | None:
        name = (key_in(field.wanted) or Key(field.keyword, object)).name
        return next((key for key in self._squad_keys if key.name == name), None)

    def _share(self, name: str, key: Key[Any], default: object) -> None:
        kind, empty = kind_for(key.type), default if key.default is ABSENT else key.default
        if kind is None or not kind.dtypes or holds_mutable(kind):
            self.problems.append(f"{key!r} must hold {STORABLE}, and any class must be frozen.")
        elif key.factory is not None:
            self.problems.append(
                f"{key!r} has a factory, which a crowd does not run. Use a default."
            )
        else:
            extra = [] if encode(kind, empty) is not None else [Const(empty)]
            kind = one_of([*options_of(kind), *extra])
        self._kinds[name], self._keys[name], self._empty[name] = kind or UNSET, key, empty

    def add(self, plan: FieldPlan, value: Any) -> None:
        field, name = plan.field, plan.field.name
        if name in self._keys:
            return
        default = field.make_default(None) if field.is_constant and field.make_default else ABSENT
        example = default if value is ABSENT else value
        is_untyped = plan.annotation is Any and example is not ABSENT
        kind = kind_for(type(example) if is_untyped else plan.annotation)
        if not field.stored:
            self.problems.append(f"the constructor takes {name}, which is no field. Make it one.")
        elif service := gathered_type(plan.wanted):
            wanted = type_name(service)
            self.problems.append(
                f"{name} is All[{wanted}], and a crowd does not gather services for each agent. "
                f"Make it tuple[{wanted}, ...], and give all agents the same ones, as in "
                f"{field.keyword}=services.all({wanted})."
            )
        elif plan.self_made is Me:
            self._me, self._kinds[name] = name, Const(OWN_ME)
        elif name in self._boards:
            self._kinds[name] = SharedObject(Blackboard("squad"))
        elif isinstance(value, ColumnOf):
            self._kinds[name] = EveryAgent(value.path, float, value.write, value.lender)
        elif is_view_of_a_column(value):
            self.problems.append(f"{name} {STALE_VIEW}")
        elif value is not ABSENT and (kind is None or _can_change(value)):
            self._kinds[name] = shared_kind(value)
        elif kind is not None and value is ABSENT and _can_change(default):
            self.problems.append(f"all agents would share the default of {name}. Use a factory.")
        elif kind is not None:
            self._kinds[name] = kind
        elif plan.annotation is Blackboard:
            self.problems.append(
                f"{name} is a Blackboard, which a crowd's hooks cannot ask. Give the class an "
                f"attribute for each key, as in `seen = shared(SEEN, board={name!r})`, and list "
                "the keys in squad_keys."
            )
        elif default is not ABSENT:
            self._kinds[name] = shared_kind(default)
        else:
            declared = (
                plan.unresolved
                or f"{name} is {type_name(plan.annotation)}, which a column cannot hold."
            )
            self.problems.append(
                f"{declared} Make it {STORABLE}; or give all agents one, as in {field.keyword}=..."
            )

    def finished(self, table: WordTable, keywords: dict[str, object], place: str) -> Context:
        columns = [
            x for name, kind in self._kinds.items() for x in self._columns(table, name, kind)
        ]
        if self._keys:
            table.squad = table.column("squad", "u4")

        def record() -> Struct:
            return Struct(self._plan.cls, tuple(self._kinds), tuple(self._kinds.values()))

        for name, kind in self._kinds.items():
            _note_origins(table.origins, kind, name)
            if isinstance(kind, EveryAgent) and kind.lender:
                dtype = kind.lender._lend(kind.path).dtype
                self._kinds[name] = attrs.evolve(kind, type=dtype.type)
            elif isinstance(kind, EveryAgent):
                where = f"{place}: {name}=column({kind.path!r})"
                field = field_at(record(), columns, kind.path.split("."), where)
                table.by_path[kind.path] = own = column_for(field, kind.writable, where)
                self._kinds[name] = attrs.evolve(kind, type=np.dtype(own.dtype).type)
        context = Context(
            record(),
            tuple(columns),
            keywords,
            {},
            self._squad_keys,
            self._keys,
            self._boards,
            self._me,
        )
        for keyword, value in keywords.items():
            field = context.field(keyword, place, "__")
            if field.columns and (
                np.ndim(value) if isinstance(value, np.ndarray) else isinstance(value, list)
            ):
                raise WrongTypeError(f"{place}: {keyword} is an array. Give it to spawn().")
            if field.columns:
                context.starts[field.path] = value
        return context

    def _columns(self, table: WordTable, name: str, kind: ValueKind) -> list[Column]:
        is_shared = name in self._keys
        fills = (encode(kind, self._empty[name]) if is_shared else None) or [0] * len(kind.dtypes)
        columns = [
            table.column(label, dtype, fill, per_squad=is_shared)
            for (label, _), dtype, fill in zip(
                part_names(kind, name), kind.dtypes, fills, strict=True
            )
        ]
        if is_shared:
            table.written[columns[0]] = table.column(f"{name} written", "f8", nan, per_squad=True)
        return columns


def _note_origins(origins: Origins, kind: ValueKind, path: str) -> None:
    if isinstance(kind, Const | SharedObject):
        origins.note(kind.value, path, CONTEXT)
    elif isinstance(kind, Struct):
        for name, field in zip(kind.names, kind.kinds, strict=True):
            _note_origins(origins, field, f"{path}.{name}")


def _optional(plan: FieldPlan) -> Any:
    annotation: Any = Any if plan.field.converted else plan.wanted
    return attrs.field(type=annotation, default=ABSENT, alias=plan.keyword)


def _can_change(value: object) -> bool:
    return not isinstance(shared_kind(value), Const)
