"""A machine as the user declared it, before anything is resolved or checked."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import Any, ClassVar, Generic, Literal, Self, TypeAlias, TypeVar, get_origin

from attrs import Factory, define, field, frozen

from aikit.chart.kinds import Kind
from aikit.errors import DefinitionError, UsageError
from aikit.states import Command, State, label

C_contra = TypeVar("C_contra", contravariant=True)
X = TypeVar("X")

MAX_LEVELS = 100
MAX_STATES = 1_000_000

Op: TypeAlias = Literal["go", "push", "pop"]
Verb: TypeAlias = Op | Literal["react", "defer"]


class AnySource(Enum):
    ANY = "ANY"

    def __repr__(self) -> str:
        return "ANY"


ANY = AnySource.ANY
"""As a rule's source, whichever member of the machine is on top. Such rules rank first."""


class MemberObject:
    """A member that is an object of aikit's own, and not a class, a string or an enum member."""

    __slots__ = ()

    # Whether it has a name of its own. A step or a loop takes that of the member that it wraps.
    _owns_name: ClassVar[bool] = False

    def __repr__(self) -> str:
        return label(self._given_name())

    def _given_name(self) -> object:
        """Return what `brain.state` reports while this member is active."""
        raise NotImplementedError

    def _inner_member(self) -> object:
        """The member that this one wraps, or None."""
        return None


@frozen(eq=False, repr=False)
class state(MemberObject, Generic[C_contra]):
    """A state made of functions, for one that keeps no data of its own.

    Each keyword is a hook of `State`, and takes what that takes, less `self`. The name is text or
    an enum member. If a function cannot take its hook's arguments, the first `start` raises
    `DefinitionError`. Write `state[Guard](...)` to have a type checker know the context.

    >>> from aikit import StateMachine
    >>> brain = StateMachine("cat", state("sleep", enter=lambda ctx: print("zzz"))).start(None)
    zzz
    """

    name: str | Enum
    enter: Callable[[C_contra], object] | None = field(default=None, kw_only=True)
    exit: Callable[[C_contra], object] | None = field(default=None, kw_only=True)
    update: Callable[[C_contra, float], Command | None] | None = field(default=None, kw_only=True)
    suspend: Callable[[C_contra], object] | None = field(default=None, kw_only=True)
    resume: Callable[[C_contra], object] | None = field(default=None, kw_only=True)
    handle: Callable[[C_contra, Any], object] | None = field(default=None, kw_only=True)
    can_exit: Callable[[C_contra], object] | None = field(default=None, kw_only=True)

    def _given_name(self) -> object:
        return self.name


@frozen(eq=False, repr=False)
class Named(MemberObject, Generic[C_contra]):
    name: str | Enum
    member: object

    _owns_name: ClassVar[bool] = True

    def _given_name(self) -> object:
        return self.name

    def _inner_member(self) -> object:
        return self.member


def named(
    name: str | Enum, member: type[State[X]] | State[X] | state[X] | Definition[X]
) -> Named[X]:
    """A member under a name of its own, so that one class or machine can appear twice.

    This is also how a state gets arguments: `named("rest", Wait(seconds=2))`. Such an instance is
    deep-copied at each entry, so agents never share what it holds.
    """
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

    With `deep`, the same goes for every level below it. If the machine has not been exited yet, it
    is entered at `default`, or else at its initial state. The states' data is not kept: to keep
    that, push over the machine instead.
    """
    return History(machine, deep, default)


@frozen(kw_only=True)
class DeclaredRule:
    op: Verb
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
    make: object = None
    requirement: bool = False  # `source` is the goal, `to` is its `via`

    def __str__(self) -> str:
        source = "ANY" if self.source is ANY else label(self.source)
        if self.requirement:
            return f"require({source}, via={label(self.to)})"
        to = f", to={label(self.to)}" if self.op in ("go", "push") else ""
        return f"{self.op}({source}{to})"


@frozen
class Limit:
    """A `limit` or a `claim`: the token or item that a member needs in order to be entered."""

    pool: Callable[[Any], object]
    is_claim: bool = False
    where: Callable[[Any, Any], object] | None = None
    best: Callable[[Any, Any], object] | None = None


@frozen
class Generation:
    """How many rules and limits a machine had, and its members' names, when a variant copied it."""

    rules: int
    limits: int
    names: tuple[str, ...]  # a replacement may renumber the steps that share a name


