"""Activities as plain data. Each pattern is decoded once, with stand-ins where its values go."""

import re
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from attrs import frozen

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.kinds import STATE
from aikit.chart.nodes import Move, Node, Rule
from aikit.conditions.explanation import Explanation
from aikit.debug.explain.destinations import destinations
from aikit.debug.explain.frames import Activity, Pattern, read
from aikit.debug.explain.reports import commands_tried, leads
from aikit.debug.explain.standing import Row
from aikit.debug.explain.task_verdicts import judge_ends, judge_step
from aikit.debug.explain.verdicts import HELD, Verdict, is_held_back, judge, title
from aikit.debug.record.playback import Trace, notes_of
from aikit.debug.replay.document import (
    ActivityData,
    ChartData,
    RuleData,
    StackData,
    TaskRowData,
    TermData,
    VerdictData,
)
from aikit.engine.tooling import chart_in

# Lone surrogates, which no well-formed text has.
_STAND_IN = "\udbfe{}\udbff"
_STAND_INS = re.compile(_STAND_IN.format(r"(\d+)"))


class Charts:
    """Numbers charts. A live page is sent each chart once, so this can serve many documents."""

    def __init__(self) -> None:
        self._count = 0
        self._new: list[Chart] = []
        # A node is what a weak reference can be made to. Rules go by key, as they refer to nodes.
        self._known: WeakKeyDictionary[Node, tuple[int, dict[str, int]]] = WeakKeyDictionary()

    def number_of(self, chart: Chart) -> int:
        if chart.root not in self._known:
            self._known[chart.root] = self._count, {key: n for n, key in enumerate(chart.rules)}
            self._count += 1
            self._new.append(chart)
        return self._known[chart.root][0]

    def number_of_rule(self, chart: Chart, rule: Rule) -> int:
        self.number_of(chart)
        return self._known[chart.root][1][rule.key]

    def describe_new(self, found: list[ChartData]) -> Iterator[None]:
        """Add those that have not been described yet, with a pause after each rule."""
        for chart in self._new:
            found.append(_chart_data(chart))
            for rule in chart.rules.values():
                found[-1]["rules"].append(_rule_data(rule))
                yield None
        self._new = []


@frozen
class Known:
    """An activity's place in the table, and which of its steps the boards are shown for."""

    number: int
    main_step: int


