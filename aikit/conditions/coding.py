"""The interface through which a condition writes itself as Python source.

Each kind of condition writes its own code. It asks a `Coder` for whatever depends on where the
code will run, so that the same class serves a brain's tick, a traced tick and a crowd.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from aikit.conditions.tree import Expr


class Coder(Protocol):
    """Supplies pieces of generated code: each method returns a Python expression.

    "The source" below is the state that the rule leaves.
    """

    def constant(self, value: object) -> str:
        """A variable that holds `value`. The value itself is never printed into the code."""

    def path(self, path: str) -> str:
        """A read of this attribute path, which `check_path` has passed, on the context."""

    def call(self, function: Callable[[Any], object]) -> str:
        """A call of the user's function, with the context as its argument."""

    def helper(self, function: Callable[..., float]) -> str:
        """A name for one of aikit's own functions of numbers."""

    def random(self) -> str:
        """The brain's next random number, from 0 up to 1."""

    def dt(self) -> str:
        """The time that has passed for the source in this tick."""

    def length(self, term: Expr[Any]) -> str:
        """The duration of `term`, as it was computed when the term's timer started."""

    def seen(self, code: str) -> str:
        """`code`, wrapped so that a trace records its value to explain the term."""

    def result(self, code: str) -> str:
        """The `code` of a whole term, wrapped so that a trace records whether it held."""

    def time_awake(self) -> str:
        """How long the source has been awake since it was entered."""

    def is_done(self, outcome: bool | None) -> str:
        """Whether the source has succeeded (True), has failed (False), or either (None)."""

    def is_awake(self, term: Expr[Any]) -> str:
        """Whether the state that `term` refers to is awake."""

    def is_on(self, term: Expr[Any]) -> str:
        """Whether a `held_for` or a `latch` was on when it was last sampled."""

    def time_on(self, term: Expr[Any]) -> str:
        """How long a sampled term has been on without a break."""
