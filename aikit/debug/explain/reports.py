"""Why a brain did not go to a state: the report, from a recording or from a dry run."""

from collections.abc import Callable
from textwrap import indent

from attrs import evolve, frozen

from aikit.chart.build import Chart
from aikit.chart.nodes import Move, Node
from aikit.conditions.explanation import Explanation
from aikit.debug.explain.answers import Answerer, Scorer
from aikit.debug.explain.frames import Activity
from aikit.debug.explain.standing import Standing
from aikit.debug.explain.verdicts import Verdict, rank_of
from aikit.engine.tooling import chart_in
from aikit.errors import DefinitionError
from aikit.states import State, label


@frozen
class WhyNot:
    """A `Verdict` on each rule that leads to `target`, nearest to firing first. It prints well.

    - `agent` is the brain's name, and `target` the state's path.
    - `tick` is the tick that it tells of, or None in a report on a brain as it is now.
    - `active` is whether the target was awake already, and `enters` whether a change wakes it.
    - `summary` is the first line of the report, and `verdicts` are the rest.
    """

    agent: str
    target: str
    tick: int | None
    active: bool
    enters: bool
    summary: str
    verdicts: tuple[Verdict, ...]

    def __str__(self) -> str:
        return "\n".join([self.summary, *(indent(str(each), "  ") for each in self.verdicts)])


def resolve(chart: Chart, target: object) -> Node:
    reference = type(target) if isinstance(target, State) else target
    try:
        return chart.directory.resolve(reference, chart.root)
    except DefinitionError as error:
        raise DefinitionError(f"{chart.root.name}: why_not({label(target)}): {error}") from None


def report(
    agent: str,
    activity: Activity,
    target: object,
    standing: Standing,
    *,
    tick: int | None = None,
    peek: Callable[[Move], Explanation | None] | None = None,
    scorer: Scorer | None = None,
) -> WhyNot:
    """`peek` evaluates the condition of a rule that the activity did not.

    The pages put a report together from the same parts, in `answers.js`.
    """
    chart = chart_in(activity.after)
    node, answerer = resolve(chart, target), Answerer(chart)
    answers = answerer.answer(activity, node, scorer)
    found = [*answers.found, *answerer.dormant(but=set(answers.places))]
    asides, scores = standing.asides(), standing.scores()
    verdicts = []
    for answer in sorted(found, key=lambda each: (rank_of(each.verdict.status), each.place)):
        if (how := answer.way_to(node)) is None:
            continue
        verdict, move = answer.verdict, answer.move
        condition = scores.get(answer.scores, verdict.condition)
        has_raised = verdict.status == "error" and move in activity.attempts
        if peek and move and condition is None and not has_raised:
            condition = peek(move)
        rule = f"{verdict.rule} ({how})" if how else verdict.rule
        reason = verdict.reason + asides.get(answer.topic, answer.otherwise)
        verdicts.append(evolve(verdict, rule=rule, reason=reason, condition=condition))

    active, enters = was_awake(activity, node), node in answerer.entered_in(activity)
    text = finding(activity, node, node.path, enters=enters, is_past=tick is not None)
    summary = f"{agent} {text}." if tick is None else f"At tick {tick}, {agent} {text}."
    for within, sentence in standing.failures(chart.root.name):
        summary += sentence if not within or f"{node.path}/".startswith(f"{within}/") else ""
    if not (verdicts or active or enters):
        summary += " No rule leads there; only a command can."
    return WhyNot(agent, node.path, tick, active, enters, summary, tuple(verdicts))


def was_awake(activity: Activity, node: Node) -> bool:
    return bool(activity.configs) and activity.configs[0].awake(node) is not None


def finding(
    activity: Activity, node: Node | None, path: str, *, enters: bool = False, is_past: bool = True
) -> str:
    """What an agent did about the state at `path`. With no `node`, that was never active."""
    be = "was" if is_past else "is"
    if not activity.configs:
        return f"{be} stopped"
    if activity.turns and not (node and any(each.awake(node) for each in activity.turns)):
        places = dict.fromkeys(" + ".join(each.active) or "no state" for each in activity.turns)
        spent = f"spent its turn{'s' * (len(activity.turns) > 1)} in {' and '.join(places)}"
        if node and activity.after.awake(node):
            return f"{spent}, and then entered {path}"
        has_passed = enters or (node and was_awake(activity, node))
        return f"passed through {path}, but {spent}" if has_passed else f"{spent}, not {path}"
    if node and was_awake(activity, node):
        leaves = ", and left it" if is_past else ", about to leave"
        return f"{be} in {path} already{'' if activity.after.awake(node) else leaves}"
    if enters:
        return f"entered {path}" if is_past else f"would enter {path} now"
    place = activity.configs[0]
    is_below = any(part.node is node for part, _ in place.walk())
    below = f", which {be} suspended" if is_below else ""
    return f"{be} in {' + '.join(place.active)}, not {path}{below}"
