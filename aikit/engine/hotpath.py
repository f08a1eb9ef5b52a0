"""The generated part of a tick: one function for each lane of awake states.

A lane runs from the root, or from a region, down to a leaf or a Parallel. Its function holds the
rule checks and updates of those levels and nothing else, and returns what it changed. A segment is
the same for the lower part of a lane, which a task ticks when a step follows another.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from attrs import evolve

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Site, Stage
from aikit.chart.plan import Polled, level_of
from aikit.engine.changes import attempt
from aikit.engine.checks import is_blocked, is_ready, is_there
from aikit.engine.commands import obey
from aikit.engine.core import Changed, Core, ask, instance_of, memory
from aikit.engine.inline import sample_code, test_code
from aikit.engine.kept import ask_to_offer
from aikit.engine.source import Source
from aikit.engine.tasks.base import SUCCEED, Ended, Result, task_of
from aikit.engine.tasks.driver import (
    Start,
    begin,
    carry_on,
    clip,
    machine_end,
    mark,
    moment_of_end,
    take_up,
    tick_from,
)
from aikit.engine.tasks.relays import new_relay
from aikit.engine.trace import BEGIN_TICK
from aikit.states import Fail, Succeed

if TYPE_CHECKING:
    from aikit.engine.runtime import Runtime


def write_test(site: Site, *, traced: bool, samples: bool = False) -> Callable[[Core, float], bool]:
    """A function that evaluates one condition, for use outside a lane."""
    source = Source(traced=traced)
    for each in site.samplings if samples else ():
        source.line(sample_code(source, each), each)
    source.line(f"return bool({test_code(source, site)})", site)
    return source.finish(site.source)


class LaneWriter:
    """Writes a lane, or with `start`, a segment. Ends are followed up as far out as `top`."""

    def __init__(self, runtime: Runtime, top: Stage, start: Start | None = None) -> None:
        self.source, self.top, self.muted = Source(traced=runtime.traced), top, runtime.muted
        self._runtime, self._start, self._settle = runtime, start, runtime.chart.settle
        # A settling lane only checks rules, and leaves a task alone until it updates.
        self._only_rules = (
            self._settle and start is None and not (top.node.parent and top.node.parent.in_task)
        )
        self._in_task = start not in (None, "checks")
        self._has_progress = False

    def write(self, lane: Sequence[Configuration]) -> Callable[[Core, float], Any]:
        if self._start is None and self.top.node.parent is None and not self._settle:
            self._write_opening()
        if self._start == "checks":
            task_of(self.top).write_checks(self, self.top)
        for part in () if self._start == "checks" else lane:
            is_first = part is lane[0]
            if not is_first or self._start in (None, "rules"):
                self._write_level(part)
            if (self._only_rules and part.node.is_task) or not self._write_stages(
                part, self.top.depth if part.node is self.top.node else 0
            ):
                break
        self.source.line("return None")
        return self.source.finish(lane[-1].node)

    # What the kinds of task write their code with.

    def test(self, site: Site) -> str:
        return test_code(self.source, site)

    def sample(self, sites: Iterable[Site]) -> None:
        for site in sites:
            sampler = self.source.bind(site.sampler, "sampler")
            with self.source.block(f"if {sampler} not in brain._memory.sampled"):
                self.source.line(sample_code(self.source, site), site)

    def progress(self, stage: Stage) -> str:
        """An expression for the stage's Progress."""
        if not self._has_progress:
            self._has_progress = True
            self.source.line("stages = brain._memory.tasks.progress")
        return f"stages[{self.source.bind(stage, 'stage')}]"

    def end(self, stage: Stage, outcome: str, *, succeeded: bool, left: str = "dt") -> None:
        """End the stage, by default with all of its time left."""
        source, bind = self.source, self.source.bind
        ended = f"{bind(Ended)}({bind(stage, 'stage')}, {outcome}, {left})"
        if self._start == "checks" or (stage is self.top and stage.outer is not None):
            source.line(f"return {ended}")
        elif source.traced or self.muted:
            self.follow_up(ended)
        else:
            key = bind((self.top, stage, succeeded), "end")
            relay = f"brain._config.relays.get({key}) or {bind(new_relay)}(brain, {key})"
            source.line(f"return ({relay})(brain, {outcome}, {left})")

    def begin(self, stage: Stage) -> None:
        top, bind = self.source.bind(self.top, "stage"), self.source.bind
        self.source.line(f"return {bind(begin)}(brain, {top}, {bind(stage, 'stage')}, dt)")

    def follow_up(self, result: str, *, if_any: bool = False) -> None:
        """Leave the lane with an end or a change. With `if_any`, only if there is one."""
        source, bind = self.source, self.source.bind
        if if_any:
            with source.block(f"if result := {result}"):
                self.follow_up("result")
        elif self._in_task:
            source.line(f"return {bind(carry_on)}(brain, {bind(self.top, 'stage')}, {result})")
        else:
            source.line(f"return {result}")

    def _write_opening(self) -> None:
        source, chart = self.source, self._runtime.chart
        for line in BEGIN_TICK if source.traced else ():
            source.line(line)
        if chart.samplers:
            source.line(f"(brain._memory or {source.bind(memory)}(brain)).sampled.clear()")
        if self._runtime.keeps_events:
            # An exception drops a step's queue, and with it any offer that was due.
            with source.block(
                "if brain._memory and brain._memory.tasks and brain._memory.tasks.offer_due"
            ):
                source.line(f"{source.bind(ask_to_offer)}(brain)")

    def _write_stages(self, part: Configuration, depth: int) -> bool:
        """Return whether the tick goes on to what lies below."""
        node, source, bind = part.node, self.source, self.source.bind
        self._in_task = self._in_task or node.is_task
        inside = self._start == "steps" and node is self.top.node
        for stage in node.stages[depth:]:
            name = bind(stage, "stage")
            if self._runtime.clips and node.is_task and not inside:
                source.line(f"dt = {bind(clip)}(brain, {name}, dt)")
            if part.ended and part.ended[0] is stage:
                if stage.outer is not None:
                    self.follow_up(f"{bind(take_up)}(brain, {name}, dt)")
                return False
            if (
                stage.kind.has_steps
                and "update" in node.blueprint.hooks
                and not (inside or self.muted)
            ):
                self.follow_up(f"{bind(tick_with_global_state)}(brain, {name}, dt)", if_any=True)
                return False
            task_of(stage).write(self, stage, part)

        may_have_ended = node.parallel or node.kind.outcome(part) is not None
        if node.stages[-1].outer is not None and may_have_ended:
            self.follow_up(f"{bind(machine_end)}(brain, {bind(node, 'node')}, dt)", if_any=True)
        updates = not (self._only_rules or self.muted or node.kind.is_task)
        if updates and "update" in node.blueprint.hooks:
            self._write_update(node)
        if node.parallel:
            self.follow_up(
                f"{bind(tick_regions)}(brain, {bind(node, 'node')}, dt)", if_any=self._in_task
            )
        return True

    def _write_update(self, node: Node) -> None:
        source, bind = self.source, self.source.bind
        if node.blueprint.holds_data:
            update = f"brain._slots[{node.slot}].update"
        else:
            update = bind(node.blueprint.shared.update, "update")
        source.line(f"command = {update}(ctx, dt)", (node, "hook update"))
        apply = f"{bind(obey)}(brain, {bind(node, 'node')}, command)"
        with source.block("if command is not None"):
            if node.stages[-1].outer is not None and not node.children:
                for kind, outcome in ((Succeed, bind(SUCCEED, "outcome")), (Fail, "command")):
                    with source.block(f"if type(command) is {bind(kind)}"):
                        self.end(node.stages[-1], outcome, succeeded=kind is Succeed, left="0.0")
            with source.block(f"if changed := {apply}"):
                self.follow_up("changed")

    def _write_level(self, part: Configuration) -> None:
        source, level = self.source, level_of(part.node, part.pushed_by)
        self.sample(level.samplings)
        has_requirements = any(rule.move.is_requirement for rule in level.polled)
        if any(rule.may_block for rule in level.polled):
            source.line("blocker = None")
        if has_requirements:
            source.line("stalled = False")
        for rule in level.polled:
            self._write_rule(rule)
        if has_requirements:
            with source.block("if stalled"):
                source.line("return None")

    def _write_rule(self, polled: Polled) -> None:
        source, move, bind = self.source, polled.move, self.source.bind
        assert move.rule and move.site
        name = bind(move, "rule")
        holds = [test_code(source, move.site)]
        unblocked, ready = [], []
        if polled.may_be_blocked:
            unblocked = [f"(blocker is None or not {bind(is_blocked)}(brain, blocker, {name}))"]
        if move.rule.cooldown or self._settle:
            ready = [f"{bind(is_ready)}(brain, {name})"]

        # A requirement stalls its goal, and an ANY rule blocks, even when it could not fire.
        if move.is_requirement:
            first, then = holds, unblocked + ready
        elif polled.may_block:
            first, then = unblocked + holds, ready
        else:
            first, then = unblocked + ready + holds, []
        fire = " and ".join([*then, f"(changed := {bind(attempt)}(brain, {name}))"])

        with source.block(f"if {' and '.join(first)}", move.site):
            if move.is_requirement:
                source.line("stalled = True")
            if polled.may_block:
                with source.block(f"if {bind(is_there)}(brain, {name})"):
                    source.line(f"blocker = blocker or {name}")
            with source.block(f"{'elif' if polled.may_block else 'if'} {fire}"):
                self.follow_up("changed")