class Tables:
    """The tables that all agents of a document share."""

    def __init__(self, charts: Charts) -> None:
        self.charts = charts
        self.stacks: list[StackData] = []
        self.verdicts: list[VerdictData] = []
        self.activities: list[ActivityData] = []
        self.standings: list[list[TaskRowData]] = []
        self._standings: dict[tuple[Row, ...], int] = {}
        self._by_pattern: dict[Pattern, Known] = {}
        self._stacks: dict[object, int] = {}
        self._verdicts: dict[object, int] = {}
        self._leads: dict[object, dict[str, str]] = {}

    def activity(self, trace: Trace) -> Known:
        known = self._by_pattern.get(trace.pattern)
        if known is None:
            values = len(trace.values)
            activity = read(trace.pattern, [_STAND_IN.format(index) for index in range(values)])
            known = self._by_pattern[trace.pattern] = Known(len(self.activities), _main(activity))
            notes = notes_of(activity)
            self.activities.append(
                {
                    "before": self.stack(activity.steps[0].config),
                    "after": self.stack(activity.after),
                    "values": values,
                    "notes": [{"kind": kind, "text": _template(text)} for kind, text in notes],
                    "verdicts": list(self._judge(activity)),
                }
            )
        return known

    def stack(self, config: Configuration) -> int:
        if config not in self._stacks:
            parts, chart = list(config.walk())[1:], self.charts.number_of(chart_in(config))
            states = tuple(part.node.path for part, _ in parts)
            # Configurations that differ only in the engine's own ways are one stack.
            ended = {
                part.node.path: part.ended.succeeded for part, _ in config.walk() if part.ended
            }
            key = chart, states, config.running, *ended.items()
            self._stacks[config] = self._stacks.setdefault(key, len(self.stacks))
            if self._stacks[config] == len(self.stacks):
                self.stacks.append(
                    {
                        "chart": chart,
                        "active": list(config.active),
                        "states": list(states),
                        "suspended": [part.node.path for part, awake in parts if not awake],
                        "ended": ended,
                    }
                )
        return self._stacks[config]

    def standing(self, rows: tuple[Row, ...]) -> int:
        if rows not in self._standings:
            self._standings[rows] = len(self.standings)
            self.standings.append(
                [{"kind": k, "path": path, "text": text} for k, path, text in rows]
            )
        return self._standings[rows]

    def _judge(self, activity: Activity) -> Iterator[int]:
        """The rules and tasks that are active. Of any other, the chart says enough."""
        chart = chart_in(activity.after)
        present = {part.node: None for config in activity.configs for part, _ in config.walk()}
        rules = {move.rule for node in present for move in (*node.moves, *node.any_moves)}
        numbered = {self.charts.number_of_rule(chart, rule): rule.moves for rule in rules if rule}
        groups: list[tuple[int | None, list[Move]]] = [*sorted(numbered.items())]
        for number, moves in groups + [(None, [move]) for move in commands_tried(activity)]:
            verdict, move = judge(activity, moves)
            kind, held = "rule" if move.rule else "command", is_held_back(activity, move, verdict)
            yield self._verdict(kind, verdict, self._ways(activity, move), held, number)
        for verdict in judge_ends(activity):
            yield self._verdict("end", verdict, {}, False)
        for task in (node for node in present if node.kind.has_steps):
            for step in task.children.values():
                if found := judge_step(activity, step):
                    yield self._verdict("step", found, {step.path: ""}, found.status in HELD)

    def _verdict(
        self, kind: str, verdict: Verdict, ways: dict[str, str], held: bool, rule: int | None = None
    ) -> int:
        key = kind, verdict, rule, held, *ways.items()
        if key not in self._verdicts:
            self._verdicts[key] = len(self.verdicts)
            self.verdicts.append(
                {
                    "kind": kind,
                    "rule": rule,
                    "title": verdict.rule,
                    "status": verdict.status,
                    "held": held,
                    "reason": _template(verdict.reason),
                    "terms": list(_terms(verdict.condition)) if verdict.condition else [],
                    "leads": ways,
                }
            )
        return self._verdicts[key]

    def _ways(self, activity: Activity, move: Move) -> dict[str, str]:
        fired = [each for each in activity.changes if each.move is move]
        key = move, *fired, *activity.configs
        if key not in self._leads:
            found = leads(activity, move)
            # Where it fired, there is no doubt about what history held.
            sure = [n for n in found if not fired or any(each.after.awake(n) for each in fired)]
            self._leads[key] = {node.path: found[node] for node in sure if node.parent}
        return self._leads[key]


def _main(activity: Activity) -> int:
    """The first step in which a rule fired; else the tick; else the first step."""
    steps = activity.steps
    by_a_rule = (at for at, step in enumerate(steps) if any(c.move.rule for c in step.changes))
    ticks = (at for at, step in enumerate(steps) if step.kind == "tick")
    return next(by_a_rule, next(ticks, 0))


def _chart_data(chart: Chart) -> ChartData:
    nodes = chart.nodes.values()
    return {
        "name": chart.root.name,
        "states": [node.path for node in nodes if node.parent],
        "kinds": {node.path: kinds for node in nodes if (kinds := _kinds(node))},
        "finals": [node.path for node in nodes if node.final],
        "rules": [],
    }


def _kinds(node: Node) -> list[str]:
    return [stage.kind.name for stage in node.stages if stage.kind is not STATE]


def _rule_data(rule: Rule) -> RuleData:
    ways = (way for move in rule.moves for way in destinations(move, None).items())
    return {
        "title": title(rule.moves[0]),
        "sources": [move.source.path for move in rule.moves if move.source],
        "when": "" if rule.when is None else str(rule.when),
        "leads": {node.path: how for node, how in ways if node.parent},
    }


def _terms(term: Explanation, depth: int = 0) -> Iterator[TermData]:
    yield {"depth": depth, "holds": term.holds, "text": _template(term.text)}
    for child in term.children:
        yield from _terms(child, depth + 1)


def _template(text: str) -> str:
    """In the syntax of `str.format`."""
    return _STAND_INS.sub(r"{\1}", text.replace("{", "{{").replace("}", "}}"))
