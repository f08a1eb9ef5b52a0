"""Two short games with some of everything that a recording holds."""

from attrs import define

from aikit import (
    Fail,
    Pool,
    State,
    StateMachine,
    Tokens,
    World,
    after,
    bind,
    state,
    succeeded,
    value,
)
from aikit.blackboard import Key
from aikit.debug import Recorder
from aikit.saves import Unsaved, restore, save
from aikit.tasks import act, choice, fallback, loop, option, sequence, step

SEEN = Key("seen", tuple | None, default=None, ttl=2)


@define
class Guard:
    distance: float
    pool: Tokens
    seen: tuple | None = None


class Chase(State[Guard]):
    def update(self, ctx, dt):
        ctx.distance = max(ctx.distance - 1.25, 0.5)


class Attack(State[Guard]):
    def enter(self, ctx):
        ctx.seen = (0, 0)


def play(**options):
    """Both hear a noise in tick 2. Ana attacks in tick 5; bo gets no token, and leaves after 8."""
    combat = StateMachine("combat", Chase, Attack)
    combat.go(Chase, to=Attack, when=value(Guard, "distance") < 1.5)
    combat.limit(Attack, lambda ctx: ctx.pool)
    guard = StateMachine("guard", "Patrol", combat)
    guard.push("Patrol", to=combat, on="noise")
    guard.pop(combat, when=after(100))

    world, pool = World(), Tokens(1)
    squad = world.board.child("red", keys=[SEEN])
    for name, distance in (("ana", 5.0), ("bo", 6.0)):
        world.spawn(name, guard, bind(Guard, squad, distance=distance, pool=pool))
    recorder = Recorder(
        world,
        position=lambda ctx: (ctx.distance, 0),
        markers=lambda: {"player": (0, 0) if world.ticks != 3 else None},
        walls=[(-1, -1, 8, 0.5)],
        **options,
    )
    world.post("noise", delay=1)
    for _ in range(12):
        world.tick(0.5)
        if world.ticks == 8:
            world.despawn("bo")
    return recorder


@define
class Boss:
    distance: Unsaved[float]
    loot: Pool


def boss():
    distance = value(Boss, "distance")
    slam = sequence("slam", step("windup", seconds=0.75), step("recover", on="ready"))
    options = option(slam, 3, when=distance < 4), option(step("leap", seconds=9), distance / 3)
    fight = loop(choice("fight", *options))
    pick_lock = state("pick_lock", update=lambda ctx, dt: Fail("the pick broke"))
    errand = sequence("errand", step("walk", until=distance < 1, timeout=9), pick_lock)
    m = StateMachine("boss", fight, "stagger", errand, "rich")
    m.push(fight, to="stagger", on="hit")
    m.pop("stagger", when=after(0.5))
    m.defer("stagger", on="alarm")
    m.go(fight, to=errand, on="alarm")
    m.go(errand, to="rich", when=succeeded)
    m.claim(errand, lambda ctx: ctx.loot)
    return m


def raid():
    """Ana slams, and is hit after tick 3. She takes up the errand in 5, which bo cannot claim, and
    fails it in 7. After tick 8 the game goes back to tick 1.
    """
    world, m, loot, coins = World(seed=1), boss(), Pool(["vault"]), Key("coins", list)
    ana, bo = (world.spawn(name, m, Boss(far, loot)) for name, far in (("ana", 3), ("bo", 6)))
    world.board[coins] = [0]
    recorder, saves = Recorder(world, position=lambda ctx: (ctx.distance, 0)), {}
    script = {3: (ana, "hit", "ready", "alarm"), 6: (bo, "alarm")}
    for tick in range(1, 9):
        world.tick(0.25)
        world.board[coins][0] = tick + 1
        brain, *events = script.get(tick, [None])
        for event in events:
            brain.send(event)
        ana.ctx.distance = 3 if tick < 6 else 0
        saves[tick] = save(world)
    restore(world, saves[1])
    world.tick(0.25)
    return recorder


def corridor():
    """In each round the rat's step is refused. It opens the door in the first, and then bites."""
    door = Key("door", str)

    def perform(brain, action):
        if action == "step" or (action == "open" and door in world.board):
            return Fail(f"no way to {action}")
        if action == "open":
            world.board[door] = "open"
        return None

    tries = (act(lambda ctx, name=name: name, name) for name in ("step", "open", "bite"))
    world = World()
    world.spawn("bat", StateMachine("bat", "hang"), None)
    world.spawn("rat", loop(fallback("chase", *tries)), None)
    recorder, saves = Recorder(world), []
    for _ in range(3):
        world.turn(perform)
        saves.append(save(world))
    restore(world, saves[1])
    return recorder
