"""Offering an event to the awake states, innermost first."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from typing import Any, TypeAlias

from attrs import frozen

from aikit.chart.definition import MemberObject
from aikit.chart.matching import NAMED, event_key, matches
from aikit.chart.nodes import Move, Node, Stage
from aikit.chart.plan import ranked, reactions_at
from aikit.chart.routes import Obstacle
from aikit.engine.changes import Given, perform, take_effect, tell_entered
from aikit.engine.checks import admit, admit_tokens, is_ready, outcome_of
from aikit.engine.commands import own_end, read_command
from aikit.engine.core import (
    CachedConfiguration,
    Core,
    KeptEvent,
    blame,
    instance_of,
    is_traced,
    memory,
    refuse,
    task_memory,
    tell,
)
from aikit.engine.kept import is_listening, keep, keep_for_suspended_steps, open_stages
from aikit.engine.leases import Claims
from aikit.engine.tasks.base import Result, task_of
from aikit.engine.tasks.driver import hurry
from aikit.engine.trace import Ignored, Offered, Reacted
from aikit.engine.transitions import Transition
from aikit.errors import DefinitionError, warn
from aikit.reflection.signatures import refuse_coroutine
from aikit.states import Fail, Go, Pop, Push, State, Succeed, label

Filter: TypeAlias = Callable[[Core, object], bool]
Chosen: TypeAlias = tuple[Move, Transition, CachedConfiguration, Claims | None, Given]
Certainty: TypeAlias = tuple[Move, Transition, CachedConfiguration]


@frozen
class Taken:
    """Something other than a rule has taken the event at `node`."""

    node: Node
    then: Callable[[], Result] | None = None  # what follows, if it ends a state or a step
    reacted: bool = False
    deferred: bool = False


Answers: TypeAlias = list[Chosen | Taken]
# A rule with the test that it must pass first, if any. Or, with no rule, a function that adds its
# answer, and returns a command's move, or else whether the event stops there.
Listener: TypeAlias = tuple[Move, Filter | None] | tuple[None, Callable[..., Any]]


def dispatch(brain: Core, event: object, again: tuple[KeptEvent, int] | None = None) -> bool:
    """Offer `event`, apply what is chosen, and return whether anything took it.

    `again` is for an event that had been deferred: its entry, and its place among those kept.
    """
    config = brain._config
    # Events are cached by class, or by name if a rule names them. The event is never hashed.
    key: object = type(event)
    if key is str:
        key = event if event in config.runtime.named_events else str
    elif key not in config.listeners and isinstance(event, NAMED):
        key = (
            type(event),
            name if (name := event_key(event)) in config.runtime.named_events else None,
        )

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
    answers: Answers = []
    only = again[0].node if again and again[0].alone else None
    taken = _choose(brain, config, key, event, answers, only)
    if not taken and runtime.keeps_events:
        taken = keep_for_suspended_steps(brain, event)
    if not (taken or answers) and brain._audience is not None and is_traced(brain):
        tell(brain, Ignored())
    applied: list[Chosen] = []
    if len(answers) == 1 and isinstance(chosen := answers[0], tuple):
        move, transition, after, claims, given = chosen
        perform(brain, move, transition, after, claims, event, given)
        applied = [chosen]
    elif answers:
        applied = _apply_all(brain, answers, event, again)
    elif not taken:
        runtime.warn_of_near_miss(event)
    if certain is None and again is None:
        # Where no user code had a say, the same changes will follow next time.
        fixed = {
            m for m, transition, *_ in applied if not (transition.checked or runtime.recalls(m))
        }
        repeats = applied and not runtime.traced and _leads_everywhere(fixed, config, key)
        config.certainties[key] = [each[:3] for each in applied] if repeats else []
    return taken or bool(answers)


def offer_kept(brain: Core) -> None:
    """Offer the kept events again, oldest first, and start over after each change."""
    kept = task_memory(brain)
    while kept.offer_due and brain._config.running:
        kept.offer_due = False
        for entry in [each for each in kept.events if each.node not in memory(brain).parked]:
            if kept.offer_due:
                break
            if entry not in kept.events:  # it has been dropped to make room
                continue
            at = kept.events.index(entry)
            del kept.events[at]
            try:
                if entry.stage is None:
                    dispatch(brain, entry.event, (entry, at))
                elif is_listening(brain._config, entry.stage):
                    hurry(brain, task_of(entry.stage).hear(brain, entry.stage, entry.event))
            except BaseException:
                kept.offer_due = True
                raise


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
    answers: Answers,
    only: Node | None,
) -> bool:
    """Add this lane's answer, or one from each of its regions; False if the event passes on."""
    taken = False
    for region in lane.regions:
        parallel = region.node.parent
        if only is None or region.node.contains(only) or not (parallel and parallel.is_above(only)):
            taken = _choose(brain, region, key, event, answers, only) or taken
    if taken:
        return True

    listeners = lane.listeners.get(key)
    if listeners is None:
        listeners = lane.listeners[key] = tuple(_listeners(lane, event))
    extra: Any
    after: Any
    for move, extra in listeners:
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