@define(eq=False, slots=False)
class Declaration:
    """All that the user has said about one machine."""

    name: str
    kind: Kind
    members: tuple[object, ...]
    initial: object = None
    final: object = ()
    global_state: object = None
    settle: bool = False
    rules: list[DeclaredRule] = Factory(list)
    limits: list[tuple[object, Limit]] = Factory(list)
    failing: object = ()
    # For a variant: at a member's index, the members that it replaced in the machines that the
    # variant descends from. At -1 are those machines themselves.
    predecessors: dict[int, tuple[object, ...]] = Factory(dict)
    generations: tuple[Generation, ...] = ()  # oldest first
    frozen: bool = False
    unpickled: bool = False
    levels: int = field(init=False)
    size: int = field(init=False)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.name, str | Enum):
            raise DefinitionError(
                f"a machine's first argument is its name, and {label(self.name)} is not text. "
                "Write StateMachine('name', ...)."
            )
        layers = [layers_of(member) for member in self.members]
        contents = [each[-1] for each in layers]
        inner = [each._declaration for each in contents if isinstance(each, Definition)]
        self.levels = max([1 + machine.levels for machine in inner] + [*map(len, layers), 1])
        self.size = len(self.members) + sum(machine.size for machine in inner)
        if self.levels > MAX_LEVELS or self.size > MAX_STATES:
            raise DefinitionError(
                f"machine {self.name!r} is {self.levels} levels deep and has {self.size:,} states; "
                f"the limits are {MAX_LEVELS} and {MAX_STATES:,}. Flatten it, or split it."
            )

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "unpickled": True}

    def check_editable(self, edit: object) -> None:
        if self.frozen:
            raise FrozenError(
                f"machine {self.name!r}: {edit}: the machine is frozen, because it has "
                "been started or watched. Add every rule before the first start()."
            )


class Definition(MemberObject, Generic[C_contra]):
    """The base of machines and tasks in their role as members of another machine."""

    def __init__(self, declaration: Declaration) -> None:
        self._declaration = declaration

    @property
    def name(self) -> str:
        """The name that the machine was given."""
        return self._declaration.name

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _given_name(self) -> object:
        inner = self._inner_member()
        return self._declaration.name if inner is None else given_name(layers_of(inner)[0])

    def _inner_member(self) -> object:
        return self._declaration.members[0] if self._declaration.kind.wraps else None


def declaration_of(definition: Definition[Any]) -> Declaration:
    return definition._declaration


def redeclare(definition: Definition[Any], declaration: Declaration) -> None:
    """Replace a machine's declaration. The caller must rebuild every chart that contains it."""
    definition._declaration = declaration


def layers_of(member: object) -> list[object]:
    """List the member, what it wraps, and so on inwards, down to a state or a machine."""
    layers = [get_origin(member) or member]  # Wait[Guard] is Wait
    while (
        isinstance(last := layers[-1], MemberObject) and (inner := last._inner_member()) is not None
    ):
        layers.append(get_origin(inner) or inner)
    return layers


def given_name(member: object) -> object:
    """What `brain.state` reports for a member: a class, an enum member or a string."""
    return member._given_name() if isinstance(member, MemberObject) else member


def name_of(member: object) -> str:
    """The name that a member goes by in paths."""
    name = given_name(member)
    if isinstance(name, type):
        return name.__name__
    if isinstance(name, Enum):
        return str(name.name)
    return name if isinstance(name, str) else label(name)


class FrozenError(DefinitionError, UsageError):
    """A machine was edited after its first start."""


Member: TypeAlias = type[State[X]] | Definition[X] | state[X] | Named[X] | str | Enum
"""The annotation for anything that a machine can list: a state, a machine, a task or a name."""
OneTarget: TypeAlias = Member[X] | State[X] | History[X]
Destination: TypeAlias = OneTarget[X] | tuple[OneTarget[X], ...]
GlobalState: TypeAlias = type[State[X]] | State[X] | state[X] | Named[X]
