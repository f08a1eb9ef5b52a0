"""Tasks, pools and saved fields. Exactly the lines marked `rejected` must fail to check."""

from concurrent.futures import Future
from typing import Protocol, assert_type

from attrs import define, field, frozen

from aikit import (
    Brain,
    Command,
    Fail,
    Me,
    Pool,
    State,
    StateMachine,
    Succeed,
    World,
    after,
    between,
    chance,
    failed,
    value,
)
from aikit.saves import Saved
from aikit.tasks import (
    Script,
    call,
    check,
    choice,
    fallback,
    invert,
    loop,
    next_tick,
    option,
    race,
    repeat,
    retry,
    sequence,
    step,
    wait,
)


class HasHp(Protocol):
    hp: int


@frozen
class Bed:
    name: str


@define
class Boss:
    beds: Pool[Bed]
    hp: Saved[int] = 100
    me: Me = field(factory=Me)


@define
class Door:
    locked: bool


@frozen
class Hit:
    damage: int


class Heal(State[HasHp]):
    def update(self, ctx: HasHp, dt: float) -> Command | None:
        return Succeed() if ctx.hp > 90 else Fail("too weak")


class Strike(State[Boss]):
    pass


class Creak(State[Door]):
    pass


@define
class Flinch(State[Boss]):
    damage: int


@value
def hp(ctx: HasHp) -> float:
    return ctx.hp


@value
def weight(ctx: Door) -> float:
    return 1.0


def hurt(ctx: Boss, hit: Hit) -> None: ...
def follow(ctx: Boss, path: list[int]) -> None: ...
def roar(ctx: Boss) -> None: ...
def slam_shut(ctx: Door) -> None: ...
def flinch(ctx: Boss, hit: Hit) -> Flinch:
    return Flinch(hit.damage)


def plan(ctx: Boss) -> Future[list[int]]:
    return Future()


slam = sequence[Boss](
    "slam",
    step("windup", seconds=0.6 / hp),
    step(Strike, seconds=0.05, fail_if=hp < 1),
    step(Heal, on=Hit, do=hurt, timeout=between(1, 2)),
    wait(1),
    wait(future=plan, do=follow),
    wait(until=chance(0.5, per=1)),
    call(roar),
    check(hp > 0),
    Heal,
    Flinch(1),
)
fight = loop(choice[Boss]("fight", option(slam, 3, when=hp < 4), option(Heal, 100 - hp), "idle"))
errand = fallback[Boss]("errand", retry(slam, 2), repeat(Heal), global_state=Flinch(0))
duel = race[Boss](
    "duel",
    invert(slam),
    step(Flinch, make=lambda ctx: Flinch(ctx.hp), timeout=1, otherwise=roar),
    wait(timeout=1, otherwise=roar),
    repeat(Strike, hp / 10),
    retry(Strike, between(1, 3)),
)
boss = StateMachine[Boss]("boss", fight, errand, Flinch, "dead", failing=["dead"])
boss.go(errand, to=fight, when=failed & after(abs(-hp) * 2), cooldown=between(1, hp))
boss.push(fight, to=Flinch, on=Hit, make=flinch)
boss.react(fight, on=Hit, do=hurt)
boss.claim(errand, lambda ctx: ctx.beds, best=lambda ctx, bed: len(bed.name))
ctx = Boss(Pool([Bed("attic")], key=lambda bed: bed.name))
assert_type(slam.start(ctx), Brain[Boss])
assert_type(World().spawn(None, errand, ctx).outcome, Succeed | Fail | None)
assert_type(boss.variant("twin"), StateMachine[Boss])
assert_type(ctx.me.claimed(ctx.beds), Bed)
assert_type(ctx.me.find(Flinch), Flinch)
assert_type(ctx.hp, int)


class Patrol(Script[Boss]):
    async def run(self, ctx: Boss) -> None:
        assert_type(await wait(between(1, 3)), None)
        assert_type(await wait(1), None)
        assert_type(await wait(on=Hit, timeout=5), Hit)
        assert_type(await wait(2, on=Hit), Hit | None)
        assert_type(await wait(future=plan), list[int])
        assert_type(await next_tick(), float)


sequence[Boss]("s", Creak)  # rejected
sequence[Boss]("s", step(Creak, seconds=1))  # rejected
sequence[Boss]("s", wait(weight))  # rejected
sequence[Boss]("s", call(slam_shut))  # rejected
sequence[Door]("s", loop(slam))  # rejected
sequence[Door]("s", Patrol)  # rejected
race[Boss]("r", Creak)  # rejected
race[Door]("r", invert(slam))  # rejected
race[Boss]("r", repeat(Strike, weight))  # rejected
step[Boss](Strike, otherwise=slam_shut)  # rejected
step[Boss](Flinch, make=roar)  # rejected
repeat(slam, "3")  # rejected
choice[Boss]("c", option(Strike, weight))  # rejected
choice[Boss]("c", Strike, by="luck")  # rejected
StateMachine[Door]("door", fight)  # rejected
wait(future=plan, do=hurt)  # rejected
wait("1")  # rejected
slam.start(Door(True))  # rejected
boss.claim(errand, lambda ctx: ctx.beds, best=hurt)  # rejected


# Steps that read nothing need no annotation.
a_pause = wait(0.5)
a_swing = step("swing", seconds=0.3)
