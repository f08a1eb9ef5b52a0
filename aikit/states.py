"""States, and the commands that they return."""

from collections.abc import Callable
from enum import Enum
from inspect import getattr_static, unwrap
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from attrs import field, frozen

from aikit.errors import WrongTypeError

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
    """A command to suspend this state and enter `target` above it.

    `target` is as for `Go`, and `force` overrides `can_exit`.
    """

    target: object
    force: bool = field(default=False, kw_only=True)


@frozen
class Pop:
    """A command to exit this state and resume the one below it.

    It acts on the nearest machine that has something suspended, and is ignored if there is none.
    `force` overrides `can_exit`.
    """

    force: bool = field(default=False, kw_only=True)


@frozen
class Succeed:
    """For `update` or `handle` to return: this state has done its job.

    It gets no more `update` or `handle`. As a step of a task, it is followed at once. In a machine
    it stays until a rule leaves it, such as one with `when=succeeded`.
    """


@frozen
class Fail:
    """For `update` or `handle` to return: this state cannot do its job. It ends, as by `Succeed`.

    `reason` is text for `why_not`, the recorder and `brain.outcome`.
    """

    reason: str = ""

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.reason, str):
            raise WrongTypeError(f"Fail({self.reason!r}): give the reason as text.")


@frozen
class Act:
    """A command for `update` to return in a turn: the game performs `action`, any object.

    That ends the turn, and the state stays. If the game refuses the action, the state fails, and
    the turn goes on. In a tick it raises `DefinitionError`.
    """

    action: object


Command: TypeAlias = Go | Push | Pop | Succeed | Fail | Act
"""What `update` and `handle` may return, as in `-> Command | None`. `Act` is for `update` alone."""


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

    # The hooks of bases that are listed after State, whose empty hooks would otherwise hide them.
    _hidden_hooks: ClassVar[dict[str, Callable[..., Any]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        later = cls.__mro__[cls.__mro__.index(State) + 1 :]
        cls._hidden_hooks = {
            name: hook
            for base in reversed(later)
            for name, hook in vars(base).items()
            if name in HOOKS and _takes_just(hook, 1 + len(HOOKS[name]))
        }

    def enter(self, ctx: C_contra, /) -> None:
        """Called once when the state becomes active."""
        self._pass_on("enter", ctx)

    def exit(self, ctx: C_contra, /) -> None:
        """Called once when the state is left, whether it was awake or suspended."""
        self._pass_on("exit", ctx)

    def update(self, ctx: C_contra, dt: float, /) -> Command | None:
        """Called on each tick while awake, with the time `dt` since the last one.

        Return None to go on, or a `Command`, which applies as soon as this returns.
        """
        return self._pass_on("update", ctx, dt) if self._hidden_hooks else None

    def suspend(self, ctx: C_contra, /) -> None:
        """Called when another state is pushed over this one."""
        self._pass_on("suspend", ctx)

    def resume(self, ctx: C_contra, /) -> None:
        """Called when this state is uncovered again."""
        self._pass_on("resume", ctx)

    def handle(self, ctx: C_contra, event: Any, /) -> Command | bool | None:
        """Called with an event that no rule of this state took.

        Return a `Command`, or True if the event was handled. Otherwise it goes on outwards.
        """
        return self._pass_on("handle", ctx, event) if self._hidden_hooks else None

    def can_exit(self, ctx: C_contra, /) -> bool:
        """Return False to refuse a change that would exit or suspend this state."""
        return self._pass_on("can_exit", ctx) if "can_exit" in self._hidden_hooks else True

    def retune(self, ctx: C_contra, /) -> None:
        """Called after a hot reload has changed this live state's arguments."""

    def _pass_on(self, name: str, *arguments: object) -> Any:
        hook = self._hidden_hooks.get(name)
        return None if hook is None else hook(self, *arguments)


def hooks_of(cls: type[State[Any]]) -> frozenset[str]:
    """The hooks that a class has, of its own or from any base."""
    own = [hook for hook in HOOKS if getattr(cls, hook) is not getattr(State, hook)]
    return frozenset([*own, *cls._hidden_hooks])


def hook_in(cls: type[State[Any]], name: str) -> object:
    """Return the class's attribute for a hook, or the hook of a base that `State` hides."""
    found = getattr_static(cls, name)
    return cls._hidden_hooks.get(name, found) if found is vars(State)[name] else found


def _takes_just(function: Any, count: int) -> bool:
    """Whether a method has just `count` parameters. A sprite's `update(*args)` is not a hook."""
    return getattr(getattr(unwrap(function), "__code__", None), "co_argcount", None) == count


def label(thing: object) -> str:
    """Return a reference, an event or a constant as text, much as the user wrote it."""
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
