"""What an agent may bring along from its past, which a dry run that starts afresh lacks.

Before the context and the time came to stand still, a latch may have been set, a timer may have run
out, a cooldown may have begun, and events may have moved each region. So a proof adds an unknown to
each condition that such a thing can change, and starts its runs in every mix of the regions'
states. The unknown keeps its value throughout a run: what a round of a loop would reset needs none.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import Any

from attrs import frozen

from aikit.chart.build import Chart
from aikit.chart.nodes import Node, Site, Stage
from aikit.conditions.timed import After, Done, HeldFor, IsIn, Latch, NeedsBrain
from aikit.conditions.tree import Condition, Expr, Junction, Not, all_of, parts_of, walk
from aikit.engine.tooling import form_of
from aikit.testing.probing import is_polled


@frozen(eq=False)
class Remembered(Condition[Any]):
    """An unknown that is false for a fresh agent. Only the solver gives it a value."""

    text: str

    def evaluate(self, ctx: Any, /) -> bool:
        return False

    def __str__(self) -> str:
        return self.text


class Past:
    """Adds the past's unknowns to a chart. Make it before any of the conditions is replaced."""

    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        self._polled = [site for site in chart.sites if is_polled(site)]
        self._moves = [site.move for site in self._polled if site.move]
        self._unknowns: dict[object, Remembered] = {}
        pushes = (move for rule in chart.rules.values() for move in rule.moves if move.op == "push")
        self._may_stack = len({move.first_entered for move in pushes}) > 1
        self._step_endings = {
            site
            for stage in chart.stages.values()
            for option, site in stage.sites.items()
            if option in ("until", "fail_if")
        }
        parallels = [node for node in chart.nodes.values() if node.parallel]
        self._regions_interact = bool(parallels) and (
            any(node.in_task for node in parallels)
            or any(map(_reaches_across_regions, self._polled))
        )
        self._unfollowed = [
            each.node for each in chart.stages.values() if self._is_unfollowed(each)
        ]

    def condition_of(self, site: Site) -> Expr[Any] | None:
        """Return the site's condition, with an unknown wherever the past can change it."""
        if not is_polled(site):
            return site.cond
        parts = [] if site.cond is None else [self._widened(site.cond, site, is_wanted=True)]
        if (move := site.move) and (rule := move.rule):
            if rule.cooldown:
                parts.append(~self._unknown(rule, f"`{rule.text}` is cooling down"))
            if move.op == "push" and self._may_stack:
                parts.append(~self._unknown(move, f"the target of `{rule.text}` is on the stack"))
        return all_of(*parts) if parts else None

    def starts(self) -> Iterator[tuple[Node, ...]]:
        """Yield the extra places to start runs at: each combination of the regions' states."""
        if self._regions_interact:
            yield from (each for each in _mixes(self._chart.root) if len(each) > 1)

    def doubt(self, unstarted: Iterable[Node]) -> str | None:
        """Return why runs could still miss a loop, or None. None could start at `unstarted`."""
        stranded = set(unstarted)
        for move in self._moves:
            entered = stranded & {target.node for target in move.targets}
            if entered and move.source and any(map(move.source.contains, stranded - entered)):
                return f"no run can start at {entered.pop().full_path}, or at a state before it"
        targets = [target for move in self._moves for target in move.targets]
        targets += [target for node in self._chart.nodes.values() for target in node.initial]
        histories = {target.node for target in targets if target.history}
        if len(histories) > 1 or (histories and self._regions_interact):
            return "the solver cannot follow several histories, or a history among regions"
        watched = [move.source for move in self._moves if move.source]
        watched += [node for site in self._polled for node in site.mentions.values()]
        for node in self._unfollowed:
            task = next(each for each in node.lineage if each.is_task)
            if any(map(task.is_above, watched)):
                return f"the solver cannot tell how {node.full_path} ends"
        for sampler in self._chart.samplers.values():
            is_instant = isinstance(sampler.cond, Latch) or not getattr(sampler.cond, "seconds", 0)
            inner = chain.from_iterable(map(walk, parts_of(sampler.cond)))
            if is_instant and any(isinstance(term, NeedsBrain) for term in inner):
                return f"the solver cannot follow `{sampler.cond}`"
        return None

    def _is_unfollowed(self, stage: Stage) -> bool:
        """Whether a task can end, or pick, in a way that no dry run shows."""
        form = form_of(stage)
        # Old notes only change the order in which a task tries its steps, which regions can see.
        has_past = self._regions_interact and bool(form.lasting_notes)
        # A dry run of a machine that settles only fires rules, and so ends none of its tasks.
        return self._chart.settle or has_past or form.may_end_unseen()

    def _widened(self, cond: Expr[Any], site: Site, *, is_wanted: bool) -> Expr[Any]:
        """Add unknowns to `cond`. `is_wanted` is False inside a NOT, where a true term blocks."""
        if isinstance(cond, Junction):
            return cond.of([self._widened(term, site, is_wanted=is_wanted) for term in cond.terms])
        if isinstance(cond, Not):
            return ~self._widened(cond.term, site, is_wanted=not is_wanted)
        if isinstance(cond, Latch):
            return cond | (self._unknown(id(cond), f"`{cond}` is already on") & ~cond.off)
        if not isinstance(cond, After | HeldFor | Done):
            return cond
        if is_wanted and self._is_reset_by_firing(cond, site):
            return cond
        text = f"`{cond}` already holds for {site.source.full_path}"
        already = self._unknown((id(cond), site.source), text)
        if isinstance(cond, HeldFor):
            return cond | (already & self._widened(cond.term, site, is_wanted=False))
        return cond | already

    def _is_reset_by_firing(self, term: Expr[Any], site: Site) -> bool:
        """Whether the term starts again whenever its site fires, so that it holds in no loop."""
        if (move := site.move) is None:
            return site in self._step_endings
        if isinstance(term, Done) and self._unfollowed:
            # A goal may end because its `via` has.
            has_requirement = any(each.is_requirement for each in self._moves)
            if has_requirement or any(map(site.source.contains, self._unfollowed)):
                return False
        if site.from_any:
            # An ANY rule also blocks others while it is in its target, which may be a machine.
            is_nested = any(
                x.node.children or x.node.parent is not site.source for x in move.targets
            )
            if isinstance(term, HeldFor) or is_nested:
                return False
        return move.op != "push"

    def _unknown(self, key: object, text: str) -> Remembered:
        return self._unknowns.setdefault(key, Remembered(text))


def _reaches_across_regions(site: Site) -> bool:
    """Whether the site may see, or end, a region that it is not in."""
    source, move = site.source, site.move
    terms = () if site.cond is None else walk(site.cond)
    if any(isinstance(term, IsIn | Done) for term in terms):
        return True
    around = [node for node in source.lineage[:-1] if node.parallel]
    return bool(move and any(move.op == "pop" or move.scope.contains(node) for node in around))


def _mixes(node: Node) -> Iterator[tuple[Node, ...]]:
    """Yield each combination of leaf states that can be awake together inside `node`."""
    if not node.children:
        yield (node,)
    elif node.parallel:
        for parts in product(*map(_mixes, node.children.values())):
            yield tuple(chain.from_iterable(parts))
    else:
        for child in node.children.values():
            yield from _mixes(child)
