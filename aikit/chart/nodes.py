"""The records of a chart. They compare by identity, and nothing changes them once it is built."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, Literal

from attrs import Factory, define, field, frozen

from aikit.chart.blueprint import EMPTY, Blueprint
from aikit.chart.definition import Declaration, Limit, Verb
from aikit.chart.kinds import STATE, Kind
from aikit.conditions.durations import Amount
from aikit.conditions.timed import Sampled
from aikit.conditions.tree import Expr

NOTHING_PLACED: Mapping[Any, Any] = MappingProxyType({})


@define(eq=False, repr=False)
class Node:
    """A state or a machine at one place in the tree."""

    name: str
    member: object  # as it was given to its machine
    declared: object  # what `brain.state` reports: a class, an enum member or a string
    parent: Node | None
    index: int  # in document order
    position: int = 0  # among its parent's children
    next_sibling: Node | None = None
    end: int = 0  # one past the index of its last descendant
    path: str = ""  # without the root's name
    lineage: tuple[Node, ...] = ()  # from the root down to this node
    declaration: Declaration | None = None  # None for a state
    kind: Kind = STATE
    children: dict[str, Node] = Factory(dict)
    initial: tuple[Target, ...] = ()  # as declared; see `default_targets`
    first_members: tuple[Node, ...] = ()  # those that are entered with it, if no target names one
    final: bool = False
    failing: bool = False  # a final member that means failure
    stages: tuple[Stage, ...] = ()  # the tasks that wrap it, outermost first, and then its own
    aliases: tuple[object, ...] = ()  # the members that it replaces, in a variant
    blueprint: Blueprint = EMPTY  # for a machine, that of its global state
    maker: Callable[[Any], object] | None = None  # a step's `make`, which builds the instance
    limits: list[Limit] = Factory(list)
    moves: list[Move] = Factory(list)  # those that have this node as their source
    any_moves: list[Move] = Factory(list)  # a machine's ANY rules
    reactions: list[Move] = Factory(list)  # its `react` and `defer` rules, those from ANY too
    cooldown: Timer | None = None  # if it is an option of a choice, and has a cooldown
    holds: list[Sampler] = Factory(list)  # the `held_for`s whose clocks restart with this node
    timers: list[Timer] = Factory(list)  # the computed durations that are read at its entry
    # The index at which a brain keeps this node's instance while it is awake; its clock is at slot
    # + 1. The members of a StateMachine share a slot, so a brain does not grow with them.
    slot: int = 0

    def __repr__(self) -> str:
        return f"<Node {self.full_path}>"

    @property
    def full_path(self) -> str:
        root = self.lineage[0].name
        return f"{root}/{self.path}" if self.parent else root

    @property
    def has_stack(self) -> bool:
        return self.kind.has_stack

    @property
    def parallel(self) -> bool:
        """Whether all its members are awake at once, as those of a Parallel or a race are."""
        return self.kind.has_regions

    @property
    def is_step(self) -> bool:
        return self.parent is not None and self.parent.kind.has_steps

    @property
    def is_task(self) -> bool:
        """Whether it is a task or a step of one, and not a plain member."""
        return self.is_step or self.stages[0].kind.is_task

    @property
    def in_task(self) -> bool:
        return any(node.is_task for node in self.lineage)

    @property
    def global_state(self) -> object:
        """A machine's global state as it was declared, or None."""
        return self.declaration and self.declaration.global_state

    @property
    def default_targets(self) -> tuple[Target, ...]:
        """The targets to enter when a change names nothing inside this node, nor finds history."""
        own = self.initial[0].default if self.initial and self.initial[0].node is self else None
        named = self.initial if own is None else own
        return named or tuple(map(Target, self.first_members))

    def contains(self, other: Node) -> bool:
        """Whether `other` is this node or lies below it."""
        return self.index <= other.index < self.end

    def is_above(self, other: Node) -> bool:
        return self.index < other.index < self.end

    def child_towards(self, descendant: Node) -> Node:
        return descendant.lineage[len(self.lineage)]

    def machine_above(self, targets: Iterable[Target]) -> Node:
        """Return the nearest StateMachine, from here up, that holds all targets; else the root."""
        node = self
        for target in targets:
            while node.parent and not (node.has_stack and node.is_above(target.node)):
                node = node.parent
        return node


@define(eq=False, repr=False)
class Stage:
    """One layer of a node that can end: a `step` or a loop around it, or the node itself.

    So `loop(step(Strike, seconds=1))` is one node with three stages.
    """

    node: Node
    depth: int  # its index in the node's stages
    kind: Kind
    # The stage that is told when this one ends: the next one out, or the task whose step it is.
    # None for the outermost stage of a machine's member.
    outer: Stage | None
    key: str = ""  # identifies it in saves and across reloads
    # The task's conditions and durations, by the name of the option or by the member they are for.
    sites: Mapping[object, Site] = NOTHING_PLACED
    timers: Mapping[object, Timer] = NOTHING_PLACED
    guard: Site | None = None  # its `fail_if`
    # The requirements and `fail_if`s from the root down to this stage, its own too.
    guards: tuple[Site, ...] = ()
    keeps_time: bool = False
    slot: int = 0  # if it keeps time, the index at which a brain keeps the moment that it began
    # Whether a brain may keep data for it ("notes"), which its exit must drop.
    has_notes: bool = False
    # Stages are numbered inner before outer, and members in order. Things that happen at one moment
    # happen in that order. What lies inside a stage has the numbers from `first_inside` to its own.
    order: int = 0
    first_inside: int = 0

    def __repr__(self) -> str:
        return f"<Stage {self.kind.name} of {self.node.full_path}>"

    @property
    def inner(self) -> Stage:
        return self.node.stages[self.depth + 1]

    @property
    def span(self) -> range:
        """The `order` of this stage and of all that lie inside it."""
        return range(self.first_inside, self.order + 1)


