"""Which states a rule leads to, as the engine's own planner has it."""

from collections.abc import Iterator, Mapping

from aikit.chart.configuration import Configuration, Record
from aikit.chart.nodes import Move, Node
from aikit.chart.routes import Obstacle, Planner, Route, scope_of
from aikit.errors import DefinitionError


def destinations(move: Move, config: Configuration | None) -> dict[Node, str]:
    """The nodes that `move` would wake from `config`, each with how, which is "" if it names them.

    What history holds is left open: a state counts if history could lead there.
    """
    route = _route(move, config, {})
    entered = {node for node, _ in route.entered}
    named = {node for target in move.targets for node in target.node.lineage}
    found = {}
    below = (node for machine in route.recalled for node in subtree(machine))
    for node in sorted({*entered, *route.resumed, *below}, key=lambda node: node.index):
        if node in route.resumed:
            found[node] = "by resuming it"
        elif node in entered and node in named:
            found[node] = ""
        elif any(machine.is_above(node) for machine in route.recalled):
            history = dict.fromkeys(node.lineage[:-1], (node,))
            if node in entered or node in dict(_route(move, config, history).entered):
                found[node] = "by history"
        elif node in entered:
            by_history = any(each.history and each.node.is_above(node) for each in move.targets)
            found[node] = "by history" if by_history else "by default entry"
    return found


def exited_by(move: Move, config: Configuration) -> list[Node]:
    """The nodes that `move` exits, of which it may enter some again."""
    return [node for node, _ in _route(move, config, {}).exited]


def subtree(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children.values():
        yield from subtree(child)


def _route(move: Move, config: Configuration | None, history: Mapping[Node, Record]) -> Route:
    planner = Planner(Configuration, history)
    part = config.awake(move.source or config.node) if config is not None else None
    # A machine that has exited, and only shows where the brain got to, has no member to leave.
    is_awake = part is not None and not (move.from_any and part.is_vacant)
    scope = scope_of(config, move) if config is not None and is_awake else None
    try:
        if isinstance(scope, Configuration):
            planner.change(scope, move)
        elif move.targets:
            planner.enter(move.first_entered, move.targets)
        elif config is not None and move.op == "pop" and scope is not Obstacle.NOTHING_BELOW:
            planner.route.resumed += _uncovered(move, config)
    except DefinitionError:
        return Route()  # history would lead to a state that needs constructor arguments
    return planner.route


def _uncovered(move: Move, config: Configuration) -> list[Node]:
    """What a pop would resume, were its source awake: in its own place, or else on top."""
    assert move.source
    parts = {part.node: part for part, _ in config.walk()}
    for machine in reversed(move.source.lineage if move.from_any else move.source.lineage[:-1]):
        stack = parts[machine].members if machine in parts and machine.has_stack else ()
        holding = (at for at, part in enumerate(stack) if part.node.contains(move.source))
        below = next(holding, len(stack) - 1) - 1
        if below >= 0:
            return [part.node for part, awake in stack[below].walk() if awake]
    return []
