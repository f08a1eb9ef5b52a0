"""Shallow run-time type checks: `list[int]` asks for a list and never looks inside it."""

import sys
import typing
from collections.abc import Callable
from functools import lru_cache, wraps
from inspect import getattr_static, isfunction
from numbers import Complex, Integral, Real
from reprlib import Repr
from types import AsyncGeneratorType, CoroutineType, NoneType
from typing import Any, Literal, NewType, ParamSpec, TypeVar, cast, get_args, get_origin

from typing_extensions import get_protocol_members, is_protocol, is_typeddict

from aikit.reflection.annotations import field_names
from aikit.reflection.forms import Unknown, alternatives
from aikit.reflection.signatures import refuse_coroutine

P = ParamSpec("P")
T = TypeVar("T")

# Enough for any real union. Mocks make a class for each instance, and must not pile up.
_REMEMBERED_CLASSES = 32
# NumPy registers its numbers with these, and `int` passes for `float` as it does for checkers.
_NUMBERS: dict[object, type] = {int: Integral, float: Real, complex: Complex}
_FILES = (typing.IO, typing.TextIO, typing.BinaryIO)


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """Cache a function of annotations. A call with an unhashable annotation is not cached."""
    cached: Any = lru_cache(maxsize=4096)(function)

    @wraps(function)
    def recall(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return cast(T, cached(*args, **kwargs))
        except TypeError:
            return function(*args, **kwargs)

    return recall


def fits(value: object, annotation: object) -> bool:
    """Whether `value` may stand where `annotation` is declared. What cannot be checked passes."""
    if type(value) is annotation:
        return True
    return any(_fits_one(value, option) for option in alternatives(annotation))


def class_fits(cls: type, annotation: object) -> bool:
    """Whether every instance of `cls` fits, so that a caller may remember the class."""
    return any(_class_fits_one(cls, option) for option in alternatives(annotation))


def note_class(value: object, annotation: object, fitting: set[type]) -> None:
    """Add the class of `value` to `fitting` if all its instances fit, to spare them the check."""
    if len(fitting) < _REMEMBERED_CLASSES and class_fits(type(value), annotation):
        fitting.add(type(value))


def stands_in(value: object, annotation: object) -> bool:
    """Whether `value` fits, or has all the public members of a class, as a fake would."""
    if fits(value, annotation):
        return True
    return not isinstance(value, type) and any(
        _members(cls) and not missing_members(value, cls)
        for cls in map(runtime_class, alternatives(annotation))
        if cls.__module__ != "builtins"
    )


@remembered
def is_subtype(narrow: object, wide: object) -> bool:
    """Whether every value of `narrow` is one of `wide`. When in doubt, the answer is True."""
    return all(
        any(_is_subtype_one(option, other) for other in alternatives(wide))
        for option in alternatives(narrow)
    )


def is_type(annotation: object) -> bool:
    """Whether this is a type at run time, and not a value or a name in quotes."""
    return all(
        isinstance(option, type | NewType | TypeVar)
        or get_origin(option) is not None
        or option is typing.LiteralString
        for option in alternatives(annotation)
    )


def is_hashable(value: object) -> bool:
    """Whether `value` can be hashed. Its class does not tell, as a tuple may hold a list."""
    try:
        hash(value)
    except TypeError:
        return False
    return True


def missing_members(value: object, wanted: type) -> list[str]:
    """The members of a Protocol, or the public ones of a class, that `value` lacks."""
    cls: type = type(value)
    return [name for name in _not_on_class(cls, wanted) if not hasattr(value, name)]


def misfit(value: object, annotation: object, *, fakes: bool = False) -> str:
    """Describe a value that does not fit, for a message: `'true' (str)`.

    It adds the members that the value lacks, for a Protocol, or with `fakes` for any user's class.
    """
    short = Repr()
    short.maxstring = short.maxother = 60
    if isinstance(value, type):
        return f"the class {value.__name__} itself"
    text = "None" if value is None else f"{short.repr(value)} ({type(value).__name__})"
    for option in alternatives(annotation):
        cls = runtime_class(option)
        if any(is_namesake(base, cls) for base in type(value).__mro__):
            return f"{text}, whose class is another {cls.__name__}, as after a reload of its module"
        by_members = is_protocol(cls) or (fakes and cls.__module__ != "builtins")
        if by_members and (lacks := missing_members(value, cls)):
            return f"{text}, which lacks {', '.join(lacks)}"
    return text


def runtime_class(option: object) -> type:
    """Return the class of one member of a union: `list` for `list[int]`, `object` if unknown."""
    while isinstance(option, NewType):
        option = option.__supertype__
    cls = get_origin(option) or option
    if is_typeddict(cls):
        return dict
    if cls is typing.LiteralString:
        return str
    is_known = isinstance(cls, type) and not isinstance(cls, Unknown) and cls is not Any
    # No real file inherits from typing's IO classes.
    return cast(type, cls) if is_known and cls not in _FILES else object


def classes_of(annotation: object) -> list[type]:
    """List the classes that an annotation allows, except None. Empty if any is unknown."""
    classes = [runtime_class(each) for each in alternatives(annotation)]
    return [] if object in classes else [cls for cls in classes if cls is not NoneType]


def made_for(annotation: object, result: T, role: str) -> T:
    """Like `refuse_coroutine`, but accept a coroutine if the annotation asks for one."""
    is_lazy = type(result) in (CoroutineType, AsyncGeneratorType)
    if is_lazy and not (classes_of(annotation) and fits(result, annotation)):
        refuse_coroutine(result, role)
    return result


def is_namesake(one: object, other: object) -> bool:
    """Whether these are two classes from one definition, as after a module's reload.

    Two generic types are namesakes if any of their parts are, as `list[Map]` before and after.
    """
    if get_origin(one) and get_origin(other):
        ours, theirs = (get_origin(one), *get_args(one)), (get_origin(other), *get_args(other))
        return any(map(is_namesake, ours, theirs))
    return (
        isinstance(one, type)
        and isinstance(other, type)
        and one is not other
        and (one.__module__, one.__qualname__) == (other.__module__, other.__qualname__)
    )


def _bounds_of(option: object) -> tuple[object, ...]:
    """Return the constraints or the bound of a type variable, and () for any other type."""
    if isinstance(option, TypeVar):
        return option.__constraints__ or (option.__bound__ or object,)
    return ()


def _fits_one(value: object, option: object) -> bool:
    if _class_fits_one(type(value), option):
        return True
    if behind := _bounds_of(option):
        return any(fits(value, each) for each in behind)
    if get_origin(option) is Literal:
        return any(type(value) is type(each) and value == each for each in get_args(option))
    cls = runtime_class(option)
    if is_protocol(cls):
        # A class has its instances' methods, but passing one is a forgotten call.
        forgotten_call = isinstance(value, type) and _has_instance_method(value, cls)
        return not forgotten_call and not missing_members(value, cls)
    # Proxies, and mocks with a spec, claim a class through `__class__`.
    return isinstance(value, cls) or (cls.__module__ != "builtins" and _is_open_mock(value))


def _is_open_mock(value: object) -> bool:
    """Whether it is a mock without a spec, which has every member that is asked of it."""
    mock = sys.modules.get("unittest.mock")
    return (
        mock is not None and isinstance(value, mock.NonCallableMock) and hasattr(value, "any_one")
    )


def _class_fits_one(cls: type, option: object) -> bool:
    if behind := _bounds_of(option):
        return any(class_fits(cls, each) for each in behind)
    if get_origin(option) is Literal:
        return cls is NoneType and None in get_args(option)
    wanted = runtime_class(option)
    if is_protocol(wanted):
        return not _not_on_class(cls, wanted)
    if wanted is bool and cls is getattr(sys.modules.get("numpy"), "bool_", None):
        return True
    return issubclass(cls, _NUMBERS.get(wanted, wanted))


def _is_subtype_one(narrow: object, wide: object) -> bool:
    if narrow == wide or narrow is Any or _bounds_of(narrow) or _bounds_of(wide):
        return True
    if get_origin(narrow) is Literal:
        return all(fits(each, wide) for each in get_args(narrow))
    cls, wanted = runtime_class(narrow), runtime_class(wide)
    if is_protocol(wanted):
        # Only methods must be on the class: __init__ may set the rest.
        return not any(callable(getattr(wanted, x, None)) for x in _not_on_class(cls, wanted))
    if not _class_fits_one(cls, wide):
        return False
    ours, theirs = get_args(narrow), get_args(wide)
    if len(ours) != len(theirs) or not all(map(is_type, ours + theirs)):
        return True
    return all(map(is_subtype, ours, theirs))


def _has_instance_method(cls: type, protocol: type) -> bool:
    members = get_protocol_members(protocol) - {"__call__"}
    return any(isfunction(getattr_static(cls, name, None)) for name in members)


@lru_cache(maxsize=1024)
def _members(wanted: type) -> frozenset[str]:
    if is_protocol(wanted):
        return get_protocol_members(wanted)
    return frozenset(x for x in (*dir(wanted), *field_names(wanted)) if not x.startswith("_"))


@lru_cache(maxsize=1024)
def _not_on_class(cls: type, wanted: type) -> tuple[str, ...]:
    """List the members of `wanted` that `cls` lacks. Cached, as listing a Protocol's is slow."""
    on_class = {name for base in cls.__mro__ for name in vars(base)}
    return tuple(sorted(_members(wanted) - on_class))
