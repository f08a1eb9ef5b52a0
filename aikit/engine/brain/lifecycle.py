"""A brain's life: its start and stop, and how a call from outside reaches it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from aikit.chart.nodes import Node
from aikit.common.scopes import unmet
from aikit.conditions.readings import described
from aikit.engine.brain.links import attach, check_free, holder_of, me_in, standing_in
from aikit.engine.brain.subscriptions import drop_observers
from aikit.engine.cached import Chore, Transition
from aikit.engine.calls import finish, recover, run_call
from aikit.engine.changes.commands import move_for
from aikit.engine.changes.hooks import chore, hook, run_actions
from aikit.engine.changes.leases import Claims, claim_all, return_all
from aikit.engine.changes.perform import notify, perform, prepare
from aikit.engine.clock import Clocked, catch_up
from aikit.engine.core import (
    Behind,
    Core,
    Memory,
    Request,
    Sleeper,
    ask,
    enqueue,
    is_traced,
    memory,
    tell,
)
from aikit.engine.events.dispatch import could_take, dispatch
from aikit.engine.sleep.dozing import note_context
from aikit.engine.trace import CallKind, Noted, Shortage
from aikit.errors import MissingError, UsageError, add_note, list_problems

# During a world's tick, the list that collects the exceptions raised in it.
tick_errors: ContextVar[list[Exception] | None] = ContextVar("tick_errors", default=None)


def request(
    brain: Clocked, kind: CallKind, subject: object, action: Callable[..., object], *arguments: Any
) -> bool:
    """Run `action` and return whether it did anything; or if the brain is busy, queue it."""
    if isinstance(brain._queue, Sleeper):
        brain._queue.wake()
    if isinstance(brain._queue, Behind):
        return _request_of_one_behind(
            brain, brain._queue, kind, subject, partial(action, *arguments)
        )
    if brain._queue is not None:
        if brain._config.running:
            enqueue(brain, Request(kind, subject, partial(action, *arguments)))
        return False
    if brain._audience is not None and is_traced(brain) and kind != "send":
        tell(brain, Noted(kind))
    return run_call(brain, action, *arguments)


def deliver(brain: Clocked, event: object) -> bool:
    """Like `send`, but a near miss is no error. Call `refuse_near_miss` if no brain takes it."""
    if brain._queue is not None:
        return request(brain, "send", event, dispatch, brain, event, None, True)
    # This is `run_call` written out, as in `send`, since mail to many is a hot path.
    brain._queue = False
    try:
        is_taken = dispatch(brain, event, None, True)
    except BaseException as error:
        recover(brain, error)
        raise
    if brain._queue:
        finish(brain)
    else:
        brain._queue = None
    return is_taken


def _request_of_one_behind(
    brain: Clocked, behind: Behind, kind: CallKind, subject: object, action: Callable[[], object]
) -> bool:
    """Give a paced brain the time that it is owed, and then make the call, even if that raised."""
    if kind == "send" and not could_take(brain, subject):
        try:
            return run_call(brain, action)
        finally:
            brain._queue = behind
    try:
        catch_up(brain)
    except Exception as error:
        if (errors := tick_errors.get()) is not None:
            errors.append(error)
        else:
            try:
                request(brain, kind, subject, action)
            except Exception as later:
                add_note(error, f"the {kind} that followed raised {described(later)}")
            raise
    return request(brain, kind, subject, action)


def start(brain: Core, at: object) -> None:
    runtime = brain._config.runtime
    if runtime.chart.needs:
        check_needs(brain._ctx, runtime.chart.needs)
    if not runtime.program.has_steady_contexts:
        note_context(brain)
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
    runtime = old.program.runtime.variant(traced=old.traced, muted=old.muted)
    check_needs(ctx, runtime.chart.needs)
    if me := me_in(ctx):
        check_free(me, brain)
    transition, after = runtime.start(None)
    brain._ctx = ctx
    try:
        with standing_in(brain):
            claims = _claims_to_start(brain, transition, list(memory(brain).tokens))
        fresh = prepare(brain, None, transition, claims)
    finally:
        brain._ctx = old_ctx

    failure = run_actions(brain, old.stop(before).leave) if before.running else None
    failures = [] if failure is None else [failure]
    if (former := me_in(old_ctx)) and holder_of(former) is brain:
        attach(former, None)
    if me:
        attach(me, brain)
    brain._ctx, brain._config, brain._previous = ctx, runtime.empty, None
    note_context(brain)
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
    except BaseException:
        return_all(brain)  # Ctrl-C may have kept the exits from doing so.
        raise
    finally:
        brain._memory, brain._queue, brain._agenda = None, False, None
        if brain._audience is not None:
            drop_observers(brain)
            tell(brain, Noted("stopped"))
    return True


def swap_global(brain: Core, make: Callable[[], Any]) -> bool:
    root = brain._config.node
    if brain._config.is_vacant:  # A step around the root has ended, and its global state with it.
        return False
    new = ask(brain, root, "the constructor of its global state", make)

    def replace(brain: Core, root: Node) -> None:
        brain._slots[root.slot] = new

    failure = run_actions(
        brain, [*hook(root, "exit"), chore(Chore.OTHER, replace, root), *hook(root, "enter")]
    )
    if failure is not None:
        raise failure
    return True


def _stop_quietly(brain: Core) -> None:
    with suppress(Exception):  # the first exception is on its way already
        stop(brain)
