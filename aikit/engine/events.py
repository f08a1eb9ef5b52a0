"""Offering an event to the awake states, innermost first."""

from collections.abc import Callable
from enum import Enum
from typing import Any, TypeAlias

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node
from aikit.chart.routes import Obstacle
from aikit.engine.changes import Given, perform
from aikit.engine.checks import Claims, admit, admit_tokens, is_ready, outcome_of
from aikit.engine.commands import read_command
from aikit.engine.core import Core, blame, instance_of, refuse
from aikit.engine.transitions import Transition
from aikit.errors import DefinitionError
from aikit.states import Go, Pop, Push, State, label

# A rule with the test that it must pass first, if any; or a node whose `handle` is asked.
Listener: TypeAlias = tuple[Move, Callable[[Core, object], bool] | None] | tuple[None, Node]
Choice: TypeAlias = tuple[Move, Transition, Configuration, Claims | None, Given]

_NAMED = (str, Enum)  # the events that are matched by what they are, and not only by class


def dispatch(brain: Core, event: object) -> bool:
    """Offer `event`, apply what is chosen, and return whether anything took it."""
    config = brain._config
    if brain._tracer is not None:
        brain._tracer.event(brain, event)
    # The user's event is never hashed. Those that no rule names count as their class.
    key: object = type(event)
    if key is str:
        key = event if event in config.runtime.named_events else str
    elif key not in config.listeners and isinstance(event, _NAMED):
        key = (
            type(event),
            name if (name := event_key(event)) in config.runtime.named_events else None,
        )

    certain = config.outcomes.get(key)
    if certain:
        for move, transition, after in certain:
            perform(brain, move, transition, after, None, event, None)
        return True

    if key is type and event in config.runtime.named_events:
        raise DefinitionError(
            f"brain {brain._name!r}: send({label(event)}) gives the class. Send an instance."
        )
    choices: list[Choice] = []
    taken = _choose(brain, config, key, event, choices)
    if len(choices) == 1:
        move, transition, after, claims, given = choices[0]
        perform(brain, move, transition, after, claims, event, given)
    elif choices:
        choices = _apply_in_order(brain, choices, event)
    if certain is None:
        # Where no user code had a say, the same changes will follow next time.
        runtime = config.runtime
        fixed = {
            m for m, transition, *_ in choices if not (transition.checked or runtime.recalls(m))
        }
        repeats = not runtime.traced and _leads_everywhere(fixed, config, key)
        config.outcomes[key] = [choice[:3] for choice in choices] if repeats else []
    return taken


def _leads_everywhere(moves: set[Move], lane: Configuration, key: object) -> bool:
    """Whether, in each lane that listens at all, one of `moves` comes first and has no test."""
    listeners = lane.listeners.get(key)
    if listeners and (listeners[0][0] not in moves or listeners[0][1] is not None):
        return False
    return all(_leads_everywhere(moves, region, key) for region in lane.regions)


def event_key(event: object) -> object:
    """What a string or an enum member is matched by. An IntEnum or StrEnum equals too much."""
    return id(event) if isinstance(event, Enum) else event


def _choose(
    brain: Core, lane: Configuration, key: object, event: object, choices: list[Choice]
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
    except BaseException as error:
        blame(error, brain, node, "hook handle")
        raise
    # NumPy's True counts too; nothing else is asked for its truth.
    return type(answer).__name__ in ("bool", "bool_") and bool(answer)


def _apply_in_order(brain: Core, choices: list[Choice], event: object) -> list[Choice]:
    """Of two changes where one's machine contains the other's, only the earlier applies."""
    applied: list[Choice] = []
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
            assert isinstance(after, Configuration)
            perform(brain, move, transition, after, claims, event, given)
            applied.append((move, transition, after, claims, given))
            winners[scope] = move
            for node in scope.lineage:
                above[node] = move
    return applied


def _listeners(lane: Configuration, event: object) -> tuple[Listener, ...]:
    found: list[Listener] = []
    for part in reversed(lane.lane()):
        for move in part.node.level():
            if move.rule and any(matches(on, event) for on in move.rule.on):
                found.append((move, _filter(lane, move)))
        if "handle" in part.node.blueprint.hooks:
            found.append((None, part.node))
    return tuple(found)


def matches(on: object, event: object) -> bool:
    if isinstance(on, type):
        return isinstance(event, on)
    return isinstance(event, _NAMED) and event_key(event) == event_key(on)


def _filter(lane: Configuration, move: Move) -> Callable[[Core, object], bool] | None:
    rule, source = move.rule, move.source
    assert rule and source
    if not rule.cooldown and rule.where is None and rule.when is None:
        return None
    holds = None if rule.when is None else lane.runtime.test(move)

    def passes(brain: Core, event: object) -> bool:
        if not is_ready(brain, move):
            return False
        try:
            wanted = rule.where is None or bool(rule.where(brain._ctx, event))
        except BaseException as error:
            blame(error, brain, source, f"`where` of the rule `{rule.text}`")
            raise
        if not wanted:
            refuse(brain, move, Obstacle.FILTERED)
        return wanted and (holds is None or bool(holds(brain)))

    return passes
