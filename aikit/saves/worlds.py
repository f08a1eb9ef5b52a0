"""A whole world, to a record and back."""

from collections import Counter
from collections.abc import Callable, Iterable
from heapq import heapify
from typing import Any, TypeAlias

from aikit.blackboard import Blackboard
from aikit.blackboard.inspection import boards_of, check_quiet, undone_on_error
from aikit.common.scopes import lineage, parent_of
from aikit.engine.brain import Brain
from aikit.engine.runtime import runtime_of
from aikit.engine.snapshot import Snapshot
from aikit.engine.steps import check_needs
from aikit.errors import UsageError, WrongTypeError, add_note, list_problems
from aikit.machine import Machine
from aikit.mail import Message
from aikit.reflection.layout import layout_of
from aikit.saves.boards import restore_tree, write_tree
from aikit.saves.brains import chart_in, check_idle, read_brain, write_brain
from aikit.saves.places import Location, SaveError
from aikit.saves.pools import carry_out, claim_tokens
from aikit.saves.reading import Reader
from aikit.saves.records import SavedAgent, SavedMessage, SavedPace, SavedWorld
from aikit.saves.writing import Writer
from aikit.states import label
from aikit.world import Agent, World

Spawn: TypeAlias = Callable[[str], tuple[Machine[Any], Any]]


def check_resting(world: World, verb: str) -> None:
    if world._ticking or world._changing:
        during = "tick" if world._ticking else "spawn or despawn"
        raise UsageError(
            f"cannot {verb} a world from inside its own {during}. "
            "Set a flag here, and do it from the game loop between ticks."
        )
    check_quiet(world.board, verb)
    for brain in world:
        check_idle(brain, verb)


def write_world(world: World, writer: Writer) -> SavedWorld:
    for brain in world:
        writer.registry.learn(chart_in(brain))
    waiting = sorted(entry for entry in world._mailbox.heap if _may_arrive(entry[2], world))
    writer.mailbox = world._mailbox
    writer.numbers = {message: number for _, number, message in waiting}
    tree = write_tree(world.board, writer)
    agents = [
        SavedAgent(a.serial, a.group, int(a.every), a.wait, a.owed, write_brain(a.brain, writer))
        for a in world._agents.values()
    ]
    messages = []
    for due, number, each in waiting:
        place = _place(number, each._to, each._group)
        event = writer.write(each._event, writer.registry.anything, place)
        messages.append(SavedMessage(number, due, each._to, each._group, each._addressee, event))
    paces = [SavedPace(int(every), count) for every, count in sorted(world._paced.items())]
    return SavedWorld(
        world.time,
        world.ticks,
        world._spawned,
        world._mailbox.posted,
        paces,
        tree,
        agents,
        messages,
    )


def restore_world(world: World, saved: SavedWorld, reader: Reader, spawn: Spawn | None) -> None:
    _check_counts(saved)
    with undone_on_error(world.board):
        brains = _cast(world, saved, spawn)
        for brain in brains:
            reader.registry.learn(chart_in(brain))
        reader.messages = _handles(world, saved)
        # A limit may find its pool on a board, so the boards go first, and back on a failure.
        unsaved = restore_tree(world.board, saved.blackboard, reader)
        events = [
            reader.read(
                each.event, reader.registry.anything, _place(each.number, each.to, each.group)
            )
            for each in saved.messages
        ]
        plan = [
            (brain, read_brain(agent.brain, chart_in(brain), reader))
            for brain, agent in zip(brains, saved.agents, strict=True)
        ]
        staying = set(brains)
        leaving = [brain for brain in world if brain not in staying]
        new = [brain for brain in brains if brain not in world]
        for brain in new:
            check_needs(brain.ctx, chart_in(brain).needs)
        plan += [(brain, Snapshot(brain._now, [])) for brain in leaving]
        claim_tokens(plan)

    carry_out(plan)
    for brain in leaving:
        brain._observers = ()
    _close_unused(unsaved, brains)
    _refill_mailbox(world, saved, reader.messages, events)
    _enlist(world, saved, brains)
    for brain in new:
        for follower in world._followers:
            follower.spawned(brain)


