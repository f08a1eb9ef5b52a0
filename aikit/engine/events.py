"""Offering an event to the awake states, innermost first."""

from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from typing import Any, TypeAlias

from aikit.chart.definition import MemberObject
from aikit.chart.matching import NAMED, event_key, matches
from aikit.chart.nodes import Move, Node
from aikit.chart.plan import ranked
from aikit.chart.routes import Obstacle
from aikit.engine.changes import Given, perform
from aikit.engine.checks import admit, admit_tokens, is_ready, outcome_of
from aikit.engine.commands import read_command
from aikit.engine.core import CachedConfiguration, Core, blame, instance_of, is_traced, refuse, tell
from aikit.engine.leases import Claims
from aikit.engine.trace import Ignored, Offered
from aikit.engine.transitions import Transition
from aikit.errors import DefinitionError, warn
from aikit.reflection.signatures import refuse_coroutine
from aikit.states import Go, Pop, Push, State, label

Filter: TypeAlias = Callable[[Core, object], bool]
# A rule with the test that it must pass first, if any; or a node whose `handle` is asked.
Listener: TypeAlias = tuple[Move, Filter | None] | tuple[None, Node]
Chosen: TypeAlias = tuple[Move, Transition, CachedConfiguration, Claims | None, Given]

Certainty: TypeAlias = tuple[Move, Transition, CachedConfiguration]


def dispatch(brain: Core, event: object) -> bool:
    """Offer `event`, apply what is chosen, and return whether anything took it."""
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
    if certain:
        for move, transition, after in certain:
            perform(brain, move, transition, after, None, event, None)
        return True

    if brain._audience is not None and is_traced(brain):
        tell(brain, Offered(event, config.runtime.moves_hearing(key, event)))
    if key is type and event in config.runtime.named_events:
        raise DefinitionError(
            f"brain {brain._name!r}: send({label(event)}) gives the class. Send an instance."
        )
    choices: list[Chosen] = []
    taken = _choose(brain, config, key, event, choices)
    if not taken and brain._audience is not None and is_traced(brain):
        tell(brain, Ignored())
    if len(choices) == 1:
        move, transition, after, claims, given = choices[0]
        perform(brain, move, transition, after, claims, event, given)
    elif choices:
        choices = _apply_in_order(brain, choices, event)
    elif not taken:
        config.runtime.warn_of_near_miss(event)
    if certain is None:
        # Where no user code had a say, the same changes will follow next time.
        runtime = config.runtime
        fixed = {
            m for m, transition, *_ in choices if not (transition.checked or runtime.recalls(m))
        }
        repeats = choices and not runtime.traced and _leads_everywhere(fixed, config, key)
        config.certainties[key] = [choice[:3] for choice in choices] if repeats else []
    return taken


def _leads_everywhere(moves: set[Move], lane: CachedConfiguration, key: object) -> bool:
    """Whether, in each lane that listens at all, one of `moves` comes first and has no test."""
    listeners = lane.listeners.get(key)
    if listeners and (listeners[0][0] not in moves or listeners[0][1] is not None):
        return False
    return all(_leads_everywhere(moves, region, key) for region in lane.regions)


def _choose(
    brain: Core, lane: CachedConfiguration, key: object, event: object, choices: list[Chosen]
) -> bool:
    """Add this lane's choice, or one from each of its regions; False if the event passes on."""
    taken = False
    for region in lane.regions:
        taken = _choose(brain, region, key, event, choices) or taken
    if taken:
        return True

    listeners = lane.listeners.get(key)
    if listeners is None:
        listeners = lane.listeners[key] = _listeners(lane, event)
    extra: Any
    for move, extra in listeners:
        given = None
        if move is None:
            answer = _ask(brain, extra, event)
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
            refuse(brain, move, after)  # type: ignore[arg-type]
        elif not transition.checked or (claims := admit(brain, move, transition)) is not None:
            choices.append((move, transition, after, claims, given))  # type: ignore[arg-type]
            return True
    return False


def _ask(brain: Core, node: Node, event: object) -> tuple[Move, Given] | bool:
    """What `handle` makes of the event."""
    try:
        answer = instance_of(brain, node).handle(brain._ctx, event)
        forgot_go = isinstance(answer, type) and issubclass(answer, (State, Go, Push, Pop))
        if forgot_go or isinstance(answer, Go | Push | Pop):
            return read_command(brain, node, answer, "handle")
        if answer is not None and answer is not True:
            _check_answer(brain, node, refuse_coroutine(answer, "handle"))
    except BaseException as error:
        blame(error, brain, node, "hook handle")
        raise
    # NumPy's True counts too; nothing else is asked for its truth.
    return type(answer).__name__ in ("bool", "bool_") and bool(answer)


def _check_answer(brain: Core, node: Node, answer: object) -> None:
    if isinstance(answer, str | Enum | MemberObject | State):
        with suppress(DefinitionError):
            brain._config.runtime.chart.directory.targets(answer, node, outwards=True)
            warn(
                f"{node.full_path}: handle returned {label(answer)}, which changes nothing. "
                f"Return Go({label(answer)}) to go there, or True to take the event."
            )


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


def _listeners(lane: CachedConfiguration, event: object) -> tuple[Listener, ...]:
    found: list[Listener] = []
    for part in reversed(lane.lane()):
        for move in ranked(part.node):
            if move.rule and matches(move.rule.on, event):
                found.append((move, _filter(lane, move)))
        if "handle" in part.node.blueprint.hooks:
            found.append((None, part.node))
    return tuple(found)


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
