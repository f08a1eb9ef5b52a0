"""How a notebook shows a machine or a brain as a diagram."""

from collections.abc import Callable
from typing import ClassVar


class ShownAsDiagram:
    """A mixin that makes a notebook show the object as a diagram.

    The core must not import `aikit.debug`, so `aikit/__init__.py` passes the function to
    `draw_with`.
    """

    __slots__ = ()

    _draw: ClassVar[Callable[[object], object]]

    @property  # so that a notebook does not call it on an alias such as Brain[Guard]
    def _repr_mimebundle_(self) -> Callable[..., object]:
        return lambda **_: ShownAsDiagram._draw(self)


def draw_with(draw: Callable[[object], object]) -> None:
    ShownAsDiagram._draw = draw
