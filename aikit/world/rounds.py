"""One round of a turn-based world: each agent's turns, and the board's time between them."""

from collections.abc import Iterable
from math import floor
from typing import Any

from aikit.blackboard import Blackboard
from aikit.blackboard.inspection import reach_place
from aikit.engine.brain.api import Brain
from aikit.engine.turns import Perform
from aikit.world.pacing import Agent

_ROUNDING = 1e-9  # Three thirds of a turn must make one.

# A brain, its place in the order, and how many turns it has.
Turns = tuple[Brain[Any], int, int]


def turns_in_round(places: Iterable[tuple[int, Agent]], number: int) -> list[Turns]:
    """List each agent's turns in round `number`, from 1. Fractional speeds need no memory."""
    return [
        (agent.brain, place, _turns_by(number, agent.speed) - _turns_by(number - 1, agent.speed))
        for place, agent in places
    ]


def play_round(
    turns: list[Turns], perform: Perform, board: Blackboard, start: float, errors: list[Exception]
) -> None:
    """Give each brain its turns. `start` is the board's time as the round began."""
    for brain, place, count in turns:
        try:
            reach_place(board, start, place)
        except Exception as error:
            errors.append(error)
        for _ in range(count):
            try:
                brain.turn(perform)
            except Exception as error:
                errors.append(error)
                break


def _turns_by(number: int, speed: float) -> int:
    return floor(number * speed + _ROUNDING)
