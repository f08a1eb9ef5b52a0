"""Tasks: do things over time, in order or by choice. They nest with machines, both ways."""

from aikit.common.exports import adopt_exports as _adopt_exports
from aikit.tasks.acts import act
from aikit.tasks.choices import choice, option
from aikit.tasks.instants import call, check
from aikit.tasks.inverts import invert
from aikit.tasks.loops import loop, repeat, retry
from aikit.tasks.plans.api import action, plan
from aikit.tasks.races import race
from aikit.tasks.scripts import Script, next_tick
from aikit.tasks.sequences import fallback, sequence
from aikit.tasks.steps import Wait, step, wait
from aikit.tasks.task import Task

__all__ = [
    "Script",
    "Task",
    "Wait",
    "act",
    "action",
    "call",
    "check",
    "choice",
    "fallback",
    "invert",
    "loop",
    "next_tick",
    "option",
    "plan",
    "race",
    "repeat",
    "retry",
    "sequence",
    "step",
    "wait",
]

_adopt_exports(__name__)
