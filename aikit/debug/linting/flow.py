"""Where an agent can get to: a chart's rules and its hooks' commands, taken as one graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from aikit.chart.build import Chart
from aikit.chart.definition import Op
from aikit.chart.nodes import Move, Node, Target
from aikit.debug.linting.hookscan import HookScanner, Order
from aikit.debug.linting.moves import RIVALS, follows_the_end, is_timed
from aikit.debug.linting.prospects import Prospects, ends_from_outside
from aikit.debug.linting.sources import UNKNOWN
from aikit.engine.tooling import has_acts
from aikit.errors import DefinitionError

_BY_THE_GAME = "a call on the brain"


class Flow:
    """A chart as a graph, in which any condition can hold, and an unknown target may be anywhere.

    `moves` has the rules and commands of each node, `reached` the nodes that an agent can enter,
    and `live` the moves of those. `actors` are the states that can return an `Act`.
    """

    def __init__(
        self, chart: Chart, entries: Iterable[tuple[Target, ...]], scanner: HookScanner
    ) -> None:
        self._chart, self.prospects = chart, Prospects(chart, scanner)
        self.moves = {node: [*node.moves, *node.any_moves] for node in chart.nodes.values()}
        self.actors: set[Node] = set()
        root = chart.root
        for node in chart.nodes.values():
            hooks = node.global_state if node.children else node.member
            self._add(node, scanner.orders_of(hooks))
        self._add(root, scanner.calls_on_brains(), cause=_BY_THE_GAME)
        self.moves[root] += [Move("go", root, each, True, from_any=True) for each in entries]
        self.takes_turns = bool(self.actors) or has_acts(chart)

        self.reached = self._reach()
        self.live = [move for node in self.reached for move in self.moves[node]]
        # The members that a push can suspend. An ANY push gives its machine, for all of them.
        self._pushers = {ends_of(move)[0] for move in self.live if move.op == "push"}
        self._pushes_anywhere = any(m.op == "push" and not m.targets for m in self.live)

    def may_be_suspended(self, member: Node) -> bool:
        """Whether some push can cover this member of a machine."""
        return self._pushes_anywhere or member in self._pushers or member.parent in self._pushers

    def is_brief(self, member: Node, op: Op) -> bool:
        """Whether a timer is sure to take an agent out of this member, by an `op`."""
        return any(
            (is_timed(move) or (self.prospects.of[member].is_timed and follows_the_end(move)))
            and move.op == op
            and ends_of(move)[1] is not member
            for move in self.moves[member][:RIVALS]
            if not move.from_any
        )

    def dead_ends(self) -> Iterator[Node]:
        """The states and tasks that an agent can enter and never leave, though none is final."""
        ways = self._ways_out(self.live)
        for node in self._chart.nodes.values():
            is_candidate = (node.kind.has_steps or not node.children) and self.should_be_left(node)
            if is_candidate and all(ways[above] <= {node} for above in node.lineage):
                yield node

    def endings_never_left(self) -> Iterator[Node]:
        """The nested machines that can end, and then stay as they are for good."""
        ways = self._ways_out(self.live)
        # The ANY rules of a machine stop when it is done, and those of the outer ones do not.
        ways_once_done = self._ways_out(m for m in self.live if not (m.rule and m.from_any))
        stuck: set[Node] = set()
        for node in reversed(self._chart.nodes.values()):
            if not node.children or node.is_task or ways_once_done[node]:
                continue
            if node.parallel:
                is_stuck = all(region in stuck for region in node.children.values())
            else:
                is_stuck = any(
                    member.final and member in self.reached and not self._has_moves_inside(member)
                    for member in node.children.values()
                )
            if is_stuck:
                stuck.add(node)
        for node in sorted(stuck, key=lambda node: node.index):
            if self.should_be_left(node) and not any(ways[above] for above in node.lineage[:-1]):
                yield node

    def _has_moves_inside(self, member: Node) -> bool:
        return bool(self.moves[member]) or any(
            map(self._has_moves_inside, member.children.values())
        )

    def should_be_left(self, node: Node) -> bool:
        """Whether the node needs a way out. A step, a final or an only state does not."""
        machine = next((n for n in reversed(node.lineage[:-1]) if len(n.children) > 1), None)
        if machine is None or not machine.has_stack or node.is_step:
            return False
        return node in self.reached and not any(above.final for above in node.lineage)

    def _ways_out(self, moves: Iterable[Move]) -> defaultdict[Node, set[Node | None]]:
        """Map each node to where its moves lead. None stands for any place outside the node."""
        ways: defaultdict[Node, set[Node | None]] = defaultdict(set)
        for node in filter(ends_from_outside, self.reached):
            ways[node].add(None)
        for move in moves:
            assert move.source
            ends: list[Node | None] = [target.node for target in move.targets]
            for end in ends or [None]:
                ways[move.source].add(end)
                for above in move.source.lineage[:-1]:
                    # Leaving one region leaves them all.
                    region = above.child_towards(move.source)
                    if above.parallel and not (end and region.is_above(end)):
                        ways[above].add(None)
                    if above.kind.has_steps and not (end and above.is_above(end)):
                        ways[above].add(end)
        return ways

    def endless_pushes(self) -> Iterator[tuple[Move, Node]]:
        """The pushes after which nothing ever resumes, each with the member that it pushes."""
        # A member returns if it pops, or can go to one that returns. (machine, True) stands for
        # all the members of a machine, so that an ANY rule is one edge and not one for each.
        comes_from: defaultdict[Node, list[tuple[Node, bool]]] = defaultdict(list)
        pending: list[tuple[Node, bool]] = []
        for move in self.live:
            assert move.source
            start, end = ends_of(move)
            if end is None and move.op != "push" and not move.releases:
                pending += [(node, False) for node in move.source.lineage]
                pending.append((move.source, move.from_any))
            elif end and move.op == "go" and not move.clear:
                # A go to a member that is suspended resumes it.
                resumes = end in self._pushers and end is not start
                (pending if resumes else comes_from[end]).append((start, start is end.parent))
        returning: set[tuple[Node, bool]] = set()
        while pending:
            node, members = item = pending.pop()
            if item not in returning:
                returning.add(item)
                below = [(child, False) for child in node.children.values()] if members else []
                pending += below or comes_from[node]
        for move in self.live:
            end = ends_of(move)[1]
            # A requirement pops by itself, and what the game pushes, the game may pop.
            managed = move.is_requirement or move.cause == _BY_THE_GAME
            is_push = move.op == "push" and end is not self._chart.root
            if is_push and end and (end, False) not in returning and not managed:
                yield move, end

    def _add(self, issuer: Node, orders: Iterable[Order], cause: str = "") -> None:
        is_global = bool(issuer.children)
        for order in orders:
            if order.op == "act":
                self.actors.add(issuer)
            if order.op == "succeed" or order.op == "fail" or order.op == "act":
                continue
            targets: tuple[Target, ...] = ()
            if order.op != "pop" and order.target is not UNKNOWN:
                try:
                    targets = self._chart.directory.targets(order.target, issuer, outwards=True)
                except DefinitionError:
                    continue  # A state that several machines share may name what this one lacks.
            clear = is_global and order.op == "go"
            move = Move(order.op, issuer, targets, clear, from_any=is_global, cause=cause)
            self.moves[issuer].append(move)

    def _reach(self) -> dict[Node, None]:
        reached: dict[Node, None] = {}
        filled: set[Node] = set()
        recalled: set[Node | None] = set()
        pending = [Target(self._chart.root)]
        while pending:
            target = pending.pop()
            for node in reversed(target.node.lineage):
                if node in reached:
                    break
                reached[node] = None
                pending += [Target(node)] if node.parent in recalled else ()
                pending += map(Target, node.children.values()) if node.parallel else ()
                pending += map(Target, self.prospects.steps_of(node)) if node.kind.has_steps else ()
                # A new round of a loop enters its member by default, however the first did.
                pending += [Target(node)] if len(node.stages) > 1 else ()
                for move in self.moves[node]:
                    if move.op != "pop" and not move.targets:
                        return dict.fromkeys(self._chart.nodes.values())
                    pending += move.targets
            node = target.node
            if target.history and node not in recalled:
                # A history may enter any member that has been active, and name nothing inside it.
                recalled.add(node)
                pending += (Target(child) for child in node.children.values() if child in reached)
                pending += map(Target, _forgetful_machines(node))
            if target.default:
                pending += target.default
            elif node.children and node not in filled:
                filled.add(node)
                pending += node.default_targets
        return reached


def _forgetful_machines(top: Node) -> Iterator[Node]:
    """The machines below `top` with a member that a history leaves out, as it needs arguments."""
    for node in top.children.values():
        if any(member.blueprint.needs_arguments for member in node.children.values()):
            yield node
        yield from _forgetful_machines(node)


def ends_of(move: Move) -> tuple[Node, Node | None]:
    """Return the members that a move leaves and enters. An ANY move leaves the machine itself."""
    assert move.source
    if not move.targets:
        return move.source, None
    scope, target = move.scope, move.targets[0].node
    start, end = (n if n is scope else scope.child_towards(n) for n in (move.source, target))
    return start, end
