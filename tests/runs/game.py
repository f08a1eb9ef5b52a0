"""Plays a case in a world, and says where two plays of it differ."""

from contextlib import contextmanager
from itertools import zip_longest
from math import isclose

from attrs import Factory, define

from aikit import AikitError, Pool, Tokens, World, bind
from tests.runs.vocabulary import ALARM, OWN_KEYS, THREATS, Agent, Boom, perform

AGENTS = ("ana", "bo", "cy")
SQUADS = ("red", "blue")
# So many of each that every agent can start. What is not needed for that is then taken away.
PLENTY = 24


@define
class Record:
    """All that a game could tell of one run."""

    hooks: list = Factory(list)
    results: list = Factory(list)  # what each input returned or raised
    tallies: list = Factory(list)  # how many hooks had run by the end of each tick
    sights: list = Factory(list)  # what the brains showed before each input


class Game:
    """A world with a case's agents. A way of running may replace the world between ticks."""

    def __init__(self, case, machine, paces):
        self.case, self.machine, self.record = case, machine, Record()
        self.bed_names = [f"bed {index}" for index in range(PLENTY)]
        self.loners = []  # those who have declared an alarm of their own
        self.begin_world(PLENTY)
        for name, every in zip(AGENTS, paces, strict=False):
            self.world.spawn(name, *self.recruit(name), every=every)
        self.tokens.capacity = case.tokens
        for bed in [bed for bed in self.bed_names if not self.beds.holder(bed)][1:]:
            self.beds.discard(bed)
            self.bed_names.remove(bed)

    def begin_world(self, capacity):
        self.world, self.log = World(seed=self.case.seed, shuffle=self.case.is_shuffled), []
        self.tokens, self.beds = Tokens(capacity), Pool(self.bed_names)
        self.boards = {name: self.world.board.child(name, keys=[ALARM, THREATS]) for name in SQUADS}
        self.boards |= {name: self.boards["red"].child(name, keys=OWN_KEYS) for name in AGENTS}
        for name in self.loners:
            self.boards[name].declare(ALARM)

    def recruit(self, name):
        given = {"tokens": self.tokens, "beds": self.beds, "log": self.log, "world": self.world}
        return self.machine, bind(Agent, self.boards[name], **given)

    @property
    def parts(self):
        """All that a copy must take in one call."""
        return self.world, self.log, self.tokens, self.beds, self.boards

    @parts.setter
    def parts(self, parts):
        self.world, self.log, self.tokens, self.beds, self.boards = parts

    def tally(self):
        self.record.tallies.append((len(self.record.hooks) + len(self.log),))

    def collect_hooks(self):
        self.record.hooks += self.log
        self.log.clear()

    @contextmanager
    def noting_errors(self):
        try:
            yield
        except* Boom as group:
            self.log.append(("raised", len(group.exceptions)))

    def tick(self, dt):
        with self.noting_errors():
            self.world.tick(dt)

    def apply(self, line):
        """Give one line of input to the world, or to each of its brains."""
        match line.split():
            case ["tick", dt]:
                self.tick(float(dt))
            case ["post", event, delay, *name]:
                self.world.post(event, delay=float(delay), to=next(iter(name), None))
            case ["write", name, *effect]:
                if name in self.world:
                    self.world[name].ctx.sends_left = 3
                    perform(self.world[name].ctx, " ".join(effect))
            case ["declare", name]:
                self.loners.append(name)
                self.boards[name].declare(ALARM)
            case ["hire", name]:
                if name not in self.world:
                    unless_refused(self.world.spawn, name, *self.recruit(name))
            case ["calm", name]:
                del self.boards[name][ALARM]
            case ["move", name, squad]:
                self.boards[name].move(to=self.boards[squad])
            case ["pace", every]:
                self.world.pace(AGENTS[0], every=int(every))
            case ["speed", speed]:
                self.world.pace(AGENTS[0], speed=float(speed))
            case _:
                for brain in self.world:
                    brain.ctx.sends_left = 3
                    with self.noting_errors():
                        self.record.results.append((line, apply_to(brain, line)))

    def look(self, time):
        for brain in self.world:
            seen = (brain.running, brain.active, brain.stack, repr(brain.outcome))
            times = (float(brain.time), float(brain.time_in_state))
            supplies = (self.tokens.free, *map(self.beds.holder, self.bed_names))
            best = brain.ctx.threats.best()
            known = (brain.ctx.alarm, *((best.id, best.value, best.confidence) if best else ()))
            self.record.sights.append((time, brain.name, *seen, *times, *supplies, *known))


def apply_to(brain, line):
    verb, _, rest = line.partition(" ")
    match verb:
        case "flip":
            return perform(brain.ctx, line)
        case "send" | "go" | "push":
            return getattr(brain, verb)(rest)
        case "restart":
            return unless_refused(brain.restart)
    return getattr(brain, verb)()


def unless_refused(start, *arguments):
    try:
        return start(*arguments)
    except AikitError as error:
        if "token" not in str(error) and "item" not in str(error):
            raise
        return "refused"


def first_difference(expected, found):
    """The index of the first entry that differs by more than rounding, or None."""
    if expected == found:
        return None
    pairs = enumerate(zip_longest(expected, found, fillvalue=()))
    return next((index for index, (one, other) in pairs if not is_alike(one, other)), None)


def is_alike(one, other):
    return len(one) == len(other) and all(
        a == b or (isinstance(a, float) and isinstance(b, float) and isclose(a, b, abs_tol=1e-6))
        for a, b in zip(one, other, strict=True)
    )
