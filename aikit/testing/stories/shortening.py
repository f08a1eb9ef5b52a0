"""Cutting a script down to the few steps that its story needs."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from attrs import evolve

from aikit.testing.stories.stage import Stage, Watch, staged
from aikit.testing.stories.steps import Step, Tick

_MAX_PLAYS, _MAX_TICKS = 2000, 3_000_000
_FEW_STEPS = 12


class Shortener:
    """`best` is the stage of the shortest play so far that ends as the first one did."""

    def __init__(self, make: Callable[[], object], watch: Watch, found: Stage) -> None:
        self.best = found
        self._make, self._watch = make, watch
        self._plays = self._ticks = 0

    def shorten(self) -> bool:
        """Return whether the story could be repeated at all."""
        if not self._try(self.best.played):
            return False
        before = None
        while before is not self.best:
            before = self.best
            self._drop_steps()
            while any(map(self._try, _with_ticks_moved(self.best.played))):
                pass
            for at in range(len(self.best.played)):
                self._simplify(at)
        return True

    def _drop_steps(self) -> None:
        size = max(len(self.best.played) // 2, 1)
        while size:
            at = 0
            while at + size <= len(steps := self.best.played):
                if not self._try(steps[:at] + steps[at + size :]):
                    # In a short script every stretch is tried, since a detour may start anywhere.
                    at += 1 if len(steps) <= 2 * _FEW_STEPS else size
            size = size - 1 if size <= _FEW_STEPS else size // 2

    def _simplify(self, at: int) -> None:
        steps = self.best.played
        if at >= len(steps):
            return
        step = steps[at]

        def attempt(other: Step) -> bool:
            return self._try([*steps[:at], other, *steps[at + 1 :]])

        if not isinstance(step, Tick):
            for index, value in enumerate(step.plainer):
                if attempt(evolve(step, value=value, plainer=step.plainer[:index])):
                    return
        elif step.count > 1 and not attempt(evolve(step, count=1)):
            low, high = 1, step.count
            # Most runs are exactly as long as a timer, which the first try shows.
            middle = high - 1
            while low < middle:
                low, high = (low, middle) if attempt(evolve(step, count=middle)) else (middle, high)
                middle = (low + high) // 2

    def _try(self, steps: list[Step]) -> bool:
        if self._plays > _MAX_PLAYS or self._ticks > _MAX_TICKS:
            return False
        with staged(self._make, self.best.seed, self._watch) as stage:
            stage.play(steps)
        self._plays += 1
        self._ticks += stage.ticks
        if stage.is_over and type(stage.error) is type(self.best.error):
            self.best = stage
            return True
        return False


def _with_ticks_moved(steps: list[Step]) -> Iterator[list[Step]]:
    """Scripts that have one run of ticks fewer, which is added to the next run or the last."""
    runs = [(at, step) for at, step in enumerate(steps) if isinstance(step, Tick)]
    for (first, one), (second, other) in pairwise(runs):
        both, between = evolve(one, count=one.count + other.count), steps[first + 1 : second]
        yield [*steps[:first], *between, both, *steps[second + 1 :]]
        yield [*steps[:first], both, *between, *steps[second + 1 :]]
