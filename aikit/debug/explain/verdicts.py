"""What became of one rule in one activity, and why."""

from collections.abc import Iterator
from itertools import pairwise
from textwrap import indent
from typing import Literal, TypeAlias

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node
from aikit.chart.plan import ranked
from aikit.chart.routes import Obstacle
from aikit.conditions.explanation import Explanation
from aikit.conditions.readings import show_time
from aikit.debug.explain.frames import Activity, Attempt, BrainCall
from aikit.debug.explain.standing import shortage_text
from aikit.engine.tooling import Failure, Fired, Refusal, chart_in
from aikit.states import label

Status: TypeAlias = Literal[
    "fires",
    "false",
    "error",
    "cooldown",
    "can_exit",
    "tokens",
    "blocked",
    "filtered",
    "refused",
    "outranked",
    "stalled",
    "waiting",
    "unticked",
    "done",
    "suspended",
    "inactive",
]
HELD = frozenset({"cooldown", "can_exit", "tokens", "blocked", "filtered", "outranked", "stalled"})
_UNTICKED = {
    "restored": "no tick has come since the restore",
    "reloaded": "no tick has come since the reload",
    "between": "the next tick has not come yet",
}
_RANKS = {"fires": -1, "false": 1, "waiting": 2, "done": 3, "suspended": 4, "inactive": 5}


@frozen
class Verdict:
    """What becomes of one rule or command, as part of a `WhyNot`. It prints as a few lines.

    - `rule` says what it joins, as in "go Chase -> Attack".
    - `status` is for programs, and is one of those below.
    - `reason` says the same for people, with names and numbers.
    - `condition` has each term's result and values. It is None if the rule has no `when`, or if
      the recorded tick did not evaluate it.

    A rule has one of these statuses:

    fires: it makes its change.
    false: its condition does not hold.
    cooldown, can_exit, tokens: it is cooling down, is vetoed, or finds no free token or item.
    blocked: an `ANY` rule whose target is awake still holds; or `no_repeat` bars the option.
    outranked: another change fired first; or the option lost.
    stalled: it lies inside a goal whose requirement fails.
    refused: its target is there already, or there is nothing to pop; or in a turn, it failed.
    waiting: it got no event, or is a step whose turn has not come.
    filtered: `where` turned its event down.
    inactive, suspended, done: its source is not active, is suspended, or is a machine that is done.
    unticked: its brain sat the tick out, as with `every=`.
    error: it met an exception, which the reason gives.
    """

    rule: str
    status: Status
    reason: str
    condition: Explanation | None = None

    @property
    def fires(self) -> bool:
        """Whether the rule makes its change, as its `status` says."""
        return self.status == "fires"

    def __str__(self) -> str:
        tree = "" if self.condition is None else "\n" + indent(str(self.condition), "  ")
        return f"{self.rule}: {self.reason}{tree}"


def rank_of(status: str) -> int:
    """Verdicts are listed by this, so that what stands furthest from firing comes last."""
    return _RANKS.get(status, 0)


def title(move: Move) -> str:
    rule = move.rule
    if rule is None:
        targets = ", ".join(map(str, move.targets))
        return f"{move.cause} -> {targets}" if targets else move.cause
    return f"{rule.text} [{rule.name}]" if rule.name else rule.key


def judge(activity: Activity, moves: list[Move]) -> tuple[Verdict, Move]:
    """The verdict on the moves of one rule, and the one of them that came closest to firing."""
    attempts = [each for move in moves for each in activity.attempts.get(move, ())]
    if attempts:
        _, best = max(attempts, key=lambda each: (_weight(each[1]), each[0]))
        return Verdict(title(best.move), *of_attempt(best), best.condition), best.move
    move = max(moves, key=lambda move: _presence(activity, move))
    return Verdict(title(move), *_of_unreached(activity, move)), move


def inactive_rule(move: Move) -> Verdict:
    assert move.source
    return Verdict(title(move), "inactive", inactive_text(move.source))


