"""The generated part of a tick: one function for each lane of awake states.

A lane runs from the root, or from a region, down to a leaf or a Parallel. Its function holds the
rule checks and updates of those levels and nothing else, and returns what it changed.
"""

from collections.abc import Callable

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node
from aikit.engine.changes import attempt
from aikit.engine.checks import can_block, is_blocked, is_ready, is_there
from aikit.engine.commands import obey
from aikit.engine.core import Changed, Core, memory
from aikit.engine.inline import Inliner
from aikit.engine.source import Source


def write_lane(
    lane: list[Configuration], *, updates: bool, settle: bool, traced: bool
) -> Callable[[Core, float], Changed]:
    source = _begin("brain, dt", traced)
    with source.blaming():
        for part in lane:
            _Level(source, part, settle, traced).write()
            if updates and "update" in part.node.blueprint.hooks:
                _write_update(source, part.node)
        end = lane[-1].node
        if end.parallel:
            source.line(
                f"return {source.bind(tick_regions)}(brain, {source.bind(end, 'node')}, dt)"
            )
        else:
            source.line("return None")
    return source.finish(end)


def write_test(move: Move, *, traced: bool) -> Callable[[Core], bool]:
    """A function that evaluates one rule's condition, for use outside a lane."""
    assert move.source
    source = _begin("brain", traced)
    with source.blaming():
        test = Inliner(source, move, traced).condition()
        source.line(f"return bool({test})", _culprit(move.source, move))
    return source.finish(move.source)


def tick_regions(brain: Core, parallel: Node, dt: float) -> Changed:
    """Run each region's lane, less those that an earlier region's change has reached."""
    changed: list[Node] = []
    touched: set[Node] = set()
    for region in brain._config.at(parallel).members:
        if touched and region.node in touched:
            continue
        for scope in region.run(brain, dt) or ():
            changed.append(scope)
            if scope.contains(parallel):
                return (*changed,)
            if parallel.is_above(scope):
                touched.add(parallel.child_towards(scope))
    return (*changed,)


def _begin(parameters: str, traced: bool) -> Source:
    source = Source(parameters)
    source.line("ctx = brain._ctx")
    if traced:
        source.line("log = brain._tracer.log")
    return source


def _culprit(node: Node, move: Move) -> tuple[Node, str]:
    assert move.rule
    return node, f"the condition of the rule `{move.rule.text}`"


def _write_update(source: Source, node: Node) -> None:
    if node.blueprint.holds_data:
        update = f"brain._slots[{node.slot}].update"
    else:
        update = source.bind(node.blueprint.shared.update, "update")
    source.line(f"command = {update}(ctx, dt)", (node, "hook update"))
    apply = f"{source.bind(obey)}(brain, {source.bind(node, 'node')}, command)"
    with source.block(f"if command is not None and (changed := {apply})"):
        source.line("return changed")


class _Level:
    """The polled rules of one member and of its machine's ANY."""

    def __init__(self, source: Source, part: Configuration, settle: bool, traced: bool) -> None:
        self._source, self._node, self._settle, self._traced = source, part.node, settle, traced
        self._moves = part.node.level(part.pushed_by)
        self._blockers: list[Move] = []

    def write(self) -> None:
        source = self._source
        self._write_sampling()
        polled = [move for move in self._moves if move.rule and not move.rule.on]
        has_requirements = any(move.is_requirement for move in polled)
        if any(map(self._may_block, polled)):
            source.line("blocker = None")
        if has_requirements:
            source.line("stalled = False")
        for move in polled:
            self._write_rule(move)
        if has_requirements:
            with source.block("if stalled"):
                source.line("return None")

    def _write_sampling(self) -> None:
        source = self._source
        users = {
            sampler: move for move in reversed(self._moves) for sampler in move.samplers.values()
        }
        in_order = dict.fromkeys(s for move in self._moves for s in move.samplers.values())
        for sampler in in_order:
            name, move = source.bind(sampler, "sampler"), users[sampler]
            with source.block(f"if {name} not in {source.bind(memory)}(brain).sampled"):
                call = Inliner(source, move, self._traced).sampling(sampler)
                source.line(call, _culprit(self._node, move))

    def _write_rule(self, move: Move) -> None:
        assert move.rule
        source, bind = self._source, self._source.bind
        name = bind(move, "rule")
        holds = [Inliner(source, move, self._traced).condition()]
        unblocked, ready = [], []
        if any(can_block(blocker, move) for blocker in self._blockers):
            unblocked = [f"(blocker is None or not {bind(is_blocked)}(brain, blocker, {name}))"]
        if move.rule.cooldown or self._settle:
            ready = [f"{bind(is_ready)}(brain, {name})"]

        # A requirement gates its goal, and an ANY rule blocks, even when it could not fire.
        if move.is_requirement:
            first, then = holds, unblocked + ready
        elif self._may_block(move):
            first, then = unblocked + holds, ready
        else:
            first, then = unblocked + ready + holds, []
        fire = " and ".join([*then, f"(changed := {bind(attempt)}(brain, {name}))"])

        with source.block(f"if {' and '.join(first)}", _culprit(self._node, move)):
            if move.is_requirement:
                source.line("stalled = True")
            keyword = "if"
            if self._may_block(move):
                with source.block(f"if {bind(is_there)}(brain, {name})"):
                    source.line(f"blocker = blocker or {name}")
                # Rules are ranked by priority, so the first can block all that a later one can.
                self._blockers, keyword = self._blockers or [move], "elif"
            with source.block(f"{keyword} {fire}"):
                source.line("return changed")

    def _may_block(self, move: Move) -> bool:
        """Whether this is an ANY rule whose target can be there while this member is on top."""
        if not move.yields or move.op == "pop":
            return False
        target = move.targets[0].node
        return move.op == "push" or self._node.contains(target) or target is move.source
