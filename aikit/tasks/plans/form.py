"""How a `plan` runs."""

from typing import Any
from weakref import WeakKeyDictionary

from attrs import Factory, field, frozen

from aikit.chart.nodes import Node, Stage
from aikit.chart.prospects import EITHER, Outlook, Prospect
from aikit.chart.routes import needs_tokens
from aikit.chart.stages import StageReader
from aikit.conditions.durations import amount_text
from aikit.conditions.text import as_text
from aikit.conditions.tree import Expr
from aikit.engine.changes.leases import Claims
from aikit.engine.core import Core, ask, context_of, is_traced, tell, time_of
from aikit.engine.tasks.forms import SUCCEED, Ends, Enter, Form, Next, cause_of, notes_of
from aikit.engine.tasks.moves import tokens_for_step
from aikit.engine.tasks.timing import MAX_ROUNDS, agenda_of, time_left_in_tick, took_time
from aikit.engine.trace import Picked, Shortage
from aikit.states import Fail
from aikit.tasks.plans.accounts import PlanPick, account_of
from aikit.tasks.plans.domain import ActionTerms
from aikit.tasks.plans.planner import CachingPlanner
from aikit.tasks.plans.search import Solution

DEFAULT_LIMIT = 2_000

# For each plan in a chart, the names of the actions that need a token or an item.
_limited: WeakKeyDictionary[Stage, list[str]] = WeakKeyDictionary()


@frozen(eq=False)
class PlanForm(Form):
    """The form of a `plan`. Its one note is the actions that have `failed`; it keeps no series."""

    name = "plan"
    has_steps = True
    picks = True

    goal: Expr[Any]
    terms: tuple[ActionTerms, ...]  # for each member, in order
    limit: int
    _planner: CachingPlanner = field(
        default=Factory(
            lambda form: CachingPlanner(form.goal, form.terms, form.limit), takes_self=True
        ),
        init=False,
        eq=False,
        repr=False,
    )

    @property
    def decides(self) -> bool:
        return True

    def place(self, reader: StageReader) -> None:
        reader.add_site("goal", self.goal)
        for node, terms in zip(reader.stage.node.children.values(), self.terms, strict=True):
            if terms.when is not None:
                reader.add_site(node, terms.when)
        reader.keep_notes()

    def options_text(self) -> list[str]:
        return [f"plan for {self.goal}", *[f"limit {self.limit}"] * (self.limit != DEFAULT_LIMIT)]

    def begin(self, brain: Core, stage: Stage) -> Next:
        claims: dict[Node, Claims] = {}
        pick = self._pick(brain, stage, claims)
        answer, node = pick.answer, stage.node
        first = [*node.children.values()][ord(answer.series[0])] if answer.series else None
        if first is not None and _must_wait(brain, stage, first):
            return None
        if is_traced(brain):
            tell(brain, account_of(self._planner, node, pick, first))
        if first is None:
            return Ends(Fail(answer.reason) if answer.reason else SUCCEED)
        return Enter(first, _cause(stage), claims.get(first))

    def after(self, brain: Core, stage: Stage, inner: Stage, succeeded: bool) -> Next:
        notes = notes_of(brain, stage)
        if not succeeded and inner.node not in notes.get("failed", ()):
            notes["failed"] = (*notes.get("failed", ()), inner.node)
        # The action exits before the next pick, since its `exit` may change what that reads.
        return Enter(None, cause_of(inner.node, succeeded))

    def prospect(self, stage: Stage, outlook: Outlook) -> Prospect:
        return Prospect(EITHER, EITHER)

    def ways(self, node: Node) -> list[tuple[Node | None, Node, list[str]]]:
        return [(None, e, _terms_text(self.terms[e.position])) for e in node.children.values()]

    def appraise(self, brain: Core, stage: Stage) -> Picked:
        pick = self._pick(brain, stage, {})
        return account_of(self._planner, stage.node, pick, None, searches=True)

    def _pick(self, brain: Core, stage: Stage, claims: dict[Node, Claims]) -> PlanPick:
        """Plan from the present values, and add the tokens that each action needs to `claims`."""
        planner, node = self._planner, stage.node
        present = planner.look_at(context_of(brain))
        if ask(brain, node, "its goal", planner.is_at_goal, present):
            return PlanPick(present, Solution())
        failed = frozenset([each.position for each in notes_of(brain, stage).get("failed", ())])
        shortages: dict[int, Shortage] = {}
        for action in _limited_actions(stage):
            if action.position not in failed:
                tokens = tokens_for_step(brain, stage, action, _cause(stage))
                if isinstance(tokens, Shortage):
                    shortages[action.position] = tokens
                else:
                    claims[action] = tokens
        answer = ask(brain, node, "its search", planner.answer, present, failed.union(shortages))
        return PlanPick(present, answer, failed, shortages)


def _must_wait(brain: Core, stage: Stage, action: Node) -> bool:
    """Whether an action must wait for the next tick, since it has started at this moment before."""
    agenda, now = agenda_of(brain), time_of(brain)
    last = agenda.visit(action, now)
    if last is None:
        return False
    left = time_left_in_tick(brain, stage)
    return not took_time(last, now, left) or agenda.count_round(action) >= MAX_ROUNDS


def _limited_actions(stage: Stage) -> list[Node]:
    actions = stage.node.children
    if stage not in _limited:
        _limited[stage] = [name for name, each in actions.items() if needs_tokens(each)]
    return [actions[name] for name in _limited[stage]]


def _terms_text(terms: ActionTerms) -> list[str]:
    when = [] if terms.when is None else [f"[{terms.when}]"]
    sets = ", ".join(f"{path} = {as_text(new)}" for path, new in terms.sets)
    return [f"cost {amount_text(terms.cost)}", *when, f"sets {sets}"]


def _cause(stage: Stage) -> str:
    return f"{stage.node.name} planned it"
