"""What users build with: StateMachine and Parallel."""

from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from enum import Enum
from importlib import import_module
from typing import Any, Generic, Literal, TypeAlias, TypedDict, TypeVar, Unpack

import attrs

from aikit.chart.build import chart_of
from aikit.chart.definition import (
    AnySource,
    DeclaredRule,
    Definition,
    Destination,
    GlobalState,
    Member,
    Op,
)
from aikit.conditions.tree import When
from aikit.engine import steps
from aikit.engine.brain import Brain
from aikit.engine.runtime import runtime_of
from aikit.errors import DefinitionError, WrongTypeError, did_you_mean
from aikit.states import label
from aikit.tokens import Tokens

C = TypeVar("C")

Sources: TypeAlias = Member[C] | Sequence[Member[C]] | Literal[AnySource.ANY]
Event: TypeAlias = type | str | Enum


class RuleOptions(TypedDict, Generic[C], total=False):
    """The options that go, push and pop share."""

    when: When[C] | None
    on: Event | Sequence[Event] | None
    where: Callable[[C, Any], object] | None
    do: Callable[[C], object] | Callable[[C, Any], object] | None
    priority: int
    cooldown: float
    force: bool
    name: str | None


class Machine(Definition[C]):
    """The rules and the start that both kinds of machine have."""

    @property
    def paths(self) -> tuple[str, ...]:
        """The path of every state and machine below this one, in the order of declaration."""
        return tuple(chart_of(self).nodes)[1:]

    def go(
        self,
        source: Sources[C],
        *,
        to: Destination[C],
        clear: bool | None = None,
        **options: Unpack[RuleOptions[C]],
    ) -> None:
        """Add a rule that replaces `source` with `to`.

        It is polled on each tick, or with `on`, offered events that `where` may filter. It fires
        if `when` holds and `cooldown` has passed; the highest `priority` is tried first. `do`
        runs between the exits and the entries. `force` overrides `can_exit`. `clear` exits the
        whole stack, and is the default from ANY. `name` identifies it in logs and saves.
        """
        self._add("go", source, options, to=to, clear=clear)

    def push(
        self, source: Sources[C], *, to: Destination[C], **options: Unpack[RuleOptions[C]]
    ) -> None:
        """Add a rule that suspends `source` and enters `to` above it. For options, see `go`."""
        self._add("push", source, options, to=to)

    def pop(self, source: Sources[C], **options: Unpack[RuleOptions[C]]) -> None:
        """Add a rule that exits `source` and resumes what lies below. For options, see `go`."""
        self._add("pop", source, options)

    def require(
        self, goal: Member[C] | Sequence[Member[C]], when: When[C], *, via: Destination[C]
    ) -> None:
        """While `when` fails, push `via` over `goal`, and pop it once `when` holds."""
        self._add("push", goal, {"when": when}, to=via, requirement=True)

    def limit(self, member: Member[C], tokens: Callable[[C], Tokens]) -> None:
        """Let `member` be entered only with a token from the pool that `tokens(ctx)` gives."""
        self._check_editable(f"limit({label(member)})")
        self._limits.append((member, tokens))

    def start(
        self, ctx: C, *, at: Destination[C] | None = None, name: str | None = None
    ) -> Brain[C]:
        """Enter the initial state, or `at`. The first start checks and freezes the machine."""
        if name is not None and not isinstance(name, str):
            raise DefinitionError(f"{self._name}: start(name={name!r}): give the name as text.")
        if isinstance(ctx, type) and (attrs.has(ctx) or is_dataclass(ctx)):
            raise DefinitionError(f"{self._name}: start({label(ctx)}): give an instance of it.")
        brain: Brain[C] = Brain(self._runtime or runtime_of(self), ctx, name or self._name)
        steps.start(brain, at)
        return brain

    @property  # so that a notebook does not call it on an alias such as StateMachine[Guard]
    def _repr_mimebundle_(self) -> Callable[..., object]:
        return lambda **_: import_module("aikit.debug.diagram.api").mimebundle(self)

    def _add(self, op: Op, source: object, options: Any, **fixed: Any) -> None:
        for option in options.keys() - RuleOptions.__annotations__.keys():
            known = RuleOptions.__annotations__
            fix = did_you_mean(option, known) or f" It takes {', '.join(known)}."
            raise WrongTypeError(f"{self._name}: {op}() has no option {option!r}.{fix}")
        source = list(source) if isinstance(source, list) else source
        rule = DeclaredRule(op=op, source=source, **options, **fixed)
        self._check_editable(rule)
        self._rules.append(rule)


class StateMachine(Machine[C]):
    """Members of which one is awake at a time, with a stack for those that are suspended.

    The first member is the initial one, unless `initial` says otherwise. Reaching one of `final`
    makes the machine done. `global_state` is the machine's own state, active around its members.
    With `settle`, a tick follows every rule that fires before it updates.
    """

    _parallel = False

    def __init__(
        self,
        name: str,
        *members: Member[C],
        initial: Destination[C] | None = None,
        final: Sequence[Member[C]] = (),
        global_state: GlobalState[C] | None = None,
        settle: bool = False,
    ) -> None:
        super().__init__(
            name, members, initial=initial, final=final, global_state=global_state, settle=settle
        )


class Parallel(Machine[C]):
    """Regions that are all awake at once. It has no stack and no ANY."""

    _parallel = True

    def __init__(
        self,
        name: str,
        *regions: Member[C],
        global_state: GlobalState[C] | None = None,
        settle: bool = False,
    ) -> None:
        super().__init__(name, regions, global_state=global_state, settle=settle)
