"""Activities as plain data. Each pattern is decoded once, with stand-ins where its values go."""

import re
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from attrs import evolve, frozen

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.kinds import STATE
from aikit.chart.nodes import Node
from aikit.conditions.explanation import Explanation
from aikit.debug.explain.answers import Answerer, Ruling
from aikit.debug.explain.frames import Activity, Pattern, read
from aikit.debug.explain.reports import finding, was_awake
from aikit.debug.explain.standing import Standing
from aikit.debug.explain.task_verdicts import judge_ends
from aikit.debug.explain.verdicts import rank_of, title
from aikit.debug.record.playback import Trace, notes_of
from aikit.debug.replay.document import (
    ActivityData,
    AsidesData,
    ChartData,
    FindingsData,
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
        # A node is what a weak reference can be made to.
        self._known: WeakKeyDictionary[Node, int] = WeakKeyDictionary()

    def number_of(self, chart: Chart) -> int:
        if chart.root not in self._known:
            self._known[chart.root] = self._count
            self._count += 1
            self._new.append(chart)
        return self._known[chart.root]

    def describe_new(self, found: list[ChartData]) -> Iterator[None]:
        """Add those that have not been described yet, with a pause after each rule."""
        for chart in self._new:
            found.append(_chart_data(chart))
            for answer in Answerer(chart).dormant():
                found[-1]["dormant"].append(_verdict_data(answer))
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
        self.findings: list[FindingsData] = []
        self.standings: list[list[TaskRowData]] = []
        self.asides: list[AsidesData] = []
        self._by_pattern: dict[Pattern, Known] = {}
        self._answerers: dict[Node, Answerer] = {}
        # The place in each table of what has been put there.
        self._stacks: dict[object, int] = {}
        self._verdicts: dict[object, int] = {}
        self._findings: dict[object, int] = {}
        self._standings: dict[object, int] = {}

    def activity(self, trace: Trace) -> Known:
        known = self._by_pattern.get(trace.pattern)
        if known is None:
            values = len(trace.values)
            whole = read(trace.pattern, [_STAND_IN.format(index) for index in range(values)])
            known = self._by_pattern[trace.pattern] = Known(len(self.activities), _main(whole))
            activity = whole.as_ticked()
            chart = chart_in(activity.after)
            if chart.root not in self._answerers:
                self._answerers[chart.root] = Answerer(chart)
            answers = self._answerers[chart.root].answer(activity)
            ends = (Ruling("end", len(chart.rules), each, {}) for each in judge_ends(activity))
            self.activities.append(
                {
                    "before": self.stack(activity.steps[0].config),
                    "after": self.stack(activity.after),
                    "values": values,
                    "notes": [{"kind": k, "text": template(text)} for k, text in notes_of(whole)],
                    "verdicts": [self._verdict(each) for each in (*answers.overview, *ends)],
                    "answers": [self._verdict(each) for each in answers.found if each.ways],
                    "findings": self._findings_of(activity, answers.places),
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

    def standing(self, standing: Standing, root: str) -> int:
        """`root` is the name of the agent's machine."""
        soonest = standing.soonest().values() if standing.lefts else ()
        key = standing.rows, standing.missed, root, *soonest
        if key not in self._standings:
            self._standings[key] = len(self.standings)
            self.standings.append(
                [{"kind": k, "path": path, "text": text} for k, path, text in standing.rows]
            )
            places = range(len(standing.lefts))
            lefts = tuple(_STAND_IN.format(at) if at in soonest else None for at in places)
            texts, scores = evolve(standing, lefts=lefts).asides(), standing.scores()
            self.asides.append(
                {
                    "texts": {topic: template(text) for topic, text in texts.items()},
                    "scores": {topic: list(_terms(each)) for topic, each in scores.items()},
                    "failures": [{"within": w, "text": t} for w, t in standing.failures(root)],
                }
            )
        return self._standings[key]

    def _verdict(self, answer: Ruling) -> int:
        ways = answer.ways.items()
        key = answer.kind, answer.place, answer.verdict, answer.held, answer.topic, *ways
        if key not in self._verdicts:
            self._verdicts[key] = len(self.verdicts)
            self.verdicts.append(_verdict_data(answer))
        return self._verdicts[key]

    def _findings_of(self, activity: Activity, places: list[int]) -> int:
        key = activity.after, *activity.configs, None, *activity.changes, *activity.turns, *places
        if key not in self._findings:
            self._findings[key] = len(self.findings)
            entered = self._answerers[activity.after.node].entered_in(activity)
            nodes = [node for node in activity.present if node.parent]
            self.findings.append(
                {
                    "states": {
                        n.path: finding(activity, n, n.path, enters=n in entered) for n in nodes
                    },
                    "elsewhere": template(finding(activity, None, _STAND_IN.format(0))),
                    "reached": [n.path for n in nodes if n in entered or was_awake(activity, n)],
                    "places": places,
                }
            )
        return self._findings[key]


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
        "rules": [
            {"title": title(rule.moves[0]), "when": "" if rule.when is None else str(rule.when)}
            for rule in chart.rules.values()
        ],
        "dormant": [],
    }


def _kinds(node: Node) -> list[str]:
    return [stage.kind.name for stage in node.stages if stage.kind is not STATE]


def _verdict_data(answer: Ruling) -> VerdictData:
    verdict = answer.verdict
    return {
        "kind": answer.kind,
        "place": answer.place,
        "rank": rank_of(verdict.status),
        "title": verdict.rule,
        "status": verdict.status,
        "held": answer.held,
        "reason": template(verdict.reason),
        "terms": list(_terms(verdict.condition)) if verdict.condition else [],
        "leads": {node.path: how for node, how in answer.ways.items() if node.parent},
        "topic": answer.topic,
        "otherwise": answer.otherwise,
        "scores": answer.scores,
    }


def _terms(term: Explanation, depth: int = 0) -> Iterator[TermData]:
    yield {"depth": depth, "holds": term.holds, "text": template(term.text)}
    for child in term.children:
        yield from _terms(child, depth + 1)


def template(text: str) -> str:
    """In the syntax of `str.format`."""
    return _STAND_INS.sub(r"{\1}", text.replace("{", "{{").replace("}", "}}"))
