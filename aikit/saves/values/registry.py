"""The only classes, states and keys that a name in a save can stand for."""

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from enum import Enum
from random import Random
from typing import Any, Generic, TypeAlias, TypeVar

from attrs import frozen

from aikit.blackboard import Key
from aikit.chart.build import Chart
from aikit.chart.definition import layers_of, name_of, state
from aikit.errors import WrongTypeError
from aikit.pool import Pool
from aikit.reflection.layout import Layout, layout_of
from aikit.saves.values.events import event_classes
from aikit.saves.values.expected_types import Expected
from aikit.states import State, label
from aikit.tokens import Tokens
from aikit.world.mail import Message

T = TypeVar("T")


@frozen
class Hook(Generic[T]):
    """How to save the instances of `cls` and its subclasses. List it in `types=`.

    save: turns an instance into any value that can be saved.
    load: turns that back. Its argument comes from a file, so it should only build a value.

    For pygame's vectors, that is `Hook(Vector2, tuple, Vector2)`.
    """

    cls: type[T]
    save: Callable[[T], object]
    load: Callable[[Any], T]

    def __attrs_post_init__(self) -> None:
        if not (isinstance(self.cls, type) and callable(self.save) and callable(self.load)):
            raise WrongTypeError(f"{self!r}: give a class and two functions, save and load.")
        if self.cls in (*PLAIN, object):
            raise WrongTypeError(
                f"Hook({self.cls.__name__}): JSON's own types take no hook. Give your own class."
            )


Listed: TypeAlias = type | Hook[Any] | Key[Any] | state[Any]


def _generator(saved: Any) -> Random:
    generator = Random(0)
    generator.setstate(saved)
    return generator


PLAIN = (type(None), bool, int, float, str, list, dict)
COLLECTIONS = (tuple, set, frozenset, deque)
MAPPINGS = (dict, OrderedDict, Counter, defaultdict)
STANDARD_HOOKS: dict[type, Hook[Any]] = {
    bytes: Hook(bytes, bytes.hex, bytes.fromhex),
    bytearray: Hook(bytearray, bytearray.hex, bytearray.fromhex),
    complex: Hook(complex, lambda z: [z.real, z.imag], lambda parts: complex(*parts)),
    range: Hook(range, lambda r: [r.start, r.stop, r.step], lambda parts: range(*parts)),
    Random: Hook(Random, Random.getstate, _generator),
}
_STANDARD = (*PLAIN, *COLLECTIONS, *MAPPINGS, *STANDARD_HOOKS, type, Tokens, Pool, Message)


def full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _goes_by(cls: type, name: str) -> bool:
    """Whether a saved name means `cls`. Format 2 may name aikit's classes by their old files."""
    is_ours = cls.__module__ == "aikit" and name.startswith("aikit.")
    return (name.rpartition(".")[2] if is_ours else name) in (cls.__name__, full_name(cls))


class Registry:
    """The types that a save may name: the user's list, the machines' own, and standard ones."""

    def __init__(self, listed: Iterable[Listed]) -> None:
        self.keys: dict[str, Key[Any]] = {}
        self.anything = Expected()
        self._hooks: dict[type, Hook[Any]] = {}
        self._functions: dict[str, state[Any]] = {}
        self._listed: dict[type, None] = {}
        self._mentioned: dict[type, None] = {}
        self._events: dict[type, None] = {}
        self._posted: dict[type, None] = {}
        self._charts: set[Chart] = set()
        self._expected: dict[object, Expected] = {}
        self._found: dict[tuple[str, Expected], list[type]] = {}
        if isinstance(listed, type | str) or not isinstance(listed, Iterable):
            raise WrongTypeError(f"types is {label(listed)}. Give a list.")
        for each in listed:
            self._list(each)

    def learn(self, chart: Chart) -> None:
        if chart in self._charts:
            return
        self._charts.add(chart)
        self._found.clear()
        mentions = list(chart.events)
        for node in chart.nodes.values():
            mentions += [node.declared, node.blueprint.cls]
        for mention in mentions:
            if isinstance(mention, type | Enum):
                self._mentioned[mention if isinstance(mention, type) else type(mention)] = None
        for _, need in chart.needs:
            if isinstance(need, Key):
                self.keys.setdefault(need.name, need)

    def learn_events(self, posted: Iterable[type]) -> None:
        """Admit the classes that mail and kept events may have, once the machines are learnt."""
        self._events = {cls: None for chart in self._charts for cls in event_classes(chart)}
        self._posted = dict.fromkeys(posted)
        self._found.clear()

    def classes(self, name: str, expected: Expected) -> list[type]:
        """List the classes of that name in the nearest scope that has any."""
        if (name, expected) not in self._found:
            scopes = (
                expected.classes,
                self._listed,
                self._mentioned,
                _STANDARD,
                self._events,
                self._posted,
            )
            matches = ([c for c in each if _goes_by(c, name)] for each in scopes)
            self._found[name, expected] = list(dict.fromkeys(next(filter(None, matches), [])))
        return self._found[name, expected]

    def name_for(self, cls: type, expected: Expected) -> str | None:
        """Return the shortest name that leads back to `cls`, or None."""
        for name in (cls.__name__, full_name(cls)):
            if self.classes(name, expected) == [cls]:
                return name
        return None

    def functions(self, name: str, chart: Chart) -> state[Any] | None:
        """Return the `state(...)` of this name that the root's global state may be, or None."""
        options = [
            layers_of(chart.root.global_state)[-1],
            self._functions.get(name),
            *(node.blueprint.shared for node in chart.nodes.values()),
        ]
        return next((s for s in options if isinstance(s, state) and name_of(s.name) == name), None)

    def hook_for(self, cls: type) -> Hook[Any] | None:
        for base in cls.__mro__ if self._hooks else ():
            if base in self._hooks:
                return self._hooks[base]
        return STANDARD_HOOKS.get(cls)

    def data_layout(self, cls: type) -> Layout | None:
        """Return the layout of `cls` if it is saved by its attributes, and else None.

        An annotation alone does not make a plain class count as data: it may be a service.
        """
        layout = layout_of(cls)
        invited = any(
            cls in each for each in (self._listed, self._mentioned, self._events, self._posted)
        ) or issubclass(cls, State)
        return layout if (layout.is_record or invited) and layout.is_transparent else None

    def expected_of(self, what: object) -> Expected:
        if what not in self._expected:
            self._expected[what] = Expected(what.type if isinstance(what, Key) else what)
        return self._expected[what]

    def _list(self, each: object) -> None:
        if isinstance(each, Hook):
            self._hooks[each.cls], self._listed[each.cls] = each, None
        elif isinstance(each, type):
            self._listed[each] = None
        elif isinstance(each, Key):
            self.keys[each.name] = each
        elif isinstance(each, state):
            self._functions[name_of(each.name)] = each
        else:
            raise WrongTypeError(
                f"types holds {label(each)}. Give classes, Hooks, Keys and state(...) objects."
            )
