"""Cutting a script down to the few actions that its story needs."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from attrs import evolve

from aikit.testing.stories.actions import StoryAction, Tick
from aikit.testing.stories.playthrough import Playthrough, Watch, new_playthrough

_MAX_PLAYS, _MAX_TICKS = 2000, 3_000_000
_FEW_ACTIONS = 12


class Shortener:
    """Shrinks a script. `best` is the shortest playthrough so far that ends as the first did."""

    def __init__(self, make: Callable[[], object], watch: Watch, found: Playthrough) -> None:
        self.best = found
        self._make, self._watch = make, watch
        self._plays = self._ticks = 0

    def shorten(self) -> bool:
        """Shrink `best`. Return False if the story could not be repeated at all."""
        if not self._try(self.best.played):
            return False
        before = None
        while before is not self.best:
            before = self.best
            self._drop_actions()
            while any(map(self._try, _with_ticks_moved(self.best.played))):
                pass
            for at in range(len(self.best.played)):
                self._simplify(at)
        return True

    def _drop_actions(self) -> None:
        size = max(len(self.best.played) // 2, 1)
        while size:
            at = 0
            while at + size <= len(actions := self.best.played):
                if not self._try(actions[:at] + actions[at + size :]):
                    # In a short script every stretch is tried, since a detour may start anywhere.
                    at += 1 if len(actions) <= 2 * _FEW_ACTIONS else size
            size = size - 1 if size <= _FEW_ACTIONS else size // 2

    def _simplify(self, at: int) -> None:
        actions = self.best.played
        if at >= len(actions):
            return
        action = actions[at]

        def attempt(other: StoryAction) -> bool:
            return self._try([*actions[:at], other, *actions[at + 1 :]])

        if not isinstance(action, Tick):
            for index, value in enumerate(action.plainer):
                if attempt(evolve(action, value=value, plainer=action.plainer[:index])):
                    return
        elif action.count > 1 and not attempt(evolve(action, count=1)):
            low, high = 1, action.count
            # Most runs are exactly as long as a timer, which the first try shows.
            middle = high - 1
            while low < middle:
                low, high = (
                    (low, middle) if attempt(evolve(action, count=middle)) else (middle, high)
                )
                middle = (low + high) // 2

    def _try(self, actions: list[StoryAction]) -> bool:
        if self._plays > _MAX_PLAYS or self._ticks > _MAX_TICKS:
            return False
        with new_playthrough(self._make, self.best.seed, self._watch) as run:
            run.play(actions)
        self._plays += 1
        self._ticks += run.ticks
        if run.is_over and type(run.error) is type(self.best.error):
            self.best = run
            return True
        return False


def _with_ticks_moved(actions: list[StoryAction]) -> Iterator[list[StoryAction]]:
    """Yield the scripts in which two neighbouring runs of ticks are merged into one."""
    runs = [(at, action) for at, action in enumerate(actions) if isinstance(action, Tick)]
    for (first, one), (second, other) in pairwise(runs):
        both, between = evolve(one, count=one.count + other.count), actions[first + 1 : second]
        yield [*actions[:first], *between, both, *actions[second + 1 :]]
        yield [*actions[:first], both, *between, *actions[second + 1 :]]
