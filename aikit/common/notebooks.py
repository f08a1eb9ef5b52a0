"""How a notebook shows a machine or a brain as a diagram."""

from collections.abc import Callable
from typing import ClassVar


class ShownAsDiagram:
    """What a notebook draws. The diagrams are a tool, so `aikit` itself says how to reach them."""

    __slots__ = ()

    _draw: ClassVar[Callable[[object], object]]

    @property  # so that a notebook does not call it on an alias such as Brain[Guard]
    def _repr_mimebundle_(self) -> Callable[..., object]:
        return lambda **_: ShownAsDiagram._draw(self)


def draw_with(draw: Callable[[object], object]) -> None:
    ShownAsDiagram._draw = draw
