"""What saving and restoring cost for each agent, and that ten times the agents cost no more."""

from attrs import Factory, define, field, frozen

from aikit import Me, Pool, State, StateMachine, World, after
from aikit.blackboard import Blackboard, Key
from aikit.saves import Saved, restore, save
from aikit.tasks import loop, sequence, step, wait
from benchmarks.harness import Contender, race, table, times

AMMO = Key("ammo", int, default=6)


@frozen
class Spot:
    x: float
    y: float


@define
class Walk(State):
    speed: float = 1.0
    trail: list[Spot] = Factory(list)

    def update(self, ctx, dt):
        self.trail.append(ctx.at)


@define
class Squad:
    morale: Saved[int] = 0


@define
class Guard:
    board: Blackboard
    beds: Pool[int]
    at: Saved[Spot]
    hp: Saved[int] = 100
    route: Saved[list[Spot]] = Factory(list)
    me: Me = field(factory=Me)


@define
class Member(Guard):
    squad: Squad = Factory(Squad)


GUARD = StateMachine("guard", loop(sequence("round", step(Walk, seconds=2), wait(1))), "sleep")
GUARD.go("round", to="sleep", when=after(60))
GUARD.claim("round", lambda ctx: ctx.beds)


def bare(count):
    """in one state, with no data"""
    world, machine = World(), StateMachine("door", "shut", "open")
    for _ in range(count):
        world.spawn(None, machine, None)
    return world


def guards(count, make=lambda number, *fields: Guard(*fields)):
    """in a task, with a claim, a board and saved fields"""
    world, beds = World(seed=1), Pool(range(count))
    for number in range(count):
        board = world.board.child(str(number), keys=[AMMO])
        board[AMMO] = number
        world.spawn(None, GUARD, make(number, board, beds, Spot(number, 0.5)))
    world.tick(0.5), world.tick(0.5)
    return world


def squads(count):
    """the same, where each five share a route and a squad"""
    shared = [([Spot(first, y) for y in range(5)], Squad()) for first in range(0, count, 5)]

    def make(number, *fields):
        route, squad = shared[number // 5]
        return Member(*fields, route=route, squad=squad)

    return guards(count, make)


def contenders(world):
    data = save(world)
    return {
        "save": Contender(lambda: save(world), len(world), lambda: save(world) == data),
        "restore": Contender(lambda: restore(world, data), len(world), lambda: True),
    }


def report(size):
    rows, counts = [], (size.guards, size.guards * 10)
    for make in (bare, guards, squads):
        few, many = (race(contenders(make(count)), min(size.rounds, 3)) for count in counts)
        cells = [(f"{few[verb] / 1000:.0f} µs", times(many[verb], few[verb])) for verb in few]
        rows.append([make.__doc__, *cells[0], *cells[1]])
    larger = f"Each of {counts[1]:,}"
    table(
        f"Saves, each of {counts[0]:,} agents", ["Agents", "Save", larger, "Restore", larger], rows
    )
