"""What waiting costs, beside a behaviour tree in Rust and a discrete-event simulator."""

from typing import Annotated

import bonsai_bt as bonsai
import simpy
from attrs import define

from aikit import StateMachine, World, bind, value
from aikit.blackboard import Key
from aikit.tasks import call, loop, sequence, wait
from benchmarks.harness import Contender, ns, race, table, times

DT, NEVER = 1 / 60, 1e9
ALARM = Key("alarm", bool, default=False)


def count(tally):
    tally[0] += 1


def routine(seconds):
    return loop(sequence("routine", wait(seconds), call(count), wait(seconds)))


def in_simpy(agents, seconds, step, steps):
    """The game's loop steps it, as it does the others."""
    env, tallies = simpy.Environment(), [[0] for _ in range(agents)]

    def process(tally):
        while True:
            yield env.timeout(seconds)
            count(tally)
            yield env.timeout(seconds)

    def run():
        for _ in range(steps):
            env.run(env.now + step)

    for tally in tallies:
        env.process(process(tally))
    return run, tallies


def in_bonsai(agents, seconds, ticks):
    body = [bonsai.Wait(seconds), bonsai.Action("count"), bonsai.Wait(seconds)]
    tree, tallies = bonsai.While(bonsai.WaitForever(), body), [[0] for _ in range(agents)]
    trees = [bonsai.BT(tree, tally) for tally in tallies]

    def act(arguments, tally):
        count(tally)
        return bonsai.Status.Success, arguments.dt

    def run():
        for _ in range(ticks):
            for each in trees:
                each.tick(DT, act)

    return run, tallies


def ticking(world, ticks):
    def run():
        for _ in range(ticks):
            world.tick(DT)

    return run


def waiters(size, seconds):
    # Each round has the same whole number of calls, give or take a tick.
    agents, ticks = size.guards * 2, round(2 * seconds / DT) * (9 if seconds < 1 else 1)
    world, machine = World(), routine(seconds)
    tallies = [world.spawn(None, machine, [0]).ctx for _ in range(agents)]
    runs = {
        "aikit": (ticking(world, ticks), tallies),
        "bonsai-bt": in_bonsai(agents, seconds, ticks),
        "SimPy": in_simpy(agents, seconds, DT, ticks),
    }
    cost = race(
        {name: Contender(run, agents * ticks, counts.copy) for name, (run, counts) in runs.items()},
        min(size.rounds, 5),
    )
    ours = cost["aikit"]
    return [f"{seconds} s", ns(ours), times(ours, cost["bonsai-bt"]), times(ours, cost["SimPy"])]


def one_end(size):
    """Each tick ends one wait, and every second end has a call after it."""
    seconds, dt, machine = 1.0, 1.00001, routine(1.0)
    brains = [machine.start([0]) for _ in range(size.guards)]

    def run():
        for _ in range(size.ticks):
            for brain in brains:
                brain.tick(dt)

    theirs, tallies = in_simpy(size.guards, seconds, dt, size.ticks)
    ends = size.guards * size.ticks
    cost = race(
        {
            "aikit": Contender(run, ends, lambda: [brain.ctx for brain in brains]),
            "SimPy": Contender(theirs, ends, tallies.copy),
        },
        size.rounds,
    )
    return [ns(cost["aikit"]), ns(cost["SimPy"]), times(cost["aikit"], cost["SimPy"])]


@define
class Sentry:
    alarm: Annotated[bool, ALARM] = False


def sleepers(size):
    watcher = StateMachine("watcher", "idle", "alert")
    watcher.go("idle", to="alert", when=value(Sentry, "alarm"))
    machines = {"a time": wait(NEVER), "an event": wait(on="kick"), "a key": watcher}
    worlds = {name: World() for name in ("nothing", *machines)}
    for name, machine in machines.items():
        world = worlds[name]
        world.board.declare(ALARM)
        for _ in range(size.scale):
            world.spawn(None, machine, bind(Sentry, world.board))
    contenders = {
        name: Contender(ticking(world, size.guards), size.guards, lambda world=world: world.ticks)
        for name, world in worlds.items()
    }
    cost = race(contenders, size.rounds)
    return [[name, ns(cost[name]), times(cost[name], cost["nothing"])] for name in machines]


def report(size):
    table("The end of a timed step", ["aikit", "A SimPy timeout", "Ratio"], [one_end(size)])
    header = ["Wait", "Per agent and tick", "Of bonsai-bt", "Of SimPy"]
    rows = [waiters(size, seconds) for seconds in (0.11, 1.01, 5.01)]
    table(f"{size.guards * 2:,} agents that wait and call, at 60 Hz", header, rows)
    header = ["Waiting for", "One tick", "Of an empty world"]
    table(f"A world of {size.scale:,} sleepers", header, sleepers(size))
