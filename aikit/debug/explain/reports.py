"""Why a brain did not go to a state: the report, from a recording or from a dry run."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from textwrap import indent

from attrs import evolve, frozen

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node, TaskMove
from aikit.conditions.explanation import Explanation
from aikit.debug.explain.destinations import destinations
from aikit.debug.explain.frames import Activity
from aikit.debug.explain.standing import Standing
from aikit.debug.explain.task_verdicts import judge_step, wakes, with_standing
from aikit.debug.explain.verdicts import Verdict, judge
from aikit.engine.tooling import Fired, chart_in, form_of
from aikit.errors import DefinitionError
from aikit.states import State, label

# What stands furthest from firing is listed last.
_ORDER = {"fires": -1, "false": 1, "waiting": 2, "done": 3, "suspended": 4, "inactive": 5}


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


def commands_tried(activity: Activity) -> list[Move]:
    chart = chart_in(activity.after)
    tried = (move for move in activity.attempts if not (move.rule or isinstance(move, TaskMove)))
    return [move for move in tried if _is_of(move, chart)]


def leads(activity: Activity, move: Move, only: Node | None = None) -> dict[Node, str]:
    """The nodes that a move leads to, at any point of the activity, each with how."""
    outcomes = (attempt.outcome for _, attempt in activity.attempts.get(move, ()))
    fired = dict.fromkeys(each.before for each in outcomes if isinstance(each, Fired))
    found: dict[Node, str] = {}
    for config in fired or activity.configs:
        found = destinations(move, config, only) | found
    return found if activity.configs else destinations(move, None, only)


def report(
    agent: str,
    activity: Activity,
    target: object,
    standing: Standing,
    *,
    tick: int | None = None,
    peek: Callable[[Move], Explanation | None] | None = None,
    missed: Callable[[Move], str | None] | None = None,
    scores: Callable[[Node], Activity | None] | None = None,
) -> WhyNot:
    """`peek` evaluates the condition of a rule that the activity did not.

    `missed` tells of an event that a rule missed before the activity. `scores` asks a choice what
    it would pick now.
    """
    chart = chart_in(activity.after)
    node, verdicts, enters = resolve(chart, target), [], False
    commands = ([move] for move in commands_tried(activity))
    for group in (*(rule.moves for rule in chart.rules.values()), *commands):
        ways = {move: how for move in group if (how := _way(activity, move, node)) is not None}
        if not ways:
            continue
        verdict, move = judge(activity, list(ways))
        if verdict.fires:
            ends = [each.after for each in activity.changes if each.move in ways]
            if any(end.awake(node) for end in ends):
                enters = True
            elif not ways[move].startswith("through"):
                verdict = evolve(
                    verdict, reason=f"it fires, but leads to {_joined(ends[0].active)}"
                )
        if (
            peek
            and verdict.condition is None
            and not (verdict.status == "error" and move in activity.attempts)
        ):
            verdict = evolve(verdict, condition=peek(move))
        is_waiting = move.rule and move.rule.on and verdict.status in ("waiting", "suspended")
        if missed and is_waiting and (earlier := missed(move)):
            verdict = evolve(verdict, reason=f"{verdict.reason}; {earlier}")
        if ways[move]:
            verdict = evolve(verdict, rule=f"{verdict.rule} ({ways[move]})")
        verdicts.append(verdict)
    verdicts += _of_steps(activity, node, standing, scores)
    enters = enters or any(
        isinstance(c.move, TaskMove) and wakes(c, node) for c in activity.changes
    )
    verdicts.sort(key=lambda verdict: _ORDER.get(verdict.status, 0))

    active = bool(activity.configs) and activity.configs[0].awake(node) is not None
    finding = _finding(activity, node, is_past=tick is not None, active=active, enters=enters)
    summary = f"{agent} {finding}." if tick is None else f"At tick {tick}, {agent} {finding}."
    if not (verdicts or active or enters):
        summary += " No rule leads there; only a command can."
    summary += "".join(_failures(chart, activity.after, node, standing))
    return WhyNot(agent, node.path, tick, active, enters, summary, tuple(verdicts))


def _way(activity: Activity, move: Move, node: Node) -> str | None:
    """How a move leads to a node, or to a task that may go on to it; None if it does neither."""
    how = leads(activity, move, node).get(node)
    for task in node.lineage[:-1] if how is None else ():
        if task.kind.has_steps and task in leads(activity, move, task):
            return f"through {task.path or task.name}"
    return how


def _of_steps(
    activity: Activity,
    node: Node,
    standing: Standing,
    scores: Callable[[Node], Activity | None] | None,
) -> Iterator[Verdict]:
    """A verdict on each task on the way to the node, down to the first that does not go there."""
    picked = {each.pick.choice for each in activity.picks}
    for task, step in pairwise(node.lineage):
        if not step.is_step:
            continue
        is_unasked = form_of(task.stages[-1]).picks and task not in picked
        verdict = judge_step(activity, step, scores(task) if scores and is_unasked else None)
        if verdict is not None:
            yield with_standing(verdict, step, activity.after, standing)
            if not verdict.fires:
                return


def _failures(chart: Chart, config: Configuration, node: Node, standing: Standing) -> Iterator[str]:
    """A sentence on each failure that is still in place, or that is of the node's own tasks."""
    failed = {path: text for kind, path, text in standing.rows if kind == "failed"}
    present = {part.node: part for part, _ in config.walk()}
    for each in (chart.nodes[path] for path in failed if path in chart.nodes):
        if each in present and present[each].ended:
            yield f" {each.path or each.name} {failed[each.path]}."
        elif each.contains(node):
            yield f" When it last ended, {each.path or each.name} {failed[each.path]}."


def _finding(activity: Activity, node: Node, *, is_past: bool, active: bool, enters: bool) -> str:
    be = "was" if is_past else "is"
    if not activity.configs:
        return f"{be} stopped"
    if active:
        leaves = (
            ""
            if activity.after.awake(node)
            else (", and left it" if is_past else ", about to leave")
        )
        return f"{be} in {node.path} already{leaves}"
    if enters:
        return f"entered {node.path}" if is_past else f"would enter {node.path} now"
    place = activity.configs[0]
    is_below = any(part.node is node for part, _ in place.walk())
    return f"{be} in {_joined(place.active)}, not {node.path}" + (
        f", which {be} suspended" if is_below else ""
    )


def _is_of(move: Move, chart: Chart) -> bool:
    ends = [move.source, *(target.node for target in move.targets)]
    return all(node is None or node.lineage[0] is chart.root for node in ends)


def _joined(paths: tuple[str, ...]) -> str:
    return " + ".join(paths)
