"""The user's functions in a chart, and whether one of them can give a command."""

import dis
from collections.abc import Iterator
from inspect import getattr_static
from itertools import pairwise
from types import FunctionType

from attrs import frozen

from aikit.chart.blueprint import blueprint_of
from aikit.chart.build import Chart
from aikit.chart.nodes import Node
from aikit.conditions.values import Value
from aikit.engine.tooling import Brain, Me, form_of
from aikit.reflection.layout import layout_of
from aikit.testing.spaces.hints import hint_of
from aikit.world.api import World

# What these return is applied as a command. `handle` is left out, since it needs an event.
_COMMANDING_ROLES = frozenset({"update", "run"})
# Code that has one of these names may hold a brain, and change its state from outside.
_BRAIN_NAMES = frozenset({"brain", "go", "push", "send", "restart", "set_global"})


@frozen
class ChartCallback:
    """A hook, a script's `run`, or an option such as `do`. `owner` is the class of a method."""

    node: Node
    role: str
    function: object
    owner: type | None = None

    def __str__(self) -> str:
        return f"`{self.role}` of {self.node.full_path}"


def callbacks_in(chart: Chart) -> Iterator[ChartCallback]:
    """Yield each function of the user's that a brain may call, other than conditions."""
    for rule in (*chart.rules.values(), *chart.reactions.values()):
        for role in ("where", "do", "make"):
            if (function := getattr(rule, role)) is not None:
                yield ChartCallback(rule.owner, role, function)
    for stage in chart.stages.values():
        for role, function in form_of(stage).callbacks():
            yield ChartCallback(stage.node, role, function)
    for node in chart.nodes.values():
        blueprint = node.blueprint
        if node.parent is None and node.declaration is not None:
            # The root's own blueprint has every hook, since its global state may be swapped.
            if node.global_state is None:
                continue
            blueprint = blueprint_of(node.global_state)
        for hook in (*sorted(blueprint.hooks), *form_of(node.stages[-1]).state_methods):
            yield ChartCallback(
                node, hook, getattr(blueprint.cls or blueprint.shared, hook), blueprint.cls
            )


def commanding(chart: Chart, ctx: object) -> ChartCallback | None:
    """Return the first callback that might change an agent's state without a rule, or None.

    It may return a command, or call the brain. If the context leads to a brain, any hook or action
    might do that, by way of objects whose code cannot be known.
    """
    held = layout_of(type(ctx)).attributes(ctx).values()
    holds_brain = any(isinstance(each, Me | Brain | World) for each in held)
    for callback in callbacks_in(chart):
        if callback.role == "handle":
            continue
        if callback.role in _COMMANDING_ROLES and not _returns_only_none(callback.function):
            return callback
        if holds_brain and not (callback.role == "where" or isinstance(callback.function, Value)):
            return callback
        if _BRAIN_NAMES & _names_used(callback, type(ctx)):
            return callback
    return None


def _returns_only_none(function: object) -> bool:
    if not isinstance(function, FunctionType):
        return False
    for before, this in pairwise(dis.get_instructions(function)):
        if this.opname == "RETURN_CONST" and this.argval is not None:
            return False
        loads_none = before.opname.startswith("LOAD_") and before.argrepr == "None"
        if this.opname == "RETURN_VALUE" and (this.is_jump_target or not loads_none):
            return False
    return True


def _names_used(callback: ChartCallback, context: type) -> set[str]:
    """Collect the names in a callback's code, and in the state and context methods it names."""
    names: set[str] = set()
    unread = [callback.function]
    while unread:
        fresh = hint_of(unread.pop()).names - names
        names |= fresh
        for cls in filter(None, (callback.owner, context)):
            members = (getattr_static(cls, name, None) for name in fresh)
            unread += [each.fget if isinstance(each, property) else each for each in members]
    return names
