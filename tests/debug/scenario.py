"""A short game with some of everything that a recording holds."""

from attrs import define

from aikit import State, StateMachine, Tokens, World, after, bind, value
from aikit.blackboard import Key
from aikit.debug import Recorder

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
