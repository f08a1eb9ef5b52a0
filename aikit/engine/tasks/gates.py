"""Entering a node that may refuse at the last moment, as a step does whose `fail_if` holds.

So may one with a claim, if a hook has discarded its item and no other is free.

Such a node is asked in the middle of the change, once all that comes before it has exited or been
entered. The change has been planned in full by then, so a refusal takes back the node's share.
"""

from functools import partial

from attrs import frozen

from aikit.chart.configuration import End
from aikit.chart.nodes import Node, Stage
from aikit.chart.routes import replaced
from aikit.conditions.readings import described
from aikit.engine.cached import Action, Chore
from aikit.engine.changes.hooks import chore
from aikit.engine.changes.leases import break_promise, replace_discarded
from aikit.engine.core import Core, ask, is_traced, tell
from aikit.engine.tasks.endings import close, end_without_token, outcome_without_token, remember
from aikit.engine.tasks.forms import Ends, cause_of, form_of
from aikit.engine.tasks.moves import mark_move
from aikit.engine.trace import Fired
from aikit.errors import WrongTypeError
from aikit.states import Fail, Succeed, label


@frozen(eq=False)
class Gate:
    """The entry of one node, and of all that is entered inside it."""

    gated: tuple[Stage, ...]  # those that are asked, outermost first
    makes: bool  # whether its instance is yet to be built by a step's `make`
    claims: bool  # whether it has been promised an item that may be discarded by now
    nodes: tuple[Node, ...]  # the node itself, and those inside it
    entry: tuple[Action, ...]
    # For each stage that may refuse, what is still to be done for the stages around it.
    partial_entries: dict[Stage, tuple[Action, ...]]

    def choose_actions(self, brain: Core, node: Node) -> tuple[Action, ...]:
        """Return the entry's actions. An exception becomes one, so the change completes."""
        raised: list[Action] = []
        try:
            has_items = not self.claims or replace_discarded(brain, node, self.nodes[1:])
        except Exception as error:
            raised.append(chore(Chore.OTHER, partial(_raise, error), node))
            has_items = False
        if not has_items:
            self._vacate(brain, node.stages[0], Ends(outcome_without_token(node.stages[0])))
            return (*raised, chore(Chore.OTHER, _end_without_item, node))
        for stage in self.gated:
            try:
                outcome = form_of(stage).gate(brain, stage)
            except Exception as error:
                raised.append(chore(Chore.OTHER, partial(_raise, error), node))
                continue
            if outcome is not None:
                return (*raised, *self._refuse(brain, stage, outcome))
        if self.makes:
            try:
                brain._slots[node.slot] = made_instance(brain, node)
            except Exception as error:
                raised.append(chore(Chore.OTHER, partial(_raise, error), node))
                failure = Fail(f"its `make` raised {described(error)}")
                return (*raised, *self._refuse(brain, node.stages[-1], failure))
        return (*raised, *self.entry)

    def _refuse(self, brain: Core, stage: Stage, outcome: Succeed | Fail) -> tuple[Action, ...]:
        ends = Ends(outcome)
        self._vacate(brain, stage, ends)
        closing = chore(Chore.OTHER, lambda brain, node: close(brain, stage, ends), stage.node)
        return (*self.partial_entries[stage], closing)

    def _vacate(self, brain: Core, stage: Stage, ends: Ends) -> None:
        """Leave the stage ended and vacant."""
        node, before = stage.node, brain._config
        for each in self.nodes:
            brain._slots[each.slot] = None
            if each is not node or not stage.depth:
                break_promise(brain, each)
        succeeded, make = isinstance(ends.outcome, Succeed), before.runtime.make
        remember(brain, node, ends)
        vacant = make(node, (), before.at(node).pushed_by, End(stage, succeeded, True))
        brain._config = replaced(before, vacant, make)
        if is_traced(brain):
            move = mark_move(brain, stage, succeeded, cause_of(node, succeeded), vacates=True)
            tell(brain, Fired(move, before, brain._config, is_news=False, at_gate=True))


def made_instance(brain: Core, node: Node) -> object:
    """Call the `make` of the node's step, and check the instance that it builds."""
    assert node.maker and node.blueprint.cls
    made = ask(brain, node, "`make` of its step", node.maker, brain._ctx)
    if not isinstance(made, node.blueprint.cls):
        raise WrongTypeError(
            f"{node.full_path}: `make` of its step gave {label(made)}. "
            f"Make it return a {node.blueprint.cls.__name__}."
        )
    return made


def _end_without_item(brain: Core, node: Node) -> None:
    end_without_token(brain, node.stages[0])


def _raise(error: Exception, brain: Core, node: Node) -> None:
    raise error
