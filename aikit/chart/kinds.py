"""The kinds of node: how each holds its members."""

from typing import ClassVar


class Kind:
    """The kind of a plain state, and the base of the other kinds. Tasks' are in `aikit.tasks`."""

    name: ClassVar[str] = "state"  # as saves and diagrams have it
    is_task: ClassVar[bool] = False
    has_stack: ClassVar[bool] = False
    has_regions: ClassVar[bool] = False  # whether all its members are awake at once
    # Whether its members are steps: only the task enters them, and it is told when they end.
    has_steps: ClassVar[bool] = False
    # Whether it only adds to another member, under that one's name, as `step` and `loop` do.
    wraps: ClassVar[bool] = False

    @property
    def family(self) -> str:
        """A name shared by wrappers that replace each other in a variant, as loops do."""
        return self.name

    def restarts(self) -> bool:
        """Whether suspending it exits its step, so that it begins again when it resumes."""
        return False

    def events(self) -> tuple[object, ...]:
        """Return the events that end a node of this kind."""
        return ()

    def options_text(self) -> list[str]:
        """Return a phrase for each option that the user gave, for diagrams."""
        return []


class MachineKind(Kind):
    name = "machine"
    has_stack = True


class ParallelKind(Kind):
    name = "parallel"
    has_regions = True


STATE = Kind()
