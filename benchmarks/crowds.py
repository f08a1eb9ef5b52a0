"""Crowds against hand-written Numba loops, brains and Mesa; their compile times; their memory."""

import gc
import subprocess
import sys
import tracemalloc
from itertools import count
from math import isqrt
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from numba import njit

from aikit import State, StateMachine, World, value
from aikit.crowd import Crowd
from benchmarks import guards, miners
from benchmarks.guards import Guard
from benchmarks.harness import Contender, race, table, times

COMPARED = 200  # the agents whose states and fields must agree


@njit(nogil=True)
def hand_written_guards(dt, states, distance, hp, effort):
    for i in range(len(states)):
        state = states[i]
        if hp[i] <= 0.0 and state != 3:
            states[i] = 3
        elif state == 0:
            if distance[i] < 30.0 and not hp[i] < 10.0:
                states[i] = 1
            else:
                distance[i] -= dt
                effort[i] += dt
        elif state == 1:
            if distance[i] < 10.0 and not hp[i] < 5.0:
                states[i] = 2
            elif distance[i] > 200.0:
                states[i] = 0
            else:
                distance[i] -= dt
                effort[i] += dt
        elif state == 2:
            if distance[i] > 15.0 and not hp[i] < 5.0:
                states[i] = 1
            else:
                hp[i] -= dt
                effort[i] += dt
        elif hp[i] >= 20.0 and not distance[i] < 30.0:
            states[i] = 0
        else:
            hp[i] += dt
            distance[i] += dt + dt


def guard_fields(agents):
    distance = np.random.default_rng(1).integers(30, 115, agents).astype(float)
    return {"distance": distance, "hp": np.full(agents, 20.0), "effort": np.zeros(agents)}


def miner_fields(agents):
    rows = (
        np.random.default_rng(1).integers([-150, 0, 0], [30, 170, 200], (agents, 3)).astype(float)
    )
    return {
        "x": rows[:, 0].copy(),
        "threat": rows[:, 1].copy(),
        "energy": rows[:, 2].copy(),
        "load": np.zeros(agents),
    }


def contender(tick, agents, ticks, result, warm_up):
    def run(ticks=ticks):
        for _ in range(ticks):
            tick(1.0)

    run(warm_up)
    return Contender(run, agents * ticks, result)


def outcomes(brains, fields):
    leaves = [brain.active[0].rpartition("/")[2] for brain in brains]
    return leaves, *([getattr(brain.ctx, name) for brain in brains] for name in fields)


def as_crowd(machine, context, fields, agents, shuffle=False):
    crowd = Crowd(machine, context, shuffle=shuffle)
    ids = crowd.spawn(agents, **fields)
    return crowd.tick, lambda: outcomes([crowd.brain(id) for id in ids[:COMPARED]], fields)


def as_brains(machine, context, fields, agents, shuffle=False):
    world = World(shuffle=shuffle)
    for number, row in enumerate(zip(*(each.tolist() for each in fields.values()), strict=True)):
        world.spawn(str(number), machine, context(*row))
    return world.tick, lambda: outcomes(list(world)[:COMPARED], fields)


def read_out(names, states, fields):
    leaves = [names[state] for state in states[:COMPARED]]
    return leaves, *(each[:COMPARED].tolist() for each in fields.values())


def guards_by_hand(fields, agents):
    states = np.zeros(agents, np.int8)
    return (
        lambda dt: hand_written_guards(dt, states, *fields.values()),
        lambda: read_out(guards.NAMES, states, fields),
    )


def miners_by_hand(fields, agents):
    leaf, depth, clock = np.zeros(agents, np.int8), np.zeros(agents, np.int8), count(1.0)
    kept = leaf, np.zeros(agents), np.zeros((2, agents), np.int8), np.zeros((2, agents)), depth
    return (
        lambda dt: miners.hand_written(next(clock), dt, *kept, *fields.values()),
        lambda: read_out(miners.LEAVES, leaf, fields),
    )


def tick_rows(size, title, machine, context, fields_of, by_hand, sizes, warm_up):
    """Brains run only the smallest size. All sizes begin with the same agents."""
    entries = {("brains", sizes[0]): as_brains(machine, context, fields_of(sizes[0]), sizes[0])}
    for agents in sizes:
        entries["crowd", agents] = as_crowd(machine, context, fields_of(agents), agents)
        entries["hand", agents] = by_hand(fields_of(agents), agents)
    contenders = {
        f"{name} {agents}": contender(tick, agents, size.ticks, result, warm_up)
        for (name, agents), (tick, result) in entries.items()
    }
    cost = race(contenders, size.rounds)
    for agents in sizes:
        crowd, hand, brains = (
            cost[x] for x in (f"crowd {agents}", f"hand {agents}", f"brains {sizes[0]}")
        )
        yield [
            f"{title}, {agents:,} agents",
            f"{crowd:.1f} ns",
            times(crowd, hand),
            times(brains, crowd),
        ]


