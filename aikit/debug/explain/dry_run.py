"""Asking a live brain why: a copy of it plays the next tick, with every hook left out."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from aikit.chart.nodes import Move
from aikit.conditions.explanation import Explanation
from aikit.conditions.readings import described
from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import Expr, Junction, Not
from aikit.debug.explain.frames import Activity, read, split
from aikit.debug.explain.reports import WhyNot, report
from aikit.engine.brain import Brain
from aikit.engine.core import Core
from aikit.engine.snapshot import capture, install
from aikit.errors import WrongTypeError
from aikit.states import label


def why_not(brain: Brain[Any], target: object, /) -> WhyNot:
    """What each rule that leads to `target` would do if the brain ticked now, and why.

    Conditions, `can_exit` and token limits are evaluated. No other hook runs, and the brain and
    its tokens stay as they were. An exception that they raise is reported, not raised.
    """
    if not isinstance(brain, Brain):
        raise WrongTypeError(f"why_not({label(brain)}, ...): give a Brain, such as world['ana'].")
    trace = _Trace()
    with _shadow(brain, trace) as shadow, suppress(Exception):  # the trace has it
        shadow.tick(0)
    return report(brain.name, trace.activity(), target, peek=partial(_peek, brain))


class _Trace:
    def __init__(self) -> None:
        self._entries: list[object] = []
        self.log = self._entries.append

    def tick(self, brain: Core, dt: float) -> None: ...
    def event(self, brain: Core, event: object) -> None: ...
    def note(self, brain: Core, kind: str) -> None: ...

    def activity(self) -> Activity:
        _, pattern, values = next(split(self._entries))
        return read(pattern, values)


@contextmanager
def _shadow(brain: Brain[Any], trace: _Trace) -> Iterator[Brain[Any]]:
    """A muted twin of the brain. It takes and releases real tokens, which are then put back."""
    runtime = brain._config.runtime.variant(traced=True, muted=True)
    shadow: Brain[Any] = Brain(runtime, brain._ctx, brain._name)
    snapshot = capture(brain)
    install(shadow, runtime, snapshot)
    shadow._tracer = trace
    trace.log(shadow._config)
    trace.log(0)
    pools = {pool for entry in snapshot.active for pool in entry.tokens}
    counts = [(pool, pool._held, pool._holders.copy()) for pool in pools]
    try:
        yield shadow
    finally:
        for node, taken in shadow._memory.tokens.items() if shadow._memory else ():
            for pool in taken:
                pool._release((brain._name, node.path))
        for pool, held, holders in counts:
            pool._held, pool._holders = held, holders


def _peek(brain: Brain[Any], move: Move) -> Explanation | None:
    """The values of a condition that the tick would not get to."""
    if move.rule is None or move.rule.when is None or move.source is None or not brain.running:
        return None
    if brain._config.awake(move.source) is not None:
        trace = _Trace()
        with _shadow(brain, trace) as shadow, suppress(Exception):
            shadow._config.runtime.test(move)(shadow)
            return trace.activity().steps[0].attempts[0].condition
    return _without_brain(move.rule.when, brain._ctx)


def _without_brain(cond: Expr[Any], ctx: object) -> Explanation:
    """Like `explain`, but a term that needs its state awake, or that raises, is left open."""
    if isinstance(cond, Not):
        inner = _without_brain(cond.term, ctx)
        return Explanation(None if inner.holds is None else not inner.holds, "not", (inner,))
    if isinstance(cond, Junction):
        holds: bool | None = not cond.decisive
        children = []
        for term in cond.terms:
            if holds is cond.decisive:
                children.append(Explanation(None, str(term)))
                continue
            children.append(_without_brain(term, ctx))
            if children[-1].holds in (None, cond.decisive):
                holds = children[-1].holds
        return Explanation(holds, cond.heading, tuple(children))
    if isinstance(cond, NeedsBrain):
        return Explanation(None, str(cond))
    try:
        return cond._observe(ctx)
    except Exception as error:
        return Explanation(None, f"{cond}: {described(error)}")
