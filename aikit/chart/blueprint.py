"""How to make one state, and which hooks it has."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import attrs
from attrs import frozen

from aikit.chart.definition import layers_of, state
from aikit.errors import DefinitionError
from aikit.reflection.signatures import check_takes, takes
from aikit.states import HOOKS, State, label


@frozen(eq=False)
class Blueprint:
    """A state that holds no data has one `shared` instance. Any other gets one from `make`."""

    hooks: frozenset[str] = frozenset()
    cls: type[State[Any]] | None = None
    shared: Any = None  # has each of `hooks` as an attribute
    make: Callable[[], Any] | None = None
    needs: tuple[object, ...] = ()
    configured: Any = None  # the instance that `make` copies, if it was declared as one

    @property
    def holds_data(self) -> bool:
        return self.cls is not None and self.shared is None

    @property
    def needs_arguments(self) -> bool:
        return self.holds_data and self.make is None


EMPTY = Blueprint()


class FunctionState(State[Any]):
    """A `state(...)` with every hook present, for a place whose state may be swapped."""

    def __init__(self, declared: state[Any]) -> None:
        self.declared = declared
        vars(self).update({hook: f for hook in HOOKS if (f := getattr(declared, hook)) is not None})


def blueprint_of(member: object) -> Blueprint:
    """The blueprint of a State class, an instance (to be copied) or a `state(...)`."""
    member = layers_of(member)[-1]
    if isinstance(member, state):
        hooks = frozenset(hook for hook in HOOKS if getattr(member, hook) is not None)
        for hook in sorted(hooks):
            check_takes(getattr(member, hook), hook, HOOKS[hook])
        return Blueprint(hooks, shared=member)

    cls = member if isinstance(member, type) else type(member)
    if not issubclass(cls, State):
        raise DefinitionError("not a state. Give a subclass of State, or state(name, ...).")
    hooks = frozenset(hook for hook in HOOKS if getattr(cls, hook) is not getattr(State, hook))
    for hook in sorted(hooks):
        if inspect.isfunction(inspect.getattr_static(cls, hook)):
            check_takes(getattr(cls, hook), hook, ("self", *HOOKS[hook]))
        elif not callable(getattr(cls, hook)):
            raise DefinitionError(f"its attribute {hook!r} has the name of a hook. Rename it.")
    for hook in HOOKS:
        if hook not in hooks and inspect.isfunction(getattr(cls, f"on_{hook}", None)):
            raise DefinitionError(f"on_{hook} is no hook, and would never run. Call it {hook}.")
    if inspect.isabstract(cls):
        raise DefinitionError("it is abstract. Give a subclass that defines every method.")
    needs = getattr(member, "needs", ())
    if not isinstance(needs, tuple | list):
        raise DefinitionError(
            f"needs is {label(needs)}. Give a tuple with no annotation, as in needs = (Nav,)."
        )
    described = Blueprint(hooks, cls, needs=tuple(needs))
    if _holds_no_data(cls):
        return attrs.evolve(described, shared=cls())
    if member is not cls:
        return attrs.evolve(described, make=partial(deepcopy, member), configured=member)
    return attrs.evolve(described, make=cls if takes(cls, 0) else None)


def copyable(blueprint: Blueprint) -> Blueprint:
    """Return a declared state's blueprint, or raise if its instance cannot be copied."""
    try:
        deepcopy(blueprint.configured)
    except TypeError as error:
        raise DefinitionError(
            f"it is copied at each entry, but {error}. Reach that through the context."
        ) from None
    return blueprint


def swappable(member: object) -> Blueprint:
    """The blueprint of the root's global state, which `set_global` may replace with any other."""
    plain = blueprint_of(member)
    if plain.needs_arguments:
        raise DefinitionError("its constructor needs arguments. Give an instance.")
    make = plain.make or plain.cls or partial(FunctionState, plain.shared)
    cls = plain.cls or FunctionState
    return attrs.evolve(plain, hooks=frozenset(HOOKS), cls=cls, shared=None, make=make)


def _holds_no_data(cls: type) -> bool:
    slots = (value for base in cls.__mro__[:-1] for value in vars(base).values())
    if cls.__dictoffset__ or any(map(inspect.ismemberdescriptor, slots)):
        return False
    # A constructor that the user wrote must run at each entry, even if it stores nothing.
    if hasattr(cls, "__attrs_post_init__") or hasattr(cls, "__attrs_pre_init__"):
        return False
    code = getattr(inspect.getattr_static(cls, "__init__"), "__code__", None)
    return code is None or code.co_filename.startswith("<attrs")
