"""What the tests of lint share."""

from attrs import define

from aikit import (
    condition,
    value,
)
from aikit.debug.linting.findings import lint


@define
class Agent:
    hp: int = 0
    distance: float = 0
    armed: bool = False


hp, distance = value(Agent, "hp"), value(Agent, "distance")
armed = condition(lambda ctx: ctx.armed)


def found(machine, kind, **options):
    return [f.place.removeprefix("m/") for f in lint(machine, **options) if f.kind == kind]
