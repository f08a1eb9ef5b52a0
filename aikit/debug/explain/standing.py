"""How a brain's tasks stand at one moment: steps, scores, claims, kept events and failures.

Nothing here draws a number or runs a hook, so a recorder can ask after every tick.
"""

from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from typing import Any, Literal, TypeAlias

from attrs import frozen

from aikit.binding.live import onlooking
from aikit.chart.build import Chart
from aikit.chart.nodes import Move, Node, Stage
from aikit.conditions.explanation import Explanation
from aikit.conditions.readings import show_time
from aikit.conditions.showing import cut, show
from aikit.engine.tooling import (
    Appraisal,
    Core,
    Shortage,
    claims_of,
    configuration_of,
    endings_of,
    form_of,
    kept_events,
    known_time_left,
)
from aikit.states import Fail

# A "timer" is a task that may have time left. The three after "pick" are its options. A state that
# has "failed" is still in that failure, and one that has "lapsed" failed when it last ended.
RowKind: TypeAlias = Literal[
    "task", "timer", "pick", "chosen", "option", "out", "claim", "kept", "failed", "lapsed"
]
# Its kind, the path of a state, and a text. The garbage collector ignores a plain tuple of texts.
Row: TypeAlias = tuple[RowKind, str, str]

TEXT_WIDTH = 200
_KEPT_SHOWN = 10


@frozen
class Standing:
    """`lefts` has the time left for each row that is a timer, or None while it has none.

    `missed` has a topic and a text for each rule that missed its event in an earlier frame.
    """

    rows: tuple[Row, ...] = ()
    lefts: tuple[Any, ...] = ()
    missed: tuple[tuple[str, str], ...] = ()

    def soonest(self) -> dict[str, int]:
        """For each state with time left, the place in `lefts` of the timer that ends first."""
        found: dict[str, int] = {}
        paths = (path for kind, path, _ in self.rows if kind == "timer")
        for at, (path, left) in enumerate(zip(paths, self.lefts, strict=True)):
            if left is not None and (path not in found or left < self.lefts[found[path]]):
                found[path] = at
        return found

    def asides(self) -> dict[str, str]:
        """By topic, what is added to the reason of a `Ruling`."""
        return {topic: f"; {text}" for topic, text in self.missed} | {
            timer_topic(path): f" ({_name(path)} has {show_time(self.lefts[at])} left)"
            for path, at in self.soonest().items()
        }

    def scores(self) -> dict[str, Explanation]:
        """By topic, each choice's last pick."""
        found: dict[str, tuple[str, list[Explanation]]] = {}
        options: list[Explanation] = []
        for kind, path, text in self.rows:
            if kind == "pick":
                found[pick_topic(path)] = text, (options := [])
            elif kind in ("chosen", "option", "out"):
                options.append(Explanation(kind != "out", f"{_name(path)} {text}"))
        return {key: Explanation(True, text, (*each,)) for key, (text, each) in found.items()}

    def failures(self, root: str) -> Iterator[tuple[str, str]]:
        """A sentence on each failure, after the path that a target must lie in for it to matter."""
        for kind, path, text in self.rows:
            if kind == "failed":
                yield "", f" {path or root} {text}."
            elif kind == "lapsed":
                yield path, f" When it last ended, {path or root} {text}."


def timer_topic(path: str) -> str:
    return f"timer of {path}"


def pick_topic(path: str) -> str:
    return f"pick of {path}"


def missed_topic(move: Move) -> str:
    assert move.rule and move.source
    return f"event of {move.rule.key} in {move.source.path}"


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def has_tasks(chart: Chart) -> bool:
    """Whether its brains may have anything to show, though none of their states ever fails."""
    claims = (limit.is_claim for node in chart.nodes.values() for limit in node.limits)
    return bool(chart.stages) or chart.defers or any(claims)


def standing_of(brain: Core, picks: Mapping[Node, Sequence[Row]] | None = None) -> Standing:
    rows, timed = rows_of(brain, picks or {}, {})
    return Standing(rows, tuple([known_time_left(brain, stage) for stage in timed]))


