"""The search for a fixed context in which an agent never comes to rest."""

from collections.abc import Callable, Iterator
from textwrap import indent
from typing import Any

from aikit.chart.build import chart_of
from aikit.chart.definition import Definition
from aikit.chart.nodes import Move, Node, Target
from aikit.conditions.explanation import Explanation
from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import Expr, walk
from aikit.engine import steps
from aikit.engine.brain import Brain
from aikit.engine.checks import Shortage, claim_tokens
from aikit.engine.core import Core, Fired, memory
from aikit.engine.runtime import Runtime
from aikit.errors import DefinitionError, WrongTypeError
from aikit.states import label
from aikit.testing.assertions import Contexts
from aikit.testing.search import EXAMPLES, smallest_fault, strategy_for

_MAX_LISTED = 10
# Stacks combine without bound, so an agent may go a long way before it repeats itself.
_MAX_TICKS, _MAX_TICKS_PER_NODE = 1000, 10


def assert_no_flicker(
    machine: Definition[Any], contexts: Contexts, *, examples: int = EXAMPLES
) -> None:
    """Fail if, from some state, the rules keep firing though the context and the time stand still.

    `contexts` is a class or a strategy. No hook runs but `can_exit`; the machine is not frozen.
    """
    __tracebackhide__ = True
    if not isinstance(machine, Definition):
        raise WrongTypeError(f"assert_no_flicker({label(machine)}): give a machine.")
    probe = _Probe(machine)
    if fault := smallest_fault(strategy_for(contexts, machine), probe.examine, examples):
        raise AssertionError(fault)


class _Probe:
    """Runs the real engine, on a runtime of its own, and is the tracer of its brains."""

    def __init__(self, machine: Definition[Any]) -> None:
        self._runtime = Runtime(chart_of(machine), traced=True, muted=True)
        self._starts = list(self._enterable_leaves())
        self._fired: list[Fired] = []
        self.log: Callable[[object], None] = self._keep

    def _keep(self, entry: object) -> None:
        # A state that re-enters itself is not changing state.
        if isinstance(entry, Fired) and entry.before.active != entry.after.active:
            self._fired.append(entry)

    def tick(self, brain: Core, dt: float) -> None: ...
    def event(self, brain: Core, event: object) -> None: ...
    def note(self, brain: Core, kind: str) -> None: ...

    def examine(self, ctx: object) -> str | None:
        calm: set[object] = set()
        for start in self._starts:
            brain: Brain[Any] = Brain(self._runtime, ctx, self._runtime.chart.root.name)
            if isinstance(claim_tokens(brain, self._runtime.start(start)[0]), Shortage):
                continue
            brain._tracer = self
            steps.start(brain, start.targets[0].node.path)
            try:
                loop = self._loop(brain, calm)
            finally:
                brain.stop()  # gives its tokens back
            if loop:
                return _describe(brain.name, ctx, loop)
        return None

    def _enterable_leaves(self) -> Iterator[Move]:
        leaves: Iterator[Node] = (n for n in self._runtime.chart.nodes.values() if not n.children)
        for leaf in leaves:
            start = Move("go", None, (Target(leaf),))
            try:
                self._runtime.start(start)
            except DefinitionError:
                continue  # it needs arguments, so only a rule can take the agent there
            yield start

    def _loop(self, brain: Brain[Any], calm: set[object]) -> list[Fired]:
        """The changes that repeat. `calm` has the situations known to come to rest."""
        self._fired = []
        met: dict[object, int] = {}
        for _ in range(_MAX_TICKS + _MAX_TICKS_PER_NODE * len(self._runtime.chart.nodes)):
            kept = memory(brain)
            situation = brain._config, frozenset([*kept.since, *kept.fired, *kept.history.items()])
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
