"""Tasks: do things over time, in order or by choice. They nest with machines, both ways."""

from aikit.tasks.composites import choice, fallback, option, sequence
from aikit.tasks.members import Task, call, check, loop, repeat, retry
from aikit.tasks.scripts import Script, next_tick
from aikit.tasks.steps import Wait, step, wait

__all__ = [
    "Script",
    "Task",
    "Wait",
    "call",
    "check",
    "choice",
    "fallback",
    "loop",
    "next_tick",
    "option",
    "repeat",
    "retry",
    "sequence",
    "step",
    "wait",
]
