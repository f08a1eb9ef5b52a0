"""The search for a context that shows a fault: Hypothesis first, and then a climb from its best."""

from collections.abc import Sequence
from itertools import cycle

from hypothesis import strategies as st
from hypothesis import target

from aikit.conditions.values import Compare, PathValue, Truthy
from aikit.errors import first_few, warn
from aikit.testing.running import hunt
from aikit.testing.searching.climbing import Climber
from aikit.testing.searching.goals import Gauge, Goal, distance
from aikit.testing.searching.trials import Trials
from aikit.testing.spaces.shapes import Choices
from aikit.testing.spaces.space import Sample, Space, no_context

# For each of `examples`, the climb may build this many contexts, which cost far less than a draw.
CLIMB_PER_EXAMPLE = 10
_CLIMB_PER_TERM = 200


class Search:
    """`goals` are what would show the fault, as far as that is known."""

    def __init__(
        self,
        source: Space | st.SearchStrategy[Sample],
        gauge: Gauge,
        trials: Trials,
        goals: Sequence[Goal],
    ) -> None:
        self._space = source if isinstance(source, Space) else None
        self._samples = source.samples() if isinstance(source, Space) else source
        self._gauge, self._trials = gauge, trials
        # No distance leads towards an exception.
        self._goals = [goal for goal in goals if goal and None not in (x for _, x in goal)]
        self._drawn: list[tuple[list[float], Choices]] = []

    def draw(self, examples: int) -> None:
        """Let Hypothesis try contexts, steered towards the goals, and shrink a faulty one."""

        def is_faulty(sample: Sample) -> bool:
            readings = self._gauge.read(sample.ctx)
            distances = [distance(goal, readings) for goal in self._goals]
            self._drawn.append((distances, sample.choices))
            if distances:
                target(-min(distances))
            return self._trials.shows_fault(sample)

        hunt(self._samples, is_faulty, examples)
        if not self._drawn:
            raise no_context()

    def climb(self, leads: Sequence[Choices], examples: int) -> None:
        """Climb towards each goal: from the solver's `leads`, and from the best draws in turn."""
        if self._space is None or not self._goals:
            return
        climber = Climber(self._space, self._gauge, self._trials)
        share = examples * CLIMB_PER_EXAMPLE // len(self._goals)
        for at, goal in enumerate(self._goals):
            best = [choices for _, choices in sorted(self._drawn, key=lambda each: each[0][at])]
            starts = [x for pair in zip(cycle(leads), best) for x in pair] if leads else best
            budget = share
            for start in starts:
                if self._trials.faulty or budget <= 0:
                    break
                allowed = min(budget, max(share // 2, 1))
                budget -= allowed - climber.climb(start, goal, allowed)

    def warn_of_blind_spots(self, examples: int) -> None:
        """Try once more for each outcome that a term has not had, and warn of those that remain."""
        budget = examples * CLIMB_PER_EXAMPLE
        missed = []
        for term in self._gauge.terms.values():
            for outcome in (True, False):
                if self._gauge.has_seen(term, outcome) or self._is_pinned(term):
                    continue
                if self._space is not None and not self._trials.faulty:
                    allowed = min(budget, _CLIMB_PER_TERM)
                    climber = Climber(self._space, self._gauge, self._trials)
                    budget -= allowed - climber.climb(self._drawn[0][1], [(term, outcome)], allowed)
                if not self._gauge.has_seen(term, outcome):
                    missed.append(f"`{term}` never {'held' if outcome else 'failed'}")
        if missed and not self._trials.faulty:
            warn(
                f"the search found no fault, but {first_few(missed)} in any context that it tried. "
                "Give its fields a strategy that gets there, as in contexts(Guard, pos=...)."
            )

    def _is_pinned(self, term: object) -> bool:
        """Whether the term reads only a field for which the user gave one fixed value."""
        read = term.left if isinstance(term, Compare) else isinstance(term, Truthy) and term.value
        if self._space is None or not isinstance(read, PathValue):
            return False
        overrides = self._space.overrides
        return read.path in overrides and not isinstance(overrides[read.path], st.SearchStrategy)
