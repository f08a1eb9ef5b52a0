"""Latches that can miss their `off`, because the agent is where no rule uses them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from aikit.chart.build import Chart
from aikit.chart.nodes import Move, Node
from aikit.conditions.thresholds import Reasoner
from aikit.conditions.timed import Latch
from aikit.conditions.tree import never
from aikit.debug.linting.flow import Flow, ends_of
from aikit.debug.linting.moves import RIVALS, when_of


def stale_latches(chart: Chart, flow: Flow, reasoner: Reasoner) -> Iterator[tuple[Latch, Move]]:
    """Yield each latch with a move that can leave it on in a state that does not sample it."""
    readers: defaultdict[str, dict[Node, None]] = defaultdict(dict)
    for site in chart.sites:
        if site.sampler and isinstance(site.cond, Latch) and site.source in flow.reached:
            readers[site.sampler.key][site.source] = None
    for key, nodes in readers.items():
        latch = chart.samplers[key].cond
        assert isinstance(latch, Latch)
        if latch.off is not never and (move := _Sampling(latch, nodes, flow, reasoner).first_gap()):
            yield latch, move


class _Sampling:
    """Where one latch is sampled. `readers` are the sources of the rules that use it."""

    def __init__(self, latch: Latch, readers: dict[Node, None], flow: Flow, reasoner: Reasoner):
        self._latch, self._readers, self._flow, self._reasoner = latch, readers, flow, reasoner
        self._around = {above for node in readers for above in node.lineage}
        self._is_off = ~latch | latch.off
        self._meaning_off: dict[Move, bool] = {}

    def first_gap(self) -> Move | None:
        for reader in self._readers:
            moves = self._moves_from(reader)
            # If a rule leaves as soon as the latch is on, the other rules only fire with it off.
            leaves_when_on = any(self._fires_when_on(move) for move in moves)
            for move in moves:
                if not move.targets or self._may_be_sampled(move.targets[0].node):
                    continue
                is_caused = self._reasoner.implies(when_of(move), self._latch)
                if not is_caused and (leaves_when_on or self._is_harmless(move)):
                    continue
                if self._comes_back_unaware(move):
                    return move
        return None

    def _moves_from(self, node: Node) -> list[Move]:
        moves = (move for above in reversed(node.lineage) for move in self._flow.moves[above])
        return list(islice(moves, RIVALS))

    def _may_be_sampled(self, node: Node) -> bool:
        """Whether a rule at this node, inside it, around it or in another region uses the latch."""
        return node in self._around or any(
            above in self._readers or (above.parallel and above in self._around)
            for above in node.lineage
        )

    def _fires_when_on(self, move: Move) -> bool:
        is_polled = move.rule is not None and not move.rule.on
        return is_polled and self._reasoner.implies(self._latch, when_of(move))

    def _is_harmless(self, move: Move) -> bool:
        """Whether the move fires only with the latch off, or a timer ends its target."""
        member = ends_of(move)[1]
        assert member
        is_brief = self._flow.is_brief(member, "pop" if move.op == "push" else "go")
        return is_brief or self._means_off(move)

    def _means_off(self, move: Move) -> bool:
        if move not in self._meaning_off:
            self._meaning_off[move] = self._reasoner.implies(when_of(move), self._is_off)
        return self._meaning_off[move]

    def _comes_back_unaware(self, there: Move) -> bool:
        """Whether a short path leads back to a reader, with no condition that implies `off`."""
        visited = [] if there.enters_final else [there.targets[0].node]
        for node in islice(visited, RIVALS):
            for move in self._moves_from(node):
                if self._means_off(move):
                    continue
                if move.op == "pop" and there.op == "push":
                    return True
                for end in (target.node for target in move.targets[:1]):
                    if self._may_be_sampled(end) and not end.contains(node):
                        return True
                    if end not in visited[:RIVALS] and not end.final:
                        visited.append(end)
        return False
