"""A brain's life in steps: its start and stop, and the queue that keeps steps from nesting."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from aikit.chart.nodes import Node
from aikit.common.clock import checked_duration
from aikit.common.scopes import unmet
from aikit.engine.changes import construct, notify, perform
from aikit.engine.commands import move_for
from aikit.engine.core import Core, Memory, Request, ask, enqueue, is_traced, memory, tell
from aikit.engine.hooks import chore, hook, run_actions
from aikit.engine.leases import Claims, claim_all, promise
from aikit.engine.me import attach, check_free, holder_of, me_in
from aikit.engine.subscriptions import drop_observers
from aikit.engine.trace import CallKind, Noted, Shortage
from aikit.engine.transitions import Transition
from aikit.errors import DefinitionError, MissingError, UsageError, list_problems
from aikit.states import label

MAX_QUEUED_STEPS = 1000


def request(
    brain: Core, kind: CallKind, subject: object, action: Callable[..., object], *arguments: Any
) -> bool:
    """Run `action` as a step and return whether it did anything; in mid-step, queue it."""
    if brain._queue is not None:
        if brain._config.running:
            enqueue(brain, Request(kind, subject, partial(action, *arguments)))
        return False
    if brain._audience is not None and is_traced(brain):
        tell(brain, Noted(kind))
    return _step(brain, action, *arguments)


def pass_time(brain: Core, dt: float) -> bool:
    """Advance a brain's clock between steps. False if it has stopped."""
    if not brain._config.running:
        return False
    if brain._queue is not None:
        raise UsageError(
            f"brain {brain._name!r} was ticked from inside one of its own hooks. "
            "Tick it from the game loop only; use send or a command here."
        )
    # As a Python float, or NumPy's float32 would take the whole clock down to its precision.
    try:
        brain._now += checked_duration(dt, "dt")
    except DefinitionError as error:
        raise DefinitionError(f"brain {brain._name!r}: {error}") from None
    return True


def tick_each(brains: Sequence[Core], dt: float, errors: list[Exception]) -> None:
    """Tick brains with a `dt` that has been checked, and collect what they raise.

    This is `Brain.tick` in a loop, which saves a call for each agent.
    """
    for brain in brains:
        try:
            if brain._queue is None:
                brain._now += dt
            elif not pass_time(brain, dt):
                continue
            brain._queue = False
            try:
                tick = brain._config.tick
                tick(brain, dt)
            except BaseException:
                abandon(brain)
                raise
            if brain._queue:
                finish(brain)
            else:
                brain._queue = None
        except Exception as error:
            errors.append(error)


def keep_pace(brain: Core) -> None:
    """Prepare a brain to sit ticks out. Its tasks must then mind when they were entered."""
    runtime = brain._config.runtime
    if not runtime.paced:
        brain._config = runtime.variant(paced=True).adopt(brain._config)


def catch_up(brain: Core, dt: float) -> None:
    """Tick a brain whose clock `pass_time` has kept current, and give its updates `dt`."""
    _step(brain, brain._config.tick, brain, dt)


def _step(brain: Core, action: Callable[..., object], *arguments: Any) -> bool:
    brain._queue = False
    try:
        result = action(*arguments)
        finish(brain)
    except BaseException:
        abandon(brain)
        raise
    return bool(result)


def finish(brain: Core) -> None:
    """End a step: run what was queued during it, in order."""
    queue, steps, calls = brain._queue, 0, 0
    try:
        while queue and steps < len(queue) and brain._config.running:
            calls += queue[steps].kind is not None
            if calls > MAX_QUEUED_STEPS:
                raise UsageError(_describe_loop(brain, queue[:steps]))
            steps += 1
            queue[steps - 1].run()
    except BaseException:
        abandon(brain)
        raise
    brain._queue = None if brain._config.running else False


def abandon(brain: Core) -> None:
    """End a step that raised. Of its queue only a stop is kept."""
    if brain._config.running and any(each.kind == "stop" for each in brain._queue or ()):
        _stop_quietly(brain)
    brain._queue = None if brain._config.running else False


