"""Making up scripts, step by step, from what the agents' awake states are waiting for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from math import ceil
from random import Random
from typing import Any

from attrs import define

from aikit.chart.build import Chart
from aikit.chart.matching import matches
from aikit.chart.nodes import Node, Site
from aikit.conditions.thresholds import same
from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import walk
from aikit.engine.tooling import Brain, chart_in, configuration_of
from aikit.testing.stories.aiming import Aim
from aikit.testing.stories.inputs import Knob
from aikit.testing.stories.stage import Stage, Watch, staged
from aikit.testing.stories.steps import Send, Step, Tick, Write

# A script may begin long waits until it has had this many ticks, and the scripts have this many
# each on average. One wait may be much longer, and then the next few scripts have none.
TICKS_PER_SCRIPT = 3000
LONGEST_WAIT = 250_000
_RUNS = (1, 1, 1, 1, 2, 3, 10, 60, 600)
_SHORT_RUN = 10
_PLAINER = 200


@define
class _Opening:
    """The shortest script so far that leads to some situation."""

    seed: int
    steps: list[Step]
    uses: int = 0


class Director:
    """Half of its scripts start afresh. The others go on from a situation that is little tried."""

    def __init__(
        self, events: Sequence[Sequence[object]], knobs: Sequence[Knob], dt: float, steps: int
    ) -> None:
        self.saw_change = False
        self.refusals: dict[str, Exception | None] = {}  # None once a write has been taken
        self._events, self._dt, self._steps = events, dt, steps
        self._knobs: defaultdict[str | None, list[Knob]] = defaultdict(list)
        for knob in knobs:
            self._knobs[knob.place.agent].append(knob)
        self._dice = Random(0)
        self._aim = Aim(self._dice)
        self._openings: dict[object, _Opening] = {}
        self._sites: dict[Chart, dict[Node, list[Site]]] = {}
        self._matching: dict[Site, list[tuple[Sequence[object], list[int]]]] = {}
        self._aimed: Counter[Site] = Counter()
        self._wait_until = 0

    def search(self, make: Callable[[], object], watch: Watch, examples: int) -> Stage | None:
        """The stage of the first script whose story comes to its end."""
        credit = 0
        for number in range(examples):
            credit += TICKS_PER_SCRIPT
            opening = _Opening(number, [])
            if number % 2 and credit > 0 and self._openings:
                # Of those that are least used, the latest to be found is probably the deepest.
                opening = min(reversed(self._openings.values()), key=lambda each: each.uses)
                opening.uses += 1
            with staged(make, opening.seed, watch) as stage:
                stage.play(opening.steps)
                self._wait_until = stage.ticks + TICKS_PER_SCRIPT if credit > 0 else 0
                self._improvise(stage)
            if stage.is_over:
                return stage
            credit -= stage.ticks
        return None

    def _improvise(self, stage: Stage) -> None:
        for _ in range(self._steps):
            for step in self._next_steps(stage):
                if stage.is_over or len(stage.played) >= self._steps:
                    return
                stage.play([step() if callable(step) else step])
                if isinstance(step, Write) and self.refusals.get(str(step.place), True):
                    self.refusals[str(step.place)] = stage.refusal
                if stage.changes and stage.changes[-1]:
                    self._note_situation(stage)

    def _note_situation(self, stage: Stage) -> None:
        self.saw_change = True
        # Agents in the same states are alike, whatever their names.
        situation = frozenset(Counter((x.active, x.stack) for x in stage.brains).items())
        known = self._openings.get(situation)
        if len(stage.played) < (len(known.steps) if known else self._steps):
            self._openings[situation] = _Opening(
                stage.seed, stage.played[:], known.uses if known else 0
            )

    def _next_steps(self, stage: Stage) -> list[Step | Callable[[], Step]]:
        """A few steps that belong together. A function gives its step when its turn has come."""
        dice, brains = self._dice, stage.brains
        if not brains:
            return [Tick(1, self._dt)]
        brain, roll = dice.choice(brains), dice.random()
        if roll < 0.55 and (sites := self._awake_sites(brain)):
            site = min(dice.choices(sites, k=2), key=self._aimed.__getitem__)
            self._aimed[site] += 1
            return self._steps_for(site, brain, stage)
        if roll < 0.72 and self._events:
            pool = dice.choice(self._events)
            at = dice.randrange(len(pool))
            # Now and then it goes to several agents, or several times to one.
            crowd = dice.sample(brains, min(len(brains), 10)), [brain] * dice.randint(2, 10)
            receivers = dice.choice([[brain]] * 6 + [*crowd])
            return [_send(stage.agent(each), pool, at) for each in receivers]
        if roll < 0.87 and (knobs := self._knobs_for(stage.agent(brain))):
            knob = dice.choice(knobs)
            return [_write(knob, dice.choice(knob.values))]
        return [self._wait(brain, stage) if dice.random() < 0.5 else self._run(stage)]

    def _steps_for(
        self, site: Site, brain: Brain[Any], stage: Stage
    ) -> list[Step | Callable[[], Step]]:
        """The writes, the wait and the event that are likely to set off one rule."""
        agent, cond = stage.agent(brain), site.cond
        steps: list[Step | Callable[[], Step]] = []
        if cond is not None:
            writes = self._aim.writes_for(cond, brain.ctx, self._knobs_for(agent))
            steps += [_write(knob, value) for knob, value in writes.items()]
        is_timed = cond is not None and any(isinstance(term, NeedsBrain) for term in walk(cond))
        events = self._events_for(site)
        if not events or (is_timed and self._dice.random() < 0.7):
            steps.append(Tick(1, self._dt))  # A `held_for` starts its clock in a tick.
            steps += [lambda: self._wait(brain, stage)] if is_timed else []
        if events:
            pool, indices = self._dice.choice(events)
            steps.append(_send(agent, pool, self._dice.choice(indices)))
        return steps

    def _wait(self, brain: Brain[Any], stage: Stage) -> Tick:
        """The ticks until some timer is up, or now and then one fewer."""
        counts = [left / self._dt for left in stage.times_left(brain)] if self._dt else []
        longest = LONGEST_WAIT if stage.ticks < self._wait_until else _SHORT_RUN
        if not (counts := [ceil(count) for count in counts if count <= longest]):
            return self._run(stage)
        count = self._dice.choice([counts[0], self._dice.choice(counts)])
        return Tick(max(count - (self._dice.random() < 0.15), 1), self._dt)

    def _run(self, stage: Stage) -> Tick:
        """Some ticks, for what no timer shows: a `chance`, or a state that counts for itself."""
        count = self._dice.choice(_RUNS)
        return Tick(count if stage.ticks < self._wait_until else min(count, _SHORT_RUN), self._dt)

    def _knobs_for(self, agent: str | None) -> list[Knob]:
        return self._knobs[agent] + (self._knobs[None] if agent is not None else [])

    def _awake_sites(self, brain: Brain[Any]) -> list[Site]:
        """The conditions that the brain is asking now, less the rules whose event cannot come."""
        config = configuration_of(brain)
        chart = chart_in(config)
        if chart not in self._sites:
            self._sites[chart] = defaultdict(list)
            for site in chart.sites:
                if site.sampler is None:
                    self._sites[chart][site.source].append(site)
        awake = [part.node for part, is_awake in config.walk() if is_awake and brain.running]
        sites = (site for node in awake for site in self._sites[chart][node])
        return [site for site in sites if not _heard_at(site) or self._events_for(site)]

    def _events_for(self, site: Site) -> list[tuple[Sequence[object], list[int]]]:
        """Each pool of events that has some which the site takes, with their indices."""
        if site not in self._matching:
            on = _heard_at(site)
            found = [
                (pool, [at for at, event in enumerate(pool) if matches(on, event)])
                for pool in (self._events if on else ())
            ]
            self._matching[site] = [each for each in found if each[1]]
        return self._matching[site]


def _heard_at(site: Site) -> tuple[object, ...]:
    return site.move.rule.on if site.move and site.move.rule else ()


def _send(agent: str | None, pool: Sequence[object], at: int) -> Send:
    return Send(agent, pool[at], tuple(pool[: min(at, _PLAINER)]))


def _write(knob: Knob, value: object) -> Write:
    plainest = knob.values[:_PLAINER]
    at = next((at for at, each in enumerate(plainest) if same(each, value)), _PLAINER)
    return Write(knob.place, value, tuple(plainest[:at]))
