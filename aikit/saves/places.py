"""Where a value lies, and the error that says so."""

from __future__ import annotations

import reprlib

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

    def check_depth(self, below: int = 0) -> None:
        if self.depth + below > MAX_DEPTH:
            raise self.error(f"the value is nested more than {MAX_DEPTH} deep. Flatten it.")

    def running(self, what: str) -> _Reporting:
        """Return a `with` block that reports an exception as a failure of `what`, here."""
        return _Reporting(self, what)


@define
class _Reporting:
    # This is a class because a save enters one for every field, and a generator is slow.
    place: Location
    what: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, cls: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, SaveError):
            raise self.place.error(f"{self.what} raised {error!r}.") from error


def context_place(brain: str) -> Location:
    return Location(f"the context of brain {brain!r}")


def part_place(cls: str, field: str, holder: Location) -> Location:
    """Return the location of a part. It names the brain, but not the parts in between."""
    return Location(
        f"the {cls} in field {field!r} below {str(holder.step).rpartition(' below ')[2]}"
    )
