"""How a condition becomes Python source, and how what that source saw becomes an explanation.

Each kind of condition writes its own code. It asks a `Coder` for whatever depends on where the
code will run, so that the same class serves a brain's tick, a traced tick and a crowd.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from aikit.conditions.tree import Expr


class Coder(Protocol):
    """Each method returns a Python expression. "The source" is the state that the rule leaves."""

    def constant(self, value: object) -> str:
        """A name for `value`, which is never printed into the code."""

    def path(self, path: str) -> str:
        """A checked attribute path of the context."""

    def call(self, function: Callable[[Any], object]) -> str:
        """The user's function, called with the context."""

    def helper(self, function: Callable[..., float]) -> str:
        """A name for one of aikit's own functions of numbers."""

    def random(self) -> str:
        """The next number of the brain's stream, from 0 up to 1."""

    def dt(self) -> str:
        """The time that this tick gives to the source."""

    def length(self, term: Expr[Any]) -> str:
        """What was read or drawn for the computed duration of `term`, when its timer started."""

    def seen(self, code: str) -> str:
        """The value of `code`, which a trace keeps for the term's explanation."""

    def result(self, code: str) -> str:
        """The truth of a whole term, which a trace keeps too."""

    def time_awake(self) -> str:
        """How long the source has been awake since it was entered."""

    def is_done(self, outcome: bool | None) -> str:
        """Whether the source has ended: in success, in failure, or with None, in either."""

    def is_awake(self, term: Expr[Any]) -> str:
        """Whether the state that `term` refers to is awake."""

    def is_on(self, term: Expr[Any]) -> str:
        """Whether a sampled term was on at its last sample."""

    def time_on(self, term: Expr[Any]) -> str:
        """For how long a sampled term that is on has been so."""
