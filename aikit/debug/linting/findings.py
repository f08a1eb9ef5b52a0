"""`lint`: mistakes in a machine that are legal, and so pass `start`."""

from collections.abc import Container, Iterator, Sequence
from typing import Any, Literal

from attrs import frozen

from aikit.chart.build import Chart
from aikit.chart.definition import Definition, Destination
from aikit.chart.nodes import Move, Node
from aikit.conditions.thresholds import Reasoner
from aikit.debug.linting.endings import unhandled_ends, vain_waits
from aikit.debug.linting.flow import Flow
from aikit.debug.linting.hookscan import HookScanner
from aikit.debug.linting.latches import stale_latches
from aikit.debug.linting.overlaps import overlaps
from aikit.debug.linting.shadows import Shadows
from aikit.debug.linting.sources import Sources
from aikit.debug.linting.steadiness import Steadiness
from aikit.debug.linting.tokens import suspended_holders
from aikit.engine.tooling import chart_of, form_of
from aikit.errors import DefinitionError, WrongTypeError
from aikit.states import label


@frozen
class Finding:
    """One likely mistake that `lint` found. It prints as one line.

    `place` is the path of a state or a machine, with the root's name. `problem` and `fix` are
    sentences. `kind` is one of:

    - `unreachable`: no chain of rules and commands leads to the state, or a step comes after one
      that cannot end as it must. Of a machine that is not reached, only the machine is named.
    - `dead-end`: nothing leaves a state that is not final, or a nested machine that has ended, or
      any machine around it.
    - `never-pops`: nothing leads back from a pushed state.
    - `shadowed`: whenever the rule holds, so does one that is tried first and cannot be refused.
    - `overlap`: a rule and its way back both hold for some values, and neither has a timer.
    - `held-token`: a state keeps its token while it is suspended, and no timer ends that.
    - `stale-latch`: a latch stays on in a state that does not sample its `off`.
    - `unhandled-end`: a task or a state can succeed, fail or be refused, and no rule handles that.
    - `never-ends`: a rule waits for a task to end in a way that it cannot.
    """

    kind: Literal[
        "unreachable",
        "dead-end",
        "never-pops",
        "shadowed",
        "overlap",
        "held-token",
        "stale-latch",
        "unhandled-end",
        "never-ends",
    ]
    place: str
    problem: str
    fix: str

    def __str__(self) -> str:
        return f"{self.place}: {self.kind}: {self.problem} {self.fix}"


def lint(machine: Definition[Any], *, entries: Sequence[Destination[Any]] = ()) -> list[Finding]:
    """Return the likely mistakes in a machine, as `Finding`s. It is neither run nor frozen.

    `entries` lists the states that the game enters itself, with `brain.go` or `start(at=)`. A
    machine that could not start, or an unknown entry, raises `DefinitionError`.

    >>> from aikit import StateMachine
    >>> door = StateMachine("door", "shut", "open")
    >>> door.go("shut", to="open", on="knock")
    >>> [(finding.kind, finding.place) for finding in lint(door)]
    [('dead-end', 'door/open')]
    """
    if not isinstance(machine, Definition):
        raise WrongTypeError(f"lint({label(machine)}): give a machine or a task.")
    if not isinstance(entries, list | tuple):
        raise WrongTypeError(f"lint: entries is {label(entries)}. Give a list of states.")
    chart = chart_of(machine)
    try:
        targets = [chart.directory.targets(entry, chart.root) for entry in entries]
    except DefinitionError as error:
        raise DefinitionError(f"lint({machine!r}, entries={label(entries)}): {error}") from None
    sources = Sources()
    flow = Flow(chart, targets, HookScanner(sources))
    strict = Reasoner(Steadiness(sources).is_steady)
    # Where a proof can only remove a finding, assume that functions always give the same answer.
    lenient = Reasoner()
    unhandled = dict(unhandled_ends(flow))
    return [
        *_unreachable(chart, flow),
        *_dead_ends(flow, unhandled),
        *_unhandled_ends(unhandled, flow),
        *_vain_waits(flow),
        *_endless_pushes(flow),
        *_shadowed(chart, flow, strict),
        *_overlaps(chart, lenient),
        *_held_tokens(flow, lenient),
        *_stale_latches(chart, flow, lenient),
    ]


