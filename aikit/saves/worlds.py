"""A whole world, to a record and back."""

from collections.abc import Callable
from functools import partial
from sys import maxsize
from typing import Any, TypeAlias

from aikit.blackboard import Blackboard
from aikit.blackboard.inspection import check_quiet, undone_on_error
from aikit.common.scopes import lineage, parent_of
from aikit.engine.tooling import (
    Brain,
    Fitter,
    Snapshot,
    check_me,
    check_needs,
    install_all,
    retire,
    returned_by,
    unstarted,
)
from aikit.errors import WrongTypeError, add_note, list_problems
from aikit.machine import Startable
from aikit.saves.boards import restore_tree, write_tree
from aikit.saves.brains import chart_in, check_idle, read_brains, write_brains
from aikit.saves.contexts import ContextWriter
from aikit.saves.holders import Assignments, find_holders
from aikit.saves.places import Location, SaveError
from aikit.saves.records import (
    SavedAgent,
    SavedMessage,
    SavedPace,
    SavedWorld,
    counter_in,
    counter_text,
)
from aikit.saves.restoring import read_over
from aikit.saves.values.reading import ValueReader
from aikit.saves.values.writing import ValueWriter
from aikit.states import label
from aikit.world.api import World
from aikit.world.boards import boards_by_field, check_expiry
from aikit.world.mail import Message
from aikit.world.pacing import Agent
from aikit.world.state import (
    Letter,
    WorldState,
    begin_restore,
    capture_world,
    check_between_ticks,
    install_world,
    posted_classes,
    spent_message,
)

Spawn: TypeAlias = Callable[[str], tuple[Startable[Any], Any]]


def check_resting(world: World, verb: str) -> None:
    check_between_ticks(world, verb)
    check_quiet(world.board, verb)
    for brain in world:
        check_idle(brain, verb)


def write_world(world: World, contexts: ContextWriter, writer: ValueWriter) -> SavedWorld:
    for brain in world:
        writer.registry.learn(chart_in(brain))
    state = capture_world(world)
    writer.registry.learn_events(posted_classes(world))
    writer.world, writer.numbers = world, {each.handle: each.number for each in state.mail}
    tree = write_tree(world.board, writer)
    brains = write_brains([agent.brain for agent in state.agents], contexts, writer)
    agents = [
        SavedAgent(a.serial, a.group, int(a.every), a.wait, brain, a.speed)
        for a, brain in zip(state.agents, brains, strict=True)
    ]
    writer.references.owner = None
    messages = [
        SavedMessage(
            *_envelope(each), writer.write(each.event, writer.registry.anything, _place(each))
        )
        for each in state.mail
    ]
    paces = [SavedPace(int(every), count) for every, count in sorted(state.paces.items())]
    counts = state.ticks, state.spawned, state.posted
    random = counter_text(state.seed), state.lives, state.shuffle
    return SavedWorld(state.time, *counts, paces, tree, agents, messages, *random)


def restore_world(
    world: World,
    saved: SavedWorld,
    reader: ValueReader,
    spawn: Spawn | None,
    failures: list[Exception],
) -> None:
    _check_counts(saved)
    seed = counter_in(saved.seed)
    with undone_on_error(world.board):
        brains = _brains_for(world, saved, spawn)
        for brain in brains:
            reader.registry.learn(chart_in(brain))
        reader.registry.learn_events(posted_classes(world))
        pairs = list(zip(brains, saved.agents, strict=True))
        read = partial(_read_world, world, saved, pairs, reader)
        unused, mail, plan = read_over(list(world), read, failures, world.board)

    begin_restore(world)
    staying = set(brains)
    for brain in world:
        if brain not in staying:
            retire(brain)
    agents = [Agent(brain, a.serial, a.group, a.every, a.wait, a.speed) for brain, a in pairs]
    paces = {pace.every: pace.spawned for pace in saved.paces}
    counts = saved.ticks, saved.spawned, saved.posted
    random = seed, saved.lives, saved.shuffle
    try:
        install_all(plan)
        for board in unused:
            board.close()
        install_world(world, WorldState(saved.time, *counts, paces, agents, mail, *random))
    except BaseException:
        # After Ctrl-C, a brain that the world has not taken in would never return its tokens.
        for brain in brains:
            if brain not in world:
                retire(brain)
        raise


