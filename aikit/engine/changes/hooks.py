"""Running the hooks of a change, and the bookkeeping between them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from aikit.chart.nodes import Node
from aikit.engine.cached import BRAIN, BRANCH, CONTEXT, Action, Chore
from aikit.engine.core import Core, blame, instance_of, mark_interrupted
from aikit.errors import DefinitionError
from aikit.reflection.signatures import refuse_coroutine
from aikit.states import Fail, Go, Pop, Push, Succeed


def hook(node: Node, name: str, *, awake: bool = True) -> Iterator[Action]:
    """Yield the action that calls one of a node's hooks, if it has that hook."""
    if name not in node.blueprint.hooks:
        return
    if not node.blueprint.holds_data:
        yield getattr(node.blueprint.shared, name), CONTEXT, node, name
    elif awake:
        yield None, node.slot, node, name
    else:
        yield partial(_call_wherever, name), BRAIN, node, name


def chore(what: Chore, function: Callable[[Core, Node], None], node: Node) -> Action:
    """The action for a piece of the engine's own bookkeeping."""
    return function, BRAIN, node, what


def run_actions(
    brain: Core, actions: Iterable[Action], failure: BaseException | None = None
) -> BaseException | None:
    """Run all the actions, whatever they raise, and return the first exception so far."""
    for call, subject, node, name in actions:
        try:
            if subject == CONTEXT:
                result = call(brain._ctx)
            elif subject == BRAIN:
                result = call(brain, node)
            elif subject == BRANCH:
                result, failure = None, run_actions(brain, call(brain, node), failure)
            else:
                result = getattr(brain._slots[subject], name)(brain._ctx)  # type: ignore[arg-type]
            if result is not None:
                refuse_result(result, str(name))
        except BaseException as error:
            if isinstance(name, str):
                blame(error, brain, node, f"hook {name}")
            else:
                mark_interrupted(brain, error)
            failure = error if failure is None else failure
    return failure


def refuse_result(result: object, role: str) -> None:
    """Raise if user code whose result is ignored has returned a command or a coroutine."""
    if isinstance(result, Go | Push | Pop | Succeed | Fail):
        raise DefinitionError(f"{role} returned {result}. Only update and handle return commands.")
    refuse_coroutine(result, role)


def _call_wherever(name: str, brain: Core, node: Node) -> object:
    return getattr(instance_of(brain, node), name)(brain._ctx)