def inactive_text(node: Node) -> str:
    return f"{short_name(node)} is not active"


def is_held_back(activity: Activity, move: Move, verdict: Verdict) -> bool:
    """Whether a rule of an active state was kept from firing by more than its own condition."""
    missed = _missed(activity, move)
    return verdict.status in HELD or (verdict.status == "suspended" and missed is not None)


def is_present(move: Move, config: Configuration) -> bool:
    """Whether the rule's source is active, be it awake or suspended."""
    return any(part.node is move.source for part, _ in config.walk())


def _missed(activity: Activity, move: Move) -> BrainCall | None:
    """The last event for this rule that came while it was not listening."""
    steps = reversed(activity.steps) if move.rule and move.rule.on else ()
    heard = (step for step in steps if move in (step.listeners or ()))
    return next((step for step in heard if not is_live(move, step.config)), None)


def _weight(attempt: Attempt) -> int:
    """Under `settle`, a rule is looked at in every pass. Of equals, the last look counts."""
    if isinstance(attempt.outcome, Fired):
        return 3
    if attempt.outcome is not None:
        return 2
    return 0 if attempt.holds else 1


def _presence(activity: Activity, move: Move) -> int:
    if any(is_live(move, config) for config in activity.configs):
        return 2
    return is_present(move, activity.after)


def of_attempt(attempt: Attempt) -> tuple[Status, str]:
    outcome = attempt.outcome
    if isinstance(outcome, Fired):
        return "fires", "it fires"
    if isinstance(outcome, Failure):
        return "error", f"{outcome.error} (raised in {outcome.place})"
    if isinstance(outcome, Refusal):
        return _of_refusal(outcome)
    if attempt.holds:
        return "outranked", "its condition holds, but another change comes first"
    return "false", "its condition does not hold"


def _of_refusal(refusal: Refusal) -> tuple[Status, str]:
    detail = refusal.detail
    match refusal.obstacle:
        case Obstacle.COOLDOWN:
            return "cooldown", f"it is cooling down, with {show_time(detail)} left"
        case Obstacle.VETO:
            return "can_exit", f"can_exit of {short_name(detail)} refuses"
        case Obstacle.NO_TOKEN:
            return "tokens", shortage_text(detail)
        case Obstacle.BLOCKED:
            return "blocked", f"blocked by `{title(detail)}`, which still holds"
        case Obstacle.CONFLICT:
            return "outranked", f"outranked by `{title(detail)}`, in an earlier region"
        case Obstacle.FILTERED:
            return "filtered", refusal.obstacle.value
        case Obstacle.DONE:
            return "done", refusal.obstacle.value
    return "refused", refusal.obstacle.value


def _of_unreached(activity: Activity, move: Move) -> tuple[Status, str]:
    assert move.rule and move.source
    if move.rule.on:
        for step in activity.steps:
            if step.listeners and move in step.listeners and is_live(move, step.config):
                fired = next(iter(step.changes), None)
                if fired is None and step.happened:
                    return "error", f"an exception ends the delivery of {step.text} first"
                if step.kept and not fired:
                    return "outranked", f"{short_name(step.kept[0].node)} defers {step.text} first"
                taker = f"`{title(fired.move)}`" if fired else "a state's handle"
                return "outranked", f"{taker} takes {step.text} first"
        if missed := _missed(activity, move):
            status, reason = _of_dormant(missed.config, move)
            if any(not each.for_step for each in missed.kept):
                return status, f"{reason}; {missed.text} is deferred, and will be offered again"
            return status, f"it misses {missed.text}, because {reason}"
    if not any(is_live(move, config) for config in activity.configs):
        return _of_dormant(activity.configs[0] if activity.configs else activity.after, move)
    if move.rule.on:
        return "waiting", f"it is waiting for the event {' or '.join(map(label, move.rule.on))}"
    ticks = [step for step in activity.steps if step.kind == "tick"]
    for step in ticks:
        for found in _cuts(step, move):
            return found
    if not ticks:
        return "unticked", _UNTICKED.get(activity.steps[0].kind, "the brain sits this tick out")
    return "inactive", f"{short_name(move.source)} is not awake when the tick begins"


