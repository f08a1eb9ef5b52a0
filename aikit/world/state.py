"""What saves and recorders need from a world, and users do not."""

from collections import Counter
from heapq import heapify

from attrs import frozen

from aikit.errors import UsageError
from aikit.world.api import Follower, World
from aikit.world.lives import Lives
from aikit.world.mail import Message
from aikit.world.pacing import Agent, Phases, update_paced


@frozen
class Letter:
    """An event that waits in a world."""

    number: int
    due: float
    to: str | None
    group: str | None
    addressee: int | None
    event: object
    handle: Message


@frozen
class WorldState:
    """All of a world but its board. It shares the world's agents."""

    time: float
    ticks: int
    spawned: int
    posted: int
    paces: dict[int, int]
    agents: list[Agent]
    mail: list[Letter]  # in the order of delivery
    seed: int | None
    lives: dict[str, int]
    shuffle: bool | None  # None leaves a world as it was made


def check_between_ticks(world: World, verb: str) -> None:
    if world._ticking or world._changing:
        during = "tick" if world._ticking else "spawn or despawn"
        raise UsageError(
            f"cannot {verb} a world from inside its own {during}. "
            "Set a flag here, and do it from the game loop between ticks."
        )


def capture_world(world: World) -> WorldState:
    update_paced(world._agents.values())
    mail = [
        Letter(number, due, each._to, each._group, each._addressee, each._event, each)
        for due, number, each in sorted(world._mailbox.heap)
        # Mail for a brain that has gone is dead, since a later brain of that name is another.
        if not each._cancelled and (each._addressee is None or world._recipients(each))
    ]
    counts = world._ticks, world._spawned, world._mailbox.posted
    agents, lives = [*world._agents.values()], world._lives
    random = lives.seed, dict(lives.used), world._shuffle
    return WorldState(world._time, *counts, dict(world._phases.spawned), agents, mail, *random)


def begin_restore(world: World) -> None:
    """Tell the world's followers that its brains are about to be restored."""
    for follower in world._followers:
        follower.restore_begins()


def install_world(world: World, state: WorldState) -> None:
    """Give a world these agents, whose brains are in their states already. This cannot fail."""
    world._drop_roster()
    mailbox = world._mailbox
    for _, _, message in mailbox.heap:
        message._mailbox = None
    mailbox.heap = [(each.due, each.number, each.handle) for each in state.mail]
    mailbox.posted, mailbox.cancelled = state.posted, 0
    heapify(mailbox.heap)
    for each in state.mail:
        Message.__init__(each.handle, each.event, each.to, each.group, each.addressee, mailbox)
        mailbox.classes.add(type(each.event))

    known = set(world)
    if state.seed is not None:
        world._lives = Lives(state.seed, dict(state.lives))
    if state.shuffle is not None:
        world._shuffle = state.shuffle
    world._time, world._ticks, world._spawned = state.time, state.ticks, state.spawned
    # All at once, so that Ctrl-C loses no agent with its tokens.
    world._agents = {agent.brain.name: agent for agent in state.agents}
    world._phases, world._groups = Phases(Counter(state.paces)), {}
    for agent in state.agents:
        world._enlist(agent, is_new=agent.brain not in known)
    for follower in world._followers:
        follower.restore_ends()


def group_of(world: World, name: str) -> str | None:
    return world._agents[name].group


def posted_classes(world: World) -> list[type]:
    """The class of every event that has been posted in this world."""
    return list(world._mailbox.classes)


def spent_message() -> Message:
    """Make a message handle that is waiting in no world."""
    return Message(None, None, None, None)


def is_waiting(message: Message, *, outside: World | None) -> bool:
    """Whether the message is waiting in some world other than `outside`."""
    return message._mailbox not in (None, outside and outside._mailbox)


def followers_of(world: World) -> tuple[Follower, ...]:
    return world._followers


def follow(world: World, follower: Follower) -> None:
    world._followers += (follower,)


def unfollow(world: World, follower: Follower) -> None:
    world._followers = tuple(each for each in world._followers if each is not follower)
