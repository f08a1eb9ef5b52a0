"""From a command, or a call on the brain, to the move that it asks for."""

from enum import Enum
from typing import get_origin

from attrs import evolve

from aikit.chart.build import Chart
from aikit.chart.definition import History, MemberObject, Op
from aikit.chart.nodes import Move, Node
from aikit.engine.cached import Changed
from aikit.engine.changes.perform import Given, attempt
from aikit.engine.core import Core, ask, blame
from aikit.engine.tasks.forms import Ends
from aikit.errors import DefinitionError
from aikit.reflection.signatures import refuse_coroutine
from aikit.states import Act, Fail, Go, Pop, Push, State, Succeed, label


def obey(brain: Core, node: Node, command: object) -> Ends | Changed:
    """Apply the command that `node`'s update returned. For `Succeed` or `Fail`, return `Ends`."""
    if isinstance(command, Succeed | Fail):
        ends: Ends = ask(brain, node, "hook update", own_end, node, command)
        return ends
    try:
        move, given = read_command(brain, node, command, "update")
        if move not in brain._config.outcomes:
            brain._config.runtime.plan(brain, move)
    except DefinitionError as error:
        blame(error, brain, node, "hook update")
        raise
    return attempt(brain, move, None, given)


def own_end(node: Node, outcome: Succeed | Fail) -> Ends:
    """Turn a state's `Succeed` or `Fail` into `Ends`. A global state may not return one."""
    if node.children:
        raise DefinitionError(
            f"{node.full_path}: its global state returned {outcome}, but only a member can end. "
            "Return Go() to a final state, or give the task's step a `fail_if`."
        )
    return Ends(outcome)


def read_command(brain: Core, node: Node, command: object, hook: str) -> tuple[Move, Given]:
    if isinstance(command, Go):
        return move_for(brain, node, "go", command.target, command.clear, command.force)
    if isinstance(command, Push):
        return move_for(brain, node, "push", command.target, None, command.force)
    if isinstance(command, Pop):
        return move_for(brain, node, "pop", None, None, command.force)
    if isinstance(command, Act):
        raise DefinitionError(
            f"{node.full_path}: {hook} returned {command}, which only an `update` in a turn may. "
            "Call brain.turn(perform) or world.turn(perform) in place of tick."
        )
    refuse_coroutine(command, hook)
    raise DefinitionError(
        f"{node.full_path}: {hook} returned {label(command)}. "
        "Return Go(target), Push(target), Pop(), Succeed(), Fail() or None."
    )


def move_for(
    brain: Core, issuer: Node | None, op: Op, target: object, clear: bool | None, force: bool
) -> tuple[Move, Given]:
    """Return the move for a command of the state `issuer`, or with None, of the game."""
    runtime = brain._config.runtime
    key = (issuer, op, target if type(target) in (type, str) else key_of(target), clear, force)
    move = runtime.commands.get(key)
    if move is None:
        move = runtime.commands[key] = _read(runtime.chart, issuer, op, target, clear, force)
    return move, given_by(target, move) if move.brings_instance else None


def key_of(place: object) -> object:
    """Return a cache key for a command's target. An instance's data is never hashed."""
    if isinstance(place, str) and not isinstance(place, Enum):
        return place
    if isinstance(place, State):
        return "instance", type(place)
    if isinstance(place, tuple):
        return "each", *map(key_of, place)
    if isinstance(place, History):
        return "history", key_of(place.machine), place.deep, _default_key(place.default)
    if isinstance(place, MemberObject):
        return place
    # The chart keeps every other valid target alive, so no other object can get its id.
    return id(get_origin(place) or place)


def _default_key(default: object) -> object:
    if any(isinstance(p, State) for p in (default if isinstance(default, tuple) else [default])):
        raise DefinitionError(
            f"a command's history has the instance {label(default)} as its default. "
            "Name a state, or make it a member with named()."
        )
    return key_of(default)


def given_by(destination: object, move: Move) -> Given:
    places = destination if isinstance(destination, tuple) else (destination,)
    pairs = zip(move.targets, places, strict=True)
    return {target.node: place for target, place in pairs if target.given}


def _read(
    chart: Chart, issuer: Node | None, op: Op, target: object, clear: bool | None, force: bool
) -> Move:
    if issuer is None:
        cause = f"brain.{op}()"
    else:
        who = issuer.name if not issuer.children else f"the global state of {issuer.name}"
        cause = f"{who} returned {op.capitalize()}"
    is_global = issuer is not None and bool(issuer.children)
    if op == "pop":
        return Move(op, issuer, force=bool(force), from_any=is_global, cause=cause)

    start = issuer or chart.root
    try:
        targets = chart.directory.targets(target, start, outwards=True)
    except DefinitionError as error:
        call = op.capitalize() if issuer else op
        raise DefinitionError(f"{start.full_path}: {call}({label(target)}): {error}") from None
    outside = issuer is None or is_global
    return Move(
        op,
        None if outside else issuer,
        tuple(evolve(each, make=None) for each in targets),
        clear=outside if clear is None else bool(clear),
        force=bool(force),
        yields=outside,
        cause=cause,
        brings_instance=any(each.given for each in targets),
    )
