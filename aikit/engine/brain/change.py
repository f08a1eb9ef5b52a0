"""What observers are told."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from attrs import field, frozen

from aikit.chart.definition import Op
from aikit.engine.trace import Announcement

if TYPE_CHECKING:
    from aikit.engine.brain.api import Brain


@frozen
class Change(Announcement):
    """What `brain.observe` reports after each go, push and pop. It prints as one line.

    `old` and `new` are `brain.active` before and after. `cause` is the rule's name, or else its
    event and condition, or who gave the command. `rule` is the rule's key, as in saves,
    and `event` the event that it fired on; either may be None. `op` is "go", "push" or "pop", and
    `brain` is the brain that changed.
    """

    brain: Brain[Any]
    op: Op
    old: tuple[str, ...]
    new: tuple[str, ...]
    cause: str
    rule: str | None = None
    event: object = field(default=None, eq=False)

    def __str__(self) -> str:
        old, new = (" + ".join(paths) for paths in (self.old, self.new))
        return f"{self.brain.name}: {self.op} {old} -> {new} ({self.cause})"