@frozen(eq=False)
class Target:
    """A node that a change leads to, and how it is entered: by history, or with an instance."""

    node: Node
    history: bool = False
    deep: bool = False
    default: tuple[Target, ...] = ()
    make: Callable[[], Any] | None = None  # copies the instance that a rule names
    given: bool = False  # an instance comes with it, from `make` or from a command

    def __str__(self) -> str:
        path = self.node.path or self.node.name
        return f"{'deep ' if self.deep else ''}history of {path}" if self.history else path


@define(eq=False)
class Rule:
    """One rule as declared. A requirement makes two: its push and its pop."""

    owner: Node
    op: Verb
    name: str | None = None
    when: Expr[Any] | None = None
    on: tuple[object, ...] = ()
    where: Callable[[Any, Any], object] | None = None
    do: Callable[..., object] | None = None
    do_takes_event: bool = False
    make: Callable[..., object] | None = None
    make_takes_event: bool = False
    priority: float = 0
    cooldown: Timer | None = None
    requirement: bool = False
    moves: list[Move] = Factory(list)  # one for each source
    text: str = ""  # a summary, such as "go Chase -> Attack"
    cause: str = ""  # why it fires, as observers are told
    key: str = ""  # identifies it in saves and across reloads


@define(eq=False)
class Move:
    """A change that can be requested: one rule at one of its sources, or a command."""

    op: Verb
    # None for a command from outside the states, which acts on the machine nearest its target.
    source: Node | None
    targets: tuple[Target, ...] = ()
    clear: bool = False
    force: bool = False
    from_any: bool = False  # `source` is the machine, and stands for its top member
    yields: bool = False  # does nothing if its target is there already
    rule: Rule | None = None
    cause: str = ""
    rank: tuple[float, int, int] = (0, 0, 0)
    enters_final: bool = False
    brings_instance: bool = False  # a command gave an instance, which is entered without a copy
    releases: Rule | None = None  # the requirement whose `via` this move pops
    site: Site | None = None  # a rule's condition at this source

    @property
    def scope(self) -> Node:
        """The machine that a go or push acts on. With no source, only if that one is awake."""
        source = self.source
        if source is None:
            return self.targets[0].node.machine_above(self.targets)
        return (source if self.from_any else source.parent or source).machine_above(self.targets)

    @property
    def first_entered(self) -> Node:
        """The member of `scope` that holds the targets, or the root if it starts again."""
        scope, first = self.scope, self.targets[0].node
        return scope if scope.parallel or first is scope else scope.child_towards(first)

    @property
    def is_requirement(self) -> bool:
        return self.rule is not None and self.rule.requirement and self.op == "push"


@define(eq=False)
class TaskMove(Move):
    """A change that a task makes by itself, at the stage `at`. Its source is that stage's node.

    "step" exits its step, if it has one, and enters its target. "round" exits and re-enters all
    that lies inside the stage. "success" and "failure" mark the stage as ended, and exit its step.
    With `vacates`, they also exit the stage itself and its member.
    """

    action: Literal["step", "round", "success", "failure"] = field(kw_only=True)
    at: Stage = field(kw_only=True)
    vacates: bool = field(default=False, kw_only=True)


@define(eq=False)
class Timer:
    """One duration in the chart. If it is computed, each brain stores its own result."""

    length: Amount
    node: Node  # the state to blame if reading it raises
    key: str = ""  # identifies it in saves and across reloads


@frozen(eq=False)
class Sampler:
    """Identifies the memory that a brain keeps for one `held_for` or `latch`."""

    cond: Sampled
    key: str  # identifies it in saves and across reloads
    timer: Timer | None = None  # if its duration is computed
    # The depth of the source's stage with which it restarts; -1 for the whole source.
    depth: int = -1


@define(eq=False)
class Site:
    """A condition at one place in the chart, with the nodes and timers that its terms use there."""

    cond: Expr[Any] | None  # None always holds
    source: Node
    from_any: bool  # `source` is a machine, and stands for its top member
    role: str  # how an error names this condition
    # These are keyed by the id of a term. Under ANY, an `after` has a timer for each member.
    mentions: dict[int, Node] = Factory(dict)
    samplers: dict[int, Sampler] = Factory(dict)
    timers: dict[int, dict[Node, Timer]] = Factory(dict)
    depth: int = -1  # see `Sampler.depth`
    move: Move | None = None
    sampler: Sampler | None = None  # set if this site only samples `cond`, and does not test it
    samplings: list[Site] = Factory(list)  # the sites that sample its terms, inner ones first
    number: int = 0  # its index in the chart's `sites`
    key: str = ""  # that of the rule or the task's option that it is in
    # For a guard that is asked again within a tick, the stage that keeps its samples.
    guarded: Stage | None = None
    heeds_fail: bool = False  # whether a function that returns `Fail` counts as false
