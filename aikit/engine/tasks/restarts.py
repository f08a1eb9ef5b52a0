"""Forms that hold what no save or copy can, and so begin again from the top, as a script does."""

from typing import Protocol, runtime_checkable

from aikit.chart.nodes import Stage
from aikit.engine.tasks.forms import form_of


@runtime_checkable
class RestartingForm(Protocol):
    def stand_in(self) -> object:
        """What a restored or copied brain has pending, where the original had begun."""

    def obstacle_to_saving(self, state: type) -> str | None:
        """Why a state of this class must not be restarted, and the fix. None if it may be."""


def obstacle_to_saving(stage: Stage, state: type) -> str | None:
    """Why the stage would go on wrongly from a save or in a copy, with a state of this class."""
    form = form_of(stage)
    if not (form.has_pending() and isinstance(form, RestartingForm)):
        return None
    obstacle = form.obstacle_to_saving(state)
    return obstacle and f"in {stage.node.full_path!r}, {obstacle}"
