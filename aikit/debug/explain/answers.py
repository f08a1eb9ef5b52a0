"""The verdicts that answer "why not", for all states at once.

`why_not` and the pages both read these. Each only picks out those that lead to its target, and adds
what a `Standing` has to say, so the two cannot come to differ.
"""

from collections.abc import Callable, Container, Iterator, Mapping
from itertools import chain
from typing import Literal, TypeAlias

from attrs import Factory, define, evolve, frozen

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node, TaskMove
from aikit.debug.explain.destinations import destinations, subtree
from aikit.debug.explain.frames import Activity
from aikit.debug.explain.standing import missed_topic, pick_topic, timer_topic
from aikit.debug.explain.task_verdicts import awaited_by, inactive_step, judge_step, with_refusals
from aikit.debug.explain.verdicts import (
    HELD,
    Verdict,
    inactive_rule,
    is_held_back,
    judge,
    short_name,
)
from aikit.engine.tooling import Fired, form_of

# The states that something leads to, each with how, which is "" if it names them.
Ways: TypeAlias = Mapping[Node, str]
# Asks a choice what it would pick now.
Scorer: TypeAlias = Callable[[Node], Activity | None]


@frozen
class Ruling:
    """One verdict, with the states that it is an answer for.

    - `place` numbers its rule or step within the chart. All commands and actions share one.
    - `ways` of a step has only that step, and stands for all that lies inside it too.
    - `topic` names the aside that ends its reason. Without that aside, `otherwise` does.
    - `scores` names the aside that takes the place of its condition.
    """

    kind: Literal["rule", "command", "step", "end", "action"]
    place: int
    verdict: Verdict
    ways: Ways
    move: Move | None = None
    held: bool = False
    topic: str = ""
    otherwise: str = ""
    scores: str = ""

    def way_to(self, node: Node) -> str | None:
        if self.kind == "step":
            return "" if any(step.contains(node) for step in self.ways) else None
        return self.ways.get(node)


@define
class Rulings:
    """Those of one activity. They take the place of the chart's dormant ones for all `places`.

    `overview` has one for each rule of a state that was present, and for each command.
    """

    found: list[Ruling] = Factory(list)
    overview: list[Ruling] = Factory(list)
    places: list[int] = Factory(list)


