"""Many brains on one clock, with a shared blackboard and delayed events."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

from attrs import define

from aikit.blackboard import Blackboard
from aikit.common.clock import checked_duration, earliest
from aikit.engine import steps
from aikit.engine.brain import Brain
from aikit.errors import DefinitionError, MissingKeyError, UsageError, did_you_mean
from aikit.machine import Machine
from aikit.mail import Mailbox, Message
from aikit.states import label

C = TypeVar("C")


@define(eq=False)
class Agent:
    """A brain's place in a world."""

    brain: Brain[Any]
    serial: int  # tells it from earlier brains of the same name
    group: str | None = None
    every: int = 1
    wait: int = 0  # how many ticks it sits out before its next
    owed: float = 0.0  # the time that has passed since its last

    def tick(self, dt: float) -> None:
        # The brain's clock runs even on the ticks that it sits out, so that a state which an event
        # enters meanwhile is timed from that event.
        if not steps.pass_time(self.brain, dt):
            return
        self.owed += dt
        if self.wait:
            self.wait -= 1
        else:
            owed, self.owed, self.wait = self.owed, 0.0, self.every - 1
            steps.catch_up(self.brain, owed)


class Follower(Protocol):
    """A tool that follows a world."""

    def spawned(self, brain: Brain[Any]) -> None: ...
    def tick_begins(self, dt: float) -> None: ...
    def tick_ends(self) -> None: ...


