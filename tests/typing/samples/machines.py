"""States, conditions and machines. Exactly the lines marked `rejected` must fail to check."""

from enum import Enum
from typing import Protocol, assert_type

from attrs import define, frozen

from aikit import (
    ANY,
    Brain,
    Command,
    Cond,
    Condition,
    Go,
    Member,
    Parallel,
    State,
    StateMachine,
    Tokens,
    When,
    World,
    after,
    all_of,
    always,
    any_of,
    condition,
    done,
    held_for,
    history,
    is_in,
    latch,
    named,
    state,
    value,
)


class HasHp(Protocol):
    hp: int


class HasRange(Protocol):
    distance: float


@define
class Enemy:
    hp: int
    distance: float
    slots: Tokens


@define
class Boss(Enemy):
    rage: int = 0


class Mode(Enum):
    REST = 1


@define
class Heal(State[HasHp]):
    amount: int = 1

    def update(self, ctx: HasHp, dt: float) -> Command | None:
        return Go("Chase") if ctx.hp > 50 else None


class Chase(State[Enemy]):
    def enter(self, guard: Enemy) -> None:
        guard.distance = 0

    def handle(self, ctx: Enemy, event: str) -> bool:
        return event == "noise"


class Roar(State[Boss]):
    pass


class Confused(State[Enemy]):
    def enter(self, ctx: Boss) -> None: ...  # rejected


@frozen
class HpBelow(Condition[HasHp]):
    threshold: int

    def evaluate(self, ctx: HasHp) -> bool:
        return ctx.hp < self.threshold


@condition
def near(ctx: HasRange) -> bool:
    return ctx.distance < 5


@condition
def enraged(ctx: Boss) -> bool:
    return ctx.rage > 9


@value
def threat(ctx: HasRange) -> float:
    return 1 / ctx.distance


def roar(ctx: Boss) -> None:
    ctx.rage += 1


def rest(ctx: HasHp) -> None:
    ctx.hp += 1


hp, rage = value(HasHp, "hp"), value(Boss, "rage")
an_enemy, a_boss = Enemy(1, 1.0, Tokens(1)), Boss(1, 1.0, Tokens(1))

small = StateMachine[HasHp]("small", Heal, "idle")
for_boss = StateMachine[Boss]("boss", Roar, Chase, Heal, small)
enemy = StateMachine[Enemy](
    "enemy",
    Chase,
    Heal,
    small,
    Mode.REST,
    state[HasHp]("nap", enter=rest),
    named("slow", Heal(2)),
    final=[Mode.REST],
)
both = Parallel[Boss]("both", enemy, for_boss, global_state=Heal)

enemy.go(Chase, to=Heal, when=HpBelow(20) & near)
enemy.go(Chase, to=Heal, when=near & HpBelow(20))
enemy.go([Chase, Heal], to="nap", when=~near | (hp > 3) & after(1))
enemy.go(ANY, to=Mode.REST, when=(threat >= hp) | hp.eq(0) | (0 < hp), force=True)  # noqa: SIM300
enemy.go(ANY, to=Mode.REST, when=hp.ne(None) & ~hp.has(None))
enemy.push(Chase, to=history(small), when=all_of(near, HpBelow(1), always), priority=2)
enemy.pop(small, when=any_of(done, is_in(Chase), near), cooldown=0.5)
enemy.go(Chase, to=Heal(3), when=held_for(near, 1) & latch(on=HpBelow(5), off=~near))
enemy.go(Chase, to=Heal, when=lambda ctx: ctx.hp > 1, do=rest)
enemy.go(Chase, to=Heal, on=[str, "noise", Mode.REST], where=lambda ctx, event: ctx.hp > 1)
enemy.require(Chase, hp > 5, via=Heal)
enemy.limit(Chase, lambda ctx: ctx.slots)
for_boss.go(Chase, to=Roar, when=enraged & near & (rage > hp), do=roar)

wary: Cond[Enemy] = near & HpBelow(20)
either: When[Enemy] = near
member: Member[Enemy] = Heal
assert_type(near(an_enemy), bool)
assert_type(threat(an_enemy), float)
assert_type(wary.evaluate(a_boss), bool)
(near & HpBelow(1)).explain(an_enemy)

brain = enemy.start(an_enemy)
assert_type(brain, Brain[Enemy])
assert_type(brain.ctx, Enemy)
assert_type(brain.find(Heal), Heal | None)
assert_type(World().spawn("boss", for_boss, a_boss), Brain[Boss])
brains: list[Brain[Enemy]] = [brain, for_boss.start(a_boss)]

StateMachine[Enemy]("enemy", Chase, Roar)  # rejected
StateMachine[Enemy]("enemy", Chase, for_boss)  # rejected
StateMachine[Enemy]("enemy", Chase, named("roar", Roar))  # rejected
StateMachine[Enemy]("enemy", Chase, state[Boss]("roar", enter=roar))  # rejected
StateMachine[Enemy]("enemy", Chase, global_state=Roar)  # rejected
state[Enemy]("roar", enter=roar)  # rejected
enemy.go(Chase, to=Roar)  # rejected
enemy.go(Chase, to=Heal, when=enraged)  # rejected
enemy.go(Chase, to=Heal, when=near & enraged)  # rejected
enemy.go(Chase, to=Heal, when=enraged | near)  # rejected
enemy.go(Chase, to=Heal, when=~enraged)  # rejected
enemy.go(Chase, to=Heal, when=rage > 3)  # rejected
enemy.go(Chase, to=Heal, when=hp > rage)  # rejected
enemy.go(Chase, to=Heal, when=hp.ne(rage))  # rejected
enemy.go(Chase, to=Heal, when=all_of(near, HpBelow(1), enraged))  # rejected
enemy.go(Chase, to=Heal, when=held_for(enraged, 1))  # rejected
enemy.go(Chase, to=Heal, when=latch(on=near, off=enraged))  # rejected
enemy.go(Chase, to=Heal, when=hp == 3)  # rejected
enemy.go(Chase, to=Heal, do=roar)  # rejected
enemy.go(Chase, to=Heal, priorty=3)  # rejected
enemy.pop(Chase, clear=True)  # rejected
(near & enraged).evaluate(an_enemy)  # rejected
for_boss.start(an_enemy)  # rejected
World().spawn("enemy", for_boss, an_enemy)  # rejected
narrowed: StateMachine[Boss] = enemy  # rejected
