"""What the recorder and the inspector cost a game: its frames, its memory, and each question."""

import gc
import json
import tracemalloc
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import thread_time_ns

from attrs import define
from websockets.sync.client import connect

from aikit import State, StateMachine, World, after, bind
from aikit.blackboard import Key
from aikit.debug import Inspector, Recorder, why_not
from aikit.tasks import choice, loop, option, sequence, wait
from benchmarks import guards
from benchmarks.harness import Contender, ns, race, table, times

AMMO = Key("ammo", int)


def guarded(count):
    world, machine = World(), guards.machine()
    for number, distance in enumerate(guards.distances(count)):
        world.spawn(str(number), machine, guards.Guard(distance))
    return world


def timed(act):
    """By the thread's own clock, which leaves out other programs and the inspector's server."""
    began = thread_time_ns()
    act()
    return thread_time_ns() - began


def ms(time):
    return f"{time / 1e6:,.2f} ms"


def spread(name, frames):
    frames, middle = sorted(frames), median(frames)
    return [
        name,
        ms(middle),
        ms(frames[len(frames) * 99 // 100]),
        ms(frames[-1]),
        times(frames[-1], middle),
    ]


def worst_frames(size):
    """The garbage collector is on, and the window fills and then moves on for half as long again.

    The two worlds take turns, so that a disturbance from outside shows in both.
    """
    window = size.ticks * 180 if size.guards >= 1000 else size.ticks
    plain, recorded = guarded(size.guards), guarded(size.guards)
    frames = {plain: [], recorded: []}
    with Recorder(recorded, window=window):
        gc.collect()
        for _ in range(window * 3 // 2):
            for world, found in frames.items():
                found.append(timed(lambda world=world: world.tick(1.0)))
        collection = timed(gc.collect)
    rows = [spread("plain", frames[plain]), spread("recorded", frames[recorded])]
    table(
        f"A frame of {size.guards:,} agents, with a window of {window:,} ticks",
        ["World", "Median", "99th percentile", "Worst", "Worst of median"],
        rows,
    )
    del recorded, frames, world
    gc.collect()
    without = timed(gc.collect)
    print(f"\nA full collection takes {ms(collection)} with the window, and {ms(without)} without.")


def memory(size):
    rows = []
    ticks = size.ticks * 10
    for max_bytes in (10**9, size.guards * ticks * 20):
        world = guarded(size.guards)
        with Recorder(world, max_bytes=max_bytes) as recorder:
            world.tick(1.0)
            tracemalloc.start()
            for _ in range(ticks):
                world.tick(1.0)
            held, _ = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        kept = len(recorder.ticks)
        rows.append(
            [f"{max_bytes:,}", f"{kept:,}", f"{held:,}", f"{held / kept / size.guards:.0f}"]
        )
    header = ["`max_bytes`", "Ticks kept", "Bytes held", "For each agent and tick"]
    table(f"The memory of {ticks:,} ticks of {size.guards:,} agents", header, rows)


@define
class Gunner:
    ammo: int


class Load(State[Gunner]):
    def update(self, ctx, dt):
        ctx.ammo += 1


def recorded_squad(agents, keys, ticks):
    machine = StateMachine("gunner", Load, "Fire", "Hide")
    machine.go(Load, to="Fire", when=after(5))
    machine.go("Fire", to=Load, when=after(5))
    machine.go(Load, to="Hide", on="alarm")
    world = World()
    for number in range(keys):
        world.board[Key(f"key {number}", list)] = [number]
    for number in range(agents):
        board = world.board.child(str(number), keys=[AMMO])
        board[AMMO] = 0
        world.spawn(str(number), machine, bind(Gunner, board))
    with Recorder(world, position=lambda ctx: (ctx.ammo, 0)) as recorder:
        for _ in range(ticks):
            world.post("noise", to="0")
            world.tick(1.0)
    return world, recorder


def others(size):
    """The tick's own benchmark has the guards. These are the things that cost more to record."""
    loading = StateMachine("gunner", Load)
    timed_step = loop(choice("c", option(sequence("s", wait(1e9), "rest"), 2), "idle"))

    def world_of(machine, context):
        world = World()
        for number in range(size.guards):
            world.spawn(str(number), machine, context(world.board, number))
        return world

    def on_a_board(root, number):
        board = root.child(str(number), keys=[AMMO])
        board[AMMO] = 0
        return bind(Gunner, board)

    def with_an_object(root, number):
        root[Key(str(number), Gunner)] = gunner = Gunner(0)
        return gunner

    subjects = {
        "a guard with no world": lambda: guards.machine().start(guards.Guard(50.0)),
        "a timed step in a loop of a choice": lambda: world_of(timed_step, lambda *_: None),
        "a write to a board in each tick": lambda: world_of(loading, on_a_board),
        "an object on a board, changed in place": lambda: world_of(loading, with_an_object),
    }
    rows = []
    for name, make in subjects.items():
        plain, recorded = make(), make()
        agents = size.guards if isinstance(plain, World) else 1
        ticks = size.ticks * size.guards // agents

        def contender(subject, agents=agents, ticks=ticks):
            return Contender(
                lambda: [subject.tick(1.0) for _ in range(ticks)], ticks * agents, None
            )

        with Recorder(recorded, window=60):
            both = {"plain": contender(plain), "recorded": contender(recorded)}
            cost = race(both, size.rounds, same_work=False)
        rows.append(
            [name, ns(cost["plain"]), ns(cost["recorded"]), times(cost["recorded"], cost["plain"])]
        )
    table("One agent's tick, recorded", ["With", "Plain", "Recorded", "Of plain"], rows)


def questions(sizes, folder):
    world, recorder = recorded_squad(*sizes)
    return {
        "recording it": lambda: recorded_squad(*sizes),
        "`why_not` of every brain": lambda: [why_not(brain, "Hide") for brain in world],
        "`Recorder.why_not` of every agent": lambda: [
            recorder.why_not(name, "Hide") for name in recorder.agents
        ],
        "`Recorder.why_not` of every tick": lambda: [
            recorder.why_not("0", "Hide", tick=tick) for tick in recorder.ticks
        ],
        "`history`": recorder.history,
        "`history` of every agent": lambda: [recorder.history(name) for name in recorder.agents],
        "`flickers`": recorder.flickers,
        "`save`": lambda: recorder.save(folder / "game.aikit"),
        "`write_replay`": lambda: recorder.write_replay(folder / "game.html"),
    }


def growth(size):
    """Four times as much should take at most about four times as long."""
    agents, keys, ticks = size.guards // 16 + 1, size.guards, size.guards // 10 + 2
    columns = {
        "4x the agents": [(agents, 1, ticks // 2), (4 * agents, 1, ticks // 2)],
        "4x the keys": [(2, keys, 4), (2, 4 * keys, 4)],
        "4x the ticks": [(2, 1, 4 * ticks), (2, 1, 16 * ticks)],
    }
    rows = {}
    with TemporaryDirectory() as folder:
        for pair in columns.values():
            small, large = (questions(sizes, Path(folder)) for sizes in pair)
            for name in small:
                both = {"small": small[name], "large": large[name]}
                cost = race(
                    {x: Contender(run, 1, None) for x, run in both.items()}, 2, same_work=False
                )
                rows.setdefault(name, [name]).append(times(cost["large"], cost["small"]))
    table("How the recorder's costs grow", ["Operation", *columns], list(rows.values()))


def polls(size):
    """A page is played by a client that asks what the real one does, on every frame."""
    world, rows = guarded(size.guards), []
    with Recorder(world) as recorder, Inspector(recorder) as inspector:

        def idle():
            for _ in range(1000):
                inspector.poll()

        cost = race({"idle": Contender(idle, 1000, None)}, size.rounds, same_work=False)
        for _ in range(size.ticks * 30):
            world.tick(1.0)
        origin = "/".join(inspector.url.split("/")[:3])
        for name in ("no page", "a page that follows"):
            address = f"ws{inspector.url.removeprefix('http')}socket"
            page = (
                connect(address, origin=origin, proxy=None, max_size=None)
                if "follows" in name
                else nullcontext()
            )
            with page as socket:
                rows.append(spread(name, list(watched(world, inspector, socket, size.ticks * 30))))
    header = ["With", "Median", "99th percentile", "Worst", "Worst of median"]
    table(f"`Inspector.poll` at {size.guards:,} agents", header, rows)
    print(f"\nIn a tight loop with no page, it takes {ns(cost['idle'])}.")


def watched(world, inspector, socket, frames):
    since, wants_moment, is_waiting = 0, False, False
    for _ in range(frames):
        if socket and not is_waiting:
            lanes = {"ask": "lanes", "since": since, "version": None}
            moment = {"ask": "moment", "agent": "0", "frame": since}
            socket.send(json.dumps(moment if wants_moment else lanes))
            is_waiting = True
        yield timed(inspector.poll)
        world.tick(1.0)
        try:
            answer = json.loads(socket.recv(timeout=0.001)) if socket else None
        except TimeoutError:
            continue
        if answer:
            document = answer["document"]
            since = document["first"] + len(document["ticks"]) - 1
            wants_moment, is_waiting = not wants_moment, False


def report(size):
    worst_frames(size)
    others(size)
    memory(size)
    growth(size)
    polls(size)
