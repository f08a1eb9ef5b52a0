"""What the ways of filling a context cost: a shared or bound field, and a spawn through `bind`."""

import timeit
from itertools import count

from attrs import define

from aikit import StateMachine, World, bind
from aikit.blackboard import Blackboard, Key, shared
from aikit.services import ServiceLocator
from benchmarks.harness import Contender, ns, race, table, times

SEEN = Key("seen", str | None, default=None, ttl=5.0)


class Nav:
    pass


class Audio:
    pass


@define
class Guard:
    hp: int
    nav: Nav
    audio: Audio
    seen: str | None = None
    speed: float = 1.0


@define
class Scout:
    board: Blackboard
    seen = shared(SEEN)


def fields(size):
    board = Blackboard(keys=[SEEN]).child("squad").child("guard")
    names = {"board": board, "SEEN": SEEN, "scout": Scout(board)}
    names["guard"] = bind(Guard, board, hp=1, nav=Nav(), audio=Audio())
    places = {"board": "board[SEEN]", "`shared`": "scout.seen", "bound": "guard.seen"}

    def repeating(statement):
        # Ten to a loop, so that the loop's own cost hardly counts.
        timer = timeit.Timer(f"{statement};" * 10, globals=names)
        return Contender(lambda: timer.timeit(size.guards), size.guards * 10, lambda: board[SEEN])

    for work, suffix in [("write", " = 'gate'"), ("read", "")]:
        cost = race({name: repeating(x + suffix) for name, x in places.items()}, size.rounds)
        for name in ("`shared`", "bound"):
            yield f"a {name} field's {work}", cost[name], f"a board's {work}", cost["board"]


def spawns(size):
    machine = StateMachine("guard", "patrol", "chase")
    machine.go("patrol", to="chase", when=lambda ctx: ctx.seen is not None)
    nav, audio, services = Nav(), Audio(), ServiceLocator()
    services.register(Nav, nav)
    services.register(Audio, audio)
    root = Blackboard()
    squad, numbers = root.child("red", keys=[SEEN]), count()
    styles = {
        "plain": lambda: Guard(30, nav, audio),
        "a locator": lambda: bind(Guard, services, hp=30),
        "a squad's board and a locator": lambda: bind(Guard, squad, services, hp=30),
        "a new child board and a locator": lambda: bind(
            Guard, squad.child(str(next(numbers))), services, hp=30
        ),
    }

    def spawning(make):
        names, worlds = [str(number) for number in range(size.guards)], []

        def run():
            # Each world is kept, so that no round pays for freeing an earlier one.
            worlds.append(world := World(board=root))
            for name in names:
                world.spawn(name, machine, make())

        return Contender(run, len(names), lambda: [brain.ctx for brain in worlds[-1]])

    cost = race({name: spawning(make) for name, make in styles.items()}, size.rounds)
    for name in list(styles)[1:]:
        yield f"a spawn with `bind`, from {name}", cost[name], "a plain spawn", cost["plain"]


def report(size):
    rows = [
        [work, ns(ours), f"{other}: {ns(theirs)}", times(ours, theirs)]
        for work, ours, other, theirs in [*fields(size), *spawns(size)]
    ]
    table("Styles of context", ["Work", "Time", "Against", "Ratio"], rows)
