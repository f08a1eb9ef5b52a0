"""The cost of one agent's tick."""

from attrs import define

from aikit import World, bind
from aikit.blackboard import Blackboard, Key
from aikit.debug import Recorder
from aikit.services import ServiceLocator
from benchmarks import guards, peers
from benchmarks.guards import Guard, outcome
from benchmarks.harness import Contender, ns, race, table, times

FRAME_NS = 1e9 / 60


@define
class Navigator:
    pass


@define
class GuardWithService(Guard):
    nav: Navigator = None


def ticking(agents, ticks, result):
    def run():
        for _ in range(ticks):
            for agent in agents:
                agent.tick(1.0)

    return Contender(guards.own_copy(run), len(agents) * ticks, result)


def outcomes(brains):
    return [
        outcome(brain.active[0].split("/")[-1].rstrip("0123456789"), brain.ctx) for brain in brains
    ]


def bare(machine, contexts, ticks):
    brains = [machine.start(ctx) for ctx in contexts]
    return ticking(brains, ticks, lambda: outcomes(brains))


def generated_only(contexts, ticks):
    """For the profile: the rules and updates, without the clock and guards of `Brain.tick`."""
    machine = guards.machine()
    brains = [machine.start(ctx) for ctx in contexts]

    def run():
        for _ in range(ticks):
            for brain in brains:
                generated = brain._config.tick
                generated(brain, 1.0)

    return Contender(run, len(brains) * ticks, lambda: outcomes(brains))


def in_world(contexts, ticks, prepare=id):
    world, machine = World(), guards.machine()
    for number, ctx in enumerate(contexts):
        world.spawn(str(number), machine, ctx)
    prepare(world)

    def run():
        for _ in range(ticks):
            world.tick(1.0)

    return Contender(run, len(world) * ticks, lambda: outcomes(world))


def from_locator(distances):
    services = ServiceLocator()
    services.register(Navigator, Navigator())
    return [bind(GuardWithService, services, distance=distance) for distance in distances]


def from_boards(distances, live):
    root, keys = Blackboard(), {name: Key(name, float) for name in live}
    for number, distance in enumerate(distances):
        board = root.child(str(number), keys=keys.values())
        values = {"distance": distance, "hp": 20.0, "effort": 0.0}
        for name, key in keys.items():
            board[key] = values.pop(name)
        yield bind(Guard, board, **values)


def ours(distances, ticks):
    def plain():
        return map(Guard, distances)

    floor = [guards.HandWritten(distance) for distance in distances]
    return {
        "hand-written": ticking(
            floor, ticks, lambda: [outcome(guards.NAMES[g.state], g) for g in floor]
        ),
        "path values": bare(guards.machine(), plain(), ticks),
        "path values, the generated part alone": generated_only(plain(), ticks),
        "three levels deep": bare(guards.machine(deep=True), plain(), ticks),
        "`@condition` functions": bare(guards.machine(guards.BY_FUNCTION), plain(), ticks),
        "states with data": bare(guards.machine(visits=0), plain(), ticks),
        "through `World`": in_world(plain(), ticks),
        "through `World`, recorded": in_world(plain(), ticks, lambda w: Recorder(w, window=60)),
        "locator-bound context": bare(guards.machine(), from_locator(distances), ticks),
        "one field on a blackboard": bare(
            guards.machine(), from_boards(distances, ["distance"]), ticks
        ),
        "every field on a blackboard": bare(
            guards.machine(), from_boards(distances, ["distance", "hp", "effort"]), ticks
        ),
    }


def questions(size):
    """What a game asks of each brain in each frame, such as to choose a sprite."""
    machine = guards.machine(deep=True)
    brains = [machine.start(Guard(distance)) for distance in guards.distances(size.guards)]
    for brain in brains:
        for _ in range(50):
            brain.tick(1.0)
    patrol = machine.start(Guard(100.0)).state
    askers = {
        "`brain.state is Patrol`": lambda: [brain.state is patrol for brain in brains],
        "`brain.is_in(Patrol)`": lambda: [brain.is_in(patrol) for brain in brains],
        '`brain.is_in("Patrol")`': lambda: [brain.is_in("Patrol") for brain in brains],
    }
    cost = race(
        {name: Contender(ask, len(brains), ask) for name, ask in askers.items()}, size.rounds
    )
    floor = cost["`brain.state is Patrol`"]
    rows = [[name, ns(time), times(time, floor)] for name, time in cost.items()]
    table("One question", ["Question", "Time", "Of `brain.state`"], rows)


def report(size):
    distances = guards.distances(size.guards)
    mine = ours(distances, size.ticks)
    others = {
        "pysm": peers.with_pysm(distances, size.ticks),
        "pysm, three levels deep": peers.with_pysm(distances, size.ticks, deep=True),
        "transitions": peers.with_transitions(distances, size.ticks),
        "python-statemachine": peers.with_statemachine(distances, size.ticks),
        "sismic": peers.with_sismic(distances, size.ticks),
    }
    cost = race(mine | others, size.rounds)
    floor, plain = cost["hand-written"], cost["path values"]
    rows = []
    for name, time in cost.items():
        pysm = cost["pysm, three levels deep" if "deep" in name else "pysm"]
        lead = times(pysm, time) if name in mine else ""
        rows.append([name, ns(time), times(time, floor), times(time, plain), lead])
    table(
        "One tick",
        ["Contender", "Time", "Of hand-written", "Of path values", "Faster than pysm"],
        rows,
    )
    fitting = FRAME_NS / cost["through `World`"]
    print(f"\nA whole 60 Hz frame holds {fitting:,.0f} such ticks through a World.")
    questions(size)
