"""What blackboards and locators share: a tree of scopes, and a way to report several errors.

The tree is reached through functions, so that the public classes gain no members for it.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NoReturn, Self, TypeVar

from aikit.common.saving import refuse_half_restored
from aikit.errors import UsageError, add_note


class ScopeNode:
    """A node in a tree of any depth. Nothing here recurses, not even a copy or a pickle."""

    __slots__ = ("__weakref__", "_children", "_parent")

    # The slots that a deep copy or a pickle carries.
    _copied: ClassVar[tuple[str, ...]] = ()

    _parent: Self | None
    _children: dict[object, Self]

    def _unmet(self, need: object) -> str | None:
        """Return why this scope cannot meet one of a state's `needs`, or None if it can."""
        raise NotImplementedError

    def __copy__(self) -> NoReturn:
        raise UsageError(
            f"a {type(self).__name__} has no shallow copy. "
            "Use copy.deepcopy() for an independent one, or child() for one that shares."
        )

    def __getstate__(self) -> tuple[object, ...]:
        refuse_half_restored(self)
        # Pickle would recurse along the parents of a deep tree. So the root lists every link in
        # one flat list, and each other scope only names the root.
        own = {name: getattr(self, name) for name in self._copied}
        if self._parent is not None:
            return root_of(self), None, own
        family = [
            (child, parent, label)
            for parent in subtree(self)
            for label, child in parent._children.items()
        ]
        return None, family, own

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, family, own = state
        for name, value in own.items():
            setattr(self, name, value)
        if family is not None:
            attach(self, None, None)
            for child, parent, label in family:
                attach(child, parent, label)


S = TypeVar("S", bound=ScopeNode)


def attach(scope: S, parent: S | None, label: object) -> None:
    """Initialise a new scope as a root, or as the child that `parent` knows by `label`."""
    scope._children = {}
    link(scope, parent, label)


def link(scope: S, parent: S | None, label: object) -> None:
    """Give a parent to a scope that has none. It keeps its children."""
    scope._parent = parent
    if parent is not None:
        parent._children[label] = scope


def detach(scope: ScopeNode, label: object) -> None:
    """Take a scope from its parent, if it has one."""
    if scope._parent is not None:
        del scope._parent._children[label]
        scope._parent = None


def parent_of(scope: S) -> S | None:
    """The scope above, or None for a root."""
    return scope._parent


def children_of(scope: S) -> Mapping[object, S]:
    """The scopes directly below, by label, oldest first."""
    return scope._children


def lineage(scope: S | None) -> Iterator[S]:
    """The scope and its ancestors, nearest first."""
    while scope is not None:
        yield scope
        scope = scope._parent


def root_of(scope: S) -> S:
    """The top of the scope's tree."""
    return [*lineage(scope)][-1]


def subtree(scope: S) -> list[S]:
    """The scope and all below it: parents before their children, and older children first."""
    found: list[S] = []
    waiting = [scope]
    while waiting:
        found.append(waiting.pop())
        waiting.extend(reversed(found[-1]._children.values()))
    return found


def unmet(ctx: Any, need: object) -> str | None:
    """Return why a locator or a board, used as a context, cannot meet one of a state's `needs`.

    None if it can. Any other context is not checked, and gives None too.
    """
    # A mock with a board as its spec would pass isinstance().
    return ctx._unmet(need) if issubclass(type(ctx), ScopeNode) else None


def raise_first(errors: Sequence[BaseException], what: str) -> None:
    """Raise the first of `errors`, if there is one, with a note on each of the next few."""
    if errors:
        for later in errors[1:6]:
            add_note(errors[0], f"A later {what} raised too: {later!r}")
        raise errors[0]
