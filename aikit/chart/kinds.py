"""The kinds of node: how each holds its members."""

from typing import ClassVar


class Kind:
    """A state, which has no members. Each other kind is a subclass; tasks' are in `aikit.tasks`."""

    name: ClassVar[str] = "state"  # as saves and diagrams have it
    is_task: ClassVar[bool] = False
    has_stack: ClassVar[bool] = False
    has_regions: ClassVar[bool] = False  # whether all its members are awake at once
    # Whether its members are steps: it alone enters them, and it hears of their ends.
    has_steps: ClassVar[bool] = False
    # Whether it only adds to another member, under that one's name, as `step` and `loop` do.
    wraps: ClassVar[bool] = False

    @property
    def family(self) -> str:
        """In a variant, a wrapper that a new member brings replaces one of the same family."""
        return self.name

    def restarts(self) -> bool:
        """Whether a suspension exits its step, so that it begins again when it resumes."""
        return False

    def events(self) -> tuple[object, ...]:
        """The events that end it."""
        return ()

    def options_text(self) -> list[str]:
        """What it was given, a phrase for each option, for diagrams."""
        return []


class MachineKind(Kind):
    name = "machine"
    has_stack = True


class ParallelKind(Kind):
    name = "parallel"
    has_regions = True


STATE = Kind()
