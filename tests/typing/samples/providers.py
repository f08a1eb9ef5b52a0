"""Providers. Exactly the lines marked `rejected` must fail to check."""

from dataclasses import dataclass
from typing import Protocol, assert_type

from attrs import define

from aikit import Cond, all_of, assign, bind, value
from aikit.blackboard import Blackboard, Fact, FactMap, Facts, Key, shared
from aikit.services import All, ServiceLocator


class Nav(Protocol):
    def step(self) -> int: ...


class Straight:
    def step(self) -> int:
        return 1


@define
class Guard:
    nav: Nav
    alarm: bool = False


ALARM = Key("alarm", bool, default=False)
SEEN = Key("seen", tuple[int, int] | None, default=None, ttl=5.0)

services = ServiceLocator()
services.register(Nav, Straight())
board = Blackboard(keys=[ALARM, SEEN])
board[SEEN] = (1, 2)
board[SEEN] = None

assert_type(services.get(Nav), Nav)
assert_type(services.find(Nav), Nav | None)
assert_type(board[ALARM], bool)
assert_type(board[SEEN], tuple[int, int] | None)
assert_type(bind(Guard, board, services), Guard)

board[ALARM] = "true"  # rejected
board[SEEN] = 3  # rejected
count: str = board[ALARM]  # rejected
nav: Nav = services.find(Nav)  # rejected
services.get(Nav).fly()  # rejected
bind(Guard, 42)  # rejected


@define
class Scout:
    squad: Blackboard
    seen = shared(SEEN, board="squad")


@dataclass(slots=True)
class Sentry:
    board: Blackboard
    alarm = shared(ALARM)


class Sprite:
    alarm = shared(ALARM)

    def __init__(self, board: Blackboard, nav: Nav) -> None:
        self.board, self.nav = board, nav


scout = Scout(board)
scout.seen = (1, 2)
assert_type(Scout(board).seen, tuple[int, int] | None)
assert_type(Sentry(board).alarm, bool)
assert_type(Sprite(board, Straight()).alarm, bool)
assert_type(Sprite.alarm, shared[bool])

services.register_factory(Nav, Straight)
services.register_factory(Sprite, Sprite, lifetime="transient")
services.register_factory(Guard, lambda locator: Guard(locator.get(Nav)))
board.child("ana").move(to=board)

scout.seen = "gate"  # rejected
Sprite(board, Straight()).alarm = 1  # rejected
Scout(board, (1, 2))  # rejected
shared("alarm")  # rejected
board.move(to="blue")  # rejected
services.register_factory(Nav, Straight())  # rejected
services.register_factory(Nav, lambda locator: locator.fetch(Nav))  # rejected


THREATS = Facts("threats", str, tuple[int, int], ttl=8.0)
ORDERS = Facts("orders", str, int)


@define
class Soldier:
    board: Blackboard
    ways: All[Nav]
    armed: bool = True
    threats = shared(THREATS)
    orders = shared(ORDERS)


@value
def hidden(ctx: Soldier) -> bool:
    return not ctx.armed


@value
def danger(ctx: Soldier) -> int:
    return len(ctx.threats)


soldier = Soldier(Blackboard(keys=[THREATS, ORDERS, ALARM]), services.all(Nav))
soldier.threats["player"] = (1, 2)
soldier.threats.note("dog", (3, 4), confidence=0.4, ttl=3)
soldier.orders = assign(["ana"], [1, 2], lambda name, post: len(name) - post, held=soldier.orders)
board[THREATS] = {"player": (1, 2)}
board.observe(ORDERS, lambda write: write.new == 1 and write.id)
armed, threats = value(Soldier, "armed"), value(Soldier, "threats")
sighting = value(Scout, "seen")
ready: Cond[Soldier] = armed & ~hidden | threats.has("player") & armed | (danger > 1)
both: Cond[Soldier] = all_of(armed, hidden, threats.has(danger))

assert_type(services.all(Nav), tuple[Nav, ...])
assert_type(soldier.ways, tuple[Nav, ...])
assert_type(board[THREATS], FactMap[str, tuple[int, int]])
assert_type(soldier.orders, FactMap[str, int])
assert_type(soldier.threats.best(), Fact[str, tuple[int, int]] | None)
assert_type(assign(["ana"], [1.5], lambda name, post: None), dict[str, float])

soldier.threats["player"] = "gate"  # rejected
soldier.threats.note(1, (3, 4))  # rejected
soldier.orders = {"ana": "flank"}  # rejected
board[THREATS] = (1, 2)  # rejected
wrong_context: Cond[Scout] = ~armed  # rejected
wrong_item: Cond[Soldier] = threats.has(sighting)  # rejected
_ = armed & danger  # rejected
_ = ~danger  # rejected