def _of_dormant(config: Configuration, move: Move) -> tuple[Status, str]:
    source = move.source
    assert source
    if not config.running:
        return "inactive", "the brain is stopped"
    if config.awake(source) is not None:
        if ended := _ended_above(config, source):
            return "done", f"{short_name(ended)} has ended, so all inside it stands still"
        if move.from_any:
            return "done", f"{short_name(source)} is done, so its ANY rules have stopped"
        return "inactive", f"{short_name(source)} was not pushed by this requirement"
    if not is_present(move, config):
        return "inactive", inactive_text(source)
    # The outermost step towards the source that is not awake shows what is in its place.
    machine = next(part for node in reversed(source.lineage) if (part := config.awake(node)))
    top = short_name(machine.members[-1].node if machine.members else machine.node)
    return "suspended", f"{short_name(source)} is suspended under {top}"


def _cuts(step: BrainCall, move: Move) -> Iterator[tuple[Status, str]]:
    """What kept a tick from reaching a polled rule, the likeliest first."""
    if not (is_live(move, step.config) or step.is_turn or chart_in(step.config).settle):
        return
    for attempt in step.attempts:
        other, outcome = attempt.move, attempt.outcome
        if isinstance(outcome, Fired) and is_live(move, outcome.before):
            ours, theirs = _level(move, outcome.before), _level(other, outcome.before)
            if other.rule and not other.rule.on and theirs is ours:
                yield "outranked", f"outranked by `{title(other)}`"
            elif other.rule and theirs.is_above(ours):
                yield "outranked", f"the outer rule `{title(other)}` fires first"
            elif outcome.after.awake(ours) is not outcome.before.awake(ours):
                yield "outranked", f"`{title(other)}` changes the state first"
    if step.happened and isinstance(failure := step.happened[-1], Failure):
        yield "error", f"{failure.error} ends the tick first (raised in {failure.place})"
    for attempt in reversed(step.attempts) if any(is_live(move, c) for c in step.configs) else ():
        goal = attempt.move.source if attempt.move.is_requirement else None
        is_unmet = attempt.holds and not isinstance(attempt.outcome, Fired)
        if is_unmet and goal and move.source and goal.contains(move.source):
            yield "stalled", f"the requirement `{title(attempt.move)}` stalls {short_name(goal)}"
    # A change that leaves the same states awake, or that touches only part of a region.
    for fired in reversed(step.happened):
        if isinstance(fired, Fired) and is_live(move, fired.before):
            yield "outranked", f"`{title(fired.move)}` changes the state first"


def _level(move: Move, config: Configuration) -> Node:
    """The member at whose level a rule is checked."""
    source = move.source or config.node
    part = config.awake(source)
    return part.members[-1].node if move.from_any and part and part.members else source


def is_live(move: Move, config: Configuration) -> bool:
    """Whether the rule is among those that the engine ranks in this configuration."""
    source = move.source  # of another chart than `config`, if a reload came between
    is_ours = source is not None and source.lineage[0] is config.node and config.running
    part = config.awake(source) if source and is_ours else None
    if part is not None and move.from_any:
        part = part.members[-1] if part.members else None
    if part is None or _ended_above(config, part.node):
        return False
    return move in ranked(part.node, part.pushed_by)


def _ended_above(config: Configuration, node: Node) -> Node | None:
    """The task or the failed Parallel that keeps an awake node from ticking, if one does."""
    for above, below in pairwise(node.lineage):
        if config.at(below) not in config.at(above).live_members:
            return above
    return None


def short_name(node: Node) -> str:
    return node.path or node.name
