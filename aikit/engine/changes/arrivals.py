"""The hooks of states that a reload or a restore has put in place, with no change to enter them."""

from collections.abc import Collection, Iterator

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node
from aikit.engine.cached import Action
from aikit.engine.changes.hooks import hook, run_actions
from aikit.engine.core import Core, is_muted, memory


def arrivals(
    part: Configuration, entered: Collection[Node], resumed: Collection[Node] = ()
) -> Iterator[Action]:
    """Yield the `enter` and `resume` hooks of these nodes, in order.

    What is entered below the top of a stack is suspended at once.
    """
    if part.node in entered or part.node in resumed:
        yield from hook(part.node, "enter" if part.node in entered else "resume", awake=False)
    for member in part.members:
        yield from arrivals(member, entered, resumed)
        if not (part.node.parallel or member is part.members[-1]):
            for each, was_awake in reversed(list(member.walk())):
                if was_awake and each.node in entered:
                    yield from hook(each.node, "suspend", awake=False)


def enter_late(brain: Core) -> None:
    """Run the `enter` hooks that a restore has left for later, since it runs no hook itself."""
    kept = memory(brain)
    nodes, kept.unentered = kept.unentered, ()
    if nodes and not is_muted(brain):
        failure = run_actions(brain, arrivals(brain._config, nodes))
        if failure is not None:
            raise failure
