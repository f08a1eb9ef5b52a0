"""What users build with: StateMachine and Parallel."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, Generic, Literal, Self, TypeAlias, TypedDict, TypeVar, Unpack

import attrs

from aikit.chart.definition import (
    AnySource,
    Declaration,
    DeclaredRule,
    Destination,
    GlobalState,
    Limit,
    Member,
    Verb,
    declaration_of,
)
from aikit.chart.kinds import MachineKind, ParallelKind
from aikit.chart.variants import Recipe
from aikit.common.notebooks import ShownAsDiagram
from aikit.common.streams import checked_seed
from aikit.conditions.durations import Duration
from aikit.conditions.tree import When
from aikit.engine.brain.api import Brain, started
from aikit.engine.brain.program import Runnable, chart_of, make_variant
from aikit.errors import DefinitionError, WrongTypeError, did_you_mean
from aikit.pool import Pool
from aikit.states import State, label
from aikit.tokens import Tokens

C = TypeVar("C")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., None])

RuleSources: TypeAlias = Member[C] | Sequence[Member[C]] | Literal[AnySource.ANY]
Event: TypeAlias = type | str | Enum
Maker: TypeAlias = Callable[[C], State[C]] | Callable[[C, Any], State[C]]


class RuleOptions(TypedDict, Generic[C], total=False):
    """The options that go, push and pop share."""

    when: When[C] | None
    on: Event | Sequence[Event] | None
    where: Callable[[C, Any], object] | None
    do: Callable[[C], object] | Callable[[C, Any], object] | None
    priority: int
    cooldown: Duration[C]
    force: bool
    name: str | None


def _showing_options(method: F) -> F:
    """Have `help` and notebooks list the rule options, and not `**options`."""
    *own, _ = (signature := inspect.signature(method)).parameters.values()
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for name, field in attrs.fields_dict(DeclaredRule).items()
        if name in RuleOptions.__annotations__
    ]
    vars(method)["__signature__"] = signature.replace(parameters=[*own, *options])
    return method


class Startable(Runnable[C], ShownAsDiagram):
    """The base of machines and tasks: what can be started, and can limit its members."""

    @property
    def paths(self) -> tuple[str, ...]:
        """The path of every state and machine below this one, in the order of declaration."""
        return tuple(chart_of(self).nodes)[1:]

    def limit(self, member: Member[C], tokens: Callable[[C], Tokens]) -> None:
        """Let `member` be entered only with a token from the pool that `tokens(ctx)` gives.

        `member` is a member at any depth, its name or its path, and `tokens(ctx)` returns a
        `Tokens`. The token is held until the member exits. A change that cannot get one is refused,
        and the next rule is tried. After the first `start`, this raises `DefinitionError`.
        """
        declaration = declaration_of(self)
        declaration.check_editable(f"limit({label(member)})")
        declaration.limits.append((member, Limit(tokens)))

    def claim(
        self,
        member: Member[C],
        pool: Callable[[C], Pool[T]],
        *,
        where: Callable[[C, T], object] | None = None,
        best: Callable[[C, T], Any] | None = None,
    ) -> None:
        """Let `member` be entered only with an item of the `Pool` that `pool(ctx)` gives.

        Of the free items that pass `where(ctx, item)`, it takes the one with the highest
        `best(ctx, item)`, or else the first. It holds that from its entry to its exit, and
        `ctx.me.claimed(pool)` says which it is. With none to be had, the change is refused.
        """
        declaration = declaration_of(self)
        declaration.check_editable(f"claim({label(member)})")
        declaration.limits.append((member, Limit(pool, True, where, best)))

    def start(
        self,
        ctx: C,
        *,
        at: Destination[C] | None = None,
        name: str | None = None,
        seed: int | None = None,
    ) -> Brain[C]:
        """Start an agent on the context `ctx`, and return its brain.

        at: the state to enter, in place of the initial one.
        name: what logs and errors call the brain; by default the machine's name.
        seed: a whole number that makes the brain's random numbers repeatable.

        The first start freezes the machine, or raises one `DefinitionError` with
        all that is wrong in it. If the first state lacks a token, this raises `UsageError`.
        """
        if name is not None and not isinstance(name, str):
            raise DefinitionError(f"{self.name}: start(name={name!r}): give the name as text.")
        stream = None if seed is None else checked_seed(seed, f"{self.name}: start()")
        return started(self, ctx, name or self._declaration.name, at, stream)

    def __copy__(self) -> Self:
        """An unfrozen machine with the same members, whose rules and limits are its own."""
        twin, ours = object.__new__(type(self)), declaration_of(self)
        vars(twin).update(vars(self))
        Runnable.__init__(
            twin, attrs.evolve(ours, rules=[*ours.rules], limits=[*ours.limits], frozen=False)
        )
        return twin


class Machine(Startable[C]):
    """The base of `StateMachine` and `Parallel`, with the methods that add rules.

    A machine is a definition that any number of agents share. Add every rule before the first
    `start`, which checks the whole tree and freezes it.
    """

    @_showing_options
    def go(
        self,
        source: RuleSources[C],
        *,
        to: Destination[C],
        clear: bool | None = None,
        make: Maker[C] | None = None,
        **options: Unpack[RuleOptions[C]],
    ) -> None:
        """Add a rule that exits `source` and enters `to` in its place.

        source: a member, its name or its path; a list of these; or `ANY`.
        to: the same, or an instance (copied at each entry), a `history`, or a tuple of regions.
        when: a condition or a function of the context. Without one, the rule always holds.
        on: an event class, string or enum member, or a list. Without it, each tick checks the rule.
        where: `where(ctx, event)` says whether the rule wants this event.
        do: `do(ctx)` or `do(ctx, event)` runs between the exits and the entries.
        make: `make(ctx)` or `make(ctx, event)` builds the instance of `to`, to give it data.
        priority: the highest is tried first.
        cooldown: how long the rule rests after it fires; a number, a value or a `between`.
        force: whether to override `can_exit`.
        clear: whether to exit the suspended states too. From `ANY` that is the default.
        name: what logs and saves call the rule.

        Mistakes are raised together by the first `start`, as a `DefinitionError`.

        >>> door = StateMachine("door", "shut", "open")
        >>> door.go("shut", to="open", on="knock", when=lambda ctx: ctx["home"])
        >>> door.start({"home": True}).send("knock")
        True
        """
        self._add("go", source, options, to=to, clear=clear, make=make)

    @_showing_options
    def push(
        self,
        source: RuleSources[C],
        *,
        to: Destination[C],
        make: Maker[C] | None = None,
        **options: Unpack[RuleOptions[C]],
    ) -> None:
        """Add a rule that suspends `source` and enters `to` above it, until a `pop`.

        A suspended state keeps its data and its tokens, hears no event, and its timers stand
        still. The options are those of `go`.
        """
        self._add("push", source, options, to=to, make=make)

    @_showing_options
    def pop(self, source: RuleSources[C], **options: Unpack[RuleOptions[C]]) -> None:
        """Add a rule that exits `source` and resumes what lies below it on the stack.

        It does not fire if nothing is suspended. The options are those of `go`.
        """
        self._add("pop", source, options)

    def require(
        self, goal: Member[C] | Sequence[Member[C]], when: When[C], *, via: Destination[C]
    ) -> None:
        """Add a requirement: while `when` is false, push `via` over `goal`; pop it once it is true.

        `gunner.require(Shoot, ammo > 0, via=Reload)` reloads whenever that is needed. The goal
        does not tick while the requirement fails, even if `via` cannot be entered.
        """
        self._add("push", goal, {"when": when}, to=via, requirement=True)

    def react(
        self,
        source: RuleSources[C],
        *,
        on: Event | Sequence[Event],
        do: Callable[[C], object] | Callable[[C, Any], object],
        when: When[C] | None = None,
        where: Callable[[C, Any], object] | None = None,
        cooldown: Duration[C] = 0,
        name: str | None = None,
    ) -> None:
        """Run `do` on an event while `source` is awake, and change no state.

        Reactions run before the rules of their level. The event counts as handled, and still goes
        on to those rules and to outer levels. The options are those of `go`.

        >>> bell = StateMachine("bell", "still")
        >>> bell.react("still", on="tap", do=lambda ctx: print("ding"))
        >>> bell.start(None).send("tap")
        ding
        True
        """
        self._add(
            "react",
            source,
            {"on": on, "do": do, "when": when, "where": where},
            cooldown=cooldown,
            name=name,
        )

    def defer(
        self,
        source: RuleSources[C],
        *,
        on: Event | Sequence[Event],
        where: Callable[[C, Any], object] | None = None,
    ) -> None:
        """Keep these events for later, if they come while `source` is awake and nothing takes them.

        They are offered again after each change, oldest first, once something awake takes their
        type. A brain keeps at most 10,000; for one more, `send` raises `UsageError`.
        `on` and `where` are as for `go`.

        >>> cook = StateMachine("cook", "away", "kitchen", "serve")
        >>> cook.defer("away", on="stew ready")
        >>> cook.go("kitchen", to="serve", on="stew ready")
        >>> brain = cook.start(None)
        >>> brain.send("stew ready"), brain.go("kitchen"), brain.state
        (True, True, 'serve')
        """
        self._add("defer", source, {"on": on, "where": where})

    def variant(
        self,
        name: str,
        *,
        add: Sequence[Member[Any]] = (),
        replace: Mapping[Any, Member[Any] | State[Any]] | None = None,
    ) -> Self:
        """Return an unfrozen copy of this machine, as for a boss that extends a grunt.

        add: more members for the copy itself.
        replace: maps a member at any depth, its name or its path to the one that takes its place.
            Rules and commands that named the old member then reach the new one. A `step` or a
            loop around it stays, unless the new one is such too. A global state can be replaced.

        The original is left as it is. A member that it does not have raises `DefinitionError`.
        If a `Watcher` reloads the original, the copy follows.

        >>> grunt = StateMachine("grunt", "idle", "punch")
        >>> grunt.go("idle", to="punch", on="taunt")
        >>> boss = grunt.variant("boss", add=["enraged"], replace={"punch": "slam"})
        >>> boss.go("slam", to="enraged", on="hit")
        >>> brain = boss.start(None)
        >>> brain.send("taunt"), brain.state
        (True, 'slam')
        """
        place = f"{self.name}: variant({label(name)})"
        if not isinstance(add, list | tuple) or not isinstance(replace, Mapping | None):
            raise WrongTypeError(f"{place}: give `add` as a list, and `replace` as a dict.")
        twin: Self = make_variant(Recipe(self, name, add, replace or {}))
        return twin

    def _add(self, op: Verb, source: object, options: Any, **fixed: Any) -> None:
        for option in options.keys() - RuleOptions.__annotations__.keys():
            known = RuleOptions.__annotations__
            fix = did_you_mean(option, known) or f" It takes {', '.join(known)}."
            raise WrongTypeError(f"{self.name}: {op}() has no option {option!r}.{fix}")
        source = list(source) if isinstance(source, list) else source
        rule = DeclaredRule(op=op, source=source, **options, **fixed)
        declaration_of(self).check_editable(rule)
        declaration_of(self).rules.append(rule)


class StateMachine(Machine[C]):
    """Members of which one is awake at a time, with a stack for those that are suspended.

    name: what paths and errors call the machine.
    members: `State` classes, strings, enum members, `state(...)`, `named(...)` or other machines.
    initial: where it starts; by default at the first member.
    final: the members at which it is done.
    failing: the final members that mean failure, for `failed` and for a task around it.
    global_state: the machine's own state, which is active around its members.
    settle: whether a tick follows every rule that fires before it updates. Only for the root.

    >>> from aikit import after
    >>> light = StateMachine("light", "red", "green")
    >>> light.go("red", to="green", when=after(30))
    >>> brain = light.start(None)
    >>> brain.tick(30)
    >>> brain.state
    'green'
    """

    def __init__(
        self,
        name: str,
        *members: Member[C],
        initial: Destination[C] | None = None,
        final: Sequence[Member[C]] = (),
        global_state: GlobalState[C] | None = None,
        settle: bool = False,
        failing: Sequence[Member[C]] = (),
    ) -> None:
        kind = MachineKind()
        super().__init__(
            Declaration(name, kind, members, initial, final, global_state, settle, failing=failing)
        )


class Parallel(Machine[C]):
    """Regions that are all awake at once, such as a guard's legs and arms.

    name: what paths and errors call the machine.
    regions: any members. They tick in order, and each gets every event.
    global_state, settle: as for `StateMachine`.

    A Parallel has no stack and no `ANY`.

    >>> Parallel("guard", StateMachine("legs", "walk"), "hum").start(None).active
    ('legs/walk', 'hum')
    """

    def __init__(
        self,
        name: str,
        *regions: Member[C],
        global_state: GlobalState[C] | None = None,
        settle: bool = False,
    ) -> None:
        super().__init__(Declaration(name, ParallelKind(), regions, None, (), global_state, settle))
