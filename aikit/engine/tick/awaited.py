"""The `until` or `fail_if` of a script's wait, which is made as the script runs."""

from typing import Any

from attrs import evolve

from aikit.chart.nodes import Node, Sampler, Site, Timer
from aikit.chart.sites import Memories, read_terms
from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import Expr, walk
from aikit.engine.core import Core, ask, memory
from aikit.engine.tasks.guards import holds_before_entry
from aikit.engine.tick.conditions import write_guard, write_test
from aikit.errors import DefinitionError

_ROLE = "the condition of a wait"


class AwaitedCondition:
    """It is not part of the chart, so it keeps its own memories, out of saves and reloads."""

    def __init__(self, brain: Core, node: Node, cond: Expr[Any]) -> None:
        self._node, self._cond, self._chart = node, cond, brain._config.runtime.chart
        self._site: Site | None = None
        self._since: dict[Sampler, float] = {}
        self._drawn: dict[Timer, float] = {}
        if any(isinstance(term, NeedsBrain) for term in walk(cond)):
            problems: list[str] = []
            mentions = read_terms(cond, node, self._chart.directory, problems, polled=True)
            if problems:
                raise DefinitionError(problems[0])
            self._site = Site(cond, evolve(node, holds=[]), False, _ROLE, mentions)
            Memories().add_site(self._site, "a wait")
            self._test = write_test(self._site, traced=False, samples=True)

    def holds(self, brain: Core, dt: float) -> object:
        site, chart = self._site, brain._config.runtime.chart
        if site is None:
            return ask(brain, self._node, _ROLE, self._cond.evaluate, brain._ctx)
        if chart is not self._chart:  # a reload has come between
            for term, node in site.mentions.items():
                site.mentions[term] = chart.nodes.get(node.path, node)
            self._chart, self._test = chart, write_test(site, traced=False, samples=True)
        kept = memory(brain)
        theirs = kept.since, kept.drawn, kept.sampled
        kept.since, kept.drawn, kept.sampled = self._since, self._drawn, set()
        try:
            return self._test(brain, dt)
        finally:
            kept.since, kept.drawn, kept.sampled = theirs

    def holds_without_sampling(self, brain: Core) -> bool:
        """Ask it as a guard is asked before an entry."""
        if self._site is not None:
            return holds_before_entry(brain, self._site, write_guard(self._site))
        site = Site(self._cond, self._node, False, _ROLE)
        return holds_before_entry(brain, site, lambda brain, dt: self._cond.evaluate(brain._ctx))

    def reset_holds(self) -> None:
        self._since = {key: time for key, time in self._since.items() if not key.cond.per_source}
        self._drawn.clear()
