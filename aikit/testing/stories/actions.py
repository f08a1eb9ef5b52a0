"""The actions of a script. Each can be played, told in words, and written as code."""

from contextlib import suppress
from copy import deepcopy
from functools import reduce
from math import isfinite
from typing import Any, TypeAlias

from attrs import frozen

from aikit.blackboard import Key
from aikit.conditions.text import as_text
from aikit.engine.tooling import Brain, Perform
from aikit.world.api import World

StorySubject: TypeAlias = Brain[Any] | World


@frozen(eq=False)
class VariedPlace:
    """A field of an agent's context, or with `key`, a key on the board that `path` leads to.

    `agent` is None for a brain on its own, and for a key on the board of the world itself.
    """

    agent: str | None
    path: tuple[str, ...]
    key: Key[Any] | None = None

    def holder(self, subject: StorySubject) -> Any:
        """Return the board or the object that has the value, or None if it is not there now."""
        if isinstance(subject, World) and self.agent is None:
            return subject.board
        brain = brain_of(subject, self.agent)
        names = self.path if self.key else self.path[:-1]
        return None if brain is None else reduce(lambda x, y: getattr(x, y, None), names, brain.ctx)

    def read(self, holder: Any) -> object:
        """The present value, or None."""
        return holder.get(self.key) if self.key else getattr(holder, self.path[-1], None)

    def write(self, holder: Any, value: object) -> None:
        """Write the value as the game would, so that validators and observers run."""
        if self.key:
            holder[self.key] = value
        else:
            setattr(holder, self.path[-1], value)

    def code(self, name: str) -> str:
        """Return code for the place. `name` is the variable that holds the brain or the world."""
        if name == "world" and self.agent is None:
            return f"world.board[{self.key!r}]"
        attribute = ".".join([_brain_code(name, self.agent), "ctx", *self.path])
        return f"{attribute}[{self.key!r}]" if self.key else attribute

    def __str__(self) -> str:
        what = f"the key {self.key.name!r}" if self.key else ".".join(self.path)
        return what if self.agent is None else f"{what} {'for' if self.key else 'of'} {self.agent}"


@frozen(eq=False)
class Tick:
    """A run of ticks; or with `perform`, of turns, which for a world are rounds."""

    count: int
    dt: float
    perform: Perform | None = None

    def code(self, name: str) -> list[str]:
        rate = round(1 / self.dt) if 1e-9 < self.dt < 1 else 0
        call = f"{name}.tick({f'1 / {rate}' if rate and 1 / rate == self.dt else self.dt})"
        if self.perform is not None:
            call = f"{name}.turn({name_in_code(self.perform, 'perform')})"
        return [call] if self.count == 1 else [f"for _ in range({self.count}):", f"    {call}"]

    def __str__(self) -> str:
        if self.perform is not None:
            return "take a turn" if self.count == 1 else f"take {self.count:,} turns"
        many = f"tick {self.count:,} times, for {self.count * self.dt:.6g} in all"
        return "tick" if self.count == 1 else many


@frozen(eq=False)
class Send:
    """An event for one brain. `plainer` are the simpler values of the strategy that it is from."""

    agent: str | None
    value: object
    plainer: tuple[object, ...] = ()

    def code(self, name: str) -> list[str]:
        return [f"{_brain_code(name, self.agent)}.send({_literal(self.value)})"]

    def __str__(self) -> str:
        return f"send {as_text(self.value)}" + ("" if self.agent is None else f" to {self.agent}")


@frozen(eq=False)
class Assign:
    """A new value for a field or a key. `plainer` are simpler values that it may have."""

    place: VariedPlace
    value: object
    plainer: tuple[object, ...] = ()

    def code(self, name: str) -> list[str]:
        return [f"{self.place.code(name)} = {_literal(self.value)}"]

    def __str__(self) -> str:
        return f"set {self.place} to {as_text(self.value)}"


StoryAction: TypeAlias = Tick | Send | Assign


def brain_of(subject: StorySubject, agent: str | None) -> Brain[Any] | None:
    """Return the agent's brain, or None if it has been despawned or is yet to be spawned."""
    if not isinstance(subject, World):
        return subject
    return subject[agent] if agent is not None and agent in subject else None


def own_copy(value: object) -> object:
    """Copy a value so that a hook may change it. A bare marker or an uncopyable one is reused."""
    if type(value) is not object:
        with suppress(Exception):
            return deepcopy(value)
    return value


def name_in_code(function: object, otherwise: str) -> str:
    """Return the name by which a story's code calls a user's function."""
    name = getattr(function, "__name__", None)
    return name if isinstance(name, str) and name.isidentifier() else otherwise


def _brain_code(name: str, agent: str | None) -> str:
    return name if agent is None else f"{name}[{agent!r}]"


def _literal(value: object) -> str:
    return (
        f"float('{value}')" if isinstance(value, float) and not isfinite(value) else as_text(value)
    )
