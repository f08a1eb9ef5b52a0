"""Generated trees behave as they do on py_trees: tick for tick, and hook for hook.

There a `Retry` or a `Repeat` begins its next round in the next tick. So does a loop here, as long
as each round ends in an update, which leaves no time over.
"""

from itertools import count, cycle

import py_trees
import pytest
from attrs import frozen
from hypothesis import given, settings
from hypothesis import strategies as st
from py_trees.common import Status

from aikit import Fail, Succeed, state
from aikit.tasks import call, fallback, repeat, retry, sequence

REPLIES = {Status.RUNNING: None, Status.SUCCESS: Succeed(), Status.FAILURE: Fail()}


@frozen
class Leaf:
    statuses: list  # what its updates give, round and round


@frozen
class Series:
    is_sequence: bool
    children: list


@frozen
class Again:
    is_repeat: bool
    child: object
    times: int


trees = st.recursive(
    st.builds(Leaf, st.lists(st.sampled_from(list(REPLIES)), min_size=1, max_size=4)),
    lambda below: (
        st.builds(Series, st.booleans(), st.lists(below, min_size=1, max_size=4))
        | st.builds(Again, st.booleans(), below, st.integers(1, 3))
    ),
    max_leaves=10,
)


class Scripted(py_trees.behaviour.Behaviour):
    def __init__(self, name, statuses, log):
        super().__init__(name)
        self.statuses, self.log = cycle(statuses), log

    def initialise(self):
        self.log.append(("enter", self.name))

    def update(self):
        self.log.append(("update", self.name))
        return next(self.statuses)

    def terminate(self, new_status):
        if new_status is not Status.INVALID:  # which only resets one that has ended
            self.log.append(("exit", self.name))


def theirs(tree, names, log):
    name = str(next(names))
    match tree:
        case Leaf(statuses):
            return Scripted(name, statuses, log)
        case Series(is_sequence, children):
            kind = py_trees.composites.Sequence if is_sequence else py_trees.composites.Selector
            return kind(name, memory=True, children=[theirs(each, names, log) for each in children])
        case Again(is_repeat, child, times):
            kind = py_trees.decorators.Repeat if is_repeat else py_trees.decorators.Retry
            return kind(name, theirs(child, names, log), times)
    raise AssertionError(tree)


def ours(tree, names, leaf):
    name = str(next(names))
    match tree:
        case Leaf(statuses):
            return leaf(name, cycle(statuses))
        case Series(is_sequence, children):
            kind = sequence if is_sequence else fallback
            return kind(name, *(ours(each, names, leaf) for each in children))
        case Again(is_repeat, child, times):
            return (repeat if is_repeat else retry)(ours(child, names, leaf), times)
    raise AssertionError(tree)


def as_state(name, statuses):
    return state(
        name,
        enter=lambda log: log.append(("enter", name)),
        update=lambda log, dt: log.append(("update", name)) or REPLIES[next(statuses)],
        exit=lambda log: log.append(("exit", name)),
    )


def as_call(name, statuses):
    return call(lambda log: log.append(("update", name)) or REPLIES[next(statuses)], name=name)


def updates(log):
    return [name for hook, name in log if hook == "update"]


def compare(tree, leaf, *, observed):
    """Return both logs, if the tree ends."""
    tree, expected, seen = Series(True, [tree]), [], []
    root, brain = theirs(tree, count(), expected), ours(tree, count(), leaf).start(seen)
    if observed:  # the engine takes short cuts for a brain that nobody observes
        brain.observe(id)
    for _ in range(40):
        root.tick_once()
        brain.tick(0.25)
        assert updates(seen) == updates(expected)
        assert brain.outcome == REPLIES[root.status]
        if brain.done:
            return seen, expected
    return None, None


@pytest.mark.slow
@settings(max_examples=settings().max_examples * 2)
@given(trees, st.booleans())
def test_states_get_the_same_updates_in_each_tick_and_the_same_hooks_in_order(tree, observed):
    seen, expected = compare(tree, as_state, observed=observed)
    assert seen == expected


def never_running(tree):
    match tree:
        case Leaf(statuses):
            return Leaf([Status.SUCCESS if each is Status.RUNNING else each for each in statuses])
        case Series(is_sequence, children):
            return Series(is_sequence, [*map(never_running, children)])
    return Again(tree.is_repeat, never_running(tree.child), tree.times)


@given(trees.map(never_running), st.booleans())
def test_calls_are_made_in_the_same_ticks(tree, observed):
    compare(tree, as_call, observed=observed)
