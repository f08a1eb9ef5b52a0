"""Asking a live brain why: a copy of it plays the next tick, with every hook left out."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from aikit.chart.nodes import Move
from aikit.conditions.explanation import Explanation
from aikit.conditions.timed import explain_without_brain
from aikit.debug.explain.frames import OUTCOMES, Activity, read, split
from aikit.debug.explain.reports import WhyNot, report
from aikit.engine.tooling import (
    Brain,
    Core,
    Notebook,
    Record,
    Subscriber,
    configuration_of,
    dry_twin,
    evaluate,
    standing_in,
)
from aikit.errors import WrongTypeError
from aikit.states import label


def why_not(brain: Brain[Any], target: object, /) -> WhyNot:
    """What each rule that leads to `target` would do if the brain ticked now, and why.

    Conditions, `can_exit` and token limits are evaluated. No other hook runs, and the brain and
    its tokens stay as they were. An exception that they raise is reported, not raised. An unknown
    target raises `DefinitionError`.

    >>> from aikit import StateMachine, after
    >>> light = StateMachine("light", "red", "green")
    >>> light.go("red", to="green", when=after(30))
    >>> print(why_not(light.start(None), "green"))
    light is in red, not green.
      go red -> green: its condition does not hold
        [no]  after(30) (awake for 0)
    """
    if not isinstance(brain, Brain):
        raise WrongTypeError(f"why_not({label(brain)}, ...): give a Brain, such as world['ana'].")
    activity = _DryRun(brain).play(lambda twin: twin.tick(0))
    return report(brain.name, activity, target, peek=partial(_peek, brain))


class _DryRun(Subscriber):
    detailed = True

    def __init__(self, brain: Brain[Any]) -> None:
        self._entries: list[object] = []
        self._twin = dry_twin(brain, self)
        self._entries += configuration_of(self._twin), 0

    def told(self, brain: Core, record: Record) -> None:
        if isinstance(record, OUTCOMES):
            self._entries.append(record)

    def notebook(self) -> Notebook:
        return Notebook(self._entries)

    def play(self, act: Callable[[Brain[Any]], object]) -> Activity:
        with standing_in(self._twin), suppress(Exception):  # the trace has it
            act(self._twin)
        _, pattern, values = next(split(self._entries))
        return read(pattern, values)


def _peek(brain: Brain[Any], move: Move) -> Explanation | None:
    """The values of a condition that the tick would not get to."""
    site = move.site
    if site is None or site.cond is None or not brain.running:
        return None
    if configuration_of(brain).awake(site.source) is not None:
        attempts = _DryRun(brain).play(lambda twin: evaluate(twin, site)).steps[0].attempts
        if attempts[0].condition is not None:
            return attempts[0].condition
    with standing_in(dry_twin(brain, Subscriber())):
        return explain_without_brain(site.cond, brain.ctx)
