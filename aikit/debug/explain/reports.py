"""Why a brain did not go to a state: the report, from a recording or from a dry run."""

from collections.abc import Callable
from textwrap import indent

from attrs import evolve, frozen

from aikit.chart.build import Chart
from aikit.chart.nodes import Move, Node
from aikit.conditions.explanation import Explanation
from aikit.debug.explain.destinations import destinations
from aikit.debug.explain.frames import Activity
from aikit.debug.explain.verdicts import Verdict, judge, was_attempted
from aikit.engine.tooling import chart_in
from aikit.errors import DefinitionError
from aikit.states import State, label

# What stands furthest from firing is listed last.
_ORDER = {"fires": -1, "false": 1, "waiting": 2, "done": 3, "suspended": 4, "inactive": 5}


@frozen
class WhyNot:
    """A verdict on each rule that leads to `target`, the nearest to firing first. It prints well.

    `active` is whether the target was awake already, and `enters` whether a change wakes it.
    `tick` is None in a report on a live brain.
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


def candidates(activity: Activity) -> list[list[Move]]:
    """The moves of each rule of the chart, and each command that the activity tried."""
    chart = chart_in(activity.after)
    tried = (each.move for step in activity.steps for each in step.attempts)
    commands = dict.fromkeys(move for move in tried if move.rule is None and _is_of(move, chart))
    return [*(rule.moves for rule in chart.rules.values()), *([move] for move in commands)]


def leads(activity: Activity, move: Move, wanted: list[Node]) -> dict[Node, str]:
    """Those of `wanted` that a move leads to, at any point of the activity."""
    fired = [each.before for each in activity.changes if each.move is move]
    found: dict[Node, str] = {}
    for config in fired or activity.configs:
        found = destinations(move, config, wanted) | found
    return found if activity.configs else destinations(move, None, wanted)


def report(
    agent: str,
    activity: Activity,
    target: object,
    *,
    tick: int | None = None,
    peek: Callable[[Move], Explanation | None] | None = None,
) -> WhyNot:
    """`peek` evaluates the condition of a rule that the activity did not."""
    node = resolve(chart_in(activity.after), target)
    verdicts, enters, attempted = [], False, was_attempted(activity)
    for group in candidates(activity):
        ways = {m: found[node] for m in group if node in (found := leads(activity, m, [node]))}
        if not ways:
            continue
        verdict, move = judge(activity, list(ways))
        if verdict.fires:
            ends = [each.after for each in activity.changes if each.move in ways]
            if any(end.awake(node) for end in ends):
                enters = True
            else:
                verdict = evolve(
                    verdict, reason=f"it fires, but leads to {_joined(ends[0].active)}"
                )
        if (
            peek
            and verdict.condition is None
            and not (verdict.status == "error" and move in attempted)
        ):
            verdict = evolve(verdict, condition=peek(move))
        if ways[move]:
            verdict = evolve(verdict, rule=f"{verdict.rule} ({ways[move]})")
        verdicts.append(verdict)
    verdicts.sort(key=lambda verdict: _ORDER.get(verdict.status, 0))

    active = bool(activity.configs) and activity.configs[0].awake(node) is not None
    finding = _finding(activity, node, is_past=tick is not None, active=active, enters=enters)
    summary = f"{agent} {finding}." if tick is None else f"At tick {tick}, {agent} {finding}."
    if not verdicts and not active:
        summary += " No rule leads there; only a command can."
    return WhyNot(agent, node.path, tick, active, enters, summary, tuple(verdicts))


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
