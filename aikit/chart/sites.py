"""Placing conditions in a chart: checking their terms, and giving them their memories."""

from collections import Counter
from typing import Any

from attrs import evolve

from aikit.chart.nodes import Node, Sampler, Site, Timer
from aikit.chart.references import Directory
from aikit.conditions.thresholds import same
from aikit.conditions.timed import IsIn, NeedsBrain, Sampled
from aikit.conditions.tree import Expr, check_definition, walk
from aikit.conditions.values import draws
from aikit.errors import DefinitionError


def read_terms(
    cond: Expr[Any], owner: Node, directory: Directory, problems: list[str], *, polled: bool
) -> dict[int, Node]:
    """Add to `problems` what is wrong with a condition, and return the nodes that it mentions."""
    mentions = {}
    for term in walk(cond):
        try:
            check_definition(term)
            if isinstance(term, IsIn):
                mentions[id(term)] = directory.resolve(term.reference, owner, outwards=True)
            if isinstance(term, NeedsBrain) and term.needs_dt and not polled:
                raise DefinitionError(f"{term} is not asked on every tick here. Leave out `per`.")
        except DefinitionError as error:
            problems.append(f"{term}: {error}" if isinstance(term, IsIn) else str(error))
    return mentions


class Keys:
    """Makes the keys that identify things in saves and reloads. A repeated text gets a number."""

    def __init__(self) -> None:
        self._taken: Counter[str] = Counter()

    def new(self, text: str) -> str:
        self._taken[text] += 1
        return text if self._taken[text] == 1 else f"{text} #{self._taken[text]}"


class Memories:
    """Collects the sites, samplers and timers of a chart, for which each brain keeps data."""

    def __init__(self) -> None:
        self.sites: list[Site] = []
        self.timers: dict[str, Timer] = {}
        self.draws = False  # whether anything takes numbers from the brain's stream
        self.samplers: dict[object, Sampler] = {}
        self._entry_timers: dict[tuple[int, Node], Timer] = {}
        self._sampler_keys, self._timer_keys = Keys(), Keys()

    def add_timer(self, timer: Timer, text: str) -> Timer:
        timer.key = self._timer_keys.new(text)
        self.timers[timer.key] = timer
        self.draws = self.draws or draws(timer.length)
        return timer

    def add_site(self, site: Site, key: str) -> None:
        """Number a site, and give its terms samplers and timers. `key` names its rule or task."""
        site.key = key
        terms = () if site.cond is None else walk(site.cond)
        for term in {id(t): t for t in terms if isinstance(t, NeedsBrain)}.values():
            self.draws = self.draws or term.draws
            if isinstance(term, Sampled):
                sampler = site.samplers[id(term)] = self._sampler(term, site, key)
                site.samplings.append(evolve(site, cond=term, sampler=sampler, samplings=[]))
            elif term.computed_length is not None:
                members = site.source.children.values() if site.from_any else [site.source]
                site.timers[id(term)] = {node: self._entry_timer(term, node) for node in members}
        for each in (site, *site.samplings):
            each.number = len(self.sites)
            self.sites.append(each)

    def _sampler(self, term: Sampled, site: Site, key: str) -> Sampler:
        name = term.name or (key if term.per_source else str(term))
        text = f"{name} @ {site.source.path}" if term.per_source else name
        which = text if term.name else (id(term), site if term.per_source else None)
        if which not in self.samplers:
            length, key = term.computed_length, self._sampler_keys.new(text)
            timer = None if length is None else self.add_timer(Timer(length, site.source), key)
            self.samplers[which] = Sampler(term, key, timer, site.depth)
            if term.per_source:
                site.source.holds.append(self.samplers[which])
        elif not same(self.samplers[which].cond, term):
            raise DefinitionError(f"two conditions are called {term.name!r}. Rename one.")
        return self.samplers[which]

    def _entry_timer(self, term: NeedsBrain, node: Node) -> Timer:
        if (id(term), node) not in self._entry_timers:
            assert term.computed_length is not None
            timer = self.add_timer(Timer(term.computed_length, node), f"{term} @ {node.path}")
            self._entry_timers[id(term), node] = timer
            node.timers.append(timer)
        return self._entry_timers[id(term), node]
