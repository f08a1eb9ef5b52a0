"""What a change exits and enters. Planning is pure: it runs no user code, and changes nothing."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Generic, NamedTuple

from attrs import Factory, define

from aikit.chart.configuration import Configuration, End, K, Make, Record
from aikit.chart.nodes import Move, Node, Rule, Stage, Target, TaskMove
from aikit.errors import DefinitionError


class Obstacle(Enum):
    """Why a change cannot apply now."""

    ALREADY_THERE = "its target is there already"
    ON_STACK = "its target is on the stack already"
    NOTHING_BELOW = "nothing is suspended below"
    DONE = "its machine is done"
    # The rest depend on more than the configuration, so the engine finds them.
    BLOCKED = "an ANY rule blocks it"
    COOLDOWN = "it is cooling down"
    SPENT = "it has fired in this tick already"
    FILTERED = "its `where` turned the event down"
    VETO = "can_exit refused"
    NO_TOKEN = "no token is free"
    CONFLICT = "an earlier region's change won"


class PartialExit(NamedTuple):
    """The stages of a node that exit, when the node does not exit as a whole."""

    stages: tuple[Stage, ...]
    has_member: bool  # False if the node is vacant, so that there is no state left to exit
    stays: bool  # whether the node remains in the configuration, with its clock


@define
class Route:
    """What one change exits, suspends, enters and resumes, each in order."""

    exited: list[tuple[Node, bool]] = Factory(list)  # each with whether it was awake
    suspended: list[Node] = Factory(list)
    entered: list[tuple[Node, Target | None]] = Factory(list)  # with the target that names it
    resumed: list[Node] = Factory(list)
    partial_exits: dict[Node, PartialExit] = Factory(dict)
    round_of: Stage | None = None  # for a loop's new round, the outermost stage that is entered
    # For each vacant node, the stages that it still has.
    vacant: dict[Node, tuple[Stage, ...]] = Factory(dict)
    records: dict[Node, Record] = Factory(dict)  # the history to store; an empty record clears it
    recalled: list[Node] = Factory(list)  # the machines whose stored history the route depends on


def scope_of(root: K, move: Move) -> K | Obstacle:
    """Return the machine whose members `move` changes, or the `Obstacle` in its way."""
    source = move.source
    if isinstance(move, TaskMove):
        return root.at(move.at.node)
    if move.op == "pop":
        start = source or root.leaf
        for node in reversed(start.lineage if move.from_any else start.lineage[:-1]):
            part = root.at(node)
            if node.has_stack and len(part.members) > 1:
                return part
        return Obstacle.NOTHING_BELOW

    node = move.scope
    while source is None and node.parent and root.awake(node) is None:
        node = node.parent.machine_above(move.targets)
    scope = root.at(node)

    if move.op == "push":
        first = move.targets[0].node
        if first is node or any(member.node.contains(first) for member in scope.members):
            return Obstacle.ALREADY_THERE if move.yields else Obstacle.ON_STACK
    elif move.yields and all(root.awake(target.node) for target in move.targets):
        return Obstacle.ALREADY_THERE
    if source is None and (scope.is_vacant or (node.has_stack and _is_over(root, scope))):
        return Obstacle.DONE
    return scope


def _is_over(root: K, machine: K) -> bool:
    """Whether `machine` is at a final member, or a task has ended it or anything around it."""
    node = machine.node
    return machine.members_outcome is not None or any(root.at(e).ended for e in node.lineage)


def replaced(root: K, new: K, make: Make[K]) -> K:
    """Return `root` with `new` in place of the awake part for the same node."""
    if root.node is new.node:
        return make(new.node, new.members, root.pushed_by, new.ended)
    members = list(root.members)
    at = root.node.child_towards(new.node).position if root.node.parallel else -1
    members[at] = replaced(members[at], new, make)
    return make(root.node, tuple(members), root.pushed_by, root.ended)


class Planner(Generic[K]):
    """Plans one change, and leaves what it does in `route`."""

    def __init__(self, make: Make[K], history: Mapping[Node, Record]) -> None:
        self.route = Route()
        self._make: Make[K] = make
        self._history = history

    def change(self, scope: K, move: Move) -> K:
        """Plan `move` on the machine that `scope_of` found, and return that machine afterwards."""
        if isinstance(move, TaskMove):
            return self._task_after(scope, move)
        members = self._members_after(scope, move)
        return self._make(scope.node, members, scope.pushed_by, scope.ended)

    def enter(self, node: Node, targets: Sequence[Target], pushed_by: Rule | None = None) -> K:
        """Plan the entry of `node`, heading for those targets at or below it."""
        own = next((target for target in targets if target.node is node), None)
        if node.blueprint.needs_arguments and not (node.maker or (own and own.given)):
            name = node.blueprint.cls.__name__ if node.blueprint.cls else node.name
            raise DefinitionError(
                f"{node.path!r} needs constructor arguments, and nothing gives it any. "
                f"Enter it with an instance, as in Go({name}(...)), or give them defaults."
            )
        self.route.entered.append((node, own))
        return self._make(node, self._enter_members(node, targets), pushed_by, None)

    def exit(self, part: K, awake: bool = True) -> None:
        self._exit_members(part, awake)
        self.route.exited.append((part.node, awake))
        if part.is_vacant:
            self.route.partial_exits[part.node] = PartialExit(part.entered_stages, False, False)

    def _exit_from(self, part: K, stage: Stage) -> None:
        """Exit a stage and all inside it, and leave its node active."""
        self.exit(part)
        stages = part.entered_stages[stage.depth :]
        self.route.partial_exits[part.node] = PartialExit(stages, not part.is_vacant, True)

    def _task_after(self, part: K, move: TaskMove) -> K:
        node = part.node
        if move.action == "round":
            self.route.round_of = move.at.inner
            self._exit_from(part, move.at.inner)
            return self.enter(node, (), part.pushed_by)
        members, vacates = part.members, move.vacates or part.is_vacant
        if vacates:
            self._exit_from(part, move.at)
            members = ()
        elif node.kind.has_steps:
            self._exit_members(part, True)
            members = tuple([self.enter(target.node, ()) for target in move.targets])
        ended = None if move.action == "step" else End(move.at, move.action == "success", vacates)
        return self._make(node, members, part.pushed_by, ended)

    def _members_after(self, scope: K, move: Move) -> tuple[K, ...]:
        machine, stack, targets = scope.node, scope.members, move.targets
        if move.op == "pop":
            return self._resume_top(self._unwind(stack, len(stack) - 1))
        if not machine.has_stack or targets[0].node is machine:
            # Nothing lies above the root, so it stays while all its members start again.
            self._exit_members(scope, True)
            return self._enter_members(machine, targets)

        member = machine.child_towards(targets[0].node)
        if move.op == "push":
            if member.final:
                raise DefinitionError("a final state cannot be pushed. Use go().")
            below = (*stack[:-1], self.suspend(stack[-1]))
            return (*below, self.enter(member, targets, move.rule if move.is_requirement else None))

        at = next((i for i, part in enumerate(stack) if part.node is member), len(stack) - 1)
        if move.clear or member.final:
            at = 0
        elif at < len(stack) - 1 and targets[0].node is member and not targets[0].given:
            return self._resume_top(self._unwind(stack, at + 1))
        # A `via` that re-enters itself still lies on its goal, and must still pop.
        pushed_by = stack[at].pushed_by if stack[at].node is member else None
        return (*self._unwind(stack, at), self.enter(member, targets, pushed_by))

    def _unwind(self, stack: tuple[K, ...], keep: int) -> tuple[K, ...]:
        for part in reversed(stack[keep:]):
            self.exit(part, part is stack[-1])
        return stack[:keep]

    def _exit_members(self, part: K, awake: bool) -> None:
        for member in reversed(part.members):
            self.exit(member, awake and (part.node.parallel or member is part.members[-1]))
        if part.members and not part.node.kind.has_steps:
            is_done = part.members_outcome is not None
            self.route.records[part.node] = () if is_done else part.record()

    def suspend(self, part: K) -> K:
        if part.node.kind.restarts():
            self._exit_members(part, True)
            members: list[K] = []
        else:
            members = [self.suspend(member) for member in reversed(part.awake_members)][::-1]
        self.route.suspended.append(part.node)
        if part.is_vacant:
            self.route.vacant[part.node] = part.entered_stages
        return self._with_awake(part, members)

    def _resume_top(self, stack: tuple[K, ...]) -> tuple[K, ...]:
        return (*stack[:-1], self.resume(stack[-1]))

    def resume(self, part: K) -> K:
        node = part.node
        self.route.resumed.append(node)
        if part.is_vacant:
            self.route.vacant[node] = part.entered_stages
        members = [self.resume(member) for member in part.awake_members]
        if node.kind.restarts() and not (members or part.ended):
            # A pop cannot be refused, so a first step that needs a token waits for the next tick.
            first = [each for each in node.first_members if not needs_tokens(each)]
            members = [self.enter(each, ()) for each in first]
        return self._with_awake(part, members)

    def _with_awake(self, part: K, awake: list[K]) -> K:
        below = part.members[:-1] if part.node.has_stack else ()
        return self._make(part.node, (*below, *awake), part.pushed_by, part.ended)

    def _enter_members(self, node: Node, targets: Sequence[Target]) -> tuple[K, ...]:
        if not node.children:
            return ()
        by_child: dict[Node, list[Target]] = {}
        for target in self._targets_inside(node, targets) or self._targets_inside(
            node, node.initial
        ):
            by_child.setdefault(node.child_towards(target.node), []).append(target)
        if by_child and node.kind.has_steps:
            raise DefinitionError(
                f"{next(iter(by_child)).path!r} is a step, which only its task may enter. "
                f"Aim at {node.path or node.name!r} as a whole."
            )
        children = list(by_child) if by_child and not node.parallel else node.first_members
        return tuple([self.enter(child, by_child.get(child, ())) for child in children])

    def _targets_inside(self, node: Node, targets: Sequence[Target]) -> Sequence[Target]:
        """Return the targets inside `node`, with a history target resolved to actual members."""
        if not targets or targets[0].node is not node:
            return targets
        own = targets[0]
        if not own.history or node.kind.has_steps:
            return ()
        record = self.route.records.get(node)
        if record is None:
            self.route.recalled.append(node)
            record = self._history.get(node)
        if not record:
            return own.default
        return [Target(leaf if own.deep else node.child_towards(leaf)) for leaf in record]


def plan_entry(node: Node, targets: Sequence[Target] = ()) -> tuple[Configuration, Route]:
    """Plan the entry of `node` as if it had no history. Raise if it cannot be entered."""
    planner = Planner(Configuration, {})
    return planner.enter(node, targets), planner.route


def needs_tokens(node: Node) -> bool:
    """Whether entering `node` could be refused, for a limit or a claim on it or inside it."""
    route = plan_entry(node)[1]
    waiting = [*route.recalled]  # history may lead anywhere inside these
    while waiting and not waiting[-1].limits:
        waiting += waiting.pop().children.values()
    return bool(waiting) or any(each.limits for each, _ in route.entered)
