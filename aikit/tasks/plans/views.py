"""A view of a context: it reads as the context does, except for the paths that a plan predicts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partialmethod, singledispatchmethod
from inspect import getattr_static, isbuiltin, isfunction, isgetsetdescriptor
from types import FunctionType, MethodType, MethodWrapperType
from typing import Any, Protocol, TypeAlias

from aikit.errors import DefinitionError
from aikit.reflection.fields import per_class

# The predicted paths as a tree of attribute names. Each leaf is a path's place in a situation.
PathTree: TypeAlias = dict[str, "PathTree | int"]

_BINARY = ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
# Python looks these up on the class, so a view's class needs each one that the real class has.
_OPERATORS = [
    *("eq", "ne", "lt", "le", "gt", "ge", "hash", "bool", "repr", "str", "format", "call"),
    *("len", "iter", "contains", "getitem", "neg", "abs", "int", "float"),
    *(side + name for name in _BINARY for side in ("", "r")),
]


class Predictions(Protocol):
    """What a view asks for the predicted values."""

    was_read: bool  # whether the function that is running has read one

    def predicted(self, place: int, real: object, name: str) -> object:
        """Return the value of a predicted path, which ends in the attribute `name` of `real`."""


def path_tree(paths: Iterable[str]) -> PathTree:
    """Arrange paths as a tree. No path may lie inside another."""
    tree: PathTree = {}
    for place, path in enumerate(paths):
        *owners, name = path.split(".")
        branch: Any = tree
        for owner in owners:
            branch = branch.setdefault(owner, {})
        branch[name] = place
    return tree


def view_of(real: object, tree: PathTree, predictions: Predictions, path: str = "") -> Any:
    """Make a view of `real`. `path` leads from the context to it, and `tree` goes on from there."""
    view: object = object.__new__(_view_class(type(real)))
    _set_parts(view, (real, tree, predictions, path))
    return view


def behind(thing: object) -> object:
    """The real object if this is a view, and else the thing itself."""
    return _parts(thing)[0] if issubclass(type(thing), _View) else thing


class _View:
    """A proxy for an object. Its properties and methods run on the view, and so see predictions."""

    __slots__ = ("__weakref__", "parts")

    def __getattribute__(self, name: str) -> Any:
        real, tree, predictions, path = _parts(self)
        branch = tree.get(name)
        if type(branch) is int:
            return predictions.predicted(branch, real, name)
        member = _member(type(real), name)
        if isinstance(member, property) and name != "__class__":
            found = member.__get__(self)
        elif _is_method(member) and name not in getattr(real, "__dict__", ()):
            return member.__get__(self, type(real))
        else:
            found = getattr(real, name)
            if path and (isbuiltin(found) or isinstance(found, MethodWrapperType)):
                _check_can_see(real, tree, path)
        if branch is None or found is None:
            return found
        return view_of(behind(found), branch, predictions, f"{path}{name}.")

    def __setattr__(self, name: str, value: object) -> None:
        real, tree, predictions, path = _parts(self)
        if name in tree or predictions.was_read:
            raise DefinitionError(
                f"a function assigns `{path}{name}` while a plan shows it predicted values. "
                "Let it only read, and do the work in an action."
            )
        setattr(real, name, behind(value))


_parts, _set_parts = vars(_View)["parts"].__get__, vars(_View)["parts"].__set__


def _member(cls: type, name: str) -> Any:
    """Look up a class member without a cache, since a test may have patched the class."""
    for base in cls.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return None


def _is_method(member: object) -> bool:
    """Whether it is a function, or what a decorator written in Python has made of one."""
    if isinstance(member, FunctionType | partialmethod | singledispatchmethod):
        return True
    return callable(member) and isfunction(getattr(type(member), "__get__", None))


@per_class
def _view_class(cls: type) -> type:
    names = [name for each in _OPERATORS if _member(cls, name := f"__{each}__") is not None]
    body = {"__slots__": (), **{name: _forwarder(name) for name in names}}
    return type(cls.__name__, (_View,), body)


def _forwarder(name: str) -> Callable[..., object]:
    def forward(view: _View, /, *arguments: object, **keywords: object) -> object:
        method = getattr(view, name)
        if not isinstance(method, MethodType):
            arguments = tuple(map(behind, arguments))
        return method(*arguments, **keywords)

    return forward


def _check_can_see(real: object, tree: PathTree, path: str) -> None:
    """Raise for a tuple or a compiled vector, whose methods read their fields past any view."""
    for name in tree:
        if isinstance(real, tuple) or isgetsetdescriptor(getattr_static(type(real), name, None)):
            raise DefinitionError(
                f"`{path[:-1]}` is used as a whole, and a {type(real).__name__} cannot be shown "
                f"with another `{name}`. Let `sets` predict all of `{path[:-1]}`."
            )
