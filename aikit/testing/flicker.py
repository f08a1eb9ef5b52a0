"""The search for a fixed context in which an agent never comes to rest."""

from textwrap import indent
from typing import Any

from aikit.conditions.explanation import Explanation
from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import Expr, walk
from aikit.engine.tooling import (
    Brain,
    Core,
    DryStarter,
    Fired,
    Record,
    Runnable,
    Subscriber,
    capture,
    configuration_of,
)
from aikit.errors import WrongTypeError
from aikit.states import label
from aikit.testing.assertions import Contexts
from aikit.testing.search import EXAMPLES, smallest_fault, strategy_for

_MAX_LISTED = 10
# Stacks combine without bound, so an agent may go a long way before it repeats itself.
_MAX_TICKS, _MAX_TICKS_PER_NODE = 1000, 10


def assert_no_flicker(
    machine: Runnable[Any], contexts: Contexts, *, examples: int = EXAMPLES
) -> None:
    """Fail if, from some state, the rules keep firing though the context and the time stand still.

    `contexts` is a class or a strategy. No hook runs but `can_exit`; the machine is not frozen.
    """
    __tracebackhide__ = True
    if not isinstance(machine, Runnable):
        raise WrongTypeError(f"assert_no_flicker({label(machine)}): give a machine.")
    probe = _Probe(machine)
    if fault := smallest_fault(strategy_for(contexts, machine), probe.examine, examples):
        raise AssertionError(fault)


class _Probe(Subscriber):
    """Plays dry runs on the real engine, from each leaf, and collects their changes."""

    detailed = True

    def __init__(self, machine: Runnable[Any]) -> None:
        self._starter = DryStarter(machine)
        self._nodes = self._starter.chart.nodes.values()
        self._fired: list[Fired] = []

    def told(self, brain: Core, record: Record) -> None:
        # A state that re-enters itself is not changing state.
        if isinstance(record, Fired) and record.before.active != record.after.active:
            self._fired.append(record)

    def examine(self, ctx: object) -> str | None:
        calm: set[object] = set()
        for leaf in (node for node in self._nodes if not node.children):
            brain = self._starter.start(ctx, leaf, self)
            if brain is not None and (loop := self._loop(brain, calm)):
                return _describe(brain.name, ctx, loop)
        return None

    def _loop(self, brain: Brain[Any], calm: set[object]) -> list[Fired]:
        """The changes that repeat. `calm` has the situations known to come to rest."""
        self._fired = []
        met: dict[object, int] = {}
        for _ in range(_MAX_TICKS + _MAX_TICKS_PER_NODE * len(self._nodes)):
            kept = capture(brain)
            situation = (
                configuration_of(brain),
                *map(frozenset, (kept.since, kept.fired)),
                str(sorted(kept.history.items())),
            )
            if situation in calm or met.get(situation) == len(self._fired):
                calm.update(met)
                return []
            if situation in met:
                return self._fired[met[situation] :]
            met[situation] = len(self._fired)
            brain.tick(0)
        return self._fired[-_MAX_LISTED:]


def _describe(name: str, ctx: object, loop: list[Fired]) -> str:
    lines = [f"machine {name!r} keeps changing state", f"in {ctx!r}"]
    rules = list(dict.fromkeys(each.move.rule for each in loop))
    for rule in filter(None, rules[:_MAX_LISTED]):
        lines.append(f"{rule.text} ({rule.cause})")
        if rule.when is not None and (explanation := _explain(rule.when, ctx)):
            lines.append(indent(str(explanation), "  "))
    if len(rules) > _MAX_LISTED:
        lines.append(f"and {len(rules) - _MAX_LISTED} more rules")
    lines.append("Leave a gap between the thresholds, or add held_for() or a cooldown.")
    return "\n".join(lines)


def _explain(when: Expr[Any], ctx: object) -> Explanation | None:
    return None if any(isinstance(term, NeedsBrain) for term in walk(when)) else when.explain(ctx)
