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
    """Every run ends as `possible` allows. `evident` is the part of that which is no guess."""

    possible: Outcomes = NEVER
    evident: Outcomes = NEVER
    is_timed: bool = False  # whether time alone is sure to end it

    def adding(self, evident: Outcomes) -> "Prospect":
        """The same, with more outcomes that are evident."""
        return Prospect(self.possible | evident, self.evident | evident, self.is_timed)

    def mapped(self, turn: Callable[[bool], bool]) -> "Prospect":
        """The same, with each outcome turned into another."""
        possible, evident = (Outcomes(map(turn, each)) for each in (self.possible, self.evident))
        return Prospect(possible, evident, self.is_timed)


class Outlook(Protocol):
    """What lint has found out already, for a form to build on."""

    def inside(self, stage: Stage) -> Prospect:
        """That of what a wrapper wraps."""

    def of_member(self, node: Node) -> Prospect:
        """That of a member as a whole, with all the steps and loops around it."""

    def of_step(self, node: Node) -> Prospect:
        """The same for a step that its task enters, which may also fail for lack of a token."""

    def may_lack_token(self, node: Node) -> bool:
        """Whether the node, or anything inside it, has a limit or a claim."""

    def of_function(self, function: Callable[..., Any]) -> Prospect:
        """The outcomes that a function's source returns."""

    def of_hooks(self, node: Node) -> Prospect:
        """The outcomes that the source of a state's hooks returns."""
