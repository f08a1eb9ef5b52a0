"""Testing contexts for a fault, and keeping the last one that showed it."""

from collections.abc import Callable
from typing import TypeAlias

from aikit.errors import add_note
from aikit.testing.spaces.edges import oddness
from aikit.testing.spaces.shapes import Leaf, OneOf, ScalarLeaf
from aikit.testing.spaces.space import Sample, Space, describe

# A function that returns None for a sound context. For a faulty one it returns a function that
# writes the message, since most faulty contexts are only steps on the way to a simpler one.
Examiner: TypeAlias = Callable[[object], Callable[[], str] | None]

_MAX_TRIES, _MAX_TRIES_PER_CHOICE = 1000, 12


class Trials:
    """Examines contexts, and keeps the last faulty one. An exception counts as a fault."""

    def __init__(self, examine: Examiner) -> None:
        self.faulty: Sample | None = None
        self._examine = examine
        self._failure: Exception | Callable[[], str] | None = None

    def shows_fault(self, sample: Sample | None) -> bool:
        """Whether the sample is faulty, in which case it is kept. None is not."""
        if sample is None:
            return False
        try:
            if (fault := self._examine(sample.ctx)) is None:
                return False
            self._failure = fault
        except Exception as error:
            self._failure = error
        self.faulty = sample
        return True

    def simplify(self, space: Space) -> None:
        """Make the choices of the faulty context plainer, one by one, while the fault stays."""
        tries = 0
        for _ in range(2):
            before = self.faulty
            assert before
            for slot in before.choices:
                assert self.faulty
                choices = self.faulty.choices
                for plainer in _plainer(slot[0], choices[slot]) if slot in choices else ():
                    if (tries := tries + 1) > _MAX_TRIES:
                        return
                    if self.shows_fault(space.build(choices | {slot: plainer})):
                        break
            if self.faulty is before:
                return

    def raise_fault(self) -> None:
        """Raise what the faulty context showed, if one was found."""
        __tracebackhide__ = True
        if self.faulty and isinstance(self._failure, Exception):
            add_note(self._failure, f"with the context {describe(self.faulty.ctx)}")
            raise self._failure
        if callable(self._failure):
            raise AssertionError(self._failure())


def _plainer(leaf: Leaf, choice: object) -> list[object]:
    if isinstance(leaf, OneOf) and isinstance(choice, int):
        return list(range(min(choice, _MAX_TRIES_PER_CHOICE)))
    if not isinstance(leaf, ScalarLeaf):
        return [] if choice is leaf.plainest else [leaf.plainest]
    options = list(leaf.likely())
    if isinstance(choice, int | float):
        # Of many thresholds, the nearest are the likeliest to keep the fault.
        options = sorted(options, key=lambda each: abs(each - choice))[:_MAX_TRIES_PER_CHOICE]
        options += [leaf.plainest, *(round(choice, digits) for digits in range(-2, 7))]
    plainer = {each for each in options if oddness(each) < oddness(choice)}
    return sorted(plainer, key=oddness)[:_MAX_TRIES_PER_CHOICE]
