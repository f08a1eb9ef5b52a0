"""Why a brain did not go to a state: the report, from a turn that was recorded or rehearsed."""

from collections.abc import Callable
from textwrap import indent

from attrs import evolve, frozen

from aikit.chart.build import Chart
from aikit.chart.nodes import Move, Node
from aikit.conditions.explanation import Explanation
from aikit.debug.explain.destinations import arrivals
from aikit.debug.explain.frames import Turn
from aikit.debug.explain.verdicts import Verdict, judge, was_attempted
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


def candidates(turn: Turn) -> list[list[Move]]:
    """The moves of each rule of the chart, and each command that the turn tried."""
    chart = turn.after.runtime.chart
    tried = (each.move for step in turn.steps for each in step.attempts)
    commands = dict.fromkeys(move for move in tried if move.rule is None and _is_of(move, chart))
    return [*(rule.moves for rule in chart.rules.values()), *([move] for move in commands)]


def leads(turn: Turn, move: Move, wanted: list[Node]) -> dict[Node, str]:
    """Those of `wanted` that a move leads to, at any point of the turn."""
    fired = [each.before for each in turn.changes if each.move is move]
    found: dict[Node, str] = {}
    for config in fired or turn.configs:
        found = arrivals(move, config, wanted) | found
    return found if turn.configs else arrivals(move, None, wanted)


def report(
    agent: str,
    turn: Turn,
    target: object,
    *,
    tick: int | None = None,
    peek: Callable[[Move], Explanation | None] | None = None,
) -> WhyNot:
    """`peek` evaluates the condition of a rule that the turn did not."""
    node = resolve(turn.after.runtime.chart, target)
    verdicts, enters, attempted = [], False, was_attempted(turn)
    for group in candidates(turn):
        ways = {m: found[node] for m in group if node in (found := leads(turn, m, [node]))}
        if not ways:
            continue
        verdict, move = judge(turn, list(ways))
        if verdict.fires:
            ends = [each.after for each in turn.changes if each.move in ways]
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

    active = bool(turn.configs) and turn.configs[0].awake(node) is not None
    finding = _finding(turn, node, is_past=tick is not None, active=active, enters=enters)
    summary = f"{agent} {finding}." if tick is None else f"At tick {tick}, {agent} {finding}."
    if not verdicts and not active:
        summary += " No rule leads there; only a command can."
    return WhyNot(agent, node.path, tick, active, enters, summary, tuple(verdicts))


def _finding(turn: Turn, node: Node, *, is_past: bool, active: bool, enters: bool) -> str:
    be = "was" if is_past else "is"
    if not turn.configs:
        return f"{be} stopped"
    if active:
        leaves = (
            "" if turn.after.awake(node) else (", and left it" if is_past else ", about to leave")
        )
        return f"{be} in {node.path} already{leaves}"
    if enters:
        return f"entered {node.path}" if is_past else f"would enter {node.path} now"
    place = turn.configs[0]
    is_below = any(part.node is node for part, _ in place.walk())
    return f"{be} in {_joined(place.active)}, not {node.path}" + (
        f", which {be} suspended" if is_below else ""
    )


def _is_of(move: Move, chart: Chart) -> bool:
    ends = [move.source, *(target.node for target in move.targets)]
    return all(node is None or node.lineage[0] is chart.root for node in ends)


def _joined(paths: tuple[str, ...]) -> str:
    return " + ".join(paths)
