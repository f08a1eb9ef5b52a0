"""Forms that hold what no save or copy can, and so begin again from the top, as a script does."""

from typing import Protocol, runtime_checkable

from aikit.chart.nodes import Stage
from aikit.engine.tasks.forms import form_of


@runtime_checkable
class RestartingForm(Protocol):
    def stand_in(self) -> object:
        """Return what a restored or copied brain has pending, where the original had begun."""

    def obstacle_to_saving(self, state: type) -> str | None:
        """Return why a state of this class must not be restarted, with the fix; None if it may."""


def obstacle_to_saving(stage: Stage, state: type) -> str | None:
    """Return why this stage and state class cannot be saved or copied, or None if they can."""
    form = form_of(stage)
    if not (form.has_pending() and isinstance(form, RestartingForm)):
        return None
    obstacle = form.obstacle_to_saving(state)
    return obstacle and f"in {stage.node.full_path!r}, {obstacle}"