def _read_world(
    world: World,
    saved: SavedWorld,
    pairs: list[tuple[Brain[Any], SavedAgent]],
    reader: ValueReader,
    fields: Assignments,
) -> tuple[list[Blackboard], list[Letter], list[tuple[Fitter, Snapshot]]]:
    """Assign the saved values. Return the boards to close, the mail, and the fitted brains."""
    reader.messages = _handles(world, saved)
    holders = find_holders([(brain.ctx, agent.brain) for brain, agent in pairs], reader)
    # A limit may find its pool on a board, so the boards go first, and back on a failure.
    unsaved = restore_tree(world.board, saved.blackboard, reader, [b.ctx for b, _ in pairs])
    fields.read(holders, reader)
    anything, handles = reader.registry.anything, reader.messages
    mail = [
        Letter(*_envelope(m), reader.read(m.event, anything, _place(m)), handles[m.number])
        for m in saved.messages
    ]
    plan = read_brains([(brain, agent.brain) for brain, agent in pairs], reader, returned_by(world))
    for brain, _ in pairs:
        if brain not in world:
            check_needs(brain)
            check_expiry(brain.ctx, world.board, f"spawn({brain.name!r})")
        if brain.name not in world or world[brain.name].ctx is not brain.ctx:
            check_me(brain)
    return _unused(unsaved, [holder.target for holder in holders]), mail, plan


def _envelope(each: Letter | SavedMessage) -> tuple[int, float, str | None, str | None, int | None]:
    return each.number, each.due, each.to, each.group, each.addressee


def _place(each: Letter | SavedMessage) -> Location:
    to, group = each.to, each.group
    address = repr(to) if to is not None else "all" if group is None else f"group {group!r}"
    return Location(f"message {each.number}, to {address}")


def _brains_for(world: World, saved: SavedWorld, spawn: Spawn | None) -> list[Brain[Any]]:
    """Return a brain for each saved agent: the one that has its name now, or an unstarted one."""
    missing = [agent.brain.name for agent in saved.agents if agent.brain.name not in world]
    if missing and spawn is None:
        raise SaveError(
            f"the world has no brain called {', '.join(map(repr, missing[:5]))}"
            f"{' and more' if missing[5:] else ''}. "
            "Give spawn=, a function from a name to its (machine, context)."
        )
    brains = []
    for agent in saved.agents:
        name = agent.brain.name
        if spawn is None or (
            name in world and chart_in(world[name]).root.name == agent.brain.machine
        ):
            brains.append(world[name])
        else:
            brains.append(_unstarted(name, spawn))
    return brains


def _unstarted(name: str, spawn: Spawn) -> Brain[Any]:
    try:
        given: Any = spawn(name)
    except Exception as error:
        add_note(error, f"in spawn({name!r}), while restoring a world")
        raise
    if not (isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], Startable)):
        raise WrongTypeError(f"spawn({name!r}) gave {label(given)}. Return (machine, context).")
    return unstarted(given[0], given[1], name)


def _handles(world: World, saved: SavedWorld) -> dict[int, Message]:
    """Return a handle for each saved message. One that is still waiting keeps its own."""
    waiting = {_envelope(each): each.handle for each in capture_world(world).mail}
    return {each.number: waiting.get(_envelope(each)) or spent_message() for each in saved.messages}


def _unused(boards: list[Blackboard], holders: list[object]) -> list[Blackboard]:
    """List the boards made since the save that nothing uses, which a restore closes."""
    direct = {x for holder in holders for x in boards_by_field(holder).values()} if boards else ()
    used = {each for board in direct for each in lineage(board)}
    return [board for board in boards if board not in used and parent_of(board) is not None]


def _check_counts(saved: SavedWorld) -> None:
    serials = [agent.serial for agent in saved.agents]
    numbers = [message.number for message in saved.messages]
    names = [agent.brain.name for agent in saved.agents]
    counts = [saved.time, saved.ticks, saved.spawned, saved.posted, *saved.lives.values()]
    checks = {
        "a time or a count is negative": min(counts + [p.spawned for p in saved.paces]) >= 0,
        "a shuffled world has no seed": not saved.shuffle or saved.seed is not None,
        "the agents' names are not distinct": len(set(names) - {""}) == len(names),
        "the agents' serials are not distinct and up to 'spawned'": _fit(serials, saved.spawned),
        "the messages' numbers are not distinct and up to 'posted'": _fit(numbers, saved.posted),
        "an agent's 'every', 'wait' or 'speed' is out of range": all(
            0 <= agent.wait < agent.every < maxsize and agent.speed >= 0 for agent in saved.agents
        ),
    }
    problems = [problem for problem, passed in checks.items() if not passed]
    if problems:
        raise SaveError(list_problems("the save is damaged: it", problems))


def _fit(numbers: list[int], last: int) -> bool:
    return len({number for number in numbers if 0 < number <= last}) == len(numbers)