def start(brain: Core, at: object) -> None:
    runtime = brain._config.runtime
    if runtime.chart.needs:
        check_needs(brain._ctx, runtime.chart.needs)
    move, given = (None, None) if at is None else move_for(brain, None, "go", at, None, False)
    transition, after = runtime.start(move)
    claims = _claims_to_start(brain, transition, ()) if transition.limited else None
    brain._queue = False
    try:
        perform(brain, None, transition, after, claims, None, given)
        finish(brain)
    except BaseException:
        if brain._config.running:
            _stop_quietly(brain)
        raise


def restart(brain: Core, ctx: object) -> bool:
    """Exit everything and start on `ctx`. What could refuse the start is checked first."""
    old, before, old_ctx = brain._config.runtime, brain._config, brain._ctx
    runtime = old.program.runtime.variant(traced=old.traced, muted=old.muted, paced=old.paced)
    check_needs(ctx, runtime.chart.needs)
    if me := me_in(ctx):
        check_free(me, brain)
    transition, after = runtime.start(None)
    brain._ctx = ctx
    try:
        claims = _claims_to_start(brain, transition, list(memory(brain).tokens))
        fresh = construct(brain, transition, None)
    finally:
        brain._ctx = old_ctx

    promise(brain, claims)
    failure = run_actions(brain, old.stop(before).leave) if before.running else None
    failures = [] if failure is None else [failure]
    if (former := me_in(old_ctx)) and holder_of(former) is brain:
        attach(former, None)
    if me:
        attach(me, brain)
    brain._ctx, brain._config, brain._previous = ctx, runtime.empty, None
    brain._memory, brain._slots = (
        Memory(promised=claims) if claims else None,
        [None] * runtime.chart.slots,
    )
    try:
        perform(brain, None, transition, after, None, None, None, fresh)
    except Exception as error:
        failures.append(error)
    tell(brain, Noted("restarted"))
    failures += notify(brain, "go", before, "restart")
    if failures:
        raise failures[0]
    return True


def restart_stopped(brain: Core, ctx: object) -> bool:
    return _step(brain, restart, brain, ctx)


def _claims_to_start(brain: Core, transition: Transition, releasing: Sequence[Node]) -> Claims:
    claims = claim_all(brain, transition.limited, releasing)
    if isinstance(claims, Shortage):
        lack = (
            "no item that it can claim is free"
            if claims.of_items
            else f"all {claims.capacity} tokens are held"
        )
        raise UsageError(
            f"{claims.node.full_path}: brain {brain._name!r} cannot start here, because {lack}. "
            "Start it at another state, or make the pool larger."
        )
    return claims


def check_needs(ctx: object, needs: Sequence[tuple[Node, object]]) -> None:
    """Raise if the context is a locator or a blackboard that lacks what a state needs."""
    found = ((node, unmet(ctx, need)) for node, need in needs)
    problems = [f"{node.full_path}: {problem}" for node, problem in found if problem]
    if problems:
        raise MissingError(
            list_problems(f"the context of {needs[0][0].lineage[0].name!r}", problems)
        )


def stop(brain: Core) -> bool:
    config = brain._config
    try:
        perform(brain, None, config.runtime.stop(config), config.runtime.empty)
    finally:
        brain._memory, brain._queue = None, False
        if brain._audience is not None:
            drop_observers(brain)
            tell(brain, Noted("stopped"))
    return True


def swap_global(brain: Core, make: Callable[[], Any]) -> bool:
    root = brain._config.node
    new = ask(brain, root, "the constructor of its global state", make)

    def replace(brain: Core, root: Node) -> None:
        brain._slots[root.slot] = new

    failure = run_actions(brain, [*hook(root, "exit"), chore(replace, root), *hook(root, "enter")])
    if failure is not None:
        raise failure
    return True


def _stop_quietly(brain: Core) -> None:
    with suppress(Exception):  # the first exception is on its way already
        stop(brain)


def _describe_loop(brain: Core, requests: list[Request]) -> str:
    calls = [
        f"{each.kind}({'' if each.subject is None else label(each.subject)})"
        for each in requests[-40:]
        if each.kind
    ]
    period = next((n for n in range(1, 21) if calls[n:] == calls[:-n]), 5)
    return (
        f"brain {brain._name!r} is still busy after {MAX_QUEUED_STEPS:,} queued steps, in "
        f"{' + '.join(brain._config.active)}. Its hooks keep asking for: "
        f"{' -> '.join(calls[-period - 1 :])} -> ... Break the loop, or use a polled rule."
    )
