"""The generated part of a tick: one function for each lane of awake states.

A *lane* runs from the root, or from a region, down to a leaf or a Parallel. Its function holds the
rule checks and updates of those levels and nothing else, so a tick pays only for what is awake. For
a guard in `patrol` with one rule, it is about this:

    def run(brain, dt):
        ctx = brain._ctx
        if ctx.distance < constant_0:
            if changed := attempt(brain, rule_1):
                return changed
        command = update_2(ctx, dt)
        ...

A function is written when its lane is first ticked, and brains share it. It returns what its rules
and commands changed. What it finds about tasks it only puts on the agenda, which the root's lane
has the driver work off before it returns. A *segment* is the same for the lower part of a lane,
which the driver runs for a step that begins in the middle of a tick.
"""

from collections.abc import Sequence

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Site, Stage
from aikit.chart.plan import Polled, level_of
from aikit.common.clock import earliest
from aikit.engine.cached import BaseRuntime, Generated
from aikit.engine.changes.checks import is_blocked, is_ready, is_there
from aikit.engine.changes.perform import attempt
from aikit.engine.core import memory
from aikit.engine.tasks.driver import obey_in_lane, run_agenda
from aikit.engine.tasks.endings import ask_to_run_agenda
from aikit.engine.tasks.forms import Ends, form_of
from aikit.engine.tasks.handovers import CueKind, cue_for, has_kept_events, replay
from aikit.engine.tasks.timing import (
    at_end,
    at_start,
    stand_still,
    uncount,
    watch_timer,
    watch_timer_in_turn,
)
from aikit.engine.tasks.vias import follow_up_via
from aikit.engine.tick.conditions import sample_code, test_code
from aikit.engine.tick.regions import tick_regions
from aikit.engine.tick.source import FunctionSource
from aikit.engine.trace import BEGIN_TICK
from aikit.states import Fail, Succeed


def write_lane(runtime: BaseRuntime, lane: Sequence[Configuration]) -> Generated:
    """Generate the tick function of the root or of a region."""
    top = lane[0].node
    # A settling tick checks the rules first, and leaves tasks and updates for afterwards.
    only_rules = runtime.chart.settle and not (top.parent and top.parent.in_task)
    writer = _LaneWriter(runtime, only_rules, is_whole_tick=not (top.parent or only_rules))
    writer.write(lane, top.stages[0], with_rules=True)
    return writer.finish(lane[-1].node)


def write_segment(
    runtime: BaseRuntime, lane: Sequence[Configuration], top: Stage, *, with_rules: bool
) -> Generated | None:
    """Generate the function for a lane from `top` down, or None if it has nothing to check."""
    writer = _LaneWriter(runtime, only_rules=False, is_whole_tick=False)
    writer.write(lane, top, with_rules=with_rules)
    return None if writer.only_goes_on else writer.finish(lane[-1].node)


def write_turn_lane(runtime: BaseRuntime, lane: Sequence[Configuration]) -> Generated | None:
    """Generate a turn's lane, which has no updates. Return None if that leaves nothing."""
    writer = _LaneWriter(runtime, only_rules=False, is_whole_tick=False, is_turn=True)
    writer.write(lane, lane[0].node.stages[0], with_rules=True)
    return None if writer.is_empty else writer.finish(lane[-1].node)


def _only_waits(stage: Stage) -> bool:
    """Whether a stage's timer is the last thing that a tick has to look at."""
    node, form = stage.node, form_of(stage)
    if (
        not stage.kind.wraps
        or stage.sites
        or form.has_pending()
        or stage.inner is not node.stages[-1]
    ):
        return False
    return not (stage.inner.kind.is_task or node.children or "update" in node.blueprint.hooks)