class World:
    """Many brains on one clock, with a shared blackboard and delayed events.

    It ticks its brains in the order in which they were spawned. Use it from one thread.

    >>> from aikit import StateMachine
    >>> door = StateMachine("door", "shut", "open")
    >>> door.go("shut", to="open", on="knock")
    >>> world = World()
    >>> gate = world.spawn("gate", door, None)
    >>> message = world.post("knock", to="gate", delay=2)
    >>> world.tick(2)
    >>> world["gate"].state
    'open'
    """

    def __init__(self) -> None:
        self._board = Blackboard()
        self._time = 0.0
        self._ticks = 0
        self._agents: dict[str, Agent] = {}
        self._groups: dict[str, dict[str, Agent]] = {}
        self._spawned = 0
        self._paced: Counter[int] = Counter()  # how many have been spawned with each `every`
        self._mailbox = Mailbox()
        self._roster: tuple[Brain[Any] | Agent, ...] | None = None
        self._ticking = False
        self._changing = 0  # spawns and despawns under way, whose hooks must not save the world
        self._followers: tuple[Follower, ...] = ()

    @property
    def board(self) -> Blackboard:
        """The root blackboard. Each tick advances it."""
        return self._board

    @property
    def time(self) -> float:
        """The sum of every `dt` so far."""
        return self._time

    @property
    def ticks(self) -> int:
        """How many ticks have begun."""
        return self._ticks

    def spawn(
        self, name: str, machine: Machine[C], ctx: C, *, group: str | None = None, every: int = 1
    ) -> Brain[C]:
        """Start a brain of `machine` on `ctx`, add it to the world, and return it.

        `group` is an address for `post`. With `every=4` the brain gets each fourth tick, with the
        time of all four. A name that is taken raises `DefinitionError`.
        """
        place = f"world.spawn({name!r})"
        if not isinstance(name, str) or not name:
            raise DefinitionError(
                f"{place}: give a name as text, then the machine, then the context."
            )
        if not isinstance(machine, Machine):
            raise DefinitionError(
                f"{place}: {label(machine)} is not a machine. Give a StateMachine."
            )
        if group is not None and not isinstance(group, str):
            raise DefinitionError(f"{place}: group is {group!r}. Give its name as text.")
        if not hasattr(every, "__index__") or every < 1:
            raise DefinitionError(f"{place}: every is {every!r}. Give a whole number, 1 or more.")
        if name in self._agents:
            raise DefinitionError(
                f"{place}: the name is taken. Despawn that brain, or use another."
            )

        self._changing += 1
        try:
            brain, every = machine.start(ctx, name=name), int(every)
        finally:
            self._changing -= 1
        if name in self._agents:
            brain.stop()
            raise DefinitionError(f"{place}: its own enter hook spawned that name. Use another.")
        self._spawned += 1
        # Counting from the world's ticks spreads paced agents evenly, whenever each was spawned.
        wait = (self._paced[every] - self._ticks) % every
        self._enlist(Agent(brain, self._spawned, group, every, wait))
        self._paced[every] += 1
        return brain

    def despawn(self, name: str) -> None:
        """Stop a brain and remove it. A name that is not there, or no longer, is ignored."""
        if not isinstance(name, str):
            raise DefinitionError(f"world.despawn({label(name)}): give the brain's name.")
        if name in self._agents:
            self._changing += 1
            try:
                self._discharge(name).brain.stop()
            finally:
                self._changing -= 1

    def post(
        self, event: object, *, to: str | None = None, group: str | None = None, delay: float = 0.0
    ) -> Message:
        """Send an event in the first tick that is at least `delay` from now.

        It goes `to` one brain by name, or to a `group`, or else to all. If nobody is at that
        address by then, it is dropped. The returned handle can cancel it.
        """
        if to is not None and group is not None:
            raise DefinitionError(f"world.post(to={to!r}, group={group!r}): give one of the two.")
        for address in (to, group):
            if address is not None and not isinstance(address, str):
                raise DefinitionError(f"world.post: the address is {address!r}. Give a name.")
        due = self._time + earliest(checked_duration(delay, "world.post: delay"))
        agent = None if to is None else self._agents.get(to)
        message = Message(event, to, group, agent.serial if agent else None)
        self._mailbox.add(due, message)
        return message

    def tick(self, dt: float) -> None:
        """Advance the board, deliver the events that are due, and tick every brain.

        Exceptions cost no other brain its turn, and are raised at the end as an ExceptionGroup.
        """
        dt = checked_duration(dt, "world.tick: dt")
        if self._ticking:
            raise UsageError(
                "the world was ticked from inside its own tick. Tick it from the loop."
            )
        errors: list[Exception] = []
        self._ticking = True
        try:
            self._advance(dt, errors)
        finally:
            self._ticking = False
            for follower in self._followers:
                follower.tick_ends()
        if errors:
            raise ExceptionGroup(f"tick {self._ticks} of the world raised", errors)

    def __getitem__(self, name: str) -> Brain[Any]:
        if name not in self._agents:
            fix = did_you_mean(str(name), self._agents) or " Spawn it first."
            raise MissingKeyError(f"the world has no brain called {name!r}.{fix}")
        return self._agents[name].brain

    def __contains__(self, name: object) -> bool:
        """Whether the world has a brain of that name, or that very brain."""
        if isinstance(name, Brain):
            return name.name in self._agents and self[name.name] is name
        return name in self._agents

    def __iter__(self) -> Iterator[Brain[Any]]:
        """The brains, in spawn order. It is safe to spawn and despawn meanwhile."""
        return iter([agent.brain for agent in self._agents.values()])

    def __len__(self) -> int:
        return len(self._agents)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<World: {len(self)} brains at tick {self._ticks}>"

    def __getstate__(self) -> dict[str, object]:
        at_rest = {"_roster": None, "_ticking": False, "_changing": 0, "_followers": ()}
        return self.__dict__ | at_rest

    def _advance(self, dt: float, errors: list[Exception]) -> None:
        # Who and what takes part is fixed before any user code runs.
        if self._roster is None:
            self._roster = tuple(a.brain if a.every == 1 else a for a in self._agents.values())
        roster, last_serial = self._roster, self._spawned
        self._ticks += 1
        self._time += dt
        due = self._mailbox.take_due(self._time)
        for follower in self._followers:
            follower.tick_begins(dt)

        try:
            self._board.advance(dt)
        except Exception as error:
            errors.append(error)
        for message in due:
            for agent in () if message._cancelled else self._recipients(message):
                try:
                    if agent.serial <= last_serial:
                        agent.brain.send(message._event)
                except Exception as error:
                    errors.append(error)
        for member in roster:
            try:
                member.tick(dt)
            except Exception as error:
                errors.append(error)

    def _recipients(self, message: Message) -> list[Agent]:
        if message._to is not None:
            agent = self._agents.get(message._to)
            return [agent] if agent and message._addressee in (None, agent.serial) else []
        if message._group is not None:
            return list(self._groups.get(message._group, {}).values())
        return list(self._agents.values())

    def _enlist(self, agent: Agent, *, is_new: bool = True) -> None:
        self._agents[agent.brain.name] = agent
        if agent.group is not None:
            self._groups.setdefault(agent.group, {})[agent.brain.name] = agent
        self._roster = None
        for follower in self._followers if is_new else ():
            follower.spawned(agent.brain)

    def _discharge(self, name: str) -> Agent:
        agent = self._agents.pop(name)
        if agent.group is not None:
            del self._groups[agent.group][name]
            if not self._groups[agent.group]:
                del self._groups[agent.group]
        self._roster = None
        return agent
