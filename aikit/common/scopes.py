"""What blackboards and locators share: a tree of scopes, and calls that must all be made."""

from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, Self

from aikit.errors import UsageError, add_note


class Scope:
    """A node in a tree of any depth. Nothing here recurses, not even a copy or a pickle."""

    __slots__ = ("__weakref__", "_children", "_parent")

    # The slots that a deep copy or a pickle carries.
    _copied: ClassVar[tuple[str, ...]] = ()

    _parent: Self | None
    _children: dict[object, Self]

    def _attach(self, parent: Self | None, label: object) -> None:
        self._parent, self._children = parent, {}
        if parent is not None:
            parent._children[label] = self

    def _detach(self, label: object) -> None:
        if self._parent is not None:
            del self._parent._children[label]
            self._parent = None

    def _chain(self) -> list[Self]:
        """This scope and its ancestors, nearest first."""
        chain = [self]
        while (parent := chain[-1]._parent) is not None:
            chain.append(parent)
        return chain

    def _walk(self) -> list[Self]:
        """This scope and all below it: parents before their children, older children first."""
        found: list[Self] = []
        waiting = [self]
        while waiting:
            found.append(waiting.pop())
            waiting.extend(reversed(found[-1]._children.values()))
        return found

    def __copy__(self) -> NoReturn:
        raise UsageError(
            f"a {type(self).__name__} has no shallow copy. "
            "Use copy.deepcopy() for an independent one, or child() for one that shares."
        )

    def __getstate__(self) -> tuple[object, ...]:
        # The root lists the whole tree flat, and the others only lead to the root.
        own = {name: getattr(self, name) for name in self._copied}
        if self._parent is not None:
            return self._chain()[-1], None, own
        family = [
            (child, parent, label)
            for parent in self._walk()
            for label, child in parent._children.items()
        ]
        return None, family, own

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, family, own = state
        for name, value in own.items():
            setattr(self, name, value)
        if family is not None:
            self._attach(None, None)
            for child, parent, label in family:
                child._attach(parent, label)


def raise_first(errors: Sequence[BaseException], what: str) -> None:
    """Raise the first of the errors that a round of calls gathered, noting the next few."""
    if errors:
        for later in errors[1:6]:
            add_note(errors[0], f"A later {what} raised too: {later!r}")
        raise errors[0]
