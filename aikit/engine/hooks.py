"""Running the hooks of a change, and the bookkeeping between them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeAlias

from aikit.chart.nodes import Node
from aikit.engine.core import Core, blame, instance_of, mark_interrupted
from aikit.errors import DefinitionError, WrongTypeError, warn
from aikit.reflection.signatures import refuse_coroutine
from aikit.states import Fail, Go, Pop, Push, Succeed

# What to call, with what, the node that it is for, and the hook's name, which is "" for a chore.
# The second item is CONTEXT or BRAIN, or else the slot of the instance that has the hook.
Action: TypeAlias = tuple[Any, int, Node, str]
CONTEXT, BRAIN = -1, -2


def hook(node: Node, name: str, *, awake: bool = True) -> Iterator[Action]:
    """The action that calls one of a node's hooks, if it has that hook."""
    if name not in node.blueprint.hooks:
        return
    if not node.blueprint.holds_data:
        yield getattr(node.blueprint.shared, name), CONTEXT, node, name
    elif awake:
        yield None, node.slot, node, name
    else:
        yield partial(_call_wherever, name), BRAIN, node, name


def chore(function: Callable[[Core, Node], None], node: Node) -> Action:
    """The action for a piece of the engine's own bookkeeping."""
    return function, BRAIN, node, ""


def run_actions(
    brain: Core, actions: Iterable[Action], failure: BaseException | None = None
) -> BaseException | None:
    """Run them all, whatever they raise, and return the first exception so far."""
    for call, subject, node, name in actions:
        try:
            if subject == CONTEXT:
                result = call(brain._ctx)
            elif subject == BRAIN:
                result = call(brain, node)
            else:
                result = getattr(brain._slots[subject], name)(brain._ctx)
            if result is not None:
                refuse_result(result, name)
        except BaseException as error:
            if name:
                blame(error, brain, node, f"hook {name}")
            else:
                mark_interrupted(brain, error)
            failure = error if failure is None else failure
    return failure


def refuse_result(result: object, role: str) -> None:
    """Raise if user code whose result nobody reads returned one that was meant to count."""
    if isinstance(result, Go | Push | Pop | Succeed | Fail):
        raise DefinitionError(f"{role} returned {result}. Only update and handle return commands.")
    warn_of_coroutine(result, role)


def warn_of_coroutine(result: object, role: str) -> None:
    try:
        refuse_coroutine(result, role)
    except WrongTypeError as error:
        warn(str(error))


def _call_wherever(name: str, brain: Core, node: Node) -> object:
    return getattr(instance_of(brain, node), name)(brain._ctx)
