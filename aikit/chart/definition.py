"""A machine as the user declared it, before anything is resolved or checked."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import Any, Generic, Literal, Self, TypeAlias, TypeVar

from attrs import field, frozen

from aikit.errors import DefinitionError, UsageError
from aikit.states import Command, State, label

C_contra = TypeVar("C_contra", contravariant=True)
X = TypeVar("X")

MAX_LEVELS = 100
MAX_STATES = 1_000_000

Op: TypeAlias = Literal["go", "push", "pop"]


class AnySource(Enum):
    ANY = "ANY"

    def __repr__(self) -> str:
        return "ANY"


ANY = AnySource.ANY


@frozen(eq=False, repr=False)
class state(Generic[C_contra]):
    """A state made of functions. Each takes what the hook of the same name takes."""

    name: str | Enum
    enter: Callable[[C_contra], object] | None = field(default=None, kw_only=True)
    exit: Callable[[C_contra], object] | None = field(default=None, kw_only=True)
    update: Callable[[C_contra, float], Command | None] | None = field(default=None, kw_only=True)
    suspend: Callable[[C_contra], object] | None = field(default=None, kw_only=True)
    resume: Callable[[C_contra], object] | None = field(default=None, kw_only=True)
    handle: Callable[[C_contra, Any], object] | None = field(default=None, kw_only=True)
    can_exit: Callable[[C_contra], object] | None = field(default=None, kw_only=True)

    def __repr__(self) -> str:
        return label(self.name)


@frozen(eq=False, repr=False)
class Named(Generic[C_contra]):
    name: str | Enum
    member: object

    def __repr__(self) -> str:
        return label(self.name)


def named(
    name: str | Enum, member: type[State[X]] | State[X] | state[X] | Definition[X]
) -> Named[X]:
    """A member under a name of its own. An instance is deep-copied at each entry."""
    return Named(name, member)


@frozen(repr=False)
class History(Generic[C_contra]):
    machine: object
    deep: bool
    default: object

    def __repr__(self) -> str:
        deep = ", deep=True" if self.deep else ""
        default = "" if self.default is None else f", default={label(self.default)}"
        return f"history({label(self.machine)}{deep}{default})"


def history(
    machine: Definition[X] | Named[X] | str | Enum,
    *,
    deep: bool = False,
    default: Destination[Any] | None = None,
) -> History[X]:
    """A target that re-enters `machine` at the member that was active when it was last exited.

    With `deep`, at every level below it. With no record, at `default`, else as usual.
    """
    return History(machine, deep, default)


@frozen(kw_only=True)
class DeclaredRule:
    op: Op
    source: object
    to: object = None
    when: object = None
    on: object = None
    where: object = None
    do: object = None
    priority: object = 0
    cooldown: object = 0
    force: object = False
    clear: object = None
    name: object = None
    requirement: bool = False  # `source` is the goal, `to` is its `via`

    def __str__(self) -> str:
        source = "ANY" if self.source is ANY else label(self.source)
        if self.requirement:
            return f"require({source}, via={label(self.to)})"
        return f"pop({source})" if self.op == "pop" else f"{self.op}({source}, to={label(self.to)})"


class Definition(Generic[C_contra]):
    """What StateMachine and Parallel have in common. As a member, it fits any larger context."""

    _parallel: bool
    _unpickled = False
    # While a file watcher owns the machine: a weak dict of every brain that is made on it.
    _brains: Any = None

    def __init__(
        self,
        name: str,
        members: tuple[object, ...],
        *,
        initial: object = None,
        final: object = (),
        global_state: object,
        settle: bool,
    ) -> None:
        if not isinstance(name, str | Enum):
            raise DefinitionError(
                f"a machine's first argument is its name, and {label(name)} is not text. "
                "Write StateMachine('name', ...)."
            )
        self._name = name
        self._members = members
        self._initial = initial
        self._final = final
        self._global_state = global_state
        self._settle = settle
        self._rules: list[DeclaredRule] = []
        self._limits: list[tuple[object, object]] = []
        self._frozen = False
        self._runtime: Any = None  # the engine's, from the first start

        inner = [member.member if isinstance(member, Named) else member for member in members]
        machines = [member for member in inner if isinstance(member, Definition)]
        self._levels: int = 1 + max((machine._levels for machine in machines), default=0)
        self._size: int = len(members) + sum(machine._size for machine in machines)
        if self._levels > MAX_LEVELS or self._size > MAX_STATES:
            raise DefinitionError(
                f"machine {name!r} is {self._levels} levels deep and has {self._size:,} states; "
                f"the limits are {MAX_LEVELS} and {MAX_STATES:,}. Flatten it, or split it."
            )

    @property
    def name(self) -> str:
        """The name that the machine was given."""
        return self._name

    def __repr__(self) -> str:
        return label(self._name)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_runtime": None, "_brains": None, "_unpickled": True}

    def __setstate__(self, state: dict[str, object]) -> None:
        # A rule may lead back to brains, as a bound method of the game does. They load first.
        waiting = self.__dict__.pop("_waiting", ())
        self.__dict__.update(state)
        for finish_loading in waiting:
            finish_loading()

    def _check_editable(self, edit: object) -> None:
        if self._frozen:
            raise FrozenError(
                f"machine {self._name!r}: {edit}: the machine is frozen, because it has "
                "been started. Add every rule before the first start()."
            )


class FrozenError(DefinitionError, UsageError):
    """A machine was edited after its first start."""


Member: TypeAlias = type[State[X]] | Definition[X] | state[X] | Named[X] | str | Enum
OneTarget: TypeAlias = Member[X] | State[X] | History[X]
Destination: TypeAlias = OneTarget[X] | tuple[OneTarget[X], ...]
GlobalState: TypeAlias = type[State[X]] | State[X] | state[X] | Named[X]
