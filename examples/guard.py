"""A guard, a villager and a boss that share states and conditions, and know no game engine.

Run it with `python -m examples.guard`.
"""

from typing import Protocol

from attrs import define, frozen

from aikit import ANY, Command, Condition, Pop, State, StateMachine, value

# What the AI needs of the game.


class Body(Protocol):
    def step_towards(self, x: int) -> bool:
        """Take one step, and return whether the body has arrived."""
        ...

    def player_distance(self) -> int: ...
    def approach_player(self) -> None: ...
    def play(self, animation: str) -> None: ...


class Creature(Protocol):
    body: Body
    hp: int


@define
class Npc:
    body: Body
    hp: int = 30


@define
class Enemy:
    body: Body
    hp: int = 50
    cooldown: float = 0
    noise_at: int = 0


@define
class Boss(Enemy):
    rage: int = 0


@frozen
class Noise:
    at: int


# Conditions. Each asks for no more of a context than it reads.


@frozen
class HpBelow(Condition[Creature]):
    threshold: int

    def evaluate(self, ctx: Creature) -> bool:
        return ctx.hp < self.threshold


@frozen
class PlayerInRange(Condition[Creature]):
    reach: int

    def evaluate(self, ctx: Creature) -> bool:
        return ctx.body.player_distance() <= self.reach


@frozen
class CooldownReady(Condition[Enemy]):
    def evaluate(self, ctx: Enemy) -> bool:
        return ctx.cooldown <= 0


# States.


@define
class Patrol(State[Creature]):
    route: tuple[int, ...] = (2, 4, 0)
    waypoint: int = 0  # each agent's own, and kept while it is interrupted

    def update(self, ctx: Creature, dt: float) -> None:
        if ctx.body.step_towards(self.route[self.waypoint]):
            ctx.body.play(f"rest at waypoint {self.waypoint}")
            self.waypoint = (self.waypoint + 1) % len(self.route)


class Investigate(State[Enemy]):
    def update(self, ctx: Enemy, dt: float) -> Command | None:
        return Pop() if ctx.body.step_towards(ctx.noise_at) else None


class Flee(State[Creature]):
    def enter(self, ctx: Creature) -> None:
        ctx.body.play("run")


class Chase(State[Enemy]):
    def update(self, ctx: Enemy, dt: float) -> None:
        ctx.cooldown -= dt
        ctx.body.approach_player()


class Attack(State[Enemy]):
    def enter(self, ctx: Enemy) -> None:
        ctx.cooldown = 2
        ctx.body.play("strike")


class Enrage(State[Boss]):
    def enter(self, ctx: Boss) -> None:
        ctx.rage += 1
        ctx.body.play("roar")


def remember(ctx: Enemy, noise: Noise) -> None:
    ctx.noise_at = noise.at


# Machines.

wounded, dead = HpBelow(20), value(Creature, "hp") <= 0

combat = StateMachine[Enemy]("combat", Chase, Attack)
combat.go(Chase, to=Attack, when=PlayerInRange(5) & CooldownReady())
combat.go(Attack, to=Chase)

guard = StateMachine[Enemy]("guard", Patrol, Investigate, combat, Flee, "Dead", final=["Dead"])
guard.push(Patrol, to=Investigate, on=Noise, do=remember)
guard.push([Patrol, Investigate], to=combat, when=PlayerInRange(8))
guard.pop(combat, when=~PlayerInRange(12))
guard.go(ANY, to=Flee, when=wounded, priority=1)
guard.go(ANY, to="Dead", when=dead, priority=2)  # the dead are wounded too; this wins
guard.go(Flee, to=Patrol, when=~wounded)

villager = StateMachine[Npc]("villager", Patrol, Flee)
villager.go(Patrol, to=Flee, when=wounded)
villager.go(Flee, to=Patrol, when=~wounded)

boss = StateMachine[Boss]("boss", Patrol, Enrage, combat, "Dead", final=["Dead"])
boss.go(Patrol, to=Enrage, when=wounded)
boss.go(Enrage, to=combat)
boss.go(ANY, to="Dead", when=dead)


# The game's side.


@define
class Sprite:
    """Stands for an engine's own object."""

    name: str
    x: int = 0


@define
class Host:
    """A Body made of sprites: the only code to rewrite for another engine."""

    sprite: Sprite
    player: Sprite

    def step_towards(self, x: int) -> bool:
        self.sprite.x += (x > self.sprite.x) - (x < self.sprite.x)
        return self.sprite.x == x

    def player_distance(self) -> int:
        return abs(self.player.x - self.sprite.x)

    def approach_player(self) -> None:
        self.step_towards(self.player.x)

    def play(self, animation: str) -> None:
        print(f"{self.sprite.name} at {self.sprite.x}: {animation}")


def main() -> None:
    player = Sprite("player", x=50)
    ana = guard.start(Enemy(Host(Sprite("ana"), player)), name="ana")
    ana.observe(print)
    for tick in range(1, 18):
        if tick == 4:
            ana.send(Noise(at=1))
        elif tick == 5:
            player.x = 9
        elif tick == 10:
            player.x = 50
        elif tick == 17:
            ana.ctx.hp = 0
        ana.tick(1)

    bo = villager.start(Npc(Host(Sprite("bo"), player), hp=10), name="bo")
    cy = boss.start(Boss(Host(Sprite("cy"), player), hp=10), name="cy")
    for brain in (bo, cy):
        brain.observe(print)
        brain.tick(1)


if __name__ == "__main__":
    main()