def rows_of(
    brain: Core, picks: Mapping[Node, Sequence[Row]], texts: MutableMapping[Stage, str]
) -> tuple[tuple[Row, ...], list[Stage]]:
    """The rows, and the stage of each timer. They hold until the brain's trace has a new record.

    `picks` has the rows of each choice's last pick. `texts` is a cache.
    """
    rows: list[Row] = []
    timed: list[Stage] = []
    config = configuration_of(brain)
    for part, _ in config.walk() if config.running else ():
        node = part.node
        for stage in part.open_stages:
            if not stage.kind.is_task:
                continue
            if stage not in texts:
                texts[stage] = _options_of(stage)
            text = ", ".join([texts[stage], *form_of(stage).progress_text(brain, stage, part)])
            has_timer = bool(stage.timers) or (stage.keeps_time and form_of(stage).has_pending())
            rows.append(("timer" if has_timer else "task", node.path, text))
            timed += [stage] * has_timer
        rows += picks.get(node, ())
    for node, key in claims_of(brain):
        rows.append(("claim", node.path, cut(key, TEXT_WIDTH)))
    rows += _kept(brain)
    for node, ending in endings_of(brain).items():
        if isinstance(ending.outcome, Fail):
            origin = "" if ending.origin == node.path else ending.origin
            is_there = any(part.node is node and part.ended for part, _ in config.walk())
            text = failure_text(origin, ending.outcome.reason)
            rows.append(("failed" if is_there else "lapsed", node.path, text))
    return tuple(rows), timed


def failure_text(step: str, reason: str) -> str:
    return "failed" + f" at {step}" * bool(step) + f": {cut(reason, TEXT_WIDTH)}" * bool(reason)


def refusal_text(reason: str) -> str:
    return "is refused" + f": {cut(reason, TEXT_WIDTH)}" * bool(reason)


def score_text(appraisal: Appraisal) -> str:
    """An option's score, or why it is out."""
    detail, score = appraisal.detail, f"scores {appraisal.score or 0:.6g}"
    if isinstance(detail, Shortage):
        return f"{appraisal.text or score}, but {shortage_text(detail)}"
    if appraisal.text:
        return appraisal.text
    if appraisal.odds is not None:
        return f"has weight {appraisal.score:.6g}, for odds of {100 * appraisal.odds:.3g}%"
    if appraisal.out == "cooldown":
        return f"is cooling down, with {detail:.6g} left"
    return {
        "": score,
        "when": "is out, as its `when` does not hold",
        "score": f"{score}, which is not above 0",
        "failed": f"{score}, but it has failed, and no other has had its chance since",
        "repeat": f"{score}, but no_repeat bars it",
    }[appraisal.out]


def shortage_text(lack: Shortage) -> str:
    node = lack.node
    holders = [brain if path == node.path else f"{brain} in {path}" for brain, path in lack.holders]
    if lack.held > len(lack.holders):
        holders.append(f"{lack.held - len(lack.holders)} more")
    facts = [f"held by {', '.join(holders)}"] if holders else []
    if lack.of_items and lack.held < lack.capacity:
        facts.append(f"its `where` turns down the {lack.capacity - lack.held} left")
    what, why = "item" if lack.of_items else "token", "; ".join(facts)
    return (
        f"no {what} is free for {node.path or node.name} ({why or f'the pool has {lack.capacity}'})"
    )


def _options_of(stage: Stage) -> str:
    try:
        with onlooking():
            return cut(", ".join(stage.kind.options_text()), TEXT_WIDTH) or stage.kind.name
    except Exception:  # the text of a condition is the user's code
        return stage.kind.name


def _kept(brain: Core) -> Iterator[Row]:
    events = kept_events(brain)
    for each in events[:_KEPT_SHOWN]:
        yield "kept", each.node.path, show(each.event)
    if len(events) > _KEPT_SHOWN:
        yield "kept", events[_KEPT_SHOWN].node.path, f"{len(events) - _KEPT_SHOWN} more"
