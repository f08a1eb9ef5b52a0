"""Fitting a snapshot into a chart that may have been edited since. No hook runs here.

Saves and reloads both come through here, and differ only in their `Policy`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain
from typing import Any, Self, TypeVar

from attrs import evolve

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import NOTHING_PLACED, Node, Rule, Stage, Target
from aikit.chart.routes import plan_entry
from aikit.chart.rules import pushed_member
from aikit.common.supply import Balance, Lease
from aikit.engine.brain.links import attach, me_in, standing_in
from aikit.engine.changes.leases import (
    Claims,
    break_promise,
    claim,
    promise,
    replace_discarded,
    take_installed,
)
from aikit.engine.core import Core, ask, memory
from aikit.engine.snapshots.holdings import LOST, Holdings
from aikit.engine.snapshots.paths import REMOVED
from aikit.engine.snapshots.placement import Placed, snapshot_of
from aikit.engine.snapshots.snapshot import Active, Snapshot, install
from aikit.engine.tasks.endings import outcome_without_token
from aikit.engine.tasks.gates import made_instance
from aikit.engine.trace import Shortage
from aikit.errors import DefinitionError, did_you_mean
from aikit.pool import bring_back, item_of
from aikit.states import Fail

A = TypeVar("A")
R = TypeVar("R")

_LOSS = Fail("its token or item did not outlast the save")


class Policy:
    """The decisions that the `Fitter` leaves to a save or a reload. It repairs what it reports."""

    def misfit(self, problem: str) -> None:
        """Report that something in the snapshot has no place in the chart. A save then refuses."""

    def raised(self, error: Exception, node: Node) -> None:
        """Report that a limit or a constructor raised, so that `node` cannot be active."""
        raise error

    def continues(self, entry: Active, node: Node) -> bool:
        """Whether `node` carries on from the entry at its path, with its clock and members."""
        return True

    def keeps_state(self, entry: Active, node: Node) -> bool:
        """Whether a machine that carries on keeps its global state too."""
        return True

    def holdings(self, entry: Active, node: Node, balance: Balance) -> Holdings | Shortage:
        """Return the leases that a limited state keeps, and charge them to `balance`."""
        raise NotImplementedError

    def instance(self, entry: Active, node: Node) -> Any:
        """Return the instance with which a state carries on."""
        raise NotImplementedError


class Fitter:
    """Works out where in a chart a brain goes on from its snapshot.

    `balance` has the tokens that count as free, and is charged with those that are claimed.

    A new fitter only sets aside what its brain's states hold. Make one for each brain that shares
    the balance before any `fit`, so that no new claim takes what another state is to keep.
    """

    def __init__(
        self, brain: Core, snapshot: Snapshot, chart: Chart, policy: Policy, balance: Balance
    ) -> None:
        self.brain, self._snapshot, self._chart = brain, snapshot, chart
        self._policy, self._balance = policy, balance
        self._entries: dict[Node, Active] = {}
        self._members: dict[Node | None, dict[Node, None]] = {}
        self._has_awake: set[Node] = set()
        for entry in snapshot.active:
            self._note(entry)
        self._holdings: dict[Node, Holdings | None] = {}  # None for what cannot be had
        if limited := [node for node in self._entries if node.limits]:
            self._claiming(self._set_aside, limited)
        self._items: dict[Lease, object] = {}
        self.root: Placed | None = None
        self.placed: list[tuple[Placed, bool]] = []

    def fit(self) -> Self:
        """Find the states. `root` stays None for a stopped brain, and if it can be in none."""
        if self._snapshot.active:
            self.root = self._claiming(self._carry, self._chart.root)
        self.placed = list(self.root.walk()) if self.root else []
        return self

    def _claiming(self, work: Callable[[A], R], argument: A) -> R:
        """Inside the block, claims can ask the context's `Me` for the items of earlier claims."""
        try:
            with standing_in(self.brain) if me_in(self.brain._ctx) else nullcontext():
                return work(argument)
        finally:
            if self.brain._memory is not None:
                self.brain._memory.chosen.clear()

    def _set_aside(self, limited: list[Node]) -> None:
        for node in limited:
            entry = self._entries[node]
            if entry.vacant and not _ended_stage(entry, node).depth:
                continue
            found = self._policy.holdings(entry, node, self._balance)
            if isinstance(found, Shortage):
                self._policy.misfit(_no_token(self.brain, found))
            self._holdings[node] = None if isinstance(found, Shortage) else found

    def snapshot(self) -> Snapshot:
        """Return the brain's new state, for `put_in_place`. This asks the policy for instances."""
        return snapshot_of(self.placed, self._snapshot, self._chart, self._policy.instance)

    @property
    def claims(self) -> Claims:
        return {each.node: each.tokens for each, _ in self.placed if each.tokens}

    def promise_tokens(self) -> None:
        claims = self.claims
        for lease in chain(*claims.values()):
            if lease in self._items:
                bring_back(lease, self._items[lease])
        if claims:
            promise(self.brain, claims)

    def choose_again(self) -> None:
        """Replace new states' items that were discarded since the promise, as an entry does."""
        for each, _ in self.root.walk() if self.root else ():
            if each.entry or not each.tokens:
                continue
            inside = [part.node for part, _ in each.walk()]
            try:
                has_items = replace_discarded(self.brain, each.node, inside[1:])
            except Exception as error:
                self._policy.raised(error, each.node)
                has_items = False
            if has_items:
                each.tokens = memory(self.brain).promised[each.node]
                continue
            for node in inside:
                break_promise(self.brain, node)
            each.tokens, each.members, each.instance, each.enters = [], [], None, False
            each.vacant_from = each.node.stages[0]
            each.outcome = outcome_without_token(each.vacant_from)
        self.placed = list(self.root.walk()) if self.root else []

    def put_in_place(
        self, snapshot: Snapshot, pending: Mapping[str, object] = NOTHING_PLACED
    ) -> None:
        """Install the brain, with the tokens that it was promised. This cannot fail."""
        brain = self.brain
        install(brain, snapshot, pending)
        if me := me_in(brain._ctx):
            attach(me, brain)
        take_installed(brain)

    def _note(self, entry: Active) -> None:
        node, path = self._chart.nodes.get(entry.path), entry.path.replace(REMOVED, "")
        if node is None:
            hint = did_you_mean(path, self._chart.nodes) if path == entry.path else ""
            self._policy.misfit(
                f"state {path!r} no longer exists.{hint} "
                f"Map it with renamed={{{path!r}: ...}}, to a path or to None."
            )
        elif self._entries.setdefault(node, entry) is not entry:
            self._policy.misfit(f"state {path!r} would be active twice. Map one of them to None.")
        else:
            for each in node.lineage:
                self._members.setdefault(each.parent, {})[each] = None
            self._has_awake.update(node.lineage if entry.awake else ())

    def _carry(self, node: Node) -> Placed | None:
        """Carry a node over from the snapshot. Here and below, None means it cannot be active."""
        entry, policy = self._entries.get(node), self._policy
        if entry is not None and entry.vacant:
            return self._carry_vacant(entry, node)
        if entry is not None and not policy.continues(entry, node):
            for inside in [each for each in self._holdings if node.contains(each)]:
                if holdings := self._holdings.pop(inside):
                    self._balance.update(filter(None, holdings.leases))
            return self._enter(node)
        placed = self._place(node, entry, enters=not (entry and policy.keeps_state(entry, node)))
        if placed is None:
            return None
        kept = self._members.get(node, {})
        if len(kept) > 1:
            self._check_members(node, entry, list(kept))
        if node.parallel and kept:
            regions = node.children.values()
            members = [self._carry(each) if each in kept else self._enter(each) for each in regions]
        elif node.kind.has_steps and entry is not None and entry.kind == node.kind.name:
            # A task that is left with no step begins again in the next tick.
            members = [*filter(None, map(self._carry, list(kept)[-1:]))]
        else:
            members = [*self._stack(list(kept))] or self._first_members(node)
        return self._filled(placed, members)

    def _carry_vacant(self, entry: Active, node: Node) -> Placed | None:
        """Carry over a vacant node. If its ended stage is gone, the outermost counts as ended."""
        stage = _ended_stage(entry, node)
        if node.parent is None and not stage.kind.wraps and not stage.depth:
            return self._enter(node)  # A root that nothing wraps must have its global state.
        if stage.key != entry.ended and len(node.stages) == 1 and not node.is_step:
            # An edit has unwrapped it, so it gets its state back. A task does not run again.
            return self._place(node, entry, enters=True) if node.is_task else self._enter(node)
        placed = (
            self._place(node, entry, enters=False)
            if stage.depth
            else Placed(node, [], entry, False)
        )
        return placed and evolve(placed, vacant_from=stage)

    def _check_members(self, node: Node, entry: Active | None, members: list[Node]) -> None:
        names = ", ".join(repr(member.path) for member in members)
        changed = entry is not None and entry.kind != node.kind.name
        is_no_stack = node.kind.has_steps or self._has_awake.intersection(members[:-1])
        if changed or (is_no_stack and not node.parallel):
            self._policy.misfit(
                f"{names} were not saved as {'regions of' if node.parallel else 'one stack in'} "
                f"{node.full_path!r}. Map all but one to None with renamed={{...}}."
            )
        elif any(member.final for member in members[1:]):
            self._policy.misfit(
                f"the stack {names} has a final state above another. "
                "Map one to None with renamed={...}."
            )

    def _stack(self, members: list[Node]) -> list[Placed]:
        finals = [at for at, member in enumerate(members) if member.final]
        stack: list[Placed] = []
        for member in members[finals[-1] if finals else 0 :]:  # nothing lies below a final member
            entry, requirement = self._entries.get(member), None
            if entry is not None and entry.pushed_by is not None:
                requirement = _requirement(entry.pushed_by, member, stack)
                if requirement is None:
                    continue  # nothing would ever pop it
            if placed := self._carry(member):
                placed.pushed_by = requirement
                stack.append(placed)
        return stack

    def _first_members(self, node: Node) -> list[Placed | None]:
        """Enter a node's default members, or failing that, the first other that is not final."""
        targets = node.default_targets
        towards = {node.child_towards(target.node): None for target in targets}
        first = [
            self._enter(child, [each for each in targets if child.contains(each.node)])
            for child in (node.children.values() if node.parallel else towards)
        ]
        if not node.has_stack or first[0]:
            return first
        others = (each for each in node.children.values() if each not in towards and not each.final)
        return [next(filter(None, map(self._enter, others)), None)]

    def _enter(self, node: Node, targets: Sequence[Target] = ()) -> Placed | None:
        try:
            entered, route = plan_entry(node, targets)
        except DefinitionError as error:
            self._policy.misfit(f"{node.full_path!r} is not in the save, and {error}")
            return None
        named = dict(route.entered)

        def place(part: Configuration) -> Placed | None:
            placed = self._place(part.node, None, enters=True, target=named[part.node])
            return placed and self._filled(placed, [place(member) for member in part.members])

        return place(entered)

    def _filled(self, placed: Placed, members: list[Placed | None]) -> Placed | None:
        placed.members = [member for member in members if member]
        if len(placed.members) == len(members):
            return placed
        self._balance.update(lease for each, _ in placed.walk() for lease in each.tokens)
        return None

    def _place(
        self, node: Node, entry: Active | None, *, enters: bool, target: Target | None = None
    ) -> Placed | None:
        placed = Placed(node, [], entry, enters)
        held = self._holdings.get(node, Holdings()) if entry else Holdings()
        if held is None:
            return None
        try:
            tokens: list[Lease] | Shortage = []
            if node.limits and held is not LOST:
                tokens = claim(self.brain, node, self._balance, held.leases, held.left_over)
            if isinstance(tokens, Shortage):
                self._policy.misfit(_no_token(self.brain, tokens))
                return None
            placed.tokens = tokens
            placed.outcome = _LOSS if held is LOST else None
            # A constructor may discard an item before it is promised, and its pool then drops it.
            self._items |= {e: item_of(e) for e in tokens if e.key and e not in held.leases}
            self._items |= held.items
            make = target.make if target and target.given else node.blueprint.make
            if enters and node.maker is not None and not (target and target.given):
                placed.instance = made_instance(self.brain, node)
            elif enters and node.blueprint.holds_data and make:
                placed.instance = ask(self.brain, node, "its constructor", make)
        except Exception as error:
            self._policy.raised(error, node)
            self._balance.update(placed.tokens)
            return None
        return placed


def _ended_stage(entry: Active, node: Node) -> Stage:
    return next((each for each in node.stages if each.key == entry.ended), node.stages[0])


def _no_token(brain: Core, shortage: Shortage) -> str:
    if shortage.key is not None:
        return (
            f"it holds the item {shortage.key} in {shortage.node.full_path!r}, which its pool "
            "lacks, or has given to another brain of this name. Add it, or stop that brain first."
        )
    others = ", ".join(sorted({repr(name) for name, _ in shortage.holders if name != brain._name}))
    return (
        f"it is in {shortage.node.full_path!r}, which needs a token or an item, and the pool of "
        f"{shortage.capacity} has none left. "
        + (f"Stop {others} first, or raise its capacity." if others else "Raise its capacity.")
    )


def _requirement(key: str, via: Node, below: list[Placed]) -> Rule | None:
    """Find the requirement that would have pushed `via` on this stack, preferring `key`."""
    goals = [each.node for each, awake in below[-1].walk() if awake] if below else []
    moves = [move for goal in goals for move in goal.moves if move.is_requirement]
    rules = [move.rule for move in moves if move.rule and pushed_member(move) is via]
    return min(rules, key=lambda rule: rule.key != key, default=None)
