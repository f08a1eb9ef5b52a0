"""All that a machine file may name."""

from enum import Enum
from typing import Any, Generic, TypeVar
from unicodedata import normalize

from typing_extensions import TypeForm

from aikit.blackboard import Key
from aikit.chart.definition import MemberObject, name_of
from aikit.conditions.functions import Predicate
from aikit.conditions.tree import Expr
from aikit.conditions.values import Value
from aikit.errors import DefinitionError, WrongTypeError
from aikit.files.fields import key_value
from aikit.files.syntax import CONSTANTS, LOGIC
from aikit.reflection.annotations import type_name
from aikit.reflection.typecheck import classes_of
from aikit.states import State, label

C = TypeVar("C")
T = TypeVar("T")

BUILT_IN = ("always", "never", "done", "after", "held_for", "latch", "is_in", "history", "lua")


class Catalog(Generic[C]):
    """The context type of a machine file, and what the file may name.

    context: the context's class, whose public fields the file may read.
    things: states, machines, conditions and their classes, values, functions, event classes,
        strings, enums and keys. Each goes by its own name.
    named: the same, each under its keyword. Any other object needs a keyword, and is a constant.
    trusted: lifts the confinement of the Lua scripts that a file names, as in `lua_state`.

    Raises `DefinitionError` for a name that is taken, or is a word of the condition language.
    """

    def __init__(
        self, context: TypeForm[C], /, *things: object, trusted: bool = False, **named: object
    ) -> None:
        classes = classes_of(context)
        if not classes and context not in (object, Any):
            raise WrongTypeError(f"Catalog({label(context)}): give the context's class first.")
        if any(issubclass(cls, State | Expr) for cls in classes):
            raise WrongTypeError(
                f"Catalog({label(context)}): that is not a context. Give the context's class first."
            )
        if not isinstance(trusted, bool):
            raise WrongTypeError(
                f"Catalog({label(context)}): trusted is {label(trusted)}. Give True or False. To "
                "add a thing under that name, write catalog(thing, name='trusted')."
            )
        self._context: object = context
        self._is_trusted = trusted
        # A name may stand in several tables, as the place in a file says which is meant.
        self._states: dict[str, object] = {}
        self._events: dict[str, object] = {}
        self._terms: dict[str, object] = {}
        for thing in things:
            self(thing)
        for name, thing in named.items():
            self(thing, name=name)

    def __call__(self, thing: T, /, *, name: str | None = None) -> T:
        """Add a thing, under `name` or its own, and return it. So a catalog is a decorator."""
        if name is not None and (not isinstance(name, str) or not name.strip()):
            raise WrongTypeError(f"{self!r}: the name of {label(thing)} is {name!r}. Give text.")
        entries = self._entries(thing, name)
        for table, key, entry in entries:
            if table is self._terms and (key in BUILT_IN or key.lower() in (*LOGIC, *CONSTANTS)):
                raise DefinitionError(
                    f"{self!r}: {key!r} is a word of the condition language. "
                    "Add it under another name, with a keyword."
                )
            known = table.get(key, entry)
            if known is not entry and not (isinstance(entry, str | Value) and known == entry):
                raise DefinitionError(
                    f"{self!r}: two things are called {key!r}. "
                    "Add one under another name, with a keyword."
                )
        for table, key, entry in entries:
            table[key] = entry
        return thing

    def __repr__(self) -> str:
        return f"<Catalog for {type_name(self._context)}>"

    def _entries(self, thing: Any, alias: str | None) -> list[tuple[dict[str, object], str, Any]]:
        name = normalize("NFC", alias or self._name(thing))
        everywhere = (self._states, self._events, self._terms)
        if isinstance(thing, type) and issubclass(thing, Enum):
            members = thing.__members__.items()
            return [(table, f"{name}.{key}", each) for key, each in members for table in everywhere]
        if isinstance(thing, Enum):
            return [(table, key, thing) for key in (name, label(thing)) for table in everywhere]
        if isinstance(thing, str):
            return [(table, name, thing) for table in everywhere[: 3 if alias else 2]]
        if isinstance(thing, State | MemberObject):
            return [(self._states, name, thing)]
        if isinstance(thing, type) and issubclass(thing, State):
            return [(self._states, name, thing)]
        if isinstance(thing, type) and not issubclass(thing, Expr):
            return [(self._events, name, thing), (self._terms, name, thing)]
        if not all(map(str.isidentifier, name.split("."))):
            raise DefinitionError(
                f"{self!r}: a condition cannot spell {name!r}. Add it with a keyword as its name."
            )
        term = key_value(self._context, thing) if isinstance(thing, Key) else thing
        return [(self._terms, normalize("NFKC", name), term)]

    def _name(self, thing: object) -> str:
        if isinstance(thing, type | str | Enum | MemberObject):
            return name_of(thing)
        if isinstance(thing, Key):
            return thing.name
        if isinstance(thing, Predicate | Value):
            return str(thing)
        if callable(thing) and isinstance(name := getattr(thing, "__name__", None), str):
            return name
        raise DefinitionError(
            f"{self!r}: {label(thing)} has no name. Add it with a keyword as its name."
        )