def shuffling_row(size, title, make, agents):
    """The guards do not meet, so their order changes no result."""
    contenders = {}
    for shuffle in (False, True):
        tick, result = make(guards.machine(), Guard, guard_fields(agents), agents, shuffle)
        contenders[f"{title}, shuffle={shuffle}"] = contender(tick, agents, size.ticks, result, 20)
    in_order, shuffled = race(contenders, size.rounds).values()
    return [
        f"{title} of {agents:,}",
        f"{in_order:.1f} ns",
        f"{shuffled:.1f} ns",
        times(shuffled, in_order),
    ]


def epidemic(walkers, days):
    """Both run the whole outbreak, a day each in turn. Their draws differ, so their results do."""
    from benchmarks.epidemic import Town
    from examples.outbreak.town import Scenario, populate

    scenario = Scenario(walkers, isqrt(walkers // 6), first_cases=walkers // 100)
    crowd, town = populate(scenario), Town(scenario)
    spent = {"crowd": 0.0, "Mesa": 0.0}
    for _ in range(days * scenario.ticks_a_day):
        for name, step in (("crowd", lambda: crowd.tick(town.dt)), ("Mesa", town.step)):
            began = process_time()
            step()
            spent[name] += process_time() - began
    healthy = [each / walkers for each in (crowd.counts()["Healthy"], town.healthy())]
    if abs(healthy[0] - healthy[1]) > 10 / walkers**0.5:
        raise SystemExit(f"the crowd and Mesa left {healthy} of the walkers healthy")
    each = spent["crowd"] * 1e9 / walkers / crowd.ticks
    print(
        f"\nAn epidemic of {walkers:,} for {days} days takes {each:.0f} ns for an agent's tick, "
        f"{times(spent['Mesa'], spent['crowd'])} as fast as Mesa."
    )


def all_different(states):
    """A ring in which each state has an update and two rules that no other has."""

    def member(number):
        def update(self, ctx, dt):
            ctx.distance -= dt * (number + 2)
            ctx.effort += dt

        return type(f"S{number}", (State,), {"__slots__": (), "update": update})

    hp, distance = value(Guard, "hp"), value(Guard, "distance")
    m = StateMachine("ring", *map(member, range(states)))
    for number in range(states):
        m.go(f"S{number}", to=f"S{(number + 1) % states}", when=(distance < number) & ~(hp < 10))
        m.go(f"S{number}", to="S0", when=hp <= -number)
    return m


# All that a game waits for after importing aikit: importing Numba, compiling, and one tick.
_STARTUP = """
import sys, time
import aikit
began = time.process_time()
from aikit.crowd import Crowd
imported = time.process_time() - began
from benchmarks import crowds, miners
states = int(sys.argv[1])
if states == 12:
    machine, context, fields = miners.machine(), miners.Miner, crowds.miner_fields
else:
    machine, context, fields = crowds.all_different(states), crowds.Guard, crowds.guard_fields
began = time.process_time()
crowd = Crowd(machine, context, cache=sys.argv[2])
crowd.spawn(10, **fields(10))
crowd.tick(1.0)
print(imported, time.process_time() - began)
"""


def startup_row(states):
    with TemporaryDirectory() as cache:
        command = [sys.executable, "-c", _STARTUP, str(states), cache]
        runs = [[*map(float, subprocess.check_output(command).split())] for _ in range(2)]
    return [f"{states} states", f"{runs[0][0]:.1f} s", *(f"{run[1]:.1f} s" for run in runs)]


def bytes_for_each(agents):
    crowd, fields = Crowd(guards.machine(), Guard), guard_fields(agents)
    gc.collect()
    tracemalloc.start()
    crowd.spawn(agents, **fields)
    for _ in range(100):
        crowd.tick(1.0)
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return used / agents


def report(size):
    sizes = [size.scale, 10 * size.scale]
    guard = "the guard", guards.machine(), Guard, guard_fields, guards_by_hand, sizes, 100
    miner = (
        "12 states",
        miners.machine(),
        miners.Miner,
        miner_fields,
        miners_by_hand,
        sizes[:1],
        200,
    )
    rows = [*tick_rows(size, *guard), *tick_rows(size, *miner)]
    table("A crowd's tick", ["Work", "Time", "Of a hand-written loop", "Faster than brains"], rows)
    rows = [shuffling_row(size, "a world", as_brains, size.guards)]
    rows += [shuffling_row(size, "a crowd", as_crowd, agents) for agents in sizes]
    table("Shuffling guards", ["Work", "In order", "Shuffled", "Ratio"], rows)
    epidemic(max(size.scale, 3000), 40)
    print(f"\nA guard in a crowd takes {bytes_for_each(sizes[1]):.1f} bytes.")
    rows = [startup_row(states) for states in (12, size.states // 50)]
    table("Making a crowd", ["Machine", "Importing", "Compiling", "From the cache"], rows)