class _LaneWriter:
    def __init__(
        self, runtime: BaseRuntime, only_rules: bool, is_whole_tick: bool, is_turn: bool = False
    ) -> None:
        self._source = FunctionSource(traced=runtime.traced, is_turn=is_turn)
        self._is_turn = is_turn
        self._bind, self._line = self._source.bind, self._source.line
        self._runtime, self._only_rules = runtime, only_rules
        self._has_tasks = bool(runtime.chart.stages) and not only_rules
        self._is_whole_tick = is_whole_tick
        self._in_task = self._gives_cues = False
        self.only_goes_on = False

    @property
    def is_empty(self) -> bool:
        return self._source.is_empty

    def write(self, lane: Sequence[Configuration], top: Stage, *, with_rules: bool) -> None:
        self._in_task = top.node.in_task
        # Regions need the agenda to keep them in order of time, and a settling tick always has one.
        is_in_region = any(node.parallel for node in top.node.lineage[:-1])
        self._gives_cues = not (is_in_region or self._runtime.chart.settle or self._is_turn)
        if self._is_whole_tick:
            self._write_opening()
        for part in lane:
            if with_rules or part is not lane[0]:
                self._write_level(part)
            if self._only_rules and part.node.is_task:
                break
            if not self._write_node(part, top.depth if part is lane[0] else 0):
                break

    def finish(self, node: Node) -> Generated:
        self._write_return("None")
        return self._source.finish(node)

    # The methods of `Lane`, with which forms write their code

    def sample(self, site: Site) -> None:
        self._write_samples(site.samplings)

    def end_if(self, site: Site, stage: Stage, outcome: Succeed | Fail) -> None:
        with self._source.block(f"if {test_code(self._source, site)}", site):
            ends = f"{self._bind(Ends)}({self._bind(outcome, 'outcome')})"
            self._line(f"{self._bind(at_start)}(brain, dt, {self._stage(stage)}, 'end', {ends})")
            self._write_return("None")

    def watch_timer(self, stage: Stage) -> None:
        # This test only spares most ticks the call. A length that is yet to be read counts as 0.
        lengths = [
            self._bind(earliest(timer.length), "constant")
            if isinstance(timer.length, float)
            else f"(brain._memory or {self._bind(memory)}(brain)).drawn"
            f".get({self._bind(timer, 'timer')}, 0.0) * {self._bind(earliest(1.0), 'constant')}"
            for timer in stage.timers.values()
        ]
        tests = [f"brain._now - brain._slots[{stage.slot}] >= {each}" for each in lengths]
        with self._source.block(f"if {' or '.join(tests) or 'True'}"):
            if _only_waits(stage):
                self._write_cue(stage, "timer")
            watch = self._bind(watch_timer_in_turn if self._is_turn else watch_timer)
            self._line(f"dt = {watch}(brain, {self._stage(stage)}, dt)")

    def poll(self, stage: Stage) -> None:
        if not (self._runtime.muted or (self._is_turn and form_of(stage).action())):
            poll = self._bind(form_of(stage).poll, "poll")
            with self._source.block(f"if {poll}(brain, {self._stage(stage)}, dt)"):
                self._write_return("None")

    # The rest

    def _stage(self, stage: Stage) -> str:
        return self._bind(stage, "stage")

    def _write_return(self, result: str) -> None:
        if self._is_whole_tick and self._has_tasks:
            run = self._bind(run_agenda)
            self._line(f"return None if brain._agenda is None else {run}(brain)")
        else:
            self._line(f"return {result}")

    def _write_cue(self, stage: Stage, kind: CueKind, test: str | None = None) -> None:
        """Write a call of the handover cache, for when nothing else is on the agenda."""
        cue = cue_for(self._runtime, stage, kind) if self._gives_cues else None
        if cue is None:
            return
        tests = ["brain._agenda is None", *([test] if test else [])]
        if self._runtime.keeps_events:
            tests.append(f"not {self._bind(has_kept_events)}(brain)")
        with self._source.block(f"if {' and '.join(tests)}"):
            name = self._bind(cue, "cue")
            if self._is_whole_tick:
                self._line(f"{self._bind(replay)}(brain, {name}, brain._now - dt, brain._now)")
            self._write_return(name)

    def _write_opening(self) -> None:
        for line in BEGIN_TICK if self._source.traced else ():
            self._line(line)
        if self._runtime.chart.samplers:
            self._line(f"(brain._memory or {self._bind(memory)}(brain)).sampled.clear()")
        if self._runtime.keeps_events:
            # An exception, or a requirement, may have put off an offer.
            with self._source.block(
                "if brain._memory and brain._memory.tasks and brain._memory.tasks.offer_due"
            ):
                self._line(f"{self._bind(ask_to_run_agenda)}(brain)")

    def _write_samples(self, sites: Sequence[Site]) -> None:
        for site in sites:
            sampler = self._bind(site.sampler, "sampler")
            with self._source.block(f"if {sampler} not in brain._memory.sampled"):
                self._line(sample_code(self._source, site), site)

    def _write_node(self, part: Configuration, depth: int) -> bool:
        """Write a node's stages and its update. Return whether the tick goes on below it."""
        node, own = part.node, part.node.stages[-1]
        self._in_task = self._in_task or node.is_task
        for stage in part.open_stages[depth:]:
            form_of(stage).write(self, stage, part)
        if part.ended is not None:
            if part.ended.stage.outer is not None:
                self._write_going_on(part.ended.stage)
            return False
        if own.outer is not None and not node.kind.has_steps and not self._write_machine_end(part):
            return False
        if "update" in node.blueprint.hooks and not (self._only_rules or self._runtime.muted):
            self._write_update(part)
        if form_of(own).is_ready_to_begin(part):
            self._write_going_on(own, may_cue=True)
        elif node.parallel:
            regions = f"{self._bind(node, 'node')}, dt, {self._has_tasks}"
            self._line(f"changed = {self._bind(tick_regions)}(brain, {regions})")
            self._write_return("changed")
        return True

    def _write_going_on(self, stage: Stage, *, may_cue: bool = False) -> None:
        self.only_goes_on = self._source.is_empty
        if may_cue:
            self._write_cue(stage, "question")
        self._line(f"{self._bind(at_start)}(brain, dt, {self._stage(stage)}, 'begin')")

    def _write_machine_end(self, part: Configuration) -> bool:
        """Write the check for a machine in a task having ended. Return whether it may go on."""
        node = part.node
        schedule = f"{self._bind(at_start)}(brain, dt, {self._stage(node.stages[-1])}, 'machine')"
        if node.parallel:  # A lane does not know what its regions are doing.
            shown = f"brain._config.at({self._bind(node, 'node')}).members_outcome"
            with self._source.block(f"if {shown} is not None"):
                self._line(schedule)
                self._write_return("None")
        elif part.members_outcome is not None:
            self._line(schedule)
            return False
        return True

    def _write_update(self, part: Configuration) -> None:
        node, source = part.node, self._source
        if self._is_turn:
            if node.children:
                with source.block(f"if {self._bind(node, 'node')} not in brain._memory.spent"):
                    self._write_return(self._bind(node, "node"))
            return
        later = f"{self._bind(at_end)}(brain, dt, {self._stage(node.stages[-1])}, 'update', dt)"
        if node.kind.has_steps:  # A task's global state updates after its steps.
            self._line(later)
            return
        if self._in_task and not node.children:
            # Anything that is on the agenda may lie earlier in time.
            with source.block("if brain._agenda"):
                self._line(later)
                self._write_return("None")
        if node.blueprint.holds_data:
            update = f"brain._slots[{node.slot}].update"
        else:
            update = self._bind(node.blueprint.shared.update, "update")
        self._line(f"command = {update}(ctx, dt)", (node, "hook update"))
        with source.block("if command is not None"):
            if not node.children:
                is_success = f"type(command) is {self._bind(Succeed)}"
                self._write_cue(node.stages[-1], "success", is_success)
            self._line("before = brain._config")
            obey = f"{self._bind(obey_in_lane)}(brain, {self._bind(node, 'node')}, command, dt)"
            with source.block(f"if changed := {obey}"):
                if node.children and self._has_tasks:
                    with source.block(f"for member in {self._part_before(node)}.awake_members"):
                        self._line(f"{self._bind(uncount)}(brain, member, dt)")
                self._write_return("changed")

    def _part_before(self, node: Node) -> str:
        return f"before.at({self._bind(node, 'node')})"

    def _write_level(self, part: Configuration) -> None:
        source, node, level = self._source, part.node, level_of(part.node, part.pushed_by)
        self._write_samples(level.samplings)
        has_requirements = any(rule.move.is_requirement for rule in level.polled)
        may_be_ended_via = part.pushed_by is not None and bool(node.children or part.ended)
        if any(rule.may_block for rule in level.polled):
            self._line("blocker = None")
        if has_requirements:
            self._line("stalled = False")
        if may_be_ended_via:
            self._line("is_met = False")
        for rule in level.polled:
            self._write_rule(rule, node)
        if may_be_ended_via:
            via = f"{self._bind(follow_up_via)}(brain, {self._bind(node, 'node')})"
            with source.block(f"if not is_met and (changed := {via})"):
                self._write_return("changed")
        if has_requirements:
            with source.block("if stalled"):
                if self._has_tasks:
                    goal = f"brain._config.at({self._bind(node, 'node')})"
                    self._line(f"{self._bind(stand_still)}(brain, {goal}, dt)")
                self._write_return(self._stage(node.stages[0]) if self._is_turn else "None")

    def _write_rule(self, polled: Polled, member: Node) -> None:
        source, move, bind = self._source, polled.move, self._bind
        assert move.rule and move.site
        name = bind(move, "rule")
        holds = [test_code(source, move.site)]
        unblocked, ready = [], []
        if polled.may_be_blocked:
            unblocked = [f"(blocker is None or not {bind(is_blocked)}(brain, blocker, {name}))"]
        if move.rule.cooldown or self._runtime.chart.settle or self._is_turn:
            ready = [f"{bind(is_ready)}(brain, {name})"]

        # A requirement stalls its goal, and an ANY rule blocks, even when it could not fire.
        if move.is_requirement or move.releases:
            first, then = holds, unblocked + ready
        elif polled.may_block:
            first, then = unblocked + holds, ready
        else:
            first, then = unblocked + ready + holds, []
        fire = " and ".join([*then, f"(changed := {bind(attempt)}(brain, {name}))"])
        may_pause_timers = move.op == "push" and self._has_tasks

        with source.block(f"if {' and '.join(first)}", move.site):
            if move.is_requirement or move.releases:
                self._line("stalled = True" if move.is_requirement else "is_met = True")
            if may_pause_timers:
                self._line("before = brain._config")
            if polled.may_block:
                with source.block(f"if {bind(is_there)}(brain, {name})"):
                    self._line(f"blocker = blocker or {name}")
            with source.block(f"{'elif' if polled.may_block else 'if'} {fire}"):
                if self._is_turn:
                    self._line(f"brain._memory.spent.add({name}.rule)")
                if may_pause_timers:
                    self._line(f"{bind(uncount)}(brain, {self._part_before(member)}, dt)")
                self._write_return("changed")
