"""Thirty villagers eat, sleep and farm, as their needs decide, and run from the wolves.

Each errand claims its bed or field, waits for a path, walks it and does the work. A raid interrupts
it; the villager keeps the claim, and plans again from wherever it has fled to. Stop at any moment
with --save FILE, and --load FILE carries on exactly as if it had never stopped.

A villager who only waits costs nothing: the world skips it until its time is up, or a key that it
watches is written.
"""

import argparse
import math
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Annotated

from attrs import Factory, define, field

from aikit import Me, Pool, State, StateMachine, World, between, bind, condition, saves, value
from aikit.blackboard import Blackboard, Key
from aikit.saves import Saved, Unsaved
from aikit.tasks import Task, choice, loop, option, sequence, step, wait

Cell = tuple[int, int]

DT = 0.1
KEEP, HALL = (0, 0), (10, 2)

FOOD = Key("food", int, default=20)
RAID = Key("raid", bool, default=False)
# How many more ticks each search takes. It is on the board so that a save holds it.
SEARCHES = Key("searches", dict[tuple[Cell, Cell], int], factory=dict)


def towards(at: Cell, goal: Cell) -> Cell:
    x, y = (here + (there > here) - (there < here) for here, there in zip(at, goal, strict=True))
    return x, y


@define
class Planner:
    """Stands in for a pathfinder that takes some ticks over a route that it has not met before."""

    board: Blackboard
    waiting: list[tuple[Cell, Cell, Future[list[Cell]]]] = Factory(list)

    def request(self, start: Cell, goal: Cell) -> Future[list[Cell]]:
        self.board[SEARCHES].setdefault((start, goal), 2 + round(math.dist(start, goal) / 2))
        answer: Future[list[Cell]] = Future()
        self.waiting.append((start, goal, answer))
        self._deliver()
        return answer

    def work(self) -> None:
        self.board[SEARCHES] = {way: max(left - 1, 0) for way, left in self.board[SEARCHES].items()}
        self._deliver()

    def _deliver(self) -> None:
        for start, goal, answer in self.waiting:
            # A restore cancels the requests, and may take their searches off the board.
            if not answer.cancelled() and not self.board[SEARCHES][start, goal]:
                path = [start]
                while path[-1] != goal:
                    path.append(towards(path[-1], goal))
                answer.set_result(path[1:])
        self.waiting = [each for each in self.waiting if not each[2].done()]


@define
class Villager:
    planner: Unsaved[Planner]
    beds: Pool[Cell]
    fields: Pool[Cell]
    food: Annotated[int, FOOD]
    raid: Annotated[bool, RAID]
    at: Saved[Cell] = HALL
    # Needs follow from the time, so no update has to add them up.
    ate_at: Saved[float] = 0.0
    slept_at: Saved[float] = 0.0
    me: Me = field(factory=Me)

    @property
    def hunger(self) -> float:
        return (self.me.time - self.ate_at) / 20

    @property
    def fatigue(self) -> float:
        return (self.me.time - self.slept_at) / 30


class Live(State[Villager]):
    def enter(self, ctx: Villager) -> None:
        ctx.ate_at, ctx.slept_at = -ctx.me.random.uniform(0, 40), -ctx.me.random.uniform(0, 60)


@define
class Errand(State[Villager]):
    """What the steps of an errand share."""

    path: list[Cell] = Factory(list)


def plan(goal: Callable[[Villager], Cell], ctx: Villager) -> Future[list[Cell]]:
    return ctx.planner.request(ctx.at, goal(ctx))


def keep_path(ctx: Villager, path: list[Cell]) -> None:
    ctx.me.find(Errand).path = path


def take_a_step(ctx: Villager) -> None:
    if path := ctx.me.find(Errand).path:
        ctx.at = path.pop(0)


@condition
def arrived(ctx: Villager) -> bool:
    return not ctx.me.find(Errand).path


