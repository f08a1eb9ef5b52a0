"""Five guards in two squads run one machine, while an intruder walks through.

The red squad has a guard of each style: Cy is built by his constructor, Di from a service locator,
and Ed is bound to the squad's blackboard. What one of them sees, all three know, until it goes
stale. Ana and Bo are the blue squad, and hear nothing of it.
"""

import argparse
import math
from collections import deque
from random import Random
from typing import Protocol

from attrs import define

from aikit import Change, State, StateMachine, Tokens, World, bind, condition, value
from aikit.blackboard import Blackboard, Key, Write, shared
from aikit.debug import Recorder
from aikit.services import ServiceLocator

Cell = tuple[int, int]

MAP = """\
##############################
#.......#....................#
#.......#....................#
#.......#.....##......##.....#
#.......#.....##......##.....#
#####.###....................#
#............................#
#####.###....................#
#.......#.....##......##.....#
#.......#.....##......##.....#
#.......#....................#
##############################""".splitlines()
WALLS = {(x, y) for y, row in enumerate(MAP) for x, tile in enumerate(row) if tile == "#"}
DT = 1 / 20

SEEN = Key("seen", Cell | None, default=None, ttl=5.0)


class Pathfinder(Protocol):
    def next_cell(self, start: Cell, goal: Cell) -> Cell: ...


class GridPathfinder:
    def next_cell(self, start: Cell, goal: Cell) -> Cell:
        towards_goal, frontier = {goal: goal}, deque([goal])
        while frontier and start not in towards_goal:
            x, y = frontier.popleft()
            for cell in (x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1):
                if cell not in WALLS and cell not in towards_goal:
                    towards_goal[cell] = x, y
                    frontier.append(cell)
        return towards_goal.get(start, start)


@define
class Body:
    at: Cell
    stride: float = 0.0

    def walk(self, goal: Cell, nav: Pathfinder, cells: float) -> None:
        self.stride += cells
        if self.stride >= 1:
            self.stride -= 1
            self.at = nav.next_cell(self.at, goal)


@define
class Intruder:
    """Walks in, works on the safe for a while, and leaves by a hatch."""

    body: Body
    safe: Cell
    hatch: Cell
    work_left: float
    inside: bool = True

    def act(self, nav: Pathfinder, dt: float) -> None:
        if self.body.at == self.safe and self.work_left > 0:
            self.work_left -= dt
        else:
            self.body.walk(self.safe if self.work_left > 0 else self.hatch, nav, 5 * dt)
            self.inside = self.work_left > 0 or self.body.at != self.hatch


@define
class Kit:
    """What every guard has."""

    body: Body
    route: list[Cell]
    nav: Pathfinder
    intruder: Intruder
    attackers: Tokens


@define
class SharingGuard(Kit):
    """Holds a board, so its constructor or a locator can put it in a squad."""

    board: Blackboard
    seen = shared(SEEN)


@define
class BoundGuard(Kit):
    """Knows of no board. bind() connects `seen` to the key of that name."""

    seen: Cell | None = None


# The context: all that a state may touch. No state can tell the two apart.
Guard = SharingGuard | BoundGuard


@value
def distance(ctx: Guard) -> float:
    return math.dist(ctx.body.at, ctx.intruder.body.at) if ctx.intruder.inside else math.inf


@condition
def sees_intruder(ctx: Guard) -> bool:
    (x, y), (far_x, far_y) = ctx.body.at, ctx.intruder.body.at
    line = ((round(x + (far_x - x) * i / 8), round(y + (far_y - y) * i / 8)) for i in range(9))
    return distance(ctx) < 5 and WALLS.isdisjoint(line)


@condition
def alerted(ctx: Guard) -> bool:
    return ctx.seen is not None


class Watch(State[Guard]):
    def update(self, ctx: Guard, dt: float) -> None:
        if sees_intruder(ctx):
            ctx.seen = ctx.intruder.body.at  # this tells the squad


@define
class Patrol(State[Guard]):
    waypoint: int = 0  # kept while combat lies on top

    def update(self, ctx: Guard, dt: float) -> None:
        if ctx.body.at == ctx.route[self.waypoint]:
            self.waypoint = (self.waypoint + 1) % len(ctx.route)
        ctx.body.walk(ctx.route[self.waypoint], ctx.nav, 2 * dt)


class Chase(State[Guard]):
    def update(self, ctx: Guard, dt: float) -> None:
        if ctx.seen is not None and distance(ctx) > 1:
            ctx.body.walk(ctx.seen, ctx.nav, 3 * dt)


