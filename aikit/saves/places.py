"""Where a value lies, and the error that says so."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager

from attrs import define

from aikit.errors import AikitError

MAX_DEPTH = 100


class SaveError(AikitError, ValueError):
    """A value cannot be saved, or a save cannot be loaded. Nothing has been changed."""


@define
class Location:
    """A chain of fields and items, which starts at a text such as "brain 'ana', state 'Patrol'"."""

    step: object
    parent: Location | None = None
    is_field: bool = False
    depth: int = 0

    def field(self, name: str) -> Location:
        return Location(name, self, True, self.depth + 1)

    def item(self, key: object) -> Location:
        return Location(key, self, False, self.depth + 1)

    def chain(self) -> list[Location]:
        places: list[Location] = [self]
        while (parent := places[-1].parent) is not None:
            places.append(parent)
        return places[::-1]

    def error(self, problem: str) -> SaveError:
        start, *rest = self.chain()
        steps = [f".{p.step}" if p.is_field else f"[{reprlib.repr(p.step)}]" for p in rest]
        path = "".join(steps if len(steps) <= 12 else [*steps[:12], "..."]).removeprefix(".")
        return SaveError(f"{start.step}{', at ' if path else ''}{path}: {problem}")

    def check_depth(self) -> None:
        if self.depth > MAX_DEPTH:
            raise self.error(f"the value is nested more than {MAX_DEPTH} deep. Flatten it.")

    @contextmanager
    def running(self, what: str) -> Iterator[None]:
        """Report an exception as a failure at this place."""
        try:
            yield
        except SaveError:
            raise
        except Exception as error:
            raise self.error(f"{what} raised {error!r}.") from error