def _listeners(lane: CachedConfiguration, event: object) -> Iterator[Listener]:
    """At each level: its reactions, its rules, its `handle`, its steps, and what it defers."""
    for part in reversed(lane.lane()):
        node = part.node
        reactions = [m for m in reactions_at(node) if m.rule and matches(m.rule.on, event)]
        for move in reactions:
            if move.op == "react":
                yield None, partial(_react, move, _filter(lane, move))
        for move in ranked(node):
            if move.rule and matches(move.rule.on, event):
                yield move, _filter(lane, move)
        if "handle" in node.blueprint.hooks and not (part.ended or lane.runtime.muted):
            yield None, partial(_handle, node)
        for stage in reversed(open_stages(part)):
            if task_of(stage).may_hear(event):
                yield None, partial(_hear, stage)
        for move in reactions:
            if move.op == "defer":
                yield None, partial(_defer, move, _filter(lane, move))


def _filter(lane: CachedConfiguration, move: Move) -> Filter | None:
    rule, source = move.rule, move.source
    assert rule and source and move.site
    if not rule.cooldown and rule.where is None and rule.when is None:
        return None
    holds = None if rule.when is None else lane.runtime.test(move.site)

    def passes(brain: Core, event: object) -> bool:
        if not is_ready(brain, move):
            return False
        try:
            wanted = rule.where is None or bool(
                refuse_coroutine(rule.where(brain._ctx, event), "where")
            )
        except BaseException as error:
            blame(error, brain, source, f"`where` of the rule `{rule.text}`")
            raise
        if not wanted:
            refuse(brain, move, Obstacle.FILTERED)
        return wanted and (holds is None or holds(brain, 0.0))

    return passes


def _react(move: Move, passes: Filter | None, brain: Core, event: object, answers: Answers) -> bool:
    assert move.source
    if passes is None or passes(brain, event):
        answers.append(Taken(move.source, reacted=True))
        _tell_used(brain, move)
        if (failure := take_effect(brain, move, event, None)) is not None:
            raise failure
    return False


def _defer(move: Move, passes: Filter | None, brain: Core, event: object, answers: Answers) -> bool:
    source = move.source
    assert source
    # An event that a reaction has had would make it run again when it is offered again.
    if any(isinstance(e, Taken) and e.reacted and _overlap(source, e.node) for e in answers):
        return False
    if passes is not None and not passes(brain, event):
        return False
    answers.append(Taken(source, deferred=True))
    _tell_used(brain, move)
    return True


def _overlap(one: Node, other: Node) -> bool:
    return one.contains(other) or other.contains(one)


def _tell_used(brain: Core, move: Move) -> None:
    tell_entered(brain, (), move)
    if move.op == "react" and is_traced(brain):
        tell(brain, Reacted(move))


def _hear(stage: Stage, brain: Core, event: object, answers: Answers) -> bool:
    task = task_of(stage)
    hears = task.hears(brain, stage, event)
    if hears:
        answers.append(Taken(stage.node, partial(task.hear, brain, stage, event)))
    return hears


def _handle(node: Node, brain: Core, event: object, answers: Answers) -> tuple[Move, Given] | bool:
    try:
        answer = instance_of(brain, node).handle(brain._ctx, event)
        if answer is None:
            return False
        if isinstance(answer, Succeed | Fail):
            ended = own_end(node, answer)
            answers.append(Taken(node, lambda: ended))
            return True
        commands = (State, Go, Push, Pop, Succeed, Fail)
        if isinstance(answer, Go | Push | Pop) or (
            isinstance(answer, type) and issubclass(answer, commands)
        ):
            return read_command(brain, node, answer, "handle")
        if answer is not True:
            _check_answer(brain, node, refuse_coroutine(answer, "handle"))
    except BaseException as error:
        blame(error, brain, node, "hook handle")
        raise
    # NumPy's True counts too; nothing else is asked for its truth.
    is_taken = type(answer).__name__ in ("bool", "bool_") and bool(answer)
    if is_taken and brain._config.runtime.chart.defers:
        answers.append(Taken(node))
    return is_taken


def _check_answer(brain: Core, node: Node, answer: object) -> None:
    if isinstance(answer, str | Enum | MemberObject | State):
        with suppress(DefinitionError):
            brain._config.runtime.chart.directory.targets(answer, node, outwards=True)
            warn(
                f"{node.full_path}: handle returned {label(answer)}, which changes nothing. "
                f"Return Go({label(answer)}) to go there, or True to take the event."
            )


def _apply_all(
    brain: Core, answers: Answers, event: object, again: tuple[KeptEvent, int] | None
) -> list[Chosen]:
    """Keep what is deferred, make the rules' changes, and end the steps that are still there."""
    others = [each for each in answers if isinstance(each, Taken)]
    chosen = [each for each in answers if isinstance(each, tuple)]
    deferrers = [each.node for each in others if each.deferred]
    was_alone = bool(again and again[0].alone)
    # An event is shared out between regions only once, or changes could pass it on for ever.
    is_used_up = was_alone and bool(chosen or any(each.then for each in others))
    for at, node in enumerate(() if is_used_up else deferrers):
        if not any(node in transition.exited for _, transition, *_ in chosen):
            entry = KeptEvent(event, node, alone=was_alone or len(answers) > 1)
            keep(brain, entry, again[1] + at if again else None)
    applied = _apply_in_order(brain, chosen, event)
    moved = [scope for _, transition, *_ in applied for scope in transition.scopes]
    changed: list[Node] = []
    for each in others:
        # A step outlasts a move among its own machine's members.
        if any(scope.is_above(each.node) for scope in moved):
            continue
        if each.then is not None and not any(scope.contains(each.node) for scope in changed):
            changed += hurry(brain, each.then()) or ()
    return applied


def _apply_in_order(brain: Core, choices: list[Chosen], event: object) -> list[Chosen]:
    """Of two changes where one's machine contains the other's, only the earlier applies."""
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
