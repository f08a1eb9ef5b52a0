"""The claim that in no fixed context an agent keeps changing state."""

from collections.abc import Callable
from functools import partial
from textwrap import indent
from typing import Any

from aikit.conditions.explanation import Explanation
from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import Expr, walk
from aikit.engine.tooling import DryStarter, Fired, Runnable, chart_of, has_acts
from aikit.errors import WrongTypeError
from aikit.states import label
from aikit.testing.callbacks import commanding
from aikit.testing.claims import EXAMPLES, Contexts, settle
from aikit.testing.probing import MAX_LISTED, Probe, fresh_chart, is_polled
from aikit.testing.searching.goals import Suspects
from aikit.testing.spaces.space import Space, describe
from aikit.testing.strategies import source_for


def assert_no_flicker(
    machine: Runnable[Any], contexts: Contexts, *, examples: int = EXAMPLES, prove: bool = False
) -> None:
    """Assert that no agent keeps changing state while its context and the time stand still.

    machine: the machine to check. It is not frozen, and no hook runs but `can_exit`.
    contexts: a class, the result of `contexts(...)`, or any other Hypothesis strategy. With the
        first two, Z3 tries for a proof, and what it cannot settle is searched.
    examples: how many contexts a search draws.
    prove: whether to fail unless there is a proof. There is none if hooks can give commands.

    Runs start at every state. A loop of rules raises `AssertionError`, with its context. A task
    that goes from step to step is no such loop, but the rules around and inside tasks count.

    >>> from attrs import define
    >>> from aikit import StateMachine, value
    >>> @define
    ... class Wolf:
    ...     gap: float
    >>> wolf = StateMachine[Wolf]("wolf", "chase", "bite")
    >>> wolf.go("chase", to="bite", when=value(Wolf, "gap") < 2)
    >>> wolf.go("bite", to="chase", when=value(Wolf, "gap") > 3)
    >>> assert_no_flicker(wolf, Wolf, prove=True)
    """
    __tracebackhide__ = True
    if not isinstance(machine, Runnable):
        raise WrongTypeError(f"assert_no_flicker({label(machine)}): give a machine.")
    _check(machine, contexts, examples, prove, as_in_turns=False)
    if has_acts(chart := chart_of(machine)) and not chart.settle:
        # Once a rule has fired in a turn, those that it outranks get their chance.
        _check(machine, contexts, examples, prove, as_in_turns=True)


def _check(
    machine: Runnable[Any], contexts: Contexts, examples: int, prove: bool, *, as_in_turns: bool
) -> None:
    __tracebackhide__ = True
    probe = Probe(DryStarter(machine, fresh_chart(machine, as_in_turns=as_in_turns)))
    polled = (site.cond for site in chart_of(machine).sites if is_polled(site))
    conditions = list({id(cond): cond for cond in polled if cond is not None}.values())
    examine, suspects = partial(_examine, probe), partial(_suspects, machine, as_in_turns)
    doubt = settle(contexts, conditions, examine, suspects, examples=examples, prove=prove)
    if not probe.has_started:
        raise AssertionError(
            f"nothing was tested: machine {machine.name!r} could not start in any context. Give "
            "the contexts what its states need, and a free token for each limit."
        )
    if prove and not doubt:
        space = source_for(contexts, conditions)
        assert isinstance(space, Space)
        doubt = _doubt_about_real_agents(machine, as_in_turns, space)
    if prove and doubt:
        raise AssertionError(
            f"no context was found in which machine {machine.name!r} keeps changing state, but "
            f"that is not proved: {doubt}."
        )


def _suspects(machine: Runnable[Any], as_in_turns: bool, space: Space) -> Suspects:
    from aikit.testing.solving.paths import Explorer

    return Explorer(machine, space, as_in_turns=as_in_turns).suspects()


def _doubt_about_real_agents(machine: Runnable[Any], as_in_turns: bool, space: Space) -> str | None:
    """Return why a real agent, with hooks and a past, may flicker though no dry run does."""
    from aikit.testing.solving.past import Remembered
    from aikit.testing.solving.paths import Explorer

    if callback := commanding(chart_of(machine), space.plainest.ctx):
        return f"{callback} can give a command, which the solver cannot follow"
    suspects = Explorer(machine, space, as_in_turns=as_in_turns, with_past=True).suspects()
    if not suspects.goals:
        return suspects.doubt
    terms = (term for cond, _ in suspects.goals[0] for term in walk(cond))
    unknowns = dict.fromkeys(str(term) for term in terms if isinstance(term, Remembered))
    return f"it may if {' or '.join(unknowns) or 'several regions have left their first states'}"


def _examine(probe: Probe, ctx: object) -> Callable[[], str] | None:
    calm: set[object] = set()
    for leaf in probe.leaves:
        if (brain := probe.start(ctx, leaf)) is None:
            continue
        loop, met = probe.loop(brain, calm)
        if loop:
            return partial(_describe, brain.name, ctx, loop)
        calm.update(met)
    return None


def _describe(name: str, ctx: object, loop: list[Fired]) -> str:
    lines = [f"machine {name!r} keeps changing state", f"in {describe(ctx)}"]
    rules = list(dict.fromkeys(each.move.rule for each in loop))
    for rule in filter(None, rules[:MAX_LISTED]):
        lines.append(f"{rule.text} ({rule.cause})")
        if rule.when is not None and (explanation := _explain(rule.when, ctx)):
            lines.append(indent(str(explanation), "  "))
    if len(rules) > MAX_LISTED:
        lines.append(f"and {len(rules) - MAX_LISTED} more rules")
    lines.append("Leave a gap between the thresholds, or add held_for() or a cooldown.")
    return "\n".join(lines)


def _explain(when: Expr[Any], ctx: object) -> Explanation | None:
    return None if any(isinstance(term, NeedsBrain) for term in walk(when)) else when.explain(ctx)
