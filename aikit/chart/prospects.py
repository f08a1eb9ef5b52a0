"""How a member can end, as far as its declaration tells. Each form of task works out its own."""

from collections.abc import Callable
from typing import Any, Protocol

from attrs import frozen

from aikit.chart.nodes import Node, Stage

Outcomes = frozenset[bool]  # True for success, and False for failure

NEVER, SUCCESS, FAILURE = Outcomes(), Outcomes([True]), Outcomes([False])
EITHER = SUCCESS | FAILURE


@frozen
class Prospect:
    """How a member can end: `possible` has every outcome, `evident` those that are no guess."""

    possible: Outcomes = NEVER
    evident: Outcomes = NEVER
    is_timed: bool = False  # whether time alone is sure to end it

    def adding(self, evident: Outcomes) -> "Prospect":
        """Return a copy with these outcomes added as evident."""
        return Prospect(self.possible | evident, self.evident | evident, self.is_timed)

    def mapped(self, turn: Callable[[bool], bool]) -> "Prospect":
        """Return a copy with `turn` applied to each outcome."""
        possible, evident = (Outcomes(map(turn, each)) for each in (self.possible, self.evident))
        return Prospect(possible, evident, self.is_timed)


class Outlook(Protocol):
    """The questions that a task's form may ask lint, to work out its own `Prospect`."""

    def inside(self, stage: Stage) -> Prospect:
        """Return how the stage inside this wrapper can end."""

    def of_member(self, node: Node) -> Prospect:
        """Return how a member can end, with all the steps and loops around it."""

    def of_step(self, node: Node) -> Prospect:
        """Like `of_member`, for a task's step, which may also fail for lack of a token."""

    def may_lack_token(self, node: Node) -> bool:
        """Whether the node, or anything inside it, has a limit or a claim."""

    def of_function(self, function: Callable[..., Any]) -> Prospect:
        """Return the outcomes that appear in a function's `return` statements."""

    def of_hooks(self, node: Node) -> Prospect:
        """Return the outcomes that appear in the `return` statements of a state's hooks."""