class Answerer:
    """Answers for one chart. It remembers where moves lead, as that is most of the work."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self._rules = list(chart.rules.values())
        self._places = {rule: place for place, rule in enumerate(self._rules)}
        # What a pop leads to depends on the stack, even while its own state is not there.
        self._pops = [rule for rule in self._rules if any(m.op == "pop" for m in rule.moves)]
        self._tasks = list(_outermost_tasks(chart.root))
        self._ways: dict[tuple[object, ...], Ways] = {}

    def dormant(self, but: Container[int] = ()) -> Iterator[Ruling]:
        """The answers of each rule and step, for as long as its state or task is not there.

        `but` has places to leave out.
        """
        for place, rule in enumerate(self._rules):
            claimed: set[Node] = set()
            for move in () if place in but else rule.moves:
                ways = {n: how for n, how in self._ways_of(move, ()).items() if n not in claimed}
                claimed.update(ways)
                if ways:
                    yield Ruling("rule", place, inactive_rule(move), ways, move)
        for step in (step for task in self._tasks for step in task.children.values()):
            if (place := self._place_of(step)) not in but:
                yield Ruling("step", place, inactive_step(step), {step: ""})

    def answer(
        self, activity: Activity, towards: Node | None = None, scorer: Scorer | None = None
    ) -> Rulings:
        """With `towards`, the rules and steps that are not on the way there are left out."""
        answers, is_stopped = Rulings(), not activity.configs
        own = {move.rule for node in activity.present for move in (*node.moves, *node.any_moves)}
        heard = {move.rule for step in activity.steps for move in step.listeners or ()}
        rules = self._rules if is_stopped else {*own, *heard, *self._pops}
        for place in sorted(self._places[rule] for rule in rules if rule in self._places):
            rule = self._rules[place]
            answers.places.append(place)
            if not towards or any(towards in self._ways_in(activity, m) for m in rule.moves):
                found = self._of_moves(activity, place, rule.moves)
                answers.found += found
                answers.overview += found[: rule in own]
        for move in activity.attempts:
            if not (move.rule or isinstance(move, TaskMove)) and self._has(move):
                found = self._of_moves(activity, len(self._rules), [move])
                answers.found += found
                answers.overview += found[:1]
        for action in activity.actions:
            if action.refusal:
                title = f"action of {short_name(action.node)}"
                verdict = Verdict(title, "refused", f"{action.text} {action.refusal}")
                answers.found.append(Ruling("action", len(self._rules), verdict, {action.node: ""}))
                answers.overview.append(answers.found[-1])
        # A turn may try a step and leave it with nothing else to show for that.
        refused = {each.node for each in activity.actions if each.refusal}
        for step in activity.steps if activity.turns else ():
            for node, text in chain.from_iterable(step.failures.values()):
                verdict = Verdict(short_name(node), "refused", f"it {text}")
                if node not in refused and node.parent:
                    answers.found.append(Ruling("action", len(self._rules), verdict, {node: ""}))
        for task in self._tasks:
            if task in activity.present:
                answers.found += self._of_steps(activity, task, towards, scorer)
                answers.places += map(self._place_of, task.children.values())
        return answers

    def entered_in(self, activity: Activity) -> set[Node]:
        """The states that a change woke, or entered again."""
        found: set[Node] = set()
        for change, refused in with_refusals(activity):
            named = (
                {} if isinstance(change.move, TaskMove) else self._ways_in(activity, change.move)
            )
            for part, is_awake in change.after.walk():
                is_new = part.node in named or not change.before.awake(part.node)
                if is_awake and is_new and part.node not in refused:
                    found.add(part.node)
        return found

    def _of_moves(self, activity: Activity, place: int, moves: list[Move]) -> list[Ruling]:
        """First the verdict on a rule as a whole, and then any that is for only some targets."""
        whole = self._of_rule(activity, place, moves)
        ways = {move: self._ways_in(activity, move) for move in moves}
        if len(moves) == 1 and not whole.verdict.fires:
            return [evolve(whole, ways=ways[moves[0]])]
        by_moves, changes = {tuple(moves): whole}, with_refusals(activity)
        targets: dict[tuple[Verdict, Move | None], tuple[Ruling, dict[Node, str]]] = {}
        targets[whole.verdict, whole.move] = whole, {}
        for node in {node: None for each in ways.values() for node in each}:
            leading = tuple([move for move in moves if node in ways[move]])
            if leading not in by_moves:
                by_moves[leading] = self._of_rule(activity, place, list(leading))
            answer = by_moves[leading]
            assert answer.move
            how = ways[answer.move][node]
            ends = [each.after for each in activity.changes if each.move in leading]
            if ends and not how.startswith("through") and not any(e.awake(node) for e in ends):
                reason = f"it fires, but leads to {' + '.join(ends[0].active)}"
                answer = evolve(answer, verdict=evolve(answer.verdict, reason=reason))
            for change, refused in changes:
                if change.move in leading and node in refused:
                    reason = f"it fires, but {refused[node]}"
                    answer = evolve(answer, verdict=evolve(answer.verdict, reason=reason))
            targets.setdefault((answer.verdict, answer.move), (answer, {}))[1][node] = how
        return [evolve(answer, ways=found) for answer, found in targets.values()]

    def _of_rule(self, activity: Activity, place: int, moves: list[Move]) -> Ruling:
        verdict, move = judge(activity, moves)
        is_waiting = move.rule and move.rule.on and verdict.status in ("waiting", "suspended")
        topic = missed_topic(move) if is_waiting else ""
        held = is_held_back(activity, move, verdict)
        return Ruling("rule" if move.rule else "command", place, verdict, {}, move, held, topic)

    def _of_steps(
        self, activity: Activity, task: Node, towards: Node | None, scorer: Scorer | None
    ) -> Iterator[Ruling]:
        """A verdict on each step, and on those of the tasks inside any that is not ruled out."""
        steps = [each for each in task.children.values() if not towards or each.contains(towards)]
        is_unasked = form_of(task.stages[-1]).picks and not any(
            each.pick.choice is task for each in activity.picks
        )
        asked = scorer(task) if scorer and steps and is_unasked else None
        for step in steps:
            verdict = judge_step(activity, step, asked)
            if verdict is not None:
                yield self._of_step(activity.after, step, verdict)
            if verdict is None or verdict.fires:
                for inner in _outermost_tasks(step):
                    yield from self._of_steps(activity, inner, towards, scorer)

    def _of_step(self, config: Configuration, step: Node, verdict: Verdict) -> Ruling:
        assert step.parent
        held, part = verdict.status in HELD, config.awake(step.parent)
        answer = Ruling("step", self._place_of(step), verdict, {step: ""}, held=held)
        if verdict.status != "waiting" or part is None or not part.members:
            return answer
        running = part.members[0].node
        topic, scores = timer_topic(running.path), pick_topic(step.parent.path)
        return evolve(answer, topic=topic, otherwise=awaited_by(running), scores=scores)

    def _ways_in(self, activity: Activity, move: Move) -> Ways:
        """Where a move leads from where it fired, or else from any point of the activity."""
        outcomes = (attempt.outcome for _, attempt in activity.attempts.get(move, ()))
        fired = dict.fromkeys(each.before for each in outcomes if isinstance(each, Fired))
        return self._ways_of(move, tuple(fired or activity.configs))

    def _ways_of(self, move: Move, configs: tuple[Configuration, ...]) -> Ways:
        """A move that leads to a task also leads, through that, to all its steps."""
        if (move, configs) not in self._ways:
            found: dict[Node, str] = {}
            for config in configs or (None,):
                found = destinations(move, config) | found
            for task in sorted((n for n in found if n.kind.has_steps), key=lambda n: n.index):
                for node in subtree(task):
                    found.setdefault(node, f"through {task.path or task.name}")
            self._ways[move, configs] = found
        return self._ways[move, configs]

    def _place_of(self, step: Node) -> int:
        return len(self._rules) + 1 + step.index

    def _has(self, move: Move) -> bool:
        ends = [move.source, *(target.node for target in move.targets)]
        return all(node is None or node.lineage[0] is self.chart.root for node in ends)


def _outermost_tasks(node: Node) -> Iterator[Node]:
    if node.kind.has_steps:
        yield node
    else:
        for child in node.children.values():
            yield from _outermost_tasks(child)
