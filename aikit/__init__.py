"""Typed state machines, blackboards and services for game and simulation AI."""

from importlib import import_module as _import_module

from aikit.binding.providers import ABSENT, Live, Provider, bind
from aikit.chart.definition import ANY, Member, history, named, state
from aikit.common.exports import adopt_exports as _adopt_exports
from aikit.common.notebooks import draw_with as _draw_with
from aikit.conditions.durations import between
from aikit.conditions.explanation import Explanation
from aikit.conditions.functions import condition
from aikit.conditions.timed import after, chance, done, failed, held_for, is_in, latch, succeeded
from aikit.conditions.tree import Cond, Condition, When, all_of, always, any_of, never
from aikit.conditions.values import value
from aikit.engine.brain.api import Brain
from aikit.engine.brain.change import Change
from aikit.engine.brain.me import Me
from aikit.errors import (
    AikitError,
    AikitWarning,
    DefinitionError,
    MissingError,
    MissingKeyError,
    MissingServiceError,
    UsageError,
    WrongTypeError,
)
from aikit.machine import Machine, Parallel, StateMachine
from aikit.pool import Pool
from aikit.roles import assign
from aikit.states import Act, Command, Fail, Go, Pop, Push, State, Succeed
from aikit.tokens import Tokens
from aikit.world.api import World
from aikit.world.mail import Message

__all__ = [
    "ABSENT",
    "ANY",
    "Act",
    "AikitError",
    "AikitWarning",
    "Brain",
    "Change",
    "Command",
    "Cond",
    "Condition",
    "DefinitionError",
    "Explanation",
    "Fail",
    "Go",
    "Live",
    "Machine",
    "Me",
    "Member",
    "Message",
    "MissingError",
    "MissingKeyError",
    "MissingServiceError",
    "Parallel",
    "Pool",
    "Pop",
    "Provider",
    "Push",
    "State",
    "StateMachine",
    "Succeed",
    "Tokens",
    "UsageError",
    "When",
    "World",
    "WrongTypeError",
    "after",
    "all_of",
    "always",
    "any_of",
    "assign",
    "between",
    "bind",
    "chance",
    "condition",
    "done",
    "failed",
    "held_for",
    "history",
    "is_in",
    "latch",
    "named",
    "never",
    "state",
    "succeeded",
    "value",
]

_adopt_exports(__name__)
_draw_with(lambda subject: _import_module("aikit.debug.diagram.api").mimebundle(subject))
