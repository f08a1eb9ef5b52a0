"""What a tick looks at in one configuration, and so what could disturb a brain that is in it.

This is found by going through the tick's own plan, with a lane and a coder that write no code and
only take note of what they are asked for. So a new form or term needs no word here.
"""

from collections.abc import Callable
from typing import Any, cast

from attrs import Factory, define

from aikit.chart.blueprint import blueprint_of
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Site, Stage, Timer
from aikit.chart.plan import level_of
from aikit.common.clock import earliest
from aikit.conditions.coding import Coder
from aikit.conditions.timed import Sampled
from aikit.conditions.tree import code_of
from aikit.engine.cached import CachedConfiguration
from aikit.engine.sleep.fields import FieldReads, is_steady
from aikit.engine.tasks.forms import form_of
from aikit.engine.tasks.timing import fixed_length, has_end_to_follow_up
from aikit.engine.tasks.upcoming import Countdown, countdowns_in
from aikit.reflection.signatures import name_of
from aikit.states import Fail, Succeed, label


@define(eq=False)
class Rest:
    """What decides whether brains in one configuration can sleep, and what must wake them."""

    reasons: list[str] = Factory(list)  # why no brain can sleep here, each with the way out
    has_conditions: bool = False  # whether any is polled or sampled
    fields: FieldReads | None = None  # what those read of the context
    countdowns: list[Countdown] = Factory(list)  # their `after` and `held_for` terms
    cooldowns: list[Timer] = Factory(list)  # those of the polled rules
    # For each fixed timer of a task: the slot of its start, and the least time that counts as it.
    fixed_timers: list[tuple[int, float]] = Factory(list)
    other_timers: list[Stage] = Factory(list)  # the stages whose form must be asked for the length
    polling: list[Stage] = Factory(list)  # those whose form has a `poll`
    may_be_swapped: bool = False  # whether `set_global` may have brought a state with an update
    # Whether `polling`, `may_be_swapped` or kept events need a check of each brain.
    may_have_work: bool = False


def rest_in(config: CachedConfiguration) -> Rest:
    """Return the `Rest` of a root configuration, which caches it."""
    if config.rest is None:
        rest = Rest(may_be_swapped=config.node.global_state is not None and not config.ended)
        if config.runtime.traced:
            rest.reasons.append("A recorder or a log follows each of its ticks. Close that.")
        _Survey(rest).look_at(config)
        rest.may_have_work = (
            rest.may_be_swapped or bool(rest.polling) or config.runtime.keeps_events
        )
        config.rest = rest
    return cast(Rest, config.rest)


def has_update_text(node: Node, who: str) -> str:
    return f"{node.full_path}: {who} has an `update`. Wait with a timer, an event or a key instead."


class _Survey:
    """A `Lane` that writes no code, and records what a tick would look at."""

    def __init__(self, rest: Rest) -> None:
        self._rest = rest

    def look_at(self, part: Configuration) -> None:
        rest, node, level = self._rest, part.node, level_of(part.node, part.pushed_by)
        for site in level.samplings:
            self._read(site, node)
        for polled in level.polled:
            assert polled.move.rule and polled.move.site
            self._read(polled.move.site, node)
            rest.cooldowns += filter(None, [polled.move.rule.cooldown])
        for stage in part.open_stages:
            form_of(stage).write(self, stage, part)
        is_ready = part.ended is None and form_of(node.stages[-1]).is_ready_to_begin(part)
        if is_ready or has_end_to_follow_up(part):
            rest.reasons.append(
                f"{node.full_path}: it has work to do in the next tick. If it is in a loop, give "
                "each round a `wait`."
            )
        if part.ended is not None:
            return
        if "update" in _hooks_of(node):
            who = "the global state that it was declared with" if node.children else "it"
            rest.reasons.append(has_update_text(node, who))
        if len(part.live_members) < len(part.awake_members):
            rest.reasons.append(
                f"{node.full_path}: a region has failed. Give it a rule to leave by."
            )
        for member in part.live_members:
            self.look_at(member)

    def sample(self, site: Site) -> None:
        for each in site.samplings:
            self._read(each, site.source)

    def end_if(self, site: Site, stage: Stage, outcome: Succeed | Fail) -> None:
        self._read(site, stage.node)

    def watch_timer(self, stage: Stage) -> None:
        length = fixed_length(stage)
        if length == 0 and not form_of(stage).ends_at_timer():
            self._rest.reasons.append(
                f"{stage.node.full_path}: its timer comes due in each tick. Give it a time above 0."
            )
        if length is not None:
            self._rest.fixed_timers.append((stage.slot, earliest(length)))
        else:
            self._rest.other_timers.append(stage)

    def poll(self, stage: Stage) -> None:
        self._rest.polling.append(stage)
        if stage.keeps_time:
            self.watch_timer(stage)

    def _read(self, site: Site, member: Node) -> None:
        self._rest.has_conditions = True
        self._rest.countdowns += countdowns_in(site, member)
        coder = cast(Coder, _Reads(self._rest, f"{member.full_path}: `{site.cond}`"))
        if site.sampler is not None and isinstance(site.cond, Sampled):
            site.cond.sample_code(coder)
        elif site.cond is not None:
            code_of(site.cond, coder)


class _Reads:
    """A `Coder` that writes no code, and records what a condition reads besides the brain."""

    def __init__(self, rest: Rest, place: str) -> None:
        self._rest, self._place = rest, place

    def constant(self, value: object) -> str:
        if not is_steady(value):
            return self._refuse(f"holds {label(value)}, which may change. Use a frozen value.")
        return ""

    def path(self, path: str) -> str:
        self._rest.fields = self._rest.fields or FieldReads()
        self._rest.fields.add(path, self._place)
        return ""

    def call(self, function: Callable[[Any], object]) -> str:
        return self._refuse(
            f"calls {name_of(function)}, which could read anything. Write it with value(), on "
            "fields that live on a board, or send an event."
        )

    def random(self) -> str:
        return self._refuse("draws a number in each tick. Use after(between(...)) instead.")

    def _refuse(self, text: str) -> str:
        self._rest.reasons.append(f"{self._place} {text}")
        return ""

    def _is_harmless(self, *arguments: object) -> str:
        return ""

    helper = dt = length = seen = result = _is_harmless
    time_awake = is_done = is_awake = is_on = time_on = _is_harmless


def _hooks_of(node: Node) -> frozenset[str]:
    """Return a node's hooks. The root's blueprint has all, so its global state is asked."""
    if node.parent is None and node.global_state is not None:
        return blueprint_of(node.global_state).hooks
    return node.blueprint.hooks