class Attack(State[Guard]):
    pass


combat = StateMachine[Guard]("combat", Chase, Attack)
combat.go(Chase, to=Attack, when=distance < 1.5)
combat.go(Attack, to=Chase, when=distance > 2.5)
combat.limit(Attack, lambda ctx: ctx.attackers)

guard = StateMachine[Guard]("guard", Patrol, combat, global_state=Watch)
guard.push(Patrol, to=combat, when=alerted)
guard.pop(combat, when=~alerted)


def build(seed: int) -> tuple[World, Intruder]:
    rng, world, nav = Random(seed), World(), GridPathfinder()
    safe = rng.randint(17, 20), rng.randint(5, 7)
    intruder = Intruder(Body((28, 6)), safe, hatch=(28, 1), work_left=rng.uniform(5, 7))
    attackers = Tokens(2)

    services = ServiceLocator()
    services.register(Pathfinder, nav)
    services.register(Intruder, intruder)
    services.register(Tokens, attackers)
    red, blue = (world.board.child(name, keys=[SEEN]) for name in ("red", "blue"))

    def by_constructor(board: Blackboard, route: list[Cell]) -> Guard:
        return SharingGuard(Body(route[0]), route, nav, intruder, attackers, board)

    def by_locator(board: Blackboard, route: list[Cell]) -> Guard:
        scope = services.child()
        scope.register(Blackboard, board)
        return bind(SharingGuard, scope, body=Body(route[0]), route=route)

    def by_blackboard(board: Blackboard, route: list[Cell]) -> Guard:
        return bind(BoundGuard, board, services, body=Body(route[0]), route=route)

    for name, squad, make, route in [
        ("ana", blue, by_constructor, [(1, 1), (7, 1), (7, 4), (1, 4)]),
        ("bo", blue, by_locator, [(1, 8), (7, 8), (7, 10), (1, 10)]),
        ("cy", red, by_constructor, [(10, 1), (12, 1), (20, 1), (20, 2)]),
        ("di", red, by_locator, [(13, 6), (11, 5), (10, 5), (10, 8)]),
        ("ed", red, by_blackboard, [(10, 10), (19, 10), (19, 8), (12, 10)]),
    ]:
        # A board of the guard's own says who wrote what, and could move() to the other squad.
        world.spawn(name, guard, make(squad.child(name), route), group=squad.name)

    def report(write: Write[Cell | None]) -> None:
        if write.writer is None:
            print(f"{world.time:5.2f}s  red   the sighting at {write.old} has gone stale")
        elif not isinstance(write.old, tuple):
            print(f"{world.time:5.2f}s  {write.writer.name:4}  tells red: intruder at {write.new}")

    red.observe(SEEN, report)
    return world, intruder


def narrate(world: World) -> None:
    def report(change: Change) -> None:
        line = f"{world.time:5.2f}s  {change.brain.name:4}  {change.old[0]} -> {change.new[0]}"
        patrol = change.brain.find(Patrol)
        note = {"push": "leaves", "pop": "returns to"}.get(change.op)
        waypoint = f"; {note} waypoint {patrol.waypoint}" if note and patrol else ""
        print(f"{line:46} {change.cause}{waypoint}")

    for brain in world:
        brain.observe(report)


def record(world: World, intruder: Intruder) -> Recorder:
    return Recorder(
        world,
        position=lambda ctx: ctx.body.at,
        markers=lambda: {"intruder": intruder.body.at if intruder.inside else None},
        walls=[(x - 0.5, y - 0.5, 1, 1) for x, y in sorted(WALLS)],
    )


def play(world: World, intruder: Intruder, seconds: float) -> None:
    nav = GridPathfinder()
    for _ in range(round(seconds / DT)):
        if intruder.inside:
            intruder.act(nav, DT)
            if not intruder.inside:
                print(f"{world.time:5.2f}s        the intruder is out of the hatch")
        world.tick(DT)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replay", metavar="FILE", help="also write a replay page, as HTML")
    options = parser.parse_args(arguments)

    world, intruder = build(options.seed)
    narrate(world)
    recorder = record(world, intruder) if options.replay else None
    play(world, intruder, seconds=25)
    calm = [brain.name for brain in world if brain.previous is None]
    print(f"Never alerted: {', '.join(calm)}.")
    if recorder is not None:
        recorder.write_replay(options.replay, title="Squad")
        print(f"Open {options.replay} in a browser.")


if __name__ == "__main__":
    main()
