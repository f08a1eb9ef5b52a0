"""Offering an event to the awake states, innermost first."""

from collections.abc import Iterator
from functools import partial
from math import inf
from typing import Any

from aikit.chart.blueprint import hooks_of_instance
from aikit.chart.matching import matches
from aikit.chart.nodes import Move, Node, Stage
from aikit.chart.routes import Obstacle
from aikit.engine.agenda import Agenda
from aikit.engine.cached import CachedConfiguration
from aikit.engine.changes.checks import admit, admit_tokens, is_ready, outcome_of
from aikit.engine.changes.perform import perform
from aikit.engine.core import Core, instance_of, is_traced, memory, refuse, task_memory, tell
from aikit.engine.events.keeping import is_listening, keep, keep_for_suspended_steps, type_key
from aikit.engine.events.listeners import (
    Chosen,
    Listener,
    Reception,
    Responses,
    Taken,
    listeners_of,
)
from aikit.engine.kept import KeptEvent, Pile
from aikit.engine.tasks.forms import form_of
from aikit.engine.tasks.timing import agenda_of
from aikit.engine.trace import Ignored, Offered
from aikit.errors import DefinitionError
from aikit.states import label


def dispatch(
    brain: Core, event: object, again: KeptEvent | None = None, is_mail: bool = False
) -> bool:
    """Offer `event`, apply what is chosen, and return whether anything took it.

    If nothing takes the event and it is a near miss, this raises. It does not if the event
    `is_mail`, since another brain may take it.
    """
    config = brain._config
    key: object = type(event)
    if key is str or key not in config.listeners:
        key = type_key(config.runtime, event)

    certain = config.certainties.get(key)
    if certain and again is None:
        for move, transition, after in certain:
            perform(brain, move, transition, after, None, event, None)
        return True

    runtime = config.runtime
    if brain._audience is not None and is_traced(brain):
        tell(brain, Offered(event, runtime.moves_hearing(key, event), again is not None))
    if key is type and event in runtime.named_events:
        raise DefinitionError(
            f"brain {brain._name!r}: send({label(event)}) gives the class. Send an instance."
        )
    answers, only = Responses(), None
    if again is not None:
        answers.again, answers.wanted, only = again, again.wanted, again.alone and again.node
    taken = _choose(brain, config, key, event, answers, only or None)
    if not taken and runtime.keeps_events:
        taken = keep_for_suspended_steps(brain, event)
    if not (taken or answers) and brain._audience is not None and is_traced(brain):
        tell(brain, Ignored())
    applied: list[Chosen] = []
    # Tokens are claimed again if other regions were asked since, as their code may touch a pool.
    chosen = answers[0] if len(answers) == 1 else None
    if isinstance(chosen, tuple) and not (chosen[3] and config.regions):
        move, transition, after, claims, given = chosen
        perform(brain, move, transition, after, claims, event, given)
        applied = [chosen]
    elif answers:
        applied = _apply_all(brain, answers, event)
    elif not (taken or is_mail) and again is None:
        refuse_near_miss(brain, event)
    if certain is None and again is None:
        # If no user code was asked, the same changes will follow next time, so cache them.
        fixed = {
            move
            for move, transition, *_ in applied
            if not (transition.checked or transition.is_gated or runtime.recalls(move))
        }
        repeats = applied and not runtime.traced and _leads_everywhere(fixed, config, key)
        config.certainties[key] = [each[:3] for each in applied] if repeats else []
    return taken or bool(answers)


def refuse_near_miss(brain: Core, event: object) -> None:
    """Raise if an event that nobody took looks as if it was meant for this brain."""
    tasks = brain._memory.tasks if brain._memory else None
    awaited: tuple[object, ...] = ()
    for stage in [*tasks.pending] if tasks else ():  # No chart shows what a script waits for.
        awaited += form_of(stage).events_awaited(brain, stage)
    if brain._config.running:
        brain._config.runtime.refuse_near_miss(event, awaited)


def offer_next(brain: Core, agenda: Agenda) -> None:
    """Offer the oldest kept event that something awake may take. After a change, start over."""
    tasks = task_memory(brain)
    after = () if tasks.offer_due else agenda.offered or ()
    tasks.offer_due = False
    entry = tasks.events.take_next(after, partial(_is_wanted, brain))
    agenda.offered = None if entry is None else (*entry.serial, inf)
    if entry is None:
        return
    stage = entry.stage
    if stage is None:
        dispatch(brain, entry.event, entry)
    # A reload may have given the step another event to wait for.
    elif is_listening(brain._config, stage) and _awaits(brain, stage, entry.event):
        then = partial(form_of(stage).hear, brain, stage, entry.event)
        agenda.add(brain._now, stage, "hear", Reception(then, entry))


def could_take(brain: Core, event: object) -> bool:
    """Whether anything in the brain's machine, awake or not, could take an event like this one."""
    runtime = brain._config.runtime
    root = runtime.chart.root
    return runtime.could_take(event) or ("handle" in root.blueprint.hooks and _handles(brain, root))


