"""Keys: the name, type and lifetime of one value on a blackboard."""

import builtins
from collections.abc import Callable
from enum import Enum
from functools import partial
from operator import attrgetter
from types import FunctionType, MethodType
from typing import Any, Generic, Self, TypeVar

from attrs import frozen
from typing_extensions import TypeForm

from aikit.binding.live import ABSENT, Absent, refuse_onlooker
from aikit.common.clock import checked_duration
from aikit.errors import DefinitionError, WrongTypeError
from aikit.reflection.annotations import type_name
from aikit.reflection.forms import annotated_with, canonical
from aikit.reflection.signatures import is_async
from aikit.reflection.typecheck import fits, is_type, made_for, misfit, note_class

T = TypeVar("T")

_UNSET_OPTIONS = {"default": ABSENT, "factory": None, "ttl": None, "save": True}


@frozen(init=False, eq=False, repr=False)
class Key(Generic[T]):
    """Names a value on a blackboard, and says what it may be.

    >>> from aikit.blackboard import Blackboard, Key
    >>> SEEN = Key("seen", str | None, default=None, ttl=5.0)
    >>> board = Blackboard(keys=[SEEN])
    >>> board[SEEN] = "gate"
    >>> board.advance(5.0)
    >>> board[SEEN] is None
    True

    - `type` is checked at each write, shallowly: `list[str]` asks for a list.
    - `default` is what the key reads as while it has no value. Every board shares that one
      object, so an unhashable one is refused.
    - `factory` is called in place of a default, and its result is stored. A key is pickled with
      it, which rules out a lambda.
    - `ttl` is how long a value lasts after its last write, and is above 0. None is for good.
    - `save=False` leaves the key out of saves.

    Keys of one name and type are equal and reach the same value, however the type is spelt. A key
    with no options has those of the key that the board declared. A wrong option raises
    `DefinitionError`, and so does using a key whose options differ from the declared ones.
    """

    name: str
    type: object
    default: T | Absent
    factory: Callable[[], T] | None
    ttl: float | None
    save: bool
    # Classes whose instances are known to fit, so that most writes skip the check.
    _fitting: set[builtins.type]
    # The type in the one spelling that keys are compared by.
    _canonical: object

    def __init__(
        self,
        name: str,
        type: TypeForm[T],
        *,
        default: T | Absent = ABSENT,
        factory: Callable[[], T] | None = None,
        ttl: float | None = None,
        save: bool = True,
    ) -> None:
        if not fits(name, str) or not name:
            raise DefinitionError(
                f"a key's name is {name!r}. Give some text, as in Key('hp', int)."
            )
        if not is_type(type):
            raise DefinitionError(
                f"key {name!r}: {type!r} is not a type. Give one without quotes, such as int."
            )
        ttl = checked_ttl(ttl, f"key {name!r}")
        if not fits(save, bool):
            raise WrongTypeError(f"key {name!r}: save is {save!r}. Give True or False.")
        _check_default(name, type, default, factory)
        fields: Any = self
        fields.__attrs_init__(name, type, default, factory, ttl, save, set(), canonical(type))

    def _check(self, value: object, place: str) -> None:
        """Raise unless the key can be given this value."""
        if not self._accepts(value):
            raise self._refusal(value, place)

    def _refusal(self, value: object, place: str) -> WrongTypeError:
        """The error for a value that `_accepts` has turned down."""
        if value is ABSENT:
            return WrongTypeError(f"{place}: ABSENT is not a value for {self!r}. Use del.")
        return WrongTypeError(
            f"{place}: key {self.name!r} cannot hold {misfit(value, self.type)}. "
            f"Give {type_name(self.type)}."
        )

    def _accepts(self, value: object) -> bool:
        if builtins.type(value) in self._fitting:
            return True
        if value is ABSENT or not fits(value, self.type):
            return False
        note_class(value, self.type, self._fitting)
        return True

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Key):
            return NotImplemented
        return self.name == other.name and self._canonical == other._canonical

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Key({self.name!r}, {type_name(self.type)})"

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        options: dict[str, Any] = {name: getattr(self, name) for name in _UNSET_OPTIONS}
        return partial(Key, **options), (self.name, self.type)


