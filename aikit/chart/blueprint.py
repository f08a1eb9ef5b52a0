"""How to make one state, and which hooks it has."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import attrs
from attrs import frozen

from aikit.chart.definition import layers_of, state
from aikit.chart.kinds import STATE, Kind
from aikit.errors import DefinitionError
from aikit.reflection.signatures import check_takes, is_async, takes
from aikit.states import HOOKS, State, hook_in, hooks_of, label


@frozen(eq=False)
class Blueprint:
    """How to get a state's instance: one `shared` by all if it has no data, else from `make`."""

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

_SHARED = "Blackboard", "ServiceLocator", "Tokens", "Pool", "World", "Brain", "Crowd"
# What a configured state must not hold, with what would go wrong if it were copied. The keys are
# package and class names, so that none of these has to be imported.
_NOT_TO_COPY = {
    **dict.fromkeys(
        [("random", "Random"), ("numpy", "Generator"), ("numpy", "RandomState")],
        "every entry would draw the same numbers",
    ),
    **dict.fromkeys([("aikit", name) for name in _SHARED], "nothing in it would be shared"),
}


class FunctionState(State[Any]):
    """A `state(...)` as an instance of `State`, for the global state that `set_global` can swap."""

    def __init__(self, declared: state[Any]) -> None:
        self.declared = declared
        vars(self).update({hook: f for hook in HOOKS if (f := getattr(declared, hook)) is not None})


def hooks_of_instance(instance: object) -> frozenset[str]:
    """Return the hooks that a live state has. An object that is no `State` may have them all."""
    if isinstance(instance, FunctionState):
        return frozenset(HOOKS.keys() & vars(instance).keys())
    return hooks_of(type(instance)) if isinstance(instance, State) else frozenset(HOOKS)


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
    hooks = hooks_of(cls)
    for hook in sorted(hooks):
        if inspect.isfunction(hook_in(cls, hook)):
            check_takes(hook_in(cls, hook), hook, ("self", *HOOKS[hook]))
        elif not callable(getattr(cls, hook)):
            raise DefinitionError(f"its attribute {hook!r} has the name of a hook. Rename it.")
    for hook in HOOKS:
        if hook not in hooks and inspect.isfunction(getattr(cls, f"on_{hook}", None)):
            raise DefinitionError(f"on_{hook} is no hook, and would never run. Call it {hook}.")
    if kind_of_state(cls) is STATE and is_async(getattr(cls, "run", None)):
        raise DefinitionError(
            "async run is no hook of a State, and would never run. Subclass tasks.Script; or if "
            "your own code calls it, rename it."
        )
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


def kind_of_state(cls: type) -> Kind:
    """Return a State class's kind. One that is a task, such as a script, sets `_task_kind`."""
    kind: Kind = getattr(cls, "_task_kind", STATE)
    return kind


def copyable(blueprint: Blueprint) -> Blueprint:
    """Return a declared state's blueprint, or raise if its instance cannot be copied."""
    check_copies(blueprint.configured)
    return blueprint


def check_copies(configured: object) -> None:
    """Raise if a configured state cannot be deep-copied, or holds something meant to be shared."""
    copies: dict[int, Any] = {}
    try:
        deepcopy(configured, copies)
    except (TypeError, NotImplementedError) as error:  # SystemRandom raises the second.
        raise DefinitionError(
            f"it is copied at each entry, but {error}. Reach that through the context."
        ) from None
    for copy in copies.values():
        for cls in type(copy).__mro__:
            if effect := _NOT_TO_COPY.get((cls.__module__.partition(".")[0], cls.__name__)):
                raise DefinitionError(
                    f"the state {type(configured).__name__} holds a {cls.__name__}, and is copied "
                    f"at each entry, so {effect}. Reach that through the context."
                )


def swappable(member: object) -> Blueprint:
    """The blueprint of the root's global state, which `set_global` may replace with any other."""
    plain = blueprint_of(member)
    if plain.cls and kind_of_state(plain.cls).is_task:
        raise DefinitionError("a script ends, so it cannot be a global state. Make it a region.")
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
