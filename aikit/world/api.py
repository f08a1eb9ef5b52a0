"""Many brains on one clock, with a shared blackboard and delayed events."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any, Protocol, TypeVar

from aikit.blackboard import Blackboard
from aikit.blackboard.inspection import end_round, time_of
from aikit.chart.definition import name_of
from aikit.common.clock import checked_duration, earliest
from aikit.common.saving import refuse_half_restored
from aikit.common.streams import checked_seed, shuffled, stream_for_order, unseeded
from aikit.engine.brain.api import Brain, started
from aikit.engine.brain.lifecycle import tick_errors
from aikit.engine.changes.leases import return_all
from aikit.engine.tooling import chart_in, configuration_of
from aikit.engine.turns import Perform
from aikit.errors import DefinitionError, MissingKeyError, UsageError, did_you_mean, with_details
from aikit.machine import Startable
from aikit.states import label
from aikit.world.boards import check_expiry, checked_root
from aikit.world.lives import Lives
from aikit.world.mail import Mailbox, Message
from aikit.world.pacing import Agent, Phases, update_paced
from aikit.world.roster import Roster
from aikit.world.rounds import play_round, turns_in_round

C = TypeVar("C")


class Follower(Protocol):
    """A tool that follows a world."""

    def spawned(self, brain: Brain[Any]) -> None: ...
    def tick_begins(self, dt: float) -> None: ...
    def tick_ends(self) -> None: ...
    def restore_begins(self) -> None: ...
    def restore_ends(self) -> None: ...


class World:
    """Many brains on one clock, with a shared blackboard and delayed events.

    seed: a whole number that makes the world repeatable. Each brain's random numbers follow from
        the seed and its name, whoever else is there.
    shuffle: tick the brains in a new random order each time, and not in spawn order.
    board: a root board for the world to advance and save, in place of a new one.

    Use a world from one thread.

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

    def __init__(
        self, *, seed: int | None = None, shuffle: bool = False, board: Blackboard | None = None
    ) -> None:
        seed = None if seed is None else checked_seed(seed, "World()")
        self._shuffle = bool(shuffle)
        # A shuffled world always has a seed, so that a save goes on in the same orders.
        self._lives = Lives(unseeded() if seed is None and shuffle else seed)
        self._board = Blackboard() if board is None else checked_root(board)
        self._time = 0.0
        self._ticks = 0
        self._agents: dict[str, Agent] = {}
        self._groups: dict[str, dict[str, Agent]] = {}
        self._spawned = 0
        self._phases = Phases()
        self._starting: dict[str, bool] = {}  # those being spawned, and whether each is to stay
        self._mailbox = Mailbox()
        self._roster: Roster | None = None  # from the first tick in which brains may sleep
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
        self,
        name: str | None,
        machine: Startable[C],
        ctx: C,
        *,
        group: str | None = None,
        every: int = 1,
    ) -> Brain[C]:
        """Start a brain of `machine` on `ctx`, add it to the world, and return it.

        name: the brain's name. With None it gets one that is made up, such as "wolf 7".
        group: an address for `post`, `group` and `counts`.
        every: with 4, the brain gets each fourth tick, with the time of all four.

        A name that is taken raises `DefinitionError`. So does a context that sees a key with a
        `ttl` on a board outside the world's tree, where it would never expire.
        """
        place = f"world.spawn({name!r})"
        if name is None:
            name = self._new_name(machine)
        if not isinstance(name, str) or not name:
            raise DefinitionError(
                f"{place}: give a name as text, then the machine, then the context."
            )
        if not isinstance(machine, Startable):
            raise DefinitionError(
                f"{place}: {label(machine)} is not a machine. Give a StateMachine."
            )
        if group is not None and not isinstance(group, str):
            raise DefinitionError(f"{place}: group is {group!r}. Give its name as text.")
        every = _checked_every(every, place)
        if name in self._agents or name in self._starting:
            raise DefinitionError(
                f"{place}: the name is taken. Despawn that brain, or use another."
            )
        check_expiry(ctx, self._board, place)

        self._starting[name] = True
        self._changing += 1
        try:
            brain = started(machine, ctx, name, None, self._lives.stream(name))
            if not self._starting[name]:  # its own first hook despawned it
                self._lives.retire(brain, self._agents)
                return brain
        finally:
            self._changing -= 1
            del self._starting[name]
        self._spawned += 1
        wait = self._phases.quietest_wait(every, self._ticks)
        self._enlist(Agent(brain, self._spawned, group, every, wait))
        return brain

    def pace(self, name: str, *, every: int | None = None, speed: float | None = None) -> None:
        """Change how a brain is ticked, from the next tick on. What is not given stays as it is.

        every: it gets one tick in this many, with the time of them all, as a distant agent may.
        speed: what its time is multiplied by: 0.5 slows it, and 0 stops its clock. In a
            turn-based world it is the turns in a round, and `every` plays no part.

        Events still reach it at once, after a tick with the time that it is owed. An unknown name
        raises `MissingKeyError`.
        """
        agent, place = self._agents[self[name].name], f"world.pace({name!r})"
        every = agent.every if every is None else _checked_every(every, place)
        speed = agent.speed if speed is None else checked_duration(speed, f"{place}: speed")
        if self._roster is not None:
            self._roster.note(agent)
        agent.speed = speed
        if every != agent.every:
            self._phases.remove(agent)
            agent.every, agent.wait = every, self._phases.quietest_wait(every, self._ticks)
            self._phases.add(agent, self._ticks)

    def despawn(self, name: str) -> None:
        """Stop a brain and remove it. A name that is not there, or no longer, is ignored."""
        if not isinstance(name, str):
            raise DefinitionError(f"world.despawn({label(name)}): give the brain's name.")
        if name in self._starting:
            self._starting[name] = False
        elif name in self._agents:
            brain = self._agents[name].brain
            self._changing += 1
            try:
                self._lives.retire(self._discharge(name).brain, self._agents)
            except KeyboardInterrupt:
                if brain not in self:
                    return_all(brain)  # No restore could reach its tokens now.
                raise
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
        """Advance the board by `dt`, deliver the events that are due, and tick every brain.

        Exceptions cost no other brain its turn, and are raised at the end as an ExceptionGroup.
        Brains that only wait are skipped, which changes nothing but the cost.
        """
        self._run(self._tick_all, checked_duration(dt, "world.tick: dt"), "tick")

    def turn(self, perform: Callable[[Brain[Any], Any], object]) -> None:
        """Play one round: deliver the events that are due, and give every brain its turns.

        `perform` is as for `Brain.turn`. Afterwards the board and the world's time advance by 1. A
        value with a `ttl` expires at the place in the order at which it was written. Exceptions
        cost no other brain its turn, and are raised at the end as an ExceptionGroup.
        """
        if not callable(perform):
            raise DefinitionError(
                f"world.turn({label(perform)}): give a function of a brain and an action."
            )
        self._run(self._play_round, perform, "round")

    def group(self, name: str) -> list[Brain[Any]]:
        """List the brains that were spawned with the group `name`, in spawn order."""
        if not isinstance(name, str):
            raise DefinitionError(f"world.group({label(name)}): give the group's name as text.")
        return [agent.brain for agent in self._groups.get(name, {}).values()]

    def counts(self, *, group: str | None = None) -> Counter[str]:
        """Map the path of each leaf state to the number of brains in which it is awake.

        It lists the states of the machines that are there, and gives 0 for any other. States of
        one path in two machines are counted together, unless `group` picks out one's brains.
        """
        brains = self if group is None else self.group(group)
        counts: Counter[str] = Counter()
        for config, alike in Counter(map(configuration_of, brains)).items():
            for node in chart_in(config).nodes.values():
                if not node.children:
                    counts[node.path] += alike if config.running and config.awake(node) else 0
        return counts

    def __getitem__(self, name: str) -> Brain[Any]:
        if name not in self._agents:
            if isinstance(name, Brain):
                raise MissingKeyError(f"{name!r} is a brain. Give the world its name.")
            raise with_details(
                MissingKeyError(f"the world has no brain called {name!r}."),
                lambda: did_you_mean(str(name), self._agents) or " Spawn it first.",
            )
        return self._agents[name].brain

    def __contains__(self, name: object) -> bool:
        """Whether the world has a brain of that name, or that very brain."""
        if isinstance(name, Brain):
            return name.name in self._agents and self[name.name] is name
        return name in self._agents

    def __iter__(self) -> Iterator[Brain[Any]]:
        """Iterate over the brains in spawn order. It is safe to spawn and despawn meanwhile."""
        return iter([agent.brain for agent in self._agents.values()])

    def __len__(self) -> int:
        return len(self._agents)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<World: {len(self)} brains at tick {self._ticks}>"

    def __getstate__(self) -> dict[str, object]:
        refuse_half_restored(self)
        update_paced(self._agents.values())
        at_rest: dict[str, object] = {
            "_roster": None,
            "_ticking": False,
            "_changing": 0,
            "_starting": {},
            "_followers": (),
        }
        return self.__dict__ | at_rest

    def _run(self, work: Callable[[Any, list[Exception]], None], given: object, word: str) -> None:
        """Run a tick or a round. Who and what takes part is fixed before any user code runs."""
        if self._ticking:
            raise UsageError(
                "the world was ticked from inside its own tick. Tick it from the loop."
            )
        errors: list[Exception] = []
        self._ticking, token = True, tick_errors.set(errors)
        try:
            work(given, errors)
        except BaseException:
            self._drop_roster()  # A sleeper that the tick has not reached must miss it too.
            raise
        finally:
            self._ticking = False
            tick_errors.reset(token)
            if self._roster is not None:
                self._roster.end_tick()
            for follower in self._followers:
                follower.tick_ends()
        if errors:
            raise ExceptionGroup(f"{word} {self._ticks} of the world raised", errors)

    def _tick_all(self, dt: float, errors: list[Exception]) -> None:
        shuffled_agents: list[tuple[Agent, bool]] = []
        if self._shuffle:
            shuffled_agents = [(agent, agent.is_plain) for agent in self._in_next_order()]
        else:
            self._roster = self._roster or Roster(self._agents.values(), self._time)
            self._roster.begin_tick(dt)
        last_serial, last_posted = self._spawned, self._mailbox.posted
        self._ticks += 1
        self._time += dt
        for follower in self._followers:
            follower.tick_begins(dt)
        try:
            self._board.advance(dt)
        except Exception as error:
            errors.append(error)
        if self._mailbox.heap:
            self._deliver_mail(last_serial, last_posted, errors)
        if self._roster is not None:
            self._roster.tick_agents(dt, errors)
        for agent, is_plain in shuffled_agents:
            try:
                if is_plain or not agent.sits_out(dt):
                    agent.brain.tick(dt if is_plain else dt * agent.speed)
            except Exception as error:
                errors.append(error)

    def _play_round(self, perform: Perform, errors: list[Exception]) -> None:
        self._drop_roster()
        order = self._in_next_order()
        places = enumerate(order, 1) if self._shuffle else ((each.serial, each) for each in order)
        self._ticks += 1
        turns, start = turns_in_round(places, self._ticks), time_of(self._board)
        for follower in self._followers:
            follower.tick_begins(1.0)
        try:
            self._deliver_mail(self._spawned, self._mailbox.posted, errors)
            play_round(turns, perform, self._board, start, errors)
        finally:
            self._time += 1.0
            try:
                end_round(self._board, start)
            except Exception as error:
                errors.append(error)

    def _drop_roster(self) -> None:
        if self._roster is not None:
            self._roster.wake_all()
            self._roster = None

    def _deliver_mail(self, last_serial: int, last_posted: int, errors: list[Exception]) -> None:
        while message := self._mailbox.take_next(self._time, last_posted):
            waiting = [agent for agent in self._recipients(message) if agent.serial <= last_serial]
            self._mailbox.deliver(message, waiting, errors)

    def _in_next_order(self) -> Iterable[Agent]:
        """The agents, in their order for the tick that is about to begin."""
        if not self._shuffle:
            return self._agents.values()
        assert self._lives.seed is not None
        return shuffled(self._agents.values(), stream_for_order(self._lives.seed, self._ticks + 1))

    def _new_name(self, machine: object) -> str:
        names = (f"{name_of(machine)} {number}" for number in count(self._spawned + 1))
        return next(
            name for name in names if name not in self._agents and name not in self._starting
        )

    def _recipients(self, message: Message) -> list[Agent]:
        if message._to is not None:
            agent = self._agents.get(message._to)
            return [agent] if agent and message._addressee in (None, agent.serial) else []
        if message._group is not None:
            return list(self._groups.get(message._group, {}).values())
        return list(self._agents.values())

    def _enlist(self, agent: Agent, *, is_new: bool = True) -> None:
        self._agents[agent.brain.name] = agent
        self._phases.add(agent, self._ticks)
        if agent.group is not None:
            self._groups.setdefault(agent.group, {})[agent.brain.name] = agent
        if self._roster is not None:
            self._roster.note(agent)
        for follower in self._followers if is_new else ():
            follower.spawned(agent.brain)

    def _discharge(self, name: str) -> Agent:
        agent = self._agents.pop(name)
        self._phases.remove(agent)
        if agent.group is not None:
            del self._groups[agent.group][name]
            if not self._groups[agent.group]:
                del self._groups[agent.group]
        if self._roster is not None:
            self._roster.remove(agent)
        return agent


def _checked_every(every: Any, place: str) -> int:
    if not hasattr(every, "__index__") or every < 1:
        raise DefinitionError(f"{place}: every is {every!r}. Give a whole number, 1 or more.")
    return int(every)
