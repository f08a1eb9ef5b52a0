"""A short cut through `driver.carry_on`, for an end whose consequences are known beforehand.

Most ends are like that: a step of a sequence succeeds, so the next one follows. A relay is worked
out once for each configuration, by asking the kinds. It gives way to the driver whenever someone
is watching, or user code or a pool has a say, and must leave the brain just as the driver would.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeAlias

from aikit.chart.nodes import Node, Stage
from aikit.engine.changes import construct, perform
from aikit.engine.checks import outcome_of
from aikit.engine.core import CachedConfiguration, Core, Ending, task_memory
from aikit.engine.tasks.base import SUCCEED, Ended, Onward, Result, task_of
from aikit.engine.tasks.driver import carry_on, mark
from aikit.engine.tasks.rounds import is_ticked_at_once
from aikit.states import Fail, Succeed

# A relay calls the next step's code, so a tick through a larger task could overflow the stack.
_MAX_NODES = 100

# It is given the outcome and the time that is left, and returns what `carry_on` would.
Relay: TypeAlias = Callable[[Core, Succeed | Fail, float], Result]


def new_relay(brain: Core, key: tuple[Stage, Stage, bool]) -> Relay:
    """`key` is the outermost stage to follow up, the one that ends, and whether it succeeds."""
    top, stage, succeeded = key
    config, last, tasks = brain._config, stage, list[Node]()
    relay: Relay = partial(_by_the_driver, top, stage)
    while last is not top and last.outer and task_of(last).ends_quietly():
        tasks += [last.node] if last.kind.has_steps else []
        onward = task_of(last.outer).foresee(brain, last.outer, last, succeeded)
        if onward == "ends":
            last = last.outer
            continue
        if isinstance(onward, Onward) and _is_small(top, stage.node):
            relay = _short_cut(brain, top, stage, last, tasks, onward) or relay
        break
    config.runtime.spend(1)
    config.relays[key] = relay
    return relay


def _by_the_driver(
    top: Stage, stage: Stage, brain: Core, outcome: Succeed | Fail, left: float
) -> Result:
    return carry_on(brain, top, Ended(stage, outcome, left))


def _short_cut(
    brain: Core, top: Stage, stage: Stage, last: Stage, tasks: list[Node], onward: Onward
) -> Relay | None:
    """The end of `stage` is that of everything out to `last`, which includes these `tasks`."""
    move, step, runtime = onward.move, onward.step, brain._config.runtime
    transition, after = outcome_of(brain, move)
    if transition is None or transition.checked or runtime.recalls(move):
        return None
    assert isinstance(after, CachedConfiguration)
    tick = None if step is None else runtime.continuation(after, top, step)
    is_bare = not (transition.fresh or transition.leave or transition.arrive)
    previous = brain._config.leaf if transition.is_news else None
    clocks, subscribers = transition.clocks, runtime.subscribers
    latest = Ending(SUCCEED, stage.node.path, 0.0)

    def relay(brain: Core, outcome: Succeed | Fail, left: float) -> Result:
        nonlocal latest
        kept = (brain._memory and brain._memory.tasks) or task_memory(brain)
        rounds = None if tick else kept.progress[move.at]
        if brain._audience or subscribers or (rounds and left and is_ticked_at_once(rounds, left)):
            return _by_the_driver(top, stage, brain, outcome, left)
        if tasks:
            if (ending := latest).outcome is not outcome:
                ending = latest = Ending(outcome, stage.node.path, 0.0)
            for node in tasks:
                kept.endings[node] = ending
        now = brain._now
        moment = now if rounds else now - left
        if is_bare:
            if rounds:
                rounds.used = 0.0
            for slot in clocks:
                brain._slots[slot] = moment
            brain._config, brain._previous = after, previous or brain._previous
        else:
            brain._now = moment
            try:
                try:
                    fresh = construct(brain, transition, None) if transition.fresh else None
                except Exception:
                    with suppress(Exception):
                        mark(brain, Ended(last, outcome, left, stage.node))
                    raise
                if rounds:
                    rounds.used = 0.0
                perform(brain, move, transition, after, None, None, None, fresh)
            finally:
                brain._now = now
        return (tick and tick(brain, left)) or ()

    return relay


def _is_small(top: Stage, node: Node) -> bool:
    """Whether the outermost task between `top` and the node is."""
    waiting = [next(each for each in node.lineage if each.is_task and top.node.contains(each))]
    for _ in range(_MAX_NODES):
        waiting += waiting.pop().children.values()
        if not waiting:
            return True
    return False