def _place(number: int, to: str | None, group: str | None) -> Location:
    address = repr(to) if to is not None else "all" if group is None else f"group {group!r}"
    return Location(f"message {number}, to {address}")


def _may_arrive(message: Message, world: World) -> bool:
    if message._addressee is not None and not world._recipients(message):
        return False  # its brain has gone, and a later one of that name is another
    return not message._cancelled


def _cast(world: World, saved: SavedWorld, spawn: Spawn | None) -> list[Brain[Any]]:
    """For each saved agent, the brain that has its name now, or a new one that has not started."""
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
    if not (isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], Machine)):
        raise WrongTypeError(f"spawn({name!r}) gave {label(given)}. Return (machine, context).")
    return Brain(runtime_of(given[0]), given[1], name)


def _handles(world: World, saved: SavedWorld) -> dict[int, Message]:
    """A message that is still waiting stays the same object, so that its handle still works."""
    waiting = {(due, n, m._to, m._group, m._addressee): m for due, n, m in world._mailbox.heap}
    return {
        each.number: waiting.get((each.due, each.number, each.to, each.group, each.addressee))
        or Message(None, each.to, each.group, each.addressee)
        for each in saved.messages
    }


def _refill_mailbox(
    world: World, saved: SavedWorld, handles: dict[int, Message], events: list[object]
) -> None:
    mailbox = world._mailbox
    for _, _, message in mailbox.heap:
        message._mailbox = None
    mailbox.heap, mailbox.posted, mailbox.cancelled = [], saved.posted, 0
    for each, event in zip(saved.messages, events, strict=True):
        message = handles[each.number]
        message._event, message._mailbox, message._cancelled = event, mailbox, False
        mailbox.heap.append((each.due, each.number, message))
    heapify(mailbox.heap)


def _enlist(world: World, saved: SavedWorld, brains: list[Brain[Any]]) -> None:
    world._time, world._ticks, world._spawned = saved.time, saved.ticks, saved.spawned
    world._paced = Counter({pace.every: pace.spawned for pace in saved.paces})
    world._agents, world._groups, world._roster = {}, {}, None
    followers, world._followers = world._followers, ()  # they know most of these already
    for brain, each in zip(brains, saved.agents, strict=True):
        world._enlist(Agent(brain, each.serial, each.group, each.every, each.wait, each.owed))
    world._followers = followers


def _close_unused(boards: list[Blackboard], brains: list[Brain[Any]]) -> None:
    """Close the boards made since the save, so that the game can make them again."""
    contexts = [brain.ctx for brain in brains] if boards else []
    used = {each for ctx in contexts for board in _boards_in(ctx) for each in lineage(board)}
    for board in boards:
        if board not in used and parent_of(board) is not None:
            board.close()


def _boards_in(ctx: object) -> Iterable[Blackboard]:
    held = layout_of(type(ctx)).attributes(ctx).values()
    return [*boards_of(ctx), *(each for each in held if isinstance(each, Blackboard))]


def _check_counts(saved: SavedWorld) -> None:
    serials = [agent.serial for agent in saved.agents]
    numbers = [message.number for message in saved.messages]
    names = [agent.brain.name for agent in saved.agents]
    counts = [saved.time, saved.ticks, saved.spawned, saved.posted]
    checks = {
        "a time or a count is negative": min(counts + [p.spawned for p in saved.paces]) >= 0,
        "the agents' names are not distinct": len(set(names) - {""}) == len(names),
        "the agents' serials are not distinct and up to 'spawned'": _fit(serials, saved.spawned),
        "the messages' numbers are not distinct and up to 'posted'": _fit(numbers, saved.posted),
        "an agent's 'every', 'wait' or 'owed' is out of range": all(
            0 <= agent.wait < agent.every and agent.owed >= 0 for agent in saved.agents
        ),
    }
    problems = [problem for problem, passed in checks.items() if not passed]
    if problems:
        raise SaveError(list_problems("the save is damaged: it", problems))


def _fit(numbers: list[int], last: int) -> bool:
    return len({number for number in numbers if 0 < number <= last}) == len(numbers)
