"""Every way in which a machine can run in a fixed context, found with the solver.

The real engine plays a dry run in which a model answers each condition. The answers that it asked
for are then ruled out, and the solver is asked for another model, until there is none.
"""

from collections.abc import Callable
from itertools import chain
from typing import Any

from attrs import Factory, define, evolve, fields

from aikit.chart.build import Chart
from aikit.chart.nodes import Node, Site
from aikit.conditions.durations import Between
from aikit.conditions.timed import Chance, NeedsBrain
from aikit.conditions.tree import Condition, Expr, Junction, parts_of, walk
from aikit.engine.tooling import DryStarter, Runnable, form_of
from aikit.testing.probing import Probe, fresh_chart
from aikit.testing.searching.goals import GAVE_UP, Goal, Suspects
from aikit.testing.solving.past import Past
from aikit.testing.solving.solver import GaveUpError, Solver
from aikit.testing.spaces.space import Space

_MAX_SUSPECTS = 10
_MAX_TICKS, _MAX_TICKS_PER_RULE = 5000, 20


class _WouldRaiseError(Exception):
    """Raised when a dry run asks for a condition that raises in the current model."""


@define(eq=False)
class _Answered(Condition[Any]):
    """Replaces a condition that needs no brain, and takes its answers from the model."""

    original: Expr[Any]
    answer: Callable[[Expr[Any]], bool]

    def evaluate(self, ctx: Any, /) -> bool:
        return self.answer(self.original)

    def __str__(self) -> str:
        return str(self.original)


@define
class _Run:
    """The Z3 model behind one dry run, and the conditions that the run has asked for."""

    model: Any = None
    asked: dict[int, tuple[Expr[Any], bool | None]] = Factory(dict)


class Explorer:
    """Explores one machine in the contexts of one space.

    Its runs start afresh at each state, or `with_past`, with any past that an agent may have.
    """

    def __init__(
        self,
        machine: Runnable[Any],
        space: Space,
        *,
        as_in_turns: bool = False,
        with_past: bool = False,
    ) -> None:
        self._solver, self._run = Solver(space, proving=True), _Run()
        self._ctx = space.plainest.ctx
        # The chart is built anew, so that no brain but these ever sees its changed conditions.
        self._chart = fresh_chart(machine, as_in_turns=as_in_turns)
        self._doubt = _unmodelled(self._chart)
        self._past = Past(self._chart) if with_past else None
        for site in self._chart.sites:
            if (cond := self._past.condition_of(site) if self._past else site.cond) is not None:
                site.cond = self._answered(cond, site)
        self._solver.prepare([])
        self._probe = Probe(DryStarter(machine, self._chart))
        self._budget = _MAX_TICKS + _MAX_TICKS_PER_RULE * len(self._chart.sites)
        self._goals: list[Goal] = []
        self._calm: set[object] = set()
        self._unstarted: list[Node] = []

    def suspects(self) -> Suspects:
        """Find the conditions' results under which an agent does not come to rest."""
        # Rules mostly lead on to later states, whose runs then need not be played again.
        singles = ((leaf,) for leaf in reversed(list(self._probe.leaves)))
        try:
            for leaves in chain(singles, self._past.starts() if self._past else ()):
                with self._solver.temporarily():
                    self._explore(leaves)
                if self._past and (self._goals or self._doubt):
                    break
        except GaveUpError:
            return Suspects(self._goals, GAVE_UP)
        unseen = self._past.doubt(self._unstarted) if self._past else None
        return Suspects(self._goals, self._doubt or unseen)

    def _explore(self, leaves: tuple[Node, ...]) -> None:
        known, first = len(self._goals), None
        while (model := self._solver.model()) is not None:
            if self._probe.ticks > self._budget or len(self._goals) == _MAX_SUSPECTS:
                raise GaveUpError
            self._run = _Run(model)
            try:
                brain = self._probe.start(self._ctx, *leaves)
                if brain is None and len(leaves) == 1:
                    self._unstarted += leaves
                elif brain is None and not self._doubt:
                    self._doubt = f"no run can start at {' and '.join(x.path for x in leaves)}"
                loop, met = self._probe.loop(brain, self._calm) if brain else ([], [])
                is_suspect, first = bool(loop), first or met[:1]
            except Exception:
                # If a real context does the same, the error is raised from there.
                is_suspect = True
            path = list(self._run.asked.values())
            self._goals += [path] if is_suspect else []
            self._solver.rule_out(path)
        if first and len(self._goals) == known:
            self._calm.update(first)

    def _answer(self, cond: Expr[Any]) -> bool:
        asked = self._run.asked
        if id(cond) not in asked:
            asked[id(cond)] = cond, self._solver.outcome_in(self._run.model, cond)
        if (outcome := asked[id(cond)][1]) is None:
            raise _WouldRaiseError
        return outcome

    def _answered(self, cond: Expr[Any], site: Site) -> Expr[Any]:
        """Return `cond` with each largest part that needs no brain replaced by an `_Answered`."""
        if not any(isinstance(term, NeedsBrain) for term in walk(cond)):
            self._solver.translator.formula(cond)
            return _Answered(cond, self._answer)
        if isinstance(cond, Junction):
            return cond.of([self._answered(term, site) for term in cond.terms])
        if not parts_of(cond):
            return cond
        cls: Any = type(cond)
        inside = ((field.name, getattr(cond, field.name)) for field in fields(cls))
        changed = evolve(  # type: ignore[misc]
            cond, **{name: self._answered(x, site) for name, x in inside if isinstance(x, Expr)}
        )
        if id(cond) in site.samplers:
            site.samplers[id(changed)] = site.samplers[id(cond)]
        return changed


def _unmodelled(chart: Chart) -> str | None:
    """Return why a dry run may depend on more than the conditions show, or None."""
    for node in chart.nodes.values():
        # The root's global state counts as having every hook, but the root is never asked.
        if node.parent and "can_exit" in node.blueprint.hooks:
            return f"the solver cannot follow `can_exit` of {node.full_path}"
        if node.limits:
            return f"the solver cannot follow the tokens or claims of {node.full_path}"
        for unseen in filter(None, (form_of(stage).unseen_input() for stage in node.stages)):
            return f"the solver cannot follow {unseen} of {node.full_path}"
    for timer in chart.timers.values():
        if not _is_never_zero(timer.length):
            return f"the solver cannot tell whether the duration `{timer.length}` can be 0"
    for term in (term for site in chart.sites if site.cond is not None for term in walk(site.cond)):
        # With `per`, it never holds while time stands still.
        if isinstance(term, Chance) and (term.per is None or not isinstance(term.p, float)):
            return f"`{term}` may come out either way"
    return None


def _is_never_zero(length: object) -> bool:
    """Whether a duration is a fixed number, which a dry run knows, or is drawn from above 0."""
    if isinstance(length, Between):
        return all(isinstance(end, float) and end > 0 for end in (length.low, length.high))
    return isinstance(length, float)