def _unreachable(chart: Chart, flow: Flow) -> Iterator[Finding]:
    for node in chart.nodes.values():
        if node in flow.reached or node.parent is None or node.parent not in flow.reached:
            continue
        if not node.is_step:
            problem = "no rule or command leads here from the start."
            yield Finding("unreachable", node.full_path, problem, "Add a rule, or remove it.")
            continue
        ends = "succeeds" if form_of(node.parent.stages[-1]).needed_to_go_on() else "fails"
        problem, fix = f"a step before it never {ends}.", "Give that step an end, or remove this."
        yield Finding("unreachable", node.full_path, problem, fix)


def _dead_ends(flow: Flow, unhandled: Container[Node]) -> Iterator[Finding]:
    """Report dead ends, except those in `unhandled`, which have a more exact finding already."""
    for node in (each for each in flow.dead_ends() if each not in unhandled):
        fix = "Add a rule, or list it in its machine's `final`."
        yield Finding("dead-end", node.full_path, "no rule or command leads out of it.", fix)
    for node in (each for each in flow.endings_never_left() if each not in unhandled):
        problem = "it can end, and then no rule or command leads out of it."
        fix = "Add a rule with `when=done`, or list it in its machine's `final`."
        yield Finding("dead-end", node.full_path, problem, fix)


def _unhandled_ends(unhandled: dict[Node, list[bool]], flow: Flow) -> Iterator[Finding]:
    for node, outcomes in unhandled.items():
        verb, test = ("succeed", "succeeded") if outcomes[0] else ("fail", "failed")
        verb, test = ("end", "done") if len(outcomes) == 2 else (verb, test)
        if node in flow.actors and outcomes == [False]:
            verb = "be refused its action"
        problem = f"it can {verb}, and then stands still, because no rule takes that up."
        fix = f"Add a rule with `when={test}`, or put it in a loop."
        yield Finding("unhandled-end", node.full_path, problem, fix)


def _vain_waits(flow: Flow) -> Iterator[Finding]:
    for move in vain_waits(flow):
        assert move.source
        problem = f"{_quoted(move)} never fires, because the task cannot end in that way."
        fix = "Give it such an end, as `repeat` has in place of `loop`, or remove the rule."
        yield Finding("never-ends", move.source.full_path, problem, fix)


def _endless_pushes(flow: Flow) -> Iterator[Finding]:
    first = {member: move for move, member in reversed(list(flow.endless_pushes()))}
    for member, move in sorted(first.items(), key=lambda item: item[0].index):
        problem = f"{_quoted(move)} pushes it, and nothing pops it."
        yield Finding("never-pops", member.full_path, problem, "Add a pop, or enter it with go.")


def _shadowed(chart: Chart, flow: Flow, reasoner: Reasoner) -> Iterator[Finding]:
    for move, winner in Shadows(chart, flow, reasoner).find():
        assert move.source
        problem = f"{_quoted(move)} never fires: {_quoted(winner)} always wins."
        fix = "Rank it higher, narrow the other rule, or remove it."
        yield Finding("shadowed", move.source.full_path, problem, fix)


def _overlaps(chart: Chart, reasoner: Reasoner) -> Iterator[Finding]:
    for there, back, span in overlaps(chart, reasoner):
        problem = (
            f"{_quoted(there)} and {_quoted(back)} both hold while {span}, so the agent changes "
            "state on every tick."
        )
        fix = "Leave a gap between the thresholds."
        yield Finding("overlap", there.scope.full_path, problem, fix)


def _held_tokens(flow: Flow, reasoner: Reasoner) -> Iterator[Finding]:
    for holder, push in suspended_holders(flow, reasoner):
        problem = f"{_quoted(push)} suspends it, and it keeps its token from others meanwhile."
        fix = "Leave it with go instead, or end the interruption with `after`."
        yield Finding("held-token", holder.full_path, problem, fix)


def _stale_latches(chart: Chart, flow: Flow, reasoner: Reasoner) -> Iterator[Finding]:
    for latch, move in stale_latches(chart, flow, reasoner):
        problem = (
            f"{_quoted(move)} can enter it while `{latch}` is on. No rule here uses that latch, so "
            f"it stays on even if `{latch.off}` holds meanwhile."
        )
        fix = "Use the latch in a rule of this state, or in an ANY rule."
        yield Finding("stale-latch", move.targets[0].node.full_path, problem, fix)


def _quoted(move: Move) -> str:
    rule = move.rule
    if rule is None:
        assert move.source
        return move.cause or f"a hook of {move.source.name!r}"
    text = rule.text if rule.when is None else f"{rule.text} when {rule.when}"
    return f"`{text}`" if rule.name is None else f"{rule.name!r} (`{text}`)"
