"""The blackboard against py_trees, and the locator against svcs."""

import timeit

import py_trees
import svcs

from aikit.blackboard import Blackboard, Key
from aikit.services import ServiceLocator
from benchmarks.harness import Contender, ns, race, table, times


class Navigator:
    pass


def report(size):
    key, navigator = Key("alarm", float), Navigator()
    board = Blackboard(keys=[key]).child("army").child("squad").child("guard")
    client = py_trees.blackboard.Client(name="guard", namespace="army/squad/guard")
    client.register_key("alarm", access=py_trees.common.Access.WRITE)
    locator, registry = ServiceLocator(), svcs.Registry()
    locator.register(Navigator, navigator)
    registry.register_value(Navigator, navigator)
    names = {"Navigator": Navigator, "key": key, "board": board, "client": client}
    names |= {"locator": locator, "container": svcs.Container(registry)}

    def repeating(statement, result):
        # Ten to a loop, so that the loop's own cost hardly counts.
        timer, loops = (
            timeit.Timer(f"{statement};" * 10, "gc.enable()", globals=names | vars(timeit)),
            size.guards,
        )
        return Contender(lambda: timer.timeit(loops), loops * 10, result)

    stored = (lambda: board[key]), (lambda: client.alarm)
    found = (lambda: locator.get(Navigator)), (lambda: names["container"].get(Navigator))
    rows = []
    for work, peer, ours, theirs, results in [
        ("blackboard write", "py_trees", "board[key] = 1.5", "client.alarm = 1.5", stored),
        ("blackboard read, three scopes down", "py_trees", "board[key]", "client.alarm", stored),
        ("locator `get`", "svcs", "locator.get(Navigator)", "container.get(Navigator)", found),
    ]:
        cost = race(
            {"aikit": repeating(ours, results[0]), peer: repeating(theirs, results[1])}, size.rounds
        )
        rows.append(
            [work, ns(cost["aikit"]), f"{peer}: {ns(cost[peer])}", times(cost[peer], cost["aikit"])]
        )
    table("Providers", ["Work", "aikit", "Peer", "Faster"], rows)
