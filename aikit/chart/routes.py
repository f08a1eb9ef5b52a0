"""What a change exits and enters. Planning is pure: it runs no user code, and changes nothing."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Generic

from attrs import Factory, define

from aikit.chart.configuration import Configuration, K, Make, Record
from aikit.chart.nodes import Move, Node, Rule, Target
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


@define
class Route:
    """The steps of one change, in order."""

    exited: list[tuple[Node, bool]] = Factory(list)  # each with whether it was awake
    suspended: list[Node] = Factory(list)
    entered: list[tuple[Node, Target | None]] = Factory(list)  # with the target that names it
    resumed: list[Node] = Factory(list)
    records: dict[Node, Record] = Factory(dict)  # history to keep; an empty one forgets
    recalled: list[Node] = Factory(list)  # the machines whose earlier history it depends on


def scope_of(root: K, move: Move) -> K | Obstacle:
    """The machine whose members `move` changes."""
    source = move.source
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
    if source is None and node.has_stack and scope.done:
        return Obstacle.DONE
    return scope


def replaced(root: K, new: K, make: Make[K]) -> K:
    """`root`, with `new` in place of the awake part for the same node."""
    if root.node is new.node:
        return make(new.node, new.members, root.pushed_by)
    members = list(root.members)
    at = root.node.child_towards(new.node).position if root.node.parallel else -1
    members[at] = replaced(members[at], new, make)
    return make(root.node, tuple(members), root.pushed_by)


class Planner(Generic[K]):
    """Plans one change, and leaves its steps in `route`."""

    def __init__(self, make: Make[K], history: Mapping[Node, Record]) -> None:
        self.route = Route()
        self._make: Make[K] = make
        self._history = history

    def change(self, scope: K, move: Move) -> K:
        """Plan `move` on the machine that `scope_of` found, and return that machine afterwards."""
        return self._make(scope.node, self._members_after(scope, move), scope.pushed_by)

    def enter(self, node: Node, targets: Sequence[Target], pushed_by: Rule | None = None) -> K:
        """Plan the entry of `node`, heading for those targets at or below it."""
        own = next((target for target in targets if target.node is node), None)
        if node.blueprint.needs_arguments and not (own and own.given):
            name = node.blueprint.cls.__name__ if node.blueprint.cls else node.name
            raise DefinitionError(
                f"{node.path!r} needs constructor arguments, and nothing gives it any. "
                f"Enter it with an instance, as in Go({name}(...)), or give them defaults."
            )
        self.route.entered.append((node, own))
        return self._make(node, self._fill(node, targets), pushed_by)

    def exit(self, part: K, awake: bool = True) -> None:
        self._exit_members(part, awake)
        self.route.exited.append((part.node, awake))

    def _members_after(self, scope: K, move: Move) -> tuple[K, ...]:
        machine, stack, targets = scope.node, scope.members, move.targets
        if move.op == "pop":
            return self._resume_top(self._unwind(stack, len(stack) - 1))
        if machine.parallel or targets[0].node is machine:
            # Nothing lies above the root, so it stays while all its members start again.
            self._exit_members(scope, True)
            return self._fill(machine, targets)

        member = machine.child_towards(targets[0].node)
        if move.op == "push":
            if member.final:
                raise DefinitionError("a final state cannot be pushed. Use go().")
            self._suspend(stack[-1])
            return (*stack, self.enter(member, targets, move.rule if move.is_requirement else None))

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
        if part.members:
            self.route.records[part.node] = () if part.done else part.record()

    def _suspend(self, part: K) -> None:
        for member in reversed(part.awake_members):
            self._suspend(member)
        self.route.suspended.append(part.node)

    def _resume_top(self, stack: tuple[K, ...]) -> tuple[K, ...]:
        self.route.resumed += [part.node for part, awake in stack[-1].walk() if awake]
        return stack

    def _fill(self, node: Node, targets: Sequence[Target]) -> tuple[K, ...]:
        if not node.children:
            return ()
        by_child: dict[Node, list[Target]] = {}
        for target in self._below(node, targets) or self._below(node, node.initial):
            by_child.setdefault(node.child_towards(target.node), []).append(target)
        children = (
            list(by_child) if by_child and not node.parallel else node.kind.first_members(node)
        )
        return tuple([self.enter(child, by_child.get(child, ())) for child in children])

    def _below(self, node: Node, targets: Sequence[Target]) -> Sequence[Target]:
        """Where `targets` lead inside `node`, with its history looked up."""
        if not targets or targets[0].node is not node:
            return targets
        own = targets[0]
        if not own.history:
            return ()
        record = self.route.records.get(node)
        if record is None:
            self.route.recalled.append(node)
            record = self._history.get(node)
        if not record:
            return own.default
        return [Target(leaf if own.deep else node.child_towards(leaf)) for leaf in record]


def plan_entry(node: Node, targets: Sequence[Target] = ()) -> tuple[Configuration, Route]:
    """What entering `node` makes active if there is no history. It raises if that cannot be."""
    planner = Planner(Configuration, {})
    return planner.enter(node, targets), planner.route