def errand(name: str, goal: Callable[[Villager], Cell], work: Task[Villager]) -> Task[Villager]:
    return sequence[Villager](
        name,
        wait(name="plan", future=partial(plan, goal), do=keep_path, timeout=5),
        step(loop(wait(0.2, name="walk", do=take_a_step)), until=arrived),
        work,
        global_state=Errand,
        restart=True,
    )


def have_a_meal(ctx: Villager) -> None:
    ctx.food, ctx.ate_at = ctx.food - 1, ctx.me.time


def wake_up(ctx: Villager) -> None:
    ctx.slept_at = ctx.me.time


def harvest(ctx: Villager) -> None:
    ctx.food += 1


def run(ctx: Villager) -> None:
    ctx.at = towards(ctx.at, KEEP)


def nearness(ctx: Villager, place: Cell) -> float:
    return -math.dist(ctx.at, place)


hunger, fatigue = value(Villager, "hunger"), value(Villager, "fatigue")
food, raid = value(Villager, "food"), value(Villager, "raid")

meal = wait(2, name="chew", fail_if=food < 1, do=have_a_meal)
eat = errand("eat", lambda ctx: HALL, meal)
sleep = errand(
    "sleep", lambda ctx: ctx.me.claimed(ctx.beds), wait(between(5, 8), name="snore", do=wake_up)
)
farm = errand("farm", lambda ctx: ctx.me.claimed(ctx.fields), wait(6, name="reap", do=harvest))

day = loop(
    choice[Villager](
        "day",
        option(eat, hunger, when=food > 0),
        option(sleep, fatigue),
        option(farm, 2 - food / 40),
        option(wait(between(1, 2), name="chat"), 1.2),
    )
)
flee = loop(wait(0.3, name="flee", do=run))

villager = StateMachine[Villager]("villager", day, flee, global_state=Live)
villager.claim(sleep, lambda ctx: ctx.beds, best=nearness)
villager.claim(farm, lambda ctx: ctx.fields, best=nearness)
villager.push(day, to=flee, when=raid.eq(True))
villager.pop(flee, when=raid.eq(False))


class Raid(State[Blackboard]):
    def enter(self, ctx: Blackboard) -> None:
        ctx[RAID] = True

    def exit(self, ctx: Blackboard) -> None:
        ctx[RAID] = False


wolves = loop(sequence[Blackboard]("wolves", wait(between(15, 30)), step(Raid, seconds=3)))


def build(seed: int) -> tuple[World, Planner]:
    world = World(seed=seed)
    for key in (FOOD, RAID, SEARCHES):
        world.board.declare(key)
    planner = Planner(world.board)
    beds = Pool([(x, y) for x in range(2, 6) for y in (6, 8)])
    fields = Pool([(x, y) for x in range(14, 22, 2) for y in (4, 7, 10)])
    world.spawn("wolves", wolves, world.board)
    for _ in range(30):
        ctx = bind(Villager, world.board, planner=planner, beds=beds, fields=fields)
        world.spawn(None, villager, ctx)
    return world, planner


def play(world: World, planner: Planner, ticks: int) -> None:
    for _ in range(ticks):
        world.tick(DT)
        planner.work()
        if world.ticks % 50 == 0:
            doing = Counter(brain.state for brain in world if brain.machine is villager)
            census = ", ".join(f"{count} {name}" for name, count in sorted(doing.items()))
            print(f"{world.time:4.0f}s  food {world.board[FOOD]:3}  {census}")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=120, help="how long to run")
    parser.add_argument("--load", type=Path, metavar="FILE", help="begin from this save")
    parser.add_argument("--save", type=Path, metavar="FILE", help="save at the end")
    options = parser.parse_args(arguments)

    world, planner = build(options.seed)
    if options.load:
        saves.restore(world, saves.load(options.load))
    play(world, planner, round(options.seconds / DT))
    if options.save:
        saves.dump(saves.save(world), options.save)


if __name__ == "__main__":
    main()
