"""Activities as plain data. Each pattern is decoded once, with stand-ins where its values go."""

import re
from collections.abc import Iterator

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node
from aikit.conditions.explanation import Explanation
from aikit.conditions.showing import Shown
from aikit.debug.explain.destinations import destinations
from aikit.debug.explain.frames import Activity, Pattern, read
from aikit.debug.explain.reports import candidates, leads
from aikit.debug.explain.verdicts import judge, title
from aikit.debug.record.playback import notes_of
from aikit.debug.replay.document import (
    ChartData,
    RuleData,
    SceneData,
    StackData,
    TermData,
    VerdictData,
)
from aikit.engine.tooling import Fired, chart_in

# Lone surrogates, which no well-formed text has.
_STAND_IN = "\udbfe{}\udbff"
_STAND_INS = re.compile(_STAND_IN.format(r"(\d+)"))


class Tables:
    """The tables that all agents share."""

    def __init__(self) -> None:
        self.charts: list[ChartData] = []
        self.stacks: list[StackData] = []
        self.verdicts: list[VerdictData] = []
        self.scenes: list[SceneData] = []
        self.changes: list[list[Fired]] = []  # for each scene
        self.by_pattern: dict[Pattern, int] = {}
        self._charts: dict[Chart, int] = {}
        self._stacks: dict[Configuration, int] = {}
        self._verdicts: dict[object, int] = {}
        self._leads: dict[object, dict[str, str]] = {}

    def add(self, pattern: Pattern, values: int) -> int:
        activity = read(pattern, [Shown(_STAND_IN.format(index)) for index in range(values)])
        self.changes.append(activity.changes)
        self.scenes.append(
            {
                "before": self._stack(activity.steps[0].config),
                "after": self._stack(activity.after),
                "values": values,
                "notes": [
                    {"kind": kind, "text": _template(text)} for kind, text in notes_of(activity)
                ],
                "verdicts": list(self._judge(activity)),
            }
        )
        return self.by_pattern.setdefault(pattern, len(self.scenes) - 1)

    def _judge(self, activity: Activity) -> Iterator[int]:
        """The rules of the states that are active. Of any other, the chart says enough."""
        chart = chart_in(activity.after)
        present = {part.node for config in activity.configs for part, _ in config.walk()}
        for index, moves in enumerate(candidates(activity)):
            if moves[0].rule and present.isdisjoint(move.source for move in moves):
                continue
            verdict, move = judge(activity, moves)
            ways = self._ways(activity, move, chart)
            key = verdict, index, *ways.items()
            if key not in self._verdicts:
                self._verdicts[key] = len(self.verdicts)
                self.verdicts.append(
                    {
                        "rule": index if move.rule else None,
                        "title": verdict.rule,
                        "status": verdict.status,
                        "reason": _template(verdict.reason),
                        "terms": list(_terms(verdict.condition)) if verdict.condition else [],
                        "leads": ways,
                    }
                )
            yield self._verdicts[key]

    def _ways(self, activity: Activity, move: Move, chart: Chart) -> dict[str, str]:
        fired = [each for each in activity.changes if each.move is move]
        key = move, *fired, *activity.configs
        if key not in self._leads:
            found = leads(activity, move, _states(chart))
            # Where it fired, there is no doubt about what history held.
            sure = [n for n in found if not fired or any(each.after.awake(n) for each in fired)]
            self._leads[key] = {node.path: found[node] for node in sure}
        return self._leads[key]

    def _stack(self, config: Configuration) -> int:
        if config not in self._stacks:
            parts = list(config.walk())[1:]
            self._stacks[config] = len(self.stacks)
            self.stacks.append(
                {
                    "chart": self._chart(chart_in(config)),
                    "active": list(config.active),
                    "states": [part.node.path for part, _ in parts],
                    "suspended": [part.node.path for part, awake in parts if not awake],
                }
            )
        return self._stacks[config]

    def _chart(self, chart: Chart) -> int:
        if chart not in self._charts:
            self._charts[chart] = len(self.charts)
            states = _states(chart)
            rules: list[RuleData] = [
                {
                    "title": title(rule.moves[0]),
                    "sources": [move.source.path for move in rule.moves if move.source],
                    "when": "" if rule.when is None else str(rule.when),
                    "leads": {
                        node.path: how
                        for move in rule.moves
                        for node, how in destinations(move, None, states).items()
                    },
                }
                for rule in chart.rules.values()
            ]
            paths = [node.path for node in states]
            self.charts.append({"name": chart.root.name, "states": paths, "rules": rules})
        return self._charts[chart]


def _states(chart: Chart) -> list[Node]:
    return list(chart.nodes.values())[1:]


def _terms(term: Explanation, depth: int = 0) -> Iterator[TermData]:
    yield {"depth": depth, "holds": term.holds, "text": _template(term.text)}
    for child in term.children:
        yield from _terms(child, depth + 1)


def _template(text: str) -> str:
    """In the syntax of `str.format`."""
    return _STAND_INS.sub(r"{\1}", text.replace("{", "{{").replace("}", "}}"))
