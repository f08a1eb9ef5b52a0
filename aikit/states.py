"""States, and the commands that they return."""

from enum import Enum
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from attrs import field, frozen

C_contra = TypeVar("C_contra", contravariant=True)

# Each hook, with the arguments that it is given.
HOOKS = {
    "enter": ("ctx",),
    "exit": ("ctx",),
    "update": ("ctx", "dt"),
    "suspend": ("ctx",),
    "resume": ("ctx",),
    "handle": ("ctx", "event"),
    "can_exit": ("ctx",),
}


@frozen
class Go:
    """A command for `update` or `handle` to return: leave this state for `target`.

    The target is a member, its name or its path, or an instance, which is used as it is. `clear`
    exits the suspended states too, and `force` overrides `can_exit`. A change that cannot apply
    now is ignored.
    """

    target: object
    clear: bool | None = field(default=None, kw_only=True)
    force: bool = field(default=False, kw_only=True)


@frozen
class Push:
    """A command to suspend this state and enter `target` above it. See `Go` for the options."""

    target: object
    force: bool = field(default=False, kw_only=True)


@frozen
class Pop:
    """A command to exit this state and resume the one below it.

    It acts on the nearest machine that has something suspended, and is ignored if there is none.
    `force` overrides `can_exit`.
    """

    force: bool = field(default=False, kw_only=True)


Command: TypeAlias = Go | Push | Pop


class State(Generic[C_contra]):
    """One behaviour of an agent. Override the hooks that you need.

    The class is the definition. An instance is one agent's data, and is fresh at each entry.
    The type parameter is the context that the hooks need.

    >>> from aikit import StateMachine
    >>> class Chop(State[list[str]]):
    ...     def update(self, ctx: list[str], dt: float) -> Command | None:
    ...         ctx.append("log")
    ...         return Go("rest") if len(ctx) == 2 else None
    >>> brain = StateMachine("lumberjack", Chop, "rest").start([])
    >>> brain.tick(1); brain.tick(1); brain.state
    'rest'
    """

    __slots__ = ()

    needs: ClassVar[tuple[object, ...]] = ()
    """Services and keys to check at `start`, when the context is a locator or a blackboard."""

    def enter(self, ctx: C_contra, /) -> None:
        """Called once when the state becomes active."""

    def exit(self, ctx: C_contra, /) -> None:
        """Called once when the state is left, whether it was awake or suspended."""

    def update(self, ctx: C_contra, dt: float, /) -> Command | None:
        """Called on each tick while awake. A command applies as soon as this returns."""
        return None

    def suspend(self, ctx: C_contra, /) -> None:
        """Called when another state is pushed over this one."""

    def resume(self, ctx: C_contra, /) -> None:
        """Called when this state is uncovered again."""

    def handle(self, ctx: C_contra, event: Any, /) -> Command | bool | None:
        """Take an event that no rule of this state took: return a command, or True."""
        return None

    def can_exit(self, ctx: C_contra, /) -> bool:
        """Return False to refuse a change that would exit or suspend this state."""
        return True


def label(thing: object) -> str:
    """A reference, an event or a constant, much as the user wrote it."""
    if isinstance(thing, type):
        return thing.__name__
    if isinstance(thing, Enum):
        return f"{type(thing).__name__}.{thing.name}"
    if isinstance(thing, list | tuple):
        items = ", ".join(map(label, thing))
        if isinstance(thing, list):
            return f"[{items}]"
        return f"({items},)" if len(thing) == 1 else f"({items})"
    if type(thing).__repr__ is object.__repr__:
        return f"{type(thing).__name__}()"
    return repr(thing)
