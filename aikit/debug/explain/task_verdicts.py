"""Why a task did not go to one of its steps. No rule leads to a step; only its task does."""

from collections.abc import Iterator

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, TaskMove
from aikit.conditions.explanation import Explanation
from aikit.debug.explain.destinations import subtree
from aikit.debug.explain.frames import Activity, Scores
from aikit.debug.explain.verdicts import Status, Verdict, inactive_text, of_attempt, short_name
from aikit.engine.tooling import Failure, Fired, form_of
from aikit.states import label

_STATUS_OF_OUT: dict[str, Status] = {
    "": "outranked",
    "when": "false",
    "score": "false",
    "cooldown": "cooldown",
    "tokens": "tokens",
    "failed": "blocked",
    "repeat": "blocked",
    "unneeded": "outranked",
}


def judge_step(activity: Activity, step: Node, asked: Activity | None = None) -> Verdict | None:
    """None if the step was awake already, or came with the entry of its task.

    `asked` has the scores that the step's choice gave outside the activity, if it was asked.
    """
    task = step.parent
    assert task
    title = _title(step)
    picks = [each for each in activity.picks if each.pick.choice is task]
    pick = next((each for each in picks if each.pick.chosen is step), picks[-1] if picks else None)
    table = _table(activity, pick) if pick else None
    if asked and asked.picks:
        table = _table(asked, asked.picks[0])
    if waking := [each for each in with_refusals(activity) if _wakes(each[0], step)]:
        if all(step in refused for _, refused in waking):
            return Verdict(title, "refused", waking[-1][1][step], table)
        is_own = any(isinstance(c.move, TaskMove) and c.move.at.node is task for c, _ in waking)
        return Verdict(title, "fires", "it goes there", table) if is_own else None
    # An option that was running at first may have ended, and then have been passed over.
    is_passed_over = pick and pick.pick.chosen is not step
    if not activity.configs or (activity.configs[0].awake(step) and not is_passed_over):
        return None
    for move, attempts in activity.attempts.items():
        if isinstance(move, TaskMove) and any(each.node is step for each in move.targets):
            return Verdict(title, *of_attempt(attempts[-1][1]), table)
    if pick:
        out, text = pick.pick.outs[step.position], pick.texts[step.position]
        verb = "the draw gave" if pick.pick.is_draw else "it picks"
        rival = f"; {verb} {pick.pick.chosen.name}" if pick.pick.chosen and not out else ""
        return Verdict(title, _STATUS_OF_OUT[out], f"{step.name} {text}{rival}", table)
    config = next((each for each in reversed(activity.configs) if each.awake(task)), activity.after)
    status, reason, running = _of_unpicked(config, step)
    for each in activity.steps if status == "waiting" else ():
        if each.kind == "tick" and each.happened and isinstance(last := each.happened[-1], Failure):
            status, reason = "error", f"{last.error} ends the tick first (raised in {last.place})"
    ends = (site for stage in running.stages for site in stage.sites.values()) if running else ()
    until = next((activity.checks[site] for site in ends if site in activity.checks), None)
    is_wrapped = running is not None and running.stages[0].kind.wraps
    return Verdict(title, status, reason, table or (until if is_wrapped else None))


def with_refusals(activity: Activity) -> list[tuple[Fired, dict[Node, str]]]:
    """Each change, with the nodes that it was to enter but that ended at their gates, and why."""
    found: list[tuple[Fired, dict[Node, str]]] = []
    for change in activity.changes:
        if not (change.at_gate and isinstance(change.move, TaskMove)):
            found.append((change, {}))
        elif found:
            stage = change.move.at
            why = "it ends at once" if stage.guard is None else f"{stage.guard.cond} holds"
            text = f"{stage.node.name} is not entered, as {why}"
            found[-1][1].update(dict.fromkeys(subtree(stage.node), text))
    return found


def inactive_step(step: Node) -> Verdict:
    assert step.parent
    return Verdict(_title(step), "inactive", inactive_text(step.parent))


def judge_ends(activity: Activity) -> Iterator[Verdict]:
    """What became of each `until`, `fail_if` and `check`."""
    for site, seen in activity.checks.items():
        node = site.source
        if not (node.kind.has_steps and site in node.stages[-1].sites.values()):
            title = f"{short_name(node)}: {site.role}"
            if seen.holds:
                yield Verdict(title, "fires", "it holds", seen)
            else:
                yield Verdict(title, "false", "it does not hold", seen)


def awaited_by(step: Node) -> str:
    """An aside on what a running step waits for besides time; "" if there is nothing."""
    forms = [form_of(stage) for stage in step.stages]
    events = " or ".join(label(event) for form in forms for event in form.events())
    awaited = next(filter(None, (form.waiting_text() for form in forms)), events)
    return awaited and f" ({step.name} waits for {awaited})"


def _title(step: Node) -> str:
    assert step.parent
    return f"{step.parent.kind.name} {short_name(step.parent)} -> {step.name}"


def _wakes(change: Fired, node: Node) -> bool:
    return change.after.awake(node) is not None and change.before.awake(node) is None


def _table(activity: Activity, scores: Scores) -> Explanation:
    """Each option's score, above what its `when` saw."""
    choice, rows = scores.pick.choice, []
    for option, out, text in zip(
        choice.children.values(), scores.pick.outs, scores.texts, strict=True
    ):
        site = choice.stages[-1].sites.get(option)
        when = (activity.checks[site],) if site and site in activity.checks else ()
        rows.append(Explanation(not out, f"{option.name} {text}", when))
    return Explanation("" in scores.pick.outs, scores.summary or "options", tuple(rows))


def _of_unpicked(config: Configuration, step: Node) -> tuple[Status, str, Node | None]:
    """With the step that is running in its place, if one is."""
    task = step.parent
    assert task
    part, name = config.awake(task), short_name(task)
    if part is None:
        if any(each.node is task for each, _ in config.walk()):
            return "suspended", f"{name} is suspended", None
        return "inactive", inactive_text(task), None
    if part.ended:
        return "done", f"{name} has {'succeeded' if part.ended.succeeded else 'failed'}", None
    if not part.members:
        return "waiting", f"{name} begins when it is next ticked", None
    running = part.members[0].node
    form = form_of(task.stages[-1])
    if form.picks:
        when = "when it scores again" if form.can_cut_short() else "once that ends"
        return "waiting", f"{running.name} is running, and it can pick another only {when}", running
    if part.members[0].outcome is not None:
        ended = "succeeded" if part.members[0].outcome else "failed"
        return "waiting", f"{running.name} has {ended}, and the next tick follows that up", None
    if running.position > step.position:
        return "done", f"it is past that step, at {running.name}", None
    needed = "succeed" if form.needed_to_go_on() else "fail"
    between = step.position - running.position - 1
    others = f", and {between} more after it," * bool(between)
    return "waiting", f"{running.name}{others} must {needed} first", running
