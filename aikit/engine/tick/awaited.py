"""The `until` or `fail_if` of a script's wait, which is made as the script runs."""

from typing import Any

from attrs import evolve

from aikit.chart.nodes import Node, Sampler, Site, Timer
from aikit.chart.references import names_one_of
from aikit.chart.sites import Memories, read_terms
from aikit.conditions.timed import IsIn, NeedsBrain
from aikit.conditions.tree import Expr, walk
from aikit.engine.core import Core, ask, memory
from aikit.engine.tasks.guards import holds_before_entry
from aikit.engine.tick.conditions import write_guard, write_test
from aikit.errors import DefinitionError

_ROLE = "the condition of a wait"

# This stands for a state that a reload has removed. It is in no chart, so it is never awake.
_GONE = Node("", None, None, None, 0)
_GONE.lineage = (_GONE, _GONE)


class AwaitedCondition:
    """A condition that a script awaits. It is in no chart, so it keeps its own unsaved memories."""

    def __init__(self, brain: Core, node: Node, cond: Expr[Any]) -> None:
        self._node, self._cond, self._chart = node, cond, brain._config.runtime.chart
        self._site: Site | None = None
        self._since: dict[Sampler, float] = {}
        self._drawn: dict[Timer, float] = {}
        if any(isinstance(term, NeedsBrain) for term in walk(cond)):
            problems: list[str] = []
            mentions = read_terms(cond, node, self._chart.directory, problems, polled=True)
            removed = brain._config.runtime.program.removed
            lost = [each for each in _state_tests(cond) if id(each) not in mentions]
            gone = [each for each in lost if names_one_of(each.reference, removed)]
            if len(problems) > len(gone):
                raise DefinitionError(problems[0])
            mentions |= {id(each): _GONE for each in gone}
            self._site = Site(cond, evolve(node, holds=[]), False, _ROLE, mentions)
            Memories().add_site(self._site, "a wait")
            self._test = write_test(self._site, traced=False, samples=True)

    def holds(self, brain: Core, dt: float) -> object:
        if self._site is None:
            return ask(brain, self._node, _ROLE, self._cond.evaluate, brain._ctx)
        self._follow_reload(brain, self._site)
        kept = memory(brain)
        theirs = kept.since, kept.drawn, kept.sampled
        kept.since, kept.drawn, kept.sampled = self._since, self._drawn, set()
        try:
            return self._test(brain, dt)
        finally:
            kept.since, kept.drawn, kept.sampled = theirs

    def holds_without_sampling(self, brain: Core) -> bool:
        """Evaluate the condition with no new sample, as a guard is asked before an entry."""
        if self._site is not None:
            self._follow_reload(brain, self._site)
            return holds_before_entry(brain, self._site, write_guard(self._site))
        site = Site(self._cond, self._node, False, _ROLE)
        return holds_before_entry(brain, site, lambda brain, dt: self._cond.evaluate(brain._ctx))

    def reset_holds(self) -> None:
        self._since = {key: time for key, time in self._since.items() if not key.cond.per_source}
        self._drawn.clear()

    def _follow_reload(self, brain: Core, site: Site) -> None:
        """Find the states that the condition names again, if the brain has another chart by now."""
        chart = brain._config.runtime.chart
        if chart is self._chart:
            return
        paths = [each.path for each in reversed(self._node.lineage)]
        scope = next(chart.nodes[path] for path in paths if path in chart.nodes)
        found = read_terms(self._cond, scope, chart.directory, [], polled=True)
        for term, old in site.mentions.items():
            # A name that has become ambiguous goes on meaning what it did.
            unmoved = _GONE if old is _GONE else chart.nodes.get(old.path, _GONE)
            site.mentions[term] = found.get(term, unmoved)
        self._chart, self._test = chart, write_test(site, traced=False, samples=True)


def _state_tests(cond: Expr[Any]) -> list[IsIn]:
    return [term for term in walk(cond) if isinstance(term, IsIn)]
