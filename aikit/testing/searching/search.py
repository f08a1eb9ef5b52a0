"""The search for a context that shows a fault: Hypothesis first, and then a climb from its best."""

from collections.abc import Callable, Sequence
from itertools import cycle, product

from hypothesis import strategies as st
from hypothesis import target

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
    """One search for a faulty context. `goals` are the outcomes that are known to show a fault."""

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
        # A goal that asks for an exception has no distance to climb along.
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

    def try_context(self, sample: Sample) -> None:
        """Examine one context, and record each term's result in it."""
        if not self._trials.faulty:
            self._gauge.read(sample.ctx)
            self._trials.shows_fault(sample)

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

    def blind_spots(self, examples: int, lead_to: Callable[[Goal], Choices | None]) -> list[str]:
        """Search for each result that a term has not had yet, and describe those still missing.

        `lead_to` gives the choices to start from, or None if no context can have the outcome.
        Such an outcome is left out, and so is a term that the user pinned.
        """
        if self._space is None and len(self._drawn) == 1 < examples:
            return []  # The user's strategy has just one context, which pins every term.
        budget = examples * CLIMB_PER_EXAMPLE
        missed = []
        for term, outcome in product(self._gauge.terms.values(), (True, False)):
            goal = [(term, outcome)]
            if self._gauge.has_seen(term, outcome) or self._trials.faulty:
                continue
            if self._space is not None:
                if (lead := lead_to(goal)) is None:
                    continue
                allowed = min(budget, _CLIMB_PER_TERM)
                climber = Climber(self._space, self._gauge, self._trials)
                budget -= allowed - climber.climb(self._drawn[0][1] | lead, goal, allowed)
                if self._gauge.has_seen(term, outcome) or self._space.is_pinned(term):
                    continue
            missed.append(f"`{term}` never {'held' if outcome else 'failed'}")
        return list(dict.fromkeys(missed))
