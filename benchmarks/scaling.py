"""What must not grow: cost with the size of things, and memory with time."""

import gc
import tracemalloc
from functools import partial

from aikit import StateMachine, World, all_of, bind
from aikit.blackboard import Blackboard, Facts, Key
from benchmarks import guards
from benchmarks.guards import Guard
from benchmarks.harness import Contender, ns, race, table, times
from benchmarks.ticks import bare, outcomes, ticking


def by_agents(size):
    def crowd(count):
        distances = guards.distances(count)
        floor = [guards.HandWritten(distance) for distance in distances]
        ours = bare(guards.machine(), map(Guard, distances), size.ticks)
        return ours, ticking(floor, size.ticks, list)

    (few, few_by_hand), (many, many_by_hand) = crowd(size.guards), crowd(size.scale)
    contenders = {
        "few": few,
        "many": many,
        "few by hand": few_by_hand,
        "many by hand": many_by_hand,
    }
    cost = race(contenders, size.rounds, same_work=False)
    span = f"{size.guards:,} to {size.scale:,} agents"
    yield f"a tick, {span}", cost["few"], cost["many"]
    yield f"a hand-written tick, {span}", cost["few by hand"], cost["many by hand"]


def by_states(size):
    def on_ring(states, spread):
        machine = guards.ring(states)
        places = [f"Patrol{i * spread % (states // 4)}" for i in range(size.guards)]
        contexts = map(Guard, guards.distances(size.guards))
        brains = [machine.start(ctx, at=at) for ctx, at in zip(contexts, places, strict=True)]
        # Code is generated when a state is first reached, so take one brain around the ring.
        scout = machine.start(Guard(50.0))
        for _ in range(states * 22):
            scout.tick(1.0)
        return ticking(brains, size.ticks, lambda: outcomes(brains))

    cost = race(
        {
            "small": on_ring(4, 0),
            "together": on_ring(size.states, 0),
            "apart": on_ring(size.states, 7),
        },
        size.rounds,
    )
    span = f"4 to {size.states:,} states"
    yield f"a tick, {span}, agents in the same few", cost["small"], cost["together"]
    yield f"a tick, {span}, each agent in its own", cost["small"], cost["apart"]


def by_waiting(size):
    def waiting(count):
        world = World()
        for number in range(count):
            world.board[Key(str(number), int, ttl=1e9)] = number
            world.post(number, delay=1e9)
        return Contender(lambda: [world.tick(1.0) for _ in range(5000)], 5000, lambda: world.time)

    cost = race({"one": waiting(1), "many": waiting(size.scale)}, size.rounds)
    yield (
        f"an empty world's tick, 1 to {size.scale:,} expiring keys and messages",
        cost["one"],
        cost["many"],
    )


def by_facts(size):
    facts = Facts("facts", int, int, ttl=1e9)
    keys = [Key(str(number), int, ttl=1e9) for number in range(size.scale)]

    def waiting(count):
        world = World()
        world.board[facts] = dict.fromkeys(range(count), 0)
        return Contender(lambda: [world.tick(1.0) for _ in range(5000)], 5000, lambda: world.time)

    cost = race({"one": waiting(1), "many": waiting(size.scale)}, size.rounds)
    yield f"an empty world's tick, 1 to {size.scale:,} expiring facts", cost["one"], cost["many"]

    def writing_and_expiring(board, target, ids):
        def run():
            for id in ids:
                target[id] = 1
            board.advance(1e9)

        return Contender(run, size.scale, board.items)

    of_keys, of_facts = Blackboard(keys=keys), Blackboard(keys=[facts])
    contenders = {
        "keys": writing_and_expiring(of_keys, of_keys, keys),
        "facts": writing_and_expiring(of_facts, of_facts[facts], range(size.scale)),
    }
    cost = race(contenders, min(size.rounds, 5))
    yield (
        f"a write and its expiry, {size.scale:,} keys to as many facts",
        cost["keys"],
        cost["facts"],
    )


def wide(states):
    return guards.ring(states).start(Guard(50.0))


def long(terms):
    machine = StateMachine("long", "a", "b")
    machine.go("a", to="b", when=all_of(*(guards.hp > -number for number in range(terms))))
    return machine.start(Guard(50.0))


def deep(levels):
    machine = "core"
    for level in range(levels):
        machine = StateMachine(str(level), machine, "side")
    return machine.start(None)


def crowded(agents):
    world, machine = World(), guards.machine()
    for number in range(agents):
        world.spawn(str(number), machine, Guard(50.0))
    return world


def building(size):
    """Time and memory for each unit, at a tenth of the size and at the whole."""
    for unit, build, most in [
        ("state", wide, size.states),
        ("term", long, size.states // 10),
        ("level", deep, 100),
        ("agent", crowded, size.scale),
    ]:
        counts = most // 10, most
        cost = race({n: Contender(partial(build, n), n, list) for n in counts}, 3, same_work=False)
        small, large = (_bytes_kept(partial(build, n)) / n for n in counts)
        span = f"each {unit}, {counts[0]:,} to {most:,}"
        yield [
            span,
            ns(cost[most]),
            times(*reversed(cost.values())),
            f"{large:,.0f}",
            times(large, small),
        ]


def _bytes_kept(build):
    gc.collect()
    tracemalloc.start()
    kept = build()
    gc.collect()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del kept
    return used


def soak(ticks):
    """Bytes in use at each quarter of a run in which agents, boards and observers come and go."""
    world, machine, key = World(), guards.machine(), Key("effort", float, default=0.0, ttl=50.0)
    squad, members, used = world.board.child("squad", keys=[key]), [], []
    tracemalloc.start()
    for tick in range(1, ticks + 1):
        if tick % 20 == 0:
            board = squad.child(str(tick))
            board.observe(key, id)
            world.spawn(
                board.name, machine, bind(Guard, board, distance=31.0), group=board.name
            ).observe(id)
            members.append((board, world.post("timeout", to=board.name, delay=1e9)))
            if len(members) > 4:
                board, timeout = members.pop(0)
                timeout.cancel()
                world.despawn(board.name)
                board.close()
        world.tick(1.0)
        if tick % (ticks // 4) == 0:
            gc.collect()
            used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    return used


def report(size):
    measured = [*by_agents(size), *by_states(size), *by_waiting(size), *by_facts(size)]
    rows = [[work, ns(small), ns(large), times(large, small)] for work, small, large in measured]
    table("Scaling", ["Work", "Small", "Large", "Growth"], rows)
    table("Building and starting", ["Of", "Time", "Growth", "Bytes", "Growth"], building(size))
    used = ", ".join(f"{each / 1000:.0f} kB" for each in soak(size.soak))
    print(f"\nMemory at each quarter of {size.soak:,} ticks of spawning and despawning: {used}.")
