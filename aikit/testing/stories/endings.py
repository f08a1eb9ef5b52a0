"""What ends a story: an invariant that breaks, or a goal that is met."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from attrs import frozen

from aikit.chart.definition import MemberObject
from aikit.chart.nodes import Node
from aikit.conditions.tree import Expr
from aikit.conditions.values import Value, as_condition
from aikit.engine.tooling import Brain, Change, chart_in, configuration_of
from aikit.errors import DefinitionError, WrongTypeError, add_note
from aikit.reflection.signatures import check_takes, refuse_coroutine
from aikit.states import label
from aikit.testing.spaces.hints import Hint, hint_of, hints_in
from aikit.testing.stories.actions import StorySubject, name_in_code
from aikit.testing.stories.playthrough import Playthrough, Watch, brains_in
from aikit.world.api import World


@frozen
class StoryEnding:
    """The condition that ends a story. `name` is what messages call it.

    Given the subject at a story's end, `code` writes the test, with {} for the brain or the world.
    """

    name: str
    watch: Watch
    code: Callable[[StorySubject], str | None]
    hints: list[Hint]


def broken(invariant: Any, subject: StorySubject) -> StoryEnding:
    """Return the ending at which an invariant is false: for a condition, in any one agent."""
    name, holds, code, hints = _test(invariant, subject, all, "invariant")
    if not isinstance(invariant, Expr | Value) and holds(subject) is None:
        raise WrongTypeError(f"{name} gave None. Make it return whether all is well.")
    return StoryEnding(name, lambda run: lambda: not holds(run.subject), lambda _: code, hints)


def met(goal: Any, subject: StorySubject) -> StoryEnding:
    """Return the ending at which a goal is met: for a state or a condition, by any one agent."""
    if _is_test(goal):
        name, holds, code, hints = _test(goal, subject, any, "goal")
        return StoryEnding(name, lambda run: lambda: holds(run.subject), lambda _: code, hints)
    nodes = [node for brain in brains_in(subject) if (node := _node_in(brain, goal))]
    for brain in brains_in(subject)[:1] if not nodes else ():
        chart = chart_in(configuration_of(brain))
        try:
            chart.directory.resolve(goal, chart.root)
        except DefinitionError as error:
            raise DefinitionError(f"{chart.root.name}: the goal {label(goal)}: {error}") from None
    path = nodes[0].path if nodes else label(goal)
    return StoryEnding(
        repr(path), lambda run: _Arrival(run, goal), partial(_arrival_code, goal), []
    )


def _arrival_code(goal: object, subject: StorySubject) -> str | None:
    """Return code that tests for the goal state, or None if that was only passed through."""
    for brain in brains_in(subject):
        if (node := _node_in(brain, goal)) and brain.is_in(node.path):
            agent = f"[{brain.name!r}]" if isinstance(subject, World) else ""
            return f"{{}}{agent}.is_in({node.path!r})"
    return None


class _Arrival:
    """A callable that tells whether any brain has been in a state, if only for part of a tick."""

    def __init__(self, run: Playthrough, goal: object) -> None:
        self._goal, self._has_arrived = goal, False
        run.on_spawn.append(self._follow)

    def __call__(self) -> bool:
        return self._has_arrived

    def _follow(self, brain: Brain[Any]) -> None:
        if (node := _node_in(brain, self._goal)) is None:
            return
        prefix = f"{node.path}/"

        def note(change: Change | None) -> None:
            paths = brain.active if change is None else change.new
            self._has_arrived |= any(f"{path}/".startswith(prefix) for path in paths)

        note(None)
        brain.observe(note)


def _node_in(brain: Brain[Any], goal: object) -> Node | None:
    """Return the goal's node in this brain's machine, or None if that has no such state."""
    chart = chart_in(configuration_of(brain))
    with suppress(DefinitionError):
        return chart.directory.resolve(goal, chart.root)
    return None


def _is_test(thing: object) -> bool:
    is_function = callable(thing) and not isinstance(thing, type | MemberObject)
    return is_function or isinstance(thing, Expr)


def _test(
    given: Any, subject: StorySubject, join: Callable[..., bool], role: str
) -> tuple[str, Callable[[Any], object], str, list[Hint]]:
    if not _is_test(given):
        raise WrongTypeError(
            f"the {role} is {label(given)}. Give a function of what make() returns, or a condition."
        )
    if isinstance(given, Expr | Value):
        cond, hints = as_condition(given), list(hints_in([as_condition(given)]))
        name = str(cond) if str(cond).isidentifier() and not isinstance(given, Value) else role
        code = f"{name}.evaluate({{}}.ctx)"
        if isinstance(subject, World):
            code = f"{join.__name__}({name}.evaluate(brain.ctx) for brain in {{}})"
        return f"`{cond}`", lambda x: join(_holds_in(y, cond) for y in brains_in(x)), code, hints
    check_takes(given, f"the {role}", ("world" if isinstance(subject, World) else "brain",))
    name = name_in_code(given, role)

    def holds(subject: StorySubject) -> object:
        result = given(subject)
        return result if type(result) is bool else _one_answer(result, role, join)

    return f"the {role}" if name == role else f"`{name}`", holds, f"{name}({{}})", [hint_of(given)]


def _holds_in(brain: Brain[Any], cond: Expr[Any]) -> object:
    try:
        return cond.evaluate(brain.ctx)
    except AttributeError as error:
        add_note(
            error, f"in the context of {brain.name!r}. To ask only some agents, give a function."
        )
        raise


def _one_answer(result: object, role: str, join: Callable[..., bool]) -> object:
    """Refuse a list or an iterator of answers, which would count as true whatever it held."""
    is_list = isinstance(result, list | tuple) and {type(each) for each in result} == {bool}
    if is_list or isinstance(result, Iterator):
        raise WrongTypeError(
            f"the {role} gave a {type(result).__name__}, which counts as true whatever it holds. "
            f"Wrap it in {join.__name__}()."
        )
    return refuse_coroutine(result, f"the {role}")
