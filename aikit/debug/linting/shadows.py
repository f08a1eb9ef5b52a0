"""Rules that never fire, because one that is tried first always wins."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import partial
from typing import Any

from aikit.chart.build import Chart
from aikit.chart.matching import covering_keys, event_key
from aikit.chart.nodes import Move, Node
from aikit.chart.plan import blocks_in, can_block
from aikit.chart.rules import pushed_member
from aikit.conditions.thresholds import Reasoner
from aikit.conditions.timed import After, NeedsBrain
from aikit.conditions.tree import Expr, Junction, walk
from aikit.debug.linting.flow import Flow
from aikit.debug.linting.moves import RIVALS, rule_of, when_of


class Shadows:
    """Finds rules that cannot fire, because whenever they hold, an earlier one does."""

    def __init__(self, chart: Chart, flow: Flow, reasoner: Reasoner) -> None:
        self._chart, self._flow, self._reasoner = chart, flow, reasoner
        nodes = chart.nodes.values()
        self._limited = {above for node in nodes if node.limits for above in node.lineage}
        vetoers = (node for node in nodes if "can_exit" in node.blueprint.hooks)
        self._vetoing = {above for node in vetoers for above in node.lineage[:-1]}
        polled = (move for move in flow.live if move.rule and not move.rule.on)
        self._targets = {target.node for move in polled for target in move.targets}
        self._around_targets = {above for node in self._targets for above in node.lineage}
        self._shadows: dict[Move, Move] = {}
        self._blockers: dict[tuple[Node, str], Move] = {}
        for node in nodes:
            self._note_blockers(node)

    def find(self) -> Iterator[tuple[Move, Move]]:
        """Yield a move of each rule that never fires, with the move that always wins."""
        # A rule is *sure* if it fires whenever it holds. For each machine, these tables have the
        # sure rules that are tried before its members' own: its ANY rules, and those further out.
        from_any: dict[Node | None, dict[object, deque[Move]]] = {None: {}}
        outer: dict[Node | None, list[Move]] = {None: []}
        for node in self._chart.nodes.values():
            beside = {} if node.final else from_any[node.parent]
            # An earlier region has had its tick, and may have changed what the outer rules saw.
            is_later_region = node.parent is not None and node.parent.parallel and node.position > 0
            above = [] if is_later_region else outer[node.parent]
            own = self._check(node.moves, beside, above)
            if node.children:
                # A global state updates between two levels, and may change what they see.
                updates = "update" in node.blueprint.hooks
                inherited = [*above, *beside.get(None, ()), *own.get(None, ())]
                # A task goes on to its next step or round in the same tick, with the same effect.
                outer[node] = [] if updates or node.is_task else inherited[-RIVALS:]
                from_any[node] = self._check(node.any_moves, {}, outer[node])
        for rule in self._chart.rules.values():
            if all(move in self._shadows for move in rule.moves):
                yield rule.moves[0], self._shadows[rule.moves[0]]

    def _check(
        self, moves: list[Move], beside: dict[object, deque[Move]], outer: list[Move]
    ) -> dict[object, deque[Move]]:
        """Record which of one source's moves are shadowed, and return the sure ones by event."""
        sure: dict[object, deque[Move]] = defaultdict(partial(deque, maxlen=RIVALS))
        for move in sorted(moves, key=lambda move: move.rank):
            if rule_of(move).requirement:
                continue
            winners = []
            for on in rule_of(move).on or [None]:
                keys = covering_keys(on)
                rivals = [m for key in keys for table in (beside, sure) for m in table.get(key, ())]
                rivals = [
                    *(outer if on is None else ()),
                    *(m for m in rivals if m.rank < move.rank),
                ]
                winners.append(next((rival for rival in rivals if self._beats(rival, move)), None))
            if all(winners) and winners[0]:
                self._shadows[move] = winners[0]
            elif self._is_sure(move):
                for on in rule_of(move).on or [None]:
                    sure[event_key(on)].append(move)
        return sure

    def _is_sure(self, move: Move) -> bool:
        """Whether the move fires when it holds, leaving `can_exit` aside."""
        rule = rule_of(move)
        if move.op == "pop" or rule.cooldown or rule.where:
            return False
        settles = self._chart.settle or self._flow.takes_turns
        if settles and not rule.on and self._may_be_asked_again(move):
            return False  # It fires once in a tick or a turn, and then the next rule is tried.
        for node in (target.node for target in move.targets):
            if node in self._limited or any(above.limits for above in node.lineage):
                return False
        if move.op == "go" or move.yields:
            return True
        member = pushed_member(move)
        is_own = move.from_any or (move.source is not None and member.contains(move.source))
        return not (is_own or self._flow.may_be_suspended(member))

    def _may_be_asked_again(self, move: Move) -> bool:
        """Whether polled rules can bring an agent to this rule twice while it settles."""
        assert move.source
        if move.from_any or len(rule_of(move).moves) > 1 or move.source in self._around_targets:
            return True
        return any(
            node in self._targets
            or node.parallel
            or node.is_task
            or self._flow.may_be_suspended(node)
            for node in move.source.lineage
        )

    def _beats(self, early: Move, late: Move) -> bool:
        """Whether `late` never gets its turn while it holds, because of `early`."""
        assert early.source and late.source
        if not self._reasoner.implies(when_of(late), when_of(early)):
            return False
        is_same_source = (early.source, early.from_any) == (late.source, late.from_any)
        if not is_same_source and _depends_on_source(when_of(early)):
            return False
        scope = early.scope
        if scope in self._vetoing and not early.force:
            vetoed_alike = late.targets and not late.force and late.scope is scope
            if not vetoed_alike:
                return False
        if rule_of(early).on:
            return True

        # An ANY rule whose target is there already does not fire, and blocks only some rules.
        among_any = early.from_any and late.from_any and late.source is early.source
        member = early.source
        if early.from_any and not among_any:
            member = member.child_towards(late.source)
        same_level = among_any or (member is late.source and not late.from_any)
        # At one level, whatever keeps `early` back may be sure to keep `late` back too.
        if same_level and (can_block(early, late) if early.from_any else not late.enters_final):
            return True
        if among_any:
            places = [(member, "somewhere")]
        else:
            places = [(member, "here"), (member.parent or member, "everywhere")]
        blockers = filter(None, map(self._blockers.get, places))
        if early.from_any:
            # `early` may itself be the rule whose target is there.
            return not any(blocker.rank <= early.rank for blocker in blockers)
        return not any(can_block(blocker, early) for blocker in blockers)

    def _note_blockers(self, machine: Node) -> None:
        """Record the best-ranked ANY rules that may block others, by where they may."""
        for move in sorted(machine.any_moves, key=lambda move: move.rank):
            where = blocks_in(move)
            if where is not None and (where is machine or not where.final):
                self._blockers.setdefault(
                    (where, "everywhere" if where is machine else "here"), move
                )
                self._blockers.setdefault((machine, "somewhere"), move)


def _depends_on_source(cond: Expr[Any]) -> bool:
    """Whether it may hold for an inner state, and yet not for the machine around that.

    `done`, `held_for` and a computed duration speak of their own source. A fixed `after` does too,
    but a machine has been awake for at least as long as its member.
    """
    if isinstance(cond, Junction):
        return any(map(_depends_on_source, cond.terms))
    if isinstance(cond, After):
        return cond.computed_length is not None
    return any(isinstance(term, NeedsBrain) for term in walk(cond))
