"""Falling asleep.

A world ticks a brain through its configuration's `world_tick`. Where no brain could sleep, that is
the plain tick, which so gains no test. Elsewhere it is `_tick_and_doze`, which looks afterwards at
whether the next ticks can do anything. If not, it leaves a *nap* in the flag that the world tests
after every tick anyway: the moment of the next deadline, and the sources of the fields to watch.
A nap that is over already says that the look was in vain, so that the world can have fewer taken.

Sleep changes only the cost, so in any doubt a brain stays awake.
"""

from math import inf
from operator import is_

from aikit.binding.live import FieldSource
from aikit.chart.blueprint import hooks_of_instance
from aikit.common.clock import earliest
from aikit.engine.core import Core, Nap, Sleeper, instance_of
from aikit.engine.sleep.fields import may_have_steady_fields
from aikit.engine.sleep.rest import Rest, has_update_text, rest_in
from aikit.engine.tasks.forms import form_of
from aikit.engine.tasks.upcoming import running_timers

_NO_NAP: Nap = 0.0, -inf, ()


def first_world_tick(brain: Core, dt: float) -> None:
    """Run a configuration's first tick in a world, and choose its `world_tick` for later."""
    config = brain._config
    rest = rest_in(config)
    # A field of a plain context always keeps its brain awake. Most games have no other contexts.
    if rest.reasons or (rest.fields and not config.runtime.program.has_steady_contexts):
        config.tick(brain, dt)
        config.world_tick = config.tick
    else:
        config.world_tick = _tick_and_doze
        _tick_and_doze(brain, dt)


def note_context(brain: Core) -> None:
    """Call this when a brain gets a context, which may be its machine's first that can sleep."""
    program = brain._config.runtime.program
    if not program.has_steady_contexts and may_have_steady_fields(type(brain._ctx)):
        program.has_steady_contexts = True
        for config in program.runtime.configurations():
            config.world_tick = first_world_tick


def reasons_to_be_awake(brain: Core) -> list[str]:
    """List what keeps the brain from sleeping, each with what would let it."""
    if isinstance(brain._queue, Sleeper):
        return []
    rest, kept = rest_in(brain._config), brain._memory
    reasons = [*rest.reasons]
    if rest.fields and isinstance(reason := rest.fields.sources_in(brain._ctx), str):
        reasons.append(reason)
    move = kept.held_back if kept and rest.has_conditions and not reasons else None
    if move and move.source and brain._config.awake(move.source):
        reasons.append(
            f"{move.source.full_path}: `{move.rule.text if move.rule else move.cause}` waits for a "
            "token, a claim or `can_exit`. Let it try again on an event."
        )
    return list(dict.fromkeys([*reasons, *filter(None, [_pending_work(brain, rest)])]))


def _tick_and_doze(brain: Core, dt: float) -> None:
    config = brain._config
    rest: Rest = config.rest
    sources: list[FieldSource] | tuple[()] | str = ()
    if not rest.has_conditions:
        config.tick(brain, dt)
        is_unchanged = False
    elif rest.fields and type(sources := rest.fields.sources_in(brain._ctx)) is str:
        config.tick(brain, dt)
        return _stay_awake(brain)
    else:
        if brain._memory is not None:
            brain._memory.held_back = None
        # Each entry and each resumption stores a new float, even for the same time.
        before = brain._slots[:]
        config.tick(brain, dt)
        is_unchanged = brain._config is config and all(map(is_, before, brain._slots))
        if is_unchanged and brain._memory and brain._memory.held_back:
            return _stay_awake(brain)

    if not is_unchanged:
        rest, sources = brain._config.rest or rest_in(brain._config), ()
        if rest.reasons or rest.has_conditions:
            return None
    if brain._queue or (rest.may_have_work and _pending_work(brain, rest)):
        return _stay_awake(brain)
    until = _next_deadline(brain, rest) if is_unchanged or rest.other_timers else inf
    for slot, least in rest.fixed_timers:
        if (deadline := brain._slots[slot] + least) < until:
            until = deadline
    brain._queue = brain._now, until, sources  # type: ignore[assignment]
    return None


def _stay_awake(brain: Core) -> None:
    if not brain._queue:
        brain._queue = _NO_NAP


def _pending_work(brain: Core, rest: Rest) -> str:
    """Describe the work that this brain has to do in its next tick, or return "" if none."""
    kept = brain._memory
    if kept is not None and kept.tasks is not None and kept.tasks.offer_due:
        return "Its kept events are yet to be offered. That takes one more tick."
    for stage in rest.polling:
        if polled := form_of(stage).polled_text(brain, stage):
            return f"{stage.node.full_path}: it polls {polled}. Wait for a time or an event."
    root = brain._config.node
    if rest.may_be_swapped and "update" in hooks_of_instance(instance_of(brain, root)):
        return has_update_text(root, "its global state")
    return ""


def _next_deadline(brain: Core, rest: Rest) -> float:
    """Return when a computed timer, a cooldown or a condition's timer next runs out."""
    now, until = brain._now, inf
    for stage in rest.other_timers:
        until = min(until, brain._slots[stage.slot] + earliest(form_of(stage).length(brain, stage)))
    if not (rest.countdowns or rest.cooldowns):
        return until
    for began, length in running_timers(brain, rest.countdowns, rest.cooldowns):
        if length is None:
            return -inf  # A tick will read that length when it first needs it.
        if now - began < (least := earliest(length)):
            until = min(until, began + least)
    return until
