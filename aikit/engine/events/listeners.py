"""What listens for an event in one lane, in order, and how each listener answers."""

from collections.abc import Callable, Iterator
from enum import Enum
from functools import partial
from typing import Any, Literal, TypeAlias

from attrs import frozen

from aikit.chart.definition import MemberObject
from aikit.chart.matching import as_named, matches
from aikit.chart.nodes import Move, Node, Stage
from aikit.chart.plan import ranked, reactions_at
from aikit.chart.routes import Obstacle
from aikit.engine.cached import CachedConfiguration, Transition
from aikit.engine.changes.checks import is_ready
from aikit.engine.changes.commands import own_end, read_command
from aikit.engine.changes.leases import Claims
from aikit.engine.changes.perform import Given, take_effect, tell_entered
from aikit.engine.core import Core, blame, instance_of, is_traced, refuse, tell
from aikit.engine.kept import KeptEvent
from aikit.engine.tasks.forms import Next, form_of
from aikit.engine.trace import Reacted
from aikit.errors import DefinitionError
from aikit.reflection.signatures import refuse_coroutine
from aikit.states import Fail, Go, Pop, Push, State, Succeed, label

Filter: TypeAlias = Callable[[Core, object], bool]
Chosen: TypeAlias = tuple[Move, Transition, CachedConfiguration, Claims | None, Given]
Role: TypeAlias = Literal["rule", "react", "handle", "step", "defer"]
# One listener: a move, a function, its role, and its stage. With a move, the function is the rule's
# test, or None. Without, the function adds its own answer, and returns a command's move, or else
# whether the event stops there.
Listener: TypeAlias = tuple[Move | None, Any, Role, Stage]


@frozen
class Reception:
    """An event that ends a stage, or lets a script go on. The driver asks the guards first."""

    then: Callable[[], Next]
    entry: KeptEvent | None  # to keep if a requirement fails; None if a hook has had the event


@frozen
class Taken:
    """Something other than a rule has taken the event at `stage`."""

    stage: Stage
    heard: Reception | None = None
    reacted: bool = False
    deferred: bool = False


class Responses(list[Chosen | Taken]):
    """The answers that the awake states have given to one event so far."""

    again: KeptEvent | None = None  # its entry, if it had been kept
    wanted: dict[str, bool] | None = None  # what the `where` of each `defer` has said of it


def listeners_of(lane: CachedConfiguration, key: object, event: object) -> tuple[Listener, ...]:
    if key not in lane.listeners:
        lane.listeners[key] = tuple(_listeners(lane, event))
    return lane.listeners[key]


def _listeners(lane: CachedConfiguration, event: object) -> Iterator[Listener]:
    """Yield each level's listeners: its reactions, rules, `handle`, steps, and then `defer`s."""
    for part in reversed(lane.lane()):
        node, own = part.node, part.node.stages[-1]
        reactions = [m for m in reactions_at(node) if m.rule and matches(m.rule.on, event)]
        for move in reactions:
            if move.op == "react":
                yield None, partial(_react, move, _filter(lane, move)), "react", own
        for move in ranked(node):
            if move.rule and matches(move.rule.on, event):
                yield move, _filter(lane, move), "rule", own
        if "handle" in node.blueprint.hooks and not (part.ended or lane.runtime.muted):
            yield None, partial(_handle, node), "handle", own
        for stage in reversed(part.open_stages):
            if form_of(stage).may_hear(event):
                yield None, partial(_hear, stage), "step", stage
        for move in reactions:
            if move.op == "defer":
                assert move.source
                yield (
                    None,
                    partial(_defer, move, _filter(lane, move)),
                    "defer",
                    move.source.stages[-1],
                )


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
                refuse_coroutine(rule.where(brain._ctx, as_named(rule.on, event)), "where")
            )
        except BaseException as error:
            blame(error, brain, source, f"`where` of the rule `{rule.text}`")
            raise
        if not wanted:
            refuse(brain, move, Obstacle.FILTERED)
        return wanted and (holds is None or holds(brain, 0.0))

    return passes


def _react(
    move: Move, passes: Filter | None, brain: Core, event: object, answers: Responses
) -> bool:
    assert move.source
    if passes is None or passes(brain, event):
        answers.append(Taken(move.source.stages[-1], reacted=True))
        _tell_used(brain, move)
        if (failure := take_effect(brain, move, event, None)) is not None:
            raise failure
    return False


def _defer(
    move: Move, passes: Filter | None, brain: Core, event: object, answers: Responses
) -> bool:
    source, rule = move.source, move.rule
    assert source and rule
    # An event that a reaction has had would make it run again when it is offered again.
    if any(isinstance(e, Taken) and e.reacted and _overlap(source, e.stage.node) for e in answers):
        return False
    if passes is not None:
        wanted = answers.wanted = answers.wanted or {}
        if rule.key not in wanted:
            wanted[rule.key] = passes(brain, event)
        if not wanted[rule.key]:
            return False
    answers.append(Taken(source.stages[-1], deferred=True))
    _tell_used(brain, move)
    return True


def _overlap(one: Node, other: Node) -> bool:
    return one.contains(other) or other.contains(one)


def _tell_used(brain: Core, move: Move) -> None:
    tell_entered(brain, (), move)
    if move.op == "react" and is_traced(brain):
        tell(brain, Reacted(move))


def _hear(stage: Stage, brain: Core, event: object, answers: Responses) -> bool:
    form = form_of(stage)
    hears = form.hears(brain, stage, event)
    if hears:
        then = partial(form.hear, brain, stage, event)
        answers.append(Taken(stage, Reception(then, KeptEvent(event, stage.node, stage))))
    return hears


def _handle(
    node: Node, brain: Core, event: object, answers: Responses
) -> tuple[Move, Given] | bool:
    try:
        answer = instance_of(brain, node).handle(brain._ctx, event)
        if answer is None:
            return False
        if isinstance(answer, Succeed | Fail):
            ends = own_end(node, answer)
            answers.append(Taken(node.stages[-1], Reception(lambda: ends, None)))
            return True
        commands = (State, Go, Push, Pop, Succeed, Fail)
        if isinstance(answer, Go | Push | Pop) or (
            isinstance(answer, type) and issubclass(answer, commands)
        ):
            return read_command(brain, node, answer, "handle")
        if answer is not True:
            _refuse_bare_target(node, refuse_coroutine(answer, "handle"))
    except BaseException as error:
        blame(error, brain, node, "hook handle")
        raise
    # NumPy's True counts too; nothing else is asked for its truth.
    is_taken = type(answer).__name__ in ("bool", "bool_") and bool(answer)
    if is_taken and brain._config.runtime.chart.defers:
        answers.append(Taken(node.stages[-1]))
    return is_taken


def _refuse_bare_target(node: Node, answer: object) -> None:
    if isinstance(answer, Enum | MemberObject | State) or (isinstance(answer, str) and answer):
        raise DefinitionError(
            f"{node.full_path}: handle returned {label(answer)}, which is no command. Return "
            f"Go({label(answer)}) to go there, True to take the event, or None to pass it on."
        )
