"""What a plan's search costs, and what its cache saves."""

from functools import reduce
from itertools import product
from operator import and_
from types import SimpleNamespace
from unittest.mock import patch

from pyperplan.search import breadth_first_search
from pyperplan.task import Operator
from pyperplan.task import Task as Problem

from aikit import World, value
from aikit.chart.definition import declaration_of
from aikit.tasks import action, loop, plan, step
from aikit.tasks.plans import planner
from benchmarks.harness import Contender, ns, race, table, times

ROOMS, HANDS = ("a", "b"), ("left", "right")
PARTS, TOOLS = [f"part{n}" for n in range(6)], ["saw", "drill"]
AGENTS, DT = 200, 0.1


def path(name):
    return value(SimpleNamespace, name)


def gripper(balls):
    """A robot with two hands carries balls from room a to room b."""
    robot = path("robot")
    actions = [action(f"go {to}", when=robot.ne(to), sets={robot: to}) for to in ROOMS]
    for name, room, side in product(balls, ROOMS, HANDS):
        ball, is_free, is_here = path(name), path(side), robot.eq(room)
        can_pick = is_here & ball.eq(room) & is_free.eq(True)
        actions += [
            action("pick", when=can_pick, sets={ball: side, is_free: False}),
            action("drop", when=is_here & ball.eq(side), sets={ball: room, is_free: True}),
        ]
    task = plan("gripper", reduce(and_, [path(name).eq("b") for name in balls]), *actions)
    return task, SimpleNamespace(robot="a", left=True, right=True, **dict.fromkeys(balls, "a"))


def their_gripper(balls):
    operators = [
        Operator(f"go {to}", {f"robot {at}"}, {f"robot {to}"}, {f"robot {at}"})
        for at, to in (ROOMS, ROOMS[::-1])
    ]
    for ball, room, side in product(balls, ROOMS, HANDS):
        here, down, held = {f"robot {room}"}, {f"{ball} {room}", side}, {f"{ball} {side}"}
        operators += [
            Operator("pick", here | down, held, down),
            Operator("drop", here | held, down, held),
        ]
    start = frozenset({"robot a", *HANDS, *(f"{ball} a" for ball in balls)})
    facts = frozenset().union(*(each.add_effects for each in operators))
    return Problem("gripper", facts, start, frozenset(f"{b} b" for b in balls), operators)


def workshop():
    """Six parts, each made by hand or with one of two tools: 20 actions, of which 8 are best."""

    def making(name, cost, when=None):
        task = step(name, seconds=1, do=lambda ctx: setattr(ctx, name, True))
        return action(task, when=when, sets={path(name): True}, cost=cost)

    actions = [making(tool, 2) for tool in TOOLS]
    for number, part in enumerate(PARTS):
        best, other = (path(TOOLS[(number + n) % 2]) for n in (0, 1))
        actions += [making(part, 4), making(part, 1, best), making(part, 3, other)]
    return plan("build", reduce(and_, [path(part).eq(True) for part in PARTS]), *actions)


def empty_bench():
    return SimpleNamespace(built=0, **dict.fromkeys(PARTS + TOOLS, False))


def without_cache(run):
    def uncached():
        with patch.object(planner, "CACHE_SIZE", 0):
            run()

    return uncached


def asking(task, ctx, count, *, caches):
    """A pick's work, from reading the context to the answer."""
    asked, lengths, out = declaration_of(task).kind._planner, set(), frozenset()

    def run():
        for _ in range(count):
            present = asked.look_at(ctx)
            answer = asked.is_at_goal(present) or asked.answer(present, out)
        lengths.add(len(answer.series))

    return Contender(run if caches else without_cache(run), count, lambda: lengths)


def their_search(problem):
    lengths = set()
    return Contender(lambda: lengths.add(len(breadth_first_search(problem))), 1, lambda: lengths)


def working(agents, *, caches):
    """Each agent builds again and again. An action takes ten ticks, and a round is one action."""

    def start_again(ctx):
        vars(ctx).update(vars(empty_bench()), built=ctx.built + 1)

    world, task = World(), loop(step(workshop(), do=start_again))
    with patch.object(planner, "CACHE_SIZE", planner.CACHE_SIZE * caches):
        for number in range(agents):
            world.spawn(str(number), task, empty_bench()).tick(number % 80 * DT)

    def run():
        for _ in range(10):
            world.tick(DT)

    return Contender(
        run if caches else without_cache(run), 10 * agents, lambda: [vars(b.ctx) for b in world]
    )


def report(size):
    is_full = size.guards >= AGENTS
    balls = [f"ball{n}" for n in range(6 if is_full else 2)]
    agents = AGENTS if is_full else size.guards
    races = {
        f"gripper with {len(balls)} balls: pyperplan's breadth-first search, and ours": (
            their_search(their_gripper(balls)),
            asking(*gripper(balls), 1, caches=False),
        ),
        "20 actions and 8 steps: a search, and a known situation": (
            asking(workshop(), empty_bench(), 5, caches=False),
            asking(workshop(), empty_bench(), 1000, caches=True),
        ),
        f"a tick of one of {agents} agents on that plan: without the cache, and with it": (
            working(agents, caches=False),
            working(agents, caches=True),
        ),
    }
    rows = []
    for title, (first, second) in races.items():
        cost = race({"first": first, "second": second}, size.rounds)
        rows.append([title, *map(ns, cost.values()), times(*cost.values())])
    table("Plans", ["Work", "First", "Second", "Ratio"], rows)