def _is_wanted(brain: Core, pile: Pile) -> bool:
    """Whether to offer this pile of kept events now. If not, they stay kept."""
    if pile.node in memory(brain).parked:
        return False
    if pile.stage is not None:
        return True
    event, only = pile.events[0].event, pile.node if pile.alone else None
    deferrers = []
    for _, _, role, stage in _all_listeners(brain._config, pile.key, event, only):
        if role == "defer":
            deferrers.append(stage.node)
        elif role == "handle":
            if _handles(brain, stage.node):
                return True
        elif role != "step" or _awaits(brain, stage, event):
            return True
    # A state that defers them too takes them over, so that they wait while it is suspended.
    pile.node = deferrers[0] if deferrers else pile.node
    return False


def _handles(brain: Core, node: Node) -> bool:
    """Whether the node has a `handle`. The root's can be swapped, so its instance is asked."""
    return node.parent is not None or "handle" in hooks_of_instance(instance_of(brain, node))


def _awaits(brain: Core, stage: Stage, event: object) -> bool:
    return matches(form_of(stage).events_awaited(brain, stage), event)


def _all_listeners(
    lane: CachedConfiguration, key: object, event: object, only: Node | None
) -> Iterator[Listener]:
    for region in _regions_to_ask(lane, only):
        yield from _all_listeners(region, key, event, only)
    yield from listeners_of(lane, key, event)


def _regions_to_ask(lane: CachedConfiguration, only: Node | None) -> Iterator[CachedConfiguration]:
    """Yield the regions to offer an event to: all, or with `only`, just that node's."""
    for region in lane.regions:
        parallel = region.node.parent
        if only is None or region.node.contains(only) or not (parallel and parallel.is_above(only)):
            yield region


def _leads_everywhere(moves: set[Move], lane: CachedConfiguration, key: object) -> bool:
    """Whether, in each lane that listens at all, one of `moves` comes first and has no test."""
    listeners = lane.listeners.get(key)
    if listeners and (listeners[0][0] not in moves or listeners[0][1] is not None):
        return False
    return all(_leads_everywhere(moves, region, key) for region in lane.regions)


def _choose(
    brain: Core,
    lane: CachedConfiguration,
    key: object,
    event: object,
    answers: Responses,
    only: Node | None,
) -> bool:
    """Add this lane's answer, or one from each of its regions; False if the event passes on."""
    taken = False
    for region in lane.regions if only is None else _regions_to_ask(lane, only):
        taken = _choose(brain, region, key, event, answers, only) or taken
    if taken:
        return True

    listeners = lane.listeners.get(key)
    if listeners is None:
        listeners = listeners_of(lane, key, event)
    after: Any
    for move, extra, _, _ in listeners:
        given = None
        if move is None:
            answer = extra(brain, event, answers)
            if answer is True:
                return True
            if answer is False:
                continue
            move, given = answer
        elif extra is not None and not extra(brain, event):
            continue
        transition, after = brain._config.outcomes.get(move) or outcome_of(brain, move)
        claims = None
        if transition is None:
            refuse(brain, move, after)
        elif not transition.checked or (claims := admit(brain, move, transition)) is not None:
            answers.append((move, transition, after, claims, given))
            return True
    return False


def _apply_all(brain: Core, answers: Responses, event: object) -> list[Chosen]:
    """Keep what is deferred, make the rules' changes, and end the steps that are still there."""
    others = [each for each in answers if isinstance(each, Taken)]
    chosen = [each for each in answers if isinstance(each, tuple)]
    again = answers.again
    was_alone = again is not None and again.alone
    # An event is shared out between regions only once, or changes could pass it on for ever.
    is_used_up = was_alone and bool(chosen or any(each.heard for each in others))
    alone = was_alone or len(answers) > 1
    keepers = [each.stage.node for each in others if each.deferred and not is_used_up]
    for at, node in enumerate(keepers):
        serial = () if again is None else (*again.serial, at) if keepers[1:] else again.serial
        if not any(node in transition.exited for _, transition, *_ in chosen):
            keep(brain, KeptEvent(event, node, None, alone, dict(answers.wanted or {}), serial))
    # The steps go on the agenda first, so that a change which leaves one takes it off again.
    for each in others:
        if each.heard is not None:
            agenda_of(brain).add(brain._now, each.stage, "hear", each.heard)
    applied = _apply_in_order(brain, chosen, event)
    if brain._agenda is not None and not brain._agenda.is_running:
        brain._config.runtime.run_agenda(brain)
    return applied


def _apply_in_order(brain: Core, choices: list[Chosen], event: object) -> list[Chosen]:
    """Apply the chosen changes. If one's machine contains another's, only the earlier applies."""
    applied: list[Chosen] = []
    winners: dict[Node, Move] = {}  # by the machine that each changed
    above: dict[Node, Move] = {}  # by every machine above that
    for move, chosen, _, _, given in choices:
        scope = chosen.scopes[0]
        rival = above.get(scope)
        for node in scope.lineage:
            rival = rival or winners.get(node)
        if rival is not None:
            refuse(brain, move, Obstacle.CONFLICT, rival)
            continue
        # An earlier change may have taken the last token, or started a shared cooldown.
        transition, after = outcome_of(brain, move)
        if transition is None or not is_ready(brain, move):
            continue
        claims = admit_tokens(brain, move, transition)
        if claims is not None:
            assert isinstance(after, CachedConfiguration)
            perform(brain, move, transition, after, claims, event, given)
            applied.append((move, transition, after, claims, given))
            winners[scope] = move
            for node in scope.lineage:
                above[node] = move
    return applied
