"""Providers. Exactly the lines marked `rejected` must fail to check."""

from typing import Protocol, assert_type

from attrs import define

from aikit import bind
from aikit.blackboard import Blackboard, Key
from aikit.services import ServiceLocator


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
