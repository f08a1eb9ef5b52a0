"""Asking a live brain why: a copy of it plays the next tick or turn, without any hook."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from aikit.chart.build import Chart
from aikit.chart.nodes import Move, Node
from aikit.conditions.explanation import Explanation
from aikit.conditions.timed import explain_without_brain
from aikit.debug.explain.frames import Activity, parted, read
from aikit.debug.explain.reports import WhyNot, report
from aikit.debug.explain.standing import standing_of
from aikit.debug.linting.hookscan import HookScanner
from aikit.debug.linting.sources import Sources
from aikit.engine.tooling import (
    Brain,
    Core,
    Subscriber,
    TraceBuffer,
    TraceRecord,
    configuration_of,
    dry_turn,
    dry_twin,
    evaluate,
    form_of,
    has_acts,
    standing_in,
    takes_turns,
)
from aikit.errors import WrongTypeError
from aikit.states import label

_ACTING: WeakKeyDictionary[Node, bool] = WeakKeyDictionary()  # by the root of each chart


def why_not(brain: Brain[Any], target: object, /) -> WhyNot:
    """What each rule that leads to `target` would do if the brain ticked now, and why.

    `target` is a state or a machine, named in any way that `brain.go` takes. The result prints as a
    short report. To ask about a past tick, use `Recorder.why_not`. For a step of a task, it says
    what the task does instead, with a choice's scores, or a plan's series and cost. For a brain
    that takes turns, it tells of the next turn, up to the action. Scores are as they are now, also
    while an option runs. If a task has failed, the first line ends with the step and its reason.

    Conditions, scores, `can_exit` and limits are evaluated. No other hook runs, and the brain and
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
    is_turn = takes_turns(brain, _can_act)
    activity = _DryRun(brain).play(dry_turn if is_turn else lambda twin: twin.tick(0))
    peek, scorer = partial(_peek, brain), partial(_scores, brain)
    return report(brain.name, activity, target, standing_of(brain), peek=peek, scorer=scorer)


def _can_act(chart: Chart) -> bool:
    """Whether it has an `act`, or a state whose source shows that it returns `Act`."""
    if chart.root not in _ACTING:
        scanner = HookScanner(Sources())
        orders = (each for node in chart.nodes.values() for each in scanner.orders_of(node.member))
        _ACTING[chart.root] = has_acts(chart) or any(each.op == "act" for each in orders)
    return _ACTING[chart.root]


class _DryRun(Subscriber):
    detailed = True

    def __init__(self, brain: Brain[Any]) -> None:
        self._entries: list[object] = []
        self._values: list[object] = []  # of the records; the readings keep their own
        self._twin = dry_twin(brain, self)
        self._entries.append(configuration_of(self._twin))

    def told(self, brain: Core, record: TraceRecord) -> None:
        if found := parted(record):
            self._entries.append(found[0])
            self._values += found[1]

    def trace_buffer(self) -> TraceBuffer:
        return TraceBuffer(self._entries)

    def play(self, act: Callable[[Brain[Any]], object]) -> Activity:
        with standing_in(self._twin), suppress(Exception):  # the trace has it
            act(self._twin)
        return read(self._entries, self._values)


def _scores(brain: Brain[Any], choice: Node) -> Activity | None:
    """What an awake choice or plan would find, were it to pick now."""
    if not brain.running or configuration_of(brain).awake(choice) is None:
        return None
    run = _DryRun(brain)
    stage = choice.stages[-1]
    appraise = form_of(stage).appraise
    return run.play(lambda twin: run.told(twin, appraise(twin, stage)))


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