def tick_regions(brain: Core, parallel: Node, dt: float) -> Changed:
    """Run each region's lane, less those that an earlier region's change has reached."""
    changed: list[Node] = []
    touched: set[Node] = set()
    part = brain._config.at(parallel)
    has_failed = part.outcome is False
    for region in part.members:
        if (touched and region.node in touched) or (has_failed and not region.done):
            continue
        for scope in region.run(brain, dt) or ():
            changed.append(scope)
            if scope.contains(parallel):
                return (*changed,)
            if parallel.is_above(scope):
                touched.add(reached := parallel.child_towards(scope))
                now = brain._config.awake(reached)  # a later change may have left the Parallel
                has_failed = has_failed or (now is not None and now.outcome is False)
    return (*changed,)


def tick_with_global_state(brain: Core, stage: Stage, dt: float) -> Result:
    """A task's global state updates after its steps, with the time that they used."""
    node, now = stage.node, brain._now
    result = tick_from(brain, stage, dt, "steps")
    ended = result if isinstance(result, Ended) else None
    changed = result.changed if isinstance(result, Ended) else result or ()
    if any(scope.is_above(node) for scope in changed):
        return result
    left = ended.left if ended else min(now - moment_of_end(brain, node), dt)
    brain._now = now - left
    try:
        update = instance_of(brain, node).update
        command = ask(brain, node, "hook update", update, brain._ctx, dt - left)
        if command is not None and ended is not None:
            # The command may suspend the task, which must not run its last step again on resuming.
            mark(brain, evolve(ended))
        own = None if command is None else obey(brain, node, command)
    except Exception:
        if ended is not None and brain._config.awake(node):
            with suppress(Exception):
                mark(brain, ended)
        raise
    finally:
        brain._now = now
    assert not isinstance(own, Ended)
    if ended is None or any(scope.is_above(node) for scope in own or ()):
        return (*changed, *(own or ()))
    ended.changed += own or ()
    return ended