def checked_ttl(ttl: float | None, place: str) -> float | None:
    """Return `ttl` as a float or None, or raise if no value could last that long."""
    if ttl is not None and (ttl := checked_duration(ttl, f"{place}: ttl")) == 0:
        raise DefinitionError(
            f"{place}: with ttl=0 no value could be read. "
            "Give a longer time, or None to keep values for good."
        )
    return ttl


def _check_default(name: str, annotation: object, default: object, factory: object) -> None:
    if factory is not None and not callable(factory):
        raise WrongTypeError(
            f"key {name!r}: the factory {factory!r} cannot be called. Give one such as list."
        )
    if is_async(factory):
        raise WrongTypeError(f"key {name!r}: the factory is async. Give a plain function.")
    if default is ABSENT:
        return
    if factory is not None:
        raise DefinitionError(f"key {name!r} has both a default and a factory. Keep one.")
    if not fits(default, annotation):
        raise WrongTypeError(
            f"key {name!r}: the default is {misfit(default, annotation)}. "
            f"Give {type_name(annotation)}, or widen the key's type."
        )
    # Like dataclasses, take a class without a hash to be mutable.
    if type(default).__hash__ is None:
        kind = type(default).__name__
        raise DefinitionError(
            f"key {name!r}: every board would share the one default {kind}. "
            f"Use factory={kind}, or a function that makes it."
        )


def checked_key(key: object, place: str) -> Key[Any]:
    """Return `key`, or raise if it is not one."""
    if isinstance(key, Key):
        return key  # pyright: ignore[reportUnknownVariableType]
    example = key if isinstance(key, str) else "hp"
    raise WrongTypeError(
        f"{place}: {key!r} is not a Key. Make one with its type, as in Key({example!r}, int)."
    )


def make_value(key: Key[T]) -> T:
    """Call the key's factory."""
    assert key.factory is not None
    refuse_onlooker()
    return made_for(key.type, key.factory(), f"the factory of key {key.name!r}")


def clash(key: Key[Any], other: Key[Any]) -> str:
    """Return the start of a message about two keys of one name and different types."""
    alike = " (another class of that name, as after a reload)" if repr(key) == repr(other) else ""
    return f"{key!r} clashes with {other!r}{alike}"


def option_clash(key: Key[Any], declared: Key[Any]) -> str | None:
    """Describe how the options of `key` differ from those `declared`. None if it has no others."""
    if all(getattr(key, name) is unset for name, unset in _UNSET_OPTIONS.items()):
        return None
    for name in _UNSET_OPTIONS:
        ours, theirs = getattr(key, name), getattr(declared, name)
        if not _is_same_option(ours, theirs):
            return f"key {key.name!r} has {name}={ours!r}, but was declared with {name}={theirs!r}"
    return None


def _is_same_option(one: Any, other: Any) -> bool:
    """Whether two options are equal, or one may be a copy of the other, as on a pickled board."""
    if one is other or (one == other) is True:
        return True
    if type(one) is not type(other):
        return False
    # Each run of a `def` or a `lambda` makes another function, so its code is what counts.
    if isinstance(one, FunctionType | MethodType):
        parts = attrgetter("co_code", "co_consts", "co_names")
        return parts(one.__code__) == parts(other.__code__)
    if isinstance(one, partial):
        return _is_same_option(one.func, other.func) and one.args == other.args
    if any("__eq__" in vars(base) for base in type(one).__mro__[:-1]):
        return bool(one == other or (one != one and other != other))  # NaN does not equal itself.
    # An object with no equality of its own is unequal even to its copy.
    return not isinstance(one, type | Enum)


def key_in(annotation: object) -> Key[Any] | None:
    """Return the key in `Annotated[T, KEY]` (the last, if there are several), or None."""
    if type(annotation) is type:
        return None
    keys: list[Any] = [each for each in annotated_with(annotation) if isinstance(each, Key)]
    return keys[-1] if keys else None
